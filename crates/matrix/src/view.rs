use faer::MatRef;
use rayon::prelude::*;

use crate::Error;

/// The values that one thread checks at a time.
const CHUNK: usize = 1 << 16;

/// A borrowed dense or sparse matrix of finite values. Rows are samples, columns are features.
#[derive(Debug, Clone, Copy)]
pub struct MatrixView<'a> {
    storage: Storage<'a>,
    /// The values of a dense matrix that lies in one slice, which faer's view cannot give back.
    slice: Option<&'a [f64]>,
}

/// How a [`MatrixView`] lies in memory.
#[derive(Debug, Clone, Copy)]
pub enum Storage<'a> {
    /// Every entry, with any strides.
    Dense(MatRef<'a, f64>),
    /// Compressed sparse rows.
    Csr(Compressed<'a>),
    /// Compressed sparse columns.
    Csc(Compressed<'a>),
}

/// Sparse slices laid end to end: the rows of a CSR matrix or the columns of a CSC one.
#[derive(Debug, Clone, Copy)]
pub struct Compressed<'a> {
    /// The length of a slice, zeros included.
    pub width: usize,
    /// Slice `k` is at `offsets[k]..offsets[k + 1]`.
    pub offsets: &'a [usize],
    /// Positions, rising within each slice.
    pub indices: &'a [u32],
    /// The values at those positions.
    pub values: &'a [f64],
}

impl<'a> Compressed<'a> {
    /// The number of slices.
    pub fn count(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The indices and values of slice `k`.
    #[inline]
    pub fn slice(&self, k: usize) -> (&'a [u32], &'a [f64]) {
        let range = self.offsets[k]..self.offsets[k + 1];
        (&self.indices[range.clone()], &self.values[range])
    }

    fn checked(self) -> Result<Self, Error> {
        let stored = self.values.len();
        let spans = self.offsets.first() == Some(&0) && self.offsets.last() == Some(&stored);
        if !spans || !self.offsets.is_sorted() || self.indices.len() != stored {
            return Err(Error::Offsets { stored });
        }
        // No early exit inside a slice, so that the loop runs on vector instructions.
        let sound = |slice: usize| {
            let indices = self.slice(slice).0;
            let pairs = indices.iter().zip(indices.get(1..).unwrap_or(&[]));
            pairs.fold(true, |all, (a, b)| all & (a < b))
                && indices.last().is_none_or(|&last| (last as usize) < self.width)
        };
        let is_unsound = |slice: &usize| !sound(*slice);
        let fault = if stored <= CHUNK {
            (0..self.count()).find(is_unsound)
        } else {
            let least = 1 + CHUNK * self.count() / stored;
            (0..self.count()).into_par_iter().with_min_len(least).find_first(is_unsound)
        };
        if let Some(slice) = fault {
            let mut least = 0;
            for index in self.slice(slice).0.iter().map(|&index| index as usize) {
                if !(least..self.width).contains(&index) {
                    return Err(Error::Index { slice, index, limit: self.width });
                }
                least = index + 1;
            }
        }
        Ok(self)
    }
}

impl<'a> MatrixView<'a> {
    /// Borrows values stored row after row.
    pub fn row_major(rows: usize, columns: usize, values: &'a [f64]) -> Result<Self, Error> {
        check_shape(rows, columns, values)?;
        Self::dense(rows, columns, values).checked()
    }

    /// Borrows values stored column after column.
    pub fn column_major(rows: usize, columns: usize, values: &'a [f64]) -> Result<Self, Error> {
        check_shape(rows, columns, values)?;
        Self::dense(columns, rows, values).transpose().checked()
    }

    /// Borrows compressed sparse rows.
    pub fn csr(
        columns: usize,
        offsets: &'a [usize],
        indices: &'a [u32],
        values: &'a [f64],
    ) -> Result<Self, Error> {
        Self::of(Storage::Csr(Compressed { width: columns, offsets, indices, values }.checked()?))
            .checked()
    }

    /// Borrows compressed sparse columns.
    pub fn csc(
        rows: usize,
        offsets: &'a [usize],
        indices: &'a [u32],
        values: &'a [f64],
    ) -> Result<Self, Error> {
        Self::of(Storage::Csc(Compressed { width: rows, offsets, indices, values }.checked()?))
            .checked()
    }

    /// The number of rows.
    pub fn nrows(self) -> usize {
        match self.storage {
            Storage::Dense(x) => x.nrows(),
            Storage::Csr(x) => x.count(),
            Storage::Csc(x) => x.width,
        }
    }

    /// The number of columns.
    pub fn ncols(self) -> usize {
        self.transpose().nrows()
    }

    /// The number of values stored, which is all of them for a dense matrix.
    pub fn stored(self) -> usize {
        match self.storage {
            Storage::Dense(x) => x.nrows() * x.ncols(),
            Storage::Csr(x) | Storage::Csc(x) => x.values.len(),
        }
    }

    /// Whether zeros are left out of the storage.
    pub fn is_sparse(self) -> bool {
        !matches!(self.storage, Storage::Dense(_))
    }

    /// The underlying arrays.
    pub fn storage(self) -> Storage<'a> {
        self.storage
    }

    /// The transpose, without a copy.
    pub fn transpose(self) -> Self {
        let storage = match self.storage {
            Storage::Dense(x) => Storage::Dense(x.transpose()),
            Storage::Csr(x) => Storage::Csc(x),
            Storage::Csc(x) => Storage::Csr(x),
        };
        Self { storage, ..self }
    }

    /// Refuses data that is not as wide as the data that a model was fitted to.
    pub fn expect_features(self, expected: usize) -> Result<(), Error> {
        let found = self.ncols();
        if found == expected { Ok(()) } else { Err(Error::Features { expected, found }) }
    }

    /// Calls `visit(row, column, value)` for each stored entry, in the order of memory.
    pub fn for_each(self, mut visit: impl FnMut(usize, usize, f64)) {
        let (rows, columns) = (self.nrows(), self.ncols());
        match self.storage {
            Storage::Dense(x) if x.row_stride() == 1 => {
                (0..columns).for_each(|j| (0..rows).for_each(|i| visit(i, j, x[(i, j)])));
            }
            Storage::Dense(x) => {
                (0..rows).for_each(|i| (0..columns).for_each(|j| visit(i, j, x[(i, j)])));
            }
            Storage::Csr(x) | Storage::Csc(x) => {
                let by_rows = matches!(self.storage, Storage::Csr(_));
                for k in 0..x.count() {
                    let (indices, values) = x.slice(k);
                    for (&index, &value) in indices.iter().zip(values) {
                        let (i, j) =
                            if by_rows { (k, index as usize) } else { (index as usize, k) };
                        visit(i, j, value);
                    }
                }
            }
        }
    }

    /// The values row after row, if that is how they lie in memory.
    pub fn as_row_major(self) -> Option<&'a [f64]> {
        let Storage::Dense(x) = self.storage else { return None };
        self.slice.filter(|_| x.col_stride() == 1 && x.row_stride() == x.ncols() as isize)
    }

    pub(crate) fn of(storage: Storage<'a>) -> Self {
        Self { storage, slice: None }
    }

    pub(crate) fn dense(rows: usize, columns: usize, values: &'a [f64]) -> Self {
        let storage = Storage::Dense(MatRef::from_row_major_slice(values, rows, columns));
        Self { storage, slice: Some(values) }
    }

    fn checked(self) -> Result<Self, Error> {
        let longest = self.nrows().max(self.ncols());
        if longest > u32::MAX as usize {
            return Err(Error::TooLarge(longest));
        }
        let values = match self.storage {
            Storage::Dense(_) => self.slice,
            Storage::Csr(x) | Storage::Csc(x) => Some(x.values),
        };
        if values.is_some_and(all_finite) {
            return Ok(self);
        }
        let mut fault = None;
        self.for_each(|row, column, value| {
            if !value.is_finite() {
                fault.get_or_insert(Error::NotFinite { row, column, value });
            }
        });
        fault.map_or(Ok(self), Err)
    }
}

fn all_finite(values: &[f64]) -> bool {
    // No early exit inside a chunk, so that the loop runs on vector instructions.
    let finite = |chunk: &[f64]| {
        crate::vectorised!(chunk.iter().fold(true, |all, value| all & value.is_finite()))
    };
    if values.len() <= CHUNK { finite(values) } else { values.par_chunks(CHUNK).all(finite) }
}

fn check_shape(rows: usize, columns: usize, values: &[f64]) -> Result<(), Error> {
    if rows.checked_mul(columns) != Some(values.len()) {
        return Err(Error::Shape { rows, columns, found: values.len() });
    }
    Ok(())
}

impl<'a> TryFrom<MatRef<'a, f64>> for MatrixView<'a> {
    type Error = Error;

    fn try_from(x: MatRef<'a, f64>) -> Result<Self, Error> {
        Self::of(Storage::Dense(x)).checked()
    }
}

#[cfg(feature = "ndarray")]
impl<'a> TryFrom<ndarray::ArrayView2<'a, f64>> for MatrixView<'a> {
    type Error = Error;

    fn try_from(x: ndarray::ArrayView2<'a, f64>) -> Result<Self, Error> {
        let (rows, columns) = x.dim();
        match (x.to_slice(), x.reversed_axes().to_slice()) {
            (Some(values), _) => Self::row_major(rows, columns, values),
            (_, Some(values)) => Self::column_major(rows, columns, values),
            _ => Err(Error::NotContiguous),
        }
    }
}
