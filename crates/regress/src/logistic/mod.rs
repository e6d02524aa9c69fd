//! Logistic regression, for two classes and as a softmax for more.

mod certificate;
mod design;
mod dual_ascent;
mod hessian;
mod hypergradient;
mod model;
mod preconditioner;
mod problem;
mod proximal;
mod quadratic;
mod quasi_newton;
mod rounding;
mod separation;
mod stop;
mod summary;
mod unpenalised;

use dualfit_matrix::vector::norm_max;
use dualfit_matrix::{Classes, Label, MatrixView, Targets};
use dualfit_opt_core::{Control, Fit, Status};
use serde::{Deserialize, Serialize};

pub use model::{LogisticHypergradient, LogisticModel};
use preconditioner::Preconditioner;
use problem::Problem;
pub use separation::Separation;
pub use summary::LogisticSummary;

use crate::Error;
use crate::features::Features;
use crate::path::{RIDGE_LIKE, geometric};

/// The penalty ρ‖w‖₁ + (1 − ρ)‖w‖²/2 of a [`Logistic`] regression.
#[derive(Debug, Clone, Copy, PartialEq, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Penalty {
    /// ρ = 0.
    #[default]
    L2,
    /// ρ = 1, which sets coefficients to exactly zero.
    L1,
    /// The given ρ, from 0 to 1.
    ElasticNet(f64),
    /// Maximum likelihood; C plays no part. Separated classes are an [`Error::Separated`].
    None,
}

/// Logistic regression. Above two classes it is the softmax, with a linear function per class.
///
/// Primal: min ρ‖w‖₁ + (1 − ρ)‖w‖²/2 + C Σ log-loss, with the intercept unpenalised.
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
pub struct Logistic {
    c: f64,
    penalty: Penalty,
    intercept: bool,
}

impl Default for Logistic {
    fn default() -> Self {
        Self { c: 1.0, penalty: Penalty::L2, intercept: true }
    }
}

impl Logistic {
    /// C = 1, the L2 penalty and an intercept.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets C, the weight of the loss against the penalty.
    pub fn c(self, c: f64) -> Self {
        Self { c, ..self }
    }

    /// Sets the penalty.
    pub fn penalty(self, penalty: Penalty) -> Self {
        Self { penalty, ..self }
    }

    /// Sets whether to fit an intercept.
    pub fn intercept(self, intercept: bool) -> Self {
        Self { intercept, ..self }
    }

    /// Fits to the default gap.
    pub fn fit<'t, L: Label + 't>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'t, L>>,
    ) -> Result<Fit<LogisticModel<L>>, Error> {
        self.fit_with(x, y, &Control::default())
    }

    /// Fits under a [`Control`]. Its observer sees the solver's running estimate of the gap.
    pub fn fit_with<'t, L: Label + 't>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'t, L>>,
        control: &Control,
    ) -> Result<Fit<LogisticModel<L>>, Error> {
        Ok(self.fit_each(None, x, y.into(), &[self.c], control)?.remove(0))
    }

    /// Fits from an earlier model with the same features and classes, and any settings.
    pub fn resume<'t, L: Label + 't>(
        &self,
        from: &LogisticModel<L>,
        x: MatrixView<'_>,
        y: impl Into<Targets<'t, L>>,
        control: &Control,
    ) -> Result<Fit<LogisticModel<L>>, Error> {
        x.expect_features(from.coefficients().ncols())?;
        Ok(self.fit_each(Some(from), x, y.into(), &[self.c], control)?.remove(0))
    }

    /// A fit for each of `cs`, in the order given. They are solved from the smallest C up, each from
    /// the last.
    pub fn path<'t, L: Label + 't>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'t, L>>,
        cs: &[f64],
        control: &Control,
    ) -> Result<Vec<Fit<LogisticModel<L>>>, Error> {
        self.fit_each(None, x, y.into(), cs, control)
    }

    /// `points` values of C for a [`path`](Self::path), rising evenly in the logarithm; the first is
    /// `min_ratio` times the last. Under an L1 term the first is the largest C that leaves every
    /// coefficient at zero. Without one, or where the L2 term alone would shrink the coefficients a
    /// hundredfold there, it is where the loss and the L2 term curve equally on average.
    pub fn cs<'t, L: Label + 't>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'t, L>>,
        points: usize,
        min_ratio: f64,
    ) -> Result<Vec<f64>, Error> {
        let first = first_c(&self.c(1.0).problem(x, y.into(), &Control::default())?.1);
        Ok(geometric(1.0, points, min_ratio)?.into_iter().map(|share| first / share).collect())
    }

    fn fit_each<L: Label>(
        &self,
        from: Option<&LogisticModel<L>>,
        x: MatrixView<'_>,
        y: Targets<'_, L>,
        cs: &[f64],
        control: &Control,
    ) -> Result<Vec<Fit<LogisticModel<L>>>, Error> {
        let control = control.start()?;
        cs.iter().try_for_each(|&c| self.c(c).check())?;
        let (classes, mut problem) = self.problem(x, y, &control)?;
        if from.is_some_and(|from| from.classes() != &*classes) {
            return Err(Error::OtherClasses);
        }
        // A model is made from one more row than it keeps.
        problem.features.reserve(cs.len() * classes.outputs() + 1, &problem.monitor)?;
        let from = from.map(|from| from.theta(&problem));
        let fits = solve_path(self, &mut problem, from, cs, &control)?;
        let finish = |(fit, &c): (Fit<Vec<f64>>, &f64)| {
            let model = LogisticModel::new(classes.clone(), &problem, &fit.model, self.c(c))?;
            Ok(fit.map(|_| model))
        };
        fits.into_iter().zip(cs).map(finish).collect()
    }

    fn problem<'a, L: Label>(
        &self,
        x: MatrixView<'a>,
        y: Targets<'_, L>,
        control: &Control,
    ) -> Result<(Classes<L>, Problem<'a>), Error> {
        /// The vectors as long as θ that a solver holds beyond what its data justify.
        const VECTORS: usize = 20;
        self.check()?;
        let classes = Classes::of(y, x.nrows())?;
        let (features, monitor) = (Features::of(x), control.monitor());
        let values = (VECTORS * features.count() + 4 * x.nrows()).saturating_mul(classes.outputs());
        monitor.reserve("logistic regression", values.saturating_sub(4 * x.stored()))?;
        let indices = classes.encode(y, x.nrows())?;
        let problem = Problem::new(self, features, x, indices, y.weights, classes.len(), monitor)?;
        Ok((classes, problem))
    }

    fn check(&self) -> Result<(), Error> {
        Error::check_setting("c", self.c, self.c > 0.0, "a finite number above 0")?;
        let rho = self.weights().1;
        Error::check_setting("the L1 ratio", rho, (0.0..=1.0).contains(&rho), "from 0 to 1")
    }

    /// The weights of the loss, the L1 term and the L2 term.
    fn weights(&self) -> (f64, f64, f64) {
        match self.penalty {
            Penalty::L2 => (self.c, 0.0, 1.0),
            Penalty::L1 => (self.c, 1.0, 0.0),
            Penalty::ElasticNet(rho) => (self.c, rho, 1.0 - rho),
            Penalty::None => (1.0, 0.0, 0.0),
        }
    }
}

fn solve_path(
    settings: &Logistic,
    problem: &mut Problem,
    from: Option<Vec<f64>>,
    cs: &[f64],
    control: &Control,
) -> Result<Vec<Fit<Vec<f64>>>, Error> {
    let mut order: Vec<usize> = (0..cs.len()).collect();
    order.sort_by(|&a, &b| cs[a].total_cmp(&cs[b]));
    let columns = (problem.l1 > 0.0).then(|| problem.x.view().transpose().to_matrix());
    let (mut preconditioner, mut fits) = (Preconditioner::default(), vec![None; cs.len()]);
    let mut last: Option<usize> = None;
    for at in order {
        let before = std::mem::replace(&mut problem.c, settings.c(cs[at]).weights().0);
        let previous: Option<&Fit<Vec<f64>>> = last.and_then(|last| fits[last].as_ref());
        let fit = match previous {
            Some(fit) if matches!(fit.status, Status::TimeLimit | Status::Cancelled) => {
                let certificate =
                    certificate::carried(problem, &fit.model, before, &fit.certificate);
                Fit { certificate, iterations: 0, ..fit.clone() }
            }
            _ => {
                let start = start(problem, previous.map(|fit| &fit.model[..]).or(from.as_deref()));
                match &columns {
                    Some(columns) => proximal::solve(problem, start, columns, control),
                    None if problem.l2 == 0.0 => unpenalised::solve(problem, start, control),
                    None => quasi_newton::solve(problem, start, &mut preconditioner, control),
                }?
            }
        };
        (fits[at], last) = (Some(fit), Some(at));
    }
    Ok(fits.into_iter().flatten().collect())
}

/// An earlier model, unless it is worse than no coefficients at all.
fn start(problem: &Problem, earlier: Option<&[f64]>) -> Vec<f64> {
    let earlier = earlier.map(|earlier| {
        let mut theta = problem.to_shifted(earlier);
        if !problem.intercept {
            theta[problem.coefficients()..].fill(0.0);
        }
        problem.balance(&mut theta);
        theta
    });
    let better = |theta: &Vec<f64>| problem.objective(theta) < problem.null_loss().1;
    earlier.filter(better).unwrap_or_else(|| problem.null_model())
}

/// Where a path begins, for a problem with C = 1.
fn first_c(problem: &Problem) -> f64 {
    let (at, m) = (problem.smooth(&problem.null_model()), problem.coefficients());
    let enters = problem.l1 / norm_max(&at.gradient[..m]);
    let even = || {
        let (design, curvatures) = (problem.design(), problem.curvatures(&at.probabilities));
        let (sums, squares) =
            (design.pull_back(&curvatures), design.pull_back_squares(&curvatures));
        let centring = |e: usize| sums[e] * sums[e] / sums[m + e % problem.outputs()];
        let spread = |e: usize| squares[e] - if problem.intercept { centring(e) } else { 0.0 };
        let count = problem.features.width * problem.outputs();
        problem.l2 * count as f64 / (0..m).map(spread).sum::<f64>()
    };
    let even = if problem.l2 > 0.0 { even() } else { 0.0 };
    let c = if RIDGE_LIKE * enters >= even { enters } else { even };
    // Where no column says anything about the classes, every C gives the same model.
    if c > 0.0 && c.is_finite() { c } else { 1.0 }
}
