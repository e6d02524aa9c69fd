//! The statistical reading of an unpenalised fit: the inverse Hessian is the estimates' covariance.

use std::fmt;

use dualfit_linear::{Errors, Penalty};
use dualfit_matrix::{Label, MatrixView, Targets};
use dualfit_opt_core::Control;
use serde::Serialize;

use super::terms::{NOT_FREE, covariance};
use super::{Interval, Method, Term};
use crate::{Error, LogisticModel};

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

    /// The summary of a model with no penalty, with any kind of errors, given its training data.
    pub fn summary_using<'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y, L>>,
        errors: Errors<'_>,
        control: &Control,
    ) -> Result<LogisticSummary, Error>
    where
        L: 'y,
    {
        if self.penalty() != Penalty::None {
            return Err(NOT_FREE);
        }
        let (control, classes) = (control.start()?, self.classes().len());
        let function =
            |k: usize| self.intercepts()[k..=k].iter().chain(self.coefficients().row(k).values());
        let odds = Vec::from_iter((1..classes).map(|class| match classes {
            2 => Vec::from_iter(function(0).copied()),
            _ => function(class).zip(function(0)).map(|(own, first)| own - first).collect(),
        }));
        let odds =
            Vec::from_iter(odds.iter().map(|f| (self.has_intercept().then_some(f[0]), &f[1..])));
        self.examine(x, y.into(), true, |problem, solution| {
            let covariance = covariance(problem, solution, errors, &control)?;
            let (method, terms) = Method::tabulate(&odds, (&covariance, errors), None, &control)?;
            Ok(LogisticSummary {
                terms: terms.chunks((terms.len() / odds.len()).max(1)).map(Vec::from).collect(),
                method,
                log_likelihood: -problem.scores(solution)?.0,
                null_log_likelihood: -problem.baseline_loss(),
                parameters: covariance.rank(),
                classes: (0..classes).map(|class| class.to_string()).collect(),
            })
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
