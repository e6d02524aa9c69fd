//! What a certificate is made from, and what that tells a solver to do next.

use crate::{Certificate, Control, Kkt};

/// The relative error charged to a term that takes a few operations.
pub const FEW_ROUNDINGS: f64 = 4.0 * f64::EPSILON;

/// Bounds on the optimum, and the same gap as a sum of terms that are each at least 0.
#[derive(Debug, Clone, Copy)]
pub struct Audit {
    /// The objective, rounded up.
    pub primal: f64,
    /// The dual function at a feasible point, rounded down.
    pub dual: Option<f64>,
    /// How much of primal − dual is that rounding.
    pub charge: f64,
    /// As for [`Certificate::new`].
    pub scale: f64,
    /// The Fenchel-Young terms of the model and the multipliers. No constant of the objective
    /// enters them, so they keep their digits beside a wild target.
    pub gap: f64,
    /// How much more they may be, for the errors in the products.
    pub doubt: f64,
    /// How much of them no solver can remove in floating point.
    pub floor: f64,
    /// The same terms for the intercept alone: its objective, less the dual.
    pub gain: f64,
    /// The residuals of the optimality conditions.
    pub kkt: Kkt,
}

impl Audit {
    /// The certificate, with its gap held against the gain.
    pub fn certificate(&self) -> Certificate {
        let Self { primal, scale, kkt, .. } = *self;
        let Some(dual) = self.dual else { return Certificate::without_dual(primal, kkt) };
        let gap = (self.gap + self.doubt).min(primal - dual);
        Certificate::new(primal, dual, scale, kkt).against_gain(gap, self.gain, self.floor)
    }

    /// What the relative gap is relative to.
    pub fn size(&self) -> f64 {
        self.primal.abs().max(Certificate::FLOOR * self.scale)
    }

    /// The most gap that `target` allows for what there was to gain.
    pub fn allowed_by_gain(&self, target: f64) -> f64 {
        Certificate::allowed_gap_to_gain(target) * self.gain + self.floor
    }

    /// The most gap that `target` allows.
    pub fn allowed(&self, target: f64) -> f64 {
        (target * self.size()).min(self.allowed_by_gain(target))
    }

    /// Whether more accurate products would matter for `target`.
    pub fn is_blurred(&self, target: f64) -> bool {
        /// Up to this share of the gap allowed, it is cheaper to solve a little further.
        const SHARE: f64 = 0.25;
        self.charge > SHARE * target * self.size()
            || self.doubt > SHARE * self.allowed_by_gain(target)
    }

    /// Whether it may be the products' errors alone that keep `target` from being reached.
    pub fn is_held_back(&self, target: f64) -> bool {
        let near = self.gap <= self.allowed(target) + 2.0 * self.charge + self.doubt;
        near && self.is_blurred(target) && !self.certificate().reaches(target)
    }

    /// Whether a certificate with no target should have products in twice the precision, where the
    /// plain ones took `work` multiply-adds: if their rounding shows in the gap. Slow ones are spared
    /// if the plain ones reach a gap that is `enough`.
    pub fn calls_for_precision(&self, work: f64, enough: Option<f64>) -> bool {
        /// Twice the precision makes a product of this size take seconds.
        const SLOW: f64 = (1u64 << 32) as f64;
        /// Rounding that stays below this gap is not worth a slow product,
        const NEGLIGIBLE: f64 = 4e-9;
        /// unless the plain one took about a millisecond.
        const QUICK: f64 = (1 << 26) as f64;
        if work > SLOW && enough.is_some_and(|gap| self.certificate().reaches(gap)) {
            return false;
        }
        // However wide the gap, the two values keep the digits that the default target asks for.
        let gap = self.certificate().reached().min(Control::default().gap) / 2.0;
        self.is_blurred(if work <= QUICK { gap } else { gap.max(NEGLIGIBLE) })
    }
}

/// The most that a convex function can be at a point that is only known to within `error`.
#[inline(always)]
pub fn at_worst(function: impl Fn(f64) -> f64, point: f64, error: f64) -> f64 {
    function(point - error).max(function(point + error))
}
