//! A fitted model's standard errors.

use dualfit::regress::Errors;
use dualfit::{Response, Target};
use pyo3::prelude::*;

use crate::arrays::{Array, Vector, optional};
use crate::fit::{Given, classes};
use crate::model::Model;
use crate::run::{Failure, Limits, value_error};

/// On its own training data a model has the objective of its fit to within this share.
const SAME: f64 = 1e-9;

#[derive(FromPyObject)]
pub enum Kind<'py> {
    Named(String),
    Clusters(Vector<'py, usize>),
}

/// The statistics of a model of one target.
#[pyclass(frozen, module = "dualfit._dualfit")]
pub struct Statistics(dualfit::Statistics);

#[pymethods]
impl Statistics {
    /// `rows` are the training data's target, weights and exposure; `names` its features and classes.
    #[new]
    fn new(
        model: &Model,
        x: Array<'_>,
        rows: (Given<'_>, Option<Vector<'_>>, Option<Vector<'_>>),
        errors: Kind<'_>,
        names: (Vec<String>, Vec<String>),
        limits: Limits,
    ) -> PyResult<Self> {
        let errors = match &errors {
            Kind::Clusters(labels) => Errors::Clustered(labels.as_slice()?),
            Kind::Named(name) => [Errors::Classical, Errors::Hc0, Errors::Hc3]
                .into_iter()
                .find(|kind| kind.name().eq_ignore_ascii_case(name))
                .ok_or_else(|| {
                    value_error(format!("errors must be 'classical', 'HC0' or 'HC3', not {name:?}"))
                })?,
        };
        let target = match &rows.0 {
            Given::Values(table) => {
                Target::Values(table.values()?.columns().map_err(value_error)?.concat())
            }
            Given::Classes(indices) => classes(indices.as_slice()?),
        };
        let (weights, exposure) =
            (optional(&rows.1)?.map(Vec::from), optional(&rows.2)?.map(Vec::from));
        let (fit, response) = (&model.0, Response { target, weights, exposure });
        x.run_times(1, limits.control()?, |x, control| {
            let found = fit.model.statistics(x, &response, errors, control)?;
            let (again, primal) = (fit.model.certify(x, &response)?, fit.certificate.primal);
            let is_same = fit.status.converged() && (again.primal - primal).abs() <= SAME * primal;
            if !is_same && !again.reaches(control.gap) {
                let text = "the model is not optimal for these data; give summary what fit was \
                            given, with the same sample_weight and exposure, and let fit converge";
                return Err(Failure::Described(text.into()));
            }
            Ok(Self(found.named(&names.0, &names.1)))
        })
    }

    fn text(&self) -> String {
        self.0.to_string()
    }

    fn json(&self) -> PyResult<String> {
        serde_json::to_string(&self.0).map_err(value_error)
    }

    fn intervals(&self, level: f64) -> PyResult<Vec<(f64, f64)>> {
        let terms = self.0.confidence_intervals(level).map_err(value_error)?.into_iter();
        Ok(terms
            .map(|term| term.interval.map_or((f64::NAN, f64::NAN), |own| (own.lower, own.upper)))
            .collect())
    }
}
