//! L-BFGS that corrects an estimate of the Hessian, and is Newton's method when that estimate is
//! exact and fresh.

use dualfit_matrix::vector::{self, dot};
use dualfit_opt_core::descent::{Curvature, Point};

use super::preconditioner::Preconditioner;
use crate::{Evaluation, Objective, Result};

pub(super) struct QuasiNewton {
    curvature: Curvature,
    last: Option<Point>,
}

impl QuasiNewton {
    pub fn new(Objective { design, .. }: &Objective<'_>) -> Self {
        // It remembers as many steps as cost a small part of a pass over the data.
        let memory = (design.stored() / (4 * design.variables(1))).clamp(5, 30);
        Self { curvature: Curvature::new(memory), last: None }
    }

    /// The minimum of the model at a point.
    pub fn target(
        &mut self,
        objective: &Objective<'_>,
        inverse: &mut Preconditioner,
        at: &Evaluation,
    ) -> Result<Vec<f64>> {
        let penalties = &objective.penalties;
        let gradient = (0..at.point.len()).map(|e| penalties.slack(e, &at.point, &at.gradient));
        let here = Point { x: at.point.to_vec(), value: at.loss, gradient: gradient.collect() };
        if inverse.update(objective, at)? {
            self.curvature.forget();
        } else if let Some(last) = &self.last {
            self.curvature.learn(last, &here);
        }
        // A rough estimate is sized by the curvature along the last step, or else along its own.
        let scale = match self.curvature.last() {
            _ if !inverse.is_rough() => 1.0,
            Some((y, sy)) => sy / dot(y, &inverse.solve(penalties, y)),
            None => {
                let v = inverse.solve(penalties, &here.gradient);
                let own: f64 = (0..v.len()).map(|e| penalties.of(e).l2 * v[e] * v[e]).sum();
                let losses = dot(&v, &objective.hessian(at).product(&v, &mut []));
                dot(&v, &here.gradient) / (own + losses)
            }
        };
        let scale = if scale.is_finite() { scale } else { 0.0 };
        let direction = self.curvature.preconditioned(&here.gradient, |q| {
            let solved = inverse.solve(penalties, q);
            q.iter_mut().zip(solved).for_each(|(q, solved)| *q = scale * solved);
        });
        self.last = Some(here);
        Ok(vector::plus(direction, &*at.point))
    }
}
