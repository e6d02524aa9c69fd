//! The kind of value that a column holds.

use foldhash::HashSet;

use super::column::{Cell, Column};
use super::date::Orders;
use super::field::Meaning;

/// What a column holds, but for a few stray cells.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Empty,
    Number,
    Date(Orders),
    Text,
}

impl Column {
    /// The cell's value, if it is of the given kind.
    #[inline]
    pub fn value(&self, cell: Cell, kind: Kind) -> Option<f64> {
        match (self.meaning(cell)?, kind) {
            (Meaning::Number(value), Kind::Number) => Some(value),
            (Meaning::Date(date), Kind::Date(orders)) => date.value(orders),
            _ => None,
        }
    }

    pub fn kind(&self) -> Kind {
        /// Up to one cell in this many, or up to `FEW` cells, are strays whatever they say.
        const RARE: usize = 10;
        const FEW: usize = 3;
        /// More different values than this are measurements, and `FEW` different words among
        /// them, however frequent, are strays such as "unknown".
        /// Where most cells are measurements, so are as many words as this, such as "<0.5".
        const MEASURED: usize = 10;
        let date = Kind::Date(self.orders.unwrap_or(Orders::ANY));
        let kind_of = |cell| match self.meaning(cell) {
            Some(Meaning::Date(_)) => date,
            Some(Meaning::Text) => Kind::Text,
            _ => Kind::Number,
        };
        let (mut numbers, mut dates, mut texts) = (0_usize, 0, 0);
        self.present().for_each(|cell| match kind_of(cell) {
            Kind::Number => numbers += 1,
            Kind::Date(_) => dates += 1,
            _ => texts += 1,
        });
        let kind = if dates > numbers { date } else { Kind::Number };
        let (usual, strays) = (numbers.max(dates), texts + numbers.min(dates));
        let cells = |usual| self.present().filter(move |&cell| (kind_of(cell) == kind) == usual);
        match usual + strays {
            0 => Kind::Empty,
            all if strays * RARE <= all || (strays <= FEW && strays < usual) => kind,
            _ => {
                let words = if strays < usual { MEASURED } else { FEW };
                let measured = !exceeds(cells(false), words) && exceeds(cells(true), MEASURED);
                if measured { kind } else { Kind::Text }
            }
        }
    }
}

/// Whether more than `limit` of the cells differ.
pub fn exceeds(mut cells: impl Iterator<Item = Cell>, limit: usize) -> bool {
    let mut seen = HashSet::default();
    cells.any(|cell| seen.insert(cell) && seen.len() > limit)
}
