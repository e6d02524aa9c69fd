//! The duality gap of a model.
//!
//! A dual point gives each row a distribution qᵢ over the classes. With v = [X 1]ᵀ(cᵢ(qᵢ − yᵢ)), its
//! value is Σ cᵢ entropy(qᵢ) − R*(v), where the penalty's conjugate R* is infinite unless v is zero
//! on every unpenalised variable. The model's own probabilities miss that by its gradient; moved to
//! first order along a Newton step in those variables, they meet it exactly.

use dualfit_matrix::{Monitor, compensated, vector};
use dualfit_opt_core::{Certificate, Kkt};

use super::hessian::{self, Factor};
use super::problem::{Problem, Smooth, complement};
use crate::Error;

/// The largest v on an unpenalised variable that counts as rounding, relative to √(curvature ×
/// objective). Sums round at some 1e-16 of that.
const FEASIBLE: f64 = 1e-11;
/// A gap above this, the default target, is worth a second and dearer dual point.
const REFINE_ABOVE: f64 = 1e-6;
/// The most variables for which that second point's Hessian costs no more than a few passes.
const REFINE_ORDER: usize = 512;

/// Certifies a model, which is in terms of the columns as given.
pub(super) fn certify(problem: &Problem, model: &[f64]) -> Result<Certificate, Error> {
    let theta = problem.to_shifted(model);
    let at = problem.smooth(&theta);
    let plain = plain(problem, &theta, &at)?;
    if plain.reaches(REFINE_ABOVE) || problem.l1 + problem.l2 == 0.0 {
        return Ok(plain);
    }
    // In a column of large values, the last bit of a coefficient leaves a large gradient. A Newton
    // step in the coefficients too takes that out of the dual point.
    let support = problem.support(&theta);
    if support.len() > REFINE_ORDER {
        return Ok(plain);
    }
    let refined = bound(problem, &theta, &at, support)?;
    Ok(if refined.dual > plain.dual { refined } else { plain })
}

/// The certificate whose dual point is corrected in the unpenalised variables alone.
pub(super) fn plain(problem: &Problem, theta: &[f64], at: &Smooth) -> Result<Certificate, Error> {
    let unpenalised = problem.free().filter(|&e| problem.penalty_on(e) == (0.0, 0.0));
    bound(problem, theta, at, unpenalised.collect())
}

fn bound(
    problem: &Problem,
    theta: &[f64],
    at: &Smooth,
    corrected: Vec<usize>,
) -> Result<Certificate, Error> {
    let primal = at.value + problem.l1_term(theta);
    let slopes: Vec<f64> = (0..theta.len())
        .map(|e| slope(theta[e], at.gradient[e], problem.penalty_on(e).0))
        .collect();
    if !(primal.is_finite() && vector::norm(&slopes).is_finite()) {
        return Err(Error::Overflow);
    }
    let mut kkt = Kkt { stationarity: vector::norm_max(&slopes), ..Kkt::default() };

    let (mut q, mut v) = (at.probabilities.clone(), at.gradient.clone());
    let (mut feasible, mut slack) = (true, 0.0);
    if corrected.is_empty() {
        vector::axpy(-problem.l2, theta, &mut v);
    } else {
        Monitor::new(hessian::MOST, || None)
            .reserve("the certificate", hessian::work_space(corrected.len()))?;
        let hessian = problem.hessian(&q, &corrected, &problem.weights);
        let factor = Factor::new(&hessian, corrected)?;
        let changes = problem.log_changes(&q, &factor.step(&slopes));
        q.iter_mut().zip(changes).for_each(|(q, change)| *q *= 1.0 + change);
        let mut r = vec![0.0; problem.y.len() * problem.outputs()];
        for (i, (q, r)) in
            q.chunks(problem.classes).zip(r.chunks_mut(problem.outputs())).enumerate()
        {
            problem.residuals(i, q, r);
        }
        v = problem.design().pull_back(&r);
        feasible = q.iter().all(|&q| q >= 0.0);
        for (a, &e) in factor.variables.iter().enumerate() {
            if problem.penalty_on(e) == (0.0, 0.0) {
                feasible &= v[e].abs() <= FEASIBLE * hessian[(a, a)].sqrt() * primal.sqrt();
                kkt.dual_feasibility = kkt.dual_feasibility.max(v[e].abs());
                slack += (v[e] * theta[e]).abs();
            }
        }
    }
    let dual = if feasible { dual(problem, &q, &v[..problem.coefficients()]) - slack } else { 0.0 };
    if dual > 0.0 {
        // The objective is positive and keeps its digits however small it is, so it needs no floor.
        return Ok(Certificate::new(primal, dual, 0.0, kkt));
    }
    // q = y is feasible for every problem, and its value is 0.
    Ok(Certificate::new(primal, 0.0, 0.0, Kkt { dual_feasibility: 0.0, ..kkt }))
}

/// The subgradient nearest to zero of a smooth function with slope `g` plus l1·|w|.
#[inline]
pub(super) fn slope(w: f64, g: f64, l1: f64) -> f64 {
    if w == 0.0 { g - g.clamp(-l1, l1) } else { g + l1.copysign(w) }
}

/// The dual function at q, or at q drawn towards y until ‖v‖∞ ≤ l1 if that is higher.
fn dual(problem: &Problem, q: &[f64], v: &[f64]) -> f64 {
    let (l1, l2) = (problem.l1, problem.l2);
    let entropy = |share: f64| {
        let rows = q.chunks(problem.classes).zip(&problem.y).enumerate();
        compensated::sum(rows.map(|(i, (q, &y))| problem.cost(i) * entropy(q, y, share)))
    };
    let mut best = if l1 + l2 == 0.0 { entropy(1.0) } else { 0.0 };
    if l2 > 0.0 {
        let excess = compensated::sum(v.iter().map(|v| (v.abs() - l1).max(0.0).powi(2)));
        best = entropy(1.0) - excess / (2.0 * l2);
    }
    if l1 > 0.0 {
        best = best.max(entropy((l1 / vector::norm_max(v)).min(1.0)));
    }
    best
}

/// The entropy of share · q + (1 − share) · y.
fn entropy(q: &[f64], y: usize, share: f64) -> f64 {
    let term = |p: f64| if p > 0.0 { -p * p.ln() } else { 0.0 };
    let others: f64 = (0..q.len()).filter(|&k| k != y).map(|k| term(share * q[k])).sum();
    let missed = share * complement(q, y);
    if missed < 1.0 { others - (1.0 - missed) * (-missed).ln_1p() } else { others }
}
