//! The reduction of a symmetric matrix to three diagonals, the first stage of an eigendecomposition.
//!
//! faer's own runs on one thread and cannot be interrupted. This is Householder's, in blocks.

use std::ops::Range;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::householder::{
    apply_block_householder_sequence_on_the_left_in_place_scratch as apply_scratch,
    apply_block_householder_sequence_on_the_left_in_place_with_conj as apply,
    make_householder_in_place,
};
use faer::{ColMut, Conj, Mat, MatMut, MatRef, Par};

use crate::dense::{self, add_product_metered, half};
use crate::factor::NoConvergence;
use crate::monitor::both;
use crate::spectral::{normalised, times};
use crate::{Meter, Stopped, sum_parts, vector, vectorised};

/// The reflections that are applied to the rest of the matrix together.
const BLOCK: usize = 48;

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
    /// Reduces A in its own memory, reading its lower triangle.
    pub fn new(mut a: Mat<f64>, meter: &Meter<'_>) -> Result<Result<Self, NoConvergence>, Stopped> {
        let n = a.nrows();
        (1..n).for_each(|j| a.col_as_slice_mut(j)[..j].fill(0.0));
        let Some((mut a, unit)) = normalised(a) else { return Ok(Err(NoConvergence)) };
        let count = n.saturating_sub(1);
        let mut blocks = Mat::zeros(BLOCK.min(count), count);
        for first in (0..count).step_by(BLOCK) {
            let own = first..count.min(first + BLOCK);
            let [v, w] = reflect(&mut a, own.clone(), &mut blocks, meter)?;
            let (rest, width) = (n - own.end, own.len());
            let side_by_side = |a: &Mat<f64>, b: &Mat<f64>| {
                Mat::from_fn(rest, 2 * width, |i, k| [a, b][k / width][(own.end + i, k % width)])
            };
            let (left, right) = (side_by_side(&v, &w), side_by_side(&w, &v));
            subtract_lower(a.get_mut(own.end.., own.end..), left.as_ref(), right.as_ref(), meter)?;
        }
        let below = |by: usize| {
            times(unit, (0..n).map(|j| if j + by < n { a[(j + by, j)] } else { 0.0 }).collect())
        };
        let (Ok(diagonal), Ok(beside)) = (below(0), below(1)) else {
            return Ok(Err(NoConvergence));
        };
        Ok(Ok(Self { diagonal, beside, reflections: a, blocks }))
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

/// Reduces some `columns`, each by a reflection I − vvᵀ/τ. Gives the V and W for which the rest of A
/// has yet to lose VWᵀ + WVᵀ.
fn reflect(
    a: &mut Mat<f64>,
    columns: Range<usize>,
    blocks: &mut Mat<f64>,
    meter: &Meter<'_>,
) -> Result<[Mat<f64>; 2], Stopped> {
    let n = a.nrows();
    let [mut vs, mut ws] = [(); 2].map(|()| dense::zeros(n, columns.len()));
    for (k, j) in columns.enumerate() {
        meter.spend(4 * (n - j) * (n - j))?;
        let column = &mut a.col_as_slice_mut(j)[j..];
        for (v, w) in (0..k).map(|l| (&vs.col_as_slice(l)[j..], &ws.col_as_slice(l)[j..])) {
            vector::axpy(-w[0], v, column);
            vector::axpy(-v[0], w, column);
        }
        let (head, tail) = column.split_at_mut(2);
        let tau = make_householder_in_place(&mut head[1], ColMut::from_slice_mut(tail)).tau;
        let v = [&[1.0], &*tail].concat();
        let mut w = symmetric_product(a, &v);
        for l in 0..k {
            let [old_v, old_w] = [&vs, &ws].map(|all| &all.col_as_slice(l)[j + 1..]);
            blocks[(l, j)] = vector::dot(old_v, &v);
            vector::axpy(-blocks[(l, j)], old_w, &mut w);
            vector::axpy(-vector::dot(old_w, &v), old_v, &mut w);
        }
        vector::axpy(-0.5 * vector::dot(&w, &v) / tau, &v, &mut w);
        blocks[(k, j)] = tau;
        vs.col_as_slice_mut(k)[j + 1..].copy_from_slice(&v);
        vector::axpy(1.0 / tau, &w, &mut ws.col_as_slice_mut(k)[j + 1..]);
    }
    Ok([vs, ws])
}

/// The product of v with the last rows and columns of a symmetric A, from one reading of their lower
/// triangle.
fn symmetric_product(a: &Mat<f64>, v: &[f64]) -> Vec<f64> {
    /// Columns that share each load of v and of the product, and the rows that do.
    const WIDTH: usize = 4;
    const LANES: usize = 8;
    /// A part has at least so many values, some 20 µs of them.
    const TASK: usize = 1 << 17;
    let (m, first) = (v.len(), a.nrows() - v.len());
    let parts = 1 << (m * m / 2 / TASK).clamp(1, 8).ilog2();
    let column = |j: usize| &a.col_as_slice(first + j)[first..];
    let part = |own: Range<usize>| {
        let mut y = vec![0.0; m];
        vectorised!(for j in (own.start * WIDTH..m).step_by(parts * WIDTH) {
            // The rows that fill whole registers begin below the diagonal of all these columns.
            let end = m.min(j + WIDTH);
            let body = end + (m - end) % LANES;
            let mut sums = [[0.0; LANES]; WIDTH];
            if body < m {
                let x: [_; WIDTH] =
                    std::array::from_fn(|k| column(j + k)[body..].as_chunks::<LANES>().0);
                let (shares, v): ([_; WIDTH], _) =
                    (std::array::from_fn(|k| v[j + k]), v[body..].as_chunks::<LANES>().0);
                for (place, (y, &v)) in
                    y[body..].as_chunks_mut::<LANES>().0.iter_mut().zip(v).enumerate()
                {
                    let mut sum = *y;
                    for k in 0..WIDTH {
                        let x = x[k][place];
                        (0..LANES).for_each(|i| sum[i] += x[i] * shares[k]);
                        (0..LANES).for_each(|i| sums[k][i] += x[i] * v[i]);
                    }
                    *y = sum;
                }
            }
            for (j, sums) in (j..end).zip(sums) {
                let (x, mut sum) = (column(j), sums.iter().sum::<f64>());
                (j + 1..body).for_each(|i| (sum, y[i]) = (sum + x[i] * v[i], y[i] + x[i] * v[j]));
                y[j] += sum + x[j] * v[j];
            }
        });
        y
    };
    sum_parts(0..parts, parts, &part, &vector::plus)
}

/// C −= ABᵀ in the lower triangle, and in some entries above it.
fn subtract_lower(
    c: MatMut<'_, f64>,
    a: MatRef<'_, f64>,
    b: MatRef<'_, f64>,
    meter: &Meter<'_>,
) -> Result<(), Stopped> {
    const TILE: usize = 192;
    if c.nrows() <= TILE {
        return add_product_metered(c, -1.0, a, b.transpose(), meter);
    }
    let middle = half(c.nrows());
    let (c00, _, c10, c11) = c.split_at_mut(middle, middle);
    let ((a0, a1), (b0, b1)) = (a.split_at_row(middle), b.split_at_row(middle));
    both(
        || add_product_metered(c10, -1.0, a1, b0.transpose(), meter),
        || both(|| subtract_lower(c00, a0, b0, meter), || subtract_lower(c11, a1, b1, meter)),
    )
}
