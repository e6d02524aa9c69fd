//! Descent on all rows at once.

use dualfit_matrix::vector::{dot, norm};
use dualfit_opt_core::descent::{Curvature, Descent, Point};
use dualfit_opt_core::{Control, Fit, Status};

use super::kronecker::Kronecker;
use super::objective::Objective;
use super::{Activation, Network};
use crate::Error;

/// The steps that are remembered. With the preconditioner, more save no iterations.
const MEMORY: usize = 10;
/// The vectors as long as the parameters that L-BFGS, its line search and its preconditioner hold.
pub(super) const VECTORS: usize = 2 * MEMORY + 12;
/// The curvature is measured again after this many steps, since that costs a few gradients,
const REFRESH: usize = 10;
/// or no more than this often while the steps double, since it changes ever less.
const PER_DOUBLING: usize = 5;
/// The share of the gradient's length that is added to the curvature. Far from a stationary point,
/// a flat direction does not stay flat for long.
const DAMPING: f64 = 0.3;
/// Under a smaller α it is the slow progress along flat directions that keeps a wide network from
/// fitting noise, so its descent is not preconditioned.
const WEAK: f64 = 0.05;

/// Descends from the objective's network, in the objective's [units](Objective::units). A network
/// that `is_random` is drawn in those units already.
pub(super) fn train(
    objective: &Objective<'_>,
    is_random: bool,
    tolerance: f64,
    control: &Control,
) -> Result<Fit<Network>, Error> {
    let (units, monitor) = (objective.units(), control.monitor());
    let scaled = |values: &[f64]| -> Vec<f64> {
        values.iter().zip(&units).map(|(value, unit)| value * unit).collect()
    };
    let meter = monitor.meter();
    let in_units = |point: &[f64], gradient: &mut [f64]| {
        let value = objective.evaluate_metered(&scaled(point), gradient, &meter);
        gradient.iter_mut().zip(&units).for_each(|(g, unit)| *g *= unit);
        value
    };
    let mut start = objective.network.parameters.clone();
    if !is_random {
        start.iter_mut().zip(&units).for_each(|(value, unit)| *value /= unit);
    }

    let ridge = objective.alpha / objective.truth.total(objective.x.nrows());
    // A fit that ends short of a stationary point, at the caller's limit or on the kinks of
    // rectifiers, would fit more noise with longer steps.
    let goes_all_the_way =
        control.iteration_limit.is_none() && objective.network.activation != Activation::Relu;
    let mut kronecker =
        (goes_all_the_way && objective.alpha >= WEAK).then(|| Kronecker::new(objective, &units));
    let (mut steps, mut due) = (0, 0);
    let direction = |curvature: &Curvature, at: &Point| {
        let Some(((y, sy), kronecker)) = curvature.last().zip(kronecker.as_mut()) else {
            return curvature.direction(&at.gradient);
        };
        if steps == due {
            kronecker.refresh(&scaled(&at.x), &meter);
            due += REFRESH.max(steps / PER_DOUBLING);
        }
        steps += 1;
        let (damping, mut solved) = (ridge + DAMPING * norm(&at.gradient), y.to_vec());
        kronecker.solve(damping, &mut solved);
        let scale = sy / dot(y, &solved);
        curvature.preconditioned(&at.gradient, |q| {
            kronecker.solve(damping, q);
            q.iter_mut().for_each(|q| *q *= scale);
        })
    };
    let descent = Descent::new().tolerance(tolerance).control(control);
    // With the settings checked, what can still fail is a value that is not finite. After a stop
    // none is, and the descent stays where it was.
    let fit = descent.quasi_newton(&in_units, &start, MEMORY, direction);
    let stopped = meter.spend(0).err();
    let mut fit =
        fit.map_err(|_| stopped.map_or(Error::Overflow, |reason| Error::Data(reason.into())))?;
    if fit.status == Status::PrecisionLimit {
        fit.status = stopped.map_or(fit.status, Status::from);
    }
    Ok(fit.map(|minimum| Network { parameters: scaled(&minimum.x), ..objective.network.clone() }))
}
