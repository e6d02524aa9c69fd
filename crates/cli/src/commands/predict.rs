use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use dualfit::{Note, Outputs, Pipeline, Predicted, Predictions, write_atomic};
use serde_json::json;

use crate::exit::Usage;
use crate::source::SourceArgs;
use crate::{output, watch};

const EXAMPLES: &str = "\
Examples:
  dualfit predict penguins.json new.csv
  dualfit predict model.json new.csv --keep id --probability -o predictions.csv
  dualfit predict prices.json new.csv --interval 0.9";

/// Predict for new rows, as CSV with a line for each
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The model file
    model: PathBuf,
    #[command(flatten)]
    data: SourceArgs,
    /// Copy these columns, such as a key, to the front of the output
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    keep: Vec<String>,
    /// Add the decision values; with two classes, a positive one means the later class
    #[arg(long)]
    decision: bool,
    /// Add each class's probability
    #[arg(long)]
    probability: bool,
    /// Add the ends, lower and upper, of an interval that holds the true value with this probability
    #[arg(long, value_name = "LEVEL")]
    interval: Option<f64>,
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
        let labels = Vec::from_iter(pipeline.classes().iter().map(|class| self.field(class)));
        let outputs = Outputs {
            decision: self.decision,
            probabilities: self.probability,
            interval: self.interval,
        };
        let (source, mut opened, mut first) = (self.data.source(), false, true);
        let notes = pipeline.predict_file_keeping(&source, &self.keep, outputs, |batch| {
            let mut text = Vec::new();
            if !std::mem::replace(&mut opened, true) {
                text = self.opening(&self.header(pipeline, &batch)?);
            }
            for row in 0..batch.predicted.rows() {
                if self.json {
                    text.extend(if std::mem::take(&mut first) { "[" } else { ",[" }.bytes());
                }
                self.write_row(&mut text, &batch, row, &labels)?;
                text.push(if self.json { b']' } else { b'\n' });
            }
            out.write_all(&text)?;
            anyhow::Ok(out.flush()?)
        })?;
        out.write_all(if self.json { b"]}\n" } else { b"" })?;
        out.flush()?;
        Ok(notes)
    }

    fn header(&self, pipeline: &Pipeline, batch: &Predictions) -> Result<Vec<String>> {
        let classes = pipeline.predicted_classes();
        let each =
            |prefix: &'static str| classes.iter().map(move |class| format!("{prefix}_{class}"));
        let suffixes = match pipeline.targets() {
            [] => vec![String::new()],
            targets => targets.iter().map(|target| format!("_{}", target.name)).collect(),
        };
        let mut results = Vec::from_iter(suffixes.iter().map(|of| format!("prediction{of}")));
        match (self.decision, classes.len()) {
            (false, _) => {}
            (true, 2) => results.push("decision".into()),
            (true, _) => results.extend(each("decision")),
        }
        results.extend(each("p").filter(|_| self.probability));
        let ends = suffixes.iter().flat_map(|of| [format!("lower{of}"), format!("upper{of}")]);
        results.extend(ends.filter(|_| self.interval.is_some()));

        let mut header = Vec::new();
        for (name, _) in &batch.kept {
            if header.contains(name) {
                bail!(Usage(format!("--keep names column {name:?} twice")));
            }
            if results.contains(name) {
                bail!(Usage(format!(
                    "--keep cannot copy column {name:?}, since the output has its own column of \
                     that name; rename it in the input"
                )));
            }
            header.push(name.clone());
        }
        Ok([header, results].concat())
    }

    /// All that comes before the first row.
    fn opening(&self, header: &[String]) -> Vec<u8> {
        if self.json {
            format!("{{\"columns\":{},\"predictions\":[", json!(header)).into()
        } else {
            [output::csv_fields(header), vec![b'\n']].concat()
        }
    }

    fn field(&self, text: &str) -> Vec<u8> {
        if self.json { json!(text).to_string().into() } else { output::csv_fields([text]) }
    }

    /// Numbers have the fewest digits that read back to the same bits.
    fn write_row(
        &self,
        text: &mut Vec<u8>,
        batch: &Predictions,
        row: usize,
        labels: &[Vec<u8>],
    ) -> Result<()> {
        for (_, cells) in &batch.kept {
            text.extend(self.field(&cells[row]));
            text.push(b',');
        }
        let numbers = match &batch.predicted {
            Predicted::Values(values) => &values[row..=row],
            Predicted::Several(values) => values.row(row).values(),
            Predicted::Classes(classes) => {
                text.extend(&labels[classes[row]]);
                text.push(b',');
                &[]
            }
            _ => bail!("these predictions cannot be written as a table"),
        };
        let scores = batch.decision.iter().chain(&batch.probabilities).chain(&batch.intervals);
        for value in numbers.iter().chain(scores.flat_map(|x| x.row(row).values())) {
            serde_json::to_writer(&mut *text, value)?;
            text.push(b',');
        }
        // The last field has no comma after it.
        text.pop();
        Ok(())
    }
}
