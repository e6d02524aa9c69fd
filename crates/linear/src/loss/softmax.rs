//! The log-loss of several classes, with a score for each.

use dualfit_matrix::elementary::{exp, ln, ln_1p};
use dualfit_matrix::vectorised;
use itertools::izip;

use super::{Expansion, RowLoss};

/// ℓ = −ln pᵧ, with pₖ ∝ e^(fₖ). A target is the number of its class, and the slopes are p less 1
/// at that class. No 1 − p is formed by subtraction where p is near 1.
pub(crate) struct Softmax {
    pub classes: usize,
}

impl RowLoss for Softmax {
    fn expand(&self, y: &[f64], f: &[f64], to: &mut Expansion) {
        let ([values, slopes, curvatures], k) = (to.resize(y.len(), f.len()), self.classes);
        let (mut tops, mut behind) = (Vec::with_capacity(y.len()), Vec::with_capacity(y.len()));
        vectorised!({
            for (f, p, &y) in izip!(f.chunks_exact(k), slopes.chunks_exact_mut(k), y) {
                let (mut top, mut highest) = (0, f[0]);
                for (class, &f) in f.iter().enumerate() {
                    (top, highest) = if f > highest { (class, f) } else { (top, highest) };
                }
                p.iter_mut().zip(f).for_each(|(p, f)| *p = f - highest);
                p[top] = f64::NEG_INFINITY;
                tops.push(top);
                behind.push(highest - f[y as usize]);
            }
            slopes.iter_mut().for_each(|p| *p = exp(*p));
            for (i, p, h) in izip!(0.., slopes.chunks_exact_mut(k), curvatures.chunks_exact_mut(k))
            {
                let (top, y, rest) = (tops[i], y[i] as usize, p.iter().sum::<f64>());
                let share = 1.0 / (1.0 + rest);
                for (p, h) in p.iter_mut().zip(&mut *h) {
                    *p *= share;
                    *h = *p * (1.0 - *p);
                }
                (p[top], h[top], values[i]) = (share, share * share * rest, rest);
                p[y] = if y == top { -rest * share } else { p[y] - 1.0 };
            }
            izip!(values, behind).for_each(|(rest, behind)| *rest = behind + ln_1p(*rest));
        });
    }

    /// Minus the entropy of the distribution whose other classes have the probabilities u.
    fn conjugates(&self, y: &[f64], u: &[f64], out: &mut [f64]) {
        let (mut terms, k) = (u.to_vec(), self.classes);
        vectorised!({
            terms.iter_mut().for_each(|q| *q = if *q >= 0.0 { *q * ln(*q) } else { f64::INFINITY });
            for (out, terms, u, &y) in izip!(out, terms.chunks_exact_mut(k), u.chunks(k), y) {
                let (own, term) = (u[y as usize], &mut terms[y as usize]);
                *term = if own >= -1.0 { (1.0 + own) * ln_1p(own) } else { f64::INFINITY };
                *out = terms.iter().sum();
            }
        });
    }
}
