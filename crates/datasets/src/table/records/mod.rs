//! Text to rows of fields.

mod quotes;
mod split;
mod stops;

use std::ops::Range;

/// This many bytes can be loaded from the start of any field.
pub const WINDOW: usize = 40;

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
    /// The text. Once it is split, `unescaped` and a [`WINDOW`] of zeros follow it.
    text: Vec<u8>,
    /// That of the text itself.
    length: usize,
    /// The fields that the text does not hold as they are meant.
    unescaped: Vec<u8>,
    /// Memory for the splitter.
    stops: Vec<u32>,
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
    text: &'a [u8],
    fields: &'a [[u32; 2]],
}

/// A field of [`Records`]. A short one can be loaded as a few integers.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    text: &'a [u8],
    start: usize,
    len: usize,
}

impl<'a> Field<'a> {
    #[inline(always)]
    fn new(text: &'a [u8], [start, end]: [u32; 2]) -> Self {
        Self { text, start: start as usize, len: (end - start) as usize }
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn bytes(self) -> &'a [u8] {
        &self.text[self.start..][..self.len]
    }

    /// The field's first bytes. Those beyond its end can be anything.
    #[inline(always)]
    pub fn window(self) -> &'a [u8; WINDOW] {
        self.text[self.start..self.start + WINDOW].try_into().unwrap_or(&[0; WINDOW])
    }
}

impl<'a> Record<'a> {
    pub fn width(self) -> usize {
        self.fields.len()
    }

    /// Field `j` without the spaces around it; empty if the row is shorter.
    #[inline]
    pub fn field(self, j: usize) -> &'a [u8] {
        Field::new(self.text, self.fields.get(j).copied().unwrap_or_default()).bytes().trim_ascii()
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
        let mut records = Self { text: text.to_vec(), length: text.len(), ..Self::default() };
        _ = records.split(syntax, last);
        records
    }

    /// Puts another text in its memory, to be [split](Self::split).
    pub fn refill<T>(&mut self, fill: impl FnOnce(&mut Vec<u8>) -> T) -> T {
        let result = fill(&mut self.text);
        self.length = self.text.len();
        result
    }

    pub fn text(&self) -> &[u8] {
        &self.text[..self.length]
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    #[inline]
    pub fn row(&self, i: usize) -> Record<'_> {
        let Row { start, first_field, width } = self.rows[i];
        let fields = &self.fields[first_field as usize..][..width as usize];
        Record { start, text: &self.text, fields }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Record<'_>> + ExactSizeIterator {
        (0..self.len()).map(|i| self.row(i))
    }

    /// Field `j` of some rows, with any spaces around it.
    #[inline]
    pub fn column(&self, j: usize, rows: Range<usize>) -> impl Iterator<Item = Field<'_>> {
        let (text, fields) = (&self.text[..], &self.fields[..]);
        self.rows[rows].iter().map(move |row| {
            let span =
                if j < row.width as usize { fields[row.first_field as usize + j] } else { [0; 2] };
            Field::new(text, span)
        })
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
}
