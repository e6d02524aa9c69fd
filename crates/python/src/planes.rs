//! Many linear functions as one matrix.

use dualfit::opt_core::descent::probabilities;
use dualfit::{Matrix, MatrixView};
use numpy::prelude::*;
use numpy::{PyArray1, PyArray2, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::arrays::{Array, Dense, Flat, Vector, expect_room};
use crate::model::Model;
use crate::run::Failure;

/// The coefficients of all the models' linear functions, in a row for each, and the intercepts.
#[pyfunction]
pub fn planes(
    py: Python<'_>,
    models: Vec<Py<Model>>,
) -> PyResult<(Bound<'_, PyArray2<f64>>, Flat)> {
    let models = || models.iter().map(|model| &model.get().0.model);
    for expansion in models().filter_map(dualfit::Model::expansion) {
        // Sparse support vectors may be far too wide for this. The planes are made, and then copied.
        let values = expansion.machines().len().saturating_mul(expansion.vectors().ncols());
        expect_room(values.saturating_mul(2), &format!("{values} coefficients"))?;
    }
    let (mut coefficients, mut intercepts) = (Vec::new(), Vec::new());
    for plane in models().flat_map(dualfit::Model::planes) {
        coefficients.extend(plane.coefficients);
        intercepts.push(plane.intercept);
    }
    let shape = [intercepts.len(), coefficients.len() / intercepts.len().max(1)];
    Ok((PyArray1::from_vec(py, coefficients).reshape(shape)?, Flat(intercepts)))
}

/// The value of each linear function at every row, in a column for each. Values that are to be
/// compared have to be `finite`.
#[pyfunction]
#[pyo3(signature = (x, coefficients, intercepts, finite = true))]
pub fn plane_scores<'py>(
    x: Array<'_>,
    coefficients: PyReadonlyArray2<'py, f64>,
    intercepts: Vector<'_>,
    finite: bool,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let (w, b, width) = (coefficients.as_slice()?, intercepts.as_slice()?, coefficients.shape()[1]);
    expect_room(x.nrows().saturating_mul(b.len()), "the scores")?;
    let values = x.map_rows(b.len(), |x| {
        x.expect_features(width)?;
        Ok(if finite { scores(x, w, b)?.into_values() } else { dualfit::linear::values(x, w, b) })
    })?;
    PyArray1::from_vec(coefficients.py(), values).reshape([x.nrows(), b.len()])
}

/// The probabilities that scores give. A single column is the log-odds of the later of two classes.
#[pyfunction]
pub fn softmax(scores: Array<'_>) -> PyResult<Dense> {
    scores.read(|scores| Ok(Dense(probabilities(&scores.by_rows())?)))
}

/// The values of functions whose coefficients lie end to end, in a column for each.
pub fn scores(x: MatrixView<'_>, w: &[f64], b: &[f64]) -> Result<Matrix, Failure> {
    dualfit::linear::scores(x, w, b).map_err(|error| Failure::Described(error.to_string()))
}
