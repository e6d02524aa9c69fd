//! Dates, times and durations as the text that a table would have for them.

use std::fmt::Write;

use chrono::{Datelike, NaiveDate};

/// In nanoseconds.
pub const SECOND: i128 = 1_000_000_000;
pub const DAY: i128 = 86_400 * SECOND;

/// Appends a day from 1970, as `2024-01-31`. Beyond the calendar it is a text that no date reads as.
pub fn day(text: &mut String, days: i128) {
    let _ = match i32::try_from(days).ok().and_then(NaiveDate::from_epoch_days) {
        Some(day) => write!(text, "{:04}-{:02}-{:02}", day.year(), day.month(), day.day()),
        None => write!(text, "{days} days from 1970"),
    };
}

/// Appends a time from 1970, as `2024-01-31 14:30:00`. Midnight is left out.
pub fn instant(text: &mut String, nanoseconds: i128) {
    day(text, nanoseconds.div_euclid(DAY));
    if let time @ 1.. = nanoseconds.rem_euclid(DAY) {
        text.push(' ');
        clock(text, time);
    }
}

/// Appends a time of day or a duration, as `02:55:10` or `-36:00:00.250000`.
pub fn clock(text: &mut String, nanoseconds: i128) {
    let sign = if nanoseconds < 0 { "-" } else { "" };
    let (seconds, fraction) = (nanoseconds.abs() / SECOND, (nanoseconds.abs() % SECOND) as u32);
    let (hours, seconds) = (seconds / 3600, (seconds % 3600) as u32);
    let _ = write!(text, "{sign}{hours:02}:{:02}:{:02}", seconds / 60, seconds % 60);
    let _ = match fraction {
        0 => Ok(()),
        _ if fraction.is_multiple_of(1000) => write!(text, ".{:06}", fraction / 1000),
        _ => write!(text, ".{fraction:09}"),
    };
}
