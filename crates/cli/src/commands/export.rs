use std::path::PathBuf;
use std::process::ExitCode;

use dualfit::export::Port;
use dualfit::{Pipeline, replaces_file, write_atomic};
use dualfit_report::describe;
use serde_json::json;

use crate::{output, watch};

/// Write a model with its preprocessing for other runtimes
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dualfit export penguins.json --onnx penguins.onnx")]
pub struct Args {
    /// The model file
    model: PathBuf,
    /// The ONNX file to write
    #[arg(long, value_name = "FILE")]
    onnx: PathBuf,
    /// Print one JSON object, with the graph's "inputs" and "outputs", on standard output
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let access = output::check_paths([&*self.model], [&*self.onnx])?;
        let pipeline = Pipeline::load(&self.model)?;
        let onnx = pipeline.to_onnx()?;
        let bytes = onnx.to_bytes();
        // Once the graph is written, Ctrl-C lets the file take its place.
        write_atomic(&self.onnx, access, |file| {
            file.write_all(&bytes).inspect(|()| watch::catch_signals())
        })?;
        if self.json {
            let port = |port: &Port| {
                let shape = Vec::from_iter([None].into_iter().chain(port.width.map(Some)));
                json!({"name": port.name, "type": port.kind.to_string(), "shape": shape})
            };
            let all = |ports: &[Port]| Vec::from_iter(ports.iter().map(port));
            output::json(&json!({"inputs": all(onnx.inputs()), "outputs": all(onnx.outputs())}))?;
        } else if replaces_file(&self.onnx) {
            // Anything but a file may be standard output itself.
            let list =
                |ports: &[Port]| describe::list(&Vec::from_iter(ports.iter().map(Port::to_string)));
            let mut text = describe::line("inputs", list(onnx.inputs()));
            text += &describe::line("outputs", list(onnx.outputs()));
            if pipeline.model().holds_rows() {
                text += &describe::line("note", "the file contains training rows");
            }
            output::text(text)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
