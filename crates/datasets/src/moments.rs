use dualfit_matrix::{MatrixView, Meter, Monitor, Targets};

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
        #[derive(Clone, Copy, Default)]
        struct Sums {
            middle: f64,
            radius: f64,
            /// The weight of the zeros that are not stored.
            absent: f64,
            mean: f64,
            variance: f64,
        }
        impl Sums {
            fn unit(&self, x: f64) -> f64 {
                (x - self.middle) / self.radius
            }
        }
        fn visit(
            x: MatrixView,
            shares: &[f64],
            meter: &Meter,
            mut visit: impl FnMut(usize, f64, f64),
        ) -> Result<(), dualfit_matrix::Error> {
            meter.spend(VISIT * x.stored())?;
            x.for_each(|i, j, value| {
                if shares[i] > 0.0 {
                    visit(j, value, shares[i]);
                }
            });
            Ok(())
        }

        let per_column = (size_of::<Self>() + size_of::<Sums>()) / size_of::<f64>();
        monitor.reserve("a summary of every column", per_column * x.ncols())?;
        let meter = monitor.meter();
        let rows = shares.iter().filter(|&&share| share > 0.0).count() as f64;
        let (least, most) = (f64::INFINITY, f64::NEG_INFINITY);
        let mut columns =
            vec![Self { least, most, mean: 0.0, deviation: 0.0, stored: 0.0 }; x.ncols()];
        let mut sums = vec![Sums { absent: 1.0, ..Sums::default() }; x.ncols()];
        visit(x, shares, &meter, |j, value, share| {
            let column = &mut columns[j];
            (column.least, column.most) = (column.least.min(value), column.most.max(value));
            column.stored += 1.0;
            sums[j].absent -= share;
        })?;
        for (column, sums) in columns.iter_mut().zip(&mut sums) {
            column.stored /= rows;
            if column.stored < 1.0 {
                (column.least, column.most) = (column.least.min(0.0), column.most.max(0.0));
            }
            sums.absent = if column.stored < 1.0 { sums.absent.max(0.0) } else { 0.0 };
            let radius = column.most / 2.0 - column.least / 2.0;
            (sums.middle, sums.radius) = (column.least + radius, radius.max(f64::MIN_POSITIVE));
        }
        sums.iter_mut().filter(|s| s.absent > 0.0).for_each(|s| s.mean = s.absent * s.unit(0.0));
        visit(x, shares, &meter, |j, value, share| sums[j].mean += share * sums[j].unit(value))?;
        for s in sums.iter_mut().filter(|s| s.absent > 0.0) {
            s.variance = s.absent * (s.unit(0.0) - s.mean).powi(2);
        }
        visit(x, shares, &meter, |j, value, share| {
            sums[j].variance += share * (sums[j].unit(value) - sums[j].mean).powi(2);
        })?;
        for (column, sums) in columns.iter_mut().zip(sums) {
            column.mean = sums.middle + sums.radius * sums.mean;
            column.deviation = sums.radius * sums.variance.sqrt();
        }
        Ok(columns)
    }
}
