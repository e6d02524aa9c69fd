use std::fmt::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use dualfit::datasets::libsvm;
use dualfit::matrix::vector::argmax;
use dualfit::svm::libsvm::{Kind, Model};
use dualfit::write_atomic;

use super::results::{self, exact, short};
use crate::output;

/// Apply a LIBSVM model, as svm-predict does
#[derive(clap::Args)]
#[command(args_override_self = true)]
pub struct Args {
    /// 1 adds each class's probability, and predicts the most probable
    #[arg(short = 'b', value_name = "0|1", default_value_t = 0)]
    #[arg(value_parser = clap::value_parser!(u8).range(0..=1))]
    probability: u8,
    /// Print nothing
    #[arg(short)]
    quiet: bool,
    /// The rows, each with a label
    test_file: PathBuf,
    /// The model, from either program
    model_file: PathBuf,
    /// Where the predictions go
    output_file: PathBuf,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let access =
            output::check_paths([&*self.test_file, &self.model_file], [&*self.output_file])?;
        let name = self.model_file.display();
        let model: Model = super::read_text(&self.model_file)?.parse().context(name.to_string())?;
        let probability = self.probability == 1;
        ensure!(
            !probability || model.has_probabilities(),
            "{name} has no probability estimates; train it with -b 1"
        );
        let (x, y, layout) = super::read(&self.test_file, libsvm::read_even_featureless)?;

        let (mut lines, mut predicted) = (String::new(), Vec::new());
        if probability && model.kind().is_classifier() {
            let labels = model.labels().iter().map(|label| format!(" {label}"));
            writeln!(lines, "labels{}", String::from_iter(labels))?;
            for row in model.probabilities(x.view(), layout.first_index())?.rows() {
                let label = model.labels()[argmax(row.values())];
                let shares = row.values().iter().map(|&p| format!(" {}", short(p)));
                writeln!(lines, "{label}{}", String::from_iter(shares))?;
                predicted.push(label.into());
            }
        } else if probability && model.kind() == Kind::OneClass {
            writeln!(lines, "label normal outlier")?;
            predicted = model.predict(x.view(), layout.first_index())?;
            let shares = model.probabilities(x.view(), layout.first_index())?;
            for (label, row) in predicted.iter().zip(shares.rows()) {
                writeln!(lines, "{label} {} {}", short(row.values()[0]), short(row.values()[1]))?;
            }
        } else {
            predicted = model.predict(x.view(), layout.first_index())?;
            lines.extend(predicted.iter().map(|&value| exact(value) + "\n"));
        }
        write_atomic(&self.output_file, access, |file| file.write_all(lines.as_bytes()))?;
        if !self.quiet {
            output::text(report(&model, probability, &y, &predicted)?)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn report(model: &Model, probability: bool, truth: &[f64], predicted: &[f64]) -> Result<String> {
    let mut text = String::new();
    if model.has_probabilities() && !probability {
        writeln!(text, "Model supports probability estimates, but disabled in prediction.")?;
    } else if let Some(sigma) = model.error_scale().map(short) {
        writeln!(text, "Prob. model for test data: target value = predicted value + z,")?;
        writeln!(text, "z: Laplace distribution e^(-|z|/sigma)/(2sigma),sigma={sigma}")?;
    }
    if model.kind().is_regressor() {
        let (error, correlation) = results::regression(truth, predicted)?;
        writeln!(text, "Mean squared error = {error} (regression)")?;
        writeln!(text, "Squared correlation coefficient = {correlation} (regression)")?;
    } else {
        let ((percent, right), rows) = (results::accuracy(truth, predicted), truth.len());
        writeln!(text, "Accuracy = {percent}% ({right}/{rows}) (classification)")?;
    }
    Ok(text)
}
