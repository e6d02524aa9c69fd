//! A Newton step on the unsettled variables, for the price of one factorisation.
//!
//! Once few variables still enter or leave their bounds, what slows the rounds is the conditioning
//! of the rest, which this step removes. With H + δI = LLᵀ, z = L⁻¹g, and constraints Cᵀd = t for
//! the sums and for the variables held on a bound, the step is d = −L⁻ᵀ(z + Yμ), where Y = L⁻¹C
//! and YᵀY μ = −t − Yᵀz. Holding one more variable only adds a column to Y.

use dualfit_matrix::factor::{self, Cholesky};
use dualfit_matrix::{Mat, MatMut, MatRef, Monitor, dense, vector, zeroed};

use super::HessianOperator;
use super::level::{Level, Survey};

/// Factorising takes m³/3 operations, some fifty in the time of a pass over one value.
const CUBE: f64 = 150.0;

/// The work of a step on m variables, in passes over one value. The lower terms are those of the
/// block and of the active-set method.
pub(super) fn cost(m: usize) -> f64 {
    let m = m as f64;
    m.powi(3) / CUBE + 25.0 * m * m + 1000.0 * m
}

/// δ, as a share of the largest diagonal entry. It keeps the step out of the flattest directions,
/// along which it would cross more bounds than the active-set method can sort out.
const DAMPING: f64 = 1e-4;
/// The factor by which δ rises after a step that fails, and falls after one that works.
const DAMPING_FACTOR: f64 = 30.0;
/// The rounds' rate of progress is measured over this share of the cost of a step,
const SAMPLE: f64 = 0.3;
/// or over this one where steps have worked.
const SHORT_SAMPLE: f64 = 0.1;
/// A step is tried once at least this share of the unsettled variables are free.
const FREE_SHARE: f64 = 0.9;

#[derive(Debug, Default)]
pub(super) struct Newton {
    /// Failures less successes. Each doubles the wait for the next try.
    failures: i32,
    buffer: Vec<f64>,
}

impl Newton {
    /// Whether, at the rate since `pace` (a gap, and the work by then), rounds would cost more
    /// than a step to reach `target`.
    pub(super) fn is_due(
        &self,
        survey: &Survey,
        target: f64,
        work: f64,
        pace: &mut Option<(f64, f64)>,
        memory: usize,
    ) -> bool {
        let (m, (gap, since)) = (survey.unsettled, *pace.get_or_insert((survey.gap, work)));
        let price = cost(m) * f64::from(self.failures.max(0)).exp2();
        if work - since < price * if self.failures < 0 { SHORT_SAMPLE } else { SAMPLE } {
            return false;
        }
        *pace = None;
        let rate = (gap / survey.gap).ln() / (work - since);
        let fits = 2 * m * m * size_of::<f64>() <= memory;
        fits && survey.free as f64 >= FREE_SHARE * m as f64
            && (survey.gap / target).ln() > rate * price
    }

    /// The minimum of `part`, the variables `subset`, if the active-set method finds it.
    pub(super) fn step(
        &mut self,
        part: &Level,
        subset: &[usize],
        hessian: &dyn HessianOperator,
        curvature: f64,
        monitor: &Monitor,
    ) -> Option<Vec<f64>> {
        let m = subset.len();
        if self.buffer.len() < m * m {
            self.release_memory();
            self.buffer = zeroed(m * m * 5 / 4);
        }
        let block = &mut self.buffer[..m * m];
        hessian.block(subset, block, m);
        let damping = curvature * DAMPING * DAMPING_FACTOR.powi(self.failures.min(1));
        block.iter_mut().step_by(m + 1).for_each(|entry| *entry += damping);
        // The updates of a row-major factor are products along contiguous rows, which are quicker.
        let lower = MatMut::from_row_major_slice_mut(block, m, m);
        let factored = factor::cholesky_in_place_metered(lower, &monitor.meter()).ok()?;
        let moved =
            factored.ok().and_then(|()| minimise(part, MatRef::from_row_major_slice(block, m, m)));
        self.failures = (self.failures + if moved.is_some() { -1 } else { 1 }).max(-4);
        moved
    }

    pub(super) fn release_memory(&mut self) {
        self.buffer = Vec::new();
    }
}

/// The primal-dual active-set method: hold what overshoots a bound, release what pulls away.
fn minimise(part: &Level, l: MatRef<'_, f64>) -> Option<Vec<f64>> {
    /// Releasing can cycle, so after this many passes variables are only ever held.
    const RELEASING: usize = 8;
    const PASSES: usize = 20;
    let Level { problem, x, .. } = part;
    let m = x.len();
    let mut z = problem.linear.clone();
    factor::solve_lower(l, MatMut::from_column_major_slice_mut(&mut z, m, 1));
    // Y and YᵀY for every constraint met so far: the sums, then the variables in `met`.
    let (sums, mut y) = problem.equality_rows();
    let (mut cross, mut met) = (Mat::<f64>::zeros(0, 0), Vec::<usize>::new());
    let mut held: Vec<Option<f64>> = vec![None; m];
    for pass in 0..PASSES {
        let (known, total) = (cross.ncols(), y.len() / m);
        factor::solve_lower(
            l,
            MatMut::from_column_major_slice_mut(&mut y[known * m..], m, total - known),
        );
        let all = MatRef::from_column_major_slice(&y, m, total);
        cross.resize_with(total, total, |_, _| 0.0);
        dense::add_product(
            cross.as_mut().subrows_mut(known, total - known),
            1.0,
            all.subcols(known, total - known).transpose(),
            all,
        );

        let bounds = met.iter().enumerate().filter_map(|(k, &i)| Some((sums + k, held[i]? - x[i])));
        let active: Vec<_> = (0..sums).map(|k| (k, 0.0)).chain(bounds).collect();
        let column = |k: usize| &y[k * m..][..m];
        let mut mu: Vec<_> = active.iter().map(|&(k, t)| -t - vector::dot(column(k), &z)).collect();
        let schur =
            Mat::from_fn(active.len(), active.len(), |a, b| cross[(active[a].0, active[b].0)]);
        Cholesky::new(schur).ok()?.solve(&mut mu);
        let mut step = z.clone();
        active.iter().zip(&mu).for_each(|(&(k, _), &mu)| vector::axpy(mu, column(k), &mut step));
        let descends = vector::dot(&step, &step) < 2.0 * vector::dot(&step, &z);
        factor::solve_upper(l.transpose(), MatMut::from_column_major_slice_mut(&mut step, m, 1));
        let moved: Vec<_> = (0..m).map(|i| held[i].unwrap_or(x[i] - step[i])).collect();

        let mut settled = true;
        for (&(k, _), &mu) in active.iter().zip(&mu).skip(sums) {
            let i = met[k - sums];
            if pass < RELEASING && (mu > 0.0) == (held[i] == Some(problem.lower[i])) {
                (held[i], settled) = (None, false);
            }
        }
        for (i, &value) in moved.iter().enumerate() {
            let bound = value.clamp(problem.lower[i], problem.upper[i]);
            if bound != value {
                (held[i], settled) = (Some(bound), false);
                if !met.contains(&i) {
                    met.push(i);
                    y.extend((0..m).map(|j| f64::from(j == i)));
                }
            }
        }
        if settled {
            return problem.feasible(&moved).ok().filter(|_| descends);
        }
        if met.len() > m / 2 + 64 {
            break;
        }
    }
    None
}
