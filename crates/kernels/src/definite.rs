//! Whether a symmetric matrix is a Gram matrix, and of which vectors.

use dualfit_matrix::factor::{Cholesky, Eigen};
use dualfit_matrix::{Mat, MatRef, Matrix, MatrixView, RowMatrix, vector};

use crate::Error;
use crate::features::check_size;

/// Entries that differ by less than this share of the largest count as equal. It admits a matrix
/// that was computed in another order of operations on each side of its diagonal.
const ASYMMETRY: f64 = 1e-10;

/// Rounding n² entries and factorising them moves an eigenvalue by about this much.
fn rounding(gram: MatRef<'_, f64>) -> f64 {
    (4.0 * gram.nrows() as f64 * f64::EPSILON * gram.norm_max()).max(f64::MIN_POSITIVE)
}

/// Whether no eigenvalue of a symmetric matrix is below −4nε max|Kᵢⱼ|, which is as near to zero
/// as rounding can tell. It takes one Cholesky factorisation.
pub fn is_positive_semidefinite(gram: MatrixView<'_>) -> Result<bool, Error> {
    let mut gram = symmetric(gram)?;
    let shift = rounding(gram.as_ref());
    (0..gram.nrows()).for_each(|i| gram[(i, i)] += shift);
    Ok(Cholesky::new(gram).is_ok())
}

/// Vectors φᵢ, one in each row, with φᵢᵀφⱼ = Kᵢⱼ (Naasen 2024, Proposition 5.3).
///
/// From K = P E Pᵀ they are the rows of P E^½, with one column for each eigenvalue that is not
/// zero, the largest first.
pub fn feature_map_of(gram: MatrixView<'_>) -> Result<Matrix, Error> {
    let gram = symmetric(gram)?;
    let (n, zero) = (gram.nrows(), rounding(gram.as_ref()));
    let Eigen { values, vectors } = Eigen::new(gram.as_ref())?;
    if let Some(&eigenvalue) = values.first().filter(|&&least| least < -zero) {
        return Err(Error::Indefinite { eigenvalue });
    }
    let kept: Vec<_> = (0..n).rev().take_while(|&k| values[k] > zero).collect();
    let entry = |i, k: usize| vectors[(i, k)] * values[k].sqrt();
    let map = (0..n).flat_map(|i| kept.iter().map(move |&k| entry(i, k))).collect();
    Ok(Matrix::dense(n, kept.len(), map)?)
}

fn symmetric(gram: MatrixView<'_>) -> Result<Mat<f64>, Error> {
    check_size(gram.nrows(), gram.ncols())?;
    let rows = gram.by_rows();
    let rows = if rows.is_sparse() { rows.to_dense() } else { rows };
    check_symmetric(&rows)?;
    Ok(MatRef::from_column_major_slice(rows.values(), rows.nrows(), rows.nrows()).to_owned())
}

/// Refuses a dense matrix that is not square and symmetric.
pub(crate) fn check_symmetric(gram: &RowMatrix<'_>) -> Result<(), Error> {
    let (n, values) = (gram.nrows(), gram.values());
    if gram.ncols() != n {
        return Err(Error::NotSquare { rows: n, columns: gram.ncols() });
    }
    let slack = ASYMMETRY * vector::norm_max(values);
    let mut entries = (0..n).flat_map(|i| (0..i).map(move |j| (i, j)));
    let differing = entries.find(|(i, j)| (values[i * n + j] - values[j * n + i]).abs() > slack);
    differing.map_or(Ok(()), |(row, column)| Err(Error::NotSymmetric { row, column }))
}
