//! The reduction of a symmetric matrix to three diagonals, which is a third of an eigendecomposition.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::tridiag::{tridiag_in_place, tridiag_in_place_scratch};
use faer::linalg::householder::{
    apply_block_householder_sequence_on_the_left_in_place_scratch as apply_scratch,
    apply_block_householder_sequence_on_the_left_in_place_with_conj as apply,
};
use faer::linalg::qr::no_pivoting::factor::recommended_block_size;
use faer::{Conj, Mat, MatMut, MatRef, Par, Spec};

use crate::dense::{self, half};
use crate::factor::NoConvergence;
use crate::monitor::both;
use crate::spectral::{COST, normalised, times};
use crate::{Error, Meter, Monitor, Stopped};

/// A = QTQᵀ for a symmetric A, where Q is orthogonal and T has three diagonals.
///
/// That is enough to solve with A + αI for many α, each in time n².
#[derive(Debug, Clone)]
pub struct Tridiagonal {
    /// T's diagonal,
    pub diagonal: Vec<f64>,
    /// and the entries below it, followed by a 0.
    pub beside: Vec<f64>,
    /// Q, as faer holds it: a reflection below each of those entries, and their factors in blocks.
    reflections: Mat<f64>,
    blocks: Mat<f64>,
}

impl Tridiagonal {
    /// Reduces A, reading its lower triangle. It keeps the monitor's limits as
    /// [`Eigen::new_with`](crate::factor::Eigen::new_with) does, and needs twice the memory of A.
    pub fn new_with(
        a: MatRef<'_, f64>,
        monitor: &Monitor,
    ) -> Result<Result<Self, NoConvergence>, Error> {
        let n = a.nrows();
        monitor.reserve("the tridiagonal form", 2 * n * n)?;
        let lower = dense::from_fn(n, n, |i, j| if i >= j { a[(i, j)] } else { 0.0 });
        let Some((a, unit)) = normalised(lower) else { return Ok(Err(NoConvergence)) };
        Ok(monitor.wait_for(COST * n * n * n, move || {
            let scratch = tridiag_in_place_scratch::<f64>(n, Par::Seq, Spec::default());
            let (mut memory, mut q) = (MemBuffer::new(scratch), dense::copy(a.as_ref()));
            let mut blocks = Mat::zeros(recommended_block_size::<f64>(n, n), n.saturating_sub(1));
            let stack = MemStack::new(&mut memory);
            tridiag_in_place(q.as_mut(), blocks.as_mut(), Par::Seq, stack, Spec::default());
            let below = |by: usize| {
                times(unit, (0..n).map(|j| if j + by < n { q[(j + by, j)] } else { 0.0 }).collect())
            };
            Ok(Self { diagonal: below(0)?, beside: below(1)?, reflections: q, blocks })
        })?)
    }

    /// Q.
    pub fn basis(&self, meter: &Meter<'_>) -> Result<Mat<f64>, Stopped> {
        let n = self.diagonal.len();
        let mut q = dense::from_fn(n, n, |i, j| f64::from(i == j));
        self.turn(q.as_mut(), 0, meter).map(|()| q)
    }

    /// V ← QV, where V is 0 from the row `first` + j + 1 on in its column j, so that the later
    /// reflections leave that alone. Tiles of V are turned side by side.
    pub(crate) fn turn(
        &self,
        v: MatMut<'_, f64>,
        first: usize,
        meter: &Meter<'_>,
    ) -> Result<(), Stopped> {
        /// The columns of a tile.
        const TILE: usize = 256;
        let (n, width) = v.shape();
        if width > TILE {
            let ((left, right), middle) = (v.split_at_col_mut(half(width)), first + half(width));
            return both(|| self.turn(left, first, meter), || self.turn(right, middle, meter));
        } else if n < 2 {
            return Ok(());
        }
        let count = (first + width).next_multiple_of(self.blocks.nrows()).min(n - 1);
        meter.spend(n * count * width)?;
        let (q, blocks) = (self.reflections.get(1.., ..count), self.blocks.get(.., ..count));
        let mut memory = MemBuffer::new(apply_scratch::<f64>(n, blocks.nrows(), width));
        apply(q, blocks, Conj::No, v.get_mut(1.., ..), Par::Seq, MemStack::new(&mut memory));
        Ok(())
    }
}
