use std::fmt;

use serde::Serialize;

use crate::spelling::quoted;

/// Something that was done to the data, or noticed in it, that its user should be told.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "note", rename_all = "kebab-case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are as the variant describes them")]
pub enum Note {
    /// Lines above the table were skipped; `first` is how they start.
    Title { lines: usize, first: String },
    /// Lines below the table were skipped; `first` is how they start.
    Footer { lines: usize, first: String },
    /// A row below the header held the columns' units, and was skipped.
    Units { line: u64 },
    /// Some rows leave out their last cells, which count as missing.
    ShortRows,
    /// Columns had the name of one before them, and got these.
    Renamed { names: Vec<String> },
    /// A row below the data held its totals or averages, and was left out.
    Totals { line: u64 },
    /// The first row is data, so the columns are named by their position.
    NoHeader,
    /// The header lacks a name for the first column, which is taken to name the rows.
    RowNames,
    /// Between semicolons, every decimal mark is where a thousands separator would be.
    Thousands { example: String },
    /// A mark that is usually the decimal one in such a file is read as a thousands separator.
    Grouped { example: String },
    /// A column gives no feature.
    LeftOut { column: String, reason: Reason },
    /// Categories of a column, or classes, differ only in case or punctuation and are kept apart.
    LookAlike { column: Option<String>, spellings: Vec<String> },
    /// `NA` stands among codes like itself, so it is read as one of them.
    CodeNa { column: String },
    /// A column holds prose, and gives a feature for each of its words.
    Prose { column: String },
    /// A column holds identifiers in some rows only, and gives one feature, which tells those rows.
    Presence { column: String },
    /// A later file's dates have day and month in another order than the training file's.
    OtherOrder { column: String },
    /// A column holds clock times or durations; `example` is read as `seconds`.
    Clock { column: String, example: String, seconds: String },
    /// So many of a column's categories are rare, and share one indicator.
    Pooled { column: String, categories: usize },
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
    /// Most of its texts differ, and they are no prose.
    Identifier,
    /// It numbers the rows, under no name, as pandas and R write it, or under one like `id`.
    RowNumber,
    /// It counts the rows, under a name that does not say so.
    Counter,
    /// A Parquet file has lists, maps or bytes in it.
    Nested,
}

impl Note {
    /// Whether this may be a mistake in the data. Other notes belong in a summary.
    pub fn is_warning(&self) -> bool {
        !matches!(
            self,
            Self::Title { .. }
                | Self::Units { .. }
                | Self::Totals { .. }
                | Self::NoHeader
                | Self::RowNames
                | Self::LeftOut {
                    reason: Reason::Empty | Reason::Identifier | Reason::Nested | Reason::RowNumber,
                    ..
                }
                | Self::Presence { .. }
                | Self::Prose { .. }
                | Self::Clock { .. }
                | Self::Pooled { .. }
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
            Self::Footer { lines, first } => {
                write!(f, "skipped {} below the table: {first:?}", counted(*lines, "line"))
            }
            Self::Units { line } => write!(f, "skipped the units on line {line}"),
            Self::ShortRows => {
                f.write_str("some rows are short, so their last cells count as missing")
            }
            Self::Renamed { names } => write!(
                f,
                "a repeated name stands for its first column, and the others are called {}",
                quoted(names)
            ),
            Self::Totals { line } => write!(f, "left out the totals or averages on line {line}"),
            Self::NoHeader => f.write_str("no header: the columns are column1, column2 and so on"),
            Self::RowNames => {
                f.write_str("the header is one field short, so column1 is taken to name the rows")
            }
            Self::Thousands { example } => {
                let [mark, other] = marks(example);
                write!(
                    f,
                    "the {mark} in {example:?} is read as a decimal {mark}; if it separates \
                     thousands, give --decimal {other}"
                )
            }
            Self::Grouped { example } => {
                let [mark, _] = marks(example);
                write!(
                    f,
                    "the {mark} in {example:?} is read as separating thousands; if it marks \
                     decimals, give --decimal {mark}"
                )
            }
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
            Self::Prose { column } => {
                write!(f, "column {column:?} is read as text, with a feature for each word")
            }
            Self::Presence { column } => {
                write!(
                    f,
                    "column {column:?} holds identifiers, so it counts only as filled or blank"
                )
            }
            Self::OtherOrder { column } => write!(
                f,
                "column {column:?}: some dates rule out the training file's order of day and month, \
                 so all are read in the other order"
            ),
            Self::Clock { column, example, seconds } => {
                write!(f, "column {column:?} is read in seconds: {example:?} is {seconds}")
            }
            Self::Pooled { column, categories } => {
                write!(f, "column {column:?}: the {categories} rarest categories count as one")
            }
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
                "column {column:?}: values that differ only in letter case are one, so {example:?} \
                 is read as {category:?}; fitting with --categorical keeps them apart"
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
            Self::Identifier => {
                f.write_str("it holds identifiers or names (--text would use its words)")
            }
            Self::Nested => f.write_str("it holds lists, maps or bytes"),
            Self::RowNumber => f.write_str("it numbers the rows"),
            Self::Counter => f.write_str("it counts the rows; --numeric would use it"),
        }
    }
}

/// The name of the mark in a number, and of the other.
fn marks(number: &str) -> [&'static str; 2] {
    if number.contains(',') { ["comma", "point"] } else { ["point", "comma"] }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
