//! Columns of free text, as the words in each cell.

use std::sync::Arc;

use foldhash::HashMap;
use rayon::prelude::*;

use super::{Column, Table};

/// The terms of all texts of a column.
#[derive(Debug)]
pub struct Bags {
    /// Sorted.
    pub terms: Vec<String>,
    /// For each of the column's texts, its terms in their order and how often it has each.
    bags: Vec<Vec<(u32, u32)>>,
}

impl Bags {
    /// That of a row's cell.
    pub fn of(&self, column: &Column, row: usize) -> &[(u32, u32)] {
        column.cells[row].word_index().map_or(&[], |text| &self.bags[text])
    }

    fn new(column: &Column) -> Self {
        /// Texts that share a dictionary while they are split.
        const TASK: usize = 1 << 11;
        let split = |texts: &[super::field::Word]| {
            let mut dictionary = HashMap::<String, u32>::default();
            let mut number = |term: &str| {
                let next = dictionary.len() as u32;
                dictionary.get(term).copied().unwrap_or_else(|| {
                    dictionary.insert(term.to_owned(), next);
                    next
                })
            };
            let numbers = |text: &str| Vec::from_iter(terms(&text.to_lowercase()).map(&mut number));
            let lists = Vec::from_iter(texts.iter().map(|word| &*word.text).map(numbers));
            (dictionary, lists)
        };
        let parts: Vec<_> = column.words().par_chunks(TASK).map(split).collect();

        let all = parts.iter().flat_map(|(dictionary, _)| dictionary.keys().map(String::as_str));
        let mut terms = Vec::from_iter(foldhash::HashSet::from_iter(all));
        terms.par_sort_unstable();
        let rank: HashMap<&str, u32> = terms.iter().copied().zip(0..).collect();
        let bags = parts.par_iter().flat_map_iter(|(dictionary, lists)| {
            let mut ranks = vec![0; dictionary.len()];
            dictionary.iter().for_each(|(term, &own)| ranks[own as usize] = rank[&term[..]]);
            lists.iter().map(move |list| {
                let mut list = Vec::from_iter(list.iter().map(|&own| ranks[own as usize]));
                list.sort_unstable();
                list.chunk_by(|a, b| a == b).map(|run| (run[0], run.len() as u32)).collect()
            })
        });
        Self { bags: bags.collect(), terms: terms.into_iter().map(str::to_owned).collect() }
    }
}

/// Whether a script writes no spaces between its words: kana and the Chinese characters.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}')
}

/// The runs of letters and digits, and each character of a script without spaces.
fn terms(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        text = text.trim_start_matches(|c: char| !c.is_alphanumeric());
        let first = text.chars().next()?;
        let end = match is_unspaced(first) {
            true => first.len_utf8(),
            false => {
                text.find(|c: char| !c.is_alphanumeric() || is_unspaced(c)).unwrap_or(text.len())
            }
        };
        let term;
        (term, text) = text.split_at(end);
        Some(term)
    })
}

impl Table {
    /// A column is split into terms once, however many folds ask.
    pub(crate) fn bags(&self, column: usize) -> &Bags {
        let cached = &self.bags[column];
        // The work is not done under the lock: a thread that waits for part of it takes up other
        // tasks, and one of those may ask too.
        cached.get().unwrap_or_else(|| {
            let bags = Arc::new(Bags::new(&self.columns[column]));
            cached.get_or_init(|| bags)
        })
    }
}

impl Column {
    /// Whether the texts are sentences, and not names, addresses, paths or codes.
    pub fn is_prose(&self) -> bool {
        /// This many cells show what the others are.
        const SAMPLE: usize = 500;
        /// Words in the average cell: sentences have the first, mostly without capitals, and no
        /// name or address has the second.
        const PHRASE: usize = 3;
        const SENTENCE: usize = 7;
        let sample = self.cells.iter().step_by(self.cells.len().div_ceil(SAMPLE).max(1));
        let sample = sample.filter(|cell| !cell.is_missing()).map(|&cell| self.text(cell));
        let (mut cells, mut all, mut words, mut small) = (0, 0, 0, 0);
        for text in sample {
            cells += 1;
            for piece in text.split(' ') {
                let piece = piece.trim_matches(|c: char| !c.is_alphanumeric());
                // A word of these scripts has about two characters.
                let unspaced = piece.chars().filter(|&c| is_unspaced(c)).count() / 2;
                let is_word =
                    piece.starts_with(char::is_alphabetic) && !piece.contains(['/', '@', '_']);
                all += unspaced.max(1);
                words += unspaced.max(is_word.into());
                small +=
                    usize::from(is_word && unspaced == 0 && !piece.starts_with(char::is_uppercase));
            }
        }
        2 * words > all
            && (words >= SENTENCE * cells || (words >= PHRASE * cells && 2 * small > words))
    }
}
