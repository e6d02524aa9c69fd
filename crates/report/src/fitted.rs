//! The end of a fit or a search: saying how it went.

use std::time::Instant;

use dualfit::regress::Errors;
use dualfit::{Certificate, Control, Dataset, Pipeline, Progress, Status};
use serde_json::{Map, Value, json};

use crate::errors::Inference;
use crate::front::{consult, follow_up};
use crate::{Front, FullGap, Result, Search, StandardErrors, TermRow, describe};

/// The most coefficients in a summary. A model with more has no table of standard errors there.
const COEFFICIENTS: usize = 30;
/// Standard errors take a further factorisation, which is cheap up to this many features.
const STATISTICS: usize = 500;

/// A fresh pipeline, and how it came about.
pub struct Fitted {
    /// The model, with its preprocessing.
    pub pipeline: Pipeline,
    /// The training data.
    pub dataset: Dataset,
    /// The time that the data took to read, which is the front's to set.
    pub read_seconds: f64,
    /// The limits that the fit had, with its clock still running. Further work keeps to them.
    pub control: Control,
    /// The search that chose the settings, if there was one.
    pub search: Option<Search>,
    pub(crate) fit_seconds: f64,
    /// The solver's progress.
    pub(crate) history: Vec<Progress>,
    /// Whether the fit chose the model, since none was named.
    pub(crate) is_chosen: bool,
    /// The standard errors that were asked for, which take the place of the classical ones.
    pub(crate) inference: Option<Result<Inference>>,
    /// The bound that `--full-gap` asked for.
    pub(crate) full_gap: Option<Result<FullGap>>,
}

impl Fitted {
    pub(crate) fn new(
        pipeline: Pipeline,
        dataset: Dataset,
        control: Control,
        history: Vec<Progress>,
        started: Instant,
    ) -> Self {
        Self {
            fit_seconds: started.elapsed().as_secs_f64() - pipeline.validation_seconds(),
            pipeline,
            dataset,
            read_seconds: 0.0,
            control,
            search: None,
            history,
            is_chosen: false,
            inference: None,
            full_gap: None,
        }
    }

    /// The worst of the fit's status, the search's and that of the choice of a threshold.
    pub fn status(&self) -> Status {
        let stopped = self.search.as_ref().and_then(|search| search.tuned.stopped);
        let status = self.pipeline.status().max(stopped.unwrap_or(Status::Optimal));
        let settings = self.pipeline.settings();
        let wants_cut = settings.threshold.is_some() || settings.cost.is_some();
        match wants_cut && self.pipeline.cut().is_none() {
            true if consult(&self.control, Progress::SET_UP).is_break() => {
                status.max(Status::Cancelled)
            }
            true => status.max(Status::TimeLimit),
            false => status,
        }
    }

    /// The warning of a fit that did not reach its gap. `saved` names the model's file.
    pub fn stopped_short(&self, saved: Option<&str>) -> Option<String> {
        stopped_short(&self.pipeline, saved)
    }

    /// Once the model is safe: the worst status of all the work, or the error of something that
    /// was to follow the fit. After a fit that stopped short, that is only a warning.
    pub fn outcome(&mut self, front: &impl Front) -> Result<Status> {
        let status = self.status();
        let of_gap = self.full_gap.iter().flatten().next().map_or(Status::Optimal, FullGap::status);
        let of_errors = self.inference.take_if(|found| found.is_err()).and_then(Result::err);
        match of_errors.or(self.full_gap.take_if(|found| found.is_err()).and_then(Result::err)) {
            Some(error) if status.converged() => return Err(error),
            Some(error) => front.warn(&error.to_string()),
            None => {}
        }
        Ok(status.max(of_gap))
    }

    /// Finds the classical standard errors as if they had been asked for, where no others were and
    /// they exist and are cheap.
    pub fn infer_by_default(&mut self) {
        if self.wants_statistics(STATISTICS) {
            let usual = StandardErrors { kind: Some(Errors::Classical), ..Default::default() };
            let found = usual.infer(&self.pipeline, &self.dataset, None, &follow_up(&self.control));
            self.inference = found.filter(Result::is_ok);
        }
    }

    /// The coefficients whose standard errors were asked for.
    pub fn terms(&self) -> Vec<TermRow<'_>> {
        self.inference.iter().flatten().flat_map(Inference::terms).collect()
    }

    /// All that there is to say, for a program. `saved` names the model's file.
    pub fn json(&self, saved: Option<&str>) -> Map<String, Value> {
        let Self { pipeline, dataset, .. } = self;
        let of_search = self.search.iter().flat_map(|search| &search.tuned.notes);
        let mut object = describe::json(pipeline);
        object.extend(describe::entries(json!({
            "status": self.status(),
            "saved": saved,
            "read_seconds": self.read_seconds,
            "fit_seconds": self.fit_seconds,
            "validation_seconds": pipeline.validation_seconds(),
            "notes": dataset.notes().iter().chain(of_search).chain(pipeline.notes()).collect::<Vec<_>>(),
        })));
        object.extend(self.statistics(STATISTICS).map(|table| ("statistics".into(), json!(table))));
        object.extend(self.inference.iter().flatten().flat_map(Inference::json));
        object.extend(self.full_gap.iter().flatten().flat_map(FullGap::json));
        object.extend(self.search.iter().flat_map(Search::json));
        object
    }

    /// The same for people. `saved` says where the model is, if that is to be told.
    pub fn summary(&self, saved: Option<&str>) -> String {
        let Self { pipeline, dataset, read_seconds, fit_seconds, .. } = self;
        let mut text = String::from_iter(self.search.iter().map(|search| search.text(pipeline)));
        if self.is_chosen {
            text +=
                &describe::line("chose", format!("{}; --model picks another", pipeline.family()));
        }
        text += &describe::model(pipeline);
        text += &describe::facts(dataset.notes().iter().chain(pipeline.notes()));
        text += &describe::certificate(pipeline.status(), pipeline.certificate());
        text.extend(self.full_gap.iter().flatten().map(FullGap::text));
        let iterations = pipeline.training().iterations;
        let mut times = format!(
            "{read_seconds:.3} s to read, {fit_seconds:.3} s to fit ({iterations} iterations)"
        );
        if pipeline.validation().is_some() {
            times += &format!(", {:.3} s to validate", pipeline.validation_seconds());
        }
        text += &describe::line("time", times);
        text.extend(saved.map(|place| describe::line("saved", place)));
        if let Some(Ok(inference)) = &self.inference {
            return text + &inference.text();
        }
        match self.statistics(COEFFICIENTS) {
            Some(table) => format!("{text}\n{}\n", table.to_string().trim_end()),
            None => text + &describe::coefficients(pipeline, COEFFICIENTS),
        }
    }

    /// The standard errors, where they exist: an exact fit, for one, leaves none to estimate.
    fn statistics(&self, most: usize) -> Option<dualfit::Statistics> {
        let found = || self.pipeline.statistics_with(&self.dataset, &follow_up(&self.control));
        self.wants_statistics(most).then(found)?.ok()?
    }

    fn wants_statistics(&self, most: usize) -> bool {
        let is_cheap = self.pipeline.training().features <= most;
        self.pipeline.status() == Status::Optimal && is_cheap && self.inference.is_none()
    }
}

fn stopped_short(pipeline: &Pipeline, saved: Option<&str>) -> Option<String> {
    let status = pipeline.status();
    let gap = shortfall(pipeline.certificate(), pipeline.training().target_gap).unwrap_or_default();
    if status.is_interrupted() && pipeline.family() == dualfit::Family::Auto {
        let reached = pipeline.certificate().reaches(pipeline.training().target_gap);
        let gap = if reached { "" } else { &gap };
        return Some(format!(
            "stopped with {status}{gap}; the blend has only the members that were ready"
        ));
    }
    let advice = match (status, saved) {
        (Status::PrecisionLimit, _) => {
            "; rounding allows no better, though scaling the data may".into()
        }
        (_, Some(path)) => format!("; --resume {path} carries on"),
        (_, None) => String::new(),
    };
    (!status.converged()).then(|| format!("stopped with {status}{gap}{advice}"))
}

/// The measure of the gap that misses its target.
fn shortfall(certificate: &Certificate, target: f64) -> Option<String> {
    let (gap, allowed) = (certificate.relative_gap()?, Certificate::allowed_gap_to_gain(target));
    Some(match certificate.gap_to_gain() {
        Some(share) if gap.abs() <= target && share > allowed => format!(
            " at a gap of {share:.1e} of what there was to gain (gap_to_gain), short of {allowed:.0e}"
        ),
        _ => format!(" at a gap of {gap:.1e}, short of {target:e}"),
    })
}

#[cfg(test)]
mod tests {
    use dualfit::{Certificate, Kkt};

    use super::shortfall;

    #[test]
    fn the_measure_that_fell_short_is_named() {
        let of = |primal: f64, dual: f64| {
            let certificate = Certificate::new(primal, dual, 0.0, Kkt::default());
            shortfall(&certificate.against_gain(primal - dual, 4.0, 0.0), 1e-6).unwrap()
        };
        assert_eq!(of(10.0, 9.0), " at a gap of 1.0e-1, short of 1e-6");
        assert!(of(1e9 + 1.0, 1e9).contains("2.5e-1 of what there was to gain"));
    }
}
