use dualfit_matrix::{MatrixView, Targets};
use dualfit_opt_core::{Certificate, Control, Fit};
use serde::{Deserialize, Deserializer, Serialize};

use super::{Plane, PlaneLoss, Problem};
use crate::Error;
use crate::error::{check_cost, check_epsilon};

/// Linear support vector regression.
///
/// Primal: min ½‖w‖² + C Σ max(0, |yᵢ − wᵀxᵢ − b| − ε). The intercept is not penalised.
/// Dual: max yᵀβ − ε‖β‖₁ − ½‖Σ βᵢxᵢ‖² with Σβᵢ = 0 and |βᵢ| ≤ C.
///
/// ```
/// use dualfit_svm::{LinearSvr, Matrix};
///
/// // The flattest line that passes within ε of y = 2x.
/// let x = Matrix::from_rows(&[[0.0], [1.0], [2.0]])?;
/// let fit = LinearSvr::new().c(100.0).epsilon(0.5).fit(x.view(), &[0.0, 2.0, 4.0])?;
/// assert!((fit.model.coefficients()[0] - 1.5).abs() < 1e-3);
/// # Ok::<(), dualfit_svm::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct LinearSvr {
    c: f64,
    epsilon: f64,
    intercept: bool,
}

impl Default for LinearSvr {
    fn default() -> Self {
        Self { c: 1.0, epsilon: 0.1, intercept: true }
    }
}

impl LinearSvr {
    /// C = 1 and ε = 0.1, with an intercept.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets C, the cost of the loss.
    pub fn c(self, c: f64) -> Self {
        Self { c, ..self }
    }

    /// Sets ε, the largest residual that costs nothing.
    pub fn epsilon(self, epsilon: f64) -> Self {
        Self { epsilon, ..self }
    }

    /// Sets whether there is an intercept.
    pub fn intercept(self, intercept: bool) -> Self {
        Self { intercept, ..self }
    }

    /// Fits to the default gap.
    pub fn fit<'a>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'a>>,
    ) -> Result<Fit<LinearSvrModel>, Error> {
        self.fit_with(x, y, &Control::default())
    }

    /// Fits under a [`Control`].
    pub fn fit_with<'a>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'a>>,
        control: &Control,
    ) -> Result<Fit<LinearSvrModel>, Error> {
        let fit = self.with_problem(x, y.into(), &|problem| problem.solve(None, control))?;
        Ok(fit.map(|plane| LinearSvrModel { settings: *self, plane }))
    }

    /// Fits from an earlier model with the same features. Its settings and rows may have been
    /// others.
    pub fn resume<'a>(
        &self,
        start: &LinearSvrModel,
        x: MatrixView<'_>,
        y: impl Into<Targets<'a>>,
        control: &Control,
    ) -> Result<Fit<LinearSvrModel>, Error> {
        let fit =
            self.with_problem(x, y.into(), &|problem| problem.resume(&start.plane, control))?;
        Ok(fit.map(|plane| LinearSvrModel { settings: *self, plane }))
    }

    fn check(&self) -> Result<(), Error> {
        check_cost(self.c).and(check_epsilon(self.epsilon))
    }

    /// Reads a model's settings, and refuses any out of range.
    fn checked<'de, D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let settings = Self::deserialize(source)?;
        settings.check().map_err(serde::de::Error::custom)?;
        Ok(settings)
    }

    fn with_problem<T>(
        &self,
        x: MatrixView<'_>,
        y: Targets<'_>,
        work: &dyn Fn(Problem<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.check()?;
        y.check_finite(x.nrows())?;
        let costs: Vec<f64> = (0..x.nrows()).map(|i| self.c * y.weight(i)).collect();
        let (loss, intercept) = (PlaneLoss::Tube(self.epsilon), self.intercept);
        work(Problem::new(&x.by_rows(), y.values, &costs, loss, intercept))
    }
}

/// A fitted [`LinearSvr`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LinearSvrModel {
    #[serde(deserialize_with = "LinearSvr::checked")]
    settings: LinearSvr,
    plane: Plane,
}

impl LinearSvrModel {
    /// The fitted function, with its multipliers.
    pub fn plane(&self) -> &Plane {
        &self.plane
    }

    /// w.
    pub fn coefficients(&self) -> &[f64] {
        self.plane.coefficients()
    }

    /// b.
    pub fn intercept(&self) -> f64 {
        self.plane.intercept()
    }

    /// f(x) on each row.
    pub fn predict(&self, x: MatrixView<'_>) -> Result<Vec<f64>, Error> {
        self.plane.decision(x)
    }

    /// Recomputes the certificate from the model and its training data.
    pub fn certify<'a>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'a>>,
    ) -> Result<Certificate, Error> {
        self.settings.with_problem(x, y.into(), &|problem| problem.certify(&self.plane))
    }
}
