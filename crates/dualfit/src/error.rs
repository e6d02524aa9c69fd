use std::io;

use dualfit_matrix::Stopped;

use crate::text::some_of;
use crate::{Family, Status};

/// Why a pipeline could not be fitted, applied, saved or loaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error(transparent)]
    Data(#[from] dualfit_datasets::Error),
    #[error(transparent)]
    Matrix(#[from] dualfit_matrix::Error),
    #[error(transparent)]
    Kernel(#[from] dualfit_kernels::Error),
    #[error(transparent)]
    Regress(#[from] dualfit_regress::Error),
    #[error(transparent)]
    Svm(#[from] dualfit_svm::Error),
    #[error(transparent)]
    Bayes(#[from] dualfit_bayes::Error),
    #[error(transparent)]
    Neural(#[from] dualfit_neural::Error),
    #[error(transparent)]
    Control(#[from] dualfit_opt_core::ControlError),
    #[error(transparent)]
    Qp(#[from] dualfit_opt_core::QpError),
    #[error(transparent)]
    Search(#[from] dualfit_hpo::Error),
    #[error("{0}")]
    Tuning(String),
    #[error("{} before any trial had finished", match .0 {
        Stopped::TimeLimit => "the time limit passed",
        Stopped::Cancelled => "the search was stopped",
    })]
    NoTrial(Stopped),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("there is no {what} {name:?}; {hint}")]
    Unknown { what: &'static str, name: String, hint: String },
    #[error("{option} must be {expected}, not {text:?}")]
    Value { option: String, text: String, expected: &'static str },
    #[error("{by} does not use --{option}")]
    Unused { option: String, by: String },
    #[error("column {0:?} cannot be both the target and the weights, or be either and ignored")]
    TwoRoles(String),
    #[error("column {column:?} cannot be named in both --{} and --{}", .options[0], .options[1])]
    TwoOptions { column: String, options: [&'static str; 2] },
    #[error("--{option} names column {column:?} twice")]
    NamedTwice { column: String, option: &'static str },
    #[error("{0} takes one target, and there are several; give --target one column")]
    OneTarget(String),
    #[error("several targets must all hold numbers, and column {column:?} holds classes; {remedy}")]
    ClassAmongTargets { column: String, remedy: &'static str },
    #[error("the model predicts {expected} target(s), and the data has {found}")]
    TargetCount { expected: usize, found: usize },
    #[error("{model} predicts classes, but --numeric names its target {column:?}")]
    NumericTarget { model: Family, column: String },
    #[error("{0} is read as a LIBSVM file, as the training file was, and has no columns to keep")]
    NothingToKeep(String),
    #[error(
        "{file} is read as a LIBSVM file, which has no column {column:?}; for a table give --format csv"
    )]
    NoColumns { file: String, column: String },
    #[error(
        "{journal}: {cause}, so its scores cannot be compared with new ones; it is left as it is, \
         so name a new file. Its trials:{trials}"
    )]
    OutdatedJournal { journal: String, cause: String, trials: String },
    #[error("the model was fitted to {expected}, and cannot be applied to {found}")]
    Input { expected: &'static str, found: &'static str },
    #[error("these rows were read for a fitted pipeline; read them with Dataset::read to fit one")]
    NotForTraining,
    #[error("the settings name no model")]
    NoModel,
    #[error("the model needs {0} as its target, and the data has none")]
    Target(&'static str),
    #[error("{model} predicts numbers, but column {column:?} holds none; choose a classifier")]
    TextTarget { model: Family, column: String },
    #[error("every row that counts is of class {0:?}, and a classifier needs at least two classes")]
    OneClass(String),
    #[error("{}", match .0 {
        0 => "--positive-class, --threshold and --cost are for a target of classes".into(),
        count => format!("--threshold and --cost need two classes, and there are {count}"),
    })]
    TwoClasses(usize),
    #[error(
        "the feature map makes {rows} rows of {features} features, which need {needed} MiB; lower \
         the degree, use a polynomial kernel, or allow more with --memory"
    )]
    MapTooLarge { rows: usize, features: usize, needed: usize },
    #[error("this model gives no {what}{remedy}")]
    NoOutput { what: &'static str, remedy: &'static str },
    #[error(
        "--{option} is about the input's own columns, and under --{map} the model has other \
         features; leave one of the two out"
    )]
    Mapped { option: &'static str, map: &'static str },
    #[error(
        "--{option} names column {column:?}, which is no feature: it has another role, or was left out"
    )]
    NoFeature { column: String, option: &'static str },
    #[error(
        "no coefficient of {0:?} meets every --bound on it, and --non-negative if that is given"
    )]
    EmptyBounds(String),
    #[error(
        "{0} has no regularisation path; a linear model with a penalty does, such as lasso or logistic"
    )]
    NoPath(Family),
    #[error("--full-gap is for a model that was given --centres")]
    NotCompact,
    #[error("a fit of {model} cannot carry on from one of {earlier}")]
    Resume { model: Family, earlier: Family },
    /// The problem has no optimum. `rows` (from 0) and `features` name the witness.
    #[error("{message}")]
    NoOptimum { status: Status, message: String, rows: Vec<usize>, features: Vec<String> },
    /// A model's error, in terms of the user's own columns and classes.
    #[error("{0}")]
    Described(String),
    #[error("the model cannot be exported to ONNX: {0}")]
    Export(String),
    #[error("{file} is not a usable model file: {cause}")]
    ModelFile { file: String, cause: String },
    #[error(
        "{file} is a model file of version {version}, and this dualfit reads up to version \
         {newest}; install a newer one",
        newest = crate::Pipeline::VERSION
    )]
    Newer { file: String, version: u64 },
}

impl From<Stopped> for Error {
    fn from(reason: Stopped) -> Self {
        Self::Matrix(reason.into())
    }
}

impl From<dualfit_onnx::Error> for Error {
    fn from(cause: dualfit_onnx::Error) -> Self {
        Self::Export(cause.to_string())
    }
}

impl Error {
    /// What stopped the work before there was a model, if that is the error.
    pub fn stopped(&self) -> Option<Stopped> {
        use dualfit_kernels::Error::Data as InKernel;
        use dualfit_opt_core::descent::Error::Data as InDescent;
        use {dualfit_regress::Error as Regress, dualfit_svm::Error as Svm};
        let cause = match self {
            Self::NoTrial(reason) | Self::Qp(dualfit_opt_core::QpError::Stopped(reason)) => {
                return Some(*reason);
            }
            Self::Matrix(cause)
            | Self::Data(dualfit_datasets::Error::Data(cause))
            | Self::Kernel(InKernel(cause))
            | Self::Regress(Regress::Data(cause) | Regress::Kernel(InKernel(cause)))
            | Self::Svm(Svm::Data(cause) | Svm::Kernel(InKernel(cause)))
            | Self::Svm(Svm::Calibration(InDescent(cause)))
            | Self::Bayes(dualfit_bayes::Error::Data(cause))
            | Self::Neural(dualfit_neural::Error::Data(cause)) => cause,
            _ => return None,
        };
        if let dualfit_matrix::Error::Stopped(reason) = cause { Some(*reason) } else { None }
    }

    /// Whether the options are at fault, whatever the data.
    pub fn is_usage(&self) -> bool {
        use Error::*;
        use dualfit_kernels::Error::Setting;
        matches!(
            self,
            Value { .. }
                | Unused { .. }
                | TwoRoles(_)
                | TwoOptions { .. }
                | NamedTwice { .. }
                | OneTarget(_)
                | NumericTarget { .. }
                | NoPath(_)
                | NotCompact
                | Mapped { .. }
                | EmptyBounds(_)
                | Tuning(_)
                | Search(
                    dualfit_hpo::Error::Parameter { .. } | dualfit_hpo::Error::GridTooLarge(_)
                )
                | Resume { .. }
                | Data(dualfit_datasets::Error::Setting { .. })
                | Regress(dualfit_regress::Error::Setting { .. })
                | Svm(dualfit_svm::Error::Setting { .. })
                | Bayes(dualfit_bayes::Error::Shrinkage(_) | dualfit_bayes::Error::Priors { .. })
                | Neural(dualfit_neural::Error::Setting { .. })
                | Kernel(Setting { .. })
                | Svm(dualfit_svm::Error::Kernel(Setting { .. }))
                | Regress(dualfit_regress::Error::Kernel(Setting { .. }))
        )
    }

    pub(crate) fn unknown(what: &'static str, name: &str, known: &[&str]) -> Self {
        let hint = dualfit_datasets::did_you_mean(name, known.iter().copied())
            .unwrap_or_else(|| format!("choose from {}", some_of(known)));
        Self::Unknown { what, name: name.to_owned(), hint }
    }

    pub(crate) fn value(option: &str, text: &str, expected: &'static str) -> Self {
        Self::Value { option: option.to_owned(), text: text.to_owned(), expected }
    }

    pub(crate) fn reading(file: &str, error: io::Error) -> Self {
        io::Error::new(error.kind(), format!("cannot read {file}: {error}")).into()
    }
}
