//! The inverses of T + αI for a tridiagonal T and many α.

use dualfit_matrix::{Mat, vectorised};
use itertools::izip;

/// For each α, T + αI = LDLᵀ, where L has ones on its diagonal and one diagonal below that.
pub(crate) struct Resolvents {
    /// In a column for each α: L's entry to the left of each one, and D⁻¹.
    multipliers: Mat<f64>,
    inverses: Mat<f64>,
}

impl Resolvents {
    /// From T's `diagonal`, and the entries that lie `beside` it.
    pub fn new(diagonal: &[f64], beside: &[f64], alphas: &[f64]) -> Self {
        let zeros = || Mat::zeros(diagonal.len(), alphas.len());
        let (mut multipliers, mut inverses) = (zeros(), zeros());
        for (k, alpha) in alphas.iter().enumerate() {
            let (mut left, mut inverse) = (0.0, 0.0);
            for (j, own, &below) in izip!(0.., diagonal, beside) {
                let multiplier = left * inverse;
                (left, inverse) = (below, 1.0 / (own + alpha - multiplier * left));
                (multipliers[(j, k)], inverses[(j, k)]) = (multiplier, inverse);
            }
        }
        Self { multipliers, inverses }
    }

    /// Whether every T + αI is positive definite.
    pub fn is_definite(&self) -> bool {
        self.inverses.col_iter().all(|own| own.iter().all(|&d| d > 0.0 && d.is_finite()))
    }

    /// (T + αI)⁻¹b for each column b, and within that for each α.
    pub fn solve(&self, b: &Mat<f64>) -> Mat<f64> {
        let (order, count) = self.inverses.shape();
        let mut x = Mat::zeros(order, b.ncols() * count);
        for k in 0..x.ncols() {
            let [l, d] = [&self.multipliers, &self.inverses].map(|all| all.col_as_slice(k % count));
            let (x, mut z, mut passed) = (x.col_as_slice_mut(k), 0.0, 0.0);
            for (x, b, l, d) in izip!(&mut *x, b.col_as_slice(k / count), l, d) {
                z = b - l * z;
                *x = z * d;
            }
            for (x, l) in izip!(x, l).rev() {
                *x -= passed;
                passed = l * *x;
            }
        }
        x
    }

    /// qᵀ(T + αI)⁻¹q for each row q, in a column for each α. Its terms are all positive.
    pub fn forms(&self, q: &Mat<f64>) -> Mat<f64> {
        /// Rows whose recurrences run side by side, in registers.
        const LANES: usize = 32;
        let ((order, count), n) = (self.inverses.shape(), q.nrows());
        let (mut forms, mut rows) = (Mat::zeros(n, count), vec![[0.0; LANES]; order]);
        vectorised!(for first in (0..n).step_by(LANES) {
            let height = LANES.min(n - first);
            for (j, own) in rows.iter_mut().enumerate() {
                own[..height].copy_from_slice(&q.col_as_slice(j)[first..][..height]);
            }
            for k in 0..count {
                let (mut z, mut sums) = ([0.0; LANES], [0.0; LANES]);
                let (l, d) = (self.multipliers.col_as_slice(k), self.inverses.col_as_slice(k));
                for (q, l, d) in izip!(&rows, l, d) {
                    for i in 0..LANES {
                        z[i] = q[i] - l * z[i];
                        sums[i] += z[i] * d * z[i];
                    }
                }
                forms.col_as_slice_mut(k)[first..][..height].copy_from_slice(&sums[..height]);
            }
        });
        forms
    }
}
