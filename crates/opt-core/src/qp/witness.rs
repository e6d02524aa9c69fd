//! Witnesses that a problem has no optimum.
//!
//! An iterate that runs off is usually one. Where rounding stops it first, an auxiliary linear
//! program finds one. Either way it is checked against the problem itself.

use dualfit_matrix::vector;

use super::hessian::{Terms, terms};
use super::reduce::scatter;
use super::units::Units;
use super::{Hessian, Qp, QpError, QpOutcome, QpSolution};
use crate::{Control, Fit, sparse};

/// What a witness needs to be zero may be this share of its largest term: rounding, with some
/// room for the conditioning of the steps that found it.
const ZERO: f64 = 1e-12;
/// A witness must rule out every point up to this many times the size of the problem's data.
const FAR: f64 = 1e6;
/// Curvature below this share of its terms is within the rounding of P's own entries.
const FLAT: f64 = 4.0 * f64::EPSILON;

/// y, scaled to a largest entry of 1, if yᵀ(Ax − b) > 0 throughout the box.
pub(super) fn infeasibility(qp: &Qp, units: &Units, y: &[f64]) -> Option<Vec<f64>> {
    let largest =
        y.iter().zip(&units.rows).fold(0.0, |most: f64, (y, unit)| most.max(y.abs() / unit));
    let mut least = Terms::default();
    y.iter().zip(&qp.b).for_each(|(&y, &b)| least.add(-y, b));
    // How far out a feasible point would have to lie, were the slopes taken for zero not so.
    let mut leak = 0.0;
    for (j, slope) in terms(qp.a.view().transpose(), y).iter().map(Terms::value).enumerate() {
        if slope.abs() * units.columns[j] > ZERO * largest {
            least.add(slope, qp.downhill(j, slope));
        } else {
            least.add(slope, 0.0_f64.clamp(qp.lower[j], qp.upper[j]));
            leak += slope.abs() * units.columns[j];
        }
    }
    let reach =
        qp.b.iter()
            .zip(&units.rows)
            .fold(units.primal(&qp.origin()), |most, (b, unit)| most.max(b.abs() * unit));
    let doubt = ZERO * (least.size + largest * reach) + FAR * leak * reach;
    (least.value() > doubt).then(|| unit(y))
}

/// The part d of x that no bound stops, scaled to a largest entry of 1, if Ad = 0, dᵀPd = 0 and
/// qᵀd < 0.
pub(super) fn ray(qp: &Qp, units: &Units, x: &[f64]) -> Option<Vec<f64>> {
    let open = |(j, &x): (usize, &f64)| if qp.downhill(j, -x).is_finite() { 0.0 } else { x };
    let d: Vec<f64> = x.iter().enumerate().map(open).collect();
    let length = units.primal(&d);
    let falls = vector::dot(&qp.q, &d) < -Qp::FEASIBILITY * units.dual(&qp.q) * length;
    let level = || {
        let mut rows = terms(qp.a.view(), &d).into_iter().zip(&units.rows);
        rows.all(|(row, unit)| row.value().abs() <= ZERO * (row.size + length / unit))
    };
    let flat = || {
        let pd = qp.p.terms(&d);
        let curvature: f64 = pd.iter().zip(&d).map(|(pd, d)| pd.value() * d).sum();
        let size: f64 = pd.iter().zip(&d).map(|(pd, d)| pd.size * d.abs()).sum();
        curvature <= FLAT * size + ZERO * ZERO * units.curvature * length * length
    };
    (falls && level() && flat()).then(|| unit(&d))
}

/// Minimises the sum of the equalities' violations within the bounds. That linear program always
/// has an optimum: a feasible point, or else one whose multipliers are Farkas' y.
pub(super) fn least_violation(
    qp: &Qp,
    units: &Units,
    control: &Control,
) -> Result<Fit<QpSolution>, QpError> {
    let (n, m) = (qp.variables(), qp.b.len());
    let row = |i: usize| {
        let unit = 1.0 / units.rows[i];
        qp.a.row(i).iter().chain([(n + i, unit), (n + m + i, -unit)])
    };
    let extend = |head: &[f64], tail: f64| [head, &vec![tail; 2 * m]].concat();
    let program = Qp::new(Hessian::zero(n + 2 * m), extend(&vec![0.0; n], 1.0))
        .equalities(sparse::assemble(n + 2 * m, (0..m).map(row))?, qp.b.clone())
        .bounds(extend(&qp.lower, 0.0), extend(&qp.upper, f64::INFINITY));
    let mut fit = solve(&program, control)?;
    fit.model.x.truncate(n);
    Ok(fit)
}

/// Minimises qᵀd over the directions in a unit box that stay feasible and have Pd = 0.
pub(super) fn steepest_ray(
    qp: &Qp,
    units: &Units,
    control: &Control,
) -> Result<Option<Vec<f64>>, QpError> {
    let n = qp.variables();
    let side = |bounds: &[f64]| {
        let side = |(bound, unit): (&f64, &f64)| {
            if bound.is_finite() { 0.0 } else { unit.copysign(*bound) }
        };
        bounds.iter().zip(&units.columns).map(side).collect::<Vec<f64>>()
    };
    let (lower, upper) = (side(&qp.lower), side(&qp.upper));
    let open: Vec<usize> = (0..n).filter(|&j| lower[j] < upper[j]).collect();
    if open.is_empty() {
        return Ok(None);
    }
    let (explicit, factor) = (qp.p.assemble(false)?, qp.p.factor.view().transpose().by_rows());
    // On these variables alone P is semidefinite too, so its other rows add nothing.
    let rows = qp.a.rows().chain(open.iter().map(|&j| explicit.row(j))).chain(factor.rows());
    let a = sparse::assemble(n, rows.filter(|row| row.norm_squared() > 0.0).map(|row| row.iter()))?;
    let (b, origin) = (vec![0.0; a.nrows()], vec![0.0; n]);
    let program = Qp::new(Hessian::zero(n), qp.q.clone()).equalities(a, b).bounds(lower, upper);
    let steepest = solve(&program.restrict(&open, &origin)?, control)?.model.x;
    Ok(ray(qp, units, &scatter(origin, &open, &steepest)))
}

fn solve(program: &Qp, control: &Control) -> Result<Fit<QpSolution>, QpError> {
    let outcome = program.iterate(&Units::of(program), &control.clone().gap(Qp::FEASIBILITY))?;
    QpOutcome::solved(outcome).ok_or(QpError::Overflow)
}

fn unit(v: &[f64]) -> Vec<f64> {
    let largest = vector::norm_max(v);
    v.iter().map(|value| value / largest).collect()
}
