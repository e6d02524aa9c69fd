use std::borrow::Borrow;

use dualfit_linear::{Kinked, Penalty, Structure, Unstructured, fitting};
use dualfit_matrix::{Classes, Label, Matrix, MatrixView, Targets};
use dualfit_opt_core::{Certificate, Control, Fit};
use serde::{Deserialize, Serialize};

use super::Plane;
use super::machine::Machine;
use crate::Error;
use crate::error::check_cost;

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

    /// A fit for each of `cs`, in the order given. They are solved from the smallest C up, each from
    /// the last.
    pub fn path<'y, L: Label + 'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y, L>>,
        cs: &[f64],
        control: &Control,
    ) -> Result<Vec<Fit<LinearSvcModel<L>>>, Error> {
        self.follow(None, x, y.into(), cs, control)
    }

    /// `points` values of C for a [`path`](Self::path), rising evenly in the logarithm from one at
    /// which the penalty keeps the coefficients at or near zero. That is `min_ratio` times the last.
    pub fn cs<'y, L: Label + 'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y, L>>,
        points: usize,
        min_ratio: f64,
    ) -> Result<Vec<f64>, Error> {
        let y = y.into();
        self.machine(x, y, &Classes::of(y, x.nrows())?)?.cs(points, min_ratio)
    }

    fn solve<L: Label>(
        &self,
        start: Option<&LinearSvcModel<L>>,
        x: MatrixView<'_>,
        y: Targets<'_, L>,
        control: &Control,
    ) -> Result<Fit<LinearSvcModel<L>>, Error> {
        Ok(self.follow(start, x, y, &[self.c], control)?.remove(0))
    }

    fn follow<L: Label>(
        &self,
        start: Option<&LinearSvcModel<L>>,
        x: MatrixView<'_>,
        y: Targets<'_, L>,
        cs: &[f64],
        control: &Control,
    ) -> Result<Vec<Fit<LinearSvcModel<L>>>, Error> {
        let classes = Classes::of(y, x.nrows())?;
        if start.is_some_and(|start| start.classes != classes) {
            return Err(Error::OtherClasses);
        }
        let fits = self.machine(x, y, &classes)?.path(
            start.map(|start| &start.planes[..]),
            cs,
            control,
        )?;
        let (plain, structure) = (
            self.structure(Unstructured),
            Some(self.structure.borrow()).filter(|own| !own.is_empty()),
        );
        let model = |planes, c| LinearSvcModel {
            settings: plain.c(c),
            classes: classes.clone(),
            planes,
            structure: structure.cloned(),
        };
        Ok(fits.into_iter().zip(cs).map(|(fit, &c)| fit.map(|planes| model(planes, c))).collect())
    }

    fn machine<'a, L: Label>(
        &'a self,
        x: MatrixView<'a>,
        y: Targets<'a, L>,
        classes: &Classes<L>,
    ) -> Result<Machine<'a>, Error> {
        let (indices, first) = (classes.encode(y, x.nrows())?, classes.len() - classes.outputs());
        let signs =
            |class: usize| indices.iter().map(|&y| if y == class { 1.0 } else { -1.0 }).collect();
        let loss = if self.loss == Loss::Hinge { Kinked::HINGE } else { Kinked::SQUARED_HINGE };
        let (targets, structure) =
            ((first..classes.len()).map(signs).collect(), self.structure.borrow());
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

/// A fitted [`LinearSvc`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked<L>", bound(deserialize = "L: Label + Deserialize<'de>"))]
pub struct LinearSvcModel<L> {
    settings: LinearSvc,
    classes: Classes<L>,
    planes: Vec<Plane>,
    structure: Option<Structure>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "L: Label + Deserialize<'de>"))]
struct Unchecked<L> {
    settings: LinearSvc,
    classes: Classes<L>,
    planes: Vec<Plane>,
    structure: Option<Structure>,
}

impl<L: Label> TryFrom<Unchecked<L>> for LinearSvcModel<L> {
    type Error = Error;

    fn try_from(model: Unchecked<L>) -> Result<Self, Error> {
        let Unchecked { settings, classes, planes, structure } = model;
        check_cost(settings.c)?;
        let shape = |plane: &Plane| (plane.coefficients().len(), plane.multipliers().len());
        if planes.len() != classes.outputs() || planes.iter().any(|p| shape(p) != shape(&planes[0]))
        {
            return Err(Error::Damaged("its planes do not match its classes or one another"));
        }
        Ok(Self { settings, classes, planes, structure })
    }
}

impl<L: Label> LinearSvcModel<L> {
    /// The classes, sorted.
    pub fn classes(&self) -> &[L] {
        &self.classes
    }

    /// One plane for two classes, positive towards the later; otherwise one per class.
    pub fn planes(&self) -> &[Plane] {
        &self.planes
    }

    /// w of each plane.
    pub fn coefficients(&self) -> Vec<&[f64]> {
        self.planes.iter().map(Plane::coefficients).collect()
    }

    /// b of each plane.
    pub fn intercepts(&self) -> Vec<f64> {
        self.planes.iter().map(Plane::intercept).collect()
    }

    /// f(x), in a column per plane.
    pub fn decision(&self, x: MatrixView<'_>) -> Result<Matrix, Error> {
        let columns =
            self.planes.iter().map(|plane| plane.decision(x)).collect::<Result<Vec<_>, _>>()?;
        let values = (0..x.nrows()).flat_map(|i| columns.iter().map(move |column| column[i]));
        Ok(Matrix::dense(x.nrows(), columns.len(), values.collect())?)
    }

    /// The class with the largest decision value. A tie goes to the first.
    pub fn predict(&self, x: MatrixView<'_>) -> Result<Vec<L>, Error> {
        Ok(self.classes.highest(&self.decision(x)?))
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
        let settings = self.settings.structure(self.structure.clone().unwrap_or_default());
        settings.machine(x, y.into(), &self.classes)?.certify(settings.c, &self.planes)
    }
}
