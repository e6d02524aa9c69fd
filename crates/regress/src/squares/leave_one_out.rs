//! Ridge's exact leave-one-out residuals, for many α from one eigendecomposition.
//!
//! Leaving row i out turns its residual rᵢ into rᵢ/(1 − hᵢ), where hᵢ is its leverage.

use dualfit_matrix::factor::{Eigen, Svd};
use dualfit_matrix::{Mat, MatRef, MatrixView, Monitor, Stopped, Targets, dense, vector};
use dualfit_opt_core::Control;
use rayon::prelude::*;

use super::Ridge;
use super::dual::Dual;
use super::factor::WELL_CONDITIONED;
use super::inverse::MATRICES;
use super::qr::Rows;
use crate::Error;
use crate::data::Data;
use crate::residual::Residual;

/// Rows that are rotated together.
const PANEL: usize = 256;

/// How well ridge at one α predicts each row from all the others.
#[derive(Debug, Clone, PartialEq)]
pub struct LeaveOneOut {
    /// The penalty.
    pub alpha: f64,
    /// yᵢ less its prediction by the fit without row i; 0 for a row of weight 0.
    pub residuals: Vec<f64>,
    /// The weighted mean of their squares.
    pub mean_squared_error: f64,
}

impl Ridge {
    /// The leave-one-out error at each of `alphas`, in place of this α.
    pub fn leave_one_out<'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y>>,
        alphas: &[f64],
        control: &Control,
    ) -> Result<Vec<LeaveOneOut>, Error> {
        let (control, data) = (control.start()?, self.data(x, y.into())?);
        let (n, d) = data.shape();
        let factors = data.factors.as_deref();
        for (name, values) in [("alpha", alphas), ("a penalty factor", factors.unwrap_or(&[]))] {
            let check =
                |&v: &f64| Error::check_setting(name, v, v > 0.0, "above 0 for leave-one-out");
            values.iter().try_for_each(check)?;
        }
        if n < 2 {
            return Err(Error::NoDegreesOfFreedom { rows: n, parameters: 1 });
        }
        let wide = d + 1 >= n && factors.is_none();
        let order = if wide { n } else { d };
        let values = (MATRICES * order).saturating_mul(order).saturating_add(2 * n * alphas.len());
        let monitor = control.monitor();
        monitor.reserve("leave-one-out", values)?;

        let residuals = if wide {
            by_rows(&data, alphas, &monitor)?
        } else {
            by_columns(&data, alphas, &monitor)?
        };
        let gather = |(k, &alpha): (usize, &f64)| {
            let (mut all, mut squares) = (vec![0.0; x.nrows()], 0.0);
            for (i, residual) in residuals.iter().skip(k).step_by(alphas.len()).enumerate() {
                all[data.rows[i]] = *residual;
                squares += data.weights[i] * residual * residual;
            }
            LeaveOneOut { alpha, residuals: all, mean_squared_error: squares / data.total }
        };
        Ok(alphas.iter().enumerate().map(gather).collect())
    }
}

/// The eigenvectors of `gram`, and 1/(λ + α) for each eigenvalue and α. Where forming the matrix
/// has lost small eigenvalues that matter, they come from its `triangle` R instead.
fn resolvents(
    gram: &Mat<f64>,
    triangle: impl FnOnce() -> Result<Mat<f64>, Stopped>,
    alphas: &[f64],
    monitor: &Monitor,
) -> Result<(Mat<f64>, Mat<f64>), Error> {
    if gram.nrows() == 0 {
        return Ok((Mat::new(), Mat::zeros(0, alphas.len())));
    }
    let Eigen { mut values, mut vectors } = Eigen::new_with(gram.as_ref(), monitor)??;
    let least = values[0] + alphas.iter().copied().fold(f64::INFINITY, f64::min);
    if least < WELL_CONDITIONED * vector::norm_max(&values) {
        let svd = Svd::new_with(triangle()?.as_ref(), monitor)??;
        (values, vectors) = (svd.values.iter().map(|value| value * value).collect(), svd.right);
    }
    Ok((vectors, Mat::from_fn(values.len(), alphas.len(), |j, k| 1.0 / (values[j] + alphas[k]))))
}

/// For the rows of Q: Q diag(v) and the squares of Q, each times the resolvents.
fn smoothed(mut q: Mat<f64>, v: &[f64], resolvents: &Mat<f64>) -> (Mat<f64>, Mat<f64>) {
    let weighted = Mat::from_fn(v.len(), resolvents.ncols(), |j, k| v[j] * resolvents[(j, k)]);
    let linear = dense::product(q.as_ref(), weighted.as_ref());
    (0..q.ncols()).for_each(|j| q.col_as_slice_mut(j).iter_mut().for_each(|q| *q *= *q));
    (linear, dense::product(q.as_ref(), resolvents.as_ref()))
}

fn rotated(vectors: &Mat<f64>, v: &[f64]) -> Vec<f64> {
    (0..vectors.ncols()).map(|j| vector::dot(vectors.col_as_slice(j), v)).collect()
}

/// The residuals, row after row, from X̃ᵀX̃ = VΛVᵀ.
fn by_columns(data: &Data<'_>, alphas: &[f64], monitor: &Monitor) -> Result<Vec<f64>, Error> {
    let ((n, d), factors) = (data.shape(), data.factors.as_deref());
    // In these units every feature has the same penalty.
    let units: Vec<f64> = (0..d).map(|j| factors.map_or(1.0, |f| 1.0 / f[j].sqrt())).collect();
    let gram = data.gram(monitor)?;
    let gram = Mat::from_fn(d, d, |j, l| units[j] * gram[(j, l)] * units[l]);
    let triangle = || {
        let rows = Rows { count: n, width: d, write: &|i, out| data.write_row(i, out) };
        let r = rows.triangle(&vec![0.0; d], monitor)?;
        Ok(Mat::from_fn(d, d, |j, l| r[(j, l)] * units[l]))
    };
    let (vectors, resolvents) = resolvents(&gram, triangle, alphas, monitor)?;
    let vectors = Mat::from_fn(d, d, |j, l| units[j] * vectors[(j, l)]);
    let start = Residual::at_zero(data);
    let pull = rotated(&vectors, &start.evidence.correlations);
    let central = if data.intercept { 1.0 / data.total } else { 0.0 };
    let meter = monitor.meter();
    let panel = |first: usize| {
        meter.spend(PANEL * d * (d + 2 * alphas.len()))?;
        let rows = first..n.min(first + PANEL);
        let mut centred = vec![0.0; rows.len() * d];
        for (i, out) in rows.clone().zip(centred.chunks_mut(d.max(1))) {
            data.x.row(i).write_centred(&data.centre, 1.0, out);
        }
        let mut q = Mat::zeros(rows.len(), d);
        let centred = MatRef::from_row_major_slice(&centred, rows.len(), d);
        dense::add_product_serial(q.as_mut(), 1.0, centred, vectors.as_ref());
        let (fitted, leverages) = smoothed(q, &pull, &resolvents);
        let residual = |i: usize, k: usize| {
            let leverage = data.weights[i] * (central + leverages[(i - first, k)]);
            (start.values[i] - fitted[(i - first, k)]) / (1.0 - leverage)
        };
        let cells = rows.flat_map(|i| (0..alphas.len()).map(move |k| (i, k)));
        Ok(cells.map(|(i, k)| residual(i, k)).collect::<Vec<f64>>())
    };
    Ok((0..n)
        .into_par_iter()
        .step_by(PANEL)
        .map(panel)
        .collect::<Result<Vec<_>, Stopped>>()?
        .concat())
}

/// The residuals, row after row, from G = (X̃X̃ᵀ + αI)⁻¹: they are (Gỹ)ᵢ/(Gᵢᵢ √sᵢ), a form in which
/// nothing cancels as the leverages near 1.
fn by_rows(data: &Data<'_>, alphas: &[f64], monitor: &Monitor) -> Result<Vec<f64>, Error> {
    let dual = Dual::new(data, monitor)?;
    let (mut vectors, resolvents) =
        resolvents(&dual.gram, || dual.triangle(0.0, monitor), alphas, monitor)?;
    let roots = &dual.columns.roots;
    if data.intercept {
        // The intercept takes all that lies along √s.
        for (j, along) in rotated(&vectors, roots).into_iter().enumerate() {
            vector::axpy(-along / data.total, roots, vectors.col_as_slice_mut(j));
        }
    }
    let y = data.centred_targets();
    let pull = rotated(&vectors, &y);
    let (solved, diagonal) = smoothed(vectors, &pull, &resolvents);
    let cells = (0..y.len()).flat_map(|i| (0..alphas.len()).map(move |k| (i, k)));
    Ok(cells.map(|(i, k)| solved[(i, k)] / (diagonal[(i, k)] * roots[i])).collect())
}
