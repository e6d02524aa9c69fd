//! Numeric targets, from NumPy's layout to a vector for each.

use dualfit::Targets;
use numpy::PyReadonlyArrayDyn;
use numpy::prelude::*;
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::run::Failure;

/// One target, or a matrix in C order with a column for each of several.
#[derive(FromPyObject)]
pub struct Table<'py>(PyReadonlyArrayDyn<'py, f64>);

/// The values of a [`Table`], which any thread can read.
#[derive(Clone, Copy)]
pub struct Values<'a> {
    values: &'a [f64],
    targets: usize,
}

impl Table<'_> {
    pub fn py(&self) -> Python<'_> {
        self.0.py()
    }

    pub fn is_matrix(&self) -> bool {
        self.0.ndim() == 2
    }

    pub fn values(&self) -> PyResult<Values<'_>> {
        Ok(Values { values: self.0.as_slice()?, targets: *self.0.shape().get(1).unwrap_or(&1) })
    }
}

impl Values<'_> {
    /// The number of targets.
    pub fn count(self) -> usize {
        self.targets
    }

    /// Each target's values. Those of several are checked here, where the column is known.
    pub fn columns(self) -> Result<Vec<Vec<f64>>, Failure> {
        /// Columns that are gathered together, so that each line of the cache is fetched once.
        const STRIP: usize = 16;
        /// Rows of a strip that stay in the nearest cache, whatever their stride.
        const BLOCK: usize = 64;
        let Self { values, targets } = self;
        if targets <= 1 {
            return Ok(vec![values.to_vec()]);
        }
        let rows = values.len() / targets;
        let mut columns = Vec::from_iter((0..targets).map(|_| Vec::with_capacity(rows)));
        let gather = |(strip, columns): (usize, &mut [Vec<f64>])| {
            for block in values.chunks(BLOCK * targets) {
                for (column, k) in columns.iter_mut().zip(strip * STRIP..) {
                    column.extend(block.chunks_exact(targets).map(|row| row[k]));
                }
            }
            columns.iter().zip(strip * STRIP..).find_map(|(column, k)| {
                let fault = Targets::from(column).check_finite(rows).err()?;
                Some(Failure::Described(format!("column {k} of y, {fault}")))
            })
        };
        let fault = columns.par_chunks_mut(STRIP).enumerate().find_map_first(gather);
        fault.map_or(Ok(columns), Err)
    }
}
