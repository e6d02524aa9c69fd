use std::path::PathBuf;
use std::process::ExitCode;

use dualfit::Pipeline;
use dualfit_report::describe;

use crate::output;

/// The most coefficients to print; `--json` has them all.
const COEFFICIENTS: usize = 200;

/// Print what a model file holds
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dualfit inspect penguins.json")]
pub struct Args {
    /// The model file
    model: PathBuf,
    /// Print one JSON object, and nothing else, on standard output
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let pipeline = Pipeline::load(&self.model)?;
        let inputs = pipeline.input_names();
        if self.json {
            let mut object = describe::json(&pipeline);
            object.insert("inputs".into(), inputs.into());
            if let planes @ [_, _, ..] = &pipeline.planes()[..] {
                object.extend(describe::entries(serde_json::json!({
                    "functions": planes,
                    "function_names": pipeline.plane_names(),
                    "feature_names": pipeline.feature_names(),
                })));
            }
            output::json(&object)?;
        } else {
            let mut text =
                describe::model(&pipeline) + &describe::line("inputs", describe::list(&inputs));
            if pipeline.model().holds_rows() {
                text += &describe::line("note", "the file contains training rows");
            }
            text += &describe::certificate(pipeline.status(), pipeline.certificate());
            output::text(text + &describe::coefficients(&pipeline, COEFFICIENTS))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
