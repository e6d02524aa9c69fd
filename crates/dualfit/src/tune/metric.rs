//! From the predictions of all folds to one loss, with its standard error.

use dualfit_datasets::metrics::{self, Confusion};
use dualfit_hpo::Score;
use dualfit_matrix::{Matrix, Targets};

use super::Plan;
use super::forecast::Forecast;
use crate::jackknife::{BLOCKS, spread, without_each};
use crate::settings::choice;
use crate::{Error, Family, Predicted, Response, Task};

choice! {
    /// What a search optimises. A trial's loss is the metric, or 1 less it where higher is better.
    Metric, "metric" {
        /// The share of rows that are right.
        Accuracy = "accuracy",
        /// The mean recall of the classes.
        BalancedAccuracy = "balanced-accuracy",
        /// F1 of the positive class, or its mean over more than two.
        F1 = "f1",
        /// The area under the ROC curve, or its mean over more than two classes.
        Auc = "auc",
        /// The mean of −ln p(true class).
        LogLoss = "log-loss",
        /// The share of the variance that is explained.
        R2 = "r2",
        /// The mean squared error.
        Mse = "mse",
        /// Its square root.
        Rmse = "rmse",
        /// The mean absolute error.
        Mae = "mae",
        /// The mean deviance, at the model's power.
        Deviance = "deviance",
        /// The mean pinball loss, at the model's quantile.
        Pinball = "pinball",
        /// The mean Huber loss, at the model's δ.
        Huber = "huber",
        /// The average precision of the positive class, or its mean over more than two.
        AveragePrecision = "average-precision",
        /// The mean squared error of the probabilities.
        Brier = "brier",
    }
}

impl Metric {
    /// Whether it scores numbers or classes.
    pub fn task(self) -> Task {
        use Metric::*;
        let of_classes = matches!(self, Accuracy | BalancedAccuracy | F1)
            || self.ranks()
            || self.needs_probabilities();
        if of_classes { Task::Classification } else { Task::Regression }
    }

    /// Whether a higher score is better.
    pub fn is_maximised(self) -> bool {
        self == Self::R2 || (self.task() == Task::Classification && !self.needs_probabilities())
    }

    /// Whether it is about the positive class.
    pub fn has_positive_class(self) -> bool {
        matches!(self, Self::F1 | Self::AveragePrecision)
    }

    /// Whether it scores the order of the rows.
    pub(super) fn ranks(self) -> bool {
        matches!(self, Self::Auc | Self::AveragePrecision)
    }

    pub(super) fn needs_probabilities(self) -> bool {
        matches!(self, Self::LogLoss | Self::Brier)
    }

    /// Refuses to rank where no fold holds out two classes. The scores of different folds cannot
    /// stand in for that: to leave a row out moves the model against that row's class.
    pub(super) fn check_folds(self, plan: &Plan, response: &Response) -> Result<(), Error> {
        let Some(labels) = response.labels().filter(|_| self.ranks()) else { return Ok(()) };
        let is_mixed = |k: usize| {
            plan.fold(k).test.windows(2).any(|two| labels.indices[two[0]] != labels.indices[two[1]])
        };
        if !plan.by_row && (0..plan.len()).any(is_mixed) {
            return Ok(());
        }
        Err(Error::Described(format!(
            "{self} needs two classes to score on, and no fold holds out more than one; give fewer \
             --folds, or another --metric such as brier"
        )))
    }

    /// The option that completes it, and the model that minimises it, if it is a model's own loss.
    pub(super) fn option_and_model(self) -> Option<(&'static str, Family)> {
        match self {
            Self::Deviance => Some(("power", Family::Poisson)),
            Self::Pinball => Some(("quantile", Family::Quantile)),
            Self::Huber => Some(("delta", Family::Huber)),
            _ => None,
        }
    }

    /// Its value on one target. `parameter` is that of its option, if it has one.
    pub(crate) fn of_numbers(
        self,
        parameter: f64,
        truth: Targets<'_>,
        predicted: &[f64],
    ) -> Result<f64, Error> {
        Ok(match self {
            Self::R2 => metrics::r2(truth, predicted)?,
            Self::Mae => metrics::mae(truth, predicted)?,
            Self::Rmse => metrics::mse(truth, predicted)?.sqrt(),
            Self::Deviance => metrics::deviance(truth, predicted, parameter)?,
            Self::Pinball => metrics::pinball(truth, predicted, parameter)?,
            Self::Huber => metrics::huber(truth, predicted, parameter)?,
            _ => metrics::mse(truth, predicted)?,
        })
    }

    /// The score that a trial's loss stands for, and the other way round.
    pub fn score(self, loss: f64) -> f64 {
        if self.is_maximised() { 1.0 - loss } else { loss }
    }

    /// Scores the folds' predictions together, so that a class too rare to be in every fold counts
    /// as it does in the data. Only a metric that ranks is a mean over folds, whose scores need not
    /// be comparable.
    ///
    /// The standard error is the jackknife's, over folds. For a metric that is a mean over rows,
    /// that is the usual one of the folds' scores.
    pub(super) fn judge(
        self,
        parameters: &[f64],
        positive: Option<usize>,
        response: &Response,
        folds: &[Forecast],
    ) -> Result<Score, Error> {
        let score =
            |value, standard_error| Score { standard_error, ..Score::new(self.score(value)) };
        let of = |metric: Self, truth: &Response, forecast: &Forecast| {
            metric.of(parameters, positive, truth, forecast)
        };
        let mut folds = folds;
        if self.ranks() {
            let mut scored = Vec::new();
            for (k, fold) in folds.iter().enumerate() {
                scored.extend(of(self, &response.select(&fold.rows), fold)?.map(|area| (k, area)));
            }
            let areas = Vec::from_iter(scored.iter().map(|&(_, area)| area));
            if let Some((mean, squares)) = spread(&areas) {
                let count = areas.len() as f64;
                return Ok(score(mean, Some((squares / (count * (count - 1.0))).sqrt())));
            }
            let only = scored.first().map_or(0, |&(k, _)| k);
            folds = &folds[only..=only];
        }
        let all = Forecast::join(folds)?;
        let truth = response.select(&all.rows);
        let undefined = || Error::Described(format!("{self} needs two classes to score on"));
        let value = of(self, &truth, &all)?.ok_or_else(undefined)?;

        let blocks: Vec<usize> = match folds.len() {
            1 => (0..all.rows.len()).map(|row| row % BLOCKS).collect(),
            _ => {
                folds.iter().enumerate().flat_map(|(k, f)| vec![k % BLOCKS; f.rows.len()]).collect()
            }
        };
        // R² is the mean squared error in units of the variance, and so is its standard error.
        // Several targets have no one variance.
        let scaled = self == Self::R2 && response.several().is_none();
        let mse = if scaled { of(Self::Mse, &truth, &all)? } else { None };
        let (varied, unit) = mse
            .filter(|&mse| mse > 0.0)
            .map_or((self, 1.0), |mse| (Self::Mse, (1.0 - value) / mse));
        let statistic = |truth: &Response| Some(unit * of(varied, truth, &all).ok()??);
        let count = blocks.iter().max().map_or(0, |last| last + 1);
        let values = without_each(&truth, &blocks, 0..count, statistic);
        let error =
            spread(&values).map(|(_, squares)| (squares * (1.0 - 1.0 / count as f64)).sqrt());
        Ok(score(value, error))
    }

    /// The metric of some rows, or its mean over several targets; `None` for ranks of one class.
    fn of(
        self,
        parameters: &[f64],
        positive: Option<usize>,
        truth: &Response,
        forecast: &Forecast,
    ) -> Result<Option<f64>, Error> {
        let predicted = match &forecast.predicted {
            Predicted::Classes(classes) => classes,
            numbers => {
                let (columns, mut sum) = (numbers.columns(), 0.0);
                for ((truth, values), &parameter) in truth.parts().zip(&columns).zip(parameters) {
                    sum += self.of_numbers(parameter, truth.values()?, values)?;
                }
                return Ok(Some(sum / columns.len() as f64));
            }
        };
        let classes = truth.labels().map_or(0, |labels| labels.classes.len());
        let truth: Targets<'_, usize> = truth.classes()?;
        let confusion = || Confusion::new(truth, predicted, classes);
        let scores = || {
            let width = forecast.scores.len() / predicted.len();
            Matrix::dense(predicted.len(), width, forecast.scores.clone())
        };
        Ok(Some(match self {
            Self::Auc => return Ok(metrics::auc(truth, scores()?.view())?),
            Self::AveragePrecision => {
                return Ok(metrics::average_precision(truth, scores()?.view(), positive)?);
            }
            Self::Brier => metrics::brier(truth, scores()?.view())?,
            Self::LogLoss => metrics::log_loss(truth, scores()?.view())?,
            Self::BalancedAccuracy => confusion()?.balanced_accuracy(),
            Self::F1 if let Some(class) = positive => confusion()?.f1(class),
            Self::F1 => confusion()?.macro_f1(),
            _ => metrics::accuracy(truth, predicted)?,
        }))
    }
}
