//! Fitting any model that the command line's options can name.

use std::collections::BTreeMap;

use dualfit::datasets::Labels;
use dualfit::{Response, Settings, Target};
use pyo3::prelude::*;

use crate::arrays::{Array, Vector, optional};
use crate::model::Model;
use crate::report::Report;
use crate::run::{Limits, value_error};
use crate::targets::Table;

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

fn classes(indices: &[usize]) -> Target {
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
    starts: Vec<Py<Model>>,
    limits: Limits,
) -> PyResult<(Report, Vec<Model>)> {
    let settings: Vec<Settings> = options.iter().map(settings).collect::<PyResult<_>>()?;
    let (values, indices) = match &target {
        Some(Given::Values(table)) => (Some(table.values()?), None),
        Some(Given::Classes(indices)) => (None, Some(indices.as_slice()?)),
        None => (None, None),
    };
    let weights = optional(&weights)?;
    x.run(limits.control()?, |x, control| {
        let control = control.start()?;
        let targets = match values {
            Some(values) => values.columns()?.into_iter().map(Target::Values).collect(),
            None => vec![indices.map_or(Target::None, classes)],
        };
        let mut fits = Vec::new();
        for (k, (target, settings)) in targets.into_iter().zip(settings.iter().cycle()).enumerate()
        {
            let response = Response { target, weights: weights.map(Vec::from) };
            let start = starts.get(k).map(|start| &start.get().0.model);
            fits.push(dualfit::Model::fit(settings, x, &response, start, &control)?);
        }
        Ok((Report::of(&fits), fits.into_iter().map(Model).collect()))
    })
}
