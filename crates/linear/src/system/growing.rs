//! A Cholesky factor that gains and loses rows and columns.

use dualfit_matrix::factor::{cholesky_in_place_metered, solve_lower};
use dualfit_matrix::{Mat, Monitor, Stopped, dense, vector, vectorised};
use itertools::izip;

/// L with LLᵀ = H, in the leading corner of a larger matrix.
pub(crate) struct Growing {
    pub lower: Mat<f64>,
    pub order: usize,
}

impl Growing {
    /// Extends H by the given last columns, which reach down to its new last row, unless it would no
    /// longer be positive definite. Says whether it did.
    pub fn append(&mut self, mut columns: Mat<f64>, monitor: &Monitor) -> Result<bool, Stopped> {
        let (old, new) = (self.order, columns.nrows());
        let (mut above, mut corner) = columns.as_mut().split_at_row_mut(old);
        solve_lower(self.lower.get(..old, ..old), above.as_mut());
        dense::add_outer_lower(corner.as_mut(), -1.0, above.as_ref().transpose());
        if cholesky_in_place_metered(corner.as_mut(), &monitor.meter())?.is_err() {
            return Ok(false);
        }
        if new > self.lower.nrows() {
            dense::enlarge(&mut self.lower, new + new / 4);
        }
        self.lower.get_mut(old..new, ..old).copy_from(above.as_ref().transpose());
        self.lower.get_mut(old..new, old..new).copy_from(corner);
        self.order = new;
        Ok(true)
    }

    /// Takes row and column `k` out of H: the later columns absorb column `k` by plane rotations.
    pub fn remove(&mut self, k: usize) {
        let n = self.order;
        (0..k).for_each(|j| self.lower.col_as_slice_mut(j).copy_within(k + 1..n, k));
        let (mut spare, mut column) = (self.lower.col_as_slice(k)[..n].to_vec(), vec![0.0; n]);
        for j in k + 1..n {
            column[j..].copy_from_slice(&self.lower.col_as_slice(j)[j..n]);
            let length = column[j].hypot(spare[j]);
            let (cos, sin) = (column[j] / length, spare[j] / length);
            let moved = &mut self.lower.col_as_slice_mut(j - 1)[j - 1..n - 1];
            vectorised!(for (moved, x, spare) in izip!(moved, &column[j..], &mut spare[j..]) {
                (*moved, *spare) = (cos * x + sin * *spare, cos * *spare - sin * x);
            });
        }
        self.order -= 1;
    }

    /// H⁻¹b.
    pub fn solve(&self, b: &[f64]) -> Vec<f64> {
        let (n, mut x) = (self.order, b.to_vec());
        let column = |j: usize| &self.lower.col_as_slice(j)[j..n];
        for j in (0..n).skip_while(|&j| b[j] == 0.0) {
            x[j] /= column(j)[0];
            vector::axpy(-x[j], &column(j)[1..], &mut x[j + 1..]);
        }
        for j in (0..n).rev() {
            x[j] = (x[j] - vector::dot(&column(j)[1..], &x[j + 1..])) / column(j)[0];
        }
        x
    }
}
