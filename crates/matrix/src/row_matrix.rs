use std::borrow::Cow;
use std::ops::Range;

use rayon::prelude::*;
use serde::ser::SerializeStruct;
use serde::{Deserialize, Serialize, Serializer};

use crate::products::PARTS;
use crate::{Compressed, Error, MatrixView, Row, Storage, packed, zeroed};

/// Fewer values than this are copied sooner than a thread wakes.
const TASK: usize = 1 << 16;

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
    #[serde(with = "packed")]
    indices: Cow<'a, [u32]>,
}

#[derive(Serialize)]
#[serde(transparent)]
struct Values<'a>(#[serde(with = "packed")] &'a [f64]);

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
        fields.serialize_field("values", &Values(&self.values))?;
        fields.end()
    }
}

#[derive(Deserialize)]
struct Unchecked {
    rows: usize,
    columns: usize,
    sparsity: Option<Sparsity<'static>>,
    #[serde(with = "packed")]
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

    /// Widens `f32` values stored row after row, and checks them on the way.
    pub fn widened(rows: usize, columns: usize, values: &[f32]) -> Result<Self, Error> {
        /// A huge page, so that each is still in the cache of the thread that first touched it.
        const PAGE: usize = 1 << 18;
        /// A piece that the check brings into cache. A loop that only reads does so twice as fast.
        const PIECE: usize = 1 << 14;
        let widen = |(to, from): (&mut [f64], &[f32])| {
            crate::vectorised!(to.chunks_mut(PIECE).zip(from.chunks(PIECE)).all(|(to, from)| {
                let is_finite = from.iter().fold(true, |all, value| all & value.is_finite());
                to.iter_mut().zip(from).for_each(|(to, &from)| *to = from.into());
                is_finite
            }))
        };
        let mut wide = zeroed(values.len());
        let is_finite = wide.par_chunks_mut(PAGE).zip(values.par_chunks(PAGE)).all(widen);
        if is_finite
            && rows.checked_mul(columns) == Some(wide.len())
            && rows.max(columns) <= u32::MAX as usize
        {
            return Ok(Self::unchecked_dense(rows, columns, wide));
        }
        Self::dense(rows, columns, values.iter().map(|&value| value.into()).collect())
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
    #[inline(always)]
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
            return compress(chosen.len(), self.columns, |k| self.row(chosen[k]));
        }
        Matrix::filled(chosen.len(), self.columns, |k, row| {
            row.copy_from_slice(self.row(chosen[k]).values());
        })
    }

    /// A dense copy. The caller has made sure that rows × columns values fit in memory.
    pub fn to_dense(&self) -> Matrix {
        Matrix::filled(self.rows, self.columns, |i, row| self.row(i).add_to(1.0, row))
    }

    /// A dense copy in which row k of `near` takes the place of row `places[k]`, if there is such a
    /// row and none of their entries differ by more than `slack`.
    pub fn with_near_rows(&self, places: &[usize], near: &RowMatrix<'_>, slack: f64) -> Matrix {
        let (near, mut values) = (near.to_dense(), self.to_dense().into_values());
        let (rows, width) = (self.nrows(), self.ncols());
        for (&i, near) in places.iter().zip(near.rows()).filter(|&(&i, _)| i < rows) {
            let (row, near) = (&mut values[i * width..][..width], near.values());
            if near.len() == width && row.iter().zip(near).all(|(a, b)| (a - b).abs() <= slack) {
                row.copy_from_slice(near);
            }
        }
        Matrix::unchecked_dense(rows, width, values)
    }

    /// A sparse copy.
    pub fn to_sparse(&self) -> Matrix {
        compress(self.rows, self.columns, |i| self.row(i))
    }

    /// The matrix of `map`(column, value) for each value that is stored.
    pub fn map(&self, map: impl Fn(usize, f64) -> f64) -> Result<Matrix, Error> {
        let mut values = zeroed(self.values.len());
        let mut rest = &mut values[..];
        for row in self.rows() {
            let own = rest.split_off_mut(..row.values().len()).unwrap_or_default();
            own.iter_mut().zip(row.iter()).for_each(|(to, (j, value))| *to = map(j, value));
        }
        match &self.sparsity {
            Some(s) => Matrix::csr(self.columns, s.offsets.to_vec(), s.indices.to_vec(), values),
            None => Matrix::dense(self.rows, self.columns, values),
        }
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

/// The matrix whose columns are the slices of `x`, by a counting sort. Each thread fills a band of
/// the result's rows, and reads only the indices in it.
fn transposed(x: Compressed<'_>) -> Matrix {
    let mut offsets = vec![0; x.width + 1];
    x.indices.iter().for_each(|&i| offsets[i as usize + 1] += 1);
    (0..x.width).for_each(|i| offsets[i + 1] += offsets[i]);
    let (mut indices, mut values) = (vec![0; x.values.len()], zeroed(x.values.len()));
    // Each band searches every slice for its part, which short slices would not repay.
    let bands = x.values.len() / TASK.max(4 * x.count());
    let bands = if bands < 2 { 1 } else { bands.min(rayon::current_num_threads()) };
    in_bands(&offsets, 0, bands, &mut indices, &mut values, &|band, indices, values| {
        let mut next = Vec::from_iter(band.clone().map(|i| offsets[i] - offsets[band.start]));
        for j in 0..x.count() {
            let (rows, stored) = x.slice(j);
            let [from, to] =
                [band.start, band.end].map(|end| rows.partition_point(|&i| (i as usize) < end));
            for (&i, &value) in rows[from..to].iter().zip(&stored[from..to]) {
                let place = &mut next[i as usize - band.start];
                (indices[*place], values[*place]) = (j as u32, value);
                *place += 1;
            }
        }
    });
    Matrix::unchecked_csr(x.count(), offsets, indices, values)
}

/// Calls `fill` on about so many `bands` of equally many values, side by side, with the rows that
/// each holds. `offsets` are those of the rows from `first` on.
fn in_bands(
    offsets: &[usize],
    first: usize,
    bands: usize,
    indices: &mut [u32],
    values: &mut [f64],
    fill: &(impl Fn(Range<usize>, &mut [u32], &mut [f64]) + Sync),
) {
    if bands < 2 {
        return fill(first..first + offsets.len() - 1, indices, values);
    }
    let middle = offsets.partition_point(|&offset| offset - offsets[0] < values.len() / 2);
    let cut = offsets[middle] - offsets[0];
    let (indices, values) = (indices.split_at_mut(cut), values.split_at_mut(cut));
    rayon::join(
        || in_bands(&offsets[..=middle], first, bands / 2, indices.0, values.0, fill),
        || in_bands(&offsets[middle..], first + middle, bands / 2, indices.1, values.1, fill),
    );
}

/// The sparse matrix of so many rows, without their zeros.
fn compress<'a>(count: usize, columns: usize, row: impl Fn(usize) -> Row<'a> + Sync) -> Matrix {
    let least = TASK.div_ceil(if count == 0 { 1 } else { row(0).values().len() + 1 });
    let nonzeros = |i| row(i).values().iter().filter(|&&value| value != 0.0).count();
    let mut offsets = vec![0];
    if count <= least {
        offsets.extend((0..count).map(nonzeros));
    } else {
        offsets.par_extend((0..count).into_par_iter().with_min_len(least).map(nonzeros));
    }
    (0..count).for_each(|i| offsets[i + 1] += offsets[i]);
    let (mut indices, mut values) = (vec![0; offsets[count]], zeroed(offsets[count]));
    in_bands(
        &offsets,
        0,
        (count / least).min(PARTS),
        &mut indices,
        &mut values,
        &|band, indices, values| {
            // Every entry is written, and the place moves on after those that count: no branch to miss.
            let mut place = 0;
            for row in band.map(&row) {
                for (j, value) in row.iter() {
                    if place < values.len() {
                        (indices[place], values[place]) = (j as u32, value);
                        place += usize::from(value != 0.0);
                    }
                }
            }
        },
    );
    Matrix::unchecked_csr(columns, offsets, indices, values)
}
