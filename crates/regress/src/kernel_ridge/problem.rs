//! Kernel ridge on some rows: its products and its certificate.

use dualfit_kernels::{Points, Product};
use dualfit_matrix::{self as matrix, Monitor, RowMatrix, Stopped, Targets, compensated};
use dualfit_opt_core::audit::{Audit, FEW_ROUNDINGS};
use dualfit_opt_core::{Certificate, Control, Kkt};

use super::KernelRidge;
use crate::Error;

/// The rows of positive weight, under a kernel that is positive semidefinite on them.
pub(super) struct Problem<'a> {
    pub settings: &'a KernelRidge,
    pub x: &'a RowMatrix<'a>,
    pub points: Points<'a>,
    pub members: Vec<usize>,
    pub y: Vec<f64>,
    pub weights: Vec<f64>,
    pub monitor: Monitor,
}

impl<'a> Problem<'a> {
    pub fn new(
        settings: &'a KernelRidge,
        x: &'a RowMatrix<'a>,
        y: Targets<'_>,
        monitor: Monitor,
    ) -> Result<Self, Error> {
        y.check_finite(x.nrows())?;
        let members: Vec<usize> = (0..x.nrows()).filter(|&i| y.weight(i) > 0.0).collect();
        let (y, weights) = members.iter().map(|&i| (y.values[i], y.weight(i))).unzip();
        let memory = monitor.memory().min(Control::default().memory);
        let mut points = Points::new(&settings.kernel, x.view(), memory)?;
        if points.ensure_semidefinite(&[&members], &monitor)? != [true] {
            return Err(Error::IndefiniteKernel);
        }
        Ok(Self { settings, x, points, members, y, weights, monitor })
    }

    pub fn check_length(&self, multipliers: &[f64]) -> Result<(), Error> {
        let (rows, found) = (self.x.nrows(), multipliers.len());
        let error = matrix::Error::Length { what: "multipliers in the model", rows, found };
        if rows == found { Ok(()) } else { Err(error.into()) }
    }

    /// Kβ.
    pub fn product(&self, beta: &[f64]) -> Result<Product, Stopped> {
        self.points.product(&self.members, beta, &self.monitor)
    }

    /// Kβ, in twice the precision.
    pub fn precise_product(&self, beta: &[f64]) -> Result<Product, Stopped> {
        self.points.precise_product(self.x, &self.members, beta, &self.monitor)
    }

    /// The intercept that suits Kβ.
    pub fn intercept(&self, product: &[f64]) -> f64 {
        let mean_from = |origin: f64| {
            let miss = |i: usize| self.weights[i] * ((self.y[i] - origin) - product[i]);
            let total = compensated::sum(self.weights.iter().copied());
            origin + compensated::sum((0..product.len()).map(miss)) / total
        };
        if self.settings.intercept { mean_from(mean_from(0.0)) } else { 0.0 }
    }

    /// The certificate of (β, b). A long product is not repeated in twice the precision if it
    /// reaches the `target`.
    pub fn certify(
        &self,
        beta: &[f64],
        b: f64,
        target: Option<f64>,
    ) -> Result<Certificate, Stopped> {
        let audit = |product| self.audit(beta, &product, b);
        let plain = audit(self.product(beta)?);
        let sharpen = plain.calls_for_precision(self.points.work(beta), target);
        Ok(if sharpen { audit(self.precise_product(beta)?) } else { plain }.certificate())
    }

    /// The primal value at (β, b), and the dual value at uᵢ = αβᵢ/sᵢ.
    pub fn audit(&self, beta: &[f64], product: &Product, b: f64) -> Audit {
        let (n, alpha, y, s) = (beta.len(), self.settings.alpha, &self.y, &self.weights);
        let (p, mean) = (&product.values, self.intercept(&vec![0.0; n]));
        let sum = |term: &dyn Fn(usize) -> f64| compensated::sum((0..n).map(term));
        let most = |term: &dyn Fn(usize) -> f64| (0..n).map(term).fold(0.0, f64::max);
        let (residual, u) = (|i: usize| (y[i] - b) - p[i], |i: usize| alpha * beta[i] / s[i]);
        let error = |i: usize| product.errors[i] + f64::EPSILON * ((y[i] - b).abs() + p[i].abs());
        // How much a square can grow by the error in its row.
        let growth = |i: usize, value: f64| s[i] * error(i) * (2.0 * value.abs() + error(i));
        let penalty = alpha * compensated::dot(beta, p);
        let in_penalty = alpha * sum(&|i| beta[i].abs() * error(i));

        let primal = sum(&|i| s[i] * residual(i).powi(2)) + penalty;
        let up = sum(&|i| growth(i, residual(i))) + in_penalty + FEW_ROUNDINGS * primal.abs();
        let dual = sum(&|i| s[i] * u(i) * (2.0 * (y[i] - mean) - u(i))) - penalty;
        let terms = sum(&|i| s[i] * u(i).abs() * (2.0 * (y[i] - mean).abs() + u(i).abs()));
        // Σβ = 0 is restored by moving the multiplier of the heaviest row, which costs this.
        let imbalance = if self.settings.intercept { sum(&|i| beta[i]).abs() } else { 0.0 };
        let k = matrix::vector::argmax(s);
        let slope = 2.0 * ((y[k] - mean - p[k] - u(k)).abs() + error(k));
        let curvature = self.points.diagonal(self.members[k]) + alpha / s[k];
        let repair = alpha * imbalance * (slope + curvature * imbalance);
        let down = in_penalty + repair + FEW_ROUNDINGS * terms;

        // A solver's products round at the size of their terms.
        let noise = most(&|i| self.points.diagonal(self.members[i])) * sum(&|i| beta[i].abs());
        Audit {
            primal: primal + up,
            dual: Some(dual - down),
            charge: up + down - repair,
            scale: sum(&|i| s[i] * ((y[i] - mean).powi(2) + f64::EPSILON * mean * mean)),
            gap: sum(&|i| s[i] * (residual(i) - u(i)).powi(2)),
            doubt: sum(&|i| growth(i, residual(i) - u(i))),
            floor: sum(&|i| s[i] * (2.0 * FEW_ROUNDINGS * (noise + y[i].abs() + b.abs())).powi(2)),
            gain: sum(&|i| s[i] * (y[i] - mean - u(i)).powi(2)) + (penalty - in_penalty).max(0.0),
            kkt: Kkt {
                stationarity: most(&|i| (residual(i) - u(i)).abs()),
                dual_feasibility: alpha * imbalance,
                ..Kkt::default()
            },
        }
    }
}
