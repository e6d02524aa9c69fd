use dualfit_matrix::{MatMut, MatrixView, RowMatrix, dense, vector, zeroed};
use rayon::prelude::*;

use crate::features::check_size;
use crate::link::Link;
use crate::points::EXPANSION_LIMIT;
use crate::{Error, Kernel, Points};

/// The squared distances between all rows of a matrix, computed once for many RBF kernels.
#[derive(Debug)]
pub struct Distances {
    table: RowMatrix<'static>,
    /// The largest γ that they are accurate enough for.
    limit: f64,
}

impl Distances {
    /// Computes the n² distances; `memory` is as for [`Points::new`].
    pub fn new(x: MatrixView<'_>, memory: usize) -> Result<Self, Error> {
        /// Rows of the lower triangle that are computed together.
        const BAND: usize = 192;
        let n = x.nrows();
        check_size(n, n)?;
        let points = Points { link: Link::Distance, ..Points::new(&Kernel::Linear, x, memory)? };
        let (all, mut table) = (Vec::from_iter(0..n), zeroed(n * n));
        let columns = points.columns(&all);
        let bands = table.par_chunks_mut(BAND * n.max(1)).zip(all.par_chunks(BAND));
        bands.for_each(|(band, rows)| {
            let width = rows[rows.len() - 1] + 1;
            columns.fill(rows, band.chunks_mut(n).map(|row| &mut row[..width]).collect());
        });
        dense::mirror_lower(MatMut::from_row_major_slice_mut(&mut table, n, n));
        let limit = EXPANSION_LIMIT / vector::norm_max(&points.norms);
        Ok(Self { table: RowMatrix::dense(n, n, table)?, limit })
    }

    /// The rows under the RBF kernel of this γ, unless it is so large that it would magnify the
    /// rounding in the distances.
    pub fn rbf(&self, gamma: f64) -> Result<Option<Points<'_>>, Error> {
        let kernel = Kernel::rbf(gamma);
        kernel.check()?;
        let points = || Points::table(kernel, self.table.view().by_rows(), Link::Decay(gamma));
        Ok((gamma <= self.limit).then(points))
    }
}
