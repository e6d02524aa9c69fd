//! Methods for functions with kinks.

use dualfit_matrix::vector::{axpy, dot, norm, norm_max};

use super::line_search::ROUNDING;
use super::{Descent, Differentiable, Error, Iterate, Minimum, Point, non_negative};
use crate::{Fit, Status};

/// A convex term r whose proximal map is cheap, such as a norm or a constraint.
pub trait Proximal {
    /// r(x); infinity where a constraint is broken.
    fn value(&self, x: &[f64]) -> f64;

    /// x ← argmin over z of r(z) + ‖z − x‖²/(2 · step).
    fn prox(&self, step: f64, x: &mut [f64]);
}

impl Descent {
    /// Subgradient descent, with a step of length `first_step`/√k at iteration k.
    ///
    /// A step need not descend, so the best point seen is returned. Subgradients need not shrink
    /// either: at a kink the usual end is [`Status::IterationLimit`].
    pub fn subgradient(
        &self,
        f: &dyn Differentiable,
        start: &[f64],
        first_step: f64,
    ) -> Result<Fit<Minimum>, Error> {
        non_negative("first step", first_step)?;
        let at = |x| Point::new(|x, gradient| f.evaluate(x, gradient), x);
        let mut point = at(start.to_vec());
        let (mut run, mut best) = (self.begin(&point)?, point.clone());
        let status = loop {
            let stop = run.record(Iterate::from(&point));
            if point.value < best.value || stop == Some(Status::Stationary) {
                best = point.clone();
            }
            if let Some(status) = stop {
                break status;
            }
            let length = first_step / (run.history.len() as f64).sqrt();
            axpy(-length / norm(&point.gradient), &point.gradient, &mut point.x);
            point = at(point.x);
            if !(point.value.is_finite() && norm(&point.gradient).is_finite()) {
                break Status::PrecisionLimit;
            }
        };
        let last = Iterate::from(&best);
        Ok(run.finish(best.x, last, status))
    }

    /// Proximal gradient descent on f + r, with backtracking.
    pub fn ista(
        &self,
        f: &dyn Differentiable,
        r: &dyn Proximal,
        start: &[f64],
    ) -> Result<Fit<Minimum>, Error> {
        self.proximal_gradient(f, r, start, false)
    }

    /// [`ista`](Self::ista) with momentum (Beck and Teboulle), which restarts when it points uphill
    /// (O'Donoghue and Candès).
    pub fn fista(
        &self,
        f: &dyn Differentiable,
        r: &dyn Proximal,
        start: &[f64],
    ) -> Result<Fit<Minimum>, Error> {
        self.proximal_gradient(f, r, start, true)
    }

    fn proximal_gradient(
        &self,
        f: &dyn Differentiable,
        r: &dyn Proximal,
        start: &[f64],
        accelerated: bool,
    ) -> Result<Fit<Minimum>, Error> {
        /// The step grows a little each time, to follow curvature that falls.
        const GROWTH: f64 = 1.1;
        let at = |x| Point::new(|x, gradient| f.evaluate(x, gradient), x);
        let mut point = at(start.to_vec());
        let mut run = self.begin(&point)?;
        // No subgradient of r is known before its first proximal step.
        let mut now = Iterate { value: point.value + r.value(start), stationarity: f64::INFINITY };
        let mut step = norm(&point.gradient).recip().min(1.0 / f64::EPSILON);
        let (mut ahead, mut t) = (point.clone(), 1.0_f64);
        let status = loop {
            if let Some(status) = run.record(now) {
                break status;
            }
            step *= GROWTH;
            let Some((next, subgradient)) = proximal_step(&at, r, &ahead, &mut step) else {
                break Status::PrecisionLimit;
            };
            now = Iterate {
                value: next.value + r.value(&next.x),
                stationarity: norm_max(&subgradient),
            };
            let mut moved = next.x.clone();
            axpy(-1.0, &point.x, &mut moved);
            let downhill = dot(&moved, &next.x) >= dot(&moved, &ahead.x);
            let next_t = 0.5 + (0.25 + t * t).sqrt();
            let carried = (accelerated && downhill).then(|| {
                let mut x = next.x.clone();
                axpy((t - 1.0) / next_t, &moved, &mut x);
                at(x)
            });
            (ahead, t) = match carried.filter(|point| point.value.is_finite()) {
                Some(carried) => (carried, next_t),
                None => (next.clone(), 1.0),
            };
            point = next;
        };
        Ok(run.finish(point.x, now, status))
    }
}

/// Halves `step` until the quadratic model of f at `from` lies above f at the proximal point.
/// Returns that point, and a subgradient of f + r there.
fn proximal_step(
    at: &dyn Fn(Vec<f64>) -> Point,
    r: &dyn Proximal,
    from: &Point,
    step: &mut f64,
) -> Option<(Point, Vec<f64>)> {
    while step.is_normal() {
        let mut plain = from.x.clone();
        axpy(-*step, &from.gradient, &mut plain);
        let mut x = plain.clone();
        r.prox(*step, &mut x);
        let to = at(x);
        let s: Vec<f64> = to.x.iter().zip(&from.x).map(|(a, b)| a - b).collect();
        let rise = to.value - from.value;
        // Where the values' difference is rounding, the slopes' trapezoid stands in for it.
        let bend = if rise.abs() <= ROUNDING.sqrt() * from.value.abs() {
            0.5 * (dot(&to.gradient, &s) - dot(&from.gradient, &s))
        } else {
            rise - dot(&from.gradient, &s)
        };
        if bend.is_finite() && bend <= dot(&s, &s) / (2.0 * *step) {
            let entry = |j: usize| to.gradient[j] + (plain[j] - to.x[j]) / *step;
            let subgradient = (0..s.len()).map(entry).collect();
            return Some((to, subgradient));
        }
        *step /= 2.0;
    }
    None
}
