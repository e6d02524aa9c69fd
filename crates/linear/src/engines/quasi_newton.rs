//! L-BFGS that corrects an estimate of the Hessian, and is Newton's method when that estimate is
//! exact and fresh.

use dualfit_matrix::vector::{self, dot};
use dualfit_opt_core::descent::{Curvature, Point};

use super::preconditioner::Preconditioner;
use crate::{Error, Evaluation, Objective};

pub(super) struct QuasiNewton {
    curvature: Curvature,
    last: Option<Point>,
    /// What each step has promised.
    promises: Vec<f64>,
}

impl QuasiNewton {
    pub fn new(Objective { design, .. }: &Objective<'_>) -> Self {
        // It remembers as many steps as cost a small part of a pass over the data.
        let memory = (design.view().stored() / (4 * design.variables(1))).clamp(5, 30);
        Self { curvature: Curvature::new(memory), last: None, promises: Vec::new() }
    }

    /// The minimum of the model at a point.
    pub fn target(
        &mut self,
        objective: &Objective<'_>,
        inverse: &mut Preconditioner,
        at: &Evaluation,
    ) -> Result<Vec<f64>, Error> {
        let penalties = &objective.penalties;
        let gradient = (0..at.point.len()).map(|e| penalties.slack(e, &at.point, &at.gradient));
        let here = Point { x: at.point.to_vec(), value: at.loss, gradient: gradient.collect() };
        if inverse.update(objective, at, self.remaining(objective.control.gap * at.loss))? {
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
                let losses = dot(&v, &objective.hessian(&at.scores).product(&v, &mut []));
                dot(&v, &here.gradient) / (own + losses)
            }
        };
        let scale = if scale.is_finite() { scale } else { 0.0 };
        let direction = self.curvature.preconditioned(&here.gradient, |q| {
            let solved = inverse.solve(penalties, q);
            q.iter_mut().zip(solved).for_each(|(q, solved)| *q = scale * solved);
        });
        self.promises.push(-dot(&direction, &self.last.insert(here).gradient));
        Ok(vector::plus(direction, &*at.point))
    }

    /// The iterations that it takes to bring the promises down to `enough`, at the pace of the last few.
    fn remaining(&self, enough: f64) -> f64 {
        const SPAN: usize = 5;
        /// A gap is about this much more than the promise of the next step.
        const MARGIN: f64 = 100.0;
        match self.promises.last_chunk::<{ SPAN + 1 }>() {
            Some(&[then, .., now]) if then > now && MARGIN * now > enough && now > 0.0 => {
                SPAN as f64 * (MARGIN * now / enough).ln() / (then / now).ln()
            }
            _ => f64::INFINITY,
        }
    }
}
