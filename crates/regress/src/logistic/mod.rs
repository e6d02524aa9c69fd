//! Logistic regression, for two classes and as a softmax for more.

mod model;

use std::borrow::Borrow;

use dualfit_linear::{
    Cluster, Design, Likelihood, Problem, Regulariser, Spread, Tradeoff, check_setting, fitting,
};
use dualfit_matrix::Classes;
use itertools::{Itertools, izip};
use serde::{Deserialize, Serialize};

pub use model::{LogisticHypergradient, LogisticModel};

use crate::{Control, Error, Fit, Label, MatrixView, Penalty, Structure, Targets, Unstructured};

/// Logistic regression. Above two classes it is the softmax, with a linear function per class.
///
/// Primal: min ρ‖w‖₁ + (1 − ρ)‖w‖²/2 + C Σ log-loss, with the intercept unpenalised. With no
/// [`Penalty`] C plays no part, and separated classes are an [`Error::Separated`].
///
/// Dual, over a distribution qᵢ per row: max C Σ entropy(qᵢ) − Σ (|vⱼ| − ρ)₊²/(2(1 − ρ)) for
/// v = C Xᵀ(Q − Y), subject to Σ qᵢ = Σ yᵢ.
///
/// ```
/// use dualfit_regress::{Logistic, Matrix, Penalty};
///
/// let x = Matrix::from_rows(&[[0.0, 0.3], [1.0, 0.1], [2.0, 0.2], [3.0, 0.2]])?;
/// let fit = Logistic::new().c(10.0).penalty(Penalty::L1).fit(x.view(), &["no", "no", "yes", "yes"])?;
/// assert!(fit.certificate.reaches(1e-6));
/// assert_eq!(fit.model.predict(x.view())?, ["no", "no", "yes", "yes"]);
/// assert_eq!(fit.model.coefficients().values()[1], 0.0);
/// # Ok::<(), dualfit_regress::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(bound = "S: Copy + Default")]
pub struct Logistic<S = Unstructured> {
    c: f64,
    penalty: Penalty,
    intercept: bool,
    #[serde(skip)]
    structure: S,
}

impl Default for Logistic {
    fn default() -> Self {
        Self { c: 1.0, penalty: Penalty::L2, intercept: true, structure: Unstructured }
    }
}

impl Logistic {
    /// C = 1, the L2 penalty and an intercept.
    pub fn new() -> Self {
        Self::default()
    }
}

impl<S: Borrow<Structure>> Logistic<S> {
    /// Sets C, the weight of the loss against the penalty.
    pub fn c(self, c: f64) -> Self {
        Self { c, ..self }
    }

    /// Sets the penalty.
    pub fn penalty(self, penalty: Penalty) -> Self {
        Self { penalty, ..self }
    }

    /// Sets the bounds, the groups and the columns that are not penalised. Above two classes they
    /// hold for every class, and a group spans them all.
    pub fn structure<T: Borrow<Structure>>(&self, structure: T) -> Logistic<T> {
        Logistic { c: self.c, penalty: self.penalty, intercept: self.intercept, structure }
    }

    fitting!(Targets<'y, L> => LogisticModel<L>, intercept, L);

    fitting! {
        /// `points` values of C for a [`path`](Self::path), rising evenly in the logarithm; the first is
        /// `min_ratio` times the last. Under an L1 term the first is the largest C that leaves every
        /// coefficient at zero. Without one, or where the L2 term alone would shrink the coefficients a
        /// hundredfold there, it is where the loss and the L2 term curve equally on average.
        fn cs ^ -1, Targets<'y, L> => LogisticModel<L>, L
    }

    /// Fits to rows that lie on a cluster, from a `start` if there is one. Their targets number the
    /// `classes` from 0 in sorted order, and each class has to have some weight.
    pub fn fit_on<L: Label>(
        &self,
        cluster: &dyn Cluster,
        classes: &[L],
        start: Option<&LogisticModel<L>>,
        control: &Control,
    ) -> Result<Fit<LogisticModel<L>>, Error> {
        let (tradeoff, classes) = (self.tradeoff()?, Classes::of(classes.into(), classes.len())?);
        if start.is_some_and(|start| start.classes() != &*classes) {
            return Err(Error::OtherClasses);
        }
        let (structure, likelihood) = (self.structure.borrow(), Likelihood::Classes(classes.len()));
        let regulariser = Regulariser::new(self.penalty).structure(structure);
        let problem = Spread { likelihood, intercept: self.intercept, regulariser };
        let fit = problem.solve(
            cluster,
            |_| tradeoff,
            start.map(LogisticModel::solution).as_ref(),
            control,
        )?;
        self.structure(Unstructured).model(classes, structure, fit)
    }

    fn first<L: Label>(&self, x: MatrixView<'_>, y: Targets<'_, L>) -> Result<Option<f64>, Error> {
        Ok(self.problem(x, y, &Classes::of(y, x.nrows())?, Vec::new())?.first_strength(1.0)?)
    }

    fn follow<L: Label>(
        &self,
        start: Option<&LogisticModel<L>>,
        x: MatrixView<'_>,
        y: Targets<'_, L>,
        cs: Option<&[f64]>,
        control: &Control,
    ) -> Result<Vec<Fit<LogisticModel<L>>>, Error> {
        let each = cs
            .unwrap_or(&[self.c])
            .iter()
            .map(|&c| self.structure(Unstructured).c(c))
            .collect_vec();
        let tradeoffs: Vec<_> = each.iter().map(Logistic::tradeoff).try_collect()?;
        let from = start.map(|start| start.solution_for(x)).transpose()?;
        let classes = Classes::of(y, x.nrows())?;
        if start.is_some_and(|start| start.classes() != &*classes) {
            return Err(Error::OtherClasses);
        }
        let fits =
            self.problem(x, y, &classes, Vec::new())?.path(&tradeoffs, from.as_ref(), control)?;
        izip!(each, fits)
            .map(|(own, fit)| own.model(classes.clone(), self.structure.borrow(), fit))
            .collect()
    }

    fn tradeoff(&self) -> Result<Tradeoff, Error> {
        check_setting("c", self.c, self.c > 0.0, "a finite number above 0")
            .and(self.penalty.check())?;
        Ok(Tradeoff::cost(if self.penalty == Penalty::None { 1.0 } else { self.c }))
    }

    /// The problem of some data, with the `used` columns even if they are empty.
    fn problem<'a, L: Label>(
        &self,
        x: MatrixView<'a>,
        y: Targets<'_, L>,
        classes: &Classes<L>,
        used: Vec<usize>,
    ) -> Result<Problem<'a>, Error> {
        let (structure, indices) = (self.structure.borrow(), classes.encode(y, x.nrows())?);
        let design =
            Design::covering(x, y.weights, self.intercept, structure.bounded().chain(used))?;
        let regulariser = Regulariser::new(self.penalty).structure(structure);
        Ok(Problem::classes(design, &indices, classes.len())?.regulariser(regulariser)?)
    }
}
