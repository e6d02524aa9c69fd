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
use dualfit_opt_core::{Fit, Status, weighted_quantile};

use super::sweeps::{Sweeps, is_wide};
use crate::certificate::Certified;
use crate::objective::Objective;
use crate::{Error, Kinked};
use bracket::Bracket;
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
    objective: &Objective<'_>,
    loss: Kinked,
    point: Vec<f64>,
    beta: Vec<f64>,
) -> Result<Fit<Certified>, Error> {
    let (design, ridge) = (objective.problem.design, objective.penalties.ridge());
    if loss.is_hard() && ridge.is_none() {
        return Err(Error::Mismatch("a hard margin needs a plain L2 penalty"));
    }
    let mut bracket = Bracket::new(objective, loss, point, beta)?;
    let mut status = bracket.verdict();
    let suits_sweeps = !direction::is_cheap(design) && (loss.softness == 0.0 || is_wide(design));
    if let Some(c) = ridge.filter(|_| status.is_none() && suits_sweeps) {
        status = sweep(&mut bracket, c)?;
    }
    let status = status.map_or_else(|| descend(&mut bracket), Ok)?;
    Ok(bracket.watch.fit(bracket.best, status))
}

/// Sweeps over the dual until there is a reason to stop, or gives `None` once progress is too slow.
fn sweep(bracket: &mut Bracket<'_>, c: f64) -> Result<Option<Status>, Error> {
    /// Between two certificates the sweeps may read the data this many times over.
    const BUDGET: usize = 40;
    /// If that fails to cut the gap to this share, Newton's method is the faster.
    const PROGRESS: f64 = 0.25;
    /// The same for sweeps that ended early, since the rows that they saw were done.
    const SOME_PROGRESS: f64 = 0.9;
    let (objective, n, mut reach) = (bracket.objective, bracket.beta.len(), f64::INFINITY);
    let (target, mut sweeps) = (
        objective.control.gap,
        Sweeps::new(objective, c, bracket.beta.clone(), bracket.primal.point[0]),
    );
    loop {
        let (before, mut active) = (bracket.gap(), Vec::from_iter(0..n));
        let (mut is_closed, mut interrupted) = (false, None);
        sweeps.visits = 0;
        while sweeps.visits < BUDGET * n && !is_closed && interrupted.is_none() {
            let sweep = sweeps.epoch(&mut active, reach);
            sweeps.visits += n / BUDGET;
            reach = vector::norm_max(&sweep.moves).sqrt();
            // The sweep's gap is that of the point before it, and so errs on the safe side.
            let size = bracket.dual().max(sweeps.penalty() + sweep.losses);
            is_closed = sweep.gap <= target * bracket.scale(size)
                && (!bracket.loss.is_hard() || reach <= target / 2.0);
            interrupted = bracket.tick();
        }
        bracket.offer_primal(sweeps.point.clone());
        bracket.offer_dual(sweeps.beta.clone())?;
        let status = bracket.verdict().or(interrupted);
        if status.is_some()
            || bracket.gap() > before * if is_closed { SOME_PROGRESS } else { PROGRESS }
        {
            return Ok(status);
        }
    }
}

/// Runs rounds until the bracket closes, or there is another reason to stop.
fn descend(bracket: &mut Bracket<'_>) -> Result<Status, Error> {
    let (objective, loss) = (bracket.objective, bracket.loss);
    let (mut width, narrowest) = first_width(bracket)?;
    let mut directions = Directions::new(objective);
    let (mut point, mut scores, mut beta) =
        (bracket.primal.point.clone(), bracket.primal.scores.clone(), bracket.beta.clone());
    let (mut idle, mut record, mut last_stride) = (0, f64::INFINITY, 0.0);
    loop {
        if width < 4.0 * loss.softness {
            // The loss is about as smooth by itself.
            width = 0.0;
        }
        let (mut round, first) =
            (Round::new(objective, loss, (point, &scores), &beta, width), bracket.watch.iterations);
        let interrupted = round.solve(&mut directions, bracket)?;
        let (steps, bias, stride, size) =
            (bracket.watch.iterations - first, round.bias(), round.stride(), round.size());
        (point, beta) = (round.point, round.beta);
        scores = bracket.offer_primal(point.clone());
        objective.problem.add_intercepts(0..beta.len(), (&point, &[]), &mut scores);
        bracket.offer_dual(beta.clone())?;
        if let Some(status) = bracket.verdict().or(interrupted) {
            return Ok(status);
        }
        let audit = &bracket.best.audit;
        if audit.dual.is_none()
            && let Some(rows) = hulls::meeting(objective, &bracket.beta)
        {
            return Err(Error::Inseparable { rows });
        }

        let gap = if loss.is_hard() {
            audit.dual.map_or(f64::INFINITY, |dual| audit.primal - dual)
        } else {
            audit.gap
        };
        let is_biased =
            audit.dual.is_none() || bias > objective.control.gap * bracket.scale(size) / 4.0;
        // Narrower zones only cost digits once the rounds converge fast, or move by mere rounding.
        let is_slow = stride > FAST * last_stride && stride > STILL * bracket.magnitude(size);
        if is_biased && is_slow && width > narrowest {
            width *= (NARROWING.0 * steps.max(1) as f64).min(NARROWING.1);
            idle = 0;
        } else {
            idle = if gap < record / 2.0 { 0 } else { idle + 1 };
        }
        (record, last_stride) = (record.min(gap), stride);
        if idle > 0 && idle % 2 == 0 {
            bracket.certify_precisely()?;
        }
        if let Some(status) =
            bracket.verdict().or((idle == PATIENCE).then_some(Status::PrecisionLimit))
        {
            return Ok(status);
        }
    }
}

/// The first width and the least. At first the zones are as wide as a typical residual, and wider at
/// a large C‖x‖², where the first rounds then stand for smaller values of C. A warm start begins
/// narrower, as far as its gap warrants.
fn first_width(bracket: &Bracket<'_>) -> Result<(f64, f64), Error> {
    let (problem, loss) = (bracket.objective.problem, bracket.loss);
    let (lower, upper) = loss.interval(1.0);
    let residual = if loss.classifies {
        problem.y[0].abs()
    } else {
        let mut sizes = Vec::from_iter(
            bracket.start.scores.iter().filter(|&&f| f != 0.0).map(|f| (f.abs(), 1.0)),
        );
        let half = sizes.len() as f64 / 2.0;
        weighted_quantile(&mut sizes, half) / upper.max(-lower)
    };
    let (lengths, n) = (&problem.design.lengths()[1..], problem.y.len() as f64);
    let stiffness = bracket.objective.penalties.ridge().map_or(0.0, |c| {
        STIFFNESS * vector::dot(lengths, lengths) / n * (problem.design.total / n) / c
    });
    let stiffness = if residual > 0.0 { stiffness.min(residual / NARROWEST) } else { stiffness };
    let width = residual.max(stiffness).max(f64::MIN_POSITIVE.sqrt());
    let least = NARROWEST * if residual > 0.0 { residual } else { width };
    if width.is_finite() { Ok((width * bracket.gap().sqrt(), least)) } else { Err(Error::Overflow) }
}
