//! Newton's method on the face in doubled precision, for what plain arithmetic cannot certify:
//! timestamps, columns that nearly coincide, a very tight gap.

use dualfit_matrix::vector;
use dualfit_opt_core::{Fit, Status};

use super::newton::search;
use super::watch::Watch;
use crate::certificate::{Aids, CONTRACTION, Certified};

use crate::evaluation::Evaluation;
use crate::objective::Objective;
use crate::penalty::Face;
use crate::system::{Demand, Hessian, System};
use crate::{Error, witness};

/// A column with an L1 term is damped by this many times the face's noise, so that the factorisation keeps
/// it. Dependent columns then give a long step, which ends where one of them drops out.
const DAMPING: f64 = 2.0;
/// A variable enters once its excess is this many times every moving variable's slack.
const CLEAR_EXCESS: f64 = 2.0;
/// Steps allowed beyond ten for each variable that can move; only cycling would use them up.
const SPARE_STEPS: usize = 100;

pub(super) fn solve(mut watch: Watch<'_>, point: Vec<f64>) -> Result<Fit<Certified>, Error> {
    let (objective, problem) = (watch.objective, watch.objective.problem);
    let (target, last) = (
        objective.control.gap,
        watch.iterations + 10 * point.len().min(problem.y.len()) + SPARE_STEPS,
    );
    let evaluate = |point: Vec<f64>| problem.evaluate_precisely(point, Vec::new());
    let (mut at, mut last_energy, mut best) = (evaluate(point), f64::INFINITY, None::<Certified>);
    // The gradient that the last whole step would have left, but for the rounding of the point.
    let mut settled = None::<Vec<f64>>;
    loop {
        let hessian = objective.hessian(&at.scores);
        let found = witness::check(objective, &at)
            .and_then(|()| newton(objective, &hessian, &at, settled.as_deref()));
        let (mut system, step) = match found {
            Ok(found) => found,
            Err(error) => return watch.finish(&at, error.into_status()?),
        };
        // Only squares keep the corrections that a later certificate would need without this system.
        let has_entrants =
            system.face.variables.iter().any(|&e| objective.penalties.of(e).holds(at.point[e]));
        let lends = problem.is_squares() && !has_entrants && !system.face.has_groups();
        let (mut aids, (point, rest)) = (
            Aids { system: Some(&mut system).filter(|_| lends), ..Aids::default() },
            problem.design.rounded(at.point.clone(), &[]),
        );
        let certified = objective.certify_precisely(point, rest, &mut aids, target)?;
        let certified = match best {
            // Of two that are both far off, the later has the lower objective.
            Some(best) if best.certificate().reached() < 0.5 => best.or(certified),
            _ => certified,
        };

        let energy = -vector::dot(&step, &system.face.gradient(&at.gradient));
        // Far from the optimum a step need not be shorter than the last.
        let is_far = energy > f64::EPSILON.sqrt() * objective.value(&at);
        let is_stuck = watch.iterations == last
            || !(has_entrants || is_far || energy < 2.0 * CONTRACTION * last_energy);
        let stopped = watch.interrupt(objective.value(&at), certified.certificate().reached());
        if certified.reaches(target) || stopped.is_some() || is_stuck {
            return Ok(watch.fit(certified, stopped.unwrap_or(Status::PrecisionLimit)));
        }
        // Stopping at the first kink always descends, but costs a factorisation for each. So first
        // try the whole step, with every variable that would cross one left there.
        let moved = |length: f64| {
            let mut point = at.point.clone();
            let first = system.face.advance(&objective.penalties, &mut point, &step, length);
            objective.penalties.balance(&mut point);
            (point, first)
        };
        let (whole, first) = moved(1.0);
        let clipped = (first < 1.0)
            .then(|| evaluate(whole))
            .filter(|next| objective.value(next) < objective.value(&at));
        let next = clipped.or_else(|| search(objective, &at, moved(first.min(1.0)).0, evaluate));
        if next.is_none() && has_entrants {
            return Ok(watch.fit(certified, Status::PrecisionLimit));
        }
        last_energy = if first < 1.0 && next.is_some() { f64::INFINITY } else { energy };
        let change = || hessian.product(&system.face.scatter(&step, at.point.len()), &mut []);
        settled = last_energy.is_finite().then(|| vector::plus(change(), at.gradient.clone()));
        (at, best, watch.iterations) = (next.unwrap_or(at), Some(certified), watch.iterations + 1);
    }
}

/// The Newton step of the variables that move and, once they have `settled`, of those that most
/// clearly should. Entrants that it would send the wrong way are left out again.
fn newton(
    objective: &Objective<'_>,
    hessian: &Hessian<'_>,
    at: &Evaluation,
    settled: Option<&[f64]>,
) -> Result<(System, Vec<f64>), Error> {
    let (penalties, lengths) = (&objective.penalties, objective.problem.design.lengths());
    let gradient = settled.unwrap_or(&at.gradient);
    let excess = |&e: &usize| {
        let slack = gradient[e] + penalties.of(e).subgradient(at.point[e], -gradient[e]);
        if slack == 0.0 { 0.0 } else { slack.abs() / lengths[penalties.column(e)] }
    };
    let mut moving = penalties.moving(&at.point);
    let is_held = |&e: &usize| penalties.of(e).holds(at.point[e]) && !penalties.is_grouped(e);
    let slack = moving.iter().map(excess).fold(0.0, f64::max);
    let is_clear = |e: &usize| settled.is_some() && excess(e) > CLEAR_EXCESS * slack;
    let mut entering = Vec::from_iter((0..at.point.len()).filter(is_held).filter(is_clear));
    entering.sort_by(|a, b| excess(b).total_cmp(&excess(a)));
    entering.truncate(1 + moving.len() / 2);
    moving.extend(entering);
    moving.sort_unstable();

    let typical = vector::sum(&hessian.curvatures) / hessian.curvatures.len() as f64;
    loop {
        let face =
            penalties.face(moving.clone(), 0..penalties.groups.len(), &at.point, &at.gradient);
        let mut damped: Face = face.clone();
        for (c, &e) in damped
            .curvatures
            .iter_mut()
            .zip(&face.variables)
            .filter(|(_, e)| penalties.of(**e).l1 > 0.0)
        {
            let column = penalties.column(e);
            let noise = objective.problem.design.noise(column, lengths[column], lengths[0]);
            *c += moving.len() as f64 * typical * (DAMPING * noise).powi(2);
        }
        let mut system = System::new(hessian, damped, Demand::CAREFUL, &objective.monitor)?;
        let step =
            system.step(hessian, &face.gradient(&at.gradient), f64::EPSILON, &objective.monitor)?;
        let (count, mut steps) = (moving.len(), step.iter().zip(face.gradient(&at.gradient)));
        moving.retain(|e| steps.next().is_some_and(|(step, g)| step * g < 0.0) || !is_held(e));
        if moving.len() == count {
            return Ok((system, step));
        }
    }
}
