//! The one objective behind least squares, ridge and the elastic net, and its dual.
//!
//! Primal: min Σ sᵢ (yᵢ − f(xᵢ))² + Σ (2aⱼ|wⱼ| + cⱼwⱼ²).
//!
//! Dual: max Σ sᵢ (2uᵢyᵢ − uᵢ²) − Σ (|gⱼ| − aⱼ)₊²/cⱼ with g = Σ sᵢuᵢxᵢ, where cⱼ = 0 stands for
//! the constraint |gⱼ| ≤ aⱼ, and an intercept adds Σ sᵢuᵢ = 0.

use dualfit_matrix::compensated::Sum;
use dualfit_opt_core::{Certificate, Kkt};

use crate::Error;
use crate::data::Data;
use crate::residual::Evidence;

/// aⱼ = `l1` · factorⱼ and cⱼ = `l2` · factorⱼ.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Penalty<'a> {
    pub l1: f64,
    pub l2: f64,
    pub factors: Option<&'a [f64]>,
    /// The user's objective over the one above.
    pub unit: f64,
}

impl<'a> Penalty<'a> {
    pub fn ridge(alpha: f64, factors: Option<&'a [f64]>) -> Self {
        Self { l1: 0.0, l2: alpha, factors, unit: 1.0 }
    }

    pub fn elastic_net(alpha: f64, l1_ratio: f64, factors: Option<&'a [f64]>, total: f64) -> Self {
        let (l1, l2) = (total * alpha * l1_ratio, total * alpha * (1.0 - l1_ratio));
        Self { l1, l2, factors, unit: 0.5 / total }
    }

    /// (aⱼ, cⱼ).
    #[inline]
    pub fn of(&self, j: usize) -> (f64, f64) {
        let factor = self.factors.map_or(1.0, |factors| factors[j]);
        (self.l1 * factor, self.l2 * factor)
    }

    /// Half the penalty's slope in a coefficient of the given value and sign.
    #[inline]
    pub fn slope(&self, j: usize, w: f64, sign: f64) -> f64 {
        let (a, c) = self.of(j);
        a * sign + c * w
    }

    /// The penalty on one coefficient.
    #[inline]
    pub fn value(&self, j: usize, w: f64) -> f64 {
        let (a, c) = self.of(j);
        2.0 * a * w.abs() + c * w * w
    }

    /// How hard the correlation g pulls a coefficient away from zero; above 1, it moves.
    #[inline]
    pub fn urge(&self, j: usize, g: f64) -> f64 {
        g.abs() / self.of(j).0
    }

    /// The multiple of `step` at which a coefficient of this sign meets the kink at zero, if ever.
    #[inline]
    pub fn reach(&self, j: usize, w: f64, sign: f64, step: f64) -> f64 {
        if self.of(j).0 > 0.0 && step * sign < 0.0 { (w / step).abs() } else { f64::INFINITY }
    }

    /// The primal value at w, and the best dual value among u, the largest feasible multiple of
    /// u, and 0.
    pub fn certificate(&self, data: &Data<'_>, w: &[f64], evidence: &Evidence) -> Certificate {
        self.certificate_on(0..w.len(), data, w, evidence)
    }

    /// The same, where only `features` have a coefficient or a correlation above their bound.
    pub fn certificate_on(
        &self,
        features: impl Iterator<Item = usize>,
        data: &Data<'_>,
        w: &[f64],
        evidence: &Evidence,
    ) -> Certificate {
        let Evidence { loss, squares, alignment, correlations } = evidence;
        let (mut primal, mut conjugate) = (Sum { high: *loss, low: 0.0 }, 0.0);
        let (mut shrink, mut orthogonal, mut kkt) = (1.0_f64, true, Kkt::default());
        for (j, w, g) in features.map(|j| (j, w[j], correlations[j])) {
            let (a, c) = self.of(j);
            let excess = g.abs() - a;
            if w != 0.0 {
                primal.add(self.value(j, w));
                let slack = (g - self.slope(j, w, w.signum())).abs();
                kkt.stationarity = kkt.stationarity.max(2.0 * self.unit * slack);
                if a > 0.0 {
                    kkt.complementarity =
                        kkt.complementarity.max(2.0 * self.unit * slack * w.abs());
                }
            }
            if excess <= 0.0 {
                continue;
            }
            if w == 0.0 {
                kkt.stationarity = kkt.stationarity.max(2.0 * self.unit * excess);
            }
            if a == 0.0 && c == 0.0 {
                // No multiple of u repairs an equality: it has to hold, for a column that
                // rounding cannot tell from the one given.
                orthogonal &= excess <= data.noise[j] * squares.sqrt();
                kkt.dual_feasibility = kkt.dual_feasibility.max(2.0 * self.unit * excess);
            } else {
                shrink = shrink.min(a / g.abs());
                conjugate += excess * excess / c;
            }
        }
        let plain = |t: f64| t * (2.0 * alignment - t * squares);
        let dual =
            if orthogonal { (plain(1.0) - conjugate).max(plain(shrink)).max(0.0) } else { 0.0 };
        let unit = self.unit;
        Certificate::new(unit * primal.value(), unit * dual, unit * data.scale(), kkt)
    }
}

/// Refuses penalty factors that are not one finite number of at least 0 for each feature.
pub(crate) fn check_factors(factors: Option<&[f64]>, features: usize) -> Result<(), Error> {
    let Some(factors) = factors else { return Ok(()) };
    if factors.len() != features {
        return Err(Error::PenaltyFactors { features, found: factors.len() });
    }
    let check = |&f: &f64| Error::check_setting("a penalty factor", f, f >= 0.0, "at least 0");
    factors.iter().try_for_each(check)
}
