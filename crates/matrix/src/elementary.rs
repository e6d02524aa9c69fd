//! Exponentials and logarithms without branches or calls, accurate to a few units in the last place.
//!
//! A loop over them runs on vector instructions inside `vectorised!`, which one over the
//! standard library's does not. They have the same bits on every processor.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

/// The Chebyshev interpolant of (eʳ − 1 − r)/r² on |r| ≤ ½ ln 2, highest power first.
pub(crate) const P: [f64; 10] = [
    2.5100472505694996e-08,
    2.7620201591031547e-07,
    2.7557268276905696e-06,
    2.4801521057868204e-05,
    0.00019841269863171557,
    0.0013888888917367081,
    0.008333333333330039,
    0.041666666666623824,
    0.16666666666666669,
    0.5000000000000001,
];
/// Adding this rounds to an integer k, and leaves the biased exponent of 2ᵏ in the low bits.
pub(crate) const ROUND: f64 = 1.5 * (1u64 << 52) as f64 + 1023.0;
/// ln 2 − `LN_2`.
pub(crate) const LN_2_REST: f64 = 2.319_046_813_846_299_6e-17;
/// Here k = −1023, whose bit pattern is that of 0,
pub(crate) const UNDERFLOW: f64 = -709.0;
/// and here 1024, whose pattern is that of infinity.
const OVERFLOW: f64 = 710.0;
/// The first half of ln 2, whose product with any exponent is exact, and the rest.
const LN_2_HIGH: f64 = f64::from_bits(LN_2.to_bits() >> 32 << 32);
const LN_2_LOW: f64 = (LN_2 - LN_2_HIGH) + LN_2_REST;

/// A polynomial, highest power first, as two chains of products that run side by side.
#[inline(always)]
fn polynomial(p: [f64; 10], x: f64) -> f64 {
    let square = x * x;
    let chain = |k: usize| {
        (((p[k] * square + p[k + 2]) * square + p[k + 4]) * square + p[k + 6]) * square + p[k + 8]
    };
    chain(0) * x + chain(1)
}

/// k, 2ᵏ, r and eʳ − 1 − r, for x = k ln 2 + r.
#[inline(always)]
fn reduced(x: f64) -> (f64, f64, f64, f64) {
    let x = x.clamp(UNDERFLOW, OVERFLOW);
    let rounded = x * LOG2_E + ROUND;
    let k = rounded - ROUND;
    let r = (x - k * LN_2_HIGH) - k * LN_2_LOW;
    (k, f64::from_bits(rounded.to_bits() << 52), r, r * r * polynomial(P, r))
}

/// eˣ. It may be 0 below −708.4, and infinite above 709.4.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    let (_, power, r, rest) = reduced(x);
    power * (1.0 + (r + rest))
}

/// eˣ − 1 − x, which keeps its digits near 0.
#[inline(always)]
pub fn exp_above_tangent(x: f64) -> f64 {
    let (k, power, r, rest) = reduced(x);
    let near = (power - 1.0 - k * LN_2_HIGH) + (power - 1.0) * r - k * LN_2_LOW + power * rest;
    // Far out, k and r are those of a clamped x.
    let away = if x.abs() > 4.0 { power * (1.0 + (r + rest)) - (1.0 + x) } else { near };
    if power == 1.0 { rest } else { away }
}

/// ln x. Anything below the least normal number counts as that, so that 0 · ln 0 is 0.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    /// (atanh s − s)/s³ in powers of s², to rounding for |s| ≤ 3 − 2√2.
    const SERIES: [f64; 10] = {
        let (mut series, mut k) = ([0.0; 10], 0);
        while k < series.len() {
            series[k] = 1.0 / (21 - 2 * k) as f64;
            k += 1;
        }
        series
    };
    const INTEGER: f64 = (1u64 << 52) as f64;
    // x = 2ᵏ m, with m between √½ and √2.
    let x = if x < f64::MIN_POSITIVE { f64::MIN_POSITIVE } else { x };
    let bits = x.to_bits().wrapping_add(1f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let k = f64::from_bits(INTEGER.to_bits() | bits >> 52) - (INTEGER + 1023.0);
    let m = f64::from_bits((bits << 12 >> 12).wrapping_add(FRAC_1_SQRT_2.to_bits()));
    let s = (m - 1.0) / (m + 1.0);
    k * LN_2_HIGH + (2.0 * s + (2.0 * s * s * s * polynomial(SERIES, s * s) + k * LN_2_LOW))
}

/// ln(1 + x), which keeps its digits near 0.
#[inline(always)]
pub fn ln_1p(x: f64) -> f64 {
    let sum = 1.0 + x;
    ln(sum) + (x - (sum - 1.0)) / if sum < 0.5 { 0.5 } else { sum }
}
