//! Sizes beyond which data is refused, before memory is taken for it.

use crate::Error;

/// Rows of a file that is read whole. Batches have no such limit.
pub const ROWS: usize = 1_000_000_000;
/// Features of a table. A linear model holds several vectors of this length, at 400 MB each.
pub const FEATURES: usize = 50_000_000;
/// The largest index in a LIBSVM file, as in LIBSVM itself. The reader takes no memory by it.
pub const INDEX: usize = i32::MAX as usize;
/// Columns of a table.
pub const COLUMNS: usize = 1_000_000;
/// Classes of a target. One-vs-one makes half a million problems of them.
pub const CLASSES: usize = 1_000;
/// Indicators of one column. The categories that are rarer than so many others share one more.
pub const CATEGORIES: usize = 100_000;
/// Features of one column of free text. The words that are rarer than so many others have none.
pub const TERMS: usize = 200_000;
/// Values of a dense matrix: 32 GB.
pub const DENSE_VALUES: usize = 4_000_000_000;
/// Bytes of one row of a table, so that an unclosed quote cannot fill the memory.
pub const ROW_BYTES: usize = 64 << 20;
/// Bytes that a compressed file may expand to, beyond [`EXPANSION`] times its size. Data of any
/// monotony passes up to here, and a decoder gets here within a second.
pub const EXPANDED_BYTES: u64 = 512 << 20;
/// Measured data expands some 3 to 30 times.
pub const EXPANSION: u64 = 100;
/// The smaller of the rows and the features for a full decomposition in PCA, whose time is cubic.
pub const PCA_ORDER: usize = 10_000;
/// Values that a scaler or PCA holds, or that PCA copies from wide rows: 2 GiB.
pub const FITTED_VALUES: usize = 1 << 28;

pub(crate) fn check(what: &'static str, found: usize, limit: usize) -> Result<(), Error> {
    if found <= limit { Ok(()) } else { Err(Error::Limit { what, found, limit }) }
}

pub(crate) fn check_dense(rows: usize, columns: usize) -> Result<(), Error> {
    check("values in a dense matrix", rows.saturating_mul(columns), DENSE_VALUES)
}

/// The zeros of a dense matrix, if it is within the limit.
pub(crate) fn dense_zeros(rows: usize, columns: usize) -> Result<Vec<f64>, Error> {
    check_dense(rows, columns)?;
    Ok(dualfit_matrix::zeroed(rows * columns))
}
