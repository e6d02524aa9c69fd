//! The discriminants gₖ(x) of many rows.

use std::f64::consts::TAU;
use std::ops::Range;

use dualfit_matrix::compensated::Sum;
use dualfit_matrix::factor::solve_lower;
use dualfit_matrix::{Mat, MatRef, Matrix, MatrixView, Row, RowMatrix, vector};
use rayon::prelude::*;

use crate::Error;
use crate::model::Densities;
use crate::spread::Spread;

/// Enough rows for a triangular solve to run at full speed, and few enough to stay in cache.
const PANEL: usize = 256;

/// One class's discriminant, in the form that is quickest to evaluate. Each measures x from a
/// mean before it multiplies, so that a large offset cancels nothing.
#[derive(Debug)]
#[allow(missing_docs, reason = "the fields are the symbols of each formula")]
pub enum Form<'a> {
    /// wᵀ(x − μ₀), which leaves out the quadratic term that all classes share.
    Linear { w: Vec<f64> },
    /// −½ Σⱼ pⱼ (xⱼ − μⱼ)², where p is 0 in the columns left out. `origin` is the sum at x = 0.
    Diagonal { precisions: Vec<f64>, origin: Sum },
    /// −½ ‖L⁻¹(x − μ)‖².
    Full { lower: MatRef<'a, f64> },
}

impl Densities {
    /// ln P(class | x), with a column for each class.
    pub(crate) fn log_posteriors(&self, x: MatrixView) -> Result<Matrix, Error> {
        self.scores(x, true, |g| {
            let most = g[vector::argmax(g)];
            let total = g.iter().map(|g| (g - most).exp()).sum::<f64>().ln();
            g.iter_mut().for_each(|g| *g = (*g - most) - total);
        })
    }

    /// ln P(class, x), with a column for each class.
    pub(crate) fn log_joint(&self, x: MatrixView) -> Result<Matrix, Error> {
        let constant = self.parameters.columns.len() as f64 * TAU.ln() / 2.0;
        self.scores(x, false, |g| g.iter_mut().for_each(|g| *g -= constant))
    }

    /// What `finish` makes of each row's discriminants, which if `relative` may lack a common term.
    fn scores(
        &self,
        x: MatrixView,
        relative: bool,
        finish: impl Fn(&mut [f64]) + Sync,
    ) -> Result<Matrix, Error> {
        x.expect_features(self.parameters.means.ncols())?;
        let (x, classes) = (x.by_rows(), self.classes());
        let forms: Vec<_> = (0..classes).map(|k| self.form(k, relative)).collect();
        let mut scores = vec![0.0; x.nrows() * classes];
        scores.par_chunks_mut(PANEL * classes).enumerate().for_each(|(p, scores)| {
            let rows = p * PANEL..p * PANEL + scores.len() / classes;
            for (k, (constant, form)) in forms.iter().enumerate() {
                let column = scores[k..].iter_mut().step_by(classes);
                let values = self.evaluate(k, form, &x, rows.clone());
                column.zip(values).for_each(|(score, value)| *score = constant + value);
            }
            scores.chunks_mut(classes).for_each(&finish);
        });
        Matrix::dense(x.nrows(), classes, scores).map_err(|_| Error::Overflow)
    }

    fn mean(&self, class: usize) -> &[f64] {
        self.parameters.means.row(class).values()
    }

    /// Values for the columns in use, among zeros for the others.
    pub(crate) fn widen(&self, values: impl IntoIterator<Item = f64>) -> Vec<f64> {
        let mut wide = vec![0.0; self.parameters.means.ncols()];
        self.parameters.columns.iter().zip(values).for_each(|(&j, value)| wide[j] = value);
        wide
    }

    /// A class's constant term, and the rest of its discriminant.
    pub(crate) fn form(&self, k: usize, relative: bool) -> (f64, Form<'_>) {
        match self.spread(k) {
            Spread::Diagonal(variances) => {
                let (precisions, mut origin) =
                    (self.widen(variances.iter().map(|v| v.recip())), Sum::default());
                self.mean(k).iter().zip(&precisions).for_each(|(m, p)| origin.add(m * m * p));
                (self.peak(k), Form::Diagonal { precisions, origin })
            }
            spread if relative && self.parameters.covariance.is_shared() => {
                let offset = self.mean_from(k, self.mean(0));
                let w = spread.solve(&offset);
                (self.peak(k) - vector::dot(&w, &offset) / 2.0, Form::Linear { w })
            }
            Spread::Full(factor) => (self.peak(k), Form::Full { lower: factor.lower() }),
        }
    }

    fn evaluate(&self, k: usize, form: &Form, x: &RowMatrix, rows: Range<usize>) -> Vec<f64> {
        let (columns, mut dense) = (&self.parameters.columns, Vec::new());
        let mut centre = |i: usize, mean: &[f64], centred: &mut [f64]| {
            let row = match x.row(i) {
                Row::Dense(row) => row,
                sparse => {
                    dense = vec![0.0; mean.len()];
                    sparse.add_to(1.0, &mut dense);
                    &dense
                }
            };
            centred.iter_mut().zip(columns).for_each(|(to, &j)| *to = row[j] - mean[j]);
        };
        match form {
            Form::Linear { w } => {
                let mut centred = vec![0.0; w.len()];
                let score = |i| {
                    centre(i, self.mean(0), &mut centred);
                    vector::dot(w, &centred)
                };
                rows.map(score).collect()
            }
            Form::Diagonal { precisions, origin } => {
                rows.map(|i| -distance(x.row(i), self.mean(k), precisions, *origin) / 2.0).collect()
            }
            Form::Full { lower } => {
                let mut panel = Mat::zeros(columns.len(), rows.len());
                rows.enumerate()
                    .for_each(|(n, i)| centre(i, self.mean(k), panel.col_as_slice_mut(n)));
                solve_lower(*lower, panel.as_mut());
                let columns = (0..panel.ncols()).map(|n| panel.col_as_slice(n));
                columns.map(|z| -vector::dot(z, z) / 2.0).collect()
            }
        }
    }
}

/// Σⱼ pⱼ (xⱼ − μⱼ)². A sparse row exchanges the terms of its entries in the sum for x = 0, in
/// doubled precision because those terms can be huge.
fn distance(row: Row, mean: &[f64], precisions: &[f64], mut origin: Sum) -> f64 {
    if let Row::Dense(x) = row {
        return x.iter().zip(mean).zip(precisions).map(|((x, m), p)| (x - m) * (x - m) * p).sum();
    }
    for (j, x) in row.iter() {
        let (m, p) = (mean[j], precisions[j]);
        origin.add(-(m * m * p));
        origin.add((x - m) * (x - m) * p);
    }
    origin.value()
}
