use std::collections::VecDeque;

use dualfit_matrix::vector::{axpy, dot, minus, norm};

use super::Point;

/// L-BFGS's model of the inverse Hessian: the last few steps s, and the changes y that they made in
/// the gradient (Nocedal and Wright, *Numerical Optimization*, algorithm 7.4).
///
/// With [`Point::search`] it makes an L-BFGS whose loop and stopping rule are the caller's:
///
/// ```
/// use dualfit_opt_core::descent::{Curvature, Point};
///
/// let f = |x: &[f64], gradient: &mut [f64]| {
///     gradient[0] = x[0].exp() - 2.0;
///     x[0].exp() - 2.0 * x[0]
/// };
/// let (mut point, mut curvature) = (Point::new(f, vec![0.0]), Curvature::new(5));
/// while point.gradient[0].abs() > 1e-10 {
///     let Some(next) = point.search(f, &curvature.direction(&point.gradient)) else { break };
///     curvature.learn(&point, &next);
///     point = next;
/// }
/// assert!((point.x[0] - 2f64.ln()).abs() < 1e-9);
/// ```
#[derive(Debug, Clone)]
pub struct Curvature {
    capacity: usize,
    pairs: VecDeque<Pair>,
    /// sᵀy/yᵀy of the last step: the inverse curvature along it.
    scale: Option<f64>,
}

#[derive(Debug, Clone)]
struct Pair {
    s: Vec<f64>,
    y: Vec<f64>,
    sy: f64,
}

impl Curvature {
    /// Remembers up to `capacity` steps. With none, the direction is that of steepest descent.
    pub fn new(capacity: usize) -> Self {
        Self { capacity, pairs: VecDeque::new(), scale: None }
    }

    /// Takes in a step, unless the function did not curve upward along it.
    pub fn learn(&mut self, from: &Point, to: &Point) {
        let (s, y) = (minus(&to.x, &from.x), minus(&to.gradient, &from.gradient));
        let sy = dot(&s, &y);
        if sy > 0.0 && sy.is_normal() {
            self.scale = Some(sy / dot(&y, &y));
            self.pairs.push_front(Pair { s, y, sy });
            self.pairs.truncate(self.capacity);
        }
    }

    /// Forgets every step, and says whether there were any.
    pub fn forget(&mut self) -> bool {
        self.pairs.clear();
        self.scale.take().is_some()
    }

    /// The last change in the gradient, y, with sᵀy. An estimate M of the inverse Hessian has the
    /// right size along that step once it is multiplied by sᵀy/yᵀMy.
    pub fn last(&self) -> Option<(&[f64], f64)> {
        self.pairs.front().map(|pair| (pair.y.as_slice(), pair.sy))
    }

    /// The quasi-Newton direction. Before any step is known it has length 1.
    pub fn direction(&self, gradient: &[f64]) -> Vec<f64> {
        let scale = self.scale.unwrap_or_else(|| norm(gradient).recip());
        self.preconditioned(gradient, |q| q.iter_mut().for_each(|q| *q *= scale))
    }

    /// The quasi-Newton direction that corrects the caller's own estimate of the inverse Hessian,
    /// which `solve` applies in place.
    pub fn preconditioned(&self, gradient: &[f64], solve: impl FnOnce(&mut [f64])) -> Vec<f64> {
        let mut q: Vec<f64> = gradient.iter().map(|g| -g).collect();
        let mut shares = Vec::with_capacity(self.pairs.len());
        for Pair { s, y, sy } in &self.pairs {
            let share = dot(s, &q) / sy;
            axpy(-share, y, &mut q);
            shares.push(share);
        }
        solve(&mut q);
        for (Pair { s, y, sy }, share) in self.pairs.iter().zip(shares).rev() {
            axpy(share - dot(y, &q) / sy, s, &mut q);
        }
        q
    }
}
