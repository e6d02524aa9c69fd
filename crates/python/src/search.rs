//! The units of the cross-validated estimators: each is one whole path of penalties.

use dualfit::Targets;
use dualfit::regress::Ridge;
use dualfit::svm::Grid;
use numpy::prelude::*;
use pyo3::prelude::*;

use crate::arrays::{Array, Dense, Flat, Vector, optional};
use crate::fit::{Options, settings};
use crate::report::Report;
use crate::run::Limits;
use crate::targets::Table;

/// Training rows and validation rows.
pub type Split<'py> = (Vector<'py, usize>, Vector<'py, usize>);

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
        let table = Grid::new(x, &splits, &control.start()?)?.classify(&svc, y, &cs)?;
        let report = Report::of(table.iter().flatten());
        let results = table.into_iter().flatten().map(|fit| fit.model);
        Ok((report, results.map(|at| (Flat(at.predictions), Dense(at.decision))).collect()))
    })
}

/// The leave-one-out mean squared error for each target and α, and if `residuals` are asked for,
/// those for each target, α and row.
#[pyfunction]
pub fn ridge_leave_one_out(
    x: Array<'_>,
    y: Table<'_>,
    weights: Option<Vector<'_>>,
    intercept: bool,
    alphas: Vec<f64>,
    residuals: bool,
    limits: Limits,
) -> PyResult<(Flat, Option<Flat>)> {
    let (y, weights) = (y.values()?, optional(&weights)?);
    x.run_times(y.count(), limits.control()?, |x, control| {
        let (ridge, columns) = (Ridge::new(1.0).intercept(intercept), y.columns()?);
        let targets = Vec::from_iter(columns.iter().map(Vec::as_slice));
        let all = ridge.leave_one_out_several(x, &targets, weights, &alphas, control)?;
        let all = Vec::from_iter(all.into_iter().flatten());
        let errors = all.iter().map(|at| at.mean_squared_error).collect();
        let residuals = residuals.then(|| all.into_iter().flat_map(|at| at.residuals).collect());
        Ok((Flat(errors), residuals.map(Flat)))
    })
}

/// Kernel ridge's leave-one-out mean squared error at each α, over all targets.
#[pyfunction]
pub fn kernel_leave_one_out(
    x: Array<'_>,
    y: Table<'_>,
    weights: Option<Vector<'_>>,
    options: Options,
    alphas: Vec<f64>,
    limits: Limits,
) -> PyResult<Flat> {
    let (y, weights, ridge) =
        (y.values()?, optional(&weights)?, settings(&options)?.kernel_ridge());
    x.run(limits.control()?, |x, control| {
        let (columns, control, mut errors) =
            (y.columns()?, control.start()?, vec![0.0; alphas.len()]);
        for values in &columns {
            let found = ridge.leave_one_out(x, Targets { values, weights }, &alphas, &control)?;
            errors
                .iter_mut()
                .zip(found)
                .for_each(|(error, at)| *error += at.mean_squared_error / columns.len() as f64);
        }
        Ok(Flat(errors))
    })
}
