//! The sufficient statistics of the classes.

use dualfit_matrix::compensated::{self, Sum};
use dualfit_matrix::dense::{add_outer_lower_metered, mirror_lower};
use dualfit_matrix::{Mat, MatrixView, Meter, Monitor, RowMatrix, Stopped, Targets, vector};

use crate::spread::{Spread, independent};
use crate::whitened::UNIT;
use crate::{Covariance, Error};

/// Visiting a value twice takes as long as this many multiply-adds in a product.
const VISITS: usize = 32;
/// A variance below this has lost digits to underflow, or will when it is multiplied.
const LEAST_VARIANCE: f64 = f64::MIN_POSITIVE / f64::EPSILON;

/// The classes' weights, means and covariances, dividing by the weights.
pub struct Moments<'a> {
    kind: Covariance,
    rows: RowMatrix<'a>,
    /// The rows of each class, with their weights.
    members: Vec<Vec<(usize, f64)>>,
    /// Wₖ.
    pub weights: Vec<f64>,
    /// mₖ.
    pub means: Vec<Vec<f64>>,
    /// What rounding took from each mean. For timestamps that is not small beside their spread.
    remainders: Vec<Vec<f64>>,
    /// The diagonal of each class's covariance.
    variances: Vec<Vec<f64>>,
    /// Each column's variance within the classes, and over all rows.
    within: Vec<f64>,
    total: Vec<f64>,
    /// The pooled covariance, one per class, or none, as `kind` needs.
    covariances: Vec<Mat<f64>>,
    /// At least the error of an entry Sᵢⱼ, against √(SᵢᵢSⱼⱼ).
    pub rounding: f64,
}

/// Takes a variance for zero if it is what rounding leaves around a constant.
fn beyond_rounding(variance: f64, mean: f64) -> f64 {
    const ROUNDING: f64 = 2.0 * f64::EPSILON;
    if variance.sqrt() <= ROUNDING * mean.abs() { 0.0 } else { variance }
}

/// The moments of one column within one class.
#[derive(Clone, Copy, Default)]
struct Column {
    mean: f64,
    remainder: f64,
    variance: f64,
    /// The largest magnitude.
    size: f64,
    /// How many times the variance its sums may be.
    cancellation: f64,
}

/// Each column's moments over the rows of one class, whose weights sum to `weight`.
fn columns(rows: &RowMatrix, members: &[(usize, f64)], weight: Sum) -> Vec<Column> {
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

impl<'a> Moments<'a> {
    pub fn of(
        kind: Covariance,
        x: MatrixView<'a>,
        y: Targets<usize>,
        classes: usize,
        monitor: &Monitor,
    ) -> Result<Self, Error> {
        /// The roundings in a term of a sum, and in pooling and shrinking the sums.
        const OPERATIONS: usize = 12;
        let (rows, d, meter) = (x.by_rows(), x.ncols(), monitor.meter());
        let mut members = vec![Vec::new(); classes];
        for i in (0..x.nrows()).filter(|&i| y.weight(i) > 0.0) {
            members[y.values[i]].push((i, y.weight(i)));
        }
        let all = compensated::sum((0..x.nrows()).map(|i| y.weight(i)));

        let (mut weights, mut means, mut remainders) = (Vec::new(), Vec::new(), Vec::new());
        let (mut variances, mut covariances) = (Vec::new(), Vec::new());
        let (mut sizes, mut rounding) = (vec![0.0_f64; d], 0.0_f64);
        for members in &members {
            let stored: usize = members.iter().map(|&(i, _)| rows.row(i).values().len()).sum();
            meter.spend((stored + d) * (VISITS + if kind.is_full() { d / 2 } else { 0 }))?;
            let mut weight = Sum::default();
            members.iter().for_each(|member| weight.add(member.1));
            let (columns, weight) = (columns(&rows, members, weight), weight.value());
            let each = |part: fn(&Column) -> f64| Vec::from_iter(columns.iter().map(part));
            let (mean, remainder) = (each(|c| c.mean), each(|c| c.remainder));
            sizes.iter_mut().zip(&columns).for_each(|(size, column)| *size = size.max(column.size));
            let cancellation = columns.iter().map(|c| c.cancellation).fold(1.0, f64::max);
            rounding =
                rounding.max(cancellation * (members.len() + classes + OPERATIONS) as f64 * UNIT);

            if kind.is_full() {
                let mut shares = vec![0.0; x.nrows()];
                let divisor = if kind == Covariance::Shared { all } else { weight };
                members.iter().for_each(|&(i, weight)| shares[i] = weight / divisor);
                let mut scatter = rows.view().gram_with(Some(&shares), Some(&mean), monitor)?;
                // Moves the centre from the rounded mean to the exact one.
                let share = if weight > 0.0 { weight / divisor } else { 0.0 };
                for j in 0..d {
                    let entries = scatter.col_as_slice_mut(j).iter_mut().zip(&remainder);
                    entries.for_each(|(s, r)| *s -= share * (r * remainder[j]));
                }
                match covariances.first_mut().filter(|_| kind == Covariance::Shared) {
                    Some(pooled) => add(pooled, &scatter),
                    None => covariances.push(scatter),
                }
            }
            weights.push(weight);
            means.push(mean);
            remainders.push(remainder);
            variances.push(each(|c| c.variance));
        }

        let (within, total) = (vec![0.0; d], vec![0.0; d]);
        let mut moments = Self {
            kind,
            rows,
            members,
            weights,
            means,
            remainders,
            variances,
            within,
            total,
            covariances,
            rounding,
        };
        for j in 0..d {
            moments.within[j] = moments.average(|k| moments.variances[k][j]);
            let between = beyond_rounding(moments.between(j, j), moments.means[0][j]);
            moments.total[j] = moments.within[j] + between;
        }
        if !(all.is_finite() && moments.total.iter().all(|variance| variance.is_finite())) {
            return Err(Error::Overflow);
        }
        moments.check_underflow(&sizes)?;
        Ok(moments)
    }

    /// Refuses a column that would pass for a constant only because its squares underflow.
    fn check_underflow(&self, sizes: &[f64]) -> Result<(), Error> {
        let is_lost = |(&size, &variance): (&f64, &f64)| {
            size > 0.0 && (f64::EPSILON * size).powi(2).max(variance) < LEAST_VARIANCE
        };
        let lost = if self.kind == Covariance::Spherical {
            is_lost((&vector::norm_max(sizes), &vector::norm_max(&self.total)))
        } else {
            sizes.iter().zip(&self.total).any(is_lost)
        };
        if lost { Err(Error::Underflow) } else { Ok(()) }
    }

    /// The classes with any rows that share covariance `group`.
    pub fn classes_of(&self, group: usize) -> impl Iterator<Item = usize> {
        let classes = if self.kind.is_shared() { 0..self.weights.len() } else { group..group + 1 };
        classes.filter(|&k| self.weights[k] > 0.0)
    }

    /// Writes x − mₖ over the given columns.
    pub fn centre(&self, class: usize, x: &[f64], columns: &[usize], out: &mut [f64]) {
        let (mean, remainder) = (&self.means[class], &self.remainders[class]);
        out.iter_mut().zip(columns).for_each(|(out, &j)| *out = (x[j] - mean[j]) - remainder[j]);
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
    pub fn informative(&self, shrinkage: f64, meter: &Meter) -> Result<Vec<usize>, Stopped> {
        let columns = 0..self.total.len();
        if self.kind == Covariance::Spherical {
            return Ok(columns.collect());
        }
        let varying: Vec<usize> = columns.filter(|&j| self.total[j] > 0.0).collect();
        if !self.kind.is_full() || shrinkage > 0.0 {
            return Ok(varying);
        }
        let own = |k: usize| &self.covariances[k.min(self.covariances.len() - 1)];
        independent(|i, j| self.average(|k| own(k)[(i, j)]) + self.between(i, j), &varying, meter)
    }

    /// Dⱼⱼ, which shrinkage tends to: the variance within classes, or over all rows if that is 0.
    fn target(&self, j: usize) -> f64 {
        if self.within[j] > 0.0 { self.within[j] } else { self.total[j] }
    }

    /// (1 − s) S + s D over the given columns, for the classes that share covariance `group`.
    /// A diagonal result is stored as one row.
    pub fn covariance(&self, group: usize, columns: &[usize], s: f64) -> Mat<f64> {
        let own = if self.kind.is_shared() { &self.within } else { &self.variances[group] };
        let variance = |j: usize| (1.0 - s) * own[j] + s * self.target(j);
        let m = columns.len();
        match self.kind {
            Covariance::Spherical => {
                Mat::full(1, m, compensated::sum(columns.iter().map(|&j| own[j])) / m as f64)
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

    /// L⁻¹ ((1 − s) S + s D) L⁻ᵀ for a full [`covariance`](Self::covariance), from rows that are
    /// whitened before they are multiplied.
    pub fn whitened(
        &self,
        group: usize,
        columns: &[usize],
        s: f64,
        spread: &Spread,
        meter: &Meter,
    ) -> Result<Mat<f64>, Stopped> {
        /// Enough rows for a triangular solve to run at full speed, and few enough to stay in cache.
        const PANEL: usize = 512;
        let m = columns.len();
        let add_panel = |sum: &mut Mat<f64>, mut panel: Mat<f64>| {
            spread.divide(panel.as_mut(), meter)?;
            add_outer_lower_metered(sum.as_mut(), 1.0, panel.as_ref(), meter)
        };
        let total = compensated::sum(self.classes_of(group).map(|k| self.weights[k]));
        let (mut pooled, mut row) = (Mat::zeros(m, m), vec![0.0; self.rows.ncols()]);
        for k in self.classes_of(group) {
            let mut sum = Mat::zeros(m, m);
            for members in self.members[k].chunks(PANEL) {
                let mut panel = Mat::zeros(m, members.len());
                for (n, &(i, weight)) in members.iter().enumerate() {
                    row.fill(0.0);
                    self.rows.row(i).add_to(1.0, &mut row);
                    let (centred, root) =
                        (panel.col_as_slice_mut(n), ((1.0 - s) * weight / total).sqrt());
                    self.centre(k, &row, columns, centred);
                    centred.iter_mut().for_each(|entry| *entry *= root);
                }
                add_panel(&mut sum, panel)?;
            }
            add(&mut pooled, &sum);
        }
        if s > 0.0 {
            let root = |i, j| if i == j { (s * self.target(columns[j])).sqrt() } else { 0.0 };
            add_panel(&mut pooled, Mat::from_fn(m, m, root))?;
        }
        mirror_lower(pooled.as_mut());
        Ok(pooled)
    }
}

fn add(sum: &mut Mat<f64>, term: &Mat<f64>) {
    (0..sum.ncols()).for_each(|j| vector::axpy(1.0, term.col_as_slice(j), sum.col_as_slice_mut(j)));
}
