//! Products with [1 X], as sums over blocks of rows.

use std::ops::Range;

use dualfit_matrix::{sum_parts_into, vector, zeroed};

use super::Design;
use super::kernels::{Lines, Panel};

/// Work is counted in multiply-adds of a dense matrix product. Less than this, some 30 µs, stays
/// on one thread.
const TASK: usize = 1 << 21;
/// The most partial sums that a pass keeps, which bounds its memory and its threads.
const PARTS: usize = 16;
/// Dense rows are summed in batches of at least this many, which keeps the rounding of a long sum
/// near that of a short one.
const BATCH: usize = 512;

impl Design<'_> {
    /// The length of a point with `k` outputs.
    pub(crate) fn variables(&self, k: usize) -> usize {
        (self.shape().1 + 1) * k
    }

    /// The time of a [`pass`](Self::pass) there and back, in multiply-adds of a matrix product.
    pub(crate) fn pass_cost(&self, k: usize) -> usize {
        let each = if self.lines.is_sparse() { 35 + 10 * k } else { 12 + 2 * k };
        self.lines.values().len() * each + 150 * self.weights.len() * k + 300 * self.variables(k)
    }

    fn parts(&self, k: usize) -> usize {
        // A part clears and adds a sum of its own, so many must each stand for much more work.
        let share = |times: usize| self.pass_cost(k) / TASK.max(times * self.variables(k));
        share(2000).max(share(200).min(2)).clamp(1, PARTS)
    }

    /// Sums `part` over pieces of the rows that depend on the shape alone.
    pub(crate) fn over_rows<T: Send>(
        &self,
        k: usize,
        out: &mut [f64],
        part: impl Fn(Range<usize>, &mut [f64]) -> T + Sync,
        add: impl Fn(T, T) -> T + Sync,
    ) -> T {
        sum_parts_into(0..self.weights.len(), self.parts(k), out, &part, &add)
    }

    /// The error of a plain product with a row, and of one with a column, as a share of the sum of
    /// its terms' magnitudes.
    pub(crate) fn accuracy(&self, k: usize) -> (f64, f64) {
        let (n, d) = self.shape();
        let own = n.div_ceil(1 << self.parts(k).ilog2());
        let (across, down) = match self.lines.is_sparse() {
            true => (self.lines.rows().map(|row| row.values().len()).max().unwrap_or(0), own),
            false => (d, own.min(2 * BATCH + own / BATCH)),
        };
        (sum_error(across) + self.feature_error, sum_error(down) + self.feature_error)
    }

    /// The rows of a panel. For one output it suits the first level of cache; a matrix product,
    /// or a run along columns, needs more to pay for its start.
    fn height(&self, k: usize) -> usize {
        let values = if k == 1 { 1 << 11 } else { 1 << 15 };
        let rows = values / (self.lines.values().len() / self.weights.len() + k);
        if self.by_columns { BATCH } else { rows.max(k).next_multiple_of(8).clamp(8, BATCH) }
    }

    fn panel(&self, rows: Range<usize>) -> Panel<'_> {
        let ((n, d), values, count) = (self.shape(), self.lines.values(), rows.len());
        if self.lines.is_sparse() || d == 0 {
            Panel::Sparse(&self.lines, rows)
        } else if self.by_columns {
            Panel::Columns(Lines {
                values: &values[rows.start..],
                stride: n,
                count: d,
                length: count,
            })
        } else {
            Panel::Rows(Lines { values: &values[rows.start * d..], stride: d, count, length: d })
        }
    }

    /// Reads some rows once. `respond` gets Z = XW for each panel of them, for coefficients `w`
    /// that are empty if all are 0, and turns it into R. If `back` is set, the result is [1 X]ᵀR.
    pub(crate) fn pass(
        &self,
        rows: Range<usize>,
        (w, k): (&[f64], usize),
        back: bool,
        mut respond: impl FnMut(Range<usize>, &mut [f64]),
    ) -> Vec<f64> {
        /// Dense rows are read only at the coefficients that are not 0, if those are one in so many.
        const FEW: usize = 16;
        let is_few = k == 1
            && !self.by_columns
            && !self.lines.is_sparse()
            && !w.is_empty()
            && FEW * w.iter().filter(|&&w| w != 0.0).count() < w.len();
        let few = is_few.then(|| {
            (0..)
                .zip(w.iter().copied())
                .filter(|&(_, w)| w != 0.0)
                .unzip::<u32, f64, Vec<_>, Vec<_>>()
        });
        self.by_panels(rows, k, back, &mut |rows, panel, z, sum| {
            if let Some((indices, values)) = &few {
                rows.clone().zip(&mut *z).for_each(|(i, z)| {
                    *z = vector::sparse_dot(indices, values, self.lines.row(i).values())
                });
            } else if !w.is_empty() {
                panel.forward(w, k, z);
            }
            respond(rows, z);
            if back {
                panel.backward(z, k, sum);
            }
        })
    }

    /// Gives `job` each panel, zeros for its outputs, and the features' part of the sum. The outputs
    /// that it leaves are added to the intercepts' part.
    fn by_panels(&self, rows: Range<usize>, k: usize, summed: bool, job: &mut Job<'_>) -> Vec<f64> {
        let (height, length) = (self.height(k), if summed { self.variables(k) } else { k });
        let (mut sum, mut batch, mut z) = (Vec::new(), zeroed(length), Vec::new());
        let every = if self.lines.is_sparse() { usize::MAX } else { BATCH.div_ceil(height) };
        for (count, first) in rows.clone().step_by(height).enumerate() {
            if count > 0 && count % every == 0 {
                sum.resize(length, 0.0);
                vector::axpy(1.0, &batch, &mut sum);
                batch.fill(0.0);
            }
            let (rows, (intercepts, features)) =
                (first..rows.end.min(first + height), batch.split_at_mut(k));
            z.clear();
            z.resize(rows.len() * k, 0.0);
            job(rows.clone(), self.panel(rows), &mut z, features);
            match intercepts {
                [only] => *only += vector::sum(&z),
                _ => z
                    .chunks(k)
                    .for_each(|z| intercepts.iter_mut().zip(z).for_each(|(b, z)| *b += z)),
            }
        }
        if sum.is_empty() { batch } else { vector::plus(sum, batch) }
    }

    /// The coefficients of a point as [`pass`](Self::pass) takes them.
    pub(crate) fn coefficients<'p>(&self, point: &'p [f64]) -> (&'p [f64], usize) {
        let k = point.len() / self.variables(1);
        (if point[k..].iter().all(|&w| w == 0.0) { &[] } else { &point[k..] }, k)
    }

    /// XW, row after row, without the point's intercepts.
    pub(crate) fn products(&self, point: &[f64]) -> Vec<f64> {
        let (w, k) = self.coefficients(point);
        let mut all = zeroed(self.weights.len() * k);
        let part = |own: Range<usize>, out: &mut [f64]| {
            self.pass(own.clone(), (w, k), false, |rows, z| {
                out[(rows.start - own.start) * k..][..z.len()].copy_from_slice(z);
            });
        };
        self.over_rows(k, &mut all, part, |(), ()| ());
        all
    }

    /// [1 X]ᵀR.
    pub(crate) fn pull_back(&self, r: &[f64]) -> Vec<f64> {
        let k = r.len() / self.weights.len();
        let copy =
            |rows: Range<usize>, z: &mut [f64]| z.copy_from_slice(&r[rows.start * k..rows.end * k]);
        self.over_rows(k, &mut [], |rows, _| self.pass(rows, (&[], k), true, copy), vector::plus)
    }

    /// The same with each entry of X squared, where R is all ones unless it is given.
    pub(crate) fn pull_back_squares(&self, r: Option<&[f64]>, k: usize) -> Vec<f64> {
        let part = |rows, _: &mut [f64]| {
            let mut squares = Vec::new();
            self.by_panels(rows, k, true, &mut |rows, panel, z, sum| {
                match r {
                    Some(r) => z.copy_from_slice(&r[rows.start * k..rows.end * k]),
                    None => z.fill(1.0),
                }
                panel.backward_squares(z, k, sum, &mut squares);
            })
        };
        self.over_rows(k, &mut [], part, vector::plus)
    }

    /// Whether some variable can move row i's score.
    pub(crate) fn moves(&self, i: usize) -> bool {
        self.intercept
            || match self.by_columns {
                true => self.lines.rows().any(|column| column.values()[i] != 0.0),
                false => self.lines.row(i).values().iter().any(|&x| x != 0.0),
            }
    }

    /// The norm of R on such rows.
    pub(crate) fn norm(&self, r: &[f64]) -> f64 {
        if self.intercept {
            return vector::norm(r);
        }
        let rows =
            r.chunks(r.len() / self.weights.len()).enumerate().filter(|&(i, _)| self.moves(i));
        rows.flat_map(|(_, r)| r).map(|r| r * r).sum::<f64>().sqrt()
    }
}

type Job<'a> = dyn FnMut(Range<usize>, Panel<'_>, &mut [f64], &mut [f64]) + 'a;

/// The error of a plain sum of so many products, as a share of the sum of their magnitudes. Its k
/// roundings count as √k (Higham and Mary, 2019), and a few more go into each term.
pub(crate) fn sum_error(terms: usize) -> f64 {
    (3.0 + 0.5 * (terms as f64).sqrt()) * f64::EPSILON
}
