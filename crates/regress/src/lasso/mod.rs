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
use crate::features::Features;
use crate::model::Objective;
use crate::path::{RIDGE_LIKE, along_path, geometric};
use crate::penalty::check_factors;
use crate::residual::{Point, Residual};
use crate::squares::PATH_START;
use crate::squares::inverse::Normal;
use crate::squares::refine::minimiser;
use crate::{Error, LinearModel};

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
    /// The first is the least α at which every penalised coefficient is zero. Where the L2 term
    /// alone would shrink them a hundredfold there, it is where [ridge](crate::Ridge::alphas) starts.
    pub fn alphas<'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y>>,
        points: usize,
        min_ratio: f64,
    ) -> Result<Vec<f64>, Error> {
        let data = self.data(x, y.into(), &[1.0])?;
        let d = data.x.ncols();
        let factor = |j: usize| data.factors.as_ref().map_or(1.0, |factors| factors[j]);
        let (free, mut w) =
            ((0..d).filter(|&j| factor(j) == 0.0).collect::<Vec<_>>(), vec![0.0; d]);
        if !free.is_empty() {
            let best = minimiser(&data.select(&free)?, 0.0, &Control::default())?;
            free.iter().zip(best.coefficients()).for_each(|(&j, &value)| w[j] = value);
        }
        let g = Residual::new(&data, &Point::new(&data, &w)).evidence.correlations;
        let penalised = || (0..d).filter(|&j| factor(j) > 0.0);
        let pull = penalised().map(|j| g[j].abs() / factor(j)).fold(0.0, f64::max);
        let squares: f64 = penalised().map(|j| data.norms[j].powi(2) / factor(j)).sum();
        // The values of nα at which the first feature enters, and at which the L2 term curves as
        // much as the loss does on average.
        let enters = pull / self.l1_ratio;
        let even = squares / (x.ncols() - free.len()) as f64 / (1.0 - self.l1_ratio);
        let first = if enters > RIDGE_LIKE * even { PATH_START * even } else { enters };
        geometric(first / data.total, points, min_ratio)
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
        let (control, data) = (control.start()?, self.data(x, y, alphas)?);
        let (factors, ridge) = (self.penalty_factors.as_deref(), Normal::new(&data, &control));
        let (mut sparse, objective) = (None, |alpha| self.objective(alpha));
        along_path(&data, alphas, objective, (factors, start), &control, |penalty, last| {
            let solver = match &mut sparse {
                Some(solver) => solver,
                None if self.l1_ratio == 0.0 => return ridge.fit(penalty, Some(last)),
                None => sparse.insert(Solver::new(&data, &control, Some(last))?),
            };
            Ok((solver.fit(penalty)?, None))
        })
    }
}
