//! Any smooth loss: a step to the minimum of a quadratic model, and a line search.
//!
//! Under a regulariser without kinks the model is [quasi-Newton](super::quasi_newton). Otherwise it
//! is the [quadratic engine](super::quadratic)'s, on a working set (Lee, Sun and Saunders, 2014).

use dualfit_matrix::vector;
use dualfit_opt_core::Fit;

use super::preconditioner::Preconditioner;
use super::quadratic::Quadratic;
use super::quasi_newton::QuasiNewton;
use super::watch::{Next, ROUNDING, Watch};
use super::{refine, sweeps};
use crate::certificate::{CONTRACTION, Certified};
use crate::evaluation::{Evaluation, has_drifted};
use crate::objective::Objective;
use crate::{Error, witness};

/// Standard errors and tests read unpenalised coefficients, whose error is the root of the gap. With
/// quadratic convergence this gap is one more step away.
const POLISHED: f64 = 1e-13;
/// The quadratic engine keeps its Hessian until the curvatures have changed by this share, or a
/// step gains little.
const DRIFT: f64 = 0.01;

/// Its steps crawl where damping hides nearly dependent columns. So many that fail to halve the gap
/// are taken for that.
const CRAWL: usize = 40;

/// A fit that takes this many steps may have no optimum. It is checked then, and as often again.
const SUSPECT: usize = 16;

/// What the steps of one fit leave to those of the next.
#[derive(Default)]
pub(super) struct Steps<'a> {
    preconditioner: Preconditioner,
    /// The quadratic engine, and a sample of the curvatures that it has.
    quadratic: Option<(Quadratic<'a>, Vec<f64>)>,
    /// The factor by which the gap had yet to fall at its last step.
    to_go: f64,
}

/// Leaves `at` at the last point that plain arithmetic reached.
pub(super) fn solve<'a>(
    objective: &Objective<'a>,
    at: &mut Evaluation,
    steps: &mut Steps<'a>,
) -> Result<Fit<Certified>, Error> {
    witness::check_columns(objective)?;
    let mut watch = Watch::new(objective);
    let mut descend = || {
        if sweeps::suit_smooth(objective)
            && let Some(fit) = sweeps::descend_smooth(&mut watch, at)?
        {
            return Ok(Some(fit));
        }
        descend(objective, &mut watch, at, steps)
    };
    match descend() {
        Ok(Some(fit)) => Ok(fit),
        Ok(None) => refine::solve(watch, at.point.clone()),
        Err(error) => watch.finish(at, error.into_status()?),
    }
}

/// The fit, unless plain arithmetic gets no further.
fn descend<'a>(
    objective: &Objective<'a>,
    watch: &mut Watch<'_>,
    at: &mut Evaluation,
    steps: &mut Steps<'a>,
) -> Result<Option<Fit<Certified>>, Error> {
    let (problem, penalties) = (objective.problem, &objective.penalties);
    let (has_free, mut quasi_newton) =
        (penalties.has_free(), penalties.is_quadratic().then(|| QuasiNewton::new(objective)));
    steps.to_go = f64::INFINITY;
    watch.stamina = match quasi_newton {
        Some(_) if has_free => CRAWL * CRAWL,
        Some(_) => usize::MAX,
        None => CRAWL,
    };
    loop {
        let value = objective.value(at);
        let mut estimate =
            watch.reached(value, objective.estimate(&at.point, &at.gradient, at.loss));
        let mut step = |at: &Evaluation, to_go: f64| match &mut quasi_newton {
            Some(method) => method.target(objective, &mut steps.preconditioner, at),
            None => steps.quadratic_target(objective, at, to_go),
        };
        // The gap of free variables is not known from their gradient, but from the next step.
        let ahead = has_free.then(|| step(at, f64::INFINITY)).transpose()?;
        if let Some(target) = &ahead {
            witness::check_direction(objective, &at.point)?;
            if watch.iterations >= SUSPECT && watch.iterations.is_power_of_two() {
                witness::check(objective, at)?;
            }
            let to_gain = watch.reached(value, -promised(objective, at, target).min(0.0));
            estimate = estimate.max(to_gain * (objective.control.gap / POLISHED).max(1.0));
        }
        match watch.look(value, estimate)? {
            Next::Stop(status) => return watch.finish(at, status).map(Some),
            Next::Refine => return Ok(None),
            Next::Certify => {
                if let Some(fit) = watch.certify(at, estimate)? {
                    return Ok(Some(fit));
                }
            }
            Next::Step => {}
        }
        let target = ahead.map_or_else(|| step(at, estimate / watch.trigger), Ok)?;
        // The model of squares is exact, and their Gram matrix has too few digits to check a step.
        let next = match problem.is_squares() {
            true => (target != at.point).then(|| objective.evaluate(target)),
            false => search(objective, at, target, |point| objective.evaluate(point)),
        };
        match next {
            Some(next) => (*at, watch.iterations) = (next, watch.iterations + 1),
            None if quasi_newton.is_some() && steps.preconditioner.discard() => {}
            None => return Ok(None),
        }
    }
}

impl<'a> Steps<'a> {
    /// `to_go` is the factor by which the gap has yet to fall.
    fn quadratic_target(
        &mut self,
        objective: &Objective<'a>,
        at: &Evaluation,
        to_go: f64,
    ) -> Result<Vec<f64>, Error> {
        let now = objective.problem.sample_curvatures(&at.scores);
        let is_hard = self.quadratic.as_ref().is_some_and(|(quadratic, _)| quadratic.is_hard);
        let is_slow =
            to_go >= CONTRACTION * std::mem::replace(&mut self.to_go, to_go) && !now.is_empty();
        self.quadratic.take_if(|(_, then)| is_slow || has_drifted(then, &now, DRIFT));
        let fresh = || (Quadratic::new(objective.hessian(&at.scores), 0.0, is_hard), now);
        let (quadratic, _) = self.quadratic.get_or_insert_with(fresh);
        let mut target = quadratic.minimise(
            &objective.penalties,
            (&at.point, &at.gradient),
            to_go,
            &objective.monitor,
        )?;
        objective.penalties.balance(&mut target);
        Ok(target)
    }
}

/// The change in the objective at a target, with the losses taken to first order.
pub(super) fn promised(objective: &Objective<'_>, at: &Evaluation, target: &[f64]) -> f64 {
    let linear: f64 =
        at.gradient.iter().zip(target).zip(&at.point).map(|((g, to), from)| g * (to - from)).sum();
    linear + objective.penalties.rise(&at.point, target)
}

/// Backtracks from a target until the objective has fallen enough.
pub(super) fn search(
    objective: &Objective<'_>,
    at: &Evaluation,
    target: Vec<f64>,
    evaluate: impl Fn(Vec<f64>) -> Evaluation,
) -> Option<Evaluation> {
    /// The share of the promised fall that a step must deliver.
    const DECREASE: f64 = 1e-4;
    /// A step cut this often is lost in rounding, even if flat losses made it 1e40 times too long.
    const TRIALS: usize = 100;
    let (promised, slack) =
        (promised(objective, at, &target).min(0.0), ROUNDING * objective.value(at));
    let mut direction = target.clone();
    vector::axpy(-1.0, &at.point, &mut direction);
    let (mut length, mut point) = (1.0, target);
    for _ in 0..TRIALS {
        if point == at.point {
            break;
        }
        let next = evaluate(point);
        let rise = next.loss - at.loss + objective.penalties.rise(&at.point, &next.point);
        if rise <= DECREASE * length * promised + slack {
            return Some(next);
        }
        // The minimum of the parabola through what is known, unless that is absurd.
        length *= Some(0.5 * promised * length / (promised * length - rise))
            .filter(|&share| share > 0.1)
            .map_or(0.1, |share| share.min(0.5));
        point = at.point.clone();
        vector::axpy(length, &direction, &mut point);
        point = objective.feasible(point);
    }
    None
}
