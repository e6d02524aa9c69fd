//! One column's cells, and the kind of value that they hold.

use std::borrow::Cow;
use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::date::Orders;
use super::field::{Decimal, Meaning, Word, clean};
use crate::spelling::{identity, number_name};

/// How R writes a missing value, and the code of North America and of Namibia.
pub const NA: &str = "NA";

/// A number, a missing value or the index of a word, in eight bytes: the last two are NaNs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Cell(u64);

impl Cell {
    const MISSING: Self = Self(0x7ff8 << 48);

    /// Missing too, unless [`Column::with_na`] makes it a word.
    const NA: Self = Self(Self::MISSING.0 + 1);

    fn word(index: usize) -> Self {
        Self(Self::NA.0 + 1 + index as u64)
    }

    pub fn is_missing(self) -> bool {
        self == Self::MISSING || self == Self::NA
    }

    #[inline]
    fn number(self) -> Option<f64> {
        Some(f64::from_bits(self.0)).filter(|x| !x.is_nan())
    }
}

/// What a column holds, but for a few stray cells.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Empty,
    Number,
    Date(Orders),
    Text,
}

#[derive(Debug, Clone, Default)]
pub struct Column {
    pub cells: Vec<Cell>,
    words: Vec<Word>,
    /// What the file's dates show of their order; `None` if it has not mattered to any.
    pub orders: Option<Orders>,
}

/// A column that is being read, and the cell that each field so far has become.
#[derive(Default)]
pub struct Builder {
    column: Column,
    seen: HashMap<Box<[u8]>, Cell>,
}

impl Builder {
    #[inline]
    pub fn push(&mut self, field: &[u8], decimal: Decimal) -> Result<(), std::str::Utf8Error> {
        let cell = match decimal.plain_number(field) {
            Some(number) => Cell(number.to_bits()),
            None => self.intern(field, decimal)?,
        };
        self.column.cells.push(cell);
        Ok(())
    }

    /// `earlier` are the orders of the batches before, whose dates have been read by them.
    pub fn finish(self, earlier: Option<Orders>) -> Column {
        let dates = self.column.words.iter().filter_map(|word| match word.meaning {
            Meaning::Date(date) => Some(date),
            _ => None,
        });
        Column { orders: earlier.or_else(|| Orders::of(dates)), ..self.column }
    }

    fn intern(&mut self, field: &[u8], decimal: Decimal) -> Result<Cell, std::str::Utf8Error> {
        /// Beyond this many, a column's fields are identifiers or times, and seldom come again.
        /// One that does is stored twice, and [`Column::categories`] still finds it one.
        const REMEMBERED: usize = 1 << 14;
        if let Some(&cell) = self.seen.get(field) {
            return Ok(cell);
        }
        let words = &mut self.column.words;
        let text = str::from_utf8(field)?;
        let missing = || if clean(text) == NA { Cell::NA } else { Cell::MISSING };
        let cell = Word::new(text, decimal).map_or_else(missing, |word| {
            words.push(word);
            Cell::word(words.len() - 1)
        });
        if self.seen.len() < REMEMBERED {
            self.seen.insert(field.into(), cell);
        }
        Ok(cell)
    }
}

/// Cells grouped by category. Spellings that differ only in spaces or Unicode form are one.
#[derive(Default)]
pub struct Categories {
    /// The commonest spelling of each category, sorted.
    pub names: Vec<String>,
    /// Each cell's category; `None` where it is missing.
    pub indices: Vec<Option<u32>>,
}

impl Categories {
    pub fn counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.names.len()];
        self.indices.iter().flatten().for_each(|&index| counts[index as usize] += 1);
        counts
    }
}

impl Column {
    fn word(&self, cell: Cell) -> Option<&Word> {
        let index = cell.0.checked_sub(Cell::word(0).0).filter(|_| cell.number().is_none())?;
        Some(&self.words[index as usize])
    }

    /// `None` for a missing value.
    #[inline]
    pub fn meaning(&self, cell: Cell) -> Option<Meaning> {
        match cell.number() {
            Some(number) => Some(Meaning::Number(number)),
            None => self.word(cell).map(|word| word.meaning),
        }
    }

    /// The cell's value, if it is of the given kind.
    #[inline]
    pub fn value(&self, cell: Cell, kind: Kind) -> Option<f64> {
        match (self.meaning(cell)?, kind) {
            (Meaning::Number(value), Kind::Number) => Some(value),
            (Meaning::Date(date), Kind::Date(orders)) => date.value(orders),
            _ => None,
        }
    }

    pub fn text(&self, cell: Cell) -> String {
        let word = || self.word(cell).map_or_else(String::new, |word| word.text.clone());
        cell.number().map_or_else(word, number_name)
    }

    pub fn present(&self) -> impl Iterator<Item = Cell> {
        self.cells.iter().copied().filter(|cell| !cell.is_missing())
    }

    /// Whether the column has an `NA` among codes of two capitals, or beside other world regions.
    pub fn has_code_na(&self) -> bool {
        let code = |word: &Word| matches!(word.text.as_bytes(), [b'A'..=b'Z', b'A'..=b'Z']);
        let region = |word: &Word| ["EU", "EMEA", "APAC", "LATAM"].contains(&word.text.as_str());
        !self.words.is_empty()
            && (self.words.iter().all(code) || self.words.iter().any(region))
            && self.cells.contains(&Cell::NA)
            && self.cells.iter().all(|cell| cell.number().is_none())
    }

    /// The column with `NA` as a word like any other if `kept`, and otherwise as it is.
    pub fn with_na(&self, kept: bool) -> Cow<'_, Self> {
        if !kept {
            return Cow::Borrowed(self);
        }
        let (mut column, word) = (self.clone(), Cell::word(self.words.len()));
        column.words.push(Word { text: NA.into(), meaning: Meaning::Text });
        column.cells.iter_mut().filter(|cell| **cell == Cell::NA).for_each(|cell| *cell = word);
        Cow::Owned(column)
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

    /// The categories of the given rows, unless there are more than `limit`.
    pub fn categories(
        &self,
        rows: impl Iterator<Item = usize>,
        limit: usize,
    ) -> Option<Categories> {
        let mut spellings = Vec::<Spelling>::new();
        let mut of_cell = HashMap::<Cell, u32>::default();
        let mut of_identity = HashMap::<String, usize>::default();
        let mut indices = Vec::with_capacity(rows.size_hint().0);
        for cell in rows.map(|row| self.cells[row]) {
            let new = || {
                let (text, next) = (self.text(cell), of_identity.len());
                let category = *of_identity.entry(identity(&text)).or_insert(next);
                spellings.push(Spelling { text, category, cells: 0 });
                spellings.len() as u32 - 1
            };
            let index = (!cell.is_missing()).then(|| *of_cell.entry(cell).or_insert_with(new));
            indices.push(index.inspect(|&index| spellings[index as usize].cells += 1));
            if of_identity.len() > limit {
                return None;
            }
        }
        let mut usual = Vec::from_iter(&spellings);
        usual.sort_by_key(|spelling| (spelling.category, Reverse(spelling.cells)));
        usual.dedup_by_key(|spelling| spelling.category);
        usual.sort_unstable_by_key(|spelling| &spelling.text);
        let mut rank = vec![0; usual.len()];
        usual.iter().zip(0..).for_each(|(spelling, sorted)| rank[spelling.category] = sorted);
        indices.iter_mut().flatten().for_each(|k| *k = rank[spellings[*k as usize].category]);
        Some(Categories { names: usual.iter().map(|usual| usual.text.clone()).collect(), indices })
    }
}

/// One way in which a category is written, and the cells that write it so.
struct Spelling {
    text: String,
    category: usize,
    cells: usize,
}

/// Whether more than `limit` of the cells differ.
pub fn exceeds(mut cells: impl Iterator<Item = Cell>, limit: usize) -> bool {
    let mut seen = HashSet::default();
    cells.any(|cell| seen.insert(cell) && seen.len() > limit)
}
