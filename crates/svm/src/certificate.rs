//! The certificate of a machine that is a sum over support vectors.

use dualfit_kernels::Points;
use dualfit_matrix::{compensated, vector};
use dualfit_opt_core::audit::{Audit, FEW_ROUNDINGS, at_worst};
use dualfit_opt_core::{BoxQp, BoxQpError, Kkt};

use crate::Error;
use crate::reduction::{Point, Reduction, Sample, fold};

/// What is known of a machine's Gram matrix.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Curvature {
    /// The largest k(xᵢ, xᵢ).
    pub(crate) diagonal: f64,
    /// Whether it is positive semidefinite.
    pub(crate) convex: bool,
}

impl Curvature {
    pub(crate) fn of(points: &Points<'_>, rows: &[usize], convex: bool) -> Self {
        Self {
            diagonal: rows.iter().map(|&i| points.diagonal(i).abs()).fold(0.0, f64::max),
            convex,
        }
    }
}

/// The primal value at `point`, and the dual function at a feasible point next to it.
pub(crate) fn audit(
    reduction: &dyn Reduction,
    sample: Sample<'_>,
    Curvature { diagonal, convex }: Curvature,
    point: &Point,
) -> Result<Audit, Error> {
    let (n, dual) = (sample.y.len(), reduction.dual(sample, diagonal)?);
    let (beta, product) = (&point.multipliers, &point.product);
    let given = reduction.variables(sample, beta);
    let x = dual.feasible(&given)?;
    // Each group's multiplier λ, and each variable's reduced gradient.
    let (level, width) = (point.intercept - reduction.centre(sample), point.width.unwrap_or(0.0));
    let multiplier = |v: usize| if dual.groups[v] == 0 { level - width } else { level + width };
    let row = |v: usize| if v < n { v } else { v - n };
    let reduced = |v: usize| product[row(v)] + dual.linear[v] + multiplier(v);

    // The roundings in a row's loss act as a further error in its product.
    let margin = reduction.shortfall(0.0, 0.0, point.width).abs();
    let error = |i: usize| point.errors[i] + f64::EPSILON * (product[i].abs() + margin);
    let errors = Vec::from_iter((0..n).map(error));
    let sums = vector::norm_one(&dual.sums);
    let constants = FEW_ROUNDINGS * sums * (level.abs() + width);
    let computed = reduction.primal(sample, point, &vec![0.0; n]);
    let primal = reduction.primal(sample, point, &errors);
    let primal = primal + FEW_ROUNDINGS * primal.abs() + constants;
    if !primal.is_finite() {
        return Err(BoxQpError::Overflow.into());
    }

    // ½(β + δ)ᵀK(β + δ) ≤ ½βᵀKβ + δᵀKβ + ½‖δ‖₁² max Kᵢᵢ, so a repair δ needs no new product. What
    // rounding leaves of the sums is one more such repair, of variables that are not known.
    let delta = Vec::from_iter(fold(&x, n).into_iter().zip(beta).map(|(new, old)| new - old));
    let unmet = imbalance(&dual, &x);
    let length = unmet + vector::norm_one(&delta);
    let repair = vector::dot(&delta, product) + 0.5 * diagonal * length * length;
    let bound = 0.0 - point.half_norm() - repair - compensated::dot(&dual.linear, &x);
    let slope = |v: usize| (product[row(v)] + dual.linear[v]).abs() + errors[row(v)];
    let of_row = |i: usize| {
        let (beta, delta) = (beta[i].abs(), delta[i].abs());
        (0.5 * beta + delta) * errors[i] + FEW_ROUNDINGS * (beta + delta) * dual.linear[i].abs()
    };
    let rounding = (0..n).map(of_row).sum::<f64>()
        + unmet * (0..x.len()).map(slope).fold(0.0, f64::max)
        + constants;

    // A solver's products round at the size of their terms, and the intercept at its own.
    let noise = diagonal * vector::norm_one(beta) + level.abs() + width + point.intercept.abs();
    let mut floor = diagonal * (FEW_ROUNDINGS * vector::norm_one(&x)).powi(2);
    let (mut gap, mut doubt, mut complementarity) =
        (0.5 * diagonal * length * length, 0.0, 0.0_f64);
    let largest = vector::norm_max(&x);
    for (v, &x) in x.iter().enumerate() {
        let (term, reduced) = (|reduced| slackness(&dual, v, x, reduced), reduced(v));
        let noise = 2.0 * FEW_ROUNDINGS * (noise + product[row(v)].abs() + dual.linear[v].abs());
        // Most variables rest on a bound, and are pressed against it by more than any error.
        if at_worst(term, reduced, noise + errors[row(v)]) == 0.0 {
            continue;
        }
        gap += term(reduced);
        doubt += at_worst(term, reduced, errors[row(v)]) - term(reduced);
        floor += at_worst(term, reduced, noise) - term(reduced);
        complementarity = complementarity.max(term(reduced).min(reduced.abs() * largest));
    }
    let total = compensated::sum(beta.iter().copied()) - dual.sums.iter().sum::<f64>();
    let moves = x.iter().zip(&given).map(|(new, old)| (new - old).abs());
    let kkt = Kkt {
        // w = Σ βᵢφ(xᵢ) by construction, which leaves the derivative in b.
        stationarity: if dual.sums.is_empty() { 0.0 } else { total.abs() },
        primal_feasibility: reduction.infeasibility(sample, point, &errors),
        dual_feasibility: moves.fold(0.0, f64::max),
        complementarity,
    };
    Ok(Audit {
        primal,
        dual: (convex && kkt.primal_feasibility < 1.0)
            .then_some((bound - rounding).max(reduction.least())),
        charge: (primal - computed) + rounding,
        scale: dual.scale,
        gap,
        doubt,
        floor,
        gain: reduction.gain(sample, &dual, &x, point),
        kkt,
    })
}

/// Variable v's share of the gap: what moving it to its best bound promises.
fn slackness(dual: &BoxQp, v: usize, x: f64, reduced: f64) -> f64 {
    (reduced * (x - dual.lower[v])).max(reduced * (x - dual.upper[v]))
}

/// The gap between the best machine with w = 0 and the dual at x, less the dual's ½‖w‖².
pub(crate) fn gap_without_features(dual: &BoxQp, x: &[f64]) -> f64 {
    let multipliers = dual.best_multipliers(x, &vec![0.0; x.len()]);
    let multiplier = |v: usize| multipliers.get(usize::from(dual.groups[v])).unwrap_or(&0.0);
    (0..x.len()).map(|v| slackness(dual, v, x[v], dual.linear[v] + multiplier(v))).sum()
}

/// By how much the groups miss their sums, in all.
fn imbalance(dual: &BoxQp, x: &[f64]) -> f64 {
    let miss = |(group, sum): (usize, &f64)| {
        let members = x.iter().zip(&dual.groups).filter(|(_, g)| usize::from(**g) == group);
        compensated::sum(members.map(|(x, _)| *x).chain([-sum])).abs()
    };
    dual.sums.iter().enumerate().map(miss).sum()
}
