//! Tying a journal to the data and the settings that its scores are for.

use std::path::Path;

use dualfit_datasets::{Coding, Feature, Reason};
use dualfit_hpo::{Record, Search, Study};

use super::sweep::Evaluator;
use super::{Dealing, Metric, Order, Scheme, Tuning};
use crate::data::{Inputs, fingerprint};
use crate::output::cannot_write;
use crate::preprocessing::coding;
use crate::{Dataset, Error, Family, Scale, Settings, Task, significant};

/// It ends the identity of a search on a table. Those of dualfit 0.1.0 lack it.
const PREPARATION: &str = ", columns prepared as in model files of version 3";
/// It marks a search whose groups are dealt by class. Those of dualfit 0.1.0 lack it.
const STRATIFIED: &str = ", groups stratified";

impl Tuning {
    /// A search that carries on keeps the folds of its journal.
    pub(super) fn dealing(&self) -> Dealing {
        let record = self.journal.as_ref().filter(|_| self.deals_groups()).map(Record::read);
        match record {
            Some(Ok(record)) if !record.objective.contains(STRATIFIED) => Dealing::BySize,
            _ => Dealing::ByClass,
        }
    }

    fn deals_groups(&self) -> bool {
        let is_dealt = self.validation.scheme != Scheme::LeaveOneOut || self.validation.test > 0.0;
        is_dealt && matches!(self.validation.order, Order::Grouped(_))
    }

    /// Starts a search whose journal is no more open than its data. A file that the search refuses
    /// stays as it was.
    pub(super) fn start_recorded(
        &self,
        search: Search,
        journal: &Path,
        fixed: &Settings,
        evaluator: &Evaluator<'_>,
    ) -> Result<Study, Error> {
        let mut identity = self.identity(fixed, evaluator);
        if evaluator.dataset.table().is_some() && !self.adopts(journal, &identity, evaluator)? {
            identity += PREPARATION;
        }
        let has_classes = evaluator.dataset.response().labels().is_some();
        if has_classes && self.deals_groups() && evaluator.plan.dealing == Dealing::ByClass {
            identity += STRATIFIED;
        }
        if let Some((class, cause)) = other_positive_class(evaluator) {
            if let Some(record) = Record::read(journal).ok().filter(|r| r.objective == identity) {
                return Err(outdated(journal, &cause, &record));
            }
            identity += &format!(", positive class {class}");
        }
        let (access, named) =
            (evaluator.dataset.access, |error| cannot_write(journal.display(), error));
        access.create(journal).map_err(named)?;
        let study = search.journal(journal, identity).start()?;
        access.restrict(journal).map_err(named)?;
        Ok(study)
    }

    /// All that a trial's score depends on, beside its point and the seed.
    fn identity(&self, fixed: &Settings, evaluator: &Evaluator<'_>) -> String {
        let Evaluator { dataset, metric, control, .. } = evaluator;
        let (data, options) =
            (dataset.fingerprint(), fingerprint::of_settings(&fixed.without_decisions()));
        let (folds, gap) = (self.validation.identity(), control.gap);
        let limit = control.iteration_limit.map(|limit| format!(", at most {limit} iterations"));
        let limit = limit.unwrap_or_default();
        format!("{metric} on data {data:016x}, options {options:016x}, {folds}, gap {gap:e}{limit}")
    }

    /// Whether the journal is one of dualfit 0.1.0 whose scores still hold. If they are for this
    /// search on features that are now prepared differently, the error shows them.
    fn adopts(
        &self,
        journal: &Path,
        identity: &str,
        evaluator: &Evaluator<'_>,
    ) -> Result<bool, Error> {
        // The search itself says what is wrong with any other file.
        let Ok(record) = Record::read(journal) else { return Ok(false) };
        let after_data = |identity: &str| Some(identity.split_once(", options")?.1.to_owned());
        let is_outdated = match record.objective == identity {
            true => self.differs_in_folds(evaluator)?,
            false => {
                after_data(&record.objective) == after_data(identity)
                    && may_differ(evaluator.dataset)?
            }
        };
        if is_outdated && !record.trials.is_empty() {
            let cause = "dualfit 0.1.0 wrote this journal, and this table's columns are now \
                         prepared differently";
            return Err(outdated(journal, cause, &record));
        }
        Ok(record.objective == identity)
    }

    /// Whether the same encoded rows give other scores than in dualfit 0.1.0.
    fn differs_in_folds(&self, evaluator: &Evaluator<'_>) -> Result<bool, Error> {
        let Evaluator { dataset, plan, .. } = *evaluator;
        let (response, models) = (dataset.response(), self.named_models());
        if !response.slips().is_empty() {
            return Ok(true);
        }
        let (Some(table), true) = (dataset.table(), has_unscaled_features(dataset)?) else {
            return Ok(false);
        };
        let compared = |&model: &Family| {
            coding(&Settings { model: Some(model), ..self.settings.clone() }) == Coding::Reference
        };
        if self.settings.scale_for(dataset) == Scale::Standard
            || self.params.iter().any(|param| param.name == "scale")
            || models.iter().any(compared)
        {
            return Ok(true);
        }
        for fold in (0..plan.len()).map(|k| plan.fold(k)) {
            let Some(encoder) = dataset.encoder(Some(&fold.train), Coding::OneHot)? else { break };
            if encoder.encode_rows(table, &fold.test)?.counts.unseen() > 0 {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn has_unscaled_features(dataset: &Dataset) -> Result<bool, Error> {
    let encoder = dataset.encoder(None, Coding::OneHot)?;
    Ok(encoder.is_some_and(|encoder| encoder.kinds().any(|kind| kind != Feature::Quantity)))
}

/// Whether dualfit 0.1.0 may have encoded the table's rows, or read its target, in another way.
fn may_differ(dataset: &Dataset) -> Result<bool, Error> {
    use dualfit_datasets::Note::{Clock, LeftOut};
    let Inputs::Table { schema: Some(schema), .. } = &dataset.inputs else { return Ok(false) };
    let changed = |note: &_| {
        matches!(note, LeftOut { reason: Reason::RowNumber | Reason::Counter, .. } | Clock { .. })
    };
    let response = dataset.response();
    let counts = response.task() == Task::Regression
        && response.values().is_ok_and(|y| y.values.iter().all(|y| y.fract() == 0.0));
    Ok(counts || schema.notes().iter().any(changed) || has_unscaled_features(dataset)?)
}

/// The positive class, if it matters and is not what a journal means that names none: the later of
/// two, as in dualfit 0.1.0. With it comes what is to be said of such a journal.
fn other_positive_class(evaluator: &Evaluator<'_>) -> Option<(usize, String)> {
    let (metric, labels) = (evaluator.metric, evaluator.dataset.response().labels()?);
    let class = evaluator.positive.filter(|_| metric.has_positive_class())?;
    let cause = match &labels.classes[..] {
        [_, _] if class == 1 => return None,
        [own, later] => format!(
            "its {metric} is that of {later:?}, not {own:?} (--positive-class {later} carries it on)"
        ),
        _ => format!("its {metric} is the mean over the classes"),
    };
    Some((class, cause))
}

fn outdated(journal: &Path, cause: &str, record: &Record) -> Error {
    let (journal, cause) = (journal.display().to_string(), cause.into());
    Error::OutdatedJournal { journal, cause, trials: show(record) }
}

/// A line for each trial, the best first.
fn show(record: &Record) -> String {
    let name = record.objective.split(' ').next().unwrap_or_default();
    let mut trials = Vec::from_iter(&record.trials);
    trials.sort_by(|a, b| {
        a.loss().unwrap_or(f64::INFINITY).total_cmp(&b.loss().unwrap_or(f64::INFINITY))
    });
    let line = |trial: &dualfit_hpo::Trial| {
        let score =
            trial.loss().zip(name.parse::<Metric>().ok()).map(|(loss, metric)| metric.score(loss));
        let score = score.map_or("failed".into(), |score| format!("{name} {}", significant(score)));
        format!("\n  {score}  {:.4}", trial.point)
    };
    trials.into_iter().map(line).collect()
}
