//! Many linear functions as one matrix.

use dualfit::MatrixView;
use dualfit::matrix::{MatMut, MatRef, Storage, dense, zeroed};
use dualfit::opt_core::descent::probabilities;
use numpy::prelude::*;
use numpy::{PyArray1, PyArray2, PyReadonlyArray2};
use pyo3::prelude::*;
use rayon::prelude::*;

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

/// The value of each linear function at every row, function after function.
#[pyfunction]
pub fn plane_values(
    x: Array<'_>,
    coefficients: PyReadonlyArray2<'_, f64>,
    intercepts: Vector<'_>,
) -> PyResult<Flat> {
    let (coefficients, intercepts) = (coefficients.as_slice()?, intercepts.as_slice()?);
    expect_room(x.nrows().saturating_mul(intercepts.len()), "the predictions")?;
    x.read(|x| Ok(Flat(values(x, coefficients, intercepts)?)))
}

/// The same values row after row, as a classifier compares them.
#[pyfunction]
pub fn plane_scores(
    x: Array<'_>,
    coefficients: PyReadonlyArray2<'_, f64>,
    intercepts: Vector<'_>,
) -> PyResult<Dense> {
    let width = coefficients.shape()[1];
    let (coefficients, intercepts) = (coefficients.as_slice()?, intercepts.as_slice()?);
    expect_room(x.nrows().saturating_mul(intercepts.len()), "the scores")?;
    x.read(|x| {
        x.expect_features(width)?;
        let scores = dualfit::linear::scores(x, coefficients, intercepts);
        scores.map(Dense).map_err(|error| Failure::Described(error.to_string()))
    })
}

/// The probabilities that scores give. A single column is the log-odds of the later of two classes.
#[pyfunction]
pub fn softmax(scores: Array<'_>) -> PyResult<Dense> {
    scores.read(|scores| Ok(Dense(probabilities(&scores.to_matrix())?)))
}

/// The values function after function, for coefficients that lie end to end.
pub fn values(
    x: MatrixView<'_>,
    coefficients: &[f64],
    intercepts: &[f64],
) -> Result<Vec<f64>, Failure> {
    let (n, d, k) = (x.nrows(), x.ncols(), intercepts.len());
    x.expect_features(coefficients.len() / k)?;
    if let [b] = intercepts {
        return Ok(x.mul_vec(coefficients).into_iter().map(|f| f + b).collect());
    }
    let mut values = zeroed(n * k);
    let functions = values.par_chunks_mut(n.max(1)).zip(intercepts);
    if let Storage::Dense(x) = x.storage() {
        functions.for_each(|(values, &b)| values.fill(b));
        let w = MatRef::from_column_major_slice(coefficients, d, k);
        dense::add_product(MatMut::from_column_major_slice_mut(&mut values, n, k), 1.0, x, w);
    } else {
        functions.zip(coefficients.par_chunks(d)).for_each(|((values, b), w)| {
            values.iter_mut().zip(x.mul_vec(w)).for_each(|(value, f)| *value = f + b);
        });
    }
    Ok(values)
}
