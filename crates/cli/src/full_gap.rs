//! `--full-gap`: how far a compact model is from the optimum over all functions.

use anyhow::{Result, ensure};
use dualfit::{Certificate, Control, Dataset, Pipeline, Settings};
use serde_json::{Map, Value, json};

use crate::describe;
use crate::watch::Watch;

#[derive(clap::Args)]
#[command(about = None, long_about = None, next_help_heading = None)]
pub struct FullGapArgs {
    /// For a model on centres, also bound its distance from the optimum without that restriction;
    /// this takes time in proportion to the square of the rows
    #[arg(long)]
    full_gap: bool,
}

/// A compact model's certificate in the unrestricted problem.
pub struct FullGap(Certificate);

impl FullGapArgs {
    /// Refuses the option for a model that is not restricted.
    pub fn check(&self, settings: &Settings) -> Result<()> {
        let is_compact = settings.most_centres().is_some();
        ensure!(
            is_compact || !self.full_gap,
            "--full-gap is for a model with --centres; any other's gap is the full one"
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
            pipeline.certify_unrestricted(dataset, &control).map(FullGap).map_err(|error| match error.stopped() {
                Some(_) => anyhow::anyhow!("stopped before the full gap was known; `dualfit verify --full-gap` finds it"),
                None => error.into(),
            })
        })
    }
}

impl FullGap {
    pub fn text(&self) -> String {
        let (dual, gap) = (self.0.dual.unwrap_or(0.0), self.0.relative_gap().unwrap_or(1.0));
        describe::line(
            "full gap",
            format!("{gap:.1e}; no model of this kernel has an objective below {dual:.9e}"),
        )
    }

    pub fn json(&self) -> Map<String, Value> {
        describe::entries(json!({ "full_dual": self.0.dual, "full_gap": self.0.relative_gap() }))
    }
}
