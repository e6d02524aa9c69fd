//! Kβ in twice the precision, for multipliers so large that plain rounding would show in the gap.

use dualfit_matrix::compensated::Sum;
use dualfit_matrix::{Monitor, Row, RowMatrix, Stopped};
use rayon::prelude::*;

use crate::kernel::pairs;
use crate::points::Method;
use crate::product::support;
use crate::{Kernel, Points, Product};

/// Points that are worked on side by side, in loops that the compiler puts on vector instructions.
const LANES: usize = 64;
/// The time of a value, in plain values.
const SLOWNESS: usize = 16;
/// The error that is left, as a share of the plain product's. [`decay`] sets it.
const SHARPNESS: f64 = 1e-6;

/// A number in twice the precision for each lane.
struct Lanes {
    high: [f64; LANES],
    low: [f64; LANES],
}

impl Lanes {
    #[inline(always)]
    fn splat(value: f64) -> Self {
        Self { high: [value; LANES], low: [0.0; LANES] }
    }

    #[inline(always)]
    fn at(&self, j: usize) -> Sum {
        Sum { high: self.high[j], low: self.low[j] }
    }

    #[inline(always)]
    fn update(&mut self, new: impl Fn(usize, Sum) -> Sum) {
        for j in 0..LANES {
            Sum { high: self.high[j], low: self.low[j] } = new(j, self.at(j));
        }
    }
}

impl Points<'_> {
    /// As [`product`](Self::product), but far more accurate and slower. `x` is the matrix that
    /// these points were made from.
    pub fn precise_product(
        &self,
        x: &RowMatrix<'_>,
        members: &[usize],
        beta: &[f64],
        monitor: &Monitor,
    ) -> Result<Product, Stopped> {
        if let Kernel::Sigmoid { .. } = self.kernel {
            return self.product(members, beta, monitor);
        }
        let ((support, terms), meter) = (support(members, beta), monitor.meter());
        let mut values = vec![0.0; members.len()];
        members.par_chunks(LANES).zip(values.par_chunks_mut(LANES)).try_for_each(
            |(batch, values)| {
                meter.spend(SLOWNESS * LANES * support.len() * self.cost() as usize)?;
                let sums = self.combine(x, batch, &support, &terms);
                values.iter_mut().enumerate().for_each(|(j, value)| *value = sums.at(j).value());
                Ok(())
            },
        )?;
        let plain = self.rounding(members, beta, 0, 0.0).into_iter().zip(&values);
        let errors = plain.map(|(error, value)| SHARPNESS * error + f64::EPSILON * value.abs());
        Ok(Product { errors: errors.collect(), values })
    }

    /// Σ terms · k(support, z) for each z of a batch.
    fn combine(
        &self,
        x: &RowMatrix<'_>,
        batch: &[usize],
        support: &[usize],
        terms: &[f64],
    ) -> Lanes {
        let given = matches!(self.kernel, Kernel::Precomputed | Kernel::Custom(_));
        let columns = given.then(|| self.columns(batch));
        let dense = !given && (!x.is_sparse() || matches!(self.method, Method::Panels(_)));
        let mut panel = vec![[0.0; LANES]; if dense { x.ncols() } else { 0 }];
        for (j, &i) in batch.iter().enumerate().filter(|_| dense) {
            x.row(i).iter().for_each(|(k, value)| panel[k][j] = value);
        }
        let batch = Vec::from_iter(batch.iter().map(|&i| x.row(i)));
        let batch = if dense { Batch::Panel(&panel) } else { Batch::Rows(&batch) };
        let mut sums = Lanes::splat(0.0);
        self.arch.dispatch(
            #[inline(always)]
            || {
                for (&i, &term) in support.iter().zip(terms) {
                    let mut values = Lanes::splat(0.0);
                    match &columns {
                        Some(z) => z.fill(&[i], vec![&mut values.high[..z.count()]]),
                        None => values = kernel_values(&self.kernel, x.row(i), &batch),
                    }
                    sums.update(|j, sum| plus(sum, times(exact(term), values.at(j))));
                }
            },
        );
        sums
    }
}

/// The points z of a batch: feature after feature, or as very sparse rows.
enum Batch<'a> {
    Panel(&'a [[f64; LANES]]),
    Rows(&'a [Row<'a>]),
}

impl Batch<'_> {
    /// Folds `step` over the pairs (xₖ, zₖ) of each z.
    #[inline(always)]
    fn fold(&self, x: Row<'_>, first: f64, step: impl Fn(Sum, f64, f64) -> Sum) -> Lanes {
        let mut t = Lanes::splat(first);
        match self {
            Self::Panel(panel) => {
                let mut stored = x.iter().peekable();
                for (k, z) in panel.iter().enumerate() {
                    let x = stored.next_if(|entry| entry.0 == k).map_or(0.0, |entry| entry.1);
                    t.update(|j, t| step(t, x, z[j]));
                }
            }
            Self::Rows(rows) => t.update(|j, t| {
                rows.get(j).map_or(t, |&z| pairs(x, z).fold(t, |t, (x, z)| step(t, x, z)))
            }),
        }
        t
    }
}

/// k(x, z) for a kernel that has a formula.
#[inline(always)]
fn kernel_values(kernel: &Kernel, x: Row<'_>, batch: &Batch<'_>) -> Lanes {
    let product = |x: f64, z: f64| times(exact(x), exact(z));
    if let Kernel::Product = kernel {
        return batch.fold(x, 1.0, |t, x, z| times(t, plus(exact(1.0), product(x, z))));
    }
    if let Kernel::Rbf { gamma } | Kernel::Laplace { gamma } = *kernel {
        let mut t = batch.fold(x, 0.0, |t, x, z| {
            let difference = plus(exact(x), exact(-z));
            plus(t, times(difference, difference))
        });
        if let Kernel::Laplace { .. } = kernel {
            t.update(|_, t| root(t));
        }
        t.update(|_, t| times(exact(gamma), t));
        return decay(t);
    }
    let mut t = batch.fold(x, 0.0, |t, x, z| plus(t, product(x, z)));
    let Kernel::Poly { gamma, coef0, degree } = *kernel else { return t };
    t.update(|_, t| plus(times(exact(gamma), t), exact(coef0)));
    let mut power = Lanes::splat(1.0);
    for bit in (0..u32::BITS - degree.leading_zeros()).rev() {
        power.update(|_, power| times(power, power));
        if degree >> bit & 1 == 1 {
            power.update(|j, power| times(power, t.at(j)));
        }
    }
    power
}

/// exp(−t) for t ≥ 0, to 1e-22.
///
/// With −t = k ln 2 + 2⁸r, a short series gives eʳ − 1, which is then squared up as e ← 2e + e².
#[inline(always)]
fn decay(t: Lanes) -> Lanes {
    const LN_2: Sum = Sum { high: std::f64::consts::LN_2, low: 2.319_046_813_846_299_6e-17 };
    /// Adding this rounds to an integer, and leaves the biased exponent of 2ᵏ in the low bits.
    const ROUND: f64 = 1.5 * (1u64 << 52) as f64 + 1023.0;
    /// exp(−t) is as good as 0 from here on, and 2ᵏ still a normal number.
    const FAR: f64 = 700.0;
    const HALVINGS: u32 = 8;
    let rounded = |j: usize| t.high[j].min(FAR).mul_add(-std::f64::consts::LOG2_E, ROUND);
    let mut e = Lanes::splat(0.0);
    e.update(|j, _| {
        let t = if t.high[j] < FAR { t.at(j) } else { exact(FAR) };
        let rest = plus(t, times(exact(rounded(j) - ROUND), LN_2));
        let r = times(rest, exact(-1.0 / f64::from(1 << HALVINGS)));
        let series = [5040.0, 720.0, 120.0, 24.0, 6.0];
        let tail =
            series.iter().fold(1.0 / 40320.0, |sum, factorial| sum * r.high + 1.0 / factorial);
        plus(r, times(times(r, r), plus(exact(0.5), exact(tail * r.high))))
    });
    for _ in 0..HALVINGS {
        e.update(|_, e| times(e, plus(exact(2.0), e)));
    }
    e.update(|j, e| times(plus(exact(1.0), e), exact(f64::from_bits(rounded(j).to_bits() << 52))));
    e
}

/// √t, by one Newton step from the plain root.
#[inline(always)]
fn root(t: Sum) -> Sum {
    let high = t.high.sqrt();
    let rest = high.mul_add(-high, t.high) + t.low;
    Sum { high, low: if high > 0.0 { rest / (2.0 * high) } else { 0.0 } }
}

#[inline(always)]
fn exact(x: f64) -> Sum {
    Sum { high: x, low: 0.0 }
}

/// a + b, with its low part as small as it can be.
#[inline(always)]
fn plus(a: Sum, b: Sum) -> Sum {
    let Sum { high, low } = a.plus(b);
    let mut sum = exact(high);
    sum.add(low);
    sum
}

#[inline(always)]
fn times(a: Sum, b: Sum) -> Sum {
    let high = a.high * b.high;
    Sum { high, low: a.high.mul_add(b.high, -high) + (a.high * b.low + a.low * b.high) }
}
