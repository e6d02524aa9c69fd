//! Probabilities from decision values: a sigmoid for each pair of classes (Platt, 1999), then one
//! distribution that agrees with all pairs (Wu, Lin and Weng, 2004, second method).

use chacha20::ChaCha8Rng;
use dualfit_matrix::Mat;
use dualfit_matrix::factor::Cholesky;
use dualfit_opt_core::descent::{Descent, Loss};
use dualfit_opt_core::{Fit, Status};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use super::class_pairs;
use crate::Error;
use crate::reduction::{Point, Reduction, Sample};
use crate::solver::Solver;

const FOLDS: usize = 5;
/// The slope when held-out values say nothing, or the opposite of the truth. It keeps the
/// probability rising with the decision value.
const LEAST_SLOPE: f64 = 1e-3;
/// No pair is taken as more certain than this, which keeps the coupling's matrix regular.
pub const LEAST_PROBABILITY: f64 = 1e-7;

/// P(later class | decision value f) = 1/(1 + exp(−slope · f − offset)).
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Sigmoid {
    /// Positive in every fitted model.
    pub slope: f64,
    /// The log-odds on the machine's own boundary.
    pub offset: f64,
}

impl Sigmoid {
    /// The probability at a decision value.
    pub fn at(self, value: f64) -> f64 {
        1.0 / (1.0 + (-self.slope * value - self.offset).exp())
    }

    /// Maximum likelihood, with labels drawn in from 0 and 1 by Laplace's rule so that it exists.
    fn fit(sample: Sample<'_>, values: &[f64]) -> Result<Self, Error> {
        let mass = |sign: f64| -> f64 {
            sample.y.iter().zip(sample.weights).filter(|(y, _)| **y == sign).map(|(_, w)| w).sum()
        };
        let (positive, negative) = (mass(1.0), mass(-1.0));
        // Weights that only rebalance the rows should not make the labels look less certain.
        let per_unit = (values.len() as f64 / (positive + negative)).max(1.0);
        let doubt = |mass: f64| 1.0 / (mass * per_unit + 2.0);
        let size = dualfit_matrix::vector::norm_max(values).max(f64::MIN_POSITIVE);
        let likelihood = |p: &[f64], gradient: &mut [f64]| {
            gradient.fill(0.0);
            let mut total = 0.0;
            for ((&y, weight), value) in sample.y.iter().zip(sample.weights).zip(values) {
                let doubt = doubt(if y > 0.0 { positive } else { negative });
                for (label, share) in [(y, 1.0 - doubt), (-y, doubt)] {
                    let [loss, slope, _] = Loss::Logistic.at(p[0] * value / size + p[1], label);
                    let weight = share * weight / (positive + negative);
                    total += weight * loss;
                    gradient[0] += weight * slope * value / size;
                    gradient[1] += weight * slope;
                }
            }
            total
        };
        let prior = (doubt(negative) / doubt(positive)).ln();
        let best = Descent::new().lbfgs(&likelihood, &[0.0, prior])?.model.x;
        Ok(if best[0] > 0.0 {
            Self { slope: best[0] / size, offset: best[1] }
        } else {
            Self { slope: LEAST_SLOPE / size.max(1.0), offset: prior }
        })
    }
}

/// Fits a machine's sigmoid to the values that each row gets from a machine trained without it.
/// If one of those fits is cut short, `fit` takes on its status.
pub(super) fn calibrate(
    solver: &mut Solver<'_>,
    reduction: &dyn Reduction,
    sample: Sample<'_>,
    fit: &mut Fit<Point>,
) -> Result<Sigmoid, Error> {
    let value =
        |point: &Point, i: usize| (point.product[i] + point.intercept) / point.width.unwrap_or(1.0);
    let n = sample.y.len();
    let mut values: Vec<_> = (0..n).map(|i| value(&fit.model, i)).collect();
    let mut order = Vec::from_iter(0..n);
    order.shuffle(&mut ChaCha8Rng::seed_from_u64(solver.seed()));
    order.sort_by_key(|&i| sample.y[i] > 0.0);
    for fold in 0..FOLDS.min(n) {
        if matches!(fit.status, Status::TimeLimit | Status::Cancelled) {
            break;
        }
        let held_out = order.iter().copied().skip(fold).step_by(FOLDS);
        let mut weights = sample.weights.to_vec();
        held_out.clone().for_each(|i| weights[i] = 0.0);
        let has = |sign: f64| (0..n).any(|i| sample.y[i] == sign && weights[i] > 0.0);
        // Where the rest cannot be fitted, the rows keep the whole machine's values.
        if !(has(1.0) && has(-1.0)) {
            continue;
        }
        match solver.solve(
            reduction,
            Sample { weights: &weights, ..sample },
            Some(&fit.model.multipliers),
        ) {
            Ok(rest) if rest.status.is_interrupted() => fit.status = fit.status.max(rest.status),
            Err(Error::Data(dualfit_matrix::Error::Stopped(reason))) => {
                fit.status = fit.status.max(reason.into());
            }
            Ok(rest) => held_out.for_each(|i| values[i] = value(&rest.model, i)),
            Err(Error::NuTooLarge { .. } | Error::NuTooSmall { .. }) => {}
            Err(error) => return Err(error),
        }
    }
    Sigmoid::fit(sample, &values)
}

/// Writes the class probabilities p that best agree with each of the [`class_pairs`]' probability
/// r of its later class: they minimise Σ (rᵢⱼ pᵢ − (1 − rᵢⱼ) pⱼ)² and add up to 1.
pub fn couple(pairwise: &[f64], probabilities: &mut [f64]) {
    if let ([later], [p0, p1]) = (pairwise, &mut *probabilities) {
        (*p0, *p1) = (1.0 - later, *later);
        return;
    }
    // Adding 11ᵀ changes nothing where Σp = 1, and makes the matrix definite: p ∝ (Q + 11ᵀ)⁻¹1.
    let k = probabilities.len();
    let mut q = Mat::from_fn(k, k, |_, _| 1.0);
    for ((i, j), r) in class_pairs(k).zip(pairwise) {
        let r = r.clamp(LEAST_PROBABILITY, 1.0 - LEAST_PROBABILITY);
        q[(i, i)] += r * r;
        q[(j, j)] += (1.0 - r) * (1.0 - r);
        q[(j, i)] -= r * (1.0 - r);
    }
    probabilities.fill(1.0);
    if let Ok(factor) = Cholesky::new(q) {
        factor.solve(probabilities);
    }
    let total: f64 = probabilities.iter().map(|p| p.max(0.0)).sum();
    probabilities.iter_mut().for_each(|p| *p = p.max(0.0) / total);
}
