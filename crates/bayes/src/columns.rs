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
    /// Sums over the stored entries of e = x − the rough mean.
    #[derive(Clone, Copy, Default)]
    struct Sums {
        first: f64,
        second: f64,
        size: f64,
        stored: usize,
        weight: Sum,
    }
    let (total, sparse) = (weight.value(), rows.is_sparse());
    let mut rough = vec![0.0; rows.ncols()];
    members.iter().for_each(|&(i, weight)| rows.row(i).add_to(weight / total, &mut rough));
    let mut sums = vec![Sums::default(); rows.ncols()];
    for &(i, weight) in members {
        let share = weight / total;
        for (j, value) in rows.row(i).iter() {
            let (sums, e) = (&mut sums[j], value - rough[j]);
            sums.first += share * e;
            sums.second += share * e * e;
            sums.size = sums.size.max(value.abs());
            if sparse {
                sums.stored += 1;
                sums.weight.add(weight);
            }
        }
    }
    let settle = |(rough, sums): (f64, Sums)| {
        let absent = (weight.high - sums.weight.high) + (weight.low - sums.weight.low);
        let zeros = if sparse && sums.stored < members.len() { absent / total } else { 0.0 };
        let (first, second) = (sums.first - zeros * rough, sums.second + zeros * rough * rough);
        let mut mean = Sum { high: rough, low: 0.0 };
        mean.add(first);
        let Sum { high: mean, low: remainder } = mean;
        let variance = if second.is_finite() {
            beyond_rounding((second - first * first).max(0.0), mean)
        } else {
            second
        };
        if variance == 0.0 {
            return Column { mean, size: sums.size, ..Column::default() };
        }
        // A sparse product centres a column that is at most half full only afterwards, in three
        // more terms.
        let late = sparse && 2 * sums.stored <= members.len();
        let terms = if late { 4.0 * (second + mean * mean) } else { second };
        Column { mean, remainder, variance, size: sums.size, cancellation: terms / variance }
    };
    rough.into_iter().zip(sums).map(settle).collect()
}
