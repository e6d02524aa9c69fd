use dualfit_matrix::Stopped;
use dualfit_opt_core::ControlError;

/// Data or settings that give no Gaussian classifier. Columns and classes count from 0.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error("{}", self.describe(&[], &[]))]
    Constant { column: usize, class: Option<usize> },
    #[error("{}", self.describe(&[], &[]))]
    Singular { column: usize, class: Option<usize> },
    #[error("no column varies within the classes, so there is no variance to estimate")]
    NoVariance,
    #[error("the values are too large in magnitude to compute with; use larger units")]
    Overflow,
    #[error("a column's values are too small in magnitude to compute with; use smaller units")]
    Underflow,
    #[error("the shrinkage must be from 0 to 1, not {0}")]
    Shrinkage(f64),
    #[error("the floor of the variances must be a finite number of at least 0, not {0}")]
    Floor(f64),
    #[error("only classes that share their covariance have linear discriminants")]
    NotShared,
    #[error("there must be a positive prior for each of the {classes} classes, not {given:?}")]
    Priors { classes: usize, given: Vec<f64> },
    #[error(
        "the covariances of {features} features need {} MiB, more than the {} MiB allowed; allow \
         more memory, or use fewer features or naive Bayes",
        needed.div_ceil(1 << 20),
        allowed >> 20
    )]
    Memory { features: usize, needed: usize, allowed: usize },
    #[error(
        "a Gaussian needs a finite mean and a symmetric, positive definite covariance to match"
    )]
    NotGaussian,
    #[error("the observed coordinates must be distinct, below {0}, and leave one unobserved")]
    Observed(usize),
    #[error("there is no class {class}: there are {classes}, counted from 0")]
    NoClass { class: usize, classes: usize },
    #[error("the saved discriminant is inconsistent")]
    Damaged,
    #[error(transparent)]
    Data(#[from] dualfit_matrix::Error),
    #[error(transparent)]
    Control(#[from] ControlError),
}

impl From<Stopped> for Error {
    fn from(reason: Stopped) -> Self {
        Self::Data(reason.into())
    }
}

impl Error {
    /// The column that makes a covariance singular.
    pub fn column(&self) -> Option<usize> {
        let (Self::Constant { column, .. } | Self::Singular { column, .. }) = *self else {
            return None;
        };
        Some(column)
    }

    /// The class whose own covariance is singular.
    pub fn class(&self) -> Option<usize> {
        let (Self::Constant { class, .. } | Self::Singular { class, .. }) = *self else {
            return None;
        };
        class
    }

    /// The message, with the given names in place of the numbers of a column and a class.
    pub fn describe(&self, features: &[String], classes: &[String]) -> String {
        let Some(column) = self.column() else { return self.to_string() };
        let name = |names: &[String], index: usize| {
            names.get(index).map_or_else(|| index.to_string(), |name| format!("{name:?}"))
        };
        let place =
            self.class().map_or("each class".into(), |k| format!("class {}", name(classes, k)));
        let cause = match self {
            Self::Constant { .. } => "is constant",
            _ => "is a linear combination of the columns before it",
        };
        format!(
            "within {place}, column {} {cause}, so the covariance is singular; set a shrinkage \
             above 0, such as 0.1",
            name(features, column)
        )
    }
}
