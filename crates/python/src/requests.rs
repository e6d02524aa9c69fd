//! The options of `dualfit.fit` and `dualfit.tune`, in the library's terms.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use dualfit::datasets::{Notation, ReadOptions};
use dualfit::regress::Errors;
use dualfit::tune::{Scheme, Tuning, Validation};
use dualfit::{Columns, Control, Settings};
use dualfit_report::{Division, FitPlan, Judging, StandardErrors, parse};
use pyo3::prelude::*;

use crate::pipeline::Pipeline;
use crate::run::value_error;

/// `dualfit._options.Shared`.
#[derive(FromPyObject)]
pub struct Shared {
    target: Option<String>,
    weights: Option<String>,
    exposure: Option<String>,
    ignore: Vec<String>,
    categorical: Vec<String>,
    numeric: Vec<String>,
    text: Vec<String>,
    reference: Vec<(String, String)>,
    missing: Vec<String>,
    gap: f64,
    time_limit: Option<String>,
    iteration_limit: Option<usize>,
    memory: Option<String>,
    seed: u64,
    validate: bool,
    /// Those of the model, as the command line writes them.
    options: BTreeMap<String, String>,
}

impl Shared {
    pub fn columns(&self) -> Columns {
        Columns {
            target: self.target.clone(),
            weights: self.weights.clone(),
            exposure: self.exposure.clone(),
            ignore: self.ignore.clone(),
            categorical: self.categorical.clone(),
            numeric: self.numeric.clone(),
            text: self.text.clone(),
            reference: self.reference.clone(),
        }
    }

    pub fn reading(&self) -> ReadOptions {
        let notation = Notation { missing: self.missing.clone(), ..Notation::default() };
        ReadOptions { notation, ..ReadOptions::default() }
    }

    /// Any model may be saved later, so it gets the intervals that `-o` would give it.
    pub fn judging(&self) -> Judging {
        Judging { validate: self.validate, report: false, intervals: true }
    }

    /// Its clock has yet to start.
    pub fn control(&self) -> PyResult<Control> {
        let refuse = |name, text, why| value_error(format!("{name} cannot be {text}: {why}"));
        let mut control = Control::default().gap(self.gap).seed(self.seed);
        control.iteration_limit = self.iteration_limit;
        if let Some(text) = &self.time_limit {
            let limit = parse::duration(text).map_err(|why| refuse("time_limit", text, why))?;
            control.time_limit = Some(limit);
        }
        if let Some(text) = &self.memory {
            control.memory = parse::size(text).map_err(|why| refuse("memory", text, why))?;
        }
        Ok(control)
    }

    fn settings(&self) -> PyResult<Settings> {
        let mut settings = Settings::default();
        let mut options = self.options.iter();
        options.try_for_each(|(name, text)| settings.set(name, text)).map_err(value_error)?;
        Ok(settings)
    }
}

/// `dualfit._options.OfFit`.
#[derive(FromPyObject)]
pub struct OfFit<'py> {
    resume: Option<Bound<'py, Pipeline>>,
    errors: Option<String>,
    cluster: Option<String>,
    confidence: Option<f64>,
    full_gap: bool,
}

impl OfFit<'_> {
    pub fn plan(self, shared: &Shared) -> PyResult<FitPlan> {
        let kind = |name: &str| match name.to_lowercase().as_str() {
            "classical" => Ok(Errors::Classical),
            "hc0" => Ok(Errors::Hc0),
            "hc3" | "robust" => Ok(Errors::Hc3),
            _ => Err(value_error(format!("errors must be classical, hc0 or hc3, not {name:?}"))),
        };
        let Self { cluster, confidence, full_gap, .. } = self;
        let kind = self.errors.as_deref().map(kind).transpose()?;
        Ok(FitPlan {
            settings: shared.settings()?,
            earlier: self.resume.map(|earlier| earlier.get().0.clone()),
            judging: shared.judging(),
            errors: StandardErrors { kind, cluster, confidence },
            full_gap,
        })
    }
}

/// `dualfit._options.OfSearch`.
#[derive(FromPyObject)]
pub struct OfSearch {
    models: Vec<String>,
    params: Vec<String>,
    search: Option<String>,
    trials: Option<NonZeroUsize>,
    journal: Option<PathBuf>,
    folds: Option<String>,
    holdout: Option<f64>,
    test: f64,
    groups: Option<String>,
    is_time_ordered: bool,
    time_column: Option<String>,
    no_stratify: bool,
    metric: Option<String>,
    one_se: bool,
}

impl OfSearch {
    pub fn division(&self) -> PyResult<Division> {
        let folds = |text| {
            parse::folds(text).map_err(|why| value_error(format!("folds cannot be {text}: {why}")))
        };
        let folds = self.folds.as_deref().map(folds).transpose()?;
        Ok(Division {
            scheme: self.holdout.map(Scheme::HoldOut).or(folds).unwrap_or_default(),
            test: self.test,
            groups: self.groups.clone(),
            time_ordered: self.is_time_ordered.then(|| self.time_column.clone()),
            no_stratify: self.no_stratify,
        })
    }

    pub fn tuning(&self, shared: &Shared) -> PyResult<Tuning> {
        let sampler = |name: &str| {
            serde_json::from_value(name.into()).map_err(|_| {
                value_error(format!("search must be grid, random, bayes or gradient, not {name:?}"))
            })
        };
        Ok(Tuning {
            settings: shared.settings()?,
            models: self.models.iter().map(named).collect::<PyResult<_>>()?,
            params: self.params.iter().map(named).collect::<PyResult<_>>()?,
            sampler: self.search.as_deref().map(sampler).transpose()?,
            trials: self.trials.map(usize::from),
            validation: Validation::default(),
            metric: self.metric.as_ref().map(named).transpose()?,
            one_standard_error: self.one_se,
            journal: self.journal.clone(),
        })
    }
}

fn named<T: std::str::FromStr<Err = dualfit::Error>>(text: impl AsRef<str>) -> PyResult<T> {
    text.as_ref().parse().map_err(value_error)
}
