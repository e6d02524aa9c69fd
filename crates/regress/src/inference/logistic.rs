//! The statistical reading of an unpenalised fit: the inverse Hessian is the estimates' covariance.

use std::f64::consts::SQRT_2;
use std::fmt;

use dualfit_linear::{Penalty, Tradeoff};
use dualfit_matrix::{Label, MatrixView, Targets};
use dualfit_opt_core::Control;
use serde::Serialize;
use statrs::function::erf::erfc;

use super::squares::terms;
use super::table::write_terms;
use crate::{Error, LogisticModel, Term};

/// Standard errors and Wald tests of an unpenalised logistic regression. A weight counts as that
/// many copies of its row, and each [`Estimate::t`](crate::Estimate::t) is a z value, read against the normal law.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LogisticSummary {
    /// For each class after the first, the terms of its log-odds against the first: the intercept,
    /// if there is one, and then each feature.
    pub terms: Vec<Vec<Term>>,
    /// The log-likelihood.
    pub log_likelihood: f64,
    /// The greatest log-likelihood with no coefficients.
    pub null_log_likelihood: f64,
    /// The number of parameters that the data determine.
    pub parameters: usize,
    /// The names of the classes: their places, from 0, unless
    /// [`with_classes`](Self::with_classes) gave others.
    pub classes: Vec<String>,
    #[serde(skip)]
    intercept: bool,
}

impl<L: Label> LogisticModel<L> {
    /// The summary of a model with no penalty, given its training data.
    pub fn summary<'t>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'t, L>>,
    ) -> Result<LogisticSummary, Error>
    where
        L: 't,
    {
        self.summary_with(x, y, &Control::default())
    }

    /// The same, within the limits on time and memory of a [`Control`].
    pub fn summary_with<'t>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'t, L>>,
        control: &Control,
    ) -> Result<LogisticSummary, Error>
    where
        L: 't,
    {
        if self.penalty() != Penalty::None {
            return Err(Error::WrongModel {
                what: "standard errors",
                needs: "an unpenalised model",
            });
        }
        let control = control.start()?;
        self.examine(x, y.into(), true, |problem, solution| {
            let covariance = problem.covariance(Tradeoff::cost(1.0), solution, &control)?;
            let (variances, classes) =
                (covariance.variances(&control.monitor())?, self.classes().len());
            let function = |k: usize| {
                self.intercepts()[k..=k].iter().chain(self.coefficients().row(k).values())
            };
            let table = |(class, variances): (usize, &[Option<f64>])| {
                let odds = match classes {
                    2 => Vec::from_iter(function(0).copied()),
                    _ => function(class).zip(function(0)).map(|(own, first)| own - first).collect(),
                };
                terms(self.has_intercept().then_some(odds[0]), &odds[1..], variances, |z| {
                    erfc(z / SQRT_2)
                })
            };
            Ok(LogisticSummary {
                terms: (1..)
                    .zip(variances.chunks((variances.len() / (classes - 1)).max(1)))
                    .map(table)
                    .collect(),
                log_likelihood: -problem.scores(solution)?.0,
                null_log_likelihood: -problem.baseline_loss(),
                parameters: covariance.rank(),
                classes: (0..classes).map(|class| class.to_string()).collect(),
                intercept: self.has_intercept(),
            })
        })
    }
}

impl LogisticSummary {
    /// Names the features, in order.
    pub fn named(mut self, names: &[impl AsRef<str>]) -> Self {
        for terms in &mut self.terms {
            let features = terms.iter_mut().skip(usize::from(self.intercept));
            features.zip(names).for_each(|(term, name)| term.name = name.as_ref().to_owned());
        }
        self
    }

    /// Names the classes, in order.
    pub fn with_classes(mut self, names: &[impl fmt::Display]) -> Self {
        self.classes.iter_mut().zip(names).for_each(|(class, name)| *class = name.to_string());
        self
    }

    /// Akaike's information criterion.
    pub fn aic(&self) -> f64 {
        2.0 * (self.parameters as f64 - self.log_likelihood)
    }
}

impl fmt::Display for LogisticSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (terms, class) in self.terms.iter().zip(self.classes.iter().skip(1)) {
            writeln!(f, "Log-odds of {class} against {}", self.classes[0])?;
            write_terms(f, terms, 'z')?;
            writeln!(f)?;
        }
        let (own, null) = (self.log_likelihood, self.null_log_likelihood);
        write!(
            f,
            "Log-likelihood: {own:.4} ({null:.4} with no coefficients), AIC: {:.4}",
            self.aic()
        )
    }
}
