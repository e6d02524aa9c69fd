//! The stopping rule that the engines share.

use dualfit_opt_core::Progress;

use crate::{
    Aids, Certificate, Certified, Error, Evaluation, Fit, Objective, Result, Status, witness,
};

/// After this many iterations with no new low in objective or gap, only rounding moves the point.
const PATIENCE: usize = 8;
/// Objectives that agree to this share may differ by rounding alone.
pub(super) const ROUNDING: f64 = 1e-14;

/// Watches an engine's own estimate of its gap, and asks for a certificate when that looks reached.
pub(super) struct Watch<'a> {
    pub objective: &'a Objective<'a>,
    pub iterations: usize,
    /// The control's reason to stop short.
    pub stopped: Option<Status>,
    /// The estimate at which to certify next.
    pub trigger: f64,
    /// The lowest objective and estimate, and the iterations since either fell and since that halved.
    lowest: (f64, f64),
    idle: (usize, usize),
}

/// What to do at a point.
#[derive(PartialEq)]
pub(super) enum Next {
    Step,
    Certify,
    /// Plain arithmetic gets no further.
    Refine,
}

impl<'a> Watch<'a> {
    pub fn new(objective: &'a Objective<'a>, iterations: usize) -> Self {
        let (trigger, lowest) = (objective.control.gap, (f64::INFINITY, f64::INFINITY));
        Self { objective, iterations, stopped: None, trigger, lowest, idle: (0, 0) }
    }

    /// The least target that a gap reaches, where the objective has this `value`.
    pub fn reached(&self, value: f64, gap: f64) -> f64 {
        /// A difference of two objectives below this share of them is left to the certificate.
        const RESOLVED: f64 = 1e-12;
        let baseline = self.objective.problem.baseline();
        let (gain, size) = (baseline.loss - value, value.max(Certificate::FLOOR * baseline.scale));
        let share = if gain > RESOLVED * value { gap / (gain + gap) } else { 0.0 };
        if gap == 0.0 { 0.0 } else { (gap / size).max(share.abs().powf(1.5)) }
    }

    /// Shows the observer a point, and says whether to stop short.
    pub fn is_stopped(&mut self, value: f64, estimate: f64) -> bool {
        let (primal, relative_gap) = (self.objective.unit * value, Some(estimate.min(1.0)));
        self.show(Progress { iteration: self.iterations, primal, relative_gap })
    }

    /// The same for any progress. The first reason to stop is kept.
    pub fn show(&mut self, progress: Progress) -> bool {
        self.stopped = self.stopped.or_else(|| self.objective.control.interrupt(progress));
        self.stopped.is_some()
    }

    /// Takes the next point, by its objective and an estimate of the target that it reaches. That has
    /// to halve within as many iterations as the method has `stamina`.
    pub fn look(&mut self, value: f64, estimate: f64, stamina: usize) -> Result<Next> {
        if !value.is_finite() || estimate.is_nan() {
            return Err(Error::Overflow);
        }
        let has_fallen = value < self.lowest.0 * (1.0 - ROUNDING);
        self.idle = (if has_fallen { 0 } else { self.idle.0 + 1 }, self.idle.1 + 1);
        self.lowest.0 = self.lowest.0.min(value);
        if estimate < 0.5 * self.lowest.1 {
            (self.lowest.1, self.idle) = (estimate, (0, 0));
        }
        Ok(match self.is_stopped(value, estimate) {
            false if self.idle.0 >= PATIENCE || self.idle.1 > stamina => Next::Refine,
            false if estimate > self.trigger => Next::Step,
            _ => Next::Certify,
        })
    }

    /// The certificate of a point, if the fit ends there.
    pub fn certify(&mut self, at: &Evaluation, estimate: f64) -> Result<Option<Certified>> {
        /// A certificate that fell short lowers the trigger by a factor in this range.
        const LOWERING: (f64, f64) = (0.01, 0.5);
        let (found, gap) = (self.finish(at)?, self.objective.control.gap);
        self.trigger =
            estimate * (gap / found.certificate.reached()).min(LOWERING.1).max(LOWERING.0);
        Ok(Some(found).filter(|found| found.reaches(gap) || self.stopped.is_some()))
    }

    pub fn finish(&self, at: &Evaluation) -> Result<Certified> {
        let mut found = self.objective.certify(at, Aids::default())?;
        // A small gap says that the infimum is near, not that anything attains it.
        if self.stopped.is_none() || found.reaches(self.objective.control.gap) {
            let stopped = witness::check(self.objective, at).err().map(Error::into_status);
            found.dual.is_on_edge |= stopped.transpose()?.is_some();
        }
        Ok(found)
    }

    pub fn fit(&self, model: Certified) -> Fit<Certified> {
        let short = self.stopped.unwrap_or(Status::PrecisionLimit);
        let status =
            if model.reaches(self.objective.control.gap) { Status::Optimal } else { short };
        Fit { certificate: model.certificate, model, status, iterations: self.iterations }
    }
}
