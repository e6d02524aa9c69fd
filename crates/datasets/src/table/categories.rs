//! A column's cells, grouped by category.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::column::{Cell, Column};
use super::field::{NA, Word};
use crate::spelling::identity;

/// Cells grouped by category. Spellings that differ only in spaces or Unicode form are one.
#[derive(Default)]
pub struct Categories {
    /// The commonest spelling of each category, sorted.
    pub names: Vec<String>,
    /// Each cell's category; `None` where it is missing.
    pub indices: Vec<Option<u32>>,
}

impl Categories {
    pub fn counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.names.len()];
        self.indices.iter().flatten().for_each(|&index| counts[index as usize] += 1);
        counts
    }
}

impl Column {
    /// Whether the column has an `NA` among codes of two capitals, or beside other world regions.
    pub fn has_code_na(&self) -> bool {
        let code = |word: &Word| matches!(word.text.as_bytes(), [b'A'..=b'Z', b'A'..=b'Z']);
        let region = |word: &Word| ["EU", "EMEA", "APAC", "LATAM"].contains(&word.text.as_str());
        !self.words().is_empty()
            && (self.words().iter().all(code) || self.words().iter().any(region))
            && self.cells.iter().any(|cell| cell.marker() == Some(NA))
            && self.cells.iter().all(|cell| cell.number().is_none())
    }

    /// The categories of the given rows, unless there are more than `limit`.
    pub fn categories(
        &self,
        rows: impl Iterator<Item = usize>,
        limit: usize,
    ) -> Option<Categories> {
        let mut spellings = Vec::<Spelling>::new();
        let mut of_cell = HashMap::<Cell, u32>::default();
        let mut of_identity = HashMap::<String, usize>::default();
        let mut indices = Vec::with_capacity(rows.size_hint().0);
        for cell in rows.map(|row| self.cells[row]) {
            let new = || {
                let (text, next) = (self.text(cell), of_identity.len());
                let category = *of_identity.entry(identity(&text)).or_insert(next);
                spellings.push(Spelling { text, category, cells: 0 });
                spellings.len() as u32 - 1
            };
            let index = (!cell.is_missing()).then(|| *of_cell.entry(cell).or_insert_with(new));
            indices.push(index.inspect(|&index| spellings[index as usize].cells += 1));
            if of_identity.len() > limit {
                return None;
            }
        }
        let mut usual = Vec::from_iter(&spellings);
        usual.sort_by_key(|spelling| (spelling.category, Reverse(spelling.cells)));
        usual.dedup_by_key(|spelling| spelling.category);
        usual.sort_unstable_by_key(|spelling| &spelling.text);
        let mut rank = vec![0; usual.len()];
        usual.iter().zip(0..).for_each(|(spelling, sorted)| rank[spelling.category] = sorted);
        indices.iter_mut().flatten().for_each(|k| *k = rank[spellings[*k as usize].category]);
        Some(Categories { names: usual.iter().map(|usual| usual.text.clone()).collect(), indices })
    }
}

/// One way in which a category is written, and the cells that write it so.
struct Spelling {
    text: String,
    category: usize,
    cells: usize,
}
