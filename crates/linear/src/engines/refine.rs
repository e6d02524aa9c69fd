//! Newton's method on the face in doubled precision, for what plain arithmetic cannot certify:
//! timestamps, columns that nearly coincide, a very tight gap.

use dualfit_matrix::vector;
use itertools::{Itertools, izip};

use super::Watch;
use super::newton::search;
use crate::certificate::CONTRACTION;
use crate::{Aids, Certified, Demand, Evaluation, Hessian, Objective, Result, System, witness};

/// A column with an L1 term is damped by this many times the face's noise, so that the factorisation keeps
/// it. Dependent columns then give a long step, which ends where one of them drops out.
const DAMPING: f64 = 2.0;
/// A variable enters once its excess is this many times every moving variable's slack.
const CLEAR_EXCESS: f64 = 2.0;
/// Steps allowed beyond ten for each variable that can move; only cycling would use them up.
const SPARE_STEPS: usize = 100;

pub(super) fn solve(watch: &mut Watch<'_>, at: &mut Evaluation) -> Result<Certified> {
    let objective @ Objective { problem, penalties, control, .. } = watch.objective;
    let last = watch.iterations + 10 * at.point.len().min(problem.design.shape().0) + SPARE_STEPS;
    let evaluate = |point: Vec<f64>| problem.evaluate_precisely(point.into());
    // The gradient that the last whole step would have left, but for the rounding of the point.
    let (mut settled, mut last_energy) = (None::<Vec<f64>>, f64::INFINITY);
    let mut best = None::<Certified>;
    *at = evaluate(at.point.to_vec());
    loop {
        witness::check(objective, at)?;
        let (hessian, value) = (objective.hessian(at), objective.value(at));
        let (mut system, step) = newton(objective, &hessian, at, settled.as_deref())?;
        let face = system.face.clone();
        // Only squares keep the corrections that a later certificate would need without this system.
        let has_entrants = face.variables.iter().any(|&e| penalties.of(e).holds(at.point[e]));
        let lends = problem.keeps_corrections() && !has_entrants && face.groups.is_empty();
        let aids = Aids { system: lends.then_some(&mut system), ..Aids::default() };
        let mut found = objective.certify_precisely(at, aids)?;
        // Of two that are both far off, the later has the lower objective.
        if let Some(best) = best.filter(|best| best.certificate.reached() < 0.5) {
            found = best.or(found);
        }
        let energy = -vector::dot(&step, &face.gradient(&at.gradient));
        // Far from the optimum a step need not be shorter than the last.
        let is_far = energy > f64::EPSILON.sqrt() * value;
        let is_moving = has_entrants || is_far || energy < 2.0 * CONTRACTION * last_energy;
        let is_over =
            watch.is_stopped(value, found.certificate.reached()) || watch.iterations == last;
        if found.reaches(control.gap) || is_over || !is_moving {
            return Ok(found);
        }
        // Stopping at the first kink always descends, but costs a factorisation for each. So first
        // try the whole step, with every variable that would cross one left there.
        let moved = |length: f64| {
            let (mut point, first) = face.advance(penalties, &at.point, &step, length);
            penalties.balance(&mut point);
            (point, first)
        };
        let (whole, first) = moved(1.0);
        let clipped =
            (first < 1.0).then(|| evaluate(whole)).filter(|next| objective.value(next) < value);
        let next = clipped.or_else(|| search(objective, at, moved(first.min(1.0)).0, evaluate));
        if next.is_none() && has_entrants {
            return Ok(found);
        }
        last_energy = if first < 1.0 && next.is_some() { f64::INFINITY } else { energy };
        let change = || hessian.product(&face.scatter(&step), &mut []);
        settled = last_energy.is_finite().then(|| vector::plus(change(), &at.gradient));
        if let Some(next) = next {
            *at = next;
        }
        (best, watch.iterations) = (Some(found), watch.iterations + 1);
    }
}

/// The Newton step of the variables that move and, once they have `settled`, of those that most
/// clearly should. Entrants that it would send the wrong way are left out again.
fn newton(
    Objective { design, penalties, .. }: &Objective<'_>,
    hessian: &Hessian<'_>,
    Evaluation { point, gradient, .. }: &Evaluation,
    settled: Option<&[f64]>,
) -> Result<(System, Vec<f64>)> {
    let (lengths, mut moving) = (design.lengths(), penalties.moving(point));
    let is_held = |&e: &usize| penalties.of(e).holds(point[e]) && !penalties.is_grouped(e);
    if let Some(gradient) = settled {
        let length = |e: usize| lengths[penalties.column(e)].max(f64::MIN_POSITIVE);
        let excess = |&e: &usize| penalties.slack(e, point, gradient).abs() / length(e);
        let clear = CLEAR_EXCESS * moving.iter().map(excess).fold(0.0, f64::max);
        let entering = (0..point.len()).filter(|e| is_held(e) && excess(e) > clear);
        let entering = entering.sorted_by(|a, b| excess(b).total_cmp(&excess(a)));
        moving.extend(entering.take(1 + moving.len() / 2));
        moving.sort_unstable();
    }
    let typical = hessian.mass()[0] / (design.shape().0 * hessian.outputs) as f64;
    loop {
        let (mut face, count) = (penalties.with_groups(moving.clone(), point), moving.len());
        for (&e, slope, c) in izip!(&moving, &mut face.slopes, &mut face.curvatures) {
            let (term, column) = (penalties.of(e), penalties.column(e));
            let noise =
                if term.l1 > 0.0 { design.noise(column, lengths[column], lengths[0]) } else { 0.0 };
            // An entrant takes the slope on the side to which the gradient sends it.
            *slope = term.subgradient(point[e], -gradient[e]);
            *c += count as f64 * typical * (DAMPING * noise).powi(2);
        }
        let g = face.gradient(gradient);
        let mut system = System::new(hessian, face, Demand::CAREFUL)?;
        let step = system.step(hessian, &g, f64::EPSILON)?;
        let mut falls = izip!(&step, g).map(|(step, g)| step * g < 0.0);
        moving.retain(|e| falls.next() == Some(true) || !is_held(e));
        if moving.len() == count {
            return Ok((system, step));
        }
    }
}
