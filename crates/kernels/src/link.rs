//! The last step of a kernel value, on vector instructions.

use dualfit_matrix::simd::{self, Arch, Simd, WithSimd};

/// How a product or distance t of two rows becomes the value wanted.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Link {
    Identity,
    /// (γt + c)^p.
    Power(f64, f64, u32),
    /// tanh(γt + c).
    Tanh(f64, f64),
    /// exp(−γt).
    Decay(f64),
    /// exp(−γ√t).
    RootDecay(f64),
    /// ‖x‖² + ‖z‖² − 2t.
    Distance,
    /// exp(−γ(‖x‖² + ‖z‖² − 2t)).
    Expanded(f64),
}

impl Link {
    /// The values for one row of squared norm `norm`, against points of squared norms `norms`.
    #[inline(always)]
    pub(crate) fn apply<S: Simd, const N: usize>(
        self,
        simd: S,
        mut t: [S::f64s; N],
        norm: f64,
        norms: [S::f64s; N],
    ) -> [S::f64s; N] {
        if let Self::Distance | Self::Expanded(_) = self {
            for (t, norms) in t.iter_mut().zip(norms) {
                let sum = simd.add_f64s(simd.splat_f64s(norm), norms);
                *t = simd.mul_add_e_f64s(simd.splat_f64s(-2.0), *t, sum);
            }
        }
        match self {
            Self::Identity | Self::Distance => t,
            Self::Expanded(gamma) | Self::Decay(gamma) => {
                simd::exp_each(simd, affine(simd, -gamma, t, 0.0))
            }
            Self::RootDecay(gamma) => {
                for t in &mut t {
                    *t = simd.sqrt_f64s(*t);
                }
                simd::exp_each(simd, affine(simd, -gamma, t, 0.0))
            }
            Self::Power(gamma, coef0, mut degree) => {
                let (mut bases, mut powers) =
                    (affine(simd, gamma, t, coef0), [simd.splat_f64s(1.0); N]);
                while degree > 0 {
                    for (base, power) in bases.iter_mut().zip(&mut powers) {
                        *power =
                            if degree % 2 == 1 { simd.mul_f64s(*power, *base) } else { *power };
                        *base = simd.mul_f64s(*base, *base);
                    }
                    degree /= 2;
                }
                powers
            }
            Self::Tanh(gamma, coef0) => {
                let mut arguments = affine(simd, gamma, t, coef0);
                tanh(pulp::bytemuck::cast_slice_mut(&mut arguments));
                arguments
            }
        }
    }

    /// Applies the link to a row of numbers t that were found in another way.
    pub(crate) fn apply_to(self, arch: Arch, values: &mut [f64], norm: f64, norms: &[f64]) {
        struct Apply<'a>(Link, &'a mut [f64], f64, &'a [f64]);

        impl WithSimd for Apply<'_> {
            type Output = ();

            #[inline(always)]
            fn with_simd<S: Simd>(self, simd: S) {
                let Self(link, values, norm, norms) = self;
                let whole = values.len() / (4 * S::F64_LANES) * 4 * S::F64_LANES;
                let ((values, last), (norms, last_norms)) =
                    (values.split_at_mut(whole), norms.split_at(whole));
                let fours = S::as_mut_simd_f64s(values).0.as_chunks_mut::<4>().0;
                for (t, norms) in fours.iter_mut().zip(S::as_simd_f64s(norms).0.as_chunks::<4>().0)
                {
                    *t = link.apply(simd, *t, norm, *norms);
                }
                for (last, norms) in
                    last.chunks_mut(S::F64_LANES).zip(last_norms.chunks(S::F64_LANES))
                {
                    let (t, norms) = (simd.partial_load_f64s(last), simd.partial_load_f64s(norms));
                    simd.partial_store_f64s(last, link.apply(simd, [t], norm, [norms])[0]);
                }
            }
        }

        arch.dispatch(Apply(self, values, norm, norms));
    }
}

/// a t + b.
#[inline(always)]
fn affine<S: Simd, const N: usize>(simd: S, a: f64, mut t: [S::f64s; N], b: f64) -> [S::f64s; N] {
    for t in &mut t {
        *t = simd.mul_add_e_f64s(simd.splat_f64s(a), *t, simd.splat_f64s(b));
    }
    t
}

/// Kept out of line: a call inside the hot loop would make it save every register.
#[cold]
#[inline(never)]
fn tanh(values: &mut [f64]) {
    values.iter_mut().for_each(|x| *x = x.tanh());
}
