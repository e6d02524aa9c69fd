//! The slope of the validation error in the hyperparameters.

use dualfit_linear::Sensitivity;
use dualfit_matrix::{MatrixView, Targets};
use dualfit_opt_core::Control;

use crate::regression::Objective;
use crate::{Error, LinearModel};

/// A validation error and its derivatives. The lasso's error has kinks where its support changes;
/// at one, these are the derivatives on the model's own support.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Hypergradient {
    /// The weighted mean squared error on the validation rows.
    pub loss: f64,
    /// Its derivative in ln α.
    pub log_alpha: f64,
    /// Its derivative in the logarithm of each feature's penalty factor.
    pub log_factors: Vec<f64>,
    /// Its derivative in the L1 ratio itself; 0 for ridge.
    pub l1_ratio: f64,
}

impl LinearModel {
    /// How the validation error of this ridge, lasso or elastic net changes with its penalties.
    /// `x` and `y` are the data that it was fitted to.
    pub fn hypergradient<'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y>>,
        x_valid: MatrixView<'_>,
        y_valid: impl Into<Targets<'y>>,
        control: &Control,
    ) -> Result<Hypergradient, Error> {
        if self.alpha().is_none() {
            return Err(Error::WrongModel { what: "a hypergradient", needs: "a penalised model" });
        }
        let Sensitivity { loss, mut log_factors, l1_ratio, .. } =
            self.examine(x, y.into().into(), false, |problem, design, solution| {
                let tradeoff = self.0.objective.tradeoff(design);
                self.examine(x_valid, y_valid.into().into(), false, |validation, _, _| {
                    Ok(problem.sensitivity(tradeoff, solution, validation, control)?)
                })
            })?;
        // The core's loss is half the squared error.
        log_factors.iter_mut().for_each(|slope| *slope *= 2.0);
        let l1_ratio =
            if let Objective::ElasticNet { .. } = self.0.objective { 2.0 * l1_ratio } else { 0.0 };
        Ok(Hypergradient {
            loss: 2.0 * loss,
            log_alpha: log_factors.iter().sum(),
            log_factors,
            l1_ratio,
        })
    }
}
