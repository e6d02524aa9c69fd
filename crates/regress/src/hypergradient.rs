//! The slope of the validation error in the hyperparameters, by implicit differentiation.
//!
//! On its support a fit satisfies X̃ᵀ(X̃w − ỹ) + p(w) = 0, where pⱼ = aⱼ sign(wⱼ) + cⱼwⱼ. So a
//! hyperparameter t moves w by −H⁻¹ ∂p/∂t, and the validation error L by −(H⁻¹∇L)ᵀ ∂p/∂t: one
//! linear solve serves any number of them.

use dualfit_matrix::{MatrixView, Targets, vector};
use dualfit_opt_core::Control;

use crate::data::gather;
use crate::features::Features;
use crate::model::Objective;
use crate::squares::inverse::Normal;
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
        let control = control.start()?;
        let data = self.data(Features::all(x, &control.monitor())?, x, y.into())?;
        let (w, penalty) = (self.coefficients(), self.0.objective.penalty(&data));
        let (loss, gradient) = self.validation_error(x_valid, y_valid.into(), &data.centre)?;

        let support: Vec<usize> =
            (0..w.len()).filter(|&j| w[j] != 0.0 || penalty.of(j).0 == 0.0).collect();
        let selected = (support.len() < w.len()).then(|| data.select(&support)).transpose()?;
        let normal = Normal::new(selected.as_ref().unwrap_or(&data), &control);
        let c = support.iter().map(|&j| penalty.of(j).1).collect();
        let uniform = penalty.factors.is_none() && penalty.l2 > 0.0;
        let adjoint =
            normal.inverse(c, uniform)?.apply(&gather(&gradient, &support), &normal.monitor)?;

        let (mut log_factors, mut l1_ratio) = (vec![0.0; w.len()], 0.0);
        for (&j, v) in support.iter().zip(adjoint) {
            let sign = if w[j] == 0.0 { 0.0 } else { w[j].signum() };
            log_factors[j] = -v * penalty.slope(j, w[j], sign);
            if let Objective::ElasticNet { .. } = self.0.objective {
                let (a, c) = penalty.of(j);
                l1_ratio -= v * (a + c) * (sign - w[j]);
            }
        }
        Ok(Hypergradient { loss, log_alpha: log_factors.iter().sum(), log_factors, l1_ratio })
    }

    /// The mean squared error and its gradient in w, with the intercept following w as it does in
    /// training: b = ȳ − centreᵀw.
    fn validation_error(
        &self,
        x: MatrixView<'_>,
        y: Targets<'_>,
        centre: &[f64],
    ) -> Result<(f64, Vec<f64>), Error> {
        y.check_finite(x.nrows())?;
        let total: f64 = (0..x.nrows()).map(|i| y.weight(i)).sum();
        let mut errors = self.predict(x)?;
        vector::axpy(-1.0, y.values, &mut errors);
        let slopes: Vec<f64> =
            (0..x.nrows()).map(|i| 2.0 * y.weight(i) * errors[i] / total).collect();
        let mut gradient = x.transpose().mul_vec(&slopes);
        vector::axpy(-slopes.iter().sum::<f64>(), centre, &mut gradient);
        Ok((0.5 * vector::dot(&slopes, &errors), gradient))
    }
}
