//! The statistical reading of an unpenalised fit: the inverse Hessian is the estimates' covariance.

use std::fmt;

use dualfit_matrix::vector;
use itertools::Itertools;
use serde::Serialize;

use super::terms::{NOT_FREE, Request, covariance};
use crate::{
    Control, Error, Errors, Interval, Label, LogisticModel, MatrixView, Method, Penalty, Targets,
    Term,
};

/// Standard errors and Wald tests of an unpenalised logistic regression. A weight counts as that
/// many copies of its row, and each [`Estimate::t`](crate::Estimate::t) is a z value, read against the normal law.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LogisticSummary {
    /// For each class after the first, the terms of its log-odds against the first: the intercept,
    /// if there is one, and then each feature.
    pub terms: Vec<Vec<Term>>,
    /// The kind of standard errors.
    #[serde(flatten)]
    pub method: Method,
    /// The log-likelihood.
    pub log_likelihood: f64,
    /// The greatest log-likelihood with no coefficients.
    pub null_log_likelihood: f64,
    /// The number of parameters that the data determine.
    pub parameters: usize,
    /// The names of the classes: their places, from 0, unless
    /// [`with_classes`](Self::with_classes) gave others.
    pub classes: Vec<String>,
}

impl<L: Label> LogisticModel<L> {
    summaries!(Targets<'y, L> => LogisticSummary, L);

    fn summarise(
        &self,
        x: MatrixView<'_>,
        y: Targets<'_, L>,
        request: Request<'_>,
    ) -> Result<LogisticSummary, Error> {
        if self.penalty() != Penalty::None {
            return Err(NOT_FREE);
        }
        let function =
            |k: usize| [&self.intercepts()[k..=k], self.coefficients().row(k).values()].concat();
        let odds = match self.intercepts().len() {
            1 => vec![function(0)],
            classes => (1..classes).map(|k| vector::minus(&function(k), &function(0))).collect(),
        };
        let odds =
            odds.iter().map(|f| (self.has_intercept().then_some(f[0]), &f[1..])).collect_vec();
        let (problem, solution) = self.examine(x, y, true)?;
        let covariance = covariance(&problem, &solution, request)?;
        let (method, terms) = Method::tabulate(&odds, &covariance, f64::INFINITY, request)?;
        Ok(LogisticSummary {
            terms: terms.chunks((terms.len() / odds.len()).max(1)).map(Vec::from).collect(),
            method,
            log_likelihood: -problem.scores(&solution)?.0,
            null_log_likelihood: -problem.baseline_loss(),
            parameters: covariance.rank(),
            classes: (0..=odds.len()).map(|class| class.to_string()).collect(),
        })
    }
}

impl LogisticSummary {
    /// Names the features, in order.
    pub fn named(mut self, names: &[impl AsRef<str>]) -> Self {
        self.terms.iter_mut().for_each(|terms| self.method.name(terms, names));
        self
    }

    /// Names the classes, in order.
    pub fn with_classes(mut self, names: &[impl fmt::Display]) -> Self {
        self.classes.iter_mut().zip(names).for_each(|(class, name)| *class = name.to_string());
        self
    }

    /// For each of the terms, the interval that covers its true value with probability `level`.
    pub fn confidence_intervals(&self, level: f64) -> Result<Vec<Vec<Option<Interval>>>, Error> {
        self.terms.iter().map(|terms| self.method.intervals(terms, level)).collect()
    }

    /// Akaike's information criterion.
    pub fn aic(&self) -> f64 {
        2.0 * (self.parameters as f64 - self.log_likelihood)
    }
}
