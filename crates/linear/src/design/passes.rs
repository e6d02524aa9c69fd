//! Products with [1 X], as sums over blocks of rows.

use std::ops::Range;

use dualfit_matrix::compensated::Sum;
use dualfit_matrix::{sum_parts_into, vector, zeroed};
use itertools::izip;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Design;
use super::kernels::{Lines, Panel};

/// Work is counted in multiply-adds of a dense matrix product. Less than this, some 30 µs, stays
/// on one thread.
const TASK: usize = 1 << 21;
/// A question to a cluster takes some 30 ms, however little it asks.
const ROUND_TRIP: usize = 1 << 31;
/// The most partial sums that a pass keeps, which bounds its memory and its threads.
const PARTS: usize = 16;
/// Dense rows are summed in batches of at least this many, which keeps the rounding of a long sum
/// near that of a short one.
const BATCH: usize = 512;

/// What a pass makes of its responses R: nothing, [1 X]ᵀR, or that with each entry of X squared.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Back {
    Nothing,
    Products,
    Squares,
}

impl Design<'_> {
    /// The length of a point with `k` outputs.
    pub(crate) fn variables(&self, k: usize) -> usize {
        (self.shape().1 + 1) * k
    }

    /// The time of a [`pass`](Self::pass) there and back, in multiply-adds of a matrix product.
    pub(crate) fn pass_cost(&self, k: usize) -> usize {
        let each = if self.lines.is_sparse() { 35 + 10 * k } else { 12 + 2 * k };
        let wait = if self.remote.is_some() { ROUND_TRIP } else { 0 };
        wait + self.stored() * each + 150 * self.shape().0 * k + 300 * self.variables(k)
    }

    /// The pieces of the rows that are summed side by side.
    pub(super) fn parts(&self, k: usize) -> usize {
        // A part clears and adds a sum of its own, so many must each stand for much more work.
        let share = |times: usize| self.pass_cost(k) / TASK.max(times * self.variables(k));
        share(2000).max(share(200).min(2)).clamp(1, PARTS)
    }

    /// The error of a plain product with a row, and of one with a column, as a share of the sum of
    /// its terms' magnitudes.
    pub(crate) fn accuracy(&self, k: usize) -> (f64, f64) {
        if let Some(remote) = &self.remote {
            return remote.survey.accuracy;
        }
        let (n, d) = self.shape();
        let own = n.div_ceil(1 << self.parts(k).ilog2());
        let (across, down) = match self.lines.is_sparse() {
            true => (self.lines.rows().map(|row| row.values().len()).max().unwrap_or(0), own),
            false => (d, own.min(2 * BATCH + own / BATCH)),
        };
        (sum_error(across) + self.feature_error, sum_error(down) + self.feature_error)
    }

    fn panel(&self, rows: Range<usize>) -> Panel<'_> {
        let ((n, d), x, count) = (self.shape(), self.lines.values(), rows.len());
        if self.lines.is_sparse() || d == 0 {
            Panel::Sparse(&self.lines, rows)
        } else if self.by_columns {
            Panel::Columns(Lines { values: &x[rows.start..], stride: n, count: d, length: count })
        } else {
            Panel::Rows(Lines { values: &x[rows.start * d..], stride: d, count, length: d })
        }
    }

    /// Reads the data once, for coefficients `w` of `k` outputs that may be empty if all are 0.
    /// `respond` gets each panel's rows, their Z = XW to turn into R, and their share of `out`.
    pub(crate) fn pass(
        &self,
        w: (&[f64], usize),
        back: Back,
        out: &mut [f64],
        respond: impl Fn(Range<usize>, &mut [f64], &mut [f64]) + Sync,
    ) -> Vec<f64> {
        let (_, sums) = self.tally(w, back, out, |rows, z, out, (): &mut ()| {
            respond(rows, z, out);
            0.0
        });
        sums
    }

    /// The same, where `respond` also has a work space, and gives a number to be summed.
    pub(crate) fn tally<S: Default>(
        &self,
        (w, k): (&[f64], usize),
        back: Back,
        out: &mut [f64],
        respond: impl Fn(Range<usize>, &mut [f64], &mut [f64], &mut S) -> f64 + Sync,
    ) -> (f64, Vec<f64>) {
        let (n, is_zero) = (self.weights.len(), w.iter().all(|&w| w == 0.0));
        // For one output a panel suits the first level of cache. A matrix product, or a run along
        // columns, needs more to pay for its start.
        let height = if k == 1 { 1 << 11 } else { 1 << 15 } / (self.lines.values().len() / n + k);
        let height = if self.by_columns { BATCH } else { height.max(k).next_multiple_of(8) };
        let (height, width) = (height.min(BATCH), out.len() / n);
        let every = if self.lines.is_sparse() { usize::MAX } else { BATCH.div_ceil(height) };
        let length = if back == Back::Nothing { k } else { self.variables(k) };
        let part = |own: Range<usize>, out: &mut [f64]| {
            let (mut tally, mut space, mut squares) = (Sum::default(), S::default(), Vec::new());
            let (mut sum, mut batch, mut z) = (Vec::new(), zeroed(length), Vec::new());
            for (count, first) in own.clone().step_by(height).enumerate() {
                if count > 0 && count % every == 0 {
                    sum.resize(length, 0.0);
                    vector::axpy(1.0, &batch, &mut sum);
                    batch.fill(0.0);
                }
                let rows = first..own.end.min(first + height);
                let panel = self.panel(rows.clone());
                let (intercepts, features) = batch.split_at_mut(k);
                z.clear();
                z.resize(rows.len() * k, 0.0);
                if !is_zero {
                    panel.forward(w, k, &mut z);
                }
                let out = &mut out[(first - own.start) * width..][..rows.len() * width];
                tally.add(respond(rows, &mut z, out, &mut space));
                match back {
                    Back::Nothing => continue,
                    Back::Products => panel.backward(&z, k, features),
                    Back::Squares => panel.backward_squares(&z, k, features, &mut squares),
                }
                match intercepts {
                    [only] => *only += vector::sum(&z),
                    _ => z
                        .chunks(k)
                        .for_each(|z| izip!(&mut *intercepts, z).for_each(|(b, z)| *b += z)),
                }
            }
            (tally.value(), if sum.is_empty() { batch } else { vector::plus(sum, batch) })
        };
        sum_parts_into(0..n, self.parts(k), out, &part, &|a, b| (a.0 + b.0, vector::plus(a.1, b.1)))
    }

    /// The coefficients of a point as [`pass`](Self::pass) takes them.
    pub(crate) fn coefficients<'p>(&self, point: &'p [f64]) -> (&'p [f64], usize) {
        let k = point.len() / self.variables(1);
        (&point[k..], k)
    }

    /// XW, row after row, without the point's intercepts.
    pub(crate) fn products(&self, point: &[f64]) -> Vec<f64> {
        let w = self.coefficients(point);
        let mut all = zeroed(self.weights.len() * w.1);
        self.pass(w, Back::Nothing, &mut all, |_, z, out| out.copy_from_slice(z));
        all
    }

    /// [1 X]ᵀR.
    pub(crate) fn pull_back(&self, r: &[f64]) -> Vec<f64> {
        self.sums(Back::Products, r)
    }

    /// That, or the same with the squares of X.
    pub(crate) fn sums(&self, back: Back, r: &[f64]) -> Vec<f64> {
        let k = r.len() / self.weights.len();
        self.pass((&[], k), back, &mut [], |i, z, _| z.copy_from_slice(&r[i.start * k..i.end * k]))
    }

    /// What `judge` makes of each feature and its row of XᵀR, which is never held whole.
    pub(crate) fn each_pull<T: Send>(
        &self,
        r: &[f64],
        judge: impl Fn(usize, &[f64]) -> T + Sync,
    ) -> Vec<T> {
        let ((n, d), x) = (self.shape(), self.lines.values());
        let (k, sparse) = (r.len() / n, self.lines.is_sparse().then(|| self.features()));
        let block = |first: usize| {
            let count = BATCH.min(d - first);
            let panel = match sparse {
                Some(features) => Panel::Sparse(features, first..first + count),
                None if self.by_columns => {
                    Panel::Rows(Lines { values: &x[first * n..], stride: n, count, length: n })
                }
                None => Panel::Columns(Lines {
                    values: &x[first..],
                    stride: d,
                    count: n,
                    length: count,
                }),
            };
            let mut pulls = vec![0.0; count * k];
            panel.forward(r, k, &mut pulls);
            Vec::from_iter(izip!(first.., pulls.chunks(k)).map(|(j, pulls)| judge(j, pulls)))
        };
        (0..d).into_par_iter().step_by(BATCH).flat_map_iter(block).collect()
    }

    /// The norm of R on the rows that [can move](Self::moves).
    pub(crate) fn norm(&self, r: &[f64]) -> f64 {
        let rows = r.chunks(r.len() / self.weights.len()).enumerate();
        let moved = rows.filter(|&(i, _)| self.moves(i)).flat_map(|(_, r)| r);
        if self.intercept { vector::norm(r) } else { moved.map(|r| r * r).sum::<f64>().sqrt() }
    }
}

/// The error of a plain sum of so many products, as a share of the sum of their magnitudes. Its k
/// roundings count as √k (Higham and Mary, 2019), and a few more go into each term.
pub(crate) fn sum_error(terms: usize) -> f64 {
    (3.0 + 0.5 * (terms as f64).sqrt()) * f64::EPSILON
}
