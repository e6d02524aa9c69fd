use dualfit_matrix::RowMatrix;
use rayon::prelude::*;

/// Narrower rows are multiplied sooner than their zeros are looked up.
const NARROWEST: usize = 128;
/// Above this share of non-zeros, several rows have hardly a zero in common.
const DENSEST: f64 = 0.8;

/// Where dense rows are not zero, a bit for each feature. Rows that are multiplied together can
/// skip the features that none of them has.
#[derive(Debug)]
pub(crate) struct Nonzeros {
    bits: Vec<u64>,
    words: usize,
}

impl Nonzeros {
    /// The pattern of `rows`, if it is worth having.
    pub(crate) fn of(rows: &RowMatrix<'_>, density: f64) -> Option<Self> {
        /// Rows that are read in about the time that a thread takes to wake.
        const TASK: usize = 128;
        let (d, words) = (rows.ncols(), rows.ncols().div_ceil(64));
        if rows.is_sparse() || d < NARROWEST || density > DENSEST {
            return None;
        }
        let mut bits = vec![0; rows.nrows() * words];
        let patterns = bits.par_chunks_mut(words).zip(rows.values().par_chunks(d));
        patterns.with_min_len(TASK).for_each(|(words, row)| {
            for (word, values) in words.iter_mut().zip(row.chunks(64)) {
                *word = values.iter().rev().fold(0, |word, &x| 2 * word + u64::from(x != 0.0));
            }
        });
        Some(Self { bits, words })
    }

    pub(crate) fn row(&self, i: usize) -> &[u64] {
        &self.bits[i * self.words..][..self.words]
    }

    /// The number of non-zeros in row `i`.
    pub(crate) fn count(&self, i: usize) -> u32 {
        self.row(i).iter().map(|word| word.count_ones()).sum()
    }
}
