//! Dense products: tiles of fixed size, sequential faer inside each and rayon outside.
//!
//! faer's generic code is slow to compile, so it is instantiated here and in
//! [`factor`](crate::factor), once, and other crates call these functions.

use std::ops::Range;

use faer::linalg::matmul::{self, triangular::BlockStructure};
use faer::{Accum, Mat, MatMut, MatRef, Par};

pub use crate::memory::from_fn;
use crate::monitor::{both, unlimited};
use crate::{Meter, Stopped};

/// A product of fewer multiplications than this, about 0.1 ms of them, stays on one thread.
const TASK: usize = 1 << 22;
/// Narrower tiles spend too much of their time packing the other factor.
const TILE: usize = 384;
/// Given so many rows at a time, faer's products measured up to a quarter quicker with AVX-512.
const STRIP: usize = 48;

/// Zeros, for a matrix that may be large.
pub fn zeros(rows: usize, columns: usize) -> Mat<f64> {
    from_fn(rows, columns, |_, _| 0.0)
}

/// A copy of such a matrix.
pub fn copy(a: MatRef<'_, f64>) -> Mat<f64> {
    let mut copy = zeros(a.nrows(), a.ncols());
    copy.copy_from(a);
    copy
}

/// Gives a square matrix room for this `order`. Its leading corner is kept.
pub fn enlarge(a: &mut Mat<f64>, order: usize) {
    let mut larger = zeros(order, order);
    larger.get_mut(..a.nrows(), ..a.ncols()).copy_from(&*a);
    *a = larger;
}

/// C += α A B on this thread, for use inside a parallel loop.
pub fn add_product_serial(c: MatMut<'_, f64>, alpha: f64, a: MatRef<'_, f64>, b: MatRef<'_, f64>) {
    /// With fewer values in B, a strip does not repay its call.
    const LEAST: usize = 4096;
    let (mut c, a, b) = match is_row_major(c.as_ref()) {
        true => (c.transpose_mut(), b.transpose(), a.transpose()),
        false => (c, a, b),
    };
    let height = if b.nrows() * b.ncols() < LEAST { c.nrows().max(1) } else { STRIP };
    for rows in panels(c.nrows(), height) {
        let (c, a) = (c.as_mut().get_mut(rows.clone(), ..), a.get(rows, ..));
        matmul::matmul(c, Accum::Add, a, b, alpha, Par::Seq);
    }
}

/// The lower triangle of C += α A Aᵀ, likewise.
fn add_outer_lower_serial(mut c: MatMut<'_, f64>, alpha: f64, a: MatRef<'_, f64>) {
    let (lower, whole) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
    for own in panels(c.nrows(), STRIP) {
        let (rows, columns) = match is_row_major(c.as_ref()) {
            true => (own.end..c.nrows(), own.clone()),
            false => (own.clone(), 0..own.start),
        };
        let (left, right) = (a.get(rows.clone(), ..), a.get(columns.clone(), ..).transpose());
        add_product_serial(c.as_mut().get_mut(rows, columns), alpha, left, right);
        let (c, a) = (c.as_mut().get_mut(own.clone(), own.clone()), a.get(own, ..));
        let b = a.transpose();
        matmul::triangular::matmul(c, lower, Accum::Add, a, whole, b, whole, alpha, Par::Seq);
    }
}

fn is_row_major(c: MatRef<'_, f64>) -> bool {
    c.col_stride() == 1 && c.row_stride() != 1
}

/// 0..`count` in runs of a positive `size`, of which the last may be shorter.
pub fn panels(count: usize, size: usize) -> impl Iterator<Item = Range<usize>> {
    (0..count).step_by(size).map(move |first| first..count.min(first + size))
}

/// C += α A B.
pub fn add_product(c: MatMut<'_, f64>, alpha: f64, a: MatRef<'_, f64>, b: MatRef<'_, f64>) {
    unlimited(add_product_metered(c, alpha, a, b, &Meter::default()));
}

/// [`add_product`] as part of a job that can be stopped.
pub fn add_product_metered(
    c: MatMut<'_, f64>,
    alpha: f64,
    a: MatRef<'_, f64>,
    b: MatRef<'_, f64>,
    meter: &Meter<'_>,
) -> Result<(), Stopped> {
    let (m, n) = (c.nrows(), c.ncols());
    let add = |c, a, b| add_product_metered(c, alpha, a, b, meter);
    if m * n * a.ncols() <= TASK || m.max(n) <= TILE {
        meter.spend(m * n * a.ncols())?;
        add_product_serial(c, alpha, a, b);
        Ok(())
    } else if m >= n {
        let ((c0, c1), (a0, a1)) = (c.split_at_row_mut(half(m)), a.split_at_row(half(m)));
        both(|| add(c0, a0, b), || add(c1, a1, b))
    } else {
        let ((c0, c1), (b0, b1)) = (c.split_at_col_mut(half(n)), b.split_at_col(half(n)));
        both(|| add(c0, a, b0), || add(c1, a, b1))
    }
}

/// A B.
pub fn product(a: MatRef<'_, f64>, b: MatRef<'_, f64>) -> Mat<f64> {
    let mut c = zeros(a.nrows(), b.ncols());
    add_product(c.as_mut(), 1.0, a, b);
    c
}

/// The lower triangle of C += α A Aᵀ.
pub fn add_outer_lower(c: MatMut<'_, f64>, alpha: f64, a: MatRef<'_, f64>) {
    unlimited(add_outer_lower_metered(c, alpha, a, &Meter::default()));
}

/// [`add_outer_lower`] as part of a job that can be stopped.
pub fn add_outer_lower_metered(
    c: MatMut<'_, f64>,
    alpha: f64,
    a: MatRef<'_, f64>,
    meter: &Meter<'_>,
) -> Result<(), Stopped> {
    let n = c.nrows();
    if n * n * a.ncols() <= 2 * TASK || n <= 2 * TILE {
        meter.spend(n * n * a.ncols() / 2)?;
        add_outer_lower_serial(c, alpha, a);
        return Ok(());
    }
    let (c00, _, c10, c11) = c.split_at_mut(half(n), half(n));
    let (a0, a1) = a.split_at_row(half(n));
    let add = |c, a| add_outer_lower_metered(c, alpha, a, meter);
    both(
        || add_product_metered(c10, alpha, a1, a0.transpose(), meter),
        || both(|| add(c00, a0), || add(c11, a1)),
    )
}

/// Copies the lower triangle onto the upper one.
pub fn mirror_lower(mut c: MatMut<'_, f64>) {
    /// A square of this side and its mirror image stay in cache.
    const SIDE: usize = 32;
    let n = c.nrows();
    for first in (0..n).step_by(SIDE) {
        for i in first + 1..n {
            (first..i.min(first + SIDE)).for_each(|j| c[(j, i)] = c[(i, j)]);
        }
    }
}

/// About n/2, on a boundary of whole strips if they are many, and else of whole vector registers.
pub(crate) fn half(n: usize) -> usize {
    if n > TILE { (n + STRIP) / (2 * STRIP) * STRIP } else { (n / 2).next_multiple_of(8).min(n) }
}
