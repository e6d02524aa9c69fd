//! No penalty: Newton's method, which either finds the maximum of the likelihood or shows that there
//! is none.

use dualfit_matrix::vector::dot;

use dualfit_opt_core::{Control, Fit, Status};

use super::hessian::{self, Factor};
use super::problem::Problem;
use super::separation;
use super::stop::Stop;
use crate::Error;

/// A Newton step that changes no probability by more than this share leads to a dual point that is
/// strictly positive, and by Stiemke's lemma such a point rules out separation. Under separation
/// some probability falls by its whole size at every step.
const SETTLED: f64 = 0.5;
/// Separation is looked for once a step promises less than this share of the objective, when the
/// rows that overlap have settled.
const SLOW: f64 = 1e-4;
/// Standard errors and tests read the coefficients, whose error is the root of the gap. With
/// quadratic convergence this gap is one more step away.
const POLISHED: f64 = 1e-13;

pub(super) fn solve(
    problem: &Problem,
    start: Vec<f64>,
    control: &Control,
) -> Result<Fit<Vec<f64>>, Error> {
    separation::check_columns(problem)?;
    let order = problem.free().count();
    hessian::reserve_essential("logistic regression with no penalty", order, control.memory)?;
    let ((mut point, mut probabilities), mut stop) =
        (problem.point(start), Stop::new(problem, control));
    let (mut fit, settled) = loop {
        separation::check_direction(problem, &point.x)?;
        let step = match Factor::exact(problem, &probabilities, problem.free().collect()) {
            Ok(factor) => factor.step(&point.gradient),
            Err(error) => break (stop.abandon(&point.x, error)?, false),
        };
        let decrement = -0.5 * dot(&point.gradient, &step) / point.value;
        let changes = problem.log_changes(&probabilities, &step);
        let settled = changes.iter().zip(&probabilities).all(|(&u, &p)| u > -SETTLED || p == 0.0);
        if decrement < SLOW
            && (!settled || decrement <= POLISHED)
            && let Err(error) = separation::check_saturated(problem, &point.x, &probabilities)
        {
            break (stop.abandon(&point.x, error)?, false);
        }
        let finished = settled && decrement <= POLISHED;
        let estimate = if finished { decrement } else { decrement.max(2.0 * control.gap) };
        if let Some(fit) = stop.check(&point.x, point.value, estimate)? {
            break (fit, settled);
        }
        match problem.search(&point, &step) {
            Some(next) => (point, probabilities) = next,
            None => break (stop.finish(&point.x, Status::PrecisionLimit)?, settled),
        }
    };
    // A small gap says that the infimum is near, not that any point attains it.
    if !settled && fit.status == Status::Optimal {
        fit.status = Status::PrecisionLimit;
    }
    Ok(fit)
}
