//! Dense products: tiles of fixed size, sequential faer inside each and rayon outside.
//!
//! faer's generic code is slow to compile, so it is instantiated here and in
//! [`factor`](crate::factor), once, and other crates call these functions.

use faer::linalg::matmul::{self, triangular::BlockStructure};
use faer::reborrow::ReborrowMut;
use faer::{Accum, Mat, MatMut, MatRef, Par};

/// A product of fewer multiplications than this, about 0.1 ms of them, stays on one thread.
const TASK: usize = 1 << 22;
/// Narrower tiles spend too much of their time packing the other factor.
const TILE: usize = 384;

/// C += α A B on this thread, for use inside a parallel loop.
pub fn add_product_serial(c: MatMut<'_, f64>, alpha: f64, a: MatRef<'_, f64>, b: MatRef<'_, f64>) {
    matmul::matmul(c, Accum::Add, a, b, alpha, Par::Seq);
}

/// C += α A B.
pub fn add_product(c: MatMut<'_, f64>, alpha: f64, a: MatRef<'_, f64>, b: MatRef<'_, f64>) {
    let (m, n) = (c.nrows(), c.ncols());
    if m * n * a.ncols() <= TASK || m.max(n) <= TILE {
        add_product_serial(c, alpha, a, b);
    } else if m >= n {
        let ((c0, c1), (a0, a1)) = (c.split_at_row_mut(half(m)), a.split_at_row(half(m)));
        rayon::join(|| add_product(c0, alpha, a0, b), || add_product(c1, alpha, a1, b));
    } else {
        let ((c0, c1), (b0, b1)) = (c.split_at_col_mut(half(n)), b.split_at_col(half(n)));
        rayon::join(|| add_product(c0, alpha, a, b0), || add_product(c1, alpha, a, b1));
    }
}

/// A B.
pub fn product(a: MatRef<'_, f64>, b: MatRef<'_, f64>) -> Mat<f64> {
    let mut c = Mat::zeros(a.nrows(), b.ncols());
    add_product(c.as_mut(), 1.0, a, b);
    c
}

/// The lower triangle of C += α A Aᵀ.
pub fn add_outer_lower(mut c: MatMut<'_, f64>, alpha: f64, a: MatRef<'_, f64>) {
    let n = c.nrows();
    if n * n * a.ncols() <= 2 * TASK || n <= 2 * TILE {
        let (lower, whole) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
        let b = a.transpose();
        return matmul::triangular::matmul(
            c,
            lower,
            Accum::Add,
            a,
            whole,
            b,
            whole,
            alpha,
            Par::Seq,
        );
    }
    let (c00, _, c10, c11) = c.rb_mut().split_at_mut(half(n), half(n));
    let (a0, a1) = a.split_at_row(half(n));
    rayon::join(
        || add_product(c10, alpha, a1, a0.transpose()),
        || rayon::join(|| add_outer_lower(c00, alpha, a0), || add_outer_lower(c11, alpha, a1)),
    );
}

/// Copies the lower triangle onto the upper one.
pub fn mirror_lower(mut c: MatMut<'_, f64>) {
    for j in 0..c.ncols() {
        for i in j + 1..c.nrows() {
            c[(j, i)] = c[(i, j)];
        }
    }
}

/// About n/2, on a boundary of whole vector registers.
pub(crate) fn half(n: usize) -> usize {
    (n / 2).next_multiple_of(8).min(n)
}
