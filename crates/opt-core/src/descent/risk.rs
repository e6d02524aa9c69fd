//! The general form of a linear model: (1/n) Σ ℓ(wᵀxᵢ + b, yᵢ) + r(w).

use dualfit_matrix::{Mat, Matrix, MatrixView, RowMatrix, Targets};
use dualfit_matrix::{compensated, elementary, vector, vectorised, zeroed};
use rayon::prelude::*;

use super::{Differentiable, Error, Proximal, non_negative};

/// The loss ℓ(f, y) of predicting f for the target y. All but the first take y = ±1.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Loss {
    /// (f − y)².
    Squared,
    /// ln(1 + e^(−yf)).
    Logistic,
    /// max(0, 1 − yf). It has a kink, so it calls for subgradient descent.
    Hinge,
    /// max(0, 1 − yf)².
    SquaredHinge,
}

impl Loss {
    /// ℓ, and its first and second derivatives in f.
    #[inline]
    pub fn at(self, f: f64, y: f64) -> [f64; 3] {
        let slack = 1.0 - y * f;
        match self {
            Self::Squared => [(f - y).powi(2), 2.0 * (f - y), 2.0],
            Self::Logistic => {
                let odds = (-f.abs()).exp();
                let (likely, unlikely) = (1.0 / (1.0 + odds), odds / (1.0 + odds));
                let wrong = if y * f > 0.0 { unlikely } else { likely };
                [odds.ln_1p() + (-y * f).max(0.0), -y * wrong, likely * unlikely]
            }
            Self::Hinge if slack > 0.0 => [slack, -y, 0.0],
            Self::SquaredHinge if slack > 0.0 => [slack * slack, -2.0 * y * slack, 2.0],
            Self::Hinge | Self::SquaredHinge => [0.0; 3],
        }
    }
}

/// Turns a score per class into probabilities pₖ ∝ e^(scoreₖ), and returns the log-loss −ln p of
/// `class`, which keeps its digits however near p is to 0 or 1.
#[inline]
pub fn softmax(scores: &mut [f64], class: usize) -> f64 {
    let top = vector::argmax(scores);
    let (highest, behind) = (scores[top], scores[top] - scores[class]);
    let mut rest = 0.0;
    for (k, score) in scores.iter_mut().enumerate() {
        if k == top {
            *score = 1.0;
        } else {
            *score = (*score - highest).exp();
            rest += *score;
        }
    }
    scores.iter_mut().for_each(|p| *p /= 1.0 + rest);
    behind + rest.ln_1p()
}

/// The [`softmax`] of each row of scores. A single column is the log-odds of the second of two
/// classes.
pub fn probabilities(scores: &RowMatrix<'_>) -> Result<Matrix, dualfit_matrix::Error> {
    /// The values in a thread's task.
    const TASK: usize = 1 << 13;
    let (given, classes) = (scores.ncols(), scores.ncols().max(2));
    let dense = scores.is_sparse().then(|| scores.to_dense());
    let (z, rows) =
        (dense.as_ref().map_or(scores.values(), Matrix::values), TASK.div_ceil(classes));
    let mut all = zeroed(scores.nrows() * classes);
    all.par_chunks_mut(rows * classes).zip(z.par_chunks(rows * given.max(1))).for_each(|(p, z)| {
        if given == 1 {
            return vectorised!(for (p, &z) in p.as_chunks_mut().0.iter_mut().zip(z) {
                let odds = elementary::exp(-z.abs());
                let (likely, unlikely) = (1.0 / (1.0 + odds), odds / (1.0 + odds));
                *p = [
                    if z > 0.0 { unlikely } else { likely },
                    if z > 0.0 { likely } else { unlikely },
                ];
            });
        }
        for (p, z) in p.chunks_mut(classes).zip(z.chunks(classes)) {
            let highest = z.iter().fold(f64::MIN, |most, &z| if z > most { z } else { most });
            p.iter_mut().zip(z).for_each(|(p, z)| *p = z - highest);
        }
        vectorised!(p.iter_mut().for_each(|p| *p = elementary::exp(*p)));
        for p in p.chunks_mut(classes) {
            let total: f64 = p.iter().sum();
            p.iter_mut().for_each(|p| *p /= total);
        }
    });
    Matrix::dense(scores.nrows(), classes, all)
}

/// The weighted mean loss of a linear model, as a function of [w, b]: one variable per column of
/// the data, and then the intercept. At a point of another length it is not a number.
///
/// ```
/// use dualfit_opt_core::descent::{Descent, Loss, MeanLoss, Regulariser};
/// use dualfit_opt_core::matrix::Matrix;
///
/// let x = Matrix::from_rows(&[[-1.0, 0.1], [0.0, -0.2], [1.0, 0.1]])?;
/// let loss = MeanLoss::new(x.view(), &[-2.0, 1.0, 4.0], Loss::Squared)?;
/// let lasso = Descent::new().fista(&loss, &Regulariser::l1(0.4)?, &[0.0; 3])?;
/// assert!((lasso.model.x[0] - 2.7).abs() < 1e-6 && lasso.model.x[1] == 0.0);
///
/// let ridge = Descent::new().newton(&Regulariser::l2(0.4)?.plus(&loss), &[0.0; 3])?;
/// assert_eq!(ridge.iterations, 1);
/// # Ok::<(), dualfit_opt_core::descent::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct MeanLoss<'a> {
    x: MatrixView<'a>,
    y: &'a [f64],
    shares: Vec<f64>,
    loss: Loss,
}

impl<'a> MeanLoss<'a> {
    /// Checks the targets against the data and the loss.
    pub fn new(x: MatrixView<'a>, y: impl Into<Targets<'a>>, loss: Loss) -> Result<Self, Error> {
        let y = y.into();
        y.check_finite(x.nrows())?;
        if let Some(row) = y.values.iter().position(|y| loss != Loss::Squared && y.abs() != 1.0) {
            return Err(Error::Sign { row, value: y.values[row] });
        }
        let total = compensated::sum((0..x.nrows()).map(|i| y.weight(i)));
        let shares = (0..x.nrows()).map(|i| y.weight(i) / total).collect();
        Ok(Self { x, y: y.values, shares, loss })
    }

    /// Each row's share of the loss and of its two derivatives, at [w, b].
    fn terms(&self, point: &[f64]) -> Option<[Vec<f64>; 3]> {
        let (b, w) = point.split_last().filter(|(_, w)| w.len() == self.x.ncols())?;
        let mut terms = [const { Vec::new() }; 3];
        for ((f, &y), share) in self.x.mul_vec(w).iter().zip(self.y).zip(&self.shares) {
            terms.iter_mut().zip(self.loss.at(f + b, y)).for_each(|(all, t)| all.push(share * t));
        }
        Some(terms)
    }

    /// [X 1]ᵀ r.
    fn pull_back(&self, r: Vec<f64>) -> Vec<f64> {
        let mut product = self.x.transpose().mul_vec(&r);
        product.push(compensated::sum(r));
        product
    }
}

impl Differentiable for MeanLoss<'_> {
    fn evaluate(&self, point: &[f64], gradient: &mut [f64]) -> f64 {
        let Some([losses, slopes, _]) = self.terms(point) else { return f64::NAN };
        gradient.copy_from_slice(&self.pull_back(slopes));
        compensated::sum(losses)
    }

    fn hessian(&self, point: &[f64]) -> Mat<f64> {
        let (d, order) = (self.x.ncols(), point.len());
        let Some([_, _, curvatures]) = self.terms(point) else {
            return Mat::full(order, order, f64::NAN);
        };
        let (gram, edge) = (self.x.gram(Some(&curvatures), None), self.pull_back(curvatures));
        Mat::from_fn(order, order, |i, j| if i.max(j) < d { gram[(i, j)] } else { edge[i.min(j)] })
    }
}

/// r([w, b]) = λ₁‖w‖₁ + λ₂‖w‖²/2. The last variable is the intercept, and is not penalised.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Regulariser {
    l1: f64,
    l2: f64,
}

impl Regulariser {
    /// λ₁‖w‖₁ + λ₂‖w‖²/2.
    pub fn new(l1: f64, l2: f64) -> Result<Self, Error> {
        Ok(Self { l1: non_negative("L1 weight", l1)?, l2: non_negative("L2 weight", l2)? })
    }

    /// λ‖w‖₁.
    pub fn l1(lambda: f64) -> Result<Self, Error> {
        Self::new(lambda, 0.0)
    }

    /// λ‖w‖²/2.
    pub fn l2(lambda: f64) -> Result<Self, Error> {
        Self::new(0.0, lambda)
    }

    /// The sum of `loss` and this regulariser as one function. With λ₁ > 0 it has kinks.
    pub fn plus(self, loss: &dyn Differentiable) -> Regularised<'_> {
        Regularised { loss, regulariser: self }
    }
}

impl Proximal for Regulariser {
    fn value(&self, x: &[f64]) -> f64 {
        x.iter().rev().skip(1).map(|w| self.l1 * w.abs() + 0.5 * self.l2 * w * w).sum()
    }

    fn prox(&self, step: f64, x: &mut [f64]) {
        let threshold = step * self.l1;
        for w in x.iter_mut().rev().skip(1) {
            *w = (*w - w.clamp(-threshold, threshold)) / (1.0 + step * self.l2);
        }
    }
}

/// A loss plus a [`Regulariser`], from [`Regulariser::plus`].
#[derive(Clone, Copy)]
pub struct Regularised<'a> {
    loss: &'a dyn Differentiable,
    regulariser: Regulariser,
}

impl Differentiable for Regularised<'_> {
    fn evaluate(&self, x: &[f64], gradient: &mut [f64]) -> f64 {
        let (loss, Regulariser { l1, l2 }) = (self.loss.evaluate(x, gradient), self.regulariser);
        for (g, &w) in gradient.iter_mut().zip(x).rev().skip(1) {
            // At a kink, take the subgradient nearest to zero.
            *g += if w == 0.0 { -g.clamp(-l1, l1) } else { l1.copysign(w) + l2 * w };
        }
        loss + self.regulariser.value(x)
    }

    fn hessian(&self, x: &[f64]) -> Mat<f64> {
        let mut hessian = self.loss.hessian(x);
        (1..x.len()).for_each(|j| hessian[(j - 1, j - 1)] += self.regulariser.l2);
        hessian
    }
}
