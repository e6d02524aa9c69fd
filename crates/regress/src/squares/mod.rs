//! Least squares and ridge regression.

mod dual;
pub(crate) mod factor;
pub(crate) mod inverse;
mod leave_one_out;
mod posterior;
pub(crate) mod qr;
pub(crate) mod refine;
mod summary;
pub(crate) mod table;

use dualfit_matrix::{MatrixView, Targets, vector};
use dualfit_opt_core::{Control, Fit};

use self::inverse::Normal;
pub use self::leave_one_out::LeaveOneOut;
pub use self::posterior::Posterior;
pub use self::summary::{Estimate, Interval, Summary, Term};
use crate::data::Data;
use crate::features::Features;
use crate::model::Objective;
use crate::path::{along_path, geometric};
use crate::penalty::check_factors;
use crate::{Error, LinearModel};

/// A path of ridge starts at this many times the columns' mean sum of squares.
pub(crate) const PATH_START: f64 = 10.0;

/// Ordinary least squares: the maximum-likelihood fit under Gaussian noise.
///
/// Primal: min ‖y − Xw − b‖². Dual: max 2uᵀy − ‖u‖² with Xᵀu = 0 and Σuᵢ = 0.
///
/// Where the columns are dependent, w is the minimiser of least norm.
#[derive(Debug, Clone, PartialEq)]
pub struct Ols(Ridge);

impl Default for Ols {
    fn default() -> Self {
        Self::new()
    }
}

impl Ols {
    /// Least squares with an intercept.
    pub fn new() -> Self {
        Self(Ridge::new(0.0))
    }

    /// Sets whether there is an intercept.
    pub fn intercept(self, intercept: bool) -> Self {
        Self(self.0.intercept(intercept))
    }

    /// Fits under the default [`Control`].
    pub fn fit<'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y>>,
    ) -> Result<Fit<LinearModel>, Error> {
        self.0.fit(x, y)
    }

    /// Fits.
    pub fn fit_with<'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y>>,
        control: &Control,
    ) -> Result<Fit<LinearModel>, Error> {
        self.0.fit_with(x, y, control)
    }

    /// Fits from an earlier model, which helps on a problem too large to factorise. With
    /// dependent columns the answer is then the minimiser nearest to that model.
    pub fn resume<'y>(
        &self,
        start: &LinearModel,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y>>,
        control: &Control,
    ) -> Result<Fit<LinearModel>, Error> {
        self.0.resume(start, x, y, control)
    }
}

/// Ridge regression: the most probable fit under Gaussian noise and a Gaussian prior on w.
///
/// Primal: min ‖y − Xw − b‖² + α‖w‖². Dual: max 2uᵀy − ‖u‖² − ‖Xᵀu‖²/α with Σuᵢ = 0.
#[derive(Debug, Clone, PartialEq)]
pub struct Ridge {
    alpha: f64,
    noise_variance: Option<f64>,
    penalty_factors: Option<Vec<f64>>,
    intercept: bool,
}

impl Ridge {
    /// Ridge with an intercept. At α = 0 it is [`Ols`].
    pub fn new(alpha: f64) -> Self {
        Self { alpha, noise_variance: None, penalty_factors: None, intercept: true }
    }

    /// Ridge for noise of variance σ² and the prior wⱼ ~ N(0, τ²), which is α = σ²/τ².
    pub fn from_variances(noise: f64, prior: f64) -> Self {
        Self { noise_variance: Some(noise), ..Self::new(noise / prior) }
    }

    /// Sets whether there is an intercept.
    pub fn intercept(self, intercept: bool) -> Self {
        Self { intercept, ..self }
    }

    /// Gives feature j the penalty α · `factors[j]`.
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

    /// Fits from an earlier model, which helps on a problem too large to factorise.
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

    /// Fits at each of `alphas`, in place of this α, and returns the fits in the same order.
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
    /// The first is ten times the columns' mean sum of squares, which shrinks uncorrelated
    /// features to an eleventh.
    pub fn alphas<'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y>>,
        points: usize,
        min_ratio: f64,
    ) -> Result<Vec<f64>, Error> {
        let norms = self.data(x, y.into())?.norms;
        geometric(PATH_START * vector::dot(&norms, &norms) / x.ncols() as f64, points, min_ratio)
    }

    fn data<'a>(&self, x: MatrixView<'a>, y: Targets<'_>) -> Result<Data<'a>, Error> {
        check_factors(self.penalty_factors.as_deref(), x.ncols())?;
        Data::on(Features::of(x), x, y, self.intercept, self.penalty_factors.as_deref())
    }

    fn solve(
        &self,
        x: MatrixView<'_>,
        y: Targets<'_>,
        alphas: &[f64],
        start: Option<&[f64]>,
        control: &Control,
    ) -> Result<Vec<Fit<LinearModel>>, Error> {
        let (control, data) = (control.start()?, self.data(x, y)?);
        let ridge = |alpha: f64| Objective::Ridge { alpha, noise_variance: self.noise_variance };
        alphas.iter().try_for_each(|&alpha| ridge(alpha).check())?;
        let objective =
            |alpha| if alpha > 0.0 { ridge(alpha) } else { Objective::LeastSquares { rank: None } };
        let (factors, normal) = (self.penalty_factors.as_deref(), Normal::new(&data, &control));
        along_path(&data, alphas, objective, (factors, start), &control, |penalty, last| {
            normal.fit(penalty, Some(last))
        })
    }
}
