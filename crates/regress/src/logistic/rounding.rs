//! Bounds on the rounding in the objective and its gradient, and a way to make them negligible.

use std::ops::Range;

use dualfit_matrix::compensated::Sum;
use dualfit_matrix::{simd, vector};
use dualfit_opt_core::descent::softmax;

use super::problem::{Problem, Smooth};
use crate::data::{Sums, sum_error};

/// How far a [`Smooth`] can be from exact, beyond a few roundings of its own size.
pub(super) struct Rounding {
    /// The error of its value.
    pub value: f64,
    /// For each output, the error of its gradient on a column of length 1.
    slopes: Vec<f64>,
}

impl Rounding {
    /// The bounds for [`Problem::smooth`], by the inequality of Cauchy and Schwarz.
    pub fn plain(problem: &Problem, theta: &[f64], at: &Smooth) -> Self {
        let norms = problem.residual_norms(&at.probabilities);
        let widest = problem.x.rows().map(|row| row.values().len()).max().unwrap_or(0);
        let sum = sum_error(problem.y.len() + problem.classes);
        Self {
            // To first order a score's error moves the loss by the residual times as much. Twice
            // that covers the rest, and the differences of scores that the softmax takes.
            value: 2.0 * sum_error(widest) * size(problem, theta, &norms)
                + sum_error(problem.coefficients()) * problem.l2_term(theta),
            slopes: norms.iter().map(|norm| sum * norm).collect(),
        }
    }

    /// The smooth part with its sums in doubled precision, and the bounds for that.
    pub fn doubled(problem: &Problem, theta: &[f64]) -> (Smooth, Self) {
        let (d, k, m) = (problem.x.ncols(), problem.outputs(), problem.coefficients());
        let part = |rows: Range<usize>| {
            simd::arch().dispatch(
                #[inline(always)]
                || Part::new(problem, theta, rows),
            )
        };
        let Part { loss, error, probabilities, slopes, intercepts } =
            problem.design().sum_parts(part, Part::joined);
        let mut gradient: Vec<f64> = (0..d * k).map(|e| slopes[e % k].get(e / k).value()).collect();
        vector::axpy(problem.l2, &theta[..m], &mut gradient);
        gradient.extend(intercepts.iter().map(|b| if problem.intercept { b.value() } else { 0.0 }));

        let norms = problem.residual_norms(&probabilities);
        let sum = sum_error(problem.y.len()).powi(2);
        let rounding = Self {
            value: error + 2.0 * sum_error(d).powi(2) * size(problem, theta, &norms),
            slopes: norms.iter().map(|norm| sum * norm).collect(),
        };
        let value = loss.value() + problem.l2_term(theta);
        (Smooth { value, gradient, probabilities }, rounding)
    }

    /// The largest error in the gradient.
    pub fn steepest(&self, problem: &Problem) -> f64 {
        vector::norm_max(&self.slopes) * vector::norm_max(problem.lengths())
    }

    /// The error in each entry of the `gradient`, once a plain product has been added to it whose
    /// vectors have the norms `added`.
    pub fn gradient(&self, problem: &Problem, gradient: &[f64], added: &[f64]) -> Vec<f64> {
        let sum = sum_error(problem.y.len() + problem.classes);
        let outputs: Vec<f64> = self.slopes.iter().zip(added).map(|(a, b)| a + sum * b).collect();
        let terms = problem.lengths().iter().flat_map(|x| outputs.iter().map(move |r| x * r));
        terms.zip(gradient).map(|(error, g)| error + 2.0 * f64::EPSILON * g.abs()).collect()
    }
}

/// A bound on Σ |rᵢₖ xᵢⱼ θⱼₖ|, for residuals of these `norms`.
fn size(problem: &Problem, theta: &[f64], norms: &[f64]) -> f64 {
    let feature = |w: &[f64]| w.iter().zip(norms).map(|(w, norm)| w.abs() * norm).sum::<f64>();
    theta.chunks(norms.len()).zip(problem.lengths()).map(|(w, length)| feature(w) * length).sum()
}

/// What a pass in doubled precision finds in a run of rows.
struct Part {
    loss: Sum,
    /// What rounding the scores and the intercepts can have done to the loss.
    error: f64,
    probabilities: Vec<f64>,
    /// The gradient in each output's coefficients, and in its intercept.
    slopes: Vec<Sums>,
    intercepts: Vec<Sum>,
}

impl Part {
    #[inline(always)]
    fn new(problem: &Problem, theta: &[f64], rows: Range<usize>) -> Self {
        let (k, first) = (problem.outputs(), problem.first());
        let (w, b) = theta.split_at(problem.coefficients());
        let mut part = Self {
            loss: Sum::default(),
            error: 0.0,
            probabilities: vec![0.0; rows.len() * problem.classes],
            slopes: (0..k).map(|_| Sums::zeros(problem.x.ncols())).collect(),
            intercepts: vec![Sum::default(); k],
        };
        let (mut r, mut z) = (vec![0.0; k], vec![0.0; k]);
        for (i, p) in rows.zip(part.probabilities.chunks_mut(problem.classes)) {
            let (row, y) = (problem.x.row(i), problem.y[i]);
            for output in 0..k {
                let mut score = Sum { high: b[output], low: 0.0 };
                for (j, x) in row.iter() {
                    score.add_product(x, w[j * k + output]);
                }
                z[output] = score.value();
            }
            p[first..].copy_from_slice(&z);
            let top = p[vector::argmax(p)].abs();
            part.loss.add(problem.cost(i) * softmax(p, y));
            problem.residuals(i, p, &mut r);
            let terms = (0..k).map(|o| r[o].abs() * (z[o].abs() + top + b[o].abs()));
            part.error += 2.0 * f64::EPSILON * terms.sum::<f64>();
            // A dual point's probabilities sum to 1, so a softmax's residuals have to sum to 0.
            let mut balance = Sum::default();
            r.iter().filter(|_| k > 1).for_each(|r| balance.add(-r));
            for (output, &high) in r.iter().enumerate() {
                let r = Sum { high, low: if first + output == y { balance.value() } else { 0.0 } };
                part.slopes[output].add_row(r, row);
                part.intercepts[output] = part.intercepts[output].plus(r);
            }
        }
        part
    }

    fn joined(self, later: Self) -> Self {
        let intercepts = self.intercepts.into_iter().zip(later.intercepts);
        Self {
            loss: self.loss.plus(later.loss),
            error: self.error + later.error,
            probabilities: [self.probabilities, later.probabilities].concat(),
            slopes: self.slopes.into_iter().zip(later.slopes).map(|(a, b)| a.merged(b)).collect(),
            intercepts: intercepts.map(|(a, b)| a.plus(b)).collect(),
        }
    }
}
