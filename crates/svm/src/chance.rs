//! What features that tell nothing of the target would gain by chance.
//!
//! A gain can be next to nothing because the features are tiny, and then it still has to be made.
//! Or the features are large and the rows cancel one another, as when every rare row lies among
//! common ones. The intercept is then the answer, and pinning down the last digits of a w that is
//! all but zero would take a smooth kernel's flattest directions. Chance tells the two apart.
//!
//! Each size below is a median, so that no wild target, weight or row can raise it.

use dualfit_kernels::Points;
use dualfit_matrix::vector;
use dualfit_opt_core::BoxQp;

/// The share of the gain by chance that any problem is credited with.
const SHARE: f64 = 0.1;

/// The least that the gain counts as, for the multipliers `beta` on rows of this [`scatter`].
///
/// Dealt out to the rows at random, they would give ½‖w‖² = ½ Σβᵢ² · scatter. At a large C that is
/// more than the losses hold, which is about ‖β‖₁ times a row's distance from the intercept.
pub(crate) fn least_gain(dual: &BoxQp, beta: &[f64], scatter: f64) -> f64 {
    let width = |v: usize| dual.upper[v] - dual.lower[v];
    let present = || (0..dual.linear.len()).filter(|&v| width(v) > 0.0);
    let bound = positive_median(present().map(width));
    let distance = positive_median(present().map(|v| dual.linear[v].abs()));
    let sizes = Vec::from_iter(beta.iter().map(|beta| beta.abs().min(bound)));
    let by_chance = 0.5 * scatter * vector::dot(&sizes, &sizes);
    SHARE * by_chance.min(distance * vector::norm_one(&sizes))
}

/// The typical ½‖φ(xᵢ) − φ(xⱼ)‖² of two distinct points among `rows`, which is their variance.
pub(crate) fn scatter(points: &Points<'_>, rows: &[usize]) -> f64 {
    /// The rows that are compared. Their 120 pairs give the order of size, which is all that counts.
    const SAMPLE: usize = 16;
    /// Points this near, as a share of their squared lengths, are equal but for rounding.
    const EQUAL: f64 = 64.0 * f64::EPSILON;
    let m = rows.len().min(SAMPLE);
    let sample = Vec::from_iter((0..m).map(|k| rows[k * rows.len() / m]));
    let mut gram = vec![0.0; m * m];
    points.columns(&sample).fill(&sample, gram.chunks_mut(m.max(1)).collect());
    let apart = |(i, j): (usize, usize)| {
        let length = 0.5 * (gram[i * m + i] + gram[j * m + j]);
        Some(length - gram[i * m + j]).filter(|&apart| apart > EQUAL * length.abs())
    };
    positive_median((0..m).flat_map(|i| (0..i).map(move |j| (i, j))).filter_map(apart))
}

/// The lower median of the values above 0, or 0 if there are none.
fn positive_median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values.filter(|&value| value > 0.0));
    let Some(last) = values.len().checked_sub(1) else { return 0.0 };
    *values.select_nth_unstable_by(last / 2, f64::total_cmp).1
}
