//! The sufficient statistics of the classes.

use dualfit_matrix::compensated::{self, Sum};
use dualfit_matrix::dense::{add_outer_lower_metered, mirror_lower};
use dualfit_matrix::{Mat, MatrixView, Meter, Monitor, RowMatrix, Stopped, Targets, vector};
use rayon::prelude::*;

use crate::columns::{Column, beyond_rounding, columns};
use crate::scatter::{Covariances, Scatter, add};
use crate::shrinkage::sphere_of_correlations;
use crate::spread::{Spread, independent};
use crate::whitened::UNIT;
use crate::{Covariance, Error, Shrinkage};

/// Visiting a value twice takes as long as this many multiply-adds in a product.
const VISITS: usize = 32;
/// Fewer values than this are summarised sooner than a thread wakes.
const TASK: usize = 1 << 16;
/// A variance below this has lost digits to underflow, or will when it is multiplied.
const LEAST_VARIANCE: f64 = f64::MIN_POSITIVE / f64::EPSILON;

/// The classes' weights, means and covariances, dividing by the weights.
pub struct Moments<'a> {
    kind: Covariance,
    shrinkage: Shrinkage,
    /// The share of each class's covariance that its own shrinkage has left in `covariances`.
    kept: Vec<f64>,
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

impl<'a> Moments<'a> {
    pub fn of(
        (kind, shrinkage): (Covariance, Shrinkage),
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

        let summarise = |members: &Vec<(usize, f64)>| {
            let stored: usize = members.iter().map(|&(i, _)| rows.row(i).values().len()).sum();
            meter.spend((stored + d) * VISITS)?;
            let mut weight = Sum::default();
            members.iter().for_each(|member| weight.add(member.1));
            Ok((weight.value(), columns(&rows, members, weight)))
        };
        let least = (TASK * classes).div_ceil(rows.values().len() + 1);
        let summaries = members.par_iter().with_min_len(least).map(summarise);
        let (weights, summaries): (Vec<f64>, Vec<_>) = summaries.collect::<Result<_, Stopped>>()?;
        let (mut means, mut remainders, mut variances) = (Vec::new(), Vec::new(), Vec::new());
        let (mut sizes, mut cancellations) = (vec![0.0_f64; d], Vec::new());
        for columns in summaries {
            let each = |part: fn(&Column) -> f64| Vec::from_iter(columns.iter().map(part));
            means.push(each(|c| c.mean));
            remainders.push(each(|c| c.remainder));
            variances.push(each(|c| c.variance));
            sizes.iter_mut().zip(&columns).for_each(|(size, column)| *size = size.max(column.size));
            cancellations.push(columns.iter().map(|c| c.cancellation).fold(1.0, f64::max));
        }

        let divisor = |i: usize| if kind.is_shared() { all } else { weights[y.values[i]] };
        let share = |i: usize| if y.weight(i) > 0.0 { y.weight(i) / divisor(i) } else { 0.0 };
        let shares = &Vec::from_iter((0..x.nrows()).map(share));
        let scatter = Scatter {
            rows: &rows,
            classes: y.values,
            shares,
            means: &means,
            remainders: &remainders,
            monitor,
        };
        let Covariances { covariances, kept, depth } =
            scatter.covariances((kind, shrinkage), &members, &variances, &meter)?;
        let roundings =
            members.iter().map(|members| depth.max(members.len() + classes) + OPERATIONS);
        let errors = roundings.zip(cancellations).map(|(count, times)| times * count as f64 * UNIT);
        let rounding = errors.fold(0.0, f64::max);

        let (within, total) = (vec![0.0; d], vec![0.0; d]);
        let mut moments = Self {
            kind,
            shrinkage,
            kept,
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
            let offset = moments.offset(j);
            let between = moments.average(move |k| offset(k).powi(2));
            let between = beyond_rounding(between, moments.means[0][j]);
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

    /// How far a class's mean in column j is from the mean of all rows.
    fn offset(&self, j: usize) -> impl Fn(usize) -> f64 {
        let from_first = move |k: usize| self.means[k][j] - self.means[0][j];
        let centre = self.average(from_first);
        move |k| from_first(k) - centre
    }

    /// The columns that can tell classes apart. One that is constant over all rows cannot. Nor can
    /// one that the others determine, like the last indicator of a category; it is left out where
    /// it would make the covariance singular. A shrinkage that gives a constant a variance keeps it.
    pub fn informative(&self, meter: &Meter) -> Result<Vec<usize>, Stopped> {
        let columns = 0..self.total.len();
        let is_lifted =
            !(self.shrinkage.is_none() || matches!(self.shrinkage, Shrinkage::Pooled(_)));
        if self.kind == Covariance::Spherical || (is_lifted && self.total.iter().any(|&v| v > 0.0))
        {
            return Ok(columns.collect());
        }
        let varying: Vec<usize> = columns.filter(|&j| self.total[j] > 0.0).collect();
        if !self.kind.is_full() || !self.shrinkage.is_none() {
            return Ok(varying);
        }
        // The correlations over all rows are those within the classes plus those of their means.
        let (m, all) = (varying.len(), self.weights.iter().sum::<f64>());
        let scales = Vec::from_iter(varying.iter().map(|&j| self.total[j].sqrt().recip()));
        let (mut correlations, mut means) = (Mat::zeros(m, m), Mat::zeros(m, self.weights.len()));
        for (b, &j) in varying.iter().enumerate() {
            for (group, s) in self.covariances.iter().enumerate() {
                let share = if self.kind.is_shared() { 1.0 } else { self.weights[group] / all };
                let (s, sum) = (s.col_as_slice(j), correlations.col_as_slice_mut(b));
                (b..m).for_each(|a| sum[a] += share * s[varying[a]] * scales[a] * scales[b]);
            }
            let offset = self.offset(j);
            for (k, weight) in self.weights.iter().enumerate() {
                means[(b, k)] = (weight / all).sqrt() * offset(k) * scales[b];
            }
        }
        add_outer_lower_metered(correlations.as_mut(), 1.0, means.as_ref(), meter)?;
        Ok(vector::gather(&varying, &independent(correlations, meter)?))
    }

    /// The variances of the classes that share covariance `group`.
    fn diagonal(&self, group: usize) -> &[f64] {
        if self.kind.is_shared() { &self.within } else { &self.variances[group] }
    }

    /// What the shrinkage leaves of those variances, and what it adds to them.
    fn shrunk(&self, group: usize) -> (Vec<f64>, Vec<f64>) {
        let (own, s) = (self.diagonal(group), self.shrinkage.share());
        let each = |added: f64| vec![added; own.len()];
        let added = match self.shrinkage {
            Shrinkage::Pooled(_) => {
                // A column that varies only between the classes takes its variance over all rows.
                let target = |(&within, &total)| s * if within > 0.0 { within } else { total };
                self.within.iter().zip(&self.total).map(target).collect()
            }
            Shrinkage::Sphere(_) => each(s * own.iter().sum::<f64>() / own.len() as f64),
            Shrinkage::Identity(_) => each(s),
            Shrinkage::Floor(times) => each(times * vector::norm_max(&self.total)),
            Shrinkage::LedoitWolf => {
                let (mut left, mut added) = (each(0.0), each(0.0));
                let total: f64 = self.classes_of(group).map(|k| self.weights[k]).sum();
                for k in self.classes_of(group) {
                    let (share, own) = (self.weights[k] / total, &self.variances[k]);
                    vector::axpy(share * self.kept[k], own, &mut left);
                    vector::axpy(
                        share * (1.0 - self.kept[k]),
                        &sphere_of_correlations(own),
                        &mut added,
                    );
                }
                return (left, added);
            }
        };
        (vector::scaled(1.0 - s, own), added)
    }

    /// The shrunk covariance over the given columns, for the classes that share covariance `group`.
    /// A diagonal result is stored as one row.
    pub fn covariance(&self, group: usize, columns: &[usize]) -> Mat<f64> {
        let (own, (left, added)) = (self.diagonal(group), self.shrunk(group));
        let (variance, s) = (|j: usize| left[j] + added[j], self.shrinkage.share());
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

    /// L⁻¹SL⁻ᵀ for a full [`covariance`](Self::covariance) S, from rows that are
    /// whitened before they are multiplied.
    pub fn whitened(
        &self,
        group: usize,
        columns: &[usize],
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
            let (mut sum, kept) = (Mat::zeros(m, m), (1.0 - self.shrinkage.share()) * self.kept[k]);
            for members in self.members[k].chunks(PANEL) {
                let mut panel = Mat::zeros(m, members.len());
                for (n, &(i, weight)) in members.iter().enumerate() {
                    row.fill(0.0);
                    self.rows.row(i).add_to(1.0, &mut row);
                    let (centred, root) =
                        (panel.col_as_slice_mut(n), (kept * weight / total).sqrt());
                    self.centre(k, &row, columns, centred);
                    centred.iter_mut().for_each(|entry| *entry *= root);
                }
                add_panel(&mut sum, panel)?;
            }
            add(&mut pooled, &sum);
        }
        if !self.shrinkage.is_none() {
            let (_, added) = self.shrunk(group);
            let root = |i, j: usize| if i == j { added[columns[j]].sqrt() } else { 0.0 };
            add_panel(&mut pooled, Mat::from_fn(m, m, root))?;
        }
        mirror_lower(pooled.as_mut());
        Ok(pooled)
    }
}
