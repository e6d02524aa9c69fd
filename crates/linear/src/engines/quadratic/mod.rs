//! A quadratic plus any regulariser, on a working set.
//!
//! Sweeps of coordinate descent find out which variables move, but crawl where columns are nearly
//! dependent. So once they have cost as much, a Newton step solves for all that move. The intercepts
//! are eliminated, which centres the columns.

mod columns;
mod dense;
mod descent;

use dualfit_matrix::factor::{Cholesky, solve_lower, solve_upper};
use dualfit_matrix::{Mat, MatRef, Monitor, vector};

use crate::Error;
use crate::penalty::{Face, Penalties};
use crate::system::{DAMPING, Hessian, TRIFLE, damped, factor_cost, fits};
use columns::Columns;
use dense::Dense;
use descent::Descent;

/// The sweeps that an easy problem takes.
const USUAL_SWEEPS: usize = 12;
/// The share to which the squared moves of a sweep fall before the model is renewed: where the
/// working set leaves variables out, where sweeps read the data, and where they read a matrix.
const PARTIAL: f64 = 1e-1;
const BY_COLUMNS: f64 = 2e-2;
const BY_MATRIX: f64 = 1e-12;

/// A quadratic in the working variables, whose intercepts follow them.
trait Model {
    /// Its slope in variable e at the present point.
    fn slope(&self, e: usize) -> f64;

    fn curvature(&self, e: usize) -> f64;

    fn advance(&mut self, e: usize, step: f64);

    /// Its Hessian on some variables, times a direction.
    fn product(&self, variables: &[usize], direction: &[f64]) -> Vec<f64>;

    /// A step from `point` towards the minimum on a face, where the objective's gradient is `g`. It
    /// need not cut the squared scaled gradient below `goal`.
    fn face_step(
        &mut self,
        face: &Face,
        point: (&Penalties, &[f64]),
        g: Vec<f64>,
        goal: f64,
        monitor: &Monitor,
    ) -> Result<Vec<f64>, Error>;

    /// The time of a sweep over so many variables, and of a step on a face of so many.
    fn costs(&self, swept: usize, face: usize) -> (usize, usize);

    /// Whether a step on a face ends at its minimum.
    fn is_exact(&self) -> bool;
}

/// The Hessian's rows for the intercepts, as L⁻¹B, where LLᵀ is their own block.
struct Border {
    factor: Cholesky,
    /// A column for each working variable.
    whitened: Mat<f64>,
}

impl Border {
    fn new(corner: MatRef<'_, f64>, monitor: &Monitor) -> Result<Self, Error> {
        // The intercepts of a softmax can all move together.
        let factor = damped(
            &corner.to_owned(),
            if corner.nrows() > 1 { DAMPING } else { f64::EPSILON / 4.0 },
            monitor,
        )?;
        Ok(Self { whitened: Mat::zeros(corner.nrows(), 0), factor })
    }

    fn whiten(&self, mut rows: Mat<f64>) -> Mat<f64> {
        solve_lower(self.factor.lower(), rows.as_mut());
        rows
    }

    fn extend(&mut self, rows: Mat<f64>) {
        let (fresh, known) = (self.whiten(rows), self.whitened.ncols());
        self.whitened
            .resize_with(fresh.nrows(), known + fresh.ncols(), |k, a| fresh[(k, a - known)]);
    }

    /// L⁻¹ times the intercepts' part of a gradient.
    fn slopes(&self, gradient: &[f64]) -> Vec<f64> {
        self.whiten(Mat::from_fn(self.whitened.nrows(), 1, |k, _| gradient[k]))
            .col_as_slice(0)
            .to_vec()
    }

    /// The product of a variable's column with some such vector.
    #[inline]
    fn along(&self, place: usize, v: &[f64]) -> f64 {
        self.whitened.col_as_slice(place).iter().zip(v).map(|(a, b)| a * b).sum()
    }

    #[inline]
    fn add_to(&self, place: usize, step: f64, v: &mut [f64]) {
        v.iter_mut().zip(self.whitened.col_as_slice(place)).for_each(|(v, a)| *v += step * a);
    }

    /// Moves the intercepts of a target to their best, given the steps of the `variables`.
    fn follow(&self, variables: &[usize], (point, gradient): (&[f64], &[f64]), target: &mut [f64]) {
        let mut slopes = self.slopes(gradient);
        variables
            .iter()
            .enumerate()
            .for_each(|(place, &e)| self.add_to(place, target[e] - point[e], &mut slopes));
        let mut steps = Mat::from_fn(slopes.len(), 1, |k, _| slopes[k]);
        solve_upper(self.factor.lower().transpose(), steps.as_mut());
        (0..slopes.len()).for_each(|k| target[k] = point[k] - steps[(k, 0)]);
    }
}

/// The model for one Hessian, which keeps its products and its factor from one call to the next.
pub(super) struct Quadratic<'a> {
    hessian: Hessian<'a>,
    /// A curvature that is added to each variable, for a column of length 1.
    damping: f64,
    dense: Option<Dense>,
    /// The work that sweeps over the columns have done.
    spent: usize,
    /// Whether sweeps over the columns have once taken longer than a matrix would have.
    pub is_hard: bool,
}

impl<'a> Quadratic<'a> {
    pub fn new(hessian: Hessian<'a>, damping: f64, is_hard: bool) -> Self {
        Self { hessian, damping, dense: None, spent: 0, is_hard }
    }

    /// A point near the minimum of the model that has this gradient at this point. `to_go` is the
    /// factor by which the caller's gap has yet to fall.
    pub fn minimise(
        &mut self,
        penalties: &Penalties,
        at: (&[f64], &[f64]),
        to_go: f64,
        monitor: &Monitor,
    ) -> Result<Vec<f64>, Error> {
        let (hessian, working) = (&self.hessian, penalties.working_set(at.0, at.1));
        let grouped = working.groups.iter().flat_map(|&group| &penalties.groups[group].variables);
        let variables = Vec::from_iter(working.scalars.iter().chain(grouped).copied());
        let (m, damping) = (variables.len(), |e: usize| match self.damping {
            0.0 => 0.0,
            damping => damping * hessian.design.lengths()[penalties.column(e)].powi(2),
        });
        // Under an L1 term the gap is of the first order in the moves.
        let reduction = |usual: f64| {
            (0.1 / to_go).powi(2).max(if working.is_partial { PARTIAL } else { usual }).min(PARTIAL)
        };
        let mut descent = Descent::new(penalties, &working, at.0.to_vec(), monitor);

        let fresh = self.dense.as_ref().map_or(m, |dense| dense.missing(&variables).len());
        let by_matrix = hessian.columns_cost(&variables, fresh).saturating_add(factor_cost(m) / 2);
        let budget = if fits(m, monitor) { by_matrix } else { usize::MAX };
        let prefers_columns = || {
            budget > TRIFLE
                && hessian.whole.is_none()
                && !self.is_hard
                && budget / USUAL_SWEEPS > Columns::sweep_cost(hessian, &variables)
        };
        if budget == usize::MAX || prefers_columns() {
            let mut model = Columns::new(hessian, &variables, at.1, damping, monitor)?;
            let has_converged = descent.run(
                &mut model,
                reduction(BY_COLUMNS),
                budget.saturating_sub(self.spent),
            )?;
            self.spent = self.spent.saturating_add(descent.total);
            model.border.follow(&variables, at, &mut descent.target);
            if has_converged || budget == usize::MAX {
                return Ok(descent.target);
            }
            self.is_hard = true;
        }
        // Products that are at hand cost nothing to keep. Others cost more with each that is kept.
        self.dense.take_if(|dense| {
            hessian.whole.is_none() && dense.variables.len() > 2 * m + 64
                || !fits(dense.variables.len() + fresh, monitor)
        });
        let dense = match &mut self.dense {
            Some(dense) => dense,
            None => self.dense.insert(Dense::new(at.0.len())),
        };
        dense.extend(hessian, &variables, damping, monitor)?;
        dense.start(at.1);
        for &e in variables.iter().filter(|&&e| descent.target[e] != at.0[e]) {
            dense.advance(e, descent.target[e] - at.0[e]);
        }
        descent.run(dense, reduction(BY_MATRIX), usize::MAX)?;
        dense
            .border
            .iter()
            .for_each(|border| border.follow(&dense.variables, at, &mut descent.target));
        if descent.target.iter().all(|w| w.is_finite()) {
            Ok(descent.target)
        } else {
            Err(Error::Overflow)
        }
    }
}

/// The intercepts that a model eliminates.
fn intercepts(hessian: &Hessian<'_>) -> usize {
    if hessian.design.intercept { hessian.outputs } else { 0 }
}

/// The change in a model's value along a step, from its slopes before and its product with the step.
fn rise(slopes: &[f64], step: &[f64], product: &[f64]) -> f64 {
    vector::dot(slopes, step) + 0.5 * vector::dot(product, step)
}
