//! The standard errors and confidence intervals that a fit is asked for.

use dualfit::regress::{Errors, Term};
use dualfit::{
    Columns, Control, Dataset, Error, Pipeline, Settings, Statistics, TermInterval, significant,
};
use serde_json::{Map, Value, json};

use crate::{Result, describe};

/// The level of the intervals, unless another is given.
const LEVEL: f64 = 0.95;

/// Which standard errors a fit with no penalty is to have. With nothing set, a summary shows the
/// classical ones if they are cheap.
#[derive(Debug, Clone, Default)]
pub struct StandardErrors {
    /// Their kind, where the rows are independent.
    pub kind: Option<Errors<'static>>,
    /// The column whose values group the rows that depend on one another.
    pub cluster: Option<String>,
    /// The level of the confidence intervals.
    pub confidence: Option<f64>,
}

/// A coefficient, with what is known of its error.
#[derive(Debug, Clone)]
pub struct TermRow<'a> {
    /// Its name, value, standard error and test.
    pub term: &'a Term,
    /// The class or the target that it belongs to, and its confidence interval.
    pub interval: &'a TermInterval,
}

/// What was asked for.
pub struct Inference {
    statistics: Statistics,
    level: f64,
    intervals: Vec<TermInterval>,
}

impl StandardErrors {
    fn are_given(&self) -> bool {
        self.kind.is_some() || self.cluster.is_some() || self.confidence.is_some()
    }

    /// Refuses a model that has no standard errors, and sets the clusters' column aside.
    pub(crate) fn prepare(&self, settings: &Settings, columns: &mut Columns) -> Result<()> {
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
    pub(crate) fn clusters(&self, dataset: &Dataset) -> Result<Option<Vec<usize>>> {
        let (Some(name), Some(table)) = (&self.cluster, dataset.table()) else { return Ok(None) };
        let (labels, weights) = (table.groups(table.column(name)?), &dataset.response().weights);
        let is_missing =
            |&row: &usize| labels[row] == 0 && weights.as_ref().is_none_or(|all| all[row] > 0.0);
        if let Some(row) = (0..labels.len()).find(is_missing) {
            return Err(Error::Described(format!(
                "{}: the cluster is missing; fill it in, or leave the row out",
                table.place(row, Some(name))
            )));
        }
        Ok(Some(labels))
    }

    /// `None` if nothing was asked for.
    pub(crate) fn infer(
        &self,
        pipeline: &Pipeline,
        dataset: &Dataset,
        clusters: Option<&[usize]>,
        control: &Control,
    ) -> Option<Result<Inference>> {
        let errors = clusters.map(Errors::Clustered).or(self.kind).unwrap_or(Errors::Classical);
        let level = self.confidence.unwrap_or(LEVEL);
        self.are_given().then(|| {
            let statistics = pipeline.statistics_using(dataset, errors, control)?;
            Ok(Inference { intervals: statistics.confidence_intervals(level)?, statistics, level })
        })
    }
}

impl Inference {
    pub fn terms(&self) -> Vec<TermRow<'_>> {
        let both = terms(&self.statistics).into_iter().zip(&self.intervals);
        both.map(|(term, interval)| TermRow { term, interval }).collect()
    }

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

/// In the order of their confidence intervals.
fn terms(statistics: &Statistics) -> Vec<&Term> {
    match statistics {
        Statistics::LeastSquares(own) => own.terms.iter().collect(),
        Statistics::Glm(own) => own.terms.iter().collect(),
        Statistics::Logistic(own) => own.terms.iter().flatten().collect(),
        Statistics::Several(all) => all.iter().flat_map(|(_, one)| terms(one)).collect(),
        _ => Vec::new(),
    }
}
