//! One fit on a cluster. Its questions and answers pass through Python as bytes.

use std::ops::Range;
use std::sync::OnceLock;

use dualfit::matrix::sum_parts;
use dualfit::regress::{Answer, Cluster, Observations, Question};
use dualfit::{Control, MatrixView, Targets};
use numpy::prelude::*;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::arrays::{Array, Vector, optional};
use crate::fit::{Options, settings};
use crate::model::Model;
use crate::report::Report;
use crate::run::{Failure, Limits, Place, run, value_error};

/// The rows with one of their targets.
struct Rows<'a> {
    /// From a question, the size of an answer and the number of a target to the sum of the answers.
    ask: &'a Py<PyAny>,
    target: usize,
    /// The exception that it has raised.
    raised: &'a OnceLock<PyErr>,
}

impl Cluster for Rows<'_> {
    fn ask(&self, question: &Question) -> Result<Answer, String> {
        let call = |py: Python<'_>| {
            let bytes = postcard::to_allocvec(question).map_err(value_error)?;
            let answer = self.ask.call1(py, (bytes, question.answer_size(), self.target))?;
            read(&answer.extract(py)?).map_err(value_error)
        };
        Python::attach(call).map_err(|error| self.raised.get_or_init(|| error).to_string())
    }
}

fn read(answer: &PyBackedBytes) -> postcard::Result<Answer> {
    postcard::from_bytes(answer)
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
    let (y, weights, exposure) = (y.as_slice()?, optional(&weights)?, optional(&exposure)?);
    let n = y.len();
    if [weights, exposure].into_iter().flatten().any(|own| own.len() != n) || x.nrows() != n {
        return Err(value_error("X and its vectors differ in length"));
    }
    let of = |x: MatrixView<'_>, rows: Range<usize>| {
        let y = Targets { values: &y[rows.clone()], weights: weights.map(|s| &s[rows.clone()]) };
        let y = exposure.map_or(y.into(), |exposure| Observations::exposed(y, &exposure[rows]));
        Ok(y.answer(x, &question)?)
    };
    // An error is found again in the whole block, which counts the rows from its own start.
    let answer = by_slices(&x, &of)?.map_or_else(|| x.read(|x| of(x, 0..n)), Ok)?;
    postcard::to_allocvec(&answer).map_err(value_error)
}

/// The answer of narrow dense rows a slice at a time, unless that meets an error. A slice stays in
/// cache from its check to its last pass, and its vectors are too short for the allocator to give
/// back to the system, as Dask's workers make it do with long ones.
fn by_slices(
    x: &Array<'_>,
    of: &(impl Fn(MatrixView<'_>, Range<usize>) -> Result<Answer, Failure> + Sync),
) -> PyResult<Option<Answer>> {
    const HEIGHT: usize = 4096;
    /// Beyond this, a slice's own Hessian costs more than the cache saves.
    const WIDEST: usize = 256;
    const PARTS: usize = 16;
    let Array::Dense(x) = x else { return Ok(None) };
    let (n, d, values) = (x.shape()[0], x.shape()[1], x.as_slice()?);
    if d > WIDEST || !x.is_c_contiguous() {
        return Ok(None);
    }
    let add = |sum: Answer, slice: usize| {
        let rows = slice * HEIGHT..n.min((slice + 1) * HEIGHT);
        let x = MatrixView::row_major(rows.len(), d, &values[rows.start * d..rows.end * d]);
        Some(sum.plus(of(x.ok()?, rows).ok()?))
    };
    let part = |mut slices: Range<usize>| slices.try_fold(Answer::default(), add);
    let both = |a: Option<Answer>, b: Option<Answer>| Some(a?.plus(b?));
    run(x.py(), Control::default(), |_| Ok(sum_parts(0..n.div_ceil(HEIGHT), PARTS, &part, &both)))
}

/// The sum of some answers, in their order.
#[pyfunction]
pub fn add_answers(py: Python<'_>, answers: Vec<PyBackedBytes>) -> PyResult<Vec<u8>> {
    let add = |sum: Answer, next| Ok(sum.plus(read(next)?));
    let sum = || postcard::to_allocvec(&answers.iter().try_fold(Answer::default(), add)?);
    run(py, Control::default(), |_| Ok(sum()))?.map_err(value_error)
}
