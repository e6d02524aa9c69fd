//! Any smooth loss: a step to the minimum of a quadratic model, and a line search.
//!
//! Under a regulariser without kinks the model is [quasi-Newton](super::quasi_newton). Otherwise it
//! is the [quadratic engine](super::quadratic)'s, on a working set (Lee, Sun and Saunders, 2014).

use dualfit_matrix::vector;

use super::preconditioner::Preconditioner;
use super::quadratic::Quadratic;
use super::quasi_newton::QuasiNewton;
use super::watch::{Next, ROUNDING, Watch};
use super::{refine, sweeps};
use crate::certificate::CONTRACTION;
use crate::evaluation::has_drifted;
use crate::{Certified, Domain, Evaluation, Objective, Result, witness};

/// Standard errors and tests read unpenalised coefficients, whose error is the root of the gap. With
/// quadratic convergence this gap is one more step away.
const POLISHED: f64 = 1e-13;
/// The quadratic engine keeps its Hessian until the curvatures have changed by this share, or a
/// step gains little.
const DRIFT: f64 = 0.01;
/// A loss with exponential tails has another curvature once its score has moved by so much.
const REACH: f64 = 6.0;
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

impl<'a> Steps<'a> {
    /// Leaves `at` at the last point.
    pub fn solve(
        &mut self,
        objective: &Objective<'a>,
        watch: &mut Watch<'_>,
        at: &mut Evaluation,
    ) -> Result<Certified> {
        witness::check_columns(objective)?;
        if let Some(found) = sweeps::descend_smooth(watch, at)? {
            return Ok(found);
        }
        let has_free = objective.penalties.has_free();
        let is_smooth = objective.penalties.is_quadratic();
        let mut quasi_newton = is_smooth.then(|| QuasiNewton::new(objective));
        let stamina = if !is_smooth {
            CRAWL
        } else if has_free {
            CRAWL * CRAWL
        } else {
            usize::MAX
        };
        self.to_go = f64::INFINITY;
        loop {
            let value = objective.value(at);
            let gap = objective.estimate(&at.point, &at.gradient, at.loss);
            let mut estimate = watch.reached(value, gap);
            let mut step = |to_go: f64| match &mut quasi_newton {
                Some(method) => method.target(objective, &mut self.preconditioner, at),
                None => self.quadratic_target(objective, at, to_go),
            };
            // The gap of free variables is not known from their gradient, but from the next step.
            let ahead = has_free.then(|| step(f64::INFINITY)).transpose()?;
            if let Some(target) = &ahead {
                witness::check_direction(objective, &at.point)?;
                if watch.iterations >= SUSPECT && watch.iterations.is_power_of_two() {
                    witness::check(objective, at)?;
                }
                let to_gain = watch.reached(value, -promised(objective, at, target));
                estimate = estimate.max(to_gain * (objective.control.gap / POLISHED).max(1.0));
            }
            match watch.look(value, estimate, stamina)? {
                Next::Refine => break,
                Next::Certify if let Some(found) = watch.certify(at, estimate)? => {
                    return Ok(found);
                }
                _ => {}
            }
            let target = ahead.map_or_else(|| step(estimate / watch.trigger), Ok)?;
            // The model of squares is exact, and their Gram matrix has too few digits to check a step.
            let next = match objective.problem.is_squares() {
                true => (target != *at.point).then(|| objective.evaluate(target)),
                false => search(objective, at, target, |point| objective.evaluate(point)),
            };
            match next {
                Some(next) => (*at, watch.iterations) = (next, watch.iterations + 1),
                None if is_smooth && self.preconditioner.discard() => {}
                None => break,
            }
        }
        refine::solve(watch, at)
    }

    /// `to_go` is the factor by which the gap has yet to fall.
    fn quadratic_target(
        &mut self,
        objective: &Objective<'a>,
        at: &Evaluation,
        to_go: f64,
    ) -> Result<Vec<f64>> {
        let now = objective.problem.sample_curvatures(at);
        let wasted = self.quadratic.as_ref().map_or(0, |(quadratic, _)| quadratic.wasted);
        let is_slow = to_go >= CONTRACTION * std::mem::replace(&mut self.to_go, to_go);
        self.quadratic
            .take_if(|(_, then)| (is_slow && !now.is_empty()) || has_drifted(then, &now, DRIFT));
        let hessian = || match objective.problem.is_squares() {
            true => objective.constant_hessian(),
            false => objective.hessian(at),
        };
        let fresh = || (Quadratic::new(hessian(), 0.0, wasted), now);
        let (quadratic, _) = self.quadratic.get_or_insert_with(fresh);
        let has_tails = objective.problem.is_softmax() || objective.problem.domain != Domain::Real;
        quadratic.reach = has_tails.then_some(REACH);
        let mut target =
            quadratic.minimise(&objective.penalties, [&at.point, &at.gradient], to_go)?;
        objective.penalties.balance(&mut target);
        Ok(target)
    }
}

/// The change in the objective at a target, with the losses taken to first order, if that is a fall.
fn promised(objective: &Objective<'_>, at: &Evaluation, target: &[f64]) -> f64 {
    let linear = vector::dot(&at.gradient, &vector::minus(target, &at.point));
    (linear + objective.penalties.rise(&at.point, target)).min(0.0)
}

/// Backtracks from a `point` until the objective has fallen enough.
pub(super) fn search(
    objective: &Objective<'_>,
    at: &Evaluation,
    mut point: Vec<f64>,
    evaluate: impl Fn(Vec<f64>) -> Evaluation,
) -> Option<Evaluation> {
    /// The share of the promised fall that a step must deliver.
    const DECREASE: f64 = 1e-4;
    /// A step cut this often is lost in rounding, even if flat losses made it 1e40 times too long.
    const TRIALS: usize = 100;
    let (promised, slack) = (promised(objective, at, &point), ROUNDING * objective.value(at));
    let (direction, mut length) = (vector::minus(&point, &at.point), 1.0);
    for _ in 0..TRIALS {
        let next = evaluate(Some(point).filter(|point| **point != *at.point)?);
        let rise = next.loss - at.loss + objective.penalties.rise(&at.point, &next.point);
        if rise <= DECREASE * length * promised + slack {
            return Some(next);
        }
        // The minimum of the parabola through what is known, unless that is absurd.
        let share = 0.5 * promised * length / (promised * length - rise);
        length *= if share > 0.1 { share.min(0.5) } else { 0.1 };
        point = objective.feasible(vector::plus(vector::scaled(length, &direction), &*at.point));
    }
    None
}
