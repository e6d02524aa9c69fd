//! Solving and certifying a problem: at one tradeoff, along a path, or for several targets.

use dualfit_opt_core::audit::Audit;
use dualfit_opt_core::{Certificate, Control, Fit, Status};
use rayon::prelude::*;

use crate::certificate::{Aids, Certified};
use crate::engines::Solver;
use crate::normal::Normal;
use crate::objective::Objective;
use crate::penalty::Penalties;
use crate::{Error, Problem, Solution, Tradeoff};

/// A certificate that has no target refines a dual point whose gap is above this.
const TIGHT: f64 = 1e-12;
/// Work on more stored values than this runs inside the pool, where each of its many products forks
/// without waking the caller's thread.
const TASK: usize = 1 << 15;
/// Up to this many stored values, doubled precision takes a few hundred microseconds.
const SMALL: usize = 1 << 14;

impl Problem<'_> {
    /// Fits, from a `start` if there is one. That may have been fitted to other rows.
    pub fn solve(
        &self,
        tradeoff: Tradeoff,
        start: Option<&Solution>,
        control: &Control,
    ) -> Result<Fit<Solution>, Error> {
        Ok(self.path(&[tradeoff], start, control)?.remove(0))
    }

    /// Fits at each tradeoff, from the strongest penalty down and each from the last, and returns the
    /// fits in the order given. Once time is up or the user has cancelled, the rest take the last model.
    pub fn path(
        &self,
        tradeoffs: &[Tradeoff],
        start: Option<&Solution>,
        control: &Control,
    ) -> Result<Vec<Fit<Solution>>, Error> {
        let (control, design) = (control.start()?, self.design);
        let ratios =
            tradeoffs.iter().map(|tradeoff| tradeoff.ratio()).collect::<Result<Vec<_>, _>>()?;
        self.reserve(tradeoffs.len(), &control)?;
        let mut order = Vec::from_iter(0..tradeoffs.len());
        order.sort_by(|&a, &b| ratios[b].total_cmp(&ratios[a]));
        let follow = || {
            let mut solver = Solver::new(self, tradeoffs.len(), start, &control)?;
            let (mut fits, mut stopped) =
                (vec![None; tradeoffs.len()], None::<(Fit<Solution>, f64, f64)>);
            for k in order {
                let Tradeoff { cost, strength } = tradeoffs[k];
                if let Some((last, loss, penalty)) = &stopped {
                    // That needs no pass over the data, if the dual point is 0.
                    let primal = (cost * loss + strength * penalty) * (1.0 + 8.0 * f64::EPSILON);
                    let certificate = Certificate::new(primal, 0.0, 0.0, last.certificate.kkt)
                        .against_gain(primal, 0.0, 0.0);
                    fits[k] = Some(Fit { certificate, iterations: 0, ..last.clone() });
                    continue;
                }
                solver.weigh(tradeoffs[k])?;
                let fit = solver.fit()?;
                let is_stopped = matches!(fit.status, Status::TimeLimit | Status::Cancelled);
                let penalty =
                    if is_stopped { solver.unscaled.value(&fit.model.point) } else { 0.0 };
                let fit = solver.solution(fit)?;
                let loss = (fit.certificate.primal * (1.0 + 8.0 * f64::EPSILON)
                    - strength * penalty)
                    / cost;
                (stopped, fits[k]) = (is_stopped.then(|| (fit.clone(), loss, penalty)), Some(fit));
            }
            Ok(fits.into_iter().flatten().collect())
        };
        if design.view().stored() > TASK { rayon::scope(|_| follow()) } else { follow() }
    }

    /// Fits problems that differ only in their targets. Squares share a Gram matrix and its factor.
    pub fn solve_each(
        problems: &[Self],
        tradeoff: Tradeoff,
        control: &Control,
    ) -> Result<Vec<Fit<Solution>>, Error> {
        /// Targets that share a Gram matrix are also multiplied by one another, so there are at most
        /// as many as columns, or this many.
        const BATCH: usize = 128;
        let (control, mut fits) = (control.start()?, Vec::new());
        let Some(first) = problems.first() else { return Ok(fits) };
        if problems
            .iter()
            .any(|other| !std::ptr::eq(other.design, first.design) || other.kinked != first.kinked)
        {
            return Err(Error::Mismatch("the problems have different rows or losses"));
        }
        first.reserve(problems.len(), &control)?;
        for batch in problems.chunks(first.design.variables(1).max(BATCH)) {
            let start = |problem| {
                let mut solver = Solver::new(problem, batch.len(), None, &control)?;
                problem.baseline();
                solver.weigh(tradeoff).map(|()| solver)
            };
            let mut solvers = batch
                .par_iter()
                .map(start)
                .collect::<Vec<_>>()
                .into_iter()
                .collect::<Result<Vec<_>, Error>>()?;
            if solvers[0].suits_gram() {
                let normals = Normal::of(&Vec::from_iter(batch), &control.monitor())
                    .or_else(|error| error.into_status().map(|_| Vec::new()))?;
                solvers
                    .iter_mut()
                    .zip(normals)
                    .for_each(|(solver, normal)| solver.objective.normal = Some(normal));
            }
            let finish =
                |solver: &mut Solver<'_>| solver.fit().and_then(|fit| solver.solution(fit));
            fits.push(finish(&mut solvers[0])?);
            let system = solvers.remove(0).system;
            let rest = solvers.into_par_iter().map(|mut solver| {
                solver.system.clone_from(&system);
                finish(&mut solver)
            });
            fits.extend(rest.collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>, _>>()?);
        }
        Ok(fits)
    }

    /// Refuses so many fits if their models, or a solver's vectors, would not fit in memory.
    fn reserve(&self, fits: usize, control: &Control) -> Result<(), Error> {
        /// The vectors as long as a point that a solver holds, beyond what its data justify.
        const VECTORS: usize = 20;
        let (design, k, monitor) = (self.design, self.outputs, control.monitor());
        monitor.reserve(
            "the path",
            fits.saturating_sub(1).saturating_mul(design.given_shape().1 * k),
        )?;
        let values = (VECTORS * design.shape().1 + 4 * self.y.len()).saturating_mul(k);
        if k > 1 {
            monitor
                .reserve("logistic regression", values.saturating_sub(4 * design.given_values))?;
        }
        // The coefficients are the answer, so a small share of the work space is no bar to one model.
        let monitor = if self.kinked.is_some() && !self.is_squares() {
            control.clone().memory(control.memory.max(Control::default().memory)).monitor()
        } else {
            monitor
        };
        design.reserve(fits.saturating_mul(k) + 1, &monitor)
    }

    /// The objective at a solution, rounded to nearest, where a certificate's is rounded up.
    pub fn value(&self, tradeoff: Tradeoff, solution: &Solution) -> Result<f64, Error> {
        let control = Control::default();
        let objective = Objective::at(self, tradeoff, &control)?;
        let (point, rest) = objective.point(solution)?;
        Ok(tradeoff.cost * objective.value(&self.score_precisely(point, rest)))
    }

    /// Recomputes a solution's certificate from it and the data alone, in doubled precision.
    pub fn certify(&self, tradeoff: Tradeoff, solution: &Solution) -> Result<Certificate, Error> {
        Ok(self.examine(self.penalties(tradeoff)?, tradeoff.cost, solution, None)?.certificate())
    }

    /// What that certificate is made from, for a problem that adds terms of its own, and the
    /// multipliers as they were used. With a `target`, plain precision serves if it reaches that.
    pub fn audit(
        &self,
        tradeoff: Tradeoff,
        solution: &Solution,
        target: Option<f64>,
    ) -> Result<(Audit, Vec<f64>), Error> {
        let Certified { audit, multipliers, share, .. } =
            self.examine(self.penalties(tradeoff)?, tradeoff.cost, solution, target)?;
        Ok((
            audit,
            self.design
                .scatter(multipliers.iter().map(|theta| tradeoff.cost * share * theta).collect()),
        ))
    }

    fn examine(
        &self,
        penalties: Penalties,
        unit: f64,
        solution: &Solution,
        target: Option<f64>,
    ) -> Result<Certified, Error> {
        let control = Control::default().gap(target.unwrap_or(TIGHT));
        let (objective, design) = (Objective::of(self, penalties, unit, &control), self.design);
        let ((point, rest), rows) = (objective.point(solution)?, design.given_shape().0);
        if !design.intercept && solution.intercepts.iter().any(|&b| b != 0.0) {
            return Err(Error::Mismatch("it was fitted without an intercept, but has one"));
        }
        let (found, needs_them) =
            (solution.multipliers.len(), self.kinked.is_some_and(|loss| loss.softness == 0.0));
        if found > 0 && self.kinked.is_none() {
            return Err(Error::Mismatch("it has multipliers, though its loss is smooth"));
        } else if found != rows && (found > 0 || needs_them) {
            return Err(dualfit_matrix::Error::Length { what: "multipliers", rows, found }.into());
        }
        let given =
            if found > 0 { design.gather(&solution.multipliers) } else { Vec::new().into() };
        let multipliers = Vec::from_iter(given.iter().map(|beta| beta / unit));
        let mut aids = Aids {
            multipliers: &multipliers,
            corrections: &objective.corrections(solution)?,
            system: None,
        };
        let certified = match target {
            Some(_) => objective.certify(&self.evaluate(point, rest), aids)?,
            None => objective.certify_precisely(point, rest, &mut aids, TIGHT)?,
        };
        if certified.audit.primal.is_finite() { Ok(certified) } else { Err(Error::Overflow) }
    }
}

impl Solver<'_> {
    /// A fit on the caller's rows and columns, and in the caller's units.
    pub fn solution(&self, fit: Fit<Certified>) -> Result<Fit<Solution>, Error> {
        let (problem, Certified { point, rest, multipliers, corrections, .. }) =
            (self.objective.problem, &fit.model);
        if !fit.certificate.primal.is_finite() {
            return Err(Error::Overflow);
        }
        let mut solution = problem.design.solution(point, rest)?;
        if !multipliers.is_empty() {
            solution.multipliers = problem
                .design
                .scatter(multipliers.iter().map(|theta| self.objective.unit * theta).collect());
        }
        if problem.is_squares() && corrections.iter().skip(1).any(|&step| step != 0.0) {
            let Solution { coefficients, intercepts, .. } =
                problem.design.solution(corrections, &[])?;
            solution.corrections = [coefficients, intercepts].concat();
        }
        let is_least_squares = problem.is_squares() && self.objective.penalties.is_quadratic();
        let system = self.system.as_ref().filter(|(_, system)| {
            is_least_squares && system.face.curvatures.iter().all(|&c| c == 0.0)
        });
        let rank = system.filter(|(_, system)| !system.is_iterative()).map(|(_, system)| {
            system.factor().map_or(problem.y.len(), |factor| factor.basis.len())
        });
        solution.rank = rank.map(|rank| rank.saturating_sub(usize::from(problem.design.intercept)));
        // The bound on plain rounding is far above the truth. Where it shows, and doubled precision is
        // cheap, the fit has the certificate that anyone else will find.
        let (
            Fit { mut certificate, mut status, iterations, .. },
            Objective { unit, control, penalties, .. },
        ) = (fit, &self.objective);
        let is_loose = certificate
            .dual
            .is_none_or(|dual| certificate.primal - dual > 1e-9 * certificate.primal);
        let is_due = is_loose
            || status == Status::PrecisionLimit
            || (self.fits == 1 && problem.kinked.is_none());
        if problem.design.view().stored() <= SMALL && is_due {
            let again = problem.examine(penalties.clone(), *unit, &solution, None)?;
            let is_checked =
                status <= Status::PrecisionLimit || !crate::witness::is_at_risk(&self.objective);
            if again.reaches(control.gap) && is_checked {
                (certificate, status) = (again.certificate(), Status::Optimal);
            } else if status != Status::Optimal {
                certificate = again.certificate();
            }
        }
        Ok(Fit { model: solution, certificate, status, iterations })
    }
}
