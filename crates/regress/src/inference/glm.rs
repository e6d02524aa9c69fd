//! The statistical reading of Poisson, gamma and Tweedie regression.

use dualfit_linear::{Errors, Penalty};
use dualfit_matrix::MatrixView;
use dualfit_opt_core::Control;
use serde::Serialize;

use super::terms::{NOT_FREE, covariance};
use super::{Interval, Method, Term};
use crate::{Error, GlmLoss, GlmModel, Observations};

/// Standard errors and z tests of an unpenalised model with a log link. A weight counts as that many
/// copies of its row.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct GlmSummary {
    /// The intercept, if there is one, and then each feature.
    pub terms: Vec<Term>,
    /// The kind of standard errors.
    #[serde(flatten)]
    pub method: Method,
    /// Twice the sum of the losses.
    pub deviance: f64,
    /// The least deviance with no coefficients.
    pub null_deviance: f64,
    /// The sum of the weights, less the number of parameters that the data determine.
    pub degrees_of_freedom: f64,
    /// Pearson's χ²: Σ (y − μ)²/μᵖ.
    pub pearson: f64,
    /// 1 for [`GlmLoss::Poisson`], and otherwise χ² over the degrees of freedom.
    pub dispersion: f64,
}

impl GlmModel {
    summaries!(Observations<'y> => GlmSummary);

    /// The summary of a model with no penalty, with any kind of errors, given its training data.
    /// Classical errors come from the expected information, and the others from the observed.
    pub fn summary_using<'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Observations<'y>>,
        errors: Errors<'_>,
        control: &Control,
    ) -> Result<GlmSummary, Error> {
        let (control, y, loss) = (control.start()?, y.into(), self.loss());
        let power = match loss {
            GlmLoss::Poisson => 1.0,
            GlmLoss::Gamma => 2.0,
            GlmLoss::Tweedie { power } => power,
            _ => {
                return Err(Error::WrongModel {
                    what: "standard errors",
                    needs: "a loss with a likelihood (not Huber's or a quantile's)",
                });
            }
        };
        if self.0.alpha().is_some() && self.0.0.objective.penalty().1 != Penalty::None {
            return Err(NOT_FREE);
        }
        self.0.examine(x, y, true, |problem, design, solution| {
            let ((half_deviance, scores), offsets) = (problem.scores(solution)?, y.offsets()?);
            let rows = problem.targets().iter().zip(&scores).zip(design.weights());
            let pearson: f64 =
                rows.map(|((y, f), s)| s * ((y - f.exp()) / (0.5 * power * f).exp()).powi(2)).sum();
            // The curvature is linear in the target, so its expectation is its value at the mean.
            let means =
                design.scatter(scores.iter().map(|f| f.exp().max(f64::MIN_POSITIVE)).collect());
            let targets = if errors == Errors::Classical { &means } else { y.targets.values };
            let informed = self.0.settings().problem(design, targets, offsets.as_deref())?;
            let covariance = covariance(&informed, solution, errors, &control)?;
            let (n, parameters) = (design.total_weight(), covariance.rank());
            let dispersion = match n - parameters as f64 {
                _ if loss == GlmLoss::Poisson => 1.0,
                free if free > 0.0 => pearson / free,
                _ => return Err(Error::NoDegreesOfFreedom { rows: n as usize, parameters }),
            };
            let (covariance, function) =
                (covariance.dispersed(dispersion), (self.0.0.intercept, self.coefficients()));
            let (method, terms) =
                Method::tabulate(&[function], (&covariance, errors), None, &control)?;
            Ok(GlmSummary {
                terms,
                method,
                deviance: 2.0 * half_deviance,
                null_deviance: 2.0 * problem.baseline_loss(),
                degrees_of_freedom: n - parameters as f64,
                pearson,
                dispersion,
            })
        })
    }
}

impl GlmSummary {
    /// Names the features, in order.
    pub fn named(mut self, names: &[impl AsRef<str>]) -> Self {
        self.method.name(&mut self.terms, names);
        self
    }

    /// For each of the terms, the interval that covers its true value with probability `level`.
    pub fn confidence_intervals(&self, level: f64) -> Result<Vec<Option<Interval>>, Error> {
        self.method.intervals(&self.terms, level)
    }
}
