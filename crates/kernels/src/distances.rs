use dualfit_matrix::{MatrixView, RowMatrix, vector, zeroed};

use crate::features::check_size;
use crate::link::Link;
use crate::points::EXPANSION_LIMIT;
use crate::{Error, Kernel, Points};

/// The squared distances between all rows of a matrix, computed once for many RBF kernels.
#[derive(Debug)]
pub struct Distances {
    table: RowMatrix<'static>,
    /// ‖xᵢ‖², which the rounding of the distances follows.
    norms: Vec<f64>,
}

impl Distances {
    /// Computes the n² distances; `memory` is as for [`Points::new`].
    pub fn new(x: MatrixView<'_>, memory: usize) -> Result<Self, Error> {
        let n = x.nrows();
        check_size(n, n)?;
        let points = Points { link: Link::Distance, ..Points::new(&Kernel::Linear, x, memory)? };
        let mut table = zeroed(n * n);
        points.fill_square(&Vec::from_iter(0..n), table.chunks_mut(n.max(1)).collect());
        Ok(Self { table: RowMatrix::dense(n, n, table)?, norms: points.norms })
    }

    /// The rows under the RBF kernel of this γ, unless it is so large that it would magnify the
    /// rounding in the distances.
    pub fn rbf(&self, gamma: f64) -> Result<Option<Points<'_>>, Error> {
        let kernel = Kernel::rbf(gamma);
        kernel.check()?;
        let table = self.table.view().by_rows();
        let points = || Points::table(kernel, table, self.norms.clone(), Link::Decay(gamma));
        Ok((gamma * vector::norm_max(&self.norms) <= EXPANSION_LIMIT).then(points))
    }
}
