//! The Newton system through the rows' Gram matrix, for more features than rows.
//!
//! With A = diag(q)X for qᵢ = √hᵢ, and the same L2 term c on every feature, the step is
//! δ = (g − Aᵀz)/c, where (AAᵀ + cI)z = Ag + κq and κ makes qᵀz the intercept's slope.

use dualfit_matrix::{dense, vector};
use dualfit_opt_core::descent::conjugate::times;
use itertools::izip;

use super::{Factor, WELL_CONDITIONED};
use crate::{Hessian, Result};

/// The subtraction in δ cancels as many digits as the largest ‖aᵢ‖²/c has.
const MOST_CANCELLATION: f64 = 1e10;

pub(crate) struct RowFactor {
    /// Of AAᵀ + cI, with curvature added along q, which an intercept takes out of the rows' span.
    factor: Factor,
    c: f64,
    /// Whether c is too small to divide by. The step is then the one of least norm.
    is_faint: bool,
    q: Vec<f64>,
    /// For an intercept: the factor's solution for q, and [1 X]ᵀh.
    border: Option<(Vec<f64>, Vec<f64>)>,
}

impl RowFactor {
    /// `None` if this form would lose too many digits. With a faint c it only serves right-hand
    /// sides that are `spanned` by the rows.
    pub fn new(hessian: &Hessian<'_>, c: f64, spanned: bool) -> Result<Option<Self>> {
        let Hessian { design, curvatures: h, monitor, .. } = hessian;
        let (n, gram) = (h.len(), design.row_gram(monitor)?);
        let (q, norms): (Vec<_>, Vec<_>) =
            (0..n).map(|i| (h[i].sqrt(), h[i] * gram[(i, i)])).unzip();
        let is_faint = c * MOST_CANCELLATION <= vector::norm_max(&norms);
        if is_faint && !spanned {
            return Ok(None);
        }
        let typical = vector::sum(&norms) / n as f64;
        let lift = if design.intercept { typical / vector::sum(h) } else { 0.0 };
        let entry =
            |i: usize, j: usize| q[i] * q[j] * (gram[(i, j)] + lift) + c * f64::from(i == j);
        let noise = vec![f64::MIN_POSITIVE.sqrt(); n];
        let factor = Factor::cholesky(dense::from_fn(n, n, entry), &noise, f64::EPSILON, monitor)?;
        if !factor.dependent.is_empty() || (is_faint && factor.conditioning < WELL_CONDITIONED) {
            return Ok(None);
        }
        let border = design.intercept.then(|| (factor.solve(&q), design.pull_back(h)));
        Ok(Some(Self { factor, c, is_faint, q, border }))
    }

    /// H⁻¹g, for all variables.
    pub fn solve(&self, hessian: &Hessian<'_>, g: &[f64]) -> Vec<f64> {
        let z = self.bordered(&times(&self.q, &hessian.design.products(g)), g[0]);
        let z = if self.is_faint { self.bordered(&z, 0.0) } else { z };
        let mut step = hessian.design.pull_back(&times(&self.q, &z));
        if !self.is_faint {
            izip!(&mut step, g).for_each(|(step, g)| *step = (g - *step) / self.c);
        }
        let intercept = |sums: &[f64]| (g[0] - vector::dot(&sums[1..], &step[1..])) / sums[0];
        step[0] = self.border.as_ref().map_or(0.0, |(_, sums)| intercept(sums));
        step
    }

    /// The solution for `right` + κq, where κ makes its product with q the `total`.
    fn bordered(&self, right: &[f64], total: f64) -> Vec<f64> {
        let mut z = self.factor.solve(right);
        if let Some((solved, _)) = &self.border {
            let share = (total - vector::dot(&self.q, &z)) / vector::dot(&self.q, solved);
            vector::axpy(share, solved, &mut z);
        }
        z
    }
}
