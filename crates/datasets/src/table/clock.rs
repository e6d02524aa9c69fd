//! Clock times and durations, as seconds.

use serde::{Deserialize, Serialize};

use crate::spelling::is_digits;

/// What a time of two parts, such as `12:30`, stands for in its column.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Clock {
    /// Twelve and a half hours.
    HoursMinutes,
    /// Twelve and a half minutes.
    MinutesSeconds,
}

/// A time like `10:30`, `1:02:03.5`, `9:15 PM` or pandas' `2 days` and `2 days 01:00:00`.
#[derive(Debug, Clone, Copy)]
pub enum Time {
    Seconds(f64),
    /// In units of its second part.
    TwoParts(f64),
}

impl Time {
    pub fn parse(text: &str) -> Option<Self> {
        /// Anything longer is prose.
        const LONGEST: usize = 48;
        if text.len() > LONGEST || !(text.contains(':') || text.contains(" day")) {
            return None;
        }
        let text = text.to_ascii_lowercase();
        let (days, text) = match text.split_once(" day") {
            Some((days, rest)) => (Some(days.parse::<i32>().ok()?), rest),
            None => (None, &text[..]),
        };
        let text =
            if days.is_some() { text.trim_start_matches(['s', ',', ' ', '+']) } else { text };
        let text = if text.is_empty() { "0:00:00" } else { text };
        let (sign, text) = text.strip_prefix('-').map_or((1.0, text), |rest| (-1.0, rest));
        let half = ["am", "pm"].into_iter().position(|half| text.ends_with(half));
        let text = if half.is_some() { text[..text.len() - "am".len()].trim_end() } else { text };
        let (whole, fraction) =
            text.split_once(['.', ',']).map_or((text, None), |(a, b)| (a, Some(b)));

        let (first, later) = whole.split_once(':')?;
        let mut value = f64::from(first.parse::<u32>().ok().filter(|_| is_digits(first))?);
        if let Some(half) = half {
            // The twelve-hour clock counts 12, 1, 2 …
            value = (value <= 12.0).then_some(value % 12.0 + 12.0 * half as f64)?;
        }
        let mut parts = 1;
        for part in later.split(':') {
            let &[tens @ b'0'..=b'5', ones @ b'0'..=b'9'] = part.as_bytes() else { return None };
            (value, parts) =
                (60.0 * value + f64::from(10 * (tens - b'0') + ones - b'0'), parts + 1);
        }
        if let Some(digits) = fraction {
            value += format!("0.{digits}").parse::<f64>().ok().filter(|_| is_digits(digits))?;
        }
        let seconds =
            |time: f64| Self::Seconds(86_400.0 * f64::from(days.unwrap_or(0)) + sign * time);
        match parts {
            2 if half.is_some() || days.is_some() => Some(seconds(60.0 * value)),
            2 if fraction.is_none() => Some(Self::TwoParts(sign * value)),
            2 | 3 => Some(seconds(value)),
            _ => None,
        }
    }

    pub fn seconds(self, clock: Clock) -> f64 {
        match (self, clock) {
            (Self::TwoParts(minutes), Clock::HoursMinutes) => 60.0 * minutes,
            (Self::TwoParts(seconds) | Self::Seconds(seconds), _) => seconds,
        }
    }
}

impl Clock {
    /// Hours, unless a day has not so many, or the times that are not in doubt are all short:
    /// `58:10` and `12:30` beside `1:02:03` are in minutes.
    pub(super) fn of(times: &[Time]) -> Self {
        /// `25:00`, in units of its second part.
        const DAY: f64 = 25.0 * 60.0;
        /// Times of day do not all lie before four in the morning.
        const SHORT: f64 = 4.0 * 3600.0;
        let largest = |two_parts: bool| {
            let times = times.iter().filter(|time| matches!(time, Time::TwoParts(_)) == two_parts);
            times.map(|time| time.seconds(Self::MinutesSeconds).abs()).reduce(f64::max)
        };
        let minutes = largest(true).is_some_and(|doubtful| doubtful >= DAY)
            || largest(false).is_some_and(|sure| sure < SHORT);
        if minutes { Self::MinutesSeconds } else { Self::HoursMinutes }
    }
}
