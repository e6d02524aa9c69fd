//! Products of some dense or sparse rows with a few columns.

use std::ops::Range;

use dualfit_matrix::dense::add_product_serial;
use dualfit_matrix::{MatMut, MatRef, RowMatrix, vectorised};

/// A few rows P. Its products take and give matrices of b columns, row after row.
pub(super) enum Panel<'a> {
    Dense(MatRef<'a, f64>),
    Sparse(&'a RowMatrix<'a>, Range<usize>),
}

impl Panel<'_> {
    /// Y += PV.
    pub fn times(&self, v: &[f64], y: &mut [f64], b: usize) {
        match self {
            Self::Dense(p) => add_dense(*p, v, y, b),
            Self::Sparse(x, rows) => vectorised!(for (i, y) in rows.clone().zip(y.chunks_mut(b)) {
                for (j, x) in x.row(i).iter() {
                    add(x, &v[j * b..][..b], y);
                }
            }),
        }
    }

    /// V += PᵀY.
    pub fn transposed_times(&self, y: &[f64], v: &mut [f64], b: usize) {
        match self {
            Self::Dense(p) => add_dense(p.transpose(), y, v, b),
            Self::Sparse(x, rows) => vectorised!(for (i, y) in rows.clone().zip(y.chunks(b)) {
                for (j, x) in x.row(i).iter() {
                    add(x, y, &mut v[j * b..][..b]);
                }
            }),
        }
    }
}

/// Y += AV, as Yᵀ += VᵀAᵀ, in which faer does not copy A.
fn add_dense(a: MatRef<f64>, v: &[f64], y: &mut [f64], b: usize) {
    let y = MatMut::from_column_major_slice_mut(y, b, a.nrows());
    add_product_serial(y, 1.0, MatRef::from_column_major_slice(v, b, a.ncols()), a.transpose());
}

/// y += a · x, for rows of a register or two.
#[inline(always)]
pub(super) fn add(a: f64, x: &[f64], y: &mut [f64]) {
    let ((x, x_rest), (y, y_rest)) = (x.as_chunks::<8>(), y.as_chunks_mut::<8>());
    for (y, x) in y.iter_mut().zip(x) {
        *y = std::array::from_fn(|k| y[k] + a * x[k]);
    }
    y_rest.iter_mut().zip(x_rest).for_each(|(y, x)| *y += a * x);
}
