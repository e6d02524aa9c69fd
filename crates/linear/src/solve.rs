//! Solving and certifying a problem: at one tradeoff, along a path, or for several targets.

use std::ops::ControlFlow;
use std::sync::Arc;

use dualfit_matrix::vector;
use dualfit_opt_core::audit::Audit;
use itertools::{Itertools, izip};
use rayon::prelude::*;

use crate::normal::Normal;
use crate::{
    Aids, Certificate, Certified, Control, Error, Evaluation, Fit, Objective, Problem, Result,
};
use crate::{Solution, Solver, Status, Tradeoff, witness};

/// A certificate that has no target refines a dual point whose gap is above this.
const TIGHT: f64 = 1e-12;
/// Work on more stored values than this runs inside the pool, where each of its many products forks
/// without waking the caller's thread.
const TASK: usize = 1 << 15;
/// Up to this many stored values, doubled precision takes a few hundred microseconds.
const SMALL: usize = 1 << 14;
/// The rounding of an objective that is put together from its two terms.
const RECOMBINED: f64 = 1.0 + 8.0 * f64::EPSILON;

impl Problem<'_> {
    /// Fits, from a `start` if there is one. That may have been fitted to other rows.
    pub fn solve(
        &self,
        at: Tradeoff,
        start: Option<&Solution>,
        control: &Control,
    ) -> Result<Fit<Solution>> {
        Ok(self.path(&[at], start, control)?.remove(0))
    }

    /// Fits at each tradeoff, from the strongest penalty down and each from the last, and returns the
    /// fits in the order given. Once time is up or the user has cancelled, the rest take the last model.
    pub fn path(
        &self,
        tradeoffs: &[Tradeoff],
        start: Option<&Solution>,
        control: &Control,
    ) -> Result<Vec<Fit<Solution>>> {
        let ratios: Vec<f64> = tradeoffs.iter().map(|tradeoff| tradeoff.ratio()).try_collect()?;
        let order = (0..ratios.len()).sorted_by(|&a, &b| ratios[b].total_cmp(&ratios[a]));
        let (order, control) = (order.collect_vec(), control.start()?);
        self.reserve(tradeoffs.len(), &control)?;
        let follow = || self.follow(&vector::gather(tradeoffs, &order), start, &control);
        let is_large = self.design.view().stored() > TASK;
        let fits = if is_large { rayon::scope(|_| follow()) } else { follow() }?;
        Ok(izip!(order, fits).sorted_by_key(|&(k, _)| k).map(|(_, fit)| fit).collect())
    }

    /// The fits at falling tradeoffs.
    fn follow(
        &self,
        path: &[Tradeoff],
        start: Option<&Solution>,
        control: &Control,
    ) -> Result<Vec<Fit<Solution>>> {
        let (mut fits, short) = self.screened(path, control)?;
        // An observer need ask only once.
        let control = match short {
            Some((Status::Cancelled, _)) => &control.clone().observer(|_| ControlFlow::Break(())),
            _ => control,
        };
        let mut solver = Solver::new(self, path.len() - fits.len(), control)?;
        let last = fits.last().map(|last| &last.model);
        let start = short.as_ref().map(|(_, next)| next).or(last).or(start);
        start.map(|start| solver.resume(start)).transpose()?;
        for &at in &path[fits.len()..] {
            let last = solver.solve(at)?;
            if last.status < Status::TimeLimit {
                fits.push(last);
                continue;
            }
            // The rest need no pass over the data, if their dual point is 0.
            let penalty = solver.unscaled.value(&self.point(&last.model)?);
            let loss = (last.certificate.primal * RECOMBINED - at.strength * penalty) / at.cost;
            fits.push(last.clone());
            for Tradeoff { cost, strength } in &path[fits.len()..] {
                let primal = (cost * loss + strength * penalty) * RECOMBINED;
                let bracket = Certificate::new(primal, 0.0, 0.0, last.certificate.kkt);
                let certificate = bracket.against_gain(primal, 0.0, 0.0);
                fits.push(Fit { certificate, iterations: 0, ..last.clone() });
            }
            break;
        }
        Ok(fits)
    }

    /// Fits problems that differ only in their targets. Squares share a Gram matrix and its factor.
    pub fn solve_each(
        problems: &[Self],
        at: Tradeoff,
        control: &Control,
    ) -> Result<Vec<Fit<Solution>>> {
        /// Targets that share a Gram matrix are also multiplied by one another, so there are at most
        /// as many as columns, or this many.
        const BATCH: usize = 128;
        let (control, mut fits) = (control.start()?, Vec::new());
        let Some(lead) = problems.first() else { return Ok(Vec::new()) };
        if problems.iter().any(|p| {
            !Arc::ptr_eq(&p.design, &lead.design)
                || (p.kinked, p.tasks.len()) != (lead.kinked, lead.tasks.len())
        }) {
            return Err(Error::Mismatch("the problems have different rows or losses"));
        }
        lead.reserve(problems.len(), &control)?;
        for batch in
            problems.chunks(lead.design.variables(1).max(BATCH).div_ceil(lead.each_target().len()))
        {
            let mut first = Solver::new(&batch[0], batch.len(), &control)?;
            first.weigh(at)?;
            let normals =
                first.suits_gram().then(|| Normal::of(batch, &control.monitor())).transpose();
            let normals =
                normals.or_else(|error| error.into_status().map(|_| None))?.unwrap_or_default();
            first.objective.normal = normals.first().cloned();
            fits.push(Ok(first.solve(at)?));
            fits.par_extend((1..batch.len()).into_par_iter().map(|k| {
                let mut solver = Solver::new(&batch[k], batch.len(), &control)?;
                (solver.objective.normal, solver.system) =
                    (normals.get(k).cloned(), first.system.clone());
                solver.solve(at)
            }));
        }
        fits.into_iter().collect()
    }

    /// Refuses so many fits if their models, or a solver's vectors, would not fit in memory.
    fn reserve(&self, fits: usize, control: &Control) -> Result<()> {
        /// The vectors as long as a point that a solver holds, beyond what its data justify.
        const VECTORS: usize = 20;
        let (given, k, monitor) = (&self.design.given, self.outputs, control.monitor());
        monitor.reserve("the path", fits.saturating_sub(1).saturating_mul(given.columns * k))?;
        if k > 1 {
            let values = (VECTORS * given.features() + 4 * self.y.len()).saturating_mul(k);
            let what =
                if self.is_softmax() { "logistic regression" } else { "work on every target" };
            monitor
                .reserve(what, values.saturating_sub(4 * (given.values + self.origins.len())))?;
        }
        // The coefficients are the answer, so a small share of the work space is no bar to one model.
        let least = if self.kinks().is_some() { Control::default().memory } else { 0 };
        let monitor = Control::default().memory(control.memory.max(least)).monitor();
        given.reserve(fits.saturating_mul(k) + 1, &monitor)
    }

    /// The objective at a solution, rounded to nearest, where a certificate's is rounded up.
    pub fn value(&self, at: Tradeoff, solution: &Solution) -> Result<f64> {
        let objective = Objective::new(self, at, &Control::default())?;
        Ok(at.cost * objective.value(&self.score_precisely(self.point(solution)?)))
    }

    /// Recomputes a solution's certificate from it and the data alone, in doubled precision.
    pub fn certify(&self, at: Tradeoff, solution: &Solution) -> Result<Certificate> {
        Ok(self.examine(at, solution, None)?.certificate)
    }

    /// What that certificate is made from, for a problem that adds terms of its own, and the
    /// multipliers as they were used. With a `target`, plain precision serves if it reaches that.
    pub fn audit(
        &self,
        at: Tradeoff,
        solution: &Solution,
        target: Option<f64>,
    ) -> Result<(Audit, Vec<f64>)> {
        let Certified { audit, dual, .. } = self.examine(at, solution, target)?;
        Ok((audit, self.design.scatter(vector::scaled(at.cost * dual.share, &dual.multipliers))))
    }

    fn examine(&self, at: Tradeoff, solution: &Solution, target: Option<f64>) -> Result<Certified> {
        let objective = Objective::new(self, at, &Control::default().gap(target.unwrap_or(TIGHT)))?;
        let (point, mut multipliers) = (self.point(solution)?, Vec::new());
        if !self.design.intercept && vector::norm_max(&solution.intercepts) > 0.0 {
            return Err(Error::Mismatch("it was fitted without an intercept, but has one"));
        } else if (self.kinked.is_none() || self.outputs > 1) && !solution.multipliers.is_empty() {
            return Err(Error::Mismatch("it has multipliers, though its loss is smooth"));
        } else if !solution.multipliers.is_empty()
            || self.kinked.is_some_and(|loss| loss.softness == 0.0)
        {
            let (rows, found) = (self.design.given.rows, solution.multipliers.len());
            if found != rows {
                return Err(
                    dualfit_matrix::Error::Length { what: "multipliers", rows, found }.into()
                );
            }
            multipliers.extend(
                self.design.given.gather(&solution.multipliers).iter().map(|beta| beta / at.cost),
            );
        }
        let aids = Aids {
            multipliers: &multipliers,
            corrections: &self.corrections(solution)?,
            system: None,
            asks_for_dual: true,
        };
        let at = Evaluation { point, ..Evaluation::default() };
        let found = if target.is_some() {
            objective.certify(&at, aids)
        } else {
            objective.certify_precisely(&at, aids)
        }?;
        if found.audit.primal.is_finite() { Ok(found) } else { Err(Error::Overflow) }
    }
}

impl Solver<'_> {
    /// The next fit.
    pub fn solve(&mut self, at: Tradeoff) -> Result<Fit<Solution>> {
        let mut fit =
            self.weigh(at).and_then(|()| self.fit()).and_then(|fit| self.present(at, fit))?;
        let objective @ Objective { problem, design, control, .. } = &self.objective;
        // The bound on plain rounding is far above the truth. Where it shows, and doubled precision is
        // cheap, the fit has the certificate that anyone else will find.
        let Fit { certificate: Certificate { primal, dual, .. }, status, .. } = fit;
        let is_loose = dual.is_none_or(|dual| dual < (1.0 - 1e-9) * primal);
        let is_due =
            status == Status::PrecisionLimit || (self.fits == 1 && problem.kinked.is_none());
        if design.stored() <= SMALL && (is_loose || is_due) {
            let again = problem.examine(at, &fit.model, None)?;
            let is_checked = status <= Status::PrecisionLimit || !witness::is_at_risk(objective);
            if again.reaches(control.gap) && is_checked {
                (fit.certificate, fit.status) = (again.certificate, Status::Optimal);
            } else if status != Status::Optimal {
                fit.certificate = again.certificate;
            }
        }
        Ok(fit)
    }

    /// A fit on the caller's rows and columns and in the caller's units, with the same certificate.
    pub fn present(&self, at: Tradeoff, fit: Fit<Certified>) -> Result<Fit<Solution>> {
        let Fit { model: Certified { point, dual, .. }, certificate, status, iterations } = fit;
        let Objective { problem, design, .. } = &self.objective;
        let mut model = design.given.solution(&point)?;
        if !certificate.primal.is_finite() {
            return Err(Error::Overflow);
        } else if !dual.multipliers.is_empty() {
            model.multipliers = design.scatter(vector::scaled(at.cost, &dual.multipliers));
        } else if problem.keeps_corrections()
            && dual.corrections.iter().skip(1).any(|&step| step != 0.0)
        {
            let step = design.given.solution(&dual.corrections.into())?;
            model.corrections = [step.coefficients, step.intercepts].concat();
        }
        let system = self.system.as_ref().map(|(_, own)| own).filter(|own| !own.is_iterative());
        if let Some(system) = system.filter(|own| vector::norm_max(&own.face.curvatures) == 0.0) {
            let rank = system.factor().map_or(problem.y.len(), |factor| factor.basis.len());
            model.rank = Some(rank.saturating_sub(usize::from(design.intercept)));
        }
        Ok(Fit { model, certificate, status, iterations })
    }
}
