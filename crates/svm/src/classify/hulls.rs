//! The nearest points of two classes' hulls, which the hard margin and the ν-classifier look for.

use dualfit_opt_core::{BoxQp, Certificate, Control, Fit};

use crate::Error;
use crate::reduction::{Point, Run};

/// Two hulls count as meeting when ½‖w‖² is below this share of ‖β‖₁² max Kᵢᵢ: a hundred times
/// what rounding alone puts there.
const MEET: f64 = 1e-14;

/// Solves a `dual` whose two groups each make a point of one hull. Tells whether the hulls meet.
pub(super) fn nearest(
    dual: BoxQp,
    diagonal: f64,
    start: &[f64],
    run: &mut Run<'_>,
) -> Result<(Fit<Point>, bool), Error> {
    let (rows, touching) = (start.len(), MEET * diagonal * (2.0 * dual.sums[0]).powi(2));
    let mut solve = |floor: f64, start: &[f64]| {
        let fit = run(BoxQp { scale: floor / Certificate::FLOOR, ..dual.clone() }, start)?;
        Ok::<_, Error>(fit.map(|solution| Point::read(solution, rows, 0.0)))
    };
    // Hulls that meet show it once the gap is as small as their distance counts as. Only those that
    // nearly meet need the gap to be a share of that.
    let rough = touching / Control::default().gap;
    let mut fit = solve(rough, start)?;
    if !fit.status.is_interrupted() && (touching..rough).contains(&fit.model.half_norm()) {
        let closer = solve(touching, &fit.model.multipliers)?;
        fit = Fit { iterations: fit.iterations + closer.iterations, ..closer };
    }
    let meet = fit.model.half_norm() <= touching || fit.model.width == Some(0.0);
    let finished = !fit.status.is_interrupted();
    Ok((fit, meet && finished))
}
