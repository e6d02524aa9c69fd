use dualfit_matrix::{Matrix, Monitor, vector};

use super::terms::{Terms, terms};
use super::{QpError, check_finite, check_length, check_memory};
use crate::sparse;

/// The matrix P of a [`Qp`](super::Qp), as E + diag(d) + VVᵀ.
///
/// The solver picks dense or sparse arithmetic by how many entries are zero, and never forms VVᵀ.
#[derive(Debug, Clone)]
pub struct Hessian {
    pub(super) explicit: Matrix,
    pub(super) diagonal: Vec<f64>,
    pub(super) factor: Matrix,
}

impl Hessian {
    /// A symmetric matrix, dense or sparse, with both triangles.
    pub fn full(p: Matrix) -> Self {
        let n = p.nrows();
        Self { explicit: p, ..Self::zero(n) }
    }

    /// diag(d).
    pub fn diagonal(d: Vec<f64>) -> Self {
        let n = d.len();
        Self { explicit: sparse::zeros(n, n), diagonal: d, factor: sparse::zeros(n, 0) }
    }

    /// The Hessian of a linear program in n variables.
    pub fn zero(n: usize) -> Self {
        Self::diagonal(vec![0.0; n])
    }

    /// VVᵀ, for a V with a row per variable. With k columns, an iteration costs nk².
    pub fn low_rank(v: Matrix) -> Self {
        let n = v.nrows();
        Self { factor: v, ..Self::zero(n) }
    }

    /// Sets the diagonal part d, as in the factor model VVᵀ + diag(d).
    pub fn with_diagonal(self, d: Vec<f64>) -> Self {
        Self { diagonal: d, ..self }
    }

    pub(super) fn check(&self, n: usize) -> Result<(), QpError> {
        check_length("rows of the Hessian", n, self.explicit.nrows())?;
        check_length("columns of the Hessian", n, self.explicit.ncols())?;
        check_length("values on the Hessian's diagonal", n, self.diagonal.len())?;
        check_finite("the Hessian's diagonal", &self.diagonal)
    }

    /// Entry (j, j) of E + diag(d).
    pub(super) fn own_diagonal(&self, j: usize) -> f64 {
        sparse::entry(self.explicit.row(j), j) + self.diagonal[j]
    }

    /// Pⱼⱼ.
    pub(super) fn curvature(&self, j: usize) -> f64 {
        self.own_diagonal(j) + self.factor.row(j).norm_squared()
    }

    /// E + diag(d) as one matrix.
    pub(super) fn without_factor(&self) -> Result<Matrix, QpError> {
        let n = self.diagonal.len();
        let row = |i: usize| {
            let entries = self.explicit.row(i).iter();
            let before = entries.clone().filter(move |&(j, _)| j < i);
            before.chain([(i, self.own_diagonal(i))]).chain(entries.filter(move |&(j, _)| j > i))
        };
        sparse::assemble(n, (0..n).map(row))
    }

    /// P as one matrix.
    pub(super) fn whole(&self, monitor: &Monitor) -> Result<Matrix, QpError> {
        let n = self.diagonal.len();
        if self.factor.ncols() == 0 {
            return self.without_factor();
        }
        check_memory("the check of convexity", 2 * n * n, monitor.memory())?;
        let mut p = self.factor.view().transpose().gram_with(None, None, monitor)?;
        self.without_factor()?.view().for_each(|i, j, value| p[(j, i)] += value);
        sparse::assemble(n, (0..n).map(|j| p.col_as_slice(j).iter().copied().enumerate()))
    }

    /// Px.
    pub(super) fn mul(&self, x: &[f64]) -> Vec<f64> {
        let mut product = self.explicit.view().mul_vec(x);
        product.iter_mut().zip(&self.diagonal).zip(x).for_each(|((p, d), x)| *p += d * x);
        let v = self.factor.view();
        vector::axpy(1.0, &v.mul_vec(&v.transpose().mul_vec(x)), &mut product);
        product
    }

    /// Px, accurately.
    pub(super) fn terms(&self, x: &[f64]) -> Vec<Terms> {
        let mut product = terms(self.explicit.view(), x);
        product.iter_mut().zip(&self.diagonal).zip(x).for_each(|((p, &d), &x)| p.add(d, x));
        let inner = terms(self.factor.view().transpose(), x);
        self.factor.view().for_each(|j, k, v| product[j].add_sum(v, &inner[k]));
        product
    }
}
