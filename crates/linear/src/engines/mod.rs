//! Which engine runs, and what one fit leaves to the next.
//!
//! | Loss | Regulariser | Engine | Why |
//! |---|---|---|---|
//! | squares | L2 or none | [`direct`] | the optimum solves a linear system, for each target |
//! | other kinked | any | [`smoothing`] | Newton's method needs a curvature |
//! | smooth, squares | any | [`newton`] | its steps do not depend on the columns' units |
//!
//! Under a plain L2 penalty, and with too many features for a Hessian, the last two begin with
//! [`sweeps`] over the dual, which hand over if they are slow.

mod direct;
mod newton;
mod preconditioner;
mod quadratic;
mod quasi_newton;
mod refine;
mod smoothing;
mod sweeps;
mod watch;

use std::mem::take;

use dualfit_matrix::vector;

use crate::normal::Normal;
use crate::system::fits;
use crate::{Certified, Control, Demand, Evaluation, Face, Fit, Objective, Penalties, Result};
use crate::{Problem, Solution, System, Tradeoff, witness};
use newton::Steps;
use watch::Watch;

/// A lasso takes about this many passes over the data for each fit that has no Gram matrix.
const PASSES_PER_FIT: usize = 14;

/// Solves a problem at one tradeoff after another, each from the last.
pub(crate) struct Solver<'a> {
    pub objective: Objective<'a>,
    /// The regulariser at λ = 1.
    pub unscaled: Penalties,
    /// The fits that will share what is made once.
    pub fits: usize,
    /// The last point, which has been evaluated unless its gradient is empty, and its multipliers in
    /// the caller's units.
    last: Evaluation,
    multipliers: Vec<f64>,
    /// The direct engine's solver, and the λ that it is for.
    pub system: Option<(f64, System)>,
    steps: Steps<'a>,
}

impl<'a> Solver<'a> {
    pub fn new(problem: &'a Problem<'a>, fits: usize, control: &Control) -> Result<Self> {
        witness::check_intercept(problem)?;
        let objective = Objective::new(problem, Tradeoff::cost(1.0), control)?;
        let unscaled = objective.penalties.clone();
        let (last, multipliers, steps) = Default::default();
        Ok(Self { objective, unscaled, fits, last, multipliers, system: None, steps })
    }

    /// Begins at a solution, which may have only a point or only multipliers.
    pub fn resume(&mut self, start: &Solution) -> Result<()> {
        let given = &self.objective.design.given;
        if !start.intercepts.is_empty() {
            self.last.point = self.objective.problem.point(start)?;
        }
        if start.multipliers.len() == given.rows {
            self.multipliers = given.gather(&start.multipliers).into();
        }
        Ok(())
    }

    pub fn weigh(&mut self, tradeoff: Tradeoff) -> Result<()> {
        self.objective.unit = tradeoff.cost;
        tradeoff.ratio().map(|ratio| self.objective.penalties = self.unscaled.at(ratio))
    }

    /// Fits the objective as it stands.
    pub fn fit(&mut self) -> Result<Fit<Certified>> {
        let (kinks, unit) = (self.objective.problem.kinks(), self.objective.unit);
        let prepared = self.prepare();
        if kinks.is_none() {
            self.last = self.start();
        }
        let Self { objective, last, multipliers, system, steps, .. } = self;
        let (mut watch, beta) = (Watch::new(objective, 0), multipliers.iter().map(|b| b / unit));
        let found = prepared.and_then(|()| match (kinks, system) {
            (Some(loss), _) => {
                smoothing::solve(&mut watch, loss, last.point.to_vec(), beta.collect())
            }
            (_, Some((_, system))) => direct::solve(&mut watch, last, system),
            _ if objective.is_separable() => direct::solve_each(&mut watch, last),
            _ => steps.solve(objective, &mut watch, last),
        });
        let found = found.or_else(|error| {
            watch.stopped = Some(error.into_status()?);
            watch.finish(last)
        })?;
        if last.point != found.point || last.is_precise {
            *last = Evaluation { point: found.point.clone(), ..Evaluation::default() };
        }
        *multipliers = vector::scaled(unit, &found.dual.multipliers);
        Ok(watch.fit(found))
    }

    /// Makes the Gram matrix and the direct engine's solver, where they serve.
    fn prepare(&mut self) -> Result<()> {
        let (problem, strength) = (self.objective.problem, self.objective.penalties.strength);
        self.system.take_if(|(known, _)| *known != strength);
        if self.objective.normal.is_none() && self.suits_gram() {
            self.objective.normal =
                Normal::of(std::slice::from_ref(problem), &self.objective.monitor)?.pop();
        }
        if let Some((face, demand)) = self.system.is_none().then(|| self.equations()).flatten() {
            self.system =
                Some((strength, System::new(&self.objective.constant_hessian(), face, demand)?));
        }
        Ok(())
    }

    /// The last point, unless it is worse than the baseline. A factorisation has no use for it, and
    /// seeks the minimiser of least norm from 0.
    fn start(&mut self) -> Evaluation {
        let (objective, last) = (&self.objective, take(&mut self.last));
        let origin = self.objective.origin();
        let is_factorised = self.system.as_ref().is_some_and(|(_, own)| !own.is_iterative());
        let last = match last.gradient.is_empty() {
            _ if last.point.is_empty() || is_factorised => return objective.evaluate(origin),
            true => objective.evaluate(objective.feasible(last.point.values)),
            false => last,
        };
        let is_bound = objective.penalties.is_bounded && objective.penalties.value(&origin) > 0.0;
        let most = if is_bound { f64::MAX } else { objective.problem.baseline().loss };
        let is_kept = objective.value(&last) <= most || *last.point == origin;
        if is_kept { last } else { objective.evaluate(origin) }
    }

    /// If the optimum solves a linear system: all the variables, and what is asked of its solver.
    fn equations(&self) -> Option<(Face, Demand)> {
        let Objective { problem, design, penalties, .. } = &self.objective;
        let is_linear = problem.is_squares() && problem.outputs == 1 && penalties.is_quadratic();
        let face = is_linear.then(|| penalties.support(&vec![0.0; design.variables(1)]))?;
        // Without a penalty only a factorisation finds the rank, so it is worth any time. So it is once
        // several fits share its Gram matrix.
        // The columns of sparse data are nearer to orthogonal, and their matrix is slower to make.
        let demand = if design.view().is_sparse() { Demand::ROUGH } else { Demand::CAREFUL };
        let fewest_steps = match vector::norm_max(&face.curvatures) {
            0.0 => usize::MAX,
            _ => demand.fewest_steps * self.fits.min(4),
        };
        Some((face, Demand { fewest_steps, ..Demand::CAREFUL }))
    }

    /// Whether the fits are quicker from the Gram matrix of all columns.
    pub fn suits_gram(&self) -> bool {
        let Objective { problem, design, penalties, monitor, .. } = &self.objective;
        // Every target but the first adds to the matrix what a column does.
        let (n, k) = (design.shape().0, problem.outputs);
        let order = design.variables(1) + k - 1;
        if !problem.is_squares() || self.objective.is_separable() || !fits(order, monitor) {
            return false;
        } else if let Some((face, demand)) = self.equations() {
            return matches!(
                demand.weigh(&self.objective.constant_hessian(), &face),
                [_, None, None]
            );
        }
        // Without an L1 term most columns will move, and their products are needed anyway.
        let passes = PASSES_PER_FIT * if penalties.has_free() { 10 } else { 1 } * self.fits;
        order <= n && design.gram_cost(n, order) <= passes.saturating_mul(design.pass_cost(k))
    }
}
