//! An encoder's columns as plain data, for a program that has to encode cells without this crate.

use std::collections::{BTreeMap, BTreeSet};

use dualfit_matrix::Matrix;
use unicode_normalization::UnicodeNormalization;

use super::encoding::{Encoding, Values};
use super::levels::Levels;
use super::{Coding, Encoder};
use crate::counts::Tally;
use crate::spelling::{identity, number_name};
use crate::table::{Order, missing_marks};
use crate::{Clock, Decimal, Error, Notation, Table};

/// How a column's cells become its features.
#[derive(Debug, Clone, PartialEq)]
pub enum Recipe {
    /// The value or else the `mean`, then any cycles of a date, then any `indicator` that it is missing.
    #[allow(missing_docs, reason = "the variant's line has them")]
    Quantity { cells: Cells, mean: f64, indicator: bool },
    /// Categories, or just whether the cell is blank.
    Coded {
        /// Each cell's row of `features`.
        spellings: Spellings,
        /// The features of each code.
        features: Matrix,
    },
    /// TF-IDF weights.
    Text,
}

/// What the cells of a quantity hold.
#[derive(Debug, Clone, PartialEq)]
pub enum Cells {
    /// Numbers, of which these mark a missing value.
    Numbers(Vec<f64>),
    /// Times, after the code 0 for a missing one and 1 for any other.
    Times(Spellings, Clock),
    /// Dates, likewise.
    Dates(Spellings, Dates),
}

/// How dates are read, and the cycles that they give.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Dates {
    /// Whether `01/02/2024` has the day first, if the training file showed that.
    pub day_first: Option<bool>,
    /// The indicators of each of the seven days from 1 January 1970, and then of a missing date.
    pub weekdays: Option<Matrix>,
    /// Each period in days, with a harmonic k. It gives sin(2πkt)/k and cos(2πkt)/k at the phase t.
    pub waves: Vec<(f64, f64)>,
}

/// The codes of cells. The first table that has a cell decides.
#[derive(Debug, Clone, PartialEq)]
pub struct Spellings {
    /// By the cell as it is, or else without its spaces.
    pub exact: Vec<(String, usize)>,
    /// By the cell without its spaces, with A to Z in lower case.
    pub folded: Vec<(String, usize)>,
    /// That of any other cell.
    pub otherwise: usize,
}

impl Encoder {
    /// The recipe of each of the [`columns`](Self::columns), for cells in the training file's notation.
    pub fn recipes(&self, notation: &Notation) -> Result<Vec<Recipe>, Error> {
        let coding = self.0.coding;
        let marks = missing_marks().map(String::from);
        let marks = Vec::from_iter(marks.chain(notation.missing.iter().flat_map(|x| spellings(x))));
        let exact = codes(marks.iter().cloned().collect(), notation, |cells| {
            Ok(cells.cells(0)?.cells.iter().map(|cell| cell.is_missing().then_some(0)).collect())
        })?;
        let blanks = || Spellings { exact: exact.clone(), folded: Vec::new(), otherwise: 1 };
        let quantity = |values: &Values, cells| Recipe::Quantity {
            cells,
            mean: values.mean,
            indicator: values.indicator,
        };
        let recipe = |encoding: &Encoding| {
            Ok(match encoding {
                Encoding::Number(values) => {
                    quantity(values, Cells::Numbers(notation.missing_numbers()))
                }
                Encoding::Time(values) => {
                    let clock = values.clock.unwrap_or(Clock::HoursMinutes);
                    quantity(values, Cells::Times(blanks(), clock))
                }
                Encoding::Date(values) => {
                    let cycles =
                        values.calendar.as_ref().map(|own| own.cycles(coding)).transpose()?;
                    let day_first = values.order.map(|order| order == Order::DayFirst);
                    let dates = Dates { day_first, ..cycles.unwrap_or_default() };
                    quantity(values, Cells::Dates(blanks(), dates))
                }
                Encoding::Category(levels) => coded(levels, coding, &marks, notation)?,
                Encoding::Presence => Recipe::Coded {
                    spellings: blanks(),
                    features: Matrix::from_rows(&[[1.0], [0.0]])?,
                },
                Encoding::Text(_) => Recipe::Text,
            })
        };
        self.0.columns.iter().map(|input| recipe(&input.encoding)).collect()
    }
}

impl Notation {
    /// The numbers among the marks of a [`missing`](Self::missing) value.
    pub fn missing_numbers(&self) -> Vec<f64> {
        let number = |text: &str| {
            [Decimal::Point, Decimal::Comma].iter().find_map(|mark| mark.parse(text.as_bytes()))
        };
        self.missing.iter().filter_map(|text| number(text.trim())).collect()
    }
}

/// A code for each level, and then one for a typical row.
fn coded(
    levels: &Levels,
    coding: Coding,
    marks: &[String],
    notation: &Notation,
) -> Result<Recipe, Error> {
    let otherwise = levels.levels();
    let texts = BTreeSet::from_iter(levels.spellings().flat_map(spellings));
    let fold = |text: &String| {
        Some((text.replace(' ', "").to_ascii_lowercase(), levels.in_any_case(text)?))
    };
    let folded = Vec::from_iter(BTreeMap::from_iter(texts.iter().filter_map(fold)));
    let exact = codes(texts.into_iter().chain(marks.to_vec()).collect(), notation, |cells| {
        let rows = Vec::from_iter(0..cells.nrows());
        let found = levels.bind(cells.cells(0)?, &rows, &mut Tally::default());
        Ok(found.into_iter().map(|k| Some(k.map_or(otherwise, |k| k as usize))).collect())
    })?;
    let features = levels.table((0..otherwise).map(Some).chain([None]), coding)?;
    Ok(Recipe::Coded { spellings: Spellings { exact, folded, otherwise }, features })
}

/// The texts that `read` finds a code for, when they are the cells of a table.
fn codes(
    texts: BTreeSet<String>,
    notation: &Notation,
    read: impl FnOnce(&Table) -> Result<Vec<Option<usize>>, Error>,
) -> Result<Vec<(String, usize)>, Error> {
    let mut cells = Table::from_columns("the levels", [("level", &texts)])?;
    cells.mark_missing(&notation.missing);
    let found = texts.into_iter().zip(read(&cells)?).filter_map(|(text, k)| Some((text, k?)));
    let mut found = BTreeMap::from_iter(found);
    if notation.decimal == Some(Decimal::Comma) {
        let numbers = found.iter().filter(|(text, _)| text.parse::<f64>().is_ok());
        for (text, k) in Vec::from_iter(numbers.map(|(text, &k)| (text.replace('.', ","), k))) {
            found.entry(text).or_insert(k);
        }
    }
    Ok(Vec::from_iter(found))
}

/// A name, and the usual other ways to write it that dropping spaces and folding A to Z do not cover.
fn spellings(name: &str) -> Vec<String> {
    /// The zeros at the end of a number's fraction, up to those of C's `%f`.
    const ZEROS: usize = 6;
    let mut all = vec![name.to_owned(), name.replace(' ', ""), identity(name)];
    if !name.is_ascii() {
        let capital = |word: &str| {
            let mut letters = word.chars();
            String::from_iter(
                letters.next().into_iter().flat_map(char::to_uppercase).chain(letters),
            )
        };
        let lower = name.to_lowercase();
        let title = Vec::from_iter(lower.split(' ').map(capital)).join(" ");
        all.extend([name.to_uppercase(), capital(&lower), title, lower, name.nfd().collect()]);
    }
    if let Some(x) = name.parse::<f64>().ok().filter(|x| x.is_finite()) {
        let (plain, scientific) = (number_name(x), format!("{x:e}"));
        // C and Python give an exponent a sign and two digits.
        if let Some((digits, Ok(power))) =
            scientific.split_once('e').map(|(a, b)| (a, b.parse::<i32>()))
        {
            all.push(format!("{digits}e{power:+03}"));
        }
        let point = if plain.contains('.') { "" } else { "." };
        all.extend((1..=ZEROS).map(|zeros| format!("{plain}{point}{}", "0".repeat(zeros))));
        all.push(plain);
    }
    all
}
