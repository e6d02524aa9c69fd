//! Text to rows of fields.

mod quotes;
mod stops;

use std::ops::Range;

use quotes::Quoted;
use stops::Stops;

use crate::{Fault, limits};

/// What separates fields, and what is no row.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Syntax {
    pub delimiter: u8,
    /// Whether any run of spaces and tabs is one separator. The delimiter is then a space.
    pub runs: bool,
    /// Whether lines that start with `#` and a space are passed over.
    pub comments: bool,
}

impl Syntax {
    pub const BLANKS: Self = Self { runs: true, ..Self::of(b' ') };

    pub const fn of(delimiter: u8) -> Self {
        Self { delimiter, runs: false, comments: false }
    }

    #[inline]
    fn ends_field(self, byte: u8) -> bool {
        byte == self.delimiter || is_line_end(byte) || (self.runs && byte == b'\t')
    }
}

#[inline]
pub fn is_line_end(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

/// Where the line after the one at `from` starts, if that one ends.
pub fn next_line(text: &[u8], from: usize) -> Option<usize> {
    let end = from + memchr::memchr2(b'\n', b'\r', &text[from..])?;
    Some(end + 1 + usize::from(text[end..].starts_with(b"\r\n")))
}

/// Where each line but the first starts.
pub fn line_starts(text: &[u8]) -> impl Iterator<Item = usize> {
    std::iter::successors(next_line(text, 0), |&start| next_line(text, start))
}

/// Whether the line at the start of a text is `#` alone, or `#` and a space.
pub fn is_comment(text: &[u8]) -> bool {
    matches!(text, [b'#', b' ' | b'\n' | b'\r', ..])
}

/// A stretch of text, and where its rows and fields are.
#[derive(Default)]
pub struct Records {
    pub text: Vec<u8>,
    /// The fields that the text does not hold as they are meant. Their places follow the text's.
    unescaped: Vec<u8>,
    fields: Vec<[u32; 2]>,
    rows: Vec<Row>,
    /// Where the first row that is not whole starts.
    pub end: Position,
}

/// A place in the text. Both count from 0.
#[derive(Debug, Clone, Copy, Default)]
pub struct Position {
    pub byte: u32,
    pub line: u32,
}

#[derive(Clone, Copy)]
struct Row {
    start: Position,
    first_field: u32,
    width: u32,
}

/// One row of [`Records`]. A blank line is one without fields.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub start: Position,
    records: &'a Records,
    fields: &'a [[u32; 2]],
}

/// A field, and the bytes after it, so that a short one can be loaded as one integer.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    onward: &'a [u8],
    len: usize,
}

impl<'a> Field<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { onward: bytes, len: bytes.len() }
    }

    #[inline]
    pub fn len(self) -> usize {
        self.len
    }

    #[inline]
    pub fn bytes(self) -> &'a [u8] {
        &self.onward[..self.len]
    }

    /// The field without the spaces around it.
    #[inline]
    pub fn trimmed(self) -> Self {
        let rest = self.bytes().trim_ascii_start();
        Self { onward: &self.onward[self.len - rest.len()..], len: rest.trim_ascii_end().len() }
    }

    /// The first `N` bytes. Those beyond the field's end can be anything.
    #[inline]
    pub fn window<const N: usize>(self) -> [u8; N] {
        let padded = || std::array::from_fn(|k| self.onward.get(k).copied().unwrap_or(0));
        self.onward.first_chunk().copied().unwrap_or_else(padded)
    }
}

impl<'a> Record<'a> {
    pub fn width(self) -> usize {
        self.fields.len()
    }

    /// Field `j` with any spaces around it; empty if the row is shorter.
    #[inline]
    pub fn raw(self, j: usize) -> Field<'a> {
        let [start, end] = self.fields.get(j).map_or([0; 2], |span| span.map(|at| at as usize));
        let Records { text, unescaped, .. } = self.records;
        let onward = match start.checked_sub(text.len()) {
            None => &text[start..],
            Some(start) => &unescaped[start..],
        };
        Field { onward, len: end - start }
    }

    /// Field `j` without the spaces around it.
    #[inline]
    pub fn field(self, j: usize) -> &'a [u8] {
        self.raw(j).bytes().trim_ascii()
    }

    pub fn fields(self) -> impl DoubleEndedIterator<Item = &'a [u8]> + ExactSizeIterator {
        (0..self.width()).map(move |j| self.field(j))
    }

    /// The number of fields up to the last one that is not empty.
    pub fn extent(self) -> usize {
        self.fields().rposition(|field| !field.is_empty()).map_or(0, |last| last + 1)
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.fields().all(<[u8]>::is_empty)
    }
}

impl Records {
    /// The rows of a text up to its first fault.
    pub fn of(text: &[u8], syntax: Syntax, last: bool) -> Self {
        let mut records = Self { text: text.to_vec(), ..Self::default() };
        _ = records.split(syntax, last);
        records
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    #[inline]
    pub fn row(&self, i: usize) -> Record<'_> {
        let Row { start, first_field, width } = self.rows[i];
        let fields = &self.fields[first_field as usize..][..width as usize];
        Record { start, records: self, fields }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Record<'_>> + ExactSizeIterator {
        (0..self.len()).map(|i| self.row(i))
    }

    /// The [raw](Record::raw) field `j` of each row.
    #[inline]
    pub fn column(&self, j: usize) -> impl Iterator<Item = Field<'_>> {
        self.iter().map(move |row| row.raw(j))
    }

    /// Where the row below one starts.
    pub fn after(&self, row: Record) -> Position {
        let mut starts = self.rows.iter().map(|row| row.start);
        starts.find(|start| start.byte > row.start.byte).unwrap_or(self.end)
    }

    /// The rows in which some field has a value.
    pub fn filled(&self) -> Vec<Record<'_>> {
        self.iter().filter(|row| !row.is_empty()).collect()
    }

    pub fn retain(&mut self, keep: impl Fn(Record) -> bool) {
        let mut kept = 0;
        for i in 0..self.len() {
            self.rows[kept] = self.rows[i];
            kept += usize::from(keep(self.row(i)));
        }
        self.truncate(kept);
    }

    pub fn truncate(&mut self, rows: usize) {
        self.rows.truncate(rows);
    }

    /// Finds the rows of `text`, which starts with one. Unless it is the `last` of its file, a
    /// quote may stay open. A fault is in the row at `end`.
    pub fn split(&mut self, syntax: Syntax, last: bool) -> Result<(), Fault> {
        let Self { text, unescaped, fields, rows, end } = self;
        if last && text.last().is_some_and(|&byte| !is_line_end(byte)) {
            text.push(b'\n');
        }
        unescaped.clear();
        fields.clear();
        rows.clear();
        *end = Position::default();
        let mut stops = Stops::new(text, syntax);
        loop {
            let (first_field, start) = (fields.len(), end.byte as usize);
            let mut lines = 1;
            let comment = syntax.comments && is_comment(&text[start..]);
            let line_end = match comment {
                true => memchr::memchr2(b'\n', b'\r', &text[start..]).map(|length| start + length),
                false => split_row(&mut stops, start, last, fields, unescaped, &mut lines)?,
            };
            if line_end.unwrap_or(text.len()) - start > limits::ROW_BYTES {
                return Err(Fault::LongRow);
            }
            let Some(line_end) = line_end else { return Ok(()) };
            let mut width = (fields.len() - first_field) as u32;
            if width == 1 && text[start..line_end].trim_ascii_start().is_empty() {
                width = 0;
            }
            if !comment {
                rows.push(Row { start: *end, first_field: first_field as u32, width });
            }
            let next = line_end + 1 + usize::from(text[line_end..].starts_with(b"\r\n"));
            stops.skip_to(next);
            *end = Position { byte: next as u32, line: end.line + lines };
        }
    }
}

/// Appends the fields of the row at `start`, and gives the place of its line end if it has one.
/// It adds the line ends within quotes to `lines`.
#[inline]
fn split_row(
    stops: &mut Stops,
    mut start: usize,
    last: bool,
    fields: &mut Vec<[u32; 2]>,
    unescaped: &mut Vec<u8>,
    lines: &mut u32,
) -> Result<Option<usize>, Fault> {
    let (text, syntax, most) = (stops.text, stops.syntax, fields.len() + limits::COLUMNS);
    let span = |range: Range<usize>| [range.start as u32, range.end as u32];
    while let Some(mut at) = stops.next() {
        if text[at] != b'"' {
            if !(syntax.runs && start == at) {
                fields.push(span(start..at));
            }
        } else if text[start..at].iter().rev().any(|&byte| byte != b' ') {
            continue;
        } else if let Some(close) = stops.peek()
            && text[close] == b'"'
            && text.get(close + 1).is_some_and(|&byte| syntax.ends_field(byte))
        {
            fields.push(span(at + 1..close));
            at = close + 1;
            stops.skip_to(at + 1);
        } else {
            match quotes::read(text, start..at, syntax, last, unescaped)? {
                Quoted::Unfinished => break,
                Quoted::Literal => continue,
                Quoted::Field { value, end } => {
                    fields.push(span(value));
                    *lines += line_starts(&text[at..end]).count() as u32;
                    at = end;
                    stops.skip_to(at + 1);
                }
            }
        }
        if fields.len() > most {
            return Err(Fault::TooMany { what: "columns", limit: limits::COLUMNS });
        }
        if is_line_end(text[at]) {
            return Ok(Some(at));
        }
        start = at + 1;
    }
    Ok(None)
}
