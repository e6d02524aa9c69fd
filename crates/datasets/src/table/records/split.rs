//! Finding the rows and the fields of a text.

use std::ops::Range;

use dualfit_matrix::simd::arch;

use super::quotes::{self, Quoted};

use super::{Position, Records, Row, Syntax, WINDOW, is_comment, is_line_end, line_starts, stops};
use crate::{Fault, limits};

impl Records {
    /// Finds the rows of `text`, which starts with one. Unless it is the `last` of its file, a
    /// quote may stay open. A fault is in the row at `end`.
    pub fn split(&mut self, syntax: Syntax, last: bool) -> Result<(), Fault> {
        self.text.truncate(self.length);
        if last && self.text.last().is_some_and(|&byte| !is_line_end(byte)) {
            self.text.push(b'\n');
        }
        self.length = self.text.len();
        self.unescaped.clear();
        self.fields.clear();
        self.rows.clear();
        self.end = Position::default();
        let split = self.split_rows(syntax, last);
        self.text.extend_from_slice(&self.unescaped);
        self.text.extend([0; WINDOW]);
        split
    }

    fn split_rows(&mut self, syntax: Syntax, last: bool) -> Result<(), Fault> {
        let Self { text, unescaped, stops, fields, rows, end, .. } = self;
        stops::find(arch(), text, syntax, stops);
        let mut splitter = Splitter { text, stops, syntax, last, unescaped, lines: 0 };
        loop {
            let (first_field, start) = (fields.len(), end.byte as usize);
            let comment = syntax.comments && is_comment(&text[start..]);
            let line_end = match comment {
                true => memchr::memchr2(b'\n', b'\r', &text[start..]).map(|length| start + length),
                false => splitter.row(start, fields)?,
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
            splitter.lines += 1;
            *end = Position { byte: next as u32, line: splitter.lines };
        }
    }
}

struct Splitter<'a> {
    text: &'a [u8],
    /// The places of the separators, quotes and line ends that are still to come.
    stops: &'a [u32],
    syntax: Syntax,
    last: bool,
    unescaped: &'a mut Vec<u8>,
    /// The line ends that have been passed.
    lines: u32,
}

/// The stops from `place` on.
#[inline]
fn from(stops: &[u32], place: usize) -> &[u32] {
    &stops[stops.iter().take_while(|&&at| (at as usize) < place).count()..]
}

impl Splitter<'_> {
    /// Appends the fields of the row at `start`, and gives the place of its line end if it has one.
    #[inline(never)]
    fn row(
        &mut self,

        mut start: usize,
        fields: &mut Vec<[u32; 2]>,
    ) -> Result<Option<usize>, Fault> {
        let Self { text, syntax, .. } = *self;
        let most = fields.len() + limits::COLUMNS;
        let span = |range: Range<usize>| [range.start as u32, range.end as u32];
        let mut stops = from(self.stops, start);
        loop {
            // Most fields are plain, and end with a separator.
            let separates = |&&at: &&u32| text[at as usize] == syntax.delimiter && !syntax.runs;
            let plain;
            (plain, stops) = stops.split_at(stops.iter().take_while(separates).count());
            if fields.len() + plain.len() >= most {
                return Err(Fault::TooMany { what: "columns", limit: limits::COLUMNS });
            }
            if let Some(&end) = plain.last() {
                fields.push([start as u32, plain[0]]);
                fields
                    .extend(plain.iter().zip(&plain[1..]).map(|(&before, &end)| [before + 1, end]));
                start = end as usize + 1;
            }
            let Some(&at) = stops.split_off_first() else { return Ok(None) };
            let mut at = at as usize;
            if text[at] != b'"' {
                if !(syntax.runs && start == at) {
                    fields.push(span(start..at));
                }
            } else if at > start && text[start..at].iter().rev().any(|&byte| byte != b' ') {
                continue;
            } else if let [close, after, ref later @ ..] = *stops
                && (text[close as usize], after) == (b'"', close + 1)
                && text[after as usize] != b'"'
            {
                fields.push([at as u32 + 1, close]);
                (at, stops) = (after as usize, later);
            } else {
                match quotes::read(text, start..at, syntax, self.last, self.unescaped)? {
                    Quoted::Unfinished => return Ok(None),
                    Quoted::Literal => continue,
                    Quoted::Field { value, end } => {
                        fields.push(span(value));
                        self.lines += line_starts(&text[at..end]).count() as u32;
                        (at, stops) = (end, from(stops, end + 1));
                    }
                }
            }
            if is_line_end(text[at]) {
                self.stops = stops;
                return Ok(Some(at));
            }
            start = at + 1;
        }
    }
}
