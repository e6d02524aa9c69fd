//! Functions that are linear in a map's features.

use dualfit_linear::{Design, Penalty, Problem, Regulariser, Solution, Tradeoff};
use dualfit_matrix::{Matrix, RowMatrix};
use itertools::{Itertools, izip};
use serde::{Deserialize, Serialize};

use super::{Link, Map};
use crate::training::Training;
use crate::{Certificate, Control, Fit, Result};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Planes {
    pub map: Map,
    pub functions: Vec<Plane>,
}

/// The minimiser of Σ sᵢℓ(yᵢ, zᵢᵀw + b) + g(w), for a link's loss ℓ and a prior's g.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Plane {
    pub prior: Prior,
    pub coefficients: Vec<f64>,
    pub intercept: f64,
}

/// g(w) = `strength` · Σ factorⱼ · penalty(wⱼ).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Prior {
    pub penalty: Penalty,
    pub strength: f64,
    pub factors: Option<Vec<f64>>,
}

impl Prior {
    /// The problem of some [coded](Link::coded) targets.
    pub fn problem<'a>(
        &self,
        link: Link,
        z: &'a Matrix,
        y: &'a [f64],
        weights: &[f64],
    ) -> Result<Problem<'a>> {
        let regulariser = Regulariser::new(self.penalty).factors(self.factors.as_deref());
        Ok(link
            .problem(Design::new(z.view(), Some(weights), true)?, y)?
            .regulariser(regulariser)?)
    }

    pub fn tradeoff(&self) -> Tradeoff {
        Tradeoff { cost: 1.0, strength: self.strength }
    }
}

impl Plane {
    pub fn fit(
        (prior, start): (Prior, Option<Solution>),
        link: Link,
        z: &Matrix,
        (y, weights): (&[f64], &[f64]),
        control: &Control,
    ) -> Result<Fit<Self>> {
        let y = link.coded(y);
        let fit = prior.problem(link, z, &y, weights)?.solve(
            prior.tradeoff(),
            start.as_ref(),
            control,
        )?;
        Ok(fit.map(|own| Self {
            prior,
            intercept: own.intercepts[0],
            coefficients: own.coefficients,
        }))
    }

    pub fn scores(&self, z: &Matrix) -> Vec<f64> {
        z.view().mul_vec(&self.coefficients).into_iter().map(|f| f + self.intercept).collect()
    }
}

impl Planes {
    /// Each function's score of each row.
    pub fn scores(&self, x: &RowMatrix<'_>) -> Result<Vec<Vec<f64>>> {
        let z = self.map.apply(x)?;
        Ok(self.functions.iter().map(|plane| plane.scores(&z)).collect())
    }

    pub fn certify(&self, link: Link, data: &Training<'_>) -> Result<Certificate> {
        let z = self.map.apply(&data.x)?;
        let one = |(Plane { prior, coefficients, intercept }, y): (&Plane, &Vec<f64>)| {
            let (y, solution) = (link.coded(y), Solution::of(coefficients, *intercept));
            Ok(prior.problem(link, &z, &y, &data.weights)?.certify(prior.tradeoff(), &solution)?)
        };
        let each: Result<Vec<_>> = izip!(&self.functions, &data.targets).map(one).try_collect();
        Ok(Certificate::combine(each?))
    }

    pub fn suits(&self, columns: usize, functions: usize) -> bool {
        let width = self.map.suits(columns).then(|| self.map.width());
        let is_whole = |plane: &Plane| Some(plane.coefficients.len()) == width;
        self.functions.len() == functions && self.functions.iter().all(is_whole)
    }
}
