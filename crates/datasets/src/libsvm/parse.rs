//! Lines of `label index:value …` to compressed rows.

use std::ops::RangeInclusive;

use rayon::prelude::*;

use crate::spelling::{excerpt, is_digits};
use crate::{Fault, limits};

/// Parsed lines, with the indices as the file has them.
#[derive(Default)]
pub struct Rows {
    /// The labels that there are: one per row, unless `unlabelled` is set.
    pub labels: Vec<f64>,
    /// Where each row's entries end.
    pub ends: Vec<usize>,
    pub indices: Vec<u32>,
    pub values: Vec<f64>,
    /// One more than the largest index mentioned, even with a value of zero.
    pub width: usize,
    pub mentions_zero: bool,
    /// The entries that lay beyond the wanted indices.
    pub ignored: usize,
    /// The first line without a label.
    pub unlabelled: Option<u64>,
    /// The lines of the file so far.
    pub lines: u64,
    pub places: super::Lines,
}

impl Rows {
    /// Appends whole lines, parsed in parallel. An error comes with its line.
    pub fn extend(
        &mut self,
        text: &[u8],
        wanted: &RangeInclusive<u32>,
    ) -> Result<(), (u64, Fault)> {
        /// About a millisecond of work.
        const PIECE: usize = 1 << 18;
        let (mut pieces, mut rest) = (Vec::new(), text);
        while !rest.is_empty() {
            let line_end = rest.iter().skip(PIECE).position(|&byte| byte == b'\n');
            let (piece, tail) = rest.split_at(line_end.map_or(rest.len(), |end| PIECE + end + 1));
            pieces.push(piece);
            rest = tail;
        }
        for piece in pieces.par_iter().map(|piece| Self::parse(piece, wanted)).collect::<Vec<_>>() {
            self.append(piece.map_err(|(line, fault)| (self.lines + line, fault))?);
        }
        Ok(())
    }

    fn append(&mut self, other: Self) {
        self.places.extend(other.places.iter().map(|line| self.lines + line));
        self.ends.extend(other.ends.iter().map(|end| self.values.len() + end));
        self.labels.extend(other.labels);
        self.indices.extend(other.indices);
        self.values.extend(other.values);
        self.width = self.width.max(other.width);
        self.mentions_zero |= other.mentions_zero;
        self.ignored += other.ignored;
        self.unlabelled = self.unlabelled.or(other.unlabelled.map(|line| self.lines + line));
        self.lines += other.lines;
    }

    fn parse(mut text: &[u8], wanted: &RangeInclusive<u32>) -> Result<Self, (u64, Fault)> {
        let (mut rows, mut entries) = (Self::default(), Vec::new());
        while !text.is_empty() {
            rows.lines += 1;
            let row = rows.ends.len();
            let parsed = rows.parse_line(&mut text, &mut entries, wanted);
            parsed.map_err(|fault| (rows.lines, fault))?;
            if rows.ends.len() > row {
                rows.places.extend([rows.lines]);
            }
            let end = text.iter().position(|&byte| byte == b'\n');
            text = end.map_or(&[], |end| &text[end + 1..]);
        }
        Ok(rows)
    }

    /// Reads up to a comment or the end of the line.
    fn parse_line(
        &mut self,
        text: &mut &[u8],
        entries: &mut Vec<(u32, f64)>,
        wanted: &RangeInclusive<u32>,
    ) -> Result<(), Fault> {
        if !advance(text) {
            return Ok(());
        }
        let first = token(text);
        match fast_float2::parse::<f64, _>(first) {
            Ok(label) if !label.is_finite() => return Err(Fault::NotFinite(shown(first))),
            Ok(label) => {
                self.labels.push(label);
                *text = &text[first.len()..];
            }
            Err(_) if entry(text).is_some() => drop(self.unlabelled.get_or_insert(self.lines)),
            Err(_) if str::from_utf8(first).is_err() => return Err(Fault::NotUtf8),
            Err(_) => return Err(Fault::NotLabel(shown(first))),
        }

        entries.clear();
        while advance(text) {
            let length = match entry(text) {
                Some((index, value, length)) => {
                    entries.push((index, value));
                    length
                }
                None if text.starts_with(b"qid:") => token(text).len(),
                None => return Err(diagnose(token(text))),
            };
            *text = &text[length..];
        }
        if !entries.is_sorted_by(|a, b| a.0 < b.0) {
            entries.sort_unstable_by_key(|&(index, _)| index);
            if let Some(pair) = entries.windows(2).find(|pair| pair[0].0 == pair[1].0) {
                return Err(Fault::RepeatedIndex(pair[0].0));
            }
        }
        if let (Some(&(least, _)), Some(&(most, _))) = (entries.first(), entries.last()) {
            if least < *wanted.start() {
                return Err(Fault::ZeroIndex);
            }
            self.mentions_zero |= least == 0;
            self.width = self.width.max(most as usize + 1);
        }
        for &(index, value) in entries.iter().filter(|&&(_, value)| value != 0.0) {
            if index <= *wanted.end() {
                self.indices.push(index);
                self.values.push(value);
            } else {
                self.ignored += 1;
            }
        }
        self.ends.push(self.values.len());
        Ok(())
    }
}

/// Skips spaces, and says whether the line has another token.
#[inline]
fn advance(text: &mut &[u8]) -> bool {
    while let [b' ' | b'\t', rest @ ..] = *text {
        *text = rest;
    }
    !matches!(text, [] | [b'\n' | b'#', ..])
}

#[inline]
fn ends_token(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'#')
}

fn token(text: &[u8]) -> &[u8] {
    &text[..text.iter().position(ends_token).unwrap_or(text.len())]
}

/// The valid entry that the text starts with, and its length.
#[inline]
fn entry(text: &[u8]) -> Option<(u32, f64, usize)> {
    let unsigned = text.strip_prefix(b"+").unwrap_or(text);
    let (mut index, mut digits) = (0, 0);
    while let Some(digit @ b'0'..=b'9') = unsigned.get(digits) {
        index = 10 * index + usize::from(digit - b'0');
        digits += 1;
        if index > limits::INDEX {
            return None;
        }
    }
    let mut number = unsigned[digits..].strip_prefix(b":").filter(|_| digits > 0)?;
    // Values that are padded to one width stand apart from their colon.
    advance(&mut number);
    let (value, length) = fast_float2::parse_partial::<f64, _>(number).ok()?;
    let valid = value.is_finite() && number.get(length).is_none_or(ends_token);
    valid.then_some((index as u32, value, text.len() - number.len() + length))
}

/// Why a token is no entry.
#[cold]
fn diagnose(token: &[u8]) -> Fault {
    let text = String::from_utf8_lossy(token);
    match text.split_once(':').filter(|(index, value)| is_digits(index) && !value.is_empty()) {
        None => Fault::NotEntry(shown(token)),
        Some((index, value)) => match value.parse::<f64>() {
            Err(_) => Fault::NotNumber(excerpt(value)),
            Ok(number) if !number.is_finite() => Fault::NotFinite(excerpt(value)),
            Ok(_) => Fault::LargeIndex(excerpt(index)),
        },
    }
}

fn shown(token: &[u8]) -> String {
    excerpt(&String::from_utf8_lossy(token))
}
