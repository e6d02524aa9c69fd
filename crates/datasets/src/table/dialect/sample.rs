//! Which of the first rows are titles, names and data.

use std::collections::BTreeSet;

use super::separator::usual_width;
use crate::table::Header;
use crate::table::field::{Decimal, Meaning, clean, is_missing};
use crate::table::records::Record;

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Missing,
    Number,
    Date,
    Text,
}

impl Shape {
    pub fn of(field: &[u8]) -> Self {
        if Decimal::Point.plain_number(field).is_some() {
            return Self::Number;
        }
        let text = clean(&String::from_utf8_lossy(field));
        match Meaning::of(&text, Decimal::Point, true) {
            _ if is_missing(&text) => Self::Missing,
            Meaning::Date(_) => Self::Date,
            Meaning::Text if Decimal::Comma.parse(field).is_none() => Self::Text,
            _ => Self::Number,
        }
    }
}

/// The first rows, and what the later half of them, which is surely data, holds.
pub struct Sample<'a> {
    rows: &'a [Record<'a>],
    /// What the user says are missing values.
    missing: &'a [String],
    pub width: usize,
    /// For each column, the shape of most of its values.
    pub columns: Vec<Shape>,
}

impl<'a> Sample<'a> {
    /// More rows than this are no title, and as many show what a column holds.
    const ROWS: usize = 50;

    pub fn new(rows: &'a [Record<'a>], missing: &'a [String]) -> Self {
        let body = &rows[(rows.len() / 2).min(Self::ROWS)..];
        let (width, _) = usual_width(body.iter().copied());
        let mut sample = Self { rows, missing, width, columns: Vec::new() };
        let column = |j| {
            let shapes = body.iter().map(|row| sample.shape(row.field(j)));
            let shapes: Vec<_> = shapes.filter(|&s| s != Shape::Missing).take(Self::ROWS).collect();
            let most =
                |wanted: &Shape| 2 * shapes.iter().filter(|&s| s == wanted).count() > shapes.len();
            let other = if shapes.is_empty() { Shape::Missing } else { Shape::Text };
            [Shape::Number, Shape::Date].into_iter().find(most).unwrap_or(other)
        };
        sample.columns = (0..width).map(column).collect();
        sample
    }

    fn shape(&self, field: &[u8]) -> Shape {
        let marked = self.missing.iter().any(|text| text.as_bytes() == field);
        if marked { Shape::Missing } else { Shape::of(field) }
    }

    /// Whether the first row names all columns but the first, which names the rows, as R's
    /// `write.table` has it. A title, a separator that ends each row, or a decimal comma without
    /// quotes can also leave the first row one field short.
    pub fn has_row_names(&self, head: &[u8]) -> bool {
        /// Fewer rows than this may look named by chance.
        const TELLING: usize = 3;
        let [header, below @ ..] = self.rows else { return false };
        let mut seen = BTreeSet::from([&[][..]]);
        let fits = header.fields().all(|name| self.shape(name) == Shape::Text)
            && below
                .iter()
                .all(|row| row.width() == header.width() + 1 && seen.insert(row.field(0)))
            && below.iter().any(|row| row.extent() == row.width())
            && self.over_values(below[0]).0 == 0;
        let quoted = self.rows.iter().take(2).all(|row| head[row.start.byte as usize] == b'"');
        let counted = || {
            below
                .iter()
                .zip(1..)
                .all(|(row, n)| Decimal::Point.parse(row.field(0)) == Some(n.into()))
        };
        let telling = header.width() > 1 && below.len() >= TELLING;
        fits && (quoted || (telling && (self.columns[0] == Shape::Text || counted())))
    }

    /// The row at which the table starts, and whether that row is a header.
    pub fn start(&self, header: Header) -> (usize, bool) {
        if header == Header::Absent {
            return (0, false);
        }
        let candidates = || 0..self.rows.len().min(Self::ROWS);
        let full = candidates().find(|&i| self.is_full(i) && !self.is_above_names(i));
        if let Some(i) = full.filter(|&i| self.is_header(i)) {
            return (i, true);
        }
        // With no header below it, only a lone text or date is surely no data.
        let is_title = |i: usize| {
            let row = self.rows[i];
            row.extent() == 1
                && row.width() < self.width
                && matches!(self.shape(row.field(0)), Shape::Text | Shape::Date)
        };
        let first = candidates().find(|&i| !is_title(i)).unwrap_or(0);
        (first, header == Header::Present || self.is_header(first))
    }

    /// Whether a row reaches the last column in use and fills most of them, as a title does not.
    fn is_full(&self, i: usize) -> bool {
        let used = || (0..self.width).filter(|&j| self.columns[j] != Shape::Missing);
        let filled = used().filter(|&j| !self.rows[i].field(j).is_empty()).count();
        2 * filled > used().count() && used().all(|j| j < self.rows[i].width())
    }

    /// Whether a row holds group names or export details, with the columns' own names below.
    fn is_above_names(&self, i: usize) -> bool {
        let names: BTreeSet<_> = self.rows[i].fields().filter(|name| !name.is_empty()).collect();
        let distinct = names.len() + usize::from(self.rows[i].field(0).is_empty());
        let names_below = self.rows.get(i + 1).is_some_and(|&next| {
            let (texts, values) = self.over_values(next);
            texts > 0 && values == 0 && next.fields().take(next.extent()).all(|f| !f.is_empty())
        });
        let wordy = || self.rows[i].extent() > self.width && self.rows[i + 1].width() == self.width;
        names_below && (distinct < self.rows[i + 1].extent() || wordy())
    }

    /// Whether a row has texts above columns of values, and no values: it cannot be data.
    pub fn is_surely_names(&self, i: usize) -> bool {
        self.rows.get(i).is_some_and(|&row| matches!(self.over_values(row), (1.., 0)))
    }

    /// Whether a row gives the units of the columns, as instruments do below their names.
    pub fn is_units(&self, i: usize) -> bool {
        const UNITS: &str = "mm cm m km in ft mg g kg t lb ms s sec min h d days years ml l \
                             k c f pa hpa kpa bar v mv a ma w kw kwh hz n j deg ppm ppb eur usd";
        let is_unit = |field: &&[u8]| {
            let text = String::from_utf8_lossy(field).to_lowercase();
            let sign = text.starts_with(['(', '['])
                || text.contains(['/', '%', '°', '^', '²', 'µ', '$', '€', '£']);
            (sign && Shape::of(field) == Shape::Text) || UNITS.split(' ').any(|unit| unit == text)
        };
        // How many of the row's entries above a shape are units, and how many are not.
        let count = |shape| {
            let columns = (0..self.width).filter(|&j| self.columns[j] == shape);
            let entries =
                columns.map(|j| self.rows[i].field(j)).filter(|f| !matches!(*f, b"" | b"-"));
            let (units, others): (Vec<_>, Vec<_>) = entries.partition(is_unit);
            (units.len(), others.len())
        };
        self.is_surely_names(i)
            && matches!(count(Shape::Number), (units, others) if units > others)
            && count(Shape::Text).1 == 0
    }

    /// The fields of the shortest row from `start` on, if several have fewer than `full` and it is
    /// plain that they leave out only their last cells.
    pub fn shortest(&self, start: usize, full: usize) -> Option<usize> {
        let rows = self.rows.get(start..)?;
        let (short, whole): (Vec<Record>, Vec<_>) = rows.iter().partition(|row| row.width() < full);
        let usual = |j: usize| {
            let mut shapes = whole.iter().map(|row| self.shape(row.field(j)));
            let beyond = || shapes.find(|&shape| shape != Shape::Missing);
            self.columns.get(j).copied().or_else(beyond).unwrap_or(Shape::Missing)
        };
        if short.len() < 2 || whole.is_empty() {
            return None;
        }
        let columns = Vec::from_iter((0..full).map(usual));
        let fits = |row: &Record| {
            let mut cells = row.fields().zip(&columns);
            cells.all(|(field, &usual)| {
                usual == Shape::Text || [Shape::Missing, usual].contains(&self.shape(field))
            })
        };
        // Had a field been lost from the middle, the last one would belong to a later column.
        let ends_in_place = |row: &Record| {
            let last = self.shape(row.field(row.width() - 1));
            last != Shape::Missing && !columns[row.width()..].contains(&last)
        };
        let trims = rows.iter().all(|row| row.extent() == row.width())
            && rows.iter().any(|row| row.fields().any(<[u8]>::is_empty));
        let plain = short.iter().all(|row| fits(row) && (trims || ends_in_place(row)));
        short.iter().map(|row| row.width()).min().filter(|_| plain)
    }

    /// How many texts and how many values a row has in the columns of numbers or dates. A date
    /// above numbers is their name, so it counts as a text.
    fn over_values(&self, row: Record) -> (usize, usize) {
        let (mut texts, mut values) = (0, 0);
        for (j, &usual) in self.columns.iter().enumerate() {
            match (usual, self.shape(row.field(j))) {
                (Shape::Missing | Shape::Text, _) | (_, Shape::Missing) => {}
                (_, Shape::Text) | (Shape::Number, Shape::Date) => texts += 1,
                _ => values += 1,
            }
        }
        (texts, values)
    }

    fn is_header(&self, i: usize) -> bool {
        let (row, below) = (self.rows[i], &self.rows[i + 1..]);
        let recurs = |j: usize| below.iter().any(|other| other.field(j) == row.field(j));
        let is_text = |j: usize| self.columns[j] == Shape::Text;
        let texts = || (0..self.width).filter(|&j| is_text(j) && !row.field(j).is_empty());
        match self.over_values(row) {
            (0, 0) => texts().count() > 2 * texts().filter(|&j| recurs(j)).count(),
            (_, 0) => true,
            // Numbers can be names, too: years, wavelengths, or pandas' 0, 1, 2.
            (0, _) if below.is_empty() || texts().any(recurs) => false,
            (0, _) => self.counts_up(row) && !below.iter().any(|&other| self.counts_up(other)),
            _ => !texts().any(recurs),
        }
    }

    /// Whether a row's numbers are 0, 1, 2 …, rising years, or rise in equal steps as
    /// wavelengths do.
    fn counts_up(&self, row: Record) -> bool {
        /// Three numbers below this rise evenly by chance.
        const CHANCE: f64 = 100.0;
        const YEARS: std::ops::Range<f64> = 1800.0..2100.0;
        let integer = |field| str::from_utf8(field).ok()?.parse::<u32>().ok().map(f64::from);
        let numbers: Vec<f64> = row.fields().filter_map(integer).collect();
        let [first, second, ..] = numbers[..] else { return false };
        let all = numbers.len() == self.over_values(row).1;
        let years = numbers.is_sorted_by(|a, b| a < b) && numbers.iter().all(|x| YEARS.contains(x));
        let even =
            numbers.len() > 2 && numbers.windows(2).all(|pair| pair[1] - pair[0] == second - first);
        let telling = first >= CHANCE && second > first;
        all && ((years && (numbers.len() > 2 || second == first + 1.0))
            || (even && (telling || (first, second) == (0.0, 1.0))))
    }
}
