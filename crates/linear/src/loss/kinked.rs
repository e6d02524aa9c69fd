//! Losses that are piecewise linear or quadratic in the residual, as plain data.

use crate::{Error, Loss, Result, check_setting};

/// ℓ(r) = max { βr − ε|β| − σβ²/2 : lower ≤ β ≤ upper }, for the residual r = y − f.
///
/// It is 0 within ε of the target. Beyond that it curves by 1/σ until its slope reaches a bound.
/// A classifier's target is its class's sign times the margin, and the bounds are those of the
/// positive class: the other's are their mirror image.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Kinked {
    lower: f64,
    upper: f64,
    pub(crate) epsilon: f64,
    pub(crate) softness: f64,
    pub(crate) classifies: bool,
}

impl Kinked {
    /// r²/2.
    pub const SQUARES: Self = Self::of(f64::NEG_INFINITY, f64::INFINITY, 0.0, 1.0);
    /// max(0, 1 − yf).
    pub const HINGE: Self = Self { classifies: true, ..Self::of(0.0, 1.0, 0.0, 0.0) };
    /// max(0, 1 − yf)².
    pub const SQUARED_HINGE: Self = Self { upper: f64::INFINITY, softness: 0.5, ..Self::HINGE };
    /// Nothing, but every row must have yf ≥ 1. It goes with an L2 penalty.
    pub const HARD_MARGIN: Self = Self { upper: f64::INFINITY, ..Self::HINGE };

    const fn of(lower: f64, upper: f64, epsilon: f64, softness: f64) -> Self {
        Self { lower, upper, epsilon, softness, classifies: false }
    }

    /// The loss of a regression, from the bounds on its slope, ε and σ.
    pub fn new(lower: f64, upper: f64, epsilon: f64, softness: f64) -> Result<Self> {
        check_setting("epsilon", epsilon, epsilon >= 0.0, "a finite number of at least 0")?;
        check_setting("the softness", softness, softness >= 0.0, "at least 0")?;
        for value in [-lower, upper] {
            if !(value > 0.0 && (value.is_finite() || softness > 0.0)) {
                let expected = "above 0, and finite at a kink";
                return Err(Error::Setting { name: "the slope on each side", expected, value });
            }
        }
        Ok(Self::of(lower, upper, epsilon, softness))
    }

    /// max(0, |r| − ε).
    pub fn tube(epsilon: f64) -> Result<Self> {
        Self::new(-1.0, 1.0, epsilon, 0.0)
    }

    /// max(0, |r| − ε)².
    pub fn squared_tube(epsilon: f64) -> Result<Self> {
        Self::new(f64::NEG_INFINITY, f64::INFINITY, epsilon, 0.5)
    }

    /// max(τr, (τ − 1)r), whose best constant is the τ quantile.
    pub fn pinball(level: f64) -> Result<Self> {
        check_setting("the quantile", level, level > 0.0 && level < 1.0, "between 0 and 1")?;
        Self::new(level - 1.0, level, 0.0, 0.0)
    }

    /// r²/2 within δ, and δ|r| − δ²/2 beyond.
    pub fn huber(delta: f64) -> Result<Self> {
        check_setting("delta", delta, delta > 0.0, "above 0")?;
        Self::new(-delta, delta, 0.0, 1.0)
    }

    pub(crate) fn is_hard(&self) -> bool {
        self.softness == 0.0 && self.upper == f64::INFINITY
    }

    /// The bounds on β for a row with this target.
    #[inline(always)]
    pub(crate) fn interval(&self, y: f64) -> (f64, f64) {
        let mirrored = self.classifies & y.is_sign_negative();
        if mirrored { (-self.upper, -self.lower) } else { (self.lower, self.upper) }
    }

    /// The same for a row of weight s, whose multiplier is sβ.
    #[inline(always)]
    pub(crate) fn bounds(&self, y: f64, s: f64) -> (f64, f64) {
        (s * self.interval(y).0, s * self.interval(y).1)
    }

    /// The part of a residual beyond ±ε.
    #[inline(always)]
    pub(crate) fn excess(&self, residual: f64) -> f64 {
        residual - clip(residual, -self.epsilon, self.epsilon)
    }

    /// The best β, with `width` added to σ. A hard margin's is 0: its shortfall is judged apart.
    #[inline(always)]
    pub fn multiplier(&self, y: f64, residual: f64, width: f64) -> f64 {
        let (excess, (lower, upper)) = (self.excess(residual), self.interval(y));
        let best = clip(excess * (1.0 / (self.softness + width)), lower, upper);
        if (excess != 0.0) & (best.abs() < f64::INFINITY) { best } else { 0.0 }
    }

    /// What β makes of a residual whose sign it has.
    #[inline(always)]
    pub(crate) fn paid(&self, residual: f64, beta: f64) -> f64 {
        beta * (self.excess(residual) - 0.5 * self.softness * beta)
    }

    /// How far β can move either way before the conjugate has a kink.
    #[inline(always)]
    pub fn room(&self, y: f64, beta: f64) -> f64 {
        let (lower, upper) = self.interval(y);
        let room = (beta - lower).min(upper - beta);
        if self.epsilon > 0.0 { room.min(beta.abs()) } else { room }
    }

    /// ℓ(r) less what β makes of it: a row's share of the duality gap.
    #[inline(always)]
    pub fn gap(&self, y: f64, residual: f64, beta: f64) -> f64 {
        let best = self.multiplier(y, residual, 0.0);
        let gap = (best - beta) * (residual - 0.5 * self.softness * (best + beta));
        (gap - self.epsilon * (best.abs() - beta.abs())).abs()
    }
}

/// `clamp`, without its check of the bounds.
#[inline(always)]
pub(crate) fn clip(x: f64, lower: f64, upper: f64) -> f64 {
    let x = if x < lower { lower } else { x };
    if x > upper { upper } else { x }
}

/// A [`Kinked`] loss of scores from which the target has been taken, so that f = −r.
pub(crate) struct OfResidual(pub Kinked);

impl Loss for OfResidual {
    #[inline(always)]
    fn value(&self, y: f64, f: f64) -> f64 {
        self.0.paid(-f, self.0.multiplier(y, -f, 0.0))
    }

    #[inline(always)]
    fn slope(&self, y: f64, f: f64) -> f64 {
        -self.0.multiplier(y, -f, 0.0)
    }

    #[inline(always)]
    fn curvature(&self, y: f64, f: f64) -> f64 {
        let (loss, beta) = (self.0, self.0.multiplier(y, -f, 0.0));
        if (loss.softness > 0.0) & (loss.room(y, beta) > 0.0) { 1.0 / loss.softness } else { 0.0 }
    }

    #[inline(always)]
    fn conjugate(&self, y: f64, u: f64) -> f64 {
        let (lower, upper) = self.0.interval(y);
        let value = self.0.epsilon * u.abs() + 0.5 * self.0.softness * u * u;
        if (lower <= -u) & (-u <= upper) { value } else { f64::INFINITY }
    }
}
