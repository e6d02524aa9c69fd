//! Assembling and reading sparse matrices.

use dualfit_matrix::{Mat, Matrix, Row, RowMatrix};

use crate::QpError;

/// The matrix with these rows, each a list of `(column, value)` in rising order.
pub(crate) fn assemble<R: IntoIterator<Item = (usize, f64)>>(
    columns: usize,
    rows: impl IntoIterator<Item = R>,
) -> Result<Matrix, QpError> {
    let (mut offsets, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
    for row in rows {
        for (j, value) in row.into_iter().filter(|&(_, value)| value != 0.0) {
            indices.push(j as u32);
            values.push(value);
        }
        offsets.push(values.len());
    }
    Ok(Matrix::csr(columns, offsets, indices, values)?)
}

/// The zero matrix.
pub(crate) fn zeros(rows: usize, columns: usize) -> Matrix {
    Matrix::csr(columns, vec![0; rows + 1], Vec::new(), Vec::new()).expect("it stores nothing")
}

/// The entries of a row, moved `by` columns to the right.
pub(crate) fn shifted(row: Row<'_>, by: usize) -> impl Iterator<Item = (usize, f64)> {
    row.iter().map(move |(j, value)| (j + by, value))
}

/// Entry `j` of a row.
pub(crate) fn entry(row: Row<'_>, j: usize) -> f64 {
    match row {
        Row::Dense(values) => values[j],
        Row::Sparse(indices, values) => {
            indices.binary_search(&(j as u32)).map_or(0.0, |k| values[k])
        }
    }
}

/// Whether dense arithmetic is the faster for this matrix, however it is stored. It runs some ten
/// times as many operations a second, and factors fill in.
pub(crate) fn is_filled(x: &RowMatrix<'_>) -> bool {
    10 * x.values().iter().filter(|&&value| value != 0.0).count() >= x.nrows() * x.ncols()
}

/// A dense copy of a symmetric matrix, with `shift` added to its diagonal.
pub(crate) fn dense_symmetric(x: &RowMatrix<'_>, shift: impl Fn(usize) -> f64) -> Mat<f64> {
    let mut dense = Mat::zeros(x.nrows(), x.nrows());
    for (j, row) in x.rows().enumerate() {
        row.add_to(1.0, dense.col_as_slice_mut(j));
        dense[(j, j)] += shift(j);
    }
    dense
}
