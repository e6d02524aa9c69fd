//! From fields to a column.

use std::str::Utf8Error;

use foldhash::HashMap;
use rayon::prelude::*;

use super::{Cell, Column, Key};
use crate::table::date::Orders;
use crate::table::field::{
    Decimal, LONGEST_VALUE, Meaning, Word, clean, is_clean, is_missing, trailing_zeros,
};

/// Beyond this many, a column's fields are identifiers or times, and seldom come again. One that
/// does is stored twice, and [`Column::categories`] still finds it one.
const REMEMBERED: usize = 1 << 16;

/// Likewise beyond this many, until one has come again.
const UNREPEATED: usize = 1 << 12;

/// A column that is being read. Until it is finished, its words are fields as they came.
#[derive(Default)]
pub struct Builder {
    column: Column,
    /// The cell that each field so far has become, by its key.
    seen: HashMap<Key, Cell>,
    /// Whether any word has come again.
    repeats: bool,
    /// The clean texts that the user says are missing values.
    missing: Vec<String>,
    /// That of the latest word.
    decimal: Option<Decimal>,
}

impl Builder {
    pub fn new(keep: bool) -> Self {
        let column = Column { kept: keep.then(Vec::new), ..Column::default() };
        Self { column, ..Self::default() }
    }

    /// Takes these texts as missing values too, and any number that equals one of them.
    pub fn with_missing(self, texts: &[String]) -> Self {
        Self { missing: texts.iter().map(|text| clean(text)).collect(), ..self }
    }

    #[inline]
    pub fn push(&mut self, field: &[u8], decimal: Decimal) -> Result<(), Utf8Error> {
        self.keep(field)?;
        let row = self.column.cells.len();
        let cell = match self.number(row, field, decimal) {
            Some(cell) => cell,
            None => self.intern(row, &Key::of(field), || field, decimal)?,
        };
        self.column.cells.push(cell);
        Ok(())
    }

    /// Adds a number that was never text. NaN is missing, and an infinity is the word for it.
    #[inline]
    pub fn push_number(&mut self, number: f64) {
        if number.is_nan() {
            return self.push_missing();
        }
        if number.is_infinite() {
            let decimal = self.decimal.unwrap_or(Decimal::Point);
            return self.push(number.to_string().as_bytes(), decimal).unwrap_or_default();
        }
        self.column.kept.iter_mut().for_each(|kept| kept.push(number.to_string()));
        self.column.may_have_numbers = true;
        self.column.cells.push(Cell::of(number));
    }

    pub fn push_missing(&mut self) {
        self.column.kept.iter_mut().for_each(|kept| kept.push(String::new()));
        self.column.cells.push(Cell::MISSING);
    }

    /// Adds cells that are missing, finite numbers or copies of earlier ones, without kept texts or
    /// zeros. If any is a number, one must have been pushed before.
    #[cfg(any(feature = "arrow", feature = "parquet"))]
    #[inline]
    pub(in crate::table) fn extend_known(&mut self, cells: impl Iterator<Item = Cell>) {
        self.column.cells.extend(cells);
    }

    /// The column so far.
    #[cfg(any(feature = "arrow", feature = "parquet"))]
    #[inline]
    pub(in crate::table) fn column(&self) -> &Column {
        &self.column
    }

    /// Makes room for `more` cells in a column that is likely to grow long.
    pub(in crate::table) fn reserve_huge(&mut self, more: usize) {
        self.column.cells.reserve_huge(more);
    }

    /// Adds cells with their [zeros](Column::zeros), and if any are `unread`, reads the `field` of
    /// each [`Cell::UNREAD`]. An error is the place of one that is not UTF-8.
    #[inline]
    pub(in crate::table) fn extend<'a>(
        &mut self,
        cells: &[Cell],
        zeros: &[u8],
        unread: bool,
        field: impl Fn(usize) -> &'a [u8],
        decimal: Decimal,
    ) -> Result<(), usize> {
        let start = self.column.cells.len();
        self.column.may_have_numbers = true;
        self.column.cells.extend_from_slice(cells);
        if zeros.iter().fold(0, |any, zeros| any | zeros) != 0 {
            self.column.zeros.resize(start, 0);
            self.column.zeros.extend_from_slice(zeros);
        }
        if unread {
            for i in (0..cells.len()).filter(|&i| cells[i] == Cell::UNREAD) {
                let cell = self
                    .intern(start + i, &Key::of(field(i)), || field(i), decimal)
                    .map_err(|_| i)?;
                self.column.cells[start + i] = cell;
            }
        }
        self.keep_each(cells.len(), field)
    }

    /// Adds fields that are likely to be words, by their `places` among some keys. The error is
    /// that of `extend`.
    #[inline]
    pub(in crate::table) fn extend_words<'a>(
        &mut self,
        places: &[u32],
        keys: &[Key],
        field: impl Fn(usize) -> &'a [u8],
        decimal: Decimal,
    ) -> Result<(), usize> {
        let start = self.column.cells.len();
        let mut known = vec![Cell::UNREAD; keys.len()];
        self.column.cells.resize(start + places.len());
        let mut i = 0;
        while let Some(&place) = places.get(i) {
            let key = &keys[place as usize];
            let cell = self.intern(start + i, key, || field(i), decimal).or(Err(i))?;
            self.column.cells[start + i] = cell;
            // Once words repeat, one that is known by its key changes nothing but the cells.
            if self.repeats && key.is_exact() && cell.number().is_none() {
                known[place as usize] = cell;
            }
            i += 1;
            for (cell, &place) in self.column.cells[start + i..].iter_mut().zip(&places[i..]) {
                *cell = known[place as usize];
                if *cell == Cell::UNREAD {
                    break;
                }
                i += 1;
            }
        }
        self.keep_each(places.len(), field)
    }

    fn keep_each<'a>(
        &mut self,
        rows: usize,
        field: impl Fn(usize) -> &'a [u8],
    ) -> Result<(), usize> {
        let rows = if self.column.kept.is_some() { rows } else { 0 };
        (0..rows).try_for_each(|i| self.keep(field(i)).or(Err(i)))
    }

    /// `earlier` are the orders of the batches before, whose dates have been read by them.
    pub fn finish(self, earlier: Option<Orders>) -> Column {
        let decimal = self.decimal.unwrap_or(Decimal::Point);
        self.finish_as(decimal, true, earlier, None)
    }

    /// Gives the words their [meaning](Meaning::of). `orders` and `unit` are those of the batches
    /// before.
    pub(in crate::table) fn finish_as(
        self,
        decimal: Decimal,
        sure: bool,
        orders: Option<Orders>,
        unit: Option<String>,
    ) -> Column {
        /// Fewer words than this are read sooner than a thread wakes.
        const TASK: usize = 1 << 9;
        let mut column = Column { unit, ..self.column };
        column.words.par_iter_mut().with_min_len(TASK).for_each(|word| {
            if !is_clean(&word.text) {
                word.text = clean(&word.text);
            }
            word.meaning = Meaning::of(&word.text, decimal, sure);
        });
        self.missing.iter().for_each(|text| column.blank_out(text, decimal));
        column.settle_unit();
        let dates = column.words.iter().filter_map(|word| match word.meaning {
            Meaning::Date(date) => Some(date),
            _ => None,
        });
        Column { orders: orders.or_else(|| Orders::of(dates)), ..column }
    }

    #[inline]
    fn keep(&mut self, field: &[u8]) -> Result<(), Utf8Error> {
        if let Some(kept) = &mut self.column.kept {
            kept.push(str::from_utf8(field)?.to_owned());
        }
        Ok(())
    }

    #[inline]
    fn number(&mut self, row: usize, field: &[u8], decimal: Decimal) -> Option<Cell> {
        let number = decimal.plain_number(field)?;
        self.column.may_have_numbers = true;
        if let zeros @ 1.. = trailing_zeros(field) {
            let all = &mut self.column.zeros;
            all.resize(all.len().max(row + 1), 0);
            all[row] = zeros;
        }
        Some(Cell::of(number))
    }

    #[inline(always)]
    fn intern<'a>(
        &mut self,
        row: usize,
        key: &Key,
        field: impl Fn() -> &'a [u8],
        decimal: Decimal,
    ) -> Result<Cell, Utf8Error> {
        let is_field = |word: &Word| word.text.as_bytes() == field();
        match self.seen.get(key) {
            Some(&cell) if key.is_exact() || self.column.word(cell).is_some_and(is_field) => {
                self.repeats |= !cell.is_missing();
                Ok(cell)
            }
            _ => self.first_sight(row, field(), key, decimal),
        }
    }

    #[inline(never)]
    fn first_sight(
        &mut self,
        row: usize,
        field: &[u8],
        key: &Key,
        decimal: Decimal,
    ) -> Result<Cell, Utf8Error> {
        if let Some(cell) = self.number(row, field, decimal) {
            return Ok(cell);
        }
        self.decimal = Some(decimal);
        let text = str::from_utf8(field)?;
        // A long text that starts with a word is not missing, and is cleaned later, in parallel.
        let prose = text.len() > LONGEST_VALUE
            && field.iter().filter(|b| b.is_ascii_graphic()).nth(LONGEST_VALUE / 2).is_some();
        let cleaned = (!prose && !is_clean(text)).then(|| clean(text));
        let cell = match cleaned.as_deref().unwrap_or(text) {
            text if self.missing.iter().any(|missing| missing == text) => Cell::MISSING,
            text if is_missing(text) => Cell::missing(text),
            _ => {
                self.column.words.push(Word { text: text.to_owned(), meaning: Meaning::Text });
                Cell::word(self.column.words.len() - 1)
            }
        };
        if self.seen.len() < if self.repeats { REMEMBERED } else { UNREPEATED } {
            self.seen.insert(*key, cell);
        }
        Ok(cell)
    }
}

impl Column {
    /// Makes the cells that have this text, or its number, missing.
    pub(in crate::table) fn blank_out(&mut self, text: &str, decimal: Decimal) {
        let number = decimal.parse(text.as_bytes()).or(decimal.other().parse(text.as_bytes()));
        for row in 0..self.cells.len() {
            let cell = self.cells[row];
            if self.word(cell).is_some_and(|word| word.text == text)
                || number.is_some_and(|x| self.meaning(cell) == Some(Meaning::Number(x)))
            {
                self.cells[row] = Cell::MISSING;
                self.zeros.get_mut(row).into_iter().for_each(|zeros| *zeros = 0);
            }
        }
    }
}
