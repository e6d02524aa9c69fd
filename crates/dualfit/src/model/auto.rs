//! The default model as a solver.

use dualfit_auto::{AutoClassifier, AutoRegressor};
use dualfit_matrix::{MatrixView, Targets};
use dualfit_opt_core::{Control, Fit, Progress};
use dualfit_regress::Ridge;

use super::{Model, Solver};
use crate::settings::{slips, sound_range};
use crate::{Error, Response, Task};

/// The blend for whichever kind of target there is. It finds its own start.
pub(crate) struct Auto;

impl Solver for Auto {
    fn solve(
        &self,
        x: MatrixView<'_>,
        y: &Response,
        _: Option<&Model>,
        control: &Control,
    ) -> Result<Fit<Model>, Error> {
        if y.task() != Task::Regression {
            return Ok(AutoClassifier::new()
                .fit_with(x, y.classes()?, control)?
                .map(Model::AutoClassifier));
        }
        let (y, plain) = (y.values()?, AutoRegressor::new());
        let settings = believed(x, y, control).map_or(plain, |[low, high]| plain.limits(low, high));
        Ok(settings.fit_with(x, y, control)?.map(Model::AutoRegressor))
    }

    fn makes(&self, model: &Model) -> bool {
        matches!(model, Model::AutoClassifier(_) | Model::AutoRegressor(_))
    }
}

/// The range of the targets that are believed, if some look mistyped. Those are believed too that
/// their features account for: a plane through the other rows goes a good part of the way to them.
fn believed(x: MatrixView<'_>, y: Targets<'_>, control: &Control) -> Option<[f64; 2]> {
    const PART: f64 = 0.25;
    let ([low, high], slips) = (sound_range(y)?, slips(y));
    let mut weights = Vec::from_iter((0..y.values.len()).map(|i| y.weight(i)));
    slips.iter().for_each(|&i| weights[i] = 0.0);
    let others = Targets::weighted(y.values, &weights);
    let plane = Ridge::new(1.0).fit_with(x, others, &control.nested(Progress::SET_UP));
    let expected = plane.and_then(|fit| fit.model.predict(x.by_rows().select_rows(&slips).view()));
    let widened = |range: [f64; 2], (&i, f): (&usize, f64)| {
        let (y, nearest) = (y.values[i], y.values[i].clamp(low, high));
        let is_explained = (f - nearest) / (y - nearest) >= PART;
        if is_explained { [range[0].min(y), range[1].max(y)] } else { range }
    };
    Some(slips.iter().zip(expected.unwrap_or_default()).fold([low, high], widened))
}
