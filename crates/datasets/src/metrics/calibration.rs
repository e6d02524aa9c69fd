//! Whether probabilities come true as often as they say.

use dualfit_matrix::Targets;

use crate::Error;

/// Rows that were given about the same probability of a class.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct CalibrationPoint {
    /// Their mean probability.
    pub predicted: f64,
    /// The share of them that are of the class.
    pub observed: f64,
    /// Their total weight.
    pub weight: f64,
}

/// Up to `bins` points of about equal weight, from the lowest probability of `class` up. Rows of the
/// same probability are never parted.
pub fn calibration_curve<'a>(
    truth: impl Into<Targets<'a, usize>>,
    class: usize,
    probabilities: &[f64],
    bins: usize,
) -> Result<Vec<CalibrationPoint>, Error> {
    let (truth, p) = (truth.into(), probabilities);
    truth.check(p.len())?;
    super::require(bins > 0, "the number of bins", "at least 1", bins as f64)?;
    let mut order = Vec::from_iter((0..p.len()).filter(|&i| truth.weight(i) > 0.0));
    order.sort_by(|&a, &b| p[a].total_cmp(&p[b]));
    let weight = |rows: &[usize]| rows.iter().map(|&i| truth.weight(i)).sum::<f64>();

    // Each set of ties goes to the bin that its middle falls in.
    let (total, mut below, mut binned) = (weight(&order), 0.0, Vec::new());
    for tied in order.chunk_by(|&a, &b| p[a] == p[b]) {
        let own = weight(tied);
        let bin = (((below + own / 2.0) / total * bins as f64) as usize).min(bins - 1);
        binned.extend(tied.iter().map(|&row| (bin, row)));
        below += own;
    }
    let point = |rows: &[(usize, usize)]| {
        let sum = |term: &dyn Fn(usize) -> f64| -> f64 {
            rows.iter().map(|&(_, i)| truth.weight(i) * term(i)).sum()
        };
        let weight = sum(&|_| 1.0);
        let observed = sum(&|i| f64::from(truth.values[i] == class)) / weight;
        CalibrationPoint { predicted: sum(&|i| p[i]) / weight, observed, weight }
    };
    Ok(binned.chunk_by(|a, b| a.0 == b.0).map(point).collect())
}
