//! One fit on a cluster. Its questions and answers pass through Python as bytes.

use std::sync::OnceLock;

use dualfit::regress::{Answer, Cluster, Observations, Question};
use dualfit::{Control, Targets};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::arrays::{Array, Vector, optional};
use crate::fit::{Options, settings};
use crate::model::Model;
use crate::report::Report;
use crate::run::{Limits, Place, run, value_error};

/// The rows with one of their targets.
struct Rows<'a> {
    /// From a question and the number of a target to the sum of the answers.
    ask: &'a Py<PyAny>,
    target: usize,
    /// The exception that it has raised.
    raised: &'a OnceLock<PyErr>,
}

impl Cluster for Rows<'_> {
    fn ask(&self, question: &Question) -> Result<Answer, String> {
        let call = |py: Python<'_>| {
            let question = postcard::to_allocvec(question).map_err(value_error)?;
            read(&self.ask.call1(py, (question, self.target))?.extract(py)?)
        };
        Python::attach(call).map_err(|error| self.raised.get_or_init(|| error).to_string())
    }
}

fn read(answer: &PyBackedBytes) -> PyResult<Answer> {
    postcard::from_bytes(answer).map_err(value_error)
}

/// Fits a model to each target with its own options, all under one time limit. That happens on the
/// calling thread, where Dask has its settings and Ctrl-C ends a wait for the cluster.
#[pyfunction]
pub fn fit_on(
    py: Python<'_>,
    ask: Py<PyAny>,
    options: Vec<Options>,
    classes: usize,
    starts: Vec<Py<Model>>,
    limits: Limits,
) -> PyResult<(Report, Vec<Model>)> {
    let settings: Vec<_> = options.iter().map(settings).collect::<PyResult<_>>()?;
    let raised = OnceLock::new();
    let fits = Place::Here.run(py, limits.control()?, |control| {
        let control = control.start()?;
        let fit = |(target, settings)| {
            let rows = Rows { ask: &ask, target, raised: &raised };
            let start = starts.get(target).map(|start| &start.get().0.model);
            dualfit::Model::fit_on(settings, &rows, classes, start, &control)
        };
        settings.iter().enumerate().map(fit).collect::<Result<Vec<_>, _>>()
    });
    let fits = raised.into_inner().map_or(fits, Err)?;
    Ok((Report::of(&fits), fits.into_iter().map(Model).collect()))
}

/// What a block of rows makes of a question.
#[pyfunction]
pub fn answer(
    question: &[u8],
    x: Array<'_>,
    y: Vector<'_>,
    weights: Option<Vector<'_>>,
    exposure: Option<Vector<'_>>,
) -> PyResult<Vec<u8>> {
    let question: Question = postcard::from_bytes(question).map_err(value_error)?;
    let y = Targets { values: y.as_slice()?, weights: optional(&weights)? };
    let y = optional(&exposure)?.map_or(y.into(), |exposure| Observations::exposed(y, exposure));
    postcard::to_allocvec(&x.read(|x| Ok(y.answer(x, &question)?))?).map_err(value_error)
}

/// The sum of some answers, in their order.
#[pyfunction]
pub fn add_answers(py: Python<'_>, answers: Vec<PyBackedBytes>) -> PyResult<Vec<u8>> {
    let answers: Vec<Answer> = answers.iter().map(read).collect::<PyResult<_>>()?;
    let sum = run(py, Control::default(), |_| {
        Ok(answers.into_iter().fold(Answer::default(), Answer::plus))
    })?;
    postcard::to_allocvec(&sum).map_err(value_error)
}
