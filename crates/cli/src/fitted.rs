//! The end of `fit` and `tune`: saving the model and saying how it went.

use std::process::ExitCode;

use anyhow::Result;
use dualfit::tune::Tuned;
use dualfit::{Access, Certificate, Control, Dataset, Pipeline, Progress, Status};
use serde_json::{Map, Value, json};

use crate::args::OutputArgs;
use crate::errors::Inference;
use crate::full_gap::FullGap;
use crate::{describe, exit, output, report, watch};

/// The most coefficients in a summary. A model with more has no table of standard errors there.
const COEFFICIENTS: usize = 30;

/// A fresh pipeline, and how it came about.
pub struct Fitted<'a> {
    pub pipeline: &'a Pipeline,
    pub dataset: &'a Dataset,
    pub read_seconds: f64,
    pub fit_seconds: f64,
    /// The limits that the fit had, with its clock still running.
    pub control: Control,
    /// The solver's progress.
    pub history: Vec<Progress>,
    /// The search that chose the settings, if there was one.
    pub tuned: Option<&'a Tuned>,
    /// Text to print above the summary.
    pub heading: String,
    /// Further keys for `--json`.
    pub extra: Map<String, Value>,
    /// The standard errors that were asked for, which take the place of the classical ones.
    pub inference: Option<Result<Inference>>,
    /// The bound that `--full-gap` asked for.
    pub full_gap: Option<Result<FullGap>>,
}

impl Fitted<'_> {
    /// The worst of the fit's status, the search's and that of the choice of a threshold.
    pub fn status(&self) -> Status {
        let stopped = self.tuned.and_then(|tuned| tuned.stopped);
        let status = self.pipeline.status().max(stopped.unwrap_or(Status::Optimal));
        let settings = self.pipeline.settings();
        let wants_cut = settings.threshold.is_some() || settings.cost.is_some();
        match wants_cut && self.pipeline.cut().is_none() {
            true if watch::cancelled() => status.max(Status::Cancelled),
            true => status.max(Status::TimeLimit),
            false => status,
        }
    }

    /// Saves the model and the report, prints the summary or the JSON, and gives the exit code.
    /// The dataset's own warnings are the caller's to print, before the fit.
    pub fn deliver(self, to: &OutputArgs, access: Access) -> Result<ExitCode> {
        let (pipeline, status) = (self.pipeline, self.status());
        output::warnings(pipeline.notes());
        let save = |path| output::save(path, access, status, |file| pipeline.write(file));
        let saved = to.output.as_deref().map(save).transpose()?;
        let saved = saved.as_ref().map(|path| path.display().to_string());
        let saved = saved.as_deref();
        if let Some(path) = &to.report {
            let page = report::fit(&self, &self.summary(saved))?;
            output::save(path, access, status, |file| file.write_all(page.as_bytes()))?;
        }
        if let Some(warning) = stopped_short(pipeline, saved) {
            output::warn(warning);
        }
        if to.json { output::json(&self.json(saved)) } else { output::text(self.summary(saved)) }?;
        let of_gap = self.full_gap.iter().flatten().next().map_or(Status::Optimal, FullGap::status);
        match self.inference.and_then(Result::err).or(self.full_gap.and_then(Result::err)) {
            Some(error) if status.converged() => return Err(error),
            Some(error) => output::warn(error),
            None => {}
        }
        Ok(exit::code(status.max(of_gap)))
    }

    fn json(&self, saved: Option<&str>) -> Map<String, Value> {
        /// Standard errors take a further factorisation, which is cheap up to this many features.
        const STATISTICS: usize = 500;
        let Self { pipeline, dataset, .. } = self;
        let mut object = describe::json(pipeline);
        object.extend(describe::entries(json!({
            "status": self.status(),
            "saved": saved,
            "read_seconds": self.read_seconds,
            "fit_seconds": self.fit_seconds,
            "validation_seconds": pipeline.validation_seconds(),
            "notes": dataset.notes().iter().chain(pipeline.notes()).collect::<Vec<_>>(),
        })));
        object.extend(self.statistics(STATISTICS).map(|table| ("statistics".into(), json!(table))));
        object.extend(self.inference.iter().flatten().flat_map(Inference::json));
        object.extend(self.full_gap.iter().flatten().flat_map(FullGap::json));
        object.extend(self.extra.clone());
        object
    }

    fn summary(&self, saved: Option<&str>) -> String {
        let Self { pipeline, dataset, read_seconds, fit_seconds, .. } = self;
        let mut text = self.heading.clone() + &describe::model(pipeline);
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
        text += &describe::line("saved", saved.unwrap_or("nowhere; -o FILE saves the model"));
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
        let Self { pipeline, dataset, .. } = self;
        let wanted = pipeline.status() == Status::Optimal && pipeline.training().features <= most;
        let (wanted, control) = (wanted && self.inference.is_none(), follow_up(&self.control));
        wanted.then(|| pipeline.statistics_with(dataset, &control).ok().flatten()).flatten()
    }
}

/// The limits of a fit, for the work that follows it.
pub fn follow_up(control: &Control) -> Control {
    let mut control = watch::cancellable(control.clone());
    control.iteration_limit = None;
    control
}

/// Says why `--validate` gave no score. That must not cost the user the model.
pub fn unvalidated(error: dualfit::Error) {
    match error.stopped() {
        Some(reason) => output::warn(format!("--validate stopped with {}", Status::from(reason))),
        None => output::warn(format!("--validate gave no score: {error}")),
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

/// Passes a result on. Under `--json`, work that gave no model first prints its status, and a
/// problem with no optimum also its witness, with rows counted from 0.
pub fn witnessed<T>(result: Result<T, dualfit::Error>, json: bool) -> Result<T> {
    let object = match &result {
        Err(dualfit::Error::NoOptimum { status, message, rows, features }) => {
            let witness = json!({ "rows": rows, "features": features });
            Some(json!({ "status": status, "message": message, "witness": witness }))
        }
        Err(error) => error
            .stopped()
            .map(|reason| json!({ "status": Status::from(reason), "message": error.to_string() })),
        Ok(_) => None,
    };
    if let Some(object) = object.filter(|_| json) {
        // The error that follows matters more than a closed pipe.
        let _ = output::json(&object);
    }
    Ok(result?)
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
