use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::bail;
use dualfit::{Control, Pipeline, Status};
use dualfit_report::{FullGap, describe};
use serde_json::json;

use crate::args::FullGapArgs;
use crate::source::SourceArgs;
use crate::watch::Terminal;
use crate::{exit, output};

/// Recompute a model's certificate from its training data, and check what its file claims
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dualfit verify penguins.json penguins.csv")]
pub struct Args {
    /// The model file
    model: PathBuf,
    #[command(flatten)]
    data: SourceArgs,
    /// Print one JSON object, and nothing else, on standard output
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    full_gap: FullGapArgs,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let (pipeline, source) = (Pipeline::load(&self.model)?, self.data.source());
        let wants_gap = self.full_gap.full_gap;
        if wants_gap {
            FullGap::check(pipeline.settings())?;
        }
        let dataset = pipeline.read_training(&source)?;
        let found = pipeline.verify(&dataset)?;
        let (status, passed) = (pipeline.status(), found.passed());
        let full_gap = (passed && wants_gap)
            .then(|| FullGap::find(&pipeline, &dataset, &Control::default(), &Terminal))
            .transpose()?;
        let printed = if self.json {
            // A status that is not borne out is not repeated as if it were.
            let status = if passed { json!(status) } else { json!("failed") };
            let mut object = describe::entries(json!({
                "verified": passed, "status": status, "faults": found.faults,
                "primal": null, "dual": null, "relative_gap": null, "gap_to_gain": null,
                "kkt": null,
            }));
            object.extend(describe::entries(json!(found.certificate)));
            object.extend(full_gap.iter().flat_map(FullGap::json));
            output::json(&object)
        } else if let Some(certificate) = found.certificate.filter(|_| passed) {
            let verdict =
                describe::line("verified", "the data bears out what the model file claims");
            let full_gap = full_gap.as_ref().map(FullGap::text).unwrap_or_default();
            output::text(
                describe::centres(&pipeline)
                    + &describe::certificate(status, &certificate)
                    + &full_gap
                    + &verdict,
            )
        } else {
            Ok(())
        };
        if !passed {
            let (model, faults) = (self.model.display(), found.faults.join("\n  "));
            bail!("{model} fails verification on {}:\n  {faults}", source.name());
        }
        printed.map(|()| exit::code(full_gap.map_or(Status::Optimal, |own| own.status())))
    }
}
