//! Ridge's exact leave-one-out error.

use dualfit_linear::{Problem, check_setting};
use dualfit_matrix::{compensated, vector};

use crate::{Control, Error, MatrixView, Ridge, Targets};

/// How well ridge at one α predicts each row from all the others.
#[derive(Debug, Clone, PartialEq)]
pub struct LeaveOneOut {
    /// The penalty.
    pub alpha: f64,
    /// yᵢ less its prediction by the fit without row i; 0 for a row of weight 0.
    pub residuals: Vec<f64>,
    /// The weighted mean of their squares.
    pub mean_squared_error: f64,
}

impl LeaveOneOut {
    pub(crate) fn new(alpha: f64, residuals: Vec<f64>, weights: Option<&[f64]>) -> Self {
        let weighted = |weights: &[f64]| {
            residuals.iter().zip(weights).map(|(r, s)| s * r * r).sum::<f64>()
                / compensated::sum(weights.iter().copied())
        };
        let plain = || vector::dot(&residuals, &residuals) / residuals.len() as f64;
        Self { alpha, mean_squared_error: weights.map_or_else(plain, weighted), residuals }
    }
}

impl Ridge {
    /// The leave-one-out error at each of `alphas`, in place of this α.
    pub fn leave_one_out<'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y>>,
        alphas: &[f64],
        control: &Control,
    ) -> Result<Vec<LeaveOneOut>, Error> {
        let y = y.into();
        Ok(self.leave_one_out_several(x, &[y.values], y.weights, alphas, control)?.remove(0))
    }

    /// The same for each of several targets, from one tridiagonal form.
    pub fn leave_one_out_several(
        &self,
        x: MatrixView<'_>,
        targets: &[&[f64]],
        weights: Option<&[f64]>,
        alphas: &[f64],
        control: &Control,
    ) -> Result<Vec<Vec<LeaveOneOut>>, Error> {
        let (problems, factors) = (self.0.each(x, targets, weights)?, self.0.factors.as_deref());
        let Some(design) = problems.first().map(Problem::design) else { return Ok(Vec::new()) };
        let check = |name, &v: &f64| check_setting(name, v, v > 0.0, "above 0 for leave-one-out");
        alphas.iter().try_for_each(|alpha| check("alpha", alpha))?;
        factors.into_iter().flatten().try_for_each(|factor| check("a penalty factor", factor))?;
        if !self.0.structure.is_empty() {
            let needs = "ridge without bounds or unpenalised columns";
            return Err(Error::WrongModel { what: "leave-one-out in closed form", needs });
        } else if design.weights().len() < 2 {
            return Err(Error::NoDegreesOfFreedom { rows: design.weights().len(), parameters: 1 });
        }
        let error =
            |(&alpha, residuals): (&f64, Vec<f64>)| LeaveOneOut::new(alpha, residuals, weights);
        let mut all = Problem::leave_one_out(&problems, alphas, factors, control)?.into_iter();
        Ok(targets.iter().map(|_| alphas.iter().zip(&mut all).map(error).collect()).collect())
    }
}
