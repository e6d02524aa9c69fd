//! The way between the caller's rows and columns and those of a design.

use std::borrow::Cow;
use std::ops::Deref;

use dualfit_matrix::compensated::Sum;
use dualfit_matrix::{MatrixView, Monitor, StoredColumns, vector};
use serde::{Deserialize, Serialize};

use crate::{Result, Solution};

/// A value for each column of [1 X] and each output, column after column, so the intercepts lead.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Point {
    pub values: Vec<f64>,
    /// The intercepts' digits beyond `f64`. Empty means zeros.
    rest: Vec<f64>,
}

impl Point {
    pub fn intercept(&self, output: usize) -> Sum {
        Sum { high: self[output], low: self.rest.get(output).copied().unwrap_or(0.0) }
    }
}

impl From<Vec<f64>> for Point {
    fn from(values: Vec<f64>) -> Self {
        Self { values, rest: Vec::new() }
    }
}

impl Deref for Point {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        &self.values
    }
}

/// The size of the caller's matrix, and which of its rows and columns a design has.
#[derive(Debug, Default)]
pub(crate) struct Given {
    pub rows: usize,
    pub columns: usize,
    pub values: usize,
    pub(super) present: Option<Vec<usize>>,
    pub(super) stored: Option<StoredColumns>,
    /// The features from which a constant was taken, rising, and that constant.
    pub(super) shifts: Vec<(usize, f64)>,
}

impl Given {
    pub fn of(x: MatrixView<'_>) -> Self {
        Self { rows: x.nrows(), columns: x.ncols(), values: x.stored(), ..Self::default() }
    }

    pub fn features(&self) -> usize {
        self.stored.as_ref().map_or(self.columns, |stored| stored.columns().len())
    }

    pub fn row(&self, i: usize) -> usize {
        self.present.as_ref().map_or(i, |rows| rows[i])
    }

    pub fn column(&self, feature: usize) -> usize {
        self.stored.as_ref().map_or(feature, |stored| stored.columns()[feature] as usize)
    }

    /// The feature that a given column is, unless it is left out.
    pub fn feature(&self, column: usize) -> Option<usize> {
        let Some(stored) = &self.stored else { return Some(column) };
        stored.columns().binary_search(&(column as u32)).ok()
    }

    /// The entries that the design's rows have in a vector with one for each given row.
    pub fn gather<'v, T: Copy>(&self, values: &'v [T]) -> Cow<'v, [T]> {
        self.present.as_ref().map_or(values.into(), |rows| vector::gather(values, rows).into())
    }

    /// The constant that was taken from a column of [1 X].
    pub fn shift(&self, column: usize) -> f64 {
        let place = self.shifts.binary_search_by_key(&column, |&(j, _)| j + 1);
        place.map_or(0.0, |place| self.shifts[place].1)
    }

    /// Refuses to spread `vectors` over the empty columns if they would not fit.
    pub fn reserve(&self, vectors: usize, monitor: &Monitor) -> Result<()> {
        let values = if self.stored.is_some() { vectors.saturating_mul(self.columns) } else { 0 };
        Ok(monitor.reserve("a coefficient for every column", values)?)
    }

    /// Refuses to solve for all columns, empty or not, if a solver's vectors would not fit.
    pub fn reserve_every_column(&self, monitor: &Monitor) -> Result<()> {
        /// The vectors with a value for each column that a solver holds at once.
        const VECTORS: usize = 16;
        Ok(monitor.reserve("work on every column", VECTORS.saturating_mul(self.columns))?)
    }

    /// The point of functions that are laid out as a [`Solution`]'s.
    pub fn point(&self, coefficients: &[f64], intercepts: &[f64]) -> Point {
        let mut values = intercepts.to_vec();
        for j in (0..self.features()).map(|j| self.column(j)) {
            values.extend(coefficients[j..].iter().step_by(self.columns));
        }
        self.moved(values.into(), 1.0)
    }

    /// The functions of a point, on the columns as given.
    pub fn solution(&self, point: &Point) -> Result<Solution> {
        let intercepts = Vec::from_iter(self.intercepts(point, -1.0).map(Sum::value));
        let (k, unlimited) = (intercepts.len(), Monitor::default());
        let function = |output: usize| {
            let own = vector::column(&point[k..], output, k);
            self.stored.as_ref().map(|stored| stored.scatter(&own, &unlimited)).unwrap_or(Ok(own))
        };
        let mut coefficients = function(0)?;
        (1..k).try_for_each(|output| function(output).map(|own| coefficients.extend(own)))?;
        Ok(Solution { coefficients, intercepts, ..Solution::default() })
    }

    /// The point of the model that a point becomes, whose intercepts are rounded on the given columns.
    pub fn rounded(&self, point: Point) -> Point {
        self.moved(self.moved(point, -1.0).values.into(), 1.0)
    }

    /// The most that this rounding moves an intercept, twice over.
    pub fn grain(&self, point: &Point) -> f64 {
        f64::EPSILON * self.intercepts(point, -1.0).map(|b| b.value().abs()).fold(0.0, f64::max)
    }

    /// Turns intercepts for the given columns into those for the shifted ones, or with a `sign` of
    /// −1 the reverse.
    fn intercepts(&self, point: &Point, sign: f64) -> impl Iterator<Item = Sum> {
        let k = point.len() / (self.features() + 1);
        (0..k).map(move |output| {
            let mut sum = point.intercept(output);
            for &(j, shift) in &self.shifts {
                sum.add_product(sign * shift, point[(j + 1) * k + output]);
            }
            sum
        })
    }

    fn moved(&self, mut point: Point, sign: f64) -> Point {
        let (sums, mut rest) = (Vec::from_iter(self.intercepts(&point, sign)), Vec::new());
        for (b, mut sum) in point.values.iter_mut().zip(sums) {
            *b = sum.value();
            sum.add(-*b);
            rest.push(sum.value());
        }
        Point { rest: if vector::norm_max(&rest) == 0.0 { Vec::new() } else { rest }, ..point }
    }
}
