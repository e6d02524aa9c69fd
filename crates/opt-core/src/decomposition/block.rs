use dualfit_matrix::zeroed;

use super::{HessianOperator, SingleRows};

/// The values in a cache line. Rows start on one, so that no load straddles two.
const LINE: usize = 8;

/// Reusable space for a principal submatrix of the Hessian.
#[derive(Debug, Default)]
pub(super) struct Block {
    values: Vec<f64>,
    start: usize,
    order: usize,
    stride: usize,
}

impl Block {
    pub(super) fn load(&mut self, hessian: &dyn HessianOperator, subset: &[usize]) {
        (self.order, self.stride) = (subset.len(), subset.len().next_multiple_of(LINE));
        let size = self.order * self.stride;
        if self.values.len() < size + LINE {
            self.values = zeroed(size + LINE);
        }
        self.start = self.values.as_ptr().align_offset(LINE * size_of::<f64>());
        hessian.block(subset, &mut self.values[self.start..][..size], self.stride);
    }
}

impl SingleRows for Block {
    fn diagonal(&self, i: usize) -> f64 {
        self.values[self.start + i * self.stride + i]
    }

    fn row(&mut self, i: usize) -> &[f64] {
        &self.values[self.start + i * self.stride..][..self.order]
    }
}
