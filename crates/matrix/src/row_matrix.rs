use std::borrow::Cow;

use rayon::prelude::*;
use serde::ser::SerializeStruct;
use serde::{Deserialize, Serialize, Serializer};

use crate::{Compressed, Error, MatrixView, Row, Storage, zeroed};

/// An owned dense or sparse matrix of finite values, stored row after row.
pub type Matrix = RowMatrix<'static>;

/// A matrix whose rows can be read one by one: row-major or CSR, owned or borrowed.
///
/// [`MatrixView::by_rows`] makes one from any layout, and copies only if it must.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct RowMatrix<'a> {
    rows: usize,
    columns: usize,
    sparsity: Option<Sparsity<'a>>,
    values: Cow<'a, [f64]>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Sparsity<'a> {
    offsets: Cow<'a, [usize]>,
    indices: Cow<'a, [u32]>,
}

impl Serialize for RowMatrix<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // A binary format may know its fields by position alone, so only text can leave one out.
        let skip = self.sparsity.is_none() && serializer.is_human_readable();
        let mut fields = serializer.serialize_struct("RowMatrix", if skip { 3 } else { 4 })?;
        fields.serialize_field("rows", &self.rows)?;
        fields.serialize_field("columns", &self.columns)?;
        if !skip {
            fields.serialize_field("sparsity", &self.sparsity)?;
        }
        fields.serialize_field("values", &self.values)?;
        fields.end()
    }
}

#[derive(Deserialize)]
struct Unchecked {
    rows: usize,
    columns: usize,
    sparsity: Option<Sparsity<'static>>,
    values: Vec<f64>,
}

impl TryFrom<Unchecked> for RowMatrix<'_> {
    type Error = Error;

    fn try_from(x: Unchecked) -> Result<Self, Error> {
        match x.sparsity {
            None => Matrix::dense(x.rows, x.columns, x.values),
            Some(s) if s.offsets.len().checked_sub(1) == Some(x.rows) => {
                Matrix::csr(x.columns, s.offsets.into_owned(), s.indices.into_owned(), x.values)
            }
            Some(_) => Err(Error::Offsets { stored: x.values.len() }),
        }
    }
}

impl Matrix {
    /// Takes values stored row after row.
    pub fn dense(rows: usize, columns: usize, values: Vec<f64>) -> Result<Self, Error> {
        MatrixView::row_major(rows, columns, &values)?;
        Ok(Self::unchecked_dense(rows, columns, values))
    }

    /// Copies rows of equal length.
    pub fn from_rows(rows: &[impl AsRef<[f64]>]) -> Result<Self, Error> {
        let expected = rows.first().map_or(0, |row| row.as_ref().len());
        if let Some(row) = rows.iter().position(|row| row.as_ref().len() != expected) {
            return Err(Error::Ragged { row, expected, found: rows[row].as_ref().len() });
        }
        Self::dense(rows.len(), expected, rows.iter().flat_map(AsRef::as_ref).copied().collect())
    }

    /// Takes compressed sparse rows.
    pub fn csr(
        columns: usize,
        offsets: Vec<usize>,
        indices: Vec<u32>,
        values: Vec<f64>,
    ) -> Result<Self, Error> {
        MatrixView::csr(columns, &offsets, &indices, &values)?;
        Ok(Self::unchecked_csr(columns, offsets, indices, values))
    }

    fn unchecked_dense(rows: usize, columns: usize, values: Vec<f64>) -> Self {
        Self { rows, columns, sparsity: None, values: values.into() }
    }

    fn unchecked_csr(
        columns: usize,
        offsets: Vec<usize>,
        indices: Vec<u32>,
        values: Vec<f64>,
    ) -> Self {
        let rows = offsets.len() - 1;
        let sparsity = Some(Sparsity { offsets: offsets.into(), indices: indices.into() });
        Self { rows, columns, sparsity, values: values.into() }
    }

    /// A dense matrix whose rows start as zeros and are written by `fill(i, row)`.
    fn filled(rows: usize, columns: usize, fill: impl Fn(usize, &mut [f64]) + Sync) -> Self {
        /// Fewer values than this are copied sooner than a thread wakes.
        const TASK: usize = 1 << 16;
        let mut values = zeroed(rows * columns);
        let width = columns.max(1);
        if values.len() <= TASK {
            values.chunks_mut(width).enumerate().for_each(|(i, row)| fill(i, row));
        } else {
            let rows = values.par_chunks_mut(width).with_min_len(TASK.div_ceil(width));
            rows.enumerate().for_each(|(i, row)| fill(i, row));
        }
        Self::unchecked_dense(rows, columns, values)
    }
}

impl RowMatrix<'_> {
    /// The view that models take.
    pub fn view(&self) -> MatrixView<'_> {
        match &self.sparsity {
            None => MatrixView::dense(self.rows, self.columns, &self.values),
            Some(Sparsity { offsets, indices }) => {
                let (width, values) = (self.columns, &*self.values);
                MatrixView::of(Storage::Csr(Compressed { width, offsets, indices, values }))
            }
        }
    }

    /// The number of rows.
    pub fn nrows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn ncols(&self) -> usize {
        self.columns
    }

    /// Whether zeros are left out of the storage.
    pub fn is_sparse(&self) -> bool {
        self.sparsity.is_some()
    }

    /// The stored values, row after row.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The stored values, row after row, without a copy if they are owned.
    pub fn into_values(self) -> Vec<f64> {
        self.values.into_owned()
    }

    /// Row `i`.
    #[inline]
    pub fn row(&self, i: usize) -> Row<'_> {
        match &self.sparsity {
            None => Row::Dense(&self.values[i * self.columns..][..self.columns]),
            Some(Sparsity { offsets, indices }) => {
                let range = offsets[i]..offsets[i + 1];
                Row::Sparse(&indices[range.clone()], &self.values[range])
            }
        }
    }

    /// The rows, in order.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = Row<'_>> + Clone {
        (0..self.rows).map(|i| self.row(i))
    }

    /// A copy of the chosen rows, in the order given.
    pub fn select_rows(&self, chosen: &[usize]) -> Matrix {
        if self.is_sparse() {
            return compress(self.columns, chosen.iter().map(|&i| self.row(i)));
        }
        Matrix::filled(chosen.len(), self.columns, |k, row| {
            row.copy_from_slice(self.row(chosen[k]).values());
        })
    }

    /// A dense copy. The caller has made sure that rows × columns values fit in memory.
    pub fn to_dense(&self) -> Matrix {
        Matrix::filled(self.rows, self.columns, |i, row| self.row(i).add_to(1.0, row))
    }

    /// A sparse copy.
    pub fn to_sparse(&self) -> Matrix {
        compress(self.columns, self.rows())
    }

    /// The same matrix, owning its arrays.
    pub fn into_owned(self) -> Matrix {
        let values = self.values.into_owned();
        match self.sparsity {
            None => Matrix::unchecked_dense(self.rows, self.columns, values),
            Some(s) => {
                Matrix::unchecked_csr(self.columns, s.offsets.into(), s.indices.into(), values)
            }
        }
    }
}

impl<'a> MatrixView<'a> {
    /// The matrix row by row, repacked only if it is stored otherwise.
    /// `x.transpose().by_rows()` gives the columns.
    pub fn by_rows(self) -> RowMatrix<'a> {
        let (rows, columns) = (self.nrows(), self.ncols());
        match (self.storage(), self.as_row_major()) {
            (_, Some(values)) => RowMatrix { rows, columns, sparsity: None, values: values.into() },
            (Storage::Dense(x), None) => Matrix::filled(rows, columns, |i, row| {
                row.iter_mut().zip(x.row(i).iter()).for_each(|(to, from)| *to = *from);
            }),
            (Storage::Csr(x), _) => {
                let sparsity = Sparsity { offsets: x.offsets.into(), indices: x.indices.into() };
                RowMatrix { rows, columns, sparsity: Some(sparsity), values: x.values.into() }
            }
            (Storage::Csc(x), _) => transposed(x),
        }
    }

    /// An owned copy.
    pub fn to_matrix(self) -> Matrix {
        self.by_rows().into_owned()
    }
}

fn compress<'a>(columns: usize, rows: impl Iterator<Item = Row<'a>>) -> Matrix {
    let (mut offsets, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
    for row in rows {
        for (j, value) in row.iter().filter(|&(_, value)| value != 0.0) {
            indices.push(j as u32);
            values.push(value);
        }
        offsets.push(values.len());
    }
    Matrix::unchecked_csr(columns, offsets, indices, values)
}

/// The matrix whose columns are the slices of `x`, by a counting sort.
fn transposed(x: Compressed<'_>) -> Matrix {
    let mut offsets = vec![0; x.width + 1];
    x.indices.iter().for_each(|&i| offsets[i as usize + 1] += 1);
    (0..x.width).for_each(|i| offsets[i + 1] += offsets[i]);
    let mut next = offsets.clone();
    let (mut indices, mut values) = (vec![0; x.values.len()], zeroed(x.values.len()));
    MatrixView::of(Storage::Csc(x)).for_each(|i, j, value| {
        (indices[next[i]], values[next[i]]) = (j as u32, value);
        next[i] += 1;
    });
    Matrix::unchecked_csr(x.count(), offsets, indices, values)
}
