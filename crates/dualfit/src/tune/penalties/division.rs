//! The rows of one fold, in the form in which they are cheapest to fit many times.

use dualfit_datasets::Fold;
use dualfit_matrix::factor::Eigen;
use dualfit_matrix::{Mat, Matrix, Monitor, Outer, RowMatrix, Targets, vector};
use dualfit_regress::Error;

/// Rows are condensed if they hold this many times the values that are left.
const SAVING: usize = 2;

pub(super) struct Rows {
    pub x: Matrix,
    y: Vec<f64>,
    weights: Option<Vec<f64>>,
}

/// Training and validation rows, and whether a model of them needs an intercept.
pub(super) struct Division {
    pub train: Rows,
    pub test: Rows,
    pub intercept: bool,
}

/// All the rows.
pub(super) struct Data<'a> {
    pub x: RowMatrix<'a>,
    pub y: Targets<'a>,
    pub intercept: bool,
}

impl Rows {
    pub fn targets(&self) -> Targets<'_> {
        Targets { values: &self.y, weights: self.weights.as_deref() }
    }
}

impl Data<'_> {
    /// The weight of some rows.
    pub fn total(&self, rows: &[usize]) -> f64 {
        rows.iter().map(|&i| self.y.weight(i)).sum()
    }

    /// The values that a fold's [division](Self::divide) holds.
    pub fn size(&self, fold: &Fold) -> usize {
        match self.condenses(fold) {
            true => 2 * (self.x.ncols() + 1).pow(2),
            false => self.stored(&fold.train) + self.stored(&fold.test),
        }
    }

    pub fn divide(&self, fold: &Fold, monitor: &Monitor) -> Result<Division, Error> {
        let (train, test) = (&fold.train[..], &fold.test[..]);
        if !self.condenses(fold) {
            let [train, test] = [train, test].map(|rows| self.select(rows));
            return Ok(Division { train, test, intercept: self.intercept });
        }
        // The best plane passes through the training rows' mean, so from there it has no intercept.
        let centre = self.mean(if self.intercept { train } else { &[] });
        let [train, test] = [train, test].map(|rows| self.condense(rows, &centre, monitor));
        Ok(Division { train: train?, test: test?, intercept: false })
    }

    fn stored(&self, rows: &[usize]) -> usize {
        rows.iter().map(|&i| self.x.row(i).values().len() + 1).sum()
    }

    fn condenses(&self, fold: &Fold) -> bool {
        self.stored(&fold.train) / SAVING >= (self.x.ncols() + 1).saturating_pow(2)
    }

    fn select(&self, rows: &[usize]) -> Rows {
        let weights = self.y.weights.map(|weights| vector::gather(weights, rows));
        Rows { x: self.x.select_rows(rows), y: vector::gather(self.y.values, rows), weights }
    }

    /// Each row's share of the weight of `rows`, which is 0 for the others.
    fn shares(&self, rows: &[usize]) -> Vec<f64> {
        let (total, mut shares) = (self.total(rows), vec![0.0; self.x.nrows()]);
        rows.iter().for_each(|&i| shares[i] += self.y.weight(i) / total);
        shares
    }

    /// The mean of [x y].
    fn mean(&self, rows: &[usize]) -> Vec<f64> {
        let shares = self.shares(rows);
        let mut mean = self.x.view().transpose().mul_vec(&shares);
        mean.push(vector::dot(&shares, self.y.values));
        mean
    }

    /// d + 1 rows on which every w has the mean squared error that it has on `rows`, measured from
    /// `centre`. That error depends only on the second moments of [x y], so any root of them will do.
    fn condense(&self, rows: &[usize], centre: &[f64], monitor: &Monitor) -> Result<Rows, Error> {
        let (d, m) = (self.x.ncols(), centre.len());
        let moments = Outer::new(&self.shares(rows), monitor).by_panels(m, 0, |rows, panel| {
            for (&i, z) in rows.iter().zip(panel.chunks_mut(m)) {
                self.x.row(i).write_centred(&centre[..d], 1.0, &mut z[..d]);
                z[d] = self.y.values[i] - centre[d];
            }
        })?;
        // Scaled to correlations, small columns lose no more digits than large ones.
        let sizes = Vec::from_iter((0..m).map(|j| moments[(j, j)].sqrt()));
        if !sizes.iter().all(|size| size.is_finite()) {
            return Err(Error::Overflow);
        }
        let correlations = Mat::from_fn(m, m, |i, j| match sizes[i] * sizes[j] {
            0.0 => 0.0,
            scale => moments[(i.max(j), i.min(j))] / scale,
        });
        let Eigen { values, vectors } = Eigen::new_with(correlations.as_ref(), monitor)??;
        let root = |k: usize, j: usize| {
            (m as f64 * values[k].max(0.0)).sqrt() * vectors[(j, k)] * sizes[j]
        };
        let x = Matrix::dense(m, d, (0..m * d).map(|e| root(e / d, e % d)).collect())?;
        Ok(Rows { x, y: (0..m).map(|k| root(k, d)).collect(), weights: None })
    }
}
