use dualfit_matrix::compensated::Sum;
use dualfit_matrix::{Matrix, MatrixView, simd, vector};

use super::{QpError, check_finite, check_length};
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

    /// P as one matrix, with or without VVᵀ.
    pub(super) fn assemble(&self, with_factor: bool) -> Result<Matrix, QpError> {
        let n = self.diagonal.len();
        if with_factor && self.factor.ncols() > 0 {
            let column = |j| self.mul(&Vec::from_iter((0..n).map(|i| f64::from(i == j))));
            return sparse::assemble(n, (0..n).map(|j| column(j).into_iter().enumerate()));
        }
        let row = |i: usize| {
            let entries = self.explicit.row(i).iter();
            let before = entries.clone().filter(move |&(j, _)| j < i);
            before.chain([(i, self.own_diagonal(i))]).chain(entries.filter(move |&(j, _)| j > i))
        };
        sparse::assemble(n, (0..n).map(row))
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
        self.factor.view().for_each(|j, k, v| {
            product[j].sum.add_product(v, inner[k].value());
            product[j].size += v.abs() * inner[k].size;
        });
        product
    }
}

/// A compensated sum of products, and the sum of their sizes, to which its residual is relative.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Terms {
    pub sum: Sum,
    pub size: f64,
}

impl Terms {
    #[inline(always)]
    pub fn add(&mut self, a: f64, x: f64) {
        self.sum.add_product(a, x);
        self.size += (a * x).abs();
    }

    pub fn value(&self) -> f64 {
        self.sum.value()
    }
}

/// Ax, accurately.
pub(super) fn terms(a: MatrixView<'_>, x: &[f64]) -> Vec<Terms> {
    let mut product = vec![Terms::default(); a.nrows()];
    let rows = a.by_rows();
    // The closure consumes this, which gets it inlined and so compiled with fused multiply-adds.
    let pairs = product.iter_mut().zip(rows.rows());
    simd::arch().dispatch(
        #[inline(always)]
        || {
            for (total, row) in pairs {
                let mut sum = Terms::default();
                for (j, value) in row.iter() {
                    sum.add(value, x[j]);
                }
                *total = sum;
            }
        },
    );
    product
}
