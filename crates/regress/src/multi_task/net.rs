//! The penalty on one feature's coefficients.

use dualfit_linear::BlockPenalty;
use dualfit_matrix::vector;

/// ρ‖w‖ + (1 − ρ)‖w‖²/2, for a ρ above 0.
pub(super) struct GroupNet(pub f64);

impl BlockPenalty for GroupNet {
    fn value(&self, w: &[f64]) -> f64 {
        let norm = vector::norm(w);
        norm * (self.0 + (1.0 - self.0) * norm / 2.0)
    }

    fn prox(&self, step: f64, w: &mut [f64]) {
        let share = (1.0 - step * self.0 / vector::norm(w)) / (1.0 + step * (1.0 - self.0));
        w.iter_mut().for_each(|w| *w = if share > 0.0 { share * *w } else { 0.0 });
    }

    fn conjugate(&self, v: &[f64]) -> f64 {
        // Where a feature is just about to enter, the norm's rounding must not pass for a gain.
        let rounding = if self.0 < 1.0 { 16.0 * f64::EPSILON * self.0 } else { 0.0 };
        let excess = vector::norm(v) - self.0;
        if excess > rounding { excess * excess / (2.0 * (1.0 - self.0)) } else { 0.0 }
    }

    fn gauge(&self, v: &[f64]) -> f64 {
        if self.0 == 1.0 { vector::norm(v) } else { 0.0 }
    }

    fn gradient(&self, w: &[f64]) -> Option<Vec<f64>> {
        let norm = vector::norm(w);
        (norm > 0.0).then(|| vector::scaled(self.0 / norm + 1.0 - self.0, w))
    }

    fn curve(&self, w: &[f64], direction: &mut [f64]) {
        let norm = vector::norm(w);
        let (across, along) = (self.0 / norm, vector::dot(w, direction) / norm / norm);
        for (x, w) in direction.iter_mut().zip(w) {
            *x = across * (*x - along * w) + (1.0 - self.0) * *x;
        }
    }
}
