//! Least squares, with no penalty or with any of them.

use dualfit_linear::{Problem, fitting};

use crate::regression::{Objective, Regression};
use crate::{
    BasisPursuit, Cluster, Control, Error, Fit, LinearModel, MatrixView, Structure, Targets,
};

/// Ordinary least squares: the maximum-likelihood fit under Gaussian noise.
///
/// Primal: min ‖y − Xw − b‖². Dual: max 2uᵀy − ‖u‖² with Xᵀu = 0 and Σuᵢ = 0.
///
/// Where the columns are dependent and have no bounds, w is the minimiser of least norm.
#[derive(Debug, Clone, PartialEq)]
pub struct Ols(Regression);

/// Ridge regression: the most probable fit under Gaussian noise and a Gaussian prior on w.
///
/// Primal: min ‖y − Xw − b‖² + α‖w‖². Dual: max 2uᵀy − ‖u‖² − ‖Xᵀu‖²/α with Σuᵢ = 0.
#[derive(Debug, Clone, PartialEq)]
pub struct Ridge(pub(crate) Regression);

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
pub struct ElasticNet(Regression);

impl Default for Ols {
    fn default() -> Self {
        Self::new()
    }
}

impl Ols {
    /// Least squares with an intercept.
    pub fn new() -> Self {
        Self(Regression::new(Objective::LeastSquares { rank: None }))
    }
}

impl Ridge {
    /// Ridge with an intercept. At α = 0 it is [`Ols`].
    pub fn new(alpha: f64) -> Self {
        Self(Regression::new(Objective::Ridge { alpha, noise_variance: None }))
    }

    /// Ridge for noise of variance σ² and the prior wⱼ ~ N(0, τ²), which is α = σ²/τ².
    pub fn from_variances(noise: f64, prior: f64) -> Self {
        let (alpha, noise_variance) = (noise / prior, Some(noise));
        Self(Regression::new(Objective::Ridge { alpha, noise_variance }))
    }
}

impl ElasticNet {
    /// The elastic net with ρ = `l1_ratio` and an intercept.
    pub fn new(alpha: f64, l1_ratio: f64) -> Self {
        Self(Regression::new(Objective::ElasticNet { alpha, l1_ratio }))
    }

    /// The lasso with an intercept.
    pub fn lasso(alpha: f64) -> Self {
        Self::new(alpha, 1.0)
    }

    /// The lasso whose penalty is αΣ√|g|·‖w_g‖, over the groups g of its [structure](Self::structure).
    pub fn group_lasso(alpha: f64) -> Self {
        Self(Regression::new(Objective::GroupLasso { alpha }))
    }
}

/// Gives each of some settings the same methods.
macro_rules! share {
    ($($name:ident),+: $methods:tt) => { $(impl $name $methods)+ };
}

share!(Ols, Ridge, ElasticNet, BasisPursuit: {
    fitting!(Targets<'y> => LinearModel, 0.intercept);

    fn follow(
        &self, start: Option<&LinearModel>, x: MatrixView<'_>, y: Targets<'_>, alphas: Option<&[f64]>,
        control: &Control,
    ) -> Result<Vec<Fit<LinearModel>>, Error> {
        self.0.follow(start, x, y.into(), alphas, control)
    }
});

share!(Ols, Ridge, ElasticNet: {
    /// Sets the bounds, the groups and the columns that are not penalised.
    pub fn structure(self, structure: Structure) -> Self {
        Self(Regression { structure, ..self.0 })
    }

    /// Fits to rows that lie on a cluster, from a `start` if there is one.
    pub fn fit_on(
        &self, cluster: &dyn Cluster, start: Option<&LinearModel>, control: &Control,
    ) -> Result<Fit<LinearModel>, Error> {
        self.0.fit_on(cluster, start, control)
    }

    /// Fits each of several targets. They share the columns' products and their factor.
    pub fn fit_several(
        &self, x: MatrixView<'_>, targets: &[&[f64]], weights: Option<&[f64]>, control: &Control,
    ) -> Result<Vec<Fit<LinearModel>>, Error> {
        let (control, objective) = (control.start()?, &self.0.objective);
        let problems = objective.check().and_then(|()| self.0.each(x, targets, weights))?;
        let Some(first) = problems.first() else { return Ok(Vec::new()) };
        let fits = Problem::solve_each(&problems, objective.tradeoff(first.design()), &control)?;
        fits.into_iter().map(|fit| self.0.model(objective.clone(), fit)).collect()
    }
});

share!(Ridge, ElasticNet: {
    /// Multiplies the penalty on feature j by `factors[j]`; 0 leaves it unpenalised.
    pub fn penalty_factors(self, factors: Vec<f64>) -> Self {
        Self(Regression { factors: Some(factors), ..self.0 })
    }

    fitting! {
        /// `points` values of α for a path, falling geometrically to `min_ratio` times the first.
        /// That is the least α at which every penalised coefficient is zero. Where there is none,
        /// or the L2 term alone would shrink them a hundredfold there, it is the α that shrinks
        /// uncorrelated features to an eleventh.
        fn alphas ^ 1, Targets<'y> => LinearModel
    }

    fn first(&self, x: MatrixView<'_>, y: Targets<'_>) -> Result<Option<f64>, Error> {
        self.0.first(x, y.into())
    }
});
