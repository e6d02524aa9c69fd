//! The cheapest estimate of an inverse Hessian.

use dualfit_matrix::vector;
use itertools::{Itertools, izip};

use crate::Hessian;
use crate::design::Back;

/// For each output, the Hessian as a diagonal D plus the one large direction that the columns' means
/// give it: s [1, μ][1, μ]ᵀ, where s is the sum of the rows' curvatures.
pub(crate) struct Diagonal {
    /// D⁻¹ and D⁻¹μ, for the coefficients.
    inverse: Vec<f64>,
    means: Vec<f64>,
    /// For each output, 1/s + μᵀD⁻¹μ.
    pivots: Vec<f64>,
    intercept: bool,
}

impl Diagonal {
    /// `inverse` gives a variable's entry of D⁻¹ from its own curvature in the losses.
    pub fn new(hessian: &Hessian<'_>, inverse: impl Fn(usize, f64) -> f64) -> Self {
        /// A floor under a variance, as a share of the mean square, that keeps the solve accurate.
        const FLOOR: f64 = 1e-8;
        let (design, k) = (hessian.design, hessian.outputs);
        let mut means = hessian.sums(Back::Products);
        let mut squares = hessian.sums(Back::Squares).split_off(k);
        let masses = means.drain(..k).map(|s| s.max(f64::MIN_POSITIVE)).collect_vec();
        let mut pivots = masses.iter().map(|s| s.recip()).collect_vec();
        for (sum, square, e, output) in izip!(&mut means, &mut squares, k.., (0..k).cycle()) {
            let mean = *sum / masses[output];
            *square = inverse(e, (*square - *sum * mean).max(FLOOR * *square));
            *sum = mean * *square;
            pivots[output] += mean * *sum;
        }
        Self { inverse: squares, means, pivots, intercept: design.intercept }
    }

    /// The entry of D⁻¹ for a variable's `own` curvature and that of its L2 term.
    pub fn blend(own: f64, l2: f64) -> f64 {
        /// Wide data leaves many eigenvalues at exactly l2. The whole diagonal would spread that
        /// cluster, and none would ignore the columns' units.
        const SHARE: f64 = 0.2;
        if own + l2 > 0.0 { (l2 + SHARE * own).recip() } else { 0.0 }
    }

    /// Eliminates the intercept, or without one applies the formula of Sherman and Morrison.
    pub fn solve(&self, mut g: Vec<f64>) -> Vec<f64> {
        let k = self.pivots.len();
        let ((b, w), mut shares) = (g.split_at_mut(k), vec![0.0; k]);
        match &mut shares[..] {
            [only] => *only = vector::dot(w, &self.means),
            _ => izip!((0..k).cycle(), &*w, &self.means).for_each(|(l, w, m)| shares[l] += w * m),
        }
        for (b, s, pivot) in izip!(b, &mut shares, &self.pivots) {
            (*b, *s) = if self.intercept { (*b * pivot - *s, *b) } else { (0.0, *s / pivot) };
        }
        let terms = izip!(w, &self.inverse, &self.means, shares.iter().cycle());
        terms.for_each(|(w, inverse, mean, share)| *w = inverse * *w - share * mean);
        g
    }
}
