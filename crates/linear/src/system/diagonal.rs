//! The cheapest estimate of an inverse Hessian.

use super::Hessian;

/// For each output, the Hessian as a diagonal D plus the one large direction that the columns' means
/// give it: s [1, μ][1, μ]ᵀ, where s is the sum of the rows' curvatures.
#[derive(Clone)]
pub(crate) struct Diagonal {
    /// D⁻¹, for the coefficients.
    inverse: Vec<f64>,
    /// D⁻¹μ.
    scaled_means: Vec<f64>,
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
        let mut scaled_means = design.pull_back(&hessian.curvatures);
        let mut squares = design.pull_back_squares(Some(&hessian.curvatures), k).split_off(k);
        let masses: Vec<f64> = scaled_means.drain(..k).map(|s| s.max(f64::MIN_POSITIVE)).collect();
        let mut pivots: Vec<f64> = masses.iter().map(|s| s.recip()).collect();
        for (((sum, square), e), output) in
            scaled_means.iter_mut().zip(&mut squares).zip(k..).zip((0..k).cycle())
        {
            let mean = *sum / masses[output];
            *square = inverse(e, (*square - *sum * mean).max(FLOOR * *square));
            *sum = mean * *square;
            pivots[output] += mean * *sum;
        }
        Self { inverse: squares, scaled_means, pivots, intercept: design.intercept }
    }

    /// The entry of D⁻¹ for a variable's `own` curvature and that of its L2 term.
    pub fn blend(own: f64, l2: f64) -> f64 {
        /// Wide data leaves many eigenvalues at exactly l2. The whole diagonal would spread that
        /// cluster, and none would ignore the columns' units.
        const SHARE: f64 = 0.2;
        if own + l2 > 0.0 { (l2 + SHARE * own).recip() } else { 0.0 }
    }

    /// Eliminates the intercept, or without one applies the formula of Sherman and Morrison.
    pub fn solve(&self, g: &mut [f64]) {
        let k = self.pivots.len();
        let ((b, w), mut shares) = (g.split_at_mut(k), vec![0.0; k]);
        match &mut shares[..] {
            [only] => *only = dualfit_matrix::vector::dot(w, &self.scaled_means),
            _ => {
                for (w, means) in w.chunks_exact(k).zip(self.scaled_means.chunks_exact(k)) {
                    shares
                        .iter_mut()
                        .zip(w)
                        .zip(means)
                        .for_each(|((along, w), mean)| *along += w * mean);
                }
            }
        }
        for ((b, share), pivot) in b.iter_mut().zip(&mut shares).zip(&self.pivots) {
            (*b, *share) =
                if self.intercept { (*b * pivot - *share, *b) } else { (0.0, *share / pivot) };
        }
        let terms = self.inverse.iter().zip(&self.scaled_means).zip(shares.iter().cycle());
        w.iter_mut()
            .zip(terms)
            .for_each(|(w, ((inverse, mean), share))| *w = inverse * *w - share * mean);
    }
}
