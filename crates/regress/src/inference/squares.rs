//! The statistical reading of least squares.

use std::f64::consts::TAU;

use dualfit_matrix::{MatrixView, Targets};
use dualfit_opt_core::Control;
use serde::Serialize;
use statrs::distribution::{Continuous, ContinuousCDF, FisherSnedecor, StudentsT};

use super::Posterior;
use crate::regression::Objective;
use crate::{Error, LinearModel};

/// Far from a quantile each Newton step about halves the tail or better, so this
/// many reach any level that `f64` holds.
const QUANTILE_STEPS: usize = 80;

/// Standard errors, tests and intervals of a least-squares fit. It prints as R's `summary.lm`.
///
/// As in R, a weight is a row's precision, and n counts the rows of positive weight.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The intercept, if there is one, and then each feature.
    pub terms: Vec<Term>,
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
    /// The F statistic against w = 0, and its p value. There is none at rank 0.
    pub f_test: Option<(f64, f64)>,
    #[serde(skip)]
    posterior: Posterior,
    #[serde(skip)]
    model: LinearModel,
}

/// A line of the table of coefficients.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Term {
    /// `(Intercept)`, or the feature's name: `x1`, `x2`, … unless [`Summary::named`] gave others.
    pub name: String,
    /// The fitted value.
    pub value: f64,
    /// `None` for a term that takes part in a dependence, so that the data do not determine it.
    pub estimate: Option<Estimate>,
}

/// How well the data determine a coefficient.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Estimate {
    /// The standard error.
    pub standard_error: f64,
    /// The value over its standard error.
    pub t: f64,
    /// The two-sided p value against a true value of 0.
    pub p: f64,
}

/// A confidence or prediction interval.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Interval {
    /// The lower end.
    pub lower: f64,
    /// The upper end.
    pub upper: f64,
}

impl LinearModel {
    /// The summary of a least-squares model, given its training data.
    pub fn summary<'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y>>,
    ) -> Result<Summary, Error> {
        self.summary_with(x, y, &Control::default())
    }

    /// The same, within the limits on time and memory of a [`Control`].
    pub fn summary_with<'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y>>,
        control: &Control,
    ) -> Result<Summary, Error> {
        if !matches!(self.0.objective, Objective::LeastSquares { .. }) {
            return Err(Error::WrongModel { what: "standard errors", needs: "least squares" });
        }
        let (control, y) = (control.start()?, y.into());
        let (covariance, (loss, scores), baseline) =
            self.examine(x, y.into(), true, |problem, design, solution| {
                let covariance =
                    problem.covariance(self.0.objective.tradeoff(design), solution, &control)?;
                Ok((covariance, problem.scores(solution)?, problem.baseline_loss()))
            })?;
        let weights = Vec::from_iter((0..x.nrows()).map(|i| y.weight(i)).filter(|&s| s > 0.0));
        let (rows, parameters) = (weights.len(), covariance.rank());
        let rank = parameters - usize::from(self.0.intercept.is_some());
        if rows <= parameters {
            return Err(Error::NoDegreesOfFreedom { rows, parameters });
        }
        let (loss, total, n, free) =
            (2.0 * loss, 2.0 * baseline, rows as f64, (rows - parameters) as f64);
        let (law, noise) = (student(free)?, loss / free);
        let variances = Vec::from_iter(
            covariance.variances(&control.monitor())?.into_iter().map(|v| Some(noise * v?)),
        );
        let posterior = Posterior { noise_variance: noise, covariance, features: x.ncols() };
        let log_weights: f64 = weights.iter().map(|s| s.ln()).sum();
        let f = (total - loss).max(0.0) / rank as f64 / noise;
        let weighted = scores.iter().zip(&weights).map(|(score, s)| -score * s.sqrt());
        Ok(Summary {
            terms: terms(self.0.intercept, self.coefficients(), &variances, |t| {
                2.0 * tail(&law, t)
            }),
            residual_quantiles: quartiles(weighted.collect()),
            degrees_of_freedom: rows - parameters,
            rank,
            noise_variance: posterior.noise_variance,
            likeliest_noise_variance: loss / n,
            log_likelihood: 0.5 * (log_weights - n * ((TAU * loss / n).ln() + 1.0)),
            r_squared: 1.0 - loss / total,
            adjusted_r_squared: 1.0 - loss / total * (free + rank as f64) / free,
            f_test: FisherSnedecor::new(rank as f64, free).ok().map(|law| (f, tail(&law, f))),
            posterior,
            model: self.clone(),
        })
    }
}

impl Summary {
    /// Names the features, in order.
    pub fn named(mut self, names: &[impl AsRef<str>]) -> Self {
        let features = self.terms.iter_mut().skip(usize::from(self.model.0.intercept.is_some()));
        features.zip(names).for_each(|(term, name)| term.name = name.as_ref().to_owned());
        self
    }

    /// For each of the terms, the interval that covers its true value with probability `level`.
    pub fn confidence_intervals(&self, level: f64) -> Result<Vec<Option<Interval>>, Error> {
        let t = self.quantile(level)?;
        let interval =
            |term: &Term| Some(Interval::about(term.value, t * term.estimate?.standard_error));
        Ok(self.terms.iter().map(interval).collect())
    }

    /// For each row, the interval that covers the true f(x) with probability `level`.
    pub fn mean_intervals(&self, x: MatrixView<'_>, level: f64) -> Result<Vec<Interval>, Error> {
        self.intervals(x, &self.posterior.mean_variance(x)?, level)
    }

    /// For each row, the interval that covers a new target of weight 1 with probability `level`.
    pub fn prediction_intervals(
        &self,
        x: MatrixView<'_>,
        level: f64,
    ) -> Result<Vec<Interval>, Error> {
        self.intervals(x, &self.posterior.predictive_variance(x)?, level)
    }

    fn intervals(
        &self,
        x: MatrixView<'_>,
        variances: &[f64],
        level: f64,
    ) -> Result<Vec<Interval>, Error> {
        let (t, predictions) = (self.quantile(level)?, self.model.predict(x)?);
        let interval = |(&f, variance): (&f64, &f64)| Interval::about(f, t * variance.sqrt());
        Ok(predictions.iter().zip(variances).map(interval).collect())
    }

    fn quantile(&self, level: f64) -> Result<f64, Error> {
        Error::check_setting("the level", level, level > 0.0 && level < 1.0, "between 0 and 1")?;
        let (law, tail) = (student(self.degrees_of_freedom as f64)?, 0.5 * (1.0 - level));
        // statrs's own inverse loses digits as the degrees of freedom grow. The tail is convex, so
        // Newton's method rises to the quantile from 0.
        let newton = |t: f64, _| t + (law.sf(t) - tail) / law.pdf(t);
        Ok((0..QUANTILE_STEPS).fold(0.0, newton))
    }
}

impl Interval {
    fn about(centre: f64, radius: f64) -> Self {
        Self { lower: centre - radius, upper: centre + radius }
    }
}

fn student(free: f64) -> Result<StudentsT, Error> {
    let refusal =
        Error::Setting { name: "the degrees of freedom", expected: "above 0", value: free };
    StudentsT::new(0.0, 1.0, free).map_err(|_| refusal)
}

/// The probability of a larger statistic. An exact fit makes statistics of x/0 and 0/0.
fn tail(law: &impl ContinuousCDF<f64, f64>, statistic: f64) -> f64 {
    match statistic {
        f64::INFINITY => 0.0,
        _ if statistic.is_nan() => statistic,
        _ => law.sf(statistic),
    }
}

/// The table of a function's parameters, from their variances. `p` is the chance of a larger statistic.
pub(super) fn terms(
    intercept: Option<f64>,
    coefficients: &[f64],
    variances: &[Option<f64>],
    p: impl Fn(f64) -> f64,
) -> Vec<Term> {
    let features = coefficients.iter().zip(1..).map(|(&w, j)| (format!("x{j}"), w));
    let term = |((name, value), variance): ((String, f64), &Option<f64>)| {
        let estimate = variance.map(f64::sqrt).map(|standard_error| {
            let t = value / standard_error;
            Estimate { standard_error, t, p: p(t.abs()) }
        });
        Term { name, value, estimate }
    };
    intercept
        .map(|b| ("(Intercept)".into(), b))
        .into_iter()
        .chain(features)
        .zip(variances)
        .map(term)
        .collect()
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
