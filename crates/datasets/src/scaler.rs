use dualfit_matrix::{Matrix, MatrixView, Monitor, RowMatrix, StoredColumns};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::moments::{Moments, shares};
use crate::storage::{is_dense, stays_sparse};
use crate::{Error, limits};

/// What scaling makes of each training column.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Scaling {
    /// Mean 0 and standard deviation 1, dividing by n.
    Standard,
    /// The range from 0 to 1.
    MinMax,
    /// A largest magnitude of 1, with zeros left as they are.
    MaxAbs,
}

/// Maps each column to (x − shift)/scale.
///
/// A column that varies by no more than rounding counts as constant, and is not blown up. In a
/// large sparse matrix, the columns that are mostly zero are not shifted, so it stays sparse.
///
/// ```
/// use dualfit_datasets::{Matrix, Scaler, Scaling};
///
/// let x = Matrix::from_rows(&[[1.0, 0.1], [5.0, 0.1]])?;
/// let scaler = Scaler::fit(Scaling::Standard, x.view(), None)?;
/// assert_eq!(scaler.transform(x.view())?.values(), [-1.0, 0.0, 1.0, 0.0]);
/// # Ok::<(), dualfit_datasets::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Scaler {
    shift: Vec<f64>,
    scale: Vec<f64>,
}

#[derive(Deserialize)]
struct Unchecked {
    shift: Vec<f64>,
    scale: Vec<f64>,
}

impl TryFrom<Unchecked> for Scaler {
    type Error = Error;

    fn try_from(Unchecked { shift, scale }: Unchecked) -> Result<Self, Error> {
        let sound = shift.len() == scale.len()
            && shift.iter().zip(&scale).all(|(a, &b)| a.is_finite() && b.is_finite() && b > 0.0);
        if sound { Ok(Self { shift, scale }) } else { Err(Error::Damaged("scaler")) }
    }
}

impl Scaling {
    fn shift_and_scale(self, column: Moments) -> (f64, f64) {
        /// A range of a few rounding steps is what arithmetic on a constant leaves.
        const ROUNDING: f64 = 4.0 * f64::EPSILON;
        /// Above this size even such steps would show among scaled columns.
        const HUGE: f64 = 1e9;
        let (range, size) = (column.most - column.least, column.most.max(-column.least));
        let (shift, scale) = match self {
            Self::Standard => (column.mean, column.deviation),
            Self::MinMax => (column.least, range),
            Self::MaxAbs => return (0.0, if size > 0.0 { size } else { 1.0 }),
        };
        if range > ROUNDING * size && scale > 0.0 {
            (shift, scale)
        } else {
            (shift, if range > 0.0 && size > HUGE { size } else { 1.0 })
        }
    }
}

impl Scaler {
    /// Learns from training rows. A row counts by its weight, and not at all if that is 0.
    pub fn fit(scaling: Scaling, x: MatrixView, weights: Option<&[f64]>) -> Result<Self, Error> {
        Self::fit_with(scaling, x, weights, &Monitor::default())
    }

    /// The same, within the monitor's limits on time and memory.
    pub fn fit_with(
        scaling: Scaling,
        x: MatrixView,
        weights: Option<&[f64]>,
        monitor: &Monitor,
    ) -> Result<Self, Error> {
        limits::check("shifts and scales", 2 * x.ncols(), limits::FITTED_VALUES)?;
        monitor.reserve("a shift and a scale for every column", 2 * x.ncols())?;
        let shares = shares(x.nrows(), weights)?;
        let sparse = stays_sparse(x.stored(), x.nrows(), x.ncols());
        let fit = |column: Moments| {
            let (shift, scale) = scaling.shift_and_scale(column);
            // Shifting a column that is half full at most doubles it.
            (if sparse && column.stored < 0.5 { 0.0 } else { shift }, scale)
        };
        let learn = |x: MatrixView| -> Result<(Vec<f64>, Vec<f64>), Error> {
            Ok(Moments::of(x, &shares, monitor)?.into_iter().map(fit).unzip())
        };
        let (shift, scale) = match StoredColumns::of(x) {
            None => learn(x)?,
            Some(stored) => {
                let (shift, narrow) = learn(stored.select(x)?.view())?;
                let mut scale = vec![1.0; x.ncols()];
                stored.columns().iter().zip(narrow).for_each(|(&j, s)| scale[j as usize] = s);
                (stored.scatter(&shift, monitor)?, scale)
            }
        };
        Unchecked { shift, scale }.try_into().map_err(|_| Error::Overflow)
    }

    /// The same scales with no shift, which keeps the origin for a model without an intercept.
    pub fn without_shift(self) -> Self {
        Self { shift: vec![0.0; self.scale.len()], ..self }
    }

    /// The same, but for the columns for which `scaled` gives false, which stay as they are.
    pub fn only(mut self, scaled: impl IntoIterator<Item = bool>) -> Self {
        let columns = self.shift.iter_mut().zip(&mut self.scale).zip(scaled);
        columns
            .filter(|(_, scaled)| !scaled)
            .for_each(|((shift, scale), _)| (*shift, *scale) = (0.0, 1.0));
        self
    }

    /// What is subtracted from each column.
    pub fn shift(&self) -> &[f64] {
        &self.shift
    }

    /// What each column is then divided by.
    pub fn scale(&self) -> &[f64] {
        &self.scale
    }

    /// A scaled copy.
    pub fn transform(&self, x: MatrixView) -> Result<Matrix, Error> {
        self.transform_owned(x.by_rows())
    }

    /// Scales a matrix, in its own memory if it is dense.
    pub fn transform_owned(&self, x: RowMatrix) -> Result<Matrix, Error> {
        /// Fewer values than this are scaled sooner than a thread wakes.
        const TASK: usize = 1 << 16;
        x.view().expect_features(self.scale.len())?;
        let (rows, columns) = (x.nrows(), x.ncols());
        let mut values = if x.is_sparse() {
            let shifted = Vec::from_iter((0..columns).filter(|&j| self.shift[j] != 0.0));
            if !is_dense(shifted.len(), 1, columns) {
                return self.transform_sparse(&x, &shifted);
            }
            limits::check_dense(rows, columns)?;
            x.to_dense().into_values()
        } else {
            x.into_values()
        };
        let width = columns.max(1);
        values.par_chunks_mut(width).with_min_len(TASK.div_ceil(width)).for_each(|row| {
            for ((x, shift), scale) in row.iter_mut().zip(&self.shift).zip(&self.scale) {
                *x = (*x - shift) / scale;
            }
        });
        Ok(Matrix::dense(rows, columns, values)?)
    }

    /// Stores the entries that were stored, and all those of the shifted columns.
    fn transform_sparse(&self, x: &RowMatrix, shifted: &[usize]) -> Result<Matrix, Error> {
        let (mut offsets, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
        for row in x.rows() {
            let mut push = |j: usize, value: f64| {
                indices.push(j as u32);
                values.push((value - self.shift[j]) / self.scale[j]);
            };
            let mut shifted = shifted.iter().copied().peekable();
            for (j, value) in row.iter() {
                while let Some(absent) = shifted.next_if(|&k| k < j) {
                    push(absent, 0.0);
                }
                shifted.next_if_eq(&j);
                push(j, value);
            }
            shifted.for_each(|absent| push(absent, 0.0));
            offsets.push(values.len());
        }
        Ok(Matrix::csr(x.ncols(), offsets, indices, values)?)
    }
}
