//! Fitting any model that the command line's options can name.

use std::collections::BTreeMap;

use dualfit::datasets::Labels;
use dualfit::{Control, Family, Fit, MatrixView, Response, Settings, Target};
use pyo3::prelude::*;

use crate::arrays::{Array, Vector, optional};
use crate::model::Model;
use crate::report::Report;
use crate::run::{Failure, Limits, value_error};
use crate::squares::Squares;
use crate::targets::{Table, Values};

/// Options by the command line's names, as text.
pub type Options = BTreeMap<String, String>;

pub fn settings(options: &Options) -> PyResult<Settings> {
    let mut settings = Settings::default();
    options.iter().try_for_each(|(name, text)| settings.set(name, text)).map_err(value_error)?;
    Ok(settings)
}

#[derive(FromPyObject)]
pub enum Given<'py> {
    Values(Table<'py>),
    /// Positions in a list of classes.
    Classes(Vector<'py, usize>),
}

pub fn classes(indices: &[usize]) -> Target {
    let names = (0..=indices.iter().copied().max().unwrap_or(0)).map(|k| k.to_string());
    Target::Classes(Labels { classes: names.collect(), indices: indices.into() })
}

/// Fits a model to each target, all under one time limit. There is one set of `options`, or one
/// for each target, and the `starts` are in the targets' order.
#[pyfunction]
pub fn fit(
    x: Array<'_>,
    options: Vec<Options>,
    target: Option<Given<'_>>,
    weights: Option<Vector<'_>>,
    exposure: Option<Vector<'_>>,
    starts: Vec<Py<Model>>,
    limits: Limits,
) -> PyResult<(Report, Vec<Model>)> {
    let settings: Vec<Settings> = options.iter().map(settings).collect::<PyResult<_>>()?;
    let (values, indices) = match &target {
        Some(Given::Values(table)) => (Some(table.values()?), None),
        Some(Given::Classes(indices)) => (None, Some(indices.as_slice()?)),
        None => (None, None),
    };
    let (weights, exposure) = (optional(&weights)?, optional(&exposure)?);
    // A kernel's work grows with the square of the rows, and `auto` makes many fits.
    let times = match settings.first() {
        Some(own) if own.model == Some(Family::Auto) => usize::MAX,
        Some(own) if own.kernel.is_some() => x.nrows().div_ceil(64),
        _ => values.map_or(1, Values::count),
    };
    x.run_times(times, limits.control()?, |x, control| {
        let control = control.start()?;
        let alone = |(k, target): (usize, Target)| {
            let (weights, exposure) = (weights.map(Vec::from), exposure.map(Vec::from));
            let response = Response { target, weights, exposure };
            let start = starts.get(k).map(|start| &start.get().0.model);
            dualfit::Model::fit(&settings[k % settings.len()], x, &response, start, &control)
        };
        let fits = match values.map(Values::columns).transpose()? {
            None => vec![alone((0, indices.map_or(Target::None, classes)))?],
            Some(columns)
                if columns.len() > 1 && starts.is_empty() && settings[0].kernel.is_none() =>
            {
                together(&settings, x, &columns, weights, &control)?
            }
            Some(columns) => {
                let targets = columns.into_iter().map(Target::Values);
                targets.enumerate().map(alone).collect::<Result<_, _>>()?
            }
        };
        Ok((Report::of(&fits), fits.into_iter().map(Model).collect()))
    })
}

/// The certificate of compact models, one for each target, against the optimum over all functions.
/// Its status is that of their own fits.
#[pyfunction]
pub fn certify_unrestricted(
    models: Vec<Py<Model>>,
    x: Array<'_>,
    target: Given<'_>,
    weights: Option<Vector<'_>>,
    limits: Limits,
) -> PyResult<Report> {
    let targets = match &target {
        Given::Values(table) => table
            .values()?
            .columns()
            .map_err(value_error)?
            .into_iter()
            .map(Target::Values)
            .collect(),
        Given::Classes(indices) => vec![classes(indices.as_slice()?)],
    };
    let weights = optional(&weights)?;
    x.run(limits.control()?, |x, control| {
        let control = control.start()?;
        let of = |(model, target): (&Py<Model>, Target)| {
            let Fit { model, status, iterations, .. } = &model.get().0;
            let response = Response { weights: weights.map(Vec::from), ..target.into() };
            let certificate = model.certify_unrestricted(x, &response, &control)?;
            Ok(Fit { model: (), certificate, status: *status, iterations: *iterations })
        };
        Ok(Report::of(&models.iter().zip(targets).map(of).collect::<Result<Vec<_>, Failure>>()?))
    })
}

/// Targets whose settings are equal share one factorisation.
fn together(
    settings: &[Settings],
    x: MatrixView<'_>,
    columns: &[Vec<f64>],
    weights: Option<&[f64]>,
    control: &Control,
) -> Result<Vec<Fit<dualfit::Model>>, Failure> {
    let (mut left, mut fits) = (Vec::from_iter(0..columns.len()), BTreeMap::new());
    while let Some(shared) = left.first().map(|&k| &settings[k % settings.len()]) {
        let alike: Vec<usize>;
        (alike, left) = left.iter().partition(|&&k| {
            let own = &settings[k % settings.len()];
            // An option of NaN is not equal to itself.
            std::ptr::eq(own, shared) || own == shared
        });
        let targets = Vec::from_iter(alike.iter().map(|&k| columns[k].as_slice()));
        let found = Squares::new(shared)?.fit_several(x, &targets, weights, control)?;
        fits.extend(alike.into_iter().zip(found));
    }
    Ok(fits.into_values().map(|fit| fit.map(dualfit::Model::Linear)).collect())
}
