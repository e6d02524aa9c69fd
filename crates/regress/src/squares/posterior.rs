//! The Gaussian distribution of a linear fit.

use dualfit_matrix::{Matrix, MatrixView, Monitor, Stopped, Targets, dense, vector};
use dualfit_opt_core::Control;

use super::factor::Factor;
use super::inverse::MATRICES;
use crate::data::Data;
use crate::features::Features;
use crate::model::Objective;
use crate::residual::Residual;
use crate::{Error, LinearModel};

/// Rows or coefficients whose variances are found together.
const PANEL: usize = 256;

/// Ridge's posterior: w ~ N(the model's coefficients, σ²(XᵀX + αI)⁻¹) for centred X, under a flat
/// prior on the intercept.
#[derive(Debug, Clone)]
pub struct Posterior {
    pub(super) noise_variance: f64,
    pub(super) factor: Factor,
    pub(super) centre: Vec<f64>,
    /// The variance of f at the centre, over σ².
    central: f64,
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
        let monitor = Control::default().monitor();
        let data = self.data(Features::all(x, &monitor)?, x, y.into())?;
        let (penalty, (rows, d)) = (self.0.objective.penalty(&data), data.shape());
        let c: Vec<f64> = (0..d).map(|j| penalty.of(j).1).collect();
        let parameters = usize::from(data.intercept) + c.iter().filter(|&&c| c == 0.0).count();
        let noise_variance = match noise_variance {
            Some(given) => given,
            None if rows > parameters => {
                let loss = Residual::new(&data, &self.point(&data)).evidence.loss;
                let prior =
                    self.coefficients().iter().enumerate().map(|(j, &w)| penalty.value(j, w));
                (loss + prior.sum::<f64>()) / (rows - parameters) as f64
            }
            None => return Err(Error::NoDegreesOfFreedom { rows, parameters }),
        };
        Ok(Posterior { noise_variance, ..Posterior::new(&data, &c, &monitor)? })
    }
}

impl Posterior {
    /// The distribution for noise of variance 1.
    pub(super) fn new(data: &Data<'_>, c: &[f64], monitor: &Monitor) -> Result<Self, Error> {
        let values = c.len().saturating_pow(2).saturating_mul(MATRICES);
        monitor.reserve("the coefficients' covariance", values)?;
        Ok(Self {
            noise_variance: 1.0,
            factor: Factor::primal(data, &data.gram(monitor)?, c, monitor)?,
            centre: data.centre.clone(),
            central: if data.intercept { 1.0 / data.total } else { 0.0 },
        })
    }

    /// σ².
    pub fn noise_variance(&self) -> f64 {
        self.noise_variance
    }

    /// The covariance of w.
    pub fn covariance(&self) -> Result<Matrix, Error> {
        let d = self.centre.len();
        let root = self.factor.whiten(d, |j, k| f64::from(j == k));
        let inverse = dense::product(root.transpose(), root.as_ref());
        let entries = (0..d).flat_map(|j| inverse.col_as_slice(j));
        Ok(Matrix::dense(d, d, entries.map(|entry| self.noise_variance * entry).collect())?)
    }

    /// The variance of f at each row.
    pub fn mean_variance(&self, x: MatrixView<'_>) -> Result<Vec<f64>, Error> {
        let d = self.centre.len();
        x.expect_features(d)?;
        let (x, mut variances) = (x.by_rows(), Vec::new());
        for first in (0..x.nrows()).step_by(PANEL) {
            let rows: Vec<usize> = (first..x.nrows().min(first + PANEL)).collect();
            let panel = x.select_rows(&rows).to_dense();
            let centred = |j: usize, i: usize| panel.values()[i * d + j] - self.centre[j];
            let z = self.factor.whiten(rows.len(), centred);
            let leverages = (0..rows.len()).map(|i| vector::norm(z.col_as_slice(i)).powi(2));
            variances.extend(leverages.map(|h| self.noise_variance * (self.central + h)));
        }
        Ok(variances)
    }

    /// The variance of a new target of weight 1 at each row: that of f, plus σ².
    pub fn predictive_variance(&self, x: MatrixView<'_>) -> Result<Vec<f64>, Error> {
        Ok(self.mean_variance(x)?.iter().map(|variance| variance + self.noise_variance).collect())
    }

    /// The variance of each coefficient.
    pub(super) fn variances(&self, monitor: &Monitor) -> Result<Vec<f64>, Stopped> {
        let (d, meter, mut variances) = (self.centre.len(), monitor.meter(), Vec::new());
        for first in (0..d).step_by(PANEL) {
            meter.spend(PANEL * d * d / 2)?;
            let z = self.factor.whiten(PANEL.min(d - first), |j, k| f64::from(j == first + k));
            let diagonal = (0..z.ncols()).map(|k| vector::norm(z.col_as_slice(k)).powi(2));
            variances.extend(diagonal.map(|entry| self.noise_variance * entry));
        }
        Ok(variances)
    }
}
