use serde::{Deserialize, Serialize};

use crate::Value;
use crate::point::significant;

/// The most points in a grid. Each is a fit or several, so this is days of work.
pub const GRID_LIMIT: usize = 100_000;
/// A grid's points on a real range that names no number: one a decade over six decades.
const REAL_POINTS: usize = 7;
/// A grid takes every integer of a range that names no number, up to this many.
const INTEGER_POINTS: usize = 32;
/// Enough digits to keep a grid's points apart, and few enough that 0.1 comes out as 0.1.
const GRID_DIGITS: usize = 14;

/// The values that one parameter may take.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Domain {
    /// The numbers between two bounds.
    Range(Range),
    /// The values listed.
    Choice(Vec<Value>),
}

/// The numbers from `low` to `high`, both included.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Range {
    /// The least value.
    pub low: f64,
    /// The greatest value.
    pub high: f64,
    /// Whether values are spread evenly in their logarithm.
    pub log: bool,
    /// Whether only whole numbers count.
    pub integer: bool,
    /// How many values a grid takes. Other searches use the whole range.
    pub points: Option<usize>,
}

impl Range {
    /// Real numbers, spread evenly.
    pub fn real(low: f64, high: f64) -> Self {
        Self { low, high, log: false, integer: false, points: None }
    }

    /// Positive numbers, spread evenly over the orders of magnitude.
    pub fn log(low: f64, high: f64) -> Self {
        Self { log: true, ..Self::real(low, high) }
    }

    /// Whole numbers, all equally likely.
    pub fn integer(low: i32, high: i32) -> Self {
        Self { integer: true, ..Self::real(low.into(), high.into()) }
    }

    /// Sets how many values a grid takes. The default is 7 reals, or up to 32 integers.
    pub fn points(self, points: usize) -> Self {
        Self { points: Some(points), ..self }
    }

    /// The ends on the scale of the search, each moved outward by `margin`.
    fn ends(&self, margin: f64) -> (f64, f64) {
        (self.scaled(self.low - margin), self.scaled(self.high + margin))
    }

    /// An integer stands for the reals that round to it, so the ends are as likely as the rest.
    fn margin(&self) -> f64 {
        if self.integer { 0.5 } else { 0.0 }
    }

    /// The length of the range on the scale of the search.
    pub(crate) fn width(&self) -> f64 {
        let (low, high) = self.ends(self.margin());
        high - low
    }

    fn scaled(&self, value: f64) -> f64 {
        if self.log { value.ln() } else { value }
    }

    fn between(&self, (low, high): (f64, f64), fraction: f64) -> f64 {
        match low + fraction * (high - low) {
            _ if fraction <= 0.0 => self.low,
            _ if fraction >= 1.0 => self.high,
            scaled if self.log => scaled.exp(),
            scaled => scaled,
        }
    }

    fn value(&self, real: f64) -> Value {
        let real = real.clamp(self.low, self.high);
        if self.integer { Value::Integer(real.round() as i64) } else { Value::Real(real) }
    }

    fn grid(&self) -> Vec<Value> {
        let integers = (self.high - self.low + 1.0) as usize;
        let (points, every) = match (self.points, self.integer) {
            (points, false) => (points.unwrap_or(REAL_POINTS), false),
            (points, true) => {
                let points = points.unwrap_or(INTEGER_POINTS);
                (points.min(integers), points >= integers)
            }
        };
        let at = |k: usize| match k as f64 {
            k if every => self.low + k,
            _ if points == 1 => self.between(self.ends(0.0), 0.5),
            k => self.between(self.ends(0.0), k / (points - 1) as f64),
        };
        let mut values: Vec<_> =
            (0..points).map(|k| self.value(significant(at(k), GRID_DIGITS))).collect();
        values.dedup();
        values
    }

    fn fault(&self) -> Option<String> {
        let Self { low, high, log, integer, points } = *self;
        if !(low < high && (high - low).is_finite()) {
            Some(format!("the range {low}..{high} must rise from one finite number to another"))
        } else if log && low <= 0.0 {
            Some(format!("a logarithmic range must start above 0, not at {low}"))
        } else if integer && (low.fract() != 0.0 || high.fract() != 0.0) {
            Some(format!("the range {low}..{high} must start and end at whole numbers"))
        } else {
            let points = points.filter(|points| !(1..=GRID_LIMIT).contains(points))?;
            Some(format!("a grid takes 1 to {GRID_LIMIT} points, not {points}"))
        }
    }
}

impl From<Range> for Domain {
    fn from(range: Range) -> Self {
        Self::Range(range)
    }
}

impl Domain {
    /// A list of categories or numbers.
    pub fn choice(values: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        Self::Choice(values.into_iter().map(Into::into).collect())
    }

    /// The values that a grid takes.
    pub(crate) fn grid(&self) -> Vec<Value> {
        match self {
            Self::Range(range) => range.grid(),
            Self::Choice(values) => values.clone(),
        }
    }

    /// The value at a coordinate in [0, 1]. Uniform coordinates give the domain's distribution.
    pub(crate) fn at(&self, coordinate: f64) -> Value {
        match self {
            Self::Range(range) => {
                range.value(range.between(range.ends(range.margin()), coordinate))
            }
            Self::Choice(values) => {
                values[((coordinate * values.len() as f64) as usize).min(values.len() - 1)].clone()
            }
        }
    }

    /// The inverse of [`at`](Self::at), for a value that belongs to the domain.
    pub(crate) fn coordinate(&self, value: &Value) -> Option<f64> {
        match self {
            Self::Range(range) => {
                let real =
                    value.as_real().filter(|real| (range.low..=range.high).contains(real))?;
                Some((range.scaled(real) - range.ends(range.margin()).0) / range.width())
            }
            Self::Choice(values) => {
                let position = values.iter().position(|listed| listed == value)?;
                Some((position as f64 + 0.5) / values.len() as f64)
            }
        }
    }

    /// The range, if the parameter varies continuously.
    pub fn continuous(&self) -> Option<&Range> {
        match self {
            Self::Range(range) if !range.integer => Some(range),
            _ => None,
        }
    }

    /// The least and the greatest value, unless there are categories.
    pub fn bounds(&self) -> Option<(f64, f64)> {
        match self {
            Self::Range(range) => Some((range.low, range.high)),
            Self::Choice(values) => values.iter().try_fold((f64::MAX, f64::MIN), |ends, value| {
                value.as_real().map(|real| (ends.0.min(real), ends.1.max(real)))
            }),
        }
    }

    /// What makes the domain unusable, if anything does.
    pub(crate) fn fault(&self) -> Option<String> {
        match self {
            Self::Range(range) => range.fault(),
            Self::Choice(values) if values.is_empty() => Some("the list is empty".into()),
            Self::Choice(values) => values.iter().enumerate().find_map(|(k, value)| {
                if value.as_real().is_some_and(|real| !real.is_finite()) {
                    return Some(format!("{value} is not a finite number"));
                }
                values[..k].contains(value).then(|| format!("{value} is listed twice"))
            }),
        }
    }
}
