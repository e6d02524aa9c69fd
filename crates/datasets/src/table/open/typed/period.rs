//! The periods of pandas, which are stored as their number from the one that starts 1970.

use std::fmt::Write;

use crate::table::open::times::{self, DAY, SECOND};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Period {
    Year,
    Quarter,
    Month,
    /// It ends so many days after a Sunday.
    Week {
        end: i128,
    },
    BusinessDay,
    Day,
    /// So many nanoseconds, with a time of day that is written as long as `form`.
    Part {
        unit: i128,
        form: &'static str,
    },
}

impl Period {
    /// The frequency in the metadata of an Arrow field, if that is a field of periods.
    pub fn frequency<'a>(metadata: impl Fn(&str) -> Option<&'a str>) -> Option<String> {
        metadata("ARROW:extension:name").filter(|&name| name == "pandas.period")?;
        let json: serde_json::Value = metadata("ARROW:extension:metadata")?.parse().ok()?;
        json["freq"].as_str().map(str::to_owned)
    }

    /// That of a frequency such as `Q-DEC` or `15min`, by its names before and since pandas 2.2.
    /// Neither a multiple nor the month that ends a year changes how a number is spelt.
    pub fn of(frequency: &str) -> Option<Self> {
        const WEEKDAYS: [&str; 7] = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"];
        let single = frequency.trim_start_matches(|c: char| c.is_ascii_digit());
        let (name, end) = single.split_once('-').unwrap_or((single, WEEKDAYS[0]));
        let part = |unit, form| Self::Part { unit, form };
        Some(match name {
            "Y" | "A" => Self::Year,
            "Q" => Self::Quarter,
            "M" => Self::Month,
            "W" => Self::Week { end: WEEKDAYS.iter().position(|&day| day == end)? as i128 },
            "B" => Self::BusinessDay,
            "D" => Self::Day,
            "h" | "H" => part(3600 * SECOND, "00:00"),
            "min" | "T" => part(60 * SECOND, "00:00"),
            "s" | "S" => part(SECOND, "00:00:00"),
            "ms" | "L" => part(1_000_000, "00:00:00.000"),
            "us" | "U" => part(1000, "00:00:00.000000"),
            "ns" | "N" => part(1, "00:00:00.000000000"),
            _ => return None,
        })
    }

    /// Appends the period of this number, as pandas writes it to a CSV file.
    pub fn spell(self, text: &mut String, number: i128) {
        /// The days from the Monday before 1970-01-01.
        const THURSDAY: i128 = 3;
        let year = |parts| (1970 + number.div_euclid(parts), number.rem_euclid(parts) + 1);
        match self {
            Self::Year => write!(text, "{}", year(1).0).unwrap_or_default(),
            Self::Quarter => write!(text, "{}Q{}", year(4).0, year(4).1).unwrap_or_default(),
            Self::Month => write!(text, "{}-{:02}", year(12).0, year(12).1).unwrap_or_default(),
            Self::Week { end } => {
                let last = 7 * number - THURSDAY - 1 + end;
                times::day(text, last - 6);
                text.push('/');
                times::day(text, last);
            }
            Self::BusinessDay => {
                let worked = number + THURSDAY;
                times::day(text, 7 * worked.div_euclid(5) + worked.rem_euclid(5) - THURSDAY);
            }
            Self::Day => times::day(text, number),
            Self::Part { unit, form } => {
                times::day(text, (number * unit).div_euclid(DAY));
                text.push(' ');
                let start = text.len();
                times::clock(text, (number * unit).rem_euclid(DAY));
                text.push_str(form.get(text.len() - start..).unwrap_or_default());
                text.truncate(start + form.len());
            }
        }
    }
}
