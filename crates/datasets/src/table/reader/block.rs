//! The work on a stretch of text that needs no other: splitting it, and reading its numbers.

use super::parsed::Parsed;
use crate::table::dialect::{Layout, caption, summary};
use crate::table::records::Records;
use crate::{Fault, Note};

/// What becomes of the rows in which no cell has a value.
#[derive(Clone, Copy, PartialEq)]
pub enum EmptyRows {
    Skip,
    /// `,,` and `""` are rows, and a blank line is none.
    Keep,
    /// So is a blank line above any row, since that is how one column writes an empty cell.
    KeepLines,
}

#[derive(Default)]
pub struct Block {
    pub records: Records,
    /// Whether the file ends with it.
    pub last: bool,
    /// What is wrong after its rows, and on which of its lines.
    pub fault: Option<(u32, Fault)>,
    pub footer: Option<Note>,
    /// The file's line on which it starts.
    pub line: u64,
    pub parsed: Parsed,
}

impl Block {
    pub fn parse(&mut self, layout: &Layout, empty: EmptyRows) {
        self.split(layout, empty);
        self.parsed.read(&self.records, layout);
    }

    fn split(&mut self, layout: &Layout, empty: EmptyRows) {
        let Self { records, last, fault, footer, .. } = self;
        let split = records.split(layout.syntax, *last);
        *fault = split.err().map(|fault| (records.end.line, fault));
        *footer = None;
        if *last && fault.is_none() {
            if let Some(start) = layout.outline.footer(records) {
                let notes = records.iter().skip(start).filter(|row| !row.is_empty());
                *footer =
                    summary(notes.map(caption)).map(|(lines, first)| Note::Footer { lines, first });
                records.truncate(start);
            }
            let blank = records.iter().rev().take_while(|row| match footer {
                Some(_) => row.is_empty(),
                None => row.width() == 0,
            });
            records.truncate(records.len() - blank.count());
        }
        let ragged = records.iter().position(|row| layout.outline.is_ragged(row));
        if let Some(i) = ragged {
            let (row, delimiter) = (records.row(i), layout.syntax.delimiter.into());
            let (found, expected) = (row.width(), layout.outline.width);
            *fault = Some((row.start.line, Fault::Ragged { found, expected, delimiter }));
            records.truncate(i);
        }
        match empty {
            EmptyRows::Skip => records.retain(|row| !row.is_empty()),
            EmptyRows::Keep => records.retain(|row| row.width() > 0),
            EmptyRows::KeepLines => {}
        }
    }
}
