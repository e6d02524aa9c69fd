//! The rows on which a model goes most wrong.

use super::{Review, score_of};
use crate::{Error, Predicted, Task};

/// A row that is predicted badly.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Miss {
    /// Its position among the [predictions](Review::predictions).
    pub position: usize,
    /// Its number in the dataset.
    pub row: usize,
    /// The size of the residual, or by how much the predicted class's probability or decision value
    /// exceeds the true one's. For a one-class model, how far the row lies outside.
    pub size: f64,
}

impl Review<'_> {
    /// Up to `count` errors, the worst first, whatever their weights. `target` picks one of several.
    /// For a one-class model they are the outliers.
    pub fn worst(&self, target: usize, count: usize) -> Result<Vec<Miss>, Error> {
        let (held, classes) = (&*self.predictions, self.pipeline.model().classes());
        let scores = held.probabilities.as_ref().or(held.decision.as_ref());
        // A class that the model does not know is worse off than any that it does.
        let score = |i: usize, class: usize| match (scores, classes.binary_search(&class)) {
            (Some(scores), Ok(k)) => score_of(scores.row(i).values(), k),
            _ => f64::MIN,
        };
        let mut sizes: Vec<(usize, f64)> = match &held.predicted {
            Predicted::Classes(found) if self.pipeline.task() == Task::Novelty => {
                (0..found.len()).filter(|&i| found[i] == 0).map(|i| (i, score(i, 0))).collect()
            }
            Predicted::Classes(found) => {
                let truth = held.truth.classes()?.values;
                let wrong = (0..found.len()).filter(|&i| found[i] != truth[i]);
                wrong.map(|i| (i, score(i, found[i]) - score(i, truth[i]))).collect()
            }
            numbers => {
                let pair = held.truth.parts().zip(numbers.columns()).nth(target);
                let (truth, found) = pair.ok_or(Error::Target("numbers"))?;
                let sizes = truth.values()?.values.iter().zip(found).map(|(y, f)| (y - f).abs());
                sizes.enumerate().filter(|&(_, size)| size > 0.0).collect()
            }
        };
        sizes.sort_by(|a, b| b.1.total_cmp(&a.1));
        let miss =
            |(position, size): (usize, f64)| Miss { position, row: held.rows[position], size };
        Ok(sizes.into_iter().take(count).map(miss).collect())
    }
}
