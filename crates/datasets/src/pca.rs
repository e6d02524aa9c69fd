use dualfit_matrix::factor::{Eigen, Svd};
use dualfit_matrix::{Mat, MatRef, Matrix, MatrixView, Monitor, Row, StoredColumns, vector};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::moments::{Moments, shares};
use crate::{Error, limits};

/// Principal component analysis: centres rows, and projects them on the directions in which the
/// training rows vary most.
///
/// ```
/// use dualfit_datasets::{Pca, iris};
///
/// let (x, _) = iris();
/// let pca = Pca::fit(x.view(), 2, None)?;
/// assert_eq!(pca.transform(x.view())?.ncols(), 2);
/// assert!((pca.variances()[0] - 4.2).abs() < 0.01);
/// # Ok::<(), dualfit_datasets::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Pca {
    mean: Vec<f64>,
    components: Matrix,
    variances: Vec<f64>,
}

#[derive(Deserialize)]
struct Unchecked {
    mean: Vec<f64>,
    components: Matrix,
    variances: Vec<f64>,
}

impl TryFrom<Unchecked> for Pca {
    type Error = Error;

    fn try_from(Unchecked { mean, components, variances }: Unchecked) -> Result<Self, Error> {
        let sound = (components.nrows(), components.ncols()) == (variances.len(), mean.len())
            && !(components.is_sparse() || variances.is_empty())
            && mean.iter().chain(&variances).all(|value| value.is_finite());
        if sound { Ok(Self { mean, components, variances }) } else { Err(Error::Damaged("PCA")) }
    }
}

/// The variance along a direction, and that direction.
type Axis = (f64, Vec<f64>);

impl Pca {
    /// Finds `components` directions. A row counts by its weight, and not at all if that is 0.
    pub fn fit(x: MatrixView, components: usize, weights: Option<&[f64]>) -> Result<Self, Error> {
        Self::fit_with(x, components, weights, &Monitor::default())
    }

    /// The same, within the monitor's limits on time and memory.
    pub fn fit_with(
        x: MatrixView,
        components: usize,
        weights: Option<&[f64]>,
        monitor: &Monitor,
    ) -> Result<Self, Error> {
        let shares = shares(x.nrows(), weights)?;
        let stored = StoredColumns::of(x);
        let narrow = stored.as_ref().map(|stored| stored.select(x)).transpose()?;
        let (width, x) = (x.ncols(), narrow.as_ref().map_or(x, Matrix::view));
        let order = x.nrows().min(x.ncols());
        if !(1..=order).contains(&components) {
            let expected = format!("from 1 to {order}, the smaller of the rows and the features");
            let (name, value) = ("the number of principal components", components as f64);
            return Err(Error::Setting { name, expected, value });
        }
        limits::check("rows and features alike for PCA", order, limits::PCA_ORDER)?;
        limits::check(
            "values in the principal components",
            components * width,
            limits::FITTED_VALUES,
        )?;
        monitor.reserve("storing the principal components", (components + 1) * width)?;

        let columns = Moments::of(x, &shares, monitor)?;
        let mean: Vec<f64> = columns.iter().map(|column| column.mean).collect();
        let axes = if x.ncols() <= x.nrows() {
            let deviation = columns.iter().map(|column| column.deviation).fold(0.0, f64::max);
            tall(x, &shares, &mean, deviation, components, monitor)?
        } else {
            wide(x, &shares, &mean, components, monitor)?
        };
        let widen = |narrow: Vec<f64>| match &stored {
            Some(stored) => stored.scatter(&narrow, monitor),
            None => Ok(narrow),
        };
        let (mut variances, mut directions) = (Vec::new(), Vec::with_capacity(components * width));
        for (variance, direction) in axes {
            variances.push(variance);
            directions.extend(widen(oriented(direction))?);
        }
        let components =
            Matrix::dense(components, width, directions).map_err(|_| Error::Overflow)?;
        let pca = Unchecked { mean: widen(mean)?, components, variances };
        pca.try_into().map_err(|_| Error::Overflow)
    }

    /// The training rows' mean.
    pub fn mean(&self) -> &[f64] {
        &self.mean
    }

    /// The directions, one of unit length in each row.
    pub fn components(&self) -> &Matrix {
        &self.components
    }

    /// The training rows' variance along each direction, dividing by n. They fall.
    pub fn variances(&self) -> &[f64] {
        &self.variances
    }

    /// Each row's coordinates along the directions.
    pub fn transform(&self, x: MatrixView) -> Result<Matrix, Error> {
        self.transform_with(x, &Monitor::default())
    }

    /// The same, within the monitor's limits on time and memory.
    pub fn transform_with(&self, x: MatrixView, monitor: &Monitor) -> Result<Matrix, Error> {
        /// Fewer multiplications than this are done sooner than a thread wakes.
        const TASK: usize = 1 << 18;
        x.expect_features(self.mean.len())?;
        let (x, k, meter) = (x.by_rows(), self.variances.len(), monitor.meter());
        // Only sparse rows can grow.
        let growth = (x.nrows() * k).saturating_sub(x.values().len());
        monitor.reserve("projecting the rows on the principal components", growth)?;
        let origin = self.components.view().mul_vec(&self.mean);
        let mut scores = limits::dense_zeros(x.nrows(), k)?;
        let per_row = k * (1 + x.values().len() / x.nrows().max(1));
        let rows = TASK.div_ceil(per_row);
        let project = |(task, scores): (usize, &mut [f64])| -> Result<(), dualfit_matrix::Error> {
            meter.spend(scores.len() / k * per_row)?;
            let mut centred = Vec::new();
            for (i, scores) in (task * rows..).zip(scores.chunks_mut(k)) {
                let scores = scores.iter_mut().zip(self.components.rows());
                match x.row(i) {
                    Row::Dense(row) => {
                        centred.clear();
                        centred.extend(row.iter().zip(&self.mean).map(|(x, mean)| x - mean));
                        scores.for_each(|(score, v)| *score = v.dot(&centred));
                    }
                    sparse => {
                        for ((score, v), origin) in scores.zip(&origin) {
                            *score = sparse.dot(v.values()) - origin;
                        }
                    }
                }
            }
            Ok(())
        };
        scores.par_chunks_mut(rows * k).enumerate().try_for_each(project)?;
        Ok(Matrix::dense(x.nrows(), k, scores)?)
    }
}

/// Either sign would do; making the first of the largest entries positive fixes one.
fn oriented(mut direction: Vec<f64>) -> Vec<f64> {
    /// Entries this close are equal but for rounding, as those of two standardised columns are.
    const TIE: f64 = 1.0 - 1e-8;
    let largest = TIE * vector::norm_max(&direction);
    if direction.iter().find(|entry| entry.abs() >= largest).is_some_and(|&entry| entry < 0.0) {
        direction.iter_mut().for_each(|entry| *entry = -*entry);
    }
    direction
}

/// The eigenvectors of the covariance of columns whose largest standard deviation is `deviation`.
fn tall(
    x: MatrixView,
    shares: &[f64],
    mean: &[f64],
    deviation: f64,
    k: usize,
    monitor: &Monitor,
) -> Result<Vec<Axis>, Error> {
    /// The square of a smaller unit has no reciprocal.
    const LEAST_UNIT: f64 = 1e-150;
    /// An eigenvalue below this share of the largest has lost half its digits.
    const SMALL: f64 = 1e-7;
    // The weights lift tiny values before they are squared.
    let unit = vector::power_of_two_below(deviation.clamp(LEAST_UNIT, 1.0));
    let lifted: Vec<f64> = shares.iter().map(|share| share / (unit * unit)).collect();
    let (covariance, d) = (x.gram_with(Some(&lifted), Some(mean), monitor)?, x.ncols());
    let Eigen { values, vectors } = eigen(&covariance, monitor)?;

    let small = SMALL * values[d - 1];
    let has_small_column = (0..d).any(|j| 0.0 < covariance[(j, j)] && covariance[(j, j)] < small);
    if values[d - k] < small && has_small_column {
        drop(vectors);
        return singular_axes(root(covariance, monitor)?.as_ref(), unit, k, monitor);
    }
    let axis = |j: usize| (values[j].max(0.0) * unit * unit, vectors.col_as_slice(j).to_vec());
    Ok((0..d).rev().take(k).map(axis).collect())
}

fn eigen(a: &Mat<f64>, monitor: &Monitor) -> Result<Eigen, Error> {
    Eigen::new_with(a.as_ref(), monitor)?.map_err(|_| Error::Overflow)
}

/// B with BBᵀ = S, in which small columns of the data keep their digits beside large ones: for the
/// deviations D and the correlations D⁻¹SD⁻¹ = VΛVᵀ, it is DV√Λ.
fn root(mut s: Mat<f64>, monitor: &Monitor) -> Result<Mat<f64>, Error> {
    let d = s.ncols();
    let deviations: Vec<f64> = (0..d).map(|j| s[(j, j)].sqrt()).collect();
    for (i, j) in (0..d).flat_map(|j| (j..d).map(move |i| (i, j))) {
        let size = deviations[i] * deviations[j];
        s[(i, j)] = if size > 0.0 { s[(i, j)] / size } else { 0.0 };
    }
    let Eigen { values, vectors } = eigen(&s, monitor)?;
    // What rounding leaves of a zero would pass for variance between two equal, large columns.
    let zero = 4.0 * d as f64 * f64::EPSILON * values[d - 1];
    let roots = Vec::from_iter(values.iter().map(|&v| if v > zero { v.sqrt() } else { 0.0 }));
    Ok(Mat::from_fn(d, d, |i, j| deviations[i] * vectors[(i, j)] * roots[j]))
}

/// The singular vectors of the centred rows, where the covariance would be larger than the data.
fn wide(
    x: MatrixView,
    shares: &[f64],
    mean: &[f64],
    k: usize,
    monitor: &Monitor,
) -> Result<Vec<Axis>, Error> {
    let (n, d) = (x.nrows(), x.ncols());
    limits::check("values for PCA on more features than rows", n * d, limits::FITTED_VALUES)?;
    monitor.reserve("a dense copy of the rows for PCA", n * d)?;
    let mut centred = x.by_rows().to_dense().into_values();
    for (row, share) in centred.chunks_mut(d).zip(shares) {
        row.iter_mut().zip(mean).for_each(|(x, mean)| *x = share.sqrt() * (*x - mean));
    }
    singular_axes(MatRef::from_column_major_slice(&centred, d, n), 1.0, k, monitor)
}

/// The first axes of the covariance BBᵀ, for B in the given unit.
fn singular_axes(
    b: MatRef<f64>,
    unit: f64,
    k: usize,
    monitor: &Monitor,
) -> Result<Vec<Axis>, Error> {
    let svd = Svd::new_with(b, monitor)?.map_err(|_| Error::Overflow)?;
    Ok((0..k)
        .map(|j| ((unit * svd.values[j]).powi(2), svd.left.col_as_slice(j).to_vec()))
        .collect())
}
