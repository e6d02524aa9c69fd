use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use dualfit::{Note, Outputs, Pipeline, Predicted, Predictions, write_atomic};
use serde_json::json;

use crate::source::SourceArgs;
use crate::{output, watch};

const EXAMPLES: &str = "\
Examples:
  dualfit predict penguins.json new.csv
  dualfit predict model.json new.csv --probability -o predictions.csv";

/// Predict for new rows, as CSV with a line for each
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The model file
    model: PathBuf,
    #[command(flatten)]
    data: SourceArgs,
    /// Add the decision values; with two classes, a positive one means the later class
    #[arg(long)]
    decision: bool,
    /// Add each class's probability
    #[arg(long)]
    probability: bool,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write one JSON object instead of CSV: "columns", and "predictions" with a list for each row
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let destination = self.output.as_deref().filter(|&path| path != "-");
        let access = output::check_paths([&*self.model, &self.data.path], destination)?;
        let pipeline = Pipeline::load(&self.model)?;
        let notes = match destination {
            // Once every row is predicted, Ctrl-C lets the file take its place.
            Some(path) => write_atomic(path, access, |file| {
                self.write(&pipeline, file).inspect(|_| watch::catch_signals())
            })?,
            None => self.write(&pipeline, &mut output::stdout())?,
        };
        output::notes(&notes);
        Ok(ExitCode::SUCCESS)
    }

    /// Nothing is written before the first batch has been predicted, so most errors leave no output.
    fn write(&self, pipeline: &Pipeline, out: &mut dyn Write) -> Result<Vec<Note>> {
        let header = self.header(pipeline);
        let (mut opening, labels): (Vec<u8>, Vec<Vec<u8>>) = if self.json {
            let labels = pipeline.classes().iter().map(|class| json!(class).to_string().into());
            (format!("{{\"columns\":{},\"predictions\":[", json!(header)).into(), labels.collect())
        } else {
            let labels = pipeline.classes().iter().map(|class| output::csv_fields([class]));
            ([output::csv_fields(&header), vec![b'\n']].concat(), labels.collect())
        };
        let outputs = Outputs { decision: self.decision, probabilities: self.probability };
        let mut first = true;
        let notes = pipeline.predict_file(&self.data.source(), outputs, |batch| {
            let mut text = std::mem::take(&mut opening);
            for row in 0..batch.predicted.rows() {
                let later = !std::mem::take(&mut first);
                text.extend(
                    if !self.json {
                        ""
                    } else if later {
                        ",["
                    } else {
                        "["
                    }
                    .bytes(),
                );
                write_row(&mut text, &batch, row, &labels)?;
                text.push(if self.json { b']' } else { b'\n' });
            }
            out.write_all(&text)?;
            anyhow::Ok(out.flush()?)
        })?;
        out.write_all(if self.json { b"]}\n" } else { b"" })?;
        out.flush()?;
        Ok(notes)
    }

    fn header(&self, pipeline: &Pipeline) -> Vec<String> {
        let classes = pipeline.predicted_classes();
        let each =
            |prefix: &'static str| classes.iter().map(move |class| format!("{prefix}_{class}"));
        let mut header = vec!["prediction".into()];
        match (self.decision, classes.len()) {
            (false, _) => {}
            (true, 2) => header.push("decision".into()),
            (true, _) => header.extend(each("decision")),
        }
        header.extend(each("p").filter(|_| self.probability));
        header
    }
}

/// Numbers have the fewest digits that read back to the same bits.
fn write_row(
    text: &mut Vec<u8>,
    batch: &Predictions,
    row: usize,
    labels: &[Vec<u8>],
) -> Result<()> {
    match &batch.predicted {
        Predicted::Values(values) => serde_json::to_writer(&mut *text, &values[row])?,
        Predicted::Classes(classes) => text.extend(&labels[classes[row]]),
    }
    for value in batch.decision.iter().chain(&batch.probabilities).flat_map(|x| x.row(row).values())
    {
        text.push(b',');
        serde_json::to_writer(&mut *text, value)?;
    }
    Ok(())
}
