use dualfit_matrix::elementary::{exp, ln_1p};
use dualfit_matrix::simd::{self, Simd, WithSimd};
use dualfit_matrix::vectorised;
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
            Self::Softplus => vectorised!(for z in z {
                *z = z.max(0.0) + ln_1p(exp(-z.abs()));
            }),
            Self::Relu => vectorised!(for z in z {
                *z = if *z < 0.0 { 0.0 } else { *z };
            }),
            Self::Identity => {}
        }
    }

    /// Replaces each output a with the derivative there, times a factor.
    pub(super) fn slopes_times(self, outputs: &mut [f64], factors: &[f64]) {
        macro_rules! times {
            ($a:pat => $slope:expr) => {
                vectorised!(for (output, factor) in outputs.iter_mut().zip(factors) {
                    let $a = *output;
                    *output = factor * $slope;
                })
            };
        }
        match self {
            Self::Tanh => times!(a => 1.0 - a * a),
            Self::Logistic => times!(a => a * (1.0 - a)),
            Self::Softplus => times!(a => 1.0 - exp(-a)),
            Self::Relu => times!(a => f64::from(a > 0.0)),
            Self::Identity => times!(_ => 1.0),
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
        let (body, tail) = S::as_mut_simd_f64s(self.z);
        let ((groups, singles), mut last) =
            (body.as_chunks_mut::<4>(), simd.partial_load_f64s(tail));
        for z in groups {
            sigmoids(simd, self.gain, z);
        }
        for z in singles.iter_mut().chain([&mut last]) {
            sigmoids(simd, self.gain, std::array::from_mut(z));
        }
        simd.partial_store_f64s(tail, last);
    }
}

/// Several registers at once, whose work overlaps.
#[inline(always)]
fn sigmoids<S: Simd, const N: usize>(simd: S, gain: f64, z: &mut [S::f64s; N]) {
    /// Beyond this exponent the result is 1 to the last bit.
    const SATURATED: f64 = 40.0;
    let (one, gain, most) =
        (simd.splat_f64s(1.0), simd.splat_f64s(gain), simd.splat_f64s(SATURATED));
    let mut exponents = *z;
    for exponent in &mut exponents {
        *exponent = simd.min_f64s(most, simd.mul_f64s(gain, *exponent));
    }
    let powers = simd::exp_each(simd, exponents);
    for k in 0..N {
        z[k] = simd.sub_f64s(one, simd.div_f64s(gain, simd.add_f64s(one, powers[k])));
    }
}
