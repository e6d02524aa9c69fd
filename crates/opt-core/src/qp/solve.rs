//! From a problem as given to its outcome.

use dualfit_matrix::vector;

use super::interior::Interior;
use super::reduce::scatter;
use super::solution::Candidate;
use super::units::Units;
use super::{Qp, QpError, QpOutcome, QpSolution, active_set, check_memory, witness};
use crate::convexity::{self, Convexity};
use crate::{Certificate, Control, Fit, Progress, Status};

/// Problems take 10 to 50 iterations; one that takes this many is going nowhere.
const MOST_ITERATIONS: usize = 120;
/// The active set is usually plain once the complementarity is this share of the objective.
const ENDGAME: f64 = 1e-8;
/// The iterations in a row that may fail to make progress.
const PATIENCE: usize = 5;
/// A step this short makes none.
const SHORT_STEP: f64 = 1e-4;
/// Of two points that fall short, the one exactly on its bounds is kept unless it is this many
/// times worse.
const EXACT_BONUS: f64 = 4.0;

impl Qp {
    /// Solves the problem to the default gap.
    pub fn solve(&self) -> Result<QpOutcome, QpError> {
        self.solve_with(&Control::default())
    }

    /// Solves the problem by a primal-dual interior-point method, and finishes on the active set,
    /// so that variables lie exactly on their bounds and the gap is usually mere rounding.
    pub fn solve_with(&self, control: &Control) -> Result<QpOutcome, QpError> {
        let control = control.start()?;
        self.check()?;
        if !self.known_convex {
            convexity::check_symmetric(&self.p.explicit)?;
        }
        let n = self.variables();
        let free: Vec<usize> = (0..n).filter(|&j| self.lower[j] < self.upper[j]).collect();
        if free.len() == n {
            return self.solve_open(&control);
        }
        let point = |x: &[f64]| scatter(self.lower.clone(), &free, x);
        let direction = |d: &[f64]| scatter(vec![0.0; n], &free, d);
        Ok(match self.restrict(&free, &self.lower)?.solve_open(&control)? {
            QpOutcome::Solved(fit) => {
                self.recertify(fit.map(|part| QpSolution { x: point(&part.x), ..part }), &control)
            }
            QpOutcome::Unbounded { point: x, direction: d } => {
                QpOutcome::Unbounded { point: point(&x), direction: direction(&d) }
            }
            QpOutcome::NotConvex { direction: d } => {
                QpOutcome::NotConvex { direction: direction(&d) }
            }
            infeasible @ QpOutcome::Infeasible { .. } => infeasible,
        })
    }

    /// Solves a problem with no fixed variable.
    fn solve_open(&self, control: &Control) -> Result<QpOutcome, QpError> {
        if self.known_convex
            || convexity::is_definite(
                &self.p.assemble(false)?,
                convexity::TOLERANCE,
                control.memory,
            )?
        {
            return self.solve_convex(control);
        }
        if self.p.factor.ncols() > 0 {
            check_memory("the check of convexity", 2 * self.variables().pow(2), control.memory)?;
        }
        let p = self.p.assemble(true)?;
        if let Convexity::Not { direction, .. } =
            convexity::on_null_space(&p, &self.a, control.memory)?
        {
            return Ok(QpOutcome::NotConvex { direction });
        }
        let (projected, rows) = self.project(&p)?;
        let outcome = projected.solve_convex(control)?;
        let QpOutcome::Solved(mut fit) = outcome else { return Ok(outcome) };
        // The projection dropped the part of the gradient that lies in the span of A's rows.
        let mut gradient = self.p.mul(&fit.model.x);
        vector::axpy(1.0, &self.q, &mut gradient);
        vector::axpy(1.0, &rows.multipliers(&gradient), &mut fit.model.equality_multipliers);
        Ok(self.recertify(fit, control))
    }

    /// Iterates, and if that ends with neither an optimum nor a whole witness, looks for one.
    fn solve_convex(&self, control: &Control) -> Result<QpOutcome, QpError> {
        let units = Units::of(self);
        let outcome = self.iterate(&units, control)?;
        let is_feasible = |found: &Certificate| found.kkt.primal_feasibility <= Self::FEASIBILITY;
        let (direction, feasible) = match &outcome {
            QpOutcome::Unbounded { direction, .. } => (Some(direction.clone()), None),
            QpOutcome::Solved(fit) if fit.status == Status::PrecisionLimit => {
                (None, is_feasible(&fit.certificate).then(|| fit.model.x.clone()))
            }
            _ => return Ok(outcome),
        };
        // A ray makes the problem unbounded only if there is a feasible point to start it from.
        let point = match feasible {
            Some(point) => point,
            None => {
                let nearest = witness::least_violation(self, &units, control)?;
                let y = &nearest.model.equality_multipliers;
                if let Some(multipliers) = witness::infeasibility(self, &units, y) {
                    return Ok(QpOutcome::Infeasible { multipliers });
                }
                if !is_feasible(&self.certify(&nearest.model.x, y)?) {
                    return Ok(self.recertify(outcome.solved().unwrap_or(nearest), control));
                }
                nearest.model.x
            }
        };
        let direction = match direction {
            None => witness::steepest_ray(self, &units, control)?,
            known => known,
        };
        Ok(direction.map_or(outcome, |direction| QpOutcome::Unbounded { point, direction }))
    }

    /// Iterates until a point exactly on its bounds is optimal, a witness appears or progress ends.
    /// A ray comes without its feasible point.
    pub(super) fn iterate(&self, units: &Units, control: &Control) -> Result<QpOutcome, QpError> {
        let shortfall = |candidate: &Candidate| candidate.shortfall(control.gap);
        let mut best = self.assess(self.origin(), vec![0.0; self.b.len()]);
        if best.shortfall(f64::EPSILON) <= f64::EPSILON {
            return Ok(QpOutcome::Solved(best.into_fit(control.gap, Status::Optimal, 0)));
        }
        let mut iterate = Interior::new(self, units, control.memory)?;
        let (mut exact, mut status) = (None, Status::PrecisionLimit);
        let (mut iterations, mut idle, mut record) = (0, 0, f64::INFINITY);
        while idle < PATIENCE && iterations < MOST_ITERATIONS {
            if let Some(reason) = control.interrupt(Progress::new(iterations, &best.certificate)) {
                status = reason;
                break;
            }
            let Some(length) = iterate.step() else { break };
            iterations += 1;
            if let Some(multipliers) = witness::infeasibility(self, units, &iterate.y) {
                return Ok(QpOutcome::Infeasible { multipliers });
            }
            if let Some(direction) = witness::ray(self, units, &iterate.x) {
                return Ok(QpOutcome::Unbounded { point: Vec::new(), direction });
            }
            let current = self.assess(self.clamp(&iterate.x), iterate.y.clone());
            let error = shortfall(&current);
            let settled = iterate.complementarity() <= ENDGAME * current.size
                || current.shortfall(ENDGAME) <= 1.0
                || iterate.has_vanished();
            if error <= shortfall(&best) {
                best = current;
            }
            if settled && let Some(finished) = active_set::finish(self, units, &iterate, control)? {
                // An optimum at the origin has no scale by which rounding could be forgiven.
                let y = finished.solution.equality_multipliers.clone();
                let snapped = (shortfall(&finished) > 1.0).then(|| self.assess(self.origin(), y));
                let found = [Some(finished), snapped, exact].into_iter().flatten();
                exact = found.min_by(|a, b| shortfall(a).total_cmp(&shortfall(b)));
                if exact.as_ref().is_some_and(|exact| shortfall(exact) <= 1.0) {
                    break;
                }
            }
            let stuck = length < SHORT_STEP || (settled && (error > record / 2.0 || record <= 1.0));
            idle = if stuck { idle + 1 } else { 0 };
            record = if settled { record.min(error) } else { record };
        }
        let enough = if shortfall(&best) <= 1.0 { 1.0 } else { EXACT_BONUS * shortfall(&best) };
        let best = exact.filter(|exact| shortfall(exact) <= enough).unwrap_or(best);
        if !best.certificate.primal.is_finite() {
            return Err(QpError::Overflow);
        }
        Ok(QpOutcome::Solved(best.into_fit(control.gap, status, iterations)))
    }

    /// Certifies a point that was found by solving another problem.
    fn recertify(&self, fit: Fit<QpSolution>, control: &Control) -> QpOutcome {
        let candidate = self.assess(fit.model.x, fit.model.equality_multipliers);
        let otherwise = fit.status.max(Status::PrecisionLimit);
        QpOutcome::Solved(candidate.into_fit(control.gap, otherwise, fit.iterations))
    }
}
