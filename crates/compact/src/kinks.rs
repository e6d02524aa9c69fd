//! A loss with kinks, as a sequence of smooth ones: the proximal method of multipliers.
//!
//! A round rounds each kink off over a zone of some width h, placed by the row's last multiplier.
//! Only the rows in their zones curve, and only those near them take part in the round's steps.
//! So as the zones narrow, the steps get cheaper.

use dualfit_linear::Kinked;
use dualfit_matrix::{vector, vectorised};
use dualfit_opt_core::weighted_quantile;
use itertools::{Itertools, izip};

use crate::Result;
use crate::newton::{Active, Newton, Response};

/// A round that takes this many steps is going in circles.
const MOST_STEPS: usize = 200;
/// A round may end once a nearly full step gains this share of the proximal term.
const INEXACT: f64 = 0.03;
const FULL_STEP: f64 = 0.7;
/// A round narrows the zones by the first factor for each step that it took, and at least by the second.
const NARROWING: (f64, f64) = (0.08, 0.4);
/// The first width is at least this share of a typical C k(x, x).
const STIFFNESS: f64 = 1e-3;
/// The least width, as a share of a typical residual.
const NARROWEST: f64 = 1e-9;
/// A row takes part if it is within this many of its last moves of its zone, and one width more.
const REACH: f64 = 2.0;
/// A round ends once a score has moved this many times as far as any was expected to.
const LEASH: f64 = 30.0;
/// The share of the gap allowed that may go to keeping rows clear of their kinks.
const CLEARANCE: f64 = 0.02;

pub(crate) struct Rounds {
    loss: Kinked,
    costs: Vec<f64>,
    pub width: f64,
    narrowest: f64,
    /// Each row's multiplier, as a share of its cost.
    pub shares: Vec<f64>,
    /// The θ that Newton's gradient has.
    theta: Vec<f64>,
    /// How far each row's score moved in the last round.
    moves: Vec<f64>,
}

impl Rounds {
    /// Begins at some scores, and from a start's `shares` if it has a known relative gap.
    pub fn new(
        newton: &Newton<'_>,
        loss: Kinked,
        scores: &[f64],
        start: Option<(Vec<f64>, f64)>,
    ) -> Self {
        let (problem, n) = (newton.problem, scores.len());
        let costs = problem.costs();
        let sizes = izip!(&problem.y, scores).map(|(y, f)| ((y - f).abs(), 1.0));
        let mut sizes = sizes.filter(|size| size.0 > 0.0).collect_vec();
        let typical = match (problem.loss, sizes.len() as f64) {
            (crate::Loss::Hinge, _) | (_, 0.0) => 1.0,
            (_, count) => weighted_quantile(&mut sizes, count / 2.0),
        };
        let stiffness =
            izip!(&problem.rows, &costs).map(|(&i, c)| c * problem.factor.points.diagonal(i));
        let width = typical.max(STIFFNESS * stiffness.sum::<f64>() / n as f64);
        let (shares, gap) = start.unwrap_or((vec![0.0; n], 1.0));
        let (narrowest, theta, moves) = (NARROWEST * typical, vec![0.0; n], vec![f64::INFINITY; n]);
        Self {
            loss,
            costs,
            width: (width * gap.sqrt()).max(narrowest),
            narrowest,
            shares,
            theta,
            moves,
        }
    }

    /// The losses at some scores, and the rows' part of the gap.
    pub fn terms(&self, y: &[f64], scores: &[f64]) -> [f64; 2] {
        terms(self.loss, y, &self.costs, izip!(y, scores).map(|(y, f)| y - f), &self.shares)
    }

    /// Runs a round from the `scores` of all rows towards a gap of `allowed`. If that needs no further
    /// round, it goes on until the gradient's part is at most `level`.
    ///
    /// Returns the scores at Newton's new point. If it has none, the round has to be taken back.
    pub fn run(
        &mut self,
        newton: &mut Newton<'_>,
        scores: &[f64],
        [allowed, level]: [f64; 2],
    ) -> Result<Option<Vec<f64>>> {
        let (problem, first) = (newton.problem, newton.iterations);
        let (all, start) = self.zones(&problem.y, scores, allowed);
        let opening = all.respond(&start).theta;
        newton.shift(&problem.rows, &self.theta, &opening)?;
        newton.forget();
        self.theta = opening;
        let (pull, before) = (newton.pull.clone(), all.value(&start) + newton.penalty());

        let reach = |i: usize| (REACH * self.moves[i] + self.width).min(f64::MAX);
        let near = (0..scores.len())
            .filter(|&i| all.share(i, start[i] - reach(i)) != all.share(i, start[i] + reach(i)))
            .collect_vec();
        let (zones, is_whole) = (all.select(&near), near.len() == scores.len());
        // The rows that are left out could be all that keeps the others from running away.
        let leash = if is_whole {
            f64::INFINITY
        } else {
            LEASH * near.iter().map(|&i| reach(i)).fold(0.0, f64::max)
        };
        let [losses, gap] = self.terms(&problem.y, scores);
        let goal = Goal { allowed, level, leash, shown: [losses + newton.penalty(), gap] };
        let (rows, centre) =
            (vector::gather(&problem.rows, &near), vector::gather(&self.shares, &near));
        let (end, theta) =
            zones.descend(newton, &rows, vector::gather(&start, &near), &centre, goal)?;

        let moved = if is_whole {
            vector::plus(vector::minus(&end, &start), scores)
        } else if newton.stopped.is_none() {
            problem.factor.scores(&problem.rows, &newton.point, &newton.control.monitor())?
        } else {
            return Ok(None);
        };
        let moves = vector::minus(&moved, scores);
        let after = all.value(&vector::plus(start, &moves)) + newton.penalty();
        if !is_whole && (after > before + allowed || after.is_nan()) {
            (newton.pull, self.moves) = (pull, vec![f64::INFINITY; scores.len()]);
            return Ok(None);
        }
        izip!(near, theta).for_each(|(i, theta)| self.theta[i] = theta);
        (self.shares, self.moves) =
            (all.shares(&self.theta), moves.into_iter().map(f64::abs).collect());
        if self.terms(&problem.y, &moved)[1] > allowed / 2.0 {
            let steps = (newton.iterations - first).max(1) as f64;
            self.width = (self.width * (NARROWING.0 * steps).min(NARROWING.1)).max(self.narrowest);
        }
        Ok(Some(moved))
    }

    /// The smoothed losses of all rows, and where the `scores` lie in them.
    fn zones(&self, y: &[f64], scores: &[f64], allowed: f64) -> (Zones, Vec<f64>) {
        let Self { loss, width, .. } = *self;
        // A row on its kink pays C times the rounding that puts it on the wrong side. Where its
        // multiplier is far below C, it is much cheaper to aim just past the kink.
        let past = CLEARANCE * allowed / vector::norm_one(&self.theta).max(allowed / width);
        let offset =
            |&u: &f64| width * u + if u != 0.0 && u.abs() < 0.5 { past.copysign(u) } else { 0.0 };
        let offsets = self.shares.iter().map(offset).collect_vec();
        let places = vector::minus(&vector::minus(scores, y), &offsets);
        (Zones { loss, width, y: y.to_vec(), costs: self.costs.clone(), offsets }, places)
    }
}

/// When the steps of a round end.
struct Goal {
    allowed: f64,
    level: f64,
    /// The furthest that a score may move.
    leash: f64,
    /// The objective and the gap that the observer sees meanwhile.
    shown: [f64; 2],
}

/// The smoothed losses of some rows, which curve over `width`. They are functions of a row's place:
/// its score, less its target and its offset. That is small in a zone, and so keeps its digits.
struct Zones {
    loss: Kinked,
    width: f64,
    y: Vec<f64>,
    costs: Vec<f64>,
    offsets: Vec<f64>,
}

impl Zones {
    fn select(&self, rows: &[usize]) -> Self {
        let [y, costs, offsets] =
            [&self.y, &self.costs, &self.offsets].map(|all| vector::gather(all, rows));
        Self { y, costs, offsets, ..*self }
    }

    /// Takes Newton steps from some places, about the shares `centre`. Returns the last places and θ.
    fn descend(
        &self,
        newton: &mut Newton<'_>,
        rows: &[usize],
        start: Vec<f64>,
        centre: &[f64],
        goal: Goal,
    ) -> Result<(Vec<f64>, Vec<f64>)> {
        let (Goal { allowed, level, leash, shown: [value, gap] }, respond) =
            (goal, |places: &[f64]| self.respond(places));
        let mut active =
            Active { rows, response: respond(&start), scores: start.clone(), respond: &respond };
        for _ in 0..MOST_STEPS {
            let Some(step) = newton.step(&mut active)? else { break };
            let shares = self.shares(&active.response.theta);
            let residuals =
                izip!(&active.scores, &self.offsets).map(|(place, offset)| -place - offset);
            let [_, of_rows] = terms(self.loss, &self.y, &self.costs, residuals, &shares);
            let moved = izip!(&self.costs, shares, centre).map(|(c, u, old)| c * (u - old).powi(2));
            let is_done = if of_rows <= allowed / 2.0 {
                newton.gap() <= level || step.gain <= f64::EPSILON.powi(2) * self.width * value
            } else {
                step.length >= FULL_STEP
                    && step.gain <= INEXACT * 0.5 * self.width * moved.sum::<f64>()
            };
            let has_run_away = vector::norm_max(&vector::minus(&active.scores, &start)) > leash;
            if newton.show(value, gap.max(of_rows)) || is_done || has_run_away {
                break;
            }
        }
        Ok((active.scores, active.response.theta))
    }

    /// Row i's multiplier at a place, as a share of its cost.
    fn share(&self, i: usize, place: f64) -> f64 {
        self.loss.multiplier(self.y[i], -place, self.width)
    }

    fn value(&self, places: &[f64]) -> f64 {
        let of = |(i, &place): (usize, &f64)| {
            let (y, u) = (self.y[i], self.share(i, place));
            self.costs[i]
                * (self.loss.gap(y, -place, 0.0)
                    - self.loss.gap(y, -place, u)
                    - 0.5 * self.width * u * u)
        };
        places.iter().enumerate().map(of).sum()
    }

    fn respond(&self, places: &[f64]) -> Response {
        let Self { loss, width, y, costs, .. } = self;
        let (mut theta, mut curvatures) = (vec![0.0; y.len()], vec![0.0; y.len()]);
        vectorised!(for (theta, h, &y, c, place) in
            izip!(&mut theta, &mut curvatures, y, costs, places)
        {
            let share = loss.multiplier(y, -place, *width);
            (*theta, *h) =
                (c * share, if loss.room(y, share) > 0.0 { c * width.recip() } else { 0.0 });
        });
        Response { theta, curvatures }
    }

    fn shares(&self, theta: &[f64]) -> Vec<f64> {
        izip!(theta, &self.costs).map(|(theta, c)| theta / c).collect()
    }
}

fn terms(
    loss: Kinked,
    y: &[f64],
    costs: &[f64],
    residuals: impl Iterator<Item = f64>,
    shares: &[f64],
) -> [f64; 2] {
    izip!(y, costs, residuals, shares).fold([0.0; 2], |[value, gap], (&y, c, r, &u)| {
        [value + c * loss.gap(y, r, 0.0), gap + c * loss.gap(y, r, u)]
    })
}
