//! Columns that say when each row happened.

use super::{Kind, Table};
use crate::Error;

impl Table {
    /// A column's dates, clock times or numbers, as numbers that rise with them. Every row must
    /// have one.
    pub fn moments(&self, column: usize) -> Result<Vec<f64>, Error> {
        match self.cells(column)?.kind() {
            kind @ (Kind::Date(_) | Kind::Clock(_)) => self.values(column, kind),
            _ => self.numbers(column),
        }
    }

    /// The rows that have a date in a column of dates, each with a number that rises with it. Any
    /// other column has none.
    pub fn dates(&self, column: usize) -> Vec<(usize, f64)> {
        let Some(column) = self.columns.get(column) else { return Vec::new() };
        let kind @ Kind::Date(_) = column.kind() else { return Vec::new() };
        let dated = |(row, &cell)| Some((row, column.value(cell, kind)?));
        column.cells.iter().enumerate().filter_map(dated).collect()
    }
}
