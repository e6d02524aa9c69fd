/// Data that no model can be fitted to or applied to, at all or within the limits set. Rows and
/// columns count from 0.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error("{found} values do not fill a matrix of {rows} rows and {columns} columns")]
    Shape { rows: usize, columns: usize, found: usize },
    #[error("row {row} has {found} values, but the first row has {expected}")]
    Ragged { row: usize, expected: usize, found: usize },
    #[error("row {row}, column {column}: {value} is not a finite number")]
    NotFinite { row: usize, column: usize, value: f64 },
    #[error("the sparse offsets must rise from 0 to the number of stored values, {stored}")]
    Offsets { stored: usize },
    #[error("sparse slice {slice}: index {index} is repeated, out of order or not below {limit}")]
    Index { slice: usize, index: usize, limit: usize },
    #[error("a matrix cannot have {0} rows or columns; the limit is {max}", max = u32::MAX)]
    TooLarge(usize),
    #[error("the array is not one contiguous block; copy it to standard layout first")]
    NotContiguous,
    #[error("the data has {found} features, but the model was fitted to {expected}")]
    Features { expected: usize, found: usize },
    #[error("there are {found} {what} for {rows} rows")]
    Length { what: &'static str, rows: usize, found: usize },
    #[error("there are no rows to fit")]
    NoRows,
    #[error("row {row}: the target {value} is not a finite number")]
    Target { row: usize, value: f64 },
    #[error("row {row}: the weight {value} is not a finite number of at least 0")]
    Weight { row: usize, value: f64 },
    #[error("every row's weight is zero")]
    ZeroWeights,
    #[error("the rows with a positive weight hold one class, {0}; a classifier needs at least two")]
    OneClass(String),
    #[error("row {row}: the model has no class {label}")]
    UnknownClass { row: usize, label: String },
    #[error("a model's classes must be at least two, distinct and sorted")]
    Classes,
    #[error(
        "{what} needs {} MiB, more than the {} MiB allowed; allow more memory",
        needed.div_ceil(1 << 20),
        allowed >> 20
    )]
    Memory { what: &'static str, needed: usize, allowed: usize },
    #[error("{what} needs {} MiB, which the system will not give", needed.div_ceil(1 << 20))]
    Allocation { what: &'static str, needed: usize },
    #[error(transparent)]
    Stopped(#[from] crate::Stopped),
}
