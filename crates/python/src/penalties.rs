//! An elastic net whose columns each have a penalty of their own.

use dualfit::Targets;
use dualfit::datasets::Fold;
use dualfit::tune::Penalties;
use numpy::prelude::*;
use pyo3::prelude::*;

use crate::arrays::{Array, Flat, Vector, optional};
use crate::model::Model;
use crate::run::Limits;
use crate::search::Split;

/// `dualfit.linear_model._penalties.Plan`.
#[derive(FromPyObject)]
pub struct Plan {
    l1_ratio: f64,
    intercept: bool,
    blocks: Option<Vec<Option<usize>>>,
    spread: f64,
}

/// `dualfit._dualfit.Penalties`.
#[derive(IntoPyObject)]
pub struct Found {
    model: Model,
    alphas: Flat,
    shared_alpha: f64,
    errors: Flat,
    status: String,
}

/// Chooses the penalties on the splits, and fits all rows with them.
#[pyfunction]
pub fn tune_penalties(
    x: Array<'_>,
    y: Vector<'_>,
    weights: Option<Vector<'_>>,
    splits: Vec<Split<'_>>,
    plan: Plan,
    limits: Limits,
) -> PyResult<Found> {
    let y = Targets { values: y.as_slice()?, weights: optional(&weights)? };
    let fold = |split: &Split<'_>| Ok(Fold { train: split.0.to_vec()?, test: split.1.to_vec()? });
    let folds: Vec<_> = splits.iter().map(fold).collect::<PyResult<_>>()?;
    let Plan { l1_ratio, intercept, blocks, spread } = plan;
    x.run(limits.control()?, |x, control| {
        let tuned = Penalties { l1_ratio, intercept, blocks, spread }.fit(x, y, &folds, control)?;
        Ok(Found {
            model: Model(tuned.fit.map(dualfit::Model::Linear)),
            alphas: Flat(tuned.alphas),
            shared_alpha: tuned.shared_alpha,
            errors: Flat(tuned.errors),
            status: tuned.status.to_string(),
        })
    })
}
