//! Penalties on a group of coefficients.

use dualfit_matrix::vector;

/// A convex penalty φ on the coefficients of a group. It is 0 at 0, and blind to their signs.
///
/// Three methods are enough for a solver and a gap. The others make it faster.
pub trait BlockPenalty: Send + Sync {
    /// φ(w).
    fn value(&self, w: &[f64]) -> f64;

    /// Replaces w by the u that minimises ‖u − w‖²/2 + step · φ(u).
    fn prox(&self, step: f64, w: &mut [f64]);

    /// φ*(v), the supremum of vᵀw − φ(w), which may be infinite.
    fn conjugate(&self, v: &[f64]) -> f64;

    /// The least t for which φ* is finite at v/t. For a norm this is the dual norm of v. The
    /// default is for a φ* that is finite everywhere.
    fn gauge(&self, _v: &[f64]) -> f64 {
        0.0
    }

    /// The gradient, where φ is twice differentiable. Newton steps then move the group too.
    fn gradient(&self, _w: &[f64]) -> Option<Vec<f64>> {
        None
    }

    /// Replaces `direction` by its product with the Hessian, where there is a gradient.
    fn curve(&self, _w: &[f64], direction: &mut [f64]) {
        direction.fill(0.0);
    }
}

/// ‖w‖₂.
pub(super) struct Norm;

impl BlockPenalty for Norm {
    fn value(&self, w: &[f64]) -> f64 {
        vector::norm(w)
    }

    fn prox(&self, step: f64, w: &mut [f64]) {
        let share = 1.0 - step / vector::norm(w);
        w.iter_mut().for_each(|w| *w = if share > 0.0 { share * *w } else { 0.0 });
    }

    fn conjugate(&self, v: &[f64]) -> f64 {
        if self.gauge(v) <= 1.0 { 0.0 } else { f64::INFINITY }
    }

    fn gauge(&self, v: &[f64]) -> f64 {
        vector::norm(v)
    }

    fn gradient(&self, w: &[f64]) -> Option<Vec<f64>> {
        let norm = vector::norm(w);
        (norm > 0.0).then(|| w.iter().map(|w| w / norm).collect())
    }

    fn curve(&self, w: &[f64], direction: &mut [f64]) {
        let norm = vector::norm(w);
        vector::axpy(-vector::dot(w, direction) / norm / norm, w, direction);
        direction.iter_mut().for_each(|x| *x /= norm);
    }
}
