//! The rows that count, as every member sees them.

use dualfit_matrix::{MatrixView, RowMatrix, Targets, vector};
use itertools::Itertools;

use crate::Result;

/// Each function of a model estimates the mean of one target: a number, or a class's indicator.
pub(crate) struct Training<'a> {
    /// The rows of positive weight.
    pub x: RowMatrix<'a>,
    /// Their weights, whose mean is 1.
    pub weights: Vec<f64>,
    pub targets: Vec<Vec<f64>>,
}

impl<'a> Training<'a> {
    /// Target c of a row with the value v is `target(v, c)`.
    pub fn new<T>(
        x: MatrixView<'a>,
        y: Targets<'_, T>,
        functions: usize,
        target: impl Fn(&T, usize) -> f64,
    ) -> Result<Self> {
        y.check(x.nrows())?;
        let largest = y.weights.map_or(1.0, vector::norm_max);
        let weighed = (0..x.nrows()).map(|i| (i, y.weight(i) / largest));
        let (rows, weights): (Vec<_>, Vec<_>) = weighed.filter(|&(_, s)| s > 0.0).unzip();
        let column = |c| rows.iter().map(|&i| target(&y.values[i], c)).collect_vec();
        Ok(Self {
            x: if rows.len() == x.nrows() { x.by_rows() } else { x.by_rows().select_rows(&rows) },
            weights: vector::scaled(rows.len() as f64 / vector::sum(&weights), &weights),
            targets: (0..functions).map(column).collect(),
        })
    }

    pub fn rows(&self) -> usize {
        self.weights.len()
    }

    /// Some of the rows, with their weights as they are.
    pub fn select(&self, rows: &[usize]) -> Training<'static> {
        Training {
            x: self.x.select_rows(rows),
            weights: vector::gather(&self.weights, rows),
            targets: self.targets.iter().map(|y| vector::gather(y, rows)).collect(),
        }
    }
}

/// The mean of some values under their weights.
pub(crate) fn mean(values: &[f64], weights: &[f64]) -> f64 {
    vector::dot(values, weights) / vector::sum(weights)
}
