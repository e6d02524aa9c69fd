//! Householder QR that keeps only R.
//!
//! faer's QR sets aside any column whose remainder is below 16 · rows · ε of its norm. That would
//! make the rank depend on the number of rows, and lose differences of timestamps.

use std::ops::Range;

use dualfit_matrix::{Mat, Meter, Monitor, Stopped, dense, factor, sum_parts, vector};
use rayon::prelude::*;

/// Reflecting fewer values than this stays on one thread.
const TASK: usize = 1 << 16;
/// Rows reduced at a time. Only these are ever dense.
const PANEL: usize = 512;
/// Reflections applied together, as matrix products.
const BLOCK: usize = 32;
/// The most triangles that are built side by side, which bounds the memory.
const PARTS: usize = 8;
/// A multiply-add outside a matrix product takes as long as this many inside one.
const UNBLOCKED: usize = 8;

/// A matrix that is known by its rows.
pub(crate) struct Tall<'a> {
    pub count: usize,
    pub width: usize,
    /// Writes a row.
    pub write: &'a (dyn Fn(usize, &mut [f64]) + Sync),
}

impl Tall<'_> {
    /// A dense copy of some rows.
    pub fn panel(&self, range: Range<usize>) -> Mat<f64> {
        let (mut panel, mut row) = (Mat::zeros(range.len(), self.width), vec![0.0; self.width]);
        for (k, i) in range.enumerate() {
            (self.write)(i, &mut row);
            row.iter().enumerate().for_each(|(j, &value)| panel[(k, j)] = value);
        }
        panel
    }

    /// The upper triangular R with RᵀR = AᵀA + diag(`diagonal`).
    pub fn triangle(&self, diagonal: &[f64], monitor: &Monitor) -> Result<Mat<f64>, Stopped> {
        let (d, meter) = (self.width, monitor.meter());
        let part = |range: Range<usize>| {
            let mut r = Mat::zeros(d, d);
            (0..d).filter(|_| range.start == 0).for_each(|j| r[(j, j)] = diagonal[j].sqrt());
            let mut panels = range.clone().step_by(PANEL).map(|i| i..range.end.min(i + PANEL));
            panels.try_fold(r, |r, rows| absorb(r, self.panel(rows), &meter))
        };
        // A part holds a triangle, beside the one that it is joined to.
        let room = monitor.memory() / (2 * size_of::<f64>() * d * d).max(1);
        let parts = (self.count / (4 * d.max(PANEL))).min(PARTS).min(room);
        sum_parts(0..self.count, parts, &part, &|r, b| absorb(r?, b?, &meter))
    }
}

/// Turns `tail` into v and `head` into its image under I − τ(1, v)(1, v)ᵀ, the reflection that
/// zeroes the tail, and returns τ.
fn reflection(head: &mut f64, tail: &mut [f64]) -> f64 {
    let image = -head.hypot(vector::norm(tail)).copysign(*head);
    let pivot = std::mem::replace(head, image) - image;
    tail.iter_mut().for_each(|x| *x = if pivot == 0.0 { 0.0 } else { *x / pivot });
    if image == 0.0 { 2.0 } else { -pivot / image }
}

fn reflect(tau: f64, v: &[f64], head: &mut f64, tail: &mut [f64]) {
    let along = tau * (*head + vector::dot(v, tail));
    *head -= along;
    vector::axpy(-along, v, tail);
}

/// The triangle of R stacked on B.
pub(crate) fn absorb(
    mut r: Mat<f64>,
    mut b: Mat<f64>,
    meter: &Meter<'_>,
) -> Result<Mat<f64>, Stopped> {
    let d = r.ncols();
    for first in (0..d).step_by(BLOCK) {
        let end = d.min(first + BLOCK);
        meter.spend(b.nrows() * (end - first) * (2 * (d - end) + UNBLOCKED * (end - first)))?;
        let mut taus = Vec::new();
        for j in first..end {
            let tau = reflection(&mut r[(j, j)], b.col_as_slice_mut(j));
            let v = b.col_as_slice(j).to_vec();
            (j + 1..end).for_each(|k| reflect(tau, &v, &mut r[(j, k)], b.col_as_slice_mut(k)));
            taus.push(tau);
        }
        // The block's reflections multiply to I − Y T Yᵀ with Y = (I; V), and T⁻ᵀ is the lower
        // triangle of VᵀV with 1/τ on its diagonal.
        let (done, rest) = b.as_mut().split_at_col_mut(end);
        let v = done.as_ref().get(.., first..);
        let mut inverse = dense::product(v.transpose(), v);
        taus.iter().enumerate().for_each(|(k, tau)| inverse[(k, k)] = 1.0 / tau);
        let mut along = r.get(first..end, end..).to_owned();
        dense::add_product(along.as_mut(), 1.0, v.transpose(), rest.as_ref());
        factor::solve_lower(inverse.as_ref(), along.as_mut());
        let mut head = r.get_mut(first..end, end..);
        head -= &along;
        dense::add_product(rest, -1.0, v, along.as_ref());
    }
    Ok(r)
}

/// QR with column pivoting, until no column has a remainder longer than 1.
///
/// Returns the columns' order, and the rows of R in that order: as many as the rank.
pub(crate) fn pivoted(a: Mat<f64>, monitor: &Monitor) -> Result<(Vec<usize>, Mat<f64>), Stopped> {
    let ((m, d), meter) = (a.shape(), monitor.meter());
    let entry = |j: usize| (j, vector::norm(a.col_as_slice(j)), a.col_as_slice(j).to_vec());
    let (mut columns, mut rank) = (Vec::from_iter((0..d).map(entry)), 0);
    while rank < m.min(d) {
        meter.spend(3 * UNBLOCKED * (m - rank) * (d - rank))?;
        let remainders: Vec<f64> = columns[rank..].iter().map(|column| column.1).collect();
        columns.swap(rank, rank + vector::argmax(&remainders));
        let (done, rest) = columns.split_at_mut(rank + 1);
        let (_, remainder, pivot) = &mut done[rank];
        if *remainder <= 1.0 {
            break;
        }
        let (head, v) = pivot.split_at_mut(rank + 1);
        let tau = reflection(&mut head[rank], v);
        rest.par_iter_mut().with_min_len(TASK.div_ceil(m)).for_each(|(_, remainder, column)| {
            let (head, tail) = column.split_at_mut(rank + 1);
            reflect(tau, v, &mut head[rank], tail);
            *remainder = vector::norm(tail);
        });
        rank += 1;
    }
    let r = Mat::from_fn(rank, d, |i, j| if i <= j { columns[j].2[i] } else { 0.0 });
    Ok((columns.into_iter().map(|column| column.0).collect(), r))
}
