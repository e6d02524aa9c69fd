//! A triangular factor of a Hessian that finds its rank: by Cholesky where that is accurate, and
//! otherwise by QR.

use std::ops::Range;

use dualfit_matrix::factor::{Cholesky, solve_lower, solve_upper};
use dualfit_matrix::{Mat, MatRef, Monitor, Stopped, vector};

use super::Hessian;
use super::qr::{self, Tall};
use crate::Error;
use crate::penalty::Face;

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
    pub fn new(hessian: &Hessian<'_>, face: &Face, monitor: &Monitor) -> Result<Self, Error> {
        let (design, k, m) = (hessian.design, hessian.outputs, face.variables.len());
        let (n, c) = (design.weights.len(), &face.curvatures);
        let selection = (k == 1 && !face.has_groups()).then(|| design.select(&face.variables));
        // A row that outweighs the rest takes the intercept along when it is rounded.
        let (total, heaviest) =
            (vector::sum(&hessian.curvatures), vector::norm_max(&hessian.curvatures));
        let ones = total.min(2.0 * (total - heaviest)).max(0.0).sqrt();
        let noise = |squares: &dyn Fn(usize) -> f64| {
            let own = |a: usize| match face.variables[a] / k {
                // The ones are exact, so they are never the dependent column.
                0 => f64::EPSILON * squares(a).sqrt(),
                column => design.noise(column, squares(a).sqrt(), ones),
            };
            Vec::from_iter((0..m).map(|a| own(a).max(f64::MIN_POSITIVE.sqrt())))
        };
        let write = |i: usize, out: &mut [f64]| {
            selection.iter().for_each(|selection| selection.write(&[i], m, out));
            out.iter_mut().for_each(|x| *x *= hessian.curvatures[i].sqrt());
        };
        let rows = Tall { count: n, width: m, write: &write };
        if selection.is_some() && n < m && c.iter().all(|&c| c == 0.0) {
            let a = rows.panel(0..n);
            let noise = noise(&|j| vector::norm(a.col_as_slice(j)).powi(2));
            return Ok(Self::qr(a, &noise, monitor)?);
        }

        let mut lower = hessian.matrix(&face.variables, monitor)?;
        let noise = noise(&|a| lower[(a, a)]);
        let is_definite = (0..m).all(|a| face.variables[a] < k || c[a] > RESOLVED * lower[(a, a)]);
        let trusted = is_definite || selection.is_none();
        face.add_to(&mut lower);
        let floor = if trusted { RESOLVED / 2.0 } else { WELL_CONDITIONED };
        let mut factor = Self::cholesky(lower, &noise, floor, monitor)?;
        if trusted
            || (factor.conditioning >= WELL_CONDITIONED
                && factor.confirm(hessian, face, &noise, monitor)?)
        {
            return Ok(factor);
        }
        Ok(Self::qr(rows.triangle(c, monitor)?, &noise, monitor)?)
    }

    /// Factorises a lower triangle, taking a column for dependent if its pivot is at most `floor`.
    pub fn cholesky(
        mut h: Mat<f64>,
        noise: &[f64],
        floor: f64,
        monitor: &Monitor,
    ) -> Result<Self, Error> {
        /// A share below this of a combination's largest is rounding, which a change of units could
        /// blow up.
        const NEGLIGIBLE: f64 = 1e-9;
        // Scaling by the nearest power of two is exact.
        let (m, power_of_two) =
            (h.nrows(), |x: f64| vector::power_of_two_below(std::f64::consts::SQRT_2 * x));
        let scales = Vec::from_iter(
            (0..m).map(|j| power_of_two(h[(j, j)].sqrt().max(noise[j] / WELL_CONDITIONED.sqrt()))),
        );
        let inverses = Vec::from_iter(scales.iter().map(|scale| 1.0 / scale));
        for j in 0..m {
            let entries = h.col_as_slice_mut(j)[j..].iter_mut().zip(&inverses[j..]);
            entries.for_each(|(entry, inverse)| *entry *= inverse * inverses[j]);
        }
        let cholesky =
            Cholesky::semidefinite(h, floor, &monitor.meter())?.map_err(|_| Error::Overflow)?;
        let (dependent, basis): (Vec<usize>, Vec<usize>) =
            (0..m).partition(|&j| cholesky.sets_aside(j));
        let (mut lower, rank) = (cholesky.into_lower(), basis.len());
        let mut combinations =
            Mat::from_fn(rank, dependent.len(), |a, l| lower[(dependent[l], basis[a])]);
        // No entry moves to a place that is still to be read.
        for b in (0..rank).filter(|_| rank < m) {
            (b..rank).for_each(|a| lower[(a, b)] = lower[(basis[a], basis[b])]);
        }
        lower.truncate(rank, rank);
        solve_upper(lower.transpose(), combinations.as_mut());
        for (l, &j) in dependent.iter().enumerate() {
            let shares = combinations.col_as_slice_mut(l);
            let least = NEGLIGIBLE * vector::norm_max(shares);
            for (share, &i) in shares.iter_mut().zip(&basis) {
                *share = if share.abs() <= least { 0.0 } else { *share * scales[j] / scales[i] };
            }
        }
        // Any start will do that no pattern of signs in the data is orthogonal to.
        let mut probe = Mat::from_fn(rank, 1, |a, _| (a as f64 + 1.0).sin());
        for _ in 0..ESTIMATES {
            let length = vector::norm(probe.col_as_slice(0));
            probe.col_as_slice_mut(0).iter_mut().for_each(|x| *x /= length);
            solve_lower(lower.as_ref(), probe.as_mut());
            solve_upper(lower.transpose(), probe.as_mut());
        }
        let conditioning = vector::norm(probe.col_as_slice(0)).recip();
        Ok(Self {
            scales: vector::gather(&scales, &basis),
            basis,
            lower,
            dependent,
            combinations,
            conditioning,
        })
    }

    /// Whether the data bear out each dependence to within the `noise` of its columns, which AᵀA
    /// has too few digits to tell. Combinations that miss are refined once.
    fn confirm(
        &mut self,
        hessian: &Hessian<'_>,
        face: &Face,
        noise: &[f64],
        monitor: &Monitor,
    ) -> Result<bool, Stopped> {
        /// Dependences that share a pass over the data.
        const TOGETHER: usize = 32;
        let (design, meter) = (hessian.design, monitor.meter());
        for batch in Vec::from_iter(0..self.dependent.len()).chunks(TOGETHER) {
            for is_refined in [false, true] {
                meter.spend(design.pass_cost(batch.len()))?;
                let (k, mut allowed) = (batch.len(), vec![0.0; batch.len()]);
                let (mut nulls, mut penalised) = (vec![0.0; design.variables(k)], vec![0.0; k]);
                for (output, &l) in batch.iter().enumerate() {
                    let shares = self
                        .basis
                        .iter()
                        .copied()
                        .zip(self.combinations.col_as_slice(l).iter().map(|t| -t));
                    for (a, share) in shares.chain([(self.dependent[l], 1.0)]) {
                        nulls[face.variables[a] * k + output] = share;
                        allowed[output] += share.abs() * noise[a];
                        penalised[output] += face.curvatures[a] * share * share;
                    }
                }
                let part = |rows: Range<usize>, _: &mut [f64]| {
                    let mut squares = vec![0.0; k];
                    let pulls = design.pass(rows, (&nulls[k..], k), !is_refined, |rows, z| {
                        for (z, h) in z.chunks_mut(k).zip(&hessian.curvatures[rows]) {
                            for ((z, b), squares) in z.iter_mut().zip(&nulls).zip(&mut squares) {
                                (*squares, *z) = (*squares + h * (*z + b) * (*z + b), h * (*z + b));
                            }
                        }
                    });
                    [squares, pulls].concat()
                };
                let sums = design.over_rows(k, &mut [], part, vector::plus);
                if (0..k).all(|output| (sums[output] + penalised[output]).sqrt() <= allowed[output])
                {
                    break;
                } else if is_refined {
                    return Ok(false);
                }
                for (output, &l) in batch.iter().enumerate() {
                    let change = self.solve(&Vec::from_iter(
                        face.variables.iter().map(|e| sums[(e + 1) * k + output]),
                    ));
                    let shares = self.combinations.col_as_slice_mut(l).iter_mut().zip(&self.basis);
                    shares
                        .filter(|(share, _)| **share != 0.0)
                        .for_each(|(share, &a)| *share += change[a]);
                }
            }
        }
        Ok(true)
    }

    /// Factorises AᵀA. A column within its `noise` of the span of the others is dependent.
    fn qr(mut a: Mat<f64>, noise: &[f64], monitor: &Monitor) -> Result<Self, Stopped> {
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
        let (scales, lower) = (vector::gather(noise, &basis), upper.transpose().to_owned());
        Ok(Self { basis, scales, lower, dependent, combinations, conditioning: 0.0 })
    }

    /// H⁻¹g on the basis, and 0 elsewhere.
    pub fn solve(&self, g: &[f64]) -> Vec<f64> {
        let mut z = self.whiten(MatRef::from_column_major_slice(g, g.len(), 1));
        solve_upper(self.lower.transpose(), z.as_mut());
        let mut solution = vec![0.0; g.len()];
        for (k, &j) in self.basis.iter().enumerate() {
            solution[j] = z[(k, 0)] / self.scales[k];
        }
        solution
    }

    /// L⁻¹D⁻¹V, whose columns have the inner products vᵀH⁻¹v′.
    pub fn whiten(&self, v: MatRef<'_, f64>) -> Mat<f64> {
        let mut z = Mat::from_fn(self.basis.len(), v.ncols(), |k, l| {
            v[(self.basis[k], l)] / self.scales[k]
        });
        solve_lower(self.lower.as_ref(), z.as_mut());
        z
    }
}

/// The Cholesky factor of a lower triangle whose diagonal is raised by the share `least`, or by as
/// much more as rounding makes necessary. A variable without curvature gets a unit one.
pub(crate) fn damped(lower: &Mat<f64>, least: f64, monitor: &Monitor) -> Result<Cholesky, Error> {
    for damping in
        std::iter::successors(Some(least), |last| Some(100.0 * last)).take_while(|&d| d < 1e2)
    {
        let mut matrix = lower.clone();
        for j in 0..matrix.nrows() {
            matrix[(j, j)] =
                if lower[(j, j)] == 0.0 { 1.0 } else { (1.0 + damping) * lower[(j, j)].abs() };
        }
        if let Ok(factor) = Cholesky::new_with(matrix, monitor)? {
            return Ok(factor);
        }
    }
    Err(Error::Overflow)
}
