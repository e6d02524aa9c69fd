//! A block's fields, column after column, read as far as they can be without the rows before them.

use std::ops::Range;

use dualfit_matrix::simd::arch;
use dualfit_matrix::vectorised;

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
    /// The keys of each column's words, few of them more than once, and each word's place in those.
    keys: Vec<Key>,
    places: Vec<u32>,
    /// Whether a number may settle a decimal mark that is open.
    pub shows_mark: bool,
}

/// Where a column's rows start.
#[derive(Clone, Copy)]
enum Part {
    /// In the cells and the zeros, with whether any cell is [`Cell::UNREAD`].
    Numbers { top: usize, unread: bool },
    /// In the places, with the range of its keys.
    Words { top: usize, keys: [usize; 2] },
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
        self.list_words(records);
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
            let fields = || records.column(j, 0..records.len());
            *unread = read_short(cells, zeros, if open { b'0' } else { decimal.byte() })
                && (open || read_long(cells, zeros, fields(), decimal.byte()))
                && read_others(cells, zeros, fields(), decimal, waits);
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
                self.columns.push(Part::Words { top: words, keys: [0; 2] });
                words += rows;
            } else {
                self.columns.push(Part::Numbers { top: numbers, unread: true });
                numbers += rows;
            }
        }
        self.cells.resize(numbers, Cell::MISSING);
        self.zeros.resize(numbers, 0);
        self.places.resize(words, 0);
    }

    /// Finds the words that come again, so that a column has to look up only the others.
    fn list_words(&mut self, records: &Records) {
        /// Many times the categories of most columns, so that few share a slot.
        const SLOTS: usize = 1 << 11;
        // The place of the latest key in each. One that is left from another column is as good as any.
        let mut slots = [0; SLOTS];
        let mut all = std::mem::take(&mut self.keys);
        all.clear();
        for (j, part) in self.columns.iter_mut().enumerate() {
            let Part::Words { top, keys } = part else { continue };
            let (first, fields) = (all.len(), records.column(j, 0..records.len()));
            for (place, field) in self.places[*top..].iter_mut().zip(fields) {
                let key = Key::of_field(field);
                let slot = &mut slots[key.slot(SLOTS)];
                if all[first..].get(*slot as usize) != Some(&key) {
                    *slot = (all.len() - first) as u32;
                    all.push(key);
                }
                *place = *slot;
            }
            *keys = [first, all.len()];
        }
        self.keys = all;
    }

    /// A number's first bytes and its length wait where its cell and its zeros go.
    fn gather(&mut self, records: &Records) {
        /// Rows that stay in the first-level cache from one column to the next.
        const TILE: usize = 64;
        for first in (0..records.len()).step_by(TILE) {
            for (j, &part) in self.columns.iter().enumerate() {
                let Part::Numbers { top, .. } = part else { continue };
                let fields = records.column(j, first..records.len().min(first + TILE));
                let cells = self.cells[top + first..].iter_mut();
                for ((cell, len), field) in cells.zip(&mut self.zeros[top + first..]).zip(fields) {
                    *cell = bytemuck::cast(u64::from_le_bytes(field.window().as_chunks().0[0]));
                    *len = field.len().min(u8::MAX.into()) as u8;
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
            Some(&Part::Words { top, keys: [first, end] }) => builder.extend_words(
                &self.places[part(top)],
                &self.keys[first..end],
                field,
                decimal,
            ),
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

/// Reads the fields that are [`digits::long`], and says whether any is left.
fn read_long<'a>(
    cells: &mut [Cell],
    zeros: &mut [u8],
    mut fields: impl Iterator<Item = Field<'a>>,
    mark: u8,
) -> bool {
    /// Fields are laid out for vector instructions this many at a time.
    const TILE: usize = 32;
    let [mut negative, mut first, mut second, mut third, mut length] = [[0; TILE]; 5];
    let (mut numbers, mut counts, mut left) = ([Cell::UNREAD; TILE], [0; TILE], false);
    for (cells, zeros) in cells.chunks_mut(TILE).zip(zeros.chunks_mut(TILE)) {
        if !cells.contains(&Cell::UNREAD) {
            fields.nth(TILE - 1);
            continue;
        }
        for (i, field) in (0..TILE).zip(&mut fields) {
            (negative[i], [first[i], second[i], third[i]], length[i]) =
                digits::unsigned(field.window(), field.len());
        }
        vectorised!(for i in 0..TILE {
            let (number, count, read) =
                digits::long(negative[i], [first[i], second[i], third[i]], length[i], mark);
            numbers[i] = if read { Cell::of(number) } else { Cell::UNREAD };
            counts[i] = if read { count } else { 0 };
        });
        for ((cell, zeros), read) in cells.iter_mut().zip(zeros).zip(numbers.iter().zip(&counts)) {
            if *cell == Cell::UNREAD {
                (*cell, *zeros) = (*read.0, *read.1);
            }
            left |= *cell == Cell::UNREAD;
        }
    }
    left
}

/// Reads the other numbers, unless one `waits`, and says whether any field is left.
fn read_others<'a>(
    cells: &mut [Cell],
    zeros: &mut [u8],
    fields: impl Iterator<Item = Field<'a>>,
    decimal: Decimal,
    mut waits: impl FnMut(Field) -> bool,
) -> bool {
    let read = |field: &[u8]| Some((decimal.plain_number(field)?, trailing_zeros(field)));
    let mut left = false;
    for ((cell, zeros), field) in cells.iter_mut().zip(zeros).zip(fields) {
        if *cell == Cell::UNREAD {
            match if waits(field) { None } else { read(field.bytes().trim_ascii()) } {
                Some((number, count)) => (*cell, *zeros) = (Cell::of(number), count),
                None => left = true,
            }
        }
    }
    left
}
