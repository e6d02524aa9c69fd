use std::fmt::Debug;

use serde::{Deserialize, Serialize};

use crate::{Error, Matrix, vector};

/// What a class can be called: an integer, a string, a `bool`, an enum.
pub trait Label: Ord + Clone + Debug + Send + Sync {}

impl<L: Ord + Clone + Debug + Send + Sync> Label for L {}

/// What a model learns to predict: a value or label per row, and optionally a weight per row.
///
/// A slice converts into it, so `fit(x, &y)` and `fit(x, Targets::weighted(&y, &w))` both work.
/// A weight multiplies its row's loss, and weight 0 is the same as leaving the row out.
#[derive(Debug)]
pub struct Targets<'a, T = f64> {
    /// One target per row.
    pub values: &'a [T],
    /// One weight per row; `None` weighs every row 1.
    pub weights: Option<&'a [f64]>,
}

impl<T> Clone for Targets<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Targets<'_, T> {}

impl<'a, T> From<&'a [T]> for Targets<'a, T> {
    fn from(values: &'a [T]) -> Self {
        Self { values, weights: None }
    }
}

impl<'a, T> From<&'a Vec<T>> for Targets<'a, T> {
    fn from(values: &'a Vec<T>) -> Self {
        values.as_slice().into()
    }
}

impl<'a, T, const N: usize> From<&'a [T; N]> for Targets<'a, T> {
    fn from(values: &'a [T; N]) -> Self {
        values.as_slice().into()
    }
}

impl<'a, T> Targets<'a, T> {
    /// Targets with a weight for each row.
    pub fn weighted(values: &'a [T], weights: &'a [f64]) -> Self {
        Self { values, weights: Some(weights) }
    }

    /// The weight of row `i`.
    #[inline]
    pub fn weight(&self, i: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[i])
    }

    /// Checks that there is a target and a valid weight for each of `rows` rows.
    pub fn check(&self, rows: usize) -> Result<(), Error> {
        if self.values.len() != rows {
            return Err(Error::Length { what: "targets", rows, found: self.values.len() });
        }
        if rows == 0 {
            return Err(Error::NoRows);
        }
        let Some(weights) = self.weights else { return Ok(()) };
        if weights.len() != rows {
            return Err(Error::Length { what: "weights", rows, found: weights.len() });
        }
        if let Some(row) = weights.iter().position(|w| !(0.0..f64::INFINITY).contains(w)) {
            return Err(Error::Weight { row, value: weights[row] });
        }
        if weights.iter().all(|&w| w == 0.0) { Err(Error::ZeroWeights) } else { Ok(()) }
    }
}

impl Targets<'_> {
    /// [`check`](Self::check), and that every target is finite.
    pub fn check_finite(&self, rows: usize) -> Result<(), Error> {
        self.check(rows)?;
        // No early exit, so that the loop runs on vector instructions.
        if crate::vectorised!(self.values.iter().fold(true, |all, y| all & y.is_finite())) {
            return Ok(());
        }
        let row = self.values.iter().position(|y| !y.is_finite());
        row.map_or(Ok(()), |row| Err(Error::Target { row, value: self.values[row] }))
    }
}

/// The two or more classes that a classifier knows, sorted. It derefs to their slice.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Vec<L>", bound(deserialize = "L: Label + Deserialize<'de>"))]
pub struct Classes<L>(Vec<L>);

impl<L: Label> Classes<L> {
    /// The classes of the rows that have a positive weight, after checking the targets.
    pub fn of(targets: Targets<'_, L>, rows: usize) -> Result<Self, Error> {
        targets.check(rows)?;
        let present = (0..rows).filter(|&i| targets.weight(i) > 0.0).map(|i| &targets.values[i]);
        let mut sorted = std::collections::BTreeSet::new();
        sorted.extend(present);
        match Vec::from_iter(sorted.into_iter().cloned()) {
            only if only.len() == 1 => Err(Error::OneClass(format!("{:?}", only[0]))),
            classes => Ok(Self(classes)),
        }
    }

    /// The number of scores that tell these classes apart: one for two classes, else one each.
    pub fn outputs(&self) -> usize {
        if self.len() == 2 { 1 } else { self.len() }
    }

    /// For each row of dense [`outputs`](Self::outputs), the class that scores highest. A single
    /// score above 0 means the later of two. A tie goes to the earlier class.
    pub fn highest(&self, scores: &Matrix) -> Vec<L> {
        let index = |z: &[f64]| if let [z] = z { usize::from(*z > 0.0) } else { vector::argmax(z) };
        scores.rows().map(|z| self[index(z.values())].clone()).collect()
    }

    /// Each row's class as an index, after checking the targets. A row of weight 0 counts for
    /// nothing, so it may hold an unknown class; it then gets index 0.
    pub fn encode(&self, targets: Targets<'_, L>, rows: usize) -> Result<Vec<usize>, Error> {
        targets.check(rows)?;
        let index = |(row, label)| match self.0.binary_search(label) {
            Ok(index) => Ok(index),
            Err(_) if targets.weight(row) == 0.0 => Ok(0),
            Err(_) => Err(Error::UnknownClass { row, label: format!("{label:?}") }),
        };
        targets.values.iter().enumerate().map(index).collect()
    }
}

impl<L: Label> TryFrom<Vec<L>> for Classes<L> {
    type Error = Error;

    fn try_from(classes: Vec<L>) -> Result<Self, Error> {
        let valid = classes.len() >= 2 && classes.is_sorted_by(|a, b| a < b);
        if valid { Ok(Self(classes)) } else { Err(Error::Classes) }
    }
}

impl<L> std::ops::Deref for Classes<L> {
    type Target = [L];

    fn deref(&self) -> &[L] {
        &self.0
    }
}
