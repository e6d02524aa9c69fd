//! Compressed rows to the matrix that a model takes.

use dualfit_matrix::Matrix;
use rayon::prelude::*;

use super::parse::Rows;
use crate::storage::is_dense;
use crate::{Error, limits};

impl Rows {
    fn start(&self, row: usize) -> usize {
        row.checked_sub(1).map_or(0, |before| self.ends[before])
    }

    /// A row's indices and values.
    pub fn row(&self, row: usize) -> (&[u32], &[f64]) {
        let range = self.start(row)..self.ends[row];
        (&self.indices[range.clone()], &self.values[range])
    }

    /// The matrix whose column j is the file's index `first` + j.
    pub fn into_features(mut self, first: u32, features: usize) -> Result<Matrix, Error> {
        if is_dense(self.values.len(), self.ends.len(), features) {
            return self.into_dense(features, |(indices, values), row| {
                indices.iter().zip(values).for_each(|(j, &x)| row[(j - first) as usize] = x);
            });
        }
        self.indices.iter_mut().for_each(|index| *index -= first);
        self.ends.insert(0, 0);
        self.indices.shrink_to_fit();
        self.values.shrink_to_fit();
        Ok(Matrix::csr(features, self.ends, self.indices, self.values)?)
    }

    /// The matrix whose column j is the file's index `serials[j]`.
    pub fn into_kernel(self, serials: &[u32]) -> Result<Matrix, Error> {
        self.into_dense(serials.len(), |(indices, values), row| {
            for (to, serial) in row.iter_mut().zip(serials) {
                // An index is its own position, unless zeros are left out.
                let at = Some(*serial as usize).filter(|&k| indices.get(k) == Some(serial));
                *to = at.or_else(|| indices.binary_search(serial).ok()).map_or(0.0, |k| values[k]);
            }
        })
    }

    /// Fills the rows from the last to the first and gives their entries' memory back on the way,
    /// so that the two forms are never whole at once.
    fn into_dense(
        mut self,
        columns: usize,
        fill: impl Fn((&[u32], &[f64]), &mut [f64]) + Sync,
    ) -> Result<Matrix, Error> {
        /// The values filled between two such returns: 8 MB.
        const SLAB: usize = 1 << 20;
        /// Fewer values than this are filled sooner than a thread wakes.
        const TASK: usize = 1 << 16;
        let (rows, width) = (self.ends.len(), columns.max(1));
        let mut dense = limits::dense_zeros(rows, columns)?;
        let height = SLAB.div_ceil(width);
        for (s, slab) in dense.chunks_mut(height * width).enumerate().rev() {
            let slab = slab.par_chunks_mut(width).enumerate().with_min_len(TASK.div_ceil(width));
            slab.for_each(|(i, row)| fill(self.row(s * height + i), row));
            let kept = self.start(s * height);
            self.indices.truncate(kept);
            self.indices.shrink_to_fit();
            self.values.truncate(kept);
            self.values.shrink_to_fit();
        }
        Ok(Matrix::dense(rows, columns, dense)?)
    }
}
