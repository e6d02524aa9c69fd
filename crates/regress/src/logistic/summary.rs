//! The statistical reading of an unpenalised fit: the inverse Hessian is the estimates' covariance.

use std::f64::consts::SQRT_2;
use std::fmt;

use dualfit_matrix::factor::Eigen;
use dualfit_matrix::{Label, Mat, MatrixView, Targets};
use dualfit_opt_core::Control;
use serde::Serialize;
use statrs::function::erf::erfc;

use super::problem::Problem;
use super::{Logistic, LogisticModel, Penalty, hessian};
use crate::features::Features;
use crate::squares::table::write_terms;
use crate::{Error, Estimate, Term};

/// An eigenvalue of the Hessian, scaled to a diagonal of ones, that is no more than its rounding.
const SINGULAR: f64 = 1e-13;
/// A term is undetermined if more than this share of its squared length lies in the null space.
const UNDETERMINED: f64 = 1e-10;

/// Standard errors and Wald tests of an unpenalised logistic regression. A weight counts as that
/// many copies of its row, and each [`Estimate::t`] is a z value, read against the normal law.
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
        let settings = Logistic::new().penalty(Penalty::None).intercept(self.has_intercept());
        let monitor = control.start()?.monitor();
        let problem = self.problem(&settings, Features::all(x, &monitor)?, x, y.into(), monitor)?;
        summarise(&problem, &self.theta(&problem))
    }
}

fn summarise(problem: &Problem, model: &[f64]) -> Result<LogisticSummary, Error> {
    let (d, k, at) =
        (problem.x.ncols(), problem.outputs(), problem.smooth(&problem.to_shifted(model)));
    // With the first class as the reference, the others' variables are the log-odds' own.
    let variables: Vec<usize> = problem.free().filter(|e| problem.first() + e % k > 0).collect();
    let m = variables.len();
    problem.monitor.reserve("standard errors", hessian::work_space(m))?;
    let hessian = problem.hessian(&at.probabilities, &variables, &problem.weights)?;
    let unit = |a: usize| if hessian[(a, a)] > 0.0 { hessian[(a, a)].sqrt().recip() } else { 1.0 };
    let units: Vec<f64> = (0..m).map(unit).collect();
    let scaled = Mat::from_fn(m, m, |a, b| hessian[(a, b)] * units[a] * units[b]);
    let eigen = Eigen::new_with(scaled.as_ref(), &problem.monitor)??;
    let null = eigen.values.partition_point(|&value| value <= SINGULAR);

    // Each eigenvector adds a share to every term's variance, or shows that it has none.
    let (mut variance, mut lost, mut length) = (vec![0.0; m], vec![0.0; m], vec![0.0; m]);
    for (index, value) in eigen.values.iter().enumerate() {
        let mut direction = vec![0.0; model.len()];
        (0..m).for_each(|a| direction[variables[a]] = eigen.vectors[(a, index)] * units[a]);
        let direction = problem.to_given(&direction);
        for (a, &e) in variables.iter().enumerate() {
            let square = direction[e] * direction[e];
            length[a] += square;
            if index < null { lost[a] += square } else { variance[a] += square / value }
        }
    }
    let term = |a: usize| {
        let (e, j) = (variables[a], variables[a] / k);
        let value = model[e] - if k > 1 { model[j * k] } else { 0.0 };
        let estimate = (lost[a] <= UNDETERMINED * length[a]).then(|| {
            let (standard_error, t) = (variance[a].sqrt(), value / variance[a].sqrt());
            Estimate { standard_error, t, p: erfc(t.abs() / SQRT_2) }
        });
        let name = if j == d { "(Intercept)".into() } else { format!("x{}", j + 1) };
        Term { name, value, estimate }
    };
    let width = d + usize::from(problem.intercept);
    let table =
        |class: usize| (0..width).map(|place| term(class * width + (place + d) % width)).collect();
    Ok(LogisticSummary {
        terms: (0..problem.classes - 1).map(table).collect(),
        log_likelihood: -at.value,
        null_log_likelihood: -problem.null_loss().1,
        parameters: m - null,
        classes: (0..problem.classes).map(|class| class.to_string()).collect(),
        intercept: problem.intercept,
    })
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
