//! Fitting any model that the command line's options can name, and applying it.

use std::collections::BTreeMap;

use dualfit::datasets::Labels;
use dualfit::kernels::Kernel;
use dualfit::svm::{self, SvcModel};
use dualfit::{Fit, Matrix, Response, Settings, Target};
use numpy::prelude::*;
use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;
use pyo3::types::PyType;

use crate::arrays::{Array, Dense, Flat, Predicted, Vector, optional};
use crate::report::Report;
use crate::run::{Limits, value_error};
use crate::support::{Support, Vectors};

/// Options by the command line's names, as text.
pub type Options = BTreeMap<String, String>;

pub fn settings(options: &Options) -> PyResult<Settings> {
    let mut settings = Settings::default();
    options.iter().try_for_each(|(name, text)| settings.set(name, text)).map_err(value_error)?;
    Ok(settings)
}

#[derive(FromPyObject)]
pub enum Column<'py> {
    Values(Vector<'py>),
    Classes(Vector<'py, usize>),
}

fn target(column: Option<Column<'_>>) -> PyResult<Target> {
    Ok(match column {
        None => Target::None,
        Some(Column::Values(values)) => Target::Values(values.to_vec()?),
        Some(Column::Classes(indices)) => {
            let indices = indices.to_vec()?;
            let names = (0..=indices.iter().copied().max().unwrap_or(0)).map(|k| k.to_string());
            Target::Classes(Labels { classes: names.collect(), indices })
        }
    })
}

/// Fits a model for each (options, target, warm start), all under one time limit.
#[pyfunction]
pub fn fit(
    x: Array<'_>,
    problems: Vec<(Options, Option<Column<'_>>, Option<Py<Model>>)>,
    weights: Option<Vector<'_>>,
    limits: Limits,
) -> PyResult<(Report, Vec<Model>)> {
    let weights = optional(&weights)?;
    let read = |(options, column, start)| Ok((settings(&options)?, target(column)?, start));
    let problems: Vec<(_, _, Option<Py<Model>>)> =
        problems.into_iter().map(read).collect::<PyResult<_>>()?;
    x.run(limits.control()?, |x, control| {
        let mut fits = Vec::new();
        for (settings, target, start) in &problems {
            let response = Response { target: target.clone(), weights: weights.map(Vec::from) };
            let start = start.as_ref().map(|start| &start.get().0.model);
            fits.push(dualfit::Model::fit(settings, x, &response, start, control)?);
        }
        Ok((Report::of(&fits), fits.into_iter().map(Model).collect()))
    })
}

/// 1/(d · Var X).
#[pyfunction]
pub fn default_gamma(x: Array<'_>, weights: Option<Vector<'_>>) -> PyResult<f64> {
    let weights = optional(&weights)?;
    x.read(|x| Ok(Kernel::default_gamma(x, weights)?))
}

/// A fitted model. It pickles as its JSON.
#[pyclass(frozen, module = "dualfit._dualfit")]
pub struct Model(Fit<dualfit::Model>);

impl Model {
    fn svc(&self) -> PyResult<&SvcModel<usize>> {
        match &self.0.model {
            dualfit::Model::Svc(model) => Ok(model),
            _ => Err(value_error("the model has no pairs of classes")),
        }
    }

    fn expansion(&self) -> PyResult<&svm::Expansion> {
        self.0.model.expansion().ok_or_else(|| value_error("the model has no support vectors"))
    }
}

#[pymethods]
impl Model {
    #[new]
    fn new(json: &[u8]) -> PyResult<Self> {
        serde_json::from_slice(json).map(Self).map_err(value_error)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyType>, (Vec<u8>,))> {
        Ok((py.get_type::<Self>(), (serde_json::to_vec(&self.0).map_err(value_error)?,)))
    }

    #[getter]
    fn iterations(&self) -> usize {
        self.0.iterations
    }

    #[getter]
    fn report(&self) -> Report {
        Report::of([&self.0])
    }

    #[getter]
    fn rank(&self) -> Option<usize> {
        if let dualfit::Model::Linear(model) = &self.0.model { model.rank() } else { None }
    }

    /// An SVM's classes come from its votes even if it has probabilities, as in scikit-learn.
    fn predict(&self, x: Array<'_>) -> PyResult<Predicted> {
        x.read(|x| match &self.0.model {
            dualfit::Model::Svc(model) => Ok(Predicted::Classes(Flat(model.vote(x)?))),
            model => Ok(model.predict(x)?.into()),
        })
    }

    fn decision(&self, x: Array<'_>) -> PyResult<Dense> {
        x.read(|x| Ok(Dense(self.0.model.decision(x)?)))
    }

    fn pair_decision(&self, x: Array<'_>) -> PyResult<Dense> {
        let model = self.svc()?;
        x.read(|x| Ok(Dense(model.pair_decision(x)?)))
    }

    fn probabilities(&self, x: Array<'_>) -> PyResult<Dense> {
        x.read(|x| Ok(Dense(self.0.model.probabilities(x)?)))
    }

    /// The coefficients, in a row for each linear function, and the intercepts.
    fn planes(&self) -> PyResult<(Dense, Flat)> {
        if let Some(expansion) = self.0.model.expansion() {
            // Sparse support vectors may be far too wide for this, and an allocation that fails
            // would end the process. The planes are made, and then copied.
            let values = expansion.machines().len().saturating_mul(expansion.vectors().ncols());
            Vec::<[f64; 2]>::new().try_reserve_exact(values).map_err(|_| {
                PyMemoryError::new_err(format!("there is no room for {values} coefficients"))
            })?;
        }
        let planes = self.0.model.planes().into_iter();
        let (rows, intercepts): (Vec<_>, _) = planes.map(|p| (p.coefficients, p.intercept)).unzip();
        Ok((Dense(Matrix::from_rows(&rows).map_err(value_error)?), Flat(intercepts)))
    }

    /// The warning for a one-class model that has learnt nothing from these rows.
    fn degeneracy(&self, x: Array<'_>) -> PyResult<Option<String>> {
        x.read(|x| Ok(self.0.model.degeneracy(x).map(|note| note.text)))
    }

    fn support(&self) -> PyResult<Support> {
        let classes = self.svc().ok().map(|model| model.classes().len());
        Support::new(self.expansion()?, classes).map_err(value_error)
    }

    fn vectors(&self) -> PyResult<Vectors> {
        Ok(self.expansion()?.vectors().into())
    }
}
