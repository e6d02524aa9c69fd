//! Which columns a model's score depends on.

use dualfit_datasets::metrics;
use dualfit_matrix::{Matrix, Targets};
use dualfit_opt_core::Control;

use super::probe::{Probe, Sampling};
use super::{Effect, Reading, Review, effect, screen};
use crate::held_out::CLEAR;
use crate::jackknife::{self, replicates};
use crate::{Error, KernelKind, Predicted, Response, Task};

/// The most rows that are predicted in all, and the fewest for the dearest model.
const PREDICTIONS: [usize; 2] = [60_000, 6_000];
/// About as many multiplications as one core makes in a few seconds.
const WORK: usize = 30_000_000_000;
/// The most rows on which a column is permuted.
const ROWS: usize = 2000;
/// The most columns that get an effect.
const EFFECTS: usize = 10;
/// A column with less than this share of the greatest importance is not worth a reader's time.
const SLIGHT: f64 = 1e-3;
/// One with this share of the greatest clear importance is worth it, even if a few outlying rows
/// leave its own in doubt.
const LARGE: f64 = 0.25;

/// How much a model depends on each of the input's columns, and in which way.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Influence {
    /// The score whose fall is a column's importance: `r2`, `d2` or `auc`. A one-class model has
    /// no target, so there `change` is the mean change of its decision value.
    pub metric: &'static str,
    /// The most important first. Of more than 30 columns, those that move the model most.
    pub columns: Vec<Importance>,
    /// The number of columns that the model reads.
    pub inputs: usize,
    /// What the effects are effects on.
    pub reading: Reading,
    /// The classes or the targets that are read. Of two classes it is the positive one alone.
    pub outputs: Vec<String>,
    /// The mean reading of each, on the rows behind the effects.
    pub means: Vec<f64>,
}

/// What a model loses when the rows swap their values of one column, with all its features.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Importance {
    /// The column's position among those that the model reads.
    pub column: usize,
    /// Its name.
    pub name: String,
    /// The fall in the score.
    pub fall: f64,
    /// How much that would vary with other rows, for the same fits.
    pub standard_error: f64,
    /// Whether the fall is above two standard errors, and a thousandth of the greatest.
    pub is_clear: bool,
    /// Its partial dependence, for the first ten columns that are clear, or have a quarter of the
    /// greatest clear fall.
    pub effect: Option<Effect>,
}

impl Review<'_> {
    /// Permutation importance and partial dependence, on samples that the control's seed draws.
    /// It predicts about 60,000 rows at most, and fewer for a model that is dear to apply.
    pub fn influence(&self, control: &Control) -> Result<Influence, Error> {
        if self.pipeline.settings().kernel == Some(KernelKind::Precomputed) {
            return Err(Error::Described("a precomputed kernel has no columns of its own".into()));
        }
        let (control, budget) = (&control.start()?, self.budget()?);
        let chosen = screen::screen(self, budget / 4, control)?;
        let size = (budget / 2 / chosen.len().max(1)).min(ROWS);
        let probe = Probe::new(self, size, Sampling::Even, control)?;
        let before = probe.scores()?;
        let (metric, _) = self.merit(&probe.truth, &before, &before)?;
        let measure = |column| self.importance(&probe, &before, column);
        let mut columns = chosen.into_iter().map(measure).collect::<Result<Vec<_>, _>>()?;
        columns.sort_by(|a, b| b.fall.total_cmp(&a.fall));
        let least = SLIGHT * columns.first().map_or(0.0, |first| first.fall);
        columns.iter_mut().for_each(|column| column.is_clear &= column.fall > least);

        let large = columns.iter().find(|own| own.is_clear).map(|own| LARGE * own.fall);
        let is_main = |own: &&mut Importance| own.is_clear || large.is_some_and(|at| own.fall > at);
        let main = Vec::from_iter(columns.iter_mut().filter(is_main).take(EFFECTS));
        let size = budget / 3 / (effect::POINTS * main.len().max(EFFECTS / 2));
        let probe = Probe::new(self, size, Sampling::AsTheyCome, control)?;
        for own in main {
            own.effect = Effect::new(self, &probe, own.column, control.seed)?;
        }
        let means = probe.means(&probe.readings(probe.scores()?));
        let (inputs, reading, outputs) = (self.columns.len(), self.reading(), self.outputs());
        Ok(Influence { metric, columns, inputs, reading, outputs, means })
    }

    /// The rows that can be predicted with the work allowed. It rests on sizes, never on the clock.
    fn budget(&self) -> Result<usize, Error> {
        /// Copying and scaling a value, and ranking a score, in multiplications.
        const HANDLING: [usize; 2] = [100, 5000];
        /// So many rows show how many values a row stores.
        const SEEN: usize = 100;
        let (pipeline, rows) = (self.pipeline, &self.predictions.rows);
        let x = super::probe::encode(self, pipeline, &rows[..rows.len().min(SEEN)])?;
        let mapped = pipeline.preprocessing().is_mapped().then_some(pipeline.training().features);
        let values = x.values().len().div_ceil(x.nrows().max(1)) + mapped.unwrap_or(0);
        let terms = pipeline.model().parts().iter().map(|model| {
            model.centres().or(model.expansion().map(|all| all.support().len())).unwrap_or(0)
        });
        let work = values * (HANDLING[0] + terms.sum::<usize>()) + HANDLING[1] * self.width();
        Ok((WORK / work).clamp(PREDICTIONS[1], PREDICTIONS[0]))
    }

    fn outputs(&self) -> Vec<String> {
        let pipeline = self.pipeline;
        match pipeline.task() {
            Task::Novelty => vec!["inlier".into()],
            Task::Regression if pipeline.targets().is_empty() => {
                vec![pipeline.columns().target.unwrap_or("target".into())]
            }
            Task::Regression => pipeline.targets().iter().map(|own| own.name.clone()).collect(),
            _ => self.classes().into_iter().map(|k| pipeline.classes()[k].clone()).collect(),
        }
    }

    fn importance(
        &self,
        probe: &Probe<'_>,
        before: &[f64],
        column: usize,
    ) -> Result<Importance, Error> {
        let after = probe.permuted(column)?;
        let fall = |truth: &Response| -> Result<f64, Error> {
            Ok(self.merit(truth, before, before)?.1 - self.merit(truth, before, &after)?.1)
        };
        let falls = replicates(&probe.truth, &probe.ranks, |truth| fall(truth).ok());
        let standard_error = jackknife::standard_error(&falls);
        let (name, fall) = (self.columns[column].name.clone(), fall(&probe.truth)?);
        let is_clear = fall > CLEAR * standard_error;
        Ok(Importance { column, name, fall, standard_error, is_clear, effect: None })
    }

    /// How good `scores` are, and by which metric. The AUC needs neither probabilities nor a
    /// threshold, and notices a rare class that accuracy would not.
    fn merit(
        &self,
        truth: &Response,
        before: &[f64],
        scores: &[f64],
    ) -> Result<(&'static str, f64), Error> {
        let (width, weights) = (self.width(), truth.weights.as_deref());
        let matrix = || Matrix::dense(scores.len() / width, width, scores.to_vec());
        match self.pipeline.task() {
            Task::Novelty => {
                Ok(("change", -metrics::mae(Targets { values: before, weights }, scores)?))
            }
            Task::Regression => {
                let predicted = match self.pipeline.targets() {
                    [] => Predicted::Values(scores.to_vec()),
                    _ => Predicted::Several(matrix()?),
                };
                let predicted = predicted.exposed(truth.exposure.as_deref())?;
                let found = self.pipeline.score(truth, &predicted, None, None, None)?;
                Ok((if found.loss.is_some() { "d2" } else { "r2" }, found.score))
            }
            _ => {
                let classes = self.classes();
                let column = |class: &usize| match classes[..] {
                    [positive] => usize::from(*class == positive),
                    _ => classes.binary_search(class).unwrap_or(width),
                };
                let values = &Vec::from_iter(truth.classes()?.values.iter().map(column));
                let auc = metrics::auc(Targets { values, weights }, matrix()?.view())?;
                let alone = || Error::Described("the rows are all of one class".into());
                Ok(("auc", auc.ok_or_else(alone)?))
            }
        }
    }
}
