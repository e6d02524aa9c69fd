//! Scoring a pipeline on rows whose targets are known.

use std::time::Instant;

use dualfit_datasets::metrics::{self, Confusion};
use dualfit_matrix::{MatrixView, Targets};
use serde::Serialize;

use super::{LossScores, Pipeline};
use crate::data::Wanted;
use crate::{Columns, Dataset, Error, Model, Note, Predicted, Response, Source, Target, Task};

/// How well a model does on some rows.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Evaluation {
    /// The accuracy, R² or its mean over several targets, or the share of rows that a one-class
    /// model accepts. A model with a [`loss`](Self::loss) of its own has D² in place of R².
    pub score: f64,
    /// Every metric.
    #[serde(flatten)]
    pub scores: Scores,
    /// The scores by the model's own loss, or their means over several targets.
    #[serde(flatten)]
    pub loss: Option<LossScores>,
    /// The number of rows.
    pub rows: usize,
    /// The time taken to prepare the rows and predict them.
    pub predict_seconds: f64,
    /// What was imputed or not known.
    #[serde(skip)]
    pub notes: Vec<Note>,
}

/// The metrics of each task.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
#[allow(missing_docs, reason = "the fields have the metrics' usual names")]
#[non_exhaustive]
pub enum Scores {
    Regression {
        r2: f64,
        mse: f64,
        rmse: f64,
        mae: f64,
    },
    /// For several targets: the mean R², and each target's own scores.
    Several {
        r2: f64,
        targets: Vec<TargetScores>,
    },
    /// Precision, recall and F1 are the later class's if there are two, and else means over the
    /// classes. `confusion` has a row for each true class and a column for each predicted one.
    Classification {
        accuracy: f64,
        balanced_accuracy: f64,
        precision: f64,
        recall: f64,
        f1: f64,
        auc: Option<f64>,
        log_loss: Option<f64>,
        classes: Vec<ClassScores>,
        confusion: Vec<Vec<f64>>,
    },
    /// For a one-class model on rows that are not labelled −1 and 1.
    Novelty {
        inliers: f64,
    },
}

/// How well one of several targets is predicted.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[allow(missing_docs, reason = "the fields have the metrics' usual names")]
pub struct TargetScores {
    pub target: String,
    pub r2: f64,
    pub mse: f64,
    pub rmse: f64,
    pub mae: f64,
    #[serde(flatten)]
    pub loss: Option<LossScores>,
}

impl TargetScores {
    fn new(
        target: String,
        model: &Model,
        truth: &Response,
        predicted: &[f64],
    ) -> Result<Self, Error> {
        let (y, loss) = (truth.values()?, LossScores::of(model, truth, predicted)?);
        let (mse, mae) = (metrics::mse(y, predicted)?, metrics::mae(y, predicted)?);
        Ok(Self { target, r2: metrics::r2(y, predicted)?, mse, rmse: mse.sqrt(), mae, loss })
    }
}

/// How well one class is told from the rest.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[allow(missing_docs, reason = "the fields have the metrics' usual names")]
pub struct ClassScores {
    pub class: String,
    pub precision: f64,
    pub recall: f64,
    pub f1: f64,
    pub support: f64,
}

impl Pipeline {
    /// Reads a file as the training file was read, to evaluate or verify on. The target and the
    /// weights are those that `columns` names; [`columns`](Self::columns) has the training file's.
    /// The exposure is in the column that it was in for training, unless `columns` names another.
    pub fn read(&self, source: &Source, columns: &Columns) -> Result<Dataset, Error> {
        let targets = self.target_names();
        let wanted = match (&self.classes[..], &targets[..]) {
            ([], []) => Wanted::Values,
            ([], targets) => Wanted::Several(targets),
            (classes, _) => Wanted::Classes(classes),
        };
        Dataset::read_like(&self.input, source, columns, wanted)
    }

    /// Predicts the rows and scores the predictions.
    pub fn evaluate(&self, dataset: &Dataset) -> Result<Evaluation, Error> {
        self.model.check_targets(dataset.response())?;
        dataset.check_domain(&self.settings)?;
        let started = Instant::now();
        let prepared = self.preprocessing.transform(dataset, None)?;
        let exposure = dataset.response().exposure.as_deref();
        let predicted = self.model.predict(prepared.x.view())?.exposed(exposure)?;
        let predict_seconds = started.elapsed().as_secs_f64();

        let mut notes = Note::of_counts(&prepared.counts);
        let response = self.aligned(dataset.response());
        let known = |labels: &dualfit_datasets::Labels| labels.classes.len() == self.classes.len();
        let mut losses = Vec::new();
        let scores = match predicted {
            Predicted::Values(predicted) => {
                let TargetScores { r2, mse, rmse, mae, loss, .. } =
                    TargetScores::new(String::new(), &self.model, &response, &predicted)?;
                losses.extend(loss);
                Scores::Regression { r2, mse, rmse, mae }
            }
            Predicted::Several(_) => {
                let mut targets = Vec::new();
                let pairs = response.parts().zip(predicted.columns()).zip(self.model.parts());
                for (name, ((truth, predicted), model)) in
                    self.target_names().into_iter().zip(pairs)
                {
                    targets.push(TargetScores::new(name, model, &truth, &predicted)?);
                }
                losses.extend(targets.iter().filter_map(|scores| scores.loss));
                let r2 = targets.iter().map(|scores| scores.r2).sum::<f64>() / targets.len() as f64;
                Scores::Several { r2, targets }
            }
            Predicted::Classes(predicted)
                if self.task() == Task::Novelty && !response.labels().is_some_and(known) =>
            {
                let all = Targets {
                    values: &vec![1; predicted.len()],
                    weights: response.weights.as_deref(),
                };
                Scores::Novelty { inliers: metrics::accuracy(all, &predicted)? }
            }
            Predicted::Classes(predicted) => {
                let names = &response.labels().ok_or(Error::Target("classes"))?.classes;
                if let unseen @ [_, ..] = &names[self.classes.len()..] {
                    let unseen =
                        crate::text::some_of(unseen.iter().map(|name| format!("{name:?}")));
                    notes.push(Note::warning(format!(
                        "the model has no class {unseen}; those rows count as errors"
                    )));
                }
                self.classification(prepared.x.view(), response.classes()?, &predicted, names)?
            }
        };
        let (Scores::Regression { r2: score, .. }
        | Scores::Several { r2: score, .. }
        | Scores::Classification { accuracy: score, .. }
        | Scores::Novelty { inliers: score }) = scores;
        let loss = LossScores::mean(&losses);
        let score = loss.map_or(score, |loss| loss.d2);
        Ok(Evaluation { score, scores, loss, rows: dataset.rows(), predict_seconds, notes })
    }

    /// The same targets, with classes numbered as this pipeline numbers them. Several targets
    /// that all have its own names are put in its order.
    pub(super) fn aligned(&self, response: &Response) -> Response {
        let mut target = response.target.clone();
        match &mut target {
            Target::Classes(labels) => *labels = labels.align(&self.classes),
            Target::Several(targets) => {
                let place = |name: &String| self.targets.iter().position(|own| own.name == *name);
                if targets.iter().all(|(name, _)| place(name).is_some()) {
                    targets.sort_by_cached_key(|(name, _)| place(name));
                }
            }
            Target::Values(_) | Target::None => {}
        }
        response.with_target(target)
    }

    fn classification(
        &self,
        x: MatrixView<'_>,
        truth: Targets<'_, usize>,
        predicted: &[usize],
        names: &[String],
    ) -> Result<Scores, Error> {
        let counts = Confusion::new(truth, predicted, names.len())?;
        let class_scores = |(k, name): (usize, &String)| ClassScores {
            class: name.clone(),
            precision: counts.precision(k),
            recall: counts.recall(k),
            f1: counts.f1(k),
            support: counts.support(k),
        };
        let (precision, recall, f1) = match *self.model.classes() {
            [_, later] => (counts.precision(later), counts.recall(later), counts.f1(later)),
            _ => (counts.macro_precision(), counts.macro_recall(), counts.macro_f1()),
        };

        // Scores have a column for each class of the model; any other class lies beyond them.
        let own = self.model.classes();
        let column = |class| own.binary_search(class).unwrap_or(own.len());
        let columns: Vec<usize> = truth.values.iter().map(column).collect();
        let by_column = Targets { values: &columns, ..truth };
        let probabilities = match self.model.probabilities(x) {
            Err(Error::NoOutput { .. }) => None,
            other => Some(other?),
        };
        let log_loss =
            probabilities.as_ref().map(|p| metrics::log_loss(by_column, p.view())).transpose()?;
        // Probabilities compare across rows, but round to 0 and 1 where two classes' scores do not.
        let ranking =
            probabilities.filter(|_| own.len() > 2).map_or_else(|| self.model.decision(x), Ok)?;

        let all = 0..names.len();
        Ok(Scores::Classification {
            accuracy: counts.accuracy(),
            balanced_accuracy: counts.balanced_accuracy(),
            precision,
            recall,
            f1,
            auc: metrics::auc(by_column, ranking.view())?,
            log_loss,
            classes: names.iter().enumerate().map(class_scores).collect(),
            confusion: all
                .clone()
                .map(|t| all.clone().map(|p| counts.count(t, p)).collect())
                .collect(),
        })
    }
}
