//! What is said of single columns: their bounds, their groups, and which are not penalised.

use std::borrow::Borrow;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// Bounds on coefficients, groups of columns, and columns that escape the penalty.
///
/// ```
/// use dualfit_linear::Structure;
///
/// let structure = Structure::new().bound(0, 0.0, f64::INFINITY).group(vec![1, 2, 3]).unpenalised(4);
/// assert!(structure.check(5).is_ok() && structure.check(4).is_err());
/// ```
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
pub struct Structure {
    pub(super) non_negative: bool,
    pub(super) bounds: Vec<Bound>,
    pub(super) groups: Vec<Vec<usize>>,
    pub(super) unpenalised: Vec<usize>,
}

/// An open end is `None`, since JSON has no infinity.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Bound {
    pub column: usize,
    pub lower: Option<f64>,
    pub upper: Option<f64>,
}

impl Structure {
    /// No bounds and no groups, with every column penalised.
    pub const fn new() -> Self {
        Self { non_negative: false, bounds: vec![], groups: vec![], unpenalised: vec![] }
    }

    /// Sets whether every coefficient has to be at least 0.
    pub fn non_negative(self, non_negative: bool) -> Self {
        Self { non_negative, ..self }
    }

    /// Keeps a column's coefficient between two values, either of which may be infinite.
    pub fn bound(mut self, column: usize, lower: f64, upper: f64) -> Self {
        let lower = Some(lower).filter(|&lower| lower != f64::NEG_INFINITY);
        let upper = Some(upper).filter(|&upper| upper != f64::INFINITY);
        self.bounds.push(Bound { column, lower, upper });
        self
    }

    /// Makes some columns a group, which a group penalty keeps or drops together.
    pub fn group(mut self, columns: Vec<usize>) -> Self {
        self.groups.push(columns);
        self
    }

    /// Frees a column from the penalty.
    pub fn unpenalised(mut self, column: usize) -> Self {
        self.unpenalised.push(column);
        self
    }

    /// Whether it says nothing.
    pub fn is_empty(&self) -> bool {
        *self == Self::new()
    }

    /// Whether any coefficient has a bound.
    pub fn is_bounded(&self) -> bool {
        self.non_negative || !self.bounds.is_empty()
    }

    /// The columns that have bounds of their own.
    pub fn bounded(&self) -> impl Iterator<Item = usize> {
        self.bounds.iter().map(|bound| bound.column)
    }

    /// Refuses what does not suit a matrix with so many columns.
    pub fn check(&self, features: usize) -> Result<()> {
        let refuse = |column: Option<usize>, fault| {
            column.map_or(Ok(()), |column| Err(Error::Column { column, fault }))
        };
        let grouped = self.groups.iter().flatten().copied();
        let mut named = self.bounded().chain(grouped.clone()).chain(self.unpenalised.clone());
        refuse(named.find(|&column| column >= features), "is beyond the last")?;
        refuse(grouped.duplicates().next(), "is in two groups")?;
        let bounds = self.bounds.iter().sorted_by_key(|bound| bound.column).collect_vec();
        let is_empty = |own: &&[&Bound]| {
            let lowers = own.iter().filter_map(|b| b.lower).chain(self.non_negative.then_some(0.0));
            let uppers = own.iter().filter_map(|b| b.upper);
            lowers.clone().chain(uppers.clone()).any(|end| !end.is_finite())
                || lowers.fold(f64::MIN, f64::max) > uppers.fold(f64::MAX, f64::min)
        };
        let empty = bounds.chunk_by(|a, b| a.column == b.column).find(is_empty);
        refuse(empty.map(|own| own[0].column), "has bounds that no number meets")
    }
}

/// An empty [`Structure`] that is `Copy`, as the settings that hold it then are.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct Unstructured;

impl Borrow<Structure> for Unstructured {
    fn borrow(&self) -> &Structure {
        static EMPTY: Structure = Structure::new();
        &EMPTY
    }
}
