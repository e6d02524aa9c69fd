//! What the commands `fit` and `tune` do, for a data frame.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use dualfit::datasets::{self, ReadOptions, Reason, Table};
use dualfit::{Access, Columns, Control, Dataset, Settings, write_atomic};
use dualfit_report::{Front, Judging, Search, TermRow, page};
use pyo3::prelude::*;
use pyo3::types::PyList;
use serde_json::{Value, json};

use crate::frame::{Batches, Frame};
use crate::pipeline::Pipeline;
use crate::requests::{OfFit, OfSearch, Shared};
use crate::run::{Failure, run, value_error};

/// Keeps the warnings until the GIL is held again.
#[derive(Default)]
struct Listener(Mutex<Vec<String>>);

impl Front for Listener {
    fn warn(&self, warning: &str) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(warning.to_owned());
    }
}

/// [Runs](run) work, and adds its warnings to a list even if it fails, since they may say why.
fn listening<T: Send>(
    warnings: &Bound<'_, PyList>,
    control: Control,
    work: impl FnOnce(&Control, &Listener) -> Result<T, Failure> + Send,
) -> PyResult<T> {
    let listener = Listener::default();
    let result = run(warnings.py(), control, |control| work(control, &listener));
    let heard = listener.0.into_inner().unwrap_or_else(PoisonError::into_inner);
    heard.into_iter().try_for_each(|warning| warnings.append(warning))?;
    result
}

/// `dualfit._dualfit.Outcome`.
#[derive(IntoPyObject)]
pub struct Outcome {
    pipeline: Pipeline,
    reporter: Reporter,
    summary: String,
    /// JSON: what `--json` prints, the terms that have standard errors, and a search's trials.
    details: String,
    stopped_short: Option<String>,
    /// Whether the target is a column of strings, whatever they look like.
    has_text_target: bool,
}

impl Outcome {
    fn new(
        mut fitted: dualfit_report::Fitted,
        limits: Control,
        front: &Listener,
    ) -> Result<Self, Failure> {
        fitted.outcome(front)?;
        fitted.infer_by_default();
        let term = |TermRow { term, interval }| json!({ "of": interval.of, "term": term, "interval": interval.interval });
        let terms = Value::from_iter(fitted.terms().into_iter().map(term));
        let trials = fitted.search.as_ref().map(Search::trials);
        let (table, target) = (fitted.dataset.table(), fitted.pipeline.columns().target);
        let is_text =
            |(table, name): (&Table, String)| table.column(&name).is_ok_and(|j| table.is_text(j));
        Ok(Self {
            pipeline: Pipeline(fitted.pipeline.clone()),
            summary: fitted.summary(None),
            details: json!([fitted.json(None), terms, trials]).to_string(),
            stopped_short: fitted.stopped_short(None),
            has_text_target: table.zip(target).is_some_and(is_text),
            reporter: Reporter { fitted: Mutex::new(fitted), limits },
        })
    }
}

/// The training data, and the seconds that it took to read.
fn read(
    Batches { schema, batches }: Batches,
    reading: &ReadOptions,
    columns: &Columns,
    settings: &Settings,
) -> Result<(Dataset, f64), Failure> {
    let started = Instant::now();
    let table = Table::from_arrow(&schema, &batches, reading)?;
    drop(batches);
    // The command's summary says that such a column was left out, but here none is printed.
    let ignored = Vec::from_iter(columns.ignore.iter().filter_map(|name| table.nested(name)));
    for note in table.notes() {
        if let datasets::Note::LeftOut { column, reason: reason @ Reason::Nested } = note
            && !ignored.contains(&column.as_str())
        {
            return Err(Failure::Described(format!(
                "column {column:?} cannot be used: {reason}; convert it, or give it to --ignore"
            )));
        }
    }
    Ok((Dataset::from_table(table, columns, settings)?, started.elapsed().as_secs_f64()))
}

#[pyfunction]
pub fn fit_frame(
    frame: Frame<'_>,
    shared: Shared,
    own: OfFit<'_>,
    warnings: &Bound<'_, PyList>,
) -> PyResult<Outcome> {
    let (mut plan, limits) = (own.plan(&shared)?, shared.control()?);
    let columns = plan.prepare(shared.columns()).map_err(value_error)?;
    let (control, batches) = (limits.start().map_err(value_error)?, frame.batches()?);
    listening(warnings, control, |control, front| {
        let (dataset, seconds) = read(batches, &shared.reading(), &columns, &plan.settings)?;
        let mut fitted = plan.run(dataset, control, front)?;
        fitted.read_seconds = seconds;
        Outcome::new(fitted, limits, front)
    })
}

#[pyfunction]
pub fn tune_frame(
    frame: Frame<'_>,
    shared: Shared,
    own: OfSearch,
    warnings: &Bound<'_, PyList>,
) -> PyResult<Outcome> {
    let (mut tuning, division, limits) = (own.tuning(&shared)?, own.division()?, shared.control()?);
    let columns = division.prepare(shared.columns());
    let (control, batches) = (limits.start().map_err(value_error)?, frame.batches()?);
    listening(warnings, control, |control, front| {
        let (dataset, seconds) = read(batches, &shared.reading(), &columns, &tuning.reading())?;
        front.warnings(dataset.notes());
        tuning.validation = division.of(&dataset)?;
        let started = Instant::now();
        let tuned = tuning.search(&dataset, control, |_| ())?;
        let search = Search::new(tuning, tuned);
        let mut fitted = search.fit_winner(dataset, shared.judging(), control, started, front)?;
        fitted.read_seconds = seconds;
        Outcome::new(fitted, limits, front)
    })
}

/// What a report is drawn from: the training rows, and a copy of the pipeline that it may validate.
#[pyclass(frozen, module = "dualfit._dualfit")]
pub struct Reporter {
    fitted: Mutex<dualfit_report::Fitted>,
    /// Those of the fit, before their clock started.
    limits: Control,
}

#[pymethods]
impl Reporter {
    fn page(&self, warnings: &Bound<'_, PyList>) -> PyResult<String> {
        listening(warnings, self.limits.clone(), |control, front| {
            // A thread of the pool that waited here could hold up the work that it waits for.
            let busy = |_| Failure::Described("another thread is drawing this report".into());
            let mut fitted = self.fitted.try_lock().map_err(busy)?;
            fitted.control = control.start()?;
            fitted.judge(Judging { report: true, ..Judging::default() }, front);
            page::fit(&fitted, &fitted.summary(None))
        })
    }
}

/// Writes a file whole or not at all.
#[pyfunction]
pub fn write_text(py: Python<'_>, path: PathBuf, text: &str) -> PyResult<()> {
    Ok(py
        .detach(|| write_atomic(path, Access::default(), |file| file.write_all(text.as_bytes())))?)
}
