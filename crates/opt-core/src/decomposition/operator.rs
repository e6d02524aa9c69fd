use dualfit_matrix::{Mat, vector};

/// A symmetric matrix H that the solver reads a few rows at a time. A dense [`Mat`] is one.
///
/// The indices in any one call are distinct.
pub trait HessianOperator {
    /// The number of rows, and of columns.
    fn order(&self) -> usize;

    /// About how many multiply-adds an entry takes. The solver looks at its limits between the
    /// pieces of a long product, and sizes them by this.
    fn entry_cost(&self) -> f64 {
        1.0
    }

    /// Writes the principal submatrix on `subset`, its rows `stride` values apart.
    fn block(&self, subset: &[usize], out: &mut [f64], stride: usize);

    /// `sum` += H v, where v has `values` at `indices` and zeros elsewhere.
    fn add_product(&mut self, indices: &[usize], values: &[f64], sum: &mut [f64]);

    /// The same, given some places and the entries of H v there, which may save computing those.
    ///
    /// A long product comes in pieces, the first with all of the entries and the others with zeros.
    /// So an operator that carries an entry over to another place has to do so in every call.
    fn extend_product(
        &mut self,
        indices: &[usize],
        values: &[f64],
        _known: (&[usize], &[f64]),
        sum: &mut [f64],
    ) {
        self.add_product(indices, values, sum);
    }

    /// The principal submatrix on `subset`, as an operator.
    fn restrict(&self, subset: &[usize]) -> Box<dyn HessianOperator + '_>;

    /// The rows one by one, if that costs little more than asking for many at once. A small
    /// problem then needs no working sets, and reads only the rows of variables that move.
    fn single_rows(&mut self) -> Option<&mut dyn SingleRows> {
        None
    }
}

/// A symmetric matrix whose rows are quick to get one at a time.
pub trait SingleRows {
    /// The entry (i, i).
    fn diagonal(&self, i: usize) -> f64;

    /// Row `i`.
    fn row(&mut self, i: usize) -> &[f64];
}

impl HessianOperator for Mat<f64> {
    fn order(&self) -> usize {
        self.nrows().min(self.ncols())
    }

    fn block(&self, subset: &[usize], out: &mut [f64], stride: usize) {
        for (row, &i) in out.chunks_mut(stride).zip(subset) {
            row.iter_mut().zip(subset).for_each(|(entry, &j)| *entry = self[(j, i)]);
        }
    }

    fn add_product(&mut self, indices: &[usize], values: &[f64], sum: &mut [f64]) {
        for (&i, &value) in indices.iter().zip(values) {
            vector::axpy(value, &self.col_as_slice(i)[..sum.len()], sum);
        }
    }

    fn restrict(&self, subset: &[usize]) -> Box<dyn HessianOperator + '_> {
        Box::new(Mat::from_fn(subset.len(), subset.len(), |i, j| self[(subset[i], subset[j])]))
    }

    fn single_rows(&mut self) -> Option<&mut dyn SingleRows> {
        Some(self)
    }
}

impl SingleRows for Mat<f64> {
    fn diagonal(&self, i: usize) -> f64 {
        self[(i, i)]
    }

    fn row(&mut self, i: usize) -> &[f64] {
        &self.col_as_slice(i)[..self.order()]
    }
}
