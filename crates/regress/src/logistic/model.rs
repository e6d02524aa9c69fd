use dualfit_matrix::vector::dot;
use dualfit_matrix::{Classes, Label, Matrix, MatrixView, Targets};
use dualfit_opt_core::descent::probabilities;
use dualfit_opt_core::{Certificate, Control};
use serde::{Deserialize, Serialize};

use super::design::Design;
use super::problem::Problem;
use super::{Logistic, Penalty, certificate, hypergradient};
use crate::Error;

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
        theta: &[f64],
        settings: Logistic,
    ) -> Result<Self, Error> {
        let (coefficients, intercepts) = split(theta, classes.outputs())?;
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
        let scores = Design { x: &x.by_rows(), outputs }.scores(&self.theta());
        Matrix::dense(x.nrows(), outputs, scores).map_err(|_| Error::Overflow)
    }

    /// The probability of each class, one row per row of `x`.
    pub fn probabilities(&self, x: MatrixView<'_>) -> Result<Matrix, Error> {
        Ok(probabilities(&self.decision(x)?)?)
    }

    /// The most probable class of each row. Log-odds of exactly 0 give the later of two.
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
        certificate::certify(&self.problem(&self.settings, x, y.into())?, &self.theta())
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
        let (theta, training) = (self.theta(), self.problem(&self.settings, x, y.into())?);
        let change = hypergradient::sensitivity(&training, &training.to_shifted(&theta), control)?;
        let unpenalised = self.settings.penalty(Penalty::None);
        let validation = self.problem(&unpenalised, x_valid, y_valid.into())?;
        let at = validation.smooth(&validation.to_shifted(&theta));
        let slope = dot(&at.gradient, &validation.to_shifted(&training.to_given(&change)));
        let total: f64 = validation.weights.iter().sum();
        Ok(LogisticHypergradient { loss: at.value / total, log_c: slope / total })
    }

    pub(super) fn problem<'a>(
        &self,
        settings: &Logistic,
        x: MatrixView<'a>,
        y: Targets<'_, L>,
    ) -> Result<Problem<'a>, Error> {
        x.expect_features(self.coefficients.ncols())?;
        let (indices, memory) = (self.classes.encode(y, x.nrows())?, Control::default().memory);
        Problem::new(settings, x, indices, y.weights, self.classes.len(), memory)
    }

    /// The coefficients feature after feature, and then the intercepts.
    pub(super) fn theta(&self) -> Vec<f64> {
        let mut theta = self.coefficients.view().transpose().to_matrix().into_values();
        theta.extend(&self.intercepts);
        theta
    }
}

/// θ as a row of coefficients and an intercept for each output.
pub(super) fn split(theta: &[f64], outputs: usize) -> Result<(Matrix, Vec<f64>), Error> {
    let (w, b) = theta.split_at(theta.len() - outputs);
    Ok((MatrixView::column_major(outputs, w.len() / outputs, w)?.to_matrix(), b.to_vec()))
}

/// A validation loss, and how it changes with C.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LogisticHypergradient {
    /// The weighted mean log-loss on the validation rows.
    pub loss: f64,
    /// Its derivative in ln C.
    pub log_c: f64,
}
