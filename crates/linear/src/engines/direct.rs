//! Squares under an L2 penalty or none: solve the normal equations, and refine the answer with
//! residuals in doubled precision where the conditioning calls for that.

use dualfit_matrix::{MatrixView, vector};
use dualfit_opt_core::Progress;
use itertools::{Itertools, izip};

use super::Watch;
use crate::certificate::CONTRACTION;
use crate::{
    Aids, Certified, Control, Design, Evaluation, Kinked, Objective, Problem, Result, Solution,
    Status, System, Tradeoff,
};

/// Up to this many values, passes in doubled precision cost too little to go without the last digits.
const SMALL: usize = 1 << 16;
/// With this least eigenvalue, one solve gives the coefficients to some ten digits.
const ACCURATE: f64 = 1e-6;
/// A step that explains less than this share of the targets' squares is not taken. Otherwise a true
/// zero would never settle.
const NEGLIGIBLE: f64 = 1e-48;

pub(super) fn solve(
    watch: &mut Watch<'_>,
    at: &mut Evaluation,
    system: &mut System,
) -> Result<Certified> {
    let (objective, control) = (watch.objective, &watch.objective.control);
    let is_accurate = system.factor().is_none_or(|factor| factor.conditioning >= ACCURATE);
    let is_plain = system.is_iterative() || (objective.design.stored() > SMALL && is_accurate);
    let (least, mut last) = (NEGLIGIBLE * objective.problem.baseline().loss, f64::INFINITY);
    let mut is_spread = false;
    while !watch.is_stopped(objective.value(at), 1.0) {
        let (mut next, energy) = step(watch, system, at)?;
        let is_falling = least < energy && energy < CONTRACTION * last && next != *at.point;
        let is_settled = at.is_precise && !is_falling;
        last = if at.is_precise && is_falling { energy } else { f64::INFINITY };
        if is_settled && (is_spread || system.factor().is_none_or(|own| own.dependent.is_empty())) {
            return objective
                .certify_precisely(at, Aids { system: Some(system), ..Aids::default() });
        }
        watch.iterations += usize::from(!system.is_iterative());
        if is_settled {
            (next, is_spread) = (least_norm(system, at.point.to_vec(), control)?, true);
        } else if is_plain && !at.is_precise {
            (next, is_spread) = (least_norm(system, next, control)?, system.factor().is_some());
            let system = Some(&mut *system).filter(|_| watch.stopped.is_none());
            let found = objective
                .certify(&objective.evaluate(next.clone()), Aids { system, ..Aids::default() })?;
            if watch.stopped.is_some() || found.reaches(control.gap) {
                return Ok(found);
            }
        }
        *at = objective.problem.evaluate_precisely(next.into());
    }
    watch.finish(at)
}

/// Solves for several targets apart, and certifies them together.
pub(super) fn solve_each(watch: &mut Watch<'_>, at: &mut Evaluation) -> Result<Certified> {
    let Objective { problem, penalties, control, .. } = watch.objective;
    let tradeoff = Tradeoff { cost: 1.0, strength: penalties.strength };
    let job = control.nested(Progress::SET_UP).gap(0.1 * control.gap);
    let mut all = Solution::default();
    for fit in Problem::solve_each(&problem.tasks, tradeoff, &job)? {
        all.coefficients.extend(fit.model.coefficients);
        all.intercepts.extend(fit.model.intercepts);
        watch.iterations = watch.iterations.max(fit.iterations);
        watch.stopped = watch.stopped.max(Some(fit.status).filter(|&own| own >= Status::TimeLimit));
    }
    *at = problem.evaluate(problem.point(&all)?);
    watch.finish(at)
}

/// The point after a Newton step, and twice the fall in the objective. Conjugate gradients go far
/// enough to reach the gap, unless the control gives a reason to stop short.
fn step(watch: &mut Watch<'_>, system: &mut System, at: &Evaluation) -> Result<(Vec<f64>, f64)> {
    let objective = watch.objective;
    let (face, value) = (objective.penalties.support(&at.point), objective.value(at));
    let g = face.gradient(&at.gradient);
    let step = system.step_until(&objective.constant_hessian(), &g, |residual, _, fallen| {
        let gaps = izip!(residual, &face.curvatures).skip(usize::from(objective.design.intercept));
        let gap: f64 = gaps.map(|(g, c)| if *g == 0.0 { 0.0 } else { g * g / c }).sum();
        let estimate = if gap.is_finite() { watch.reached(value - 0.5 * fallen, gap) } else { 1.0 };
        watch.iterations += 1;
        watch.is_stopped(value - 0.5 * fallen, estimate) || estimate <= objective.control.gap
    })?;
    Ok((vector::plus(face.scatter(&step), &*at.point), -vector::dot(&step, &g)))
}

/// Spreads the coefficients z of the basis over the dependent columns too. Those get v and the
/// basis z − Tv, so the least norm is itself a ridge problem: min ‖z − Tv‖² + ‖v‖².
fn least_norm(system: &System, mut point: Vec<f64>, job: &Control) -> Result<Vec<f64>> {
    let Some(factor) = system.factor() else { return Ok(point) };
    let [basis, dependent] =
        [&factor.basis, &factor.dependent].map(|own| vector::gather(&system.face.variables, own));
    // The intercept's size does not count.
    let counted = basis.iter().map(|&e| f64::from(e > 0)).collect_vec();
    if counted.contains(&1.0) && !dependent.is_empty() {
        let t = MatrixView::try_from(factor.combinations.as_ref())?;
        let z = vector::gather(&point, &basis);
        let ridge = Problem::kinked(Design::new(t, Some(&counted), false)?, Kinked::SQUARES, &z)?;
        let control = job.nested(Progress::SET_UP).gap(f64::EPSILON.sqrt());
        let v = ridge.solve(Tradeoff::cost(1.0), None, &control)?.model.coefficients;
        izip!(dependent, &v).for_each(|(e, v)| point[e] += v);
        izip!(basis, t.mul_vec(&v)).for_each(|(e, moved)| point[e] -= moved);
    }
    Ok(point)
}
