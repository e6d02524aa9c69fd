/// Why a kernel or feature map cannot be evaluated.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error(transparent)]
    Data(#[from] dualfit_matrix::Error),
    #[error(transparent)]
    Decomposition(#[from] dualfit_matrix::factor::NoConvergence),
    #[error("{name} must be {expected}, not {value}")]
    Setting { name: &'static str, expected: &'static str, value: f64 },
    #[error("the kernel is not finite on row {row}; scale the data, or lower gamma or the degree")]
    Overflow { row: usize },
    #[error(
        "atom {atom} is not finite on row {row} (counting from 0); scale the data, or leave it out"
    )]
    Atom { atom: usize, row: usize },
    #[error(
        "a Gram matrix needs one column per row, but this has {rows} rows and {columns} columns"
    )]
    NotSquare { rows: usize, columns: usize },
    #[error(
        "the Gram matrix is not symmetric: it differs at ({row}, {column}) and ({column}, {row})"
    )]
    NotSymmetric { row: usize, column: usize },
    #[error("the Gram matrix is not positive semidefinite: it has the eigenvalue {eigenvalue:e}")]
    Indefinite { eigenvalue: f64 },
    #[error("a precomputed kernel has no function to apply to new rows")]
    Precomputed,
    #[error("this kernel has no short feature map on so many inputs")]
    NoFeatures,
    #[error(
        "a model on centres needs the rbf, laplace, linear or product kernel, or poly with coef0 of at least 0"
    )]
    NoCentres,
    #[error(
        "the feature map would have {features:.3e} features, and the limit is {limit}; \
         lower the degree or use a kernel",
        limit = crate::MAX_MAPPED_FEATURES
    )]
    TooManyFeatures { features: f64 },
    #[error(
        "{rows} rows of {columns} values are more than the limit of {limit} values",
        limit = crate::MAX_VALUES
    )]
    TooLarge { rows: usize, columns: usize },
}

impl From<dualfit_matrix::Stopped> for Error {
    fn from(reason: dualfit_matrix::Stopped) -> Self {
        Self::Data(reason.into())
    }
}
