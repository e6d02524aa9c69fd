//! The kind of value that a column holds.

use foldhash::HashSet;

use super::clock::{Clock, Time};
use super::column::{Cell, Column};
use super::date::Orders;
use super::field::{Meaning, Word};
use super::{FEW_CLASSES, Table};
use crate::{Error, Fault};

/// What a column holds, but for a few stray cells.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Empty,
    Number,
    Date(Orders),
    Clock(Clock),
    Text,
}

impl Table {
    /// What a column holds, after checking that all its cells do.
    pub(crate) fn kind(&self, column: usize) -> Result<Kind, Error> {
        let kind = self.cells(column)?.kind();
        self.check_kind(column, kind).map(|()| kind)
    }

    pub(crate) fn check_kind(&self, column: usize, kind: Kind) -> Result<(), Error> {
        if matches!(kind, Kind::Empty | Kind::Text) {
            return Ok(());
        }
        let row = self.cells(column)?.first_misfit(kind, 0..self.nrows());
        match row.map(|row| self.misfit(row, column, kind)) {
            Some(Error::File { place, fault: Fault::NotNumber(word) }) => {
                Err(Error::File { place, fault: Fault::StrayWord(word) })
            }
            error => error.map_or(Ok(()), Err),
        }
    }
}

impl Word {
    #[inline]
    fn value(&self, kind: Kind) -> Option<f64> {
        match (self.meaning, kind) {
            (Meaning::Number(value), Kind::Number) => Some(value),
            (Meaning::Date(date), Kind::Date(orders)) => date.value(orders),
            (Meaning::Text, Kind::Clock(clock)) => Some(Time::parse(&self.text)?.seconds(clock)),
            _ => None,
        }
    }
}

impl Column {
    /// The cell's value, if it is of the given kind.
    #[inline]
    pub fn value(&self, cell: Cell, kind: Kind) -> Option<f64> {
        match cell.number() {
            Some(number) => (kind == Kind::Number).then_some(number),
            None => self.words()[cell.word_index()?].value(kind),
        }
    }

    /// A date's days since 1970 in its own zone.
    pub fn local_days(&self, cell: Cell, kind: Kind) -> Option<f64> {
        let (Meaning::Date(date), Kind::Date(orders)) = (self.meaning(cell)?, kind) else {
            return None;
        };
        date.local().value(orders)
    }

    /// The first of the rows whose cell is neither missing nor of the given kind.
    pub fn first_misfit(&self, kind: Kind, mut rows: impl Iterator<Item = usize>) -> Option<usize> {
        let fits = Vec::from_iter(self.words().iter().map(|word| word.value(kind).is_some()));
        if kind == Kind::Number && !fits.contains(&false) {
            return None;
        }
        rows.find(|&row| match self.cells[row].word_index() {
            Some(word) => !fits[word],
            None => kind != Kind::Number && !self.cells[row].is_missing(),
        })
    }

    /// The cells that hold each of the column's words, and those that hold plain numbers.
    pub fn census(&self) -> (Vec<usize>, usize) {
        let (mut words, mut numbers) = (vec![0; self.words().len()], 0);
        for cell in &self.cells {
            match cell.word_index() {
                Some(word) => words[word] += 1,
                None => numbers += usize::from(!cell.is_missing()),
            }
        }
        (words, numbers)
    }

    pub fn kind(&self) -> Kind {
        match self.usual_kind() {
            Kind::Number if self.is_text && self.may_be_codes() => Kind::Text,
            kind => kind,
        }
    }

    /// Digits that a file calls text are codes, unless they are amounts like `$5`, which have no
    /// other type, or plainly measurements.
    fn may_be_codes(&self) -> bool {
        let plain = || self.cells.iter().filter_map(|cell| cell.number());
        let measured =
            plain().any(|x| x.fract() != 0.0) && self.exceeds(self.present(), self.cells.len() / 2);
        let padded = self.words().iter().any(|word| word.text.starts_with('0'));
        padded || (plain().next().is_some() && !measured)
    }

    fn usual_kind(&self) -> Kind {
        /// Up to one cell in this many, or up to `FEW` cells, are strays whatever they say.
        const RARE: usize = 10;
        const FEW: usize = 3;
        /// More different values than this are measurements, and `FEW` different words among
        /// them, however frequent, are strays such as "unknown".
        /// Where most cells are measurements, so are as many words as this, such as "<0.5".
        const MEASURED: usize = 10;
        let is_text =
            |word: &Word| word.meaning == Meaning::Text && Time::parse(&word.text).is_none();
        if self.present().next().is_none() {
            return Kind::Empty;
        } else if self.words().is_empty() {
            return Kind::Number;
        } else if !self.may_have_numbers && self.words().iter().all(is_text) {
            return Kind::Text;
        }
        let (counts, numbers) = self.census();
        let (date, clock) = (Kind::Date(self.orders.unwrap_or(Orders::ANY)), Clock::HoursMinutes);
        let mut times = Vec::new();
        let mut kind_of = |(word, &cells): (&Word, &usize)| match word.meaning {
            Meaning::Date(_) => date,
            Meaning::Text => Time::parse(&word.text).map_or(Kind::Text, |time| {
                times.extend((cells > 0).then_some(time));
                Kind::Clock(clock)
            }),
            _ => Kind::Number,
        };
        let kinds = Vec::from_iter(self.words().iter().zip(&counts).map(&mut kind_of));
        let cells_of = |kind: Kind| {
            let words = kinds.iter().zip(&counts).filter(|&(&k, _)| k == kind);
            words.map(|(_, cells)| cells).sum::<usize>()
                + if kind == Kind::Number { numbers } else { 0 }
        };
        let tallies = [Kind::Clock(clock), date, Kind::Number].map(|kind| (kind, cells_of(kind)));
        let (kind, usual) =
            tallies.into_iter().max_by_key(|&(_, cells)| cells).unwrap_or(tallies[0]);
        let strays = numbers + counts.iter().sum::<usize>() - usual;

        let kind_of = |cell: Cell| cell.word_index().map_or(Kind::Number, |word| kinds[word]);
        let cells = |usual| self.present().filter(move |&cell| (kind_of(cell) == kind) == usual);
        let measured = || {
            let words = if strays < usual { MEASURED } else { FEW };
            usual > MEASURED
                && !self.exceeds(cells(false), words)
                && self.exceeds(cells(true), MEASURED)
        };
        let holds =
            strays * RARE <= usual + strays || (strays <= FEW && strays < usual) || measured();
        match kind {
            _ if !holds => Kind::Text,
            Kind::Number if strays > 0 && self.has_codes() => Kind::Text,
            // Such as the dilutions 1:20, 1:40 and 1:80.
            Kind::Clock(_) if strays > 0 && !self.exceeds(self.present(), FEW_CLASSES) => {
                Kind::Text
            }
            Kind::Clock(_) => Kind::Clock(Clock::of(&times)),
            kind => kind,
        }
    }

    /// Whether more than `limit` of the cells differ.
    pub fn exceeds(&self, mut cells: impl Iterator<Item = Cell>, limit: usize) -> bool {
        if !self.may_have_numbers && self.words().len() <= limit {
            return false;
        }
        let (mut numbers, mut texts) = (HashSet::default(), HashSet::default());
        let mut seen = vec![false; self.words().len()];
        cells.any(|cell| {
            let new = match cell.word_index() {
                Some(k) => {
                    !std::mem::replace(&mut seen[k], true) && texts.insert(&*self.words()[k].text)
                }
                None => numbers.insert(cell),
            };
            new && numbers.len() + texts.len() > limit
        })
    }
}
