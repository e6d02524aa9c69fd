//! The rows' side of a dual point. A block of a cluster makes its own from the same steps.

use dualfit_matrix::compensated::Sum;
use dualfit_matrix::{vector, zeroed};
use itertools::izip;

use crate::cluster::{Answer, SlopesTask, Task};
use crate::loss::clip;
use crate::{Evaluation, Hessian, Kinked, Objective, Problem};

/// −θ.
pub(crate) struct Slopes<'a> {
    pub(super) problem: &'a Problem<'a>,
    pub(super) at: &'a Evaluation,
    /// The metric in which they are moved.
    pub(super) hessian: Hessian<'a>,
    pub(super) values: Vec<f64>,
    /// The steps along which they have been.
    steps: Vec<Vec<f64>>,
}

impl<'a> Slopes<'a> {
    /// Those of the losses.
    pub fn new(objective: &'a Objective<'a>, at: &'a Evaluation) -> Self {
        let (problem, hessian) = (objective.problem, objective.hessian(at));
        Self { problem, at, hessian, values: problem.slopes(&at.scores), steps: Vec::new() }
    }

    /// Those of a model's own multipliers, and how far they were outside their box.
    pub(super) fn given(
        objective: &'a Objective<'a>,
        at: &'a Evaluation,
        loss: Kinked,
        multipliers: &[f64],
    ) -> (Self, f64) {
        let (values, hessian, violation) = boxed(objective, loss, multipliers);
        (Self { problem: objective.problem, at, hessian, values, steps: Vec::new() }, violation)
    }

    /// A cluster's answer, if that is where the rows are.
    pub(super) fn ask(&self, task: impl FnOnce() -> SlopesTask) -> Option<Answer> {
        let remote = self.problem.design.remote.as_ref()?;
        Some(remote.ask(Task::Slopes {
            at: self.at.into(),
            steps: self.steps.clone(),
            task: task(),
        }))
    }

    /// Their norm, and the largest curvature.
    pub fn sizes(&self) -> [f64; 2] {
        match self.ask(|| SlopesTask::Sizes) {
            Some(answer) => [answer.values()[0].sqrt(), answer.maxima[0]],
            None => {
                [self.problem.design.norm(&self.values), vector::norm_max(&self.hessian.curvatures)]
            }
        }
    }

    /// Moves them to first order along a step. Gives the change in [1 X]ᵀ of them, and the norms of
    /// their own change and of what they become.
    pub fn advance(&mut self, step: &[f64]) -> (Vec<f64>, [f64; 2]) {
        let answer = self.ask(|| SlopesTask::Advance(step.into()));
        self.steps.push(step.into());
        if let Some(answer) = answer {
            return (answer.values().split_off(2), answer.first().map(f64::sqrt));
        }
        let mut moves = zeroed(self.values.len());
        let change = self.hessian.product(step, &mut moves);
        vector::axpy(1.0, &moves, &mut self.values);
        (change, [&moves, &self.values].map(|own| self.problem.design.norm(own)))
    }

    /// [1 X]ᵀ of them, in doubled precision.
    pub fn pull_back(&self) -> Vec<Sum> {
        let remote = self.ask(|| SlopesTask::PullBack);
        remote.map_or_else(|| self.problem.design.precise_sums(&self.values), Answer::into_sums)
    }

    /// Whether the steps have taken half of some slope that falls to 0 as its score recedes.
    pub fn has_halved(&self) -> bool {
        if let Some(answer) = self.ask(|| SlopesTask::Halved) {
            return answer.maxima[0] > 0.0;
        }
        let (problem, k) = (self.problem, self.problem.outputs);
        izip!(0.., problem.slopes(&self.at.scores), &self.values).any(|(e, was, is)| {
            2.0 * is * was < was * was && problem.recession(e / k, e % k) != 0.0
        })
    }
}

/// Minus some multipliers, shrunk until they are in their box; the room that each has there, which is
/// the metric of their repair; and how far outside they were.
fn boxed<'a>(
    objective: &Objective<'a>,
    loss: Kinked,
    beta: &[f64],
) -> (Vec<f64>, Hessian<'a>, f64) {
    /// A multiplier this near to a bound, as a share of itself, is on it but for rounding.
    const ON_BOUND: f64 = 1e-12;
    let rows = || izip!(beta, &*objective.problem.y, &objective.design.weights);
    let inside = |beta: f64, y: f64, s: f64| clip(beta, loss.bounds(y, s).0, loss.bounds(y, s).1);
    let (mut share, mut violation) = (1.0_f64, 0.0_f64);
    for (beta, inside) in rows().map(|(&beta, &y, &s)| (beta, inside(beta, y, s))) {
        if (beta - inside).abs() > 2.0 * f64::EPSILON * inside.abs() {
            violation = violation.max((beta - inside).abs());
            share = if inside == 0.0 { share } else { share.min(inside / beta) };
        }
    }
    let row = |(&beta, &y, &s): (&f64, &f64, &f64)| {
        let beta = inside(share * beta, y, s);
        let room = Some(s * loss.room(y, beta / s)).filter(|room| room.is_finite()).unwrap_or(s);
        (0.0 - beta, if room > ON_BOUND * beta.abs() { room } else { 0.0 })
    };
    let (slopes, rooms): (_, Vec<_>) = rows().map(row).unzip();
    (slopes, objective.curved(rooms), violation)
}
