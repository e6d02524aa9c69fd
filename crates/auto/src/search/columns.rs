//! What each column is, from its values alone.

use dualfit_matrix::{Row, RowMatrix, StoredColumns, vector};
use itertools::Itertools;
use rayon::prelude::*;

use crate::Result;
use crate::member::{Shape, Term};

/// The steps between the quantiles that are kept of a quantity.
const STEPS: usize = 512;
/// More mostly empty columns than this are words, pixels or the like, whose units are comparable.
const MANY: usize = 100;
/// A line goes on beyond the training values for this many times their range.
const BEYOND: f64 = 1.0;

/// A column that is not constant.
pub(super) struct Column {
    pub index: usize,
    pub values: Values,
    /// The columns of a group have one scale and one prior variance.
    pub group: usize,
    /// The rows in which it is not zero.
    pub filled: usize,
    range: [f64; 2],
}

pub(super) enum Values {
    /// Two values, of which this is 0 or the lower. A run of flags that are never set together is
    /// the indicators of a category.
    Flag {
        off: f64,
    },
    /// One of [many](MANY) that are mostly 0.
    Sparse,
    Quantity {
        mean: f64,
        deviation: f64,
        quantiles: Vec<f64>,
    },
}

/// Describes the columns that vary.
pub(super) fn describe(x: &RowMatrix<'_>) -> Result<Vec<Column>> {
    let Some(stored) = StoredColumns::of(x.view()) else { return Ok(describe_all(x)) };
    let renumbered = |own: Column| Column { index: stored.columns()[own.index] as usize, ..own };
    Ok(describe_all(&stored.select(x.view())?).into_iter().map(renumbered).collect())
}

/// Takes memory in proportion to the columns, stored or not.
fn describe_all(x: &RowMatrix<'_>) -> Vec<Column> {
    let (n, lines) = (x.nrows(), x.view().transpose().by_rows());
    let nonzeros = |j: usize| lines.row(j).iter().filter(|&(_, value)| value != 0.0);
    let outline = |j| Column::outline(j, lines.row(j), n);
    let mut columns: Vec<_> = (0..x.ncols()).into_par_iter().filter_map(outline).collect();
    let is_flag = |column: &Column| matches!(column.values, Values::Flag { .. });
    let is_rare = |column: &Column| 2 * column.filled < n;
    let are_many =
        columns.iter().filter(|column| is_rare(column) && !is_flag(column)).count() > MANY;
    columns.par_iter_mut().for_each(|column| {
        // The weight of a very common word is seldom 0, and that of a very rare one has two values.
        let [low, high] = column.range;
        let is_weight = low == 0.0 && high < 1.0;
        if are_many && (is_weight || (is_rare(column) && !is_flag(column))) {
            column.values = Values::Sparse;
        } else if !is_flag(column) {
            column.values = Values::quantity(nonzeros(column.index).map(|(_, v)| v).collect(), n);
        }
    });
    // Group 0 is the sparse columns. Each row remembers the last group in which it had a flag.
    let (mut last, mut flagged, mut is_open) = (0, vec![0; n], false);
    for column in columns.iter_mut().filter(|column| !matches!(column.values, Values::Sparse)) {
        let is_indicator = matches!(column.values, Values::Flag { off: 0.0 });
        let joins =
            is_open && is_indicator && nonzeros(column.index).all(|(i, _)| flagged[i] != last);
        last += usize::from(!joins);
        (column.group, is_open) = (last, is_indicator);
        nonzeros(column.index).for_each(|(i, _)| flagged[i] = last);
    }
    columns
}

impl Values {
    fn quantity(mut values: Vec<f64>, n: usize) -> Self {
        values.resize(n, 0.0);
        values.sort_unstable_by(f64::total_cmp);
        let quantiles = (0..=STEPS).map(|k| values[(k * (n - 1) + STEPS / 2) / STEPS]).collect();
        let quantiles = without_rounding(quantiles);
        // In this unit no square overflows.
        let size = vector::power_of_two_below(vector::norm_max(&values));
        let mean = values.iter().map(|x| x / size).sum::<f64>() / n as f64;
        let variance = values.iter().map(|x| (x / size - mean).powi(2)).sum::<f64>() / n as f64;
        Self::Quantity { mean: size * mean, deviation: size * variance.sqrt(), quantiles }
    }
}

/// Makes quantiles equal if they differ by rounding, as the tied values of a computed column do. A
/// curve between them would fit that rounding.
fn without_rounding(mut quantiles: Vec<f64>) -> Vec<f64> {
    /// The error of a long sum, such as a principal component, as a share of its usual size.
    const ROUNDING: f64 = 64.0 * f64::EPSILON;
    let usual = quantiles[STEPS / 4].abs().max(quantiles[3 * STEPS / 4].abs());
    for k in 1..=STEPS {
        if quantiles[k] - quantiles[k - 1] <= ROUNDING * usual.max(quantiles[k].abs()) {
            quantiles[k] = quantiles[k - 1];
        }
    }
    quantiles
}

impl Column {
    /// A flag, or else for now a sparse column; `None` if it varies only by rounding.
    fn outline(index: usize, line: Row<'_>, n: usize) -> Option<Self> {
        let filled = line.values().iter().filter(|&&value| value != 0.0).count();
        let all = || line.values().iter().copied().chain((filled < n).then_some(0.0));
        let (low, high) = all().minmax().into_option()?;
        let values = match all().all(|value| value == low || value == high) {
            true => Values::Flag { off: if high == 0.0 { high } else { low } },
            false => Values::Sparse,
        };
        let rounding = 16.0 * f64::EPSILON * low.abs().max(high.abs());
        let varies = high - low > rounding.max(1e-290);
        varies.then_some(Self { index, values, group: 0, filled, range: [low, high] })
    }

    pub fn is_quantity(&self) -> bool {
        matches!(self.values, Values::Quantity { .. })
    }

    /// A flag as 0 or 1, a sparse column within ±1, and a quantity standardised.
    pub fn line(&self) -> Term {
        let [low, high] = self.range;
        let (centre, unit) = match self.values {
            Values::Flag { off } => (off, high - low),
            Values::Sparse => (0.0, high.max(-low).max(1.0)),
            Values::Quantity { mean, deviation, .. } => (mean, deviation),
        };
        let margin = BEYOND * (high - low);
        let range = [(low - margin).max(f64::MIN), (high + margin).min(f64::MAX)];
        Term { column: self.index, shape: Shape::Line { centre, range }, scale: 1.0 / unit }
    }

    /// For distances: a quantity without its tails, and about as spread as an even flag.
    pub fn squashed(&self) -> Term {
        /// The standard deviation of the result.
        const SIZE: f64 = 0.7;
        let Values::Quantity { deviation, quantiles, .. } = &self.values else {
            return self.line();
        };
        let quartiles = quantiles[3 * STEPS / 4] - quantiles[STEPS / 4];
        let spread = if quartiles.is_normal() { quartiles } else { *deviation };
        let (shape, mut values) =
            (Shape::Squashed { centre: quantiles[STEPS / 2], spread }, Vec::new());
        quantiles.iter().for_each(|&x| shape.features(x, |_, z| values.push(z)));
        let mean = vector::sum(&values) / values.len() as f64;
        let variance = values.iter().map(|z| (z - mean).powi(2)).sum::<f64>() / values.len() as f64;
        let squashed = Term { column: self.index, shape, scale: SIZE / variance.sqrt() };
        if variance > 0.0 { squashed } else { self.line() }
    }

    /// A quantity's curves, with at most so many `levels` of hats.
    pub fn hats(&self, levels: u32) -> Option<Term> {
        /// √12, which gives an even rank the variance 1.
        const SCALE: f64 = 3.464_101_615_137_754_4;
        let Values::Quantity { quantiles, .. } = &self.values else { return None };
        let distinct = quantiles.iter().copied().dedup().collect_vec();
        let last = Some(distinct.len() - 1).filter(|&last| last > 0)?;
        let pieces = last.min(1 << levels);
        let knots = (0..=pieces).map(|k| distinct[(k * last + pieces / 2) / pieces]).collect();
        let shape = Shape::Hats { knots, levels: pieces.next_power_of_two().ilog2() };
        Some(Term { column: self.index, shape, scale: SCALE })
    }
}

/// The columns that are no words. Sparse columns count as words if there are more than pixels would
/// be. A plane serves those as well as a kernel does, and far sooner.
pub(super) fn without_words(columns: &[Column]) -> Vec<&Column> {
    const WORDS: usize = 1024;
    let is_sparse = |column: &&Column| matches!(column.values, Values::Sparse);
    let are_words = columns.iter().filter(is_sparse).count() > WORDS;
    columns.iter().filter(|column| !(are_words && is_sparse(column))).collect()
}

/// At most so many columns, in their order: the quantities first, and then the fullest.
pub(super) fn fullest<'c>(
    columns: impl Iterator<Item = &'c Column>,
    most: usize,
) -> Vec<&'c Column> {
    let ranked = columns.sorted_by_key(|own| (!own.is_quantity(), std::cmp::Reverse(own.filled)));
    ranked.take(most).sorted_by_key(|own| own.index).collect()
}

#[cfg(test)]
mod tests {
    use dualfit_matrix::Matrix;

    use super::*;

    #[test]
    fn flags_that_are_never_set_together_are_one_category() {
        let x = Matrix::from_rows(&[
            [1.0, 0.0, 0.0, 1.0, 5.0, 0.3],
            [0.0, 1.0, 0.0, 0.0, 5.0, 0.1],
            [0.0, 0.0, 1.0, 1.0, 5.0, 0.2],
        ]);
        let columns = describe(&x.unwrap()).unwrap();
        let found = columns.iter().map(|own| (own.index, own.group, own.is_quantity()));
        let expected = [(0, 1, false), (1, 1, false), (2, 1, false), (3, 2, false), (5, 3, true)];
        assert_eq!(found.collect_vec(), expected);
    }

    #[test]
    fn values_that_differ_by_rounding_share_a_knot() {
        let value = |i: u32| [f64::from(i % 3) - 1.0 + f64::from(i % 5) * 4e-16];
        let x = Matrix::from_rows(&Vec::from_iter((0..60).map(value))).unwrap();
        let shape = describe(&x).unwrap()[0].hats(5).unwrap().shape;
        assert!(matches!(shape, Shape::Hats { knots, .. } if knots == [-1.0, 0.0, 1.0]));
    }
}
