//! The derivative of a validation loss in ln C.
//!
//! On the support, C∇L(θ) + ∇R(θ) = 0 holds as C varies. Differentiating gives
//! H · dθ/d ln C = −C∇L = ∇R, where H is the objective's Hessian there.

use dualfit_opt_core::descent::conjugate;

use super::hessian::{self, Factor};
use super::preconditioner::pass_flops;
use super::problem::Problem;
use crate::Error;

/// An iterative solve takes about this many passes, so a Hessian that costs less is used instead.
const PASSES: f64 = 200.0;

/// dθ/d ln C at the optimum θ.
pub(super) fn sensitivity(problem: &Problem, theta: &[f64]) -> Result<Vec<f64>, Error> {
    let (p, support) = (problem.smooth(theta).probabilities, problem.support(theta));
    let mut pull = vec![0.0; theta.len()];
    for &e in &support {
        let (l1, l2) = problem.penalty_on(e);
        pull[e] = l1.copysign(theta[e]) + l2 * theta[e];
    }
    if hessian::flops(problem.y.len(), support.len()) <= PASSES * pass_flops(problem)
        && hessian::work_space(support.len()) <= problem.monitor.memory() / size_of::<f64>()
    {
        let step = Factor::exact(problem, &p, support)?.step(&pull);
        return Ok(step.iter().map(|s| -s).collect());
    }
    let squares = problem.design().pull_back_squares(&problem.curvatures(&p));
    // Zeros in the preconditioner keep the solve on the support.
    let mut inverse = vec![0.0; theta.len()];
    for &e in &support {
        inverse[e] = (squares[e] + problem.penalty_on(e).1).max(f64::MIN_POSITIVE).recip();
    }

    let precondition = |r: &[f64]| conjugate::times(&inverse, r);
    let (meter, pass) = (problem.monitor.meter(), pass_flops(problem) as usize);
    let stop = |_: &[f64], _| meter.spend(pass).is_err();
    let change = conjugate::solve(|s| problem.hessian_product(&p, s), precondition, &pull, stop);
    meter.spend(0)?;
    Ok(change)
}
