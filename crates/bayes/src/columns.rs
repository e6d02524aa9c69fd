//! The mean and the variance of each column within one class.

use dualfit_matrix::RowMatrix;
use dualfit_matrix::compensated::Sum;

/// Takes a variance for zero if it is what rounding leaves around a constant.
pub fn beyond_rounding(variance: f64, mean: f64) -> f64 {
    const ROUNDING: f64 = 2.0 * f64::EPSILON;
    if variance.sqrt() <= ROUNDING * mean.abs() { 0.0 } else { variance }
}

/// The moments of one column within one class.
#[derive(Clone, Copy, Default)]
pub struct Column {
    pub mean: f64,
    pub remainder: f64,
    pub variance: f64,
    /// The largest magnitude.
    pub size: f64,
    /// How many times the variance its sums may be.
    pub cancellation: f64,
}

/// Each column's moments over the rows of one class, whose weights sum to `weight`.
pub fn columns(rows: &RowMatrix, members: &[(usize, f64)], weight: Sum) -> Vec<Column> {
    let (total, sparse, d) = (weight.value(), rows.is_sparse(), rows.ncols());
    let shares = Vec::from_iter(members.iter().map(|&(i, weight)| (i, weight / total)));
    let mut rough = vec![[0.0]; d];
    rows.fold_columns(&shares, &mut rough, |[mean], x, share| *mean += share * x);
    // Sums over the stored entries of e = x − the rough mean.
    let mut sums = Vec::from_iter(rough.into_iter().map(|[rough]| [rough, 0.0, 0.0, 0.0]));
    rows.fold_columns(&shares, &mut sums, |[rough, first, second, size], x, share| {
        let e = x - *rough;
        (*first, *second) = (*first + share * e, *second + share * e * e);
        *size = if x.abs() > *size { x.abs() } else { *size };
    });
    // The number and the weight of those entries.
    let mut stored = vec![(0, Sum::default()); if sparse { d } else { 0 }];
    for &(i, weight) in members.iter().filter(|_| sparse) {
        for (j, _) in rows.row(i).iter() {
            stored[j].0 += 1;
            stored[j].1.add(weight);
        }
    }
    let settle = |(j, [rough, first, second, size]): (usize, [f64; 4])| {
        let (stored, present) = stored.get(j).copied().unwrap_or((members.len(), weight));
        let absent = (weight.high - present.high) + (weight.low - present.low);
        let zeros = if stored < members.len() { absent / total } else { 0.0 };
        let (first, second) = (first - zeros * rough, second + zeros * rough * rough);
        let mut mean = Sum { high: rough, low: 0.0 };
        mean.add(first);
        let Sum { high: mean, low: remainder } = mean;
        let variance = if second.is_finite() {
            beyond_rounding((second - first * first).max(0.0), mean)
        } else {
            second
        };
        if variance == 0.0 {
            return Column { mean, size, ..Column::default() };
        }
        // A sparse product centres a column that is at most half full only afterwards, in three
        // more terms.
        let late = sparse && 2 * stored <= members.len();
        let terms = if late { 4.0 * (second + mean * mean) } else { second };
        Column { mean, remainder, variance, size, cancellation: terms / variance }
    };
    sums.into_iter().enumerate().map(settle).collect()
}
