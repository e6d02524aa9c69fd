use dualfit_kernels::Kernel;
use dualfit_matrix::vector;
use dualfit_opt_core::{BoxQp, Fit, Status};
use serde::{Deserialize, Serialize};

use super::{Objective, Tube};
use crate::Error;
use crate::error::{check_cost, check_nu};
use crate::linear::PlaneLoss;
use crate::reduction::{PlaneForm, Point, Reduction, Run, Sample};

/// Regression that chooses its own tube, so that at most a share ν of the rows lie outside it.
///
/// Primal: min ½‖w‖² + C (νnε + Σ max(0, |yᵢ − f(xᵢ)| − ε)), also over ε ≥ 0.
/// Dual: min ½ βᵀKβ − yᵀβ with |βᵢ| ≤ C, where the positive parts of β add up to Cνn/2 and the
/// negative parts to minus that.
#[derive(Debug, Clone, PartialEq)]
pub struct NuSvr {
    kernel: Kernel,
    tube: NuTube,
}

impl NuSvr {
    /// A regressor with C = 1 and ν = 0.5.
    pub fn new(kernel: Kernel) -> Self {
        Self { kernel, tube: NuTube { c: 1.0, nu: 0.5 } }
    }

    /// Sets C.
    pub fn c(mut self, c: f64) -> Self {
        self.tube.c = c;
        self
    }

    /// Sets ν.
    pub fn nu(mut self, nu: f64) -> Self {
        self.tube.nu = nu;
        self
    }

    fn objective(&self) -> Objective {
        Objective::Nu(self.tube)
    }
}

super::regressor!(NuSvr);

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct NuTube {
    c: f64,
    nu: f64,
}

impl NuTube {
    fn fixed(&self, epsilon: Option<f64>) -> Tube {
        Tube { c: self.c, epsilon: epsilon.unwrap_or(0.0), intercept: true }
    }

    /// Cνn.
    fn budget(&self, sample: Sample<'_>) -> f64 {
        self.c * self.nu * sample.count()
    }
}

impl Reduction for NuTube {
    fn check(&self) -> Result<(), Error> {
        check_cost(self.c).and(check_nu(self.nu))
    }

    fn dual(&self, sample: Sample<'_>, diagonal: f64) -> Result<BoxQp, Error> {
        let (n, half) = (sample.y.len(), self.budget(sample) / 2.0);
        let groups = (0..2 * n).map(|v| u8::from(v < n)).collect();
        Ok(self.fixed(None).dual(sample, diagonal)?.sums(groups, vec![-half, half]))
    }

    fn primal(&self, sample: Sample<'_>, point: &Point, errors: &[f64]) -> f64 {
        let tube = self.fixed(point.width);
        tube.primal(sample, point, errors) + self.budget(sample) * tube.epsilon
    }

    fn plane(&self, sample: Sample<'_>) -> Result<PlaneForm, Error> {
        Ok(PlaneForm {
            loss: PlaneLoss::Tube(0.0),
            c: self.c,
            intercept: true,
            budget: Some(self.budget(sample)),
        })
    }

    /// What β leaves of the budget goes into both parts of some rows, where it cancels.
    fn variables(&self, sample: Sample<'_>, multipliers: &[f64]) -> Vec<f64> {
        let (n, mut parts) = (multipliers.len(), self.fixed(None).variables(sample, multipliers));
        let mut spare = (self.budget(sample) - vector::norm_one(multipliers)) / 2.0;
        for (i, beta) in multipliers.iter().enumerate() {
            let padding = spare.min(self.c * sample.weights[i] - beta.abs()).max(0.0);
            (parts[i], parts[n + i], spare) =
                (parts[i] + padding, parts[n + i] - padding, spare - padding);
        }
        parts
    }

    fn solve(
        &self,
        sample: Sample<'_>,
        diagonal: f64,
        start: &[f64],
        run: &mut Run<'_>,
    ) -> Result<Fit<Point>, Error> {
        let fit = run(self.dual(sample, diagonal)?, &self.variables(sample, start))?;
        let fit = fit.map(|solution| Point::read(solution, sample.y.len(), self.centre(sample)));
        let spent = |point: &Point| vector::norm_one(&point.multipliers);
        if fit.status != Status::PrecisionLimit || spent(&fit.model) >= self.budget(sample) {
            return Ok(fit);
        }
        // With budget to spare ε is 0, and β is a small difference of two large parts. The tube of
        // width 0 is then the same problem, without that cancellation.
        let exact = self.fixed(None).solve(sample, diagonal, &fit.model.multipliers, run)?;
        let exact = exact.map(|point| Point { width: Some(0.0), ..point });
        Ok(if spent(&exact.model) <= self.budget(sample) { exact } else { fit })
    }

    fn centre(&self, sample: Sample<'_>) -> f64 {
        self.fixed(None).centre(sample)
    }

    fn shortfall(&self, y: f64, value: f64, width: Option<f64>) -> f64 {
        self.fixed(width).shortfall(y, value, None)
    }
}
