//! Stored values to the cells of a column.

use super::value::{Logical, Stored};
use crate::table::column::{Builder, Column};
use crate::table::date::Orders;
use crate::table::field::{Decimal, trailing_zeros};

/// A column of a batch, as it is filled.
pub struct Cells {
    builder: Builder,
    kept: bool,
    pub rows: usize,
    text: String,
}

/// Values that were lately spelt, each with its row, so that one which comes again is neither
/// spelt nor looked up. A value has one slot, and takes it from any other.
pub struct Recent<T>(Vec<Option<(T, u32)>>);

impl<T: Stored> Recent<T> {
    pub fn new(rows: usize) -> Self {
        /// Several times the categories of most columns, and small enough for the cache.
        const SLOTS: usize = 1 << 12;
        Self(vec![None; rows.min(SLOTS).next_power_of_two()])
    }

    #[inline]
    fn slot(&mut self, value: &T) -> &mut Option<(T, u32)> {
        /// 2⁶⁴ over the golden ratio, which spreads evenly spaced keys over the high bits.
        const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;
        let hash = value.identity().0.wrapping_mul(SPREAD) >> 32;
        let slot = (hash * self.0.len() as u64) >> 32;
        &mut self.0[slot as usize]
    }
}

impl Cells {
    pub fn new(mut builder: Builder, kept: bool, rows: usize) -> Self {
        /// Four huge pages of cells, beside which the unused end of the last is little.
        const LONG: usize = 1 << 20;
        if rows >= LONG {
            builder.reserve_huge(rows);
        }
        Self { builder, kept, rows: 0, text: String::new() }
    }

    #[inline]
    pub fn push_missing(&mut self) {
        self.builder.push_missing();
        self.rows += 1;
    }

    /// Returns the bytes of text that it took, or what is wrong with the value.
    #[inline]
    pub fn push<T: Stored>(
        &mut self,
        value: &T,
        logical: &Logical,
        recent: &mut Recent<T>,
    ) -> Result<usize, &'static str> {
        if let Some(number) = value.number(logical) {
            self.builder.push_number(number);
            self.rows += 1;
            return Ok(0);
        }
        match recent.slot(value) {
            Some((earlier, row)) if earlier.identity() == value.identity() => {
                self.builder.repeat(*row as usize);
                self.rows += 1;
                Ok(0)
            }
            slot => self.spell(value, logical, slot),
        }
    }

    fn spell<T: Stored>(
        &mut self,
        value: &T,
        logical: &Logical,
        slot: &mut Option<(T, u32)>,
    ) -> Result<usize, &'static str> {
        self.text.clear();
        let text = value.spell(logical, &mut self.text);
        let text = text.ok_or("a value is out of range")?;
        self.builder.push(text, Decimal::Point).or(Err("a text is not UTF-8"))?;
        // A kept text, and the zeros that end a number's fraction, are not in the cell.
        let has_zeros = Decimal::Point.plain_number(text).is_some() && trailing_zeros(text) > 0;
        if !(self.kept || has_zeros) {
            *slot = Some((value.clone(), self.rows as u32));
        }
        self.rows += 1;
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
