//! What the text of one field means.

mod amount;
pub mod digits;
mod number;

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

pub use amount::{Amount, is_formatted};
pub use number::{Decimal, trailing_zeros};

use super::date::Date;
use crate::spelling::tidy;

/// How spreadsheets, R, pandas and databases write a missing value. "None" and "-" are not here,
/// since they are as often categories.
const MISSING: [&str; 11] =
    ["", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "?"];

/// How R writes a missing value, and the code of North America and of Namibia.
pub const NA: &str = "NA";

/// These mark a missing value too, unless a model knows them as a category or a class.
#[rustfmt::skip]
pub const MARKERS: [&str; 43] = [
    NA,
    // SAS and Stata, statistical offices, and databases.
    ".", "..", "n.a.", "N.A.", "\\N", "(null)", "<null>", "[NULL]",
    // C libraries.
    "-nan", "-NaN", "-nan(ind)", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN",
    // The errors of spreadsheets, and the commonest ones in other languages.
    "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#ERROR!",
    "#NA", "#N/A N/A", "=\"\"",
    "#NV", "#WERT!", "#BEZUG!", "#ZAHL!", "#VALEUR!", "#NOMBRE!", "#N/D", "#¡DIV/0!", "#¡VALOR!",
    "#VALOR!", "#VALORE!", "#N/B", "#Н/Д", "#ДЕЛ/0!", "#ЗНАЧ!",
];

/// No number, date or marker of a missing value is longer, in bytes.
pub const LONGEST_VALUE: usize = 100;

/// A field that is neither missing nor a plain number.
#[derive(Debug, Clone)]
pub struct Word {
    pub text: String,
    pub meaning: Meaning,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Meaning {
    Number(f64),
    Date(Date),
    Infinite,
    /// A number that cannot be read: its marks are not the file's, or its unit not the column's.
    Formatted,
    Text,
}

/// The usual marks of a missing value.
pub fn missing_marks() -> impl Iterator<Item = &'static str> {
    MISSING.into_iter().chain(MARKERS)
}

/// Whether a [clean] text is one of the usual marks of a missing value.
pub fn is_missing(text: &str) -> bool {
    /// Most other texts are told by their first byte.
    const STARTS: [bool; 256] = {
        let (mut starts, mut k) = ([false; 256], 1);
        while k < MISSING.len() + MARKERS.len() {
            let marker = if k < MISSING.len() { MISSING[k] } else { MARKERS[k - MISSING.len()] };
            starts[marker.as_bytes()[0] as usize] = true;
            k += 1;
        }
        starts
    };
    text.bytes().next().is_none_or(|first| {
        STARTS[usize::from(first)] && (MISSING.contains(&text) || MARKERS.contains(&text))
    })
}

impl Meaning {
    /// That of a [clean] text. Unless the mark is `sure`, the likes of `1,234` are not read.
    pub fn of(text: &str, decimal: Decimal, sure: bool) -> Self {
        // East Asian keyboards type digits and signs at full width.
        let is_wide = |c| ('０'..='９').contains(&c);
        let wide = text.len() <= LONGEST_VALUE && !text.is_ascii() && text.contains(is_wide);
        let narrow = wide.then(|| String::from_iter(text.nfkc()));
        let text = unguarded(narrow.as_deref().unwrap_or(text));
        let number = match text.strip_prefix('−') {
            Some(rest) => decimal.parse(rest.as_bytes()).map(|x| -x),
            None => decimal.parse(text.as_bytes()),
        };
        match number {
            Some(x) if x.is_finite() => return Self::Number(x),
            Some(x) if x.is_infinite() => return Self::Infinite,
            _ if text.len() > LONGEST_VALUE => return Self::Text,
            _ => {}
        }
        if let Some(date) = Date::parse(text) {
            return Self::Date(date);
        }
        // No currency has a longer name.
        if text.bytes().take_while(u8::is_ascii_alphabetic).count() > "USD".len() {
            return Self::Text;
        }
        let amount = Amount::new(text).filter(|amount| sure || !amount.is_ambiguous());
        match amount.and_then(|amount| amount.value(decimal)) {
            Some(x) => Self::Number(x),
            None if is_formatted(text) => Self::Formatted,
            None => Self::Text,
        }
    }
}

/// What is inside `="007"`, `'007` or `'007'`, which keep a spreadsheet from changing a value.
fn unguarded(text: &str) -> &str {
    let formula = text.strip_prefix("=\"").and_then(|rest| rest.strip_suffix('"'));
    let marked = || text.strip_prefix('\'').map(|rest| rest.strip_suffix('\'').unwrap_or(rest));
    formula.or_else(marked).unwrap_or(text)
}

/// A field's tidy text, without quotes that the splitter has left around it.
pub fn clean(field: &str) -> String {
    /// Prose is taken in pieces of about this many bytes, since few of them need any work.
    const PIECE: usize = 64;
    let inner = field.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    let mut rest = inner.filter(|inner| !inner.contains('"')).unwrap_or(field);
    let mut text = String::with_capacity(rest.len());
    while !rest.is_empty() {
        let space = rest.as_bytes().iter().skip(PIECE).position(|&byte| byte == b' ');
        let (piece, later) = rest.split_at(space.map_or(rest.len(), |at| PIECE + at));
        let piece = if is_clean(piece) { Cow::from(piece) } else { tidy(piece).into() };
        text.extend([if text.is_empty() || piece.is_empty() { "" } else { " " }, &piece]);
        rest = later.get(1..).unwrap_or_default();
    }
    text
}

/// Whether a field is surely [clean] as it is: ASCII words with single spaces between them.
pub fn is_clean(field: &str) -> bool {
    let bytes = field.as_bytes();
    // Without an early exit, the loop becomes vector instructions.
    let odd =
        |odd, (&a, &b): (&u8, &u8)| odd | !(b' '..=b'~').contains(&b) | ((a == b' ') & (b == b' '));
    bytes.first().is_some_and(|&first| first.is_ascii_graphic() && first != b'"')
        && !field.ends_with(' ')
        && !bytes.iter().zip(&bytes[1..]).fold(false, odd)
}
