//! The L2 penalty: L-BFGS that corrects an estimate of the Hessian, and is Newton's method when that
//! estimate is exact and fresh.

use std::ops::ControlFlow;

use dualfit_matrix::vector::dot;
use dualfit_opt_core::descent::{Curvature, Point};
use dualfit_opt_core::{Control, Fit, Status};

use super::dual_ascent;
use super::preconditioner::Preconditioner;
use super::problem::Problem;
use super::stop::Stop;
use crate::Error;

pub(super) fn solve(
    problem: &Problem,
    mut start: Vec<f64>,
    preconditioner: &mut Preconditioner,
    control: &Control,
) -> Result<Fit<Vec<f64>>, Error> {
    let mut stop = Stop::new(problem, control);
    if dual_ascent::suits(problem) {
        // The sweeps keep one thread busy, so another measures the columns for the certificate.
        let sweep = || dual_ascent::solve(problem, &start, &mut stop, control);
        match rayon::join(sweep, || problem.lengths()).0? {
            ControlFlow::Break(fit) => return Ok(fit),
            ControlFlow::Continue(theta) => {
                if problem.objective(&theta) < problem.objective(&start) {
                    start = theta;
                }
            }
        }
        stop.restart();
    }
    let (mut point, mut probabilities) = problem.point(start);
    let (mut curvature, mut estimates) = (Curvature::new(memory(problem)), Vec::new());
    loop {
        // The gap at the model's own probabilities, but for the intercept's correction.
        let slopes = &point.gradient[..problem.coefficients()];
        let estimate = dot(slopes, slopes) / (2.0 * problem.l2 * point.value);
        if let Some(fit) = stop.check(&point.x, point.value, estimate)? {
            return Ok(fit);
        }
        estimates.push(estimate);
        let remaining = remaining(&estimates, control.gap);
        (point, probabilities) = loop {
            let fresh =
                match preconditioner.update(problem, &probabilities, remaining, control.memory) {
                    Ok(fresh) => fresh,
                    Err(error) => return stop.abandon(&point.x, error),
                };
            if fresh {
                curvature.forget();
            }
            let direction = direction(problem, preconditioner, &curvature, &point, &probabilities);
            match problem.search(&point, &direction) {
                Some(next) => {
                    curvature.learn(&point, &next.0);
                    break next;
                }
                None if fresh => return stop.finish(&point.x, Status::PrecisionLimit),
                None => preconditioner.discard(),
            }
        };
    }
}

/// The steps for L-BFGS to remember: as many as cost a small part of a pass over the data.
fn memory(problem: &Problem) -> usize {
    (problem.x.values().len() / (4 * problem.x.ncols() + 1)).clamp(5, 30)
}

/// The iterations still needed to reach the target, at the pace of the last few.
fn remaining(estimates: &[f64], target: f64) -> f64 {
    const SPAN: usize = 5;
    match *estimates {
        [.., now] if estimates.len() > SPAN && now > target => {
            let pace = (estimates[estimates.len() - 1 - SPAN] / now).ln() / SPAN as f64;
            if pace > 0.0 { (now / target).ln() / pace } else { f64::INFINITY }
        }
        _ => f64::INFINITY,
    }
}

fn direction(
    problem: &Problem,
    preconditioner: &Preconditioner,
    curvature: &Curvature,
    point: &Point,
    probabilities: &[f64],
) -> Vec<f64> {
    let solved = |g: &[f64]| {
        let mut solved = g.to_vec();
        preconditioner.solve(problem, &mut solved);
        solved
    };
    // A rough estimate is sized by the curvature along the last step, or else along its own.
    let scale = preconditioner.is_rough().then(|| match curvature.last() {
        Some((y, sy)) => sy / dot(y, &solved(y)),
        None => {
            let step = solved(&point.gradient);
            dot(&step, &point.gradient) / dot(&step, &problem.hessian_product(probabilities, &step))
        }
    });
    curvature.preconditioned(&point.gradient, |q| {
        preconditioner.solve(problem, q);
        if let Some(scale) = scale {
            q.iter_mut().for_each(|q| *q *= scale);
        }
    })
}
