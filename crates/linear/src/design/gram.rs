//! Weighted products of the columns with one another, as sums over blocks of rows.

use std::ops::Range;

use dualfit_matrix::dense::{add_outer_lower_metered, add_product_metered};
use dualfit_matrix::{Error, Mat, MatRef, Monitor, Row, Stopped, simd, sum_parts, vector};
use rayon::prelude::*;

use super::kernels::Panel;
use super::passes::sum_error;
use super::{Design, cached};

/// Enough rows for a product to run at full speed, and few enough to stay in cache.
const PANEL: usize = 256;
/// A scattered multiply-add costs about as much as this many in a dense product,
const SCATTER: usize = 60;
/// and copying a value into a panel this many.
const COPY: usize = 25;
/// An entry of the result costs this many, for the first touch of its memory.
const FRESH: usize = 100;
/// The most partial sums, each a matrix of its own.
const PARTS: usize = 16;
/// Above this order one panel's product is itself shared among threads.
const LARGE: usize = 1024;
/// Marks a feature that is not among the chosen.
const ABSENT: u32 = u32::MAX;

/// Some columns of [1 X], in any order.
pub(crate) struct Selection<'a> {
    design: &'a Design<'a>,
    columns: &'a [usize],
    /// For sparse rows, each feature's place among them.
    places: Vec<u32>,
    /// Where all the features stand in their own order, if they do.
    run: Option<usize>,
}

/// The rows of a sum with their weights: those of a list, or else all whose weight is positive.
#[derive(Clone, Copy)]
pub(crate) struct Summed<'a> {
    pub weights: &'a [f64],
    pub list: Option<&'a [usize]>,
}

/// A further column for a Gram matrix: values, less a constant.
pub(crate) type Extra<'a> = (&'a [f64], f64);

impl Design<'_> {
    pub(crate) fn select<'s>(&'s self, columns: &'s [usize]) -> Selection<'s> {
        let (d, mut places) = (self.shape().1, Vec::new());
        if self.lines.is_sparse() && columns.iter().any(|&column| column > 0) {
            places.resize(d, ABSENT);
            columns
                .iter()
                .zip(0..)
                .filter(|(j, _)| **j > 0)
                .for_each(|(&j, place)| places[j - 1] = place);
        }
        let run = columns
            .len()
            .checked_sub(d)
            .filter(|&first| columns[first..].iter().copied().eq(1..=d));
        Selection { design: self, columns, places, run }
    }

    /// The time to multiply all pairs of `order` columns over so many `rows`.
    pub(crate) fn gram_cost(&self, rows: usize, order: usize) -> usize {
        let each = self.pair_cost(order).min(order.saturating_mul(order / 2 + COPY));
        rows.saturating_mul(each).saturating_add(order.saturating_pow(2).saturating_mul(FRESH))
    }

    /// A row's share of that time if only the pairs that it stores are multiplied.
    fn pair_cost(&self, order: usize) -> usize {
        let stored = self.lines.values().len() / self.weights.len() + 1;
        let pairs = stored.min(order).pow(2) / 2 + stored;
        if self.lines.is_sparse() { SCATTER * pairs } else { usize::MAX }
    }

    /// The error of an entry of a Gram matrix, as a share of the sum of its terms' magnitudes.
    pub(crate) fn gram_accuracy(&self, order: usize, monitor: &Monitor) -> f64 {
        let own = self.weights.len().div_ceil(parts(self.weights.len(), order, monitor));
        sum_error(if self.lines.is_sparse() { self.weights.len() } else { PANEL + own / PANEL })
            + self.feature_error
    }

    /// Σ zᵢzᵢᵀ over the rows of positive weight: its lower triangle, or its whole columns from a
    /// positive `first` on. `fill` writes the zᵢ of some rows, one after another.
    pub(crate) fn sum_outer(
        &self,
        (order, first): (usize, usize),
        summed: Summed<'_>,
        monitor: &Monitor,
        fill: impl Fn(&[usize], &mut [f64]) + Sync,
    ) -> Result<Mat<f64>, Error> {
        let meter = monitor.meter();
        self.sum_panels((order, order - first), summed, PARTS, monitor, |rows, panel, sum| {
            panel.resize(rows.len() * order, 0.0);
            fill(rows, panel);
            let z = MatRef::from_column_major_slice(panel, order, rows.len());
            match first {
                0 => add_outer_lower_metered(sum.as_mut(), 1.0, z, &meter),
                _ => add_product_metered(
                    sum.as_mut(),
                    1.0,
                    z,
                    z.get(first.., ..).transpose(),
                    &meter,
                ),
            }
        })
    }

    /// Sums what `add` makes of each panel of the rows of positive weight, given some work space.
    fn sum_panels(
        &self,
        (order, width): (usize, usize),
        summed: Summed<'_>,
        most_parts: usize,
        monitor: &Monitor,
        add: impl Fn(&[usize], &mut Vec<f64>, &mut Mat<f64>) -> Result<(), Stopped> + Sync,
    ) -> Result<Mat<f64>, Error> {
        monitor.reserve("multiplying all pairs of columns", order.saturating_mul(width))?;
        let Summed { weights, list } = summed;
        let part = |range: Range<usize>| {
            let (mut sum, mut space, mut rows) = (Mat::zeros(order, width), Vec::new(), Vec::new());
            let mut counted = range
                .map(|k| list.map_or(k, |list| list[k]))
                .filter(|&i| weights[i] > 0.0)
                .peekable();
            while counted.peek().is_some() {
                rows.clear();
                rows.extend(counted.by_ref().take(PANEL));
                add(&rows, &mut space, &mut sum)?;
            }
            Ok(sum)
        };
        let plus = |a: Result<Mat<f64>, Stopped>, b: Result<Mat<f64>, Stopped>| {
            let (mut a, b) = (a?, b?);
            (0..width).for_each(|j| vector::axpy(1.0, b.col_as_slice(j), a.col_as_slice_mut(j)));
            Ok(a)
        };
        let counted = list
            .map_or_else(|| weights.iter().filter(|&&weight| weight > 0.0).count(), <[usize]>::len);
        Ok(sum_parts(
            0..list.map_or(weights.len(), <[usize]>::len),
            parts(counted, order, monitor).min(most_parts),
            &part,
            &plus,
        )?)
    }

    /// The lower triangle of XXᵀ.
    pub(crate) fn row_gram(&self, monitor: &Monitor) -> Result<&Mat<f64>, Error> {
        cached(&self.row_gram, || self.multiply_rows(monitor)).as_ref().map_err(Error::clone)
    }

    /// The time that it still takes to have XXᵀ.
    pub(crate) fn row_gram_cost(&self) -> usize {
        let (n, d) = self.shape();
        let stored = self.lines.values().len();
        let pairs = n.saturating_mul(if self.lines.is_sparse() {
            SCATTER * stored / 16
        } else {
            n * d / 2
        });
        if self.row_gram.get().is_some() { 0 } else { pairs }
    }

    fn multiply_rows(&self, monitor: &Monitor) -> Result<Mat<f64>, Error> {
        let ((n, d), meter) = (self.shape(), monitor.meter());
        let dualfit_matrix::Storage::Dense(x) = self.view().storage() else {
            return self.features().view().gram_with(None, None, monitor);
        };
        let part = |features: Range<usize>| {
            let mut sum = Mat::zeros(n, n);
            for first in features.clone().step_by(PANEL) {
                let panel = x.get(.., first..features.end.min(first + PANEL));
                add_outer_lower_metered(sum.as_mut(), 1.0, panel, &meter)?;
            }
            Ok::<_, Stopped>(sum)
        };
        Ok(sum_parts(0..d, parts(d, n, monitor), &part, &|a, b| Ok(a? + b?))?)
    }
}

/// How many pieces of the rows are summed side by side: a power of two, so that they are equal.
fn parts(rows: usize, order: usize, monitor: &Monitor) -> usize {
    // A part holds order² values of its own, so many must each stand for several times as many.
    let (worthwhile, least) = (rows / (8 * order.max(2 * PANEL)), usize::from(order <= LARGE) + 1);
    let shared = if rows.saturating_mul(order * order) > 1 << 22 { least } else { 1 };
    let affordable = monitor.memory() / size_of::<f64>() / (2 * order * order).max(1);
    1 << worthwhile.max(shared).min(affordable).clamp(1, PARTS).ilog2()
}

impl Selection<'_> {
    /// Writes these columns of some rows, at the start of each `stride` values of `out`.
    pub fn write(&self, rows: &[usize], stride: usize, out: &mut [f64]) {
        let (lines, columns) = (&self.design.lines, self.columns);
        let each = rows.iter().zip(out.chunks_mut(stride));
        if lines.is_sparse() {
            for (&i, out) in each {
                out[..columns.len()].fill(0.0);
                self.entries(lines.row(i)).for_each(|(place, x)| out[place] = x);
            }
        } else if self.design.by_columns {
            for (place, &j) in columns.iter().enumerate().filter(|(_, j)| **j > 0) {
                let (column, out) =
                    (lines.row(j - 1).values(), out[place..].iter_mut().step_by(stride));
                out.zip(rows).for_each(|(out, &i)| *out = column[i]);
            }
        } else if let Some(first) = self.run {
            each.for_each(|(&i, out)| {
                out[first..columns.len()].copy_from_slice(lines.row(i).values())
            });
        } else {
            for (x, out) in each.map(|(&i, out)| (lines.row(i).values(), out)) {
                out.iter_mut().zip(columns).for_each(|(out, &j)| *out = x[j.max(1) - 1]);
            }
        }
        if let Some(ones) = columns.iter().position(|&column| column == 0) {
            out[ones..].iter_mut().step_by(stride).for_each(|out| *out = 1.0);
        }
    }

    /// A row's share of the time to multiply the pairs that it stores, and to multiply one column by all
    /// these, judged by a sample. Both are the greatest number for dense rows.
    pub fn sparse_costs(&self) -> (usize, usize) {
        const SAMPLE: usize = 64;
        /// A multiply-add beside a stored value costs as much as this many in a dense product.
        const BESIDE: usize = 4;
        let lines = &self.design.lines;
        if !lines.is_sparse() {
            return (usize::MAX, usize::MAX);
        }
        let (mut rows, mut pairs, mut chosen) = (0, 0, 0);
        for row in lines.rows().step_by(lines.nrows() / SAMPLE + 1) {
            let count = self.entries(row).count() + 1;
            (rows, pairs, chosen) =
                (rows + 1, pairs + count * count / 2 + row.values().len(), chosen + count);
        }
        (SCATTER * pairs / rows, BESIDE * chosen / rows + COPY)
    }

    /// The whole columns of the Gram matrix from `first` on, as the products of sparse columns with a
    /// few dense ones at a time.
    pub fn cross(
        &self,
        first: usize,
        weights: &[f64],
        monitor: &Monitor,
    ) -> Result<Mat<f64>, Error> {
        const TOGETHER: usize = 16;
        let (features, meter, ones) =
            (self.design.features(), monitor.meter(), vec![1.0; weights.len()]);
        let column = |j: usize| if j == 0 { Row::Dense(&ones) } else { features.row(j - 1) };
        let (mut all, mut panel) =
            (Mat::zeros(self.columns.len(), self.columns.len() - first), Vec::new());
        let cost = weights.len() * self.sparse_costs().1;
        for (start, fresh) in (0..).step_by(TOGETHER).zip(self.columns[first..].chunks(TOGETHER)) {
            meter.spend(cost * fresh.len())?;
            let k = fresh.len().next_power_of_two();
            panel.clear();
            panel.resize(weights.len() * k, 0.0);
            for (lane, &j) in fresh.iter().enumerate() {
                column(j).iter().for_each(|(i, x)| panel[i * k + lane] = weights[i] * x);
            }
            let product = |&j: &usize| {
                let mut sums = [0.0; TOGETHER];
                match j {
                    0 => panel
                        .chunks(k)
                        .for_each(|row| sums.iter_mut().zip(row).for_each(|(sum, x)| *sum += x)),
                    _ => Panel::Sparse(features, j - 1..j).forward(&panel, k, &mut sums[..k]),
                }
                sums
            };
            let products: Vec<_> =
                self.columns.par_iter().with_min_len(TOGETHER).map(product).collect();
            let block = Mat::from_fn(products.len(), fresh.len(), |a, lane| products[a][lane]);
            all.get_mut(.., start..start + fresh.len()).copy_from(block);
        }
        Ok(all)
    }

    /// The places and values of the chosen features that a sparse row stores.
    fn entries<'r>(&'r self, row: Row<'r>) -> impl Iterator<Item = (usize, f64)> + 'r {
        let entries = row.iter().take(if self.places.is_empty() { 0 } else { usize::MAX });
        entries
            .map(|(j, x)| (self.places[j] as usize, x))
            .filter(|&(place, _)| place != ABSENT as usize)
    }

    /// Σ wᵢzᵢzᵢᵀ, where zᵢ holds these columns and then the `extra` ones: its lower triangle, or its
    /// whole columns from a positive `first` on.
    pub fn gram(
        &self,
        first: usize,
        weights: &[f64],
        extra: &[Extra<'_>],
        monitor: &Monitor,
    ) -> Result<Mat<f64>, Error> {
        self.sum(first, Summed { weights, list: None }, extra, monitor)
    }

    /// That lower triangle over some rows, with their own weights.
    pub fn gram_of(&self, rows: &[usize], monitor: &Monitor) -> Result<Mat<f64>, Error> {
        self.sum(0, Summed { weights: &self.design.weights, list: Some(rows) }, &[], monitor)
    }

    fn sum(
        &self,
        first: usize,
        summed: Summed<'_>,
        extra: &[Extra<'_>],
        monitor: &Monitor,
    ) -> Result<Mat<f64>, Error> {
        let (design, own, weights) = (self.design, self.columns.len(), summed.weights);
        let order = own + extra.len();
        if order == 0 {
            return Ok(Mat::new());
        } else if first == 0 && self.sparse_costs().0 < own * (own / 2 + COPY) {
            return self.by_pairs(summed, extra, monitor);
        }
        design.sum_outer((order, first), summed, monitor, |rows, panel| {
            self.write(rows, order, panel);
            for (place, &(values, origin)) in (own..).zip(extra) {
                let out = panel[place..].iter_mut().step_by(order);
                out.zip(rows).for_each(|(out, &i)| *out = values[i] - origin);
            }
            simd::vectorised(
                #[inline(always)]
                || {
                    for (&i, z) in rows
                        .iter()
                        .zip(panel.chunks_mut(order))
                        .filter(|(i, _)| weights[**i] != 1.0)
                    {
                        let root = weights[i].sqrt();
                        z.iter_mut().for_each(|z| *z *= root);
                    }
                },
            );
        })
    }

    /// The lower triangle, from the pairs of entries that sparse rows store.
    fn by_pairs(
        &self,
        summed: Summed<'_>,
        extra: &[Extra<'_>],
        monitor: &Monitor,
    ) -> Result<Mat<f64>, Error> {
        let (design, own, meter) = (self.design, self.columns.len(), monitor.meter());
        let (order, ones) =
            (own + extra.len(), self.columns.iter().position(|&column| column == 0));
        let cost = self.sparse_costs().0;
        // A part has to repay the memory of a matrix of its own.
        let repaid =
            (cost.saturating_mul(design.weights.len()) / (FRESH * order * order)).clamp(1, PARTS);
        design.sum_panels((order, order), summed, 1 << repaid.ilog2(), monitor, |rows, _, sum| {
            meter.spend(rows.len() * cost)?;
            let mut z = Vec::new();
            for &i in rows {
                z.clear();
                z.extend(ones.map(|place| (place, 1.0)));
                z.extend(self.entries(design.lines.row(i)));
                z.extend(
                    (own..).zip(extra).map(|(place, (values, origin))| (place, values[i] - origin)),
                );
                if self.run.is_none() {
                    z.sort_unstable_by_key(|&(place, _)| place);
                }
                for (k, &(place, value)) in z.iter().enumerate() {
                    let (column, scale) = (sum.col_as_slice_mut(place), summed.weights[i] * value);
                    z[k..].iter().for_each(|&(other, value)| column[other] += scale * value);
                }
            }
            Ok(())
        })
    }
}
