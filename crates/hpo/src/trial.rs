use std::collections::BTreeMap;
use std::fmt::Display;

use serde::{Deserialize, Serialize};

use crate::Point;

/// A point that a study wants evaluated.
#[derive(Debug, Clone, PartialEq)]
pub struct Proposal {
    /// Its place in the search, from 0.
    pub number: usize,
    /// Where to evaluate the objective.
    pub point: Point,
}

/// A point that has been evaluated.
#[derive(Debug, Clone, PartialEq)]
pub struct Trial {
    /// Its place in the search, from 0.
    pub number: usize,
    /// Where the objective was evaluated.
    pub point: Point,
    /// What came of it.
    pub outcome: Outcome,
}

impl Trial {
    /// The score, unless the trial failed.
    pub fn score(&self) -> Option<&Score> {
        match &self.outcome {
            Outcome::Score(score) => Some(score),
            Outcome::Failure(_) => None,
        }
    }

    /// The loss, unless the trial failed.
    pub fn loss(&self) -> Option<f64> {
        self.score().map(|score| score.loss)
    }
}

/// What an objective returns. A loss, a [`Score`] or a `Result` of either converts into it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    /// The objective had a value.
    Score(Score),
    /// It had none, for this reason. Such a trial is recorded and never wins.
    Failure(String),
}

/// The value of the objective at a point.
#[derive(Debug, Clone, PartialEq)]
pub struct Score {
    /// What the search minimises.
    pub loss: f64,
    /// The uncertainty of the loss, where it is a mean.
    pub standard_error: Option<f64>,
    /// What a gradient search follows.
    pub slope: Option<Slope>,
}

/// A smooth loss and its gradient. It may be the loss itself, or stand in for one that has no
/// useful gradient, such as an error rate.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Slope {
    /// The smooth loss.
    pub loss: f64,
    /// Its derivative by each continuous parameter θ: ∂/∂(ln θ) on a logarithmic range, and ∂/∂θ
    /// on another.
    pub gradient: BTreeMap<String, f64>,
}

impl Score {
    /// A bare loss.
    pub fn new(loss: f64) -> Self {
        Self { loss, standard_error: None, slope: None }
    }

    /// A smooth loss with its derivatives, as [`Slope::gradient`] defines them.
    pub fn with_gradient(
        loss: f64,
        gradient: impl IntoIterator<Item = (impl Into<String>, f64)>,
    ) -> Self {
        let gradient = gradient.into_iter().map(|(name, slope)| (name.into(), slope)).collect();
        Self { slope: Some(Slope { loss, gradient }), ..Self::new(loss) }
    }
}

impl Outcome {
    /// Turns a score that holds a NaN or an infinity into a failure.
    pub(crate) fn checked(self) -> Self {
        let Self::Score(score) = &self else { return self };
        let slopes = score.slope.iter().flat_map(|s| s.gradient.values().chain([&s.loss]));
        let fault = std::iter::once(("loss", score.loss))
            .chain(score.standard_error.map(|error| ("standard error", error)))
            .chain(slopes.map(|&slope| ("gradient", slope)))
            .find(|(_, number)| !number.is_finite());
        fault.map_or(self, |(what, number)| Self::Failure(format!("the {what} is {number}")))
    }
}

impl From<f64> for Outcome {
    fn from(loss: f64) -> Self {
        Self::Score(Score::new(loss))
    }
}

impl From<Score> for Outcome {
    fn from(score: Score) -> Self {
        Self::Score(score)
    }
}

impl<T: Into<Outcome>, E: Display> From<Result<T, E>> for Outcome {
    fn from(result: Result<T, E>) -> Self {
        result.map_or_else(|error| Self::Failure(error.to_string()), Into::into)
    }
}
