//! A held-out score beside that of guessing, and what to say if it is no better.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::HeldOut;
use crate::jackknife::{replicates, standard_error};
use crate::{Error, Note, Pipeline, Predicted, Response, Scores, Threshold, significant};

/// A gain of fewer standard errors than this may well be chance.
pub(crate) const CLEAR: f64 = 2.0;
/// One that stays this large without any one block of rows is clear, however much it varies.
const LARGE: f64 = 0.3;

/// How well a model did on rows that it did not see.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HeldOutScore {
    /// Its key in a saved [`Evaluation`](crate::Evaluation): `r2`, `d2`, `accuracy`,
    /// `balanced_accuracy`, `f1` or `cost`. Only for the last is lower better.
    pub metric: String,
    /// The model's score.
    pub score: f64,
    /// That of the best guess which is the same for every row, such as the mean or the commonest class.
    pub baseline: f64,
    /// The rows that were held out.
    pub rows: usize,
}

/// How a model compares with guessing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Skill {
    /// It predicts this class for every row.
    OneClass(usize),
    /// It scores no better.
    None,
    /// It scores better, by less than two standard errors.
    Doubtful,
    /// It scores better by more.
    Clear,
}

impl Skill {
    /// What follows "the model" in a sentence about this pipeline.
    pub fn words(self, pipeline: &Pipeline) -> String {
        match self {
            Self::OneClass(class) => {
                let class = pipeline.classes().get(class).map_or("", String::as_str);
                format!("predicts only one class, {class:?}, and so is no better than guessing")
            }
            Self::None => "is no better than guessing".into(),
            Self::Doubtful => {
                "is no better than guessing, but for a gain that may be chance".into()
            }
            Self::Clear => "is better than guessing".into(),
        }
    }
}

impl HeldOutScore {
    /// By the metric that the pipeline was asked to serve.
    fn new(pipeline: &Pipeline, truth: &Response, predicted: &Predicted) -> Result<Self, Error> {
        let (settings, positive) = (pipeline.settings(), pipeline.positive_class());
        let found = pipeline.score(truth, predicted, None, None, positive)?;
        let (metric, score, baseline) = match found.scores {
            Scores::Classification { accuracy, balanced_accuracy, f1, cost, .. } => {
                let totals = truth.class_totals();
                let shares = Vec::from_iter(totals.iter().map(|t| t / totals.iter().sum::<f64>()));
                let p = positive.map_or(0.0, |class| shares[class]);
                if let Some((cost, of)) = cost.zip(settings.cost) {
                    ("cost", cost, of.total(1.0 - p, 0.0).min(of.total(0.0, p)))
                } else if settings.threshold == Some(Threshold::F1) {
                    ("f1", f1, 2.0 * p / (1.0 + p))
                } else if settings.threshold.is_some() || settings.class_weight.is_some() {
                    let present = shares.iter().filter(|&&share| share > 0.0).count();
                    ("balanced_accuracy", balanced_accuracy, 1.0 / present as f64)
                } else {
                    ("accuracy", accuracy, shares.into_iter().fold(0.0, f64::max))
                }
            }
            _ => (if found.loss.is_some() { "d2" } else { "r2" }, found.score, 0.0),
        };
        Ok(Self { metric: metric.into(), score, baseline, rows: found.rows })
    }

    /// By how much the model does better than the guess.
    pub fn gain(&self) -> f64 {
        if self.metric == "cost" { self.baseline - self.score } else { self.score - self.baseline }
    }
}

/// As in `accuracy 0.982 on 333 rows; guessing the commonest class gives 0.438`.
impl fmt::Display for HeldOutScore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (metric, guess) = match self.metric.as_str() {
            "r2" => ("R²", "the mean"),
            "d2" => ("D²", "the best constant"),
            "accuracy" => ("accuracy", "the commonest class"),
            "balanced_accuracy" => ("balanced accuracy", "one class"),
            "f1" => ("F1", "the positive class"),
            "cost" => ("mean cost", "the cheaper class"),
            other => (other, "one value"),
        };
        let [score, baseline] = [self.score, self.baseline].map(rounded);
        write!(f, "{metric} {score} on {} rows; guessing {guess} gives {baseline}", self.rows)
    }
}

/// To four digits, which is more than held-out rows can tell.
fn rounded(value: f64) -> String {
    significant(format!("{value:.3e}").parse().unwrap_or(value))
}

impl HeldOut {
    /// The score of `pipeline`'s folds, and whether it is better than guessing.
    pub(crate) fn skill(&self, pipeline: &Pipeline) -> Result<(HeldOutScore, Skill), Error> {
        let of = |truth: &Response| HeldOutScore::new(pipeline, truth, &self.predicted);
        let score = of(&self.truth)?;
        if !(score.score.is_finite() && score.baseline.is_finite()) {
            return Err(dualfit_datasets::Error::Overflow.into());
        }
        let ranks = Vec::from_iter(0..self.rows.len());
        let is_doubtful = || {
            let gains = replicates(&self.truth, &ranks, |truth| Some(of(truth).ok()?.gain()));
            score.gain() < CLEAR * standard_error(&gains) && gains.iter().any(|&gain| gain < LARGE)
        };
        let skill = match &self.predicted {
            Predicted::Classes(all) if all.iter().all(|&class| class == all[0]) => {
                Skill::OneClass(all[0])
            }
            _ if score.gain() <= 0.0 => Skill::None,
            _ if is_doubtful() => Skill::Doubtful,
            _ => Skill::Clear,
        };
        Ok((score, skill))
    }

    /// The same score, with a warning if the folds have learnt nothing of use.
    pub(crate) fn judge(&self, pipeline: &Pipeline) -> Result<(HeldOutScore, Option<Note>), Error> {
        let (score, skill) = self.skill(pipeline)?;
        if skill == Skill::Clear {
            return Ok((score, None));
        }
        let (fault, advice) = (skill.words(pipeline), self.advice(pipeline, &score));
        let text = format!("on held-out rows the model {fault}{}", advice.unwrap_or_default());
        Ok((score, Some(Note::warning(text))))
    }

    /// A rare class may be ranked well, and yet hardly ever be the likelier one.
    fn advice(&self, pipeline: &Pipeline, score: &HeldOutScore) -> Option<String> {
        let auc = self.clear_auc(pipeline).filter(|_| score.metric == "accuracy")?;
        Some(format!("; it does rank the rows (AUC {auc:.2}), so try --threshold or --cost"))
    }

    /// The AUC of two classes, if it is far above that of chance.
    pub(crate) fn clear_auc(&self, pipeline: &Pipeline) -> Option<f64> {
        let Scores::Classification { auc: Some(auc), .. } =
            pipeline.evaluate_held_out(self).ok()?.scores
        else {
            return None;
        };
        let [m, n] = self.truth.labels()?.counts()[..] else { return None };
        // Mann and Whitney's, for scores that say nothing.
        let deviation = ((m + n + 1) as f64 / (12 * m * n) as f64).sqrt();
        (auc > 0.5 + 2.0 * CLEAR * deviation).then_some(auc)
    }
}
