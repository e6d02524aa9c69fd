use dualfit_matrix::simd::{self, Simd, WithSimd};
use serde::{Deserialize, Serialize};

/// What a hidden unit does with its weighted sum z. All but the rectifier are smooth, so that a
/// fit can end where the gradient vanishes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Activation {
    /// tanh z.
    #[default]
    Tanh,
    /// 1/(1 + e⁻ᶻ).
    Logistic,
    /// ln(1 + eᶻ), the smooth form of the rectifier.
    Softplus,
    /// max(z, 0). A minimum often lies on a kink, where a fit ends at the precision limit.
    Relu,
    /// z, which makes the network linear.
    Identity,
}

impl Activation {
    pub(super) fn apply(self, z: &mut [f64]) {
        match self {
            Self::Tanh => simd::arch().dispatch(Sigmoid { z, gain: 2.0 }),
            Self::Logistic => simd::arch().dispatch(Sigmoid { z, gain: 1.0 }),
            Self::Softplus => z.iter_mut().for_each(|z| *z = z.max(0.0) + (-z.abs()).exp().ln_1p()),
            Self::Relu => z.iter_mut().for_each(|z| *z = if *z < 0.0 { 0.0 } else { *z }),
            Self::Identity => {}
        }
    }

    /// The derivative, in terms of the unit's output.
    #[inline]
    pub(super) fn slope(self, a: f64) -> f64 {
        match self {
            Self::Tanh => 1.0 - a * a,
            Self::Logistic => a * (1.0 - a),
            Self::Softplus => -(-a).exp_m1(),
            Self::Relu => f64::from(a > 0.0),
            Self::Identity => 1.0,
        }
    }
}

/// z ← 1 − g/(1 + e^(gz)): the logistic function for a gain g of 1, and tanh for 2.
struct Sigmoid<'a> {
    z: &'a mut [f64],
    gain: f64,
}

impl WithSimd for Sigmoid<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        /// Beyond this exponent the result is 1 to the last bit.
        const SATURATED: f64 = 40.0;
        let [one, gain, most] = [1.0, self.gain, SATURATED].map(|x| simd.splat_f64s(x));
        let (body, tail) = S::as_mut_simd_f64s(self.z);
        let mut last = simd.partial_load_f64s(tail);
        for z in body.iter_mut().chain([&mut last]) {
            let power = simd::exp(simd, simd.min_f64s(most, simd.mul_f64s(gain, *z)));
            *z = simd.sub_f64s(one, simd.div_f64s(gain, simd.add_f64s(one, power)));
        }
        simd.partial_store_f64s(tail, last);
    }
}
