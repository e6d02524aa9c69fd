//! A triangular factor of a Hessian that finds its rank: by Cholesky where that is accurate, and
//! otherwise by QR.

use dualfit_matrix::factor::{Cholesky, solve_lower, solve_upper};
use dualfit_matrix::{Mat, MatRef, Monitor, Stopped, vector};
use itertools::{Itertools, izip};

use super::qr;
use crate::{Error, Face, Hessian, Result};

/// The least eigenvalue of the equilibrated H for which AᵀA may be formed. Its inverse then keeps
/// seven digits, and each refinement gains as many.
pub(crate) const WELL_CONDITIONED: f64 = 1e-8;
/// A pivot that is far above rounding. An L2 term of this share of the diagonal rules out any
/// dependence, and where there is no QR to turn to, a smaller pivot counts as one.
const RESOLVED: f64 = 1e-11;
/// Inverse iterations; a few find the least eigenvalue's order of magnitude.
const ESTIMATES: usize = 3;

/// H = AᵀA + diag(c) on a largest set of independent columns is D L Lᵀ D, for a diagonal D.
#[derive(Debug, Clone)]
pub(crate) struct Factor {
    /// The independent columns, in the order of L.
    pub basis: Vec<usize>,
    /// D, for every column.
    scales: Vec<f64>,
    lower: Mat<f64>,
    /// The columns that are combinations of those, and each one's coefficients on them in a column.
    pub dependent: Vec<usize>,
    pub combinations: Mat<f64>,
    /// About the least eigenvalue of LLᵀ, or 0 if it took QR.
    pub conditioning: f64,
}

impl Factor {
    /// Factorises the Hessian of losses and regulariser on a face.
    pub fn new(hessian: &Hessian<'_>, face: &Face) -> Result<Self> {
        let Hessian { design, outputs: k, monitor, .. } = hessian;
        let (n, m, c) = (design.shape().0, face.variables.len(), &face.curvatures);
        let (has_rows, [mass, heaviest]) = (*k == 1 && face.groups.is_empty(), hessian.mass());
        // A row that outweighs the rest takes the intercept along when it is rounded.
        let ones = mass.min(2.0 * (mass - heaviest)).max(0.0).sqrt();
        let noise = |a: usize, length: f64| match face.variables[a] / k {
            // The ones are exact, so they are never the dependent column.
            0 => (f64::EPSILON * length).max(f64::MIN_POSITIVE.sqrt()),
            column => design.noise(column, length, ones).max(f64::MIN_POSITIVE.sqrt()),
        };
        if has_rows && n < m && vector::norm_max(c) == 0.0 && design.remote.is_none() {
            let a = hessian.with_rows(&face.variables, |rows| rows.panel(0..n));
            let noise = (0..m).map(|j| noise(j, vector::norm(a.col_as_slice(j)))).collect();
            return Ok(Self::qr(a, noise, monitor)?);
        }

        let mut lower = hessian.matrix(&face.variables)?;
        let noise = (0..m).map(|a| noise(a, lower[(a, a)].sqrt())).collect_vec();
        let is_definite = (0..m).all(|a| face.variables[a] < *k || c[a] > RESOLVED * lower[(a, a)]);
        face.for_each_entry(|a, b, value| lower[(a, b)] += value);
        if is_definite || !has_rows {
            return Self::cholesky(lower, &noise, RESOLVED / 2.0, monitor);
        }
        let mut factor = Self::cholesky(lower, &noise, WELL_CONDITIONED, monitor)?;
        if factor.conditioning >= WELL_CONDITIONED && factor.confirm(hessian, face, &noise)? {
            return Ok(factor);
        }
        Ok(Self::qr(hessian.triangle(&face.variables, c)?, noise, monitor)?)
    }

    /// Factorises a lower triangle, taking a column for dependent if its pivot is at most `floor`.
    pub fn cholesky(mut h: Mat<f64>, noise: &[f64], floor: f64, monitor: &Monitor) -> Result<Self> {
        /// A share below this of a combination's largest is rounding.
        const NEGLIGIBLE: f64 = 1e-9;
        // Scaling by the nearest power of two is exact.
        let size = |j: usize| h[(j, j)].sqrt().max(noise[j] / WELL_CONDITIONED.sqrt());
        let scale = |j: usize| vector::power_of_two_below(std::f64::consts::SQRT_2 * size(j));
        let (m, scales) = (h.nrows(), (0..h.nrows()).map(scale).collect_vec());
        let inverses = scales.iter().map(|scale| 1.0 / scale).collect_vec();
        for j in 0..m {
            let entries = izip!(&mut h.col_as_slice_mut(j)[j..], &inverses[j..]);
            entries.for_each(|(entry, inverse)| *entry *= inverse * inverses[j]);
        }
        let found =
            Cholesky::semidefinite(h, floor, &monitor.meter())?.map_err(|_| Error::Overflow)?;
        let (dependent, basis): (Vec<_>, Vec<_>) = (0..m).partition(|&j| found.sets_aside(j));
        let (mut lower, rank) = (found.into_lower(), basis.len());
        let combinations = Mat::from_fn(rank, m - rank, |a, l| lower[(dependent[l], basis[a])]);
        // No entry moves to a place that is still to be read.
        for b in (0..rank).filter(|_| rank < m) {
            (b..rank).for_each(|a| lower[(a, b)] = lower[(basis[a], basis[b])]);
        }
        lower.truncate(rank, rank);
        // Any start will do that no pattern of signs in the data is orthogonal to.
        let mut probe = Mat::from_fn(rank, 1, |a, _| (a as f64 + 1.0).sin());
        for _ in 0..ESTIMATES {
            probe /= vector::norm(probe.col_as_slice(0));
            solve_lower(lower.as_ref(), probe.as_mut());
            solve_upper(lower.transpose(), probe.as_mut());
        }
        let conditioning = vector::norm(probe.col_as_slice(0)).recip();
        let factor = Self { basis, scales, lower, dependent, combinations, conditioning };
        Ok(factor.combined(|_, largest| NEGLIGIBLE * largest))
    }

    /// Factorises AᵀA. A column within its `noise` of the span of the others is dependent.
    fn qr(mut a: Mat<f64>, noise: Vec<f64>, monitor: &Monitor) -> Result<Self, Stopped> {
        izip!(a.col_iter_mut(), &noise)
            .for_each(|(x, noise)| x.iter_mut().for_each(|x| *x /= noise));
        let (mut basis, r) = qr::pivoted(a, monitor)?;
        let (dependent, (upper, rest)) = (basis.split_off(r.nrows()), r.split_at_col(r.nrows()));
        let (lower, combinations) = (upper.transpose().to_owned(), rest.to_owned());
        let least = (0..r.nrows()).map(|k| vector::norm(r.col_as_slice(k)).recip()).collect_vec();
        let factor =
            Self { basis, scales: noise, lower, dependent, combinations, conditioning: 0.0 };
        Ok(factor.combined(|k, _| least[k]))
    }

    /// Turns the dependent columns' part of the triangle into their combinations. A share of the
    /// k-th column up to `least`(k, the largest) is rounding, which a change of units could blow up.
    fn combined(mut self, least: impl Fn(usize, f64) -> f64) -> Self {
        solve_upper(self.lower.transpose(), self.combinations.as_mut());
        for (l, &j) in self.dependent.iter().enumerate() {
            let largest = vector::norm_max(self.combinations.col_as_slice(l));
            for (k, share, &i) in izip!(0.., self.combinations.col_as_slice_mut(l), &self.basis) {
                let is_real = share.abs() > least(k, largest);
                *share = if is_real { *share * self.scales[j] / self.scales[i] } else { 0.0 };
            }
        }
        self
    }

    /// Whether the data bear out each dependence to within the `noise` of its columns, which AᵀA
    /// has too few digits to tell. Combinations that miss are refined once.
    fn confirm(
        &mut self,
        hessian: &Hessian<'_>,
        face: &Face,
        noise: &[f64],
    ) -> Result<bool, Stopped> {
        /// Dependences that share a pass over the data.
        const TOGETHER: usize = 32;
        let (design, meter) = (hessian.design, hessian.monitor.meter());
        for batch in Vec::from_iter(0..self.dependent.len()).chunks(TOGETHER) {
            for is_refined in [false, true] {
                let (k, mut nulls) = (batch.len(), vec![0.0; design.variables(batch.len())]);
                meter.spend(design.pass_cost(k))?;
                for (lane, &l) in batch.iter().enumerate() {
                    let shares = izip!(&self.basis, self.combinations.col_as_slice(l));
                    shares.for_each(|(&a, share)| nulls[face.variables[a] * k + lane] = -share);
                    nulls[face.variables[self.dependent[l]] * k + lane] = 1.0;
                }
                let images = hessian.product(&nulls, &mut []);
                let own = |all: &[f64], lane: usize| face.gather(&vector::column(all, lane, k));
                let holds = |lane: usize| {
                    let null = own(&nulls, lane);
                    let allowed: f64 = izip!(&null, noise).map(|(v, noise)| v.abs() * noise).sum();
                    let squares = vector::dot(&null, &face.add_product(&null, own(&images, lane)));
                    squares.abs().sqrt() <= allowed
                };
                match (0..k).all(holds) {
                    true => break,
                    false if is_refined => return Ok(false),
                    false => {}
                }
                for (lane, &l) in batch.iter().enumerate() {
                    let change = self.solve(&own(&images, lane));
                    let shares = izip!(self.combinations.col_as_slice_mut(l), &self.basis);
                    shares.filter(|(t, _)| **t != 0.0).for_each(|(t, &a)| *t += change[a]);
                }
            }
        }
        Ok(true)
    }

    /// H⁻¹g on the basis, and 0 elsewhere.
    pub fn solve(&self, g: &[f64]) -> Vec<f64> {
        let mut z = self.whiten(MatRef::from_column_major_slice(g, g.len(), 1));
        solve_upper(self.lower.transpose(), z.as_mut());
        let all = vector::scatter(z.col_as_slice(0), &self.basis, g.len());
        izip!(all, &self.scales).map(|(z, scale)| z / scale).collect()
    }

    /// L⁻¹D⁻¹V, whose columns have the inner products vᵀH⁻¹v′.
    pub fn whiten(&self, v: MatRef<'_, f64>) -> Mat<f64> {
        let scaled = |k: usize, l| v[(self.basis[k], l)] / self.scales[self.basis[k]];
        let mut z = Mat::from_fn(self.basis.len(), v.ncols(), scaled);
        solve_lower(self.lower.as_ref(), z.as_mut());
        z
    }
}
