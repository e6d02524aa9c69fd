//! Products with a few rows: the loops that a fit spends its time in.

use std::ops::Range;

use dualfit_matrix::dense::add_product_serial;
use dualfit_matrix::simd::{self, Simd, WithSimd};
use dualfit_matrix::{MatMut, MatRef, Row, RowMatrix, vectorised};
use itertools::izip;

/// Dense lines of equal length, each `stride` values after the one before.
#[derive(Clone, Copy)]
pub(super) struct Lines<'a> {
    pub values: &'a [f64],
    pub stride: usize,
    pub count: usize,
    pub length: usize,
}

/// A run of rows of X that stays in cache.
#[derive(Clone)]
pub(super) enum Panel<'a> {
    Rows(Lines<'a>),
    Columns(Lines<'a>),
    Sparse(&'a RowMatrix<'a>, Range<usize>),
}

impl<'a> Lines<'a> {
    #[inline(always)]
    fn line(self, k: usize) -> &'a [f64] {
        &self.values[k * self.stride..][..self.length]
    }

    /// The matrix whose columns are the lines.
    fn side_by_side(self) -> MatRef<'a, f64> {
        let Self { values, stride, count, length } = self;
        MatRef::from_column_major_slice_with_stride(values, length, count, stride)
    }
}

impl Panel<'_> {
    /// Z += XW, where Z and W hold `k` outputs side by side.
    pub fn forward(&self, w: &[f64], k: usize, z: &mut [f64]) {
        match *self {
            Self::Rows(lines) if k == 1 => simd::arch().dispatch(Dots::<false>(lines, w, z)),
            Self::Columns(lines) if k == 1 => simd::arch().dispatch(Combine::<false>(lines, w, z)),
            Self::Rows(lines) => multiply(w, lines.side_by_side(), k, z),
            Self::Columns(lines) => multiply(w, lines.side_by_side().transpose(), k, z),
            Self::Sparse(x, ref rows) if k == 1 => {
                rows.clone().zip(z).for_each(|(i, z)| *z += x.row(i).dot(w));
            }
            Self::Sparse(x, ref rows) => sparse::<true, false>(x, rows.clone(), k, w, z),
        }
    }

    /// W += XᵀZ.
    pub fn backward(&self, z: &[f64], k: usize, w: &mut [f64]) {
        match *self {
            Self::Rows(lines) if k == 1 => simd::arch().dispatch(Combine::<false>(lines, z, w)),
            Self::Columns(lines) if k == 1 => simd::arch().dispatch(Dots::<false>(lines, z, w)),
            Self::Rows(lines) => multiply(z, lines.side_by_side().transpose(), k, w),
            Self::Columns(lines) => multiply(z, lines.side_by_side(), k, w),
            Self::Sparse(x, ref rows) if k == 1 => {
                let rows = izip!(rows.clone(), z).filter(|(_, z)| **z != 0.0);
                rows.for_each(|(i, &z)| x.row(i).add_to(z, w));
            }
            Self::Sparse(x, ref rows) => sparse::<false, false>(x, rows.clone(), k, z, w),
        }
    }

    /// The same with each entry of X squared.
    pub fn backward_squares(&self, z: &[f64], k: usize, w: &mut [f64], squares: &mut Vec<f64>) {
        let lines = match *self {
            Self::Rows(lines) if k == 1 => {
                return simd::arch().dispatch(Combine::<true>(lines, z, w));
            }
            Self::Columns(lines) if k == 1 => {
                return simd::arch().dispatch(Dots::<true>(lines, z, w));
            }
            Self::Rows(lines) | Self::Columns(lines) => lines,
            Self::Sparse(x, ref rows) => return sparse::<false, true>(x, rows.clone(), k, z, w),
        };
        squares.clear();
        let runs = if lines.stride == lines.length { 1 } else { lines.count };
        vectorised!(for run in lines.values.chunks(lines.stride * lines.count / runs).take(runs) {
            squares.extend(run[..lines.length * lines.count / runs].iter().map(|x| x * x));
        });
        let lines = Lines { values: squares, stride: lines.length, ..lines };
        if let Self::Rows(_) = self { Panel::Rows(lines) } else { Panel::Columns(lines) }
            .backward(z, k, w);
    }
}

/// to += from · x, for matrices of `k` rows.
fn multiply(from: &[f64], x: MatRef<'_, f64>, k: usize, to: &mut [f64]) {
    let to = MatMut::from_column_major_slice_mut(to, k, x.ncols());
    add_product_serial(to, 1.0, MatRef::from_column_major_slice(from, k, x.nrows()), x);
}

/// Lines that are read together, so that they share each load of the other operand.
const TOGETHER: usize = 4;

/// Some values of a line, or their squares.
#[inline(always)]
fn read<S: Simd, const SQUARED: bool>(simd: S, x: S::f64s) -> S::f64s {
    if SQUARED { simd.mul_f64s(x, x) } else { x }
}

/// The last values of a line, as many as a register holds. Those of a shorter line are followed by
/// zeros, which takes a call.
#[inline(always)]
fn end<S: Simd>(simd: S, x: &[f64]) -> S::f64s {
    match x.len().checked_sub(S::F64_LANES) {
        Some(first) => S::as_simd_f64s(&x[first..]).0[0],
        None => simd.partial_load_f64s(x),
    }
}

/// The lanes of that register which no earlier one has, in a line of this `length`.
#[inline(always)]
fn own_lanes<S: Simd>(length: usize) -> Range<usize> {
    let last = length.min(S::F64_LANES);
    last - length % S::F64_LANES..last
}

/// Adds each line's product with a vector to its entry of the output.
struct Dots<'a, const SQUARED: bool>(Lines<'a>, &'a [f64], &'a mut [f64]);

impl<const SQUARED: bool> WithSimd for Dots<'_, SQUARED> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(lines, v, out) = self;
        let (v, tail) = S::as_simd_f64s(&v[..lines.length]);
        let mut last = simd.splat_f64s(0.0);
        simd::lanes::<S>(&mut last)[own_lanes::<S>(lines.length)].copy_from_slice(tail);
        for (group, out) in out.chunks_mut(TOGETHER).enumerate() {
            let line = |k: usize| lines.line(TOGETHER * group + k.min(out.len() - 1));
            let x: [_; TOGETHER] = std::array::from_fn(line);
            let mut sums = [simd.splat_f64s(0.0); TOGETHER];
            for k in 0..TOGETHER {
                sums[k] = simd.mul_f64s(read::<S, SQUARED>(simd, end(simd, x[k])), last);
            }
            let x = x.map(|x| &S::as_simd_f64s(x).0[..v.len()]);
            for (place, &v) in v.iter().enumerate() {
                for k in 0..TOGETHER {
                    sums[k] =
                        simd.mul_add_e_f64s(read::<S, SQUARED>(simd, x[k][place]), v, sums[k]);
                }
            }
            izip!(out, sums).for_each(|(out, sum)| *out += simd.reduce_sum_f64s(sum));
        }
    }
}

/// Adds the lines, each times its entry of a vector, to the output. An entry of 0 costs nothing.
struct Combine<'a, const SQUARED: bool>(Lines<'a>, &'a [f64], &'a mut [f64]);

impl<const SQUARED: bool> WithSimd for Combine<'_, SQUARED> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(lines, shares, out) = self;
        let (out, tail) = S::as_mut_simd_f64s(&mut out[..lines.length]);
        let (mut last, mut next) = (simd.splat_f64s(0.0), 0);
        while next < lines.count {
            let (mut chosen, mut count) = ([next; TOGETHER], 0);
            while count < TOGETHER && next < lines.count {
                chosen[count] = next;
                count += usize::from(shares[next] != 0.0);
                next += 1;
            }
            // While these lines are in cache, the next panel's are on their way.
            if lines.stride == lines.length {
                let ahead = |k: usize| (lines.count + k) * lines.length;
                simd::prefetch(lines.values.get(ahead(chosen[0])..ahead(next)).unwrap_or(&[]));
            }
            let (x, mut share) = (chosen.map(|k| lines.line(k)), [simd.splat_f64s(0.0); TOGETHER]);
            let mut ends = simd.splat_f64s(0.0);
            for k in 0..TOGETHER {
                share[k] = simd.splat_f64s(if k < count { shares[chosen[k]] } else { 0.0 });
                ends =
                    simd.mul_add_e_f64s(read::<S, SQUARED>(simd, end(simd, x[k])), share[k], ends);
            }
            last = simd.add_f64s(last, ends);
            let x = x.map(|x| &S::as_simd_f64s(x).0[..out.len()]);
            for (place, out) in out.iter_mut().enumerate() {
                let mut sum = simd.mul_f64s(read::<S, SQUARED>(simd, x[0][place]), share[0]);
                for k in 1..TOGETHER {
                    sum = simd.mul_add_e_f64s(read::<S, SQUARED>(simd, x[k][place]), share[k], sum);
                }
                *out = simd.add_f64s(*out, sum);
            }
        }
        let sums = &simd::lanes::<S>(&mut last)[own_lanes::<S>(lines.length)];
        izip!(tail, sums).for_each(|(out, sum)| *out += sum);
    }
}

/// Either product with sparse rows, for `k` outputs. They are served in groups whose size is a
/// constant of the loop, which then has no branch to stall on while values arrive from memory.
fn sparse<const FORWARD: bool, const SQUARED: bool>(
    x: &RowMatrix<'_>,
    rows: Range<usize>,
    k: usize,
    from: &[f64],
    to: &mut [f64],
) {
    #[inline(always)]
    fn group<const N: usize, const FORWARD: bool, const SQUARED: bool>(
        row: Row<'_>,
        (own, first, k): (usize, usize, usize),
        from: &[f64],
        to: &mut [f64],
    ) -> usize {
        let Row::Sparse(indices, values) = row else { return N };
        let mut held = [0.0; N];
        held.copy_from_slice(&if FORWARD { &*to } else { from }[own + first..][..N]);
        for (&j, &x) in indices.iter().zip(values) {
            let (place, x) = (j as usize * k + first, if SQUARED { x * x } else { x });
            if FORWARD {
                held.iter_mut().zip(&from[place..place + N]).for_each(|(sum, w)| *sum += x * w);
            } else {
                to[place..place + N].iter_mut().zip(held).for_each(|(sum, z)| *sum += x * z);
            }
        }
        if FORWARD {
            to[own + first..][..N].copy_from_slice(&held);
        }
        N
    }
    vectorised!(for (place, i) in rows.enumerate() {
        let (row, mut first) = (x.row(i), 0);
        while first < k {
            let at = (place * k, first, k);
            first += match k - first {
                1 => group::<1, FORWARD, SQUARED>(row, at, from, to),
                2..4 => group::<2, FORWARD, SQUARED>(row, at, from, to),
                4..8 => group::<4, FORWARD, SQUARED>(row, at, from, to),
                8..16 => group::<8, FORWARD, SQUARED>(row, at, from, to),
                _ => group::<16, FORWARD, SQUARED>(row, at, from, to),
            };
        }
    });
}
