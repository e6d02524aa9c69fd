//! The largest eigenvalues of a positive semidefinite A that is known by its products: the block
//! Lanczos method with full reorthogonalisation and thick restarts.
//!
//! An orthonormal basis V grows by the part W of A times its last block that lies outside it. Then
//! AV = VH + [0 W] for H = VᵀAV, so an eigenpair (θ, s) of H gives the pair (θ, Vs), whose residual
//! is W times the last entries of s.

use chacha20::ChaCha8Rng;
use dualfit_matrix::dense::{add_product, product};
use dualfit_matrix::factor::Eigen;
use dualfit_matrix::{Mat, MatRef, Meter, Monitor, vector};
use rand::{RngExt, SeedableRng};

use super::Axis;
use super::axes::eigen;
use crate::Error;

/// The vectors that are multiplied together: a product with fewer waits for memory.
const BLOCK: usize = 8;
/// The blocks that the basis holds beyond a few vectors for each eigenvalue.
const DEPTH: usize = 16;
/// A residual may be this share of its own eigenvalue,
const RESIDUAL: f64 = 1e-13;
/// and this share of the largest, which is what a full decomposition leaves.
const ROUNDING: f64 = 8.0 * f64::EPSILON;
/// Eigenvalues within this many such residuals may be copies of one.
const TIE: f64 = 1e4;
/// A decomposition takes as long as this many products for each row.
const DECOMPOSITION: usize = 10;
/// With this many products for each row of A, the iterations have stalled.
const STALLED: usize = 2;

/// A times some columns.
pub(super) type Product<'a> = dyn FnMut(MatRef<f64>) -> Result<Mat<f64>, Error> + 'a;

/// The `k` largest eigenvalues of an A whose norm is near 1, falling, and their vectors. `None`
/// means that a full decomposition is the better way.
pub(super) fn largest(
    (order, k): (usize, usize),
    times: &mut Product,
    monitor: &Monitor,
    meter: &Meter,
) -> Result<Option<Vec<Axis>>, Error> {
    let Some(axes) = iterate((order, k), BLOCK, times, monitor, meter)? else { return Ok(None) };
    // A block finds no more copies of an eigenvalue than it has vectors. Further ones matter unless
    // they would only replace their equals.
    let ties = |a: &Axis, b: &Axis| a.0 - b.0 <= TIE * allowed(a.0, axes[0].0);
    let is_full = |run: &[Axis]| ties(&run[0], &run[BLOCK - 1]) && !ties(&run[0], &axes[k - 1]);
    match axes.windows(BLOCK).any(is_full) {
        true => iterate((order, k), k, times, monitor, meter),
        false => Ok(Some(axes)),
    }
}

fn allowed(value: f64, largest: f64) -> f64 {
    RESIDUAL * value.abs() + ROUNDING * largest
}

fn iterate(
    (order, k): (usize, usize),
    block: usize,
    times: &mut Product,
    monitor: &Monitor,
    meter: &Meter,
) -> Result<Option<Vec<Axis>>, Error> {
    let room = 4 * k + (DEPTH * BLOCK).max(4 * block);
    if 2 * room > order {
        return Ok(None);
    }
    monitor.reserve("the search for the principal components", 2 * room * order)?;
    let (mut basis, mut h) = (Mat::zeros(order, room), Mat::zeros(room, room));
    let (mut next, mut rng) = (Mat::zeros(order, block), ChaCha8Rng::seed_from_u64(0));
    let (mut size, mut due) = (0, 3 * k + 4 * block);
    for _ in 0..STALLED * order / block {
        meter.spend(8 * order * size * block).map_err(dualfit_matrix::Error::from)?;
        orthonormalise(&mut next, basis.get(.., ..size), &mut rng);
        let last = size..size + block;
        size = last.end;
        basis.get_mut(.., last.clone()).copy_from(&next);
        next = times(next.as_ref())?;
        let v = basis.get(.., ..size);
        h.get_mut(last.clone(), ..size).copy_from(remove(v, &mut next));
        let is_full = size + block > room;
        if size < due && !is_full {
            continue;
        }

        let Eigen { values, vectors } = eigen(h.get(..size, ..size), monitor)?;
        let (wanted, s) = (&values[size - k..], vectors.get(.., size - k..));
        let residuals = product(next.as_ref(), s.get(last, ..));
        let is_found =
            |j: usize| vector::norm(residuals.col_as_slice(j)) <= allowed(wanted[j], wanted[k - 1]);
        if (0..k).all(is_found) {
            let found = product(v, s);
            let axis = |j: usize| (wanted[j], found.col_as_slice(j).to_vec());
            return Ok(Some((0..k).rev().map(axis).collect()));
        } else if is_full {
            let (kept, all) = (k + (room - k) / 3, size);
            let best = product(v, vectors.get(.., all - kept..));
            basis.get_mut(.., ..kept).copy_from(&best);
            h.fill(0.0);
            (0..kept).for_each(|j| h[(j, j)] = values[all - kept + j]);
            size = kept;
        }
        // H is decomposed again once the products have cost as much, or V has grown by a quarter.
        let products = DECOMPOSITION * size.pow(3) / order.pow(2);
        due = if is_full { room } else { size + products.min(size / 4) };
    }
    Ok(None)
}

/// Takes the part in the span of V out of W, and returns WᵀV as it was.
fn remove(v: MatRef<f64>, w: &mut Mat<f64>) -> Mat<f64> {
    let c = product(w.transpose(), v);
    add_product(w.as_mut(), -1.0, v, c.transpose());
    c
}

/// Makes the columns of W orthonormal, and orthogonal to V, as they nearly are. A column that adds
/// no direction is drawn at random.
fn orthonormalise(w: &mut Mat<f64>, v: MatRef<f64>, rng: &mut ChaCha8Rng) {
    /// The square of a shorter length underflows.
    const NOTHING: f64 = 1e-150;
    /// A column that shrinks to this in a second pass was only rounding after the first.
    const NOISE: f64 = 1e-8;
    /// A pass that leaves this much of every column has made no error worth another.
    const SETTLED: f64 = 0.9;
    gram_schmidt(w, NOTHING, rng);
    loop {
        remove(v, w);
        if gram_schmidt(w, NOISE, rng) > SETTLED {
            return;
        }
    }
}

/// Returns the least length that was left of a column. One within `floor` is replaced.
fn gram_schmidt(w: &mut Mat<f64>, floor: f64, rng: &mut ChaCha8Rng) -> f64 {
    let mut least = f64::INFINITY;
    for j in 0..w.ncols() {
        let mut column = w.col_as_slice(j).to_vec();
        for earlier in (0..j).map(|i| w.col_as_slice(i)) {
            vector::axpy(-vector::dot(earlier, &column), earlier, &mut column);
        }
        let length = vector::norm(&column);
        let is_new = length.is_finite() && length > floor;
        if !is_new {
            column.fill_with(|| rng.random_range(-1.0..1.0));
        }
        least = least.min(if is_new { length } else { 0.0 });
        let scale = vector::norm(&column).recip();
        w.col_as_slice_mut(j).iter_mut().zip(column).for_each(|(w, entry)| *w = scale * entry);
    }
    least
}
