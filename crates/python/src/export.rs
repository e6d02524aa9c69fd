//! Models as ONNX files.

use std::path::{Path, PathBuf};

use dualfit::auto::Link;
use dualfit::export::{Election, Function, Predictor, Voting};
use dualfit::{Access, Control, write_atomic};
use pyo3::prelude::*;

use crate::arrays::{Array, Vector};
use crate::model::Model;
use crate::pipeline::Pipeline;
use crate::run::{Failure, run};

/// `dualfit._export.Outputs`.
#[derive(FromPyObject)]
pub struct Outputs {
    classes: Vec<String>,
    column: bool,
    log_link: bool,
    probabilities: bool,
    break_ties: bool,
    pairwise: bool,
}

impl Outputs {
    fn file(&self, function: Function<'_>, features: usize) -> Result<Vec<u8>, Failure> {
        // An estimator's classes never come from an SVM's probabilities, as in scikit-learn.
        let election = if self.break_ties { Election::Confidence } else { Election::Votes };
        let voting = Voting { election, pairwise: self.pairwise };
        let predictor =
            Predictor { function, features, classes: &self.classes, column: self.column, voting };
        Ok(predictor.to_onnx()?.to_bytes())
    }
}

fn write(py: Python<'_>, path: &Path, access: Access, bytes: &[u8]) -> PyResult<()> {
    Ok(py.detach(|| write_atomic(path, access, |file| file.write_all(bytes)))?)
}

/// Writes the graph of a model file's contents.
#[pyfunction]
pub fn export_pipeline(py: Python<'_>, path: PathBuf, pipeline: &Pipeline) -> PyResult<()> {
    let bytes = run(py, Control::default(), |_| Ok(pipeline.0.to_onnx()?.to_bytes()))?;
    write(py, &path, pipeline.0.access(), &bytes)
}

/// Writes the graph of an estimator's models.
#[pyfunction]
pub fn export_models(
    py: Python<'_>,
    path: PathBuf,
    models: Vec<Py<Model>>,
    features: usize,
    outputs: Outputs,
) -> PyResult<()> {
    let function = Function::Models(models.iter().map(|model| &model.get().0.model).collect());
    let bytes = run(py, Control::default(), |_| outputs.file(function, features))?;
    write(py, &path, Access::default(), &bytes)
}

/// Writes the graph of a linear estimator's coefficients and intercepts.
#[pyfunction]
pub fn export_planes(
    py: Python<'_>,
    path: PathBuf,
    coefficients: Array<'_>,
    intercepts: Vector<'_>,
    outputs: Outputs,
) -> PyResult<()> {
    let intercepts = intercepts.as_slice()?;
    let link = match outputs {
        Outputs { probabilities: true, .. } => Link::Logit,
        Outputs { log_link: true, .. } => Link::Log,
        _ => Link::Identity,
    };
    let bytes = coefficients.read(|w| {
        outputs.file(Function::Planes { coefficients: &w.to_matrix(), intercepts, link }, w.ncols())
    })?;
    write(py, &path, Access::default(), &bytes)
}
