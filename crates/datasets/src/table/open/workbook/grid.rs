//! The cells of a sheet, and the delimited text that says the same.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::io;
use std::ops::Range;

use calamine::{DataRef, Dimensions, ExcelDateTime};

use crate::file::allowance;
use crate::table::Decimal;
use crate::table::open::times::{self, DAY, SECOND};

/// More empty rows or columns than this are no part of a table, but lie between it and a stray cell.
const GAP: u32 = 100;

/// The cells that hold something. It takes no memory for the others.
pub struct Grid {
    /// The row and the column of each, and its field in `fields`.
    cells: Vec<((u32, u32), Range<usize>)>,
    fields: String,
    decimal: Decimal,
    from_1904: bool,
    /// The bytes of the workbook.
    packed: u64,
}

impl Grid {
    pub fn new(decimal: Decimal, from_1904: bool, packed: u64) -> Self {
        Self { cells: Vec::new(), fields: String::new(), decimal, from_1904, packed }
    }

    pub fn push(&mut self, place: (u32, u32), value: &DataRef) -> io::Result<()> {
        let start = self.fields.len();
        match value {
            DataRef::Empty => return Ok(()),
            DataRef::Int(number) => self.number(*number as f64),
            DataRef::Float(number) => self.number(*number),
            DataRef::Bool(truth) => self.fields.push_str(if *truth { "True" } else { "False" }),
            DataRef::DateTime(time) => self.time(time),
            DataRef::Error(error) => self.text(&error.to_string()),
            DataRef::SharedString(text) => self.text(text),
            DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
                self.text(text);
            }
        }
        if self.fields.len() > start {
            self.cells.push((place, start..self.fields.len()));
        }
        // A cell can stand for a long text that the workbook stores once.
        allowance::check(self.fields.len() as u64, self.packed)
    }

    fn text(&mut self, text: &str) {
        let text = text.trim();
        if text.contains(|c: char| c.is_ascii_control() || ",;|\"#".contains(c)) {
            // A line end would put the lines out of step with the rows.
            let text = text.replace('"', "\"\"").replace(['\r', '\n'], " ");
            let _ = write!(self.fields, "\"{text}\"");
        } else {
            self.fields.push_str(text);
        }
    }

    fn number(&mut self, number: f64) {
        /// Beyond these, digits without an exponent are mostly zeros.
        const PLAIN: Range<f64> = 1e-7..1e21;
        let plain = number == 0.0 || PLAIN.contains(&number.abs());
        let text = if plain { number.to_string() } else { format!("{number:e}") };
        match self.decimal {
            Decimal::Point => self.fields.push_str(&text),
            Decimal::Comma => self.text(&text.replace('.', ",")),
        }
    }

    /// A time is a number of days, which Excel shows to the millisecond.
    fn time(&mut self, time: &ExcelDateTime) {
        const MILLISECOND: i128 = SECOND / 1000;
        /// The number of 1970-01-01 in each of the two calendars.
        const EPOCH_1900: i128 = 25_569;
        const EPOCH_1904: i128 = 24_107;
        /// The calendar of 1900 counts a 29th of February, which that year did not have.
        const LEAP_DAY: i128 = 60;
        let milliseconds = (time.as_f64() * (DAY / MILLISECOND) as f64).round() as i64;
        let span = i128::from(milliseconds) * MILLISECOND;
        let epoch = match span.div_euclid(DAY) {
            _ if time.is_duration() => return times::clock(&mut self.fields, span),
            0 => return times::clock(&mut self.fields, span),
            _ if self.from_1904 => EPOCH_1904,
            1..LEAP_DAY => EPOCH_1900 - 1,
            _ => EPOCH_1900,
        };
        times::instant(&mut self.fields, span - epoch * DAY);
    }

    /// Puts the cells in order. Of two in one place, the first is left.
    fn sort(&mut self) {
        self.cells.sort_by_key(|&(place, _)| place);
        self.cells.dedup_by_key(|&mut (place, _)| place);
    }

    /// Gives each row of a merged range its value, in the range's first column and in place of any
    /// that it hides. A range with no cell beside its lower rows is just a tall title, header or
    /// record, and has its value once. The cells must be in order.
    fn unmerge(&mut self, merged: &[Dimensions]) -> io::Result<()> {
        let last = self.cells.last().map_or(0, |&((row, _), _)| row);
        let spread = |range: &Dimensions| {
            let first = self.cells.binary_search_by_key(&range.start, |&(place, _)| place).ok()?;
            let rows = range.start.0.checked_add(1)?..range.end.0.min(last).saturating_add(1);
            let below = self.cells.partition_point(|&((row, _), _)| row < rows.start);
            self.cells.get(below).filter(|((row, _), _)| rows.contains(row))?;
            Some((rows, range.start.1, self.cells[first].1.clone()))
        };
        let spreads = Vec::from_iter(merged.iter().filter_map(spread));
        let bytes = spreads.iter().fold(self.fields.len() as u64, |bytes, (rows, _, field)| {
            let each = size_of_val(&self.cells[0]) + field.len();
            bytes.saturating_add((rows.len() as u64).saturating_mul(each as u64))
        });
        allowance::check(bytes, self.packed)?;
        let copies = spreads
            .into_iter()
            .flat_map(|(rows, column, field)| rows.map(move |row| ((row, column), field.clone())));
        self.cells.splice(..0, copies);
        self.sort();
        Ok(())
    }

    /// Comma-separated text whose lines are the sheet's rows, from the first column in use.
    pub fn into_text(mut self, merged: &[Dimensions]) -> io::Result<Vec<u8>> {
        self.sort();
        self.unmerge(merged)?;
        let mut columns = Vec::<u32>::new();
        for used in BTreeSet::from_iter(self.cells.iter().map(|&((_, column), _)| column)) {
            let next = columns.last().map(|last| last + 1).filter(|next| used - next <= GAP);
            columns.extend(next.unwrap_or(used)..=used);
        }
        let rows = || self.cells.chunk_by(|a, b| a.0.0 == b.0.0);
        // The lower part of a tall row is a blank line, and no row of missing values.
        let tall = BTreeSet::from_iter(merged.iter().map(|range| (range.start.0, range.end.0)));
        let reaches = |top, bottom| tall.range((top, bottom)..=(top, u32::MAX)).next().is_some();
        // The empty lines above each row, and the fields that each of them gets.
        let gaps = || {
            rows().scan(None, |next: &mut Option<u32>, row| {
                let number = row[0].0.0;
                let lines = number - next.unwrap_or(0);
                let are_rows =
                    next.is_some_and(|next| lines <= GAP && !reaches(next - 1, number - 1));
                let fields = if are_rows { columns.len() } else { 1 };
                *next = Some(number.saturating_add(1));
                Some((lines as usize, fields))
            })
        };
        let separators = gaps().map(|(lines, fields)| (lines * fields + columns.len()) as u64);
        let fields = self.cells.iter().map(|(_, field)| field.len() as u64);
        allowance::check(separators.chain(fields).sum(), self.packed)?;

        let mut text = Vec::new();
        for (row, (lines, fields)) in rows().zip(gaps()) {
            for _ in 0..lines {
                text.resize(text.len() + fields - 1, b',');
                text.push(b'\n');
            }
            let mut cells = row.iter().peekable();
            for &column in &columns {
                if let Some((_, field)) = cells.next_if(|((_, at), _)| *at == column) {
                    text.extend(self.fields[field.clone()].as_bytes());
                }
                text.push(b',');
            }
            text.pop();
            text.push(b'\n');
        }
        Ok(text)
    }
}
