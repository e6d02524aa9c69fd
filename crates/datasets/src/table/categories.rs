//! A column's cells, grouped by category.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::column::{Cell, Column};
use super::field::{NA, Word};
use crate::spelling::identity;

/// Which spellings are one category, beside those that differ only in spaces or Unicode form.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Alike {
    /// No others.
    Exactly,
    /// Those in another letter case, and `1.0` and `1`.
    InAnyCase,
}

/// The categories of some rows of a column.
pub struct Categories {
    /// The commonest spelling of each category, sorted.
    pub names: Vec<String>,
    /// The cells in each.
    pub counts: Vec<usize>,
    /// A spelling that is not its category's name, but for its letter case, and that name.
    pub recased: Option<(String, String)>,
    of_word: Vec<u32>,
    of_number: HashMap<(Cell, u8), u32>,
}

impl Categories {
    /// The category of one of the rows that these were found in; `None` where the cell is missing.
    #[inline]
    pub fn of(&self, column: &Column, row: usize) -> Option<usize> {
        let cell = column.cells[row];
        match cell.word_index() {
            Some(word) => Some(self.of_word[word] as usize),
            None => self.of_number.get(&(cell, column.zeros(row))).map(|&k| k as usize),
        }
    }
}

impl Column {
    /// Whether the column has an `NA` among codes of two capitals, or beside other world regions.
    pub fn has_code_na(&self) -> bool {
        let code = |word: &Word| matches!(word.text.as_bytes(), [b'A'..=b'Z', b'A'..=b'Z']);
        let region = |word: &Word| ["EU", "EMEA", "APAC", "LATAM"].contains(&&*word.text);
        !self.words().is_empty()
            && (self.words().iter().all(code) || self.words().iter().any(region))
            && self.cells.iter().any(|cell| cell.marker() == Some(NA))
            && self.cells.iter().all(|cell| cell.number().is_none())
    }

    /// The first rows, if they hold each of the column's values and `least` cells that have one.
    pub fn telling_rows(&self, least: usize) -> Option<usize> {
        if self.may_have_numbers {
            return None;
        }
        let mut seen = vec![false; self.words().len()];
        let (mut unseen, mut present) = (seen.len(), 0);
        let last = self.cells.iter().position(|cell| {
            if let Some(word) = cell.word_index() {
                unseen -= usize::from(!std::mem::replace(&mut seen[word], true));
                present += 1;
            }
            unseen == 0 && present >= least
        });
        last.map(|last| last + 1)
    }

    pub fn categories(&self, rows: impl Iterator<Item = usize>, alike: Alike) -> Categories {
        let (mut words, mut numbers) = (vec![0; self.words().len()], HashMap::default());
        for row in rows {
            let cell = self.cells[row];
            match cell.word_index() {
                Some(word) => words[word] += 1,
                None if cell.is_missing() => {}
                None => *numbers.entry((cell, self.zeros(row))).or_insert(0) += 1,
            }
        }
        // A text may be several of the column's words.
        let mut texts = HashMap::<&str, usize>::default();
        let used = || self.words().iter().zip(&words).filter(|&(_, &cells)| cells > 0);
        used().for_each(|(word, cells)| *texts.entry(&word.text).or_default() += cells);
        let spelt = numbers.iter().map(|(&key, &cells)| (key, self.spelling(key, alike), cells));
        let spelt = Vec::from_iter(spelt);
        spelt.iter().for_each(|(_, text, cells)| *texts.entry(text).or_default() += cells);

        let key = |text: &str| match alike {
            Alike::Exactly => identity(text),
            Alike::InAnyCase => identity(text).to_lowercase(),
        };
        let mut spellings = Vec::from_iter(texts.iter().map(|(&t, &n)| (key(t), Reverse(n), t)));
        spellings.sort_unstable();
        let mut groups = Vec::from_iter(spellings.chunk_by(|a, b| a.0 == b.0));
        groups.sort_unstable_by_key(|group| group[0].2);

        let (mut names, mut counts, mut recased) = (Vec::new(), Vec::new(), None);
        let mut of_text = HashMap::default();
        for (group, k) in groups.into_iter().zip(0_u32..) {
            let name = group[0].2;
            let other = group[1..].iter().find(|other| identity(other.2) != identity(name));
            recased = recased.or(other.map(|other| (other.2.to_owned(), name.to_owned())));
            of_text.extend(group.iter().map(|spelling| (spelling.2, k)));
            names.push(name.to_owned());
            counts.push(group.iter().map(|(_, Reverse(cells), _)| cells).sum());
        }
        let of_word =
            |(word, &cells): (&Word, &usize)| if cells > 0 { of_text[&*word.text] } else { 0 };
        Categories {
            names,
            counts,
            recased,
            of_word: self.words().iter().zip(&words).map(of_word).collect(),
            of_number: spelt.iter().map(|(key, text, _)| (*key, of_text[&text[..]])).collect(),
        }
    }

    /// A plain number, with the zeros that end its fraction.
    fn spelling(&self, (cell, zeros): (Cell, u8), alike: Alike) -> String {
        let (text, zeros) = (self.text(cell), "0".repeat(zeros.into()));
        match alike {
            _ if text.contains('.') => text + &zeros,
            Alike::Exactly if !zeros.is_empty() => format!("{text}.{zeros}"),
            _ => text,
        }
    }
}
