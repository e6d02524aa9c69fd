//! The function Σ βᵢ k(xᵢ, ·) + b.

use dualfit_kernels::{Kernel, Vectors};
use dualfit_matrix::vector::{gather, support};
use dualfit_matrix::{Matrix, MatrixView, Targets};
use dualfit_opt_core::{Certificate, Control};
use serde::{Deserialize, Serialize};

use super::KernelRidge;
use super::problem::Problem;
use crate::Error;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Parts")]
pub(super) struct Expansion(Parts);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Parts {
    kernel: Kernel,
    alpha: f64,
    multipliers: Vec<f64>,
    /// The training rows whose multiplier is not zero; `None` for a precomputed kernel.
    rows: Option<Vectors>,
    /// `None` when fitted without one.
    intercept: Option<f64>,
}

impl TryFrom<Parts> for Expansion {
    type Error = Error;

    fn try_from(parts: Parts) -> Result<Self, Error> {
        parts.kernel.check()?;
        dualfit_linear::check_setting("alpha", parts.alpha, parts.alpha > 0.0, "above 0")?;
        let expected =
            (parts.kernel != Kernel::Precomputed).then(|| support(&parts.multipliers).len());
        if parts.rows.as_deref().map(Matrix::nrows) != expected {
            return Err(Error::Damaged("the rows do not match the multipliers"));
        }
        let finite = parts.multipliers.iter().chain(&parts.intercept).all(|x| x.is_finite());
        if finite { Ok(Self(parts)) } else { Err(Error::Overflow) }
    }
}

impl Expansion {
    pub fn kernel(&self) -> &Kernel {
        &self.0.kernel
    }

    pub fn rows(&self) -> Option<(Vec<usize>, &Matrix)> {
        self.0.rows.as_deref().map(|rows| (support(&self.0.multipliers), rows))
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
        let beta = gather(multipliers, &support(multipliers));
        x.expect_features(rows.ncols())?;
        let values =
            rows.with_points(kernel, |points| points.expand(&beta, &[self.intercept()], x));
        Ok(values??.into_values())
    }

    pub fn certify(
        &self,
        x: MatrixView<'_>,
        y: Targets<'_>,
        control: Option<&Control>,
    ) -> Result<Certificate, Error> {
        let Parts { kernel, alpha, multipliers, rows, intercept } = &self.0;
        let settings = KernelRidge {
            kernel: kernel.clone(),
            alpha: *alpha,
            intercept: intercept.is_some(),
            centres: None,
        };
        let x = x.by_rows();
        let problem =
            Problem::new(&settings, &x, y, control.map(Control::monitor).unwrap_or_default())?;
        problem.check_length(multipliers)?;
        let stated =
            |rows: &Matrix| rows.to_sparse() == x.select_rows(&support(multipliers)).to_sparse();
        let absent = support(multipliers).into_iter().any(|i| y.weight(i) == 0.0);
        if absent || !rows.as_deref().is_none_or(stated) {
            return Err(Error::OtherData);
        }
        let beta = gather(multipliers, &problem.members);
        Ok(problem.certify(&beta, self.intercept(), control.map(|own| own.gap))?)
    }

    /// The model of a problem's multipliers, one for each row of positive weight.
    pub fn of(problem: &Problem<'_>, beta: &[f64], b: f64) -> Result<Self, Error> {
        let KernelRidge { kernel, alpha, intercept, .. } = problem.settings.clone();
        let mut multipliers = vec![0.0; problem.x.nrows()];
        problem.members.iter().zip(beta).for_each(|(&i, &beta)| multipliers[i] = beta);
        let rows = (kernel != Kernel::Precomputed)
            .then(|| problem.x.select_rows(&support(&multipliers)).into());
        Parts { kernel, alpha, multipliers, rows, intercept: intercept.then_some(b) }.try_into()
    }
}
