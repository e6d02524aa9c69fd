use std::io;
use std::path::PathBuf;

/// Why a search could not start or go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A parameter of the space cannot be searched.
    #[error("parameter \"{name}\": {fault}")]
    Parameter {
        /// Its name.
        name: String,
        /// What is wrong with it.
        fault: String,
    },
    /// A point was asked for a value that it does not hold.
    #[error("the point has no {kind} named \"{name}\"")]
    Missing {
        /// The name asked for.
        name: String,
        /// The kind of value asked for.
        kind: &'static str,
    },
    /// The grid is past the limit.
    #[error("the grid has more than {0} points; use fewer values, or a random search")]
    GridTooLarge(usize),
    /// A count that must be positive is zero.
    #[error("{0} must be at least 1")]
    Zero(&'static str),
    /// An outcome was told for a trial that does not wait for one.
    #[error("trial {0} was not asked for, or has been told already")]
    NotPending(usize),
    /// The objective had a value at none of the points.
    #[error("all {trials} trials failed; the first: {first}")]
    AllFailed {
        /// Their number.
        trials: usize,
        /// Why the first did.
        first: String,
    },
    /// The journal could not be read or written.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The journal.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The file is not this search's journal, and was left as it is.
    #[error("{}: {fault}", path.display())]
    Journal {
        /// The file.
        path: PathBuf,
        /// Why it was refused.
        fault: String,
    },
}
