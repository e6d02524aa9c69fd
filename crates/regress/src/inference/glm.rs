//! The statistical reading of Poisson, gamma and Tweedie regression.

use itertools::izip;
use serde::Serialize;

use super::terms::{NOT_FREE, Request, covariance};
use crate::{
    Control, Error, Errors, GlmLoss, GlmModel, Interval, MatrixView, Method, Observations, Penalty,
    Term,
};

/// Standard errors and z tests of an unpenalised model with a log link. A weight counts as that many
/// copies of its row. Classical errors come from the expected information, and others from the observed.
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

    fn summarise(
        &self,
        x: MatrixView<'_>,
        y: Observations<'_>,
        request: Request<'_>,
    ) -> Result<GlmSummary, Error> {
        let needs = "a loss with a likelihood (not Huber's or a quantile's)";
        let power = match self.loss() {
            GlmLoss::Poisson => 1.0,
            GlmLoss::Gamma => 2.0,
            GlmLoss::Tweedie { power } => power,
            _ => return Err(Error::WrongModel { what: "standard errors", needs }),
        };
        if self.0.alpha().is_some() && self.0.0.objective.penalty().1 != Penalty::None {
            return Err(NOT_FREE);
        }
        let (problem, solution) = self.0.examine(x, y, true)?;
        let ((loss, scores), design) = (problem.scores(&solution)?, problem.design());
        let rows = izip!(problem.targets(), &scores, design.weights());
        let pearson =
            rows.map(|(y, f, s)| s * ((y - f.exp()) / (0.5 * power * f).exp()).powi(2)).sum();
        // The curvature is linear in the target, so its expectation is its value at the mean.
        let means = design.scatter(scores.iter().map(|f| f.exp().max(f64::MIN_POSITIVE)).collect());
        let mut informed = y;
        informed.targets.values =
            if request.0 == Errors::Classical { &means } else { y.targets.values };
        let covariance = covariance(&self.0.settings().on(design, informed)?, &solution, request)?;
        let (n, parameters) = (design.total_weight(), covariance.rank());
        let dispersion = match n - parameters as f64 {
            _ if self.loss() == GlmLoss::Poisson => 1.0,
            free if free > 0.0 => pearson / free,
            _ => return Err(Error::NoDegreesOfFreedom { rows: n as usize, parameters }),
        };
        let covariance = covariance.dispersed(dispersion);
        let function = (self.0.0.intercept, self.coefficients());
        let (method, terms) = Method::tabulate(&[function], &covariance, f64::INFINITY, request)?;
        let (deviance, null_deviance) = (2.0 * loss, 2.0 * problem.baseline_loss());
        let degrees_of_freedom = n - parameters as f64;
        Ok(GlmSummary {
            terms,
            method,
            deviance,
            null_deviance,
            degrees_of_freedom,
            pearson,
            dispersion,
        })
    }
}

impl GlmSummary {
    summaries!(terms);
}
