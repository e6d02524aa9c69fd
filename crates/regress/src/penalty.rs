//! The one objective behind least squares, ridge and the elastic net, and its dual.
//!
//! Primal: min Σ sᵢ (yᵢ − f(xᵢ))² + Σ (2aⱼ|wⱼ| + cⱼwⱼ²).
//!
//! Dual: max Σ sᵢ (2uᵢyᵢ − uᵢ²) − Σ (|gⱼ| − aⱼ)₊²/cⱼ with g = Σ sᵢuᵢxᵢ, where cⱼ = 0 stands for
//! the constraint |gⱼ| ≤ aⱼ, and an intercept adds Σ sᵢuᵢ = 0.
//!
//! With the residual r, their gap is Σ sᵢ (rᵢ − uᵢ)² + Σ (2aⱼ|wⱼ| + cⱼwⱼ² − 2gⱼwⱼ + (|gⱼ| − aⱼ)₊²/cⱼ).
//! The loss is not in it, so it keeps its digits however large the loss is.

use dualfit_matrix::compensated::Sum;
use dualfit_opt_core::{Certificate, Kkt};

use crate::Error;
use crate::data::Data;
use crate::residual::Evidence;

/// The error of a compensated sum of positive terms, each the result of up to 16 roundings.
pub(crate) const ROUNDING: f64 = 8.0 * f64::EPSILON;
/// A cosine below this is zero in doubled precision. Such a column needs no help from its penalty,
/// which may be too small beside the targets for any arithmetic to see.
const ORTHOGONAL: f64 = 1e-20;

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
    /// u, and 0. Both are charged for rounding.
    pub fn certificate(&self, data: &Data<'_>, w: &[f64], evidence: &Evidence) -> Certificate {
        self.certificate_on(0..w.len(), &data.lengths, data, w, evidence)
    }

    /// The same, where only `features` have a coefficient or a correlation above their bound, and
    /// the correlations were summed over columns of these `lengths`.
    pub fn certificate_on(
        &self,
        features: impl Iterator<Item = usize> + Clone,
        lengths: &[f64],
        data: &Data<'_>,
        w: &[f64],
        evidence: &Evidence,
    ) -> Certificate {
        let Evidence { loss, squares, mismatch, loss_error, .. } = *evidence;
        let terms = self.terms(features.clone(), lengths, data, w, evidence);
        let penalty = terms.penalty.value();
        let gap_at = |t: f64, conjugate: f64| {
            let rows = t * mismatch + (1.0 - t) * ((1.0 - t) * squares + (loss - squares));
            (rows + (penalty - t * terms.pull.value()) + conjugate, t, conjugate)
        };
        // Each candidate is a gap, the multiple of u and the conjugate term there.
        let mut best = (loss + penalty, 0.0, 0.0);
        if terms.feasible {
            let candidates = [gap_at(1.0, terms.conjugate.value()), gap_at(terms.shrink, 0.0)];
            best = candidates.into_iter().fold(best, |a, b| if b.0 < a.0 { b } else { a });
        }
        let (gap, t, conjugate) = (best.0.max(0.0), best.1, best.2);
        let (value, error) = (loss + penalty, ROUNDING * (loss + penalty) + loss_error);
        let dual = (value - gap * (1.0 + ROUNDING) - error).max(0.0);

        // No model in f64 has predictions finer than this.
        let grain = 2.0 * f64::EPSILON * data.size(w, features);
        let rounding = mismatch.min(grain * grain)
            + t * terms.orthogonal
            + ROUNDING * (penalty + terms.kinks.min(squares));
        // Where the gain is lost in the difference, the conjugate is still a part of it.
        let gain = (data.baseline - (value + error) + gap).max(conjugate);
        let unit = self.unit;
        Certificate::new(unit * (value + error), unit * dual, unit * data.scale(), terms.kkt)
            .against_gain(gap, gain, rounding)
    }

    fn terms(
        &self,
        features: impl Iterator<Item = usize>,
        lengths: &[f64],
        data: &Data<'_>,
        w: &[f64],
        evidence: &Evidence,
    ) -> Terms {
        let mut terms = Terms { shrink: 1.0, feasible: true, ..Terms::default() };
        let (kkt, mut missed) = (&mut terms.kkt, 0.0);
        for (j, w, g) in features.map(|j| (j, w[j], evidence.correlations[j])) {
            let ((a, c), error) = (self.of(j), evidence.correlation_error * lengths[j]);
            let most = g.abs() + error;
            if w == 0.0 && most <= a {
                continue;
            }
            let slack =
                if w == 0.0 { g.abs() - a } else { (g - self.slope(j, w, w.signum())).abs() };
            kkt.stationarity = kkt.stationarity.max(2.0 * self.unit * slack);
            if a > 0.0 {
                kkt.complementarity = kkt.complementarity.max(2.0 * self.unit * slack * w.abs());
            }
            terms.penalty.add(self.value(j, w));

            // No multiple of u repairs an equality: it has to hold, for a column that rounding
            // cannot tell from the one given.
            let free = a == 0.0 && c == 0.0;
            let resolution =
                if free { data.evenness * data.noise[j] } else { ORTHOGONAL * data.norms[j] };
            let orthogonal = g.abs() <= resolution * evidence.movable;
            if free {
                terms.feasible &= orthogonal;
                kkt.dual_feasibility = kkt.dual_feasibility.max(2.0 * self.unit * g.abs());
            }
            let conjugate = if most > a { (most - a) * ((most - a) / c) } else { 0.0 };
            if orthogonal {
                terms.orthogonal += self.value(j, w) + 6.0 * most * w.abs();
            } else if g.abs() <= error && a == 0.0 {
                // A constant column has no norm to tell this by, and only its error to correlate.
                terms.orthogonal += self.value(j, w) + 6.0 * most * w.abs() + conjugate;
            }
            terms.pull.add(-2.0 * error * w.abs());
            if orthogonal && (free || conjugate > 4.0 * most * w.abs()) {
                missed += 2.0 * g * w;
                continue;
            }
            terms.pull.add(2.0 * g * w);
            if most > a {
                terms.shrink = terms.shrink.min(a / most);
                terms.conjugate.add(conjugate);
                terms.kinks += a * (a / c);
            }
        }
        // A correlation that counts as zero earns the dual nothing, and may cost it as much.
        terms.pull.add(-f64::abs(missed));
        terms
    }
}

/// What the features add to a gap, with every correlation as unfavourable as its error allows.
#[derive(Default)]
struct Terms {
    /// Σ (2aⱼ|wⱼ| + cⱼwⱼ²).
    penalty: Sum,
    /// Σ 2gⱼwⱼ.
    pull: Sum,
    /// Σ (|gⱼ| − aⱼ)₊²/cⱼ.
    conjugate: Sum,
    /// Σ aⱼ²/cⱼ over the terms of that sum, which is the scale of its rounding.
    kinks: f64,
    /// A bound on the part of the gap that belongs to columns whose correlation is as good as zero.
    orthogonal: f64,
    /// The largest multiple of u with |gⱼ| ≤ aⱼ.
    shrink: f64,
    /// Whether u meets the equalities of the unpenalised features.
    feasible: bool,
    kkt: Kkt,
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
