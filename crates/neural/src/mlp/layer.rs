//! One layer's products with a batch. In them each row of the batch is a column.

use std::ops::Range;

use dualfit_matrix::dense::add_product_serial;
use dualfit_matrix::vector::axpy;
use dualfit_matrix::{MatMut, MatRef, RowMatrix};

/// A layer's shape, and where it lies among the parameters.
pub(super) struct Layer {
    pub inputs: usize,
    pub units: usize,
    pub weights: Range<usize>,
    pub biases: Range<usize>,
}

/// What a layer reads for a batch.
pub(super) enum Input<'a> {
    Dense(&'a [f64]),
    Sparse(&'a RowMatrix<'a>, Range<usize>),
}

impl<'a> Input<'a> {
    /// The outputs of the last of the layers `below`, or for the first layer the rows of the data.
    pub fn new(x: &'a RowMatrix, rows: &Range<usize>, below: &'a [Vec<f64>]) -> Self {
        match below.last() {
            Some(below) => Self::Dense(below),
            None if x.is_sparse() => Self::Sparse(x, rows.clone()),
            None => Self::Dense(&x.values()[rows.start * x.ncols()..rows.end * x.ncols()]),
        }
    }
}

impl Layer {
    /// Z ← W A + b.
    pub fn sums(&self, parameters: &[f64], input: Input, rows: usize, z: &mut Vec<f64>) {
        let w = &parameters[self.weights.clone()];
        z.clear();
        z.reserve(rows * self.units);
        z.extend(&parameters[self.biases.clone()]);
        while z.len() < rows * self.units {
            z.extend_from_within(..z.len().min(rows * self.units - z.len()));
        }
        match input {
            Input::Dense(a) => add_product_serial(
                MatMut::from_column_major_slice_mut(z, self.units, rows),
                1.0,
                MatRef::from_column_major_slice(w, self.units, self.inputs),
                MatRef::from_column_major_slice(a, self.inputs, rows),
            ),
            Input::Sparse(x, range) => {
                for (i, z) in range.zip(z.chunks_mut(self.units)) {
                    x.row(i)
                        .iter()
                        .for_each(|(j, x)| axpy(x, &w[j * self.units..][..self.units], z));
                }
            }
        }
    }

    /// Adds Δ Aᵀ to the weights' gradient and Δ 1 to the biases', which uses Δ up.
    pub fn learn(&self, input: Input, delta: &mut [f64], gradient: &mut [f64]) {
        let (units, mut rows) = (self.units, delta.len() / self.units);
        let w = &mut gradient[self.weights.clone()];
        match input {
            Input::Dense(a) => add_product_serial(
                MatMut::from_column_major_slice_mut(w, units, self.inputs),
                1.0,
                MatRef::from_column_major_slice(delta, units, rows),
                MatRef::from_row_major_slice(a, rows, self.inputs),
            ),
            Input::Sparse(x, range) => {
                for (i, delta) in range.zip(delta.chunks(units)) {
                    x.row(i).iter().for_each(|(j, x)| axpy(x, delta, &mut w[j * units..][..units]));
                }
            }
        }
        // Adding one half to the other fills vector registers however few the units are.
        while rows > 1 {
            let (head, tail) = delta[..rows * units].split_at_mut(rows.div_ceil(2) * units);
            axpy(1.0, tail, &mut head[..tail.len()]);
            rows = rows.div_ceil(2);
        }
        axpy(1.0, &delta[..units], &mut gradient[self.biases.clone()]);
    }

    /// `below` ← Wᵀ Δ.
    pub fn pass_back(&self, parameters: &[f64], delta: &[f64], below: &mut Vec<f64>) {
        let rows = delta.len() / self.units;
        below.clear();
        below.resize(self.inputs * rows, 0.0);
        add_product_serial(
            MatMut::from_column_major_slice_mut(below, self.inputs, rows),
            1.0,
            self.matrix(parameters).transpose(),
            MatRef::from_column_major_slice(delta, self.units, rows),
        );
    }

    /// W.
    pub fn matrix<'a>(&self, parameters: &'a [f64]) -> MatRef<'a, f64> {
        MatRef::from_column_major_slice(&parameters[self.weights.clone()], self.units, self.inputs)
    }
}
