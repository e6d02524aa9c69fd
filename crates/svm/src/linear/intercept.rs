//! The best intercept for given coefficients.

use dualfit_matrix::vector;
use dualfit_opt_core::weighted_quantile;

use super::PlaneLoss;
use super::rows::Rows;

/// Sums of costs that agree to this share of their total are equal but for rounding.
const TIE: f64 = 1e-13;

impl Rows<'_> {
    /// The best intercept for w = 0, and 0 if there is none.
    pub(super) fn best_constant(&self) -> f64 {
        match self.loss {
            _ if !self.intercept => 0.0,
            PlaneLoss::SquaredHinge => {
                vector::dot(&self.costs, &self.y) / self.costs.iter().sum::<f64>()
            }
            _ => self.best_intercept(&vec![0.0; self.y.len()]).unwrap_or(0.0),
        }
    }

    /// The midpoint of the best intercepts, for a loss that is piecewise linear.
    ///
    /// Far to the left the loss falls with slope Σuᵢ, and each kink takes Cᵢ from that.
    pub(super) fn best_intercept(&self, xw: &[f64]) -> Option<f64> {
        let sides: &[f64] = match self.loss {
            PlaneLoss::Hinge => &[0.0],
            PlaneLoss::Tube(epsilon) => &[-epsilon, epsilon],
            PlaneLoss::SquaredHinge | PlaneLoss::HardMargin => return None,
        };
        let mut kinks = Vec::with_capacity(sides.len() * xw.len());
        for side in sides {
            kinks.extend((0..xw.len()).map(|i| (self.y[i] - xw[i] + side, self.costs[i])));
        }
        let slope: f64 = self.upper.iter().sum();
        let left = weighted_quantile(&mut kinks, slope * (1.0 - TIE));
        Some(left.midpoint(weighted_quantile(&mut kinks, slope * (1.0 + TIE))))
    }

    /// If w separates the classes, the factor and intercept that put both on their margins.
    pub(super) fn separation(&self, xw: &[f64]) -> Option<(f64, f64)> {
        let (mut positive, mut negative) = (f64::INFINITY, f64::NEG_INFINITY);
        for (&y, &value) in self.y.iter().zip(xw) {
            if y > 0.0 { positive = positive.min(value) } else { negative = negative.max(value) }
        }
        let middle = if self.intercept { positive.midpoint(negative) } else { 0.0 };
        let margin = (positive - middle).min(middle - negative);
        let (classifies, factor) =
            (!matches!(self.loss, PlaneLoss::Tube(_)), self.y[0].abs() / margin);
        (classifies && margin > 0.0).then(|| (factor, -middle * factor))
    }
}
