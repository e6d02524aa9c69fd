//! The statistical reading of least squares.

use std::f64::consts::TAU;

use serde::Serialize;
use statrs::distribution::FisherSnedecor;

use super::terms::{Request, covariance, tail};
use crate::regression::Objective;
use crate::{
    Control, Error, Errors, Interval, LinearModel, MatrixView, Method, Posterior, Predictive,
    Targets, Term,
};

/// Standard errors, tests and intervals of a least-squares fit. It prints as R's `summary.lm`.
///
/// As in R, a weight is a row's precision, and n counts the rows of positive weight.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The intercept, if there is one, and then each feature.
    pub terms: Vec<Term>,
    /// The kind of standard errors.
    #[serde(flatten)]
    pub method: Method,
    /// The least weighted residual, the three quartiles and the greatest.
    pub residual_quantiles: [f64; 5],
    /// n less the rank and the intercept.
    pub degrees_of_freedom: usize,
    /// The rank of the centred columns.
    pub rank: usize,
    /// The unbiased estimate of σ²: the loss over the degrees of freedom.
    pub noise_variance: f64,
    /// The maximum-likelihood estimate of σ²: the loss over n.
    pub likeliest_noise_variance: f64,
    /// The Gaussian log-likelihood at that estimate.
    pub log_likelihood: f64,
    /// R², about the mean or, without an intercept, about 0.
    pub r_squared: f64,
    /// R², corrected for the number of parameters.
    pub adjusted_r_squared: f64,
    /// The F statistic against w = 0, and its p value. Only classical errors have one, above rank 0.
    pub f_test: Option<(f64, f64)>,
    #[serde(skip)]
    posterior: Posterior,
    #[serde(skip)]
    model: LinearModel,
}

impl LinearModel {
    summaries!(Targets<'y> => Summary);

    fn summarise(
        &self,
        x: MatrixView<'_>,
        y: Targets<'_>,
        request: Request<'_>,
    ) -> Result<Summary, Error> {
        if !matches!(self.0.objective, Objective::LeastSquares { .. }) {
            return Err(Error::WrongModel { what: "standard errors", needs: "least squares" });
        }
        let (problem, solution) = self.examine(x, y.into(), true)?;
        let covariance = covariance(&problem, &solution, request)?;
        let weights = problem.design().weights();
        let (rows, parameters) = (weights.len(), covariance.rank());
        let (half, scores) = problem.scores(&solution)?;
        if rows <= parameters {
            return Err(Error::NoDegreesOfFreedom { rows, parameters });
        }
        let (loss, total) = (2.0 * half, 2.0 * problem.baseline_loss());
        let (n, free) = (rows as f64, (rows - parameters) as f64);
        let (rank, noise) = (parameters - usize::from(self.0.intercept.is_some()), loss / free);
        let (covariance, is_classical) =
            (covariance.dispersed(noise), request.0 == Errors::Classical);
        let function = (self.0.intercept, self.coefficients());
        let freedom = if is_classical { free } else { f64::INFINITY };
        let (method, terms) = Method::tabulate(&[function], &covariance, freedom, request)?;
        let log_weights: f64 = weights.iter().map(|s| s.ln()).sum();
        let f = (total - loss).max(0.0) / rank as f64 / noise;
        let law = FisherSnedecor::new(rank as f64, free).ok().filter(|_| is_classical);
        let weighted = scores.iter().zip(weights).map(|(score, s)| -score * s.sqrt());
        Ok(Summary {
            terms,
            method,
            residual_quantiles: quartiles(weighted.collect()),
            degrees_of_freedom: rows - parameters,
            rank,
            noise_variance: noise,
            likeliest_noise_variance: loss / n,
            log_likelihood: 0.5 * (log_weights - n * ((TAU * loss / n).ln() + 1.0)),
            r_squared: 1.0 - loss / total,
            adjusted_r_squared: 1.0 - loss / total * (free + rank as f64) / free,
            f_test: law.map(|law| (f, tail(&law, f))),
            posterior: Posterior {
                noise_variance: noise,
                degrees_of_freedom: Some(rows - parameters),
                covariance,
                features: x.ncols(),
            },
            model: self.clone(),
        })
    }
}

impl Summary {
    summaries!(terms);

    /// For each row, the interval that covers the true f(x) with probability `level`.
    pub fn mean_intervals(&self, x: MatrixView<'_>, level: f64) -> Result<Vec<Interval>, Error> {
        self.intervals(x, 0.0, level)
    }

    /// For each row, the interval that covers a new target of weight 1 with probability `level`.
    pub fn prediction_intervals(
        &self,
        x: MatrixView<'_>,
        level: f64,
    ) -> Result<Vec<Interval>, Error> {
        self.intervals(x, self.noise_variance, level)
    }

    /// What the classical [`prediction_intervals`](Self::prediction_intervals) need, in a form that
    /// can be saved.
    pub fn predictive(&self) -> Result<Predictive, Error> {
        if self.method.errors != Errors::Classical.name() {
            return Err(Error::WrongModel { what: "a predictive law", needs: "classical errors" });
        }
        self.posterior.predictive()
    }

    fn intervals(&self, x: MatrixView<'_>, noise: f64, level: f64) -> Result<Vec<Interval>, Error> {
        let rows = self.model.predict(x)?.into_iter().zip(self.posterior.mean_variance(x)?);
        let about = self.method.interval(level)?;
        Ok(rows.map(|(f, variance)| about(f, (variance + noise).sqrt())).collect())
    }
}

/// The extremes and quartiles, interpolated between neighbouring values.
fn quartiles(mut values: Vec<f64>) -> [f64; 5] {
    values.sort_by(f64::total_cmp);
    std::array::from_fn(|quarter| {
        let place = (quarter * (values.len() - 1)) as f64 / 4.0;
        let (below, above) = (values[place.floor() as usize], values[place.ceil() as usize]);
        below + place.fract() * (above - below)
    })
}
