//! Dense factorisations, with the same bits at any thread count.
//!
//! Each `new_with` keeps the limits of a [`Monitor`]. Its outer error is a limit, and its inner
//! result is that of `new`, to the bit.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{self as llt, LltError};
use faer::linalg::triangular_solve;
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{ColMut, Mat, MatMut, MatRef, Par};
use rayon::prelude::*;

use crate::dense::{add_outer_lower_metered, half, mirror_lower};
use crate::monitor::{both, unlimited};
pub use crate::spectral::{Eigen, NoConvergence, Svd};
pub use crate::tridiagonal::Tridiagonal;
use crate::{Meter, Monitor, Stopped, vector};

/// Blocks up to this order are factorised or solved on one thread.
const BLOCK: usize = 256;
/// The columns of an inverse that are found together.
const COLUMNS: usize = 64;
/// The pivot of a column that is set aside: so large that the column adds nothing to the later
/// ones, and small enough to leave no subnormal numbers.
const ASIDE: f64 = 1e50;
/// The order up to which a factorisation that sets columns aside goes column by column.
const LEAF: usize = 16;

/// A matrix was not positive definite, to working precision.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the matrix is not positive definite: pivot {pivot} is not positive")]
pub struct NotPositiveDefinite {
    /// The first pivot that was not positive.
    pub pivot: usize,
}

/// A = L Lᵀ.
#[derive(Debug, Clone)]
pub struct Cholesky(Mat<f64>);

impl Cholesky {
    /// Factorises in place, reading the lower triangle.
    pub fn new(a: Mat<f64>) -> Result<Self, NotPositiveDefinite> {
        unlimited(Self::metered(a, &Meter::default()))
    }

    /// The same, unless the monitor stops it. It needs no memory beyond A's.
    pub fn new_with(
        a: Mat<f64>,
        monitor: &Monitor,
    ) -> Result<Result<Self, NotPositiveDefinite>, Stopped> {
        Self::metered(a, &monitor.meter())
    }

    /// The same, as part of a larger job.
    pub fn metered(
        a: Mat<f64>,
        meter: &Meter<'_>,
    ) -> Result<Result<Self, NotPositiveDefinite>, Stopped> {
        Self::semidefinite(a, 0.0, meter)
    }

    /// The same for a matrix whose diagonal is at most about 1, and which may be singular. A column
    /// whose pivot is at most a positive `floor` is [set aside](Self::sets_aside): the later ones
    /// are factorised as if it were absent, and a solution is all but 0 there.
    pub fn semidefinite(
        mut a: Mat<f64>,
        floor: f64,
        meter: &Meter<'_>,
    ) -> Result<Result<Self, NotPositiveDefinite>, Stopped> {
        Ok(factorise(a.as_mut(), floor, meter)?.map(|()| {
            (1..a.ncols()).for_each(|j| a.col_as_slice_mut(j)[..j].fill(0.0));
            Self(a)
        }))
    }

    /// Whether [`semidefinite`](Self::semidefinite) found column j dependent on the earlier ones.
    pub fn sets_aside(&self, j: usize) -> bool {
        self.0[(j, j)] > 0.5 * ASIDE
    }

    /// L, without a copy.
    pub fn into_lower(self) -> Mat<f64> {
        self.0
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

    /// A⁻¹.
    pub fn inverse(&self) -> Mat<f64> {
        let n = self.0.nrows();
        let mut inverse = Mat::identity(n, n);
        // Rows and columns from j on of A⁻¹ = L⁻ᵀL⁻¹ depend on those of L alone.
        let blocks = blocks_of_columns(inverse.as_mut());
        blocks.into_par_iter().enumerate().for_each(|(k, block)| {
            let first = k * COLUMNS;
            let (rest, mut b) = (self.0.get(first.., first..), block.get_mut(first.., ..));
            solve_lower(rest, b.rb_mut());
            solve_upper(rest.transpose(), b);
        });
        mirror_lower(inverse.as_mut());
        inverse
    }

    /// ln det A.
    pub fn log_determinant(&self) -> f64 {
        2.0 * (0..self.0.nrows()).map(|i| self.0[(i, i)].ln()).sum::<f64>()
    }
}

/// Overwrites the lower triangle of A with L, for a caller that reuses its memory.
pub fn cholesky_in_place(a: MatMut<'_, f64>) -> Result<(), NotPositiveDefinite> {
    unlimited(cholesky_in_place_metered(a, &Meter::default()))
}

/// [`cholesky_in_place`] as part of a job that can be stopped.
pub fn cholesky_in_place_metered(
    a: MatMut<'_, f64>,
    meter: &Meter<'_>,
) -> Result<Result<(), NotPositiveDefinite>, Stopped> {
    factorise(a, 0.0, meter)
}

fn factorise(
    a: MatMut<'_, f64>,
    floor: f64,
    meter: &Meter<'_>,
) -> Result<Result<(), NotPositiveDefinite>, Stopped> {
    let n = a.nrows();
    if floor > 0.0 && n <= LEAF {
        return Ok(set_aside(a, floor));
    } else if floor == 0.0 && n <= BLOCK {
        meter.spend(n * n * n / 6)?;
        let scratch = llt::cholesky_in_place_scratch::<f64>(n, Par::Seq, Default::default());
        let mut memory = MemBuffer::new(scratch);
        let stack = MemStack::new(&mut memory);
        return Ok(llt::cholesky_in_place(
            a,
            Default::default(),
            Par::Seq,
            stack,
            Default::default(),
        )
        .map(drop)
        .map_err(|LltError::NonPositivePivot { index }| NotPositiveDefinite { pivot: index }));
    }
    let (mut a00, _, mut a10, mut a11) = a.split_at_mut(half(n), half(n));
    if let Err(error) = factorise(a00.rb_mut(), floor, meter)? {
        return Ok(Err(error));
    }
    solve_lower_metered(a00.rb(), a10.rb_mut().transpose_mut(), meter)?;
    add_outer_lower_metered(a11.rb_mut(), -1.0, a10.rb(), meter)?;
    let rest = factorise(a11, floor, meter)?;
    Ok(rest.map_err(|error| NotPositiveDefinite { pivot: half(n) + error.pivot }))
}

/// A small factorisation, column by column. faer's own regularisation will not do: it divides the
/// column by the new pivot but leaves the old one on the diagonal.
fn set_aside(mut a: MatMut<'_, f64>, floor: f64) -> Result<(), NotPositiveDefinite> {
    let n = a.nrows();
    for j in 0..n {
        if !a[(j, j)].is_finite() {
            return Err(NotPositiveDefinite { pivot: j });
        }
        let pivot = if a[(j, j)] > floor { a[(j, j)] } else { ASIDE * ASIDE };
        for l in j + 1..n {
            let share = a[(l, j)] / pivot;
            (l..n).for_each(|i| a[(i, l)] -= a[(i, j)] * share);
        }
        let root = pivot.sqrt();
        (j + 1..n).for_each(|i| a[(i, j)] /= root);
        a[(j, j)] = root;
    }
    Ok(())
}

/// The diagonal of (LLᵀ)⁻¹, reading the lower triangle of L: the squared lengths of L⁻¹'s columns.
pub fn inverse_diagonal(l: MatRef<'_, f64>, meter: &Meter<'_>) -> Result<Vec<f64>, Stopped> {
    let n = l.nrows();
    let block = |first: usize| {
        let mut b = Mat::identity(n - first, BLOCK.min(n - first));
        solve_lower_metered(l.get(first.., first..), b.as_mut(), meter)?;
        let squared = |j| vector::dot(b.col_as_slice(j), b.col_as_slice(j));
        Ok(Vec::from_iter((0..b.ncols()).map(squared)))
    };
    let blocks = (0..n).into_par_iter().step_by(BLOCK).with_max_len(1).map(block);
    Ok(blocks.collect::<Result<Vec<_>, Stopped>>()?.concat())
}

fn blocks_of_columns(mut a: MatMut<'_, f64>) -> Vec<MatMut<'_, f64>> {
    let mut blocks = Vec::new();
    while a.ncols() > COLUMNS {
        let (block, rest) = a.split_at_col_mut(COLUMNS);
        blocks.push(block);
        a = rest;
    }
    blocks.push(a);
    blocks
}

/// B ← L⁻¹ B, reading the lower triangle of L.
pub fn solve_lower(l: MatRef<'_, f64>, b: MatMut<'_, f64>) {
    unlimited(solve_lower_metered(l, b, &Meter::default()));
}

/// [`solve_lower`] as part of a job that can be stopped.
pub fn solve_lower_metered(
    l: MatRef<'_, f64>,
    b: MatMut<'_, f64>,
    meter: &Meter<'_>,
) -> Result<(), Stopped> {
    if b.ncols() <= BLOCK {
        meter.spend(l.nrows() * l.nrows() * b.ncols() / 2)?;
        triangular_solve::solve_lower_triangular_in_place(l, b, Par::Seq);
        return Ok(());
    }
    let middle = half(b.ncols());
    let (left, right) = b.split_at_col_mut(middle);
    both(|| solve_lower_metered(l, left, meter), || solve_lower_metered(l, right, meter))
}

/// B ← U⁻¹ B, reading the upper triangle of U.
pub fn solve_upper(u: MatRef<'_, f64>, b: MatMut<'_, f64>) {
    solve_lower(u.reverse_rows_and_cols(), b.reverse_rows_mut());
}
