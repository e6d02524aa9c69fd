//! Smaller or better-behaved problems with the same answer.

use dualfit_matrix::{Mat, Matrix, vector};

use super::hessian::Terms;
use super::{Hessian, Qp, QpError};
use crate::row_space::RowSpace;
use crate::sparse;

/// What is left of a right-hand side is rounding if it is below this share of its terms.
const CANCELLED: f64 = 4.0 * f64::EPSILON;

impl Qp {
    /// The problem in the variables `free`, in rising order, with the others held as in `x`.
    pub(super) fn restrict(&self, free: &[usize], x: &[f64]) -> Result<Self, QpError> {
        let held = scatter(x.to_vec(), free, &vec![0.0; free.len()]);
        let px = self.p.terms(&held);
        let mut r = Terms::default();
        r.add(1.0, self.r);
        (0..x.len()).for_each(|j| r.add(held[j], self.q[j] + px[j].value() / 2.0));
        let rest =
            |row: &Terms| if row.value().abs() > CANCELLED * row.size { -row.value() } else { 0.0 };
        Ok(Self {
            p: Hessian {
                explicit: select_columns(&self.p.explicit.select_rows(free), free)?,
                diagonal: gather(&self.p.diagonal, free),
                factor: self.p.factor.select_rows(free),
            },
            q: free.iter().map(|&j| self.q[j] + px[j].value()).collect(),
            r: r.value(),
            a: select_columns(&self.a, free)?,
            b: self.residuals(&held).iter().map(rest).collect(),
            lower: gather(&self.lower, free),
            upper: gather(&self.upper, free),
            known_convex: self.known_convex,
        })
    }

    /// The problem with the objective f(x₀ + Πx), where Ax₀ = b and Π projects on the null space
    /// of A. On the feasible set that is f, and it is convex if f is convex there.
    pub(super) fn project(&self, p: &Matrix) -> Result<(Self, RowSpace), QpError> {
        let n = self.variables();
        let mut gradients = Mat::zeros(n, self.b.len());
        self.a.view().for_each(|i, j, value| gradients[(j, i)] = value);
        let rows = RowSpace::new(gradients)?;
        let start = rows.point(&self.b);
        let mut slope = self.p.mul(&start);
        let r = self.r + vector::dot(&start, &self.q) + vector::dot(&start, &slope) / 2.0;
        vector::axpy(1.0, &self.q, &mut slope);

        let mut projected = sparse::dense_symmetric(p, |_| 0.0);
        rows.project_matrix(&mut projected);
        let values = (0..n).flat_map(|j| projected.col_as_slice(j)).copied().collect();
        let p = Hessian::full(Matrix::dense(n, n, values).map_err(|_| QpError::Overflow)?);
        Ok((Self { p, q: rows.project(&slope), r, known_convex: true, ..self.clone() }, rows))
    }
}

/// The entries of `values` at `positions`.
pub(super) fn gather(values: &[f64], positions: &[usize]) -> Vec<f64> {
    positions.iter().map(|&j| values[j]).collect()
}

/// `whole`, with `values` written at `positions`.
pub(super) fn scatter(mut whole: Vec<f64>, positions: &[usize], values: &[f64]) -> Vec<f64> {
    positions.iter().zip(values).for_each(|(&j, &value)| whole[j] = value);
    whole
}

fn select_columns(x: &Matrix, kept: &[usize]) -> Result<Matrix, QpError> {
    if !x.is_sparse() {
        let values = x.rows().flat_map(|row| kept.iter().map(move |&j| row.values()[j])).collect();
        return Matrix::dense(x.nrows(), kept.len(), values).map_err(|_| QpError::Overflow);
    }
    let mut place = vec![None; x.ncols()];
    kept.iter().enumerate().for_each(|(k, &j)| place[j] = Some(k));
    let moved = |(j, value): (usize, f64)| Some((place[j]?, value));
    sparse::assemble(kept.len(), x.rows().map(|row| row.iter().filter_map(moved)))
}
