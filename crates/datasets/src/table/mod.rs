//! Delimited tables, as people and spreadsheets save them.

mod categories;
mod column;
mod date;
mod dialect;
mod field;
mod kind;
mod names;
mod open;
mod options;
mod quantity;
mod reader;
mod records;
mod totals;

use std::fmt;
use std::fs::Metadata;
use std::sync::Arc;

pub(crate) use categories::Categories;
pub(crate) use column::Column;
use column::{Builder, Cell};
pub(crate) use date::{Order, Orders};
use dialect::Dialect;
pub use field::Decimal;
use field::{Meaning, NA};
pub(crate) use kind::{Kind, exceeds};
pub use options::{Header, Notation, ReadOptions};
pub use reader::TableReader;

use crate::spelling::{excerpt, tidy};
use crate::{Error, Fault, Labels, Note, limits};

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
    lines: Vec<u64>,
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
    /// `lines` has the line of each row.
    fn new(source: Arc<Source>, columns: Vec<Column>, lines: Vec<u64>) -> Self {
        Self { source, columns, lines, totals: Vec::new(), metadata: None }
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
        Ok(Self::new(Arc::new(source), columns, (1..=rows as u64).collect()))
    }

    /// The number of rows.
    pub fn nrows(&self) -> usize {
        self.lines.len()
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
        self.lines[row]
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

    /// Makes `NA` in a target a class, and no missing value, if it is one of a model's `known`
    /// classes. Without a model it does so if `NA` stands among codes like itself, and warns.
    pub fn keep_na(&mut self, column: usize, known: Option<&[String]>) -> Option<Note> {
        let cells = self.columns.get_mut(column)?;
        if !known.map_or_else(|| cells.has_code_na(), |known| known.iter().any(|class| class == NA))
        {
            return None;
        }
        *cells = cells.with_markers(|marker| marker == NA).into_owned();
        known.is_none().then(|| Note::CodeNa { column: self.names()[column].clone() })
    }

    /// Removes the rows in which a column has no value, and counts them.
    pub fn drop_missing(&mut self, column: usize) -> usize {
        let Some(column) = self.columns.get(column) else { return 0 };
        let keep: Vec<bool> = column.cells.iter().map(|cell| !cell.is_missing()).collect();
        if keep.contains(&false) {
            self.columns.iter_mut().for_each(|column| column.retain(&keep));
            column::retain(&mut self.lines, &keep);
        }
        keep.len() - self.nrows()
    }

    /// Whether a column holds numbers. Stray words among numbers are an error.
    pub fn is_numeric(&self, column: usize) -> Result<bool, Error> {
        Ok(self.kind(column)? == Kind::Number)
    }

    /// A column's numbers. Every row must have one.
    pub fn numbers(&self, column: usize) -> Result<Vec<f64>, Error> {
        let cells = self.cells(column)?;
        let number = |(row, &cell)| {
            cells.value(cell, Kind::Number).ok_or_else(|| self.misfit(row, column, Kind::Number))
        };
        cells.cells.iter().enumerate().map(number).collect()
    }

    /// A column's numbers, none of which may be negative.
    pub fn weights(&self, column: usize) -> Result<Vec<f64>, Error> {
        let weights = self.numbers(column)?;
        match weights.iter().position(|&weight| weight < 0.0) {
            Some(row) => Err(self.error(Fault::NegativeWeight(weights[row]), Some(row), column)),
            None => Ok(weights),
        }
    }

    /// A column's classes. Every row must have one, and they must not be quantities.
    pub fn labels(&self, column: usize) -> Result<Labels, Error> {
        self.check_target(column)?;
        self.read_labels(column, false, Labels::from_numbers)
    }

    /// A column's classes, [aligned](Labels::align) with those of a model. With none `known`,
    /// every value is a class.
    pub fn labels_as(&self, column: usize, known: &[String]) -> Result<Labels, Error> {
        let words = known.is_empty() || known.iter().any(|class| class.parse::<f64>().is_err());
        Ok(self.read_labels(column, words, |y| Labels::from_numbers_as(y, known))?.align(known))
    }

    /// Unless `words` are expected, one among many numbers is an error.
    fn read_labels(
        &self,
        column: usize,
        words: bool,
        from_numbers: impl Fn(&[f64]) -> Result<Labels, Error>,
    ) -> Result<Labels, Error> {
        let cells = self.cells(column)?;
        let all_numbers = cells.present().all(|cell| cells.value(cell, Kind::Number).is_some());
        let infinite = |cell| cells.meaning(cell) == Some(Meaning::Infinite);
        let mixed_up = || exceeds(cells.present(), FEW_CLASSES) || cells.present().any(infinite);
        if all_numbers || (!words && cells.kind() == Kind::Number && mixed_up()) {
            return from_numbers(&self.numbers(column)?);
        }
        let Categories { names, indices } = self.categories(column, "classes", limits::CLASSES)?;
        let index = |(row, index): (usize, Option<u32>)| {
            index.map(|i| i as usize).ok_or_else(|| self.error(Fault::Missing, Some(row), column))
        };
        let indices = indices.into_iter().enumerate().map(index).collect::<Result<_, _>>()?;
        Ok(Labels { classes: names, indices })
    }

    /// A number for each row, shared by the rows that have the same value in a column.
    /// The rows without a value are one group.
    pub fn groups(&self, column: usize) -> Vec<usize> {
        let cells = self.columns.get(column);
        let groups = cells.and_then(|cells| cells.categories(0..self.nrows(), usize::MAX));
        let number = |index: Option<u32>| index.map_or(0, |index| index as usize + 1);
        groups.into_iter().flat_map(|groups| groups.indices).map(number).collect()
    }

    pub(crate) fn file(&self) -> &str {
        &self.source.file
    }

    pub(crate) fn cells(&self, column: usize) -> Result<&Column, Error> {
        Error::check_index("column", column, self.columns.len())?;
        Ok(&self.columns[column])
    }

    /// Whether the column has whole numbers and is the index that pandas or R wrote, in which
    /// numbers may repeat, or is named as identifiers are and has another number in each row.
    pub(crate) fn numbers_rows(&self, column: usize) -> bool {
        let name = &self.names()[column];
        let index = (column == 0 && self.source.dialect.unnamed_first) || name == "Unnamed: 0";
        let numbered = |mut numbers: Vec<f64>| {
            numbers.sort_unstable_by(f64::total_cmp);
            let whole = numbers.iter().all(|x| x.fract() == 0.0 && *x >= 0.0);
            whole && (index || numbers.is_sorted_by(|a, b| a < b))
        };
        (index || names_identifier(name)) && self.numbers(column).is_ok_and(numbered)
    }

    /// What a column holds, after checking that all its cells do.
    pub(crate) fn kind(&self, column: usize) -> Result<Kind, Error> {
        let cells = self.cells(column)?;
        let kind = cells.kind();
        if matches!(kind, Kind::Empty | Kind::Text) {
            return Ok(kind);
        }
        let fits = |&cell: &Cell| cell.is_missing() || cells.value(cell, kind).is_some();
        match cells.cells.iter().position(|cell| !fits(cell)).map(|i| self.misfit(i, column, kind))
        {
            Some(Error::File { place, fault: Fault::NotNumber(word) }) => {
                Err(Error::File { place, fault: Fault::StrayWord(word) })
            }
            Some(error) => Err(error),
            None => Ok(kind),
        }
    }

    pub(crate) fn categories(
        &self,
        column: usize,
        what: &'static str,
        limit: usize,
    ) -> Result<Categories, Error> {
        let categories = self.cells(column)?.categories(0..self.nrows(), limit);
        categories.ok_or_else(|| self.error(Fault::TooMany { what, limit }, None, column))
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
            Some(Meaning::Infinite) => Fault::NotFinite(value),
            Some(Meaning::Formatted) => {
                cells.unread_number(&cells.text(cells.cells[row]), self.source.dialect.decimal)
            }
            _ => Fault::NotNumber(value),
        };
        self.error(fault, Some(row), column)
    }

    fn error(&self, fault: Fault, row: Option<usize>, column: usize) -> Error {
        fault.at(self.file(), row.map(|row| self.lines[row]), Some(&self.names()[column]))
    }
}

/// Whether a name is like `id`, `user_id` or `PassengerId`, or is what pandas calls an old index.
fn names_identifier(name: &str) -> bool {
    let last_word = name.rsplit([' ', '_', '-', '.']).next().unwrap_or(name);
    let stem = name.strip_suffix("Id").or_else(|| name.strip_suffix("ID"));
    let camel = stem.is_some_and(|stem| stem.ends_with(char::is_lowercase));
    last_word.eq_ignore_ascii_case("id") || camel || matches!(name, "index" | "level_0")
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
