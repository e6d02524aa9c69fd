use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::LazyLock;
use std::time::Instant;

use dualfit::{Dataset, Family, PathPoint, RegularisationPath, Settings, significant};
use dualfit_report::{describe, page};
use serde_json::{Value, json};

use crate::args::{DataArgs, ModelArgs};
use crate::choice::choice;
use crate::control::ControlArgs;
use crate::deliver::witnessed;
use crate::watch::{self, Watch};
use crate::{exit, output};

const EXAMPLES: &str = "\
Examples:
  dualfit path houses.csv --target price --model lasso -o coefficients.csv
  dualfit path reviews.svm --model logistic --penalty l1 --points 20";

/// The names of the models that have a path.
static MODELS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let all = Family::ALL.iter().zip(Family::NAMES);
    all.filter(|(family, _)| family.has_path()).map(|(_, &name)| name).collect()
});

/// Fit a model at many strengths of its penalty, from the strongest down
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_args = hide_idle)]
pub struct Args {
    #[command(flatten)]
    data: DataArgs,
    /// The model [default: lasso, or logistic for classes]
    #[arg(long, value_name = "NAME", help_heading = "Model", ignore_case = true)]
    #[arg(value_parser = choice::<Family>(&MODELS))]
    model: Option<Family>,
    /// The number of fits
    #[arg(long, value_name = "N", default_value_t = 100, help_heading = "Model")]
    points: usize,
    /// The last alpha over the first; for a model with a C, alpha is 1/C
    #[arg(long, value_name = "R", default_value_t = 0.01, help_heading = "Model")]
    #[arg(allow_hyphen_values = true)]
    min_ratio: f64,
    #[command(flatten)]
    options: ModelArgs,
    #[command(flatten)]
    control: ControlArgs,
    /// Write the coefficients that are not zero to this CSV file
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
    /// Write one self-contained page with plots
    #[arg(long, value_name = "FILE.html", help_heading = "Output")]
    report: Option<PathBuf>,
    /// Print one JSON object, and nothing else, on standard output
    #[arg(long, help_heading = "Output")]
    json: bool,
}

/// Keeps what a path refuses out of the help: other models' options, decisions, and the penalty
/// that it varies itself.
fn hide_idle(option: clap::Arg) -> clap::Arg {
    let name = option.get_long().unwrap_or_default();
    let used = Family::ALL.iter().any(|family| family.has_path() && family.uses(name))
        && !matches!(name, "kernel" | "gamma" | "degree" | "coef0" | "centres");
    let is_setting = Settings::OPTIONS.iter().any(|setting| setting.name == name);
    let idle = is_setting && (!used || matches!(name, "c" | "alpha"));
    let is_decision = Settings::DECISIONS.contains(&name);
    option.hide(idle || is_decision)
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let (source, settings) = (self.data.source.source(), self.options.settings(self.model));
        settings.check()?;
        let outputs = self.output.iter().chain(&self.report).map(PathBuf::as_path);
        let access = output::check_paths([source.path.as_path()], outputs)?;

        let (control, started) = (self.control.control().start()?, Instant::now());
        let (columns, reading) = (self.data.columns(), settings.clone());
        let dataset = watch::read(&control, move || Dataset::read(&source, &columns, &reading));
        let dataset = witnessed(dataset, self.json)?;
        let read_seconds = started.elapsed().as_secs_f64();
        output::notes(dataset.notes());

        let (watch, control) = Watch::start(control);
        let started = Instant::now();
        let result =
            RegularisationPath::fit(&dataset, &settings, self.points, self.min_ratio, &control);
        let fit_seconds = started.elapsed().as_secs_f64();
        drop(watch);
        let path = witnessed(result, self.json)?;
        output::notes(&path.notes);

        if let Some(file) = &self.output {
            output::save(file, access, path.status(), |file| write_coefficients(&path, file))?;
        }
        if let Some(file) = &self.report {
            let page = page::path(&path, &summary(&path, fit_seconds));
            output::save(file, access, path.status(), |file| file.write_all(page.as_bytes()))?;
        }
        if self.json {
            output::json(&json!({
                "model": path.family,
                "status": path.status(),
                "relative_gap": path.relative_gap(),
                "rows": dataset.rows(),
                "read_seconds": read_seconds,
                "fit_seconds": fit_seconds,
                "points": path.points.iter().map(point_json).collect::<Vec<_>>(),
            }))?;
        } else {
            output::text(summary(&path, fit_seconds))?;
        }
        Ok(exit::code(path.status()))
    }
}

fn point_json(point: &PathPoint) -> Value {
    let certificate = &point.fit.certificate;
    json!({
        "alpha": point.alpha,
        "status": point.fit.status,
        "primal": certificate.primal,
        "dual": certificate.dual,
        "relative_gap": certificate.relative_gap(),
        "gap_to_gain": certificate.gap_to_gain(),
        "nonzeros": point.nonzeros(),
    })
}

fn summary(path: &RegularisationPath, seconds: f64) -> String {
    let gap = |gap: Option<f64>| gap.map_or("none".into(), |gap| format!("{gap:.1e}"));
    let row = |point: &PathPoint| {
        let certificate = &point.fit.certificate;
        let (primal, gap) =
            (format!("{:.6e}", certificate.primal), gap(certificate.relative_gap()));
        vec![significant(point.alpha), point.nonzeros().to_string(), primal, gap]
    };
    let head = ["alpha", "nonzeros", "primal", "gap"].map(String::from).to_vec();
    let table =
        describe::columns(&Vec::from_iter([head].into_iter().chain(path.points.iter().map(row))));
    let (family, status, worst) = (path.family, path.status(), gap(path.relative_gap()));
    format!("{table}\n{family}: {status}, with a worst gap of {worst}, in {seconds:.3} s\n")
}

/// A line for each coefficient. `function` counts from 1, and is a class's place above two classes.
fn write_coefficients(path: &RegularisationPath, file: &mut dyn Write) -> io::Result<()> {
    let names = path.feature_names();
    writeln!(file, "alpha,function,feature,coefficient")?;
    for point in &path.points {
        for (plane, function) in path.planes(point).iter().zip(1..) {
            let terms = names
                .iter()
                .map(String::as_str)
                .zip(&plane.coefficients)
                .filter(|(_, w)| **w != 0.0);
            for (name, w) in [("(intercept)", &plane.intercept)].into_iter().chain(terms) {
                write!(file, "{},{function},", json!(point.alpha))?;
                file.write_all(&output::csv_fields([name]))?;
                writeln!(file, ",{}", json!(w))?;
            }
        }
    }
    Ok(())
}
