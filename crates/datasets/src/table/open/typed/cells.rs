//! Stored values to the cells of a column.

use std::borrow::Borrow;

use super::value::{Logical, Stored};
use crate::table::column::{Builder, Cell, Column, SHORT_COLUMN, fill_huge_pages, slot};
use crate::table::date::Orders;
use crate::table::field::Decimal;

/// A column of a batch, as it is filled.
pub struct Cells {
    builder: Builder,
    kept: bool,
    text: String,
}

/// Values that were lately spelt, each with its cell, so that one which comes again is neither
/// spelt nor looked up. A value has one slot, and takes it from any other.
pub struct Recent<T>(Vec<Option<(T, Cell)>>);

impl<T: Stored> Recent<T> {
    pub fn new(rows: usize) -> Self {
        /// Several times the categories of most columns, and small enough for the cache.
        const SLOTS: usize = 1 << 12;
        Self(vec![None; rows.min(SLOTS).next_power_of_two()])
    }

    #[inline]
    fn slot(&self, value: &T) -> usize {
        slot(value.identity().0, self.0.len())
    }

    #[inline]
    fn get(&self, value: &T) -> Option<Cell> {
        let (earlier, cell) = self.0[self.slot(value)].as_ref()?;
        (earlier.identity() == value.identity()).then_some(*cell)
    }

    fn insert(&mut self, value: T, cell: Cell) {
        let slot = self.slot(&value);
        self.0[slot] = Some((value, cell));
    }
}

impl Cells {
    /// One of `columns` that are each to have `rows` rows.
    pub fn new(mut builder: Builder, kept: bool, rows: usize, columns: usize) -> Self {
        if rows > SHORT_COLUMN && fill_huge_pages(rows, columns) {
            builder.reserve_huge(rows);
        }
        Self { builder, kept, text: String::new() }
    }

    pub fn rows(&self) -> usize {
        self.builder.column().cells.len()
    }

    #[inline]
    pub fn push_missing(&mut self) {
        self.builder.push_missing();
    }

    /// Appends a row for each item: nothing if it is missing, or else a value with the key that
    /// `recent` knows it by, which is the value itself or its place in a dictionary.
    ///
    /// Returns the bytes of text that it took, or what is wrong with a value.
    #[inline]
    pub fn extend<K: Stored, T: Stored>(
        &mut self,
        mut rows: impl Iterator<Item = Option<(impl Borrow<K>, impl Borrow<T>)>>,
        logical: &Logical,
        recent: &mut Recent<K>,
    ) -> Result<usize, &'static str> {
        let mut spelt = 0;
        loop {
            // Most rows add a cell and change nothing else, so they have a tight loop.
            let (numbers, mut other) = (self.builder.column().may_have_numbers, None);
            let known = |key: &K, value: &T| match value.number(logical) {
                Some(number) => (numbers && number.is_finite()).then(|| Cell::of(number)),
                None => recent.get(key),
            };
            if !self.kept {
                self.builder.extend_known(rows.by_ref().map_while(|row| {
                    let Some((key, value)) = row else { return Some(Cell::MISSING) };
                    known(key.borrow(), value.borrow()).or_else(|| {
                        other = Some(Some((key, value)));
                        None
                    })
                }));
            }
            match other.or_else(|| rows.next()) {
                Some(Some((key, value))) => {
                    spelt += self.push(key.borrow(), value.borrow(), logical, recent)?;
                }
                Some(None) => self.push_missing(),
                None => return Ok(spelt),
            }
        }
    }

    #[inline(never)]
    fn push<K: Stored>(
        &mut self,
        key: &K,
        value: &impl Stored,
        logical: &Logical,
        recent: &mut Recent<K>,
    ) -> Result<usize, &'static str> {
        if let Some(number) = value.number(logical) {
            self.builder.push_number(number);
            return Ok(0);
        }
        self.text.clear();
        let text = value.spell(logical, &mut self.text);
        let text = text.ok_or("a value is out of range")?;
        self.builder.push(text, Decimal::Point).or(Err("a text is not UTF-8"))?;
        // The zeros that end a number's fraction are not in its cell.
        let column = self.builder.column();
        let row = column.cells.len() - 1;
        if column.zeros(row) == 0 {
            recent.insert(key.clone(), column.cells[row]);
        }
        Ok(text.len())
    }

    pub fn finish(self, logical: &Logical, earlier: Option<Orders>) -> Column {
        let mut column = self.builder.finish(earlier);
        column.is_text = matches!(logical, Logical::Text | Logical::Uuid);
        // Kept times have one form: midnight is written if any other time is.
        if let (Logical::Instant { .. }, Some(kept)) = (logical, &mut column.kept)
            && kept.iter().any(|text| text.contains(':'))
        {
            let days = kept.iter_mut().filter(|text| !text.is_empty() && !text.contains(':'));
            days.for_each(|day| day.push_str(" 00:00:00"));
        }
        column
    }
}
