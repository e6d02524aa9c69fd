//! The columns that a problem is solved on, and the way back to the caller's.

use dualfit_matrix::{MatrixView, Monitor, RowMatrix, StoredColumns};
use dualfit_opt_core::Control;

use crate::Error;

/// The vectors with a value for each column that a certificate or a linear solve holds at once.
const VECTORS: usize = 16;

/// All the columns, or only the stored ones of a matrix that is nearly all empty columns. An empty
/// column's coefficient is 0 in every model.
#[derive(Debug, Clone)]
pub(crate) struct Features {
    stored: Option<StoredColumns>,
    /// The number of the caller's columns.
    pub width: usize,
}

impl Features {
    /// Every one of `width` columns.
    pub fn every(width: usize) -> Self {
        Self { stored: None, width }
    }

    /// The columns that a fit has to see.
    pub fn of(x: MatrixView<'_>) -> Self {
        Self { stored: StoredColumns::of(x), width: x.ncols() }
    }

    /// Every column, if the empty ones leave room for that.
    pub fn all(x: MatrixView<'_>, monitor: &Monitor) -> Result<Self, Error> {
        if StoredColumns::of(x).is_some() {
            monitor.reserve("work on every column", VECTORS.saturating_mul(x.ncols()))?;
        }
        Ok(Self::every(x.ncols()))
    }

    /// The columns that the certificate of a model has to see, given its rows of `coefficients`.
    /// A coefficient on an empty column still counts in the penalty.
    pub fn of_model(x: MatrixView<'_>, coefficients: &[f64]) -> Result<Self, Error> {
        let features = Self::of(x);
        let used = |w: &[f64]| w.iter().filter(|&&w| w != 0.0).count();
        let covered = |w: &[f64]| used(&features.gather(w)) == used(w);
        if features.stored.is_none() || coefficients.chunks(x.ncols()).all(covered) {
            return Ok(features);
        }
        Self::all(x, &Control::default().monitor())
    }

    /// The number of these columns.
    pub fn count(&self) -> usize {
        self.stored.as_ref().map_or(self.width, |stored| stored.columns().len())
    }

    /// These columns of `x`.
    pub fn select<'a>(&self, x: MatrixView<'a>) -> Result<RowMatrix<'a>, Error> {
        Ok(match &self.stored {
            Some(stored) => stored.select(x)?,
            None => x.by_rows(),
        })
    }

    /// The caller's index of feature j.
    pub fn column(&self, j: usize) -> usize {
        self.stored.as_ref().map_or(j, |stored| stored.columns()[j] as usize)
    }

    /// These columns' entries of a vector that has one for each of the caller's.
    pub fn gather(&self, wide: &[f64]) -> Vec<f64> {
        self.stored.as_ref().map_or_else(|| wide.to_vec(), |stored| stored.gather(wide))
    }

    /// Refuses to spread `vectors` over the empty columns if they would not fit.
    pub fn reserve(&self, vectors: usize, monitor: &Monitor) -> Result<(), Error> {
        let values = if self.stored.is_some() { vectors.saturating_mul(self.width) } else { 0 };
        Ok(monitor.reserve("a coefficient for every column", values)?)
    }

    /// The reverse of [`gather`](Self::gather), for a vector that has been reserved.
    pub fn scatter(&self, narrow: Vec<f64>) -> Result<Vec<f64>, Error> {
        Ok(match &self.stored {
            Some(stored) => stored.scatter(&narrow, &Monitor::default())?,
            None => narrow,
        })
    }
}
