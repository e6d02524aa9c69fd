use dualfit_matrix::{Classes, Label, Matrix, MatrixView, RowMatrix, Targets};
use dualfit_opt_core::{Certificate, Control, Fit};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::rows::repack;
use super::{Plane, PlaneLoss, Problem};
use crate::Error;
use crate::error::check_cost;

/// Classes with fewer stored values than this to read are fitted sooner than a thread wakes.
const TASK: usize = 1 << 13;

/// What a [`LinearSvc`] charges for a row with margin m = yf(x).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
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
pub struct LinearSvc {
    c: f64,
    loss: Loss,
    intercept: bool,
}

impl Default for LinearSvc {
    fn default() -> Self {
        Self { c: 1.0, loss: Loss::Hinge, intercept: true }
    }
}

impl LinearSvc {
    /// The hinge loss with C = 1 and an intercept.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets C, the cost of the loss.
    pub fn c(self, c: f64) -> Self {
        Self { c, ..self }
    }

    /// Sets the loss.
    pub fn loss(self, loss: Loss) -> Self {
        Self { loss, ..self }
    }

    /// Sets whether there is an intercept.
    pub fn intercept(self, intercept: bool) -> Self {
        Self { intercept, ..self }
    }

    /// Fits to the default gap.
    pub fn fit<'a, L: Label + 'a>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'a, L>>,
    ) -> Result<Fit<LinearSvcModel<L>>, Error> {
        self.fit_with(x, y, &Control::default())
    }

    /// Fits under a [`Control`].
    pub fn fit_with<'a, L: Label + 'a>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'a, L>>,
        control: &Control,
    ) -> Result<Fit<LinearSvcModel<L>>, Error> {
        self.train(None, x, y.into(), control)
    }

    /// Fits from an earlier model with the same classes and features. Its settings and rows may
    /// have been others.
    pub fn resume<'a, L: Label + 'a>(
        &self,
        start: &LinearSvcModel<L>,
        x: MatrixView<'_>,
        y: impl Into<Targets<'a, L>>,
        control: &Control,
    ) -> Result<Fit<LinearSvcModel<L>>, Error> {
        self.train(Some(start), x, y.into(), control)
    }

    fn train<L: Label>(
        &self,
        start: Option<&LinearSvcModel<L>>,
        x: MatrixView<'_>,
        y: Targets<'_, L>,
        control: &Control,
    ) -> Result<Fit<LinearSvcModel<L>>, Error> {
        let classes = Classes::of(y, x.nrows())?;
        if start.is_some_and(|start| start.classes != classes) {
            return Err(Error::OtherClasses);
        }
        let indices = classes.encode(y, x.nrows())?;
        let y = Targets { values: &indices, weights: y.weights };
        let fit =
            self.solve(start.map(|start| &start.planes[..]), x, y, classes.outputs(), control)?;
        Ok(fit.map(|planes| LinearSvcModel { settings: *self, classes, planes }))
    }

    fn solve(
        &self,
        start: Option<&[Plane]>,
        x: MatrixView<'_>,
        y: Targets<'_, usize>,
        count: usize,
        control: &Control,
    ) -> Result<Fit<Vec<Plane>>, Error> {
        let control = control.start()?;
        let x = repack(x, control.memory);
        // The problems that run side by side share the memory, by a rule that ignores the threads.
        let control = control.clone().memory(control.memory / count.min(8));
        let fits = self.each_problem(&x, y, count, |k, problem| match start {
            Some(planes) => problem.resume(&planes[k], &control),
            None => problem.solve(None, &control),
        })?;
        Ok(fits.into_iter().collect())
    }

    /// Calls `work` on the problem of each of `count` planes.
    fn each_problem<T: Send>(
        &self,
        x: &RowMatrix<'_>,
        y: Targets<'_, usize>,
        count: usize,
        work: impl Fn(usize, Problem<'_>) -> Result<T, Error> + Sync,
    ) -> Result<Vec<T>, Error> {
        check_cost(self.c)?;
        let costs: Vec<f64> = (0..x.nrows()).map(|i| self.c * y.weight(i)).collect();
        let loss = match self.loss {
            Loss::Hinge => PlaneLoss::Hinge,
            Loss::SquaredHinge => PlaneLoss::SquaredHinge,
        };
        let one = |k: usize| {
            let positive = if count == 1 { 1 } else { k };
            let signs: Vec<f64> =
                y.values.iter().map(|&y| if y == positive { 1.0 } else { -1.0 }).collect();
            work(k, Problem::new(x, &signs, &costs, loss, self.intercept))
        };
        if count == 1 || x.values().len() < TASK {
            (0..count).map(one).collect()
        } else {
            (0..count).into_par_iter().map(one).collect::<Vec<_>>().into_iter().collect()
        }
    }
}

/// A fitted [`LinearSvc`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked<L>", bound(deserialize = "L: Label + Deserialize<'de>"))]
pub struct LinearSvcModel<L> {
    settings: LinearSvc,
    classes: Classes<L>,
    planes: Vec<Plane>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "L: Label + Deserialize<'de>"))]
struct Unchecked<L> {
    settings: LinearSvc,
    classes: Classes<L>,
    planes: Vec<Plane>,
}

impl<L: Label> TryFrom<Unchecked<L>> for LinearSvcModel<L> {
    type Error = Error;

    fn try_from(Unchecked { settings, classes, planes }: Unchecked<L>) -> Result<Self, Error> {
        check_cost(settings.c)?;
        let shape = |plane: &Plane| (plane.coefficients().len(), plane.multipliers().len());
        if planes.len() != classes.outputs() || planes.iter().any(|p| shape(p) != shape(&planes[0]))
        {
            return Err(Error::Damaged("its planes do not match its classes or one another"));
        }
        Ok(Self { settings, classes, planes })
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
        let y = y.into();
        let indices = self.classes.encode(y, x.nrows())?;
        let y = Targets { values: &indices, weights: y.weights };
        let certify = |k: usize, problem: Problem<'_>| problem.certify(&self.planes[k]);
        Ok(Certificate::combine(self.settings.each_problem(
            &x.by_rows(),
            y,
            self.classes.outputs(),
            certify,
        )?))
    }
}
