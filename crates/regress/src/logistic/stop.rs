//! The stopping rule that the solvers share.

use dualfit_opt_core::{Control, Fit, Progress, Status};

use super::certificate::certify;
use super::problem::Problem;
use crate::Error;

/// After this many iterations with no new low in objective or gap, only rounding moves the point.
const PATIENCE: usize = 12;
/// Objectives that agree to this fraction may differ by rounding alone.
pub(super) const ROUNDING: f64 = 1e-14;

/// Watches a solver's own estimate of its gap, and asks for a certificate when that looks reached.
pub(super) struct Stop<'a> {
    problem: &'a Problem<'a>,
    control: &'a Control,
    /// The number of points seen.
    points: usize,
    /// The estimate at which to certify next.
    trigger: f64,
    lowest: (f64, f64),
    idle: usize,
}

impl<'a> Stop<'a> {
    pub fn new(problem: &'a Problem<'a>, control: &'a Control) -> Self {
        let lowest = (f64::INFINITY, f64::INFINITY);
        Self { problem, control, points: 0, trigger: control.gap, lowest, idle: 0 }
    }

    /// Takes the next point, and gives the finished fit if it is the last.
    pub fn check(
        &mut self,
        theta: &[f64],
        primal: f64,
        estimate: f64,
    ) -> Result<Option<Fit<Vec<f64>>>, Error> {
        /// A certificate that fell short lowers the trigger by no more than this.
        const CAUTION: f64 = 0.1;
        if !primal.is_finite() || estimate.is_nan() {
            return Err(Error::Overflow);
        }
        let relative_gap = Some(estimate.min(1.0));
        let interrupted =
            self.control.interrupt(Progress { iteration: self.points, primal, relative_gap });
        self.points += 1;
        let improved = primal < self.lowest.0 * (1.0 - ROUNDING) || estimate < 0.5 * self.lowest.1;
        self.idle = if improved { 0 } else { self.idle + 1 };
        if improved {
            self.lowest = (self.lowest.0.min(primal), self.lowest.1.min(estimate));
        }

        if let Some(status) =
            interrupted.or((self.idle >= PATIENCE).then_some(Status::PrecisionLimit))
        {
            return self.finish(theta, status).map(Some);
        }
        if estimate <= self.trigger {
            let fit = self.finish(theta, Status::PrecisionLimit)?;
            if fit.status == Status::Optimal {
                return Ok(Some(fit));
            }
            self.trigger = estimate * (self.control.gap / fit.certificate.reached()).max(CAUTION);
        }
        Ok(None)
    }

    /// Forgets the lows so far, for a solver whose estimates are on another scale.
    pub fn restart(&mut self) {
        *self = Self { points: self.points, ..Self::new(self.problem, self.control) };
    }

    /// The fit at θ if a monitor stopped the work, and otherwise the error.
    pub fn abandon(&self, theta: &[f64], error: Error) -> Result<Fit<Vec<f64>>, Error> {
        self.finish(theta, error.into_status()?)
    }

    /// The fit at θ, in terms of the columns as given. It has `status` unless it reaches the gap.
    pub fn finish(&self, theta: &[f64], status: Status) -> Result<Fit<Vec<f64>>, Error> {
        let model = self.problem.to_given(theta);
        let certificate = certify(self.problem, &model)?;
        let status = if certificate.reaches(self.control.gap) { Status::Optimal } else { status };
        Ok(Fit { model, certificate, status, iterations: self.points.saturating_sub(1) })
    }
}
