//! The slope of the validation error in the hyperparameters.

use dualfit_matrix::vector;

use crate::regression::Objective;
use crate::{Control, Error, LinearModel, MatrixView, Targets};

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
        let (problem, solution) = self.examine(x, y.into().into(), false)?;
        let validation = self.examine(x_valid, y_valid.into().into(), false)?.0;
        let tradeoff = self.0.objective.tradeoff(problem.design());
        let found = problem.sensitivity(tradeoff, &solution, &validation, control)?;
        // The core's loss is half the squared error.
        let (loss, log_factors) = (2.0 * found.loss, vector::scaled(2.0, &found.log_factors));
        let is_net = matches!(self.0.objective, Objective::ElasticNet { .. });
        let l1_ratio = if is_net { 2.0 * found.l1_ratio } else { 0.0 };
        Ok(Hypergradient { loss, log_alpha: log_factors.iter().sum(), log_factors, l1_ratio })
    }
}
