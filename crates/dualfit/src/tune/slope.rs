//! Hypergradients: how a smooth validation loss changes with the hyperparameters.

use std::collections::BTreeMap;

use dualfit_hpo::{Outcome, Point, Score, Slope, Space};
use dualfit_matrix::MatrixView;
use dualfit_opt_core::Control;

use super::forecast::Forecast;
use super::space::Candidates;
use crate::{Error, KernelKind, Model, PenaltyKind, Response, Settings};

/// The options of a model that have a hypergradient.
fn differentiable(settings: &Settings) -> &'static [&'static str] {
    let smooth = settings.penalty_kind() != PenaltyKind::None
        && !settings.is_structured()
        && settings.most_centres().is_none()
        && (!settings.uses("kernel") || settings.kernel_kind() == KernelKind::Rbf);
    settings.model.filter(|_| smooth).map_or(&[], |family| family.row().hypergradients)
}

/// Refuses a gradient search of a range that has no hypergradient.
pub(super) fn check(candidates: &Candidates) -> Result<(), Error> {
    for (settings, params) in &candidates.branches {
        let mut ranges = params.iter().filter(|param| param.domain.continuous().is_some());
        if let Some(param) = ranges.find(|param| !differentiable(settings).contains(&&*param.name))
        {
            return Err(Error::Tuning(format!(
                "there is no hypergradient in {} for this {}; list its values, or use --search bayes. \
                 There is one in alpha and l1-ratio for ridge, lasso and elastic-net, in c for \
                 logistic, and in c and gamma for svc and svr with the rbf kernel; and none under \
                 bounds, groups or unpenalised columns",
                param.name,
                settings.model.ok_or(Error::NoModel)?,
            )));
        }
    }
    Ok(())
}

/// The smooth loss of one fold and its derivatives in the options, if the model has them.
pub(super) fn of(
    model: &Model,
    settings: &Settings,
    (x, y): (MatrixView<'_>, &Response),
    (x_valid, truth): (MatrixView<'_>, &Response),
    control: &Control,
) -> Result<Option<Slope>, Error> {
    // A class that the fold's model does not know has the same loss at any setting.
    let mut truth = truth.clone();
    if let Ok(rows) = truth.classes() {
        let known = |(i, class)| if model.classes().contains(class) { rows.weight(i) } else { 0.0 };
        truth.weights = Some(rows.values.iter().enumerate().map(known).collect());
    }
    let names = differentiable(settings);
    if names.is_empty() || truth.weights.as_ref().is_some_and(|all| all.iter().all(|&w| w == 0.0)) {
        return Ok(None);
    }
    let (c, gamma) = (settings.c(), settings.gamma.unwrap_or(1.0));
    let of_svm = |found: dualfit_svm::Hypergradient| {
        (found.loss, [found.log_c / c, found.log_gamma / gamma])
    };
    let (loss, derivatives) = match model {
        Model::Linear(model) => {
            let found = model.hypergradient(x, y.values()?, x_valid, truth.values()?, control)?;
            (
                found.loss,
                [found.log_alpha / settings.alpha().max(f64::MIN_POSITIVE), found.l1_ratio],
            )
        }
        Model::Logistic(model) => {
            let found = model.hypergradient(x, y.classes()?, x_valid, truth.classes()?, control)?;
            (found.loss, [found.log_c / c, 0.0])
        }
        Model::Svc(model) => {
            of_svm(model.hypergradient(x, y.classes()?, x_valid, truth.classes()?)?)
        }
        Model::Svr(model) => {
            of_svm(model.hypergradient(x, y.values()?, x_valid, truth.values()?)?)
        }
        _ => return Ok(None),
    };
    let gradient = names.iter().map(|&name| name.to_owned()).zip(derivatives).collect();
    Ok(Some(Slope { loss, gradient }))
}

/// The mean of the folds' slopes, by the weight of their rows.
pub(super) fn mean(folds: &[Forecast], response: &Response) -> Option<Slope> {
    let weight = |&row: &usize| response.weights.as_ref().map_or(1.0, |weights| weights[row]);
    let parts =
        folds.iter().filter_map(|f| Some((f.slope.as_ref()?, f.rows.iter().map(weight).sum())));
    let parts: Vec<(&Slope, f64)> = parts.collect();
    let total: f64 = parts.iter().map(|(_, weight)| weight).sum();
    let mut mean = Slope { loss: 0.0, gradient: BTreeMap::new() };
    for (slope, weight) in &parts {
        mean.loss += weight / total * slope.loss;
        for (name, derivative) in &slope.gradient {
            *mean.gradient.entry(name.clone()).or_default() += weight / total * derivative;
        }
    }
    (!parts.is_empty()).then_some(mean)
}

/// Keeps the derivatives in the ranges that are searched, each on its range's scale.
pub(super) fn rescale(outcome: &mut Outcome, point: &Point, space: &Space) {
    let Outcome::Score(Score { slope: Some(slope), .. }) = outcome else { return };
    let derivatives = space.active(point).filter_map(|parameter| {
        let (name, range) = (&parameter.name, parameter.domain.continuous()?);
        let factor = if range.log { point.real(name).ok()? } else { 1.0 };
        Some((name.clone(), factor * slope.gradient.get(name)?))
    });
    slope.gradient = derivatives.collect();
}
