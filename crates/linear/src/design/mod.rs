//! The one view of the data: the matrix [1 X] with row weights. Column 0 is the intercept's.

mod given;
mod gram;
mod kernels;
mod passes;
mod precise;
mod prepare;
mod scores;

use std::sync::OnceLock;

use dualfit_matrix::{Mat, Matrix, MatrixView, Row, RowMatrix, StoredColumns, Targets};
use dualfit_matrix::{compensated, vector, zeroed};
use itertools::Either;

pub(crate) use given::{Given, Point};
pub(crate) use passes::{Back, sum_error};
pub(crate) use prepare::NEAR;
pub use scores::{scores, values};

use crate::cluster::{Remote, Survey};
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
    /// The rows, if they lie on a cluster. There are then none here, and no weights.
    pub(crate) remote: Option<Remote<'a>>,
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
        let mut given = Given { stored: StoredColumns::of(x), ..Given::of(x) };
        if given.stored.is_some() && used.into_iter().any(|j| given.feature(j).is_none()) {
            given.reserve_every_column(&Control::default().monitor())?;
            given.stored = None;
        }
        let mut design = Self::unprepared(x, weights, intercept, given)?;
        design.repack();
        if intercept {
            design.shift_far_columns()?;
        }
        Ok(design)
    }

    /// The rows of positive weight as they lie, on the columns that are `given`.
    pub(crate) fn unprepared(
        x: MatrixView<'a>,
        weights: Option<&[f64]>,
        intercept: bool,
        mut given: Given,
    ) -> Result<Self, Error> {
        Targets { values: &vec![(); x.nrows()], weights }.check(x.nrows())?;
        given.present = weights.filter(|weights| weights.contains(&0.0)).map(vector::support);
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
        let design = Self { by_columns, total, given, ..Self::of(lines, weights, intercept) };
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
            remote: None,
            cache,
        }
    }

    /// Rows that lie on a cluster.
    pub(crate) fn on(remote: Remote<'a>, intercept: bool) -> Result<Self, Error> {
        let Survey { rows, columns, values, total, is_sparse, .. } = remote.survey;
        let none = Matrix::dense(0, columns, Vec::new())?;
        let own = Self::of(if is_sparse { none.to_sparse() } else { none }, Vec::new(), intercept);
        let shifts = remote.shifts().to_vec();
        let given = Given { rows, columns, values, shifts, ..Given::default() };
        Ok(Self { total, given, remote: Some(remote), ..own })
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
        let rows = if self.remote.is_some() { self.given.rows } else { self.weights.len() };
        (rows, self.given.features())
    }

    /// The number of values that a pass reads.
    pub(crate) fn stored(&self) -> usize {
        if self.remote.is_some() { self.given.values } else { self.lines.values().len() }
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
            let squares = self.remote.as_ref().map_or_else(|| self.squares(), Remote::squares);
            let mut lengths = Vec::from_iter(squares.iter().map(|square| square.sqrt()));
            for &(j, shift) in self.given.shifts.iter().filter(|_| self.feature_error > 0.0) {
                lengths[j + 1] += shift.abs() * lengths[0];
            }
            lengths
        })
    }

    /// Their squares, over the rows that are here.
    pub(crate) fn squares(&self) -> Vec<f64> {
        self.pass((&[], 1), Back::Squares, &mut [], |_, z, _| z.fill(1.0))
    }

    /// The norm of a change to a column that rounding alone could have made, given its `length` and
    /// that of the ones. It scales with the column, so whatever it decides is independent of units.
    pub(crate) fn noise(&self, column: usize, length: f64, ones: f64) -> f64 {
        ARITHMETIC_NOISE * length + STORAGE_NOISE * self.given.shift(column).abs() * ones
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
