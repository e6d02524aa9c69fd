//! Estimates of the inverse Hessian, from a diagonal up to the exact one.
//!
//! Which is fastest depends on conditioning, which is not known beforehand. So the solver buys the
//! best that costs about as much as its passes over the data have so far: an easy problem never
//! pays for a Hessian, and a hard one soon runs Newton's method.

use dualfit_matrix::factor::Cholesky;
use dualfit_matrix::vector;
use itertools::{Itertools, izip};
use rayon::prelude::*;

use crate::design::Back;
use crate::evaluation::has_drifted;
use crate::system::{Diagonal, TRIFLE, damped_on, factor_cost, fits};
use crate::{Evaluation, Hessian, Objective, Penalties, Result};

/// How much more than the work so far a new estimate may cost.
const ALLOWANCE: usize = 2;
/// An estimate is renewed when the rows' curvatures have changed by this share of their sum. A
/// diagonal lasts longer, since the steps size it anew.
const DRIFT: f64 = 0.1;
const ROUGH_DRIFT: f64 = 0.5;

/// The kinds of estimate, from worst to best.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
enum Plan {
    Diagonal,
    /// Each output's own block, from about this many rows.
    Blocks(usize),
    Exact,
}

/// A factor, with its variables.
type Block = (Cholesky, Vec<usize>);

/// The current estimate and the account of work. A path carries it from one fit to the next.
#[derive(Default)]
pub(super) struct Preconditioner {
    built: Option<Plan>,
    diagonal: Option<Diagonal>,
    blocks: Vec<Block>,
    /// A sample of the rows' curvatures when it was built, and the λ.
    curvatures: Vec<f64>,
    strength: f64,
    is_fresh: bool,
    /// The work spent in passes, and the work at which the estimate will have paid for itself.
    spent: usize,
    paid: usize,
}

impl Preconditioner {
    /// Accounts for one pass, and builds a new estimate if one is due. Says whether it did.
    pub fn update(&mut self, objective: &Objective<'_>, at: &Evaluation) -> Result<bool> {
        let Objective { problem, design, penalties, .. } = objective;
        let pass = design.pass_cost(problem.outputs).max(TRIFLE);
        (self.spent, self.is_fresh) = (self.spent.saturating_add(pass), false);
        if self.spent < self.paid {
            return Ok(false);
        }
        let (plan, cost) =
            plan(objective, self.spent.saturating_add(pass).saturating_mul(ALLOWANCE));
        let now = problem.sample_curvatures(at);
        let is_better = match (self.built, plan) {
            (Some(Plan::Blocks(old)), Plan::Blocks(new)) => new >= 4 * old,
            (built, _) => Some(plan) > built,
        };
        let drift = if plan == Plan::Diagonal { ROUGH_DRIFT } else { DRIFT };
        let is_stale =
            has_drifted(&self.curvatures, &now, drift) || self.strength > 2.0 * penalties.strength;
        if self.built.is_some() && cost > TRIFLE && !is_better && !is_stale {
            return Ok(false);
        }
        let (hessian, spent) = (objective.hessian(at), self.spent);
        *self = Self { curvatures: now, strength: penalties.strength, spent, ..Self::default() };
        let inverse = |e: usize, own: f64| Diagonal::blend(own, penalties.of(e).l2);
        match plan {
            Plan::Diagonal => self.diagonal = Some(Diagonal::new(&hessian, inverse)),
            Plan::Blocks(rows) => self.blocks = blocks(penalties, &hessian, &at.point, rows)?,
            Plan::Exact => {
                let face = penalties.support(&at.point);
                let factor = damped_on(&hessian, hessian.matrix(&face.variables)?, &face)?;
                self.blocks.push((factor, face.variables));
            }
        }
        (self.built, self.is_fresh, self.paid) = (Some(plan), true, spent.saturating_add(cost));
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
        self.diagonal.is_some()
    }

    /// About H⁻¹g.
    pub fn solve(&self, penalties: &Penalties, g: &[f64]) -> Vec<f64> {
        let solve = |(factor, variables): &Block| {
            let mut own = vector::gather(g, variables);
            factor.solve(&mut own);
            own
        };
        let mut all = self.diagonal.iter().fold(g.to_vec(), |g, diagonal| diagonal.solve(g));
        let solved: Vec<_> = self.blocks.par_iter().map(solve).collect();
        for ((_, variables), own) in izip!(&self.blocks, solved) {
            izip!(variables, own).for_each(|(&e, value)| all[e] = value);
        }
        penalties.balance(&mut all);
        all
    }
}

/// The best estimate within an allowance of work and of memory, and its cost.
fn plan(objective: &Objective<'_>, allowance: usize) -> (Plan, usize) {
    /// With fewer rows for each variable, a sample's own noise has a condition number above 6,
    const FEWEST_ROWS: usize = 6;
    /// and with this many it is right to a few parts in a hundred.
    const MOST_ROWS: usize = 2000;
    let (Objective { design, monitor, .. }, k) = (objective, objective.problem.outputs);
    let (n, order) = (design.shape().0, design.variables(1));
    let exact = objective.curved(Vec::new()).cost(k * order).saturating_add(factor_cost(k * order));
    // A sample would take a cluster one more question, which costs more than the rows that it spares.
    let is_best = k > 1 || n <= 2 * MOST_ROWS * order || design.remote.is_some();
    if is_best && exact <= allowance && fits(k * order, monitor) {
        return (Plan::Exact, exact);
    }
    let block = |rows: usize| design.gram_cost(rows, order).saturating_add(factor_cost(order));
    let rows = (allowance / k).saturating_sub(block(0)) / (block(1) - block(0)).max(1);
    let rows = rows.min(n).min(MOST_ROWS * order);
    if (rows == n || rows >= FEWEST_ROWS * order) && fits(order * (k - 1).isqrt().max(1), monitor) {
        return (Plan::Blocks(rows), block(rows).saturating_mul(k));
    }
    (Plan::Diagonal, 2 * design.pass_cost(k))
}

/// Each output's block of the Hessian, from rows drawn in proportion to their curvature.
fn blocks(
    penalties: &Penalties,
    hessian: &Hessian<'_>,
    point: &[f64],
    rows: usize,
) -> Result<Vec<Block>> {
    /// A diagonal entry that the sample has under this share of belongs to a rare feature.
    const MISSED: f64 = 0.25;
    let (k, squares) = (hessian.outputs, hessian.sums(Back::Squares));
    let moving = penalties.moving(point);
    // A sample's dependences need not be the data's, so no direction is left quite flat.
    let lift = if rows < hessian.design.shape().0 { 1.0 + 0.1 / rows as f64 } else { 1.0 };
    let block = |output: usize| {
        let face = penalties.face(
            moving.iter().copied().filter(|e| e % k == output).collect_vec(),
            &[],
            point,
        );
        let mut lower = hessian.sampled(&face.variables, output, rows)?;
        for (own, &e) in izip!(lower.diagonal_mut().column_vector_mut().iter_mut(), &face.variables)
        {
            *own = lift * if *own < MISSED * squares[e] { squares[e] } else { *own };
        }
        Ok((damped_on(hessian, lower, &face)?, face.variables))
    };
    (0..k).into_par_iter().map(block).collect()
}
