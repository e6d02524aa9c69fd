//! How a table is written, as its first lines show.

use std::collections::{BTreeMap, BTreeSet};

use super::Header;
use super::field::{Decimal, Meaning, Word, clean};
use super::records::{Record, Records, Splitter};
use crate::spelling::excerpt;
use crate::{Fault, Note};

/// In order of preference: a comma is the likeliest to be part of a value.
const DELIMITERS: [u8; 4] = *b"\t;,|";

pub struct Dialect {
    pub delimiter: u8,
    pub decimal: Decimal,
    /// The rows above the data: titles, and the header.
    pub preamble: usize,
    /// The fields that a row must have. Further ones have to be empty.
    pub least_fields: usize,
    pub names: Vec<String>,
    /// Whether the header names the other columns but not the first.
    pub unnamed_first: bool,
    pub notes: Vec<Note>,
}

fn check_distinct(names: &[String]) -> Result<(), Fault> {
    let mut seen = BTreeSet::new();
    let repeated = names.iter().find(|&name| !seen.insert(name));
    repeated.map_or(Ok(()), |name| Err(Fault::RepeatedName(name.clone())))
}

impl Dialect {
    /// The dialect of columns that come from memory.
    pub fn plain(names: Vec<String>) -> Result<Self, Fault> {
        check_distinct(&names)?;
        Ok(Self {
            delimiter: b',',
            decimal: Decimal::Point,
            preamble: 0,
            least_fields: names.len(),
            names,
            unnamed_first: false,
            notes: Vec::new(),
        })
    }

    pub fn detect(head: &[u8], header: Header) -> Result<Self, (Option<u64>, Fault)> {
        let (delimiter, records) = split(head);
        let rows: Vec<Record> = records.iter().collect();
        if rows.is_empty() {
            return Err((None, if head.contains(&b'"') { Fault::OpenQuote } else { Fault::Empty }));
        }
        let decimal = decimal(&rows, delimiter);
        let sample = Sample::new(&rows, decimal);
        let row_names = header != Header::Absent && sample.has_row_names(head);
        let (start, has_header) = if row_names { (0, true) } else { sample.start(header) };
        let first = rows[start];

        let mut notes = Vec::from_iter(row_names.then_some(Note::RowNames));
        if start > 0 {
            let title = rows[0].fields().find(|field| !field.is_empty()).unwrap_or_default();
            let first = excerpt(&String::from_utf8_lossy(title));
            notes.push(Note::Title { lines: start, first });
        }
        let least_fields =
            usize::from(row_names) + if has_header { first.extent() } else { first.width() };
        let mut names = Vec::with_capacity(first.width());
        for (j, field) in row_names.then_some(&[][..]).into_iter().chain(first.fields()).enumerate()
        {
            let text = str::from_utf8(field).map_err(|_| (Some(first.line), Fault::NotUtf8))?;
            let name = if has_header { clean(text) } else { String::new() };
            names.push(if name.is_empty() { format!("column{}", j + 1) } else { name });
        }
        check_distinct(&names).map_err(|fault| (Some(first.line), fault))?;
        notes.extend((!has_header).then_some(Note::NoHeader));
        if let (b';' | b'\t', Some((line, example, mixed))) =
            (delimiter, grouped(&rows[start..], decimal))
        {
            if mixed {
                return Err((
                    Some(line),
                    Fault::Thousands { value: example, mark: decimal.name() },
                ));
            }
            if (delimiter, decimal) == (b';', Decimal::Point) {
                notes.push(Note::Thousands { example });
            }
        }
        let unnamed_first = row_names || (has_header && first.field(0).is_empty());
        let preamble = start + usize::from(has_header);
        Ok(Self { delimiter, decimal, preamble, least_fields, names, unnamed_first, notes })
    }
}

/// Splits at the delimiter that gives the most rows one width.
fn split(head: &[u8]) -> (u8, Records) {
    if has_spaced_names(head) {
        return (b' ', read(head, b' '));
    }
    let mut best = (0, b',', read(head, b','));
    for delimiter in DELIMITERS.into_iter().filter(|delimiter| head.contains(delimiter)) {
        let records = read(head, delimiter);
        let (width, rows) = usual_width(records.iter());
        if width > 1 && rows > best.0 {
            best = (rows, delimiter, records);
        }
    }
    (best.1, best.2)
}

/// Whether the first line is like `"a" "b" "c"`, as R's `write.table` has it by default.
fn has_spaced_names(head: &[u8]) -> bool {
    let line =
        String::from_utf8_lossy(head.split(|&byte| byte == b'\n').next().unwrap_or_default());
    let inner = line.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inner.is_some_and(|names| names.contains("\" \"") && !names.replace("\" \"", "").contains('"'))
}

/// The rows up to the first fault, which the reader will meet again and report.
fn read(head: &[u8], delimiter: u8) -> Records {
    let (mut splitter, mut records) = (Splitter::new(head, delimiter), Records::default());
    while let Ok(true) = splitter.read(&mut records) {}
    records
}

/// The commonest number of fields, and the rows that have it.
fn usual_width<'a>(rows: impl Iterator<Item = Record<'a>>) -> (usize, usize) {
    let mut counts = BTreeMap::new();
    rows.for_each(|row| *counts.entry(row.width()).or_insert(0) += 1);
    counts.into_iter().max_by_key(|&(_, rows)| rows).unwrap_or_default()
}

/// The mark of most numbers. `1,234` speaks for the comma only between semicolons, so elsewhere
/// it is refused unless other numbers settle its meaning.
fn decimal(rows: &[Record], delimiter: u8) -> Decimal {
    let (mut points, mut commas) = (0, 0);
    for field in rows.iter().flat_map(|row| row.fields()) {
        if field.contains(&b'.') {
            points += usize::from(Decimal::Point.parse(field).is_some());
        } else if field.contains(&b',') && Decimal::Comma.parse(field).is_some() {
            let thousands = matches!(field, [.., b',', _, _, _]) && !field.starts_with(b"0");
            commas += usize::from(delimiter == b';' || !thousands);
        }
    }
    if commas > points { Decimal::Comma } else { Decimal::Point }
}

/// A number such as `3.750` and its line, unless another shows that the mark is a decimal one, and
/// whether its column also has one such as `950`, as integers with thousands separators do.
fn grouped(rows: &[Record], decimal: Decimal) -> Option<(u64, String, bool)> {
    let mark = if decimal == Decimal::Point { b'.' } else { b',' };
    let (mut marked, mut hundreds) = (Vec::new(), BTreeSet::new());
    for row in rows {
        for (j, field) in row.fields().enumerate().filter(|(_, f)| decimal.parse(f).is_some()) {
            match *field.strip_prefix(b"-").unwrap_or(field) {
                [b'1'..=b'9', ref middle @ .., m, _, _, b'0'..=b'9']
                    if m == mark && middle.len() < 3 =>
                {
                    marked.push((row.line, j, field));
                }
                _ if field.contains(&mark) => return None,
                [b'1'..=b'9', _, _] => _ = hundreds.insert(j),
                _ => {}
            }
        }
    }
    let mixed = marked.iter().find(|(_, j, _)| hundreds.contains(j));
    let &(line, _, field) = mixed.or(marked.first())?;
    Some((line, String::from_utf8_lossy(field).into(), mixed.is_some()))
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Missing,
    Number,
    Date,
    Text,
}

/// The first rows, and what the later half of them, which is surely data, holds.
struct Sample<'a> {
    rows: &'a [Record<'a>],
    decimal: Decimal,
    width: usize,
    /// For each column, the shape of most of its values.
    columns: Vec<Shape>,
}

impl<'a> Sample<'a> {
    /// More rows than this are no title, and as many show what a column holds.
    const ROWS: usize = 50;

    fn new(rows: &'a [Record<'a>], decimal: Decimal) -> Self {
        let body = &rows[(rows.len() / 2).min(Self::ROWS)..];
        let (width, _) = usual_width(body.iter().copied());
        let mut sample = Self { rows, decimal, width, columns: Vec::new() };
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
        if self.decimal.plain_number(field).is_some() {
            return Shape::Number;
        }
        match Word::new(&String::from_utf8_lossy(field), self.decimal) {
            None => Shape::Missing,
            Some(Word { meaning: Meaning::Text, .. }) => Shape::Text,
            Some(Word { meaning: Meaning::Date(_), .. }) => Shape::Date,
            Some(_) => Shape::Number,
        }
    }

    /// Whether the first row names all columns but the first, which names the rows, as R's
    /// `write.table` has it. A title, a separator that ends each row, or a decimal comma without
    /// quotes can also leave the first row one field short.
    fn has_row_names(&self, head: &[u8]) -> bool {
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
        let quoted = head.split(|&byte| byte == b'\n').take(2).all(|line| line.starts_with(b"\""));
        let counted = || {
            below.iter().zip(1..).all(|(row, n)| self.decimal.parse(row.field(0)) == Some(n.into()))
        };
        let telling = header.width() > 1 && below.len() >= TELLING;
        fits && (quoted || (telling && (self.columns[0] == Shape::Text || counted())))
    }

    /// The row at which the table starts, and whether that row is a header.
    fn start(&self, header: Header) -> (usize, bool) {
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
        names_below && distinct < self.rows[i + 1].extent()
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

    /// Whether a row's numbers are 0, 1, 2 …, or rise in equal steps as years and wavelengths do.
    fn counts_up(&self, row: Record) -> bool {
        /// Three numbers below this rise evenly by chance.
        const CHANCE: f64 = 100.0;
        let integer = |field| str::from_utf8(field).ok()?.parse::<u32>().ok().map(f64::from);
        let numbers: Vec<f64> = row.fields().filter_map(integer).collect();
        let [first, second, _, ..] = numbers[..] else { return false };
        let all = numbers.len() == self.over_values(row).1;
        let even = numbers.windows(2).all(|pair| pair[1] - pair[0] == second - first);
        let telling = first >= CHANCE && second > first;
        all && even && (telling || (first, second) == (0.0, 1.0))
    }
}
