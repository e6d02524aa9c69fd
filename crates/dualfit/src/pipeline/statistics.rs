//! Standard errors, tests and confidence intervals, under the user's own names.

use std::fmt;

use dualfit_matrix::MatrixView;
use dualfit_opt_core::Control;
use dualfit_regress::{
    Error as Refusal, Errors, GlmLoss, GlmSummary, Interval, LogisticSummary, Summary, Term,
};

use super::Pipeline;
use crate::{Dataset, Error, Family, Model, PenaltyKind, Response, Settings};

const NO_ERRORS: Error = Error::NoOutput {
    what: "standard errors",
    remedy: "; only ols has them, and logistic, poisson, gamma and tweedie with --penalty none, all without bounds",
};

/// The standard errors and tests of a fit without a penalty. It prints as R's tables do.
#[derive(Debug, Clone, serde::Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Statistics {
    /// Of `ols`.
    LeastSquares(Box<Summary>),
    /// Of `logistic` with no penalty.
    Logistic(LogisticSummary),
    /// Of each of several targets, after its name.
    #[serde(serialize_with = "by_name")]
    Several(Vec<(String, Statistics)>),
    /// Of `poisson`, `gamma` or `tweedie` with no penalty.
    Glm(GlmSummary),
}

fn by_name<S: serde::Serializer>(all: &[(String, Statistics)], to: S) -> Result<S::Ok, S::Error> {
    to.collect_map(all.iter().map(|(name, statistics)| (name, statistics)))
}

impl fmt::Display for Statistics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::LeastSquares(summary) => summary.fmt(f),
            Self::Logistic(summary) => summary.fmt(f),
            Self::Glm(summary) => summary.fmt(f),
            Self::Several(all) => all.iter().try_for_each(|(name, statistics)| {
                writeln!(f, "Target {name:?}\n{}\n", statistics.to_string().trim_end())
            }),
        }
    }
}

/// The confidence interval of a term.
#[derive(Debug, Clone, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct TermInterval {
    /// The class whose log-odds the term is part of, or its target if there are several.
    pub of: Option<String>,
    /// The term's name.
    pub name: String,
    /// `None` for a term that the data do not determine.
    pub interval: Option<Interval>,
}

impl Statistics {
    /// Names the features and the classes, in order.
    pub fn named(self, features: &[String], classes: &[impl fmt::Display]) -> Self {
        match self {
            Self::LeastSquares(summary) => Self::LeastSquares(Box::new(summary.named(features))),
            Self::Logistic(summary) => {
                Self::Logistic(summary.named(features).with_classes(classes))
            }
            Self::Glm(summary) => Self::Glm(summary.named(features)),
            Self::Several(all) => Self::Several(
                all.into_iter().map(|(name, one)| (name, one.named(features, classes))).collect(),
            ),
        }
    }

    /// For every term in turn, the interval that covers its true value with probability `level`.
    pub fn confidence_intervals(&self, level: f64) -> Result<Vec<TermInterval>, Error> {
        let table = |of: Option<&String>, terms: &[Term], intervals: Vec<_>| {
            let line = |(term, interval): (&Term, _)| TermInterval {
                of: of.cloned(),
                name: term.name.clone(),
                interval,
            };
            Vec::from_iter(terms.iter().zip(intervals).map(line))
        };
        Ok(match self {
            Self::LeastSquares(own) => table(None, &own.terms, own.confidence_intervals(level)?),
            Self::Glm(own) => table(None, &own.terms, own.confidence_intervals(level)?),
            Self::Logistic(own) => {
                let all = own
                    .classes
                    .iter()
                    .skip(1)
                    .zip(&own.terms)
                    .zip(own.confidence_intervals(level)?);
                all.flat_map(|((class, terms), found)| table(Some(class), terms, found)).collect()
            }
            Self::Several(all) => {
                let mut lines = Vec::new();
                for (name, one) in all {
                    let named = |line| TermInterval { of: Some(name.clone()), ..line };
                    lines.extend(one.confidence_intervals(level)?.into_iter().map(named));
                }
                lines
            }
        })
    }
}

impl Model {
    /// The standard errors of a model of one target, from the prepared rows that it was fitted to.
    pub fn statistics(
        &self,
        x: MatrixView<'_>,
        y: &Response,
        errors: Errors<'_>,
        control: &Control,
    ) -> Result<Statistics, Error> {
        Ok(match self {
            Self::Linear(model) => Statistics::LeastSquares(Box::new(model.summary_using(
                x,
                y.values()?,
                errors,
                control,
            )?)),
            Self::Logistic(model) => {
                Statistics::Logistic(model.summary_using(x, y.classes()?, errors, control)?)
            }
            Self::Glm(model) => {
                Statistics::Glm(model.summary_using(x, y.observations()?, errors, control)?)
            }
            _ => return Err(NO_ERRORS),
        })
    }
}

impl Settings {
    /// Refuses settings whose fit has no standard errors.
    pub fn check_has_statistics(&self) -> Result<(), Error> {
        let has_link = self.glm_loss().is_some_and(GlmLoss::has_log_link);
        let is_able = has_link || matches!(self.model, Some(Family::Ols | Family::Logistic));
        let is_free = self.penalty_kind() == PenaltyKind::None || self.alpha == Some(0.0);
        if is_able && is_free && !self.is_bounded() { Ok(()) } else { Err(NO_ERRORS) }
    }
}

impl Pipeline {
    /// The classical standard errors of the [`planes`](Self::planes), from the training data; `None`
    /// for a model that [has none](Settings::check_has_statistics).
    pub fn statistics(&self, dataset: &Dataset) -> Result<Option<Statistics>, Error> {
        self.statistics_with(dataset, &Control::default())
    }

    /// The same, within the limits of `control`.
    pub fn statistics_with(
        &self,
        dataset: &Dataset,
        control: &Control,
    ) -> Result<Option<Statistics>, Error> {
        match self.statistics_using(dataset, Errors::Classical, control) {
            Err(Error::NoOutput { .. }) => Ok(None),
            found => found.map(Some),
        }
    }

    /// Any kind of standard errors. A model that has none is an error.
    pub fn statistics_using(
        &self,
        dataset: &Dataset,
        errors: Errors<'_>,
        control: &Control,
    ) -> Result<Statistics, Error> {
        let control = control.clone().gap(self.training.target_gap).start()?;
        self.settings.check_has_statistics()?;
        let response = self.aligned(dataset.response());
        let response = response.class_weighted(&self.settings)?;
        self.model.check_targets(&response)?;
        let x = self.preprocessing.encode(dataset, None)?.x;
        // Without a penalty, scaling changes nothing but the units. The fit in the input's units
        // gives the errors in those, the intercept's too.
        let refit = self.preprocessing.scaler.is_some() && !self.preprocessing.is_mapped();
        let x = if refit { self.preprocessing.narrow(x)? } else { self.preprocessing.apply(x)? };
        let mut all = Vec::new();
        for (model, y) in self.model.parts().iter().zip(response.parts()) {
            let fit = || Model::fit(&self.settings, x.view(), &y, None, &control);
            let fit = refit.then(fit).transpose()?;
            if !fit.as_ref().map_or(self.status, |fit| fit.status).converged() {
                let remedy = ", since the fit stopped short of the optimum";
                return Err(Error::NoOutput { what: "standard errors", remedy });
            }
            let model = fit.as_ref().map_or(model, |fit| &fit.model);
            let found = model.statistics(x.view(), &y, errors, &control);
            all.push(found.map_err(|error| placed(error, dataset))?);
        }
        let all = match self.targets.is_empty() {
            true => all.remove(0),
            false => Statistics::Several(self.target_names().into_iter().zip(all).collect()),
        };
        Ok(all.named(&self.feature_names(), &self.predicted_classes()))
    }
}

/// A refusal that the rows are at fault for, with the line of the file if it is about one.
fn placed(error: Error, dataset: &Dataset) -> Error {
    match error {
        Error::Regress(Refusal::Domain { row, what, expected, .. }) => Error::Described(format!(
            "{}: the row's {what} must be {expected}",
            dataset.place(row, None)
        )),
        Error::Regress(refusal @ Refusal::Setting { .. }) => Error::Described(refusal.to_string()),
        error => error,
    }
}
