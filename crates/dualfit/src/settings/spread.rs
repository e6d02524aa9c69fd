//! The size of a numeric target, as far as it can be believed.

use dualfit_matrix::Targets;
use dualfit_opt_core::weighted_quantile;

/// The rows whose targets lie so far beyond all others that they look mistyped.
pub(crate) fn slips(y: Targets<'_>) -> Vec<usize> {
    let Some([low, high]) = sound_range(y) else { return Vec::new() };
    let is_slip = |&i: &usize| y.weight(i) > 0.0 && !(low..=high).contains(&y.values[i]);
    (0..y.values.len()).filter(is_slip).collect()
}

/// The range of the other targets, if there are [`slips`].
pub(crate) fn sound_range(y: Targets<'_>) -> Option<[f64; 2]> {
    /// From the nearest other value, in ranges of the rest. A heavy tail seldom leaves such a gap,
    /// and a lone value that is nearer does little to a standard deviation.
    const GAP: f64 = 3.0;
    /// At either end, two values or one in this many may be slips, but no more than one in `FEW`.
    const RARE: usize = 200;
    const FEW: usize = 8;
    let rows = (0..y.values.len()).filter(|&i| y.weight(i) > 0.0);
    let mut values = Vec::from_iter(rows.map(|i| y.values[i]));
    let n = values.len();
    let most = (n / RARE).max(2).min(n / FEW);
    if most == 0 {
        return None;
    }
    // Only the ends need their order.
    values.select_nth_unstable_by(most, f64::total_cmp).0.sort_unstable_by(f64::total_cmp);
    let upper = values[most + 1..].select_nth_unstable_by(n - 2 * most - 2, f64::total_cmp).2;
    upper.sort_unstable_by(f64::total_cmp);

    let (low, high) = (|k: usize| values[k], |k: usize| values[n - 1 - k]);
    let parted = |gap: f64, range: f64| range > 0.0 && gap > GAP * range;
    let below = (1..=most).rfind(|&k| parted(low(k) - low(k - 1), high(most) - low(k)));
    let above = (1..=most).rfind(|&k| parted(high(k - 1) - high(k), high(k) - low(most)));
    below.or(above).map(|_| [low(below.unwrap_or(0)), high(above.unwrap_or(0))])
}

/// The standard deviation without the [`slips`], or 1 for a constant.
pub(super) fn spread(y: Targets<'_>) -> f64 {
    let mut weights = Vec::from_iter((0..y.values.len()).map(|i| y.weight(i)));
    slips(y).into_iter().for_each(|i| weights[i] = 0.0);
    let counted = || y.values.iter().zip(&weights).filter(|&(_, &weight)| weight > 0.0);
    let total: f64 = weights.iter().sum();
    let mean_of = |term: &dyn Fn(f64) -> f64| -> f64 {
        counted().map(|(&value, weight)| weight / total * term(value)).sum()
    };
    // Measured from one of its values, a constant has no spread at all.
    let origin = counted().next().map_or(0.0, |(&value, _)| value);
    let mean = mean_of(&|value| value - origin);
    let deviation = mean_of(&|value| (value - origin - mean).powi(2)).sqrt();
    if deviation.is_normal() { deviation } else { 1.0 }
}

pub(super) fn mean(y: Targets<'_>) -> f64 {
    let total: f64 = (0..y.values.len()).map(|i| y.weight(i)).sum();
    y.values.iter().enumerate().map(|(i, value)| y.weight(i) / total * value).sum()
}

/// The median distance from the median, or the [`spread`] if most targets are the same.
pub(super) fn median_deviation(y: Targets<'_>) -> f64 {
    let all = y.values.iter().enumerate().map(|(i, &value)| (value, y.weight(i)));
    let mut points = Vec::from_iter(all.filter(|&(_, weight)| weight > 0.0));
    let half = points.iter().map(|(_, weight)| weight).sum::<f64>() / 2.0;
    let median = weighted_quantile(&mut points, half);
    points.iter_mut().for_each(|(value, _)| *value = (*value - median).abs());
    let deviation = weighted_quantile(&mut points, half);
    if deviation.is_normal() { deviation } else { spread(y) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plain(values: &[f64]) -> Targets<'_> {
        Targets { values, weights: None }
    }

    #[test]
    fn slips_at_either_end_do_not_count_and_a_heavy_tail_does() {
        let mut y = [9.0, 11.0].repeat(20);
        y.extend([1e4, -500.0, 1e300]);
        assert_eq!(slips(plain(&y)), [40, 41, 42]);
        assert!((spread(plain(&y)) - 1.0).abs() < 1e-15);

        let pareto = Vec::from_iter((1..=1000).map(|k| 1000.0 / f64::from(k)));
        let mostly_zero = Vec::from_iter((0..1000).map(|k| f64::from(k == 7)));
        assert!(slips(plain(&pareto)).is_empty() && slips(plain(&mostly_zero)).is_empty());
    }
}
