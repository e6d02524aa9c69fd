//! One column's cells.

use std::borrow::Cow;

use foldhash::HashMap;

use super::date::Orders;
use super::field::{Decimal, MARKERS, Meaning, Word, clean};
use crate::spelling::number_name;

/// A number, a missing value or the index of a word, in eight bytes: the last two are NaNs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Cell(u64);

impl Cell {
    const MISSING: Self = Self(0x7ff8 << 48);

    /// After `MISSING` comes a cell for each of the [`MARKERS`].
    const FIRST_WORD: u64 = Self::MISSING.0 + 1 + MARKERS.len() as u64;

    fn missing(text: &str) -> Self {
        let marker = MARKERS.iter().position(|&marker| marker == text);
        Self(Self::MISSING.0 + marker.map_or(0, |k| k as u64 + 1))
    }

    fn word(index: usize) -> Self {
        Self(Self::FIRST_WORD + index as u64)
    }

    #[inline]
    pub fn is_missing(self) -> bool {
        (Self::MISSING.0..Self::FIRST_WORD).contains(&self.0)
    }

    /// Which of the [`MARKERS`] a missing cell holds.
    #[inline]
    pub fn marker(self) -> Option<&'static str> {
        MARKERS.get(self.0.wrapping_sub(Self::MISSING.0 + 1) as usize).copied()
    }

    /// The cell's place in [`Column::words`].
    #[inline]
    pub fn word_index(self) -> Option<usize> {
        let index = self.0.checked_sub(Self::FIRST_WORD).filter(|_| self.number().is_none())?;
        Some(index as usize)
    }

    #[inline]
    pub fn number(self) -> Option<f64> {
        Some(f64::from_bits(self.0)).filter(|x| !x.is_nan())
    }
}

#[derive(Debug, Clone, Default)]
pub struct Column {
    pub cells: Vec<Cell>,
    words: Vec<Word>,
    /// The zeros that end each number's fraction, as in `250.10`. It stops at the last that has any.
    zeros: Vec<u8>,
    /// Whether the file itself says that the cells are text, as Parquet does.
    pub is_text: bool,
    /// Each cell as the file has it, if [`ReadOptions::keep`](super::ReadOptions::keep) asks.
    pub kept: Option<Vec<String>>,
    /// What the file's dates show of their order; `None` if it has not mattered to any.
    pub orders: Option<Orders>,
}

/// A column that is being read, and the cell that each field so far has become.
#[derive(Default)]
pub struct Builder {
    column: Column,
    seen: HashMap<Box<[u8]>, Cell>,
}

impl Builder {
    pub fn new(keep: bool) -> Self {
        let column = Column { kept: keep.then(Vec::new), ..Column::default() };
        Self { column, ..Self::default() }
    }

    #[inline]
    pub fn push(&mut self, field: &[u8], decimal: Decimal) -> Result<(), std::str::Utf8Error> {
        if let Some(kept) = &mut self.column.kept {
            kept.push(str::from_utf8(field)?.to_owned());
        }
        let cell = match decimal.plain_number(field) {
            Some(number) => {
                if let zeros @ 1.. = trailing_zeros(field) {
                    self.column.zeros.resize(self.column.cells.len(), 0);
                    self.column.zeros.push(zeros);
                }
                Cell(number.to_bits())
            }
            None => self.intern(field, decimal)?,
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
            return self.push(number.to_string().as_bytes(), Decimal::Point).unwrap_or_default();
        }
        self.column.kept.iter_mut().for_each(|kept| kept.push(number.to_string()));
        self.column.cells.push(Cell(number.to_bits()));
    }

    pub fn push_missing(&mut self) {
        self.column.kept.iter_mut().for_each(|kept| kept.push(String::new()));
        self.column.cells.push(Cell::MISSING);
    }

    /// `earlier` are the orders of the batches before, whose dates have been read by them.
    pub fn finish(self, earlier: Option<Orders>) -> Column {
        let dates = self.column.words.iter().filter_map(|word| match word.meaning {
            Meaning::Date(date) => Some(date),
            _ => None,
        });
        Column { orders: earlier.or_else(|| Orders::of(dates)), ..self.column }
    }

    fn intern(&mut self, field: &[u8], decimal: Decimal) -> Result<Cell, std::str::Utf8Error> {
        /// Beyond this many, a column's fields are identifiers or times, and seldom come again.
        /// One that does is stored twice, and [`Column::categories`] still finds it one.
        const REMEMBERED: usize = 1 << 14;
        if let Some(&cell) = self.seen.get(field) {
            return Ok(cell);
        }
        let words = &mut self.column.words;
        let text = str::from_utf8(field)?;
        let missing = || Cell::missing(&clean(text));
        let cell = Word::new(text, decimal).map_or_else(missing, |word| {
            words.push(word);
            Cell::word(words.len() - 1)
        });
        if self.seen.len() < REMEMBERED {
            self.seen.insert(field.into(), cell);
        }
        Ok(cell)
    }
}

/// The zeros at the end of a plain number's fraction; 0 if it has an exponent.
#[inline]
fn trailing_zeros(number: &[u8]) -> u8 {
    let zeros = number.iter().rev().take_while(|&&byte| byte == b'0').count();
    let after_mark = || number.iter().rev().find(|byte| !byte.is_ascii_digit());
    if zeros > 0 && matches!(after_mark(), Some(b'.' | b',')) { zeros as u8 } else { 0 }
}

impl Column {
    fn word(&self, cell: Cell) -> Option<&Word> {
        cell.word_index().map(|index| &self.words[index])
    }

    /// The texts of the cells that are no plain numbers. One text may be there more than once.
    pub fn words(&self) -> &[Word] {
        &self.words
    }

    /// `None` for a missing value.
    #[inline]
    pub fn meaning(&self, cell: Cell) -> Option<Meaning> {
        match cell.number() {
            Some(number) => Some(Meaning::Number(number)),
            None => self.word(cell).map(|word| word.meaning),
        }
    }

    pub fn text(&self, cell: Cell) -> String {
        let word = || self.word(cell).map_or_else(String::new, |word| word.text.clone());
        cell.number().map_or_else(word, number_name)
    }

    pub fn present(&self) -> impl Iterator<Item = Cell> {
        self.cells.iter().copied().filter(|cell| !cell.is_missing())
    }

    /// The zeros that end the fraction of the number in a row, which its cell does not show.
    #[inline]
    pub fn zeros(&self, row: usize) -> u8 {
        self.zeros.get(row).copied().unwrap_or(0)
    }

    /// The column, with the [`MARKERS`] that `is_word` accepts as words like any other.
    pub fn with_markers(&self, is_word: impl Fn(&str) -> bool) -> Cow<'_, Self> {
        let mut column = Cow::Borrowed(self);
        for marker in MARKERS.into_iter().filter(|marker| is_word(marker)) {
            let missing = Cell::missing(marker);
            if self.cells.contains(&missing) {
                let Self { cells, words, .. } = column.to_mut();
                let word = Cell::word(words.len());
                words.push(Word { text: marker.into(), meaning: Meaning::Text });
                cells.iter_mut().filter(|cell| **cell == missing).for_each(|cell| *cell = word);
            }
        }
        column
    }

    /// Keeps the rows for which `keep` is true.
    pub fn retain(&mut self, keep: &[bool]) {
        retain(&mut self.cells, keep);
        retain(&mut self.zeros, keep);
        self.kept.iter_mut().for_each(|kept| retain(kept, keep));
    }
}

pub fn retain<T>(items: &mut Vec<T>, keep: &[bool]) {
    let mut keep = keep.iter();
    items.retain(|_| keep.next() == Some(&true));
}
