//! The centres, and the features that they give every row.

use std::sync::OnceLock;

use dualfit_kernels::{Columns, Points};
use dualfit_matrix::factor::{Cholesky, solve_lower, solve_upper};
use dualfit_matrix::{Mat, MatMut, Monitor, vector, zeroed};
use dualfit_opt_core::Control;

use crate::{Error, Result, pivots};

/// The matrices of the centres' order that a fit holds at once.
const MATRICES: usize = 8;
/// Reading a kernel value from memory takes as long as this many multiply-adds.
const READ_COST: f64 = 64.0;

/// Z = K(rows, centres) L⁻ᵀ, for which K − ZZᵀ is positive semidefinite. Any number of problems on
/// any of the points can share it.
#[derive(Debug)]
pub struct Factor<'a> {
    pub(crate) points: &'a Points<'a>,
    pub(crate) centres: Vec<usize>,
    pub(crate) packed: Columns<'a>,
    pub(crate) lower: Mat<f64>,
    /// The trace of the inverse of the centres' Gram matrix, scaled to a unit diagonal.
    pub(crate) growth: f64,
    /// The kernel values of the first points, where they are dearer to compute than to read.
    pub(crate) stored: Vec<f64>,
    /// Each point's leverage and its luck in a draw, once a Hessian has had to be sampled.
    pub(crate) odds: OnceLock<Vec<[f64; 2]>>,
}

impl<'a> Factor<'a> {
    /// Chooses centres among `rows`: `most` of them, or fewer if those span the others but for
    /// rounding. The kernel has to be positive semidefinite.
    pub fn choose(
        points: &'a Points<'a>,
        rows: &[usize],
        most: usize,
        control: &Control,
    ) -> Result<Self> {
        Self::choose_until(points, rows, most, 0.0, control)
    }

    /// The same, but it also stops once the centres leave no more than a `share` of the diagonal.
    pub fn choose_until(
        points: &'a Points<'a>,
        rows: &[usize],
        most: usize,
        share: f64,
        control: &Control,
    ) -> Result<Self> {
        dualfit_linear::check_setting("centres", most as f64, most > 0, "at least 1")?;
        let (most, monitor) = (most.min(rows.len()).max(1), control.monitor());
        monitor.reserve(
            "a model on so many centres, in place of fewer,",
            (MATRICES * most).saturating_mul(most),
        )?;
        let mut factor =
            Self::on(points, pivots::choose(points, rows, most, share, control)?, &monitor)?;
        if points.cost() > READ_COST {
            let m = factor.centres.len();
            let room = (control.memory / size_of::<f64>() - MATRICES * m * m) / 4 * 3;
            let first = Vec::from_iter(0..points.count().min(room / m.max(1)));
            factor.stored = zeroed(first.len() * m);
            points.fill_block(&first, &factor.centres, &mut factor.stored, &monitor)?;
        }
        Ok(factor)
    }

    /// The most centres that [`choose`](Self::choose) takes in so many bytes.
    pub fn capacity(memory: usize) -> usize {
        (memory / size_of::<f64>() / MATRICES).isqrt()
    }

    /// The factor of a model's own centres.
    pub fn on(points: &'a Points<'a>, centres: Vec<usize>, monitor: &Monitor) -> Result<Self> {
        if !centres.is_sorted_by(|a, b| a < b) || centres.last() >= Some(&points.count()) {
            return Err(Error::Mismatch("its centres are not rising rows of the data"));
        }
        let lower = Cholesky::new_with(pivots::gram(points, &centres, monitor)?, monitor)?;
        let lower = lower.map_err(|_| Error::Mismatch("its centres are dependent"))?.into_lower();
        let growth = pivots::growths(points, &centres, lower.as_ref()).pop().unwrap_or(0.0);
        let (packed, stored, odds) = (points.columns(&centres), Vec::new(), OnceLock::new());
        Ok(Self { points, centres, packed, lower, growth, stored, odds })
    }

    /// The centres, rising.
    pub fn centres(&self) -> &[usize] {
        &self.centres
    }

    /// The weights on the centres of the function nearest to Σ `terms[r]` · k(x at `rows[r]`, ·).
    pub fn project(&self, rows: &[usize], terms: &[f64]) -> Vec<f64> {
        if rows == self.centres {
            return terms.to_vec();
        }
        let mut values = self.points.combination(rows, terms, &self.centres);
        self.whiten(&mut values);
        self.unwhiten(&mut values);
        values
    }

    /// The mean share of k(x, x) that the centres leave unexplained, on a sample of `rows`.
    pub fn remainder(&self, rows: &[usize]) -> f64 {
        const SAMPLE: usize = 256;
        let sample = Vec::from_iter(rows.iter().copied().step_by(rows.len() / SAMPLE + 1));
        let (order, mut z) = (self.order(), vec![0.0; sample.len() * self.order()]);
        self.write_features(&sample, 0.0, &mut z);
        let whole: f64 = sample.iter().map(|&i| self.points.diagonal(i)).sum();
        1.0 - z.chunks(order).map(|z| vector::dot(z, z)).sum::<f64>() / whole
    }

    /// The variables of one function: its intercept, and then a coefficient for each feature.
    pub(crate) fn order(&self) -> usize {
        self.centres.len() + 1
    }

    /// The multiply-adds of a kernel value, on average.
    pub(crate) fn cost(&self) -> f64 {
        let held =
            self.stored.len() as f64 / (self.points.count() * self.centres.len()).max(1) as f64;
        held * READ_COST + (1.0 - held) * self.points.cost()
    }

    /// v ← L⁻¹v, from values at the centres to features.
    pub(crate) fn whiten(&self, v: &mut [f64]) {
        solve_lower(self.lower.as_ref(), self.columns(v));
    }

    /// w ← L⁻ᵀw, from coefficients of features to weights on the centres.
    pub(crate) fn unwhiten(&self, w: &mut [f64]) {
        solve_upper(self.lower.transpose(), self.columns(w));
    }

    /// w = Lᵀa, the reverse.
    pub(crate) fn coefficients(&self, weights: &[f64]) -> Vec<f64> {
        (0..weights.len())
            .map(|j| vector::dot(&self.lower.col_as_slice(j)[j..], &weights[j..]))
            .collect()
    }

    fn columns<'v>(&self, values: &'v mut [f64]) -> MatMut<'v, f64> {
        let (m, count) = (self.centres.len(), values.len() / self.centres.len().max(1));
        MatMut::from_column_major_slice_mut(values, m, count)
    }
}
