//! Between NumPy's arrays and the library's matrices.

use std::borrow::Cow;

use dualfit::matrix::{Error, zeroed};
use dualfit::{Control, Matrix, MatrixView};
use numpy::ndarray::{ArrayView2, Axis};
use numpy::prelude::*;
use numpy::{PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::run::{Failure, Place};

pub type Vector<'py, T = f64> = PyReadonlyArray1<'py, T>;

/// What `dualfit._bridge.matrix` returns.
#[derive(FromPyObject)]
pub enum Array<'py> {
    Dense(PyReadonlyArray2<'py, f64>),
    Single(PyReadonlyArray2<'py, f32>),
    /// Whether it is CSR and not CSC, the length of a slice, the offsets, indices and values.
    Sparse(bool, usize, Vector<'py, usize>, Vector<'py, u32>, Vector<'py>),
}

impl Array<'_> {
    pub fn nrows(&self) -> usize {
        match self {
            Self::Dense(x) => x.shape()[0],
            Self::Single(x) => x.shape()[0],
            Self::Sparse(true, _, offsets, ..) => offsets.len() - 1,
            Self::Sparse(false, rows, ..) => *rows,
        }
    }

    /// Runs `work` on a view of this array, on the pool.
    pub fn run<T: Send>(
        &self,
        control: Control,
        work: impl FnOnce(MatrixView<'_>, &Control) -> Result<T, Failure> + Send,
    ) -> PyResult<T> {
        self.run_at(Place::Pool, control, work)
    }

    /// The same for work that is about so many `times` that of a linear fit. It stays on this
    /// thread if that makes it brief.
    pub fn run_times<T: Send>(
        &self,
        times: usize,
        control: Control,
        work: impl FnOnce(MatrixView<'_>, &Control) -> Result<T, Failure> + Send,
    ) -> PyResult<T> {
        self.run_at(Place::of(self.stored().max(self.nrows()).saturating_mul(times)), control, work)
    }

    fn stored(&self) -> usize {
        match self {
            Self::Dense(x) => x.len(),
            Self::Single(x) => x.len(),
            Self::Sparse(.., x) => x.len(),
        }
    }

    /// A copy.
    pub fn to_matrix(&self) -> PyResult<Matrix> {
        self.run_times(1, Control::default(), |x, _| Ok(x.to_matrix()))
    }

    /// Making the view checks the values in parallel, so that too happens at the place: rayon's
    /// global pool would not survive a fork.
    fn run_at<T: Send>(
        &self,
        place: Place,
        control: Control,
        work: impl FnOnce(MatrixView<'_>, &Control) -> Result<T, Failure> + Send,
    ) -> PyResult<T> {
        match self {
            Self::Dense(x) => {
                let (rows, columns, values) = (x.shape()[0], x.shape()[1], x.as_slice()?);
                let new = if x.is_c_contiguous() {
                    MatrixView::row_major
                } else {
                    MatrixView::column_major
                };
                place.run(x.py(), control, |control| work(new(rows, columns, values)?, control))
            }
            Self::Single(x) => {
                let (rows, columns, values) = (x.shape()[0], x.shape()[1], x.as_slice()?);
                let by_rows = x.is_c_contiguous();
                expect_room(values.len(), "the rows as float64")?;
                place.run(x.py(), control, |control| {
                    if by_rows {
                        return work(Matrix::widened(rows, columns, values)?.view(), control);
                    }
                    match Matrix::widened(columns, rows, values) {
                        Ok(lines) => work(lines.view().transpose(), control),
                        Err(Error::NotFinite { row, column, value }) => {
                            Err(Error::NotFinite { row: column, column: row, value }.into())
                        }
                        Err(error) => Err(error.into()),
                    }
                })
            }
            Self::Sparse(by_rows, width, offsets, indices, x) => {
                let (offsets, indices, values) =
                    (offsets.as_slice()?, indices.as_slice()?, x.as_slice()?);
                let (new, width) =
                    (if *by_rows { MatrixView::csr } else { MatrixView::csc }, *width);
                place.run(x.py(), control, |control| {
                    work(new(width, offsets, indices, values)?, control)
                })
            }
        }
    }

    /// [Runs](Self::run) work that has no limits to keep, and treats each row by itself.
    pub fn read<T: Send>(
        &self,
        work: impl FnOnce(MatrixView<'_>) -> Result<T, Failure> + Send,
    ) -> PyResult<T> {
        /// No model shares so few rows between threads.
        const FEW: usize = 32;
        let place = if self.nrows() <= FEW { Place::of(self.stored() / FEW) } else { Place::Pool };
        self.run_at(place, Control::default(), |x, _| work(x))
    }

    /// [Reads](Self::read) the rows for work that gives `width` values for each, and takes about as
    /// long as reading. Dense rows are checked, widened and used a band at a time, while in cache.
    /// Here alone, `f64` values may have any strides.
    pub fn map_rows(
        &self,
        width: usize,
        work: impl Fn(MatrixView<'_>) -> Result<Vec<f64>, Failure> + Sync,
    ) -> PyResult<Vec<f64>> {
        // A multiply-add of such a pass takes a small share of the time of a value in a fit.
        let place = Place::of(self.stored().saturating_mul(width) / 16);
        match self {
            Self::Dense(x) if x.is_c_contiguous() || !x.is_contiguous() => {
                in_bands(x, place, width, |band| {
                    let (n, d) = band.dim();
                    if band.strides()[0] == 1 && d > 1 {
                        return work(MatrixView::column_major(n, d, &by_rows(band.t()))?);
                    }
                    work(MatrixView::row_major(n, d, &by_rows(band))?)
                })
            }
            Self::Single(x) if x.is_c_contiguous() => in_bands(x, place, width, |band| {
                work(Matrix::widened(band.nrows(), band.ncols(), &by_rows(band))?.view())
            }),
            _ => self.run_at(place, Control::default(), |x, _| work(x)),
        }
    }
}

/// The values row after row, copied only if they lie otherwise.
fn by_rows<T: Copy>(x: ArrayView2<'_, T>) -> Cow<'_, [T]> {
    let gather = || {
        let mut values = Vec::with_capacity(x.len());
        for row in x.rows() {
            match row.to_slice() {
                Some(row) => values.extend_from_slice(row),
                None => values.extend(row),
            }
        }
        Cow::Owned(values)
    };
    x.to_slice().map_or_else(gather, Cow::Borrowed)
}

fn in_bands<T: numpy::Element + Sync>(
    x: &PyReadonlyArray2<'_, T>,
    place: Place,
    width: usize,
    work: impl Fn(ArrayView2<'_, T>) -> Result<Vec<f64>, Failure> + Sync,
) -> PyResult<Vec<f64>> {
    /// A band has about so many values, and rows enough for a matrix product.
    const VALUES: usize = 1 << 14;
    let (n, d, rows) = (x.shape()[0], x.shape()[1], x.as_array());
    let height = (VALUES / d.max(1)).max(if width > 1 { 256 } else { 4 });
    place.run(x.py(), Control::default(), |_| {
        if n <= height {
            return work(rows);
        }
        let mut all = zeroed(n * width);
        let bands = all.par_chunks_mut(height * width).enumerate();
        let fault = bands.find_map_first(|(band, results)| {
            let (first, count) = (band * height, results.len() / width);
            let own = work(rows.slice_axis(Axis(0), (first..first + count).into()));
            own.map(|own| results.copy_from_slice(&own)).err().map(|fault| (first, fault))
        });
        match fault {
            None => Ok(all),
            Some((first, Failure::Matrix(Error::NotFinite { row, column, value }))) => {
                Err(Error::NotFinite { row: first + row, column, value }.into())
            }
            Some((_, fault)) => Err(fault),
        }
    })
}

/// Raises a `MemoryError` where allocating so many values would end the process.
pub fn expect_room(values: usize, what: &str) -> PyResult<()> {
    let refuse = |_| PyMemoryError::new_err(format!("there is no room for {what}"));
    Vec::<f64>::new().try_reserve_exact(values).map_err(refuse)
}

/// A dense matrix that becomes a NumPy array, without a copy.
pub struct Dense(pub Matrix);

impl<'py> IntoPyObject<'py> for Dense {
    type Target = PyArray2<f64>;
    type Output = Bound<'py, Self::Target>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        let shape = [self.0.nrows(), self.0.ncols()];
        PyArray1::from_vec(py, self.0.into_values()).reshape(shape)
    }
}

/// A vector that becomes a NumPy array, without a copy.
pub struct Flat<T = f64>(pub Vec<T>);

impl<'py, T: numpy::Element> IntoPyObject<'py> for Flat<T> {
    type Target = PyArray1<T>;
    type Output = Bound<'py, Self::Target>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        Ok(PyArray1::from_vec(py, self.0))
    }
}

/// Numbers, a column of them for each target, or positions in a list of classes.
#[derive(IntoPyObject)]
pub enum Predicted {
    Values(Flat),
    Several(Dense),
    Classes(Flat<usize>),
}

impl TryFrom<dualfit::Predicted> for Predicted {
    type Error = Failure;

    fn try_from(predicted: dualfit::Predicted) -> Result<Self, Failure> {
        match predicted {
            dualfit::Predicted::Values(values) => Ok(Self::Values(Flat(values))),
            dualfit::Predicted::Several(values) => Ok(Self::Several(Dense(values))),
            dualfit::Predicted::Classes(classes) => Ok(Self::Classes(Flat(classes))),
            _ => Err(Failure::NoOutput { what: "predictions that fit an array", remedy: "" }),
        }
    }
}

pub fn optional<'a>(vector: &'a Option<Vector<'_>>) -> PyResult<Option<&'a [f64]>> {
    Ok(vector.as_ref().map(|vector| vector.as_slice()).transpose()?)
}
