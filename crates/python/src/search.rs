//! The units of the cross-validated estimators: each is one whole path of penalties.

use dualfit::datasets::metrics;
use dualfit::regress::{ElasticNet, Ridge};
use dualfit::svm::Grid;
use dualfit::{Matrix, Response, Target, Targets};
use numpy::prelude::*;
use pyo3::prelude::*;

use crate::arrays::{Array, Dense, Flat, Vector, optional};
use crate::model::{Options, settings};
use crate::report::Report;
use crate::run::Limits;

/// Training rows and validation rows.
type Split<'py> = (Vector<'py, usize>, Vector<'py, usize>);

/// Each row's class and decision values.
type Answers = (Flat<usize>, Dense);

/// The answers for the validation rows at each C.
#[pyfunction]
pub fn svc_path(
    x: Array<'_>,
    y: Vector<'_, usize>,
    weights: Option<Vector<'_>>,
    split: Split<'_>,
    options: Options,
    cs: Vec<f64>,
    limits: Limits,
) -> PyResult<(Report, Vec<Answers>)> {
    let y = Targets { values: y.as_slice()?, weights: optional(&weights)? };
    let (svc, splits) = (settings(&options)?.svc(), [(split.0.to_vec()?, split.1.to_vec()?)]);
    x.run(limits.control()?, |x, control| {
        let table = Grid::new(x, &splits, control)?.classify(&svc, y, &cs)?;
        let report = Report::of(table.iter().flatten());
        let results = table.into_iter().flatten().map(|fit| fit.model);
        Ok((report, results.map(|at| (Flat(at.predictions), Dense(at.decision))).collect()))
    })
}

/// `points` values of α, from the least that makes every coefficient zero to `eps` times that.
#[pyfunction]
pub fn lasso_alphas(
    x: Array<'_>,
    y: Vector<'_>,
    weights: Option<Vector<'_>>,
    intercept: bool,
    points: usize,
    eps: f64,
) -> PyResult<Flat> {
    let y = Targets { values: y.as_slice()?, weights: optional(&weights)? };
    x.read(|x| Ok(Flat(ElasticNet::lasso(1.0).intercept(intercept).alphas(x, y, points, eps)?)))
}

/// The validation rows' mean squared error at each α. The split's rows must exist.
#[pyfunction]
pub fn lasso_errors(
    x: Array<'_>,
    y: Vector<'_>,
    weights: Option<Vector<'_>>,
    split: Split<'_>,
    intercept: bool,
    alphas: Vec<f64>,
    limits: Limits,
) -> PyResult<(Report, Flat)> {
    let weights = optional(&weights)?.map(Vec::from);
    let response = Response { target: Target::Values(y.to_vec()?), weights };
    let (training, validation) = (split.0.as_slice()?, split.1.as_slice()?);
    x.run(limits.control()?, |x, control| {
        response.values()?.check_finite(x.nrows())?;
        let (x, lasso) = (x.by_rows(), ElasticNet::lasso(1.0).intercept(intercept));
        let (rows, y) = (x.select_rows(training), response.select(training));
        let fits = lasso.path(rows.view(), y.values()?, &alphas, control)?;
        let (rows, y) = (x.select_rows(validation), response.select(validation));
        let mut errors = Vec::new();
        for fit in &fits {
            errors.push(metrics::mse(y.values()?, &fit.model.predict(rows.view())?)?);
        }
        Ok((Report::of(&fits), Flat(errors)))
    })
}

/// For each α, the leave-one-out mean squared error and a row of residuals.
#[pyfunction]
pub fn ridge_leave_one_out(
    x: Array<'_>,
    y: Vector<'_>,
    weights: Option<Vector<'_>>,
    intercept: bool,
    alphas: Vec<f64>,
    limits: Limits,
) -> PyResult<(Flat, Dense)> {
    let y = Targets { values: y.as_slice()?, weights: optional(&weights)? };
    x.run(limits.control()?, |x, control| {
        let all = Ridge::new(1.0).intercept(intercept).leave_one_out(x, y, &alphas, control)?;
        let (errors, residuals): (_, Vec<_>) =
            all.into_iter().map(|at| (at.mean_squared_error, at.residuals)).unzip();
        Ok((Flat(errors), Dense(Matrix::from_rows(&residuals)?)))
    })
}
