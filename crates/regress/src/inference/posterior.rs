//! The Gaussian distribution of a linear fit.

use dualfit_linear::Covariance;

use crate::regression::Objective;
use crate::{Control, Error, Errors, LinearModel, Matrix, MatrixView, Targets};

/// Ridge's posterior: w ~ N(the model's coefficients, σ²(XᵀX + αI)⁻¹) for centred X, under a flat
/// prior on the intercept.
#[derive(Debug, Clone)]
pub struct Posterior {
    pub(super) noise_variance: f64,
    /// Of the estimate of σ², unless that was given.
    pub(super) degrees_of_freedom: Option<usize>,
    pub(super) covariance: Covariance,
    pub(super) features: usize,
}

impl LinearModel {
    /// The posterior of a ridge model, given its training data.
    ///
    /// The noise variance is that of [`Ridge::from_variances`](crate::Ridge::from_variances), or
    /// else the one that maximises the marginal likelihood at this α.
    pub fn posterior<'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y>>,
    ) -> Result<Posterior, Error> {
        let Objective::Ridge { noise_variance, .. } = self.0.objective else {
            return Err(Error::WrongModel { what: "a posterior", needs: "ridge" });
        };
        if self.settings().structure.is_bounded() {
            return Err(Error::WrongModel { what: "a posterior", needs: "a fit with no bounds" });
        }
        let (problem, solution) = self.examine(x, y.into().into(), true)?;
        let (at, rows) = (self.0.objective.tradeoff(problem.design()), problem.targets().len());
        let degrees_of_freedom =
            noise_variance.is_none().then(|| rows.saturating_sub(problem.unpenalised()));
        let noise_variance = match (noise_variance, problem.unpenalised()) {
            (Some(given), _) => given,
            (None, flat) if rows > flat => problem.value(at, &solution)? / (rows - flat) as f64,
            (None, parameters) => return Err(Error::NoDegreesOfFreedom { rows, parameters }),
        };
        let unit = problem.covariance(at, &solution, Errors::Classical, &Control::default())?;
        Ok(Posterior {
            noise_variance,
            degrees_of_freedom,
            covariance: unit.dispersed(noise_variance),
            features: x.ncols(),
        })
    }
}

impl Posterior {
    /// σ².
    pub fn noise_variance(&self) -> f64 {
        self.noise_variance
    }

    /// The covariance of w.
    pub fn covariance(&self) -> Result<Matrix, Error> {
        let (all, d) = (self.covariance.matrix(), self.features);
        let first = all.nrows() - d;
        let entries = (first..all.nrows()).flat_map(|j| &all.col_as_slice(j)[first..]);
        Ok(Matrix::dense(d, d, entries.copied().collect())?)
    }

    /// The variance of f at each row.
    pub fn mean_variance(&self, x: MatrixView<'_>) -> Result<Vec<f64>, Error> {
        Ok(self.covariance.variances_at(x)?)
    }

    /// The variance of a new target of weight 1 at each row: that of f, plus σ².
    pub fn predictive_variance(&self, x: MatrixView<'_>) -> Result<Vec<f64>, Error> {
        Ok(self.mean_variance(x)?.iter().map(|variance| variance + self.noise_variance).collect())
    }
}
