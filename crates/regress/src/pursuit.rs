//! Basis pursuit, as the limit of the lasso.
//!
//! Below some penalty the lasso's support and signs no longer change. Least squares on that
//! support then meets the targets, and the lasso's residual over its penalty solves the dual.

use dualfit_matrix::{MatrixView, Targets, compensated, vector};
use dualfit_opt_core::{Certificate, Control, Fit, Kkt, Status};

use crate::data::Data;
use crate::features::Features;
use crate::lasso::{Solver, support};
use crate::model::Objective;
use crate::penalty::{Penalty, ROUNDING};
use crate::residual::{Point, Residual};
use crate::squares::refine::minimiser;
use crate::{Error, LinearModel};

/// The largest miss that counts as meeting the targets, as a share of their largest distance from
/// their mean.
const FEASIBLE: f64 = 1e-9;
/// The penalty falls tenfold this many times, which takes it past what `f64` targets resolve.
const STAGES: usize = 18;
/// The lasso is solved to this share of the gap, since its error passes into the dual point.
const INNER_GAP: f64 = 1e-2;
/// An atom that explains less than this share of the targets is one that the limit sends to zero.
const VANISHING: f64 = 1e-13;
/// Objectives that agree to this share differ by their charges for rounding alone, and the later
/// point is the sparser.
const TIE: f64 = 1e-13;

/// The exact representation of least L1 norm. The columns of X are the atoms of a dictionary;
/// for noisy targets use [`ElasticNet::lasso`](crate::ElasticNet::lasso) on the same columns.
///
/// Primal: min ‖w‖₁ with Xw + b = y. Dual: max νᵀy with ‖Xᵀν‖∞ ≤ 1 and Σνᵢ = 0.
///
/// ```
/// use dualfit_regress::{BasisPursuit, Dictionary, Matrix};
///
/// let t: Vec<f64> = (0..20).map(|i| f64::from(i * i) / 400.0).collect();
/// let y: Vec<f64> = t.iter().map(|t| 2.0 * (std::f64::consts::TAU * 3.0 * t).sin()).collect();
/// let dictionary = Dictionary::new().fourier(0, 1.0, 15);
/// let atoms = dictionary.transform(Matrix::dense(20, 1, t)?.view())?;
/// let fit = BasisPursuit::new().fit(atoms.view(), &y)?;
/// assert_eq!(fit.model.coefficients().iter().filter(|&&w| w != 0.0).count(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct BasisPursuit {
    intercept: bool,
}

impl Default for BasisPursuit {
    fn default() -> Self {
        Self::new()
    }
}

impl BasisPursuit {
    /// Basis pursuit with an intercept.
    pub fn new() -> Self {
        Self { intercept: true }
    }

    /// Sets whether there is an intercept.
    pub fn intercept(self, intercept: bool) -> Self {
        Self { intercept }
    }

    /// Fits under the default [`Control`].
    pub fn fit<'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y>>,
    ) -> Result<Fit<LinearModel>, Error> {
        self.fit_with(x, y, &Control::default())
    }

    /// Fits. A weight matters only in being zero or not.
    pub fn fit_with<'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y>>,
        control: &Control,
    ) -> Result<Fit<LinearModel>, Error> {
        self.solve(x, y.into(), None, control)
    }

    /// Fits from an earlier model.
    pub fn resume<'y>(
        &self,
        start: &LinearModel,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y>>,
        control: &Control,
    ) -> Result<Fit<LinearModel>, Error> {
        x.expect_features(start.coefficients().len())?;
        self.solve(x, y.into(), Some(start.coefficients()), control)
    }

    fn solve(
        &self,
        x: MatrixView<'_>,
        y: Targets<'_>,
        start: Option<&[f64]>,
        control: &Control,
    ) -> Result<Fit<LinearModel>, Error> {
        let (control, weights) = (control.start()?, presence(y, x.nrows())?);
        let y = Targets::weighted(y.values, &weights);
        let data = Data::on(Features::of(x), x, y, self.intercept, None)?;
        data.features.reserve(LinearModel::VECTORS, &control.monitor())?;
        let (n, d) = data.shape();
        let zero = Point::new(&data, &vec![0.0; d]);
        let mut best = complete(&data, &zero, &Vec::from_iter(0..d), &control)?.0;
        let misses = Residual::new(&data, &best);
        if infeasibility(&data, &best, &misses) > FEASIBLE {
            let worst = vector::argmax(&misses.values.iter().map(|r| r.abs()).collect::<Vec<_>>());
            return Err(Error::NoExactFit { row: data.rows[worst], miss: misses.values[worst] });
        }
        let mut multipliers = vec![0.0; n];
        let mut certificate = certify(&data, &best, &multipliers)?;

        let inner = control.clone().gap(INNER_GAP * control.gap);
        let mut lasso = None;
        let first = vector::norm_max(&Residual::at_zero(&data).evidence.correlations);
        let mut l1 = if first > 0.0 { first } else { 1.0 };
        let (mut iterations, mut stopped) = (0, None);
        let mut near = start.map_or(zero, |start| Point::new(&data, &data.features.gather(start)));
        let status = loop {
            let (point, removed) =
                match complete(&data, &near, &support(near.coefficients()), &control) {
                    Ok(completed) => completed,
                    Err(error) => break error.into_status()?,
                };
            let dual: Vec<f64> = removed.iter().map(|r| r / l1).collect();
            if certify(&data, &best, &dual)?.dual > certificate.dual {
                multipliers = dual;
            }
            certificate = certify(&data, &best, &multipliers)?;
            let candidate = certify(&data, &point, &multipliers)?;
            if candidate.dual.is_some() && candidate.primal <= certificate.primal * (1.0 + TIE) {
                (best, certificate) = (point, candidate);
            }
            let spent = (iterations == STAGES).then_some(Status::PrecisionLimit);
            if let Some(status) = control.verdict(iterations, &certificate).or(stopped).or(spent) {
                break status;
            }
            (l1, iterations) = (l1 / 10.0, iterations + 1);
            let solver = match &mut lasso {
                Some(solver) => solver,
                None => match Solver::new(&data, &inner, None) {
                    Ok(solver) => lasso.insert(solver),
                    Err(error) => break error.into_status()?,
                },
            };
            let fit = solver.fit(Penalty { l1, l2: 0.0, factors: None, unit: 1.0 })?;
            stopped = Some(fit.status).filter(|&status| status > Status::PrecisionLimit);
            near = fit.model;
        };
        let fit = Fit { model: best, certificate, status, iterations };
        LinearModel::from_fit(fit, Objective::BasisPursuit { multipliers }, None, &data)
    }
}

/// A weight of 1 for each row that has any.
pub(crate) fn presence(y: Targets<'_>, rows: usize) -> Result<Vec<f64>, Error> {
    y.check(rows)?;
    Ok((0..rows).map(|i| f64::from(y.weight(i) > 0.0)).collect())
}

/// The point nearest to `near` that fits best on the given atoms, and the part of the residual
/// that this removes.
fn complete(
    data: &Data<'_>,
    near: &Point,
    atoms: &[usize],
    control: &Control,
) -> Result<(Point, Vec<f64>), Error> {
    let (selected, before) = (data.select(atoms)?, Residual::new(data, near).values);
    let rest = Data::new(selected.x.view(), (&before).into(), data.intercept)?;
    let change = minimiser(&rest, 0.0, control)?;
    let mut w = vec![0.0; data.x.ncols()];
    for (&j, change) in atoms.iter().zip(change.coefficients()) {
        let value = near.high[j] + change + near.correction(j);
        let matters = value.abs() * data.norms[j] > VANISHING * data.y_squares.sqrt();
        w[j] = if matters { value } else { 0.0 };
    }
    let after = Residual::new(&rest, &change).values;
    let removed = (0..after.len()).map(|i| before[i] - after[i]);
    Ok((Point::new(data, &w), removed.collect()))
}

/// The largest miss, as a share of the targets' spread. The terms of a prediction count by their
/// rounding, which no model can undo.
fn infeasibility(data: &Data<'_>, point: &Point, residual: &Residual) -> f64 {
    let miss = residual.values.iter().map(|r| (r + residual.mean).abs()).fold(0.0, f64::max);
    let spread = data.y.iter().map(|y| (y - data.y_centre).abs()).fold(0.0, f64::max);
    let terms = data.size(point.coefficients(), 0..data.x.ncols()) / data.total.sqrt();
    miss / (spread + ROUNDING / FEASIBLE * terms).max(f64::MIN_POSITIVE)
}

/// ‖w‖₁ against the dual value of the multipliers, centred and scaled to be feasible. A point that
/// misses the targets has no gap, and one that all but meets them pays for its misses at the
/// multipliers' price.
pub(crate) fn certify(
    data: &Data<'_>,
    point: &Point,
    multipliers: &[f64],
) -> Result<Certificate, Error> {
    // The multipliers are their own residual at w = 0, which gives Xᵀν in doubled precision.
    let dual = Residual::at_zero(&Data::new(data.x.view(), multipliers.into(), data.intercept)?);
    let (w, g) = (point.coefficients(), &dual.evidence.correlations);
    let error = dual.evidence.correlation_error * vector::norm_max(&data.lengths);
    let shrink = 1.0 / (vector::norm_max(g) + error).max(1.0);
    let misses = Residual::new(data, point);
    let slacks = || support(w).into_iter().map(|j| (w[j], (shrink * g[j] - w[j].signum()).abs()));
    let kkt = Kkt {
        stationarity: slacks().map(|(_, slack)| slack).fold(0.0, f64::max),
        primal_feasibility: infeasibility(data, point, &misses),
        dual_feasibility: 0.0,
        complementarity: slacks().map(|(w, slack)| w.abs() * slack).fold(0.0, f64::max),
    };
    let primal = compensated::sum(w.iter().map(|w| w.abs()));
    if kkt.primal_feasibility > FEASIBLE {
        return Ok(Certificate::without_dual(primal, kkt));
    }
    let centred: Vec<f64> = data.y.iter().map(|y| y - data.y_centre).collect();
    let price = shrink * dual.values.iter().map(|v| v.abs()).sum::<f64>();
    let primal = primal * (1.0 + ROUNDING) + price * vector::norm_max(&misses.values);
    let terms =
        dual.values.iter().zip(&centred).map(|(v, y)| (v.abs() + dual.mean.abs()) * y.abs());
    let value = compensated::dot(&dual.values, &centred) - ROUNDING * terms.sum::<f64>();
    Ok(Certificate::new(primal, (shrink * value).max(0.0), 0.0, kkt))
}
