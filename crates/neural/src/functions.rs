//! The perceptron's linear functions, their mistakes and their updates.

use dualfit_matrix::vector::norm_max;
use dualfit_matrix::{Row, RowMatrix, Targets};
use dualfit_opt_core::{Certificate, Kkt};

use crate::Error;

/// One linear function for two classes, and otherwise one per class.
#[derive(Clone)]
pub struct Functions {
    pub w: Vec<Vec<f64>>,
    pub b: Vec<f64>,
}

impl Functions {
    pub fn zero(outputs: usize, features: usize) -> Self {
        Self { w: vec![vec![0.0; features]; outputs], b: vec![0.0; outputs] }
    }

    /// The other class that scores highest, unless the row's own beats it.
    pub fn rival(&self, x: Row<'_>, own: usize) -> Option<usize> {
        let score = |class: usize| match (self.b.len(), class) {
            (1, 0) => 0.0,
            (1, _) => x.dot(&self.w[0]) + self.b[0],
            _ => x.dot(&self.w[class]) + self.b[class],
        };
        let others = (0..self.b.len().max(2)).filter(|&class| class != own);
        let (rival, highest) = others.map(|k| (k, score(k))).max_by(|a, b| a.1.total_cmp(&b.1))?;
        if score(own) > highest { None } else { Some(rival) }
    }

    pub fn update(
        &mut self,
        x: Row<'_>,
        (own, rival): (usize, usize),
        weight: f64,
        intercept: bool,
    ) {
        // Of two classes, the first has no function of its own.
        let first = usize::from(self.b.len() == 1);
        for (class, step) in [(own, weight), (rival, -weight)] {
            if let Some(output) = class.checked_sub(first) {
                x.add_to(step, &mut self.w[output]);
                self.b[output] += if intercept { step } else { 0.0 };
            }
        }
    }

    /// The rows that are mistakes, each with its rival class.
    pub fn wrong(
        &self,
        x: &RowMatrix,
        y: Targets<'_, usize>,
    ) -> impl Iterator<Item = (usize, usize)> {
        let present = (0..x.nrows()).filter(move |&i| y.weight(i) > 0.0);
        present.filter_map(move |i| Some((i, self.rival(x.row(i), y.values[i])?)))
    }

    pub fn certify(
        &self,
        x: &RowMatrix,
        y: Targets<'_, usize>,
        intercept: bool,
    ) -> Result<Certificate, Error> {
        let (mut wrong, mut updates) = (0.0, Self::zero(self.b.len(), x.ncols()));
        for (i, rival) in self.wrong(x, y) {
            wrong += y.weight(i);
            updates.update(x.row(i), (y.values[i], rival), y.weight(i), intercept);
        }
        let stationarity =
            updates.w.iter().map(|w| norm_max(w)).fold(norm_max(&updates.b), f64::max);
        if !(wrong + stationarity + norm_max(&self.b)).is_finite() {
            return Err(Error::Overflow);
        }
        Ok(Certificate::without_dual(wrong, Kkt { stationarity, ..Kkt::default() }))
    }
}
