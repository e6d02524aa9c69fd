//! Fields that start with a quote: those of RFC 4180, and those that only look like them.

use std::ops::Range;

use memchr::{memchr, memchr_iter, memchr2, memrchr2};

use super::{Syntax, is_line_end};
use crate::Fault;

pub enum Quoted {
    /// `end` is the place of the separator or line end after it.
    Field { value: Range<usize>, end: usize },
    /// The quote is a character like any other.
    Literal,
    /// Only more text can tell.
    Unfinished,
}

/// Reads the field whose opening quote follows the spaces at `indent`. A value that is not in the
/// text as it is meant goes to `unescaped`, whose places follow the text's.
pub fn read(
    text: &[u8],
    indent: Range<usize>,
    syntax: Syntax,
    last: bool,
    unescaped: &mut Vec<u8>,
) -> Result<Quoted, Fault> {
    /// No cell is this long and holds separators, in a file that may not quote at all.
    const REACH: usize = 1 << 20;
    let first = indent.end + 1;
    // Many programs write tabs with no quoting, and RFC 4180 has no quote after a space.
    let optional = syntax.delimiter == b'\t' || !indent.is_empty();
    let stray = |fault| if optional { Ok(Quoted::Literal) } else { Err(fault) };
    let mut field = |close: usize, escape: Option<u8>, rest: &[u8], end: usize| {
        let (inner, start) = (&text[first..close], text.len() + unescaped.len());
        if rest.is_empty() && escape.is_none_or(|escape| memchr(escape, inner).is_none()) {
            return Ok(Quoted::Field { value: first..close, end });
        }
        unescape(inner, escape.unwrap_or(b'"'), unescaped);
        unescaped.extend_from_slice(rest);
        Ok(Quoted::Field { value: start..text.len() + unescaped.len(), end })
    };

    let close = closing(text, first, b'"');
    let inner = &text[first..close.unwrap_or(text.len())];
    if optional && inner.get(..REACH).is_some_and(|inner| inner.contains(&syntax.delimiter)) {
        return Ok(Quoted::Literal);
    }
    match close.map(|close| (close, field_end(text, close, syntax))) {
        None if !last => return Ok(Quoted::Unfinished),
        Some((close, Some(_))) if holds_rows(text, first..close, syntax.delimiter) => {
            return stray(Fault::StrayQuote);
        }
        Some((close, Some(end))) => return field(close, Some(b'"'), &[], end),
        _ => {}
    }
    if memchr(b'"', &text[first..]).is_some_and(|quote| text[first + quote - 1] == b'\\') {
        match closing(text, first, b'\\').map(|close| (close, field_end(text, close, syntax))) {
            None if !last => return Ok(Quoted::Unfinished),
            Some((close, Some(end))) => return field(close, Some(b'\\'), &[], end),
            _ => {}
        }
    }
    let Some(close) = close else { return stray(Fault::OpenQuote) };
    let separates = optional && (inner.contains(&syntax.delimiter) || !indent.is_empty());
    if separates || memchr2(b'\n', b'\r', inner).is_some() {
        return stray(Fault::StrayQuote);
    }
    let Some(rest) = text[close..].iter().position(|&byte| syntax.ends_field(byte)) else {
        return Ok(Quoted::Unfinished);
    };
    match after_pairs(text, close, syntax).filter(|&(_, end)| !optional && end > close + rest) {
        Some((close, end)) => field(close, None, &[], end),
        None => field(close, Some(b'"'), &text[close + 1..close + rest], close + rest),
    }
}

/// The first quote from `at` on that has no `escape` before it.
fn closing(text: &[u8], mut at: usize, escape: u8) -> Option<usize> {
    loop {
        at += memchr2(b'"', escape, &text[at..])?;
        let escapes = text[at] == escape && is_escaped(text.get(at + 1), escape);
        if text[at] == b'"' && !escapes {
            return Some(at);
        }
        at += 1 + usize::from(escapes);
    }
}

fn is_escaped(next: Option<&u8>, escape: u8) -> bool {
    next.is_some_and(|&next| next == b'"' || next == escape)
}

fn unescape(mut inner: &[u8], escape: u8, value: &mut Vec<u8>) {
    while let Some(at) = memchr(escape, inner) {
        let skip = usize::from(is_escaped(inner.get(at + 1), escape));
        value.extend_from_slice(&inner[..at]);
        value.push(inner[at + skip]);
        inner = &inner[at + skip + 1..];
    }
    value.extend_from_slice(inner);
}

/// The separator or line end that follows a quote, with at most spaces between.
fn field_end(text: &[u8], quote: usize, syntax: Syntax) -> Option<usize> {
    let end = (quote + 1..text.len()).find(|&at| text[at] != b' ' || syntax.delimiter == b' ')?;
    syntax.ends_field(text[end]).then_some(end)
}

/// The closing quote and the end of a field like `"say "yes", please"`, whose inner quotes come in
/// pairs and start at `from`.
fn after_pairs(text: &[u8], from: usize, syntax: Syntax) -> Option<(usize, usize)> {
    let stops = memchr::memchr3_iter(b'"', b'\n', b'\r', &text[from..]).map(|at| from + at);
    let opens_field = |at: usize| text[..at].trim_ascii_end().ends_with(&[syntax.delimiter]);
    let quotes = stops
        .take_while(|&at| text[at] == b'"' && text[at - 1] != syntax.delimiter && !opens_field(at));
    quotes.step_by(2).find_map(|close| Some((close, field_end(text, close, syntax)?)))
}

/// Whether the lines that a quoted text runs over are rows, each with as many separators as the
/// others, so that its quotes are more likely two stray ones.
fn holds_rows(text: &[u8], inner: Range<usize>, delimiter: u8) -> bool {
    /// Two lines of a real cell can have this many commas by chance.
    const CHANCE: usize = 2;
    let value = &text[inner.clone()];
    if memchr2(b'\n', b'\r', value).is_none() {
        return false;
    }
    let start = memrchr2(b'\n', b'\r', &text[..inner.start]).map_or(0, |end| end + 1);
    let end = memchr2(b'\n', b'\r', &text[inner.end..]).map_or(text.len(), |end| inner.end + end);
    let count = |text: &[u8]| memchr_iter(delimiter, text).count();
    let lines = text[start..end].split(|&byte| is_line_end(byte)).filter(|line| !line.is_empty());
    let mut counts = lines.map(count);
    let (each, within) = (counts.next().unwrap_or(0), count(value));
    let prose = || {
        delimiter == b' ' || within <= CHANCE || value.windows(2).any(|w| w == [delimiter, b' '])
    };
    (1..=within).contains(&each)
        && counts.all(|count| count == each)
        && (delimiter == b'\t' || !prose())
}
