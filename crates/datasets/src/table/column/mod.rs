//! One column's cells.

mod builder;
mod cells;
mod key;
mod units;

use std::borrow::Cow;

use dualfit_matrix::vectorised;

pub use builder::Builder;
pub use cells::{Cells, SHORT_COLUMN, fill_huge_pages};
pub use key::Key;
#[cfg(any(feature = "arrow", feature = "parquet"))]
pub use key::slot;

use super::date::Orders;
use super::field::{MARKERS, Meaning, Word};
use crate::spelling::number_name;

/// A number, a missing value or the index of a word, in eight bytes: the last two are NaNs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct Cell(u64);

impl Cell {
    pub(super) const MISSING: Self = Self(0x7ff8 << 48);

    /// Stands for a field that a [`Builder`] has yet to read. No column has one.
    pub(super) const UNREAD: Self = Self(u64::MAX);

    /// After `MISSING` comes a cell for each of the [`MARKERS`].
    const FIRST_WORD: u64 = Self::MISSING.0 + 1 + MARKERS.len() as u64;

    #[inline]
    pub(super) fn of(number: f64) -> Self {
        Self(number.to_bits())
    }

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
    pub cells: Cells,
    words: Vec<Word>,
    /// If not, no cell is a plain number, and the words alone tell most that there is to know.
    pub may_have_numbers: bool,
    /// The zeros that end each number's fraction, as in `250.10`. It stops at the last that has any.
    zeros: Vec<u8>,
    /// Whether the file itself says that the cells are text, as Parquet does.
    pub is_text: bool,
    /// Each cell as the file has it, if [`ReadOptions::keep`](super::ReadOptions::keep) asks.
    pub kept: Option<Vec<String>>,
    /// What the file's dates show of their order; `None` if it has not mattered to any.
    pub orders: Option<Orders>,
    /// The currency or `%` of the file's numbers, or nothing; `None` if it has had none.
    pub(super) unit: Option<String>,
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

    pub fn has_missing(&self) -> bool {
        // Without an early exit, the loop becomes vector instructions.
        vectorised!(self.cells.iter().fold(false, |any, cell| any | cell.is_missing()))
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
        self.cells.retain(keep);
        retain(&mut self.zeros, keep);
        self.kept.iter_mut().for_each(|kept| retain(kept, keep));
    }
}

fn retain<T>(items: &mut Vec<T>, keep: &[bool]) {
    let mut keep = keep.iter();
    items.retain(|_| keep.next() == Some(&true));
}
