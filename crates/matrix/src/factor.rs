//! Dense factorisations, with the same bits at any thread count.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{self as llt, LltError};
use faer::linalg::{evd, svd, triangular_solve};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{ColMut, Mat, MatMut, MatRef, Par};

use crate::dense::{add_outer_lower, half};

/// Blocks up to this order are factorised or solved on one thread.
const BLOCK: usize = 256;

/// A matrix was not positive definite, to working precision.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the matrix is not positive definite: pivot {pivot} is not positive")]
pub struct NotPositiveDefinite {
    /// The first pivot that was not positive.
    pub pivot: usize,
}

/// An iterative decomposition failed, which takes values that overflow or are not numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("a matrix decomposition did not converge; the data may be too large in magnitude")]
pub struct NoConvergence;

/// A = L Lᵀ.
#[derive(Debug, Clone)]
pub struct Cholesky(Mat<f64>);

impl Cholesky {
    /// Factorises in place, reading the lower triangle.
    pub fn new(mut a: Mat<f64>) -> Result<Self, NotPositiveDefinite> {
        cholesky_in_place(a.as_mut())?;
        (1..a.ncols()).for_each(|j| a.col_as_slice_mut(j)[..j].fill(0.0));
        Ok(Self(a))
    }

    /// L.
    pub fn lower(&self) -> MatRef<'_, f64> {
        self.0.as_ref()
    }

    /// b ← A⁻¹ b.
    pub fn solve(&self, b: &mut [f64]) {
        self.solve_columns(ColMut::from_slice_mut(b).as_mat_mut());
    }

    /// B ← A⁻¹ B.
    pub fn solve_columns(&self, mut b: MatMut<'_, f64>) {
        solve_lower(self.lower(), b.rb_mut());
        solve_upper(self.lower().transpose(), b);
    }

    /// ln det A.
    pub fn log_determinant(&self) -> f64 {
        2.0 * (0..self.0.nrows()).map(|i| self.0[(i, i)].ln()).sum::<f64>()
    }
}

/// Overwrites the lower triangle of A with L, for a caller that reuses its memory.
pub fn cholesky_in_place(a: MatMut<'_, f64>) -> Result<(), NotPositiveDefinite> {
    let n = a.nrows();
    if n <= BLOCK {
        let scratch = llt::cholesky_in_place_scratch::<f64>(n, Par::Seq, Default::default());
        let mut memory = MemBuffer::new(scratch);
        let stack = MemStack::new(&mut memory);
        return llt::cholesky_in_place(a, Default::default(), Par::Seq, stack, Default::default())
            .map(drop)
            .map_err(|LltError::NonPositivePivot { index }| NotPositiveDefinite { pivot: index });
    }
    let (mut a00, _, mut a10, mut a11) = a.split_at_mut(half(n), half(n));
    cholesky_in_place(a00.rb_mut())?;
    solve_lower(a00.rb(), a10.rb_mut().transpose_mut());
    add_outer_lower(a11.rb_mut(), -1.0, a10.rb());
    cholesky_in_place(a11).map_err(|error| NotPositiveDefinite { pivot: half(n) + error.pivot })
}

/// B ← L⁻¹ B, reading the lower triangle of L.
pub fn solve_lower(l: MatRef<'_, f64>, b: MatMut<'_, f64>) {
    if b.ncols() <= BLOCK {
        return triangular_solve::solve_lower_triangular_in_place(l, b, Par::Seq);
    }
    let middle = half(b.ncols());
    let (left, right) = b.split_at_col_mut(middle);
    rayon::join(|| solve_lower(l, left), || solve_lower(l, right));
}

/// B ← U⁻¹ B, reading the upper triangle of U.
pub fn solve_upper(u: MatRef<'_, f64>, b: MatMut<'_, f64>) {
    solve_lower(u.reverse_rows_and_cols(), b.reverse_rows_mut());
}

/// A = V diag(λ) Vᵀ for a symmetric A.
#[derive(Debug, Clone)]
pub struct Eigen {
    /// λ, rising.
    pub values: Vec<f64>,
    /// V, an orthonormal eigenvector in each column.
    pub vectors: Mat<f64>,
}

impl Eigen {
    /// Decomposes A, reading its lower triangle.
    pub fn new(a: MatRef<'_, f64>) -> Result<Self, NoConvergence> {
        let n = a.nrows();
        let (mut values, mut vectors) = (vec![0.0; n], Mat::zeros(n, n));
        let wanted = evd::ComputeEigenvectors::Yes;
        let scratch = evd::self_adjoint_evd_scratch::<f64>(n, wanted, Par::Seq, Default::default());
        evd::self_adjoint_evd(
            a,
            ColMut::from_slice_mut(&mut values).as_diagonal_mut(),
            Some(vectors.as_mut()),
            Par::Seq,
            MemStack::new(&mut MemBuffer::new(scratch)),
            Default::default(),
        )
        .map_err(|_| NoConvergence)?;
        Ok(Self { values, vectors })
    }
}

/// The thin singular value decomposition A = U diag(σ) Vᵀ.
#[derive(Debug, Clone)]
pub struct Svd {
    /// U.
    pub left: Mat<f64>,
    /// σ, falling.
    pub values: Vec<f64>,
    /// V.
    pub right: Mat<f64>,
}

impl Svd {
    /// Decomposes A.
    pub fn new(a: MatRef<'_, f64>) -> Result<Self, NoConvergence> {
        let (m, n) = a.shape();
        let k = m.min(n);
        let (mut left, mut values, mut right) = (Mat::zeros(m, k), vec![0.0; k], Mat::zeros(n, k));
        let thin = svd::ComputeSvdVectors::Thin;
        let scratch = svd::svd_scratch::<f64>(m, n, thin, thin, Par::Seq, Default::default());
        svd::svd(
            a,
            ColMut::from_slice_mut(&mut values).as_diagonal_mut(),
            Some(left.as_mut()),
            Some(right.as_mut()),
            Par::Seq,
            MemStack::new(&mut MemBuffer::new(scratch)),
            Default::default(),
        )
        .map_err(|_| NoConvergence)?;
        Ok(Self { left, values, right })
    }
}
