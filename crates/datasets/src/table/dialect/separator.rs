//! What separates the columns.

use std::collections::BTreeMap;

use super::sample::Shape;
use crate::table::field::Decimal;
use crate::table::records::{Record, Records, Syntax, is_line_end};

/// In order of preference: a comma is the likeliest to be part of a value.
const DELIMITERS: [u8; 4] = *b"\t;,|";

/// Splits at the `given` delimiter, or at the one that gives the most rows one width. With
/// `comments`, the records are without them. `decimal_comma` is what the caller expects.
pub fn split(
    head: &[u8],
    last: bool,
    given: Option<u8>,
    comments: bool,
    decimal_comma: bool,
) -> (Syntax, Records) {
    let read = |syntax| (syntax, Records::of(head, Syntax { comments, ..syntax }, last));
    match given {
        None | Some(b' ') if has_spaced_names(head) => return read(Syntax::of(b' ')),
        Some(b' ') => return read(Syntax::BLANKS),
        Some(delimiter) => return read(Syntax::of(delimiter)),
        None => {}
    }
    let present = DELIMITERS.into_iter().filter(|&byte| memchr::memchr(byte, head).is_some());
    let scored = present.map(Syntax::of).map(read).map(|split| (score(&split.1), split));
    let best = scored.rev().filter(|&(score, _)| score > 0).max_by_key(|&(score, _)| score);
    // Spaces separate, if they do so evenly and quotes protect the other spaces.
    let has_header = |best: &Records| best.filled().first().is_some_and(|row| row.width() > 1);
    if !best.as_ref().is_some_and(|(_, best)| has_header(&best.1))
        && memchr::memmem::find(head, b" \"").is_some()
    {
        let blanks = read(Syntax::BLANKS);
        if is_grid(&blanks.1, head) {
            return blanks;
        }
    }
    match best {
        Some((_, (Syntax { delimiter: b',', .. }, commas)))
            if are_decimals(&commas, decimal_comma) =>
        {
            read(Syntax::of(b';'))
        }
        Some((_, best)) if odd_rows(&best.1.filled()) == 0 => best,
        Some((_, best)) => Some(read(Syntax::BLANKS)).filter(|b| are_numbers(&b.1)).unwrap_or(best),
        None => {
            let blanks = Some(read(Syntax::BLANKS)).filter(|blanks| are_columns(&blanks.1));
            blanks.unwrap_or_else(|| read(Syntax::of(b',')))
        }
    }
}

/// Two for each row of the usual width, but one if the split leaves a quote without its partner.
fn score(records: &Records) -> usize {
    let rows = records.filled();
    let (width, _) = usual_width(rows.iter().copied());
    let unpaired = |field: &[u8]| field.iter().filter(|&&byte| byte == b'"').count() % 2 == 1;
    let usual = rows.iter().filter(|row| width > 1 && row.width() == width);
    usual.map(|row| 2 - usize::from(row.fields().any(unpaired))).sum()
}

/// How many of the later half of the rows, which are no titles, have an unusual width or
/// are not split at all.
fn odd_rows(rows: &[Record]) -> usize {
    let later = &rows[rows.len() / 2..];
    let (width, usual) = usual_width(later.iter().copied());
    later.len() - if width > 1 { usual } else { 0 }
}

fn numbers(row: Record) -> usize {
    let is_number = |field: &&[u8]| {
        field.last().is_some_and(u8::is_ascii_digit) && Shape::of(field) == Shape::Number
    };
    row.fields().filter(is_number).count()
}

/// Whether the commas are those of one column of decimals, below its name. Unless they are `likely`,
/// a name of several words is rather the title of two columns.
fn are_decimals(commas: &Records, likely: bool) -> bool {
    let rows = commas.filled();
    let is_decimal = |row: &Record| match row.width() {
        1 => Shape::of(row.field(0)) != Shape::Text,
        _ => Decimal::Comma.parse(&Vec::from_iter(row.fields()).join(&b',')).is_some(),
    };
    rows.split_first().is_some_and(|(name, below)| {
        name.width() == 1
            && Shape::of(name.field(0)) == Shape::Text
            && (likely || !name.field(0).contains(&b' '))
            && below.iter().all(is_decimal)
    })
}

/// Whether blanks give several rows one width, over most of the `head`.
fn is_grid(blanks: &Records, head: &[u8]) -> bool {
    /// Fewer rows than this have as many words by chance.
    const TELLING: usize = 4;
    let rows = blanks.filled();
    let (width, usual) = usual_width(rows.iter().copied());
    width > 1
        && usual == rows.len()
        && usual >= TELLING
        && 2 * blanks.end.byte as usize > head.len()
}

/// Whether blanks make even rows of numbers, as where several tabs align the columns.
fn are_numbers(blanks: &Records) -> bool {
    let rows = blanks.filled();
    let [first, .., last] = rows[..] else { return false };
    let width = last.width();
    width > 1 && odd_rows(&rows) == 0 && first.width() == width && numbers(last) == width
}

/// Whether blanks separate columns, and not the words of one column or LIBSVM's entries.
fn are_columns(blanks: &Records) -> bool {
    /// One row in this many may be a remark, or be damaged.
    const RARE: usize = 4;
    let rows = blanks.filled();
    let later = &rows[rows.len() / 2..];
    let (width, _) = usual_width(later.iter().copied());
    let usual = Vec::from_iter(later.iter().filter(|row| row.width() == width));
    let Some(&&row) = usual.first().filter(|_| width > 1) else { return false };
    let with_numbers = usual.iter().filter(|row| numbers(***row) > 0).count();
    let named = rows.iter().any(|&row| row.width() == width && numbers(row) == 0);
    let row_names = rows[0].width() + 1 == width && 2 * numbers(row) > width;
    let entries = row.fields().skip(1).all(|field| field.contains(&b':'));
    (later.len() - usual.len()) * RARE <= later.len()
        && 2 * with_numbers > usual.len()
        && (named || row_names || rows[0].width() == width)
        && !entries
        && Shape::of(&Vec::from_iter(row.fields()).join(&b' ')) != Shape::Date
}

/// Whether the first line is like `"a" "b" "c"`, as R's `write.table` has it by default.
fn has_spaced_names(head: &[u8]) -> bool {
    let line =
        String::from_utf8_lossy(head.split(|&byte| is_line_end(byte)).next().unwrap_or_default());
    let inner = line.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inner.is_some_and(|names| names.contains("\" \"") && !names.replace("\" \"", "").contains('"'))
}

/// The commonest number of fields, and the rows that have it.
pub fn usual_width<'a>(rows: impl Iterator<Item = Record<'a>>) -> (usize, usize) {
    let mut counts = BTreeMap::new();
    rows.for_each(|row| *counts.entry(row.width()).or_insert(0) += 1);
    counts.into_iter().max_by_key(|&(_, rows)| rows).unwrap_or_default()
}
