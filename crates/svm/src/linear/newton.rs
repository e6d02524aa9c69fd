//! The proximal point method on the dual, each step solved by Newton's method on the primal
//! (the semismooth Newton augmented Lagrangian method: Li, Sun and Toh, 2018).
//!
//! Adding −h(βᵢ − β̄ᵢ)²/(2Cᵢ) to the dual rounds each kink of the loss off over a zone of width h,
//! placed so that the row's last multiplier β̄ᵢ is the slope at the kink. The primal is then
//! piecewise quadratic, and only the rows inside their zones add to its Hessian. Each round solves
//! it, takes the slopes as the new β̄, and narrows the zones. Newton's method does not see the units
//! of the columns, so neither unscaled data nor a huge C slows it much.

use dualfit_matrix::vector;
use dualfit_opt_core::{Status, weighted_quantile};

use super::bracket::Bracket;
use super::round::{Point, Round};
use super::system::System;
use super::{PlaneLoss, hulls};
use crate::Error;

/// Rounds in a row that may fail to halve the gap once the zones have stopped narrowing.
const PATIENCE: usize = 4;
/// A round narrows the zones by the first factor for each step that it took, and at least by the
/// second. Easy rounds are so passed over quickly, and hard ones leave the next a good start.
const NARROWING: (f64, f64) = (0.06, 0.4);
/// Rounds converge fast if the proximal term falls by this factor in one,
const FAST: f64 = 1e-4;
/// and move by mere rounding if it is this share of the objective.
const STILL: f64 = 1e-30;
/// The first width is at least this share of a typical C‖x‖².
const STIFFNESS: f64 = 1e-3;
/// Zones narrower than this share of the first are lost in the rounding of the residuals.
const NARROWEST: f64 = 1e-30;

/// Runs until the bracket closes, or there is another reason to stop.
pub(super) fn descend(bracket: &mut Bracket<'_>) -> Result<Status, Error> {
    let rows = bracket.rows;
    let mut system = System::new(rows, bracket.control.monitor());
    let mut width = first_width(bracket)?;
    let narrowest = NARROWEST * width;
    let mut point = Point {
        w: bracket.primal.w.clone(),
        b: bracket.primal.b,
        residuals: bracket.primal.residuals.clone(),
        beta: bracket.dual.beta.clone(),
    };
    let (mut idle, mut record, mut last_stride) = (0, f64::INFINITY, 0.0);
    loop {
        if width < 4.0 * rows.softness {
            // The loss is about as smooth by itself.
            width = 0.0;
        }
        let (mut round, first) = (Round::new(rows, point, width), bracket.iterations);
        let interrupted = round.solve(&mut system, bracket)?;
        let (steps, bias, stride) = (bracket.iterations - first, round.bias(), round.stride());
        let Round { w, b, beta, .. } = round;
        let xw = bracket.offer_primal(w.clone(), Some(b));
        bracket.offer_dual(beta.clone());
        point = Point { w, b, residuals: rows.residuals(b, &xw), beta };
        if let Some(status) = bracket.verdict().or(interrupted) {
            return Ok(status);
        }
        let unbounded = bracket.primal.value.is_infinite();
        if unbounded && let Some(rows) = hulls::meeting(rows, &bracket.dual, bracket.control) {
            return Err(Error::Inseparable { rows });
        }

        let hard = rows.loss == PlaneLoss::HardMargin;
        let gap = if hard { bracket.primal.value - bracket.dual.value } else { bracket.audit.gap };
        let biased =
            unbounded || bias > bracket.control.gap * bracket.scale(bracket.dual.value) / 4.0;
        // Narrower zones only cost digits once the rounds converge fast, or move by mere rounding.
        let slow =
            stride > FAST * last_stride && stride > STILL * bracket.magnitude(bracket.dual.value);
        if biased && slow && width > narrowest {
            width *= (NARROWING.0 * steps.max(1) as f64).min(NARROWING.1);
            idle = 0;
        } else {
            idle = if gap < record / 2.0 { 0 } else { idle + 1 };
        }
        (record, last_stride) = (record.min(gap), stride);
        if idle == PATIENCE {
            return Ok(Status::PrecisionLimit);
        }
    }
}

/// As wide as a typical residual, and wider at a large C‖x‖², where the first rounds then stand for
/// smaller values of C. A warm start begins narrower, as far as its gap warrants.
fn first_width(bracket: &Bracket<'_>) -> Result<f64, Error> {
    let (rows, n) = (bracket.rows, bracket.rows.y.len() as f64);
    let residual = match rows.loss {
        PlaneLoss::Tube(_) => {
            let missed = bracket.primal.residuals.iter().filter(|&&r| r != 0.0);
            let mut sizes = Vec::from_iter(missed.map(|r| (r.abs(), 1.0)));
            let half = sizes.len() as f64 / 2.0;
            weighted_quantile(&mut sizes, half)
        }
        _ => rows.y[0].abs(),
    };
    let norm = vector::dot(rows.x.values(), rows.x.values()) / n;
    let width = residual.max(STIFFNESS * norm * rows.costs.iter().sum::<f64>() / n);
    if width.is_finite() { Ok(width * bracket.gap().sqrt()) } else { Err(Error::Overflow) }
}
