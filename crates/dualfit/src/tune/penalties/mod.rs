//! Tuning a penalty for each column at once, along the hypergradient.

mod cross;
mod division;

use dualfit_datasets::Fold;
use dualfit_linear::check_setting;
use dualfit_matrix::{MatrixView, Targets, vector};
use dualfit_opt_core::descent::{Curvature, Point};
use dualfit_opt_core::{Control, Fit, Progress, Status};
use dualfit_regress::{ElasticNet, LinearModel};

use crate::Error;
use cross::CrossValidation;
use division::Data;

/// The steps that L-BFGS remembers. Fits cost far more than its arithmetic, so it is generous.
const MEMORY: usize = 20;
/// The vectors as long as a row that the search holds beside those: a path's models, for the most part.
const VECTORS: usize = 80;
/// The most steps, where the control sets no limit.
const STEPS: usize = 500;
/// The descent ends once this many steps
const PATIENCE: usize = 3;
/// have together lowered the objective by less than this. It is a log-probability, so the data
/// cannot tell such points apart.
const GAIN: f64 = 0.01;
/// The folds' fits reach at least this gap, so that their errors differ by more than the solver's.
const FOLD_GAP: f64 = 1e-10;
/// An error below this share of the largest on the path is rounding, and is not worth lowering.
const ROUNDING: f64 = 1e-12;
/// No penalty moves further than this in its logarithm, which is some thirteen decades.
const REACH: f64 = 30.0;
/// The values of the shared α in each decade.
const PER_DECADE: i32 = 3;

/// An elastic net with a penalty αⱼ of its own for each column, chosen by cross-validation.
///
/// Inner problem: min ‖y − Xw − b‖²/(2n) + Σ αⱼ(ρ|wⱼ| + (1 − ρ)wⱼ²/2).
///
/// Outer problem: min (m/2) ln E + ‖θ‖²/(2 spread²) for αⱼ = α₀ exp θⱼ. E is the mean squared error
/// of the held-out rows, m is their weight, and α₀ is the best penalty that all columns could share.
/// The first term is the rows' negative log-likelihood. The second is a Gaussian prior, without
/// which many penalties would fit the folds' noise. The outer problem is not convex, and L-BFGS finds
/// a local minimum.
///
/// ```
/// use dualfit::datasets::Folds;
/// use dualfit::tune::Penalties;
/// use dualfit::{Control, Matrix};
///
/// let wave = |i: u32, k: f64| (f64::from(i * i) * k).sin();
/// let x = Matrix::from_rows(&Vec::from_iter((0..60).map(|i| [wave(i, 1.0), wave(i, 2.3)])))?;
/// let y = Vec::from_iter((0..60).map(|i| wave(i, 1.0) + wave(i, 0.7)));
/// let folds = Vec::from_iter(Folds::shuffled(60, 5, 0)?.iter());
///
/// let tuned = Penalties::default().fit(x.view(), &y, &folds, &Control::default())?;
/// assert!(tuned.alphas[0] < tuned.alphas[1] && tuned.fit.status.converged());
/// # Ok::<(), dualfit::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Penalties {
    /// ρ: 0, the default, is ridge and 1 is the lasso.
    pub l1_ratio: f64,
    /// Whether there is an intercept, as by default.
    pub intercept: bool,
    /// For each column, the number of the penalty that it shares, below the number of columns, or
    /// `None` if it has no penalty. By default each has its own.
    pub blocks: Option<Vec<Option<usize>>>,
    /// The prior's standard deviation of θ. The default is 0.5: much more suits a few blocks, but
    /// overfits where there are as many penalties as rows.
    pub spread: f64,
}

/// What a search of [`Penalties`] found.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct TunedPenalties {
    /// The model of all rows at these penalties, and its certificate.
    pub fit: Fit<LinearModel>,
    /// The penalty of each column.
    pub alphas: Vec<f64>,
    /// α₀.
    pub shared_alpha: f64,
    /// E at α₀, and then after each step.
    pub errors: Vec<f64>,
    /// [`Stationary`](Status::Stationary), or the limit that ended the descent.
    pub status: Status,
}

impl Default for Penalties {
    fn default() -> Self {
        Self { l1_ratio: 0.0, intercept: true, blocks: None, spread: 0.5 }
    }
}

impl Penalties {
    /// Chooses the penalties, and fits all rows with them. The control's iteration limit counts the
    /// steps of the descent. Its time limit holds for the search, and afresh for the last fit.
    pub fn fit<'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y>>,
        folds: &[Fold],
        control: &Control,
    ) -> Result<TunedPenalties, Error> {
        let (y, search) = (y.into(), control.start()?);
        self.check(x, y, &search)?;
        let data = Data { x: x.by_rows(), y, intercept: self.intercept };
        let inner = search.nested(Progress::SET_UP).gap(search.gap.min(FOLD_GAP));
        let mut cross = CrossValidation::new(data, folds, inner)?;

        let start = vec![0.0; x.ncols()];
        let grid = self.grid(&self.net(1.0, &start), x, y)?;
        let path = cross.path(&self.net(1.0, &start), &grid)?;
        let best = vector::argmax(&vector::scaled(-1.0, &path));
        let floor = (ROUNDING * vector::norm_max(&path)).max(f64::MIN_POSITIVE);
        let (shared_alpha, half_weight) = (grid[best], cross.held_out() / 2.0);

        let objective = |theta: &[f64], gradient: &mut [f64]| {
            let (error, slopes) = cross.slope(&self.net(shared_alpha, theta))?;
            vector::axpy(self.spread.powi(-2), theta, gradient);
            for (j, slope) in slopes.iter().enumerate() {
                if let Some(block) = self.block(j) {
                    gradient[block] += half_weight * slope / (error + floor);
                }
            }
            let prior = (vector::norm(theta) / self.spread).powi(2) / 2.0;
            Ok((half_weight * (error + floor).ln() + prior, error))
        };
        let (theta, errors, status) = descend(objective, start, &search)?;

        let net = self.net(shared_alpha, &theta);
        let fit = net.fit_with(x, y, &control.nested(Progress::SET_UP))?;
        let alphas = vector::scaled(shared_alpha, &self.factors(&theta));
        Ok(TunedPenalties { fit, alphas, shared_alpha, errors, status })
    }

    fn check(&self, x: MatrixView<'_>, y: Targets<'_>, control: &Control) -> Result<(), Error> {
        let (d, Self { spread, blocks, .. }) = (x.ncols(), self);
        y.check_finite(x.nrows())?;
        control.monitor().reserve("a penalty for each column", (2 * MEMORY + VECTORS) * d)?;
        let is_valid = *spread > 0.0 && spread.powi(-2).is_finite();
        check_setting("spread", *spread, is_valid, "a finite number above 0")
            .map_err(dualfit_regress::Error::from)?;
        match blocks {
            Some(all) if all.len() != d || all.iter().flatten().any(|&block| block >= d) => Err(
                Error::Tuning(format!("each of the {d} columns needs a block below {d}, or none")),
            ),
            _ => Ok(()),
        }
    }

    fn block(&self, column: usize) -> Option<usize> {
        self.blocks.as_ref().map_or(Some(column), |blocks| blocks[column])
    }

    /// θ has as many entries as there are columns. Those that number no block stay at 0.
    fn factors(&self, theta: &[f64]) -> Vec<f64> {
        (0..theta.len()).map(|j| self.block(j).map_or(0.0, |block| theta[block].exp())).collect()
    }

    fn net(&self, alpha: f64, theta: &[f64]) -> ElasticNet {
        let net = ElasticNet::new(alpha, self.l1_ratio).intercept(self.intercept);
        net.penalty_factors(self.factors(theta))
    }

    /// The candidates for α₀, in decades about the start of a path. Above that an L1 term leaves no
    /// coefficient, but ridge on many columns may want more.
    fn grid(&self, net: &ElasticNet, x: MatrixView<'_>, y: Targets<'_>) -> Result<Vec<f64>, Error> {
        let (first, [above, below]) =
            (net.alphas(x, y, 1, 0.5)?[0], if self.l1_ratio == 0.0 { [2, 6] } else { [0, 3] });
        let value = |k| first * 10f64.powf(-f64::from(k) / f64::from(PER_DECADE));
        Ok((-above * PER_DECADE..=below * PER_DECADE).map(value).collect())
    }
}

/// L-BFGS on an `objective` that gives its value and the error, and adds up its gradient. The result
/// is the last point, the errors on the way to it, and why it is the last.
fn descend(
    mut objective: impl FnMut(&[f64], &mut [f64]) -> Result<(f64, f64), Error>,
    start: Vec<f64>,
    control: &Control,
) -> Result<(Vec<f64>, Vec<f64>, Status), Error> {
    let control = control.clone().iteration_limit(control.iteration_limit.unwrap_or(STEPS));
    let mut gradient = vec![0.0; start.len()];
    let (value, error) = objective(&start, &mut gradient)?;
    let (mut here, mut curvature) = (Point { x: start, value, gradient }, Curvature::new(MEMORY));
    let (mut values, mut errors) = (vec![value], vec![error]);
    let status = loop {
        let steps = values.len() - 1;
        if steps >= PATIENCE && values[steps - PATIENCE] - here.value < GAIN {
            break Status::Stationary;
        }
        let progress = Progress { iteration: steps, primal: here.value, relative_gap: None };
        if let Some(status) = control.interrupt(progress) {
            break status;
        }
        // The line search steps back from an infinite value.
        let mut last = Ok(f64::NAN);
        let trial = |theta: &[f64], gradient: &mut [f64]| {
            if last.is_err() || vector::norm_max(theta) > REACH {
                return f64::INFINITY;
            }
            let found = objective(theta, gradient);
            let value = found.as_ref().map_or(f64::INFINITY, |found| found.0);
            last = found.map(|found| found.1);
            value
        };
        match (here.search(trial, &curvature.direction(&here.gradient)), last) {
            (_, Err(error)) => break error.stopped().ok_or(error)?.into(),
            (None, _) => break Status::Stationary,
            (Some(next), Ok(error)) => {
                curvature.learn(&here, &next);
                values.push(next.value);
                errors.push(error);
                here = next;
            }
        }
    };
    Ok((here.x, errors, status))
}
