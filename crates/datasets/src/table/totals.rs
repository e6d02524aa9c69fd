//! The rows of totals and averages that a spreadsheet has below its data.

use super::{Column, Kind, Table};

impl Table {
    /// Removes the last rows if a cell calls each a total or an average, and a column bears it out.
    pub(super) fn drop_totals(&mut self) {
        /// A total and an average.
        const MOST: usize = 2;
        let n = self.nrows();
        let sums_up = |body: usize, row: usize| {
            self.columns.iter().any(|column| has_caption(column, body, row))
                && self.columns.iter().any(|column| agrees(column, body, row))
        };
        let mut bodies = n.saturating_sub(MOST).max(2)..n;
        if let Some(body) = bodies.find(|&body| (body..n).all(|row| sums_up(body, row))) {
            self.columns.iter_mut().for_each(|column| column.cells.resize(body));
            self.totals = (body..n).map(|row| self.line(row)).collect();
            self.lines.truncate(body);
        }
    }
}

/// Whether the cell in `row` names a summary, and is not among the first `body` cells.
fn has_caption(column: &Column, body: usize, row: usize) -> bool {
    let cell = column.cells[row];
    let text = column.text(cell).to_lowercase();
    let starts = ["sum", "average", "avg", "mean"].iter().any(|word| text.starts_with(word));
    (starts || text.contains("total")) && !column.cells[..body].contains(&cell)
}

/// Whether the cell in `row` is the sum or the mean of the first `body` cells.
fn agrees(column: &Column, body: usize, row: usize) -> bool {
    /// A spreadsheet adds its values before it rounds them for the file.
    const ROUNDING: f64 = 1e-3;
    let number = |&cell| column.value(cell, Kind::Number);
    let terms = || column.cells[..body].iter().filter_map(number);
    let sum: f64 = terms().sum();
    let is = |exact: f64| {
        number(&column.cells[row]).is_some_and(|x| (x - exact).abs() < ROUNDING * exact.abs())
    };
    let varies = terms().zip(terms().skip(1)).any(|(a, b)| a != b);
    (terms().filter(|&term| term != 0.0).count() > 1 && is(sum))
        || (varies && is(sum / terms().count() as f64))
}
