//! Choosing which of very many columns are worth measuring. No target is looked at, so the
//! choice does not flatter the columns that it keeps.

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

/// The values of one output, less their mean.
fn centred(readings: &[f64], width: usize, output: usize) -> Vec<f64> {
    let own = readings.iter().skip(output).step_by(width);
    let mean = own.clone().sum::<f64>() / own.len() as f64;
    own.map(|value| value - mean).collect()
}

/// A positive measure of how much each output varies.
fn spreads(readings: &[f64], width: usize) -> Vec<f64> {
    let spread = |k| centred(readings, width, k).iter().map(|value| value.abs()).sum::<f64>();
    (0..width).map(spread).map(|spread| if spread > 0.0 { spread } else { 1.0 }).collect()
}

/// For each column, the greatest squared correlation of a feature with an output, summed over the folds.
fn correlations(review: &Review<'_>, probe: &Probe<'_>) -> Result<Vec<f64>, Error> {
    let (readings, width) = (probe.readings(probe.scores()?), review.width());
    let (mut sums, mut rest) = (vec![0.0; review.columns.len()], &readings[..]);
    for part in &probe.parts {
        let wide = review.pipeline.preprocessing().wide.as_ref();
        let narrow = wide.map(|wide| wide.stored.select(part.x.view())).transpose()?;
        let x = narrow.as_ref().map_or(part.x.view(), |narrow| narrow.view());
        let (own, rows) = (&rest[..x.nrows() * width], x.nrows() as f64);
        rest = &rest[own.len()..];

        let mut moments = vec![[0.0; 2]; x.ncols()];
        x.for_each(|_, j, value| {
            moments[j] = [moments[j][0] + value, moments[j][1] + value * value]
        });
        let mut best = vec![0.0_f64; x.ncols()];
        for y in (0..width.min(OUTPUTS)).map(|k| centred(own, width, k)) {
            let (mut products, squares) =
                (vec![0.0; x.ncols()], y.iter().map(|y| y * y).sum::<f64>());
            x.for_each(|i, j, value| products[j] += value * y[i]);
            for ((best, product), [sum, square]) in best.iter_mut().zip(products).zip(&moments) {
                let share = product * product / (squares * (square - sum * sum / rows));
                *best = best.max(if share.is_finite() { share } else { 0.0 });
            }
        }
        for (k, sum) in sums.iter_mut().enumerate() {
            let span = part.spans.as_ref().map_or(k..k + 1, |spans| spans[k].clone());
            *sum += best.get(span).into_iter().flatten().fold(0.0_f64, |most, &own| most.max(own));
        }
    }
    Ok(sums)
}
