use dualfit_matrix::Stopped;
use dualfit_matrix::factor::NoConvergence;
use dualfit_opt_core::{ControlError, Status};

use crate::Separation;

/// Why a problem could not be stated, solved or certified. Rows and columns count from 0.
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
    #[error("these values are out of floating-point range; scale the data")]
    Overflow,
    #[error("{0}")]
    Separated(Box<Separation>),
    #[error("the classes are not separable: the convex hulls of rows {rows:?} meet")]
    Inseparable { rows: Vec<usize> },
    #[error("no combination of the features meets every target: row {row} is missed by {miss:.3e}")]
    NoExactFit { row: usize, miss: f64 },
    #[error("the solution does not belong to this problem: {0}")]
    Mismatch(&'static str),
    #[error("the solution has multipliers for other rows")]
    OtherRows,
    #[error("{0}")]
    Cluster(String),
}

impl From<Stopped> for Error {
    fn from(reason: Stopped) -> Self {
        Self::Data(reason.into())
    }
}

impl Error {
    /// The status of a fit whose work a monitor stopped. Any other error stays one.
    pub fn into_status(self) -> Result<Status, Self> {
        match self {
            Self::Data(dualfit_matrix::Error::Stopped(reason)) => Ok(reason.into()),
            error => Err(error),
        }
    }
}

/// Refuses a setting that is not finite, or not `valid`.
pub fn check_setting(name: Text, value: f64, valid: bool, expected: Text) -> Result<()> {
    if valid && value.is_finite() { Ok(()) } else { Err(Error::Setting { name, expected, value }) }
}

/// What all that can fail here gives.
pub type Result<T, E = Error> = std::result::Result<T, E>;

type Text = &'static str;
