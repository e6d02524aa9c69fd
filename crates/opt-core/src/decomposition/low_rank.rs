//! A second-order step on all the variables in play, where their block is VVᵀ for a narrow V.
//!
//! A smooth kernel on few features has such blocks, and so have repeated rows. If thousands of
//! variables then have next to no slope, the rounds crawl, and a step on some of them is undone by
//! the others. The interior-point method takes them all, for mk² an iteration with k columns.

use dualfit_matrix::{Matrix, Monitor, vector};

use super::level::{Level, Survey};
use super::{HessianOperator, rescue, vertex};
use crate::{Control, Hessian};

/// The first rank that is tried. A lower one would save little beside the method's other work.
const FIRST_RANK: f64 = 64.0;
/// Each next rank is this many times as high, which about doubles the cost.
const GROWTH: f64 = 1.5;
/// A block's rank is judged on a sample of this many variables for each column allowed,
const SAMPLE: usize = 4;
/// and may turn out to be this many times as high.
const LEEWAY: usize = 2;
/// The copies of V that a step holds at once.
const COPIES: usize = 6;
/// What rounding leaves of a diagonal entry, as a share of the largest.
const ROUNDING: f64 = 32.0 * f64::EPSILON;
/// A variable is in play while its slope is within this many times the steepest exchange.
const REACH: f64 = 10.0;
/// Unless this share of those in play are free, the other moves work on far fewer, and do better.
const FREE_SHARE: f64 = 0.1;
/// A step aims at this share of the target gap, and leaves the rest to the error of V.
const AIM: f64 = 0.1;

/// Calls for the step once the other moves have cost as much as it would.
#[derive(Debug, Default)]
pub(super) struct LowRank {
    /// The number of variables in play when the whole problem was last surveyed.
    size: usize,
    /// What V may leave of a diagonal entry.
    tolerance: f64,
    /// The number of ranks that have proved too low.
    failures: i32,
    /// The work before which there is no further step.
    wait: f64,
    due: bool,
}

impl LowRank {
    /// Whether the step is next. It is the whole problem's, so shrunken ones end for it.
    pub(super) fn is_due(&self) -> bool {
        self.due
    }

    fn rank(&self) -> usize {
        (FIRST_RANK * GROWTH.powi(self.failures)) as usize
    }

    /// The most columns that fit in `memory`.
    fn room(&self, memory: usize) -> usize {
        memory / COPIES / size_of::<f64>() / self.size.max(1)
    }

    /// Takes note of the whole problem, whose gap is to reach `target`.
    pub(super) fn observe(&mut self, level: &Level, survey: &Survey, target: f64) {
        let width = |i: usize| level.problem.upper[i] - level.problem.lower[i];
        let widths = Vec::from_iter(in_play(level, survey).map(width));
        // A step across the boxes errs by about ‖widths‖ · tolerance in each slope, and the gap
        // weighs each slope by a width.
        self.tolerance = target / (vector::norm_one(&widths) * vector::norm(&widths));
        self.size = widths.len();
    }

    /// Once `work` would have paid for a step, tries the next rank on the level at hand, of
    /// which `free` variables are free.
    pub(super) fn consider(
        &mut self,
        hessian: &dyn HessianOperator,
        free: usize,
        work: f64,
        control: &Control,
    ) {
        let (n, rank) = (hessian.order(), self.rank());
        let m = SAMPLE * rank;
        let possible = m <= n.min(self.size) && rank <= self.room(control.memory);
        let flat = free as f64 >= FREE_SHARE * self.size as f64;
        if !self.due && possible && flat && work > self.wait + cost(self.size, rank) {
            let mut sample = hessian.restrict(&Vec::from_iter((0..m).map(|k| k * n / m)));
            self.due = factor(&mut *sample, rank, self.tolerance, &control.monitor()).is_some();
            self.failures += i32::from(!self.due);
        }
    }

    /// The variables in play and their new values, unless the sample has misled or the method fails.
    /// Its cost is added to `work`.
    pub(super) fn step(
        &mut self,
        level: &Level,
        survey: &Survey,
        target: f64,
        hessian: &dyn HessianOperator,
        work: &mut f64,
        control: Control,
    ) -> Option<(Vec<usize>, Vec<f64>)> {
        self.due = false;
        let (subset, monitor) = (Vec::from_iter(in_play(level, survey)), control.monitor());
        let (m, rank) = (subset.len(), (LEEWAY * self.rank()).min(self.room(control.memory)));
        let columns = factor(&mut *hessian.restrict(&subset), rank, self.tolerance, &monitor);
        self.failures += i32::from(columns.is_none());
        let columns = columns?;
        *work += cost(m, columns.len());
        // Steps that do not end the search then take an ever smaller share of it.
        self.wait = 2.0 * *work;
        let rows = (0..m).flat_map(|i| columns.iter().map(move |column| column[i]));
        let v = Matrix::dense(m, columns.len(), rows.collect()).ok()?;
        // The step's objective is what it gains, which is at most the present gap.
        let control = control.gap((AIM * target / survey.gap).max(rescue::GAP));
        let part = level.restrict(&subset, survey);
        let middle = rescue::minimise(&part, Hessian::low_rank(v), &control)?;
        Some((subset, vertex::near(&part.problem, middle, columns, &monitor)?))
    }
}

fn in_play(level: &Level, survey: &Survey) -> impl Iterator<Item = usize> {
    let movable = |i: usize| level.can_rise(i) | level.can_fall(i);
    let near = |i: usize| survey.reduced[i].abs() <= REACH * survey.violation;
    (0..level.len()).filter(move |&i| movable(i) & near(i))
}

/// The work of a step on m variables with k columns, in passes over one value: some thirty products
/// of mk² operations, which run about eight times as fast, and what surrounds them.
fn cost(m: usize, k: usize) -> f64 {
    let (m, k) = (m as f64, k as f64);
    30.0 * m * (k * k / 8.0 + 20.0 * k + 1000.0)
}

/// The columns of V, by Cholesky's method with the largest pivot first, if `rank` of them leave no
/// more than `tolerance` of any diagonal entry.
fn factor(
    hessian: &mut dyn HessianOperator,
    rank: usize,
    tolerance: f64,
    monitor: &Monitor,
) -> Option<Vec<Vec<f64>>> {
    let (m, meter) = (hessian.order(), monitor.meter());
    let mut left = vec![0.0; m];
    left.chunks_mut(1).enumerate().for_each(|(i, entry)| hessian.block(&[i], entry, 1));
    let negligible = tolerance.max(ROUNDING * vector::norm_max(&left));
    let mut columns: Vec<Vec<f64>> = Vec::new();
    loop {
        let pivot = (0..m).max_by(|&i, &j| left[i].total_cmp(&left[j]))?;
        if left[pivot] <= negligible {
            return Some(columns);
        }
        if columns.len() == rank {
            return None;
        }
        meter.spend(m * (columns.len() + hessian.entry_cost() as usize)).ok()?;
        let mut column = vec![0.0; m];
        hessian.add_product(&[pivot], &[1.0], &mut column);
        columns.iter().for_each(|earlier| vector::axpy(-earlier[pivot], earlier, &mut column));
        let scale = left[pivot].sqrt().recip();
        for (entry, left) in column.iter_mut().zip(&mut left) {
            *entry *= scale;
            *left -= *entry * *entry;
        }
        left[pivot] = 0.0;
        columns.push(column);
    }
}
