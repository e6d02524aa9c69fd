//! Ridge's exact leave-one-out error.

use dualfit_matrix::{MatrixView, Targets};
use dualfit_opt_core::Control;

use crate::{Error, Ridge};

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

    /// The same for each of several targets, from one eigendecomposition.
    pub fn leave_one_out_several(
        &self,
        x: MatrixView<'_>,
        targets: &[&[f64]],
        weights: Option<&[f64]>,
        alphas: &[f64],
        control: &Control,
    ) -> Result<Vec<Vec<LeaveOneOut>>, Error> {
        let (design, factors) =
            (self.0.design(x, weights, std::iter::empty())?, self.0.factors.as_deref());
        self.0.regulariser().check(x.ncols())?;
        for (name, values) in [("alpha", alphas), ("a penalty factor", factors.unwrap_or(&[]))] {
            values.iter().try_for_each(|&v| {
                Error::check_setting(name, v, v > 0.0, "above 0 for leave-one-out")
            })?;
        }
        if !self.0.structure.is_empty() {
            let needs = "ridge without bounds or unpenalised columns";
            return Err(Error::WrongModel { what: "leave-one-out in closed form", needs });
        } else if design.shape().0 < 2 {
            return Err(Error::NoDegreesOfFreedom { rows: design.shape().0, parameters: 1 });
        }
        let error = |(residuals, &alpha): (Vec<f64>, &f64)| {
            let residuals = design.scatter(residuals);
            let squares = match weights {
                Some(weights) => residuals.iter().zip(weights).map(|(r, s)| s * r * r).sum(),
                None => dualfit_matrix::vector::dot(&residuals, &residuals),
            };
            LeaveOneOut { alpha, residuals, mean_squared_error: squares / design.total_weight() }
        };
        let each = design.leave_one_out(targets, alphas, factors, control)?.into_iter();
        Ok(each.map(|residuals| residuals.into_iter().zip(alphas).map(error).collect()).collect())
    }
}
