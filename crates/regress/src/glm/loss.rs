//! The losses of a [`Glm`](super::Glm), and what they are applied to.

use std::sync::Arc;

use dualfit_linear::{Answer, Block, Design, Kinked, Likelihood, Problem, Question, check_setting};
use serde::{Deserialize, Serialize};

use crate::{Error, MatrixView, Targets};

/// What a row pays for its score f, or for its residual r = y − f.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum GlmLoss {
    /// Half the Poisson deviance of the mean eᶠ, for counts and rates of at least 0.
    Poisson,
    /// Half the gamma deviance of the mean eᶠ, for amounts above 0.
    Gamma,
    /// Half the Tweedie deviance of the mean eᶠ, for amounts that may be 0.
    Tweedie {
        /// From Poisson's 1 to gamma's 2.
        power: f64,
    },
    /// r²/2 within δ, and δ|r| − δ²/2 beyond.
    Huber {
        /// δ, in the target's units.
        delta: f64,
    },
    /// The pinball loss, max(τr, (τ − 1)r).
    Quantile {
        /// τ, between 0 and 1.
        level: f64,
    },
    /// Huber's loss with a scale σ that is fitted too: σ + r²/σ within εσ, and σ + 2ε|r| − ε²σ beyond.
    /// As in scikit-learn the objective is its sum, not its mean, plus 2α times the penalty.
    ScaledHuber {
        /// ε, at least 1.
        epsilon: f64,
    },
}

impl GlmLoss {
    /// Whether the prediction is eᶠ, so that an exposure can multiply it.
    pub fn has_log_link(self) -> bool {
        matches!(self, Self::Poisson | Self::Gamma | Self::Tweedie { .. })
    }

    /// The loss as a cluster takes it.
    pub(crate) fn likelihood(self) -> Result<Likelihood, Error> {
        Ok(Likelihood::Deviance(match self {
            Self::Poisson => 1.0,
            Self::Gamma => 2.0,
            Self::Tweedie { power } => power,
            _ => {
                return Err(Error::WrongModel {
                    what: "a fit on a cluster",
                    needs: "a loss without kinks",
                });
            }
        }))
    }

    /// The core's problem. That of a fitted `scale` is at this value of it.
    pub(crate) fn problem<'a>(
        self,
        design: Arc<Design<'a>>,
        rows: Observations<'a>,
        scale: Option<f64>,
    ) -> Result<Problem<'a>, Error> {
        let (y, offsets) = (rows.targets.values, rows.offsets()?);
        let problem = match self {
            Self::Poisson => Problem::deviance(design, 1.0, y),
            Self::Gamma => Problem::deviance(design, 2.0, y),
            Self::Tweedie { power } => Problem::deviance(design, power, y),
            Self::Huber { delta } => Problem::kinked(design, Kinked::huber(delta)?, y),
            Self::Quantile { level } => Problem::kinked(design, Kinked::pinball(level)?, y),
            Self::ScaledHuber { epsilon } => {
                check_setting("epsilon", epsilon, epsilon >= 1.0, "at least 1")?;
                let (slope, softness) = (2.0 * epsilon, 0.5 * scale.unwrap_or(1.0));
                Problem::kinked(design, Kinked::new(-slope, slope, 0.0, softness)?, y)
            }
        }?;
        match offsets {
            None => Ok(problem),
            Some(offsets) if self.has_log_link() => Ok(problem.offsets(&offsets)?),
            _ => Err(Error::WrongModel { what: "an exposure", needs: "a loss with a log link" }),
        }
    }
}

/// Targets, each perhaps observed over an exposure such as a time or a population. Anything that
/// makes [`Targets`] makes these.
#[derive(Debug, Clone, Copy)]
pub struct Observations<'a> {
    pub(crate) targets: Targets<'a>,
    exposures: Option<&'a [f64]>,
}

impl<'a, T: Into<Targets<'a>>> From<T> for Observations<'a> {
    fn from(targets: T) -> Self {
        Self { targets: targets.into(), exposures: None }
    }
}

impl<'a> Observations<'a> {
    /// Targets whose means are their exposures times eᶠ.
    pub fn exposed(targets: impl Into<Targets<'a>>, exposures: &'a [f64]) -> Self {
        Self { targets: targets.into(), exposures: Some(exposures) }
    }

    /// What these and their rows answer as a block of a [`Cluster`](crate::Cluster). For logistic
    /// regression the targets are the numbers of the classes.
    pub fn answer(self, x: MatrixView<'_>, question: &Question) -> Result<Answer, Error> {
        let is_void = self.targets.weights.is_some_and(|all| all.iter().all(|&s| s == 0.0));
        let offsets = if is_void || x.nrows() == 0 { None } else { self.offsets()? };
        Ok(Block { x, y: self.targets, offsets: offsets.as_deref() }.answer(question)?)
    }

    /// The logarithms of the exposures. That of a row of weight 0 does not count.
    fn offsets(self) -> Result<Option<Vec<f64>>, Error> {
        let Some(exposures) = self.exposures else { return Ok(None) };
        self.targets.check(exposures.len())?;
        let offset = |(row, &value): (usize, &f64)| match value.ln() {
            _ if self.targets.weight(row) == 0.0 => Ok(0.0),
            offset if offset.is_finite() => Ok(offset),
            _ => Err(Error::Domain { row, value, what: "exposure", expected: "above 0" }),
        };
        exposures.iter().enumerate().map(offset).collect::<Result<_, _>>().map(Some)
    }
}
