//! Methods that choose a direction and search along it.

use dualfit_matrix::{Mat, factor::Cholesky};

use super::{Curvature, Descent, Differentiable, Error, Iterate, Minimum, Point};
use crate::{Fit, Status};

/// The steps that L-BFGS remembers. More cost time and seldom save iterations.
const MEMORY: usize = 10;
/// After this many iterations with no new low in value or gradient, only rounding moves the point.
const PATIENCE: usize = 20;

impl Descent {
    /// Gradient descent. Its line search starts from the inverse curvature along the last step.
    pub fn gradient(&self, f: &dyn Differentiable, start: &[f64]) -> Result<Fit<Minimum>, Error> {
        self.quasi_newton(f, start, 0, |curvature, at| curvature.direction(&at.gradient))
    }

    /// Limited-memory BFGS.
    pub fn lbfgs(&self, f: &dyn Differentiable, start: &[f64]) -> Result<Fit<Minimum>, Error> {
        self.quasi_newton(f, start, MEMORY, |curvature, at| curvature.direction(&at.gradient))
    }

    /// Newton's method with a line search. A Hessian that is not positive definite is damped.
    pub fn newton(&self, f: &dyn Differentiable, start: &[f64]) -> Result<Fit<Minimum>, Error> {
        let n = start.len();
        if n.saturating_mul(n).saturating_mul(2 * size_of::<f64>()) > self.control.memory {
            return Err(Error::Memory(n));
        }
        self.descend(f, start, |point| {
            let mut direction: Vec<f64> = point.gradient.iter().map(|g| -g).collect();
            damped_cholesky(&f.hessian(&point.x))?.solve(&mut direction);
            point.search(|x, gradient| f.evaluate(x, gradient), &direction)
        })
    }

    /// L-BFGS that remembers `memory` steps, from which the caller makes each `direction`, as with
    /// [`Curvature::preconditioned`]. If that fails to descend, it is asked again with no steps.
    pub fn quasi_newton(
        &self,
        f: &dyn Differentiable,
        start: &[f64],
        memory: usize,
        mut direction: impl FnMut(&Curvature, &Point) -> Vec<f64>,
    ) -> Result<Fit<Minimum>, Error> {
        let mut curvature = Curvature::new(memory);
        self.descend(f, start, |point| {
            loop {
                let direction = direction(&curvature, point);
                if let Some(next) = point.search(|x, gradient| f.evaluate(x, gradient), &direction)
                {
                    curvature.learn(point, &next);
                    return Some(next);
                } else if !curvature.forget() {
                    return None;
                }
            }
        })
    }

    fn descend(
        &self,
        f: &dyn Differentiable,
        start: &[f64],
        mut step: impl FnMut(&Point) -> Option<Point>,
    ) -> Result<Fit<Minimum>, Error> {
        let mut point = Point::new(|x, gradient| f.evaluate(x, gradient), start.to_vec());
        let mut run = self.begin(&point)?;
        let (mut lowest, mut idle) = (Iterate::from(&point), 0);
        let status = loop {
            let now = Iterate::from(&point);
            if let Some(status) = run.record(now) {
                break status;
            }
            let improved = now.value < lowest.value || now.stationarity < lowest.stationarity;
            idle = if improved { 0 } else { idle + 1 };
            lowest.value = lowest.value.min(now.value);
            lowest.stationarity = lowest.stationarity.min(now.stationarity);
            match (idle < PATIENCE).then(|| step(&point)).flatten() {
                Some(next) => point = next,
                None => break Status::PrecisionLimit,
            }
        };
        let last = Iterate::from(&point);
        Ok(run.finish(point.x, last, status))
    }
}

/// The Cholesky factor of H + τ diag|H| for the first τ among 0, 1e-14, 1e-12, … that has one: a
/// positive definite stand-in for a Hessian, whatever the units of its variables. It reads the
/// lower triangle, and gives `None` if that is not finite.
pub fn damped_cholesky(hessian: &Mat<f64>) -> Option<Cholesky> {
    /// Just above the rounding errors of a factorisation.
    const LEAST: f64 = 1e-14;
    /// Enough hundredfold increases to outweigh any finite entries off the diagonal in practice.
    const TRIES: i32 = 20;
    let dampings = (0..TRIES).map(|k| LEAST * 100f64.powi(k));
    std::iter::once(0.0).chain(dampings).find_map(|damping| {
        let mut damped = hessian.clone();
        for j in 0..damped.ncols() {
            let entry = &mut damped[(j, j)];
            // A variable without curvature has no unit of its own.
            *entry = if *entry == 0.0 { damping.max(1.0) } else { *entry + damping * entry.abs() };
        }
        Cholesky::new(damped).ok()
    })
}
