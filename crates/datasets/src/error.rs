use std::{fmt, io};

use crate::limits;

/// What stands for the file in messages about record batches.
pub(crate) const FRAME: &str = "the data frame";

/// Data that cannot be read, prepared, split or scored.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error("{place}: {fault}")]
    File { place: Box<Place>, fault: Fault },
    #[error("{found} {what} are more than the limit of {limit}")]
    Limit { what: &'static str, found: usize, limit: usize },
    #[error(
        "the target looks continuous, with {distinct} different numbers in {rows} rows, and a \
         classifier needs classes; use a regression model"
    )]
    Continuous { distinct: usize, rows: usize },
    #[error("there is no {what} {index}: there are {count}, counted from 0")]
    OutOfRange { what: &'static str, index: usize, count: usize },
    #[error("{name} must be {expected}, not {value}")]
    Setting { name: &'static str, expected: String, value: f64 },
    #[error("{found} {what} are too few for {purpose}")]
    TooFew { what: &'static str, found: usize, purpose: String },
    #[error(
        "class {class:?} has {rows} row(s), so fold {fold} would train on fewer than two classes; \
         add rows of that class, or fit without cross-validation"
    )]
    LostClass { class: String, rows: usize, fold: usize },
    #[error("a deviance needs each {what} to be {expected}, and row {row} (from 0) has {value}")]
    Domain { row: usize, value: f64, what: &'static str, expected: &'static str },
    #[error("the values are too large in magnitude to compute with; use larger units")]
    Overflow,
    #[error("the saved {0} is inconsistent")]
    Damaged(&'static str),
    #[error(transparent)]
    Data(#[from] dualfit_matrix::Error),
}

/// Where in a file something is wrong.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    /// The name that the reader was given.
    pub file: String,
    /// The line, or the row of a sheet, a Parquet file or a data frame, counted from 1.
    pub line: Option<u64>,
    /// The column's name.
    pub column: Option<String>,
}

/// What is wrong in a file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Fault {
    #[error("{0}")]
    Io(io::Error),
    #[error("{0}")]
    Unreadable(String),
    #[error("the file is empty")]
    Empty,
    #[error("there are no rows of data")]
    NoRows,
    #[error(
        "this is not UTF-8 text; name a table's encoding, as in --encoding windows-1252, or save \
         the file as UTF-8"
    )]
    NotUtf8,
    #[error(
        "{0:?} is no encoding's name; --encoding takes the WHATWG labels, such as utf-8, \
         windows-1252, latin1, utf-16le, shift_jis or gbk"
    )]
    Encoding(String),
    #[error(
        "{0:?} cannot separate columns; --delimiter takes one ASCII character, but no quote, backslash or line end"
    )]
    Delimiter(char),
    #[error(
        "a quote opens in this row and takes in the rows below it; if it is part of the value, \
         put the value in quotes and write that quote twice"
    )]
    StrayQuote,
    #[error("a quote opens in this row and never closes")]
    OpenQuote,
    #[error("the row is longer than {} MiB; is a quote left open?", limits::ROW_BYTES >> 20)]
    LongRow,
    #[error(
        "the row has {found} field(s), but the table has {expected} columns, separated by \
         {delimiter:?}; remove lines that are not data, quote values that hold the separator, \
         or name another with --delimiter"
    )]
    Ragged { found: usize, expected: usize, delimiter: char },
    #[error("two columns are named {0:?}; rename one")]
    RepeatedName(String),
    #[error("there is no column {name:?}; {hint}")]
    NoColumn { name: String, hint: String },
    #[error(
        "a file without a header must have the {expected} columns of the training file, with or \
         without the target, but this one has {found}"
    )]
    Width { found: usize, expected: usize },
    #[error("{0:?} is not a number")]
    NotNumber(String),
    #[error(
        "{0:?} is not a number, as the rest of the column is; correct it, give it to --missing if \
         it marks a missing value, or give the column to --categorical"
    )]
    StrayWord(String),
    #[error(
        "{value:?} is not a number with the file's decimal {mark}; use one decimal mark \
         throughout or name the other with --decimal"
    )]
    Formatted { value: String, mark: &'static str },
    #[error(
        "the {mark} in {value:?} may separate thousands or decimals; name the decimal mark \
         with --decimal point or --decimal comma"
    )]
    Thousands { value: String, mark: &'static str },
    #[error(
        "{value:?} is in another unit than the column's other numbers, which {others}; write them all in one"
    )]
    MixedUnits { value: String, others: String },
    #[error(
        "{value:?} and the other targets are {what}; write them as plain numbers to predict a \
         number, or give the column to --categorical to predict classes"
    )]
    NotClasses { value: String, what: &'static str },
    #[error("{value:?} and the rest of the column are {what}; write them as plain numbers")]
    NotCategories { value: String, what: &'static str },
    #[error("{0:?} is not a date that can be read; write dates as 2024-01-31 or 2024-01-31 12:00")]
    NotDate(String),
    #[error(
        "{value:?} may be {readings}, and the other dates do not show which; write dates as 2024-01-31"
    )]
    AmbiguousDate { value: String, readings: String },
    #[error(
        "{0:?} has day and month in another order than the dates before it; write dates as 2024-01-31"
    )]
    DateOrder(String),
    #[error(
        "{0:?} is not a time, as the rest of the column is; write it like 14:30:00, or give it to \
         --missing"
    )]
    NotClock(String),
    #[error("there is no category {level:?} to compare the others with; {hint}")]
    NoLevel { level: String, hint: String },
    #[error("the column is given two types, of numeric, categorical and text; choose one")]
    TwoTypes,
    #[error("{0}, or give the column to --ignore or --categorical")]
    InFeature(Box<Fault>),
    #[error("{0:?} is not finite, and no model can use an infinite or undefined value")]
    NotFinite(String),
    #[error("the value is missing")]
    Missing,
    #[error("the weight {0} is negative")]
    NegativeWeight(f64),
    #[error("there are more than {limit} {what}, which is the limit")]
    TooMany { what: &'static str, limit: usize },
    #[error("no column is left to learn from{0}")]
    NoFeatures(String),
    #[error(
        "{0:?} is not a numeric label; a LIBSVM line reads `label index:value ...`, and a table \
         needs a name that ends in .csv, .tsv or .txt, or a model that was fitted to a table"
    )]
    NotLabel(String),
    #[error("the line has no label, but other lines have")]
    NoLabel,
    #[error("{0:?} is not of the form index:value")]
    NotEntry(String),
    #[error("feature index {0} is above the limit of {limit}", limit = limits::INDEX)]
    LargeIndex(String),
    #[error("feature index {0} is given twice")]
    RepeatedIndex(u32),
    #[error("there is a feature index 0, but the training file counted its features from 1")]
    ZeroIndex,
    #[error(
        "data row {row} of a precomputed kernel must start with 0:N, where N is the row's own \
         index, from 1 to {columns}"
    )]
    Serial { row: usize, columns: usize },
    #[error("the rows hold {found} kernel values, but the training rows need {expected}")]
    ShortKernel { found: usize, expected: usize },
}

impl Fault {
    pub(crate) fn at(self, file: &str, line: Option<u64>, column: Option<&str>) -> Error {
        let place = Place { file: file.to_owned(), line, column: column.map(str::to_owned) };
        Error::File { place: Box::new(place), fault: self }
    }

    pub(crate) fn in_file(self, file: &str) -> Error {
        self.at(file, None, None)
    }
}

impl Error {
    pub(crate) fn check_index(what: &'static str, index: usize, count: usize) -> Result<(), Self> {
        if index < count { Ok(()) } else { Err(Self::OutOfRange { what, index, count }) }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        let has_rows = self.file == FRAME || self.file.to_lowercase().ends_with(".parquet");
        let unit = if has_rows { "row" } else { "line" };
        self.line.iter().try_for_each(|line| write!(f, ", {unit} {line}"))?;
        self.column.iter().try_for_each(|column| write!(f, ", column {column:?}"))
    }
}
