//! What a classifier says beside its classes.

use dualfit_matrix::{Matrix, MatrixView};

use super::Model;
use crate::Error;

impl Model {
    /// The decision values and the probabilities, as far as the model has them.
    pub(crate) fn rankings(
        &self,
        x: MatrixView<'_>,
    ) -> Result<(Option<Matrix>, Option<Matrix>), Error> {
        let if_any = |result| match result {
            Err(Error::NoOutput { .. }) => Ok(None),
            other => other.map(Some),
        };
        Ok((if_any(self.decision(x))?, if_any(self.probabilities(x))?))
    }
}

/// The rows of a model's scores for its `own` classes, with `absent` for the rest of `all`.
pub(crate) fn widened(scores: Matrix, own: &[usize], all: &[usize], absent: f64) -> Vec<f64> {
    if own == all {
        return scores.into_values();
    }
    let row = |row: &[f64]| {
        let both = [-row[0], row[0]];
        let values = if row.len() == 1 { &both } else { row };
        Vec::from_iter(
            all.iter().map(|class| own.binary_search(class).map_or(absent, |k| values[k])),
        )
    };
    scores.values().chunks(scores.ncols()).flat_map(row).collect()
}
