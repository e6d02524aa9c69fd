//! The features of one column.

use dualfit_matrix::compensated::Sum;
use serde::{Deserialize, Serialize};

use super::calendar::Calendar;
use super::levels::Levels;
use super::vocabulary::Vocabulary;
use super::{Coding, Feature, Rows};
use crate::counts::Tally;
use crate::schema::Type;
use crate::table::{Bags, Cell, Clock, Column, Kind, NA, Order, Orders};
use crate::{Error, Table};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Encoding {
    Number(Values),
    /// In days since 1970.
    Date(Values),
    /// In seconds.
    Time(Values),
    Category(Levels),
    Text(Vocabulary),
    /// An indicator that the cell is blank.
    Presence,
}

/// A feature for the value, then those of the calendar, then an indicator that it is missing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Values {
    /// It stands in for a missing value.
    pub mean: f64,
    /// How the training file ordered day and month, for later files that do not show it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub order: Option<Order>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clock: Option<Clock>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub calendar: Option<Box<Calendar>>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub indicator: bool,
}

impl Values {
    fn fit(column: &Column, kind: Kind, rows: Rows, coding: Coding) -> Self {
        let value =
            |&(row, weight): &(usize, f64)| Some((column.value(column.cells[row], kind)?, weight));
        // Measured from the first value, the mean of a constant is that constant. Halves and shares
        // keep every term finite. A journal's fingerprint has the mean, so its rounding may not change.
        let half = rows.iter().find_map(value).map_or(0.0, |(x, _)| x / 2.0);
        let pass = |whole: f64| {
            let (mut sum, mut total, mut present) = (Sum::default(), 0.0, 0);
            for (x, weight) in rows.iter().filter_map(value) {
                sum.add((x / 2.0 - half) * (weight / whole));
                (total, present) = (total + weight, present + 1);
            }
            (sum.value(), total, present)
        };
        // Most columns have the total weight 1 for each row, and take one pass.
        let (sum, total, present) = pass(rows.len() as f64);
        let sum = if total == rows.len() as f64 { sum } else { pass(total).0 };
        let plain = Self {
            mean: 2.0 * (half + sum),
            order: None,
            clock: None,
            calendar: None,
            indicator: (1..rows.len()).contains(&present),
        };
        match kind {
            Kind::Date(orders) => {
                let local = |&(row, weight): &(usize, f64)| {
                    Some((column.local_days(column.cells[row], kind)?, weight))
                };
                let calendar =
                    Calendar::fit(&Vec::from_iter(rows.iter().filter_map(local)), coding)
                        .map(Box::new);
                Self { order: orders.settled(), calendar, ..plain }
            }
            Kind::Clock(clock) => Self { clock: Some(clock), ..plain },
            _ => plain,
        }
    }

    fn cycles(&self, coding: Coding) -> usize {
        self.calendar.as_ref().map_or(0, |calendar| calendar.width(coding))
    }
}

impl Encoding {
    pub fn fit(
        table: &Table,
        j: usize,
        kind: &Type,
        rows: Rows,
        coding: Coding,
    ) -> Result<Self, Error> {
        let column = table.cells(j)?;
        Ok(match *kind {
            Type::Values(kind @ Kind::Date(_)) => {
                Self::Date(Values::fit(column, kind, rows, coding))
            }
            Type::Values(kind @ Kind::Clock(_)) => {
                Self::Time(Values::fit(column, kind, rows, coding))
            }
            Type::Values(kind) => Self::Number(Values::fit(column, kind, rows, coding)),
            Type::Categories { alike, ref reference, code_na } => {
                let column = column.with_markers(|marker| code_na && marker == NA);
                Self::Category(Levels::of_column(
                    &column,
                    rows,
                    alike,
                    reference.as_deref(),
                    coding,
                ))
            }
            Type::Presence => Self::Presence,
            Type::Prose => Self::Text(Vocabulary::fit(column, table.bags(j), rows)),
        })
    }

    pub fn is_sound(&self) -> bool {
        match self {
            Self::Number(values) | Self::Date(values) | Self::Time(values) => {
                values.mean.is_finite() && values.calendar.iter().all(|c| c.is_sound())
            }
            Self::Presence => true,
            Self::Category(levels) => levels.is_sound(),
            Self::Text(vocabulary) => vocabulary.is_sound(),
        }
    }

    /// What the features are, in runs of one kind.
    pub fn layout(&self, coding: Coding) -> [(Feature, usize); 4] {
        let only = |feature, width| [(feature, width), (feature, 0), (feature, 0), (feature, 0)];
        match self {
            Self::Number(values) | Self::Date(values) | Self::Time(values) => {
                let weekdays = values.calendar.as_ref().map_or(0, |c| c.indicators(coding));
                [
                    (Feature::Quantity, 1),
                    (Feature::Indicator, weekdays),
                    (Feature::Wave, values.cycles(coding) - weekdays),
                    (Feature::Missing, values.indicator.into()),
                ]
            }
            Self::Presence => only(Feature::Missing, 1),
            Self::Category(levels) => only(Feature::Indicator, levels.width(coding)),
            Self::Text(vocabulary) => only(Feature::Term, vocabulary.terms.len()),
        }
    }

    pub fn width(&self, coding: Coding) -> usize {
        self.layout(coding).iter().map(|(_, width)| width).sum()
    }

    pub fn names(&self, column: &str, coding: Coding) -> Vec<String> {
        let part = |part: &str| format!("{column}:{part}");
        match self {
            Self::Number(values) | Self::Date(values) | Self::Time(values) => {
                let cycles =
                    values.calendar.iter().flat_map(|c| c.names(coding)).map(|name| part(&name));
                let missing = values.indicator.then(|| part("missing"));
                [column.to_owned()].into_iter().chain(cycles).chain(missing).collect()
            }
            Self::Category(levels) => {
                levels.names(coding).map(|level| format!("{column}={level}")).collect()
            }
            Self::Presence => vec![part("missing")],
            Self::Text(vocabulary) => vocabulary.terms.iter().map(|term| part(term)).collect(),
        }
    }

    /// Checks a column's cells against this encoding.
    pub fn bind<'a>(
        &'a self,
        table: &'a Table,
        j: usize,
        rows: &[usize],
    ) -> Result<(Bound<'a>, Tally), Error> {
        let (column, mut tally) = (table.cells(j)?, Tally::default());
        let (values, kind) = match self {
            Self::Number(values) => (values, Kind::Number),
            Self::Date(values) => {
                let orders = column.orders.unwrap_or(Orders::ANY).prefer(values.order);
                tally.reordered = values.order.is_some_and(|order| orders.settled() != Some(order));
                (values, Kind::Date(orders))
            }
            Self::Time(values) => {
                (values, Kind::Clock(values.clock.unwrap_or(Clock::HoursMinutes)))
            }
            Self::Presence => return Ok((Bound::Presence(column), tally)),
            Self::Category(levels) => {
                let of_rows = levels.bind(column, rows, &mut tally);
                return Ok((Bound::Levels { levels, of_rows }, tally));
            }
            Self::Text(vocabulary) => {
                let bags = table.bags(j);
                let features = vocabulary.bind(bags);
                return Ok((Bound::Terms { vocabulary, column, bags, features }, tally));
            }
        };
        tally.imputed = rows.iter().filter(|&&row| column.cells[row].is_missing()).count();
        match column.first_misfit(kind, rows.iter().copied()) {
            Some(row) => Err(table.misfit(row, j, kind)),
            None => Ok((Bound::Values { values, column, kind }, tally)),
        }
    }
}

/// A column that is ready to be written out.
pub enum Bound<'a> {
    Presence(&'a Column),
    Values {
        values: &'a Values,
        column: &'a Column,
        kind: Kind,
    },
    Levels {
        levels: &'a Levels,
        of_rows: Vec<Option<u32>>,
    },
    Terms {
        vocabulary: &'a Vocabulary,
        column: &'a Column,
        bags: &'a Bags,
        features: Vec<Option<u32>>,
    },
}

impl Bound<'_> {
    /// About how many entries it has in the chosen rows.
    pub fn entries(&self, rows: &[usize], coding: Coding) -> usize {
        match self {
            Self::Values { values, .. } => rows.len() * (1 + values.cycles(coding)),
            Self::Presence(_) | Self::Levels { .. } => rows.len(),
            Self::Terms { column, bags, .. } => {
                rows.iter().map(|&row| bags.of(column, row).len()).sum()
            }
        }
    }

    /// The cells of a column of numbers. One that is a plain number is the column's first feature,
    /// and any other feature is then 0.
    pub fn numbers(&self) -> Option<&[Cell]> {
        match self {
            Self::Values { values, column, kind: Kind::Number } if values.calendar.is_none() => {
                Some(&column.cells)
            }
            _ => None,
        }
    }

    /// Gives the entries of the `i`th chosen row to `put`, by their rising places among this
    /// column's features.
    #[inline]
    pub fn write(&self, i: usize, rows: &[usize], coding: Coding, mut put: impl FnMut(usize, f64)) {
        match self {
            Self::Values { values, column, kind } => {
                let value = column.value(column.cells[rows[i]], *kind);
                put(0, value.unwrap_or(values.mean));
                if let Some(calendar) = &values.calendar {
                    calendar.write(
                        column.local_days(column.cells[rows[i]], *kind),
                        coding,
                        |k, value| put(1 + k, value),
                    );
                }
                if value.is_none() && values.indicator {
                    put(1 + values.cycles(coding), 1.0);
                }
            }
            Self::Presence(column) => put(0, column.cells[rows[i]].is_missing().into()),
            Self::Levels { levels, of_rows } => {
                levels.write(of_rows[i].map(|k| k as usize), coding, put)
            }
            Self::Terms { vocabulary, column, bags, features } => {
                vocabulary.write(bags.of(column, rows[i]), features, put);
            }
        }
    }
}
