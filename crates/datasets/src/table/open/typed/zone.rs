//! The time zones of timestamps. Their rules are built in, so a file reads alike on every machine.

use jiff::Timestamp;
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::{TimeZone, TimeZoneDatabase};

use crate::table::open::times::{self, DAY, SECOND};

#[derive(Debug, Clone, PartialEq)]
pub struct Zone(TimeZone);

impl Zone {
    pub const UTC: Self = Self(TimeZone::UTC);

    /// Arrow has a name such as `Europe/Oslo`, or an offset such as `+05:30`.
    pub fn named(name: &str) -> Option<Self> {
        let zone = if name.starts_with(['+', '-']) {
            DateTimeParser::new().parse_time_zone(name)
        } else {
            TimeZoneDatabase::bundled().get(name)
        };
        zone.ok().filter(|zone| !zone.is_unknown()).map(Self)
    }

    /// Appends a time from 1970 in UTC as the zone's clocks show it: `2024-01-06 09:00:00+11:00`.
    pub fn spell(&self, text: &mut String, nanoseconds: i128) {
        let second = i64::try_from(nanoseconds.div_euclid(SECOND)).ok();
        let beyond = if nanoseconds < 0 { Timestamp::MIN } else { Timestamp::MAX };
        let instant = second.and_then(|second| Timestamp::from_second(second).ok());
        let offset = i128::from(self.0.to_offset(instant.unwrap_or(beyond)).seconds()) * SECOND;
        times::day(text, (nanoseconds + offset).div_euclid(DAY));
        text.push(' ');
        times::clock(text, (nanoseconds + offset).rem_euclid(DAY));
        text.push(if offset < 0 { '-' } else { '+' });
        times::clock(text, offset.abs());
        text.truncate(text.strip_suffix(":00").unwrap_or(text).len());
    }
}
