//! The memory of a column's cells.

use std::ops::{Deref, DerefMut};

use super::Cell;

/// The cells of a huge page.
const PAGE: usize = (2 << 20) / size_of::<Cell>();

/// The small pages of this many cells take as long to touch as one huge page.
pub const SHORT_COLUMN: usize = PAGE / 4;

/// Whether columns are so long that the part of a huge page which each leaves unused is little:
/// tens of megabytes, or no more than the table.
pub fn fill_huge_pages(rows: usize, columns: usize) -> bool {
    const ROWS_A_COLUMN: usize = 1 << 10;
    rows > (ROWS_A_COLUMN * columns).min(PAGE)
}

/// A vector that can move to huge pages. The faults of small ones take a fifth of the time to read
/// a table, and most columns are too short to hold a whole huge page unless they start on one.
#[derive(Debug, Default)]
pub struct Cells {
    buffer: Vec<Cell>,
    /// What comes before is never touched, so it takes no memory.
    start: usize,
}

impl Cells {
    /// Makes room for `more` cells on huge pages.
    pub fn reserve_huge(&mut self, more: usize) {
        if self.start > 0 && self.buffer.capacity() - self.buffer.len() >= more {
            return;
        }
        let pages = 2 * (self.len() + more).div_ceil(PAGE);
        let mut buffer: Vec<Cell> = bytemuck::cast_vec(dualfit_matrix::zeroed((pages + 1) * PAGE));
        let start = PAGE - buffer.as_ptr().addr() / size_of::<Cell>() % PAGE;
        buffer.truncate(start);
        buffer.extend_from_slice(self);
        *self = Self { buffer, start };
    }

    #[inline]
    pub fn push(&mut self, cell: Cell) {
        self.buffer.push(cell);
    }

    #[inline]
    pub fn extend_from_slice(&mut self, cells: &[Cell]) {
        self.buffer.extend_from_slice(cells);
    }

    #[cfg(any(feature = "arrow", feature = "parquet"))]
    #[inline]
    pub fn extend(&mut self, cells: impl Iterator<Item = Cell>) {
        self.buffer.extend(cells);
    }

    /// Any new cells are missing.
    pub fn resize(&mut self, len: usize) {
        self.buffer.resize(self.start + len, Cell::MISSING);
    }

    /// Keeps the cells for which `keep` is true.
    pub fn retain(&mut self, keep: &[bool]) {
        let mut kept = 0;
        for (i, &keep) in keep.iter().enumerate().take(self.len()) {
            self[kept] = self[i];
            kept += usize::from(keep);
        }
        self.resize(kept);
    }
}

impl Clone for Cells {
    fn clone(&self) -> Self {
        Self { buffer: self.to_vec(), start: 0 }
    }
}

impl Deref for Cells {
    type Target = [Cell];

    #[inline]
    fn deref(&self) -> &[Cell] {
        &self.buffer[self.start..]
    }
}

impl DerefMut for Cells {
    #[inline]
    fn deref_mut(&mut self) -> &mut [Cell] {
        &mut self.buffer[self.start..]
    }
}

impl<'a> IntoIterator for &'a Cells {
    type Item = &'a Cell;
    type IntoIter = std::slice::Iter<'a, Cell>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}
