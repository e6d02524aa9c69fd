//! Dates, as programs and people spell them.

use chrono::format::{Parsed, StrftimeItems, parse};
use chrono::{Month, NaiveDate, NaiveTime, Timelike, Weekday};
use serde::{Deserialize, Serialize};

use crate::spelling::is_digit;

/// Which comes first in a date such as `01/02/2024`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Order {
    DayFirst,
    MonthFirst,
}

/// Whether the dates of a column can have the day, the month or the year first.
///
/// A year of two digits is never read first. That it could be only makes a date ambiguous.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Orders([bool; 3]);

impl Orders {
    pub const ANY: Self = Self([true; 3]);

    /// The orders that suit the dates; `None` if the order matters to none of them. A date that
    /// contradicts the earlier ones changes nothing, so it is the one that cannot be read.
    pub fn of(dates: impl Iterator<Item = Date>) -> Option<Self> {
        dates.filter(|date| date.days != [date.days[0]; 3]).fold(None, |orders, date| {
            let Self(before) = orders.unwrap_or(Self::ANY);
            let after = std::array::from_fn(|k| before[k] && date.days[k].is_some());
            Some(Self(if after[0] || after[1] { after } else { before }))
        })
    }

    /// The one order that is left.
    pub fn settled(self) -> Option<Order> {
        [Order::DayFirst, Order::MonthFirst].into_iter().find(|&order| self == Self::only(order))
    }

    /// Just `order`, unless that is ruled out.
    pub fn prefer(self, order: Option<Order>) -> Self {
        order.filter(|&order| self.0[order as usize]).map_or(self, Self::only)
    }

    fn only(order: Order) -> Self {
        Self(std::array::from_fn(|k| k == order as usize))
    }
}

/// A text that has the form of a date. It may name no day, or several.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Date {
    /// The day that it names in each of the [`Orders`].
    days: [Option<NaiveDate>; 3],
    /// From that day's midnight, on a clock that is `offset` seconds ahead of UTC.
    microseconds: i64,
    offset: i32,
}

impl Date {
    pub fn parse(text: &str) -> Option<Self> {
        /// How the names of months and weekdays start.
        const NAMES: &[u8] = b"janfebmaraprmayjunjulaugsepoctnovdecmontuewedthufrisatsun";
        let start = text.as_bytes().first_chunk::<3>()?;
        let is_name = || NAMES.as_chunks::<3>().0.contains(&start.map(|b| b.to_ascii_lowercase()));
        if start.iter().all(u8::is_ascii_alphabetic) && !is_name() {
            return None;
        }
        Self::iso(text.as_bytes()).or_else(|| Self::spelt(text))
    }

    /// A date as programs write it, `2024-01-31` with perhaps `T14:30:15` and `Z`, read quickly.
    fn iso(text: &[u8]) -> Option<Self> {
        let number = |digits: &[u8]| {
            digits.iter().try_fold(0, |n, &b| Some(10 * n + char::from(b).to_digit(10)?))
        };
        let (day @ [_, _, _, _, b'-', _, _, b'-', _, _], time) = text.split_first_chunk()? else {
            return None;
        };
        let time = match time.strip_suffix(b"Z").filter(|time| !time.is_empty()).unwrap_or(time) {
            [] => NaiveTime::MIN,
            time @ [b'T' | b' ', _, _, b':', _, _, b':', _, _] => NaiveTime::from_hms_opt(
                number(&time[1..3])?,
                number(&time[4..6])?,
                number(&time[7..])?,
            )?,
            _ => return None,
        };
        let (year, month) = (number(&day[..4])? as i32, number(&day[5..7])?);
        let day = NaiveDate::from_ymd_opt(year, month, number(&day[8..])?)?;
        let microseconds = i64::from(time.num_seconds_from_midnight()) * 1_000_000;
        Some(Self { days: [Some(day); 3], microseconds, offset: 0 })
    }

    fn spelt(text: &str) -> Option<Self> {
        let (day, time) = match text.find(':') {
            Some(colon) => text.split_at(text[..colon].trim_end_matches(is_digit).len()),
            None => (text, ""),
        };
        let days = days(day.trim_end_matches(['T', ' ', ',']).trim_end_matches(" at"))?;
        Some(match if time.is_empty() { Some((0, 0)) } else { microseconds(time) } {
            Some((microseconds, offset)) => Self { days, microseconds, offset },
            None => Self { days: [None; 3], microseconds: 0, offset: 0 },
        })
    }

    /// The first day that it can name, and another if it is ambiguous.
    pub fn readings(self, orders: Orders) -> Option<(NaiveDate, Option<NaiveDate>)> {
        let days = [0, 1, 2].map(|k| self.days[k].filter(|_| orders.0[k]));
        let first = days[0].or(days[1])?;
        Some((first, days.into_iter().flatten().find(|&other| other != first)))
    }

    /// The same reading of the clock, as if it were in UTC.
    pub fn local(self) -> Self {
        Self { offset: 0, ..self }
    }

    /// Days since 1970-01-01 in UTC, if it names just one day.
    pub fn value(self, orders: Orders) -> Option<f64> {
        const MICROSECONDS_A_DAY: f64 = 86_400e6;
        let (day, None) = self.readings(orders)? else { return None };
        let midnight = day.and_time(NaiveTime::MIN).and_utc().timestamp_micros();
        Some(
            (midnight + self.microseconds - i64::from(self.offset) * 1_000_000) as f64
                / MICROSECONDS_A_DAY,
        )
    }
}

/// A run of digits or of letters.
#[derive(Clone, Copy)]
enum Part {
    /// One or two digits, and their number.
    Short(u32, usize),
    Year(i32),
    Month(u32),
    Word,
}

/// The up to three parts of a date, without its weekday and the likes of `th`.
fn parts(mut text: &str) -> Option<[Option<Part>; 3]> {
    const FILLERS: [&str; 6] = ["st", "nd", "rd", "th", "of", "de"];
    let is_separator = |c| matches!(c, ' ' | ',' | '.' | '/' | '-' | '年' | '月' | '日');
    let is_letter = |c: char| c.is_alphabetic() && !is_separator(c);
    let (mut parts, mut count) = ([None; 3], 0);
    while !text.is_empty() {
        let numeric = text.starts_with(is_digit);
        let end = text.find(|c| if numeric { !is_digit(c) } else { !is_letter(c) });
        let (run, rest) = text.split_at(end.unwrap_or(text.len()));
        text = rest.trim_start_matches(is_separator);
        let name = if run.eq_ignore_ascii_case("sept") { "sep" } else { run };
        let part = match run.len() {
            1 | 2 if numeric => Part::Short(run.parse().ok()?, run.len()),
            4 if numeric => Part::Year(run.parse().ok()?),
            _ if numeric => return None,
            _ if FILLERS.contains(&run) || (count == 0 && run.parse::<Weekday>().is_ok()) => {
                continue;
            }
            0..=2 => return None,
            _ => name.parse().map_or(Part::Word, |m: Month| Part::Month(m.number_from_month())),
        };
        *parts.get_mut(count)? = Some(part);
        count += 1;
    }
    Some(parts)
}

/// The year and the quarter in `2024Q1`, `2024-Q1` or `Q1 2024`.
fn quarter(text: &str) -> Option<(i32, u32)> {
    let (before, after) = text.split_once(['Q', 'q'])?;
    let (quarter, after) = after.split_at_checked(1)?;
    let year = if before.is_empty() { after } else { after.is_empty().then_some(before)? };
    let quarter = quarter.parse().ok().filter(|quarter| (1..=4).contains(quarter))?;
    Some((year.trim_matches([' ', '-', '/']).parse().ok()?, quarter))
}

/// The day in each of the [`Orders`]; `None` if the text does not look like a date.
fn days(text: &str) -> Option<[Option<NaiveDate>; 3]> {
    use Part::*;
    /// Outside these, four digits beside a single other number or a word are more likely a code.
    const YEARS: std::ops::Range<i32> = 1800..2200;
    if let Some((year, quarter)) = quarter(text).filter(|(year, _)| YEARS.contains(year)) {
        return Some([NaiveDate::from_ymd_opt(year, 3 * quarter - 2, 1); 3]);
    }
    let year = |part| match part {
        Year(year) => Some(year),
        // Spreadsheets and POSIX agree on the century of these years, and of no others.
        Short(year @ 0..30, 2) => Some(2000 + year as i32),
        Short(year @ 70.., 2) => Some(1900 + year as i32),
        _ => None,
    };
    let day = |y, month, day| NaiveDate::from_ymd_opt(year(y)?, month, day);
    let plausible = |month, day| (1..=12).contains(&month) && (1..=31).contains(&day);
    let between = |separator| text.matches(separator).count();
    let dashed = between('-') + between('/') > 0;
    let only = match parts(text)? {
        [Some(y @ Year(_)), Some(Short(m, _) | Month(m)), Some(Short(d, _))]
        | [Some(Short(d, _)), Some(Month(m)), Some(y @ (Year(_) | Short(_, 2)))]
        | [Some(Month(m)), Some(Short(d, _)), Some(y @ (Year(_) | Short(_, 2)))] => {
            plausible(m, d).then(|| day(y, m, d))?
        }
        [Some(first @ Short(a, _)), Some(Short(b, _)), Some(y @ (Year(_) | Short(_, 2)))] => {
            (plausible(a, b) || plausible(b, a)).then_some(())?;
            if between('-') == 2 || between('/') == 2 {
                let year_first = if let Short(d, _) = y { day(first, b, d) } else { None };
                return Some([day(y, b, a), day(y, a, b), year_first]);
            }
            // Where points are used the day comes first, but `1.2.24` is as likely a version.
            let version = matches!(y, Short(..)) && text.len() < "01.02.24".len();
            (between('.') >= 2).then(|| day(y, b, a).filter(|_| !version))?
        }
        [Some(Year(y)), Some(Short(m, 2)), None] | [Some(Short(m, 2)), Some(Year(y)), None] => {
            Some(day(Year(y), m, 1).filter(|_| dashed && YEARS.contains(&y))?)
        }
        [Some(Year(y)), Some(Month(m)), None] | [Some(Month(m)), Some(Year(y)), None] => {
            YEARS.contains(&y).then(|| day(Year(y), m, 1))?
        }
        [Some(Month(m)), Some(y @ Short(32.., _)), None] => day(y, m, 1),
        // `Jan-24` lacks its day or its year, and `1 März 2024` is not English.
        [Some(Month(_)), Some(Short(..)), None] | [Some(Short(..)), Some(Month(_)), None] => None,
        [Some(Short(1..=31, _)), Some(Word), Some(Year(y))] if YEARS.contains(&y) => None,
        _ => return None,
    };
    Some([only; 3])
}

/// A time such as `14:30`, `2:30:15 PM` or `14:30:15.5+01:00`, from midnight, and its offset.
fn microseconds(text: &str) -> Option<(i64, i32)> {
    const HALF_DAY: i64 = 12 * 3600;
    let leading = |format| NaiveTime::parse_and_remainder(text, format).ok();
    // Most times have nothing after them, and need no format.
    let whole = text.parse().ok().map(|time| (time, ""));
    let (time, rest) = whole.or_else(|| leading("%H:%M:%S%.f")).or_else(|| leading("%H:%M"))?;
    let time = time - NaiveTime::MIN;
    // The twelve-hour clock counts 12, 1, 2 …
    let (shift, rest) = match rest.trim_start().split_at_checked("PM".len()) {
        Some((half @ ("AM" | "am" | "PM" | "pm"), rest)) if time.num_hours() <= 12 => {
            let halves = i64::from(half.starts_with(['P', 'p'])) - time.num_hours() / 12;
            (halves * HALF_DAY, rest)
        }
        _ => (0, rest),
    };
    let zone = rest.trim_start().trim_start_matches("UTC").trim_start_matches("GMT");
    // Before a place took a standard time, its offset had seconds, as in `-04:56:02`.
    let (zone, seconds) = match zone.rsplit_once(':') {
        Some((minutes, seconds)) if minutes.contains(':') => {
            let seconds = i32::from(seconds.parse::<u8>().ok().filter(|&n| n < 60)?);
            (minutes, if minutes.starts_with('+') { seconds } else { -seconds })
        }
        _ => (zone, 0),
    };
    let mut parsed = Parsed::new();
    if !zone.is_empty() {
        parse(&mut parsed, zone, StrftimeItems::new("%#z")).ok()?;
    }
    Some((time.num_microseconds()? + shift * 1_000_000, parsed.offset().unwrap_or(0) + seconds))
}
