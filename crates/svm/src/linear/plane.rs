use dualfit_linear::Solution;
use dualfit_matrix::MatrixView;
use serde::{Deserialize, Serialize};

use crate::Error;

/// The function f(x) = wᵀx + b, and the multipliers that certify it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Parts")]
pub struct Plane(Parts);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Parts {
    coefficients: Vec<f64>,
    intercept: f64,
    multipliers: Vec<f64>,
}

impl TryFrom<Parts> for Plane {
    type Error = Error;

    fn try_from(parts: Parts) -> Result<Self, Error> {
        let Parts { coefficients, intercept, multipliers } = &parts;
        if !coefficients.iter().chain(multipliers).chain([intercept]).all(|v| v.is_finite()) {
            return Err(Error::Damaged("a plane holds a value that is not a finite number"));
        }
        Ok(Self(parts))
    }
}

impl Plane {
    pub(crate) fn new(w: Vec<f64>, intercept: f64, multipliers: Vec<f64>) -> Result<Self, Error> {
        Parts { coefficients: w, intercept, multipliers }.try_into()
    }

    pub(super) fn of(Solution { coefficients, intercepts, multipliers, .. }: Solution) -> Self {
        Self(Parts { coefficients, intercept: intercepts[0], multipliers })
    }

    /// The plane as the core has it, unless `x` has other features.
    pub(super) fn solution_for(&self, x: MatrixView<'_>) -> Result<Solution, Error> {
        x.expect_features(self.coefficients().len())?;
        let plane = Solution::of(self.coefficients(), self.intercept());
        Ok(Solution { multipliers: self.0.multipliers.clone(), ..plane })
    }

    /// w.
    pub fn coefficients(&self) -> &[f64] {
        &self.0.coefficients
    }

    /// b, which is 0 if the fit had no intercept.
    pub fn intercept(&self) -> f64 {
        self.0.intercept
    }

    /// βᵢ = yᵢαᵢ for each training row, so that w = Σ βᵢxᵢ at the optimum. The rows where it is
    /// not 0 are the support vectors.
    pub fn multipliers(&self) -> &[f64] {
        &self.0.multipliers
    }

    /// f on each row.
    pub fn decision(&self, x: MatrixView<'_>) -> Result<Vec<f64>, Error> {
        x.expect_features(self.0.coefficients.len())?;
        let mut values = x.mul_vec(&self.0.coefficients);
        values.iter_mut().for_each(|value| *value += self.0.intercept);
        Ok(values)
    }
}
