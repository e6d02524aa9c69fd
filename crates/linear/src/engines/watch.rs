//! The stopping rule that the engines share.

use dualfit_opt_core::{Certificate, Fit, Progress, Status};

use crate::certificate::{Aids, Certified};
use crate::evaluation::Evaluation;
use crate::objective::Objective;
use crate::{Error, witness};

/// After this many iterations with no new low in objective or gap, only rounding moves the point.
const PATIENCE: usize = 8;
/// Objectives that agree to this share may differ by rounding alone.
pub(super) const ROUNDING: f64 = 1e-14;

/// Watches an engine's own estimate of its gap, and asks for a certificate when that looks reached.
pub(super) struct Watch<'a> {
    pub objective: &'a Objective<'a>,
    pub iterations: usize,
    /// The estimate at which to certify next.
    pub trigger: f64,
    lowest: (f64, f64),
    idle: usize,
    /// The iterations that may pass before the estimate has halved, and the one at which it last did.
    pub stamina: usize,
    halved: usize,
}

/// What to do at a point.
pub(super) enum Next {
    Step,
    Certify,
    /// Plain arithmetic gets no further.
    Refine,
    Stop(Status),
}

impl<'a> Watch<'a> {
    pub fn new(objective: &'a Objective<'a>) -> Self {
        Self {
            objective,
            iterations: 0,
            trigger: objective.control.gap,
            lowest: (f64::INFINITY, f64::INFINITY),
            idle: 0,
            stamina: usize::MAX,
            halved: 0,
        }
    }

    /// The least target that a gap reaches, where the objective has this `value`.
    pub fn reached(&self, value: f64, gap: f64) -> f64 {
        /// A difference of two objectives below this share of them is left to the certificate.
        const RESOLVED: f64 = 1e-12;
        let baseline = self.objective.problem.baseline();
        let (gain, size) = (baseline.loss - value, value.max(Certificate::FLOOR * baseline.scale));
        let by_gain =
            if gain > RESOLVED * value { (gap / (gain + gap)).abs().powf(1.5) } else { 0.0 };
        if gap == 0.0 { 0.0 } else { (gap / size).max(by_gain) }
    }

    /// Shows the observer a point, and gives the reason to stop short, if there is one.
    pub fn interrupt(&self, value: f64, estimate: f64) -> Option<Status> {
        let (primal, relative_gap) = (self.objective.unit * value, Some(estimate.min(1.0)));
        self.objective.control.interrupt(Progress {
            iteration: self.iterations,
            primal,
            relative_gap,
        })
    }

    /// Takes the next point, by its objective and an estimate of the target that it reaches.
    pub fn look(&mut self, value: f64, estimate: f64) -> Result<Next, Error> {
        if !value.is_finite() || estimate.is_nan() {
            return Err(Error::Overflow);
        }
        self.idle = if value < self.lowest.0 * (1.0 - ROUNDING) { 0 } else { self.idle + 1 };
        self.lowest.0 = self.lowest.0.min(value);
        if estimate < 0.5 * self.lowest.1 {
            (self.lowest.1, self.idle, self.halved) = (estimate, 0, self.iterations);
        }
        Ok(match self.interrupt(value, estimate) {
            Some(status) => Next::Stop(status),
            None if self.idle >= PATIENCE || self.iterations - self.halved > self.stamina => {
                Next::Refine
            }
            None if estimate <= self.trigger => Next::Certify,
            None => Next::Step,
        })
    }

    /// Forgets the lows so far, for an engine whose estimates are on another scale.
    pub fn restart(&mut self) {
        *self = Self { iterations: self.iterations, ..Self::new(self.objective) };
    }

    /// The fit at a point, if that is optimal.
    pub fn certify(
        &mut self,
        at: &Evaluation,
        estimate: f64,
    ) -> Result<Option<Fit<Certified>>, Error> {
        /// A certificate that fell short lowers the trigger by at least the first factor, and by no
        /// more than the second.
        const LOWERING: (f64, f64) = (0.5, 0.01);
        let fit = self.finish(at, Status::PrecisionLimit)?;
        self.trigger = estimate
            * (self.objective.control.gap / fit.certificate.reached())
                .min(LOWERING.0)
                .max(LOWERING.1);
        Ok(Some(fit).filter(|fit| fit.status == Status::Optimal))
    }

    /// The fit at a point. It has the status `short` unless it reaches the gap.
    pub fn finish(&self, at: &Evaluation, short: Status) -> Result<Fit<Certified>, Error> {
        let mut certified = self.objective.certify(at, Aids::default())?;
        // A small gap says that the infimum is near, not that anything attains it.
        if short == Status::PrecisionLimit || certified.reaches(self.objective.control.gap) {
            certified.is_interior &= witness::check(self.objective, at)
                .map_or_else(|error| error.into_status().map(|_| false), |()| Ok(true))?;
        }
        Ok(self.fit(certified, short))
    }

    pub fn fit(&self, model: Certified, short: Status) -> Fit<Certified> {
        let status =
            if model.reaches(self.objective.control.gap) { Status::Optimal } else { short };
        Fit { certificate: model.certificate(), model, status, iterations: self.iterations }
    }
}
