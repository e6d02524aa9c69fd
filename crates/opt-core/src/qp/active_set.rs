//! The finish: hold the variables that belong on a bound exactly there, and solve for the rest.

use dualfit_matrix::{Monitor, vector};

use super::QpError;
use super::candidate::Candidate;
use super::certify::Certifier;
use super::interior::Interior;
use super::newton::Newton;
use super::reduce::{gather, scatter};
use super::units::Units;

/// The most guesses at the active set. If these fail, another interior step is the better help.
const GUESSES: usize = 3;
/// Newton steps on each guess. The first solves it, and the others remove its rounding.
const STEPS: usize = 3;
/// This share of the barrier stays on the free variables. Where the optimum is not unique it
/// keeps them off their bounds, and elsewhere it is too weak to matter.
const BARRIER_SHARE: f64 = 1e-6;

/// The best point found from the active set that an interior iterate suggests.
pub(super) fn finish(
    certifier: &Certifier<'_>,
    units: &Units,
    iterate: &Interior<'_>,
    gap: f64,
    monitor: &Monitor,
) -> Result<Option<Candidate>, QpError> {
    let (qp, n) = (certifier.qp, iterate.x.len());
    let mut held: Vec<Option<f64>> = vec![None; n];
    for bound in iterate.bounds.iter().filter(|bound| bound.active) {
        let distance = |value: f64| (iterate.x[bound.variable] - value).abs();
        if held[bound.variable].is_none_or(|other| distance(bound.value) < distance(other)) {
            held[bound.variable] = Some(bound.value);
        }
    }
    let barrier: Vec<f64> = iterate.barrier().iter().map(|d| BARRIER_SHARE * d).collect();
    let mut best: Option<Candidate> = None;
    for _ in 0..GUESSES {
        let free: Vec<usize> = (0..n).filter(|&j| held[j].is_none()).collect();
        let x: Vec<f64> = held.iter().zip(&iterate.x).map(|(held, &x)| held.unwrap_or(x)).collect();
        let (part, part_units) = (qp.restrict(&free, &x)?, units.select(&free));
        let mut newton = Newton::new(&part, &part_units, monitor)?;
        if !newton.factorise(gather(&barrier, &free), iterate.ratio, monitor)? {
            break;
        }
        let mut point = [gather(&x, &free), iterate.y.clone()].concat();
        for _ in 0..STEPS {
            let (x, y) = point.split_at(free.len());
            let (px, pull) = (part.p.terms(x), part.a.view().transpose().mul_vec(y));
            let mut right =
                Vec::from_iter((0..x.len()).map(|j| px[j].value() + part.q[j] + pull[j]));
            right.extend(part.residuals(x).iter().map(|residual| residual.value()));
            vector::axpy(-1.0, &newton.solve(&right), &mut point);
        }
        if !point.iter().all(|value| value.is_finite()) {
            break;
        }
        let y = point.split_off(free.len());
        let x = scatter(x, &free, &point);
        let inside = qp.clamp(&x);
        let candidate = certifier.assess(inside.clone(), y);

        let slopes = &candidate.solution;
        let next = |j: usize| match held[j] {
            None => (inside[j] != x[j]).then_some(inside[j]),
            Some(value) if value == qp.lower[j] => {
                (slopes.lower_multipliers[j] > 0.0).then_some(value)
            }
            Some(value) => (slopes.upper_multipliers[j] > 0.0).then_some(value),
        };
        let next: Vec<Option<f64>> = (0..n).map(next).collect();
        let shortfall = candidate.shortfall(gap);
        if best.as_ref().is_none_or(|best| shortfall < best.shortfall(gap)) {
            best = Some(candidate);
        }
        if next == held || (shortfall <= 1.0 && inside == x) {
            break;
        }
        held = next;
    }
    Ok(best)
}
