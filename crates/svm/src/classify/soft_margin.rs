use dualfit_kernels::Kernel;
use dualfit_opt_core::BoxQp;
use serde::{Deserialize, Serialize};

use super::Objective;
use crate::Error;
use crate::error::check_cost;
use crate::linear::PlaneLoss;
use crate::reduction::{PlaneForm, Point, Reduction, Sample};

/// Soft-margin classifier; one machine for each pair of classes.
///
/// Primal: min ½‖w‖² + C Σ max(0, 1 − yᵢ f(xᵢ)).
/// Dual, in βᵢ = yᵢαᵢ: min ½ βᵀKβ − yᵀβ with Σβᵢ = 0 and 0 ≤ yᵢβᵢ ≤ C.
#[derive(Debug, Clone, PartialEq)]
pub struct Svc {
    pub(crate) kernel: Kernel,
    pub(crate) hinge: Hinge,
    pub(crate) centres: Option<usize>,
    probability: bool,
}

impl Svc {
    /// A classifier with C = 1.
    pub fn new(kernel: Kernel) -> Self {
        Self { kernel, hinge: Hinge { c: 1.0, intercept: true }, centres: None, probability: false }
    }

    /// Sets C, the price of a unit of slack.
    pub fn c(mut self, c: f64) -> Self {
        self.hinge.c = c;
        self
    }

    /// Whether to fit b; without it the dual has no equality.
    pub fn intercept(mut self, intercept: bool) -> Self {
        self.hinge.intercept = intercept;
        self
    }

    /// Restricts the model to a sum over at most so many training rows. The fit then takes time in
    /// proportion to the rows, and its certificate is that of the restricted problem.
    pub fn centres(self, centres: impl Into<Option<usize>>) -> Self {
        Self { centres: centres.into(), ..self }
    }

    fn objective(&self) -> Objective {
        Objective::SoftMargin(self.hinge)
    }
}

super::classifier!(Svc, centres);

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Hinge {
    pub(crate) c: f64,
    pub(crate) intercept: bool,
}

impl Reduction for Hinge {
    fn check(&self) -> Result<(), Error> {
        check_cost(self.c)
    }

    fn dual(&self, sample: Sample<'_>, _diagonal: f64) -> Result<BoxQp, Error> {
        let (lower, upper) = sample.signed_box(self.c);
        let dual = BoxQp::new(sample.y.iter().map(|y| -y).collect(), lower, upper);
        Ok(if self.intercept { dual.sum(0.0) } else { dual })
    }

    fn primal(&self, sample: Sample<'_>, point: &Point, errors: &[f64]) -> f64 {
        let hinge = |y: f64, product: f64| (1.0 - y * (product + point.intercept)).max(0.0);
        sample.objective(point, errors, self.c, hinge)
    }

    fn plane(&self, _sample: Sample<'_>) -> Result<PlaneForm, Error> {
        Ok(PlaneForm { loss: PlaneLoss::Hinge, c: self.c, intercept: self.intercept, budget: None })
    }
}
