use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use dualfit::hpo::{Sampler, Study};
use dualfit::tune::{Metric, Param, Scheme, Tuned, Tuning, Validation};
use dualfit::{Control, Dataset, Family, significant};
use dualfit_report::{Division, Front, Search, parse};

use crate::args::{DataArgs, ModelArgs, OutputArgs};
use crate::choice::choice;
use crate::control::ControlArgs;
use crate::deliver::{deliver, witnessed};
use crate::output;
use crate::watch::{self, Terminal};

const EXAMPLES: &str = "\
Examples:
  dualfit tune penguins.csv --target species -o penguins.json
  dualfit tune train.svm --model svc --param c=0.1,1,10 --param gamma=0.001..1:log:7
  dualfit tune train.svm --model svc --search bayes --trials 25 --journal search.jsonl
  dualfit tune houses.csv --target price --model ridge --model lasso --groups street --test 0.2";

const SEARCH: &str = "Search";
const VALIDATION: &str = "Validation";

/// Choose a model and its hyperparameters by validation, and fit the winner to all rows
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    data: DataArgs,
    /// The model; give several to choose between them [default: a few that suit the data]
    #[arg(long, value_name = "NAME", help_heading = SEARCH, ignore_case = true)]
    #[arg(value_delimiter = ',', value_parser = choice::<Family>(Family::NAMES))]
    model: Vec<Family>,
    /// An option to search: c=0.1,1,10 or c=1..10 or gamma=0.001..1:log; a last :N gives a grid N
    /// points [default: ranges that suit the model and the data]
    #[arg(long, value_name = "SPEC", help_heading = SEARCH)]
    param: Vec<Param>,
    /// How to choose points [default: grid, unless a range has no :N or only --trials is given;
    /// then bayes]
    #[arg(long, help_heading = SEARCH)]
    search: Option<Method>,
    /// The most trials to make [default: the whole grid, or 60]
    #[arg(long, value_name = "N", help_heading = SEARCH)]
    trials: Option<std::num::NonZeroUsize>,
    /// Record each trial in this file; run the same command again to carry on from it
    #[arg(long, value_name = "FILE", help_heading = SEARCH)]
    journal: Option<PathBuf>,
    #[command(flatten)]
    validation: ValidationArgs,
    /// What to optimise [default: accuracy, r2, or the loss that the models share]
    #[arg(long, value_name = "NAME", help_heading = VALIDATION, ignore_case = true)]
    #[arg(value_parser = choice::<Metric>(Metric::NAMES))]
    metric: Option<Metric>,
    /// Choose the simplest model within one standard error of the best
    #[arg(long, help_heading = VALIDATION)]
    one_se: bool,
    /// Score the whole search on held-out rows, by repeating it without them, and prepare prediction
    /// intervals [default: only if no model is named]
    #[arg(long, help_heading = VALIDATION)]
    validate: bool,
    #[command(flatten)]
    options: ModelArgs,
    #[command(flatten)]
    control: ControlArgs,
    #[command(flatten)]
    output: OutputArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Method {
    Grid,
    Random,
    Bayes,
    Gradient,
}

#[derive(clap::Args)]
#[command(next_help_heading = VALIDATION)]
struct ValidationArgs {
    /// The number of folds, or loo to leave out one row or group at a time [default: 5]
    #[arg(long, value_name = "K|loo", value_parser = parse::folds)]
    folds: Option<Scheme>,
    /// Validate once, on this share of the rows, instead of by folds
    #[arg(long, value_name = "SHARE", conflicts_with = "folds")]
    holdout: Option<f64>,
    /// Hide this share of the rows from the search, and score the winner on it once
    #[arg(long, value_name = "SHARE")]
    test: Option<f64>,
    /// Never part the rows that share a value of this column, which is no feature
    #[arg(long, value_name = "COLUMN", group = "order")]
    groups: Option<String>,
    /// Validate on later rows only: in the order of the file, or of this column of dates or numbers
    #[arg(long, value_name = "COLUMN", require_equals = true, group = "order")]
    time_ordered: Option<Option<String>>,
    /// Draw the folds without regard to the classes
    #[arg(long, group = "order")]
    no_stratify: bool,
}

impl ValidationArgs {
    fn division(&self) -> Division {
        Division {
            scheme: self.holdout.map(Scheme::HoldOut).or(self.folds).unwrap_or_default(),
            test: self.test.unwrap_or(0.0),
            groups: self.groups.clone(),
            time_ordered: self.time_ordered.clone(),
            no_stratify: self.no_stratify,
        }
    }
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let (source, division) = (self.data.source.source(), self.validation.division());
        let columns = division.prepare(self.data.columns());
        let access = output::check_paths(
            [&*source.path],
            self.output.paths().chain(self.journal.as_deref()),
        )?;
        let mut tuning = self.tuning();

        let (control, started) = (self.control.control().start()?, Instant::now());
        let reading = tuning.reading();
        let dataset = watch::read(&control, move || Dataset::read(&source, &columns, &reading));
        let dataset = witnessed(dataset, self.output.json)?;
        let read_seconds = started.elapsed().as_secs_f64();
        Terminal.warnings(dataset.notes());
        tuning.validation = division.of(&dataset)?;

        let (control, started) = (watch::cancellable(control), Instant::now());
        let tuned = self.search(&tuning, &dataset, &control)?;
        // The Ctrl-C that ended the search must not end the fit of its winner.
        watch::carry_on();
        let winner = format!("fitting the winner, {:.4}", tuned.winner.point);
        let (search, judging) = (Search::new(tuning, tuned), self.output.judging(self.validate));
        let fitted = search.fit_winner(dataset, judging, &control, started, &Terminal);
        let mut fitted = witnessed(fitted, self.output.json).context(winner)?;
        fitted.read_seconds = read_seconds;
        deliver(fitted, &self.output, access)
    }

    fn tuning(&self) -> Tuning {
        let sampler = self.search.map(|method| match method {
            Method::Grid => Sampler::Grid,
            Method::Random => Sampler::Random,
            Method::Bayes => Sampler::Bayes,
            Method::Gradient => Sampler::Gradient,
        });
        Tuning {
            settings: self.options.settings(None),
            models: self.model.clone(),
            params: self.param.clone(),
            sampler,
            trials: self.trials.map(usize::from),
            validation: Validation::default(),
            metric: self.metric,
            one_standard_error: self.one_se,
            journal: self.journal.clone(),
        }
    }

    /// Searches under a progress bar, until the end or Ctrl-C.
    fn search(&self, tuning: &Tuning, dataset: &Dataset, control: &Control) -> Result<Tuned> {
        /// Often enough for the bar's clock to look alive during a long trial.
        const TICK: Duration = Duration::from_millis(250);
        let (bar, metric) = (watch::bar(0), tuning.metric_for(dataset)?);
        bar.enable_steady_tick(TICK);
        let show = |study: &Study| {
            if bar.is_hidden() {
                return;
            }
            let (done, budget) = (study.trials().len(), study.budget());
            let best =
                study.best().and_then(|best| Some((metric.score(best.loss()?), &best.point)));
            let best = best
                .map(|(score, point)| format!(", {metric} {} at {point:.3}", significant(score)));
            bar.set_length(budget as u64);
            bar.set_position(done as u64);
            bar.set_message(format!("{done} of {budget} trials{}", best.unwrap_or_default()));
        };
        let tuned = tuning.search(dataset, control, show);
        bar.finish_and_clear();
        witnessed(tuned, self.output.json)
    }
}
