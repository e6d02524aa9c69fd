//! The lasso and the elastic net.

mod active_set;
mod cholesky;
mod coordinate;
mod polish;
mod products;
mod screen;
mod solver;

use dualfit_matrix::{MatrixView, Targets};
use dualfit_opt_core::{Control, Fit};

pub(crate) use self::products::support;
pub(crate) use self::solver::Solver;
use crate::data::Data;
use crate::model::Objective;
use crate::path::{along_path, geometric};
use crate::penalty::{Penalty, check_factors};
use crate::residual::{Point, Residual};
use crate::squares::inverse::Normal;
use crate::{Error, LinearModel};

/// Without an L1 part no α makes w zero; a path then starts as if the ratio were this.
const LEAST_PATH_RATIO: f64 = 1e-3;

/// The elastic net, and at ρ = 1 the lasso. Coefficients outside the support are exactly zero.
///
/// Primal: min ‖y − Xw − b‖²/(2n) + α(ρ‖w‖₁ + (1 − ρ)‖w‖²/2).
///
/// Dual: max (2uᵀy − ‖u‖²)/(2n) − Σⱼ (|xⱼᵀu|/n − αρ)₊²/(2α(1 − ρ)) with Σuᵢ = 0. For the lasso the
/// sum becomes the constraint ‖Xᵀu‖∞ ≤ nα.
///
/// ```
/// use dualfit_regress::{ElasticNet, Matrix};
///
/// let x = Matrix::from_rows(&[[1.0, 0.1], [2.0, -0.2], [3.0, 0.0], [4.0, 0.1]])?;
/// let fit = ElasticNet::lasso(0.1).fit(x.view(), &[2.0, 4.0, 6.0, 8.0])?;
/// assert_eq!(fit.model.coefficients()[1], 0.0);
/// # Ok::<(), dualfit_regress::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct ElasticNet {
    alpha: f64,
    l1_ratio: f64,
    penalty_factors: Option<Vec<f64>>,
    intercept: bool,
}

impl ElasticNet {
    /// The elastic net with ρ = `l1_ratio` and an intercept.
    pub fn new(alpha: f64, l1_ratio: f64) -> Self {
        Self { alpha, l1_ratio, penalty_factors: None, intercept: true }
    }

    /// The lasso with an intercept.
    pub fn lasso(alpha: f64) -> Self {
        Self::new(alpha, 1.0)
    }

    /// Sets whether there is an intercept.
    pub fn intercept(self, intercept: bool) -> Self {
        Self { intercept, ..self }
    }

    /// Multiplies both penalties on feature j by `factors[j]`; 0 leaves it unpenalised.
    pub fn penalty_factors(self, factors: Vec<f64>) -> Self {
        Self { penalty_factors: Some(factors), ..self }
    }

    /// Fits under the default [`Control`].
    pub fn fit<'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y>>,
    ) -> Result<Fit<LinearModel>, Error> {
        self.fit_with(x, y, &Control::default())
    }

    /// Fits.
    pub fn fit_with<'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y>>,
        control: &Control,
    ) -> Result<Fit<LinearModel>, Error> {
        Ok(self.solve(x, y.into(), &[self.alpha], None, control)?.remove(0))
    }

    /// Fits from an earlier model.
    pub fn resume<'y>(
        &self,
        start: &LinearModel,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y>>,
        control: &Control,
    ) -> Result<Fit<LinearModel>, Error> {
        x.expect_features(start.coefficients().len())?;
        Ok(self.solve(x, y.into(), &[self.alpha], Some(start.coefficients()), control)?.remove(0))
    }

    /// Fits at each of `alphas`, in place of this α, and returns the fits in the same order. Each
    /// starts from the fit at the next larger α, and all share one time limit.
    pub fn path<'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y>>,
        alphas: &[f64],
        control: &Control,
    ) -> Result<Vec<Fit<LinearModel>>, Error> {
        self.solve(x, y.into(), alphas, None, control)
    }

    /// `points` values of α for a path, falling geometrically to `min_ratio` times the first.
    /// The first is the least α at which every penalised coefficient is zero.
    pub fn alphas<'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y>>,
        points: usize,
        min_ratio: f64,
    ) -> Result<Vec<f64>, Error> {
        let (data, d) = (self.data(x, y.into(), &[1.0])?, x.ncols());
        let factor = |j: usize| self.penalty_factors.as_ref().map_or(1.0, |factors| factors[j]);
        let (free, mut w) =
            ((0..d).filter(|&j| factor(j) == 0.0).collect::<Vec<_>>(), vec![0.0; d]);
        if !free.is_empty() {
            let (selected, control) = (data.select(&free)?, Control::default());
            let fit = Normal::new(&selected, &control).fit(Penalty::ridge(0.0, None), None)?.0;
            free.iter().zip(fit.model.coefficients()).for_each(|(&j, &value)| w[j] = value);
        }
        let g = Residual::new(&data, &Point::new(&data, &w)).evidence.correlations;
        let bounds = (0..d).filter(|&j| factor(j) > 0.0).map(|j| g[j].abs() / factor(j));
        let ratio = self.l1_ratio.max(LEAST_PATH_RATIO);
        geometric(bounds.fold(0.0, f64::max) / (data.total * ratio), points, min_ratio)
    }

    fn objective(&self, alpha: f64) -> Objective {
        Objective::ElasticNet { alpha, l1_ratio: self.l1_ratio }
    }

    fn data<'a>(
        &self,
        x: MatrixView<'a>,
        y: Targets<'_>,
        alphas: &[f64],
    ) -> Result<Data<'a>, Error> {
        alphas.iter().try_for_each(|&alpha| self.objective(alpha).check())?;
        check_factors(self.penalty_factors.as_deref(), x.ncols())?;
        Data::new(x, y, self.intercept)
    }

    fn solve(
        &self,
        x: MatrixView<'_>,
        y: Targets<'_>,
        alphas: &[f64],
        start: Option<&[f64]>,
        control: &Control,
    ) -> Result<Vec<Fit<LinearModel>>, Error> {
        let (control, data) = (control.start()?, self.data(x, y, alphas)?);
        let (factors, ridge) = (self.penalty_factors.as_deref(), Normal::new(&data, &control));
        let mut sparse =
            (self.l1_ratio > 0.0).then(|| Solver::new(&data, &control, start)).transpose()?;
        along_path(alphas, x.ncols(), &control.monitor(), |alpha, last| {
            let penalty = self.objective(alpha).penalty(factors, &data);
            let fit = match &mut sparse {
                Some(solver) => solver.fit(penalty)?,
                None => ridge.fit(penalty, last.or(start))?.0,
            };
            LinearModel::from_fit(fit, self.objective(alpha), factors, &data)
        })
    }
}
