//! Columns of text that stand for quantities, which categories or classes would misrepresent.

use std::collections::BTreeSet;

use super::field::{Meaning, is_formatted};
use super::{FEW_CLASSES, Kind, Table, exceeds};
use crate::spelling::{excerpt, is_digit, is_digits};
use crate::{Error, Fault};

impl Table {
    /// Refuses a target of dates, clock times or measurements: neither numbers nor classes.
    pub fn check_target(&self, column: usize) -> Result<(), Error> {
        let cells = self.cells(column)?;
        let is_date = |&cell| matches!(cells.meaning(cell), Some(Meaning::Date(_)));
        let found = match cells.kind() {
            Kind::Date(_) => cells.cells.iter().position(is_date).map(|row| (row, "dates")),
            Kind::Text => self.quantity(column),
            _ => None,
        };
        let Some((row, what)) = found else { return Ok(()) };
        let value = excerpt(&cells.text(cells.cells[row]));
        Err(self.error(Fault::NotClasses { value, what }, Some(row), column))
    }

    /// Refuses a column of text that holds clock times or measurements.
    pub(crate) fn check_text(&self, column: usize) -> Result<(), Error> {
        let Some((row, what)) = self.quantity(column) else { return Ok(()) };
        let cells = &self.columns[column];
        let value = excerpt(&cells.text(cells.cells[row]));
        Err(self.error(Fault::NotCategories { value, what }, Some(row), column))
    }

    /// What most of a column's words are, and the row of one, if they are quantities. A few values
    /// that repeat, such as doses or the starts of shifts, are well served as categories.
    fn quantity(&self, column: usize) -> Option<(usize, &'static str)> {
        /// This many words show what the others are.
        const SAMPLE: usize = 200;
        /// Enough for `g` and `kg`, or `K`, `M` and `B`. More endings than this belong to codes.
        const UNITS: usize = 3;
        /// Up to this many values may be categories even if none repeats.
        const TINY: usize = 4;
        let cells = &self.columns[column];
        let few = cells.present().take(FEW_CLASSES + 1).count().saturating_sub(1).max(TINY);
        if !exceeds(cells.present(), few) {
            return None;
        }
        let words = cells.cells.iter().enumerate().filter(|&(_, &cell)| {
            matches!(cells.meaning(cell), Some(Meaning::Text | Meaning::Formatted))
        });
        let words = Vec::from_iter(words.take(SAMPLE).map(|(row, &cell)| (row, cells.text(cell))));
        let most = |test: fn(&str) -> bool| {
            let mut rows = words.iter().filter(|(_, text)| test(text)).map(|&(row, _)| row);
            rows.next().filter(|_| 2 * (1 + rows.count()) > words.len())
        };
        let units = BTreeSet::from_iter(words.iter().filter_map(|(_, text)| unit(text)));
        let measured = most(|text| unit(text).is_some()).filter(|_| units.len() <= UNITS);
        let clock = most(is_clock).map(|row| (row, "times or durations"));
        clock.or(measured.map(|row| (row, "numbers with a unit")))
    }
}

/// Whether the text is like `10:30`, `1:02:03.5`, `9:15 PM` or pandas' `2 days 01:00:00`.
fn is_clock(text: &str) -> bool {
    let sixtieths = |part: &str| matches!(part.as_bytes(), [b'0'..=b'5', b'0'..=b'9']);
    let word = text.split(' ').find(|word| word.contains(':')).unwrap_or_default();
    let clock =
        word.trim_start_matches(['+', '-']).trim_end_matches(['A', 'P', 'M', 'a', 'p', 'm']);
    let clock = clock.split(['.', ',']).next().unwrap_or_default();
    let rest = text.replacen(word, "", 1).to_lowercase();
    let beside =
        |word| is_digits(word) || ["am", "pm", "day", "day,", "days", "days,"].contains(&word);
    clock.split_once(':').is_some_and(|(first, later)| {
        is_digits(first) && later.split(':').all(sixtieths) && later.len() <= "02:03".len()
    }) && rest.split_whitespace().all(beside)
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
