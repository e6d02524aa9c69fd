use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Serialize;

use crate::limits;
use crate::spelling::{excerpt, quoted};

/// Something that was done to the data, or noticed in it, that its user should be told.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "note", rename_all = "kebab-case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are as the variant describes them")]
pub enum Note {
    /// Lines above the table were skipped; `first` is how they start.
    Title { lines: usize, first: String },
    /// A row below the data held its totals or averages, and was left out.
    Totals { line: u64 },
    /// The first row is data, so the columns are named by their position.
    NoHeader,
    /// The header lacks a name for the first column, which is taken to name the rows.
    RowNames,
    /// Between semicolons, every point is where a thousands separator would be.
    Thousands { example: String },
    /// A column gives no feature.
    LeftOut { column: String, reason: Reason },
    /// Categories of a column, or classes, differ only in case or punctuation and are kept apart.
    LookAlike { column: Option<String>, spellings: Vec<String> },
    /// `NA` stands among codes like itself, so it is read as one of them.
    CodeNa { column: String },
    /// Missing cells were filled in from the training rows.
    Imputed { column: String, cells: usize },
    /// Cells hold categories that no training row had.
    Unseen { column: String, cells: usize, examples: Vec<String> },
    /// Cells hold a category in another letter case, and were read as that category.
    Recased { column: String, example: String, category: String },
    /// A class is too rare to be tested in every fold; `untrained` folds do not train on it.
    RareClass { class: String, rows: usize, folds: usize, untrained: usize },
}

/// Why a column gives no feature.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Reason {
    /// It has no values.
    Empty,
    /// Most of its texts differ, as identifiers and free text do.
    Identifier,
    /// It has more than [`limits::CATEGORIES`] categories.
    ManyCategories,
    /// It numbers the rows, under no name, as pandas and R write it, or under one like `id`.
    RowNumber,
}

impl Note {
    /// Whether this may be a mistake in the data. Other notes belong in a summary.
    pub fn is_warning(&self) -> bool {
        !matches!(
            self,
            Self::Title { .. }
                | Self::Totals { .. }
                | Self::NoHeader
                | Self::RowNames
                | Self::LeftOut { .. }
                | Self::Imputed { .. }
        )
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Title { lines, first } => {
                write!(f, "skipped {} above the table: {first:?}", counted(*lines, "line"))
            }
            Self::Totals { line } => write!(f, "left out the totals or averages on line {line}"),
            Self::NoHeader => f.write_str("no header: the columns are column1, column2 and so on"),
            Self::RowNames => {
                f.write_str("the header is one field short, so column1 is taken to name the rows")
            }
            Self::Thousands { example } => write!(
                f,
                "the point in {example:?} is read as a decimal point; if it separates thousands, \
                 save the file without such separators"
            ),
            Self::LeftOut { column, reason } => write!(f, "left out column {column:?}: {reason}"),
            Self::LookAlike { column, spellings } => {
                match column {
                    Some(column) => write!(f, "column {column:?}: the categories ")?,
                    None => f.write_str("the classes ")?,
                }
                let spellings = quoted(spellings);
                write!(f, "{spellings} differ only in case or punctuation, and are kept apart")
            }
            Self::CodeNa { column } => write!(
                f,
                "column {column:?}: \"NA\" is read as a code like the others; if it marks a missing \
                 value, leave those cells empty"
            ),
            Self::Imputed { column, cells } => {
                write!(f, "imputed {} in column {column:?}", counted(*cells, "missing cell"))
            }
            Self::Unseen { column, cells, examples } => write!(
                f,
                "column {column:?}: {} with a category unseen in training, such as {}",
                counted(*cells, "cell"),
                quoted(examples)
            ),
            Self::Recased { column, example, category } => write!(
                f,
                "column {column:?}: categories unseen in training are matched in any letter case, \
                 such as {example:?} to {category:?}"
            ),
            Self::RareClass { class, rows, folds, untrained } => {
                write!(f, "class {class:?} has {} for {folds} folds", counted(*rows, "row"))?;
                match untrained {
                    0 => f.write_str(", so some folds cannot test it"),
                    _ => write!(f, ", and {} cannot train on it", counted(*untrained, "fold")),
                }
            }
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Empty => f.write_str("it has no values"),
            Self::Identifier => f.write_str("it holds identifiers or free text"),
            Self::ManyCategories => write!(f, "it has over {} categories", limits::CATEGORIES),
            Self::RowNumber => f.write_str("it numbers the rows"),
        }
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// How many cells of each column were missing or held an unseen category.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Counts(BTreeMap<String, Tally>);

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Tally {
    pub imputed: usize,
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
