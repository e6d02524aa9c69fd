use dualfit_kernels::Kernel;
use dualfit_opt_core::BoxQp;
use serde::{Deserialize, Serialize};

use super::Objective;
use crate::Error;
use crate::error::{check_cost, check_epsilon};
use crate::linear::PlaneLoss;
use crate::reduction::{PlaneForm, Point, Reduction, Sample};

/// Regression that ignores errors of up to ε.
///
/// Primal: min ½‖w‖² + C Σ max(0, |yᵢ − f(xᵢ)| − ε).
/// Dual: min ½ βᵀKβ − yᵀβ + ε‖β‖₁ with Σβᵢ = 0 and |βᵢ| ≤ C. It is a QP in the positive and
/// negative parts of β.
#[derive(Debug, Clone, PartialEq)]
pub struct Svr {
    pub(crate) kernel: Kernel,
    pub(crate) tube: Tube,
    pub(crate) centres: Option<usize>,
}

impl Svr {
    /// A regressor with C = 1 and ε = 0.1, which suit a target of unit spread.
    pub fn new(kernel: Kernel) -> Self {
        Self { kernel, tube: Tube { c: 1.0, epsilon: 0.1, intercept: true }, centres: None }
    }

    /// Sets C, the price of a unit of error beyond ε.
    pub fn c(mut self, c: f64) -> Self {
        self.tube.c = c;
        self
    }

    /// Sets ε, in the units of the target.
    pub fn epsilon(mut self, epsilon: f64) -> Self {
        self.tube.epsilon = epsilon;
        self
    }

    /// Whether to fit b; without it the dual has no equality.
    pub fn intercept(mut self, intercept: bool) -> Self {
        self.tube.intercept = intercept;
        self
    }

    /// Restricts the model to a sum over at most so many training rows. The fit then takes time in
    /// proportion to the rows, and its certificate is that of the restricted problem.
    pub fn centres(self, centres: impl Into<Option<usize>>) -> Self {
        Self { centres: centres.into(), ..self }
    }

    fn objective(&self) -> Objective {
        Objective::Epsilon(self.tube)
    }
}

super::regressor!(Svr, centres);

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tube {
    pub(crate) c: f64,
    pub(crate) epsilon: f64,
    pub(crate) intercept: bool,
}

impl Reduction for Tube {
    fn check(&self) -> Result<(), Error> {
        check_cost(self.c).and(check_epsilon(self.epsilon))
    }

    fn dual(&self, sample: Sample<'_>, diagonal: f64) -> Result<BoxQp, Error> {
        let (centre, n) = (self.centre(sample), sample.y.len());
        let rows = || [1.0, -1.0].into_iter().flat_map(|sign| (0..n).map(move |i| (sign, i)));
        let linear = rows().map(|(sign, i)| sign * self.epsilon - (sample.y[i] - centre)).collect();
        let ends = rows().map(|(sign, i)| sign * self.c * sample.weights[i]);
        let (lower, upper) = ends.map(|end| (end.min(0.0), end.max(0.0))).unzip();
        // The cost of fitting the farthest target alone: the optimum is zero if the tube holds all.
        let spread = sample.y.iter().fold(0.0, |most, y| (y - centre).abs().max(most));
        let scale = spread * self.c.min(spread / diagonal);
        let dual = BoxQp { scale, ..BoxQp::new(linear, lower, upper) };
        Ok(if self.intercept { dual.sum(0.0) } else { dual })
    }

    fn primal(&self, sample: Sample<'_>, point: &Point, errors: &[f64]) -> f64 {
        let excess = |y: f64, product: f64| {
            (((y - point.intercept) - product).abs() - self.epsilon).max(0.0)
        };
        sample.objective(point, errors, self.c, excess)
    }

    fn variables(&self, _sample: Sample<'_>, multipliers: &[f64]) -> Vec<f64> {
        let positive = multipliers.iter().map(|beta| beta.max(0.0));
        positive.chain(multipliers.iter().map(|beta| beta.min(0.0))).collect()
    }

    /// The median, which a wild target cannot draw so far that the others lose their digits.
    fn centre(&self, sample: Sample<'_>) -> f64 {
        if !self.intercept {
            return 0.0;
        }
        let mut y = sample.y.to_vec();
        *y.select_nth_unstable_by(sample.y.len() / 2, f64::total_cmp).1
    }

    fn plane(&self, _sample: Sample<'_>) -> Result<PlaneForm, Error> {
        Ok(PlaneForm {
            loss: PlaneLoss::Tube(self.epsilon),
            c: self.c,
            intercept: self.intercept,
            budget: None,
        })
    }

    fn shortfall(&self, y: f64, value: f64, _width: Option<f64>) -> f64 {
        (y - value).abs() - self.epsilon
    }
}
