//! Following the central path, and deciding when to stop.

use super::candidate::Candidate;
use super::certify::Certifier;
use super::interior::Interior;
use super::units::Units;
use super::{Qp, QpError, QpOutcome, active_set, witness};
use crate::{Control, Progress, Status};

/// The active set is usually plain once the complementarity is this share of the objective.
const ENDGAME: f64 = 1e-8;
/// The iterations in a row that may fail to make progress.
const PATIENCE: usize = 5;
/// A step this short makes none.
const SHORT_STEP: f64 = 1e-4;
/// Of two points that fall short, the one exactly on its bounds is kept unless it is this many
/// times worse.
const EXACT_BONUS: f64 = 4.0;

/// The best that has been found so far.
struct Found {
    /// Among the iterates.
    interior: Candidate,
    /// Among the points that lie exactly on their bounds.
    exact: Option<Candidate>,
    iterations: usize,
}

/// Iterates until a point exactly on its bounds is optimal, a witness appears, progress ends or a
/// limit is reached. A ray comes without its feasible point. The count of `iterations` goes on from
/// the one given.
pub(super) fn follow(
    certifier: &Certifier<'_>,
    units: &Units,
    iterations: usize,
    control: &Control,
) -> Result<(QpOutcome, usize), QpError> {
    let start = certifier.assess_origin(vec![0.0; certifier.qp.b.len()]);
    if start.shortfall(f64::EPSILON) <= f64::EPSILON {
        return Ok((
            QpOutcome::Solved(start.into_fit(control.gap, Status::Optimal, iterations)),
            iterations,
        ));
    }
    let mut found = Found { interior: start, exact: None, iterations };
    let status = match found.improve(certifier, units, control) {
        Ok(End::Witness(outcome)) => return Ok((*outcome, found.iterations)),
        Ok(End::Stop(status)) => status,
        Err(QpError::Stopped(reason)) => reason.into(),
        Err(error) => return Err(error),
    };
    let error = found.interior.shortfall(control.gap);
    let enough = if error <= 1.0 { 1.0 } else { EXACT_BONUS * error };
    let exact = found.exact.filter(|exact| exact.shortfall(control.gap) <= enough);
    let best = exact.unwrap_or(found.interior);
    if !best.certificate.primal.is_finite() {
        return Err(QpError::Overflow);
    }
    let fit = best.into_fit(control.gap, status, found.iterations);
    Ok((QpOutcome::Solved(fit), found.iterations))
}

/// Why the iterations ended.
enum End {
    Witness(Box<QpOutcome>),
    /// The status, unless the best point is optimal.
    Stop(Status),
}

impl Found {
    fn improve(
        &mut self,
        certifier: &Certifier<'_>,
        units: &Units,
        control: &Control,
    ) -> Result<End, QpError> {
        let (qp, gap) = (certifier.qp, control.gap);
        let limit = control.iteration_limit.unwrap_or(self.iterations + Qp::ITERATIONS);
        let control = control.clone().iteration_limit(limit);
        let mut iterate = Interior::new(qp, units, &control.monitor())?;
        let (mut idle, mut record) = (0, f64::INFINITY);
        while idle < PATIENCE {
            let progress = Progress::new(self.iterations, &self.interior.certificate);
            if let Some(reason) = control.interrupt(progress) {
                return Ok(End::Stop(reason));
            }
            let monitor = control.nested(progress).monitor();
            let Some(length) = iterate.step(&monitor)? else { break };
            self.iterations += 1;
            if let Some(multipliers) = witness::infeasibility(qp, units, &iterate.y, &monitor)? {
                return Ok(End::Witness(Box::new(QpOutcome::Infeasible { multipliers })));
            }
            if let Some(direction) = witness::ray(qp, units, &iterate.x, &monitor)? {
                let point = Vec::new();
                return Ok(End::Witness(Box::new(QpOutcome::Unbounded { point, direction })));
            }
            let current = certifier.assess(qp.clamp(&iterate.x), iterate.y.clone());
            let error = current.shortfall(gap);
            let settled = iterate.complementarity() <= ENDGAME * current.size
                || current.shortfall(ENDGAME) <= 1.0
                || iterate.has_vanished();
            if error <= self.interior.shortfall(gap) {
                self.interior = current;
            }
            if settled
                && let Some(finished) =
                    active_set::finish(certifier, units, &iterate, gap, &monitor)?
            {
                // An optimum at the origin has no scale by which rounding could be forgiven.
                let y = finished.solution.equality_multipliers.clone();
                let snapped = (finished.shortfall(gap) > 1.0).then(|| certifier.assess_origin(y));
                let all = [Some(finished), snapped, self.exact.take()].into_iter().flatten();
                self.exact = all.min_by(Candidate::by_shortfall(gap));
                if self.exact.as_ref().is_some_and(|exact| exact.shortfall(gap) <= 1.0) {
                    break;
                }
            }
            let stuck = length < SHORT_STEP || (settled && (error > record / 2.0 || record <= 1.0));
            idle = if stuck { idle + 1 } else { 0 };
            record = if settled { record.min(error) } else { record };
        }
        Ok(End::Stop(Status::PrecisionLimit))
    }
}
