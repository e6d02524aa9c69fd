//! What every kernel SVM has in common: a primal, and a dual in the signed multipliers β, so that
//! f(x) = Σ βᵢ k(xᵢ, x) + b.

use dualfit_matrix::compensated;
use dualfit_opt_core::audit::at_worst;
use dualfit_opt_core::{BoxQp, BoxSolution, Fit};
use serde::{Deserialize, Deserializer};

use crate::Error;
use crate::certificate::gap_without_features;
use crate::compact::OnCentres;
use crate::linear::{Plane, PlaneLoss, PlaneProblem};

/// The targets of one machine (±1 for a classifier) and their weights. Weight 0 holds a row out.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Sample<'a> {
    pub(crate) y: &'a [f64],
    pub(crate) weights: &'a [f64],
}

impl Sample<'_> {
    /// The most that ½‖w‖² + `cost` Σ weightᵢ · loss(yᵢ, Kβᵢ) can be, if Kβ has these errors.
    pub(crate) fn objective(
        &self,
        point: &Point,
        errors: &[f64],
        cost: f64,
        loss: impl Fn(f64, f64) -> f64,
    ) -> f64 {
        let present = (0..self.y.len()).filter(|&i| self.weights[i] > 0.0);
        let loss =
            |i: usize| at_worst(|product| loss(self.y[i], product), point.product[i], errors[i]);
        point.largest_half_norm(errors)
            + cost * compensated::sum(present.map(|i| self.weights[i] * loss(i)))
    }

    /// n, the sum of the weights.
    pub(crate) fn count(&self) -> f64 {
        compensated::sum(self.weights.iter().copied())
    }

    /// The bounds 0 ≤ yᵢβᵢ ≤ `cost` · weightᵢ, lower and upper.
    pub(crate) fn signed_box(&self, cost: f64) -> (Vec<f64>, Vec<f64>) {
        let ends = self.y.iter().zip(self.weights).map(|(y, w)| y * cost * w);
        ends.map(|end| (end.min(0.0), end.max(0.0))).unzip()
    }

    /// Group 0 for the positive rows and 1 for the negative ones.
    pub(crate) fn groups(&self) -> Vec<u8> {
        self.y.iter().map(|&y| u8::from(y < 0.0)).collect()
    }
}

/// A machine on its training rows.
#[derive(Debug, Clone, Default)]
pub(crate) struct Point {
    /// β.
    pub(crate) multipliers: Vec<f64>,
    /// Kβ, which is f − b.
    pub(crate) product: Vec<f64>,
    /// How far each of those can be from the exact value.
    pub(crate) errors: Vec<f64>,
    /// The length of the steps whose products were added up to it.
    pub(crate) travel: f64,
    /// b.
    pub(crate) intercept: f64,
    /// ρ or ε, where the problem chooses it.
    pub(crate) width: Option<f64>,
    /// w, where the machine is kept as a plane in the kernel's feature space.
    pub(crate) coefficients: Option<Vec<f64>>,
    /// The centres, where the multipliers are weights on those and not on the rows.
    pub(crate) compact: Option<OnCentres>,
}

impl Point {
    /// ½‖w‖² = ½ βᵀKβ.
    pub(crate) fn half_norm(&self) -> f64 {
        0.5 * compensated::dot(&self.multipliers, &self.product)
    }

    /// The most that ½‖w‖² can be, if Kβ has these errors.
    pub(crate) fn largest_half_norm(&self, errors: &[f64]) -> f64 {
        let terms = self.multipliers.iter().zip(errors).map(|(beta, error)| beta.abs() * error);
        self.half_norm() + 0.5 * terms.sum::<f64>()
    }

    /// The machine of a plane. Where that has a width and no intercept, the intercept is −width.
    pub(crate) fn of_plane(plane: &Plane, width: Option<f64>, problem: PlaneProblem<'_>) -> Self {
        let margin = width.filter(|_| !problem.intercept);
        Self {
            multipliers: plane.multipliers().to_vec(),
            product: problem.x.view().mul_vec(plane.coefficients()),
            intercept: plane.intercept() - margin.unwrap_or(0.0),
            width: width.filter(|_| problem.intercept),
            coefficients: Some(plane.coefficients().to_vec()),
            ..Self::default()
        }
    }

    /// The reverse.
    pub(crate) fn into_plane(
        self,
        problem: PlaneProblem<'_>,
    ) -> Result<(Plane, Option<f64>), Error> {
        let (intercept, width) = match problem.budget {
            Some(_) if !problem.intercept => (0.0, Some(0.0 - self.intercept)),
            Some(_) => (self.intercept, Some(self.width.unwrap_or(0.0))),
            None => (self.intercept, None),
        };
        Ok((Plane::new(self.coefficients.unwrap_or_default(), intercept, self.multipliers)?, width))
    }

    /// Reads a solution whose groups have the multipliers b − `centre` ∓ width.
    pub(crate) fn read(mut solution: BoxSolution, rows: usize, centre: f64) -> Self {
        let (intercept, width) = match solution.multipliers[..] {
            [low, high] => (0.5 * (low + high), Some((0.5 * (high - low)).max(0.0))),
            [only] => (only, None),
            _ => (0.0, None),
        };
        solution.product.truncate(rows);
        let (multipliers, product) = (fold(&solution.x, rows), solution.product);
        let (intercept, travel) = (intercept + centre, solution.travel);
        Self { multipliers, product, travel, intercept, width, ..Self::default() }
    }
}

/// β from the dual's variables, which for regression are its positive and negative parts.
pub(crate) fn fold(variables: &[f64], rows: usize) -> Vec<f64> {
    (0..rows).map(|i| variables[i..].iter().step_by(rows).sum()).collect()
}

/// A machine's problem in terms of w itself.
pub(crate) struct PlaneForm {
    pub(crate) loss: PlaneLoss,
    pub(crate) c: f64,
    pub(crate) intercept: bool,
    /// ‖β‖₁, if the problem chooses the width of its tube or margin.
    pub(crate) budget: Option<f64>,
}

impl PlaneForm {
    /// Whether rows pay C from a given margin on. The others' duals have no margin to move.
    pub(crate) fn has_fixed_kinks(&self) -> bool {
        self.budget.is_none() && self.loss != PlaneLoss::HardMargin
    }
}

/// Reads a model's objective, and refuses settings out of range.
pub(crate) fn checked<'de, D: Deserializer<'de>, R: Reduction + Deserialize<'de>>(
    source: D,
) -> Result<R, D::Error> {
    let reduction = R::deserialize(source)?;
    reduction.check().map_err(serde::de::Error::custom)?;
    Ok(reduction)
}

/// Solves a dual problem from a starting point.
pub(crate) type Run<'a> = dyn FnMut(BoxQp, &[f64]) -> Result<Fit<BoxSolution>, Error> + 'a;

/// One kind of SVM, as a reduction to a [`BoxQp`]. `diagonal` is the largest k(xᵢ, xᵢ).
pub(crate) trait Reduction: Sync {
    /// Refuses settings out of range.
    fn check(&self) -> Result<(), Error>;

    /// The dual, as a minimisation: its optimum is minus the primal's.
    fn dual(&self, sample: Sample<'_>, diagonal: f64) -> Result<BoxQp, Error>;

    /// The objective that the user asked to minimise: the most that it can be, if the point's
    /// product has these errors.
    fn primal(&self, sample: Sample<'_>, point: &Point, errors: &[f64]) -> f64;

    /// The same problem, for a kernel whose features are at hand.
    fn plane(&self, sample: Sample<'_>) -> Result<PlaneForm, Error>;

    /// What there was to gain: the objective of the intercept alone, less the dual at x.
    fn gain(&self, _sample: Sample<'_>, dual: &BoxQp, x: &[f64], point: &Point) -> f64 {
        let least_half_norm = 2.0 * point.half_norm() - point.largest_half_norm(&point.errors);
        gap_without_features(dual, x) + least_half_norm.max(0.0)
    }

    /// What the optimum is known to be at least, whatever the data.
    fn least(&self) -> f64 {
        0.0
    }

    /// Refuses a width that the problem has chosen, if no model can have it.
    fn check_width(&self, _width: f64) -> Result<(), Error> {
        Ok(())
    }

    /// The dual's variables for the multipliers β.
    fn variables(&self, _sample: Sample<'_>, multipliers: &[f64]) -> Vec<f64> {
        multipliers.to_vec()
    }

    /// What the dual subtracts from the targets, to be given back to the intercept.
    fn centre(&self, _sample: Sample<'_>) -> f64 {
        0.0
    }

    /// The most by which the primal's constraints are broken. Slacks take up all but hard ones.
    fn infeasibility(&self, _sample: Sample<'_>, _point: &Point, _errors: &[f64]) -> f64 {
        0.0
    }

    /// How far a row with the value f falls short of the margin; negative if it is clear of it.
    fn shortfall(&self, y: f64, value: f64, width: Option<f64>) -> f64 {
        width.unwrap_or(1.0) - y * value
    }

    /// Finds the machine, starting from the multipliers `start`.
    fn solve(
        &self,
        sample: Sample<'_>,
        diagonal: f64,
        start: &[f64],
        run: &mut Run<'_>,
    ) -> Result<Fit<Point>, Error> {
        let fit = run(self.dual(sample, diagonal)?, &self.variables(sample, start))?;
        Ok(fit.map(|solution| Point::read(solution, sample.y.len(), self.centre(sample))))
    }
}
