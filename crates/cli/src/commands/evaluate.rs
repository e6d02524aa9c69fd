use std::path::PathBuf;
use std::process::ExitCode;

use dualfit::{
    ClassScores, Columns, Control, Evaluation, Pipeline, Review, Scores, Status, Task, significant,
};
use dualfit_report::describe::{self, columns};
use dualfit_report::page;

use crate::source::SourceArgs;
use crate::{output, watch};

/// Score a model on rows whose targets are known
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dualfit evaluate penguins.json held-out.csv")]
pub struct Args {
    /// The model file
    model: PathBuf,
    #[command(flatten)]
    data: SourceArgs,
    /// The column of true values, or one for each target [default: as in training]
    #[arg(long, value_name = "COLUMN", help_heading = "Data")]
    target: Option<String>,
    /// The column of row weights [default: every row counts the same]
    #[arg(long, value_name = "COLUMN", help_heading = "Data")]
    weights: Option<String>,
    /// The column of exposures [default: as in training]
    #[arg(long, value_name = "COLUMN", help_heading = "Data")]
    exposure: Option<String>,
    /// The class whose precision, recall and F1 are given [default: as in training]
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    positive_class: Option<String>,
    /// Write one self-contained page that judges the model on these rows, and shows some of them
    #[arg(long, value_name = "FILE.html", conflicts_with = "positive_class")]
    report: Option<PathBuf>,
    /// Print one JSON object, and nothing else, on standard output
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let access = output::check_paths([&*self.model, &*self.data.path], self.report.as_deref())?;
        let pipeline = Pipeline::load(&self.model)?;
        // A one-class model was only told to leave its target column out.
        let trained = pipeline.columns().target.filter(|_| pipeline.task() != Task::Novelty);
        let roles = Columns {
            target: self.target.or(trained),
            weights: self.weights,
            exposure: self.exposure,
            ..Columns::default()
        };
        let dataset = pipeline.read(&self.data.source(), &roles)?;
        let evaluation = match &self.positive_class {
            Some(class) => pipeline.evaluate_for(&dataset, class),
            None => pipeline.evaluate(&dataset),
        }?;
        output::notes(dataset.notes().iter().chain(&evaluation.notes));
        if let Some(path) = &self.report {
            let (review, notes) =
                (Review::of_rows(&pipeline, &dataset)?, Vec::from_iter(dataset.notes()));
            let control = watch::cancellable(Control::default());
            let page = page::evaluation(&review, &notes, &summary(&evaluation), &control)?;
            output::save(path, access, Status::Optimal, |file| file.write_all(page.as_bytes()))?;
        }
        if self.json { output::json(&evaluation) } else { output::text(summary(&evaluation)) }?;
        Ok(ExitCode::SUCCESS)
    }
}

fn summary(evaluation: &Evaluation) -> String {
    let table = |metrics: &[(&str, Option<f64>)]| {
        let row =
            |&(name, value): &(&str, Option<f64>)| Some(vec![name.into(), significant(value?)]);
        let rows = vec!["rows".into(), evaluation.rows.to_string()];
        let own = describe::loss(evaluation.loss).map(|(name, value)| vec![name, value]);
        columns(&Vec::from_iter(
            [rows].into_iter().chain(own).chain(metrics.iter().filter_map(row)),
        ))
    };
    match evaluation.scores {
        Scores::Regression { r2, mse, rmse, mae } => {
            table(&[("R²", Some(r2)), ("MSE", Some(mse)), ("RMSE", Some(rmse)), ("MAE", Some(mae))])
        }
        Scores::Several { r2, ref targets } => {
            format!(
                "{}\n{}",
                table(&[("R² (mean)", Some(r2))]),
                columns(&describe::scores(targets))
            )
        }
        Scores::Novelty { inliers } => table(&[("share of inliers", Some(inliers))]),
        Scores::Classification {
            accuracy,
            balanced_accuracy,
            ref positive_class,
            precision,
            recall,
            f1,
            auc,
            average_precision,
            log_loss,
            brier,
            cost,
            ref classes,
            ref confusion,
        } => {
            let of = positive_class.as_ref().map_or("(mean)".into(), |name| format!("of {name}"));
            let metrics = table(&[
                ("accuracy", Some(accuracy)),
                ("balanced accuracy", Some(balanced_accuracy)),
                (&format!("precision {of}"), Some(precision)),
                (&format!("recall {of}"), Some(recall)),
                (&format!("F1 {of}"), Some(f1)),
                ("AUC", auc),
                (&format!("average precision {of}"), average_precision),
                ("log-loss", log_loss),
                ("Brier score", brier),
                ("mean cost", cost),
            ]);
            let elsewhere = || describe::line("note", "--json has the confusion matrix");
            let matrix = describe::confusion(classes, confusion)
                .map_or_else(elsewhere, |rows| columns(&rows));
            format!("{metrics}\n{}\n{matrix}", by_class(classes))
        }
        _ => table(&[("score", Some(evaluation.score))]),
    }
}

fn by_class(classes: &[ClassScores]) -> String {
    let row = |ClassScores { class, precision, recall, f1, support }: &ClassScores| {
        let shares = [precision, recall, f1].map(|share| format!("{share:.4}"));
        [class.clone()].into_iter().chain(shares).chain([significant(*support)]).collect()
    };
    let head = ["class", "precision", "recall", "F1", "rows"].map(String::from).to_vec();
    columns(&Vec::from_iter([head].into_iter().chain(classes.iter().map(row))))
}
