//! The row of totals that a spreadsheet has below its data.

use super::{Column, Kind, Table};

impl Table {
    /// Removes the last row if a cell calls it a total and a column adds up to it.
    pub(super) fn drop_totals(&mut self) {
        let totals = self.columns.iter().any(ends_in_caption) && self.columns.iter().any(adds_up);
        if totals && self.nrows() > 2 {
            self.columns.iter_mut().for_each(|column| column.cells.truncate(self.lines.len() - 1));
            self.totals = self.lines.pop();
        }
    }
}

fn ends_in_caption(column: &Column) -> bool {
    column.cells.split_last().is_some_and(|(last, above)| {
        let text = column.text(*last).to_lowercase();
        (text.contains("total") || text.starts_with("sum")) && !above.contains(last)
    })
}

fn adds_up(column: &Column) -> bool {
    /// A spreadsheet adds its values before it rounds them for the file.
    const ROUNDING: f64 = 1e-3;
    let number = |&cell| column.value(cell, Kind::Number);
    column.cells.split_last().is_some_and(|(last, above)| {
        let sum: f64 = above.iter().filter_map(number).sum();
        let terms = above.iter().filter_map(number).filter(|&term| term != 0.0).count();
        terms > 1 && number(last).is_some_and(|total| (total - sum).abs() < ROUNDING * sum.abs())
    })
}
