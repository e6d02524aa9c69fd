//! Weighted products of the columns with one another, and of the rows.

use std::ops::Range;

use dualfit_matrix::dense::{add_outer_lower_metered, zeros};
use dualfit_matrix::{
    Error, Mat, Monitor, Outer, Row, Stopped, Storage, simd, sum_parts, vectorised,
};
use itertools::izip;
use rayon::prelude::*;

use super::kernels::Panel;
use super::{Design, cached};

/// Copying a value into a panel costs as much as this many multiply-adds in a dense product.
const COPY: usize = 25;
/// An entry of a matrix that a cluster's block makes, sends and adds costs this many.
const SENT: usize = 500;
/// Short rows are asked for this many values before they are read.
const AHEAD: usize = 512;
/// The values in a line of the cache.
const RUN: usize = 8;
/// Marks a feature that is not among the chosen.
const ABSENT: u32 = u32::MAX;

/// Some columns of [1 X], in any order.
pub(crate) struct Selection<'a> {
    design: &'a Design<'a>,
    columns: &'a [usize],
    /// For sparse rows, each feature's place among them.
    places: Vec<u32>,
    ones: Option<usize>,
    /// Where all the features stand in their own order, if they do.
    run: Option<usize>,
}

impl Design<'_> {
    pub(crate) fn select<'s>(&'s self, columns: &'s [usize]) -> Selection<'s> {
        let (d, ones) = (self.shape().1, columns.iter().position(|&column| column == 0));
        let mut places = vec![ABSENT; if self.lines.is_sparse() { d } else { 0 }];
        for (&j, place) in izip!(columns, 0..).filter(|(j, _)| **j > 0 && self.lines.is_sparse()) {
            places[j - 1] = place;
        }
        let run = columns.len().checked_sub(d).filter(|&a| columns[a..].iter().copied().eq(1..=d));
        Selection { design: self, columns, places, ones, run }
    }

    /// The time to multiply all pairs of `order` columns over so many `rows`.
    pub(crate) fn gram_cost(&self, rows: usize, order: usize) -> usize {
        let stored = self.stored() / self.shape().0 + 1;
        let pairs = Outer::SCATTER * (stored.min(order).pow(2) / 2 + stored);
        let dense = order.saturating_mul(order / 2 + COPY);
        let each = if self.lines.is_sparse() { pairs.min(dense) } else { dense };
        let blocks = self.remote.as_ref().map_or(0, |remote| remote.survey.blocks);
        let memory = order.saturating_pow(2).saturating_mul(Outer::FRESH + SENT * blocks);
        rows.saturating_mul(each).saturating_add(memory)
    }

    /// The time that it still takes to have XXᵀ.
    pub(crate) fn row_gram_cost(&self) -> usize {
        let stored = self.lines.values().len();
        let each = if self.lines.is_sparse() { Outer::SCATTER * stored / 16 } else { stored / 2 };
        if self.cache.row_gram.get().is_some() {
            0
        } else {
            self.weights.len().saturating_mul(each)
        }
    }

    /// The lower triangle of XXᵀ.
    pub(crate) fn row_gram(&self, monitor: &Monitor) -> Result<&Mat<f64>, Error> {
        /// Features that are multiplied together.
        const PANEL: usize = 256;
        let ((n, d), meter) = (self.shape(), monitor.meter());
        let multiply = || {
            let Storage::Dense(x) = self.view().storage() else {
                return self.features().view().gram_with(None, None, monitor);
            };
            let part = |features: Range<usize>| {
                let mut sum = zeros(n, n);
                for first in features.clone().step_by(PANEL) {
                    let panel = x.get(.., first..features.end.min(first + PANEL));
                    add_outer_lower_metered(sum.as_mut(), 1.0, panel, &meter)?;
                }
                Ok::<_, Stopped>(sum)
            };
            let parts = Outer::new(&vec![1.0; d], monitor).parts(n);
            Ok(sum_parts(0..d, parts, &part, &|a, b| Ok(a? + b?))?)
        };
        cached(&self.cache.row_gram, multiply).as_ref().map_err(Error::clone)
    }
}

impl Selection<'_> {
    /// Writes these columns of some rows, at the start of each `stride` values of `out`.
    pub fn write(&self, rows: &[usize], stride: usize, out: &mut [f64]) {
        let (lines, columns) = (&self.design.lines, self.columns);
        let (x, length) = (lines.values(), lines.ncols());
        let each =
            izip!(rows, out.chunks_mut(stride)).map(|(&i, out)| (i, &mut out[..columns.len()]));
        match self.run {
            _ if lines.is_sparse() => each.for_each(|(i, out)| {
                out.fill(0.0);
                self.entries(lines.row(i)).for_each(|(place, x)| out[place] = x);
            }),
            _ if self.design.by_columns => self.write_across(rows, stride, out),
            Some(first) => vectorised!(for (i, out) in each {
                let soon = x.get(i * length + AHEAD..(i + 1) * length + AHEAD);
                simd::prefetch(soon.filter(|_| length < AHEAD).unwrap_or(&[]));
                copy(&x[i * length..][..length], &mut out[first..]);
            }),
            None => each.for_each(|(i, out)| {
                izip!(out, columns).for_each(|(z, &j)| *z = x[i * length + j.max(1) - 1]);
            }),
        }
        if let Some(place) = self.ones {
            out[place..].iter_mut().step_by(stride).take(rows.len()).for_each(|z| *z = 1.0);
        }
    }

    /// The same from dense columns, a few at a time, while the rows after these are fetched.
    fn write_across(&self, rows: &[usize], stride: usize, out: &mut [f64]) {
        const TOGETHER: usize = 4;
        let column = |place: usize| self.design.lines.row(self.columns[place].max(1) - 1).values();
        let (m, next) = (self.columns.len(), rows.last().map_or(0, |last| last + 1));
        for first in (0..m).step_by(TOGETHER) {
            let places: [_; TOGETHER] = std::array::from_fn(|k| (first + k).min(m - 1));
            let x = places.map(column);
            for (count, &i, out) in izip!(next.., rows, out.chunks_mut(stride)) {
                (0..TOGETHER).for_each(|k| out[places[k]] = x[k][i]);
                simd::prefetch(x[count % TOGETHER].get(count..=count).unwrap_or(&[]));
            }
        }
    }

    /// The places and values of the chosen features that a sparse row stores.
    fn entries<'r>(&'r self, row: Row<'r>) -> impl Iterator<Item = (usize, f64)> + 'r {
        let entries = row.iter().map(|(j, x)| (self.places[j] as usize, x));
        entries.filter(|&(place, _)| place != ABSENT as usize)
    }

    /// A row's share of the time to multiply the pairs that it stores, and to multiply one column by all
    /// these, judged by a sample. Both are the greatest number for dense rows.
    pub fn sparse_costs(&self) -> (usize, usize) {
        /// A multiply-add beside a stored value costs as much as this many in a dense product.
        const BESIDE: usize = 4;
        let lines = &self.design.lines;
        if !lines.is_sparse() {
            return (usize::MAX, usize::MAX);
        }
        let sample = super::sample(lines);
        let (rows, mut pairs, mut chosen) = (sample.len(), 0, 0);
        for row in sample {
            let count = self.entries(row).count() + 1;
            (pairs, chosen) = (pairs + count * count / 2 + row.values().len(), chosen + count);
        }
        (Outer::SCATTER * pairs / rows, BESIDE * chosen / rows + COPY)
    }

    /// Σ sᵢzᵢzᵢᵀ: its lower triangle, or for dense rows its whole columns from a positive `first` on.
    /// zᵢ holds these columns and then the `extra` ones, which are values less a constant.
    pub fn gram(
        &self,
        outer: Outer<'_>,
        first: usize,
        extra: &[Extra<'_>],
    ) -> Result<Mat<f64>, Error> {
        let (own, cost) = (self.columns.len(), self.sparse_costs().0);
        let (order, given, extra) = (own + extra.len(), extra, izip!(own.., extra));
        if first == 0 && cost < own * (own / 2 + COPY) {
            return outer.by_pairs(order, cost, |i, z| {
                z.extend(self.ones.map(|place| (place, 1.0)));
                z.extend(self.entries(self.design.lines.row(i)));
                z.extend(extra.clone().map(|(place, (y, origin))| (place, y[i] - origin)));
                if self.run.is_none() {
                    z.sort_unstable_by_key(|&(place, _)| place);
                }
            });
        }
        outer.by_panels(order, first, |rows, panel| {
            self.write(rows, order, panel);
            for (first, some) in izip!((own..).step_by(RUN), given.chunks(RUN)) {
                for (&i, z) in izip!(rows, panel.chunks_exact_mut(order)) {
                    izip!(&mut z[first..], some).for_each(|(z, (y, origin))| *z = y[i] - origin);
                }
            }
        })
    }

    /// Those whole columns for sparse rows, as the products of sparse columns with a few dense ones
    /// at a time.
    pub fn cross(&self, outer: Outer<'_>, first: usize) -> Result<Mat<f64>, Error> {
        const TOGETHER: usize = 16;
        let (features, meter, s) = (self.design.features(), outer.monitor.meter(), outer.weights);
        let (m, ones, cost) = (self.columns.len(), vec![1.0; s.len()], self.sparse_costs().1);
        let column = |j: usize| if j == 0 { Row::Dense(&ones) } else { features.row(j - 1) };
        let (mut all, mut panel) = (zeros(m, m - first), Vec::new());
        for (start, fresh) in (0..).step_by(TOGETHER).zip(self.columns[first..].chunks(TOGETHER)) {
            meter.spend(cost * s.len() * fresh.len())?;
            let k = fresh.len().next_power_of_two();
            panel.clear();
            panel.resize(s.len() * k, 0.0);
            for (lane, &j) in fresh.iter().enumerate() {
                column(j).iter().for_each(|(i, x)| panel[i * k + lane] = s[i] * x);
            }
            let product = |&j: &usize| {
                let mut sums = [0.0; TOGETHER];
                match j {
                    0 => izip!(&mut sums, fresh).for_each(|(sum, &j)| *sum = column(j).dot(s)),
                    _ => Panel::Sparse(features, j - 1..j).forward(&panel, k, &mut sums[..k]),
                }
                sums
            };
            let sums: Vec<_> =
                self.columns.par_iter().with_min_len(TOGETHER).map(product).collect();
            let block = Mat::from_fn(m, fresh.len(), |a, lane| sums[a][lane]);
            all.subcols_mut(start, fresh.len()).copy_from(block);
        }
        Ok(all)
    }
}

/// Copies a row. For a short one a call to the system's routine would take longer.
#[inline(always)]
fn copy(from: &[f64], to: &mut [f64]) {
    let Some(last) = from.last_chunk::<RUN>().filter(|_| from.len() <= RUN * RUN) else {
        return to.copy_from_slice(from);
    };
    for first in (0..RUN - 1).map(|k| k * RUN).take_while(|first| first + RUN < from.len()) {
        to[first..][..RUN].copy_from_slice(&from[first..][..RUN]);
    }
    to[from.len() - RUN..].copy_from_slice(last);
}

type Extra<'a> = (&'a [f64], f64);
