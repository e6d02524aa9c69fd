//! The work on a stretch of text that needs no other: splitting it, and reading its numbers.

use std::ops::Range;

use crate::table::column::{Builder, Cell};
use crate::table::dialect::{Layout, Mark, Sign, caption, summary};
use crate::table::field::{Decimal, short_number, trailing_zeros};
use crate::table::records::{Field, Records};
use crate::{Fault, Note};

/// What becomes of the rows in which no cell has a value.
#[derive(Clone, Copy, PartialEq)]
pub enum EmptyRows {
    Skip,
    /// `,,` and `""` are rows, and a blank line is none.
    Keep,
    /// So is a blank line above any row, since that is how one column writes an empty cell.
    KeepLines,
}

#[derive(Default)]
pub struct Block {
    pub records: Records,
    /// Whether the file ends with it.
    pub last: bool,
    /// What is wrong after its rows, and on which of its lines.
    pub fault: Option<(u32, Fault)>,
    pub footer: Option<Note>,
    /// Whether a number in it may settle a decimal mark that is open.
    pub shows_mark: bool,
    /// The file's line on which it starts.
    pub line: u64,
    /// Column after column; none if the rows are mostly short.
    cells: Vec<Cell>,
    zeros: Vec<u8>,
}

impl Block {
    pub fn parse(&mut self, layout: &Layout, empty: EmptyRows) {
        /// Padding short rows may take this many cells for each byte of text.
        const PADDING: usize = 4;
        self.split(layout, empty);
        let (rows, width) = (self.records.len(), layout.outline.width);
        let cells = Some(rows * width).filter(|&cells| cells <= PADDING * self.records.text.len());
        self.cells.resize(cells.unwrap_or(0), Cell::MISSING);
        self.zeros.resize(self.cells.len(), 0);
        self.shows_mark = cells.is_none();
        let columns = self.cells.chunks_mut(rows.max(1)).zip(self.zeros.chunks_mut(rows.max(1)));
        for (j, (cells, zeros)) in columns.enumerate() {
            let decimal = layout.mark.decimal();
            let open = matches!(layout.mark, Mark::Open(_));
            let mark = (!open).then_some(decimal.byte());
            for ((cell, zeros), field) in cells.iter_mut().zip(zeros).zip(self.records.column(j)) {
                (*cell, *zeros) = match short_number(field.window(), field.len(), mark) {
                    Some((number, zeros)) => (Cell::of(number), zeros),
                    None if open
                        && field.bytes().iter().any(|byte| matches!(byte, b'.' | b',')) =>
                    {
                        self.shows_mark = self.shows_mark
                            || (layout.numeric[j] && Sign::of(field.trimmed().bytes()).is_some());
                        (Cell::UNREAD, 0)
                    }
                    None => long_number(field, decimal),
                };
            }
        }
    }

    fn split(&mut self, layout: &Layout, empty: EmptyRows) {
        let Self { records, last, fault, footer, .. } = self;
        let split = records.split(layout.syntax, *last);
        *fault = split.err().map(|fault| (records.end.line, fault));
        *footer = None;
        if *last && fault.is_none() {
            if let Some(start) = layout.outline.footer(records) {
                let notes = records.iter().skip(start).filter(|row| !row.is_empty());
                *footer =
                    summary(notes.map(caption)).map(|(lines, first)| Note::Footer { lines, first });
                records.truncate(start);
            }
            let blank = records.iter().rev().take_while(|row| match footer {
                Some(_) => row.is_empty(),
                None => row.width() == 0,
            });
            records.truncate(records.len() - blank.count());
        }
        let ragged = records.iter().position(|row| layout.outline.is_ragged(row));
        if let Some(i) = ragged {
            let (row, delimiter) = (records.row(i), layout.syntax.delimiter.into());
            let (found, expected) = (row.width(), layout.outline.width);
            *fault = Some((row.start.line, Fault::Ragged { found, expected, delimiter }));
            records.truncate(i);
        }
        match empty {
            EmptyRows::Skip => records.retain(|row| !row.is_empty()),
            EmptyRows::Keep => records.retain(|row| row.width() > 0),
            EmptyRows::KeepLines => {}
        }
    }

    /// Appends some rows of column `j`. An error is the row of a field that is not UTF-8.
    #[inline]
    pub fn append(
        &self,
        rows: Range<usize>,
        j: usize,
        decimal: Decimal,
        builder: &mut Builder,
    ) -> Result<(), usize> {
        let field = |i: usize| self.records.row(i).raw(j);
        if self.cells.is_empty() {
            let mut push = |i| builder.push(field(i).trimmed().bytes(), decimal).or(Err(i));
            return rows.into_iter().try_for_each(&mut push);
        }
        let (first, top) = (rows.start, j * self.records.len());
        let part = top + rows.start..top + rows.end;
        let (cells, zeros) = (&self.cells[part.clone()], &self.zeros[part]);
        builder.extend(cells, zeros, |i| field(first + i), decimal).map_err(|i| first + i)
    }
}

/// The cell and the zeros of a field that is no short number. Words stay unread.
#[inline]
fn long_number(field: Field, decimal: Decimal) -> (Cell, u8) {
    let field = field.bytes().trim_ascii();
    let number = match field.first() {
        None => return (Cell::MISSING, 0),
        Some(b'+'..=b'9') => decimal.plain_number(field),
        Some(_) => None,
    };
    number.map_or((Cell::UNREAD, 0), |number| (Cell::of(number), trailing_zeros(field)))
}
