use dualfit_matrix::{MatrixView, RowMatrix, vector, zeroed};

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
        let n = x.nrows();
        check_size(n, n)?;
        let points = Points { link: Link::Distance, ..Points::new(&Kernel::Linear, x, memory)? };
        let mut table = zeroed(n * n);
        points.fill_square(&Vec::from_iter(0..n), table.chunks_mut(n.max(1)).collect());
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
