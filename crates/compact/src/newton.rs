//! Newton's method on ‖w‖²/2 plus a smooth loss of each row, with L-BFGS to make up for a Hessian
//! that is only an estimate. A step takes one pass for its scores, and one over the rows whose
//! multipliers have changed.

use dualfit_matrix::vector;
use dualfit_opt_core::descent::{Curvature, Point, root};
use dualfit_opt_core::{Control, Progress, Status};
use itertools::izip;

use crate::hessian::Hessian;
use crate::{Problem, Result};

/// The steps that L-BFGS remembers,
const MEMORY: usize = 30;
/// unless this share of the Hessian's rows has changed.
const RENEWED: f64 = 0.3;
/// A line search ends once the slope is this share of its first,
const LEVEL: f64 = 1e-2;
/// or at this many times the step.
const FURTHEST: f64 = 1e12;

/// What some rows make of their scores.
pub(crate) struct Response {
    /// θ, which is minus the slopes of their weighted losses.
    pub theta: Vec<f64>,
    /// One for each row.
    pub curvatures: Vec<f64>,
}

/// The rows that take part in a descent. All others keep their multipliers.
pub(crate) struct Active<'a> {
    pub rows: &'a [usize],
    pub scores: Vec<f64>,
    pub response: Response,
    pub respond: &'a dyn Fn(&[f64]) -> Response,
}

/// How far a step went, as a share of Newton's, and about what it gained.
pub(crate) struct Step {
    pub length: f64,
    pub gain: f64,
}

pub(crate) struct Newton<'a> {
    pub problem: &'a Problem<'a>,
    pub control: &'a Control,
    /// The intercept and w of one function after another.
    pub point: Vec<f64>,
    /// [1 Z]ᵀθ.
    pub pull: Vec<f64>,
    pub iterations: usize,
    pub stopped: Option<Status>,
    hessian: Hessian<'a>,
    memory: Curvature,
    /// The largest k(x, x) of a centre.
    diagonal: f64,
}

impl<'a> Newton<'a> {
    /// At a point, where θ is taken to be 0.
    pub fn new(problem: &'a Problem<'a>, point: Vec<f64>, control: &'a Control) -> Self {
        let (factor, pull, memory) =
            (problem.factor, vec![0.0; point.len()], Curvature::new(MEMORY));
        let diagonal =
            factor.centres.iter().map(|&j| factor.points.diagonal(j)).fold(0.0, f64::max);
        let hessian = Hessian::new(factor, problem.intercept);
        Self {
            problem,
            control,
            point,
            pull,
            iterations: 0,
            stopped: None,
            hessian,
            memory,
            diagonal,
        }
    }

    /// ‖w‖²/2.
    pub fn penalty(&self) -> f64 {
        0.5 * self.features(&self.point).map(|w| vector::dot(w, w)).sum::<f64>()
    }

    /// About what the gradient adds to the gap: ½‖w − Zᵀθ‖², once the rows that curve have brought Σθ to 0.
    pub fn gap(&self) -> f64 {
        /// The share of that correction which is taken to be in doubt.
        const DOUBT: f64 = 0.03;
        let (mean, size) = (self.hessian.mean(), self.diagonal.sqrt());
        let of = |g: &[f64]| {
            match &mean {
                Some(mean) => vector::norm(&vector::minus(&g[1..], &vector::scaled(g[0], mean)))
                    .hypot(DOUBT * g[0] * size),
                None => vector::norm(&g[1..]) + g[0].abs() * size,
            }
            .powi(2)
        };
        0.5 * self.here().gradient.chunks(self.problem.factor.order()).map(of).sum::<f64>()
    }

    /// Takes in that the multipliers of some rows have changed.
    pub fn shift(&mut self, rows: &[usize], old: &[f64], new: &[f64]) -> Result<()> {
        let Problem { factor, outputs, .. } = *self.problem;
        let change =
            factor.pull(rows, &vector::minus(new, old), outputs, &self.control.monitor())?;
        vector::axpy(1.0, &change, &mut self.pull);
        Ok(())
    }

    /// Forgets the steps so far, since the loss has changed.
    pub fn forget(&mut self) {
        self.memory.forget();
    }

    /// Shows the observer an objective and a gap, and says whether there is a reason to stop.
    pub fn show(&mut self, value: f64, gap: f64) -> bool {
        let (primal, relative_gap) =
            (self.problem.at.strength * value, Some((gap / value).min(1.0)));
        let progress = Progress { iteration: self.iterations, primal, relative_gap };
        self.stopped = self.stopped.or_else(|| self.control.interrupt(progress));
        self.stopped.is_some()
    }

    /// One step, unless rounding leaves no way down.
    pub fn step(&mut self, active: &mut Active<'_>) -> Result<Option<Step>> {
        let (Problem { factor, outputs: k, .. }, from) = (self.problem, self.here());
        let changed =
            self.hessian.update(active.rows, &active.response.curvatures, self.control)?;
        let is_exact = self.hessian.is_whole() && self.problem.kinked.is_some();
        if changed > if is_exact { 0.0 } else { RENEWED } {
            self.memory.forget();
        }
        let direction = self.memory.preconditioned(&from.gradient, |v| self.hessian.solve(v));
        let first = vector::dot(&from.gradient, &direction);
        if first >= 0.0 || !first.is_finite() {
            return Ok(None);
        }
        let moves = factor.scores(active.rows, &direction, &self.control.monitor())?;
        let own: f64 = self.features(&direction).map(|d| vector::dot(d, d)).sum();
        let mut last = None;
        let slope = |t: f64| {
            let scores = vector::plus(vector::scaled(t, &moves), &active.scores);
            let response = (active.respond)(&scores);
            let change = vector::minus(&response.theta, &active.response.theta);
            let slope = first + t * own - vector::dot(&change, &moves);
            let curved = match k {
                1 => izip!(&response.curvatures, &moves).map(|(h, d)| h * d * d).sum::<f64>() + own,
                // One curvature for all classes is too rough, so the secant stands in for it.
                _ => (slope - first) / t,
            };
            last = Some((t, scores, response));
            (if slope.abs() <= -LEVEL * first { 0.0 } else { slope }, curved)
        };
        root(slope, (1.0, 3.0), (0.0, FURTHEST));
        let Some((length, scores, response)) = last else { return Ok(None) };
        self.shift(active.rows, &active.response.theta, &response.theta)?;
        (active.scores, active.response) = (scores, response);
        vector::axpy(length, &direction, &mut self.point);
        self.memory.learn(&from, &self.here());
        self.iterations += 1;
        Ok((self.point != from.x).then_some(Step { length, gain: -0.5 * length * first }))
    }

    fn here(&self) -> Point {
        let mut gradient = vector::minus(&self.point, &self.pull);
        for e in (0..gradient.len()).step_by(self.problem.factor.order()) {
            gradient[e] = if self.problem.intercept { -self.pull[e] } else { 0.0 };
        }
        Point { x: self.point.clone(), value: 0.0, gradient }
    }

    fn features<'v>(&self, point: &'v [f64]) -> impl Iterator<Item = &'v [f64]> {
        point.chunks(self.problem.factor.order()).map(|own| &own[1..])
    }
}
