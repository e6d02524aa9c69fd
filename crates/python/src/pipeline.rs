//! The command line's model files.

use std::path::PathBuf;

use dualfit::datasets::Table;
use dualfit::{Control, Note, Outputs, Predictions};
use pyo3::prelude::*;
use pyo3::types::PyType;

use crate::arrays::{Array, Dense, Predicted};
use crate::frame::{Batches, Frame};
use crate::report::Report;
use crate::run::{Failure, run, value_error};

#[derive(FromPyObject)]
enum Rows<'py> {
    Matrix(Array<'py>),
    Frame(Frame<'py>),
}

#[derive(IntoPyObject)]
struct Results {
    predicted: Predicted,
    decision: Option<Dense>,
    probabilities: Option<Dense>,
    intervals: Option<Dense>,
    warnings: Vec<String>,
}

impl TryFrom<Predictions> for Results {
    type Error = Failure;

    fn try_from(all: Predictions) -> Result<Self, Failure> {
        let warnings = Note::of_counts(&all.counts).into_iter().filter(|note| note.warning);
        Ok(Self {
            predicted: all.predicted.try_into()?,
            decision: all.decision.map(Dense),
            probabilities: all.probabilities.map(Dense),
            intervals: all.intervals.map(Dense),
            warnings: warnings.map(|note| note.text).collect(),
        })
    }
}

/// Preprocessing and a model. It pickles as its file.
#[pyclass(frozen, module = "dualfit._dualfit")]
pub struct Pipeline(pub dualfit::Pipeline);

type Contents = (Vec<u8>, &'static str);

fn file_error(failure: Failure) -> PyErr {
    if let Failure::Io(error) = failure { error.into() } else { value_error(failure) }
}

#[pymethods]
impl Pipeline {
    #[new]
    fn new(py: Python<'_>, json: &[u8], name: &str) -> PyResult<Self> {
        run(py, Control::default(), |_| Ok(Self(dualfit::Pipeline::from_json(json, name)?)))
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        let loaded = run(py, Control::default(), |_| Ok(dualfit::Pipeline::load(path)))?;
        loaded.map(Self).map_err(file_error)
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        run(py, Control::default(), |_| Ok(self.0.save(path)))?.map_err(file_error)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyType>, Contents)> {
        let mut json = Vec::new();
        run(py, Control::default(), |_| Ok(self.0.write(&mut json)?))?;
        Ok((py.get_type::<Self>(), (json, "the pickle")))
    }

    #[getter]
    fn report(&self) -> Report {
        Report::new(self.0.status(), self.0.certificate())
    }

    #[getter]
    fn classes(&self) -> &[String] {
        self.0.classes()
    }

    #[getter]
    fn predicted_classes(&self) -> &[usize] {
        self.0.model().classes()
    }

    #[getter]
    fn targets(&self) -> Vec<&str> {
        self.0.targets().iter().map(|target| target.name.as_str()).collect()
    }

    #[getter]
    fn input_names(&self) -> Vec<String> {
        self.0.input_names()
    }

    /// The held-out score's metric, value and baseline, and its rows.
    #[getter]
    fn validation(&self) -> Option<(&str, f64, f64, usize)> {
        self.0.validation().map(|own| (own.metric.as_str(), own.score, own.baseline, own.rows))
    }

    /// The columns that a table's features are made from.
    #[getter]
    fn columns(&self) -> Vec<&str> {
        self.0.preprocessing().columns()
    }

    #[getter]
    fn takes_tables(&self) -> bool {
        self.0.preprocessing().takes_tables()
    }

    fn apply(
        &self,
        py: Python<'_>,
        rows: Rows<'_>,
        decision: bool,
        probabilities: bool,
        interval: Option<f64>,
    ) -> PyResult<Results> {
        let outputs = Outputs { decision, probabilities, interval };
        match rows {
            Rows::Matrix(x) => x.read(|x| self.0.predict(x, outputs)?.try_into()),
            Rows::Frame(frame) => {
                let Batches { schema, batches } = frame.batches()?;
                run(py, Control::default(), |_| {
                    let table =
                        Table::from_arrow_every_row(&schema, &batches, &Default::default())?;
                    let mut results = Results::try_from(self.0.predict_table(&table, outputs)?)?;
                    let doubts = table.notes().into_iter().filter(|note| note.is_warning());
                    results.warnings.extend(doubts.map(|note| note.to_string()));
                    Ok(results)
                })
            }
        }
    }
}
