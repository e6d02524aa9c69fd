//! Two classes, the L2 penalty and too many features for a Hessian: coordinate ascent on the dual,
//! one row at a time in random order (Yu, Huang and Lin, 2011).
//!
//! With signs s = ±1 and αᵢ = cᵢ times the probability of the wrong class, w = Σ sᵢαᵢxᵢ. On text it
//! needs a third of the passes of L-BFGS, and a tenth at a large C. It gives up where it is slow.

use std::ops::ControlFlow;

use dualfit_matrix::vector::{axpy, dot};
use dualfit_opt_core::descent::Loss;
use dualfit_opt_core::{Control, Fit};
use rand::{SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;

use super::hessian;
use super::preconditioner::pass_flops;
use super::problem::Problem;
use super::stop::Stop;
use crate::Error;

/// Rows are shuffled in runs of this many, which memory delivers much sooner than single rows.
const RUN: usize = 8;
/// The method gives up when this many epochs have not halved its steps' squares.
const PATIENCE: usize = 4;
/// The weight of the intercept's equality Σ sᵢαᵢ = 0 in the augmented Lagrangian, as a share of a
/// row's mean squared norm. More would slow every step, and less the intercept.
const AUGMENT: f64 = 0.1;

/// Whether even a sampled Hessian would cost more than this method usually does in all.
pub(super) fn suits(problem: &Problem) -> bool {
    const PASSES: f64 = 30.0;
    let (n, d) = (problem.x.nrows(), problem.x.ncols());
    problem.classes == 2 && hessian::flops(n.min(2 * d), d) > PASSES * pass_flops(problem)
}

/// Ends with the fit, or with the point from which another method should carry on.
pub(super) fn solve(
    problem: &Problem,
    start: &[f64],
    stop: &mut Stop,
    control: &Control,
) -> Result<ControlFlow<Fit<Vec<f64>>, Vec<f64>>, Error> {
    let (n, d) = (problem.x.nrows(), problem.x.ncols());
    let (mut theta, mut alphas) = (start.to_vec(), vec![0.0; n]);
    // Σ sᵢαᵢ, and the multiplier of its equality.
    let (mut imbalance, mut anchor) = (0.0, start[d]);
    let (mut primal, mut estimate) = (problem.null_loss().1, 1.0);
    if start[..d].iter().any(|&w| w != 0.0) {
        let at = problem.smooth(start);
        (primal, estimate) = (at.value, dot(&at.gradient, &at.gradient) / (2.0 * at.value));
        if estimate < 1.0 {
            let wrong = |i: usize| problem.cost(i) * at.probabilities[2 * i + 1 - problem.y[i]];
            (alphas, imbalance) = ((0..n).map(wrong).collect(), -at.gradient[d]);
            axpy(-1.0, &at.gradient[..d], &mut theta[..d]);
        } else {
            // The start's own dual point is worse than α = 0.
            theta[..d].fill(0.0);
        }
    }
    if let Some(fit) = stop.check(start, primal, estimate)? {
        return Ok(ControlFlow::Break(fit));
    }

    let values = problem.x.values();
    let augment = if problem.intercept { AUGMENT * dot(values, values) / n as f64 } else { 0.0 };
    let mut runs: Vec<usize> = (0..n).step_by(RUN).collect();
    let (mut rng, mut history) = (ChaCha8Rng::seed_from_u64(control.seed), Vec::new());
    loop {
        runs.shuffle(&mut rng);
        let (w, mut loss, mut moved) = (&mut theta[..d], 0.0, 0.0);
        for i in runs.iter().flat_map(|&first| first..n.min(first + RUN)) {
            let (row, cost, sign) = (problem.x.row(i), problem.cost(i), [-1.0, 1.0][problem.y[i]]);
            let margin = sign * (row.dot(w) + anchor + augment * imbalance);
            let norm = row.norm_squared() + augment;
            let [row_loss, wrong] = best_margin(margin, alphas[i] * norm, cost * norm);
            let step = cost * wrong - alphas[i];
            row.add_to(sign * step, w);
            (alphas[i], imbalance) = (cost * wrong, imbalance + sign * step);
            (loss, moved) = (loss + cost * row_loss, moved + step * step * norm);
        }
        anchor += augment * imbalance;
        let primal = loss + 0.5 * dot(w, w);
        theta[d] = anchor;
        if let Some(fit) = stop.check(&theta, primal, moved / primal)? {
            return Ok(ControlFlow::Break(fit));
        }
        history.push(moved);
        if history.iter().rev().nth(PATIENCE).is_some_and(|before| 2.0 * moved >= *before) {
            return Ok(ControlFlow::Continue(theta));
        }
    }
}

/// Solves m = margin − held + reach · σ(−m) for the row's margin m after its step, where `held` is
/// what its present α contributes. Returns the loss there, and σ(−m).
fn best_margin(margin: f64, held: f64, reach: f64) -> [f64; 2] {
    /// Newton's error after a step this short is far below what the next epoch corrects anyway.
    const SHORT: f64 = 1e-3;
    /// Far from its root a step gains about 1, and ln of the largest number is 710.
    const STEPS: usize = 800;
    let (base, mut m) = (margin - held, margin);
    // The equation is convex on one side of 0 and concave on the other. Kept to the root's side,
    // Newton's method converges monotonically after one step.
    let (low, high) =
        if base + 0.5 * reach > 0.0 { (0.0, f64::INFINITY) } else { (f64::NEG_INFINITY, 0.0) };
    for _ in 0..STEPS {
        m = m.clamp(low, high);
        let [loss, slope, curvature] = Loss::Logistic.at(m, 1.0);
        let step = (base - reach * slope - m) / (1.0 + reach * curvature);
        if step.abs() <= SHORT {
            return [loss + slope * step, -slope - curvature * step];
        }
        m += step;
    }
    [f64::NAN; 2]
}
