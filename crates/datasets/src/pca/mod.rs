mod axes;
mod centred;
mod lanczos;
mod panel;

use centred::Centred;
use dualfit_matrix::dense::add_product_serial;
use dualfit_matrix::{Mat, MatMut, MatRef, Matrix, MatrixView, Monitor, StoredColumns, vector};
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
        limits::check(
            "values in the principal components",
            components * width,
            limits::FITTED_VALUES,
        )?;
        monitor.reserve("storing the principal components", (components + 1) * width)?;

        let x = x.by_rows();
        let columns = Moments::of(x.view(), &shares, monitor)?;
        let z = Centred::new(x, &shares, &columns);
        let axes = axes::principal(&z, &columns, components, monitor)?;
        let widen = |narrow: Vec<f64>| match &stored {
            Some(stored) => stored.scatter(&narrow, monitor),
            None => Ok(narrow),
        };
        let (mut variances, mut directions) = (Vec::new(), Vec::with_capacity(components * width));
        for (variance, direction) in axes {
            variances.push(variance.max(0.0) * z.unit * z.unit);
            directions.extend(widen(oriented(direction))?);
        }
        let components =
            Matrix::dense(components, width, directions).map_err(|_| Error::Overflow)?;
        let pca = Unchecked { mean: widen(z.mean)?, components, variances };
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
        /// The rows with which a product runs at full speed.
        const PANEL: usize = 64;
        x.expect_features(self.mean.len())?;
        let (x, k, meter) = (x.by_rows(), self.variances.len(), monitor.meter());
        // Only sparse rows can grow.
        let growth = (x.nrows() * k).saturating_sub(x.values().len());
        monitor.reserve("projecting the rows on the principal components", growth)?;
        let origin = x.is_sparse().then(|| self.components.view().mul_vec(&self.mean));
        let (mut scores, d) = (limits::dense_zeros(x.nrows(), k)?, x.ncols());
        let per_row = k * (1 + x.values().len() / x.nrows().max(1));
        let rows = TASK.div_ceil(per_row).max(PANEL);
        // Many panels share one copy in the order that a product reads.
        let components = MatRef::from_row_major_slice(self.components.values(), k, d);
        let packed = (!x.is_sparse() && x.nrows() > rows).then(|| components.to_owned());
        let project = |centred: &mut Vec<f64>, (task, scores): (usize, &mut [f64])| {
            let (first, height) = (task * rows, scores.len() / k);
            meter.spend(height * per_row)?;
            if let Some(origin) = &origin {
                for (i, scores) in (first..).zip(scores.chunks_mut(k)) {
                    for ((score, v), origin) in
                        scores.iter_mut().zip(self.components.rows()).zip(origin)
                    {
                        *score = x.row(i).dot(v.values()) - origin;
                    }
                }
                return Ok(());
            }
            centred.resize(height * d, 0.0);
            for (i, centred) in (first..).zip(centred.chunks_mut(d)) {
                x.row(i).write_centred(&self.mean, 1.0, centred);
            }
            // A fresh page that is read before it is written is set up twice.
            scores.fill(0.0);
            add_product_serial(
                MatMut::from_column_major_slice_mut(scores, k, height),
                1.0,
                packed.as_ref().map_or(components, Mat::as_ref),
                MatRef::from_column_major_slice(centred, d, height),
            );
            Ok::<_, dualfit_matrix::Error>(())
        };
        scores.par_chunks_mut(rows * k).enumerate().try_for_each_init(Vec::new, project)?;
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
