//! What every kernel SVM has in common: a dual in the signed multipliers β, so that
//! f(x) = Σ βᵢ k(xᵢ, x) + b, and a certificate that compares it with the primal.

use dualfit_matrix::{compensated, vector};
use dualfit_opt_core::{BoxQp, BoxSolution, Certificate, Fit, Kkt};

use crate::Error;
use crate::linear::PlaneLoss;

/// The targets of one machine (±1 for a classifier) and their weights. Weight 0 holds a row out.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Sample<'a> {
    pub(crate) y: &'a [f64],
    pub(crate) weights: &'a [f64],
}

impl Sample<'_> {
    /// Σ weightᵢ · loss(yᵢ, Kβᵢ).
    pub(crate) fn total(&self, point: &Point, loss: impl Fn(f64, f64) -> f64) -> f64 {
        let rows =
            self.y.iter().zip(self.weights).zip(&point.product).filter(|((_, w), _)| **w > 0.0);
        compensated::sum(rows.map(|((&y, w), &product)| w * loss(y, product)))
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
    /// b.
    pub(crate) intercept: f64,
    /// ρ or ε, where the problem chooses it.
    pub(crate) width: Option<f64>,
    /// w, where the machine is a plane in the space of the data.
    pub(crate) coefficients: Option<Vec<f64>>,
}

impl Point {
    /// ½‖w‖² = ½ βᵀKβ.
    pub(crate) fn half_norm(&self) -> f64 {
        0.5 * compensated::dot(&self.multipliers, &self.product)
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
        Self { multipliers, product, intercept: intercept + centre, width, coefficients: None }
    }
}

/// β from the dual's variables, which for regression are its positive and negative parts.
fn fold(variables: &[f64], rows: usize) -> Vec<f64> {
    (0..rows).map(|i| variables[i..].iter().step_by(rows).sum()).collect()
}

/// Solves a dual problem from a starting point.
pub(crate) type Run<'a> = dyn FnMut(BoxQp, &[f64]) -> Result<Fit<BoxSolution>, Error> + 'a;

/// One kind of SVM, as a reduction to a [`BoxQp`]. `diagonal` is the largest k(xᵢ, xᵢ).
pub(crate) trait Reduction: Sync {
    /// Refuses settings out of range.
    fn check(&self) -> Result<(), Error>;

    /// The dual, as a minimisation: its optimum is minus the primal's.
    fn dual(&self, sample: Sample<'_>, diagonal: f64) -> Result<BoxQp, Error>;

    /// The objective that the user asked to minimise.
    fn primal(&self, sample: Sample<'_>, point: &Point) -> f64;

    /// The dual's variables for the multipliers β.
    fn variables(&self, _sample: Sample<'_>, multipliers: &[f64]) -> Vec<f64> {
        multipliers.to_vec()
    }

    /// What the dual subtracts from the targets, to be given back to the intercept.
    fn centre(&self, _sample: Sample<'_>) -> f64 {
        0.0
    }

    /// The most by which the primal's constraints are broken. Slacks take up all but hard ones.
    fn infeasibility(&self, _sample: Sample<'_>, _point: &Point) -> f64 {
        0.0
    }

    /// How far a row with the value f falls short of the margin; negative if it is clear of it.
    fn shortfall(&self, y: f64, value: f64, width: Option<f64>) -> f64 {
        width.unwrap_or(1.0) - y * value
    }

    /// The loss, C and whether there is an intercept, if a linear kernel can keep w itself.
    fn plane(&self) -> Option<(PlaneLoss, f64, bool)> {
        None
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

    /// The primal value at `point`, and the dual function at a feasible point next to it.
    fn certify(
        &self,
        sample: Sample<'_>,
        diagonal: f64,
        convex: bool,
        point: &Point,
    ) -> Result<Certificate, Error> {
        let (n, dual) = (sample.y.len(), self.dual(sample, diagonal)?);
        let given = self.variables(sample, &point.multipliers);
        let feasible = dual.feasible(&given)?;
        let repair: Vec<_> = feasible.iter().zip(&given).map(|(z, x)| z - x).collect();
        // ½(β + δ)ᵀK(β + δ) ≤ ½βᵀKβ + δᵀKβ + ½‖δ‖₁² max Kᵢᵢ, so a repair δ needs no new product.
        let delta = fold(&repair, n);
        let length: f64 = delta.iter().map(|d| d.abs()).sum();
        let quadratic = point.half_norm()
            + vector::dot(&delta, &point.product)
            + 0.5 * diagonal * length * length;
        let bound = 0.0 - quadratic - compensated::dot(&dual.linear, &feasible);

        let (level, width) = (point.intercept - self.centre(sample), point.width.unwrap_or(0.0));
        let largest = vector::norm_max(&feasible);
        let slackness = |(v, &x): (usize, &f64)| {
            let multiplier = if dual.groups[v] == 0 { level - width } else { level + width };
            let reduced = point.product[v % n] + dual.linear[v] + multiplier;
            let room = if reduced > 0.0 { x - dual.lower[v] } else { dual.upper[v] - x };
            reduced.abs() * room.min(largest)
        };
        let sum = compensated::sum(point.multipliers.iter().copied());
        let kkt = Kkt {
            // w = Σ βᵢφ(xᵢ) by construction, which leaves the derivative in b.
            stationarity: if dual.sums.is_empty() {
                0.0
            } else {
                (sum - dual.sums.iter().sum::<f64>()).abs()
            },
            primal_feasibility: self.infeasibility(sample, point),
            dual_feasibility: vector::norm_max(&repair),
            complementarity: feasible.iter().enumerate().map(slackness).fold(0.0, f64::max),
        };
        let primal = self.primal(sample, point);
        if !primal.is_finite() {
            return Err(dualfit_opt_core::BoxQpError::Overflow.into());
        }
        Ok(if convex && kkt.primal_feasibility < 1.0 {
            Certificate::new(primal, bound, dual.scale, kkt)
        } else {
            Certificate::without_dual(primal, kkt)
        })
    }
}
