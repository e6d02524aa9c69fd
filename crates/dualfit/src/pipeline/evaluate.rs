//! Scoring a pipeline on rows whose targets are known.

use std::time::Instant;

use dualfit_datasets::metrics::{self, Confusion};
use dualfit_matrix::{Matrix, Targets};
use serde::Serialize;

use super::{LossScores, Pipeline};
use crate::data::{Wanted, find_class};
use crate::{
    Columns, Dataset, Error, HeldOut, Model, Note, Predicted, Response, Source, Target, Task,
};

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
    /// Precision, recall, F1 and average precision are the positive class's if there is one, and
    /// else means over the classes. `cost` is the mean over the rows, for a model that was fitted
    /// with costs. `confusion` has a row for each true class and a column for each predicted one.
    Classification {
        accuracy: f64,
        balanced_accuracy: f64,
        positive_class: Option<String>,
        precision: f64,
        recall: f64,
        f1: f64,
        auc: Option<f64>,
        average_precision: Option<f64>,
        log_loss: Option<f64>,
        brier: Option<f64>,
        cost: Option<f64>,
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
        self.evaluate_with(dataset, self.positive_class())
    }

    /// The same, with the precision, recall and F1 of this class. The predictions do not change.
    pub fn evaluate_for(&self, dataset: &Dataset, class: &str) -> Result<Evaluation, Error> {
        if self.classes.is_empty() {
            return Err(Error::TwoClasses(0));
        }
        self.evaluate_with(dataset, Some(find_class(&self.classes, class)?))
    }

    /// Scores what this pipeline's folds said of their held-out rows.
    pub fn evaluate_held_out(&self, held: &HeldOut) -> Result<Evaluation, Error> {
        let (decision, probabilities) = (held.decision.as_ref(), held.probabilities.as_ref());
        self.model.check_targets(&held.truth)?;
        let truth = self.aligned(&held.truth);
        self.score(&truth, &held.predicted, decision, probabilities, self.positive_class())
    }

    fn evaluate_with(
        &self,
        dataset: &Dataset,
        positive: Option<usize>,
    ) -> Result<Evaluation, Error> {
        self.model.check_targets(dataset.response())?;
        dataset.check_domain(&self.settings)?;
        let started = Instant::now();
        let prepared = self.preprocessing.transform(dataset, None)?;
        let (x, truth) = (prepared.x.view(), self.aligned(dataset.response()));
        let predicted = self.predict_prepared(x, truth.exposure.as_deref())?;
        let predict_seconds = started.elapsed().as_secs_f64();

        let is_labelled = truth.labels().is_some();
        let (decision, likely) = if is_labelled { self.model.rankings(x)? } else { (None, None) };
        let found = self.score(&truth, &predicted, decision.as_ref(), likely.as_ref(), positive)?;
        let notes = [Note::of_counts(&prepared.counts), found.notes].concat();
        Ok(Evaluation { predict_seconds, notes, ..found })
    }

    /// Scores predictions against a truth that is [aligned](Self::aligned).
    pub(crate) fn score(
        &self,
        response: &Response,
        predicted: &Predicted,
        decision: Option<&Matrix>,
        probabilities: Option<&Matrix>,
        positive: Option<usize>,
    ) -> Result<Evaluation, Error> {
        let mut notes = Vec::new();
        let known = |labels: &dualfit_datasets::Labels| labels.classes.len() == self.classes.len();
        let mut losses = Vec::new();
        let scores = match predicted {
            Predicted::Values(predicted) => {
                let TargetScores { r2, mse, rmse, mae, loss, .. } =
                    TargetScores::new(String::new(), &self.model, response, predicted)?;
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
                Scores::Novelty { inliers: metrics::accuracy(all, predicted)? }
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
                let truth = response.classes()?;
                self.classification(truth, predicted, decision, probabilities, names, positive)?
            }
        };
        let (Scores::Regression { r2: score, .. }
        | Scores::Several { r2: score, .. }
        | Scores::Classification { accuracy: score, .. }
        | Scores::Novelty { inliers: score }) = scores;
        let loss = LossScores::mean(&losses);
        let score = loss.map_or(score, |loss| loss.d2);
        Ok(Evaluation { score, scores, loss, rows: predicted.rows(), predict_seconds: 0.0, notes })
    }

    /// The same targets, with classes numbered as this pipeline numbers them. Several targets
    /// that all have its own names are put in its order.
    pub(crate) fn aligned(&self, response: &Response) -> Response {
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
        truth: Targets<'_, usize>,
        predicted: &[usize],
        decision: Option<&Matrix>,
        probabilities: Option<&Matrix>,
        names: &[String],
        positive: Option<usize>,
    ) -> Result<Scores, Error> {
        let counts = Confusion::new(truth, predicted, names.len())?;
        let class_scores = |(k, name): (usize, &String)| ClassScores {
            class: name.clone(),
            precision: counts.precision(k),
            recall: counts.recall(k),
            f1: counts.f1(k),
            support: counts.support(k),
        };
        let (precision, recall, f1) = match positive {
            Some(class) => (counts.precision(class), counts.recall(class), counts.f1(class)),
            None => (counts.macro_precision(), counts.macro_recall(), counts.macro_f1()),
        };
        let all = 0..names.len();
        let cost = self.settings.cost.zip(self.positive).map(|(costs, own)| {
            let others = || all.clone().filter(|&class| class != own);
            let false_positives = others().map(|class| counts.count(class, own)).sum();
            let false_negatives = others().map(|class| counts.count(own, class)).sum();
            let rows: f64 = all.clone().map(|class| counts.support(class)).sum();
            costs.total(false_positives, false_negatives) / rows
        });

        // Scores have a column for each class of the model; any other class lies beyond them.
        let own = self.model.classes();
        let column = |class| own.binary_search(class).unwrap_or(own.len());
        let columns: Vec<usize> = truth.values.iter().map(column).collect();
        let by_column = Targets { values: &columns, ..truth };
        // Probabilities compare across rows, but round to 0 and 1 where two classes' scores do not.
        let ranking = probabilities.filter(|_| own.len() > 2).or(decision).map(Matrix::view);
        let (probabilities, of) = (probabilities.map(Matrix::view), positive.as_ref().map(column));
        let auc = ranking.map(|scores| metrics::auc(by_column, scores));
        let average = ranking.map(|scores| metrics::average_precision(by_column, scores, of));

        Ok(Scores::Classification {
            accuracy: counts.accuracy(),
            balanced_accuracy: counts.balanced_accuracy(),
            positive_class: positive.map(|class| names[class].clone()),
            precision,
            recall,
            f1,
            auc: auc.transpose()?.flatten(),
            average_precision: average.transpose()?.flatten(),
            log_loss: probabilities.map(|p| metrics::log_loss(by_column, p)).transpose()?,
            brier: probabilities.map(|p| metrics::brier(by_column, p)).transpose()?,
            cost,
            classes: names.iter().enumerate().map(class_scores).collect(),
            confusion: all
                .clone()
                .map(|t| all.clone().map(|p| counts.count(t, p)).collect())
                .collect(),
        })
    }
}
