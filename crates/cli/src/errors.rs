//! The standard errors and confidence intervals that `fit` is asked for.

use anyhow::{Result, bail};
use dualfit::regress::Errors;
use dualfit::{
    Columns, Control, Dataset, Pipeline, Settings, Statistics, TermInterval, significant,
};
use serde_json::{Map, Value, json};

use crate::describe;

/// The level of the intervals, unless another is given.
const LEVEL: f64 = 0.95;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    Classical,
    Hc0,
    #[value(alias = "robust")]
    Hc3,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Standard errors, for a fit with no penalty")]
pub struct ErrorsArgs {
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

/// What was asked for.
pub struct Inference {
    statistics: Statistics,
    level: f64,
    intervals: Vec<TermInterval>,
}

impl ErrorsArgs {
    fn are_given(&self) -> bool {
        self.errors.is_some() || self.cluster.is_some() || self.confidence.is_some()
    }

    /// Refuses a model that has no standard errors, and sets the clusters' column aside.
    pub fn prepare(&self, settings: &Settings, columns: &mut Columns) -> Result<()> {
        if self.are_given() {
            settings.check_has_statistics()?;
        }
        let is_free =
            |name: &String| !columns.categorical.contains(name) && !columns.ignore.contains(name);
        let aside = self.cluster.clone().filter(is_free);
        columns.ignore.extend(aside);
        Ok(())
    }

    /// Each row's cluster, if a column of them is named.
    pub fn clusters(&self, dataset: &Dataset) -> Result<Option<Vec<usize>>> {
        let (Some(name), Some(table)) = (&self.cluster, dataset.table()) else { return Ok(None) };
        let (labels, weights) = (table.groups(table.column(name)?), &dataset.response().weights);
        let is_missing =
            |&row: &usize| labels[row] == 0 && weights.as_ref().is_none_or(|all| all[row] > 0.0);
        if let Some(row) = (0..labels.len()).find(is_missing) {
            bail!(
                "{}: the cluster is missing; fill it in, or leave the row out",
                table.place(row, Some(name))
            );
        }
        Ok(Some(labels))
    }

    /// `None` if nothing was asked for.
    pub fn infer(
        &self,
        pipeline: &Pipeline,
        dataset: &Dataset,
        clusters: Option<&[usize]>,
        control: &Control,
    ) -> Option<Result<Inference>> {
        let errors = match (clusters, self.errors) {
            (Some(labels), _) => Errors::Clustered(labels),
            (_, Some(Kind::Hc0)) => Errors::Hc0,
            (_, Some(Kind::Hc3)) => Errors::Hc3,
            (_, Some(Kind::Classical) | None) => Errors::Classical,
        };
        let level = self.confidence.unwrap_or(LEVEL);
        self.are_given().then(|| {
            let statistics = pipeline.statistics_using(dataset, errors, control)?;
            Ok(Inference { intervals: statistics.confidence_intervals(level)?, statistics, level })
        })
    }
}

impl Inference {
    pub fn json(&self) -> Map<String, Value> {
        let intervals = json!({ "level": self.level, "terms": self.intervals });
        describe::entries(
            json!({ "statistics": self.statistics, "confidence_intervals": intervals }),
        )
    }

    pub fn text(&self) -> String {
        let name = |term: &TermInterval| match &term.of {
            Some(of) => describe::plain(&format!("{of}: {}", term.name)),
            None => describe::plain(&term.name),
        };
        let width = self.intervals.iter().map(|term| name(term).chars().count()).max().unwrap_or(0);
        let line = |term: &TermInterval| {
            let ends = term.interval.map(|own| [own.lower, own.upper].map(significant));
            let [lower, upper] = ends.unwrap_or(["NA", "NA"].map(String::from));
            format!("{:width$} {lower:>12} {upper:>12}\n", name(term))
        };
        let (table, lines) =
            (self.statistics.to_string(), String::from_iter(self.intervals.iter().map(line)));
        format!(
            "\n{}\n\nConfidence intervals at the level {}:\n{lines}",
            table.trim_end(),
            self.level
        )
    }
}
