//! A quadratic plus any regulariser, on a working set.
//!
//! Sweeps of coordinate descent find out which variables move, but crawl where columns are nearly
//! dependent. So once they have cost as much, a Newton step solves for all that move. The intercepts
//! are eliminated, which centres the columns.

mod column;
mod columns;
mod dense;
mod descent;
mod several;
mod woodbury;

use dualfit_matrix::factor::{solve_lower, solve_upper};
use dualfit_matrix::{Mat, MatMut};
use itertools::{Itertools, izip};

use crate::system::{DAMPING, MATRICES, TRIFLE, damped, factor_cost, fits};
use crate::{Error, Face, Hessian, Penalties, Result};
use columns::Columns;
use dense::Dense;
use descent::Descent;
use several::{Block, Several};

/// The sweeps that an easy problem takes.
const USUAL_SWEEPS: usize = 12;
/// Sweeps over the columns that have once been too slow get another try when a matrix has become so
/// many times as dear.
const RETRY: usize = 8;
/// The share to which the squared moves of a sweep fall before the model is renewed: where the
/// working set leaves variables out, where sweeps read the data, where they read sparse data
/// for a Hessian that is still good, and where they read a matrix.
const PARTIAL: f64 = 1e-1;
const BY_COLUMNS: f64 = 2e-2;
const BY_SAME_COLUMNS: f64 = 1e-3;
const BY_MATRIX: f64 = 1e-12;

/// A quadratic in the working variables, whose intercepts follow them.
trait Model {
    /// Whether a step on a face ends at its minimum.
    const IS_EXACT: bool;
    /// Whether it also keeps each variable to its piece.
    const KEEPS_PIECES: bool = false;
    /// The most steps of conjugate gradients on a face, if the budget has room for them.
    const MOST_STEPS: usize = 4 * descent::STEPS;

    /// Its slope and its curvature in variable e at the present point.
    fn expansion(&self, e: usize) -> (f64, f64);

    fn advance(&mut self, e: usize, step: f64);

    /// Its Hessian on some variables, times a direction.
    fn product(&self, variables: &[usize], direction: &[f64]) -> Vec<f64>;

    /// A step from the descent's point towards the minimum on a face, where the objective's gradient
    /// is `g`.
    fn face_step(&mut self, from: &Descent<'_>, face: &Face, g: &[f64]) -> Result<Vec<f64>>;

    /// The time of a sweep over so many variables, and of a step on a face of so many.
    fn costs(&self, swept: usize, face: usize) -> (usize, usize);
}

/// The working variables, and the Hessian's rows for the intercepts as L⁻¹B, where LLᵀ is their own
/// block. Vectors on the intercepts are in those coordinates.
struct Border {
    variables: Vec<usize>,
    /// Each variable's place among those, or the greatest number.
    places: Vec<u32>,
    lower: Mat<f64>,
    /// A column for each of them.
    whitened: Mat<f64>,
}

impl Border {
    fn new(hessian: &Hessian<'_>, corner: &Mat<f64>) -> Result<Self> {
        // The intercepts of a softmax can all move together.
        let least = if corner.nrows() > 1 { DAMPING } else { f64::EPSILON / 4.0 };
        let lower = damped(corner, least, &hessian.monitor)?.into_lower();
        let places = vec![u32::MAX; hessian.design.variables(hessian.outputs)];
        Ok(Self { variables: Vec::new(), places, lower, whitened: Mat::zeros(corner.nrows(), 0) })
    }

    fn missing(&self, variables: &[usize]) -> Vec<usize> {
        variables.iter().copied().filter(|&e| self.places[e] == u32::MAX).collect()
    }

    /// Takes in some variables, given their entries of B.
    fn extend(&mut self, fresh: &[usize], entry: impl Fn(usize, usize) -> f64) {
        let (k, known) = (self.lower.nrows(), self.variables.len());
        self.whitened.resize_with(k, known + fresh.len(), |output, a| entry(output, a - known));
        solve_lower(self.lower.as_ref(), self.whitened.get_mut(.., known..));
        izip!(fresh, known as u32..).for_each(|(&e, place)| self.places[e] = place);
        self.variables.extend(fresh);
    }

    #[inline]
    fn place(&self, e: usize) -> usize {
        self.places[e] as usize
    }

    /// The intercepts' part of a gradient.
    fn own_slopes(&self, gradient: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut own = (0..self.lower.nrows()).map(gradient).collect_vec();
        solve_lower(self.lower.as_ref(), as_column(&mut own));
        own
    }

    /// The variables' slopes once the intercepts are at their best.
    fn slopes(&self, gradient: impl Fn(usize) -> f64) -> Vec<f64> {
        let own = self.own_slopes(&gradient);
        self.variables.iter().enumerate().map(|(a, &e)| gradient(e) - self.along(a, &own)).collect()
    }

    #[inline]
    fn along(&self, place: usize, v: &[f64]) -> f64 {
        izip!(self.whitened.col_as_slice(place), v).map(|(a, b)| a * b).sum()
    }

    #[inline]
    fn add_to(&self, place: usize, step: f64, v: &mut [f64]) {
        izip!(v, self.whitened.col_as_slice(place)).for_each(|(v, a)| *v += step * a);
    }

    /// Moves the intercepts of a target to their best, in each of `k` lanes.
    fn follow(&self, [point, gradient]: [&[f64]; 2], k: usize, target: &mut [f64]) {
        for t in 0..k {
            let mut steps = self.own_slopes(lane(gradient, t, k));
            for (a, &e) in self.variables.iter().enumerate() {
                self.add_to(a, target[e * k + t] - point[e * k + t], &mut steps);
            }
            solve_upper(self.lower.transpose(), as_column(&mut steps));
            izip!((t..).step_by(k), steps).for_each(|(e, step)| target[e] = point[e] - step);
        }
    }
}

/// The values of the t-th of k outputs that share a Hessian.
fn lane(values: &[f64], t: usize, k: usize) -> impl Fn(usize) -> f64 {
    move |e| values[e * k + t]
}

fn as_column(v: &mut [f64]) -> MatMut<'_, f64> {
    let length = v.len();
    MatMut::from_column_major_slice_mut(v, length, 1)
}

/// The model for one Hessian, which keeps its products and its factor from one call to the next. A
/// Hessian of one output is shared by all that a point has.
pub(super) struct Quadratic<'a> {
    hessian: Hessian<'a>,
    /// A curvature that is added to each variable, for a column of length 1.
    damping: f64,
    /// About the most that one coefficient should move a score. A rare column has only the curvature of
    /// its few rows, and its step would be so long that the line search cut all the others too. So it
    /// is damped in proportion to its slope, which vanishes at the optimum.
    pub reach: Option<f64>,
    dense: Option<Dense>,
    columns: Option<Columns<'a>>,
    /// The work that sweeps over the columns have done, beyond what sweeps over a matrix would have.
    spent: usize,
    /// That work when it last came to more than a matrix would have cost, or 0.
    pub wasted: usize,
}

impl<'a> Quadratic<'a> {
    pub fn new(hessian: Hessian<'a>, damping: f64, wasted: usize) -> Self {
        Self { hessian, damping, reach: None, dense: None, columns: None, spent: 0, wasted }
    }

    /// A point near the minimum of the model, given a point and its gradient there. `to_go` is the
    /// factor by which the caller's gap has yet to fall.
    pub fn minimise(
        &mut self,
        penalties: &Penalties,
        at: [&[f64]; 2],
        to_go: f64,
    ) -> Result<Vec<f64>> {
        let (hessian, [point, gradient]) = (&self.hessian, at);
        let k = penalties.outputs / hessian.outputs;
        let is_sparse = hessian.design.view().is_sparse() && k == 1;
        let working = penalties.working_set(point, gradient, is_sparse);
        let grouped = working.groups.iter().flat_map(|&group| &penalties.groups[group].variables);
        let all = working.scalars.iter().chain(grouped).copied().collect_vec();
        let variables =
            if k == 1 { all.clone() } else { all.iter().map(|e| e / k).dedup().collect_vec() };
        let (m, monitor, is_whole) = (variables.len(), &hessian.monitor, hessian.whole.is_some());
        let length = |e: usize| {
            if self.damping > 0.0 { hessian.design.lengths()[penalties.column(e)] } else { 0.0 }
        };
        let damping = |e: usize| self.damping * length(e).powi(2);
        // Under an L1 term the gap is of the first order in the moves.
        let enough = if working.is_partial { PARTIAL } else { (0.1 / to_go).powi(2).min(PARTIAL) };
        let mut descent = Descent::new(penalties, &working, point.to_vec(), monitor);

        let fresh = self.dense.as_ref().map_or(m, |dense| dense.border.missing(&variables).len());
        let by_matrix = hessian.columns_cost(&variables, fresh).saturating_add(factor_cost(m) / 2);
        let is_dear = by_matrix > TRIFLE.max(self.wasted.saturating_mul(RETRY)) && !is_whole;
        // Further targets share the matrix, but not its sweeps. They read a column at half the price.
        let of_matrix = m * dense::visit_cost(m);
        let sweep = (by_matrix / USUAL_SWEEPS).saturating_add(k * of_matrix);
        let by_columns = || (k + 1) * columns::cost(hessian, &variables) / 2;
        let is_lean = |known: usize| known <= 2 * m + 64;
        if hessian.design.remote.is_some() {
            // A sweep over the columns would ask the cluster once for each.
            monitor.reserve("the Hessian of the working set", MATRICES.saturating_mul(m * m))?;
        } else if !fits(m, monitor) || (is_dear && sweep > by_columns()) {
            let kept = self.columns.take().filter(|own| is_lean(own.border.variables.len()));
            let is_again = kept.is_some() && is_sparse;
            let model =
                self.columns.insert(kept.map_or_else(|| Columns::new(hessian, damping), Ok)?);
            let braked = |e: usize, size: f64| match self.reach {
                Some(reach) if !penalties.is_grouped(e) => {
                    damping(e) + penalties.slack(e, point, gradient).abs() * size / reach
                }
                _ => damping(e),
            };
            model.restart(hessian, &variables, lane(gradient, 0, k), braked);
            // A matrix would have to be swept too, though for fewer calls.
            let anyway = USUAL_SWEEPS / 2 * of_matrix;
            let budget = match k {
                _ if !fits(m, monitor) => usize::MAX,
                1 => by_matrix.saturating_add(anyway).saturating_sub(self.spent),
                // Their work on a matrix comes again at each call, so past sweeps do not count.
                _ => USUAL_SWEEPS * sweep + 2 * several::FACTORS * factor_cost(m),
            };
            let share = enough.max(if is_again { BY_SAME_COLUMNS } else { BY_COLUMNS });
            let (has_converged, work) = match k {
                1 => descent.run(model, share, budget),
                _ => descent.run(&mut Several::new(model, gradient, k), share, budget),
            }?;
            self.spent = self.spent.saturating_add(work).saturating_sub(anyway);
            model.border.follow(at, k, &mut descent.target);
            if has_converged || !fits(m, monitor) {
                return Ok(descent.target);
            }
            (self.wasted, self.columns) = (by_matrix, None);
        }
        // Products that are at hand cost nothing to keep. Others cost more with each that is kept.
        let is_kept = |known: usize| (is_whole || is_lean(known)) && fits(known + fresh, monitor);
        let kept = self.dense.take().filter(|dense| is_kept(dense.border.variables.len()));
        let dense = self.dense.insert(Dense::extended(kept, hessian, &variables, damping)?);
        let share = enough.max(BY_MATRIX);
        if k == 1 {
            dense.slopes = dense.border.slopes(lane(gradient, 0, 1));
            descent.finish(dense, &all, point, share)?;
        } else {
            descent.finish(&mut Several::new(dense, gradient, k), &all, point, share)?;
        }
        dense.border.follow(at, k, &mut descent.target);
        let is_finite = all.iter().copied().chain(0..k).all(|e| descent.target[e].is_finite());
        if is_finite { Ok(descent.target) } else { Err(Error::Overflow) }
    }
}
