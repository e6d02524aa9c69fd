use std::borrow::Borrow;
use std::slice::from_ref;

use dualfit_linear::{Kinked, fitting};
use dualfit_matrix::{MatrixView, Targets};
use serde::{Deserialize, Deserializer, Serialize};

use super::machine::Machine;
use crate::error::{check_cost, check_epsilon};
use crate::{Certificate, Control, Error, Fit, Penalty, Plane, Structure, Unstructured};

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
        let checked = check_cost(settings.c).and(check_epsilon(settings.epsilon));
        checked.map(|()| settings).map_err(serde::de::Error::custom)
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

    fitting! {
        /// `points` values of C for a path, chosen as [the classifier's](crate::LinearSvc::cs) are.
        fn cs ^ -1, Targets<'y> => LinearSvrModel
    }

    fn first(&self, x: MatrixView<'_>, y: Targets<'_>) -> Result<Option<f64>, Error> {
        self.machine(x, y)?.first()
    }

    fn follow(
        &self,
        start: Option<&LinearSvrModel>,
        x: MatrixView<'_>,
        y: Targets<'_>,
        cs: Option<&[f64]>,
        control: &Control,
    ) -> Result<Vec<Fit<LinearSvrModel>>, Error> {
        let (start, cs) = (start.map(|own| own.plane.clone()), cs.unwrap_or(from_ref(&self.c)));
        let model = |(fit, &c): (Fit<Vec<Plane>>, _)| {
            let structure = Some(self.structure.borrow().clone()).filter(|own| !own.is_empty());
            let settings = self.structure(Unstructured).c(c);
            fit.map(|mut planes| LinearSvrModel { settings, plane: planes.remove(0), structure })
        };
        let fits = self.machine(x, y)?.path(start.as_slice(), cs, control)?;
        Ok(fits.into_iter().zip(cs).map(model).collect())
    }

    fn machine<'a>(&'a self, x: MatrixView<'a>, y: Targets<'a>) -> Result<Machine<'a>, Error> {
        let Self { epsilon, squared, penalty, intercept, .. } = *self;
        let loss = if squared { Kinked::squared_tube(epsilon)? } else { Kinked::tube(epsilon)? };
        let (targets, structure) = (vec![y.values.to_vec()], self.structure.borrow());
        Ok(Machine { loss, penalty, intercept, structure, x, targets, weights: y.weights })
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
        settings.machine(x, y.into())?.certify(settings.c, from_ref(&self.plane))
    }
}
