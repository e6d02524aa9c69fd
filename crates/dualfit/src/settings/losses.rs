//! What depends on the loss of a generalised linear model: its defaults, its domain and its score.

use dualfit_matrix::Targets;
use dualfit_regress::GlmLoss;

use super::spread::{mean, median_deviation};
use super::{PenaltyKind, Settings};
use crate::tune::Metric;
use crate::{Error, Response};

/// The metric that scores a loss, with its power, quantile or δ.
pub(crate) fn scoring(loss: GlmLoss) -> (Metric, f64) {
    match loss {
        GlmLoss::Poisson => (Metric::Deviance, 1.0),
        GlmLoss::Gamma => (Metric::Deviance, 2.0),
        GlmLoss::Tweedie { power } => (Metric::Deviance, power),
        GlmLoss::Quantile { level } => (Metric::Pinball, level),
        GlmLoss::Huber { delta } => (Metric::Huber, delta),
        _ => (Metric::Mae, 0.0),
    }
}

/// The typical slope of a row's loss, and the change in wᵀx over which the slope varies by as much.
fn slope_and_width(loss: GlmLoss, y: Targets<'_>) -> (f64, f64) {
    match scoring(loss) {
        (Metric::Deviance, power) => (mean(y).powf(2.0 - power), 1.0),
        (Metric::Pinball, level) => (level.min(1.0 - level), median_deviation(y)),
        (Metric::Huber, delta) => (delta, delta),
        _ => (1.0, median_deviation(y)),
    }
}

impl Settings {
    /// The loss, if the model is a generalised linear one.
    pub(crate) fn glm_loss(&self) -> Option<GlmLoss> {
        Some(self.model?.row().loss?(self))
    }

    pub(super) fn huber(&self) -> GlmLoss {
        match self.epsilon {
            Some(epsilon) => GlmLoss::ScaledHuber { epsilon },
            None => GlmLoss::Huber { delta: self.delta.unwrap_or(1.0) },
        }
    }

    pub(crate) fn power(&self) -> f64 {
        self.power.unwrap_or(1.5)
    }

    pub(crate) fn quantile(&self) -> f64 {
        self.quantile.unwrap_or(0.5)
    }

    /// δ, or its default for these targets.
    pub(crate) fn delta_for(&self, y: Targets<'_>) -> f64 {
        /// Of the target's median absolute deviation. That is the customary 1.345 standard
        /// deviations of the noise where the features explain 94% of the variance. With more noise
        /// the fit nears the median's, which costs little, whereas too wide a δ lets outliers in.
        const SHARE: f64 = 0.5;
        self.delta.unwrap_or_else(|| SHARE * median_deviation(y))
    }

    /// Fills in the loss's δ, and an α at which the penalty weighs as much as one row, as ridge's
    /// default does. Both follow the target's units.
    pub(super) fn resolve_loss(&mut self, response: &Response) -> Result<(), Error> {
        if self.uses("delta") {
            self.delta = Some(self.delta_for(response.values()?));
        }
        let Some(loss) = self.glm_loss().filter(|_| self.alpha.is_none()) else { return Ok(()) };
        let y = response.values()?;
        let (slope, width) = slope_and_width(loss, y);
        let one_row = match self.penalty_kind() {
            PenaltyKind::L2 => slope / width,
            PenaltyKind::ElasticNet => slope / width.max(1.0),
            _ => slope,
        };
        // Weights that are shares, and so sum to 1, still stand for as many rows.
        let weights = || (0..y.values.len()).map(|i| y.weight(i)).filter(|&weight| weight > 0.0);
        let total = weights().sum::<f64>();
        let rows = total.max(weights().count() as f64);
        let is_sum = matches!(loss, GlmLoss::ScaledHuber { .. });
        let alpha = one_row / rows * if is_sum { total } else { 1.0 };
        self.alpha = Some(if alpha.is_normal() && alpha > 0.0 { alpha } else { 1.0 / rows });
        Ok(())
    }
}
