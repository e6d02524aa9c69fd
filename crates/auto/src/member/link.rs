//! From a score to a mean, and the loss that goes with that.

use dualfit_linear::{Design, Kinked, Logistic, Loss, Problem, Tweedie};
use serde::{Deserialize, Serialize};

use crate::Result;

/// The variance of an amount grows as this power of its mean: halfway from counts to prices.
const POWER: f64 = 1.5;

/// How a score f becomes a mean μ.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Link {
    /// μ = f, with squares.
    Identity,
    /// μ = eᶠ, with Tweedie's deviance.
    Log,
    /// μ = 1/(1 + e⁻ᶠ), with the log-loss.
    Logit,
}

impl Link {
    pub(crate) fn mean(self, f: f64) -> f64 {
        match self {
            Self::Identity => f,
            Self::Log => f.exp(),
            Self::Logit => 1.0 / (1.0 + (-f).exp()),
        }
    }

    pub(crate) fn score(self, mean: f64) -> f64 {
        match self {
            Self::Identity => mean,
            Self::Log => mean.ln(),
            Self::Logit => (mean / (1.0 - mean)).ln(),
        }
    }

    /// The loss, up to a term in y alone.
    pub(crate) fn loss(self, y: f64, f: f64) -> f64 {
        let (a, b) = (2.0 - POWER, POWER - 1.0);
        match self {
            Self::Identity => 0.5 * (y - f).powi(2),
            Self::Log => (a * f).exp() / a + y * (-b * f).exp() / b,
            Self::Logit => Logistic.value(2.0 * y - 1.0, f),
        }
    }

    /// Fisher's scoring replaces the loss near f by h·(r − step)²/2. This is (r, h), with μ's slope
    /// in f taken to be at least `floor`.
    pub(crate) fn working(self, y: f64, f: f64, floor: f64) -> (f64, f64) {
        let mean = self.mean(f);
        let (slope, power) = match self {
            Self::Identity => (1.0, 1.0),
            Self::Log => (mean.max(floor), 2.0 - POWER),
            Self::Logit => ((mean * (1.0 - mean)).max(floor), 1.0),
        };
        ((y - mean) / slope, slope.powf(power))
    }

    /// The targets as the linear core's loss takes them.
    pub(crate) fn coded(self, y: &[f64]) -> Vec<f64> {
        y.iter().map(|&y| if self == Self::Logit { 2.0 * y - 1.0 } else { y }).collect()
    }

    /// The problem of some [`coded`](Self::coded) targets.
    pub(crate) fn problem<'a>(self, design: Design<'a>, y: &'a [f64]) -> Result<Problem<'a>> {
        Ok(match self {
            Self::Identity => Problem::kinked(design, Kinked::SQUARES, y)?,
            Self::Log => Problem::new(design, Tweedie::new(POWER)?, y)?,
            Self::Logit => Problem::new(design, Logistic, y)?,
        })
    }
}
