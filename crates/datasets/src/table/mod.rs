//! Delimited tables, as people and spreadsheets save them.

mod categories;
mod chronology;
mod clock;
mod codes;
mod column;
mod date;
mod dialect;
mod field;
mod kind;
mod names;
mod open;
mod options;
mod prose;
mod quantity;
mod reader;
mod records;
mod target;
mod totals;

use std::fmt;
use std::fs::Metadata;
use std::sync::{Arc, OnceLock};

pub(crate) use categories::Alike;
pub use clock::Clock;
use column::Builder;
pub(crate) use column::{Cell, Column};
pub(crate) use date::{Order, Orders};
use dialect::Dialect;
pub use field::Decimal;
use field::Meaning;
pub(crate) use field::{NA, missing_marks};
pub(crate) use kind::Kind;
pub use options::{Header, Notation, ReadOptions};
pub(crate) use prose::Bags;
pub use reader::TableReader;

use crate::lines::Lines;
use crate::spelling::{excerpt, tidy};
use crate::{Error, Fault, Note};

/// Up to this many different values, a word among numbers ("3+") or a number with a unit ("5 mg")
/// is a class like any other.
const FEW_CLASSES: usize = 10;

/// Named columns of cells, each a number, a text or missing.
///
/// The separator (comma, semicolon, tab or bar), the decimal mark, titles and the header are
/// found from the first lines. Columns get their types later, from a [`Schema`](crate::Schema).
#[derive(Clone)]
pub struct Table {
    source: Arc<Source>,
    columns: Vec<Column>,
    lines: Lines,
    /// The terms of each column that has been read as free text.
    bags: Vec<OnceLock<Arc<Bags>>>,
    /// The lines of the totals and averages that were left out.
    totals: Vec<u64>,
    metadata: Option<Arc<Metadata>>,
}

/// What the batches of one file share.
struct Source {
    file: String,
    dialect: Dialect,
    /// What the reader was told, by the caller or by an earlier file.
    notation: Notation,
    /// The columns whose cells are kept as they are written.
    kept: Vec<usize>,
}

impl Source {
    fn new(file: &str, dialect: Dialect, options: &ReadOptions) -> Result<Self, Error> {
        let notation = options.told();
        let source = Self { file: file.to_owned(), dialect, notation, kept: Vec::new() };
        let kept = options.keep.iter().map(|name| source.column(name)).collect::<Result<_, _>>()?;
        Ok(Self { kept, ..source })
    }

    /// An empty one for each column.
    fn builders(&self) -> Vec<Builder> {
        let builder = |j| Builder::new(self.kept.contains(&j)).with_missing(&self.notation.missing);
        (0..self.dialect.names.len()).map(builder).collect()
    }
}

impl Table {
    fn new(source: Arc<Source>, columns: Vec<Column>, lines: Lines) -> Self {
        let bags = vec![OnceLock::new(); columns.len()];
        Self { source, columns, lines, bags, totals: Vec::new(), metadata: None }
    }

    /// That of the file, for a table from [`open`](Self::open). It says who may see the rows.
    pub fn metadata(&self) -> Option<&Metadata> {
        self.metadata.as_deref()
    }

    /// Takes named columns whose cells are written as in a file, with a decimal point. An empty
    /// cell is missing. In messages, `name` stands for the file and a row's number for its line.
    pub fn from_columns<C: IntoIterator<Item: AsRef<str>>>(
        name: &str,
        columns: impl IntoIterator<Item = (impl AsRef<str>, C)>,
    ) -> Result<Self, Error> {
        let build = |(title, cells): (_, C)| {
            let mut builder = Builder::default();
            for cell in cells {
                let pushed = builder.push(cell.as_ref().trim().as_bytes(), Decimal::Point);
                pushed.map_err(|_| Fault::NotUtf8.in_file(name))?;
            }
            Ok((tidy(AsRef::as_ref(&title)), builder.finish(None)))
        };
        let (names, columns): (Vec<_>, Vec<_>) =
            columns.into_iter().map(build).collect::<Result<_, Error>>()?;
        let rows = columns.first().map_or(0, |column| column.cells.len());
        if let Some(found) = columns.iter().map(|c| c.cells.len()).find(|&found| found != rows) {
            return Err(
                dualfit_matrix::Error::Length { what: "cells in a column", rows, found }.into()
            );
        }
        let mut seen = foldhash::HashSet::default();
        if let Some(repeated) = names.iter().find(|&name| !seen.insert(name)) {
            return Err(Fault::RepeatedName(repeated.clone()).in_file(name));
        }
        let dialect = Dialect::plain(names).map_err(|fault| fault.in_file(name))?;
        let source = Source::new(name, dialect, &ReadOptions::default())?;
        Ok(Self::new(Arc::new(source), columns, Lines::consecutive(1, rows)))
    }

    /// The number of rows.
    pub fn nrows(&self) -> usize {
        self.lines.rows()
    }

    /// The columns' names. One that has none is called `column3`, by its position.
    pub fn names(&self) -> &[String] {
        &self.source.dialect.names
    }

    /// Whether the names come from the file.
    pub fn has_header(&self) -> bool {
        self.source.has_header()
    }

    /// What a later file like this one is to be [read with](ReadOptions::earlier).
    pub fn notation(&self) -> Notation {
        Notation { decimal: Some(self.source.dialect.decimal), ..self.source.notation.clone() }
    }

    /// The name and the cells of each column that [`ReadOptions::keep`] names, in that order.
    pub fn kept(&self) -> impl Iterator<Item = (&str, &[String])> {
        let cells = |j: usize| self.columns[j].kept.as_deref().unwrap_or_default();
        self.source.kept.iter().map(move |&j| (self.names()[j].as_str(), cells(j)))
    }

    /// The line of the file on which a row starts.
    ///
    /// # Panics
    /// If there is no such row.
    pub fn line(&self, row: usize) -> u64 {
        assert!(row < self.nrows(), "the table has no row {row}");
        self.lines.of(row)
    }

    /// A cell in words, if there is such a cell. A missing value is its mark, such as `NA`, or empty.
    pub fn text(&self, row: usize, column: usize) -> Option<String> {
        let column = self.columns.get(column)?;
        let cell = *column.cells.get(row)?;
        Some(cell.marker().map_or_else(|| column.text(cell), String::from))
    }

    /// Whether there is no value in this row and column.
    pub fn is_missing(&self, row: usize, column: usize) -> bool {
        let cell = self.columns.get(column).and_then(|column| column.cells.get(row));
        cell.is_none_or(|cell| cell.is_missing())
    }

    /// Whether the source itself says that a column holds text, as Parquet and Arrow do.
    pub fn is_text(&self, column: usize) -> bool {
        self.columns.get(column).is_some_and(|column| column.is_text)
    }

    /// Where a row, or its cell in the column of this name, stands in the file.
    ///
    /// # Panics
    /// If there is no such row.
    pub fn place(&self, row: usize, column: Option<&str>) -> crate::Place {
        let (file, column) = (self.file().to_owned(), column.map(String::from));
        crate::Place { file, line: Some(self.line(row)), column }
    }

    /// What the reader skipped or assumed.
    pub fn notes(&self) -> Vec<Note> {
        let totals = self.totals.iter().map(|&line| Note::Totals { line });
        self.source.dialect.notes.iter().cloned().chain(totals).collect()
    }

    /// Finds a column by its name, in any letter case and spacing, or else by its number from 1.
    pub fn column(&self, name: &str) -> Result<usize, Error> {
        self.source.column(name)
    }

    /// Finds a column of lists, maps or bytes, which the file has and the table lacks.
    pub fn nested(&self, name: &str) -> Option<&str> {
        self.source.nested(name)
    }

    /// Makes the cells that have one of these texts missing, as [`Notation::missing`] does in reading.
    pub fn mark_missing(&mut self, texts: &[String]) {
        for text in texts.iter().map(|text| tidy(text)) {
            self.columns.iter_mut().for_each(|column| column.blank_out(&text, Decimal::Point));
        }
    }

    /// Removes the rows in which a column has no value, and counts them.
    pub fn drop_missing(&mut self, column: usize) -> usize {
        let Some(column) = self.columns.get(column).filter(|column| column.has_missing()) else {
            return 0;
        };
        let keep: Vec<bool> = column.cells.iter().map(|cell| !cell.is_missing()).collect();
        self.retain(|row| keep[row]);
        keep.len() - self.nrows()
    }

    /// Keeps only the rows whose numbers pass a test.
    pub fn retain(&mut self, keep: impl FnMut(usize) -> bool) {
        let keep = Vec::from_iter((0..self.nrows()).map(keep));
        if keep.contains(&false) {
            self.columns.iter_mut().for_each(|column| column.retain(&keep));
            self.lines.retain(&keep);
            self.bags.fill(OnceLock::new());
        }
    }

    pub(crate) fn file(&self) -> &str {
        &self.source.file
    }

    pub(crate) fn cells(&self, column: usize) -> Result<&Column, Error> {
        Error::check_index("column", column, self.columns.len())?;
        Ok(&self.columns[column])
    }

    /// The column of each name.
    pub(crate) fn find(&self, wanted: &[&str]) -> Result<Vec<usize>, Error> {
        let found = self.source.find(wanted).into_iter().zip(wanted);
        found.map(|(j, name)| j.ok_or_else(|| self.source.no_column(name))).collect()
    }

    pub(crate) fn unseparated(&self) -> &'static str {
        self.source.unseparated()
    }

    /// Says why a cell is not of the given kind.
    pub(crate) fn misfit(&self, row: usize, column: usize, kind: Kind) -> Error {
        let cells = &self.columns[column];
        let value = excerpt(&cells.text(cells.cells[row]));
        let fault = match cells.meaning(cells.cells[row]) {
            None => Fault::Missing,
            Some(Meaning::Date(date)) if let Kind::Date(orders) = kind => {
                match (date.readings(orders), date.readings(Orders::ANY)) {
                    (Some((one, Some(other))), _) => {
                        Fault::AmbiguousDate { value, readings: format!("{one} or {other}") }
                    }
                    (_, Some(_)) => Fault::DateOrder(value),
                    _ => Fault::NotDate(value),
                }
            }
            _ if matches!(kind, Kind::Date(_)) => Fault::NotDate(value),
            _ if matches!(kind, Kind::Clock(_)) => Fault::NotClock(value),
            Some(Meaning::Infinite) => Fault::NotFinite(value),
            Some(Meaning::Formatted) => {
                cells.unread_number(&cells.text(cells.cells[row]), self.source.dialect.decimal)
            }
            _ => Fault::NotNumber(value),
        };
        self.error(fault, Some(row), column)
    }

    pub(crate) fn error(&self, fault: Fault, row: Option<usize>, column: usize) -> Error {
        fault.at(self.file(), row.map(|row| self.line(row)), Some(&self.names()[column]))
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Table")
            .field("file", &self.file())
            .field("names", &self.names())
            .field("rows", &self.nrows())
            .finish_non_exhaustive()
    }
}
