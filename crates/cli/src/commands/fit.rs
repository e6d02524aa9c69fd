use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use dualfit::{Columns, Dataset, Family, Pipeline};

use crate::args::{DataArgs, ModelArgs, OutputArgs};
use crate::choice::choice;
use crate::control::ControlArgs;
use crate::errors::ErrorsArgs;
use crate::fitted::{Fitted, follow_up, unvalidated, witnessed};
use crate::full_gap::FullGapArgs;
use crate::watch::{self, Watch};
use crate::{describe, output, report};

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

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let (mut source, mut columns) = (self.data.source.source(), self.data.columns());
        let mut settings = self.options.settings(self.model);
        let inputs = [source.path.as_path()].into_iter().chain(self.resume.as_deref());
        let access = output::check_paths(inputs, self.output.paths())?;

        let earlier = self.resume.as_ref().map(Pipeline::load).transpose()?;
        if let Some(earlier) = &earlier {
            source = earlier.like_training(&source);
            columns = inherit(columns, earlier.columns());
            settings = earlier.resumed_settings(&settings)?;
        }
        settings.check()?;
        self.full_gap.check(&settings)?;
        self.errors.prepare(&settings, &mut columns)?;

        let (control, started) = (self.control.control().start()?, Instant::now());
        let reading = settings.clone();
        let dataset = watch::read(&control, move || Dataset::read(&source, &columns, &reading));
        let dataset = witnessed(dataset, self.output.json)?;
        let clusters = self.errors.clusters(&dataset)?;
        let read_seconds = started.elapsed().as_secs_f64();

        let (watch, control) = Watch::start(control);
        output::warnings(dataset.notes());
        let started = Instant::now();
        let result = match &earlier {
            Some(earlier) => earlier.resume(&dataset, &settings, &control),
            None => Pipeline::fit(&dataset, &settings, &control),
        };
        let (seconds, history) = (started.elapsed().as_secs_f64(), watch.finish());
        let mut pipeline = witnessed(result, self.output.json)?;
        let fit_seconds = seconds - pipeline.validation_seconds();
        let after = watch::cancellable(control.clone());
        if self.validate {
            pipeline.validate(&dataset, &after).unwrap_or_else(unvalidated);
        } else if self.output.report.is_some() {
            report::hold_out(&mut pipeline, |own| own.validate(&dataset, &after));
        }
        if self.output.output.is_some() && !self.validate {
            // If this fails, `predict --interval` names --validate, which then says why.
            let _ = pipeline.prepare_intervals(&dataset, &after);
        }
        let pipeline = &pipeline;

        let chosen = format!("{}; --model picks another", pipeline.family());
        let heading =
            if settings.model.is_none() { describe::line("chose", chosen) } else { String::new() };
        let inference =
            self.errors.infer(pipeline, &dataset, clusters.as_deref(), &follow_up(&control));
        let full_gap = self.full_gap.find(pipeline, &dataset, &control);
        let (dataset, extra) = (&dataset, Default::default());
        Fitted {
            pipeline,
            dataset,
            read_seconds,
            fit_seconds,
            control,
            history,
            tuned: None,
            heading,
            extra,
            inference,
            full_gap,
        }
        .deliver(&self.output, access)
    }
}

fn inherit(given: Columns, earlier: Columns) -> Columns {
    fn either<T>(given: Vec<T>, earlier: Vec<T>) -> Vec<T> {
        if given.is_empty() { earlier } else { given }
    }
    Columns {
        target: given.target.or(earlier.target),
        weights: given.weights.or(earlier.weights),
        exposure: given.exposure.or(earlier.exposure),
        ignore: either(given.ignore, earlier.ignore),
        categorical: either(given.categorical, earlier.categorical),
        numeric: either(given.numeric, earlier.numeric),
        text: either(given.text, earlier.text),
        reference: either(given.reference, earlier.reference),
    }
}
