use dualfit_matrix::{MatrixView, Monitor, Targets};

use crate::Error;

/// Visiting a value takes as long as this many multiply-adds in a product.
const VISIT: usize = 32;

/// A column's weighted statistics, over the rows of positive weight.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Moments {
    pub least: f64,
    pub most: f64,
    pub mean: f64,
    /// The standard deviation, over the total weight.
    pub deviation: f64,
    /// The share of the rows in which the column is stored.
    pub stored: f64,
}

/// Each row's share of the total weight, after checking the weights.
pub(crate) fn shares(rows: usize, weights: Option<&[f64]>) -> Result<Vec<f64>, Error> {
    let rows = Targets { values: &vec![(); rows], weights };
    rows.check(rows.values.len())?;
    let weights = || (0..rows.values.len()).map(|i| rows.weight(i));
    let largest = weights().fold(0.0, f64::max);
    let total: f64 = weights().map(|weight| weight / largest).sum();
    Ok(weights().map(|weight| weight / largest / total).collect())
}

impl Moments {
    /// The sums run over u = (x − middle)/radius, which lies in [−1, 1]: no offset cancels, no
    /// square overflows or underflows, and a constant is its own mean.
    pub fn of(x: MatrixView, shares: &[f64], monitor: &Monitor) -> Result<Vec<Self>, Error> {
        /// The numbers that are held for each column.
        const HELD: usize = 13;
        monitor.reserve("a summary of every column", HELD * x.ncols())?;
        let (x, meter) = (x.by_rows(), monitor.meter());
        let pass = || meter.spend(VISIT * x.values().len()).map_err(dualfit_matrix::Error::from);
        let rows = Vec::from_iter(shares.iter().copied().enumerate().filter(|row| row.1 > 0.0));

        // `absent` is the weight of the zeros that are not stored.
        let mut ranges = vec![[f64::INFINITY, f64::NEG_INFINITY, 0.0, 1.0]; x.ncols()];
        pass()?;
        x.fold_columns(&rows, &mut ranges, |[least, most, stored, absent], value, share| {
            (*least, *most) = (least.min(value), most.max(value));
            (*stored, *absent) = (*stored + 1.0, *absent - share);
        });
        for [least, most, stored, absent] in &mut ranges {
            *stored /= rows.len() as f64;
            if *stored < 1.0 {
                (*least, *most) = (least.min(0.0), most.max(0.0));
            }
            *absent = if *stored < 1.0 { absent.max(0.0) } else { 0.0 };
        }
        let of_zeros = |absent: f64, term: f64| if absent > 0.0 { absent * term } else { 0.0 };

        let mut sums = Vec::from_iter(ranges.iter().map(|&[least, most, _, absent]| {
            let radius = most / 2.0 - least / 2.0;
            let (middle, radius) = (least + radius, radius.max(f64::MIN_POSITIVE));
            [middle, radius, of_zeros(absent, -middle / radius), 0.0]
        }));
        pass()?;
        x.fold_columns(&rows, &mut sums, |[middle, radius, mean, _], value, share| {
            *mean += share * ((value - *middle) / *radius);
        });
        for ([middle, radius, mean, variance], &[.., absent]) in sums.iter_mut().zip(&ranges) {
            *variance = of_zeros(absent, (-*middle / *radius - *mean).powi(2));
        }
        pass()?;
        x.fold_columns(&rows, &mut sums, |[middle, radius, mean, variance], value, share| {
            *variance += share * ((value - *middle) / *radius - *mean).powi(2);
        });
        let column = |([least, most, stored, _], sums): ([f64; 4], [f64; 4])| {
            let [middle, radius, mean, variance] = sums;
            let (mean, deviation) = (middle + radius * mean, radius * variance.sqrt());
            Self { least, most, mean, deviation, stored }
        };
        Ok(ranges.into_iter().zip(sums).map(column).collect())
    }
}
