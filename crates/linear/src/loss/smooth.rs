//! The smooth losses of generalised linear models.

use dualfit_matrix::elementary::{exp, exp_above_tangent, ln, ln_1p};

use crate::{Domain, Loss, Result, check_setting};

/// The log-loss of a class y = ±1: ℓ = ln(1 + e^(−yf)).
#[derive(Debug, Clone, Copy)]
pub struct Logistic;

impl Loss for Logistic {
    #[inline(always)]
    fn value(&self, y: f64, f: f64) -> f64 {
        ln_1p(exp(-f.abs())) + if y * f < 0.0 { f.abs() } else { 0.0 }
    }

    #[inline(always)]
    fn slope(&self, y: f64, f: f64) -> f64 {
        let odds = exp(-f.abs());
        -y * (if y * f < 0.0 { 1.0 } else { odds }) * (1.0 / (1.0 + odds))
    }

    #[inline(always)]
    fn curvature(&self, _: f64, f: f64) -> f64 {
        let odds = exp(-f.abs());
        odds * (1.0 / (1.0 + odds)).powi(2)
    }

    /// Minus the entropy of q = −yu, the probability of the other class.
    #[inline(always)]
    fn conjugate(&self, y: f64, u: f64) -> f64 {
        let q = -y * u;
        if (0.0..=1.0).contains(&q) { q * ln(q) + (1.0 - q) * ln_1p(-q) } else { f64::INFINITY }
    }

    fn domain(&self) -> Domain {
        Domain::Signs
    }
}

/// Half the Poisson deviance under a log link: ℓ = eᶠ − yf + y ln y − y.
#[derive(Debug, Clone, Copy)]
pub struct Poisson;

impl Loss for Poisson {
    #[inline(always)]
    fn value(&self, y: f64, f: f64) -> f64 {
        // The ratio of mean and count overflows long before the loss does.
        let z = f - ln(y);
        if (y > 0.0) & (z < FAR) { y * exp_above_tangent(z) } else { exp(f) }
    }

    #[inline(always)]
    fn slope(&self, y: f64, f: f64) -> f64 {
        exp(f) - y
    }

    #[inline(always)]
    fn curvature(&self, _: f64, f: f64) -> f64 {
        exp(f)
    }

    #[inline(always)]
    fn conjugate(&self, y: f64, u: f64) -> f64 {
        let f = ln(y + u);
        if y + u >= 0.0 { u * f - self.value(y, f) } else { f64::INFINITY }
    }

    fn domain(&self) -> Domain {
        Domain::NonNegative
    }
}

/// Beyond this z, 1 + z is lost in the rounding of eᶻ.
const FAR: f64 = 50.0;

/// Half the gamma deviance under a log link: ℓ = ye⁻ᶠ + f − ln y − 1.
#[derive(Debug, Clone, Copy)]
pub struct Gamma;

impl Loss for Gamma {
    #[inline(always)]
    fn value(&self, y: f64, f: f64) -> f64 {
        exp_above_tangent(ln(y) - f)
    }

    #[inline(always)]
    fn slope(&self, y: f64, f: f64) -> f64 {
        1.0 - exp(ln(y) - f)
    }

    #[inline(always)]
    fn curvature(&self, y: f64, f: f64) -> f64 {
        exp(ln(y) - f)
    }

    #[inline(always)]
    fn conjugate(&self, y: f64, u: f64) -> f64 {
        if u <= 1.0 { u * ln(y) + ((1.0 - u) * ln_1p(-u) + u) } else { f64::INFINITY }
    }

    fn domain(&self) -> Domain {
        Domain::Positive
    }
}

/// Half the deviance of a compound Poisson-gamma law under a log link. For the power p, with
/// a = 2 − p and b = p − 1: ℓ = eᵃᶠ/a + ye⁻ᵇᶠ/b − yᵃ/(ab).
#[derive(Debug, Clone, Copy)]
pub struct Tweedie {
    a: f64,
    b: f64,
}

impl Tweedie {
    /// For a power strictly between [`Poisson`]'s 1 and [`Gamma`]'s 2.
    pub fn new(power: f64) -> Result<Self> {
        check_setting("the power", power, power > 1.0 && power < 2.0, "between 1 and 2")?;
        Ok(Self { a: 2.0 - power, b: power - 1.0 })
    }

    /// The two terms of the slope.
    #[inline(always)]
    fn terms(&self, y: f64, f: f64) -> (f64, f64) {
        (exp(self.a * f), if y > 0.0 { y * exp(-self.b * f) } else { 0.0 })
    }
}

impl Loss for Tweedie {
    #[inline(always)]
    fn value(&self, y: f64, f: f64) -> f64 {
        let (Self { a, b }, z) = (*self, f - ln(y));
        let shape = exp_above_tangent(a * z) / a + exp_above_tangent(-b * z) / b;
        if y > 0.0 { exp(a * ln(y)) * shape } else { exp(a * f) / a }
    }

    #[inline(always)]
    fn slope(&self, y: f64, f: f64) -> f64 {
        let (rising, falling) = self.terms(y, f);
        rising - falling
    }

    #[inline(always)]
    fn curvature(&self, y: f64, f: f64) -> f64 {
        let (rising, falling) = self.terms(y, f);
        self.a * rising + self.b * falling
    }

    /// The supremum is at f = ln y + z, where eᵃᶻ − e⁻ᵇᶻ = u/yᵃ. In logarithms that equation is
    /// concave and nearly straight, so Newton's method rises from 0 to its root in a few steps.
    fn conjugate(&self, y: f64, u: f64) -> f64 {
        /// The conjugate's error is of the order of the square of the step after one this short.
        const SHORT: f64 = 1e-6;
        /// A step gains about 1 at the least, and no exponent exceeds 710.
        const STEPS: usize = 800;
        if y == 0.0 {
            let value = u * (u.max(f64::MIN_POSITIVE).ln() - 1.0) / self.a;
            return if u >= 0.0 { value } else { f64::INFINITY };
        }
        // A negative u is the mirror image, with a and b exchanged.
        let (a, b) = if u < 0.0 { (self.b, self.a) } else { (self.a, self.b) };
        let (ratio, mut z) = (u.abs() / y.powf(self.a), 0.0_f64);
        for _ in 0..STEPS {
            let falling = (-b * z).exp_m1();
            let rate = a + b * (1.0 + falling) / (1.0 + ratio + falling);
            let step = ((ratio + falling).ln_1p() - a * z) / rate;
            z += step;
            if step.is_nan() || step <= SHORT * z {
                break;
            }
        }
        let f = ln(y) + z.copysign(u);
        u * f - self.value(y, f)
    }

    fn domain(&self) -> Domain {
        Domain::NonNegative
    }
}
