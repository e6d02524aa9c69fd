use std::borrow::Borrow;

use dualfit_linear::{Kinked, fitting};
use dualfit_matrix::{Classes, Label, Matrix, MatrixView, Targets};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::machine::Machine;
use crate::error::check_cost;
use crate::{Certificate, Control, Error, Fit, Penalty, Plane, Structure, Unstructured};

/// What a [`LinearSvc`] charges for a row with margin m = yf(x).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Loss {
    /// max(0, 1 − m).
    #[default]
    Hinge,
    /// max(0, 1 − m)².
    SquaredHinge,
}

/// Linear soft-margin classifier, one class against the rest above two.
///
/// Primal: min ½‖w‖² + C Σ loss(yᵢ(wᵀxᵢ + b)). The intercept is not penalised.
/// Dual: max Σαᵢ − ½‖Σ αᵢyᵢxᵢ‖² with Σαᵢyᵢ = 0 and 0 ≤ αᵢ ≤ C; the squared hinge has no upper
/// bound, and subtracts Σαᵢ²/(4C).
///
/// ```
/// use dualfit_svm::{LinearSvc, Matrix};
///
/// let x = Matrix::from_rows(&[[0.0], [1.0], [3.0], [4.0]])?;
/// let fit = LinearSvc::new().c(10.0).fit(x.view(), &["low", "low", "up", "up"])?;
/// let plane = &fit.model.planes()[0];
/// assert!((plane.coefficients()[0] - 1.0).abs() < 1e-3);
/// assert!((plane.intercept() + 2.0).abs() < 1e-3);
/// assert!(fit.certificate.reaches(1e-6));
/// # Ok::<(), dualfit_svm::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(bound = "S: Copy + Default")]
pub struct LinearSvc<S = Unstructured> {
    c: f64,
    loss: Loss,
    intercept: bool,
    penalty: Option<Penalty>,
    #[serde(skip)]
    structure: S,
}

impl Default for LinearSvc {
    fn default() -> Self {
        Self { c: 1.0, loss: Loss::Hinge, intercept: true, penalty: None, structure: Unstructured }
    }
}

impl LinearSvc {
    /// The hinge loss with C = 1 and an intercept.
    pub fn new() -> Self {
        Self::default()
    }
}

impl<S: Borrow<Structure>> LinearSvc<S> {
    /// Sets C, the cost of the loss.
    pub fn c(self, c: f64) -> Self {
        Self { c, ..self }
    }

    /// Sets the loss.
    pub fn loss(self, loss: Loss) -> Self {
        Self { loss, ..self }
    }

    /// Sets the penalty, in place of ½‖w‖².
    pub fn penalty(self, penalty: Penalty) -> Self {
        Self { penalty: Some(penalty).filter(|&penalty| penalty != Penalty::L2), ..self }
    }

    /// Sets the bounds, the groups and the columns that are not penalised.
    pub fn structure<T: Borrow<Structure>>(&self, structure: T) -> LinearSvc<T> {
        let Self { c, loss, intercept, penalty, .. } = *self;
        LinearSvc { c, loss, intercept, penalty, structure }
    }

    fitting!(Targets<'y, L> => LinearSvcModel<L>, intercept, L);

    fitting! {
        /// `points` values of C for a [`path`](Self::path), rising evenly in the logarithm from one at
        /// which the penalty keeps the coefficients at or near zero. That is `min_ratio` times the last.
        fn cs ^ -1, Targets<'y, L> => LinearSvcModel<L>, L
    }

    fn first<L: Label>(&self, x: MatrixView<'_>, y: Targets<'_, L>) -> Result<Option<f64>, Error> {
        self.machine(x, y, &Classes::of(y, x.nrows())?)?.first()
    }

    fn follow<L: Label>(
        &self,
        start: Option<&LinearSvcModel<L>>,
        x: MatrixView<'_>,
        y: Targets<'_, L>,
        cs: Option<&[f64]>,
        control: &Control,
    ) -> Result<Vec<Fit<LinearSvcModel<L>>>, Error> {
        let classes = Classes::of(y, x.nrows())?;
        let cs = cs.unwrap_or(std::slice::from_ref(&self.c));
        if start.is_some_and(|start| start.0.classes != classes) {
            return Err(Error::OtherClasses);
        }
        let fits = self.machine(x, y, &classes)?.path(
            start.map_or(&[], |own| own.planes()),
            cs,
            control,
        )?;
        let model = |(fit, &c): (Fit<_>, _)| {
            let (settings, classes) = (self.structure(Unstructured).c(c), classes.clone());
            let structure = Some(self.structure.borrow().clone()).filter(|own| !own.is_empty());
            fit.map(|planes| LinearSvcModel(Parts { settings, classes, planes, structure }))
        };
        Ok(fits.into_iter().zip(cs).map(model).collect())
    }

    fn machine<'a, L: Label>(
        &'a self,
        x: MatrixView<'a>,
        y: Targets<'a, L>,
        classes: &Classes<L>,
    ) -> Result<Machine<'a>, Error> {
        let (indices, &Self { penalty, intercept, .. }) = (classes.encode(y, x.nrows())?, self);
        let signs = |class| indices.iter().map(|&y| if y == class { 1.0 } else { -1.0 }).collect();
        let targets = (classes.len() - classes.outputs()..classes.len()).map(signs).collect();
        let loss = if self.loss == Loss::Hinge { Kinked::HINGE } else { Kinked::SQUARED_HINGE };
        let (structure, weights) = (self.structure.borrow(), y.weights);
        Ok(Machine { loss, penalty, intercept, structure, x, targets, weights })
    }
}

/// A fitted [`LinearSvc`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Parts<L>", bound(deserialize = "L: Label + Deserialize<'de>"))]
pub struct LinearSvcModel<L>(Parts<L>);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(bound(deserialize = "L: Label + Deserialize<'de>"))]
struct Parts<L> {
    settings: LinearSvc,
    classes: Classes<L>,
    planes: Vec<Plane>,
    structure: Option<Structure>,
}

impl<L: Label> TryFrom<Parts<L>> for LinearSvcModel<L> {
    type Error = Error;

    fn try_from(parts: Parts<L>) -> Result<Self, Error> {
        check_cost(parts.settings.c)?;
        let mut shapes =
            parts.planes.iter().map(|p| (p.coefficients().len(), p.multipliers().len()));
        if parts.planes.len() != parts.classes.outputs() || !shapes.all_equal() {
            return Err(Error::Damaged("its planes do not match its classes or one another"));
        }
        Ok(Self(parts))
    }
}

impl<L: Label> LinearSvcModel<L> {
    /// The classes, sorted.
    pub fn classes(&self) -> &[L] {
        &self.0.classes
    }

    /// One plane for two classes, positive towards the later; otherwise one per class.
    pub fn planes(&self) -> &[Plane] {
        &self.0.planes
    }

    /// w of each plane.
    pub fn coefficients(&self) -> Vec<&[f64]> {
        self.0.planes.iter().map(Plane::coefficients).collect()
    }

    /// b of each plane.
    pub fn intercepts(&self) -> Vec<f64> {
        self.0.planes.iter().map(Plane::intercept).collect()
    }

    /// f(x), in a column per plane.
    pub fn decision(&self, x: MatrixView<'_>) -> Result<Matrix, Error> {
        let columns: Vec<_> = self.planes().iter().map(|plane| plane.decision(x)).try_collect()?;
        let values = (0..x.nrows()).flat_map(|i| columns.iter().map(move |column| column[i]));
        Ok(Matrix::dense(x.nrows(), columns.len(), values.collect())?)
    }

    /// The class with the largest decision value. A tie goes to the first.
    pub fn predict(&self, x: MatrixView<'_>) -> Result<Vec<L>, Error> {
        Ok(self.0.classes.highest(&self.decision(x)?))
    }

    /// Recomputes the certificate from the model and its training data.
    pub fn certify<'a>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'a, L>>,
    ) -> Result<Certificate, Error>
    where
        L: 'a,
    {
        let settings = self.0.settings.structure(self.0.structure.clone().unwrap_or_default());
        settings.machine(x, y.into(), &self.0.classes)?.certify(settings.c, &self.0.planes)
    }
}
