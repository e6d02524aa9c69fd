//! The penalty on one coefficient.

use crate::loss::clip;

/// p(w) = l1·|w| + l2·w²/2, between two bounds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Scalar {
    pub l1: f64,
    pub l2: f64,
    pub lower: f64,
    pub upper: f64,
}

impl Scalar {
    pub const FREE: Self =
        Self { l1: 0.0, l2: 0.0, lower: f64::NEG_INFINITY, upper: f64::INFINITY };
    pub const ZERO: Self = Self { lower: 0.0, upper: 0.0, ..Self::FREE };

    #[inline]
    pub fn is_unpenalised(self) -> bool {
        self.l1 == 0.0 && self.l2 == 0.0
    }

    #[inline]
    pub fn clamp(self, w: f64) -> f64 {
        clip(w, self.lower, self.upper)
    }

    #[inline]
    pub fn value(self, w: f64) -> f64 {
        self.l1 * w.abs() + 0.5 * self.l2 * w * w
    }

    /// p(to) − p(from), which keeps its digits where the two are close.
    #[inline]
    pub fn rise(self, from: f64, to: f64) -> f64 {
        self.l1 * (to.abs() - from.abs()) + self.l2 * (to - from) * 0.5 * (to + from)
    }

    /// The w that minimises curvature·w²/2 − pull·w + p(w). It may be infinite.
    #[inline]
    pub fn minimiser(self, curvature: f64, pull: f64) -> f64 {
        let excess = pull - clip(pull, -self.l1, self.l1);
        self.clamp(if excess == 0.0 { 0.0 } else { excess / (curvature + self.l2) })
    }

    /// The subgradient at w that is nearest to `pull`.
    #[inline]
    pub fn subgradient(self, w: f64, pull: f64) -> f64 {
        let left = self.l2 * w + if w > 0.0 { self.l1 } else { -self.l1 };
        let right = self.l2 * w + if w < 0.0 { -self.l1 } else { self.l1 };
        let left = if w > self.lower { left } else { f64::NEG_INFINITY };
        clip(pull, left, if w < self.upper { right } else { f64::INFINITY })
    }

    /// Whether w is on a kink or a bound.
    #[inline]
    pub fn holds(self, w: f64) -> bool {
        w <= self.lower || w >= self.upper || (w == 0.0 && self.l1 > 0.0)
    }

    /// The ends of the piece on which p has this `slope` at w.
    pub fn piece(self, w: f64, slope: f64) -> (f64, f64) {
        match if w == 0.0 { slope > 0.0 } else { w > 0.0 } {
            _ if self.l1 == 0.0 => (self.lower, self.upper),
            true => (self.lower.max(0.0), self.upper),
            false => (self.lower, self.upper.min(0.0)),
        }
    }

    /// p(w) + p*(v) − vw, in a form in which nothing cancels.
    #[inline]
    pub fn gap(self, w: f64, v: f64) -> f64 {
        match self.minimiser(0.0, v) {
            best if best.is_finite() => self.rise(best, w) - v * (w - best),
            _ => f64::INFINITY,
        }
    }

    /// The largest share of a pull v, known to within `error`, that the L1 term alone can balance.
    #[inline]
    pub fn shrinkage(self, w: f64, v: f64, error: f64) -> f64 {
        let up = if w < self.upper { v + error } else { 0.0 };
        let most = up.max(if w > self.lower { error - v } else { 0.0 });
        if self.l1 > 0.0 && most > self.l1 { self.l1 / most } else { 1.0 }
    }
}
