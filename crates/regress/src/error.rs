use dualfit_matrix::Stopped;
use dualfit_matrix::factor::NoConvergence;
use dualfit_opt_core::ControlError;

/// Why a model could not be fitted, applied or loaded. Rows and features count from 0.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error(transparent)]
    Data(#[from] dualfit_matrix::Error),
    #[error(transparent)]
    Control(#[from] ControlError),
    #[error(transparent)]
    Decomposition(#[from] NoConvergence),
    #[error("{name} must be {expected}, not {value}")]
    Setting { name: &'static str, expected: &'static str, value: f64 },
    #[error("there are {found} penalty factors for {features} features")]
    PenaltyFactors { features: usize, found: usize },
    #[error("column {column} {fault}")]
    Column { column: usize, fault: &'static str },
    #[error("the {what} of row {row} must be {expected}, not {value}")]
    Domain { row: usize, value: f64, what: &'static str, expected: &'static str },
    #[error("the squares of these values are out of floating-point range; scale the data")]
    Overflow,
    #[error("only {needs} has {what}")]
    WrongModel { what: &'static str, needs: &'static str },
    #[error("{rows} rows leave nothing to estimate the error from, after {parameters} parameters")]
    NoDegreesOfFreedom { rows: usize, parameters: usize },
    #[error(transparent)]
    Kernel(#[from] dualfit_kernels::Error),
    #[error("the kernel is not positive semidefinite on these rows, so the problem is not convex")]
    IndefiniteKernel,
    #[error("these are not the rows that the model was fitted to")]
    OtherData,
    #[error(
        "the problem is infeasible: no combination of the features meets every target (least \
         squares misses row {row} by {miss:.3e}); use the lasso for noisy targets"
    )]
    NoExactFit { row: usize, miss: f64 },
    #[error("{0}")]
    Separated(Box<crate::Separation>),
    #[error("the model to resume from has other classes than the data")]
    OtherClasses,
    #[error("a fold names row {row}, but there are {rows} rows")]
    Fold { row: usize, rows: usize },
    #[error("the saved model is inconsistent: {0}")]
    Damaged(&'static str),
    #[error("{0}")]
    Cluster(String),
}

impl From<Stopped> for Error {
    fn from(reason: Stopped) -> Self {
        Self::Data(reason.into())
    }
}

impl From<dualfit_linear::Error> for Error {
    fn from(error: dualfit_linear::Error) -> Self {
        use dualfit_linear::Error as Core;
        match error {
            Core::Data(error) => Self::Data(error),
            Core::Control(error) => Self::Control(error),
            Core::Decomposition(error) => Self::Decomposition(error),
            Core::Setting { name, expected, value } => Self::Setting { name, expected, value },
            Core::PenaltyFactors { features, found } => Self::PenaltyFactors { features, found },
            Core::Column { column, fault } => Self::Column { column, fault },
            Core::Domain { row, value, what, expected } => {
                Self::Domain { row, value, what, expected }
            }
            Core::Separated(witness) => Self::Separated(witness),
            Core::NoExactFit { row, miss } => Self::NoExactFit { row, miss },
            Core::Mismatch(what) => Self::Damaged(what),
            Core::OtherRows => Self::OtherData,
            Core::Cluster(reason) => Self::Cluster(reason),
            _ => Self::Overflow,
        }
    }
}
