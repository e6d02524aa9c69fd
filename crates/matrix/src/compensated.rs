//! Sums as accurate as if computed in twice the precision and then rounded, for terms that cancel
//! (Ogita, Rump and Oishi, *Accurate Sum and Dot Product*, 2005).

use crate::simd;

/// A running sum, and the rounding errors that it has made so far.
#[derive(Debug, Clone, Copy, Default)]
pub struct Sum {
    /// The sum as plain arithmetic has it.
    pub high: f64,
    /// What that arithmetic lost.
    pub low: f64,
}

impl Sum {
    /// Adds x.
    #[inline(always)]
    pub fn add(&mut self, x: f64) {
        let high = self.high + x;
        let taken = high - self.high;
        self.low += (self.high - (high - taken)) + (x - taken);
        self.high = high;
    }

    /// Adds x · y. A long loop of these belongs inside `simd::arch().dispatch`, where the fused
    /// multiply-add is one instruction and not a call.
    #[inline(always)]
    pub fn add_product(&mut self, x: f64, y: f64) {
        let product = x * y;
        self.add(product);
        self.low += x.mul_add(y, -product);
    }

    /// The sum of both sums.
    #[inline(always)]
    pub fn plus(mut self, other: Self) -> Self {
        self.add(other.high);
        Self { high: self.high, low: self.low + other.low }
    }

    /// The sum, rounded once. An infinite term makes it infinite.
    #[inline(always)]
    pub fn value(self) -> f64 {
        if self.high.is_finite() { self.high + self.low } else { self.high }
    }
}

/// Σ terms.
pub fn sum(terms: impl IntoIterator<Item = f64>) -> f64 {
    let mut sum = Sum::default();
    terms.into_iter().for_each(|term| sum.add(term));
    sum.value()
}

/// xᵀy.
pub fn dot(x: &[f64], y: &[f64]) -> f64 {
    assert_eq!(x.len(), y.len());
    simd::arch().dispatch(
        #[inline(always)]
        || {
            let mut sum = Sum::default();
            for (&x, &y) in x.iter().zip(y) {
                sum.add_product(x, y);
            }
            sum.value()
        },
    )
}
