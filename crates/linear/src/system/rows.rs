//! The Newton system through the rows' Gram matrix, for more features than rows.
//!
//! With A = diag(q)X for qᵢ = √hᵢ, and the same L2 term c on every feature, the step is
//! δ = (g − Aᵀz)/c, where (AAᵀ + cI)z = Ag + κq and κ makes qᵀz the intercept's slope.

use dualfit_matrix::{Mat, Monitor, vector};

use super::Hessian;
use super::factor::{Factor, WELL_CONDITIONED};
use crate::Error;

/// The subtraction in δ cancels as many digits as the largest ‖aᵢ‖²/c has.
const MOST_CANCELLATION: f64 = 1e10;

pub(crate) struct RowFactor {
    /// Of AAᵀ + cI, with curvature added along q, which an intercept takes out of the rows' span.
    factor: Factor,
    c: f64,
    /// Whether c is too small to divide by. The step is then the one of least norm.
    is_faint: bool,
    roots: Vec<f64>,
    /// The factor's solution for q, and [1 X]ᵀh. Both are empty without an intercept.
    solved_roots: Vec<f64>,
    sums: Vec<f64>,
}

impl RowFactor {
    /// `None` if this form would lose too many digits. With a faint c it only serves right-hand
    /// sides that are `spanned` by the rows.
    pub fn new(
        hessian: &Hessian<'_>,
        c: f64,
        spanned: bool,
        monitor: &Monitor,
    ) -> Result<Option<Self>, Error> {
        let (design, n) = (hessian.design, hessian.curvatures.len());
        let (gram, roots) = (
            design.row_gram(monitor)?,
            Vec::from_iter(hessian.curvatures.iter().map(|h| h.sqrt())),
        );
        let norms = Vec::from_iter((0..n).map(|i| hessian.curvatures[i] * gram[(i, i)]));
        let is_faint = c * MOST_CANCELLATION <= vector::norm_max(&norms);
        if is_faint && !spanned {
            return Ok(None);
        }
        let lift = vector::sum(&norms) / n as f64 / vector::sum(&hessian.curvatures);
        let lift = if design.intercept { lift } else { 0.0 };
        let matrix = Mat::from_fn(n, n, |i, j| {
            roots[i] * roots[j] * (gram[(i, j)] + lift) + if i == j { c } else { 0.0 }
        });
        let factor =
            Factor::cholesky(matrix, &vec![f64::MIN_POSITIVE.sqrt(); n], f64::EPSILON, monitor)?;
        if !factor.dependent.is_empty() || (is_faint && factor.conditioning < WELL_CONDITIONED) {
            return Ok(None);
        }
        let bordered =
            design.intercept.then(|| (factor.solve(&roots), design.pull_back(&hessian.curvatures)));
        let (solved_roots, sums) = bordered.unwrap_or_default();
        Ok(Some(Self { factor, c, is_faint, roots, solved_roots, sums }))
    }

    /// H⁻¹g, for all variables.
    pub fn solve(&self, hessian: &Hessian<'_>, g: &[f64]) -> Vec<f64> {
        let scaled =
            |v: &[f64]| Vec::from_iter(v.iter().zip(&self.roots).map(|(v, root)| v * root));
        let mut z = self.bordered(&scaled(&hessian.design.products(g)), g[0]);
        if self.is_faint {
            z = self.bordered(&z, 0.0);
        }
        let mut step = hessian.design.pull_back(&scaled(&z));
        if !self.is_faint {
            step.iter_mut().zip(g).for_each(|(step, g)| *step = (g - *step) / self.c);
        }
        step[0] = self
            .sums
            .split_first()
            .map_or(0.0, |(mass, sums)| (g[0] - vector::dot(sums, &step[1..])) / mass);
        step
    }

    /// The solution for `right` + κq, where κ makes its product with q the `total`.
    fn bordered(&self, right: &[f64], total: f64) -> Vec<f64> {
        let mut z = self.factor.solve(right);
        if !self.solved_roots.is_empty() {
            let share = (total - vector::dot(&self.roots, &z))
                / vector::dot(&self.roots, &self.solved_roots);
            vector::axpy(share, &self.solved_roots, &mut z);
        }
        z
    }
}
