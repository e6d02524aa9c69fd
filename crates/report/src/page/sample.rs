//! The training rows that a report draws.

use dualfit::datasets::Folds;
use dualfit::{Dataset, Matrix, Pipeline, Response};

use crate::Result;

/// More points than this hide one another, and make the page heavy.
pub const MOST: usize = 1500;

/// A seeded choice among the rows whose weight is above zero.
pub struct Sample<'a> {
    pub pipeline: &'a Pipeline,
    pub dataset: &'a Dataset,
    /// The features in the units of the input.
    pub inputs: Matrix,
    /// The features as the model sees them.
    pub features: Matrix,
    pub response: Response,
}

impl<'a> Sample<'a> {
    pub fn new(pipeline: &'a Pipeline, dataset: &'a Dataset) -> Result<Self> {
        let weights = dataset.response().weights.as_ref();
        let counts = |&row: &usize| weights.is_none_or(|weights| weights[row] > 0.0);
        let mut rows: Vec<usize> = (0..dataset.rows()).filter(counts).collect();
        if rows.len() > MOST {
            let fold = Folds::shuffled(rows.len(), rows.len().div_ceil(MOST), 0)?.get(0).test;
            rows = fold.into_iter().map(|i| rows[i]).collect();
        }
        let inputs = pipeline.preprocessing().encode(dataset, Some(&rows))?.x.into_owned();
        let features = pipeline.preprocessing().apply(inputs.clone())?;
        Ok(Self { pipeline, dataset, inputs, features, response: dataset.response().select(&rows) })
    }

    /// A sentence on what the reader is looking at.
    pub fn caption(&self) -> String {
        let (shown, all) = (self.inputs.nrows(), self.dataset.rows());
        let part = if shown < all { format!("{shown} of the {all}") } else { "the".into() };
        format!("This is the final model, on {part} rows that it was fitted to.")
    }
}

/// The rows of a matrix of two columns.
pub fn points(x: &Matrix) -> Vec<[f64; 2]> {
    x.to_dense().values().as_chunks().0.into()
}
