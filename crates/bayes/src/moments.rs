//! The sufficient statistics of the classes.

use dualfit_matrix::{Mat, MatrixView, Targets, vector};

use crate::spread::independent;
use crate::{Covariance, Error};

/// The classes' weights, means and covariances, dividing by the weights.
pub struct Moments {
    kind: Covariance,
    /// Wₖ.
    pub weights: Vec<f64>,
    /// mₖ.
    pub means: Vec<Vec<f64>>,
    /// The diagonal of each class's covariance.
    variances: Vec<Vec<f64>>,
    /// Each column's variance within the classes, and over all rows.
    within: Vec<f64>,
    total: Vec<f64>,
    /// The pooled covariance, one per class, or none, as `kind` needs.
    covariances: Vec<Mat<f64>>,
}

/// Takes a variance for zero if it is what rounding leaves around a constant.
fn beyond_rounding(variance: f64, mean: f64) -> f64 {
    const ROUNDING: f64 = 2.0 * f64::EPSILON;
    if variance.sqrt() <= ROUNDING * mean.abs() { 0.0 } else { variance }
}

impl Moments {
    pub fn of(
        kind: Covariance,
        x: MatrixView,
        y: Targets<usize>,
        classes: usize,
    ) -> Result<Self, Error> {
        let (rows, d) = (x.by_rows(), x.ncols());
        let mut members = vec![Vec::new(); classes];
        (0..x.nrows()).filter(|&i| y.weight(i) > 0.0).for_each(|i| members[y.values[i]].push(i));
        let weights: Vec<f64> =
            members.iter().map(|m| m.iter().map(|&i| y.weight(i)).sum()).collect();
        let all: f64 = weights.iter().sum();

        let (mut means, mut variances, mut covariances) = (Vec::new(), Vec::new(), Vec::new());
        for (members, &weight) in members.iter().zip(&weights) {
            let share = |i: usize| y.weight(i) / weight;
            let mut mean = vec![0.0; d];
            members.iter().for_each(|&i| rows.row(i).add_to(share(i), &mut mean));
            // A second pass, about that rough mean: the rows stored, their weight, Σe and Σe².
            let mut sums = vec![[0.0; 4]; d];
            for &i in members {
                let share = share(i);
                for (j, value) in rows.row(i).iter() {
                    let e = value - mean[j];
                    let terms = [1.0, share, share * e, share * e * e];
                    sums[j].iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
                }
            }
            let settle = |(mean, [stored, present, first, second]): (&mut f64, [f64; 4])| {
                let zeros = if stored < members.len() as f64 { 1.0 - present } else { 0.0 };
                let (first, second) = (first - zeros * *mean, second + zeros * *mean * *mean);
                *mean += first;
                if second.is_finite() {
                    beyond_rounding((second - first * first).max(0.0), *mean)
                } else {
                    second
                }
            };
            let variance: Vec<f64> = mean.iter_mut().zip(sums).map(settle).collect();

            if kind.is_full() {
                let mut shares = vec![0.0; x.nrows()];
                let divisor = if kind == Covariance::Shared { all } else { weight };
                members.iter().for_each(|&i| shares[i] = y.weight(i) / divisor);
                let scatter = rows.view().gram(Some(&shares), Some(&mean));
                match covariances.first_mut().filter(|_| kind == Covariance::Shared) {
                    Some(pooled) => add(pooled, &scatter),
                    None => covariances.push(scatter),
                }
            }
            means.push(mean);
            variances.push(variance);
        }

        let (within, total) = (vec![0.0; d], vec![0.0; d]);
        let mut moments = Self { kind, weights, means, variances, within, total, covariances };
        for j in 0..d {
            moments.within[j] = moments.average(|k| moments.variances[k][j]);
            let between = beyond_rounding(moments.between(j, j), moments.means[0][j]);
            moments.total[j] = moments.within[j] + between;
        }
        let finite = all.is_finite() && moments.total.iter().all(|variance| variance.is_finite());
        if finite { Ok(moments) } else { Err(Error::Overflow) }
    }

    /// The mean of a term over the classes, by their weights.
    fn average(&self, term: impl Fn(usize) -> f64) -> f64 {
        let weighted = self.weights.iter().enumerate().map(|(k, weight)| weight * term(k));
        weighted.sum::<f64>() / self.weights.iter().sum::<f64>()
    }

    /// Entry (i, j) of the covariance of the classes' means.
    fn between(&self, i: usize, j: usize) -> f64 {
        let offset = |k: usize, j: usize| self.means[k][j] - self.means[0][j];
        let centre = |j| self.average(|k| offset(k, j));
        let (a, b) = (centre(i), centre(j));
        self.average(|k| (offset(k, i) - a) * (offset(k, j) - b))
    }

    /// The columns that can tell classes apart. One that is constant over all rows cannot. Nor can
    /// one that the others determine, like the last indicator of a category; it is left out where
    /// it would make the covariance singular.
    pub fn informative(&self, shrinkage: f64) -> Vec<usize> {
        let columns = 0..self.total.len();
        if self.kind == Covariance::Spherical {
            return columns.collect();
        }
        let varying: Vec<usize> = columns.filter(|&j| self.total[j] > 0.0).collect();
        if !self.kind.is_full() || shrinkage > 0.0 {
            return varying;
        }
        let own = |k: usize| &self.covariances[k.min(self.covariances.len() - 1)];
        independent(|i, j| self.average(|k| own(k)[(i, j)]) + self.between(i, j), &varying)
    }

    /// (1 − s) S + s D over the given columns, for the classes that share covariance `group`.
    /// D is diagonal: the variances within classes, or over all rows where a column has none.
    /// A diagonal result is stored as one row.
    pub fn covariance(&self, group: usize, columns: &[usize], s: f64) -> Mat<f64> {
        let own = if self.kind.is_shared() { &self.within } else { &self.variances[group] };
        let target = |j: usize| if self.within[j] > 0.0 { self.within[j] } else { self.total[j] };
        let variance = |j: usize| (1.0 - s) * own[j] + s * target(j);
        let m = columns.len();
        match self.kind {
            Covariance::Spherical => {
                Mat::full(1, m, columns.iter().map(|&j| own[j]).sum::<f64>() / m as f64)
            }
            Covariance::Diagonal => Mat::from_fn(1, m, |_, j| variance(columns[j])),
            Covariance::Shared | Covariance::Free => {
                Mat::from_fn(m, m, |i, j| match (columns[i], columns[j]) {
                    (i, j) if i == j => variance(j),
                    (i, j) if own[i] == 0.0 || own[j] == 0.0 => 0.0,
                    entry => (1.0 - s) * self.covariances[group][entry],
                })
            }
        }
    }
}

fn add(sum: &mut Mat<f64>, term: &Mat<f64>) {
    (0..sum.ncols()).for_each(|j| vector::axpy(1.0, term.col_as_slice(j), sum.col_as_slice_mut(j)));
}
