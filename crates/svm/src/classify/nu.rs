use dualfit_kernels::Kernel;
use dualfit_matrix::compensated;
use dualfit_opt_core::{BoxQp, Fit};
use serde::{Deserialize, Serialize};

use super::{Objective, hulls};
use crate::Error;
use crate::error::check_nu;
use crate::linear::PlaneLoss;
use crate::reduction::{PlaneForm, Point, Reduction, Run, Sample};

/// ν-classifier: at most a share ν of the rows fall short of the margin, and at least that share
/// are support vectors. Its decision values are f/ρ.
///
/// Primal: min ½‖w‖² − νnρ + Σ max(0, ρ − yᵢ f(xᵢ)), also over ρ ≥ 0.
/// Dual: min ½ βᵀKβ with 0 ≤ yᵢβᵢ ≤ 1, where each class's yᵢβᵢ add up to νn/2.
#[derive(Debug, Clone, PartialEq)]
pub struct NuSvc {
    kernel: Kernel,
    nu: f64,
    probability: bool,
}

impl NuSvc {
    /// A classifier with ν = 0.5.
    pub fn new(kernel: Kernel) -> Self {
        Self { kernel, nu: 0.5, probability: false }
    }

    /// Sets ν, which cannot be more than twice the smaller class's share of any pair.
    pub fn nu(self, nu: f64) -> Self {
        Self { nu, ..self }
    }

    fn objective(&self) -> Objective {
        Objective::Nu(NuHinge { nu: self.nu })
    }
}

super::classifier!(NuSvc);

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct NuHinge {
    nu: f64,
}

impl Reduction for NuHinge {
    fn check(&self) -> Result<(), Error> {
        check_nu(self.nu)
    }

    fn dual(&self, sample: Sample<'_>, _diagonal: f64) -> Result<BoxQp, Error> {
        let (lower, upper) = sample.signed_box(1.0);
        let (negative, positive) =
            (-compensated::sum(lower.iter().copied()), compensated::sum(upper.iter().copied()));
        let (smaller, n) = (negative.min(positive), negative + positive);
        if self.nu > 2.0 * smaller / n {
            return Err(Error::NuTooLarge { nu: self.nu, largest: 2.0 * smaller / n });
        }
        let half = (self.nu * n / 2.0).min(smaller);
        Ok(BoxQp::new(vec![0.0; lower.len()], lower, upper)
            .sums(sample.groups(), vec![half, -half]))
    }

    fn primal(&self, sample: Sample<'_>, point: &Point, errors: &[f64]) -> f64 {
        let rho = point.width.unwrap_or(0.0);
        let loss =
            |y: f64, product: f64| (rho - y * (product + point.intercept)).max(0.0) - self.nu * rho;
        sample.objective(point, errors, 1.0, loss)
    }

    fn plane(&self, sample: Sample<'_>) -> Result<PlaneForm, Error> {
        Ok(PlaneForm {
            loss: PlaneLoss::Hinge,
            c: 1.0,
            intercept: true,
            budget: Some(2.0 * self.dual(sample, 0.0)?.sums[0]),
        })
    }

    fn least(&self) -> f64 {
        f64::NEG_INFINITY
    }

    fn check_width(&self, width: f64) -> Result<(), Error> {
        if width > 0.0 { Ok(()) } else { Err(Error::NuTooSmall { nu: self.nu }) }
    }

    fn solve(
        &self,
        sample: Sample<'_>,
        diagonal: f64,
        start: &[f64],
        run: &mut Run<'_>,
    ) -> Result<Fit<Point>, Error> {
        // The dual finds the nearest points of the classes' reduced hulls. If those overlap, w and
        // ρ are zero.
        let (mut fit, meet) = hulls::nearest(self.dual(sample, diagonal)?, diagonal, start, run)?;
        if meet {
            return Err(Error::NuTooSmall { nu: self.nu });
        }
        if fit.model.width == Some(0.0) {
            fit.model.width = Some(fit.model.half_norm().abs().max(f64::EPSILON));
        }
        Ok(fit)
    }
}
