//! Squares under an L2 penalty or none: solve the normal equations, and refine the answer with
//! residuals in doubled precision where the conditioning calls for that.

use dualfit_matrix::{MatrixView, vector};
use dualfit_opt_core::{Control, Fit, Progress, Status};

use super::watch::Watch;
use crate::certificate::{Aids, CONTRACTION, Certified};
use crate::evaluation::Evaluation;
use crate::objective::Objective;
use crate::penalty::Face;
use crate::system::{Factor, Hessian, System};
use crate::{Design, Error, Kinked, Problem, Tradeoff};

/// Up to this many values, passes in doubled precision cost too little to go without the last digits.
const SMALL: usize = 1 << 16;
/// With this least eigenvalue, one solve gives the coefficients to some ten digits.
const ACCURATE: f64 = 1e-6;
/// A step that explains less than this share of the targets' squares is not taken. Otherwise a true
/// zero would never settle.
const NEGLIGIBLE: f64 = 1e-48;

/// All the variables, at 0.
pub(super) fn face(objective: &Objective<'_>) -> Face {
    objective.penalties.support(&vec![0.0; objective.problem.design.variables(1)])
}

pub(super) fn solve(
    objective: &Objective<'_>,
    mut at: Evaluation,
    system: &mut System,
) -> Result<Fit<Certified>, Error> {
    let (problem, hessian, mut watch) =
        (objective.problem, objective.hessian(&[]), Watch::new(objective));
    let is_plain = system.is_iterative()
        || (problem.design.view().stored() > SMALL
            && system.factor().is_none_or(|factor| factor.conditioning >= ACCURATE));
    let (mut last_energy, mut is_spread) = (f64::INFINITY, false);
    loop {
        if let Some(status) = watch.interrupt(objective.value(&at), 1.0) {
            return watch.finish(&at, status);
        }
        let (mut next, energy, stopped) = step(&mut watch, &hessian, system, &at)?;
        let least = NEGLIGIBLE * problem.baseline().loss;
        let is_settled = at.is_precise
            && (next == at.point || !(least < energy && energy < CONTRACTION * last_energy));
        if is_settled || (is_plain && !at.is_precise) {
            next = if is_settled { at.point.clone() } else { next };
            if let Some(factor) =
                system.factor().filter(|factor| !is_spread && !factor.dependent.is_empty())
            {
                (is_spread, next) =
                    (true, least_norm(factor, &system.face, next, objective.control)?);
            } else if is_settled {
                let ((point, rest), mut aids) = (
                    problem.design.rounded(next, &[]),
                    Aids { system: Some(system), ..Aids::default() },
                );
                let certified = match point == at.point && rest.is_empty() {
                    true => objective.bound(&at, &mut aids, objective.control.gap)?,
                    false => objective.certify_precisely(
                        point,
                        rest,
                        &mut aids,
                        objective.control.gap,
                    )?,
                };
                return Ok(watch.fit(certified, stopped.unwrap_or(Status::PrecisionLimit)));
            }
        }
        watch.iterations += usize::from(!system.is_iterative());
        if is_plain && !at.is_precise {
            let system = Some(&mut *system).filter(|_| stopped.is_none());
            let certified = objective
                .certify(&objective.evaluate(next.clone()), Aids { system, ..Aids::default() })?;
            if stopped.is_some() || certified.reaches(objective.control.gap) {
                return Ok(watch.fit(certified, stopped.unwrap_or(Status::PrecisionLimit)));
            }
        }
        last_energy = if at.is_precise && !is_settled { energy } else { f64::INFINITY };
        at = problem.evaluate_precisely(next, Vec::new());
    }
}

/// The point after a Newton step, and twice the fall in the objective. Conjugate gradients go far
/// enough to reach the gap, unless the control gives a reason to stop short.
fn step(
    watch: &mut Watch<'_>,
    hessian: &Hessian<'_>,
    system: &mut System,
    at: &Evaluation,
) -> Result<(Vec<f64>, f64, Option<Status>), Error> {
    let (objective, mut stopped) = (watch.objective, None);
    let (face, value) = (objective.penalties.support(&at.point), objective.value(at));
    let g = face.gradient(&at.gradient);
    let step = system.step_until(hessian, &g, &objective.monitor, |residual, _, fallen| {
        let gaps =
            residual.iter().zip(&face.curvatures).skip(usize::from(hessian.design.intercept));
        let gap: f64 = gaps.map(|(g, c)| if *g == 0.0 { 0.0 } else { g * g / c }).sum();
        let estimate = if gap.is_finite() { watch.reached(value - 0.5 * fallen, gap) } else { 1.0 };
        watch.iterations += 1;
        stopped = watch.interrupt(value - 0.5 * fallen, estimate);
        stopped.is_some() || estimate <= objective.control.gap
    })?;
    let next = vector::plus(face.scatter(&step, at.point.len()), at.point.clone());
    Ok((next, -vector::dot(&step, &g), stopped))
}

/// Spreads the coefficients z of the basis over the dependent columns too. Those get v and the
/// basis z − Tv, so the least norm is itself a ridge problem: min ‖z − Tv‖² + ‖v‖².
fn least_norm(
    factor: &Factor,
    face: &Face,
    mut point: Vec<f64>,
    job: &Control,
) -> Result<Vec<f64>, Error> {
    let variables = |places: &[usize]| vector::gather(&face.variables, places);
    let (basis, dependent) = (variables(&factor.basis), variables(&factor.dependent));
    // The intercept's size does not count.
    let counted = Vec::from_iter(basis.iter().map(|&e| f64::from(e > 0)));
    if !counted.contains(&1.0) {
        return Ok(point);
    }
    let t = MatrixView::try_from(factor.combinations.as_ref())?;
    let (design, z) = (Design::new(t, Some(&counted), false)?, vector::gather(&point, &basis));
    let control = job.nested(Progress::SET_UP).gap(f64::EPSILON.sqrt());
    let v = Problem::kinked(&design, Kinked::SQUARES, &z)?
        .solve(Tradeoff::cost(1.0), None, &control)?
        .model
        .coefficients;
    dependent.iter().zip(&v).for_each(|(&e, v)| point[e] += v);
    basis.iter().zip(t.mul_vec(&v)).for_each(|(&e, moved)| point[e] -= moved);
    Ok(point)
}
