//! Sums of kernel values, on new rows.

use dualfit_matrix::dense::add_product_serial;
use dualfit_matrix::{MatMut, MatRef, Matrix, MatrixView};
use rayon::prelude::*;

use crate::{Error, Points};

/// The rows that a thread takes at a time,
const BATCH: usize = 256;
/// and the points whose values against them it holds at once.
const CHUNK: usize = 96;

impl Points<'_> {
    /// Σⱼ aⱼ k(pⱼ, x) + b, with a row for each row of `x` and a column for each of the `intercepts`.
    /// `weights` has those of one function after another, one for each of these points.
    pub fn expand(
        &self,
        weights: &[f64],
        intercepts: &[f64],
        x: MatrixView<'_>,
    ) -> Result<Matrix, Error> {
        let (m, k) = (self.count(), intercepts.len());
        let weights = MatrixView::row_major(k, m, weights).map(|_| weights)?;
        let (all, x) = (Vec::from_iter(0..m), x.by_rows());
        let mut values = intercepts.repeat(x.nrows());
        let batch = |(batch, values): (usize, &mut [f64])| {
            let count = values.len() / k;
            let columns =
                self.columns_of(&x, &Vec::from_iter(batch * BATCH..batch * BATCH + count))?;
            if k == 1 {
                columns.add_combination(&all, weights, values);
                return Ok(());
            }
            let mut tile = vec![0.0; CHUNK * count];
            for own in all.chunks(CHUNK) {
                let tile = &mut tile[..own.len() * count];
                columns.fill(own, tile.chunks_mut(count).collect());
                let terms = MatRef::from_row_major_slice(weights, k, m).subcols(own[0], own.len());
                let sums = MatMut::from_column_major_slice_mut(values, k, count);
                add_product_serial(
                    sums,
                    1.0,
                    terms,
                    MatRef::from_row_major_slice(tile, own.len(), count),
                );
            }
            Ok::<_, Error>(())
        };
        values.par_chunks_mut(BATCH * k.max(1)).enumerate().try_for_each(batch)?;
        match values.iter().position(|value| !value.is_finite()) {
            Some(place) => Err(Error::Overflow { row: place / k }),
            None => Ok(Matrix::dense(x.nrows(), k, values)?),
        }
    }
}
