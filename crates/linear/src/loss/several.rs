//! The squares of several targets, with a score for each.

use dualfit_matrix::vector;
use itertools::izip;

use super::{Expansion, RowLoss};

/// ℓ = ‖f‖²/2, for so many scores from which their targets have been taken.
pub(crate) struct SeveralSquares(pub usize);

impl RowLoss for SeveralSquares {
    fn expand(&self, y: &[f64], f: &[f64], to: &mut Expansion) {
        let [values, slopes, curvatures] = to.resize(y.len(), f.len());
        // The loss is its own conjugate.
        self.conjugates(y, f, values);
        slopes.copy_from_slice(f);
        curvatures.fill(1.0);
    }

    fn conjugates(&self, _: &[f64], u: &[f64], out: &mut [f64]) {
        izip!(out, u.chunks_exact(self.0)).for_each(|(out, u)| *out = 0.5 * vector::dot(u, u));
    }
}
