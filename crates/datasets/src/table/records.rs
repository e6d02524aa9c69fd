//! Text to rows of fields.

use std::io::BufRead;

use csv_core::ReadRecordResult;

use crate::{Fault, limits};

/// Rows of unquoted fields, laid end to end.
#[derive(Default)]
pub struct Records {
    bytes: Vec<u8>,
    /// Where each field ends, from the start of its row.
    ends: Vec<usize>,
    spans: Vec<Span>,
}

#[derive(Clone, Copy, Default)]
struct Span {
    line: u64,
    first_byte: usize,
    first_field: usize,
    bytes: usize,
    fields: usize,
}

/// One row of [`Records`].
#[derive(Clone, Copy)]
pub struct Record<'a> {
    /// The line on which the row starts.
    pub line: u64,
    bytes: &'a [u8],
    ends: &'a [usize],
}

impl<'a> Record<'a> {
    pub fn width(self) -> usize {
        self.ends.len()
    }

    /// Field `j` without the spaces around it; empty if the row is shorter.
    #[inline]
    pub fn field(self, j: usize) -> &'a [u8] {
        let Some(&end) = self.ends.get(j) else { return &[] };
        self.bytes[if j == 0 { 0 } else { self.ends[j - 1] }..end].trim_ascii()
    }

    pub fn fields(self) -> impl DoubleEndedIterator<Item = &'a [u8]> + ExactSizeIterator {
        (0..self.width()).map(move |j| self.field(j))
    }

    /// The number of fields up to the last one that is not empty.
    pub fn extent(self) -> usize {
        self.fields().rposition(|field| !field.is_empty()).map_or(0, |last| last + 1)
    }
}

impl Records {
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Record<'_>> {
        self.spans.iter().map(|span| Record {
            line: span.line,
            bytes: &self.bytes[span.first_byte..][..span.bytes],
            ends: &self.ends[span.first_field..][..span.fields],
        })
    }

    /// The bytes in use.
    pub fn size(&self) -> usize {
        let next = self.next_span();
        next.first_byte + next.first_field * size_of::<usize>()
    }

    pub fn clear(&mut self) {
        self.spans.clear();
    }

    fn next_span(&self) -> Span {
        self.spans.last().map_or_else(Span::default, |last| Span {
            first_byte: last.first_byte + last.bytes,
            first_field: last.first_field + last.fields,
            ..Span::default()
        })
    }
}

/// Splits text whose every line ends in `\n`.
pub struct Splitter<R> {
    text: R,
    parser: csv_core::Reader,
    pub empty: EmptyRows,
}

/// What becomes of the rows in which no cell has a value.
#[derive(Clone, Copy, PartialEq)]
pub enum EmptyRows {
    Skip,
    /// `,,` and `""` are rows, and a blank line is none.
    Keep,
    /// So is a blank line above any row, since that is how one column writes an empty cell.
    KeepLines,
}

impl<R: BufRead> Splitter<R> {
    pub fn new(text: R, delimiter: u8) -> Self {
        let parser = csv_core::ReaderBuilder::new().delimiter(delimiter).build();
        Self { text, parser, empty: EmptyRows::Skip }
    }

    /// Appends the next row, after any blank lines that count; false at the end. An error comes
    /// with its line.
    pub fn read(&mut self, records: &mut Records) -> Result<bool, (u64, Fault)> {
        let first_line = self.parser.line();
        while let Some(span) = self.read_row(records)? {
            let filled = !records.bytes[span.first_byte..][..span.bytes].trim_ascii().is_empty();
            if filled || (self.empty != EmptyRows::Skip && (span.fields > 1 || span.bytes == 0)) {
                if self.empty == EmptyRows::KeepLines {
                    let blank = |line| Span { line, bytes: 0, fields: 0, ..span };
                    records.spans.extend((first_line..span.line).map(blank));
                }
                records.spans.push(span);
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn read_row(&mut self, records: &mut Records) -> Result<Option<Span>, (u64, Fault)> {
        /// What a full buffer grows by; `Vec` keeps that linear in time.
        const STEP: usize = 1 << 12;
        let mut span = records.next_span();
        loop {
            let line = self.parser.line();
            let input = self.text.fill_buf().map_err(|error| (line, Fault::Io(error)))?;
            if span.line == 0 {
                // The parser skips empty lines too, but then the row's own line is lost.
                if input.first() == Some(&b'\n') {
                    self.text.consume(1);
                    self.parser.set_line(line + 1);
                    continue;
                }
                span.line = line;
            }
            let at_end = input.is_empty();
            let bytes = &mut records.bytes[span.first_byte + span.bytes..];
            let ends = &mut records.ends[span.first_field + span.fields..];
            let (result, read, written, fields) = self.parser.read_record(input, bytes, ends);
            self.text.consume(read);
            span.bytes += written;
            span.fields += fields;
            match result {
                ReadRecordResult::End => return Ok(None),
                ReadRecordResult::Record if at_end => return Err((span.line, Fault::OpenQuote)),
                _ if span.bytes > limits::ROW_BYTES => return Err((span.line, Fault::LongRow)),
                _ if span.fields > limits::COLUMNS => {
                    let fault = Fault::TooMany { what: "columns", limit: limits::COLUMNS };
                    return Err((span.line, fault));
                }
                ReadRecordResult::Record => return Ok(Some(span)),
                ReadRecordResult::OutputFull => records.bytes.extend([0; STEP]),
                ReadRecordResult::OutputEndsFull => records.ends.extend([0; STEP]),
                ReadRecordResult::InputEmpty => {}
            }
        }
    }
}
