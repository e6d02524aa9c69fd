use dualfit_linear::{Problem, Solution};
use dualfit_matrix::Classes;
use dualfit_opt_core::descent::probabilities;
use serde::{Deserialize, Serialize};

use crate::{
    Certificate, Control, Error, Fit, Label, Logistic, Matrix, MatrixView, Penalty, Structure,
    Targets,
};

/// A fitted [`Logistic`] regression.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Parts<L>", bound(deserialize = "L: Label + Deserialize<'de>"))]
pub struct LogisticModel<L>(Parts<L>);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(bound(deserialize = "L: Label + Deserialize<'de>"))]
struct Parts<L> {
    classes: Classes<L>,
    coefficients: Matrix,
    intercepts: Vec<f64>,
    settings: Logistic,
    structure: Option<Structure>,
}

impl<L: Label> TryFrom<Parts<L>> for LogisticModel<L> {
    type Error = Error;

    fn try_from(parts: Parts<L>) -> Result<Self, Error> {
        let Parts { classes, coefficients: w, intercepts, settings, structure } = &parts;
        settings.tradeoff()?;
        structure.iter().try_for_each(|structure| structure.check(w.ncols()))?;
        if w.is_sparse() || [w.nrows(), intercepts.len()] != [classes.outputs(); 2] {
            return Err(Error::Damaged("the coefficients do not match the classes"));
        } else if intercepts.iter().any(|&b| !b.is_finite() || (b != 0.0 && !settings.intercept)) {
            return Err(Error::Damaged("an intercept is not one that the settings allow"));
        }
        Ok(Self(parts))
    }
}

impl Logistic {
    pub(super) fn model<L>(
        self,
        classes: Classes<L>,
        structure: &Structure,
        mut fit: Fit<Solution>,
    ) -> Result<Fit<LogisticModel<L>>, Error> {
        let Solution { coefficients: w, intercepts, .. } = std::mem::take(&mut fit.model);
        let coefficients = Matrix::dense(intercepts.len(), w.len() / intercepts.len(), w)?;
        let (settings, structure) = (self, Some(structure.clone()).filter(|own| !own.is_empty()));
        Ok(fit.map(|_| {
            LogisticModel(Parts { classes, coefficients, intercepts, settings, structure })
        }))
    }
}

impl<L: Label> LogisticModel<L> {
    /// The classes, sorted.
    pub fn classes(&self) -> &[L] {
        &self.0.classes
    }

    /// The coefficients, dense: one row for two classes, and otherwise one per class.
    pub fn coefficients(&self) -> &Matrix {
        &self.0.coefficients
    }

    /// The intercept of each row of [`coefficients`](Self::coefficients).
    pub fn intercepts(&self) -> &[f64] {
        &self.0.intercepts
    }

    /// The C that it was fitted with.
    pub fn c(&self) -> f64 {
        self.0.settings.c
    }

    /// The penalty that it was fitted with.
    pub fn penalty(&self) -> Penalty {
        self.0.settings.penalty
    }

    /// Whether the intercepts were fitted, and not held at 0.
    pub fn has_intercept(&self) -> bool {
        self.0.settings.intercept
    }

    /// The scores: for two classes one column, the log-odds of the later; otherwise one per class.
    pub fn decision(&self, x: MatrixView<'_>) -> Result<Matrix, Error> {
        x.expect_features(self.0.coefficients.ncols())?;
        Ok(dualfit_linear::scores(x, self.0.coefficients.values(), &self.0.intercepts)?)
    }

    /// The probability of each class, one row per row of `x`.
    pub fn probabilities(&self, x: MatrixView<'_>) -> Result<Matrix, Error> {
        Ok(probabilities(&self.decision(x)?)?)
    }

    /// The most probable class of each row. A tie goes to the earlier class.
    pub fn predict(&self, x: MatrixView<'_>) -> Result<Vec<L>, Error> {
        Ok(self.0.classes.highest(&self.decision(x)?))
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
        let (problem, solution) = self.examine(x, y.into(), false)?;
        Ok(problem.certify(self.0.settings.tradeoff()?, &solution)?)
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
        let (problem, solution) = self.examine(x, y.into(), false)?;
        let tradeoff = self.0.settings.tradeoff()?;
        let validation = self.examine(x_valid, y_valid.into(), false)?.0;
        let found = problem.sensitivity(tradeoff, &solution, &validation, control)?;
        let log_c = -found.log_factors.iter().sum::<f64>();
        Ok(LogisticHypergradient { loss: found.loss, log_c })
    }

    /// The model's problem for some data, with `every` column or just those that matter, and its solution.
    pub(crate) fn examine<'a>(
        &self,
        x: MatrixView<'a>,
        y: Targets<'_, L>,
        every: bool,
    ) -> Result<(Problem<'a>, Solution), Error> {
        let settings = self.0.settings.structure(self.0.structure.clone().unwrap_or_default());
        let solution = self.solution_for(x)?;
        let used = if every { (0..x.ncols()).collect() } else { solution.used().collect() };
        Ok((settings.problem(x, y, &self.0.classes, used)?, solution))
    }

    /// The model as the core has it, unless `x` has other features.
    pub(super) fn solution_for(&self, x: MatrixView<'_>) -> Result<Solution, Error> {
        x.expect_features(self.0.coefficients.ncols())?;
        Ok(self.solution())
    }

    pub(super) fn solution(&self) -> Solution {
        let coefficients = self.0.coefficients.values().to_vec();
        Solution { coefficients, intercepts: self.0.intercepts.clone(), ..Solution::default() }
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
