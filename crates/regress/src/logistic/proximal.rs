//! Penalties with an L1 term: proximal Newton on a growing working set (Lee, Sun and Saunders,
//! 2014).

use dualfit_matrix::RowMatrix;
use dualfit_opt_core::{Control, Fit, Status};

use super::certificate;
use super::problem::{Problem, Smooth};
use super::quadratic::Quadratic;
use super::stop::{ROUNDING, Stop};
use crate::Error;

/// The fewest variables that may enter the working set in one iteration.
const ENTERING: usize = 32;
/// The share of the promised decrease that a step must deliver.
const DECREASE: f64 = 1e-4;
/// A step halved this often is lost in rounding, even if saturated probabilities made it 1e40 times
/// too long.
const HALVINGS: i32 = 200;

/// `columns` is the transpose of the problem's matrix.
pub(super) fn solve(
    problem: &Problem,
    mut theta: Vec<f64>,
    columns: &RowMatrix,
    control: &Control,
) -> Result<Fit<Vec<f64>>, Error> {
    let (mut at, mut stop) = (problem.smooth(&theta), Stop::new(problem, control));
    let mut hard = false;
    loop {
        let certificate = certificate::estimate(problem, &theta, &at)?;
        if let Some(fit) = stop.check(&theta, certificate.primal, certificate.reached())? {
            return Ok(fit);
        }
        let variables = working_set(problem, &theta, &at.gradient);
        let target =
            match Quadratic::new(problem, &theta, &at, variables).minimise(columns, &mut hard) {
                Ok(target) => target,
                Err(reason) => return stop.finish(&theta, reason.into()),
            };
        match search(problem, &theta, &at, &target) {
            Some(next) => (theta, at) = next,
            None => return stop.finish(&theta, Status::PrecisionLimit),
        }
    }
}

/// The support, and as many again of the zeros that break their optimality condition most.
fn working_set(problem: &Problem, theta: &[f64], gradient: &[f64]) -> Vec<usize> {
    let mut variables = problem.support(theta);
    let broken = |&e: &usize| theta[e] == 0.0 && gradient[e].abs() > problem.l1;
    let mut entering: Vec<usize> = (0..problem.coefficients()).filter(broken).collect();
    entering.sort_by(|&a, &b| gradient[b].abs().total_cmp(&gradient[a].abs()));
    entering.truncate(variables.len().max(ENTERING));
    variables.extend(entering);
    variables.sort_by_key(|&e| (e % problem.outputs(), e));
    variables
}

/// Backtracks from `target` towards θ until the objective has fallen enough.
fn search(
    problem: &Problem,
    theta: &[f64],
    at: &Smooth,
    target: &[f64],
) -> Option<(Vec<f64>, Smooth)> {
    let objective = at.value + problem.l1_term(theta);
    let change = |e: usize| {
        at.gradient[e] * (target[e] - theta[e])
            + problem.penalty_on(e).0 * (target[e].abs() - theta[e].abs())
    };
    let promised = (0..theta.len()).map(change).sum::<f64>().min(0.0);
    (0..HALVINGS).map(|k| 0.5f64.powi(k)).find_map(|t| {
        let along = theta.iter().zip(target).map(|(from, to)| from + t * (to - from));
        let mut next = if t == 1.0 { target.to_vec() } else { along.collect() };
        problem.balance(&mut next);
        let there = problem.smooth(&next);
        let rise = there.value + problem.l1_term(&next) - objective;
        (rise <= DECREASE * t * promised + ROUNDING * objective).then_some((next, there))
    })
}
