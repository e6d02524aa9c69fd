//! Several numeric targets: a model for each, on the same prepared features.

use dualfit_matrix::{MatrixView, Stopped};
use dualfit_opt_core::{Control, Fit, Status};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Fitting, Pipeline};
use crate::{Error, Model, Note, Response, Settings, Task};

/// One of a pipeline's several targets.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FittedTarget {
    /// Its name.
    pub name: String,
    /// The options whose defaults came out differently for each target, such as SVR's `c`. The
    /// pipeline's [`settings`](Pipeline::settings) have the rest.
    pub settings: Map<String, Value>,
}

impl Pipeline {
    /// The targets, in the order of the predictions, if there are several.
    pub fn targets(&self) -> &[FittedTarget] {
        &self.targets
    }

    pub(super) fn target_names(&self) -> Vec<String> {
        self.targets.iter().map(|target| target.name.clone()).collect()
    }
}

impl Settings {
    /// [Resolves](Self::resolve) the options on which all the targets agree.
    pub(super) fn resolve_shared(&self, x: MatrixView<'_>, y: &Response) -> Result<Self, Error> {
        let Some(targets) = y.several() else { return self.resolve(x, y) };
        if let Some(model) = self.model.filter(|m| m.task().is_some_and(|t| t != Task::Regression))
        {
            return Err(Error::OneTarget(model.to_string()));
        }
        let each = (0..targets.len()).map(|k| Ok(self.resolve(x, &y.part(k))?.given()));
        let each: Vec<_> = each.collect::<Result<_, Error>>()?;
        let mut shared = each[0].clone();
        shared.retain(|name, value| each.iter().all(|own| own.get(name) == Some(value)));
        Ok(serde_json::from_value(Value::Object(shared)).expect("settings read their own options"))
    }
}

impl Fitting<'_> {
    /// Fits each target as if it were the only one, and adds the doubts about each to `notes`.
    pub(super) fn fit_targets(
        &self,
        names: &[String],
        start: Option<&Model>,
        control: &Control,
        notes: &mut Vec<Note>,
    ) -> Result<(Fit<Model>, Vec<FittedTarget>), Error> {
        let x = self.prepared.x.view();
        let settings = (0..names.len()).map(|k| self.settings.resolve(x, &self.response.part(k)));
        let settings: Vec<Settings> = settings.collect::<Result<_, _>>()?;
        let numbered = |settings| self.preprocessing.numbered(settings, self.dataset);
        let fit = |k: usize, reached: Option<&Model>, control: &Control| {
            let start = reached.or_else(|| start?.parts().get(k));
            Model::fit(&numbered(&settings[k])?, x, &self.response.part(k), start, control)
                .map_err(|error| name_target(self.explain(error), &names[k]))
        };
        // Targets that are fitted together cannot take turns at a time limit.
        let together = if start.is_none() && control.time_limit.is_none() {
            let targets = self.response.several().unwrap_or_default().iter();
            let targets = Vec::from_iter(targets.map(|(_, values)| &values[..]));
            let (solver, weights) =
                (numbered(&self.settings)?.solver()?, self.response.weights.as_deref());
            solver
                .solve_several(x, &targets, weights, control)
                .map_err(|error| self.explain(error))?
        } else {
            None
        };
        let fits = together.map_or_else(|| in_turn(names.len(), control, fit), Ok)?;

        let (shared, mut targets) = (self.settings.given(), Vec::new());
        for ((name, settings), fit) in names.iter().zip(&settings).zip(&fits) {
            let named = |note: Note| Note { text: format!("for {name:?}, {note}"), ..note };
            notes.extend(self.doubts(&fit.model, fit.status).into_iter().map(named));
            let mut settings = settings.given();
            settings.retain(|option, _| !shared.contains_key(option));
            targets.push(FittedTarget { name: name.clone(), settings });
        }
        Ok((Fit::from_iter(fits).map(Model::Several), targets))
    }
}

/// Runs `count` fits, one after another. So that the first cannot take all of a time limit, each
/// stops when its share is up, and carries on from its model once the others have had theirs.
fn in_turn(
    count: usize,
    control: &Control,
    fit: impl Fn(usize, Option<&Model>, &Control) -> Result<Fit<Model>, Error>,
) -> Result<Vec<Fit<Model>>, Error> {
    let attempt = |k, start: Option<&Model>, control: &Control| match fit(k, start, control) {
        Err(error) if error.stopped() == Some(Stopped::TimeLimit) => Ok(None),
        other => other.map(Some),
    };
    let first = |k: usize| {
        let mut share = control.clone();
        share.time_limit = control.time_limit.map(|all| all / count as u32 * (k as u32 + 1));
        attempt(k, None, &share)
    };
    let fits: Vec<_> = (0..count).map(first).collect::<Result<_, _>>()?;
    let finish = |(k, early): (usize, Option<Fit<Model>>)| match early {
        None => fit(k, None, control),
        Some(early) if early.status != Status::TimeLimit => Ok(early),
        Some(early) => {
            let later = control.monitor().check().map_err(Error::from);
            match later.and_then(|()| fit(k, Some(&early.model), control)) {
                Ok(later) => Ok(Fit { iterations: early.iterations + later.iterations, ..later }),
                Err(error) => Ok(Fit { status: error.stopped().ok_or(error)?.into(), ..early }),
            }
        }
    };
    fits.into_iter().enumerate().map(finish).collect()
}

fn name_target(mut error: Error, name: &str) -> Error {
    if let Error::NoOptimum { message, .. } | Error::Described(message) = &mut error {
        *message = format!("for {name:?}, {message}");
    }
    error
}
