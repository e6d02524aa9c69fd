//! Assembling sparse matrices, and factorising symmetric ones.

use dualfit_matrix::{Mat, Matrix, Row, RowMatrix};
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::sparse::linalg::cholesky::supernodal::SupernodalLdltRef;
use faer::sparse::linalg::cholesky::{
    LdltRef, SymbolicCholesky, SymbolicCholeskyRaw, factorize_symbolic_cholesky,
};
use faer::sparse::{SparseColMatRef, SymbolicSparseColMatRef};
use faer::{ColMut, Conj, Par, Side};

use crate::QpError;
use crate::qp::check_memory;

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
    Matrix::csr(columns, offsets, indices, values).map_err(|_| QpError::Overflow)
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

/// M = L D Lᵀ in a fill-reducing order, for a symmetric M whose diagonal changes.
///
/// There is no pivoting. The factors exist in any order if M is quasi-definite (Vanderbei, 1995).
pub(crate) struct Ldl {
    /// The lower triangle by columns, each starting with its diagonal entry.
    offsets: Vec<usize>,
    indices: Vec<usize>,
    values: Vec<f64>,
    symbolic: SymbolicCholesky<usize>,
    factors: Vec<f64>,
}

impl Ldl {
    /// Analyses the matrix with these columns, reading the entries below the diagonal.
    pub fn new<C: IntoIterator<Item = (usize, f64)>>(
        columns: impl IntoIterator<Item = C>,
        memory: usize,
    ) -> Result<Self, QpError> {
        let (mut offsets, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
        for (j, column) in columns.into_iter().enumerate() {
            let below = column.into_iter().filter(|&(i, value)| i > j && value != 0.0);
            for (i, value) in [(j, 0.0)].into_iter().chain(below) {
                indices.push(i);
                values.push(value);
            }
            offsets.push(values.len());
        }
        let (order, settings) = Default::default();
        let symbolic =
            factorize_symbolic_cholesky(pattern(&offsets, &indices), Side::Lower, order, settings)
                .map_err(|_| QpError::Overflow)?;
        check_memory("the sparse factorisation", symbolic.len_val(), memory)?;
        let factors = vec![0.0; symbolic.len_val()];
        Ok(Self { offsets, indices, values, symbolic, factors })
    }

    /// Factorises with this diagonal, and tells whether each pivot has the sign that it should:
    /// positive for the first `positive` rows and negative for the rest.
    pub fn factorise(&mut self, diagonal: impl Fn(usize) -> f64, positive: usize) -> bool {
        (0..self.symbolic.nrows()).for_each(|j| self.values[self.offsets[j]] = diagonal(j));
        let scratch =
            self.symbolic.factorize_numeric_ldlt_scratch::<f64>(Par::Seq, Default::default());
        let done = self.symbolic.factorize_numeric_ldlt(
            &mut self.factors,
            SparseColMatRef::new(pattern(&self.offsets, &self.indices), &self.values),
            Side::Lower,
            Default::default(),
            Par::Seq,
            MemStack::new(&mut MemBuffer::new(scratch)),
            Default::default(),
        );
        let row = |k: usize| self.symbolic.perm().map_or(k, |order| order.arrays().0[k]);
        let right =
            |(k, &pivot): (usize, &f64)| if row(k) < positive { pivot > 0.0 } else { pivot < 0.0 };
        done.is_ok() && self.pivots().iter().enumerate().all(right)
    }

    /// D, in the order of elimination. faer keeps it in place of L's unit diagonal.
    fn pivots(&self) -> Vec<f64> {
        match self.symbolic.raw() {
            SymbolicCholeskyRaw::Simplicial(l) => {
                l.col_ptr()[..l.nrows()].iter().map(|&first| self.factors[first]).collect()
            }
            SymbolicCholeskyRaw::Supernodal(l) => (0..l.n_supernodes())
                .map(|s| SupernodalLdltRef::new(l, &self.factors).supernode(s).val())
                .flat_map(|block| (0..block.ncols()).map(move |k| block[(k, k)]))
                .collect(),
        }
    }

    /// b ← M⁻¹ b.
    pub fn solve(&self, b: &mut [f64]) {
        let scratch = self.symbolic.solve_in_place_scratch::<f64>(1, Par::Seq);
        LdltRef::new(&self.symbolic, &self.factors).solve_in_place_with_conj(
            Conj::No,
            ColMut::from_slice_mut(b).as_mat_mut(),
            Par::Seq,
            MemStack::new(&mut MemBuffer::new(scratch)),
        );
    }
}

fn pattern<'a>(offsets: &'a [usize], indices: &'a [usize]) -> SymbolicSparseColMatRef<'a, usize> {
    let n = offsets.len() - 1;
    SymbolicSparseColMatRef::new_checked(n, n, offsets, None, indices)
}
