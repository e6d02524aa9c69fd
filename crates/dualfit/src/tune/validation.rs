//! Which rows a trial is fitted to, and which it is scored on.

use std::fmt;

use dualfit_datasets::{Fold, Folds, Split};

use crate::data::fingerprint;
use crate::{Dataset, Error, Note, Target};

/// How the rows are divided. The default is five stratified folds and no test set.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Validation {
    /// How many times, and in what shares.
    pub scheme: Scheme,
    /// Which rows go together.
    pub order: Order,
    /// The share of rows that the search never sees, and on which the winner is scored once.
    pub test: f64,
}

/// How many times, and in what shares, the rows are divided.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Scheme {
    /// Cross-validation with so many folds.
    Folds(usize),
    /// A fold for each row, or for each group.
    LeaveOneOut,
    /// One division, which validates on this share of all rows.
    HoldOut(f64),
}

impl Default for Scheme {
    fn default() -> Self {
        Self::Folds(5)
    }
}

/// Which rows go together.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub enum Order {
    /// At random, but with each class spread evenly.
    #[default]
    Stratified,
    /// At random.
    Shuffled,
    /// The group of each row. No group is both fitted to and scored on.
    Grouped(Vec<usize>),
    /// The rows are in order of time, and a fit is scored on later rows only.
    TimeOrdered,
}

/// A [`Validation`] applied to a dataset. Rows of weight 0 have no part in it.
pub(super) struct Plan {
    /// The rows that the search sees, rising.
    pub rows: Vec<usize>,
    /// The rows that it does not.
    pub test: Vec<usize>,
    /// Whether each fold leaves out one row.
    pub by_row: bool,
    pub notes: Vec<Note>,
    division: Division,
    /// The rows whose targets look mistyped. A model has to cope with them, but not to predict them.
    unscored: Vec<usize>,
}

enum Division {
    /// Of positions in [`Plan::rows`].
    Folds(Folds),
    HoldOut(Fold),
}

impl Plan {
    pub fn len(&self) -> usize {
        if let Division::Folds(folds) = &self.division { folds.len() } else { 1 }
    }

    /// A fold, in the dataset's row numbers.
    pub fn fold(&self, index: usize) -> Fold {
        let mut fold = match &self.division {
            Division::HoldOut(fold) => fold.clone(),
            Division::Folds(folds) => {
                let Fold { train, test } = folds.get(index);
                Fold { train: pick(&self.rows, &train), test: pick(&self.rows, &test) }
            }
        };
        let scored = |row: &usize| self.unscored.binary_search(row).is_err();
        if fold.test.iter().any(scored) {
            fold.test.retain(scored);
        }
        fold
    }

    /// The one fold that fits to all that the search saw, and scores on the test set.
    pub fn for_test(&self) -> Self {
        let division =
            Division::HoldOut(Fold { train: self.rows.clone(), test: self.test.clone() });
        let rows = sorted(&self.rows, &self.test);
        Self {
            rows,
            test: Vec::new(),
            by_row: false,
            notes: Vec::new(),
            division,
            unscored: self.unscored.clone(),
        }
    }
}

impl Validation {
    pub(super) fn plan(&self, dataset: &Dataset, seed: u64) -> Result<Plan, Error> {
        let (response, all) = (dataset.response(), dataset.rows());
        let weighs =
            |&row: &usize| response.weights.as_ref().is_none_or(|weights| weights[row] > 0.0);
        let counted: Vec<usize> = (0..all).filter(weighs).collect();
        // The class or the group of each row.
        let keys = match (&self.order, response.labels()) {
            (Order::Grouped(groups), _) if groups.len() != all => {
                let (what, found) = ("groups", groups.len());
                return Err(dualfit_matrix::Error::Length { what, rows: all, found }.into());
            }
            (Order::Grouped(groups), _) => groups,
            (Order::Stratified, Some(labels)) => &labels.indices,
            _ => &vec![0; all],
        };
        let held_out = match self.scheme {
            Scheme::HoldOut(0.0) => return Err(Error::value("holdout", "0", "above 0")),
            Scheme::HoldOut(share) => share,
            _ => 0.0,
        };
        let split = match self.order {
            Order::Grouped(_) => Split::grouped(&pick(keys, &counted), held_out, self.test, seed),
            Order::TimeOrdered => Split::time_ordered(counted.len(), held_out, self.test),
            _ => Split::stratified(&pick(keys, &counted), held_out, self.test, seed),
        }?;
        let [train, held, test] =
            [split.train, split.validation, split.test].map(|part| pick(&counted, &part));
        let rows = sorted(&train, &held);

        let (keys, mut notes) = (pick(keys, &rows), Vec::new());
        let unscored =
            if self.scheme == Scheme::LeaveOneOut { Vec::new() } else { response.slips() };
        notes.extend((!unscored.is_empty()).then(|| {
            Note::warning(format!(
                "{} target(s) that look mistyped count in no score",
                unscored.len()
            ))
        }));
        let folds = match (self.scheme, &self.order) {
            (Scheme::HoldOut(_), _) => {
                let division = Division::HoldOut(Fold { train, test: held });
                return Ok(Plan { rows, test, by_row: false, notes, division, unscored });
            }
            (Scheme::Folds(folds), Order::Grouped(_)) => Folds::grouped(&keys, folds, seed),
            (Scheme::Folds(folds), Order::TimeOrdered) => Folds::time_ordered(rows.len(), folds),
            (Scheme::Folds(folds), _) => Folds::stratified(&keys, folds, seed),
            (Scheme::LeaveOneOut, Order::Grouped(_)) => {
                let groups = keys.iter().collect::<std::collections::HashSet<_>>().len();
                Folds::grouped(&keys, groups.max(2), seed)
            }
            (Scheme::LeaveOneOut, Order::TimeOrdered) => {
                return Err(Error::value("folds", "loo", "a number for rows in order of time"));
            }
            (Scheme::LeaveOneOut, _) => Folds::leave_one_out(rows.len()),
        }?;
        if let Some(labels) = response.select(&rows).labels() {
            notes = Note::all(&folds.check_classes(labels)?);
        }
        let by_row = self.scheme == Scheme::LeaveOneOut && folds.len() == rows.len();
        Ok(Plan { rows, test, by_row, notes, division: Division::Folds(folds), unscored })
    }

    /// Text that differs where the folds do. Journals hold it, so it may never change.
    pub(super) fn identity(&self) -> String {
        let scheme = match self.scheme {
            Scheme::Folds(folds) => format!("folds {folds}"),
            Scheme::LeaveOneOut => "folds loo".into(),
            Scheme::HoldOut(share) => format!("holdout {share}"),
        };
        let order = match &self.order {
            Order::Stratified => "stratified".into(),
            Order::Shuffled => "shuffled".into(),
            Order::TimeOrdered => "time-ordered".into(),
            Order::Grouped(groups) => {
                let groups = Target::Values(groups.iter().map(|&group| group as f64).collect());
                format!("groups {:016x}", fingerprint::of_response(&groups.into()))
            }
        };
        format!("{scheme} {order}, test {}", self.test)
    }
}

impl fmt::Display for Validation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.scheme {
            Scheme::Folds(folds) => write!(f, "{folds} folds"),
            Scheme::LeaveOneOut => write!(f, "leave-one-out"),
            Scheme::HoldOut(share) => write!(f, "a hold-out of {share}"),
        }?;
        f.write_str(match self.order {
            Order::Stratified | Order::Shuffled => "",
            Order::Grouped(_) => " by group",
            Order::TimeOrdered => " in order of time",
        })
    }
}

fn pick(all: &[usize], positions: &[usize]) -> Vec<usize> {
    positions.iter().map(|&position| all[position]).collect()
}

/// The rows of both lists, rising.
pub(super) fn sorted(some: &[usize], others: &[usize]) -> Vec<usize> {
    let mut rows = [some, others].concat();
    rows.sort();
    rows
}
