use std::borrow::Borrow;

use dualfit_linear::{Kinked, Penalty, Structure, Unstructured, fitting};
use dualfit_matrix::{MatrixView, Targets};
use dualfit_opt_core::{Certificate, Control, Fit};
use serde::{Deserialize, Deserializer, Serialize};

use super::Plane;
use super::machine::Machine;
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
#[serde(bound = "S: Copy + Default")]
pub struct LinearSvr<S = Unstructured> {
    c: f64,
    epsilon: f64,
    intercept: bool,
    #[serde(default)]
    squared: bool,
    penalty: Option<Penalty>,
    #[serde(skip)]
    structure: S,
}

impl Default for LinearSvr {
    fn default() -> Self {
        let (penalty, structure) = (None, Unstructured);
        Self { c: 1.0, epsilon: 0.1, intercept: true, squared: false, penalty, structure }
    }
}

impl LinearSvr {
    /// C = 1 and ε = 0.1, with an intercept.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads a model's settings, and refuses any out of range.
    fn checked<'de, D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let settings = Self::deserialize(source)?;
        check_cost(settings.c)
            .and(check_epsilon(settings.epsilon))
            .map_err(serde::de::Error::custom)?;
        Ok(settings)
    }
}

impl<S: Borrow<Structure>> LinearSvr<S> {
    /// Sets C, the cost of the loss.
    pub fn c(self, c: f64) -> Self {
        Self { c, ..self }
    }

    /// Sets ε, the largest residual that costs nothing.
    pub fn epsilon(self, epsilon: f64) -> Self {
        Self { epsilon, ..self }
    }

    /// Sets whether the loss is squared.
    pub fn squared(self, squared: bool) -> Self {
        Self { squared, ..self }
    }

    /// Sets the penalty, in place of ½‖w‖².
    pub fn penalty(self, penalty: Penalty) -> Self {
        Self { penalty: Some(penalty).filter(|&penalty| penalty != Penalty::L2), ..self }
    }

    /// Sets the bounds, the groups and the columns that are not penalised.
    pub fn structure<T: Borrow<Structure>>(&self, structure: T) -> LinearSvr<T> {
        let Self { c, epsilon, intercept, squared, penalty, .. } = *self;
        LinearSvr { c, epsilon, intercept, squared, penalty, structure }
    }

    fitting!(Targets<'y> => LinearSvrModel, intercept);

    /// A fit for each of `cs`, as [the classifier's path](crate::LinearSvc::path) has.
    pub fn path<'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y>>,
        cs: &[f64],
        control: &Control,
    ) -> Result<Vec<Fit<LinearSvrModel>>, Error> {
        let fits = self.machine(x, y.into())?.path(None, cs, control)?;
        Ok(fits.into_iter().zip(cs).map(|(fit, &c)| self.model(fit, c)).collect())
    }

    /// `points` values of C for a path, chosen as [the classifier's](crate::LinearSvc::cs) are.
    pub fn cs<'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y>>,
        points: usize,
        min_ratio: f64,
    ) -> Result<Vec<f64>, Error> {
        self.machine(x, y.into())?.cs(points, min_ratio)
    }

    fn solve(
        &self,
        start: Option<&LinearSvrModel>,
        x: MatrixView<'_>,
        y: Targets<'_>,
        control: &Control,
    ) -> Result<Fit<LinearSvrModel>, Error> {
        let start = start.map(|start| std::slice::from_ref(&start.plane));
        Ok(self.model(self.machine(x, y)?.path(start, &[self.c], control)?.remove(0), self.c))
    }

    fn model(&self, fit: Fit<Vec<Plane>>, c: f64) -> Fit<LinearSvrModel> {
        let (settings, structure) =
            (self.structure(Unstructured).c(c), Some(self.structure.borrow().clone()));
        fit.map(|mut planes| LinearSvrModel {
            settings,
            plane: planes.remove(0),
            structure: structure.filter(|own| !own.is_empty()),
        })
    }

    fn machine<'a>(&'a self, x: MatrixView<'a>, y: Targets<'a>) -> Result<Machine<'a>, Error> {
        let loss = if self.squared { Kinked::squared_tube } else { Kinked::tube }(self.epsilon)?;
        let (targets, structure) = (vec![y.values.to_vec()], self.structure.borrow());
        Ok(Machine {
            loss,
            penalty: self.penalty,
            intercept: self.intercept,
            structure,
            x,
            targets,
            weights: y.weights,
        })
    }
}

/// A fitted [`LinearSvr`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LinearSvrModel {
    #[serde(deserialize_with = "LinearSvr::checked")]
    settings: LinearSvr,
    plane: Plane,
    structure: Option<Structure>,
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
        let settings = self.settings.structure(self.structure.clone().unwrap_or_default());
        settings.machine(x, y.into())?.certify(settings.c, std::slice::from_ref(&self.plane))
    }
}
