//! The likelihood of a model, and the bound on it that the data give.

use std::f64::consts::TAU;

use dualfit_matrix::compensated::Sum;
use dualfit_opt_core::{Certificate, Kkt};

use crate::model::Densities;
use crate::moments::Moments;
use crate::spread::{Spread, variance};

impl Densities {
    /// For classes of weight Wₖ, mean mₖ and (shrunk) covariance Sₖ, in d dimensions:
    ///
    /// Primal: Σₖ Wₖ (−ln πₖ + ½ (d ln 2π + ln det Σₖ + tr Σₖ⁻¹Sₖ + (μₖ − mₖ)ᵀΣₖ⁻¹(μₖ − mₖ))),
    /// which is the negative log-likelihood, and convex in the natural parameters.
    ///
    /// Dual: the largest entropy that a distribution with those moments has,
    /// Σₖ Wₖ (−ln(Wₖ/W) + ½ (d ln 2π + ln det Sₖ + d)). Given priors stand in for Wₖ/W.
    ///
    /// The stationarity residual is the largest difference between a moment and its parameter, in
    /// the coordinates that make Σₖ the identity.
    pub(crate) fn certify(&self, moments: &Moments) -> Certificate {
        let parameters = &self.parameters;
        let (d, all) = (parameters.columns.len(), moments.weights.iter().sum::<f64>());
        let constant = d as f64 * TAU.ln();
        let (mut primal, mut dual, mut residual) = (Sum::default(), Sum::default(), 0.0_f64);

        for (k, &weight) in moments.weights.iter().enumerate().filter(|(_, w)| **w > 0.0) {
            let prior = parameters.priors[k];
            let share = if parameters.priors_given { prior } else { weight / all };
            let distance = self.spread(k).distance_squared(&self.mean_from(k, &moments.means[k]));
            primal.add(weight * (distance / 2.0 - prior.ln()));
            dual.add(weight * -share.ln());
            residual = residual.max(distance.sqrt()).max((prior - share).abs());
        }
        for group in 0..parameters.covariances.len() {
            let weight =
                if parameters.covariance.is_shared() { all } else { moments.weights[group] };
            if weight == 0.0 {
                continue;
            }
            let s = moments.covariance(group, &parameters.columns, parameters.shrinkage);
            let (spread, whitened) = (self.spread(group), self.spread(group).whiten(s.as_ref()));
            let trace: f64 = (0..d).map(|j| variance(whitened.as_ref(), j)).sum();
            primal.add(weight / 2.0 * (constant + spread.log_determinant() + trace));
            // The likelihood of data with a singular covariance has no bound.
            let entropy =
                Spread::new(s.as_ref()).map_or(f64::NEG_INFINITY, |s| s.log_determinant());
            dual.add(weight / 2.0 * (constant + entropy + d as f64));
            for j in 0..d {
                for (i, entry) in whitened.col_as_slice(j).iter().enumerate() {
                    let identity = f64::from(i == j || whitened.nrows() == 1);
                    residual = residual.max((entry - identity).abs());
                }
            }
        }
        let kkt = Kkt { stationarity: residual, ..Kkt::default() };
        Certificate::new(primal.value(), dual.value(), all * d as f64, kkt)
    }
}
