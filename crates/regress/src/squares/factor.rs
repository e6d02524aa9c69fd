//! A triangular factor of H = AᵀA + diag(c): by Cholesky where that is accurate, otherwise by QR.

use dualfit_matrix::factor::{Cholesky, solve_lower, solve_upper};
use dualfit_matrix::{Mat, Monitor, Stopped, vector};

use super::qr::{self, Rows};
use crate::data::Data;

/// The least eigenvalue of the equilibrated H for which AᵀA may be formed. Its inverse then keeps
/// seven digits, and each refinement gains as many.
pub(crate) const WELL_CONDITIONED: f64 = 1e-8;
/// Inverse iterations; a few find the least eigenvalue's order of magnitude.
const ESTIMATES: usize = 3;

/// H on a largest set of independent columns is D L Lᵀ D, for a diagonal D.
#[derive(Debug, Clone)]
pub(crate) struct Factor {
    /// The independent columns, in the order of L.
    pub basis: Vec<usize>,
    scales: Vec<f64>,
    lower: Mat<f64>,
    /// The columns that are combinations of those. Columns of zeros may be in neither list.
    pub dependent: Vec<usize>,
    /// A dependent column's coefficients on the basis, in each column.
    pub combinations: Mat<f64>,
}

impl Factor {
    /// Factorises X̃ᵀX̃ + diag(c), given X̃ᵀX̃.
    pub fn primal(
        data: &Data<'_>,
        gram: &Mat<f64>,
        c: &[f64],
        monitor: &Monitor,
    ) -> Result<Self, Stopped> {
        let (count, width) = data.shape();
        let present: Vec<usize> =
            (0..width).filter(|&j| data.norms[j] > 0.0 || c[j] > 0.0).collect();
        if let Some(factor) = Self::cholesky(gram, c, &data.noise, present, monitor)? {
            return Ok(factor);
        }
        let rows = Rows { count, width, write: &|i, out| data.write_row(i, out) };
        Self::qr(rows.triangle(c, monitor)?, &data.noise, monitor)
    }

    /// Factorises `gram` + diag(c) on the `basis`, if that is well conditioned and its columns
    /// are further from dependence than their `noise`.
    pub fn cholesky(
        gram: &Mat<f64>,
        c: &[f64],
        noise: &[f64],
        basis: Vec<usize>,
        monitor: &Monitor,
    ) -> Result<Option<Self>, Stopped> {
        let scale =
            |&j: &usize| (gram[(j, j)] + c[j]).sqrt().max(noise[j] / WELL_CONDITIONED.sqrt());
        let scales: Vec<f64> = basis.iter().map(scale).collect();
        let inverses: Vec<f64> = scales.iter().map(|scale| 1.0 / scale).collect();
        let rank = basis.len();
        let mut h = Mat::zeros(rank, rank);
        for (l, &j) in basis.iter().enumerate() {
            let (from, to) = (gram.col_as_slice(j), h.col_as_slice_mut(l));
            (l..rank).for_each(|k| to[k] = from[basis[k]] * inverses[k] * inverses[l]);
            to[l] += c[j] * inverses[l] * inverses[l];
        }
        let Ok(cholesky) = Cholesky::new_with(h, monitor)? else { return Ok(None) };
        // Any start will do that no pattern of signs in the data is orthogonal to.
        let mut probe: Vec<f64> = (1..=rank).map(|k| (k as f64).sin()).collect();
        for _ in 0..ESTIMATES {
            let length = vector::norm(&probe);
            probe.iter_mut().for_each(|x| *x /= length);
            cholesky.solve(&mut probe);
        }
        Ok((vector::norm(&probe) * WELL_CONDITIONED <= 1.0).then(|| Self {
            basis,
            scales,
            lower: cholesky.lower().to_owned(),
            dependent: Vec::new(),
            combinations: Mat::zeros(rank, 0),
        }))
    }

    /// Factorises AᵀA. A column within its `noise` of the span of the others is dependent.
    pub fn qr(mut a: Mat<f64>, noise: &[f64], monitor: &Monitor) -> Result<Self, Stopped> {
        for (j, noise) in noise.iter().enumerate() {
            a.col_as_slice_mut(j).iter_mut().for_each(|x| *x /= noise);
        }
        let (mut basis, r) = qr::pivoted(a, monitor)?;
        let rank = r.nrows();
        let dependent = basis.split_off(rank);
        let (upper, rest) = r.split_at_col(rank);
        let mut combinations = rest.to_owned();
        solve_upper(upper, combinations.as_mut());
        for (k, &i) in basis.iter().enumerate() {
            let length = vector::norm(r.col_as_slice(k));
            for (l, &j) in dependent.iter().enumerate() {
                // A share below the noise is rounding, which a change of units could blow up.
                let share = &mut combinations[(k, l)];
                *share =
                    if share.abs() * length <= 1.0 { 0.0 } else { *share * noise[j] / noise[i] };
            }
        }
        let scales = basis.iter().map(|&j| noise[j]).collect();
        Ok(Self { basis, scales, lower: upper.transpose().to_owned(), dependent, combinations })
    }

    /// H⁻¹g on the basis, and 0 elsewhere.
    pub fn solve(&self, g: &[f64]) -> Vec<f64> {
        let mut z = self.whiten(1, |j, _| g[j]);
        solve_upper(self.lower.transpose(), z.as_mut());
        let mut solution = vec![0.0; g.len()];
        for (k, &j) in self.basis.iter().enumerate() {
            solution[j] = z[(k, 0)] / self.scales[k];
        }
        solution
    }

    /// L⁻¹D⁻¹V for `count` vectors v with the entries `entry(j, which)`. Its columns have the
    /// inner products vᵀH⁻¹v′.
    pub fn whiten(&self, count: usize, entry: impl Fn(usize, usize) -> f64) -> Mat<f64> {
        let scaled = |k: usize, which: usize| entry(self.basis[k], which) / self.scales[k];
        let mut z = Mat::from_fn(self.basis.len(), count, scaled);
        solve_lower(self.lower.as_ref(), z.as_mut());
        z
    }
}
