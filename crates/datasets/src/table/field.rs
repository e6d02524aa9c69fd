//! What the text of one field means.

use serde::{Deserialize, Serialize};

use super::date::Date;
use crate::spelling::{is_digit, is_digits, tidy};

/// How spreadsheets, R, pandas and databases write a missing value. "None" and "-" are not here,
/// since they are as often categories.
const MISSING: [&str; 11] =
    ["", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "?"];

/// How R writes a missing value, and the code of North America and of Namibia.
pub const NA: &str = "NA";

/// These mark a missing value too, unless a model knows them as a category or a class.
pub const MARKERS: [&str; 1] = [NA];

/// The most traded currencies, by their codes and by the signs that are made of letters.
const CURRENCIES: [&str; 36] = [
    "AED", "AUD", "BRL", "CAD", "CHF", "CNY", "CZK", "DKK", "EUR", "GBP", "HKD", "HUF", "IDR",
    "ILS", "INR", "JPY", "KRW", "MXN", "NOK", "NZD", "PLN", "RUB", "SEK", "SGD", "THB", "TRY",
    "USD", "ZAR", "Ft", "Kč", "Rp", "Rs", "Rs.", "kr", "kr.", "zł",
];

/// The decimal mark of a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decimal {
    /// As in `1,234.5`.
    Point,
    /// As in `1.234,5`.
    Comma,
}

impl Decimal {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Point => "point",
            Self::Comma => "comma",
        }
    }

    /// The number that the whole field spells, finite or not.
    #[inline]
    pub(crate) fn parse(self, field: &[u8]) -> Option<f64> {
        /// Longer than any program prints a number.
        const LONGEST: usize = 64;
        if self == Self::Point {
            return fast_float2::parse(field).ok();
        }
        let mut buffer = [0; LONGEST];
        let swapped = buffer.get_mut(..field.len())?;
        for (to, &from) in swapped.iter_mut().zip(field) {
            *to = match from {
                b',' => b'.',
                b'.' => return None,
                other => other,
            };
        }
        fast_float2::parse(swapped).ok()
    }

    /// The finite number in a field, unless it may be a code whose spelling matters: one with a
    /// leading zero, or an integer too long for an `f64` to tell from its neighbours.
    #[inline]
    pub(crate) fn plain_number(self, field: &[u8]) -> Option<f64> {
        const EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
        if matches!(field, [b'0', b'0'..=b'9', ..]) {
            return None;
        }
        let long = |x: f64| x >= EXACT && field.iter().all(u8::is_ascii_digit);
        self.parse(field).filter(|&x| x.is_finite() && !long(x))
    }
}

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
    /// A number with a unit, thousands separators or the other decimal mark.
    Formatted,
    Text,
}

impl Word {
    /// `None` for a missing value.
    pub fn new(field: &str, decimal: Decimal) -> Option<Self> {
        let text = clean(field);
        if MISSING.contains(&text.as_str()) || MARKERS.contains(&text.as_str()) {
            return None;
        }
        let number = match text.strip_prefix('−') {
            Some(rest) => decimal.parse(rest.as_bytes()).map(|x| -x),
            None => decimal.parse(text.as_bytes()),
        };
        let meaning = match number {
            Some(x) if x.is_finite() => Meaning::Number(x),
            Some(x) if x.is_infinite() => Meaning::Infinite,
            _ => match Date::parse(&text) {
                Some(date) => Meaning::Date(date),
                None if is_formatted(&text) => Meaning::Formatted,
                None => Meaning::Text,
            },
        };
        Some(Self { text, meaning })
    }
}

/// A field's tidy text. A space after the separator leaves its quotes on it, so they go here.
pub fn clean(field: &str) -> String {
    let inner = field.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    tidy(inner.filter(|inner| !inner.contains('"')).unwrap_or(field))
}

/// Whether the text is a number as a spreadsheet displays it: `$1,200.50`, `EUR 12`, `(3,5)`.
pub fn is_formatted(text: &str) -> bool {
    let is_unit = |c| " ()%$€£¥₹₩₽₺₪฿".contains(c);
    let is_sign = |c| matches!(c, '+' | '-' | '−');
    let (Some(first), Some(last)) = (text.find(is_digit), text.rfind(is_digit)) else {
        return false;
    };
    let is_currency = |ornament: &str| {
        let name = ornament.trim_matches(is_unit);
        let dollar = ornament.contains('$') && name.len() <= "US".len();
        name.is_empty() || dollar || CURRENCIES.contains(&name)
    };
    let (before, body, after) = (&text[..first], &text[first..=last], &text[last + 1..]);
    let groups = || body.split([',', '.', ' ', '\'', '’']);
    let thousands = || groups().take(groups().count() - 1).skip(1);
    // India groups the digits above the first three in twos: 12,34,567.
    let indian =
        body.rsplit_once(',').is_some_and(|(_, last)| last.find('.').unwrap_or(last.len()) == 3);
    is_currency(before.trim_matches(|c| is_sign(c) || " (".contains(c)))
        && is_currency(after)
        && groups().all(is_digits)
        && thousands().all(|group| group.len() == 3 || (indian && group.len() == 2))
}
