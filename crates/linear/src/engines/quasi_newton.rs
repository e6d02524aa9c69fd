//! L-BFGS that corrects an estimate of the Hessian, and is Newton's method when that estimate is
//! exact and fresh.

use dualfit_matrix::vector::{self, dot};
use dualfit_opt_core::descent::{Curvature, Point};

use super::preconditioner::Preconditioner;
use crate::Error;
use crate::evaluation::Evaluation;
use crate::objective::Objective;

pub(super) struct QuasiNewton {
    curvature: Curvature,
    last: Option<Point>,
    /// What each step has promised.
    promises: Vec<f64>,
}

impl QuasiNewton {
    pub fn new(objective: &Objective<'_>) -> Self {
        // It remembers as many steps as cost a small part of a pass over the data.
        let design = objective.problem.design;
        let memory = (design.view().stored() / (4 * design.variables(1))).clamp(5, 30);
        Self { curvature: Curvature::new(memory), last: None, promises: Vec::new() }
    }

    /// The minimum of the model at a point.
    pub fn target(
        &mut self,
        objective: &Objective<'_>,
        preconditioner: &mut Preconditioner,
        at: &Evaluation,
    ) -> Result<Vec<f64>, Error> {
        let penalties = &objective.penalties;
        let slope = |(e, (&w, &g)): (usize, (&f64, &f64))| g + penalties.of(e).subgradient(w, -g);
        let gradient = at.point.iter().zip(&at.gradient).enumerate().map(slope).collect();
        let here = Point { x: at.point.clone(), value: at.loss, gradient };
        if preconditioner.update(objective, at, self.remaining(objective.control.gap * at.loss))? {
            self.curvature.forget();
        } else if let Some(last) = &self.last {
            self.curvature.learn(last, &here);
        }
        let solved = |g: &[f64]| {
            let mut solved = g.to_vec();
            preconditioner.solve(penalties, &mut solved);
            solved
        };
        // A rough estimate is sized by the curvature along the last step, or else along its own.
        let scale = match self.curvature.last() {
            _ if !preconditioner.is_rough() => 1.0,
            Some((y, sy)) => sy / dot(y, &solved(y)),
            None => {
                let step = solved(&here.gradient);
                let own: f64 =
                    step.iter().enumerate().map(|(e, step)| penalties.of(e).l2 * step * step).sum();
                dot(&step, &here.gradient)
                    / (own + dot(&step, &objective.hessian(&at.scores).product(&step, &mut [])))
            }
        };
        let direction = self.curvature.preconditioned(&here.gradient, |q| {
            preconditioner.solve(penalties, q);
            q.iter_mut().for_each(|q| *q *= if scale.is_finite() { scale } else { 0.0 });
        });
        self.promises.push(-dot(&direction, &here.gradient));
        self.last = Some(here);
        Ok(vector::plus(direction, at.point.clone()))
    }

    /// The iterations that it takes to bring the promises down to `enough`, at the pace of the last few.
    fn remaining(&self, enough: f64) -> f64 {
        const SPAN: usize = 5;
        /// A gap is about this much more than the promise of the next step.
        const MARGIN: f64 = 100.0;
        match *self.promises {
            [.., now] if self.promises.len() > SPAN && MARGIN * now > enough => {
                let pace = (self.promises[self.promises.len() - 1 - SPAN] / now).ln() / SPAN as f64;
                if pace > 0.0 { (MARGIN * now / enough).ln() / pace } else { f64::INFINITY }
            }
            _ => f64::INFINITY,
        }
    }
}
