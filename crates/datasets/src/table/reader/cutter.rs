//! A stream of text, cut where rows are likely to end.

use std::collections::VecDeque;
use std::io::{self, Read};

use memchr::{memchr_iter, memrchr2_iter};

use crate::limits;
use crate::table::records::{is_comment, line_starts, next_line};

/// Where the cuts fall depends on the text alone, and never on how the reads divide it.
pub struct Cutter<R> {
    input: R,
    /// What has been read, and is still to be cut.
    ahead: VecDeque<u8>,
    /// Whether the input has ended, or what stopped it.
    end: Option<io::Result<()>>,
    /// Whether a blank line has to stay with the row below it.
    pub joins_blank_lines: bool,
}

impl<R: Read> Cutter<R> {
    pub fn new(input: R) -> Self {
        Self { input, ahead: VecDeque::new(), end: None, joins_blank_lines: false }
    }

    /// The lines that show how a table is written, and whether they are all. They stay unread.
    pub fn head(&mut self) -> io::Result<(Vec<u8>, bool)> {
        /// This many lines, or fewer once they take `BYTES`.
        const LINES: std::ops::Range<usize> = 20..1000;
        const BYTES: usize = 1 << 18;
        let (mut head, mut size) = (Vec::new(), BYTES + BYTES / 4);
        loop {
            self.fill(&mut head, 0, size);
            self.put_back(&head);
            // A `\r` in the last byte may be half of a line end.
            let starts = line_starts(&head).filter(|&start| start < head.len());
            let starts = starts.filter(|&start| !is_comment(&head[start..])).zip(1..);
            let enough = |&(start, lines): &(usize, usize)| {
                lines == LINES.end || (lines >= LINES.start && start >= BYTES)
            };
            let end = { starts }.find(enough).map(|(end, _)| end);
            if let Some(end) = end.or((head.len() > limits::ROW_BYTES).then_some(head.len())) {
                head.truncate(end);
                return Ok((head, false));
            }
            if head.len() < size {
                return self.outcome().map(|()| (head, true));
            }
            size = (4 * size).min(limits::ROW_BYTES + BYTES);
        }
    }

    pub fn skip(&mut self, bytes: usize) {
        self.ahead.drain(..bytes.min(self.ahead.len()));
    }

    /// Makes this the next text to be cut.
    pub fn put_back(&mut self, text: &[u8]) {
        self.ahead.extend(text);
        self.ahead.rotate_right(text.len());
    }

    /// Takes the next lines, which have over half of `size` bytes unless they are the last, and says
    /// whether they are. If the input has [failed](Self::failed), they are the whole lines before.
    pub fn cut(&mut self, text: &mut Vec<u8>, mut size: usize) -> bool {
        /// The last lines have at least this much, so that they hold any notes below the table.
        const TAIL: usize = 1 << 13;
        let mut filled = 0;
        loop {
            size = size.min(limits::ROW_BYTES + TAIL);
            self.fill(text, filled, size + TAIL);
            filled = text.len();
            if filled < size + TAIL {
                if self.failed() {
                    text.truncate(line_starts(text).last().unwrap_or(0));
                }
                return true;
            }
            let end = match size > limits::ROW_BYTES {
                true => next_line(&text[..filled - 1], size).or(Some(size)),
                false => self.row_end(text, size).filter(|&end| end > size / 2),
            };
            if let Some(end) = end {
                self.put_back(&text[end..]);
                text.truncate(end);
                return false;
            }
            size *= 2;
        }
    }

    /// After the last line end in the first `size` bytes, if possible one outside quotes. Quotes
    /// are just counted, so a stray one can mislead this; the splitter then finds a row unfinished.
    fn row_end(&self, text: &[u8], size: usize) -> Option<usize> {
        let quotes = |text: &[u8]| memchr_iter(b'"', text).count();
        let ends = || memrchr2_iter(b'\n', b'\r', &text[..size]);
        let (mut before, mut counted) = (quotes(&text[..size]), size);
        let even = ends().take_while(|&end| end >= size / 2).find(|&end| {
            before -= quotes(&text[end..counted]);
            counted = end;
            before % 2 == 0
        });
        let mut end = even.or_else(|| ends().next())?;
        if self.joins_blank_lines {
            end = text[..end].trim_ascii_end().len().checked_sub(1)?;
        }
        next_line(text, end)
    }

    /// Reads on from `filled` until the text has `size` bytes, or the input has no more.
    fn fill(&mut self, text: &mut Vec<u8>, mut filled: usize, size: usize) {
        text.resize(size, 0);
        while filled < size && !(self.ahead.is_empty() && self.end.is_some()) {
            match (&mut self.ahead).chain(&mut self.input).read(&mut text[filled..]) {
                Ok(0) => self.end = Some(Ok(())),
                Ok(read) => filled += read,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => self.end = Some(Err(error)),
            }
        }
        text.truncate(filled);
    }

    pub fn failed(&self) -> bool {
        matches!(self.end, Some(Err(_)))
    }

    /// Takes the error that ended the input, if any did.
    pub fn outcome(&mut self) -> io::Result<()> {
        self.end.replace(Ok(())).unwrap_or(Ok(()))
    }
}
