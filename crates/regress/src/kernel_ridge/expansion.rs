//! The function Σ βᵢ k(xᵢ, ·) + b, and its certificate.

use dualfit_kernels::{Kernel, Points, is_positive_semidefinite};
use dualfit_matrix::{self as matrix, Matrix, MatrixView, Targets, compensated, zeroed};
use dualfit_opt_core::{Certificate, Control, Kkt};
use serde::{Deserialize, Serialize};

use super::KernelRidge;
use crate::Error;
use crate::data::gather;
use crate::lasso::support;

/// Σβᵢ counts as zero below this share of Σ|βᵢ|, which is a few hundred roundings.
const BALANCED: f64 = 1e-13;
/// Rows that are predicted together, which bounds the memory.
const BATCH: usize = 4096;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Parts")]
pub(super) struct Expansion(Parts);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Parts {
    kernel: Kernel,
    alpha: f64,
    multipliers: Vec<f64>,
    /// The training rows whose multiplier is not zero; `None` for a precomputed kernel.
    rows: Option<Matrix>,
    /// `None` when fitted without one.
    intercept: Option<f64>,
}

impl TryFrom<Parts> for Expansion {
    type Error = Error;

    fn try_from(parts: Parts) -> Result<Self, Error> {
        parts.kernel.check()?;
        Error::check_setting("alpha", parts.alpha, parts.alpha > 0.0, "above 0")?;
        let expected =
            (parts.kernel != Kernel::Precomputed).then(|| support(&parts.multipliers).len());
        if parts.rows.as_ref().map(Matrix::nrows) != expected {
            return Err(Error::Damaged("the rows do not match the multipliers"));
        }
        let finite = parts.multipliers.iter().chain(&parts.intercept).all(|x| x.is_finite());
        if finite { Ok(Self(parts)) } else { Err(Error::Overflow) }
    }
}

impl Expansion {
    pub fn rows(&self) -> Option<(Vec<usize>, &Matrix)> {
        self.0.rows.as_ref().map(|rows| (support(&self.0.multipliers), rows))
    }

    pub fn multipliers(&self) -> &[f64] {
        &self.0.multipliers
    }

    pub fn intercept(&self) -> f64 {
        self.0.intercept.unwrap_or(0.0)
    }

    pub fn predict(&self, x: MatrixView<'_>) -> Result<Vec<f64>, Error> {
        let Parts { kernel, multipliers, rows, .. } = &self.0;
        let Some(rows) = rows else {
            x.expect_features(multipliers.len())?;
            return Ok(x.mul_vec(multipliers).iter().map(|f| f + self.intercept()).collect());
        };
        x.expect_features(rows.ncols())?;
        let points = Points::new(kernel, rows.view(), Control::default().memory)?;
        let (all, beta) =
            (Vec::from_iter(0..rows.nrows()), gather(multipliers, &support(multipliers)));
        let (x, mut values) = (x.by_rows(), vec![self.intercept(); x.nrows()]);
        for (batch, values) in values.chunks_mut(BATCH).enumerate() {
            let chosen = Vec::from_iter(batch * BATCH..batch * BATCH + values.len());
            points.columns_of(&x, &chosen)?.add_combination(&all, &beta, values);
        }
        match values.iter().position(|value| !value.is_finite()) {
            Some(row) => Err(dualfit_kernels::Error::Overflow { row }.into()),
            None => Ok(values),
        }
    }

    pub fn certify(&self, x: MatrixView<'_>, y: Targets<'_>) -> Result<Certificate, Error> {
        let Parts { kernel, alpha, multipliers, rows, intercept } = &self.0;
        let settings =
            KernelRidge { kernel: kernel.clone(), alpha: *alpha, intercept: intercept.is_some() };
        let problem = Problem::new(&settings, x, y, usize::MAX)?;
        problem.check_length(multipliers)?;
        let stated = |rows: &Matrix| {
            rows.to_sparse() == x.by_rows().select_rows(&support(multipliers)).to_sparse()
        };
        let absent = support(multipliers).into_iter().any(|i| y.weight(i) == 0.0);
        if absent || !rows.as_ref().is_none_or(stated) {
            return Err(Error::OtherData);
        }
        let beta = gather(multipliers, &problem.members);
        Ok(problem.certificate(&beta, &problem.product(&beta), self.intercept()))
    }
}

/// The rows of positive weight, under a kernel that is positive semidefinite on them.
pub(super) struct Problem<'a> {
    pub settings: &'a KernelRidge,
    x: MatrixView<'a>,
    points: Points<'a>,
    pub members: Vec<usize>,
    pub y: Vec<f64>,
    pub weights: Vec<f64>,
}

impl<'a> Problem<'a> {
    pub fn new(
        settings: &'a KernelRidge,
        x: MatrixView<'a>,
        y: Targets<'_>,
        memory: usize,
    ) -> Result<Self, Error> {
        y.check_finite(x.nrows())?;
        let members: Vec<usize> = (0..x.nrows()).filter(|&i| y.weight(i) > 0.0).collect();
        let weights = members.iter().map(|&i| y.weight(i)).collect();
        let points = Points::new(&settings.kernel, x, memory.min(Control::default().memory))?;
        let (n, y) = (members.len(), gather(y.values, &members));
        let problem = Self { settings, x, points, members, y, weights };
        if !settings.kernel.is_always_positive_semidefinite() {
            Control::default()
                .memory(memory)
                .monitor()
                .reserve("checking this kernel's definiteness", (2 * n).saturating_mul(n))?;
            let mut gram = zeroed(n * n);
            problem.fill(&problem.members, &problem.members, gram.chunks_mut(n).collect());
            if !is_positive_semidefinite(MatrixView::row_major(n, n, &gram)?)? {
                return Err(Error::IndefiniteKernel);
            }
        }
        Ok(problem)
    }

    pub fn check_length(&self, multipliers: &[f64]) -> Result<(), Error> {
        let (rows, found) = (self.x.nrows(), multipliers.len());
        let error = matrix::Error::Length { what: "multipliers in the model", rows, found };
        if rows == found { Ok(()) } else { Err(error.into()) }
    }

    /// Writes k(row, column) for rows of the caller's data, a slice for each of `rows`.
    pub fn fill(&self, rows: &[usize], columns: &[usize], out: Vec<&mut [f64]>) {
        self.points.columns(columns).fill(rows, out);
    }

    /// Kβ.
    pub fn product(&self, beta: &[f64]) -> Vec<f64> {
        let mut product = vec![0.0; beta.len()];
        if beta.iter().any(|&beta| beta != 0.0) {
            self.points.columns(&self.members).add_combination(&self.members, beta, &mut product);
        }
        product
    }

    /// The intercept that suits Kβ.
    pub fn intercept(&self, product: &[f64]) -> f64 {
        let misses = (0..product.len()).map(|i| self.weights[i] * (self.y[i] - product[i]));
        let mean = compensated::sum(misses) / compensated::sum(self.weights.iter().copied());
        if self.settings.intercept { mean } else { 0.0 }
    }

    /// The primal value at (β, b), and the dual value at uᵢ = αβᵢ/sᵢ.
    pub fn certificate(&self, beta: &[f64], product: &[f64], b: f64) -> Certificate {
        let (n, alpha, y, s) = (beta.len(), self.settings.alpha, &self.y, &self.weights);
        let sum = |term: &dyn Fn(usize) -> f64| compensated::sum((0..n).map(term));
        let (residual, u) = (|i: usize| y[i] - b - product[i], |i: usize| alpha * beta[i] / s[i]);
        let (penalty, mean) =
            (alpha * compensated::dot(beta, product), self.intercept(&vec![0.0; n]));
        let primal = sum(&|i| s[i] * residual(i).powi(2)) + penalty;
        let dual = sum(&|i| s[i] * u(i) * (2.0 * (y[i] - mean) - u(i))) - penalty;
        let imbalance = if self.settings.intercept { sum(&|i| beta[i]).abs() } else { 0.0 };
        let kkt = Kkt {
            stationarity: (0..n).map(|i| (residual(i) - u(i)).abs()).fold(0.0, f64::max),
            dual_feasibility: alpha * imbalance,
            ..Kkt::default()
        };
        if imbalance > BALANCED * sum(&|i| beta[i].abs()) {
            return Certificate::without_dual(primal, kkt);
        }
        let scale = sum(&|i| s[i] * ((y[i] - mean).powi(2) + f64::EPSILON * mean * mean));
        Certificate::new(primal, dual, scale, kkt)
    }

    pub fn model(&self, beta: &[f64], b: f64) -> Result<Expansion, Error> {
        let KernelRidge { kernel, alpha, intercept } = self.settings.clone();
        let mut multipliers = vec![0.0; self.x.nrows()];
        self.members.iter().zip(beta).for_each(|(&i, &beta)| multipliers[i] = beta);
        let rows = (kernel != Kernel::Precomputed)
            .then(|| self.x.by_rows().select_rows(&support(&multipliers)));
        Parts { kernel, alpha, multipliers, rows, intercept: intercept.then_some(b) }.try_into()
    }
}
