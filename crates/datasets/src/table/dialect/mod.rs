//! How a table is written, as its first lines show.

mod mark;
mod remarks;
mod sample;
mod separator;

pub use mark::{Mark, Sign, Tally};
use remarks::Comments;
pub use remarks::Outline;
use sample::{Sample, Shape};

use super::field::{Decimal, clean};
use super::names::make_distinct;
use super::records::{Position, Record, Records, Syntax, is_comment};
use super::{Header, ReadOptions};
use crate::spelling::excerpt;
use crate::{Fault, Note, limits};

/// What a table's columns are called, and what its reader has found.
#[derive(Clone)]
pub struct Dialect {
    pub decimal: Decimal,
    pub names: Vec<String>,
    /// Whether the header names the other columns but not the first.
    pub unnamed_first: bool,
    pub notes: Vec<Note>,
}

/// How to read the rows of delimited text.
pub struct Layout {
    /// Where the data starts, below titles and the header.
    pub start: Position,
    pub syntax: Syntax,
    pub outline: Outline,
    /// For each column, whether it may be one of numbers.
    pub numeric: Vec<bool>,
    pub mark: Mark,
}

/// A fault, with its line if it has one.
type Located = (Option<u64>, Fault);

impl Dialect {
    /// The dialect of columns that were never text.
    pub fn plain(mut names: Vec<String>) -> Result<Self, Fault> {
        if names.len() > limits::COLUMNS {
            return Err(Fault::TooMany { what: "columns", limit: limits::COLUMNS });
        }
        let notes = Vec::from_iter(make_distinct(&mut names));
        Ok(Self { decimal: Decimal::Point, names, unnamed_first: false, notes })
    }

    /// `head` is the first lines of a file, or all of them if it is also the `last`.
    pub fn detect(
        head: &[u8],
        last: bool,
        options: &ReadOptions,
    ) -> Result<(Self, Layout), Located> {
        Self::below(Comments::of(head), head, last, options)
    }

    fn below(
        mut comments: Comments,
        head: &[u8],
        last: bool,
        options: &ReadOptions,
    ) -> Result<(Self, Layout), Located> {
        let (told, header) = (options.told(), options.header);
        let skipped = Position { byte: comments.bytes() as u32, line: comments.lines.len() as u32 };
        let line = |line: u32| u64::from(skipped.line + line) + 1;
        let at = |row_line, fault| (Some(line(row_line)), fault);
        let body = &head[comments.bytes()..];
        let given = told.delimiter_byte().map_err(|fault| (None, fault))?;
        let commented = comments.texts().any(is_comment);
        let comma = options.notation.decimal.or(options.earlier.decimal) == Some(Decimal::Comma);
        let (mut syntax, mut records) = separator::split(body, last, given, commented, comma);
        if records.filled().is_empty() {
            let fault = records.split(syntax, true).err();
            return Err(fault.map_or((None, Fault::Empty), |fault| at(records.end.line, fault)));
        }

        let rows = table_rows(&records, last);
        let sample = Sample::new(&rows, &told.missing);

        let row_names = header != Header::Absent && sample.has_row_names(records.text());
        let find_start = |header| if row_names { (0, true) } else { sample.start(header) };
        let (first, named) = find_start(Header::Auto);
        let surely_named = row_names || (named && sample.is_surely_names(first));
        if !surely_named && comments.release_rows(syntax, sample.width) {
            return Self::below(comments, head, last, options);
        }
        // NumPy writes its header as a comment, with whatever separator the user gave it.
        let syntaxes = [syntax, Syntax::of(b','), Syntax::of(b';'), Syntax::BLANKS];
        let in_comment = (!surely_named && header != Header::Absent)
            .then(|| comments.names(&syntaxes[..if named { 1 } else { 4 }], sample.width))
            .flatten();
        let (titles, named) = if in_comment.is_some() { (0, false) } else { find_start(header) };
        let names_row =
            in_comment.as_ref().map(|names| names.row(0)).or(named.then(|| rows[titles]));
        let units = named && sample.is_units(titles + 1);
        let data = titles + usize::from(named) + usize::from(units);

        let mut notes = Vec::from_iter(row_names.then_some(Note::RowNames));
        let remarks = comments.texts().count().saturating_sub(in_comment.iter().count());
        let above =
            comments.texts().take(remarks).chain(rows[..titles].iter().map(|row| caption(*row)));
        notes.extend(summary(above).map(|(lines, first)| Note::Title { lines, first }));
        notes.extend(units.then(|| Note::Units { line: line(rows[data - 1].start.line) }));
        let names = names(names_row, rows[titles].width(), row_names);
        let names_line =
            Some(if named { line(rows[titles].start.line) } else { skipped.line.into() });
        let names = names.ok_or((names_line, Fault::NotUtf8))?;
        let mut dialect = Self::plain(names).map_err(|fault| (names_line, fault))?;
        notes.extend(names_row.is_none().then_some(Note::NoHeader));

        let width = dialect.names.len();
        let full = names_row.map_or(width, |row| usize::from(row_names) + row.extent());
        let shortest = sample.shortest(data, full);
        notes.extend(shortest.map(|_| Note::ShortRows));
        let shape = |j: usize| sample.columns.get(j).copied().unwrap_or(Shape::Missing);
        let starts_with_value = matches!(shape(0), Shape::Number | Shape::Date);
        syntax.comments = commented && (starts_with_value || syntax.runs);

        let (mark, warning) = match options.notation.decimal {
            Some(decimal) => (Mark::Sure(decimal), None),
            None => Tally::of(&rows[data..], 0..width)
                .settle(syntax.delimiter, options.earlier.decimal)
                .map_err(|(line, fault)| at(line, fault))?,
        };
        dialect.decimal = mark.decimal();
        dialect.unnamed_first = row_names || names_row.is_some_and(|row| row.field(0).is_empty());
        dialect.notes = notes.into_iter().chain(dialect.notes).chain(warning).collect();

        let start = match data.checked_sub(1) {
            Some(above) => records.after(rows[above]),
            None => Position::default(),
        };
        // Blank lines above a table without a header may be its first cells.
        let skipped = if data == 0 && comments.texts().next().is_none() { start } else { skipped };
        let layout = Layout {
            start: Position { byte: skipped.byte + start.byte, line: skipped.line + start.line },
            syntax,
            outline: Outline { least: shortest.unwrap_or(full), width, starts_with_value },
            numeric: (0..width)
                .map(|j| matches!(shape(j), Shape::Number | Shape::Missing))
                .collect(),
            mark,
        };
        Ok((dialect, layout))
    }
}

/// The rows that have a value, without the notes below them.
fn table_rows(records: &Records, last: bool) -> Vec<Record<'_>> {
    let mut rows = records.filled();
    let (width, usual) = separator::usual_width(rows.iter().copied());
    let outline = Outline { least: width, width, starts_with_value: false };
    if let Some(footer) = outline.footer(records).filter(|_| last && 2 * usual > rows.len()) {
        rows.retain(|row| row.start.byte < records.row(footer).start.byte);
    }
    rows
}

/// The first text in a row.
pub fn caption(row: Record<'_>) -> &[u8] {
    row.fields().find(|field| !field.is_empty()).unwrap_or_default()
}

/// How many lines there are, if any, and how they start.
pub fn summary<'a>(mut lines: impl Iterator<Item = &'a [u8]>) -> Option<(usize, String)> {
    let first = excerpt(String::from_utf8_lossy(lines.next()?).trim());
    Some((1 + lines.count(), first))
}

/// The names in a header, or else `width` of them by position; `None` if one is not UTF-8.
fn names(header: Option<Record>, width: usize, row_names: bool) -> Option<Vec<String>> {
    let fields = header.map_or_else(|| vec![&[][..]; width], |row| row.fields().collect());
    let name = |(field, number)| {
        let name = clean(str::from_utf8(field).ok()?);
        Some(if name.is_empty() { format!("column{number}") } else { name })
    };
    row_names.then_some(&[][..]).into_iter().chain(fields).zip(1..).map(name).collect()
}
