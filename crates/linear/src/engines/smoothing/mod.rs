//! Kinked losses: the proximal point method on the dual, each step solved by Newton's method on the
//! primal (the semismooth Newton augmented Lagrangian method: Li, Sun and Toh, 2018).
//!
//! Adding −h(βᵢ − β̄ᵢ)²/(2sᵢ) to the dual rounds each kink of the loss off over a zone of width h,
//! placed so that the row's last multiplier β̄ᵢ is the slope at the kink. The primal is then
//! piecewise quadratic, and only the rows inside their zones add to its Hessian. Each round solves
//! it, takes the slopes as the new β̄, and narrows the zones. Newton's method does not see the units
//! of the columns, so neither unscaled data nor a huge C slows it much.

mod bracket;
mod direction;
mod hulls;
mod round;

use dualfit_matrix::vector;
use dualfit_opt_core::weighted_quantile;
use itertools::Itertools;

use super::Watch;
use super::sweeps::{Sweeps, is_wide};
use crate::{Certified, Error, Kinked, Objective, Point, Result};
use bracket::{Bracket, given};
use direction::Directions;
use round::Round;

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
/// Zones narrower than this share of a typical residual are lost in its rounding.
const NARROWEST: f64 = 1e-30;

/// Fits from a `point` and from multipliers, either of which may be empty.
pub(super) fn solve(
    watch: &mut Watch<'_>,
    loss: Kinked,
    point: Vec<f64>,
    beta: Vec<f64>,
) -> Result<Certified> {
    let (design, ridge) = (watch.objective.design, watch.objective.penalties.ridge());
    if loss.is_hard() && ridge.is_none() {
        return Err(Error::Mismatch("a hard margin needs a plain L2 penalty"));
    }
    let mut bracket = Bracket::new(watch, loss)?;
    bracket.resume(point, beta)?;
    let suits_sweeps = !direction::is_cheap(design) && (loss.softness == 0.0 || is_wide(design));
    if let Some(c) = ridge.filter(|_| suits_sweeps && !bracket.is_over(0)) {
        sweep(&mut bracket, c)?;
    }
    if !bracket.is_over(0) {
        descend(&mut bracket)?;
    }
    Ok(bracket.best)
}

/// Sweeps over the dual until there is a reason to stop, or progress is too slow.
fn sweep(bracket: &mut Bracket<'_, '_>, c: f64) -> Result<()> {
    /// Between two certificates the sweeps may read the data this many times over.
    const BUDGET: usize = 40;
    /// If that fails to cut the gap to this share, Newton's method is the faster.
    const PROGRESS: f64 = 0.25;
    /// The same for sweeps that ended early, since the rows that they saw were done.
    const SOME_PROGRESS: f64 = 0.9;
    let (objective, n, mut reach) = (bracket.objective, bracket.beta.len(), f64::INFINITY);
    let mut sweeps = Sweeps::new(objective, c, bracket.beta.clone(), bracket.primal.point[0]);
    loop {
        let (before, mut active, mut is_closed) = (bracket.gap(), Vec::from_iter(0..n), false);
        sweeps.visits = 0;
        while sweeps.visits < BUDGET * n && !is_closed {
            let sweep = sweeps.epoch(&mut active, reach);
            sweeps.visits += n / BUDGET;
            reach = vector::norm_max(&sweep.moves).sqrt();
            // The sweep's gap is that of the point before it, and so errs on the safe side.
            let is_small = sweep.gap <= bracket.allowed(bracket.dual().max(sweep.value));
            let is_met = !bracket.loss.is_hard() || reach <= objective.control.gap / 2.0;
            is_closed = bracket.is_over(1) || (is_small && is_met);
        }
        bracket.offer_primal(sweeps.point.clone());
        bracket.offer_dual(sweeps.beta.clone())?;
        let due = before * if is_closed { SOME_PROGRESS } else { PROGRESS };
        if bracket.is_over(0) || bracket.gap() > due {
            return Ok(());
        }
    }
}

/// Runs rounds until the bracket closes, or there is another reason to stop.
fn descend(bracket: &mut Bracket<'_, '_>) -> Result<()> {
    let (objective, loss) = (bracket.objective, bracket.loss);
    let (mut width, narrowest) = first_width(bracket)?;
    let (mut directions, mut beta) = (Directions::new(objective), bracket.beta.clone());
    let (mut point, mut scores) = (bracket.primal.point.clone(), bracket.primal.scores.clone());
    let (mut idle, mut record, mut last_stride) = (0, f64::INFINITY, 0.0);
    while idle < PATIENCE {
        // The loss may be about as smooth by itself.
        width = if width < 4.0 * loss.softness { 0.0 } else { width };
        let mut round = Round::new(bracket, point, &scores, &beta, width);
        let first = bracket.watch.iterations;
        if let Err(error) = round.solve(&mut directions, bracket) {
            bracket.watch.stopped = Some(error.into_status()?);
        }
        let (steps, [size, stride, bias]) = (bracket.watch.iterations - first, round.survey());
        (point, beta) = (Point::from(round.point), round.beta);
        scores = bracket.offer_primal(point.to_vec());
        objective.problem.add_intercepts(0..beta.len(), &point, &mut scores);
        bracket.offer_dual(beta.clone())?;
        let audit = bracket.best.audit;
        if bracket.is_over(0) {
            break;
        } else if audit.dual.is_none()
            && let Some(rows) = hulls::meeting(objective, &bracket.beta)
        {
            return Err(Error::Inseparable { rows });
        }
        let whole = audit.dual.map_or(f64::INFINITY, |dual| audit.primal - dual);
        let gap = if loss.is_hard() { whole } else { audit.gap };
        let is_biased = audit.dual.is_none() || bias > bracket.allowed(size) / 4.0;
        // Narrower zones only cost digits once the rounds converge fast, or move by mere rounding.
        let is_slow = stride > FAST * last_stride && stride > STILL * bracket.magnitude(size);
        let narrows = is_biased && is_slow && width > narrowest;
        width *= if narrows { (NARROWING.0 * steps.max(1) as f64).min(NARROWING.1) } else { 1.0 };
        idle = if narrows || gap < record / 2.0 { 0 } else { idle + 1 };
        (record, last_stride) = (record.min(gap), stride);
        if idle > 0 && idle % 2 == 0 {
            // Doubled precision also refines the multipliers.
            bracket.keep(objective.certify_precisely(&bracket.primal, given(&bracket.beta))?);
            idle = if bracket.is_over(0) { PATIENCE } else { idle };
        }
    }
    Ok(())
}

/// The first width and the least. At first the zones are as wide as a typical residual, and wider at
/// a large C‖x‖², where the first rounds then stand for smaller values of C. A warm start begins
/// narrower, as far as its gap warrants.
fn first_width(bracket: &Bracket<'_, '_>) -> Result<(f64, f64)> {
    let Bracket { objective: Objective { problem, design, penalties, .. }, loss, start, .. } =
        bracket;
    let typical = || {
        let mut sizes =
            start.scores.iter().filter(|&&f| f != 0.0).map(|f| (f.abs(), 1.0)).collect_vec();
        let (half, (lower, upper)) = (sizes.len() as f64 / 2.0, loss.interval(1.0));
        weighted_quantile(&mut sizes, half) / upper.max(-lower)
    };
    let residual = if loss.classifies { problem.y[0].abs() } else { typical() };
    let (lengths, n) = (&design.lengths()[1..], problem.y.len() as f64);
    let squares = vector::dot(lengths, lengths) / n * (design.total / n);
    let stiffness = penalties.ridge().map_or(0.0, |c| STIFFNESS * squares / c);
    let stiffness = if residual > 0.0 { stiffness.min(residual / NARROWEST) } else { stiffness };
    let width = residual.max(stiffness).max(f64::MIN_POSITIVE.sqrt());
    let least = NARROWEST * if residual > 0.0 { residual } else { width };
    if width.is_finite() { Ok((width * bracket.gap().sqrt(), least)) } else { Err(Error::Overflow) }
}
