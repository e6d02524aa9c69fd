//! Numbers as a spreadsheet displays them.

use super::Decimal;
use crate::spelling::{is_digit, is_digits};

/// The most traded currencies, by their codes and by the signs that are made of letters.
const CURRENCIES: [&str; 36] = [
    "AED", "AUD", "BRL", "CAD", "CHF", "CNY", "CZK", "DKK", "EUR", "GBP", "HKD", "HUF", "IDR",
    "ILS", "INR", "JPY", "KRW", "MXN", "NOK", "NZD", "PLN", "RUB", "SEK", "SGD", "THB", "TRY",
    "USD", "ZAR", "Ft", "Kč", "Rp", "Rs", "Rs.", "kr", "kr.", "zł",
];

const SYMBOLS: &str = "$€£¥₹₩₽₺₪฿₫₱₦₴￥円元";
const SIGNS: [char; 3] = ['+', '-', '−'];

/// A text like `$1,200.50`, `(3,5)`, `12%` or `1 234`, taken apart.
#[derive(Clone, Copy)]
pub struct Amount<'a> {
    negative: bool,
    /// From the first digit to the last, with the marks among them.
    digits: &'a str,
    /// A currency, `%` or nothing.
    pub unit: &'a str,
}

impl<'a> Amount<'a> {
    pub fn new(text: &'a str) -> Option<Self> {
        let Some((mut first, last)) = text.find(is_digit).zip(text.rfind(is_digit)) else {
            // The accounting format shows zero as a dash.
            let unit = text.strip_suffix('-').or_else(|| text.strip_prefix("- "))?.trim();
            return is_symbol(unit).then_some(Self { negative: false, digits: "0", unit });
        };
        let is_ornament = |c| SIGNS.contains(&c) || matches!(c, ' ' | '(');
        if text[..first].ends_with(['.', ',']) && !is_unit(text[..first].trim_matches(is_ornament))
        {
            first -= 1;
        }
        let (before, digits, after) = (&text[..first], &text[first..=last], &text[last + 1..]);
        // Ledgers put the minus last. Without decimals, `65-` is rather a range.
        let trailing = after.strip_prefix('-').filter(|_| digits.contains(['.', ',']));
        let after = trailing.unwrap_or(after);
        let unit = match (before.trim_matches(is_ornament), after.trim_matches([' ', ')'])) {
            ("", "") => "",
            ("", unit) | (unit, "") if is_unit(unit) => unit,
            (symbol, code) if is_symbol(symbol) && CURRENCIES.contains(&code) => code,
            _ => return None,
        };
        let brackets = before.matches('(').count();
        let negative = brackets == 1 || trailing.is_some() || before.contains(&SIGNS[1..]);
        // A hyphen between letters and digits, as in `CAD-12`, belongs to a code.
        let joined =
            before.strip_suffix('-').is_some_and(|rest| rest.ends_with(char::is_alphabetic));
        let signed_once = brackets + trailing.iter().count() + before.matches(SIGNS).count() <= 1;
        (signed_once && brackets == after.matches(')').count() && !joined).then_some(Self {
            negative,
            digits,
            unit,
        })
    }

    /// Its value under a decimal mark, if it has one. A percentage is a fraction.
    pub fn value(self, decimal: Decimal) -> Option<f64> {
        let mark = char::from(decimal.byte());
        let (whole, fraction) = self.digits.split_once(mark).unwrap_or((self.digits, "0"));
        if !is_digits(fraction) || !is_grouped(whole) {
            return None;
        }
        let mut plain = String::from(if self.negative { "-0" } else { "0" });
        plain.extend(whole.matches(is_digit));
        plain.extend([".", fraction, if self.unit == "%" { "e-2" } else { "" }]);
        plain.parse().ok().filter(|value: &f64| value.is_finite())
    }

    /// Whether it has a value under each decimal mark, and they differ.
    pub fn is_ambiguous(self) -> bool {
        self.digits.contains(['.', ','])
            && self.value(Decimal::Point).is_some()
            && self.value(Decimal::Comma).is_some()
    }
}

fn is_symbol(text: &str) -> bool {
    text.chars().count() == 1 && SYMBOLS.contains(text)
}

fn is_unit(text: &str) -> bool {
    let country = |name: &str| name.len() <= 2 && name.bytes().all(|b| b.is_ascii_uppercase());
    text == "%"
        || is_symbol(text)
        || CURRENCIES.contains(&text)
        || text.strip_suffix('$').is_some_and(country)
}

/// Whether the text is digits alone, or in thousands with one kind of separator.
fn is_grouped(whole: &str) -> bool {
    let Some(separator) = whole.chars().find(|&c| !is_digit(c)) else { return true };
    let groups = Vec::from_iter(whole.split(separator));
    let [first, ref middle @ .., last] = groups[..] else { return false };
    let all_of = |digits| first.len() <= digits && middle.iter().all(|group| group.len() == digits);
    ",. '’".contains(separator)
        && groups.iter().all(|group| is_digits(group))
        && !first.starts_with('0')
        && last.len() == 3
        // India groups the digits above the first three in twos: 12,34,567.
        && (all_of(3) || (separator == ',' && all_of(2)))
}

/// Whether the text is a number as a spreadsheet displays it: `$1,200.50`, `EUR 12`, `(3,5)`.
pub fn is_formatted(text: &str) -> bool {
    let is_unit = |c| " ()%".contains(c) || SYMBOLS.contains(c);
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
    is_currency(before.trim_matches(|c| SIGNS.contains(&c) || " (".contains(c)))
        && is_currency(after)
        && groups().all(is_digits)
        && thousands().all(|group| group.len() == 3 || (indian && group.len() == 2))
}
