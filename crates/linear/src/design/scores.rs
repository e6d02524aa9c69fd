//! The values of fitted functions on new rows.

use dualfit_matrix::{MatMut, MatRef, RowMatrix, Storage, dense, zeroed};
use itertools::iproduct;
use rayon::prelude::*;

use super::kernels::{Lines, Panel};
use crate::{Error, Matrix, MatrixView, Result};

/// The stored values in a thread's task.
const TASK: usize = 1 << 16;

/// The values of functions that are laid out as a [`Solution`](crate::Solution)'s, with a column
/// for each.
pub fn scores(x: MatrixView<'_>, coefficients: &[f64], b: &[f64]) -> Result<Matrix> {
    Matrix::dense(x.nrows(), b.len(), values(x, coefficients, b)).map_err(|_| Error::Overflow)
}

/// The same row after row, where they may overflow.
pub fn values(x: MatrixView<'_>, coefficients: &[f64], b: &[f64]) -> Vec<f64> {
    let (n, d, k) = (x.nrows(), x.ncols(), b.len());
    let mut z = zeroed(n * k);
    match x.storage() {
        Storage::Dense(values) if k > 1 || x.as_row_major().is_none() => {
            let w = MatRef::from_row_major_slice(coefficients, k, d);
            let z = MatMut::from_column_major_slice_mut(&mut z, k, n);
            dense::add_product(z, 1.0, w, values.transpose());
        }
        _ if k == 1 => forward(&x.by_rows(), coefficients, 1, &mut z),
        // A pass takes the coefficients column by column, and a few values do not repay that copy.
        _ if x.stored() > 2 * d
            && let Ok(w) = MatrixView::row_major(k, d, coefficients) =>
        {
            forward(&x.by_rows(), w.transpose().by_rows().values(), k, &mut z);
        }
        _ => {
            let rows = x.by_rows();
            let dots =
                iproduct!(rows.rows(), 0..k).map(|(x, l)| x.dot(&coefficients[l * d..][..d]));
            z.iter_mut().zip(dots).for_each(|(z, dot)| *z = dot);
        }
    }
    match *b {
        [b] => z.iter_mut().for_each(|z| *z += b),
        _ => z.iter_mut().zip(b.iter().cycle()).for_each(|(z, b)| *z += b),
    }
    z
}

/// Z += XW, where Z and W hold `k` outputs side by side.
fn forward(x: &RowMatrix<'_>, w: &[f64], k: usize, z: &mut [f64]) {
    let (d, height) = (x.ncols(), 1 + TASK * x.nrows() / (x.values().len() + 1));
    z.par_chunks_mut(height * k.max(1)).enumerate().for_each(|(task, z)| {
        let (first, count) = (task * height, z.len() / k);
        let panel = if x.is_sparse() {
            Panel::Sparse(x, first..first + count)
        } else {
            Panel::Rows(Lines { values: &x.values()[first * d..], stride: d, count, length: d })
        };
        panel.forward(w, k, z);
    });
}
