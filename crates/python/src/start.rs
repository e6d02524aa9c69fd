//! A warm start from coefficients that no fit has given.

use dualfit::{Certificate, Family, Fit, Kkt, Status, regress, svm};
use pyo3::prelude::*;
use serde_json::{Value, json};

use crate::arrays::{Array, Vector};
use crate::fit::{Options, settings};
use crate::model::Model;
use crate::run::value_error;

/// A model of the kind that `options` fit, with a linear function for each row of `coefficients`.
///
/// Only a fit or a model file makes a model, so this is read as a file's would be, and checked
/// likewise. A solver takes nothing but the functions from its start, so the rest is any that is valid.
#[pyfunction]
pub fn start(options: Options, coefficients: Array<'_>, intercepts: Vector<'_>) -> PyResult<Model> {
    let (w, b) = (coefficients.to_matrix()?, intercepts.as_slice()?);
    let classes = Vec::from_iter(0..b.len().max(2));
    let plane = |(w, b): (dualfit::matrix::Row<'_>, &f64)| json!({"coefficients": w.values(), "intercept": b, "multipliers": []});
    let planes: Vec<Value> = w.rows().zip(b).map(plane).collect();
    let regression = |objective: Value| json!({"objective": objective, "coefficients": w.values(), "intercept": b.first(), "corrections": []});
    let model = match settings(&options)?.model {
        Some(Family::Logistic) => json!({"logistic": {
            "settings": regress::Logistic::new(), "classes": classes, "coefficients": w, "intercepts": b,
        }}),
        Some(Family::LinearSvc) => json!({"linear-svc": {
            "settings": svm::LinearSvc::new(), "classes": classes, "planes": planes,
        }}),
        Some(Family::LinearSvr) => {
            json!({"linear-svr": {"settings": svm::LinearSvr::new(), "plane": planes.first()}})
        }
        Some(
            Family::Poisson | Family::Gamma | Family::Tweedie | Family::Huber | Family::Quantile,
        ) => {
            let (loss, penalty) = (regress::GlmLoss::Poisson, regress::Penalty::L2);
            let objective = json!({"kind": "glm", "alpha": 1, "loss": loss, "penalty": penalty, "multipliers": []});
            json!({"glm": regression(objective)})
        }
        _ => json!({"linear": regression(json!({"kind": "least-squares"}))}),
    };
    let model = serde_json::from_value(model).map_err(value_error)?;
    let certificate = Certificate::new(f64::MAX, 0.0, 0.0, Kkt::default());
    Ok(Model(Fit { model, certificate, status: Status::IterationLimit, iterations: 0 }))
}
