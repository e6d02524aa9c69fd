//! What a pipeline learns of itself from held-out rows.

use std::sync::Arc;
use std::time::Instant;

use dualfit_opt_core::Control;

use super::Pipeline;
use crate::tune::Order;
use crate::{Dataset, Error, HeldOut, HeldOutScore, Note, Settings, Task};

const UNSCORED: &str = "there is no held-out score";

/// What a fresh pipeline has beside the contents of its file. It has no part in comparisons.
#[derive(Debug, Clone, Default)]
pub(super) struct Fresh {
    /// The settings before their defaults were learnt from all the rows.
    pub asked: Option<Settings>,
    held_out: Option<Arc<HeldOut>>,
    seconds: f64,
}

impl Fresh {
    pub fn new(asked: Settings) -> Self {
        Self { asked: Some(asked), ..Self::default() }
    }
}

impl PartialEq for Fresh {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Pipeline {
    /// Fits the same settings to [folds](HeldOut) of the training data, unless that has been done.
    ///
    /// The pipeline gains its [`validation`](Self::validation), any threshold that was to be chosen,
    /// prediction intervals, and a warning if it is no better than guessing.
    pub fn validate(&mut self, dataset: &Dataset, control: &Control) -> Result<(), Error> {
        if self.fresh.held_out.is_some() {
            return Ok(());
        }
        self.revise(|this| {
            let held = this.hold_out(dataset, &Order::Stratified, control)?;
            this.adopt(held, dataset, control)
        })
    }

    /// The score on held-out rows, if the pipeline was [validated](Self::validate).
    pub fn validation(&self) -> Option<&HeldOutScore> {
        self.validation.as_ref()
    }

    /// The rows and the folds behind the [`validation`](Self::validation). They are not saved.
    pub fn held_out(&self) -> Option<&HeldOut> {
        self.fresh.held_out.as_deref()
    }

    /// The time that has gone into folds and intervals since the fit.
    pub fn validation_seconds(&self) -> f64 {
        self.fresh.seconds
    }

    /// Validates a fresh fit if its threshold needs that, or if the model was not `named`.
    pub(super) fn judged(
        mut self,
        named: bool,
        dataset: &Dataset,
        control: &Control,
    ) -> Result<Self, Error> {
        if self.settings.chooses_threshold() {
            let result = self.validate(dataset, control);
            self.check_threshold(result)?;
        } else if !named && self.task() != Task::Novelty && !self.status.is_interrupted() {
            let result = self.validate(dataset, control);
            self.note_unscored(result);
        }
        Ok(self)
    }

    /// A model is worth having without its score.
    pub(crate) fn note_unscored(&mut self, result: Result<(), Error>) {
        let note = |error| Note::fact(format!("{UNSCORED}: {}", reason(&error)));
        self.notes.extend(result.err().map(note));
    }

    /// A model that was stopped is worth having without its threshold, since it can be resumed.
    pub(crate) fn check_threshold(&mut self, result: Result<(), Error>) -> Result<(), Error> {
        let Err(error) = result else { return Ok(()) };
        let text = format!("no threshold could be chosen: {}", reason(&error));
        if error.stopped().is_none() {
            return Err(Error::Described(text));
        }
        self.notes.push(Note::warning(text + "; the model predicts as it would without one"));
        Ok(())
    }

    /// Fits the folds, and chooses the threshold on them if there is one to choose.
    pub(crate) fn hold_out(
        &mut self,
        dataset: &Dataset,
        order: &Order,
        control: &Control,
    ) -> Result<HeldOut, Error> {
        let settings = self.fresh.asked.as_ref().unwrap_or(&self.settings);
        self.check_training(dataset)?;
        let mut held = HeldOut::in_order(dataset, settings, order, control)?;
        if self.settings.chooses_threshold() {
            self.choose_cut(&mut held)?;
        }
        Ok(held)
    }

    /// Takes its score and its intervals from these rows.
    pub(crate) fn adopt(
        &mut self,
        held: HeldOut,
        dataset: &Dataset,
        control: &Control,
    ) -> Result<(), Error> {
        let (score, warning) = held.judge(self)?;
        if self.intervals.is_empty() && self.task() == Task::Regression {
            let exact = self.exact_intervals(dataset, control);
            self.intervals = exact.map_or_else(|| self.conformal_intervals(&held, dataset), Ok)?;
        }
        self.notes.retain(|note| !note.text.starts_with(UNSCORED));
        self.notes.extend(warning);
        (self.validation, self.fresh.held_out) = (Some(score), Some(Arc::new(held)));
        Ok(())
    }

    /// Does work that follows the fit, and keeps the fingerprint and the clock up to date.
    pub(crate) fn revise(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (started, before) = (Instant::now(), self.digest_of_judgement());
        let result = work(self);
        if let Ok(sum) = u64::from_str_radix(&self.training.fingerprint, 16) {
            let sum = sum.wrapping_sub(before).wrapping_add(self.digest_of_judgement());
            self.training.fingerprint = format!("{sum:016x}");
        }
        self.fresh.seconds += started.elapsed().as_secs_f64();
        result
    }

    /// Refuses data whose folds would not be those of this pipeline.
    pub(crate) fn check_training(&self, dataset: &Dataset) -> Result<(), Error> {
        self.model.check_targets(dataset.response())?;
        let classes = dataset.response().labels().map_or(&[][..], |labels| &labels.classes);
        let same = self.task() == Task::Novelty || classes == self.classes;
        if same && dataset.rows() == self.training.rows {
            return Ok(());
        }
        Err(Error::Described("this is other data than the model was fitted to".into()))
    }
}

/// The solvers' own words for a stop would say that there is no model.
fn reason(error: &Error) -> String {
    match error.stopped() {
        Some(dualfit_matrix::Stopped::TimeLimit) => "the time limit passed first".into(),
        Some(dualfit_matrix::Stopped::Cancelled) => "the work was stopped first".into(),
        None => error.to_string(),
    }
}
