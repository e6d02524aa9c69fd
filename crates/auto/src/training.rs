//! The rows that count, as every member sees them.

use dualfit_matrix::{MatrixView, RowMatrix, Targets, vector};
use itertools::Itertools;

use crate::{Result, copies};

/// Of the largest weight. The reciprocal of a smaller one could overflow.
const LIGHTEST: f64 = 1e-30;

/// Each function of a model estimates the mean of one target: a number, or a class's indicator.
pub(crate) struct Training<'a> {
    /// The rows of positive weight, without their [`copies`].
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
        let rows = (0..x.nrows()).filter(|&i| y.weight(i) > 0.0).collect_vec();
        let column = |c| rows.iter().map(|&i| target(&y.values[i], c)).collect_vec();
        let mut data = Self {
            x: if rows.len() == x.nrows() { x.by_rows() } else { x.by_rows().select_rows(&rows) },
            weights: rows.iter().map(|&i| (y.weight(i) / largest).max(LIGHTEST)).collect(),
            targets: (0..functions).map(column).collect(),
        };
        let same = |i: usize, l: usize| data.targets.iter().all(|y| y[i] == y[l]);
        if let Some(first) = copies(data.x.view(), same) {
            for (i, l) in first.into_iter().enumerate().filter(|&(i, l)| i != l && same(i, l)) {
                let weight = std::mem::take(&mut data.weights[i]);
                data.weights[l] += weight;
            }
            data = data.select(&vector::support(&data.weights));
        }
        data.weights =
            vector::scaled(data.rows() as f64 / vector::sum(&data.weights), &data.weights);
        Ok(data)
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
