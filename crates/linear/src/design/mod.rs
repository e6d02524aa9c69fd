//! The one view of the data: the matrix [1 X] with row weights. Column 0 is the intercept's.

mod given;
mod gram;
mod kernels;
mod passes;
mod precise;

use std::sync::OnceLock;

use dualfit_matrix::{Mat, Matrix, MatrixView, Row, RowMatrix, Storage, StoredColumns, Targets};
use dualfit_matrix::{compensated, vector, zeroed};
use itertools::Either;

pub(crate) use given::{Given, Point};
pub(crate) use passes::{Back, sum_error};

use crate::{Control, Error};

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
    pub(crate) weights: Vec<f64>,
    pub(crate) total: f64,
    pub(crate) intercept: bool,
    /// The relative error in the entries of X.
    pub(crate) feature_error: f64,
    /// The error that any score may have beyond that.
    pub(crate) score_error: f64,
    pub(crate) given: Given,
    cache: Cache,
}

/// What is made once something asks for it.
#[derive(Debug, Default)]
struct Cache {
    transposed: OnceLock<Matrix>,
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
        Targets { values: &vec![(); x.nrows()], weights }.check(x.nrows())?;
        let present = weights.filter(|weights| weights.contains(&0.0)).map(vector::support);
        let mut given = Given { present, stored: StoredColumns::of(x), ..Given::of(x) };
        if given.stored.is_some() && used.into_iter().any(|j| given.feature(j).is_none()) {
            let monitor = Control::default().monitor();
            monitor.reserve("work on every column", VECTORS.saturating_mul(x.ncols()))?;
            given.stored = None;
        }
        let is_turned = x.as_row_major().is_none() && x.transpose().as_row_major().is_some();
        let by_columns = is_turned && x.ncols() > 0 && given.present.is_none();
        let lines = match &given.stored {
            Some(stored) => stored.select(x)?,
            None => if by_columns { x.transpose() } else { x }.by_rows(),
        };
        let lines = given.present.as_ref().map(|rows| lines.select_rows(rows)).unwrap_or(lines);
        let total = weights.map_or(x.nrows() as f64, |s| compensated::sum(s.iter().copied()));
        let ones = || zeroed(x.nrows()).into_iter().map(|_| 1.0).collect();
        let weights = weights.map_or_else(ones, |s| given.gather(s).into());
        let mut design = Self { by_columns, total, given, ..Self::of(lines, weights, intercept) };
        design.repack();
        if intercept {
            design.shift_far_columns()?;
        }
        if total.is_finite() { Ok(design) } else { Err(Error::Overflow) }
    }

    /// Rows that need no preparation.
    pub(crate) fn of(lines: RowMatrix<'a>, weights: Vec<f64>, intercept: bool) -> Self {
        let (given, cache) = (Given::of(lines.view()), Cache::default());
        let (total, by_columns) = (vector::sum(&weights), false);
        let (feature_error, score_error) = (0.0, 0.0);
        Self {
            lines,
            by_columns,
            weights,
            total,
            intercept,
            feature_error,
            score_error,
            given,
            cache,
        }
    }

    /// The same rows with only some rising features, which stand for the same given columns.
    pub(crate) fn narrowed(&self, features: &[usize]) -> Result<Design<'static>, Error> {
        let (n, columns) = (self.weights.len(), Vec::from_iter(features.iter().map(|j| j + 1)));
        let lines = if self.lines.is_sparse() {
            self.features().select_rows(features).view().transpose().to_matrix()
        } else {
            let mut values = vec![0.0; n * columns.len()];
            self.select(&columns).write(&Vec::from_iter(0..n), columns.len(), &mut values);
            Matrix::dense(n, columns.len(), values)?
        };
        let stored = features.iter().map(|&j| self.given.column(j) as u32).collect();
        let stored = Some(StoredColumns::new(self.given.columns, stored)?);
        let shifts = columns.iter().map(|&j| self.given.shift(j)).enumerate();
        let shifts = shifts.filter(|&(_, shift)| shift != 0.0).collect();
        let given = Given { present: self.given.present.clone(), stored, shifts, ..self.given };
        let own = Design::of(lines, self.weights.clone(), self.intercept);
        Ok(Design { given, total: self.total, ..own }.inexact(self.feature_error))
    }

    /// Declares a relative error in the entries of X, which certificates then allow for.
    pub fn inexact(self, feature_error: f64) -> Self {
        Self { feature_error: self.feature_error + feature_error, ..self }
    }

    /// Declares that each score stands for one that may differ by so much, which
    /// [`Problem::audit`](crate::Problem::audit) then allows for.
    pub fn scores_within(self, score_error: f64) -> Self {
        Self { score_error, ..self }
    }

    /// The weights that are positive. Whatever else has a value for each row has it for these.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// The sum of the weights.
    pub fn total_weight(&self) -> f64 {
        self.total
    }

    /// The values of each given row from those of each of those rows, with 0 for the rest.
    pub fn scatter(&self, values: Vec<f64>) -> Vec<f64> {
        let Some(rows) = &self.given.present else { return values };
        let k = values.len() / rows.len();
        let mut all = vec![0.0; k * self.given.rows];
        rows.iter()
            .zip(values.chunks(k.max(1)))
            .for_each(|(i, own)| all[i * k..][..k].copy_from_slice(own));
        all
    }

    /// The number of rows of positive weight, and of the features that are solved for.
    pub(crate) fn shape(&self) -> (usize, usize) {
        (self.weights.len(), self.given.features())
    }

    /// X, without the ones.
    pub(crate) fn view(&self) -> MatrixView<'_> {
        if self.by_columns { self.lines.view().transpose() } else { self.lines.view() }
    }

    pub(crate) fn rows(&self) -> &RowMatrix<'_> {
        if self.by_columns { self.transposed() } else { &self.lines }
    }

    /// The columns of X, one in each row.
    pub(crate) fn features(&self) -> &RowMatrix<'_> {
        if self.by_columns { &self.lines } else { self.transposed() }
    }

    fn transposed(&self) -> &Matrix {
        cached(&self.cache.transposed, || self.lines.view().transpose().to_matrix())
    }

    /// The column in [1 X] and the value of each of row i's features that is not 0.
    pub(crate) fn entries(&self, i: usize) -> impl Iterator<Item = (usize, f64)> {
        let entries = match self.by_columns {
            true => Either::Left(self.lines.rows().map(move |x| x.values()[i]).enumerate()),
            false => Either::Right(self.lines.row(i).iter()),
        };
        entries.filter(|&(_, x)| x != 0.0).map(|(j, x)| (j + 1, x))
    }

    /// Whether some variable can move row i's score.
    pub(crate) fn moves(&self, i: usize) -> bool {
        self.intercept || self.entries(i).next().is_some()
    }

    /// The norm of each column of [1 X], without weights. Its rounding follows that.
    pub(crate) fn lengths(&self) -> &[f64] {
        cached::<Vec<f64>>(&self.cache.lengths, || {
            let squares = self.pass((&[], 1), Back::Squares, &mut [], |_, z, _| z.fill(1.0));
            let mut lengths = Vec::from_iter(squares.iter().map(|square| square.sqrt()));
            for &(j, shift) in self.given.shifts.iter().filter(|_| self.feature_error > 0.0) {
                lengths[j + 1] += shift.abs() * lengths[0];
            }
            lengths
        })
    }

    /// The norm of a change to a column that rounding alone could have made, given its `length` and
    /// that of the ones. It scales with the column, so whatever it decides is independent of units.
    pub(crate) fn noise(&self, column: usize, length: f64, ones: f64) -> f64 {
        ARITHMETIC_NOISE * length + STORAGE_NOISE * self.given.shift(column).abs() * ones
    }

    /// Stores X in the way that makes passes over it fastest.
    fn repack(&mut self) {
        /// With a greater share of nonzeros dense rows are faster, and at most twice the size.
        const DENSE: f64 = 1.0 / 3.0;
        /// With a smaller share sparse rows repay their copy.
        const SPARSE: f64 = 1.0 / 8.0;
        let (lines, cells) = (&self.lines, |count: usize| count as f64 * self.lines.ncols() as f64);
        let some = || sample(lines).map(Row::values);
        let sampled = some().flatten().filter(|&&value| value != 0.0).count() as f64;
        if !lines.is_sparse() && sampled < SPARSE * cells(some().len()) {
            let x = lines.to_sparse();
            self.lines = if self.by_columns { x.view().transpose().to_matrix() } else { x };
            self.by_columns = false;
        } else if lines.is_sparse() && lines.values().len() as f64 > DENSE * cells(lines.nrows()) {
            self.lines = lines.to_dense();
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
        let has_room = !x.is_sparse() || n * d <= FILLED;
        let is_outweighed = n > 1 && self.total - heaviest < OUTWEIGHED * heaviest && has_room;
        let origin = if is_outweighed { vector::argmax(&self.weights) } else { 0 };
        let mut far = Vec::from_iter(self.entries(origin).map(|(column, x)| (column - 1, x)));
        let entry = |i: usize, j: usize| match x.storage() {
            Storage::Dense(x) => x[(i, j)],
            Storage::Csr(x) | Storage::Csc(x) => {
                let (indices, values) = x.slice(i);
                indices.binary_search(&(j as u32)).map_or(0.0, |place| values[place])
            }
        };
        for i in 0..n {
            far.retain(|&(j, c)| is_outweighed || (entry(i, j) - c).abs() < NEAR * c.abs());
            if far.is_empty() {
                return Ok(());
            }
        }
        let (mut shifts, rows) = (vec![0.0; d], x.by_rows());
        far.iter().for_each(|&(j, shift)| shifts[j] = shift);
        let rows = if is_outweighed { rows.to_dense() } else { rows };
        (self.lines, self.by_columns) = (rows.map(|j, value| value - shifts[j])?, false);
        (self.given.shifts, self.feature_error) = (far, f64::EPSILON * f64::from(is_outweighed));
        Ok(())
    }
}

/// Some rows, spread evenly, that are enough to tell what a row is like.
pub(crate) fn sample<'x>(x: &'x RowMatrix<'_>) -> impl ExactSizeIterator<Item = Row<'x>> {
    const ROWS: usize = 64;
    (0..x.nrows()).step_by(x.nrows() / ROWS + 1).map(|i| x.row(i))
}

/// The value of a cell, which is made outside its lock: a thread that waits for parallel work may
/// take up a job that needs the same cell.
pub(crate) fn cached<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let value = make();
        cell.get_or_init(|| value)
    })
}
