//! Products with [1 X] in doubled precision, for sums whose terms cancel.

use std::ops::Range;

use dualfit_matrix::compensated::Sum;
use dualfit_matrix::{Row, simd};

use super::Design;

/// Independent sums along a dense row, enough to fill a vector register.
const LANES: usize = 8;

impl Design<'_> {
    /// The errors of [`accuracy`](Self::accuracy) in doubled precision, before the last rounding.
    pub(crate) fn precise_accuracy(&self) -> (f64, f64) {
        let error =
            |terms: usize| ((terms + LANES) as f64 * f64::EPSILON).powi(2) + self.feature_error;
        (error(self.shape().1), error(self.shape().0))
    }

    /// [1 X] · point, where each row's sum begins with `start`(row, output).
    pub(crate) fn precise_scores(
        &self,
        point: &[f64],
        start: impl Fn(usize, usize) -> Sum + Sync,
    ) -> Vec<f64> {
        let (x, k) = (self.rows(), point.len() / self.variables(1));
        let by_output =
            (0..k).map(|output| Vec::from_iter(point[output..].iter().step_by(k).copied()));
        let (by_output, mut scores) = (Vec::from_iter(by_output), vec![0.0; x.nrows() * k]);
        let part = |rows: Range<usize>, out: &mut [f64]| {
            simd::vectorised(
                #[inline(always)]
                || {
                    for (i, out) in rows.zip(out.chunks_mut(k)) {
                        for (output, w) in by_output.iter().enumerate() {
                            let mut sum = start(i, output);
                            sum.add(w[0]);
                            out[output] = dot(x.row(i), &w[1..], sum).value();
                        }
                    }
                },
            );
        };
        self.over_rows(k, &mut scores, part, |(), ()| ());
        scores
    }

    /// [1 X]ᵀR.
    pub(crate) fn precise_pull_back(&self, r: &[f64]) -> Vec<f64> {
        let (x, k, width) = (self.rows(), r.len() / self.weights.len(), self.variables(1));
        let part = |rows: Range<usize>, _: &mut [f64]| {
            let (mut high, mut low) = (vec![0.0; k * width], vec![0.0; k * width]);
            simd::vectorised(
                #[inline(always)]
                || {
                    for i in rows {
                        let sums = high.chunks_mut(width).zip(low.chunks_mut(width));
                        for ((high, low), &r) in sums.zip(&r[i * k..]).filter(|(_, r)| **r != 0.0) {
                            add(&mut high[0], &mut low[0], r, 1.0);
                            add_row(&mut high[1..], &mut low[1..], r, x.row(i));
                        }
                    }
                },
            );
            Vec::from_iter(high.into_iter().zip(low).map(|(high, low)| Sum { high, low }))
        };
        let plus =
            |a: Vec<Sum>, b: Vec<Sum>| a.into_iter().zip(b).map(|(a, b)| a.plus(b)).collect();
        let sums = self.over_rows(k, &mut [], part, plus);
        (0..k * width).map(|e| sums[e % k * width + e / k].value()).collect()
    }
}

#[inline(always)]
fn add(high: &mut f64, low: &mut f64, a: f64, b: f64) {
    let mut sum = Sum { high: *high, low: *low };
    sum.add_product(a, b);
    (*high, *low) = (sum.high, sum.low);
}

/// Adds scale · row to sums whose two halves lie apart, as vector instructions need them.
#[inline(always)]
fn add_row(high: &mut [f64], low: &mut [f64], scale: f64, row: Row<'_>) {
    match row {
        Row::Dense(x) => {
            high.iter_mut().zip(low).zip(x).for_each(|((high, low), &x)| add(high, low, scale, x));
        }
        Row::Sparse(..) => row.iter().for_each(|(j, x)| add(&mut high[j], &mut low[j], scale, x)),
    }
}

/// sum + xᵀw.
#[inline(always)]
fn dot(row: Row<'_>, w: &[f64], mut sum: Sum) -> Sum {
    let mut done = 0;
    if let Row::Dense(x) = row
        && x.len() >= 2 * LANES
    {
        let (mut high, mut low) = ([0.0; LANES], [0.0; LANES]);
        for (x, w) in x.as_chunks::<LANES>().0.iter().zip(w.as_chunks::<LANES>().0) {
            (0..LANES).for_each(|k| add(&mut high[k], &mut low[k], x[k], w[k]));
        }
        sum = high.into_iter().zip(low).fold(sum, |sum, (high, low)| sum.plus(Sum { high, low }));
        done = x.len() - x.len() % LANES;
    }
    row.iter().skip(done).for_each(|(j, x)| sum.add_product(x, w[j]));
    sum
}
