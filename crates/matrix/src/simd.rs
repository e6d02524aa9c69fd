//! Vector instructions, chosen when the program runs: AVX-512, AVX2, NEON or scalar.

use std::sync::OnceLock;

pub use pulp::{Arch, Simd, WithSimd};

use crate::elementary::{LN_2_REST, P, ROUND, UNDERFLOW};

/// The widest instruction set of this processor.
///
/// `DUALFIT_SIMD=avx2` or `DUALFIT_SIMD=scalar` in the environment narrows it, to measure those
/// paths on a wider machine. faer's products and factorisations choose for themselves.
#[inline]
pub fn arch() -> Arch {
    static CHOSEN: OnceLock<Arch> = OnceLock::new();
    *CHOSEN.get_or_init(|| {
        let asked = std::env::var("DUALFIT_SIMD").unwrap_or_default();
        available().into_iter().find(|(name, _)| *name == asked).map_or_else(Arch::new, |a| a.1)
    })
}

/// Evaluates an expression, such as a loop, with the widest instructions. What it calls has to be
/// `#[inline(always)]`.
#[doc(hidden)]
#[macro_export]
macro_rules! vectorised {
    ($work:expr) => {
        $crate::simd::once(
            #[inline(always)]
            || $work,
        )
    };
}

/// Handed to [`Arch::dispatch`] itself, a large closure that could run twice is called through a
/// shim without the vector instructions.
#[doc(hidden)]
#[inline(always)]
pub fn once<T>(work: impl FnOnce() -> T) -> T {
    arch().dispatch(work)
}

/// Asks for some values to be fetched into the second level of cache.
#[inline(always)]
#[allow(unsafe_code, reason = "docs/performance.md has the measured gain")]
pub fn prefetch<T>(values: &[T]) {
    #[cfg(target_arch = "x86_64")]
    for line in values.iter().step_by(64 / size_of::<T>()) {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        // SAFETY: every x86-64 processor has SSE, and a prefetch neither reads nor writes.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(std::ptr::from_ref(line).cast()) };
    }
    let _ = values;
}

/// Every instruction set that this processor runs, by name, so that tests can compare them.
pub fn available() -> Vec<(&'static str, Arch)> {
    let mut all = vec![("scalar", Arch::Scalar)];
    #[cfg(target_arch = "x86_64")]
    {
        all.extend(pulp::x86::V3::try_new().map(|simd| ("avx2", Arch::V3(simd))));
        all.extend(pulp::x86::V4::try_new().map(|simd| ("avx512", Arch::V4(simd))));
    }
    #[cfg(target_arch = "aarch64")]
    all.push(("neon", Arch::new()));
    all
}

/// The lanes of a register.
#[inline(always)]
pub fn lanes<S: Simd>(register: &mut S::f64s) -> &mut [f64] {
    pulp::bytemuck::cast_slice_mut(std::slice::from_mut(register))
}

/// eˣ in each lane, to two units in the last place, for x ≤ 709. Below −708.4 it may be 0.
#[inline(always)]
pub fn exp<S: Simd>(simd: S, x: S::f64s) -> S::f64s {
    exp_each(simd, [x])[0]
}

/// [`exp`] of several registers, whose work overlaps.
///
/// With x = k ln 2 + r and |r| ≤ ½ ln 2, eˣ = 2ᵏ + 2ᵏ (r + r² p(r)). The odd and even powers of p
/// are summed side by side, since each product in a chain waits for the one before.
#[inline(always)]
pub fn exp_each<S: Simd, const N: usize>(simd: S, mut x: [S::f64s; N]) -> [S::f64s; N] {
    if S::IS_SCALAR {
        x.iter_mut().flat_map(lanes::<S>).for_each(|x| *x = x.exp());
        return x;
    }
    let splat = |value: f64| simd.splat_f64s(value);
    let mut powers = x;
    for (r, power) in x.iter_mut().zip(&mut powers) {
        let x = simd.max_f64s(*r, splat(UNDERFLOW));
        *power = simd.mul_add_f64s(x, splat(std::f64::consts::LOG2_E), splat(ROUND));
        let k = simd.sub_f64s(*power, splat(ROUND));
        *r = simd.mul_add_f64s(k, splat(-std::f64::consts::LN_2), x);
        *r = simd.mul_add_f64s(k, splat(-LN_2_REST), *r);
    }
    for (x, mut power) in x.iter_mut().zip(powers) {
        let (r, square) = (*x, simd.mul_f64s(*x, *x));
        let (mut odd, mut even) = (splat(P[0]), splat(P[1]));
        for j in [2, 4, 6, 8] {
            odd = simd.mul_add_f64s(odd, square, splat(P[j]));
            even = simd.mul_add_f64s(even, square, splat(P[j + 1]));
        }
        let p = simd.mul_add_f64s(odd, r, even);
        for lane in lanes::<S>(&mut power) {
            *lane = f64::from_bits(lane.to_bits() << 52);
        }
        *x = simd.mul_add_f64s(power, simd.mul_add_f64s(p, square, r), power);
    }
    x
}
