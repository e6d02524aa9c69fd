//! A problem at one tradeoff, in the units that engines and certificates work in: Σ sᵢℓᵢ + λ·g(w).

use dualfit_matrix::Monitor;

use crate::normal::Normal;
use crate::{Control, Design, Evaluation, Penalties, Problem, Result, Tradeoff};

pub(crate) struct Objective<'a> {
    pub problem: &'a Problem<'a>,
    pub design: &'a Design<'a>,
    pub penalties: Penalties,
    /// The caller's objective over this one.
    pub unit: f64,
    pub control: Control,
    pub monitor: Monitor,
    /// The Gram matrix of squares, once that has been made.
    pub normal: Option<Normal>,
}

impl<'a> Objective<'a> {
    pub fn new(problem: &'a Problem<'a>, at: Tradeoff, control: &Control) -> Result<Self> {
        let (design, control) = (&*problem.design, control.start()?);
        let (penalties, monitor) = (Penalties::new(problem).at(at.ratio()?), control.monitor());
        Ok(Self { problem, design, penalties, unit: at.cost, control, monitor, normal: None })
    }

    /// The losses at a point, in the quickest way.
    pub fn evaluate(&self, point: Vec<f64>) -> Evaluation {
        match &self.normal {
            Some(normal) => normal.evaluate(point.into()),
            None => self.problem.evaluate(point.into()),
        }
    }

    /// Whether it is the squares of several targets that nothing joins, each with a linear system.
    pub fn is_separable(&self) -> bool {
        !self.problem.tasks.is_empty() && self.penalties.is_quadratic()
    }

    pub fn value(&self, at: &Evaluation) -> f64 {
        at.loss + self.penalties.value(&at.point)
    }

    /// The nearest point that keeps the bounds.
    pub fn feasible(&self, mut point: Vec<f64>) -> Vec<f64> {
        let bounded = if self.penalties.is_bounded { point.len() } else { self.problem.outputs };
        (0..bounded).for_each(|e| point[e] = self.penalties.of(e).clamp(point[e]));
        self.penalties.balance(&mut point);
        point
    }

    /// The point of the baseline, or as near to it as the bounds allow.
    pub fn origin(&self) -> Vec<f64> {
        let mut point = self.problem.baseline().intercepts.clone();
        point.resize(self.design.variables(self.problem.outputs), 0.0);
        self.feasible(point)
    }
}
