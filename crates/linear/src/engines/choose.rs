//! Which engine runs, and what one fit leaves to the next.
//!
//! | Loss | Regulariser | Engine | Why |
//! |---|---|---|---|
//! | squares | L2 or none | [`direct`] | the optimum solves a linear system |
//! | other kinked | any | [`smoothing`] | Newton's method needs a curvature |
//! | smooth, squares | any | [`newton`] | its steps do not depend on the columns' units |
//!
//! Under a plain L2 penalty, and with too many features for a Hessian, the last two begin with
//! [`sweeps`](super::sweeps) over the dual, which hand over if they are slow.

use dualfit_opt_core::{Control, Fit};

use super::newton::Steps;
use super::{direct, newton, smoothing};
use crate::certificate::Certified;
use crate::evaluation::Evaluation;
use crate::normal::Normal;
use crate::objective::Objective;
use crate::penalty::Penalties;
use crate::system::{Demand, System, fits};
use crate::{Error, Problem, Solution, Tradeoff, witness};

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
    pub fn new(
        problem: &'a Problem<'a>,
        fits: usize,
        start: Option<&Solution>,
        control: &'a Control,
    ) -> Result<Self, Error> {
        witness::check_intercept(problem)?;
        let objective = Objective::at(problem, Tradeoff::cost(1.0), control)?;
        let point = start
            .filter(|start| !start.intercepts.is_empty())
            .map(|start| objective.point(start))
            .transpose()?
            .map(|(point, _)| point);
        let given = start
            .map(|start| &start.multipliers)
            .filter(|beta| beta.len() == problem.design.given_shape().0);
        Ok(Self {
            unscaled: objective.penalties.clone(),
            objective,
            fits,
            last: Evaluation { point: point.unwrap_or_default(), ..Evaluation::default() },
            multipliers: given.map_or(Vec::new(), |beta| problem.design.gather(beta).into()),
            system: None,
            steps: Steps::default(),
        })
    }

    pub fn weigh(&mut self, tradeoff: Tradeoff) -> Result<(), Error> {
        (self.objective.penalties, self.objective.unit) =
            (self.unscaled.at(tradeoff.ratio()?), tradeoff.cost);
        Ok(())
    }

    /// Fits the objective as it stands.
    pub fn fit(&mut self) -> Result<Fit<Certified>, Error> {
        let (problem, unit) = (self.objective.problem, self.objective.unit);
        let fit = match problem.kinked.filter(|_| !problem.is_squares()) {
            Some(loss) => {
                let multipliers = Vec::from_iter(self.multipliers.iter().map(|beta| beta / unit));
                smoothing::solve(
                    &self.objective,
                    loss,
                    std::mem::take(&mut self.last.point),
                    multipliers,
                )?
            }
            None => self.fit_smooth().or_else(|error| {
                let (status, at) = (error.into_status()?, self.start());
                super::watch::Watch::new(&self.objective).finish(&at, status)
            })?,
        };
        if self.last.point != fit.model.point {
            self.last = Evaluation { point: fit.model.point.clone(), ..Evaluation::default() };
        }
        self.multipliers = fit.model.multipliers.iter().map(|theta| unit * theta).collect();
        Ok(fit)
    }

    fn fit_smooth(&mut self) -> Result<Fit<Certified>, Error> {
        let problem = self.objective.problem;
        if self.objective.normal.is_none() && self.suits_gram() {
            self.objective.normal = Normal::of(&[problem], &self.objective.monitor)?.pop();
        }
        if !(problem.is_squares() && self.objective.penalties.is_quadratic()) {
            self.last = self.start();
            return newton::solve(&self.objective, &mut self.last, &mut self.steps);
        }
        let (strength, demand) = (self.objective.penalties.strength, self.demand());
        let mut system = match self.system.take() {
            Some((known, system)) if known == strength => system,
            _ => System::new(
                &self.objective.hessian(&[]),
                direct::face(&self.objective),
                demand,
                &self.objective.monitor,
            )?,
        };
        // A factorisation has no use for a start, and the minimiser of least norm is sought from 0.
        let at = if system.is_iterative() {
            self.start()
        } else {
            self.objective.evaluate(problem.baseline_point())
        };
        let fit = direct::solve(&self.objective, at, &mut system);
        self.system = Some((strength, system));
        fit
    }

    /// The last point, unless it is worse than the baseline.
    fn start(&mut self) -> Evaluation {
        let (objective, last) = (&self.objective, std::mem::take(&mut self.last));
        let baseline = objective.feasible(objective.problem.baseline_point());
        let last = match last.gradient.is_empty() {
            _ if last.point.is_empty() => None,
            true => Some(objective.evaluate(objective.feasible(last.point))),
            false => Some(last),
        };
        let is_bound = objective.penalties.value(&baseline) > 0.0;
        let is_better = |at: &Evaluation| {
            objective.value(at)
                <= if is_bound { f64::MAX } else { objective.problem.baseline().loss }
        };
        last.filter(|at| at.point == baseline || is_better(at))
            .unwrap_or_else(|| objective.evaluate(baseline))
    }

    /// Without a penalty only a factorisation finds the rank, so it is worth any time. So it is once
    /// several fits share its Gram matrix.
    fn demand(&self) -> Demand {
        let is_unpenalised = direct::face(&self.objective).curvatures.iter().all(|&c| c == 0.0);
        let fewest_steps = Demand::CAREFUL.fewest_steps * self.fits.min(4);
        if is_unpenalised { Demand::FACTORISED } else { Demand { fewest_steps, ..Demand::CAREFUL } }
    }

    /// Whether the fits are quicker from the Gram matrix of all columns.
    pub fn suits_gram(&self) -> bool {
        let Objective { problem, penalties, monitor, .. } = &self.objective;
        let (design, order) = (problem.design, problem.design.variables(1));
        if !problem.is_squares() || !fits(order, monitor) {
            return false;
        } else if penalties.is_quadratic() {
            return System::takes_columns(
                &self.objective.hessian(&[]),
                &direct::face(&self.objective),
                self.demand(),
                monitor,
            );
        }
        // Without an L1 term most columns will move, and their products are needed anyway.
        let passes = PASSES_PER_FIT * if penalties.has_free() { 10 } else { 1 } * self.fits;
        order <= design.weights.len()
            && design.gram_cost(design.weights.len(), order)
                <= passes.saturating_mul(design.pass_cost(1))
    }
}
