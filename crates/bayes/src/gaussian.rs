use std::f64::consts::TAU;

use dualfit_matrix::{Mat, Matrix, vector};

use crate::Error;
use crate::spread::{Spread, as_mat};

/// A multivariate normal distribution N(μ, Σ).
///
/// ```
/// use dualfit_bayes::{Gaussian, Matrix};
///
/// let joint = Gaussian::new([0.0, 10.0], Matrix::from_rows(&[[4.0, 2.0], [2.0, 3.0]])?)?;
/// let y = joint.conditional(&[(0, 2.0)])?; // given that coordinate 0 is 2
/// assert_eq!((y.mean(), y.covariance().values()), (&[11.0][..], &[2.0][..]));
/// # Ok::<(), dualfit_bayes::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Gaussian {
    mean: Vec<f64>,
    covariance: Matrix,
    spread: Spread,
}

impl Gaussian {
    /// Checks that the covariance is symmetric and positive definite.
    pub fn new(mean: impl Into<Vec<f64>>, covariance: Matrix) -> Result<Self, Error> {
        /// The asymmetry of a correlation that computing it in two orders can leave.
        const ASYMMETRY: f64 = 1e-12;
        let (mean, d) = (mean.into(), covariance.nrows());
        if d == 0 || (mean.len(), covariance.ncols()) != (d, d) {
            return Err(Error::NotGaussian);
        }
        let covariance = covariance.to_dense();
        let s = as_mat(&covariance);
        let spread = Spread::new(s).map_err(|_| Error::NotGaussian)?;
        let symmetric = |i: usize, j: usize| {
            (s[(i, j)] - s[(j, i)]).abs() <= ASYMMETRY * s[(i, i)].sqrt() * s[(j, j)].sqrt()
        };
        let valid = (0..d).all(|i| mean[i].is_finite() && (0..i).all(|j| symmetric(i, j)));
        if valid { Ok(Self { mean, covariance, spread }) } else { Err(Error::NotGaussian) }
    }

    /// μ.
    pub fn mean(&self) -> &[f64] {
        &self.mean
    }

    /// Σ.
    pub fn covariance(&self) -> &Matrix {
        &self.covariance
    }

    /// ln N(x; μ, Σ).
    pub fn log_density(&self, x: &[f64]) -> Result<f64, Error> {
        Matrix::from_rows(&[x])?.view().expect_features(self.mean.len())?;
        let offset: Vec<f64> = x.iter().zip(&self.mean).map(|(x, mean)| x - mean).collect();
        let constant = x.len() as f64 * TAU.ln() + self.spread.log_determinant();
        Ok(-(constant + self.spread.distance_squared(&offset)) / 2.0)
    }

    /// The distribution of the other coordinates Y, given the `(coordinate, value)` pairs X = x.
    ///
    /// Its mean, μ_Y + Σ_YX Σ_X⁻¹ (x − μ_X), is the estimate of Y with the least squared error.
    /// Its covariance is Σ_Y − Σ_YX Σ_X⁻¹ Σ_XY.
    pub fn conditional(&self, observed: &[(usize, f64)]) -> Result<Self, Error> {
        let (d, s) = (self.mean.len(), as_mat(&self.covariance));
        let y: Vec<usize> = (0..d).filter(|&j| observed.iter().all(|&(i, _)| i != j)).collect();
        if y.is_empty() || y.len() + observed.len() != d {
            return Err(Error::Observed(d));
        }
        if observed.is_empty() {
            return Ok(self.clone());
        }
        let (x, offset): (Vec<_>, Vec<_>) =
            observed.iter().map(|&(j, x)| (j, x - self.mean[j])).unzip();
        let marginal = Mat::from_fn(x.len(), x.len(), |i, j| s[(x[i], x[j])]);
        let marginal = Spread::new(marginal.as_ref()).map_err(|_| Error::NotGaussian)?;
        let cross: Vec<Vec<f64>> =
            y.iter().map(|&i| x.iter().map(|&j| s[(i, j)]).collect()).collect();
        let gains: Vec<Vec<f64>> = cross.iter().map(|row| marginal.solve(row)).collect();

        let mean = y.iter().zip(&gains).map(|(&i, gain)| self.mean[i] + vector::dot(gain, &offset));
        let entry = |i: usize, j: usize| s[(y[i], y[j])] - vector::dot(&gains[i], &cross[j]);
        let row = |i: usize| Vec::from_iter((0..y.len()).map(|j| entry(i.max(j), i.min(j))));
        Self::new(Vec::from_iter(mean), Matrix::from_rows(&Vec::from_iter((0..y.len()).map(row)))?)
    }
}
