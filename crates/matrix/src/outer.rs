//! Weighted sums of outer products, over blocks of rows.

use std::ops::Range;

use faer::{Mat, MatRef};

use crate::dense::{add_outer_lower_metered, add_product_metered, zeros};
use crate::products::PARTS;
use crate::{Error, Meter, Monitor, Stopped, sum_parts, vector, vectorised};

/// Enough rows for a product to run at full speed, and few enough to stay in cache.
const PANEL: usize = 256;
/// Above this order one panel's product is itself shared among threads.
const LARGE: usize = 1024;

/// Σ sᵢzᵢzᵢᵀ, for solvers that make each zᵢ from a row. Rows of weight 0 cost nothing.
#[derive(Debug, Clone, Copy)]
pub struct Outer<'a> {
    /// s, for every row.
    pub weights: &'a [f64],
    /// The rows to sum, if not all.
    pub list: Option<&'a [usize]>,
    /// The limits that the work keeps.
    pub monitor: &'a Monitor,
}

impl<'a> Outer<'a> {
    /// A scattered multiply-add costs about as much as this many in a dense product,
    pub const SCATTER: usize = 60;
    /// and an entry of a sum this many, for the first touch of its memory.
    pub const FRESH: usize = 100;

    /// The sum over all rows.
    pub fn new(weights: &'a [f64], monitor: &'a Monitor) -> Self {
        Self { weights, list: None, monitor }
    }

    /// The lower triangle, or the whole columns from a positive `first` on. `fill` writes the z of
    /// some rows, one after another.
    pub fn by_panels(
        self,
        order: usize,
        first: usize,
        fill: impl Fn(&[usize], &mut [f64]) + Sync,
    ) -> Result<Mat<f64>, Error> {
        self.sum(order, order - first, PARTS, |rows, panel, sum, meter| {
            panel.resize(rows.len() * order, 0.0);
            fill(rows, panel);
            vectorised!(for (&i, z) in rows.iter().zip(panel.chunks_mut(order)) {
                if self.weights[i] != 1.0 {
                    let root = self.weights[i].sqrt();
                    z.iter_mut().for_each(|z| *z *= root);
                }
            });
            let z = MatRef::from_column_major_slice(panel, order, rows.len());
            match first {
                0 => add_outer_lower_metered(sum.as_mut(), 1.0, z, meter),
                _ => {
                    add_product_metered(sum.as_mut(), 1.0, z, z.get(first.., ..).transpose(), meter)
                }
            }
        })
    }

    /// The lower triangle, from the pairs of entries that `fill` lists for a row, by rising place.
    /// A row takes about `cost` multiply-adds.
    pub fn by_pairs(
        self,
        order: usize,
        cost: usize,
        fill: impl Fn(usize, &mut Vec<(usize, f64)>) + Sync,
    ) -> Result<Mat<f64>, Error> {
        // A part has to repay the memory of a matrix of its own.
        let fresh = Self::FRESH.saturating_mul(order * order).max(1);
        let repaid = (cost.saturating_mul(self.weights.len()) / fresh).clamp(1, PARTS);
        self.sum(order, order, 1 << repaid.ilog2(), |rows, _, sum, meter| {
            let mut z = Vec::new();
            for &i in rows {
                z.clear();
                fill(i, &mut z);
                for (k, &(place, value)) in z.iter().enumerate() {
                    let (column, scale) = (sum.col_as_slice_mut(place), self.weights[i] * value);
                    z[k..].iter().for_each(|&(other, value)| column[other] += scale * value);
                }
            }
            meter.spend(rows.len() * cost)
        })
    }

    /// The most additions that follow one another in an entry of a sum [by panels](Self::by_panels).
    pub fn depth(self, order: usize) -> usize {
        PANEL + self.weights.len() / self.parts(order) / PANEL
    }

    /// How many pieces of the rows are summed side by side: a power of two, so that they are equal.
    pub fn parts(self, order: usize) -> usize {
        let counted = || self.weights.iter().filter(|&&weight| weight > 0.0).count();
        let rows = self.list.map_or_else(counted, <[usize]>::len);
        // A part holds order² values of its own, so many must each stand for several times as many.
        let worthwhile = rows / (8 * order.max(2 * PANEL));
        let is_shared = order <= LARGE && rows.saturating_mul(order * order) > 1 << 22;
        let affordable = self.monitor.memory() / size_of::<f64>() / (2 * order * order).max(1);
        1 << worthwhile.max(1 + usize::from(is_shared)).min(affordable).clamp(1, PARTS).ilog2()
    }

    /// Sums what `add` makes of each panel of rows, given some work space.
    fn sum(
        self,
        order: usize,
        width: usize,
        most_parts: usize,
        add: impl Fn(&[usize], &mut Vec<f64>, &mut Mat<f64>, &Meter<'_>) -> Result<(), Stopped> + Sync,
    ) -> Result<Mat<f64>, Error> {
        self.monitor.reserve("multiplying all pairs of columns", order.saturating_mul(width))?;
        let (meter, row) = (self.monitor.meter(), |k: usize| self.list.map_or(k, |list| list[k]));
        let part = |range: Range<usize>| {
            let (mut sum, mut space, mut rows) = (zeros(order, width), Vec::new(), Vec::new());
            let mut next = range.start;
            while order > 0 && next < range.end {
                rows.resize(PANEL.min(range.end - next), 0);
                // Every row is written, and the place moves on after those that count.
                let mut count = 0;
                while count < rows.len() && next < range.end {
                    rows[count] = row(next);
                    (count, next) = (count + usize::from(self.weights[row(next)] > 0.0), next + 1);
                }
                if count > 0 {
                    add(&rows[..count], &mut space, &mut sum, &meter)?;
                }
            }
            Ok(sum)
        };
        let plus = |a: Result<Mat<f64>, Stopped>, b: Result<Mat<f64>, Stopped>| {
            let (mut a, b) = (a?, b?);
            (0..width).for_each(|j| vector::axpy(1.0, b.col_as_slice(j), a.col_as_slice_mut(j)));
            Ok(a)
        };
        let rows = 0..self.list.map_or(self.weights.len(), <[usize]>::len);
        Ok(sum_parts(rows, self.parts(order).min(most_parts), &part, &plus)?)
    }
}
