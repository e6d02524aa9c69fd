use std::collections::{BTreeMap, BTreeSet};

use crate::Note;
use crate::spelling::excerpt;

/// How many cells of each column were missing or held an unseen category.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Counts(BTreeMap<String, Tally>);

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Tally {
    pub imputed: usize,
    /// Whether the dates were read in another order than in training.
    pub reordered: bool,
    unseen: usize,
    examples: BTreeSet<String>,
    /// The first text that was matched in another letter case, and its category.
    recased: Option<(String, String)>,
}

impl Tally {
    /// Enough to recognise the problem, and a bound on the memory of a stream.
    const EXAMPLES: usize = 3;

    pub fn add_recased(&mut self, text: &str, category: &str) {
        self.recased.get_or_insert_with(|| (excerpt(text), excerpt(category)));
    }

    pub fn add_unseen(&mut self, category: &str, cells: usize) {
        self.unseen += cells;
        self.examples.insert(excerpt(category));
        if self.examples.len() > Self::EXAMPLES {
            self.examples.pop_last();
        }
    }
}

impl Counts {
    pub(crate) fn record(&mut self, column: &str, tally: &Tally) {
        if *tally != Tally::default() {
            let total = self.0.entry(column.to_owned()).or_default();
            total.imputed += tally.imputed;
            total.reordered |= tally.reordered;
            total.unseen += tally.unseen;
            tally.examples.iter().for_each(|example| total.add_unseen(example, 0));
            tally.recased.iter().for_each(|(text, category)| total.add_recased(text, category));
        }
    }

    /// Adds the counts of another batch.
    pub fn add(&mut self, other: &Self) {
        other.0.iter().for_each(|(column, tally)| self.record(column, tally));
    }

    /// The missing cells of all columns.
    pub fn imputed(&self) -> usize {
        self.0.values().map(|tally| tally.imputed).sum()
    }

    /// The cells of all columns that held an unseen category.
    pub fn unseen(&self) -> usize {
        self.0.values().map(|tally| tally.unseen).sum()
    }

    /// A note for each count that is not zero.
    pub fn notes(&self) -> Vec<Note> {
        let mut notes = Vec::new();
        for (column, tally) in &self.0 {
            if tally.imputed > 0 {
                notes.push(Note::Imputed { column: column.clone(), cells: tally.imputed });
            }
            notes.extend(tally.reordered.then(|| Note::OtherOrder { column: column.clone() }));
            if let Some((example, category)) = tally.recased.clone() {
                notes.push(Note::Recased { column: column.clone(), example, category });
            }
            if tally.unseen > 0 {
                let examples = tally.examples.iter().cloned().collect();
                notes.push(Note::Unseen { column: column.clone(), cells: tally.unseen, examples });
            }
        }
        notes
    }
}
