//! Several targets that keep or drop each feature together.

mod net;

use dualfit_linear::{Design, Problem, Regulariser, Solution, Tradeoff, check_setting, geometric};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::{Certificate, Control, Error, Fit, Matrix, MatrixView, Penalty};
use net::GroupNet;

/// The multi-task elastic net, and at ρ = 1 the multi-task lasso. With wⱼ the coefficients of
/// feature j for all targets:
///
/// Primal: min ‖Y − XW − b‖²/(2n) + α Σⱼ (ρ‖wⱼ‖ + (1 − ρ)‖wⱼ‖²/2).
///
/// Dual: max (2⟨U, Y⟩ − ‖U‖²)/(2n) − Σⱼ (‖xⱼᵀU‖/n − αρ)₊²/(2α(1 − ρ)), with each column of U
/// summing to 0.
///
/// ```
/// use dualfit_regress::{Control, Matrix, MultiTask};
///
/// let x = Matrix::from_rows(&[[1.0, 0.1], [2.0, -0.2], [3.0, 0.0], [4.0, 0.1]])?;
/// let targets: [&[f64]; 2] = [&[2.0, 4.0, 6.0, 8.0], &[3.0, 2.0, 1.0, 0.0]];
/// let fit = MultiTask::lasso(0.1).fit(x.view(), &targets, None, &Control::default())?;
/// assert!(fit.model.coefficients().rows().all(|w| w.values()[1] == 0.0));
/// assert!(fit.model.certify(x.view(), &targets, None)?.reaches(1e-6));
/// # Ok::<(), dualfit_regress::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct MultiTask {
    alpha: f64,
    l1_ratio: f64,
    intercept: bool,
}

impl MultiTask {
    /// The elastic net with ρ = `l1_ratio` and intercepts.
    pub fn new(alpha: f64, l1_ratio: f64) -> Self {
        Self { alpha, l1_ratio, intercept: true }
    }

    /// The lasso with intercepts.
    pub fn lasso(alpha: f64) -> Self {
        Self::new(alpha, 1.0)
    }

    /// Sets whether there are intercepts.
    pub fn intercept(self, intercept: bool) -> Self {
        Self { intercept, ..self }
    }

    /// Fits the targets, each of which has a value for every row.
    pub fn fit(
        &self,
        x: MatrixView<'_>,
        targets: &[&[f64]],
        weights: Option<&[f64]>,
        control: &Control,
    ) -> Result<Fit<MultiTaskModel>, Error> {
        Ok(self.path(None, x, targets, weights, &[self.alpha], control)?.remove(0))
    }

    /// A fit at each α, in the order given. They are solved from the largest down, each from the
    /// last and the first from any `start`: coefficients with a row for each target.
    pub fn path(
        &self,
        start: Option<&Matrix>,
        x: MatrixView<'_>,
        targets: &[&[f64]],
        weights: Option<&[f64]>,
        alphas: &[f64],
        control: &Control,
    ) -> Result<Vec<Fit<MultiTaskModel>>, Error> {
        let (control, each) =
            (control.start()?, alphas.iter().map(|&alpha| Self { alpha, ..*self }));
        each.clone().try_for_each(Self::check)?;
        let start = start.map(|w| solution(w, x, &vec![0.0; w.nrows()])).transpose()?;
        let problem = self.problem(x, targets, weights, None)?;
        let start = start.map(|start| problem.recentred(start)).transpose()?;
        let tradeoffs = alphas.iter().map(|&alpha| Tradeoff::mean(problem.design(), alpha));
        let fits = problem.path(&tradeoffs.collect_vec(), start.as_ref(), &control)?;
        let present = |(settings, mut fit): (Self, Fit<Solution>)| {
            let Solution { coefficients, intercepts, .. } = std::mem::take(&mut fit.model);
            let coefficients = Matrix::dense(targets.len(), x.ncols(), coefficients)?;
            let model = Parts { coefficients, intercepts, settings }.try_into()?;
            Ok(fit.map(|_| model))
        };
        each.zip(fits).map(present).collect()
    }

    /// `points` values of α, falling geometrically from the least at which every coefficient is
    /// zero to `min_ratio` times that.
    pub fn alphas(
        &self,
        x: MatrixView<'_>,
        targets: &[&[f64]],
        weights: Option<&[f64]>,
        points: usize,
        min_ratio: f64,
    ) -> Result<Vec<f64>, Error> {
        let ratio = self.l1_ratio;
        check_setting("the L1 ratio of a path", ratio, ratio > 0.0, "above 0")?;
        let lasso = Self { l1_ratio: 1.0, ..*self }.problem(x, targets, weights, None)?;
        let (first, total) = (lasso.first_strength(1.0)?, lasso.design().total_weight());
        Ok(geometric(first.map_or(1.0, |first| first / total / ratio), points, min_ratio)?)
    }

    /// The problem, on all the columns that any `model` uses.
    fn problem<'a>(
        &self,
        x: MatrixView<'a>,
        targets: &[&'a [f64]],
        weights: Option<&[f64]>,
        model: Option<&Solution>,
    ) -> Result<Problem<'a>, Error> {
        let regulariser = match self.l1_ratio {
            0.0 => Regulariser::new(Penalty::L2),
            ratio => Regulariser::custom(GroupNet(ratio)),
        };
        let used = model.into_iter().flat_map(Solution::used);
        let design = Design::covering(x, weights, self.intercept, used)?;
        Ok(Problem::squares(design, targets)?.regulariser(regulariser)?)
    }

    fn check(self) -> Result<(), Error> {
        check_setting("alpha", self.alpha, self.alpha >= 0.0, "at least 0")?;
        Ok(Penalty::ElasticNet(self.l1_ratio).check()?)
    }
}

/// The functions whose coefficients are the rows of `w`, if those suit `x`.
fn solution(w: &Matrix, x: MatrixView<'_>, intercepts: &[f64]) -> Result<Solution, Error> {
    x.expect_features(w.ncols())?;
    let coefficients = w.to_dense().values().to_vec();
    Ok(Solution { coefficients, intercepts: intercepts.to_vec(), ..Solution::default() })
}

/// A fitted [`MultiTask`] regression.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Parts")]
pub struct MultiTaskModel(Parts);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Parts {
    coefficients: Matrix,
    intercepts: Vec<f64>,
    settings: MultiTask,
}

impl TryFrom<Parts> for MultiTaskModel {
    type Error = Error;

    fn try_from(parts: Parts) -> Result<Self, Error> {
        let Parts { coefficients, intercepts, settings } = &parts;
        settings.check()?;
        if coefficients.is_sparse()
            || intercepts.is_empty()
            || coefficients.nrows() != intercepts.len()
        {
            return Err(Error::Damaged("the coefficients do not match the targets"));
        } else if intercepts.iter().any(|&b| !b.is_finite() || (b != 0.0 && !settings.intercept)) {
            return Err(Error::Damaged("an intercept is not one that the settings allow"));
        }
        Ok(Self(parts))
    }
}

impl MultiTaskModel {
    /// The coefficients, dense, with a row for each target.
    pub fn coefficients(&self) -> &Matrix {
        &self.0.coefficients
    }

    /// The intercept of each target.
    pub fn intercepts(&self) -> &[f64] {
        &self.0.intercepts
    }

    /// The predictions, with a column for each target.
    pub fn predict(&self, x: MatrixView<'_>) -> Result<Matrix, Error> {
        x.expect_features(self.coefficients().ncols())?;
        Ok(dualfit_linear::scores(x, self.coefficients().values(), self.intercepts())?)
    }

    /// Recomputes the certificate from the model and the training data alone.
    pub fn certify(
        &self,
        x: MatrixView<'_>,
        targets: &[&[f64]],
        weights: Option<&[f64]>,
    ) -> Result<Certificate, Error> {
        let Parts { coefficients, intercepts, settings } = &self.0;
        let model = solution(coefficients, x, intercepts)?;
        let problem = settings.problem(x, targets, weights, Some(&model))?;
        Ok(problem.certify(Tradeoff::mean(problem.design(), settings.alpha), &model)?)
    }
}
