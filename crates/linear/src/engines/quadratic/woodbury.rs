//! About the inverse Hessian of several targets on a face.
//!
//! With the regulariser [rounded off](Face::rounded_off), that Hessian is one matrix A for each target,
//! less vⱼvⱼᵀ for each column j. Woodbury's formula inverts it with A and C = I − A⁻¹ ∘ VᵀV, whose order
//! is the number of columns, however many targets there are.

use dualfit_matrix::factor::{Cholesky, solve_lower, solve_upper};
use dualfit_matrix::{Mat, Monitor, dense, vector};
use itertools::{Itertools, izip};

use super::several::{Block, Grid};
use crate::evaluation::scale_rows;
use crate::system::{DAMPING, damped};
use crate::{Face, Result};

pub(super) struct Woodbury {
    v: Mat<f64>,
    form: Form,
}

enum Form {
    /// The lower factor of A, and the factor of C unless V is 0.
    Factors(Mat<f64>, Option<Cholesky>),
    /// The inverses of their diagonals, where there is no matrix.
    Diagonals(Vec<f64>, Vec<f64>),
}

impl Woodbury {
    pub fn new<B: Block>(block: &B, grid: &Grid, face: &Face, monitor: &Monitor) -> Result<Self> {
        let ([diagonal, v], places, m) = (face.rounded_off(), &grid.places, grid.places.len());
        let (v, mut added) = (grid.spread(&v), vec![0.0_f64; m]);
        izip!(&grid.cells, diagonal).for_each(|(&(_, j), c)| added[j] = added[j].max(c));
        izip!(&mut added, places).for_each(|(c, &a)| *c += block.damping(a));
        let entry =
            |i: usize, j: usize| block.entry(places[i], places[j]) + f64::from(i == j) * added[j];
        if !B::IS_MATRIX {
            let inverses = |j: usize| {
                let (h, v) = (entry(j, j), v.col_as_slice(j));
                let rest = (1.0 - vector::dot(v, v) / h).max(DAMPING);
                (if h > 0.0 { 1.0 / h } else { 0.0 }, 1.0 / rest)
            };
            let (a, c) = (0..m).map(inverses).unzip();
            return Ok(Self { v, form: Form::Diagonals(a, c) });
        }
        let lower = damped(&dense::from_fn(m, m, entry), f64::EPSILON, monitor)?.into_lower();
        let c = (!face.groups.is_empty())
            .then(|| damped(&capacitance(&lower, &v), f64::EPSILON, monitor));
        Ok(Self { v, form: Form::Factors(lower, c.transpose()?) })
    }

    /// RA⁻¹.
    fn over_a(&self, mut r: Mat<f64>) -> Mat<f64> {
        match &self.form {
            Form::Factors(lower, _) => {
                solve_lower(lower.as_ref(), r.as_mut().transpose_mut());
                solve_upper(lower.transpose(), r.as_mut().transpose_mut());
            }
            Form::Diagonals(a, _) => {
                (0..a.len()).for_each(|j| scale_rows(&a[j..=j], r.col_as_slice_mut(j)));
            }
        }
        r
    }

    /// The product with a residual that is laid out on the grid.
    pub fn solve(&self, mut r: Mat<f64>) -> Mat<f64> {
        let (first, v) = (self.over_a(r.clone()), |j: usize| self.v.col_as_slice(j));
        let mut shares =
            (0..r.ncols()).map(|j| vector::dot(v(j), first.col_as_slice(j))).collect_vec();
        match &self.form {
            Form::Factors(_, None) => return first,
            Form::Factors(_, Some(c)) => c.solve(&mut shares),
            Form::Diagonals(_, c) => scale_rows(c, &mut shares),
        }
        izip!(0.., shares).for_each(|(j, share)| vector::axpy(share, v(j), r.col_as_slice_mut(j)));
        self.over_a(r)
    }
}

/// The lower triangle of C.
fn capacitance(lower: &Mat<f64>, v: &Mat<f64>) -> Mat<f64> {
    let m = lower.nrows();
    let (mut work, mut c) = (dense::from_fn(m, m, |i, j| f64::from(i == j)), dense::zeros(m, m));
    solve_lower(lower.as_ref(), work.as_mut());
    dense::add_outer_lower(c.as_mut(), 1.0, work.transpose());
    work.fill(0.0);
    dense::add_outer_lower(work.as_mut(), 1.0, v.transpose());
    for j in 0..m {
        (j..m).for_each(|i| c[(i, j)] = f64::from(i == j) - c[(i, j)] * work[(i, j)]);
    }
    c
}
