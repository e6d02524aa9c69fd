use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use dualfit::regress::Errors;
use dualfit::{Dataset, Family, Pipeline};
use dualfit_report::{FitPlan, StandardErrors};

use crate::args::{DataArgs, FullGapArgs, ModelArgs, OutputArgs};
use crate::choice::choice;
use crate::control::ControlArgs;
use crate::deliver::{deliver, witnessed};
use crate::output;
use crate::watch::{self, Terminal};

const EXAMPLES: &str = "\
Examples:
  dualfit fit penguins.csv --target species -o penguins.json
  dualfit fit houses.csv --target price --model lasso --alpha 0.1 --features poly:2
  dualfit fit houses.csv --target price,rent --model ridge
  dualfit fit policies.csv --target claims --model poisson --exposure years
  dualfit fit visits.csv --target count --model poisson --penalty none --cluster clinic
  dualfit fit houses.csv --target price --model quantile --quantile 0.9 --bound area=0..
  dualfit fit long.csv --target late --model svc --centres 1000
  dualfit fit payments.csv --target kind --positive-class fraud --cost FP=1,FN=20
  dualfit fit train.svm --model svc --c 10 --gamma 0.01 --time-limit 60 -o early.json
  dualfit fit train.svm --resume early.json -o final.json";

/// Fit a model, with a certificate of how close to optimal it is
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    data: DataArgs,
    /// The model [default: auto, unless an option calls for another]
    #[arg(long, value_name = "NAME", help_heading = "Model", ignore_case = true)]
    #[arg(value_parser = choice::<Family>(Family::NAMES))]
    model: Option<Family>,
    #[command(flatten)]
    options: ModelArgs,
    #[command(flatten)]
    control: ControlArgs,
    /// Start from this model file, and keep its columns, model options and preprocessing unless given
    #[arg(long, value_name = "MODEL")]
    resume: Option<PathBuf>,
    /// Score the model on held-out rows, and prepare its prediction intervals [default: only if no
    /// model is named]
    #[arg(long)]
    validate: bool,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    full_gap: FullGapArgs,
    #[command(flatten)]
    errors: ErrorsArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    Classical,
    Hc0,
    #[value(alias = "robust")]
    Hc3,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Standard errors, for a fit with no penalty")]
struct ErrorsArgs {
    /// The kind of standard errors; hc0 and hc3 allow unequal variances [default: classical]
    #[arg(long, value_name = "KIND", ignore_case = true)]
    errors: Option<Kind>,
    /// Allow for dependence among rows that share this column, which is no feature unless --categorical names it
    #[arg(long, value_name = "COLUMN", conflicts_with = "errors")]
    cluster: Option<String>,
    /// The level of the coefficients' confidence intervals [default: 0.95]
    #[arg(long, value_name = "LEVEL", value_parser = level)]
    confidence: Option<f64>,
}

fn level(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|&level| level > 0.0 && level < 1.0)
        .ok_or("it must be between 0 and 1, as in 0.95")
}

impl ErrorsArgs {
    fn wanted(self) -> StandardErrors {
        let kind = self.errors.map(|kind| match kind {
            Kind::Classical => Errors::Classical,
            Kind::Hc0 => Errors::Hc0,
            Kind::Hc3 => Errors::Hc3,
        });
        StandardErrors { kind, cluster: self.cluster, confidence: self.confidence }
    }
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let mut source = self.data.source.source();
        let inputs = [source.path.as_path()].into_iter().chain(self.resume.as_deref());
        let access = output::check_paths(inputs, self.output.paths())?;

        let mut plan = FitPlan {
            settings: self.options.settings(self.model),
            earlier: self.resume.as_ref().map(Pipeline::load).transpose()?,
            judging: self.output.judging(self.validate),
            errors: self.errors.wanted(),
            full_gap: self.full_gap.full_gap,
        };
        if let Some(earlier) = &plan.earlier {
            source = earlier.like_training(&source);
        }
        let columns = plan.prepare(self.data.columns())?;

        let (control, started) = (self.control.control().start()?, Instant::now());
        let reading = plan.settings.clone();
        let dataset = watch::read(&control, move || Dataset::read(&source, &columns, &reading));
        let dataset = witnessed(dataset, self.output.json)?;
        let read_seconds = started.elapsed().as_secs_f64();

        let fitted = plan.run(dataset, &watch::cancellable(control), &Terminal);
        let mut fitted = witnessed(fitted, self.output.json)?;
        fitted.read_seconds = read_seconds;
        deliver(fitted, &self.output, access)
    }
}
