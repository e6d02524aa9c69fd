//! Intervals that cover a new row's target.

use dualfit_matrix::{Matrix, MatrixView};
use dualfit_opt_core::Control;
use dualfit_regress::{Errors, Predictive};
use serde::{Deserialize, Serialize};

use super::Pipeline;
use crate::settings::scoring;
use crate::tune::Metric;
use crate::{Dataset, Error, Family, HeldOut, Model, Predicted, Response, Task};

/// Exact intervals put a square matrix of this order into the model file.
const EXACT_FEATURES: usize = 300;
/// With as many values as this, the exact law takes a few hundredths of a second.
const QUICK_EXACT: usize = 2_000_000;
/// Up to so many rows, and so many values, folds are fitted for the sake of intervals alone.
const QUICK_FOLDS: (usize, usize) = (5000, 500_000);
/// A conformal band is kept for each whole per cent.
const LEVELS: usize = 100;

/// How the intervals of one target are made.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Intervals {
    /// Student's t for least squares, and the posterior for ridge.
    Exact(Predictive),
    Conformal(Conformal),
}

/// Order statistics of the held-out residuals (y − μ)/μ^`power`.
///
/// A new residual is as likely to have any rank among n others. So it lies between the kth lowest
/// and the kth highest of them with probability 1 − 2k/(n + 1).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Conformal {
    /// That probability and the two residuals, from the widest band to the narrowest.
    bands: Vec<[f64; 3]>,
    /// Half a GLM's power of the variance, so that the intervals grow as its noise does; else 0.
    power: f64,
    /// Whether no training target is below 0.
    non_negative: bool,
}

impl Conformal {
    fn new(
        truth: &[f64],
        predicted: &[f64],
        power: f64,
        non_negative: bool,
    ) -> Result<Self, Error> {
        let residual = |(y, &mean): (&f64, &f64)| (y - mean) / unit(mean, power);
        let mut residuals = Vec::from_iter(truth.iter().zip(predicted).map(residual));
        if !residuals.iter().all(|residual| residual.is_finite()) {
            return Err(dualfit_datasets::Error::Overflow.into());
        }
        residuals.sort_by(f64::total_cmp);
        let n = residuals.len();
        let mut ranks = Vec::from_iter((0..LEVELS).map(|j| ((n + 1) * j / (2 * LEVELS)).max(1)));
        ranks.dedup();
        let band = |k: usize| {
            [(n + 1 - 2 * k) as f64 / (n + 1) as f64, residuals[k - 1], residuals[n - k]]
        };
        Ok(Self { bands: ranks.into_iter().map(band).collect(), power, non_negative })
    }

    fn bounds(&self, predicted: &[f64], level: f64) -> Result<Vec<[f64; 2]>, Error> {
        let Some(&[_, low, high]) = self.bands.iter().rfind(|band| band[0] >= level) else {
            let most = (self.bands.first().map_or(0.0, |band| band[0]) * 1e4).floor() / 1e4;
            return Err(Error::Described(format!(
                "this model was validated on too few rows for an interval of {level}; they allow \
                 up to {most}"
            )));
        };
        let around = |&mean: &f64| {
            // A model that itself goes below 0 is not held to the range of its training targets.
            let least = if self.non_negative && mean >= 0.0 { 0.0 } else { f64::NEG_INFINITY };
            [low, high].map(|residual| (mean + residual * unit(mean, self.power)).max(least))
        };
        Ok(predicted.iter().map(around).collect())
    }
}

/// The size of a residual about this mean.
fn unit(mean: f64, power: f64) -> f64 {
    mean.max(f64::MIN_POSITIVE).powf(power)
}

impl Pipeline {
    /// Whether it can give [intervals](crate::Outputs::interval).
    pub fn has_intervals(&self) -> bool {
        !self.intervals.is_empty()
    }

    /// Gives a regression its intervals if that is quick, as on a small table.
    /// [`validate`](Self::validate) does so at any size.
    pub fn prepare_intervals(&mut self, dataset: &Dataset, control: &Control) -> Result<(), Error> {
        let wants_folds = self.quick_intervals(dataset, control)?;
        if wants_folds { self.validate(dataset, control) } else { Ok(()) }
    }

    /// Takes the exact law if that is quick. Says whether intervals are still wanting, and the folds
    /// for them would be quick.
    pub(crate) fn quick_intervals(
        &mut self,
        dataset: &Dataset,
        control: &Control,
    ) -> Result<bool, Error> {
        if self.has_intervals() || self.task() != Task::Regression || !self.status.converged() {
            return Ok(false);
        }
        self.check_training(dataset)?;
        let rows = self.training.rows;
        let values = rows.saturating_mul(self.training.features) * self.model.parts().len();
        if values <= QUICK_EXACT {
            self.revise(|this| {
                this.intervals = this.exact_intervals(dataset, control).unwrap_or_default();
                Ok(())
            })?;
        }
        Ok(!self.has_intervals() && rows <= QUICK_FOLDS.0 && values <= QUICK_FOLDS.1)
    }

    /// The exact law, where there is one. Under weights it would need the new row's weight.
    pub(super) fn exact_intervals(
        &self,
        dataset: &Dataset,
        control: &Control,
    ) -> Option<Vec<Intervals>> {
        let (family, response) = (self.family(), dataset.response());
        let has_law = matches!(family, Family::Ols | Family::Ridge) && response.weights.is_none();
        if !has_law || self.training.features > EXACT_FEATURES || !response.slips().is_empty() {
            return None;
        }
        let x = self.preprocessing.transform(dataset, None).ok()?.x;
        let control = control.nested(dualfit_opt_core::Progress::SET_UP);
        let law = |(model, y): (&Model, std::borrow::Cow<'_, Response>)| {
            let (Model::Linear(model), x, y) = (model, x.view(), y.values().ok()?) else {
                return None;
            };
            let law = match family {
                Family::Ols => {
                    model.summary_using(x, y, Errors::Classical, &control).ok()?.predictive()
                }
                _ => model.posterior(x, y).ok()?.predictive(),
            };
            law.ok().map(Intervals::Exact)
        };
        self.model.parts().iter().zip(response.parts()).map(law).collect()
    }

    pub(super) fn conformal_intervals(
        &self,
        held: &HeldOut,
        dataset: &Dataset,
    ) -> Result<Vec<Intervals>, Error> {
        let power = match self.settings.glm_loss().map(scoring) {
            Some((Metric::Deviance, power)) => power / 2.0,
            _ => 0.0,
        };
        let mut all = Vec::new();
        let parts = held.truth.parts().zip(held.predicted.columns());
        for ((truth, predicted), whole) in parts.zip(dataset.response().parts()) {
            let y = whole.values()?;
            let non_negative =
                (0..y.values.len()).all(|i| y.values[i] >= 0.0 || y.weight(i) == 0.0);
            let own = Conformal::new(truth.values()?.values, &predicted, power, non_negative)?;
            all.push(Intervals::Conformal(own));
        }
        Ok(all)
    }

    /// The lower and the upper end for each target in turn, in a row for each prepared row.
    pub(super) fn bounds(
        &self,
        x: MatrixView<'_>,
        predicted: &Predicted,
        level: f64,
    ) -> Result<Matrix, Error> {
        let refuse = |remedy| Err(Error::NoOutput { what: "intervals", remedy });
        if !(level > 0.0 && level < 1.0) {
            return Err(Error::value("interval", &level.to_string(), "between 0 and 1, as 0.9 is"));
        } else if self.task() != Task::Regression {
            return refuse("; it predicts classes, not numbers");
        } else if !self.has_intervals() {
            return refuse("; fit it again with --validate");
        }
        let mut each = Vec::new();
        for (intervals, means) in self.intervals.iter().zip(predicted.columns()) {
            each.push(match intervals {
                Intervals::Conformal(own) => own.bounds(&means, level)?,
                Intervals::Exact(law) => {
                    let about = |(mean, margin): (&f64, f64)| [mean - margin, mean + margin];
                    means.iter().zip(law.margins(x, level)?).map(about).collect()
                }
            });
        }
        let values = (0..x.nrows()).flat_map(|i| each.iter().flat_map(move |own| own[i]));
        Ok(Matrix::dense(x.nrows(), 2 * each.len(), values.collect())?)
    }
}
