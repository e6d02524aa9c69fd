use dualfit_kernels::Kernel;
use dualfit_opt_core::{BoxQp, Fit};
use serde::{Deserialize, Serialize};

use super::soft_margin::Hinge;
use super::{Objective, hulls};
use crate::Error;
use crate::linear::PlaneLoss;
use crate::reduction::{PlaneForm, Point, Reduction, Run, Sample};

/// Maximum-margin classifier for separable classes.
///
/// Primal: min ½‖w‖² subject to yᵢ f(xᵢ) ≥ 1.
/// Dual: min ½ βᵀKβ − yᵀβ with Σβᵢ = 0 and 0 ≤ yᵢβᵢ. Up to scale, that is finding the nearest
/// points of the two classes' convex hulls; if the hulls meet, the error names the rows that do.
#[derive(Debug, Clone, PartialEq)]
pub struct HardMargin {
    kernel: Kernel,
    intercept: bool,
    probability: bool,
}

impl HardMargin {
    /// A classifier in the feature space of `kernel`.
    pub fn new(kernel: Kernel) -> Self {
        Self { kernel, intercept: true, probability: false }
    }

    /// Whether to fit b. Only the linear kernel can do without.
    pub fn intercept(self, intercept: bool) -> Self {
        Self { intercept, ..self }
    }

    fn objective(&self) -> Objective {
        Objective::HardMargin(Separation { intercept: self.intercept })
    }
}

super::classifier!(HardMargin);

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Separation {
    intercept: bool,
}

/// The least that min yᵢ f(xᵢ) can be.
fn least_margin(sample: Sample<'_>, point: &Point, errors: &[f64]) -> f64 {
    let present = (0..sample.y.len()).filter(|&i| sample.weights[i] > 0.0);
    present
        .map(|i| sample.y[i] * (point.product[i] + point.intercept) - errors[i])
        .fold(f64::INFINITY, f64::min)
}

fn presence(sample: Sample<'_>) -> Vec<f64> {
    sample.weights.iter().map(|&weight| f64::from(weight > 0.0)).collect()
}

impl Reduction for Separation {
    fn check(&self) -> Result<(), Error> {
        Ok(())
    }

    fn dual(&self, sample: Sample<'_>, diagonal: f64) -> Result<BoxQp, Error> {
        let unbounded = Hinge { c: f64::MAX, intercept: self.intercept };
        unbounded.dual(Sample { weights: &presence(sample), ..sample }, diagonal)
    }

    /// The objective at the point scaled just enough to be feasible, if it separates at all.
    fn primal(&self, sample: Sample<'_>, point: &Point, errors: &[f64]) -> f64 {
        let least = least_margin(sample, point, errors);
        point.largest_half_norm(errors) / if least > 0.0 { least.min(1.0).powi(2) } else { 1.0 }
    }

    fn infeasibility(&self, sample: Sample<'_>, point: &Point, errors: &[f64]) -> f64 {
        (1.0 - least_margin(sample, point, errors)).max(0.0)
    }

    fn plane(&self, _sample: Sample<'_>) -> Result<PlaneForm, Error> {
        Ok(PlaneForm {
            loss: PlaneLoss::HardMargin,
            c: 1.0,
            intercept: self.intercept,
            budget: None,
        })
    }

    fn solve(
        &self,
        sample: Sample<'_>,
        diagonal: f64,
        start: &[f64],
        run: &mut Run<'_>,
    ) -> Result<Fit<Point>, Error> {
        if !self.intercept {
            return Err(Error::NeedsIntercept);
        }
        // No weight in a hull can pass 1, so bounds of 2 never hold.
        let n = sample.y.len();
        let (lower, upper) = Sample { weights: &presence(sample), ..sample }.signed_box(2.0);
        let dual = BoxQp::new(vec![0.0; n], lower, upper).sums(sample.groups(), vec![1.0, -1.0]);
        let total = start.iter().map(|beta| beta.max(0.0)).sum::<f64>().max(f64::MIN_POSITIVE);
        let start: Vec<_> = start.iter().map(|beta| beta / total).collect();
        let (mut fit, meet) = hulls::nearest(dual, diagonal, &start, run)?;

        let point = &mut fit.model;
        let (half_norm, rho) = (point.half_norm(), point.width.take().unwrap_or(0.0));
        if meet {
            let rows = (0..n).filter(|&i| point.multipliers[i] != 0.0).collect();
            return Err(Error::Inseparable { rows });
        }
        let stretch = 1.0 / if rho > 0.0 { rho } else { half_norm.abs().max(f64::EPSILON) };
        let values = point.multipliers.iter_mut().chain(&mut point.product);
        values.chain([&mut point.intercept, &mut point.travel]).for_each(|value| *value *= stretch);
        Ok(fit)
    }
}
