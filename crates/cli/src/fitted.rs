//! The end of `fit` and `tune`: saving the model and saying how it went.

use std::process::ExitCode;

use anyhow::Result;
use dualfit::tune::Tuned;
use dualfit::{Access, Dataset, Pipeline, Progress, Status};
use serde_json::{Map, Value, json};

use crate::args::OutputArgs;
use crate::{describe, exit, output, report};

/// The most coefficients in a summary. A model with more has no table of standard errors there.
const COEFFICIENTS: usize = 30;

/// A fresh pipeline, and how it came about.
pub struct Fitted<'a> {
    pub pipeline: &'a Pipeline,
    pub dataset: &'a Dataset,
    pub read_seconds: f64,
    pub fit_seconds: f64,
    /// The solver's progress.
    pub history: Vec<Progress>,
    /// The search that chose the settings, if there was one.
    pub tuned: Option<&'a Tuned>,
    /// Text to print above the summary.
    pub heading: String,
    /// Further keys for `--json`.
    pub extra: Map<String, Value>,
}

impl Fitted<'_> {
    /// Saves the model and the report, prints the summary or the JSON, and gives the exit code. The dataset's own
    /// warnings are the caller's to print, before the fit.
    pub fn deliver(self, to: &OutputArgs, access: Access) -> Result<ExitCode> {
        let pipeline = self.pipeline;
        output::warnings(pipeline.notes());
        if let Some(path) = &to.output {
            pipeline.save(path)?;
        }
        if let Some(path) = &to.report {
            report::fit(path, access, &self, &self.summary(to))?;
        }
        if let Some(warning) = stopped_short(pipeline, to) {
            output::warn(warning);
        }
        if to.json { output::json(&self.json()) } else { output::text(self.summary(to)) }?;
        Ok(exit::code(pipeline.status()))
    }

    fn json(&self) -> Map<String, Value> {
        /// Standard errors take a further factorisation, which is cheap up to this many features.
        const STATISTICS: usize = 500;
        let Self { pipeline, dataset, .. } = self;
        let mut object = describe::json(pipeline);
        object.extend(describe::entries(json!({
            "read_seconds": self.read_seconds,
            "fit_seconds": self.fit_seconds,
            "notes": dataset.notes().iter().chain(pipeline.notes()).collect::<Vec<_>>(),
        })));
        object.extend(self.statistics(STATISTICS).map(|table| ("statistics".into(), json!(table))));
        object.extend(self.extra.clone());
        object
    }

    fn summary(&self, to: &OutputArgs) -> String {
        let Self { pipeline, dataset, read_seconds, fit_seconds, .. } = self;
        let mut text = self.heading.clone() + &describe::model(pipeline);
        text += &describe::facts(dataset.notes().iter().chain(pipeline.notes()));
        text += &describe::certificate(pipeline.status(), pipeline.certificate());
        let iterations = pipeline.training().iterations;
        let times = format!(
            "{read_seconds:.3} s to read, {fit_seconds:.3} s to fit ({iterations} iterations)"
        );
        text += &describe::line("time", times);
        let saved = to.output.as_ref().map(|path| path.display().to_string());
        text +=
            &describe::line("saved", saved.unwrap_or("nowhere; -o FILE saves the model".into()));
        match self.statistics(COEFFICIENTS) {
            Some(table) => format!("{text}\n{}\n", table.to_string().trim_end()),
            None => text + &describe::coefficients(pipeline, COEFFICIENTS),
        }
    }

    /// The standard errors, where they exist: an exact fit, for one, leaves none to estimate.
    fn statistics(&self, most: usize) -> Option<dualfit::Statistics> {
        let Self { pipeline, dataset, .. } = self;
        let wanted = pipeline.status() == Status::Optimal && pipeline.training().features <= most;
        wanted.then(|| pipeline.statistics(dataset).ok().flatten()).flatten()
    }
}

fn stopped_short(pipeline: &Pipeline, to: &OutputArgs) -> Option<String> {
    let (status, target) = (pipeline.status(), pipeline.training().target_gap);
    let gap = pipeline.certificate().relative_gap();
    let gap =
        gap.map(|gap| format!(" at a gap of {gap:.1e}, short of {target:e}")).unwrap_or_default();
    let advice = match (status, &to.output) {
        (Status::PrecisionLimit, _) => {
            "; rounding allows no better, though scaling the data may".into()
        }
        (_, Some(path)) => format!("; --resume {} carries on", path.display()),
        (_, None) => String::new(),
    };
    (!status.converged()).then(|| format!("stopped with {status}{gap}{advice}"))
}

/// Passes a fit's result on. Under `--json`, a problem with no optimum first prints its status and
/// its witness, with rows counted from 0.
pub fn witnessed<T>(result: Result<T, dualfit::Error>, json: bool) -> Result<T> {
    if let (Err(dualfit::Error::NoOptimum { status, message, rows, features }), true) =
        (&result, json)
    {
        let witness = json!({ "rows": rows, "features": features });
        // The error that follows matters more than a closed pipe.
        let _ = output::json(&json!({ "status": status, "message": message, "witness": witness }));
    }
    Ok(result?)
}
