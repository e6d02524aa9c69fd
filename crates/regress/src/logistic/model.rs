use dualfit_matrix::vector::dot;
use dualfit_matrix::{Classes, Label, Matrix, MatrixView, Monitor, Targets};
use dualfit_opt_core::descent::probabilities;
use dualfit_opt_core::{Certificate, Control};
use serde::{Deserialize, Serialize};

use super::design::Design;
use super::problem::Problem;
use super::{Logistic, Penalty, certificate, hypergradient};
use crate::Error;
use crate::features::Features;

/// A fitted [`Logistic`] regression.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked<L>", bound(deserialize = "L: Label + Deserialize<'de>"))]
pub struct LogisticModel<L> {
    classes: Classes<L>,
    coefficients: Matrix,
    intercepts: Vec<f64>,
    settings: Logistic,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "L: Label + Deserialize<'de>"))]
struct Unchecked<L> {
    classes: Classes<L>,
    coefficients: Matrix,
    intercepts: Vec<f64>,
    settings: Logistic,
}

impl<L: Label> TryFrom<Unchecked<L>> for LogisticModel<L> {
    type Error = Error;

    fn try_from(model: Unchecked<L>) -> Result<Self, Error> {
        let Unchecked { classes, coefficients, intercepts, settings } = model;
        settings.check()?;
        let k = classes.outputs();
        if coefficients.is_sparse() || coefficients.nrows() != k || intercepts.len() != k {
            return Err(Error::Damaged("the coefficients do not match the classes"));
        }
        if intercepts.iter().any(|&b| !b.is_finite() || (b != 0.0 && !settings.intercept)) {
            return Err(Error::Damaged("an intercept is not one that the settings allow"));
        }
        Ok(Self { classes, coefficients, intercepts, settings })
    }
}

impl<L: Label> LogisticModel<L> {
    pub(super) fn new(
        classes: Classes<L>,
        problem: &Problem,
        theta: &[f64],
        settings: Logistic,
    ) -> Result<Self, Error> {
        let (coefficients, intercepts) = problem.split(theta)?;
        Ok(Self { classes, coefficients, intercepts, settings })
    }

    /// The classes, sorted.
    pub fn classes(&self) -> &[L] {
        &self.classes
    }

    /// The coefficients, dense: one row for two classes, and otherwise one per class.
    pub fn coefficients(&self) -> &Matrix {
        &self.coefficients
    }

    /// The intercept of each row of [`coefficients`](Self::coefficients).
    pub fn intercepts(&self) -> &[f64] {
        &self.intercepts
    }

    /// The C that it was fitted with.
    pub fn c(&self) -> f64 {
        self.settings.c
    }

    /// The penalty that it was fitted with.
    pub fn penalty(&self) -> Penalty {
        self.settings.penalty
    }

    /// Whether the intercepts were fitted, and not held at 0.
    pub fn has_intercept(&self) -> bool {
        self.settings.intercept
    }

    /// The scores: for two classes one column, the log-odds of the later; otherwise one per class.
    pub fn decision(&self, x: MatrixView<'_>) -> Result<Matrix, Error> {
        x.expect_features(self.coefficients.ncols())?;
        let outputs = self.intercepts.len();
        let mut theta = self.coefficients.view().transpose().to_matrix().into_values();
        theta.extend(&self.intercepts);
        let scores = Design { x: &x.by_rows(), outputs }.scores(&theta);
        Matrix::dense(x.nrows(), outputs, scores).map_err(|_| Error::Overflow)
    }

    /// The probability of each class, one row per row of `x`.
    pub fn probabilities(&self, x: MatrixView<'_>) -> Result<Matrix, Error> {
        Ok(probabilities(&self.decision(x)?)?)
    }

    /// The most probable class of each row. A tie goes to the earlier class.
    pub fn predict(&self, x: MatrixView<'_>) -> Result<Vec<L>, Error> {
        Ok(self.classes.highest(&self.decision(x)?))
    }

    /// Recomputes the certificate from the model and the training data alone.
    pub fn certify<'t>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'t, L>>,
    ) -> Result<Certificate, Error>
    where
        L: 't,
    {
        x.expect_features(self.coefficients.ncols())?;
        let features = Features::of_model(x, self.coefficients.values())?;
        let monitor = Control::default().monitor();
        let problem = self.problem(&self.settings, features, x, y.into(), monitor)?;
        certificate::certify(&problem, &self.theta(&problem))
    }

    /// The mean log-loss on validation data, and its derivative in ln C through the optimum on the
    /// training data `x`, `y`. Under an L1 term it holds while the zeros stay where they are.
    pub fn hypergradient<'t>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'t, L>>,
        x_valid: MatrixView<'_>,
        y_valid: impl Into<Targets<'t, L>>,
        control: &Control,
    ) -> Result<LogisticHypergradient, Error>
    where
        L: 't,
    {
        let monitor = control.start()?.monitor();
        let problem = |settings: &Logistic, x, y| {
            self.problem(settings, Features::all(x, &monitor)?, x, y, monitor.clone())
        };
        let training = problem(&self.settings, x, y.into())?;
        let validation = problem(&self.settings.penalty(Penalty::None), x_valid, y_valid.into())?;
        let theta = self.theta(&training);
        let change = hypergradient::sensitivity(&training, &training.to_shifted(&theta))?;
        let at = validation.smooth(&validation.to_shifted(&theta));
        let slope = dot(&at.gradient, &validation.to_shifted(&training.to_given(&change)));
        let total: f64 = validation.weights.iter().sum();
        Ok(LogisticHypergradient { loss: at.value / total, log_c: slope / total })
    }

    pub(super) fn problem<'a>(
        &self,
        settings: &Logistic,
        features: Features,
        x: MatrixView<'a>,
        y: Targets<'_, L>,
        monitor: Monitor,
    ) -> Result<Problem<'a>, Error> {
        x.expect_features(self.coefficients.ncols())?;
        let indices = self.classes.encode(y, x.nrows())?;
        Problem::new(settings, features, x, indices, y.weights, self.classes.len(), monitor)
    }

    /// The model as a point of the problem.
    pub(super) fn theta(&self, problem: &Problem) -> Vec<f64> {
        problem.theta(&self.coefficients, &self.intercepts)
    }
}

/// A validation loss, and how it changes with C.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LogisticHypergradient {
    /// The weighted mean log-loss on the validation rows.
    pub loss: f64,
    /// Its derivative in ln C.
    pub log_c: f64,
}
