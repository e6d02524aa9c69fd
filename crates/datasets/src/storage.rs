//! When a matrix is dense and when it is sparse.

/// Whether at least a quarter of the entries are stored. From there on dense arithmetic is the
/// faster, in less than three times the memory.
pub(crate) fn is_dense(stored: usize, rows: usize, columns: usize) -> bool {
    stored.saturating_mul(4) >= rows.saturating_mul(columns)
}

/// Whether a matrix is both sparse and large enough that filling in its zeros would cost.
pub(crate) fn stays_sparse(stored: usize, rows: usize, columns: usize) -> bool {
    /// Dense rows up to this wide take 2 kB each.
    const NARROW: usize = 256;
    /// 1 GiB of values.
    const SMALL: usize = 1 << 27;
    !is_dense(stored, rows, columns) && (columns > NARROW || rows * columns > SMALL)
}
