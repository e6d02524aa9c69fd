//! Choosing which of very many columns are worth measuring. No target is looked at, so the
//! choice does not flatter the columns that it keeps.

use dualfit_matrix::MatrixView;
use dualfit_opt_core::Control;

use super::Review;
use super::probe::{Probe, Sampling};
use crate::Error;

/// The most columns whose importance is measured.
const MEASURED: usize = 30;
/// So many rows show whether the model reacts to a column at all.
const FEWEST_ROWS: usize = 50;
/// So many give a correlation to about 0.03.
const CORRELATED_ROWS: usize = 1000;
/// The most classes or targets that are correlated with every feature.
const OUTPUTS: usize = 10;

/// The columns that move the model most, found with about `budget` predictions.
pub(super) fn screen(
    review: &Review<'_>,
    budget: usize,
    control: &Control,
) -> Result<Vec<usize>, Error> {
    let mut columns = Vec::from_iter(0..review.columns.len());
    let affordable = (budget / FEWEST_ROWS).max(MEASURED);
    if columns.len() > affordable {
        let probe = Probe::new(review, CORRELATED_ROWS, Sampling::Even, control)?;
        columns = greatest(&columns, &correlations(review, &probe)?, affordable);
    }
    if columns.len() > MEASURED {
        let probe = Probe::new(review, budget / columns.len(), Sampling::Even, control)?;
        let before = probe.readings(probe.scores()?);
        // Each output counts in its own units, since targets may differ in theirs.
        let spreads = spreads(&before, review.width());
        let change = |&column: &usize| {
            let after = probe.readings(probe.permuted(column)?);
            let each = before.iter().zip(after).zip(spreads.iter().cycle());
            Ok(each.map(|((before, after), spread)| (after - before).abs() / spread).sum())
        };
        let changes = columns.iter().map(change).collect::<Result<Vec<f64>, Error>>()?;
        columns = greatest(&columns, &changes, MEASURED);
    }
    Ok(columns)
}

fn greatest(columns: &[usize], sizes: &[f64], count: usize) -> Vec<usize> {
    let mut order = Vec::from_iter(0..columns.len());
    order.sort_by(|&a, &b| sizes[b].total_cmp(&sizes[a]));
    order.into_iter().take(count).map(|k| columns[k]).collect()
}

/// A positive measure of how much each output varies.
fn spreads(readings: &[f64], width: usize) -> Vec<f64> {
    let spread = |k: usize| {
        let own = readings.iter().skip(k).step_by(width);
        let mean = own.clone().sum::<f64>() / own.len() as f64;
        own.map(|value| (value - mean).abs()).sum::<f64>()
    };
    (0..width).map(spread).map(|spread| if spread > 0.0 { spread } else { 1.0 }).collect()
}

/// Of each feature with `y`. It is 0 where either is constant.
pub(super) fn squared_correlations(x: MatrixView<'_>, y: &[f64]) -> Vec<f64> {
    let rows = y.len() as f64;
    let mean = y.iter().sum::<f64>() / rows;
    let spread: f64 = y.iter().map(|y| (y - mean).powi(2)).sum();
    let mut sums = vec![[0.0; 3]; x.ncols()];
    x.for_each(|i, j, value| {
        let [sum, square, product] = sums[j];
        sums[j] = [sum + value, square + value * value, product + value * (y[i] - mean)];
    });
    let share = |[sum, square, product]: [f64; 3]| {
        product * product / (spread * (square - sum * sum / rows))
    };
    sums.into_iter().map(share).map(|share| if share.is_finite() { share } else { 0.0 }).collect()
}

/// For each column, the greatest squared correlation of a feature with an output, summed over the folds.
fn correlations(review: &Review<'_>, probe: &Probe<'_>) -> Result<Vec<f64>, Error> {
    let (readings, width) = (probe.readings(probe.scores()?), review.width());
    let (mut sums, mut rest) = (vec![0.0; review.columns.len()], &readings[..]);
    for part in &probe.parts {
        let wide = review.pipeline.preprocessing().wide.as_ref();
        let narrow = wide.map(|wide| wide.stored.select(part.x.view())).transpose()?;
        let x = narrow.as_ref().map_or(part.x.view(), |narrow| narrow.view());
        let own;
        (own, rest) = rest.split_at(x.nrows() * width);
        let mut best = vec![0.0_f64; x.ncols()];
        for k in 0..width.min(OUTPUTS) {
            let y = Vec::from_iter(own.iter().copied().skip(k).step_by(width));
            let each = best.iter_mut().zip(squared_correlations(x, &y));
            each.for_each(|(most, own)| *most = most.max(own));
        }
        for (k, sum) in sums.iter_mut().enumerate() {
            let span = part.spans.as_ref().map_or(k..k + 1, |spans| spans[k].clone());
            *sum += best.get(span).into_iter().flatten().fold(0.0_f64, |most, &own| most.max(own));
        }
    }
    Ok(sums)
}
