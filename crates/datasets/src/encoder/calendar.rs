//! What a date says beside its place in time: the weekday, the season and the time of day.

use std::f64::consts::TAU;

use serde::{Deserialize, Serialize};

use super::levels::Levels;
use super::{Coding, Dates};
use crate::Error;

const WEEKDAYS: [&str; 7] = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];

/// The mean Gregorian year, in days.
const YEAR: f64 = 365.2425;

/// Three waves follow a working day's or a winter's edges, and more would mostly fit noise.
const HARMONICS: usize = 3;

/// The cycles that the training dates go through. Dates come as days since 1970, by the clock as it is written.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Calendar {
    weekday: Option<Levels>,
    /// The harmonics of the year and of the day.
    season: usize,
    time: usize,
}

fn weekday(days: f64) -> usize {
    /// 1 January 1970.
    const THURSDAY: f64 = 3.0;
    (days.floor() + THURSDAY).rem_euclid(7.0) as usize
}

/// The share of the period that has passed.
fn phase(days: f64, period: f64) -> f64 {
    days / period - (days / period).floor()
}

impl Calendar {
    /// Takes a cycle only if the dates span it and fall in different parts of it, and the rows can
    /// pay for its features. Otherwise it would repeat the trend, or be noise. Each date comes with
    /// its weight.
    pub fn fit(dates: &[(f64, f64)], coding: Coding) -> Option<Self> {
        const ROWS_A_FEATURE: usize = 5;
        /// Monthly data from January to December, and hourly data from 0 to 23 o'clock, span this.
        const MOST_OF: f64 = 0.9;
        let days = || dates.iter().map(|&(days, _)| days);
        let span = days().reduce(f64::max)? - days().reduce(f64::min)?;
        let harmonics = |period: f64, parts: f64| {
            // Rounded, so that a date that drifts by a day from year to year stays in its part.
            let part = |days| (phase(days, period) * parts).round() as u32 % parts as u32;
            let visited = days().fold(0_u32, |visited, days| visited | 1 << part(days));
            // Without a penalty, the waves must not make up the intercept.
            let free = visited.count_ones() as usize - usize::from(coding == Coding::Reference);
            let most = (free / 2).min(dates.len() / (2 * ROWS_A_FEATURE)).min(HARMONICS);
            if span >= MOST_OF * period { most } else { 0 }
        };
        let weekly = span >= 7.0
            && dates.len() >= WEEKDAYS.len() * ROWS_A_FEATURE
            && days().any(|day| weekday(day) != weekday(dates[0].0))
            && !is_monthly(days());
        let weekdays = weekly.then(|| {
            let rows = dates.iter().map(|&(days, weight)| (weekday(days), weight));
            Levels::new(WEEKDAYS.into_iter().map(String::from), rows, None, coding)
        });
        let calendar =
            Self { weekday: weekdays, season: harmonics(YEAR, 12.0), time: harmonics(1.0, 24.0) };
        (calendar != Self::default()).then_some(calendar)
    }

    pub fn is_sound(&self) -> bool {
        self.season.max(self.time) <= HARMONICS && self.weekday.iter().all(Levels::is_sound)
    }

    /// The features that are indicators, which come first.
    pub fn indicators(&self, coding: Coding) -> usize {
        self.weekday.as_ref().map_or(0, |levels| levels.width(coding))
    }

    pub fn width(&self, coding: Coding) -> usize {
        self.indicators(coding) + 2 * (self.season + self.time)
    }

    pub fn names(&self, coding: Coding) -> impl Iterator<Item = String> {
        let weekdays = self.weekday.iter().flat_map(move |levels| levels.names(coding));
        let waves =
            [("season", self.season), ("time", self.time)].into_iter().flat_map(|(cycle, n)| {
                (1..=n).flat_map(move |k| ["sin", "cos"].map(|wave| format!("{cycle}-{wave}{k}")))
            });
        weekdays.map(|day| format!("weekday={day}")).chain(waves)
    }

    /// Each wave's period and harmonic.
    fn waves(&self) -> impl Iterator<Item = (f64, f64)> {
        let cycles = [(YEAR, self.season), (1.0, self.time)].into_iter();
        cycles.flat_map(|(period, harmonics)| (1..=harmonics).map(move |k| (period, k as f64)))
    }

    /// What is [written](Self::write), as plain data.
    pub fn cycles(&self, coding: Coding) -> Result<Dates, Error> {
        let table = |levels: &Levels| {
            let week = (0..7).map(|days| levels.position(WEEKDAYS[weekday(f64::from(days))]));
            levels.table(week.chain([None]), coding)
        };
        let weekdays = self.weekday.as_ref().map(table).transpose()?;
        Ok(Dates { weekdays, waves: self.waves().collect(), day_first: None })
    }

    /// A missing date has a typical weekday, and each wave's mean of 0.
    pub fn write(&self, days: Option<f64>, coding: Coding, mut put: impl FnMut(usize, f64)) {
        if let Some(levels) = &self.weekday {
            levels.write(
                days.and_then(|days| levels.position(WEEKDAYS[weekday(days)])),
                coding,
                &mut put,
            );
        }
        let Some(days) = days else { return };
        let mut next = self.indicators(coding);
        for (period, k) in self.waves() {
            // libm gives the same bits on every system. The faster a wave, the less it counts
            // in a distance and the more its coefficient is penalised.
            let (sin, cos) = libm::sincos(TAU * k * phase(days, period));
            put(next, sin / k);
            put(next + 1, cos / k);
            next += 2;
        }
    }
}

/// Whether each date stands for a month or more, so that its weekday is an accident.
fn is_monthly(days: impl Iterator<Item = f64>) -> bool {
    const FEBRUARY: i64 = 28;
    let mut seen = std::collections::BTreeSet::new();
    days.map(|days| days.floor() as i64)
        .all(|day| !seen.insert(day) || seen.range(day - FEBRUARY + 1..day + FEBRUARY).count() == 1)
}
