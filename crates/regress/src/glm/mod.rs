//! Poisson, gamma, Tweedie, Huber and quantile regression.

mod loss;
mod scale;

use dualfit_linear::{Penalty, Structure, fitting};
use dualfit_matrix::{MatrixView, Targets};
use dualfit_opt_core::{Certificate, Control, Fit};
use serde::{Deserialize, Serialize};

pub use loss::{GlmLoss, Observations};

use crate::regression::{Objective, Regression};
use crate::{Error, LinearModel};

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
pub struct Glm {
    loss: GlmLoss,
    alpha: f64,
    penalty: Penalty,
    structure: Structure,
    intercept: bool,
}

impl Glm {
    /// α = 1, the L2 penalty and an intercept.
    pub fn new(loss: GlmLoss) -> Self {
        Self {
            loss,
            alpha: 1.0,
            penalty: Penalty::L2,
            structure: Structure::new(),
            intercept: true,
        }
    }

    /// Sets α, the weight of the penalty.
    pub fn alpha(self, alpha: f64) -> Self {
        Self { alpha, ..self }
    }

    /// Sets the penalty.
    pub fn penalty(self, penalty: Penalty) -> Self {
        Self { penalty, ..self }
    }

    /// Sets the bounds, the groups and the columns that are not penalised.
    pub fn structure(self, structure: Structure) -> Self {
        Self { structure, ..self }
    }

    fitting!(Observations<'y> => GlmModel, intercept);

    /// Fits at each of `alphas`, in place of this α, and returns the fits in the same order.
    pub fn path<'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Observations<'y>>,
        alphas: &[f64],
        control: &Control,
    ) -> Result<Vec<Fit<GlmModel>>, Error> {
        self.follow(None, x, y.into(), alphas, control)
    }

    /// `points` values of α for a path, chosen as [the elastic net's](crate::ElasticNet::alphas) are.
    pub fn alphas<'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Observations<'y>>,
        points: usize,
        min_ratio: f64,
    ) -> Result<Vec<f64>, Error> {
        self.regression().alphas(x, y.into(), points, min_ratio)
    }

    fn regression(&self) -> Regression {
        let Self { loss, alpha, penalty, structure, intercept } = self.clone();
        let objective =
            Objective::Glm { alpha, loss, penalty, scale: None, multipliers: Vec::new() };
        Regression { objective, factors: None, structure, intercept }
    }

    fn solve(
        &self,
        start: Option<&GlmModel>,
        x: MatrixView<'_>,
        y: Observations<'_>,
        control: &Control,
    ) -> Result<Fit<GlmModel>, Error> {
        Ok(self.follow(start, x, y, &[self.alpha], control)?.remove(0))
    }

    fn follow(
        &self,
        start: Option<&GlmModel>,
        x: MatrixView<'_>,
        y: Observations<'_>,
        alphas: &[f64],
        control: &Control,
    ) -> Result<Vec<Fit<GlmModel>>, Error> {
        let (start, control) = (start.map(|start| &start.0), control.start()?);
        let scaled = |epsilon: f64, alpha: f64| {
            scale::fit(self.clone().alpha(alpha).regression(), epsilon, start, x, y, &control)
        };
        let fits = match self.loss {
            GlmLoss::ScaledHuber { epsilon } => {
                alphas.iter().map(|&alpha| scaled(epsilon, alpha)).collect()
            }
            _ => self.regression().path(start, x, y, alphas, &control),
        }?;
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
        match model.0.objective {
            Objective::Glm { loss, scale, .. }
                if scale.is_some() == matches!(loss, GlmLoss::ScaledHuber { .. }) =>
            {
                loss.check(scale).map(|()| Self(model))
            }
            _ => Err(Error::Damaged("it is no generalised linear model")),
        }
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
        let scores = self.0.predict(x)?;
        Ok(if self.loss().has_log_link() {
            scores.into_iter().map(f64::exp).collect()
        } else {
            scores
        })
    }

    /// Recomputes the certificate from the model and the training data alone.
    pub fn certify<'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Observations<'y>>,
    ) -> Result<Certificate, Error> {
        match (self.loss(), self.scale(), y.into()) {
            (GlmLoss::ScaledHuber { epsilon }, Some(scale), y) => {
                self.0.examine(x, y, false, |problem, design, solution| {
                    let tradeoff = self.0.0.objective.tradeoff(design);
                    if !solution.multipliers.is_empty() {
                        Targets::from(&solution.multipliers).check(x.nrows())?;
                    }
                    scale::certify(problem, design, tradeoff, (solution, epsilon, scale), None)
                })
            }
            (.., y) => self.0.certify_observed(x, y),
        }
    }
}
