//! The likelihood of a model, and the bound on it that the data give.

use std::f64::consts::TAU;

use dualfit_matrix::compensated::{self, Sum};
use dualfit_matrix::{Mat, Meter, Stopped, vector};
use dualfit_opt_core::{Certificate, Kkt};

use crate::model::Densities;
use crate::moments::Moments;
use crate::spread::{Spread, as_mat};
use crate::whitened::Whitened;

/// A sum of terms that are each correct to a few roundings.
#[derive(Default)]
struct Terms {
    sum: Sum,
    rounding: f64,
}

impl Terms {
    fn add(&mut self, term: f64) {
        /// A logarithm, a class's weight, their product and the final sum each round once.
        const ROUNDING: f64 = 4.0 * f64::EPSILON;
        self.sum.add(term);
        self.rounding += ROUNDING * term.abs();
    }

    /// Adds `weight` · ½ (d ln 2π + ln det LLᵀ + d).
    fn add_entropy(&mut self, weight: f64, spread: &Spread) {
        for pivot in spread.pivots() {
            self.add(weight / 2.0 * (TAU.ln() + 1.0));
            self.add(weight / 2.0 * pivot.ln());
        }
    }
}

impl Densities {
    /// For classes of weight Wₖ, mean mₖ and (shrunk) covariance Sₖ, in d dimensions:
    ///
    /// Primal: Σₖ Wₖ (−ln πₖ + ½ (d ln 2π + ln det Σₖ + tr Σₖ⁻¹Sₖ + (μₖ − mₖ)ᵀΣₖ⁻¹(μₖ − mₖ))),
    /// which is the negative log-likelihood, and convex in the natural parameters.
    ///
    /// Dual: the largest entropy that a distribution with those moments has,
    /// Σₖ Wₖ (−ln(Wₖ/W) + ½ (d ln 2π + ln det Sₖ + d)). Given priors stand in for Wₖ/W.
    ///
    /// The primal is rounded up, and the dual down, by a bound on the rounding in the moments and
    /// in the factors.
    ///
    /// The stationarity residual is the largest difference between a moment and its parameter, in
    /// the coordinates that make Σₖ the identity.
    pub(crate) fn certify(&self, moments: &Moments, meter: &Meter) -> Result<Certificate, Stopped> {
        let parameters = &self.parameters;
        let columns = &parameters.columns[..];
        let all = compensated::sum(moments.weights.iter().copied());
        let (mut primal, mut dual, mut residual) = (Terms::default(), Terms::default(), 0.0_f64);
        if !parameters.priors_given {
            // Priors that sum to more than 1 must not gain by it.
            let excess = compensated::sum(parameters.priors.iter().copied().chain([-1.0]));
            primal.add(all * excess.max(0.0));
        }
        for (group, sigma) in parameters.covariances.iter().map(as_mat).enumerate() {
            let classes = Vec::from_iter(moments.classes_of(group));
            if classes.is_empty() {
                continue;
            }
            let weight =
                if parameters.covariance.is_shared() { all } else { moments.weights[group] };
            let s = moments.covariance(group, columns);
            let whiten = |spread: &Spread, is_own: bool| {
                let from_rows = || moments.whitened(group, columns, spread, meter);
                let other = (!is_own).then_some(s.as_ref());
                Whitened::new(spread, other, moments.rounding, from_rows, meter)
            };
            let (spread, is_fitted) = (self.spread(group), sigma == s.as_ref());
            let whitened = whiten(spread, is_fitted)?;
            primal.add_entropy(weight, spread);
            primal.add(weight / 2.0 * whitened.most_divergence());
            residual = residual.max(whitened.largest);

            let mut add_dual = |spread: &Spread, whitened: &Whitened| {
                dual.add_entropy(weight, spread);
                dual.add(weight / 2.0 * whitened.least_log_determinant());
            };
            if is_fitted {
                add_dual(spread, &whitened);
            } else if let Ok(own) = Spread::metered(s.as_ref(), meter)? {
                add_dual(&own, &whiten(&own, true)?);
            } else {
                // The likelihood of data with a singular covariance has no bound.
                dual.add(f64::NEG_INFINITY);
            }

            for k in classes {
                let (weight, prior) = (moments.weights[k], parameters.priors[k]);
                let share = if parameters.priors_given { prior } else { weight / all };
                let mean = parameters.means.row(k).values();
                let mut offset = Mat::zeros(columns.len(), 1);
                moments.centre(k, mean, columns, offset.col_as_slice_mut(0));
                spread.divide(offset.as_mut(), meter)?;
                let distance = vector::norm(offset.col_as_slice(0));
                let most = whitened.most_distance(distance, moments.weights[k] / all);
                primal.add(weight * most / 2.0);
                primal.add(weight * -prior.ln());
                dual.add(weight * -share.ln());
                residual = residual.max(distance).max((prior - share).abs());
            }
        }
        Ok(Certificate::new(
            primal.sum.value() + primal.rounding,
            dual.sum.value() - dual.rounding,
            all * columns.len() as f64,
            Kkt { stationarity: residual, ..Kkt::default() },
        ))
    }
}
