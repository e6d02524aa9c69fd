//! The inverse of ZZᵀ plus a diagonal, which preconditions systems in the whole kernel matrix.

use dualfit_matrix::factor::Cholesky;
use dualfit_matrix::{Monitor, Stopped, vector};
use dualfit_opt_core::descent::conjugate::times;

use crate::{Factor, Result};

/// The error that ZᵀDZ may have.
const NOISE: f64 = 0.02;

/// (ZZᵀ + D⁻¹)⁻¹ = D − DZ(I + ZᵀDZ)⁻¹ZᵀD, on some rows.
#[derive(Debug)]
pub struct Woodbury<'a> {
    factor: Factor<'a>,
    rows: &'a [usize],
    precisions: Vec<f64>,
    inner: Cholesky,
}

impl<'a> Woodbury<'a> {
    /// For the diagonal D of the `precisions`, one for each row.
    pub fn new(
        factor: Factor<'a>,
        rows: &'a [usize],
        precisions: Vec<f64>,
        monitor: &Monitor,
    ) -> Result<Self> {
        let inner = factor.factorise(
            &factor.gram(rows, &precisions, [0.0, NOISE], monitor)?,
            1.0,
            monitor,
        )?;
        Ok(Self { factor, rows, precisions, inner })
    }

    /// The product with `r`.
    pub fn apply(&self, r: &[f64], monitor: &Monitor) -> Result<Vec<f64>, Stopped> {
        Ok(times(&self.precisions, &vector::minus(r, &self.smooth(r, monitor)?.1)))
    }

    /// Ridge regression of `r` on the factor: its weights on the centres, and its values on the rows.
    pub fn smooth(&self, r: &[f64], monitor: &Monitor) -> Result<(Vec<f64>, Vec<f64>), Stopped> {
        let mut point = self.factor.pull(self.rows, &times(&self.precisions, r), 1, monitor)?;
        point[0] = 0.0;
        self.inner.solve(&mut point);
        let weights = self.factor.split(&point).1;
        let values = self.factor.values(self.rows, &weights, 1, monitor)?;
        Ok((weights, values))
    }

    /// The factor's centres.
    pub fn centres(&self) -> &[usize] {
        self.factor.centres()
    }
}
