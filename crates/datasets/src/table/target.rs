//! A column as the target: numbers, times or classes.

use super::categories::{Alike, Categories};
use super::field::{Meaning, NA};
use super::{Clock, FEW_CLASSES, Kind, Table};
use crate::spelling::{excerpt, is_digits, number_name};
use crate::{Error, Fault, Labels, Note, limits};

impl Table {
    /// Makes a marker such as `NA` in a target a class, and no missing value, if it is one of a
    /// model's `known` classes. Without a model it does so if `NA` stands among codes like itself,
    /// and warns.
    pub fn keep_na(&mut self, column: usize, known: Option<&[String]>) -> Option<Note> {
        let cells = self.columns.get_mut(column)?;
        let code = known.is_none() && cells.has_code_na();
        let is_class = |marker: &str| {
            (code && marker == NA) || known.into_iter().flatten().any(|c| c == marker)
        };
        if let std::borrow::Cow::Owned(with_markers) = cells.with_markers(is_class) {
            *cells = with_markers;
        }
        code.then(|| Note::CodeNa { column: self.names()[column].clone() })
    }

    /// Whether a column holds numbers. Stray words among numbers are an error.
    pub fn is_numeric(&self, column: usize) -> Result<bool, Error> {
        Ok(self.kind(column)? == Kind::Number)
    }

    /// A column's numbers. Every row must have one.
    pub fn numbers(&self, column: usize) -> Result<Vec<f64>, Error> {
        self.values(column, Kind::Number)
    }

    /// How a column writes its clock times or durations, if that is what it holds, and a note that
    /// says so.
    pub fn clock(&self, column: usize) -> Option<(Clock, Note)> {
        let Kind::Clock(clock) = self.columns.get(column)?.kind() else { return None };
        Some((clock, self.clock_note(column, clock)?))
    }

    pub(crate) fn clock_note(&self, column: usize, clock: Clock) -> Option<Note> {
        let cells = &self.columns[column];
        let timed = |cell| Some((cell, cells.value(cell, Kind::Clock(clock))?));
        let (cell, seconds) = cells
            .present()
            .filter_map(timed)
            .find(|&(_, seconds)| seconds != 0.0)
            .or_else(|| cells.present().find_map(timed))?;
        let (example, seconds) = (cells.text(cell), number_name(seconds));
        Some(Note::Clock { column: self.names()[column].clone(), example, seconds })
    }

    /// A column's clock times or durations, in seconds. Every row must have one.
    pub fn seconds(&self, column: usize, clock: Clock) -> Result<Vec<f64>, Error> {
        self.values(column, Kind::Clock(clock))
    }

    pub(super) fn values(&self, column: usize, kind: Kind) -> Result<Vec<f64>, Error> {
        let cells = self.cells(column)?;
        let mut values = dualfit_matrix::zeroed(self.nrows());
        for (row, (value, &cell)) in values.iter_mut().zip(&cells.cells).enumerate() {
            *value = cells.value(cell, kind).ok_or_else(|| self.misfit(row, column, kind))?;
        }
        Ok(values)
    }

    /// A column's numbers, none of which may be negative.
    pub fn weights(&self, column: usize) -> Result<Vec<f64>, Error> {
        let weights = self.numbers(column)?;
        match weights.iter().position(|&weight| weight < 0.0) {
            Some(row) => Err(self.error(Fault::NegativeWeight(weights[row]), Some(row), column)),
            None => Ok(weights),
        }
    }

    /// A column's classes. Every row must have one, and they must not be quantities. Texts that
    /// differ only in letter case are one class, of which [`recased`](Self::recased) warns.
    pub fn labels(&self, column: usize) -> Result<Labels, Error> {
        self.check_target(column)?;
        let Some(y) = self.class_numbers(column)? else {
            return self.spelt_labels(column, Alike::InAnyCase);
        };
        let (by_value, cells) = (Labels::from_numbers(&y)?, &self.columns[column]);
        if cells.words().is_empty() {
            return Ok(by_value);
        }
        // Classes such as `007` or `$5` keep their spelling, and long integers their last digits.
        let spelt = self.spelt_labels(column, Alike::InAnyCase)?;
        let exact = spelt.classes.len() == by_value.classes.len()
            || spelt.classes.iter().any(|c| is_long(c));
        Ok(if exact { spelt } else { by_value })
    }

    /// A warning if some of a column's texts differ only in letter case.
    pub fn recased(&self, column: usize) -> Option<Note> {
        let cells = self.columns.get(column).filter(|cells| !cells.words().is_empty())?;
        let (example, category) = cells.categories(0..self.nrows(), Alike::InAnyCase).recased?;
        let (example, category) = (excerpt(&example), excerpt(&category));
        Some(Note::Recased { column: self.names()[column].clone(), example, category })
    }

    /// A column's classes, [aligned](Labels::align) with those of a model. With none `known`,
    /// every spelling is a class.
    pub fn labels_as(&self, column: usize, known: &[String]) -> Result<Labels, Error> {
        let by_value = |class: &String| class.parse().is_ok_and(|x| number_name(x) == *class);
        if !known.is_empty()
            && known.iter().all(by_value)
            && let Some(y) = self.class_numbers(column)?
        {
            return Labels::from_numbers_as(&y, known);
        }
        Ok(self.spelt_labels(column, Alike::Exactly)?.align(known))
    }

    /// The numbers of a column that has nothing else. A word among many numbers is an error.
    fn class_numbers(&self, column: usize) -> Result<Option<Vec<f64>>, Error> {
        let cells = self.cells(column)?;
        let infinite = |cell| cells.meaning(cell) == Some(Meaning::Infinite);
        let mixed_up =
            || cells.exceeds(cells.present(), FEW_CLASSES) || cells.present().any(infinite);
        let numbers = cells.first_misfit(Kind::Number, 0..self.nrows()).is_none()
            || (cells.kind() == Kind::Number && mixed_up());
        numbers.then(|| self.numbers(column)).transpose()
    }

    fn spelt_labels(&self, column: usize, alike: Alike) -> Result<Labels, Error> {
        let cells = self.cells(column)?;
        let too_many = Fault::TooMany { what: "classes", limit: limits::CLASSES };
        let found: Categories = cells.categories(0..self.nrows(), alike);
        if found.names.len() > limits::CLASSES {
            return Err(self.error(too_many, None, column));
        }
        let (mut indices, mut values) = (Vec::new(), vec![None; found.names.len()]);
        for (row, &cell) in cells.cells.iter().enumerate() {
            let missing = || self.error(Fault::Missing, Some(row), column);
            let class = found.of(cells, row).ok_or_else(missing)?;
            values[class] = cells.value(cell, Kind::Number);
            indices.push(class);
        }
        let mut order = Vec::from_iter(0..values.len());
        if let Some(values) = values.into_iter().collect::<Option<Vec<f64>>>() {
            order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
        }
        let mut rank = vec![0; order.len()];
        order.iter().zip(0..).for_each(|(&class, place)| rank[class] = place);
        Ok(Labels {
            classes: order.iter().map(|&class| found.names[class].clone()).collect(),
            indices: indices.into_iter().map(|class| rank[class]).collect(),
        })
    }

    /// A number for each row, shared by the rows that have the same value in a column.
    /// The rows without a value are one group.
    pub fn groups(&self, column: usize) -> Vec<usize> {
        let Some(cells) = self.columns.get(column) else { return Vec::new() };
        let groups = cells.categories(0..self.nrows(), Alike::InAnyCase);
        (0..self.nrows()).map(|row| groups.of(cells, row).map_or(0, |group| group + 1)).collect()
    }
}

/// Whether a text is an integer with more digits than an `f64` is sure to keep.
fn is_long(text: &str) -> bool {
    let digits = text.trim_start_matches('-');
    is_digits(digits) && digits.len() > f64::DIGITS as usize
}
