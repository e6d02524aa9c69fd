//! A problem at one tradeoff, in the units that engines and certificates work in: Σ sᵢℓᵢ + λ·g(w).

use dualfit_matrix::Monitor;
use dualfit_opt_core::Control;

use crate::evaluation::Evaluation;
use crate::normal::Normal;
use crate::penalty::Penalties;
use crate::system::Hessian;
use crate::{Error, Problem, Solution, Tradeoff};

pub(crate) struct Objective<'a> {
    pub problem: &'a Problem<'a>,
    pub penalties: Penalties,
    /// The caller's objective over this one.
    pub unit: f64,
    pub control: &'a Control,
    pub monitor: Monitor,
    /// The Gram matrix of squares, once that has been made.
    pub normal: Option<Normal>,
}

impl<'a> Objective<'a> {
    pub fn of(
        problem: &'a Problem<'a>,
        penalties: Penalties,
        unit: f64,
        control: &'a Control,
    ) -> Self {
        Self { problem, penalties, unit, control, monitor: control.monitor(), normal: None }
    }

    pub fn at(
        problem: &'a Problem<'a>,
        tradeoff: Tradeoff,
        control: &'a Control,
    ) -> Result<Self, Error> {
        Ok(Self::of(problem, problem.penalties(tradeoff)?, tradeoff.cost, control))
    }

    /// The losses at a point, in the quickest way.
    pub fn evaluate(&self, point: Vec<f64>) -> Evaluation {
        match &self.normal {
            Some(normal) => normal.evaluate(point, Vec::new()),
            None => self.problem.evaluate(point, Vec::new()),
        }
    }

    pub fn value(&self, at: &Evaluation) -> f64 {
        at.loss + self.penalties.value(&at.point)
    }

    pub fn hessian(&self, scores: &[f64]) -> Hessian<'a> {
        Hessian {
            whole: self.normal.as_ref().map(|normal| normal.gram.clone()),
            ..self.problem.hessian(scores)
        }
    }

    /// The nearest point that keeps the bounds.
    pub fn feasible(&self, mut point: Vec<f64>) -> Vec<f64> {
        let bounded = if self.penalties.is_bounded { point.len() } else { self.problem.outputs };
        point[..bounded]
            .iter_mut()
            .enumerate()
            .for_each(|(e, w)| *w = self.penalties.of(e).clamp(*w));
        self.penalties.balance(&mut point);
        point
    }

    /// A solution's point and the rest of its intercepts, unless it has another shape.
    pub fn point(&self, solution: &Solution) -> Result<(Vec<f64>, Vec<f64>), Error> {
        let (design, k) = (self.problem.design, self.problem.outputs);
        if solution.intercepts.len() != k
            || solution.coefficients.len() != k * design.given_shape().1
        {
            return Err(Error::Mismatch("it has other numbers of functions or coefficients"));
        } else if !solution.coefficients.iter().chain(&solution.intercepts).all(|w| w.is_finite()) {
            return Err(Error::Overflow);
        }
        Ok(design.point(&solution.coefficients, &solution.intercepts))
    }

    /// A solution's corrections as a step, which is empty if it has none.
    pub fn corrections(&self, solution: &Solution) -> Result<Vec<f64>, Error> {
        match solution.corrections.split_last() {
            None => Ok(Vec::new()),
            Some((&b, w)) => Ok(self.point(&Solution::of(w, b))?.0),
        }
    }
}
