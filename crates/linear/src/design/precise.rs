//! Products with [1 X] in doubled precision, for sums whose terms cancel.

use std::ops::Range;

use dualfit_matrix::compensated::Sum;
use dualfit_matrix::{Row, sum_parts, sum_parts_into, vector, vectorised};
use itertools::{Itertools, izip};

use super::Design;

/// Independent sums along a dense row, enough to fill a vector register.
const LANES: usize = 8;

impl Design<'_> {
    /// The errors of [`accuracy`](Self::accuracy) in doubled precision, before the last rounding.
    pub(crate) fn precise_accuracy(&self) -> (f64, f64) {
        let error = |terms| ((terms + LANES) as f64 * f64::EPSILON).powi(2) + self.feature_error;
        (error(self.shape().1), error(self.shape().0))
    }

    /// XW, where each sum begins with `start`(row, output).
    pub(crate) fn precise_products(
        &self,
        point: &[f64],
        start: impl Fn(usize, usize) -> Sum + Sync,
    ) -> Vec<f64> {
        let (x, (w, k)) = (self.rows(), self.coefficients(point));
        let functions = (0..k).map(|output| vector::column(w, output, k)).collect_vec();
        let part = |rows: Range<usize>, out: &mut [f64]| {
            vectorised!(for (i, out) in rows.zip(out.chunks_mut(k)) {
                for (output, w) in functions.iter().enumerate() {
                    out[output] = dot(x.row(i), w, start(i, output)).value();
                }
            })
        };
        let mut scores = vec![0.0; x.nrows() * k];
        sum_parts_into(0..x.nrows(), self.parts(k), &mut scores, &part, &|(), ()| ());
        scores
    }

    /// [1 X]ᵀR.
    pub(crate) fn precise_pull_back(&self, r: &[f64]) -> Vec<f64> {
        self.precise_sums(r).into_iter().map(Sum::value).collect()
    }

    /// The same before it is rounded.
    pub(crate) fn precise_sums(&self, r: &[f64]) -> Vec<Sum> {
        let (x, k, width) = (self.rows(), r.len() / self.weights.len(), self.variables(1));
        let part = |rows: Range<usize>| {
            let mut sums = vec![Sum::default(); k * width];
            vectorised!(for i in rows {
                for (sums, &r) in
                    sums.chunks_mut(width).zip(&r[i * k..]).filter(|(_, r)| **r != 0.0)
                {
                    sums[0].add(r);
                    match x.row(i) {
                        Row::Dense(x) => {
                            izip!(&mut sums[1..], x).for_each(|(s, &x)| s.add_product(r, x))
                        }
                        row => row.iter().for_each(|(j, x)| sums[j + 1].add_product(r, x)),
                    }
                }
            });
            sums
        };
        let plus = |a: Vec<Sum>, b: Vec<Sum>| izip!(a, b).map(|(a, b)| a.plus(b)).collect();
        let sums = sum_parts(0..x.nrows(), self.parts(k), &part, &plus);
        (0..k * width).map(|e| sums[e % k * width + e / k]).collect()
    }
}

/// sum + xᵀw.
#[inline(always)]
fn dot(row: Row<'_>, w: &[f64], mut sum: Sum) -> Sum {
    let mut done = 0;
    if let Row::Dense(x) = row
        && x.len() >= 2 * LANES
    {
        // Vector instructions need the two halves of the sums apart.
        let (mut high, mut low) = ([0.0; LANES], [0.0; LANES]);
        for (x, w) in izip!(x.as_chunks::<LANES>().0, w.as_chunks::<LANES>().0) {
            for k in 0..LANES {
                let mut lane = Sum { high: high[k], low: low[k] };
                lane.add_product(x[k], w[k]);
                (high[k], low[k]) = (lane.high, lane.low);
            }
        }
        sum = izip!(high, low).fold(sum, |sum, (high, low)| sum.plus(Sum { high, low }));
        done = x.len() - x.len() % LANES;
    }
    row.iter().skip(done).for_each(|(j, x)| sum.add_product(x, w[j]));
    sum
}
