//! The fitted linear function that the regressions share.

use dualfit_linear::{Problem, Solution};
use dualfit_matrix::forms;
use serde::{Deserialize, Serialize};

use crate::regression::{Objective, Regression};
use crate::{Certificate, Error, Fit, MatrixView, Observations, Structure, Targets};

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
        let is_finite = |numbers: &[f64]| numbers.iter().fold(true, |all, x| all & x.is_finite());
        let finite = [model.coefficients(), &model.0.corrections, model.multipliers()]
            .into_iter()
            .all(is_finite);
        if finite && model.intercept().is_finite() { Ok(model) } else { Err(Error::Overflow) }
    }
}

impl Regression {
    pub fn model(
        &self,
        mut objective: Objective,
        fit: Fit<Solution>,
    ) -> Result<Fit<LinearModel>, Error> {
        use Objective::{BasisPursuit, Glm, LeastSquares, Ridge};
        let Fit { model, certificate, status, iterations } = fit;
        let Solution { coefficients, intercepts, multipliers: found, corrections, rank } = model;
        match &mut objective {
            LeastSquares { .. } | Ridge { alpha: 0.0, .. } => objective = LeastSquares { rank },
            BasisPursuit { multipliers } | Glm { multipliers, .. } => *multipliers = found,
            _ => {}
        }
        let penalty_factors = self.factors.clone().filter(|_| objective.penalty().0 > 0.0);
        let structure = Some(self.structure.clone()).filter(|own| !own.is_empty());
        let intercept = self.intercept.then(|| intercepts[0]);
        let own =
            Parts { objective, penalty_factors, structure, coefficients, intercept, corrections };
        Ok(Fit { model: own.try_into()?, certificate, status, iterations })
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
        if let Objective::BasisPursuit { .. } = self.0.objective {
            let solution = self.solution_for(x)?;
            return Ok(self
                .settings()
                .pursuit(x, y.into(), solution.used().collect())?
                .certify(&solution)?);
        }
        let (problem, solution) = self.examine(x, y.into().into(), false)?;
        Ok(problem.certify(self.0.objective.tradeoff(problem.design()), &solution)?)
    }

    /// The model's problem for some data, with `every` column or just those that matter, and its solution.
    pub(crate) fn examine<'a>(
        &self,
        x: MatrixView<'a>,
        y: Observations<'a>,
        every: bool,
    ) -> Result<(Problem<'a>, Solution), Error> {
        let solution = self.solution_for(x)?;
        let used = (0..x.ncols()).filter(|&j| every || self.coefficients()[j] != 0.0);
        Ok((self.settings().problem(x, y, used.collect())?, solution))
    }

    pub(crate) fn settings(&self) -> Regression {
        let (objective, factors) = (self.0.objective.clone(), self.0.penalty_factors.clone());
        let structure = self.0.structure.clone().unwrap_or_default();
        Regression { objective, factors, structure, intercept: self.0.intercept.is_some() }
    }

    fn multipliers(&self) -> &[f64] {
        use Objective::{BasisPursuit, Glm};
        match &self.0.objective {
            BasisPursuit { multipliers } | Glm { multipliers, .. } => multipliers,
            _ => &[],
        }
    }

    /// The model as the core has it, unless `x` has other features.
    pub(crate) fn solution_for(&self, x: MatrixView<'_>) -> Result<Solution, Error> {
        x.expect_features(self.coefficients().len())?;
        let (multipliers, corrections) = (self.multipliers().to_vec(), self.0.corrections.clone());
        let plane = Solution::of(self.coefficients(), self.intercept());
        Ok(Solution { multipliers, corrections, ..plane })
    }
}
