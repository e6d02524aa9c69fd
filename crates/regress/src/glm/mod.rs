//! Poisson, gamma, Tweedie, Huber and quantile regression.

mod loss;
mod scale;

use dualfit_linear::fitting;
use serde::{Deserialize, Serialize};

pub use loss::{GlmLoss, Observations};

use crate::regression::{Objective, Regression};
use crate::{
    Certificate, Cluster, Control, Error, Fit, LinearModel, MatrixView, Penalty, Structure,
};

/// A linear model of counts, amounts, a robust centre or a quantile.
///
/// Primal: min (1/n) Σ ℓ(yᵢ, xᵢᵀw + b) + α·g(w), for a [`GlmLoss`] ℓ and a [`Penalty`] g.
///
/// ```
/// use dualfit_regress::{Glm, GlmLoss, Matrix, Observations, Penalty};
///
/// let x = Matrix::from_rows(&[[0.0], [0.0], [1.0], [1.0]])?;
/// let claims = Observations::exposed(&[1.0, 3.0, 8.0, 4.0], &[10.0, 30.0, 20.0, 20.0]);
/// let fit = Glm::new(GlmLoss::Poisson).penalty(Penalty::None).fit(x.view(), claims)?;
/// assert!((fit.model.coefficients()[0] - 3f64.ln()).abs() < 1e-6);
/// # Ok::<(), dualfit_regress::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Glm(Regression);

impl Glm {
    /// α = 1, the L2 penalty and an intercept.
    pub fn new(loss: GlmLoss) -> Self {
        let (penalty, multipliers) = (Penalty::L2, Vec::new());
        Self(Regression::new(Objective::Glm {
            alpha: 1.0,
            loss,
            penalty,
            scale: None,
            multipliers,
        }))
    }

    /// Sets α, the weight of the penalty.
    pub fn alpha(self, alpha: f64) -> Self {
        Self(Regression { objective: self.0.objective.at(alpha), ..self.0 })
    }

    /// Sets the penalty.
    pub fn penalty(mut self, penalty: Penalty) -> Self {
        if let Objective::Glm { penalty: own, .. } = &mut self.0.objective {
            *own = penalty;
        }
        self
    }

    /// Sets the bounds, the groups and the columns that are not penalised.
    pub fn structure(self, structure: Structure) -> Self {
        Self(Regression { structure, ..self.0 })
    }

    fitting!(Observations<'y> => GlmModel, 0.intercept);

    fitting! {
        /// `points` values of α for a path, chosen as [the elastic net's](crate::ElasticNet::alphas) are.
        fn alphas ^ 1, Observations<'y> => GlmModel
    }

    /// Fits to rows that lie on a cluster, from a `start` if there is one. It takes the losses
    /// with a log link.
    pub fn fit_on(
        &self,
        cluster: &dyn Cluster,
        start: Option<&GlmModel>,
        control: &Control,
    ) -> Result<Fit<GlmModel>, Error> {
        Ok(self.0.fit_on(cluster, start.map(|start| &start.0), control)?.map(GlmModel))
    }

    fn first(&self, x: MatrixView<'_>, y: Observations<'_>) -> Result<Option<f64>, Error> {
        self.0.first(x, y)
    }

    fn follow(
        &self,
        start: Option<&GlmModel>,
        x: MatrixView<'_>,
        y: Observations<'_>,
        alphas: Option<&[f64]>,
        control: &Control,
    ) -> Result<Vec<Fit<GlmModel>>, Error> {
        let fits = self.0.follow(start.map(|start| &start.0), x, y, alphas, control)?;
        Ok(fits.into_iter().map(|fit| fit.map(GlmModel)).collect())
    }
}

/// A fitted [`Glm`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "LinearModel")]
pub struct GlmModel(pub(crate) LinearModel);

impl TryFrom<LinearModel> for GlmModel {
    type Error = Error;

    fn try_from(model: LinearModel) -> Result<Self, Error> {
        let is_scaled = |loss| matches!(loss, GlmLoss::ScaledHuber { .. });
        if !matches!(model.0.objective, Objective::Glm { loss, scale, .. } if scale.is_some() == is_scaled(loss))
        {
            return Err(Error::Damaged("it is no generalised linear model"));
        }
        // Stating the problem of one row checks the loss's parameters.
        let row = MatrixView::row_major(1, 0, &[])?;
        Regression::new(model.0.objective.clone()).problem(row, (&[1.0]).into(), Vec::new())?;
        Ok(Self(model))
    }
}

impl GlmModel {
    /// w.
    pub fn coefficients(&self) -> &[f64] {
        self.0.coefficients()
    }

    /// b, which is 0 for a model without an intercept.
    pub fn intercept(&self) -> f64 {
        self.0.intercept()
    }

    /// The loss that it was fitted with.
    pub fn loss(&self) -> GlmLoss {
        let Objective::Glm { loss, .. } = self.0.0.objective else { unreachable!("it is checked") };
        loss
    }

    /// The σ of [`GlmLoss::ScaledHuber`].
    pub fn scale(&self) -> Option<f64> {
        if let Objective::Glm { scale, .. } = self.0.0.objective { scale } else { None }
    }

    /// The prediction for each row: under a log link the mean at an exposure of 1.
    pub fn predict(&self, x: MatrixView<'_>) -> Result<Vec<f64>, Error> {
        let mean = if self.loss().has_log_link() { f64::exp } else { std::convert::identity };
        Ok(self.0.predict(x)?.into_iter().map(mean).collect())
    }

    /// Recomputes the certificate from the model and the training data alone.
    pub fn certify<'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Observations<'y>>,
    ) -> Result<Certificate, Error> {
        let (y, objective) = (y.into(), &self.0.0.objective);
        let (problem, solution) = self.0.examine(x, y, false)?;
        match self.scale() {
            Some(_) => objective.certify_scaled(&problem, y.targets, &solution, None),
            None => Ok(problem.certify(objective.tradeoff(problem.design()), &solution)?),
        }
    }
}
