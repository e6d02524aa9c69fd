//! Leaving out the empty columns of a very wide sparse matrix.

use serde::{Deserialize, Serialize};

use crate::{Error, Matrix, MatrixView, Monitor};

/// The columns in which a sparse matrix stores values. Work on them alone needs memory by what is
/// stored, and not by the largest index.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct StoredColumns {
    width: usize,
    columns: Vec<u32>,
}

#[derive(Deserialize)]
struct Unchecked {
    width: usize,
    columns: Vec<u32>,
}

impl TryFrom<Unchecked> for StoredColumns {
    type Error = Error;

    fn try_from(Unchecked { width, columns }: Unchecked) -> Result<Self, Error> {
        Self::new(width, columns)
    }
}

impl StoredColumns {
    /// A vector of up to this many values is too small to matter.
    const NARROW: usize = 1 << 16;

    /// Some rising `columns` of a matrix of this `width`.
    pub fn new(width: usize, columns: Vec<u32>) -> Result<Self, Error> {
        MatrixView::csr(width, &[0, columns.len()], &columns, &vec![0.0; columns.len()])?;
        Ok(Self { width, columns })
    }

    /// The stored columns of `x`, if a vector of its width would outweigh all that it stores.
    pub fn of(x: MatrixView<'_>) -> Option<Self> {
        (x.is_sparse() && x.ncols() > x.stored().max(Self::NARROW)).then(|| {
            let mut columns = Vec::with_capacity(x.stored());
            x.for_each(|_, j, _| columns.push(j as u32));
            // Every model needs a column, even where nothing is stored.
            columns.extend(columns.is_empty().then_some(0));
            columns.sort_unstable();
            columns.dedup();
            Self { width: x.ncols(), columns }
        })
    }

    /// The number of columns, empty ones included.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The stored columns, rising.
    pub fn columns(&self) -> &[u32] {
        &self.columns
    }

    /// These columns of `x`, side by side.
    pub fn select(&self, x: MatrixView<'_>) -> Result<Matrix, Error> {
        x.expect_features(self.width)?;
        let (mut offsets, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
        for row in x.by_rows().rows() {
            for (j, value) in row.iter() {
                if let Ok(place) = self.columns.binary_search(&(j as u32)) {
                    indices.push(place as u32);
                    values.push(value);
                }
            }
            offsets.push(values.len());
        }
        Matrix::csr(self.columns.len(), offsets, indices, values)
    }

    /// These columns' entries of a vector that has one for every column.
    pub fn gather(&self, wide: &[f64]) -> Vec<f64> {
        self.columns.iter().map(|&j| wide[j as usize]).collect()
    }

    /// The reverse, with 0 for the empty columns.
    pub fn scatter(&self, narrow: &[f64], monitor: &Monitor) -> Result<Vec<f64>, Error> {
        const WHAT: &str = "a coefficient for every column";
        monitor.reserve(WHAT, self.width)?;
        // Several such vectors can pass the process's own limit, which must not abort it.
        let refusal = Error::Allocation { what: WHAT, needed: self.width * size_of::<f64>() };
        let mut wide = bytemuck::try_zeroed_vec(self.width).map_err(|()| refusal)?;
        // Memory that is never written stays unmapped.
        let values = self.columns.iter().zip(narrow).filter(|(_, value)| **value != 0.0);
        values.for_each(|(&j, &value)| wide[j as usize] = value);
        Ok(wide)
    }
}
