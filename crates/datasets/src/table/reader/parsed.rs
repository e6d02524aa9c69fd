//! A block's fields, column after column, read as far as they can be without the rows before them.

use std::ops::Range;

use dualfit_matrix::simd::arch;

use crate::table::column::{Builder, Cell, Key};
use crate::table::dialect::{Layout, Mark, Sign};
use crate::table::field::{Decimal, digits, trailing_zeros};
use crate::table::records::{Field, Records};

#[derive(Default)]
pub struct Parsed {
    /// There are none if the rows are mostly short.
    columns: Vec<Part>,
    cells: Vec<Cell>,
    zeros: Vec<u8>,
    keys: Vec<Key>,
    /// Whether a number may settle a decimal mark that is open.
    pub shows_mark: bool,
}

/// Where a column's rows start.
#[derive(Clone, Copy)]
enum Part {
    /// In the cells and the zeros, with whether any cell is [`Cell::UNREAD`].
    Numbers { top: usize, unread: bool },
    /// In the keys.
    Words { top: usize },
}

impl Parsed {
    pub fn read(&mut self, records: &Records, layout: &Layout) {
        /// Padding short rows may take this many cells for each byte of text.
        const PADDING: usize = 4;
        self.columns.clear();
        self.shows_mark = records.len() * layout.outline.width > PADDING * records.text().len();
        if self.shows_mark {
            return;
        }
        self.arrange(records, layout);
        self.gather(records);
        let (decimal, open) = (layout.mark.decimal(), matches!(layout.mark, Mark::Open(_)));
        for (j, part) in self.columns.iter_mut().enumerate() {
            let Part::Numbers { top, unread } = part else { continue };
            let rows = *top..*top + records.len();
            let (cells, zeros) = (&mut self.cells[rows.clone()], &mut self.zeros[rows]);
            // While the mark is open, a field that has one waits.
            let waits = |field: Field| {
                let marked = open && field.bytes().iter().any(|byte| matches!(byte, b'.' | b','));
                if marked && layout.numeric[j] && !self.shows_mark {
                    self.shows_mark = Sign::of(field.bytes().trim_ascii()).is_some();
                }
                marked
            };
            *unread = read_short(cells, zeros, if open { b'0' } else { decimal.byte() })
                && read_long(cells, zeros, records.column(j, 0..records.len()), decimal, waits);
        }
    }

    /// Gives each column its place.
    fn arrange(&mut self, records: &Records, layout: &Layout) {
        /// A column that starts with this many words is taken for one of words.
        const WORDS: usize = 4;
        let (rows, decimal) = (records.len(), layout.mark.decimal());
        let is_word = |field: Field| decimal.plain_number(field.bytes().trim_ascii()).is_none();
        let (mut numbers, mut words) = (0, 0);
        for (j, &numeric) in layout.numeric.iter().enumerate() {
            if !numeric && records.column(j, 0..rows.min(WORDS)).all(is_word) {
                self.columns.push(Part::Words { top: words });
                words += rows;
            } else {
                self.columns.push(Part::Numbers { top: numbers, unread: true });
                numbers += rows;
            }
        }
        self.cells.resize(numbers, Cell::MISSING);
        self.zeros.resize(numbers, 0);
        self.keys.resize(words, Key::default());
    }

    /// Takes the key of each word. A number's first bytes and its length wait where its cell and
    /// its zeros go.
    fn gather(&mut self, records: &Records) {
        /// Rows that stay in the first-level cache from one column to the next.
        const TILE: usize = 64;
        for first in (0..records.len()).step_by(TILE) {
            for (j, &part) in self.columns.iter().enumerate() {
                let fields = records.column(j, first..records.len().min(first + TILE));
                match part {
                    Part::Words { top } => {
                        let keys = self.keys[top + first..].iter_mut();
                        keys.zip(fields).for_each(|(key, field)| *key = Key::of_field(field));
                    }
                    Part::Numbers { top, .. } => {
                        let cells = self.cells[top + first..].iter_mut();
                        for ((cell, len), field) in
                            cells.zip(&mut self.zeros[top + first..]).zip(fields)
                        {
                            *cell =
                                bytemuck::cast(u64::from_le_bytes(field.window().as_chunks().0[0]));
                            *len = field.len().min(u8::MAX.into()) as u8;
                        }
                    }
                }
            }
        }
    }

    /// Appends some rows of column `j`. An error is the row of a field that is not UTF-8.
    #[inline]
    pub fn append(
        &self,
        records: &Records,
        rows: Range<usize>,
        j: usize,
        decimal: Decimal,
        builder: &mut Builder,
    ) -> Result<(), usize> {
        let field = |i: usize| records.row(rows.start + i).field(j);
        let part = |top: usize| top + rows.start..top + rows.end;
        let appended = match self.columns.get(j) {
            Some(&Part::Numbers { top, unread }) => {
                let (cells, zeros) = (&self.cells[part(top)], &self.zeros[part(top)]);
                builder.extend(cells, zeros, unread, field, decimal)
            }
            Some(&Part::Words { top }) => {
                builder.extend_words(&self.keys[part(top)], field, decimal)
            }
            None => (0..rows.len()).try_for_each(|i| builder.push(field(i), decimal).or(Err(i))),
        };
        appended.map_err(|i| rows.start + i)
    }
}

/// Reads the gathered fields that are empty or [`digits::short`], and says whether any is left.
fn read_short(cells: &mut [Cell], zeros: &mut [u8], mark: u8) -> bool {
    arch().dispatch(
        #[inline(always)]
        move || {
            let mut left = 0;
            for (cell, zeros) in cells.iter_mut().zip(zeros) {
                let (number, count, read) =
                    digits::short(bytemuck::cast(*cell), (*zeros).into(), mark);
                let other = if *zeros == 0 { Cell::MISSING } else { Cell::UNREAD };
                left |= u64::from(!read & (*zeros != 0));
                *cell = if read { Cell::of(number) } else { other };
                *zeros = if read { count } else { 0 };
            }
            left != 0
        },
    )
}

/// Reads the other numbers, unless one `waits`, and says whether any field is left.
fn read_long<'a>(
    cells: &mut [Cell],
    zeros: &mut [u8],
    fields: impl Iterator<Item = Field<'a>>,
    decimal: Decimal,
    mut waits: impl FnMut(Field) -> bool,
) -> bool {
    let general = |field: &[u8]| Some((decimal.plain_number(field)?, trailing_zeros(field)));
    let read = |field: Field| {
        let long = digits::long(field.window(), field.len(), decimal.byte());
        long.or_else(|| general(field.bytes().trim_ascii()))
    };
    let mut left = false;
    for ((cell, zeros), field) in cells.iter_mut().zip(zeros).zip(fields) {
        if *cell == Cell::UNREAD {
            match if waits(field) { None } else { read(field) } {
                Some((number, count)) => (*cell, *zeros) = (Cell::of(number), count),
                None => left = true,
            }
        }
    }
    left
}
