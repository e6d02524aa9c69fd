use dualfit_linear::Solution;
use dualfit_matrix::MatrixView;
use serde::{Deserialize, Serialize};

use crate::Error;

/// The function f(x) = wᵀx + b, and the multipliers that certify it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Plane {
    coefficients: Vec<f64>,
    intercept: f64,
    multipliers: Vec<f64>,
}

#[derive(Deserialize)]
struct Unchecked {
    coefficients: Vec<f64>,
    intercept: f64,
    multipliers: Vec<f64>,
}

impl TryFrom<Unchecked> for Plane {
    type Error = Error;

    fn try_from(plane: Unchecked) -> Result<Self, Error> {
        Self::new(plane.coefficients, plane.intercept, plane.multipliers)
    }
}

impl Plane {
    pub(crate) fn new(
        coefficients: Vec<f64>,
        intercept: f64,
        multipliers: Vec<f64>,
    ) -> Result<Self, Error> {
        if !coefficients.iter().chain(&multipliers).chain([&intercept]).all(|v| v.is_finite()) {
            return Err(Error::Damaged("a plane holds a value that is not a finite number"));
        }
        Ok(Self { coefficients, intercept, multipliers })
    }

    pub(super) fn of(Solution { coefficients, intercepts, multipliers, .. }: Solution) -> Self {
        Self { coefficients, intercept: intercepts[0], multipliers }
    }

    /// The plane as the core has it, unless `x` has other features.
    pub(super) fn solution_for(&self, x: MatrixView<'_>) -> Result<Solution, Error> {
        x.expect_features(self.coefficients.len())?;
        Ok(Solution {
            multipliers: self.multipliers.clone(),
            ..Solution::of(&self.coefficients, self.intercept)
        })
    }

    /// The columns that have a coefficient.
    pub(super) fn used(&self) -> impl Iterator<Item = usize> {
        (0..self.coefficients.len()).filter(|&j| self.coefficients[j] != 0.0)
    }

    /// w.
    pub fn coefficients(&self) -> &[f64] {
        &self.coefficients
    }

    /// b, which is 0 if the fit had no intercept.
    pub fn intercept(&self) -> f64 {
        self.intercept
    }

    /// βᵢ = yᵢαᵢ for each training row, so that w = Σ βᵢxᵢ at the optimum. The rows where it is
    /// not 0 are the support vectors.
    pub fn multipliers(&self) -> &[f64] {
        &self.multipliers
    }

    /// f on each row.
    pub fn decision(&self, x: MatrixView<'_>) -> Result<Vec<f64>, Error> {
        x.expect_features(self.coefficients.len())?;
        let mut values = x.mul_vec(&self.coefficients);
        values.iter_mut().for_each(|value| *value += self.intercept);
        Ok(values)
    }
}
