//! The duality gap of a model.
//!
//! A dual point gives each row a distribution qᵢ over the classes. With v = [X 1]ᵀ(cᵢ(qᵢ − yᵢ)), its
//! value is Σ cᵢ entropy(qᵢ) − R*(v), where the penalty's conjugate R* is infinite unless v is zero
//! on every unpenalised variable. The model's own probabilities miss that by its gradient; moved to
//! first order along a Newton step in those variables, they meet it exactly.
//!
//! The gap is also Σ cᵢ KL(qᵢ ‖ pᵢ) + R(w) + vᵀw + R*(v), and what there was to gain over the
//! classes' frequencies p⁰ is Σ cᵢ KL(qᵢ ‖ p⁰) + R*(v). These forms keep their digits where the
//! objective is nearly all constant.

use dualfit_matrix::{compensated, vector};
use dualfit_opt_core::{Certificate, Kkt};

use super::hessian::{self, Factor};
use super::problem::{Problem, Smooth, complement};
use super::rounding::Rounding;
use crate::Error;
use crate::data::sum_error;
use crate::penalty::ROUNDING;

/// The largest v on an intercept that counts as rounding, relative to √(curvature × objective).
/// Sums round at some 1e-16 of that.
const FEASIBLE: f64 = 1e-11;
/// A gap above this, the default target, is worth a second and dearer dual point. In doubled
/// precision its square is.
const REFINE_ABOVE: f64 = 1e-6;
/// The most variables for which that second point's Hessian costs no more than a few passes.
const REFINE_ORDER: usize = 512;
/// An ill-conditioned Hessian gives a step to a few digits only, and ‖v‖∞ ≤ l1 needs many. So the
/// step is corrected up to this often.
const CORRECTIONS: usize = 5;
/// The share of l1 by which v may miss it after a step, far below the default gap.
const MET: f64 = 1e-9;

/// Certifies a model, which is in terms of the columns as given. Where plain arithmetic's
/// rounding could be most of the gap, it uses doubled precision.
pub(super) fn certify(problem: &Problem, model: &[f64]) -> Result<Certificate, Error> {
    let theta = problem.to_shifted(model);
    let at = problem.smooth(&theta);
    let rounding = Rounding::plain(problem, &theta, &at);
    let [charged, bare] = best(problem, &theta, &at, &rounding, REFINE_ABOVE)?;
    // A gradient's error that matters to the penalty spoils both certificates alike.
    let tolerated = REFINE_ABOVE * (problem.l1 + (problem.l2 * at.value).sqrt());
    let spoilt = !charged.reaches(REFINE_ABOVE) && rounding.steepest(problem) > tolerated;
    if !spoilt && charged.reached() <= 2.0 * bare.reached() {
        return Ok(charged);
    }
    let (at, rounding) = Rounding::doubled(problem, &theta);
    Ok(best(problem, &theta, &at, &rounding, REFINE_ABOVE.powi(2))?[0])
}

/// What a solver steers by: the first dual point's certificate, with no charge for long sums.
pub(super) fn estimate(
    problem: &Problem,
    theta: &[f64],
    at: &Smooth,
) -> Result<Certificate, Error> {
    Ok(Pair::new(problem, theta, at, unpenalised(problem))?.certificate(None))
}

/// The certificate of a model under another C, from the one that it has under C = `before`. It
/// reads no data, so its dual point is q = y.
pub(super) fn carried(
    problem: &Problem,
    model: &[f64],
    before: f64,
    known: &Certificate,
) -> Certificate {
    let (penalty, ratio) = (problem.penalty(model), problem.c / before);
    let primal = penalty + ratio * (known.primal - penalty) + ratio * ROUNDING * known.primal;
    Certificate::new(primal, 0.0, 0.0, known.kkt).against_gain(primal, 0.0, 0.0)
}

/// The first dual point's certificate if its gap is small `enough`, and otherwise the better
/// one's: with the charge for rounding, and without it.
fn best(
    problem: &Problem,
    theta: &[f64],
    at: &Smooth,
    rounding: &Rounding,
    enough: f64,
) -> Result<[Certificate; 2], Error> {
    let both = |corrected: Vec<usize>| {
        let pair = Pair::new(problem, theta, at, corrected)?;
        Ok::<_, Error>([pair.certificate(Some(rounding)), pair.certificate(None)])
    };
    let plain = both(unpenalised(problem))?;
    if plain[0].reaches(enough) || problem.l1 + problem.l2 == 0.0 {
        return Ok(plain);
    }
    // In a column of large values, the last bit of a coefficient leaves a large gradient. A Newton
    // step in the coefficients too takes that out of the dual point.
    let support = problem.support(theta);
    if support.len() > REFINE_ORDER {
        return Ok(plain);
    }
    let refined = both(support)?;
    Ok([0, 1]
        .map(|k| if refined[k].reached() < plain[k].reached() { refined[k] } else { plain[k] }))
}

fn unpenalised(problem: &Problem) -> Vec<usize> {
    problem.free().filter(|&e| problem.penalty_on(e) == (0.0, 0.0)).collect()
}

/// A model, and a dual point near its probabilities.
struct Pair<'a> {
    problem: &'a Problem<'a>,
    theta: &'a [f64],
    at: &'a Smooth,
    /// `None` if no feasible point was found.
    q: Option<Vec<f64>>,
    v: Vec<f64>,
    /// For each output, the norm of what the correction added to cᵢ(pᵢ − yᵢ).
    correction: Vec<f64>,
    kkt: Kkt,
}

impl<'a> Pair<'a> {
    /// Takes the Newton step in the `corrected` variables.
    fn new(
        problem: &'a Problem<'a>,
        theta: &'a [f64],
        at: &'a Smooth,
        corrected: Vec<usize>,
    ) -> Result<Self, Error> {
        let mut slopes: Vec<f64> = (0..theta.len())
            .map(|e| slope(theta[e], at.gradient[e], problem.penalty_on(e).0))
            .collect();
        let primal = at.value + problem.l1_term(theta);
        if !(primal.is_finite() && vector::norm(&slopes).is_finite()) {
            return Err(Error::Overflow);
        }
        let kkt = Kkt { stationarity: vector::norm_max(&slopes), ..Kkt::default() };
        let (p, m, mut v) = (&at.probabilities, problem.coefficients(), at.gradient.clone());
        vector::axpy(-problem.l2, &theta[..m], &mut v[..m]);
        let correction = vec![0.0; problem.outputs()];
        let mut pair = Self { problem, theta, at, q: None, v, correction, kkt };
        if corrected.is_empty() {
            return Ok(Self { q: Some(p.clone()), ..pair });
        }
        hessian::reserve_essential("the certificate", corrected.len(), usize::MAX)?;
        // A fit that has been stopped does not wait for a large Hessian.
        let Ok(hessian) = problem.hessian(p, &corrected, &problem.weights) else { return Ok(pair) };
        let factor = match Factor::new(problem, &hessian, corrected) {
            Ok(factor) => factor,
            Err(error) => return error.into_status().map(|_| pair),
        };
        let (mut changes, mut reached) = (vec![0.0; p.len()], theta.to_vec());
        for _ in 0..CORRECTIONS {
            let step = factor.step(&slopes);
            let change = problem.log_changes(p, &step);
            // Added to v on its own, the change keeps digits that q has no room for.
            let moves = problem.moves(p, &change);
            vector::axpy(1.0, &problem.design().pull_back(&moves), &mut pair.v);
            vector::axpy(1.0, &problem.norms(&moves), &mut pair.correction);
            vector::axpy(1.0, &change, &mut changes);
            vector::axpy(1.0, &step, &mut reached);
            for &e in &factor.variables {
                let (l1, l2) = problem.penalty_on(e);
                slopes[e] = slope(theta[e], pair.v[e] + l2 * reached[e], l1);
            }
            let met = |&e: &usize| e >= m || slopes[e].abs() <= MET * problem.l1;
            if problem.l1 == 0.0 || factor.variables.iter().all(met) {
                break;
            }
        }

        let mut feasible = changes.iter().zip(p).all(|(&change, &p)| change >= -1.0 || p == 0.0);
        for (a, &e) in factor.variables.iter().enumerate() {
            if problem.penalty_on(e) == (0.0, 0.0) {
                // A wider margin on a column would hide what its difference from another gains.
                let share = if e < m { problem.noise(e / problem.outputs()) } else { FEASIBLE };
                feasible &= pair.v[e].abs() <= share * hessian[(a, a)].sqrt() * primal.sqrt();
                pair.kkt.dual_feasibility = pair.kkt.dual_feasibility.max(pair.v[e].abs());
            }
        }
        pair.q = feasible.then(|| p.iter().zip(changes).map(|(p, u)| p + p * u).collect());
        Ok(pair)
    }

    /// The certificate at q, or at q drawn towards y until ‖v‖∞ ≤ l1 if that is better. Every entry
    /// of v is as unfavourable as the `rounding` allows.
    fn certificate(&self, rounding: Option<&Rounding>) -> Certificate {
        let Self { problem, theta, .. } = *self;
        let (l1, l2, m) = (problem.l1, problem.l2, problem.coefficients());
        let value = self.at.value + problem.l1_term(theta);
        // A row's loss and its entropy take one more addition for each further class.
        let own = ROUNDING + 0.5 * f64::EPSILON * (problem.classes - 2) as f64;
        let primal = value * (1.0 + own) + rounding.map_or(0.0, |rounding| rounding.value);
        // q = y is feasible for every problem, and its value is 0.
        let kkt = Kkt { dual_feasibility: 0.0, ..self.kkt };
        let trivial = Certificate::new(primal, 0.0, 0.0, kkt).against_gain(primal, 0.0, 0.0);
        let Some(q) = &self.q else { return trivial };

        let errors = rounding.map_or_else(
            || vec![0.0; theta.len()],
            |rounding| rounding.gradient(problem, &self.at.gradient, &self.correction),
        );
        let most = |e: usize| self.v[e].abs() + errors[e];
        let slack: f64 = unpenalised(problem).iter().map(|&e| most(e) * theta[e].abs()).sum();
        // The entropy's share of q, and R*.
        let mut candidates = Vec::new();
        if l2 > 0.0 {
            let excess = compensated::sum((0..m).map(|e| (most(e) - l1).max(0.0).powi(2)));
            candidates.push((1.0, excess / (2.0 * l2)));
        }
        if l1 > 0.0 {
            candidates.push(((l1 / (0..m).map(most).fold(0.0, f64::max)).min(1.0), 0.0));
        }
        if l1 + l2 == 0.0 {
            candidates.push((1.0, 0.0));
        }
        let dual = |(share, conjugate): (f64, f64)| {
            let entropy = self.over_rows(q, |q, _, y| entropy(q, y, share));
            // Rounding q moves the entropy of a row that it gets wrong by up to ε of that row's loss.
            let error = own * (entropy + conjugate) + 2.0 * f64::EPSILON * value;
            (entropy - conjugate - slack - error, share, conjugate)
        };
        let best = candidates.into_iter().map(dual).max_by(|a, b| a.0.total_cmp(&b.0));
        let Some((dual, share, conjugate)) = best.filter(|best| best.0 > 0.0) else {
            return trivial;
        };

        let (frequencies, baseline) = problem.null_loss();
        let from_model = self.over_rows(q, |q, p, y| divergence(q, share, y, p, f64::min));
        let from_null =
            self.over_rows(q, |q, _, y| divergence(q, share, y, &frequencies, f64::max));
        let penalty = problem.penalty(theta);
        let pull = |e: usize| self.v[e] * theta[e] + errors[e] * theta[e].abs();
        let pull = if l1 + l2 > 0.0 { compensated::sum((0..m).map(pull)) } else { 0.0 };
        let gap = (from_model + (penalty + share * pull + conjugate)).min(primal - dual);
        // Solvers sum their gradients plainly, so probabilities are no finer than that.
        let blur = sum_error(problem.y.len()) + ROUNDING;
        let grain = blur * blur * value * problem.classes as f64;
        let gain = ((from_null - grain).max(0.0) + conjugate).max(baseline * (1.0 - blur) - primal);
        let floor = from_model.min(grain) + ROUNDING * (penalty + self.kinks(most));
        // The objective is positive and keeps its digits however small it is, so it needs no scale.
        Certificate::new(primal, dual, 0.0, self.kkt).against_gain(gap, gain, floor)
    }

    /// The scale of the rounding in R*, to which each |v| above l1 adds.
    fn kinks(&self, most: impl Fn(usize) -> f64) -> f64 {
        let problem = self.problem;
        if problem.l1 + problem.l2 == 0.0 {
            return 0.0;
        }
        let (norms, k) = (problem.residual_norms(&self.at.probabilities), problem.outputs());
        let term = |e: usize| {
            let terms = problem.lengths()[e / k] * norms[e % k];
            (problem.l1 * problem.l1 + ROUNDING * terms * terms) / problem.l2
        };
        let beyond = (0..problem.coefficients()).filter(|&e| most(e) > problem.l1);
        beyond.map(term).sum::<f64>().min(self.at.value)
    }

    /// Σ cᵢ term(qᵢ, pᵢ, yᵢ).
    fn over_rows(&self, q: &[f64], term: impl Fn(&[f64], &[f64], usize) -> f64) -> f64 {
        let (problem, k) = (self.problem, self.problem.classes);
        let rows = q.chunks(k).zip(self.at.probabilities.chunks(k)).enumerate();
        compensated::sum(rows.map(|(i, (q, p))| problem.cost(i) * term(q, p, problem.y[i])))
    }
}

/// The subgradient nearest to zero of a smooth function with slope `g` plus l1·|w|.
#[inline]
pub(super) fn slope(w: f64, g: f64, l1: f64) -> f64 {
    if w == 0.0 { g - g.clamp(-l1, l1) } else { g + l1.copysign(w) }
}

/// The entropy of share · q + (1 − share) · y.
fn entropy(q: &[f64], y: usize, share: f64) -> f64 {
    let term = |p: f64| if p > 0.0 { -p * p.ln() } else { 0.0 };
    let others: f64 = (0..q.len()).filter(|&k| k != y).map(|k| term(share * q[k])).sum();
    let missed = share * complement(q, y);
    if missed < 1.0 { others - (1.0 - missed) * (-missed).ln_1p() } else { others }
}

/// A bound on KL(r ‖ p) for r = share · q + (1 − share) · y. It is Σ (rₖ − pₖ)²/2ξₖ for some ξₖ
/// between rₖ and pₖ, so the `end` `f64::min` bounds it from above and `f64::max` from below.
#[inline]
fn divergence(q: &[f64], share: f64, y: usize, p: &[f64], end: impl Fn(f64, f64) -> f64) -> f64 {
    let term = |k: usize| {
        let r = share * q[k] + if k == y { 1.0 - share } else { 0.0 };
        if r == p[k] { 0.0 } else { (r - p[k]).powi(2) / (2.0 * end(r, p[k])) }
    };
    (0..q.len()).map(term).sum()
}
