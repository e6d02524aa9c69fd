//! Columns of text that stand for quantities, which categories or classes would misrepresent.

use std::collections::BTreeSet;

use super::field::{Meaning, is_formatted};
use super::{FEW_CLASSES, Kind, Table};
use crate::spelling::{excerpt, is_digit};
use crate::{Error, Fault};

const UNITS: &str = "numbers with a unit";

impl Table {
    /// Refuses a target of dates or measurements: neither numbers nor classes.
    pub fn check_target(&self, column: usize) -> Result<(), Error> {
        let cells = self.cells(column)?;
        let is_date = |&cell| matches!(cells.meaning(cell), Some(Meaning::Date(_)));
        let found = match cells.kind() {
            Kind::Date(_) => cells.cells.iter().position(is_date).map(|row| (row, "dates")),
            Kind::Text => self.quantity(column).map(|row| (row, UNITS)),
            _ => None,
        };
        let Some((row, what)) = found else { return Ok(()) };
        let value = excerpt(&cells.text(cells.cells[row]));
        Err(self.error(Fault::NotClasses { value, what }, Some(row), column))
    }

    /// Refuses a column of text that holds measurements.
    pub(crate) fn check_text(&self, column: usize) -> Result<(), Error> {
        let Some(row) = self.quantity(column) else { return Ok(()) };
        let cells = &self.columns[column];
        let value = excerpt(&cells.text(cells.cells[row]));
        Err(self.error(Fault::NotCategories { value, what: UNITS }, Some(row), column))
    }

    /// The row of one of a column's words, if most are numbers with a unit. A few values
    /// that repeat, such as doses, are well served as categories.
    fn quantity(&self, column: usize) -> Option<usize> {
        /// This many words show what the others are.
        const SAMPLE: usize = 200;
        /// Enough for `g` and `kg`, or `K`, `M` and `B`. More endings than this belong to codes.
        const ENDINGS: usize = 3;
        /// Up to this many values may be categories even if none repeats.
        const TINY: usize = 4;
        let cells = &self.columns[column];
        let few = cells.present().take(FEW_CLASSES + 1).count().saturating_sub(1).max(TINY);
        if !cells.exceeds(cells.present(), few) {
            return None;
        }
        let words = cells.cells.iter().enumerate().filter(|&(_, &cell)| {
            matches!(cells.meaning(cell), Some(Meaning::Text | Meaning::Formatted))
        });
        let words = Vec::from_iter(words.take(SAMPLE).map(|(row, &cell)| (row, cells.text(cell))));
        let units =
            Vec::from_iter(words.iter().filter_map(|(row, text)| Some((*row, unit(text)?))));
        let endings = BTreeSet::from_iter(units.iter().map(|&(_, unit)| unit)).len();
        let measured = 2 * units.len() > words.len() && endings <= ENDINGS && !cells.has_codes();
        measured.then(|| units[0].0)
    }
}

/// What follows the number in `3750 g`, `18.5mm`, `80 m2` or `$1.2M`.
fn unit(text: &str) -> Option<&str> {
    /// Anything longer is prose.
    const LONGEST: usize = 12;
    let start = text.find(is_digit)?;
    let is_part = |c| is_digit(c) || ",. '’".contains(c);
    let end = text.len() - text[start..].trim_start_matches(is_part).len();
    let (number, unit) = text.split_at(text[..end].trim_end_matches([',', '.', ' ']).len());
    // Codes and the names of files and mailboxes can start with a number too.
    let named = unit.starts_with(['.', '_', '@', ':'])
        || matches!(number.as_bytes(), [b'0', b'0'..=b'9', ..]);
    (is_formatted(number) && !named && (1..=LONGEST).contains(&unit.len()))
        .then(|| unit.trim_start())
}
