//! Estimates of the inverse Hessian, from a diagonal up to the exact one.
//!
//! Which is fastest depends on conditioning, which is not known beforehand. So the solver buys the
//! best that costs about as much as its passes over the data have so far: an easy problem never
//! pays for a Hessian, and a hard one soon runs Newton's method.

use dualfit_matrix::factor::Cholesky;
use dualfit_matrix::vector;
use rayon::prelude::*;

use crate::Error;
use crate::evaluation::{Evaluation, has_drifted};
use crate::objective::Objective;
use crate::penalty::Penalties;
use crate::system::{Diagonal, Hessian, TRIFLE, damped_on, factor_cost, fits};

/// How much more than the work so far a new estimate may cost.
const ALLOWANCE: usize = 2;
/// The share of the remaining passes that a new estimate can be expected to save.
const SAVED: f64 = 0.5;
/// An estimate is renewed when the rows' curvatures have changed by this share of their sum.
const DRIFT: f64 = 0.1;

/// The kinds of estimate, from worst to best.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
enum Plan {
    Diagonal,
    /// Each output's own block, from about this many rows.
    Blocks(usize),
    Exact,
}

enum Inverse {
    Diagonal(Diagonal),
    /// Factors, each with its variables.
    Factors(Vec<(Cholesky, Vec<usize>)>),
}

/// The current estimate and the account of work. A path carries it from one fit to the next.
#[derive(Default)]
pub(super) struct Preconditioner {
    built: Option<(Plan, Inverse)>,
    /// A sample of the rows' curvatures when it was built, and the λ.
    curvatures: Vec<f64>,
    strength: f64,
    is_fresh: bool,
    /// The work spent in passes, and the work at which the estimate will have paid for itself.
    spent: usize,
    paid: usize,
}

impl Preconditioner {
    /// Accounts for one pass, and builds a new estimate if one is due and costs less than the
    /// `remaining` passes that it could save. Says whether it did.
    pub fn update(
        &mut self,
        objective: &Objective<'_>,
        at: &Evaluation,
        remaining: f64,
    ) -> Result<bool, Error> {
        let (problem, penalties) = (objective.problem, &objective.penalties);
        let pass = problem.design.pass_cost(problem.outputs).max(TRIFLE);
        (self.spent, self.is_fresh) = (self.spent.saturating_add(pass), false);
        if self.spent < self.paid {
            return Ok(false);
        }
        let (plan, cost) =
            plan(objective, self.spent.saturating_add(pass).saturating_mul(ALLOWANCE));
        let curvatures = problem.sample_curvatures(&at.scores);
        if let Some((built, _)) = self.built {
            let is_better = match (built, plan) {
                (Plan::Blocks(old), Plan::Blocks(new)) => new >= 4 * old,
                _ => plan > built,
            };
            let is_stale = has_drifted(&self.curvatures, &curvatures, DRIFT)
                || self.strength > 2.0 * penalties.strength;
            if cost > TRIFLE
                && (!(is_better || is_stale) || cost as f64 > SAVED * remaining * pass as f64)
            {
                return Ok(false);
            }
        }
        self.built = None;
        let hessian = objective.hessian(&at.scores);
        let inverse = match plan {
            Plan::Diagonal => Inverse::Diagonal(Diagonal::new(&hessian, |e, own| {
                Diagonal::blend(own, penalties.of(e).l2)
            })),
            Plan::Blocks(rows) => Inverse::Factors(blocks(objective, &hessian, at, rows)?),
            Plan::Exact => {
                let face = penalties.support(&at.point);
                let lower = hessian.matrix(&face.variables, &objective.monitor)?;
                Inverse::Factors(vec![(
                    damped_on(lower, &face, problem.outputs, &objective.monitor)?,
                    face.variables,
                )])
            }
        };
        let (built, paid) = (Some((plan, inverse)), self.spent.saturating_add(cost));
        *self =
            Self { built, curvatures, strength: penalties.strength, is_fresh: true, paid, ..*self };
        Ok(true)
    }

    /// Makes the next update build the best estimate that memory allows after this much work, and
    /// says whether that could be any better.
    pub fn discard(&mut self) -> bool {
        (self.built, self.paid, self.spent) = (None, 0, self.spent.saturating_mul(2));
        !self.is_fresh
    }

    /// Whether the estimate has only the Hessian's shape, and leaves its size to the caller.
    pub fn is_rough(&self) -> bool {
        matches!(self.built, Some((Plan::Diagonal, _)))
    }

    /// g ← H⁻¹g, approximately.
    pub fn solve(&self, penalties: &Penalties, g: &mut [f64]) {
        match self.built.as_ref().map(|built| &built.1) {
            Some(Inverse::Diagonal(diagonal)) => diagonal.solve(g),
            Some(Inverse::Factors(factors)) => {
                let solve = |(factor, variables): &(Cholesky, Vec<usize>)| {
                    let mut own = vector::gather(g, variables);
                    factor.solve(&mut own);
                    own
                };
                let solutions: Vec<_> = factors.par_iter().map(solve).collect();
                for ((_, variables), solution) in factors.iter().zip(solutions) {
                    variables.iter().zip(solution).for_each(|(&e, value)| g[e] = value);
                }
            }
            None => {}
        }
        penalties.balance(g);
    }
}

/// The best estimate within an allowance of work and of memory, and its cost.
fn plan(objective: &Objective<'_>, allowance: usize) -> (Plan, usize) {
    /// With fewer rows for each variable, a sample's own noise has a condition number above 6,
    const FEWEST_ROWS: usize = 6;
    /// and with this many it is right to a few parts in a hundred.
    const MOST_ROWS: usize = 2000;
    let (design, k) = (objective.problem.design, objective.problem.outputs);
    let (n, order, monitor) = (design.weights.len(), design.variables(1), &objective.monitor);
    let shape = Hessian { outputs: k, ..Hessian::new(design, Vec::new()) };
    let exact = shape.cost(k * order).saturating_add(factor_cost(k * order));
    if exact <= allowance && fits(k * order, monitor) && (k > 1 || n <= 2 * MOST_ROWS * order) {
        return (Plan::Exact, exact);
    }
    let cost =
        |rows| design.gram_cost(rows, order).saturating_add(factor_cost(order)).saturating_mul(k);
    let rows = (allowance.saturating_sub(cost(0)) / (cost(1) - cost(0)).max(1))
        .min(n)
        .min(MOST_ROWS * order);
    if (rows == n || rows >= FEWEST_ROWS * order) && fits(order * (k - 1).isqrt().max(1), monitor) {
        return (Plan::Blocks(rows), cost(rows));
    }
    (Plan::Diagonal, 2 * design.pass_cost(k))
}

/// Each output's block of the Hessian, from rows drawn in proportion to their curvature.
fn blocks(
    objective: &Objective<'_>,
    hessian: &Hessian<'_>,
    at: &Evaluation,
    rows: usize,
) -> Result<Vec<(Cholesky, Vec<usize>)>, Error> {
    /// A diagonal entry that the sample has under this share of belongs to a rare feature.
    const MISSED: f64 = 0.25;
    let (design, k, monitor) = (hessian.design, hessian.outputs, &objective.monitor);
    let (squares, moving) = (
        design.pull_back_squares(Some(&hessian.curvatures), k),
        objective.penalties.moving(&at.point),
    );
    let block = |output: usize| {
        let variables = Vec::from_iter(moving.iter().copied().filter(|e| e % k == output));
        let columns = Vec::from_iter(variables.iter().map(|e| e / k));
        let mut lower = design.select(&columns).gram(
            0,
            &sample(hessian.of_output(output), rows),
            &[],
            monitor,
        )?;
        for (a, &e) in variables.iter().enumerate() {
            // A sample's dependences need not be the data's, so no direction is left quite flat.
            let own = if lower[(a, a)] < MISSED * squares[e] { squares[e] } else { lower[(a, a)] };
            lower[(a, a)] =
                own * (1.0 + if rows < design.weights.len() { 0.1 / rows as f64 } else { 0.0 });
        }
        let face = objective.penalties.face(variables, [], &at.point, &at.point);
        Ok((damped_on(lower, &face, k, monitor)?, face.variables))
    };
    (0..k).into_par_iter().map(block).collect()
}

/// A systematic sample of at most `rows` rows, with chances in proportion to their curvatures: for
/// each row, 0 or its curvature over its chance.
fn sample(mut curvatures: Vec<f64>, rows: usize) -> Vec<f64> {
    if rows < curvatures.len() {
        let (stride, mut due) = (vector::sum(&curvatures) / rows as f64, 0.0);
        for h in curvatures.iter_mut().filter(|h| **h < stride) {
            due += *h;
            *h = if 2.0 * due < stride { 0.0 } else { stride };
            due -= *h;
        }
    }
    curvatures
}
