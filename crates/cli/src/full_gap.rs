//! `--full-gap`: how far a compact model is from the optimum over all functions.

use anyhow::{Result, ensure};
use dualfit::{Certificate, Control, Dataset, Pipeline, Settings, Status};
use serde_json::{Map, Value, json};

use crate::exit::Usage;
use crate::watch::Watch;
use crate::{describe, output};

const STOPPED: &str = "stopped before the full gap was known; `dualfit verify --full-gap` finds it";

#[derive(clap::Args)]
#[command(about = None, long_about = None, next_help_heading = None)]
pub struct FullGapArgs {
    /// For a model on centres, also bound its distance from the optimum without that restriction;
    /// this takes time in proportion to the square of the rows
    #[arg(long)]
    full_gap: bool,
}

/// A compact model's certificate in the unrestricted problem, or why it was not found.
pub struct FullGap(Result<Certificate, Status>);

impl FullGapArgs {
    /// Refuses the option for a model that is not restricted.
    pub fn check(&self, settings: &Settings) -> Result<()> {
        let is_compact = settings.most_centres().is_some();
        ensure!(
            is_compact || !self.full_gap,
            Usage("--full-gap is for a model that was given --centres".into())
        );
        Ok(())
    }

    pub fn find(
        &self,
        pipeline: &Pipeline,
        dataset: &Dataset,
        control: &Control,
    ) -> Option<Result<FullGap>> {
        self.full_gap.then(|| {
            let (_watch, control) = Watch::start(control.clone());
            match pipeline.certify_unrestricted(dataset, &control) {
                Ok(certificate) => Ok(FullGap(Ok(certificate))),
                Err(error) => {
                    let reason = error.stopped().ok_or(error)?;
                    output::warn(STOPPED);
                    Ok(FullGap(Err(reason.into())))
                }
            }
        })
    }
}

impl FullGap {
    pub fn status(&self) -> Status {
        self.0.err().unwrap_or(Status::Optimal)
    }

    pub fn text(&self) -> String {
        let found = self.0.ok().and_then(|found| found.relative_gap().zip(found.dual));
        let about = |(gap, dual)| {
            format!("{gap:.1e}; no model of this kernel has an objective below {dual:.9e}")
        };
        describe::line("full gap", found.map_or("not known".into(), about))
    }

    pub fn json(&self) -> Map<String, Value> {
        let (dual, gap) = self.0.map_or((None, None), |found| (found.dual, found.relative_gap()));
        describe::entries(json!({ "full_dual": dual, "full_gap": gap }))
    }
}
