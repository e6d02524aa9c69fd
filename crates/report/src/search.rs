//! A search that has ended: fitting its winner, and saying what it found.

use std::time::Instant;

use dualfit::hpo::{Outcome, Trial};
use dualfit::tune::{Metric, Tuned, Tuning};
use dualfit::{Control, Dataset, Pipeline, significant};
use serde_json::{Map, Value, json};

use crate::front::afresh;
use crate::history::recorded;
use crate::{Fitted, Front, Judging, Result, describe};

/// The trials on the leaderboard.
const LEADERS: usize = 10;

/// A search, with what it found.
#[derive(Debug)]
pub struct Search {
    pub(crate) tuning: Tuning,
    pub(crate) tuned: Tuned,
    /// The winner's score on the test set.
    test: Option<f64>,
}

impl Search {
    /// `tuned` is the result of [`Tuning::search`].
    pub fn new(tuning: Tuning, tuned: Tuned) -> Self {
        Self { tuning, tuned, test: None }
    }

    /// Fits the winner, and does what is to follow. `control` is that of the search, which began
    /// at `started`. Each step has the time limit anew, so a search that used it up has a model.
    pub fn fit_winner(
        mut self,
        dataset: Dataset,
        judging: Judging,
        control: &Control,
        started: Instant,
        front: &impl Front,
    ) -> Result<Fitted> {
        let (Self { tuning, tuned, .. }, control) = (&self, afresh(control));
        front.warnings(&tuned.notes);
        let (result, history) =
            recorded(front, &control, |control| tuning.fit(tuned, &dataset, control));
        let pipeline = result?;
        // A test set that cannot be scored must not cost the user the model.
        let test = tuning.test(tuned, &dataset, &control);
        self.test = test.inspect_err(|error| front.warn(&error.to_string())).ok().flatten();
        let fitted = Fitted::new(pipeline, dataset, control, history, started);
        let mut fitted = Fitted { search: Some(self), ..fitted };
        fitted.judge(judging, front);
        front.warnings(fitted.pipeline.notes());
        Ok(fitted)
    }

    /// Every trial in turn, as an entry of the leaderboard with the reason if it failed.
    pub fn trials(&self) -> Vec<Value> {
        let describe = |trial: &Trial| {
            let mut object = entry(trial, self.tuned.metric);
            object["failure"] = match &trial.outcome {
                Outcome::Failure(why) => json!(why),
                Outcome::Score(_) => Value::Null,
            };
            object
        };
        self.tuned.study.trials().map(describe).collect()
    }

    pub(crate) fn json(&self) -> Map<String, Value> {
        let Self { tuning, tuned, test } = self;
        let leaders = tuned.leaderboard().take(LEADERS).map(|trial| entry(trial, tuned.metric));
        describe::entries(json!({
            "best": tuned.winner.point,
            "cv_score": tuned.score(),
            "cv_standard_error": standard_error(&tuned.winner),
            "test_score": test,
            "metric": tuned.metric,
            "search": tuning.sampler(),
            "trials": tuned.study.trials().len(),
            "failed_trials": tuned.study.trials().len() - tuned.leaderboard().len(),
            "leaderboard": leaders.collect::<Vec<_>>(),
        }))
    }

    pub(crate) fn text(&self, winner: &Pipeline) -> String {
        leaderboard(&self.tuned) + &summary(&self.tuning, &self.tuned, winner, self.test)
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
