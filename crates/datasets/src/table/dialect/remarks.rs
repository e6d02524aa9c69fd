//! The lines around a table that are no part of it: comments above, and notes below.

use super::sample::Shape;
use crate::table::records::{Record, Records, Syntax, is_comment, line_starts};

/// The lines at the top of a text that start with `#` or are blank.
pub struct Comments<'a> {
    pub lines: Vec<&'a [u8]>,
}

impl<'a> Comments<'a> {
    /// There are none if there is nothing else.
    pub fn of(head: &'a [u8]) -> Self {
        let (mut lines, mut start) = (Vec::new(), 0);
        for end in line_starts(head) {
            let line = &head[start..end];
            if !line.starts_with(b"#") && !line.trim_ascii().is_empty() {
                break;
            }
            lines.push(line);
            start = end;
        }
        if head[start..].trim_ascii().is_empty() {
            lines.clear();
        }
        Self { lines }
    }

    pub fn bytes(&self) -> usize {
        self.lines.iter().map(|line| line.len()).sum()
    }

    pub fn texts(&self) -> impl DoubleEndedIterator<Item = &'a [u8]> {
        self.lines.iter().copied().filter(|line| line.starts_with(b"#"))
    }

    /// Gives back the last lines if they are rows of the table, like `#,name` or `#ff0000,red`.
    pub fn release_rows(&mut self, syntax: Syntax, width: usize) -> bool {
        let is_row = |line: &&&[u8]| {
            !line.starts_with(b"#")
                || (!is_comment(line)
                    && Records::of(line, syntax, true).iter().any(|row| row.width() == width))
        };
        let kept = self.lines.len() - self.lines.iter().rev().take_while(is_row).count();
        self.lines.split_off(kept).iter().any(|line| line.starts_with(b"#"))
    }

    /// The last comment that says anything, if one of the syntaxes makes it `width` names.
    pub fn names(&self, syntaxes: &[Syntax], width: usize) -> Option<Records> {
        let line = self.texts().rfind(|line| line.iter().any(u8::is_ascii_alphanumeric))?;
        // In `# of rooms` the sign stands for a word.
        let signs = line.iter().take_while(|&&byte| byte == b'#').count();
        let names = if line.starts_with(b"# of ") { line } else { &line[signs..] };
        let mut splits = syntaxes.iter().map(|&syntax| Records::of(names, syntax, true));
        splits.find(|names| names.iter().any(|row| row.extent() == width))
    }
}

/// What the rows of a table look like.
#[derive(Clone, Copy)]
pub struct Outline {
    /// The fields that a row must have.
    pub least: usize,
    /// The columns. Further fields have to be empty.
    pub width: usize,
    /// Whether the first column holds numbers or dates.
    pub starts_with_value: bool,
}

impl Outline {
    #[inline]
    pub fn is_ragged(self, row: Record) -> bool {
        (row.width() < self.least && !row.is_empty())
            || (row.width() > self.width && row.extent() > self.width)
    }

    /// The row at which the notes start that end a file, such as `Source: …` or `(12 rows)`.
    pub fn footer(self, records: &Records) -> Option<usize> {
        /// More rows than this are no notes.
        const MOST: usize = 40;
        let has_numbers = |row: Record| row.fields().any(|field| Shape::of(field) == Shape::Number);
        let is_data = |row: Record| {
            let sparse = 2 * row.extent() <= self.width;
            !(self.is_ragged(row)
                || (sparse && (row.field(0).ends_with(b":") || !has_numbers(row))))
        };
        let data = (0..records.len()).rev().take(MOST).find(|&i| is_data(records.row(i)))?;
        let after_gap = |i: usize| i > 0 && records.row(i - 1).is_empty();
        let starts_notes = |&i: &usize| {
            let row = records.row(i);
            let text = String::from_utf8_lossy(row.field(0)).to_lowercase();
            let (apart, words) = (after_gap(i) && !after_gap(data), text.contains(' '));
            let first_word = text.split(' ').next().unwrap_or_default();
            let captioned =
                first_word.ends_with(':') || text.ends_with(':') || text.starts_with(['*', '©']);
            if self.is_ragged(row) {
                let signed = text.starts_with(['#', '(', '[', '=', '-', '`', '\u{1a}']);
                let is_text = Shape::of(row.field(0)) == Shape::Text || text == "\u{1a}";
                is_text && (apart || captioned || signed || (words && !has_numbers(row)))
            } else {
                let telling = self.width > 2 && (captioned || (apart && words));
                Shape::of(row.field(0)) == Shape::Text
                    && (telling || (self.starts_with_value && (captioned || words)))
            }
        };
        (data + 1..records.len()).find(starts_notes).filter(|_| self.width > 1)
    }
}
