//! Fitting the winner, and scoring it on rows that had no part in its choice.

use dualfit_opt_core::Control;

use super::{Scheme, Tuned, Tuning, Validation, not_stopped};
use crate::{Dataset, Error, HeldOut, Pipeline, held_out};

/// A search that is repeated within a fold validates once, on this share of the fold's rows. Five
/// such searches take less work than one of five folds.
const INNER_SHARE: f64 = 0.2;

impl Tuning {
    /// Fits the winner to all rows, and chooses any threshold on folds of the search's order.
    ///
    /// It is [validated](Self::validate) if no model was named.
    pub fn fit(
        &self,
        tuned: &Tuned,
        dataset: &Dataset,
        control: &Control,
    ) -> Result<Pipeline, Error> {
        let control = &control.start()?;
        let mut pipeline = Pipeline::fit_from(None, dataset, &tuned.settings, control)?;
        if tuned.settings.chooses_threshold() {
            let order = &self.validation.order;
            let result = pipeline.revise(|own| own.hold_out(dataset, order, control).map(drop));
            pipeline.check_threshold(result)?;
        }
        let wanted = self.named_models().is_empty();
        if wanted && tuned.stopped.is_none() && !pipeline.status().is_interrupted() {
            let result = self.validate(tuned, &mut pipeline, dataset, control);
            pipeline.note_unscored(result);
        }
        Ok(pipeline)
    }

    /// Does for the winner's pipeline what [`Pipeline::prepare_intervals`] does for a plain fit.
    pub fn prepare_intervals(
        &self,
        tuned: &Tuned,
        pipeline: &mut Pipeline,
        dataset: &Dataset,
        control: &Control,
    ) -> Result<(), Error> {
        let wants_folds = pipeline.quick_intervals(dataset, control)?;
        if wants_folds { self.validate(tuned, pipeline, dataset, control) } else { Ok(()) }
    }

    /// Does for the winner's pipeline what [`Pipeline::validate`] does for a plain fit.
    ///
    /// The winner's own folds would flatter it, since it was chosen on them. So the rows that are
    /// held out are the test set or, without one, folds in each of which the search is repeated.
    pub fn validate(
        &self,
        tuned: &Tuned,
        pipeline: &mut Pipeline,
        dataset: &Dataset,
        control: &Control,
    ) -> Result<(), Error> {
        if pipeline.held_out().is_some() {
            return Ok(());
        }
        pipeline.check_training(dataset)?;
        let (order, has_test) = (&self.validation.order, self.validation.test > 0.0);
        let winner = tuned.settings.with_positive_class(dataset.response())?;
        let fit = |part: &Dataset, rows: &[usize], control: &Control| {
            if has_test || tuned.study.trials().len() == 1 {
                return Pipeline::fit(part, &winner, control);
            }
            let (scheme, order) = (Scheme::HoldOut(INNER_SHARE), order.select(rows));
            let validation = Validation { scheme, order, test: 0.0 };
            let mut inner = Self { validation, journal: None, ..self.clone() };
            inner.settings.positive_class = winner.positive_class.clone();
            let found = inner.search(part, control, |_| ())?;
            found.stopped.map(not_stopped).transpose()?;
            Pipeline::fit(part, &found.settings, control)
        };
        pipeline.revise(|pipeline| {
            let plan = match has_test {
                true => self.plan(dataset, control.seed, tuned.dealing)?.for_test(),
                false => held_out::plan(dataset, order, control.seed)?,
            };
            pipeline.adopt(HeldOut::of(dataset, &plan, &winner, control, fit)?, dataset, control)
        })
    }
}
