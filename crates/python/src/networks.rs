//! The perceptron and the networks, with the settings that the command line lacks.

use dualfit::Model::{MlpClassifier, MlpRegressor};
use dualfit::Targets;
use dualfit::neural::{Adam, Mlp, Network, Perceptron};
use pyo3::prelude::*;

use crate::arrays::{Array, Flat, Vector, optional};
use crate::fit::Given;
use crate::model::Model;
use crate::run::{Limits, value_error};

/// `dualfit.linear_model._perceptron.Rule`.
#[derive(FromPyObject)]
pub struct Rule {
    intercept: bool,
    shuffle: bool,
    rate: f64,
    patience: Option<(usize, f64)>,
}

#[pyfunction]
pub fn fit_perceptron(
    x: Array<'_>,
    y: Vector<'_, usize>,
    weights: Option<Vector<'_>>,
    rule: Rule,
    start: Option<&Model>,
    limits: Limits,
) -> PyResult<Model> {
    let (y, control) =
        (Targets { values: y.as_slice()?, weights: optional(&weights)? }, limits.control()?);
    let mut settings =
        Perceptron::new().intercept(rule.intercept).shuffle(rule.shuffle).rate(rule.rate);
    settings = control.iteration_limit.map_or(settings, |epochs| settings.epochs(epochs));
    settings = rule.patience.map_or(settings, |(epochs, gain)| settings.patience(epochs, gain));
    x.run(control, |x, control| {
        let fit = match start.map(|start| &start.0.model) {
            Some(dualfit::Model::Perceptron(start)) => settings.resume(start, x, y, control),
            _ => settings.fit_with(x, y, control),
        };
        Ok(Model(fit?.map(dualfit::Model::Perceptron)))
    })
}

/// `dualfit.neural_network.Layers`.
#[derive(FromPyObject)]
pub struct Layers {
    hidden: Vec<usize>,
    activation: String,
    alpha: f64,
    tolerance: f64,
    steps: Option<Steps>,
}

/// `dualfit.neural_network.Steps`.
#[derive(FromPyObject)]
struct Steps {
    rate: f64,
    decays: (f64, f64),
    epsilon: f64,
    batch: usize,
    shuffle: bool,
    patience: usize,
    held_out: f64,
}

fn numbers(network: &Network) -> (Flat, Vec<f64>) {
    (Flat(network.parameters().into()), network.losses().into())
}

/// The network, its parameters and the losses of any epochs. A target of numbers is learnt in its own units.
#[pyfunction]
pub fn fit_network(
    x: Array<'_>,
    y: Given<'_>,
    weights: Option<Vector<'_>>,
    layers: Layers,
    start: Option<&Model>,
    limits: Limits,
) -> PyResult<(Model, (Flat, Vec<f64>))> {
    let activation = serde_json::from_value(layers.activation.into()).map_err(value_error)?;
    let mut settings = Mlp::new(&layers.hidden).activation(activation).alpha(layers.alpha);
    if let Some(Steps { rate, decays, epsilon, batch, shuffle, patience, held_out }) = layers.steps
    {
        settings =
            settings.adam(Adam { rate, decays, epsilon, batch, shuffle, patience, held_out });
    }
    let (settings, weights) = (settings.tolerance(layers.tolerance), optional(&weights)?);
    let (start, control) = (start.map(|start| &start.0.model), limits.control()?);
    match &y {
        Given::Classes(y) => {
            let (settings, y) = (settings.classifier(), Targets { values: y.as_slice()?, weights });
            x.run(control, |x, control| {
                let fit = match start {
                    Some(MlpClassifier(start)) => settings.resume(start, x, y, control)?,
                    _ => settings.fit_with(x, y, control)?,
                };
                let found = numbers(fit.model.network());
                Ok((Model(fit.map(MlpClassifier)), found))
            })
        }
        Given::Values(y) => {
            let (settings, y) = (settings.regressor().standardise(false), y.values()?);
            x.run(control, |x, control| {
                let y = Targets { values: &y.columns()?.concat(), weights };
                let fit = match start {
                    Some(MlpRegressor(start)) => settings.resume(start, x, y, control)?,
                    _ => settings.fit_with(x, y, control)?,
                };
                let found = numbers(fit.model.network());
                Ok((Model(fit.map(MlpRegressor)), found))
            })
        }
    }
}
