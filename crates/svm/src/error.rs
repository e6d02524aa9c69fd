use dualfit_matrix::Stopped;
use dualfit_opt_core::BoxQpError;

/// Why an SVM cannot be fitted or applied. Rows count from 0.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error(transparent)]
    Data(#[from] dualfit_matrix::Error),
    #[error(transparent)]
    Kernel(#[from] dualfit_kernels::Error),
    #[error(transparent)]
    Control(#[from] dualfit_opt_core::ControlError),
    #[error(transparent)]
    Dual(BoxQpError),
    #[error(transparent)]
    Calibration(#[from] dualfit_opt_core::descent::Error),
    #[error("{name} must be {expected}, not {value}")]
    Setting { name: &'static str, expected: &'static str, value: f64 },
    #[error(
        "the classes are not separable: the convex hulls of rows {} (counting from 0) meet; \
         use a soft margin or another kernel",
        list(.rows)
    )]
    Inseparable { rows: Vec<usize> },
    #[error("column {column} {fault}")]
    Column { column: usize, fault: &'static str },
    #[error("nu = {nu} is infeasible: for classes of these sizes it can be at most {largest}")]
    NuTooLarge { nu: f64, largest: f64 },
    #[error("nu = {nu} leaves no margin, since the classes overlap by more than that; raise nu")]
    NuTooSmall { nu: f64 },
    #[error("a hard margin needs an intercept, unless its kernel is linear")]
    NeedsIntercept,
    #[error("the model was fitted without probabilities")]
    NoProbabilities,
    #[error("a hypergradient needs an Svc or Svr with the RBF kernel and no centres")]
    NoHypergradient,
    #[error("this is not the model's training data: its support vector at row {row} is not there")]
    OtherData { row: usize },
    #[error("the model to resume from has other classes than the data")]
    OtherClasses,
    #[error("a split names row {row}, but there are {rows} rows")]
    Split { row: usize, rows: usize },
    #[error("the data or the costs are too large or too small for floating point; rescale them")]
    Overflow,
    #[error("this cannot be put in LIBSVM's terms: {0}")]
    Libsvm(&'static str),
    #[error("line {line}: {what}")]
    LibsvmFile { line: usize, what: String },
    #[error("the model is damaged: {0}")]
    Damaged(&'static str),
}

impl From<Stopped> for Error {
    fn from(reason: Stopped) -> Self {
        Self::Data(reason.into())
    }
}

impl From<BoxQpError> for Error {
    fn from(error: BoxQpError) -> Self {
        if let BoxQpError::Stopped(reason) = error { reason.into() } else { Self::Dual(error) }
    }
}

impl From<dualfit_linear::Error> for Error {
    fn from(error: dualfit_linear::Error) -> Self {
        use dualfit_linear::Error as Core;
        match error {
            Core::Data(error) => Self::Data(error),
            Core::Control(error) => Self::Control(error),
            Core::Setting { name, expected, value } => Self::Setting { name, expected, value },
            Core::Column { column, fault } => Self::Column { column, fault },
            Core::Inseparable { rows } => Self::Inseparable { rows },
            Core::Mismatch(what) => Self::Damaged(what),
            _ => Self::Overflow,
        }
    }
}

fn list(rows: &[usize]) -> String {
    const SHOWN: usize = 20;
    let shown = rows.iter().take(SHOWN).map(usize::to_string).collect::<Vec<_>>().join(", ");
    if rows.len() > SHOWN { format!("{shown} and {} more", rows.len() - SHOWN) } else { shown }
}

fn check(name: &'static str, expected: &'static str, value: f64, valid: bool) -> Result<(), Error> {
    if valid && value.is_finite() { Ok(()) } else { Err(Error::Setting { name, expected, value }) }
}

pub(crate) fn check_cost(c: f64) -> Result<(), Error> {
    check("c", "a finite number above 0", c, c > 0.0)
}

pub(crate) fn check_epsilon(epsilon: f64) -> Result<(), Error> {
    check("epsilon", "a finite number of at least 0", epsilon, epsilon >= 0.0)
}

pub(crate) fn check_nu(nu: f64) -> Result<(), Error> {
    check("nu", "above 0 and at most 1", nu, nu > 0.0 && nu <= 1.0)
}
