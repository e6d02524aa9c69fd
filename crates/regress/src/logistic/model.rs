use dualfit_linear::{Penalty, Problem, Solution, Structure};
use dualfit_matrix::{Classes, Label, Matrix, MatrixView, Targets};
use dualfit_opt_core::descent::probabilities;
use dualfit_opt_core::{Certificate, Control, Fit};
use serde::{Deserialize, Serialize};

use super::Logistic;
use crate::Error;

/// A fitted [`Logistic`] regression.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked<L>", bound(deserialize = "L: Label + Deserialize<'de>"))]
pub struct LogisticModel<L> {
    classes: Classes<L>,
    coefficients: Matrix,
    intercepts: Vec<f64>,
    settings: Logistic,
    structure: Option<Structure>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "L: Label + Deserialize<'de>"))]
struct Unchecked<L> {
    classes: Classes<L>,
    coefficients: Matrix,
    intercepts: Vec<f64>,
    settings: Logistic,
    structure: Option<Structure>,
}

impl<L: Label> TryFrom<Unchecked<L>> for LogisticModel<L> {
    type Error = Error;

    fn try_from(model: Unchecked<L>) -> Result<Self, Error> {
        let Unchecked { classes, coefficients, intercepts, settings, structure } = model;
        settings.tradeoff()?;
        structure.iter().try_for_each(|structure| structure.check(coefficients.ncols()))?;
        let k = classes.outputs();
        if coefficients.is_sparse() || coefficients.nrows() != k || intercepts.len() != k {
            return Err(Error::Damaged("the coefficients do not match the classes"));
        }
        if intercepts.iter().any(|&b| !b.is_finite() || (b != 0.0 && !settings.intercept)) {
            return Err(Error::Damaged("an intercept is not one that the settings allow"));
        }
        Ok(Self { classes, coefficients, intercepts, settings, structure })
    }
}

impl<L: Label> LogisticModel<L> {
    pub(super) fn new(
        classes: Classes<L>,
        settings: Logistic,
        structure: &Structure,
        fit: Fit<Solution>,
    ) -> Result<Fit<Self>, Error> {
        let Fit {
            model: Solution { coefficients, intercepts, .. },
            certificate,
            status,
            iterations,
        } = fit;
        let coefficients =
            Matrix::dense(intercepts.len(), coefficients.len() / intercepts.len(), coefficients)?;
        let structure = Some(structure.clone()).filter(|own| !own.is_empty());
        Ok(Fit {
            model: Self { classes, coefficients, intercepts, settings, structure },
            certificate,
            status,
            iterations,
        })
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
        dualfit_linear::scores(x, self.coefficients.values(), &self.intercepts)
            .map_err(|_| Error::Overflow)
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
        self.examine(x, y.into(), false, |problem, solution| {
            Ok(problem.certify(self.settings.tradeoff()?, solution)?)
        })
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
        let found = self.examine(x, y.into(), false, |problem, solution| {
            let tradeoff = self.settings.tradeoff()?;
            self.examine(x_valid, y_valid.into(), false, |validation, _| {
                Ok(problem.sensitivity(tradeoff, solution, validation, control)?)
            })
        })?;
        Ok(LogisticHypergradient {
            loss: found.loss,
            log_c: -found.log_factors.iter().sum::<f64>(),
        })
    }

    /// Calls `work` on the model's problem for some data, with `every` column or just those that matter.
    pub(crate) fn examine<T>(
        &self,
        x: MatrixView<'_>,
        y: Targets<'_, L>,
        every: bool,
        work: impl FnOnce(&Problem<'_>, &Solution) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (solution, settings) = (
            self.solution_for(x)?,
            self.settings.structure(self.structure.clone().unwrap_or_default()),
        );
        let used = solution.used().chain(0..if every { x.ncols() } else { 0 });
        settings.with_problem(x, y, &self.classes, used, |problem| work(problem, &solution))
    }

    /// The model as the core has it, unless `x` has other features.
    pub(super) fn solution_for(&self, x: MatrixView<'_>) -> Result<Solution, Error> {
        x.expect_features(self.coefficients.ncols())?;
        Ok(Solution {
            coefficients: self.coefficients.values().to_vec(),
            intercepts: self.intercepts.clone(),
            ..Solution::default()
        })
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
