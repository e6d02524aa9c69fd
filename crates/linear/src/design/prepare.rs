//! What is done to the rows once, so that passes over them are fast and accurate.

use dualfit_matrix::{Storage, vector};

use super::{Design, sample};
use crate::Result;

/// A column that varies by more than this share of its value costs two digits at most.
pub(crate) const NEAR: f64 = 1.0 / 16.0;

impl Design<'_> {
    /// Stores X in the way that makes passes over it fastest.
    pub(super) fn repack(&mut self) {
        /// With a greater share of nonzeros dense rows are faster, and at most twice the size.
        const DENSE: f64 = 1.0 / 3.0;
        /// With a smaller share sparse rows repay their copy.
        const SPARSE: f64 = 1.0 / 8.0;
        /// Of a long line only so many values are looked at.
        const LOOKED: usize = 1 << 12;
        let (lines, cells) = (&self.lines, self.lines.nrows() as f64 * self.lines.ncols() as f64);
        let some =
            || sample(lines).flat_map(|x| x.values().iter().step_by(lines.ncols() / LOOKED + 1));
        let is_empty =
            || (some().filter(|&&x| x != 0.0).count() as f64) < SPARSE * some().count() as f64;
        if !lines.is_sparse() && is_empty() {
            let x = lines.to_sparse();
            self.lines = if self.by_columns { x.view().transpose().to_matrix() } else { x };
            self.by_columns = false;
        } else if lines.is_sparse() && lines.values().len() as f64 > DENSE * cells {
            self.lines = lines.to_dense();
        }
    }

    /// Subtracts its first value from each column that stays near it, whose spread would be lost
    /// beside the intercept. That is exact, and fills in no zeros. A row that outweighs all the others
    /// would hide them likewise, so it is subtracted whole, which rounds each entry once.
    pub(super) fn shift_far_columns(&mut self) -> Result<()> {
        /// A row outweighs the others if they have less than this share of the weight.
        const OUTWEIGHED: f64 = 1e-8;
        /// The most entries that are filled in for that.
        const FILLED: usize = 1 << 24;
        let ((n, d), heaviest) = (self.shape(), vector::norm_max(&self.weights));
        let has_room = !self.lines.is_sparse() || n * d <= FILLED;
        if !(n > 1 && self.total - heaviest < OUTWEIGHED * heaviest && has_room) {
            return self.shift(self.far_columns());
        }
        let row = self.features_of(vector::argmax(&self.weights));
        if !row.is_empty() {
            (self.lines, self.by_columns) = (self.view().by_rows().to_dense(), false);
            self.feature_error = f64::EPSILON;
        }
        self.shift(row)
    }

    fn features_of(&self, row: usize) -> Vec<(usize, f64)> {
        self.entries(row).map(|(column, x)| (column - 1, x)).collect()
    }

    /// The features that stay near their first value, with that value.
    pub(crate) fn far_columns(&self) -> Vec<(usize, f64)> {
        let (x, mut far) = (self.view(), self.features_of(0));
        let entry = |i: usize, j: usize| match x.storage() {
            Storage::Dense(x) => x[(i, j)],
            Storage::Csr(x) | Storage::Csc(x) => {
                let (indices, values) = x.slice(i);
                indices.binary_search(&(j as u32)).map_or(0.0, |place| values[place])
            }
        };
        for i in 0..x.nrows() {
            far.retain(|&(j, c)| (entry(i, j) - c).abs() < NEAR * c.abs());
            if far.is_empty() {
                break;
            }
        }
        far
    }

    /// Subtracts a constant from each of some rising features, which every row stores.
    pub(crate) fn shift(&mut self, far: Vec<(usize, f64)>) -> Result<()> {
        if !far.is_empty() {
            let mut shifts = vec![0.0; self.shape().1];
            far.iter().for_each(|&(j, shift)| shifts[j] = shift);
            let rows = self.view().by_rows().map(|j, value| value - shifts[j])?;
            (self.lines, self.by_columns, self.given.shifts) = (rows, false, far);
        }
        Ok(())
    }
}
