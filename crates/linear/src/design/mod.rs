//! The one view of the data: the matrix [1 X] with row weights.
//!
//! Column 0 is the intercept's. A point holds a value for each column and output, column after
//! column, so its first values are the intercepts.

mod gram;
mod kernels;
mod passes;
mod precise;

use std::borrow::Cow;
use std::sync::OnceLock;

use dualfit_matrix::compensated::{self, Sum};
use dualfit_matrix::{Mat, Matrix, MatrixView, Monitor, Row, RowMatrix, Storage, StoredColumns};
use dualfit_matrix::{Targets, vector};

pub(crate) use gram::Summed;
pub(crate) use passes::sum_error;

use crate::{Error, Solution};

/// The error that a column's values may carry, as a share of their size: a few roundings.
const STORAGE_NOISE: f64 = 4.0 * f64::EPSILON;
/// The error that orthogonalising a column, or printing it to 15 digits, may add.
const ARITHMETIC_NOISE: f64 = 1e-13;

/// Training rows, prepared once for any number of losses, targets and penalties.
///
/// Rows of weight 0 are left out, and so are the empty columns of a very wide sparse matrix. A
/// column that stays near one value, such as a timestamp, has that value subtracted, which is exact.
#[derive(Debug)]
pub struct Design<'a> {
    /// The rows of X, or its columns if it is dense and lies that way in memory.
    lines: RowMatrix<'a>,
    by_columns: bool,
    /// X the other way round, once something has asked for it.
    transposed: OnceLock<Matrix>,
    pub(crate) weights: Vec<f64>,
    pub(crate) total: f64,
    pub(crate) intercept: bool,
    /// The relative error in the entries of X.
    pub(crate) feature_error: f64,
    /// The shape of the caller's matrix, and which of its rows and columns these are.
    given: (usize, usize),
    pub(crate) given_values: usize,
    present: Option<Vec<usize>>,
    stored: Option<StoredColumns>,
    /// The features from which a constant was taken, rising, and that constant.
    shifts: Vec<(usize, f64)>,
    lengths: OnceLock<Vec<f64>>,
    row_gram: OnceLock<Result<Mat<f64>, dualfit_matrix::Error>>,
}

impl<'a> Design<'a> {
    /// The rows of `x`, which weigh 1 unless there are `weights`.
    pub fn new(x: MatrixView<'a>, weights: Option<&[f64]>, intercept: bool) -> Result<Self, Error> {
        Self::covering(x, weights, intercept, [])
    }

    /// The same for a problem in which the `used` columns matter even if they are empty: those
    /// that have a bound, or a coefficient in a model to be certified.
    pub fn covering(
        x: MatrixView<'a>,
        weights: Option<&[f64]>,
        intercept: bool,
        used: impl IntoIterator<Item = usize>,
    ) -> Result<Self, Error> {
        /// The vectors with a value for each column that a solver holds at once.
        const VECTORS: usize = 16;
        let given = (x.nrows(), x.ncols());
        Targets { values: &vec![(); given.0], weights }.check(given.0)?;
        let mut stored = StoredColumns::of(x);
        if let Some(columns) = stored.as_ref().map(StoredColumns::columns)
            && used.into_iter().any(|j| columns.binary_search(&(j as u32)).is_err())
        {
            let monitor = dualfit_opt_core::Control::default().monitor();
            monitor.reserve("work on every column", VECTORS.saturating_mul(given.1))?;
            stored = None;
        }
        let present = weights.filter(|weights| weights.contains(&0.0)).map(vector::support);
        let by_columns =
            x.ncols() > 0 && x.as_row_major().is_none() && x.transpose().as_row_major().is_some();
        let lines = match &stored {
            Some(stored) => stored.select(x)?,
            None if by_columns => x.transpose().by_rows(),
            None => x.by_rows(),
        };
        let mut design = Self {
            by_columns,
            given,
            given_values: x.stored(),
            present,
            stored,
            ..Self::of(lines, Vec::new(), intercept)
        };
        design.weights = weights.map_or_else(|| vec![1.0; given.0], |s| design.gather(s).into());
        design.total = weights.map_or(given.0 as f64, |s| compensated::sum(s.iter().copied()));
        if !design.total.is_finite() {
            return Err(Error::Overflow);
        }
        if let Some(present) = &design.present {
            design.store(design.view().by_rows().select_rows(present));
        }
        design.repack();
        if intercept {
            design.shift_far_columns()?;
        }
        Ok(design)
    }

    /// Rows that need no preparation.
    pub(crate) fn of(lines: RowMatrix<'a>, weights: Vec<f64>, intercept: bool) -> Self {
        Self {
            given: (lines.nrows(), lines.ncols()),
            given_values: lines.values().len(),
            total: vector::sum(&weights),
            lines,
            by_columns: false,
            transposed: OnceLock::new(),
            weights,
            intercept,
            feature_error: 0.0,
            present: None,
            stored: None,
            shifts: Vec::new(),
            lengths: OnceLock::new(),
            row_gram: OnceLock::new(),
        }
    }

    /// Some of the rows.
    pub(crate) fn subset(&self, rows: &[usize]) -> Design<'static> {
        Design::of(
            self.rows().select_rows(rows),
            vector::gather(&self.weights, rows),
            self.intercept,
        )
    }

    /// Declares a relative error in the entries of X, which certificates then allow for.
    pub fn inexact(self, feature_error: f64) -> Self {
        Self { feature_error: self.feature_error + feature_error, ..self }
    }

    /// The weights that are positive.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// The sum of the weights.
    pub fn total_weight(&self) -> f64 {
        self.total
    }

    /// The number of rows of positive weight, and of the features that are solved for.
    pub fn shape(&self) -> (usize, usize) {
        (self.view().nrows(), self.view().ncols())
    }

    /// The entries that the rows of positive weight have in a vector with one for each given row.
    pub fn gather<'v, T: Copy>(&self, values: &'v [T]) -> Cow<'v, [T]> {
        self.present.as_ref().map_or(values.into(), |rows| vector::gather(values, rows).into())
    }

    /// The reverse, with 0 for the other rows.
    pub fn scatter(&self, values: Vec<f64>) -> Vec<f64> {
        let Some(rows) = &self.present else { return values };
        let mut all = vec![0.0; self.given.0];
        rows.iter().zip(values).for_each(|(&i, value)| all[i] = value);
        all
    }

    pub(crate) fn given_shape(&self) -> (usize, usize) {
        self.given
    }

    pub(crate) fn given_row(&self, i: usize) -> usize {
        self.present.as_ref().map_or(i, |rows| rows[i])
    }

    pub(crate) fn given_feature(&self, j: usize) -> usize {
        self.stored.as_ref().map_or(j, |stored| stored.columns()[j] as usize)
    }

    /// The feature that a given column is, unless it is left out.
    pub(crate) fn feature(&self, given: usize) -> Option<usize> {
        self.stored
            .as_ref()
            .map_or(Some(given), |s| s.columns().binary_search(&(given as u32)).ok())
    }

    /// X, without the ones.
    pub(crate) fn view(&self) -> MatrixView<'_> {
        if self.by_columns { self.lines.view().transpose() } else { self.lines.view() }
    }

    pub(crate) fn rows(&self) -> &RowMatrix<'_> {
        self.lying(false)
    }

    /// The columns of X, one in each row.
    pub(crate) fn features(&self) -> &RowMatrix<'_> {
        self.lying(true)
    }

    /// Calls `visit` with the column in [1 X] and the value of each of row i's features that is not 0.
    pub(crate) fn for_each_in_row(&self, i: usize, mut visit: impl FnMut(usize, f64)) {
        let mut own = |(j, x): (usize, f64)| {
            if x != 0.0 {
                visit(j + 1, x)
            }
        };
        match self.by_columns {
            true => self.lines.rows().map(|column| column.values()[i]).enumerate().for_each(own),
            false => self.lines.row(i).iter().for_each(&mut own),
        }
    }

    fn lying(&self, by_columns: bool) -> &RowMatrix<'_> {
        let transposed = || self.lines.view().transpose().to_matrix();
        if by_columns == self.by_columns {
            &self.lines
        } else {
            cached(&self.transposed, transposed)
        }
    }

    /// The constant that was taken from a column of [1 X].
    pub(crate) fn shift(&self, column: usize) -> f64 {
        let place = self.shifts.binary_search_by_key(&column, |&(j, _)| j + 1);
        place.map_or(0.0, |place| self.shifts[place].1)
    }

    /// The norm of each column of [1 X], without weights. Its rounding follows that.
    pub(crate) fn lengths(&self) -> &[f64] {
        cached::<Vec<f64>>(&self.lengths, || {
            let mut lengths =
                Vec::from_iter(self.pull_back_squares(None, 1).iter().map(|s| s.sqrt()));
            for &(j, shift) in self.shifts.iter().filter(|_| self.feature_error > 0.0) {
                lengths[j + 1] += shift.abs() * lengths[0];
            }
            lengths
        })
    }

    /// The norm of a change to a column that rounding alone could have made, given its `length` and
    /// that of the ones. It scales with the column, so whatever it decides is independent of units.
    pub(crate) fn noise(&self, column: usize, length: f64, ones: f64) -> f64 {
        ARITHMETIC_NOISE * length + STORAGE_NOISE * self.shift(column).abs() * ones
    }

    /// Refuses to spread `vectors` over the empty columns if they would not fit.
    pub(crate) fn reserve(&self, vectors: usize, monitor: &Monitor) -> Result<(), Error> {
        let values = if self.stored.is_some() { vectors.saturating_mul(self.given.1) } else { 0 };
        Ok(monitor.reserve("a coefficient for every column", values)?)
    }

    /// The point of functions that are laid out as a [`Solution`]'s, and what rounding took from
    /// each of its intercepts.
    pub(crate) fn point(&self, coefficients: &[f64], intercepts: &[f64]) -> (Vec<f64>, Vec<f64>) {
        let (k, mut point) = (intercepts.len(), intercepts.to_vec());
        for j in (0..self.shape().1).map(|j| self.given_feature(j)) {
            point.extend((0..k).map(|output| coefficients[output * self.given.1 + j]));
        }
        let rest = self.move_intercepts(&mut point, &[], 1.0);
        (point, rest)
    }

    /// The functions of a point, on the columns as given.
    pub(crate) fn solution(&self, point: &[f64], rest: &[f64]) -> Result<Solution, Error> {
        let (k, mut point) = (point.len() / (self.shape().1 + 1), point.to_vec());
        self.move_intercepts(&mut point, rest, -1.0);
        let mut coefficients = Vec::new();
        for output in 0..k {
            let own = Vec::from_iter(point[output..].iter().step_by(k).skip(1).copied());
            let own = match &self.stored {
                Some(stored) => stored.scatter(&own, &Monitor::default())?,
                None => own,
            };
            if output == 0 { coefficients = own } else { coefficients.extend(own) }
        }
        Ok(Solution { coefficients, intercepts: point[..k].to_vec(), ..Solution::default() })
    }

    /// The point of the model that a point becomes, whose intercepts are rounded on the given
    /// columns, and the digits that those have beyond `f64` on the shifted ones.
    pub(crate) fn rounded(&self, mut point: Vec<f64>, rest: &[f64]) -> (Vec<f64>, Vec<f64>) {
        self.move_intercepts(&mut point, rest, -1.0);
        let rest = self.move_intercepts(&mut point, &[], 1.0);
        (point, rest)
    }

    /// Turns intercepts for the given columns into those for the shifted ones, or with a `sign` of
    /// −1 the reverse. Their digits beyond `f64` come as `rest`, and are returned.
    pub(crate) fn move_intercepts(&self, point: &mut [f64], rest: &[f64], sign: f64) -> Vec<f64> {
        let k = point.len() / (self.shape().1 + 1);
        let moved = |output: usize| {
            let mut sum =
                Sum { high: point[output], low: rest.get(output).copied().unwrap_or(0.0) };
            for &(j, shift) in &self.shifts {
                sum.add_product(sign * shift, point[(j + 1) * k + output]);
            }
            point[output] = sum.value();
            sum.add(-point[output]);
            sum.value()
        };
        let rest = Vec::from_iter((0..k).map(moved));
        if rest.iter().all(|&low| low == 0.0) { Vec::new() } else { rest }
    }

    fn store(&mut self, rows: Matrix) {
        (self.lines, self.by_columns) = (rows, false);
    }

    /// Stores X in the way that makes passes over it fastest.
    fn repack(&mut self) {
        /// Lines enough to tell the density.
        const SAMPLE: usize = 64;
        /// With a greater share of nonzeros dense rows are faster, and at most twice the size.
        const DENSE: f64 = 1.0 / 3.0;
        /// With a smaller share sparse rows repay their copy.
        const SPARSE: f64 = 1.0 / 8.0;
        let sample = self.lines.rows().step_by(self.lines.nrows() / SAMPLE + 1).map(Row::values);
        let sampled = sample.clone().flatten().filter(|&&value| value != 0.0).count() as f64;
        let cells = |lines: usize| lines as f64 * self.lines.ncols() as f64;
        let (sample_cells, all_cells) = (cells(sample.len()), cells(self.lines.nrows()));
        drop(sample);
        if !self.lines.is_sparse() && sampled < SPARSE * sample_cells {
            let sparse = self.lines.to_sparse();
            self.store(if self.by_columns {
                sparse.view().transpose().to_matrix()
            } else {
                sparse
            });
        } else if self.lines.is_sparse() && self.lines.values().len() as f64 > DENSE * all_cells {
            self.store(self.lines.to_dense());
        }
    }

    /// Subtracts its first value from each column that stays near it, whose spread would be lost
    /// beside the intercept. That is exact, and fills in no zeros. A row that outweighs all the others
    /// would hide them likewise, so it is subtracted whole, which rounds each entry once.
    fn shift_far_columns(&mut self) -> Result<(), Error> {
        /// A column that varies by more than this share of its value costs two digits at most.
        const NEAR: f64 = 1.0 / 16.0;
        /// A row outweighs the others if they have less than this share of the weight.
        const OUTWEIGHED: f64 = 1e-8;
        /// The most entries that are filled in for that.
        const FILLED: usize = 1 << 24;
        let (x, (n, d), heaviest) = (self.view(), self.shape(), vector::norm_max(&self.weights));
        if n > 1
            && self.total - heaviest < OUTWEIGHED * heaviest
            && (!x.is_sparse() || n * d <= FILLED)
        {
            let x = x.by_rows().to_dense();
            let origin = x.row(vector::argmax(&self.weights)).values();
            (self.shifts, self.feature_error) =
                (origin.iter().copied().enumerate().collect(), f64::EPSILON);
            self.store(x.map(|j, value| value - origin[j])?);
            return Ok(());
        }
        let entry = |i: usize, j: usize| match x.storage() {
            Storage::Dense(x) => x[(i, j)],
            Storage::Csr(x) | Storage::Csc(x) => {
                let (indices, values) = x.slice(i);
                indices.binary_search(&(j as u32)).map_or(0.0, |place| values[place])
            }
        };
        let mut far: Vec<(usize, f64)> = match self.by_columns {
            true => (0..d).map(|j| (j, entry(0, j))).collect(),
            false => self.lines.row(0).iter().collect(),
        };
        for i in 0..n {
            far.retain(|&(j, first)| (entry(i, j) - first).abs() < NEAR * first.abs());
            if far.is_empty() {
                return Ok(());
            }
        }
        let mut shifts = vec![0.0; d];
        far.iter().for_each(|&(j, first)| shifts[j] = first);
        self.store(x.by_rows().map(|j, value| value - shifts[j])?);
        self.shifts = far;
        Ok(())
    }
}

/// The value of a cell, which is made outside its lock: a thread that waits for parallel work may
/// take up a job that needs the same cell.
pub(crate) fn cached<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let value = make();
        cell.get_or_init(|| value)
    })
}
