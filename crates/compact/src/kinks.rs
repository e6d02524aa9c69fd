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
        terms(self.loss, y, &self.costs, scores, &self.shares)
    }

    /// Runs a round from the `scores` of all rows towards a gap of `allowed`, and brings them up to
    /// date. If that needs no further round, it goes on until the gradient's part is at most `level`.
    pub fn run(
        &mut self,
        newton: &mut Newton<'_>,
        scores: &mut Vec<f64>,
        [allowed, level]: [f64; 2],
    ) -> Result<()> {
        let (problem, loss, width, first) =
            (newton.problem, self.loss, self.width, newton.iterations);
        let [losses, before] = self.terms(&problem.y, scores);
        let value = losses + newton.penalty();
        // A row on its kink pays C times the rounding that puts it on the wrong side. Where its
        // multiplier is far below C, it is much cheaper to aim just past the kink.
        let past = CLEARANCE * allowed / vector::norm_one(&self.theta).max(allowed / width);
        let aim = |(y, &u): (&f64, &f64)| {
            y + width * u + if u != 0.0 && u.abs() < 0.5 { past.copysign(u) } else { 0.0 }
        };
        let aims = izip!(&problem.y, &self.shares).map(aim).collect_vec();
        let all = Zones { loss, width, y: problem.y.clone(), costs: self.costs.clone(), aims };
        let opening = all.respond(scores).theta;
        newton.shift(&problem.rows, &self.theta, &opening)?;
        newton.forget();

        let is_near = |&i: &usize| {
            let share = |by: f64| loss.multiplier(all.y[i], all.aims[i] - scores[i] + by, width);
            let reach = (REACH * self.moves[i] + width).min(f64::MAX);
            share(-reach) != share(reach)
        };
        let near = (0..scores.len()).filter(is_near).collect_vec();
        let [y, costs, aims, own, centre] = [&all.y, &all.costs, &all.aims, &*scores, &self.shares]
            .map(|values| vector::gather(values, &near));
        let (zones, rows) =
            (Zones { loss, width, y, costs, aims }, vector::gather(&problem.rows, &near));
        let respond = |scores: &[f64]| zones.respond(scores);
        let mut active =
            Active { rows: &rows, response: respond(&own), scores: own, respond: &respond };
        while newton.iterations < first + MOST_STEPS {
            let Some(step) = newton.step(&mut active)? else { break };
            let shares = zones.shares(&active.response.theta);
            let [_, of_rows] = terms(loss, &zones.y, &zones.costs, &active.scores, &shares);
            let moved =
                izip!(&zones.costs, shares, &centre).map(|(c, u, old)| c * (u - old).powi(2));
            let is_done = if of_rows <= allowed / 2.0 {
                newton.gap() <= level || step.gain <= f64::EPSILON.powi(2) * value
            } else {
                step.length >= FULL_STEP && step.gain <= INEXACT * 0.5 * width * moved.sum::<f64>()
            };
            if newton.show(value, before.max(of_rows)) || is_done {
                break;
            }
        }

        self.theta = opening;
        izip!(near, active.response.theta).for_each(|(i, theta)| self.theta[i] = theta);
        // With all rows taking part, their scores are known.
        let new = match rows.len() == scores.len() || newton.stopped.is_some() {
            true if rows.len() < scores.len() => return Ok(()),
            true => active.scores,
            false => {
                problem.factor.scores(&problem.rows, &newton.point, &newton.control.monitor())?
            }
        };
        self.moves = izip!(&new, &*scores).map(|(new, old)| (new - old).abs()).collect();
        (self.shares, *scores) = (all.shares(&self.theta), new);
        if self.terms(&problem.y, scores)[1] > allowed / 2.0 {
            let steps = (newton.iterations - first).max(1) as f64;
            self.width = (width * (NARROWING.0 * steps).min(NARROWING.1)).max(self.narrowest);
        }
        Ok(())
    }
}

/// The smoothed losses of some rows. Each is least at its aim, and curves over `width`.
struct Zones {
    loss: Kinked,
    width: f64,
    y: Vec<f64>,
    costs: Vec<f64>,
    aims: Vec<f64>,
}

impl Zones {
    fn respond(&self, scores: &[f64]) -> Response {
        let Self { loss, width, y, costs, aims } = self;
        let (mut theta, mut curvatures) = (vec![0.0; y.len()], vec![0.0; y.len()]);
        vectorised!(for (theta, h, &y, c, aim, f) in
            izip!(&mut theta, &mut curvatures, y, costs, aims, scores)
        {
            let share = loss.multiplier(y, aim - f, *width);
            (*theta, *h) =
                (c * share, if loss.room(y, share) > 0.0 { c * width.recip() } else { 0.0 });
        });
        Response { theta, curvatures }
    }

    fn shares(&self, theta: &[f64]) -> Vec<f64> {
        izip!(theta, &self.costs).map(|(theta, c)| theta / c).collect()
    }
}

fn terms(loss: Kinked, y: &[f64], costs: &[f64], scores: &[f64], shares: &[f64]) -> [f64; 2] {
    izip!(y, costs, scores, shares).fold([0.0; 2], |[value, gap], (&y, c, f, &u)| {
        [value + c * loss.gap(y, y - f, 0.0), gap + c * loss.gap(y, y - f, u)]
    })
}
