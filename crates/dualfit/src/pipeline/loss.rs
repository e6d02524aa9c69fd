//! Scoring a regression by the loss that it was fitted with.

use dualfit_matrix::Targets;
use dualfit_opt_core::weighted_quantile;
use serde::{Serialize, Serializer};

use crate::settings::scoring;
use crate::tune::Metric;
use crate::{Error, Model, Response};

/// How well a model does by its own loss. It is saved under the keys `d2` and the metric's name.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct LossScores {
    /// The deviance, the pinball loss or Huber's.
    pub metric: Metric,
    /// Its mean over the rows.
    pub value: f64,
    /// D², the share of the best constant's loss that the model saves. For squares it would be R².
    pub d2: f64,
}

impl Serialize for LossScores {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map([(self.metric.to_string(), self.value), ("d2".into(), self.d2)])
    }
}

impl LossScores {
    /// `None` for a model that the usual scores of a regression judge.
    pub(super) fn of(
        model: &Model,
        truth: &Response,
        predicted: &[f64],
    ) -> Result<Option<Self>, Error> {
        let Model::Glm(model) = model else { return Ok(None) };
        let ((metric, parameter), y) = (scoring(model.loss()), truth.values()?);
        let value = metric.of_numbers(parameter, y, predicted)?;
        let exposure = |i: usize| truth.exposure.as_ref().map_or(1.0, |all| all[i]);
        let constant = match metric {
            Metric::Deviance => {
                let of = |i: usize| exposure(i).powf(1.0 - parameter);
                sum(y, |i| of(i) * y.values[i]) / sum(y, |i| of(i) * exposure(i))
            }
            Metric::Pinball => quantile(y, parameter),
            Metric::Huber => huber_location(y, parameter),
            _ => return Ok(None),
        };
        let baseline = Vec::from_iter((0..predicted.len()).map(|i| constant * exposure(i)));
        let baseline = metric.of_numbers(parameter, y, &baseline)?;
        // As R² does for a constant truth, whose own loss may be rounding.
        let rate = |i: usize| y.values[i] / exposure(i);
        let first = rows(y).next().map(rate);
        let varies = baseline > 0.0 && rows(y).any(|i| Some(rate(i)) != first);
        let d2 = if varies { 1.0 - value / baseline } else { f64::from(value == 0.0) };
        Ok(Some(Self { metric, value, d2 }))
    }

    /// The mean over several targets.
    pub(super) fn mean(all: &[Self]) -> Option<Self> {
        let mean = |of: fn(&Self) -> f64| all.iter().map(of).sum::<f64>() / all.len() as f64;
        Some(Self {
            metric: all.first()?.metric,
            value: mean(|one| one.value),
            d2: mean(|one| one.d2),
        })
    }
}

fn rows(y: Targets<'_>) -> impl Iterator<Item = usize> {
    (0..y.values.len()).filter(move |&i| y.weight(i) > 0.0)
}

fn sum(y: Targets<'_>, term: impl Fn(usize) -> f64) -> f64 {
    rows(y).map(|i| y.weight(i) * term(i)).sum()
}

fn quantile(y: Targets<'_>, level: f64) -> f64 {
    let mut points = Vec::from_iter(rows(y).map(|i| (y.values[i], y.weight(i))));
    weighted_quantile(&mut points, level * sum(y, |_| 1.0))
}

/// The constant of least Huber loss, by bisection. It lies within δ of the median.
fn huber_location(y: Targets<'_>, delta: f64) -> f64 {
    let (least, most) = rows(y)
        .map(|i| y.values[i])
        .fold((f64::MAX, f64::MIN), |(least, most), y| (least.min(y), most.max(y)));
    let (mut location, mut step) = (quantile(y, 0.5), delta.min(most - least));
    for _ in 0..f64::MANTISSA_DIGITS {
        step /= 2.0;
        location += step.copysign(sum(y, |i| (y.values[i] - location).clamp(-delta, delta)));
    }
    location
}
