use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use dualfit::hpo::{Sampler, Study, Trial};
use dualfit::tune::{Metric, Order, Param, Scheme, Tuned, Tuning, Validation};
use dualfit::{Control, Dataset, Family, Pipeline, significant};
use serde_json::{Value, json};

use crate::args::{DataArgs, ModelArgs, OutputArgs};
use crate::choice::choice;
use crate::control::ControlArgs;
use crate::fitted::{Fitted, unvalidated, witnessed};
use crate::watch::{self, Watch};
use crate::{describe, output, report};

const EXAMPLES: &str = "\
Examples:
  dualfit tune penguins.csv --target species -o penguins.json
  dualfit tune train.svm --model svc --param c=0.1,1,10 --param gamma=0.001..1:log:7
  dualfit tune train.svm --model svc --search bayes --trials 25 --journal search.jsonl
  dualfit tune houses.csv --target price --model ridge --model lasso --groups street --test 0.2";

const SEARCH: &str = "Search";
const VALIDATION: &str = "Validation";
/// The trials on the leaderboard.
const LEADERS: usize = 10;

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
    #[arg(long, value_name = "K|loo", value_parser = folds)]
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

fn folds(text: &str) -> Result<Scheme> {
    if text.eq_ignore_ascii_case("loo") {
        return Ok(Scheme::LeaveOneOut);
    }
    let count = text.parse().ok().filter(|&count| count >= 2);
    count.map(Scheme::Folds).context("give a number of at least 2, or loo")
}

impl ValidationArgs {
    fn validation(&self, dataset: &Dataset) -> Result<Validation> {
        let table = || dataset.table().context("only a table has a column to order the rows by");
        let order = match (&self.groups, &self.time_ordered) {
            (Some(column), _) => Order::Grouped(table()?.groups(table()?.column(column)?)),
            (_, Some(Some(column))) => Order::Timed(table()?.moments(table()?.column(column)?)?),
            (_, Some(None)) => Order::TimeOrdered,
            _ if self.no_stratify => Order::Shuffled,
            _ => Order::Stratified,
        };
        let scheme = self.holdout.map(Scheme::HoldOut).or(self.folds).unwrap_or_default();
        Ok(Validation { scheme, order, test: self.test.unwrap_or(0.0) })
    }
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let (source, mut columns) = (self.data.source.source(), self.data.columns());
        columns.ignore.extend(self.validation.groups.clone());
        let access = output::check_paths(
            [&*source.path],
            self.output.paths().chain(self.journal.as_deref()),
        )?;
        let mut tuning = self.tuning();

        let (control, started) = (self.control.control().start()?, Instant::now());
        let reading = tuning.reading();
        let dataset = watch::read(&control, move || Dataset::read(&source, &columns, &reading));
        let dataset = &witnessed(dataset, self.output.json)?;
        let read_seconds = started.elapsed().as_secs_f64();
        output::warnings(dataset.notes());
        tuning.validation = self.validation.validation(dataset)?;

        let started = Instant::now();
        let tuned = self.search(&tuning, dataset, control)?;
        output::warnings(&tuned.notes);
        // The Ctrl-C that ended the search must not end the fit of its winner.
        watch::carry_on();
        let (watch, control) = Watch::start(self.control.control());
        let result = tuning.fit(&tuned, dataset, &control);
        let history = watch.finish();
        let winner = || format!("fitting the winner, {:.4}", tuned.winner.point);
        let mut pipeline = witnessed(result, self.output.json).with_context(winner)?;
        // A test set that cannot be scored must not cost the user the model.
        let test = tuning.test(&tuned, dataset, &control).map_err(output::warn).ok().flatten();
        let fit_seconds = started.elapsed().as_secs_f64() - pipeline.validation_seconds();
        let after = watch::cancellable(control.clone());
        if self.validate {
            tuning.validate(&tuned, &mut pipeline, dataset, &after).unwrap_or_else(unvalidated);
        } else if self.output.report.is_some() && tuned.stopped.is_none() {
            report::hold_out(&mut pipeline, |own| tuning.validate(&tuned, own, dataset, &after));
        }
        if self.output.output.is_some() && !self.validate && tuned.stopped.is_none() {
            // If this fails, `predict --interval` names --validate, which then says why.
            let _ = tuning.prepare_intervals(&tuned, &mut pipeline, dataset, &after);
        }
        let pipeline = &pipeline;

        let leaders = tuned.leaderboard().take(LEADERS).map(|trial| entry(trial, tuned.metric));
        let extra = describe::entries(json!({
            "best": tuned.winner.point,
            "cv_score": tuned.score(),
            "cv_standard_error": standard_error(&tuned.winner),
            "test_score": test,
            "metric": tuned.metric,
            "search": tuning.sampler(),
            "trials": tuned.study.trials().len(),
            "failed_trials": tuned.study.trials().len() - tuned.leaderboard().len(),
            "leaderboard": leaders.collect::<Vec<_>>(),
            "notes": dataset.notes().iter().chain(&tuned.notes).chain(pipeline.notes()).collect::<Vec<_>>(),
        }));
        let heading = leaderboard(&tuned) + &summary(&tuning, &tuned, pipeline, test);
        let tuned = Some(&tuned);
        Fitted {
            pipeline,
            dataset,
            read_seconds,
            fit_seconds,
            control,
            history,
            tuned,
            heading,
            extra,
            inference: None,
            full_gap: None,
        }
        .deliver(&self.output, access)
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
    fn search(&self, tuning: &Tuning, dataset: &Dataset, control: Control) -> Result<Tuned> {
        /// Often enough for the bar's clock to look alive during a long trial.
        const TICK: Duration = Duration::from_millis(250);
        let control = watch::cancellable(control);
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
        let tuned = tuning.search(dataset, &control, show);
        bar.finish_and_clear();
        witnessed(tuned, self.output.json)
    }
}

fn standard_error(trial: &Trial) -> Option<f64> {
    trial.score()?.standard_error
}

fn entry(trial: &Trial, metric: Metric) -> Value {
    let score = trial.loss().map(|loss| metric.score(loss));
    json!({ "trial": trial.number, "params": trial.point, "score": score, "standard_error": standard_error(trial) })
}

/// The best trials, and the best of every model that has none among them.
fn leaderboard(tuned: &Tuned) -> String {
    let header = ["rank", &tuned.metric.to_string(), "std. error"];
    let mut points = vec!["settings".to_owned()];
    let (mut rows, mut models) = (vec![header.map(String::from).to_vec()], Vec::new());
    for (rank, trial) in tuned.leaderboard().enumerate() {
        let (model, wins) = (trial.point.get("model"), *trial == tuned.winner);
        if rank < LEADERS || wins || !models.contains(&model) {
            models.push(model);
            rows.push(vec![
                format!("{}{}", rank + 1, if wins { " *" } else { "" }),
                trial.loss().map(|loss| significant(tuned.metric.score(loss))).unwrap_or_default(),
                standard_error(trial)
                    .map(|error| format!("{:.2}", dualfit::hpo::Value::Real(error)))
                    .unwrap_or_default(),
            ]);
            points.push(format!("{:.4}", trial.point));
        }
    }
    let table = describe::columns(&rows);
    let lines = table.lines().zip(points).map(|(numbers, point)| format!("{numbers}  {point}\n"));
    lines.collect::<String>() + "\n"
}

fn summary(tuning: &Tuning, tuned: &Tuned, pipeline: &Pipeline, test: Option<f64>) -> String {
    let (metric, trials) = (tuned.metric, tuned.study.trials().len());
    let rule =
        if tuning.one_standard_error { ", the simplest within one standard error" } else { "" };
    let stopped = tuned.stopped.map(|status| format!(", stopped early ({status})"));
    let search = format!(
        "{}, {trials} trial{}, {}{}",
        tuning.sampler(),
        if trials == 1 { "" } else { "s" },
        tuning.validation,
        stopped.unwrap_or_default()
    );
    let mut text = describe::line("search", search);
    let class = describe::positive_class(pipeline).filter(|_| metric.has_positive_class());
    let (score, of) = (significant(tuned.score()), class.map(|name| format!(" for {name}")));
    text +=
        &describe::line("validated", format!("{metric} {score}{}{rule}", of.unwrap_or_default()));
    text.extend(
        test.map(|score| describe::line("tested", format!("{metric} {}", significant(score)))),
    );
    text
}
