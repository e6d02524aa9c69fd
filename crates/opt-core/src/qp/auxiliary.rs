//! Linear programs that find a witness where rounding stopped the iterates short of one.

use dualfit_matrix::Stopped;

use super::certify::{Certifier, Convex};
use super::path::follow;
use super::reduce::scatter;
use super::units::Units;
use super::{Hessian, Qp, QpError, QpSolution, witness};
use crate::{Control, Fit, Status, sparse};

/// What is known of whether the constraints can be met.
pub(super) enum Feasibility {
    /// This point meets them.
    Point(Vec<f64>),
    /// These are Farkas' multipliers.
    Refuted(Vec<f64>),
    Unknown,
}

/// Looks for a feasible point or Farkas' multipliers, at first without the far bounds.
pub(super) fn feasibility(
    certifier: &Certifier<'_>,
    units: &Units,
    control: &Control,
) -> Result<Feasibility, QpError> {
    let (qp, relaxed) = (certifier.qp, certifier.without_far_bounds());
    for problem in relaxed.iter().chain([qp]) {
        let Some(nearest) = least_violation(problem, units, control)? else { continue };
        let y = nearest.equality_multipliers;
        if let Some(multipliers) = witness::infeasibility(qp, units, &y, &control.monitor())? {
            return Ok(Feasibility::Refuted(multipliers));
        }
        let nearest = certifier.assess(qp.clamp(&nearest.x), y);
        if nearest.is_feasible() {
            return Ok(Feasibility::Point(nearest.solution.x));
        }
    }
    Ok(Feasibility::Unknown)
}

/// Minimises the sum of the equalities' violations within the bounds. That linear program always
/// has an optimum: a feasible point, or else one whose multipliers are Farkas' y.
fn least_violation(
    qp: &Qp,
    units: &Units,
    control: &Control,
) -> Result<Option<QpSolution>, QpError> {
    let (n, m) = (qp.variables(), qp.b.len());
    let row = |i: usize| {
        let unit = 1.0 / units.rows[i];
        qp.a.row(i).iter().chain([(n + i, unit), (n + m + i, -unit)])
    };
    let extend = |head: &[f64], tail: f64| [head, &vec![tail; 2 * m]].concat();
    let program = Qp::new(Hessian::zero(n + 2 * m), extend(&vec![0.0; n], 1.0))
        .equalities(sparse::assemble(n + 2 * m, (0..m).map(row))?, qp.b.clone())
        .bounds(extend(&qp.lower, 0.0), extend(&qp.upper, f64::INFINITY));
    let units = Units { columns: extend(&units.columns, 1.0), curvature: 0.0, ..units.clone() };
    let nearest = solve(&program, &units, control)?;
    Ok(nearest.map(|nearest| QpSolution { x: nearest.x[..n].to_vec(), ..nearest }))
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
    let a = witness::vanishing_rows(qp)?;
    let (b, origin) = (vec![0.0; a.nrows()], vec![0.0; n]);
    let program = Qp::new(Hessian::zero(n), qp.q.clone()).equalities(a, b).bounds(lower, upper);
    let program = program.restrict(&open, &origin)?;
    let Some(steepest) = solve(&program, &Units::of(&program), control)? else { return Ok(None) };
    witness::ray(qp, units, &scatter(origin, &open, &steepest.x), &control.monitor())
}

fn solve(program: &Qp, units: &Units, control: &Control) -> Result<Option<QpSolution>, QpError> {
    let certifier = Certifier::new(program, units, Convex::Everywhere);
    match follow(&certifier, units, 0, &control.clone().gap(Qp::FEASIBILITY))?.0.solved() {
        Some(Fit { status: Status::TimeLimit, .. }) => Err(Stopped::TimeLimit.into()),
        Some(Fit { status: Status::Cancelled, .. }) => Err(Stopped::Cancelled.into()),
        fit => Ok(fit.map(|fit| fit.model)),
    }
}
