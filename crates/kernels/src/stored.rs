//! Reading rows that are in a cache.

use dualfit_matrix::simd::{self, Simd, WithSimd};
use dualfit_matrix::vector;
use rayon::prelude::*;

/// Copying or adding fewer values than this is not shared between threads.
pub(crate) const TASK: usize = 1 << 16;

/// A row of the whole matrix, and the positions in it of a submatrix's columns.
pub(crate) type Source<'a> = (&'a [f64], &'a [usize]);

pub(crate) fn gather((row, places): Source<'_>, out: &mut [f64]) {
    out.iter_mut().zip(places).for_each(|(value, &j)| *value = row[j]);
}

/// `sum` += Σ coefficient · row.
pub(crate) fn add_stored(rows: &[(&[f64], f64)], sum: &mut [f64]) {
    /// Long enough for the processor to fetch ahead, short enough to stay in its first cache.
    const STRETCH: usize = 2048;
    let stretches = sum.len().div_ceil(STRETCH).next_multiple_of(2).max(1);
    let stretch = sum.len().div_ceil(stretches).max(1);
    let parts = sum.par_chunks_mut(stretch).with_min_len(2 * TASK / (stretch * rows.len() + 1) + 1);
    parts
        .enumerate()
        .for_each(|(s, sum)| simd::arch().dispatch(AddStored { rows, start: s * stretch, sum }));
}

/// Adds a stretch of each row, four rows in each pass.
struct AddStored<'a> {
    rows: &'a [(&'a [f64], f64)],
    start: usize,
    sum: &'a mut [f64],
}

impl WithSimd for AddStored<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let (n, (fours, rest)) = (self.sum.len(), self.rows.as_chunks::<4>());
        let part = |row| &<[f64]>::split_at(row, self.start).1[..n];
        for &[(x0, a0), (x1, a1), (x2, a2), (x3, a3)] in fours {
            let (x0, x1, x2, x3) = (part(x0), part(x1), part(x2), part(x3));
            for (j, sum) in self.sum.iter_mut().enumerate() {
                *sum += (a0 * x0[j] + a1 * x1[j]) + (a2 * x2[j] + a3 * x3[j]);
            }
        }
        rest.iter().for_each(|&(row, a)| vector::axpy(a, part(row), self.sum));
    }
}
