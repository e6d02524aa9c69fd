//! The fitted linear function that the regressions share.

use dualfit_linear::{Design, Problem, Solution, Structure};
use dualfit_matrix::{MatrixView, Targets, forms};
use dualfit_opt_core::{Certificate, Fit};
use serde::{Deserialize, Serialize};

use crate::regression::{Objective, Regression};
use crate::{Error, Observations, pursuit};

/// f(x) = wᵀx + b, with the problem that it solves.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Parts")]
pub struct LinearModel(pub(crate) Parts);

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Parts {
    pub objective: Objective,
    penalty_factors: Option<Vec<f64>>,
    structure: Option<Structure>,
    coefficients: Vec<f64>,
    /// `None` when fitted without one.
    pub intercept: Option<f64>,
    /// The digits of (w, b) beyond `f64`, which give the dual point. Empty means zeros.
    corrections: Vec<f64>,
}

forms! {
    struct Parts = "Parts" {
        objective: Objective,
        [serde(skip_serializing_if = "Option::is_none")] penalty_factors: Option<Vec<f64>>,
        [serde(skip_serializing_if = "Option::is_none")] structure: Option<Structure>,
        coefficients: Vec<f64>,
        intercept: Option<f64>,
        corrections: Vec<f64>,
    }
}

impl TryFrom<Parts> for LinearModel {
    type Error = Error;

    fn try_from(parts: Parts) -> Result<Self, Error> {
        let (features, model) = (parts.coefficients.len(), Self(parts));
        model.0.objective.check()?;
        model.settings().regulariser().check(features)?;
        if ![0, features + 1].contains(&model.0.corrections.len()) {
            return Err(Error::Damaged("the corrections do not match the coefficients"));
        }
        // Without an early exit the loop runs on vector instructions.
        let numbers =
            [model.coefficients(), &[model.intercept()], &model.0.corrections, model.multipliers()];
        let finite =
            numbers.iter().all(|numbers| numbers.iter().fold(true, |all, x| all & x.is_finite()));
        if finite { Ok(model) } else { Err(Error::Overflow) }
    }
}

impl Regression {
    pub fn model(
        &self,
        mut objective: Objective,
        fit: Fit<Solution>,
    ) -> Result<Fit<LinearModel>, Error> {
        let Fit {
            model: Solution { coefficients, intercepts, multipliers: found, corrections, rank },
            certificate,
            status,
            iterations,
        } = fit;
        match &mut objective {
            Objective::LeastSquares { .. } | Objective::Ridge { alpha: 0.0, .. } => {
                objective = Objective::LeastSquares { rank }
            }
            Objective::BasisPursuit { multipliers } | Objective::Glm { multipliers, .. } => {
                *multipliers = found
            }
            _ => {}
        }
        let penalty_factors = self.factors.clone().filter(|_| objective.penalty().0 > 0.0);
        let (structure, intercept) = (
            Some(self.structure.clone()).filter(|own| !own.is_empty()),
            self.intercept.then(|| intercepts[0]),
        );
        let model =
            Parts { objective, penalty_factors, structure, coefficients, intercept, corrections }
                .try_into()?;
        Ok(Fit { model, certificate, status, iterations })
    }
}

impl LinearModel {
    /// w.
    pub fn coefficients(&self) -> &[f64] {
        &self.0.coefficients
    }

    /// b, which is 0 for a model without an intercept.
    pub fn intercept(&self) -> f64 {
        self.0.intercept.unwrap_or(0.0)
    }

    /// The weight of the penalty, if there is one.
    pub fn alpha(&self) -> Option<f64> {
        Some(self.0.objective.penalty().0).filter(|&alpha| alpha > 0.0)
    }

    /// The rank of the columns (centred, if there is an intercept) that least squares found.
    /// Other objectives have none, nor has a problem that has bounds or was too large to factorise.
    pub fn rank(&self) -> Option<usize> {
        if let Objective::LeastSquares { rank } = self.0.objective { rank } else { None }
    }

    /// f at each row.
    pub fn predict(&self, x: MatrixView<'_>) -> Result<Vec<f64>, Error> {
        x.expect_features(self.coefficients().len())?;
        let mut values = x.mul_vec(self.coefficients());
        values.iter_mut().for_each(|value| *value += self.intercept());
        Ok(values)
    }

    /// Recomputes the certificate from the model and the training data alone.
    pub fn certify<'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y>>,
    ) -> Result<Certificate, Error> {
        match self.0.objective {
            Objective::BasisPursuit { .. } => pursuit::certify(self, x, y.into()),
            _ => self.certify_observed(x, y.into().into()),
        }
    }

    pub(crate) fn certify_observed(
        &self,
        x: MatrixView<'_>,
        y: Observations<'_>,
    ) -> Result<Certificate, Error> {
        self.examine(x, y, false, |problem, design, solution| {
            Ok(problem.certify(self.0.objective.tradeoff(design), solution)?)
        })
    }

    /// Calls `work` on the model's problem for some data, with `every` column or just those that matter.
    pub(crate) fn examine<T>(
        &self,
        x: MatrixView<'_>,
        y: Observations<'_>,
        every: bool,
        work: impl FnOnce(&Problem<'_>, &Design<'_>, &Solution) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let solution = self.solution_for(x)?;
        let used = (0..x.ncols()).filter(|&j| every || self.coefficients()[j] != 0.0);
        self.settings().with_problem(x, y, used, |problem, design| work(problem, design, &solution))
    }

    pub(crate) fn settings(&self) -> Regression {
        let Parts { objective, penalty_factors: factors, structure, intercept, .. } = &self.0;
        Regression {
            objective: objective.clone(),
            factors: factors.clone(),
            structure: structure.clone().unwrap_or_default(),
            intercept: intercept.is_some(),
        }
    }

    fn multipliers(&self) -> &[f64] {
        match &self.0.objective {
            Objective::BasisPursuit { multipliers } | Objective::Glm { multipliers, .. } => {
                multipliers
            }
            _ => &[],
        }
    }

    /// The model as the core has it, unless `x` has other features.
    pub(crate) fn solution_for(&self, x: MatrixView<'_>) -> Result<Solution, Error> {
        x.expect_features(self.coefficients().len())?;
        let (multipliers, corrections) = (self.multipliers().to_vec(), self.0.corrections.clone());
        Ok(Solution {
            multipliers,
            corrections,
            ..Solution::of(self.coefficients(), self.intercept())
        })
    }
}
