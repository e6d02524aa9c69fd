//! Which rows a trial is fitted to, and which it is scored on.

use std::fmt;

use dualfit_datasets::{Fold, Folds, Split};

use super::chronology;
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
    /// The group of each row. No group is both fitted to and scored on, and each class is
    /// spread as evenly as that allows.
    Grouped(Vec<usize>),
    /// The rows are in order of time, and a fit is scored on later rows only. A table whose dates
    /// say otherwise is refused.
    TimeOrdered,
    /// The same, in the order of these times, one for each row.
    Timed(Vec<f64>),
}

impl Order {
    /// The same, but where rows would be drawn at random, copies of one another stay together.
    pub(crate) fn with_copies(&self, dataset: &Dataset) -> Self {
        let groups = (*self == Self::Stratified).then(|| dataset.copies()).flatten();
        groups.map_or_else(|| self.clone(), Self::Grouped)
    }

    /// That of some of the rows.
    pub(super) fn select(&self, rows: &[usize]) -> Self {
        match self {
            Self::Grouped(groups) => Self::Grouped(pick(groups, rows)),
            Self::Timed(times) => Self::Timed(pick(times, rows)),
            other => other.clone(),
        }
    }
}

/// How groups are dealt into folds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Dealing {
    ByClass,
    /// As in dualfit 0.1.0, for a journal whose trials were scored so.
    BySize,
}

/// A [`Validation`] applied to a dataset. Rows of weight 0 have no part in it.
pub(crate) struct Plan {
    /// The rows that the search sees, rising.
    pub rows: Vec<usize>,
    /// The rows that it does not.
    pub test: Vec<usize>,
    /// Whether each fold leaves out one row.
    pub by_row: bool,
    pub notes: Vec<Note>,
    pub dealing: Dealing,
    division: Division,
    /// The rows whose targets look mistyped. A model has to cope with them, but not to predict them.
    unscored: Vec<usize>,
}

enum Division {
    /// Of positions in a list of rows.
    Folds(Folds, Vec<usize>),
    HoldOut(Fold),
}

impl Plan {
    pub fn len(&self) -> usize {
        if let Division::Folds(folds, _) = &self.division { folds.len() } else { 1 }
    }

    /// A fold, in the dataset's row numbers.
    pub fn fold(&self, index: usize) -> Fold {
        let mut fold = match &self.division {
            Division::HoldOut(fold) => fold.clone(),
            Division::Folds(folds, rows) => {
                let Fold { train, test } = folds.get(index);
                Fold { train: rising(rows, &train), test: rising(rows, &test) }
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
            dealing: self.dealing,
            division,
            unscored: self.unscored.clone(),
        }
    }
}

impl Validation {
    pub(crate) fn plan(
        &self,
        dataset: &Dataset,
        seed: u64,
        dealing: Dealing,
    ) -> Result<Plan, Error> {
        let (response, all) = (dataset.response(), dataset.rows());
        let (mut counted, mut notes) = (response.counted(all), Vec::new());
        let check = |what, found| match found == all {
            true => Ok(()),
            false => Err(dualfit_matrix::Error::Length { what, rows: all, found }),
        };
        match &self.order {
            Order::Grouped(groups) => check("groups", groups.len())?,
            Order::TimeOrdered => notes.extend(chronology::check(dataset)?),
            Order::Timed(times) => {
                check("times", times.len())?;
                counted.sort_by(|&a, &b| times[a].total_cmp(&times[b]));
            }
            Order::Stratified | Order::Shuffled => {}
        }
        let classes = match response.labels() {
            Some(_) if dealing == Dealing::BySize => {
                let text = "this journal's groups were dealt into folds without regard to the \
                            classes, and stay so; a new journal spreads the classes";
                notes.push(Note::warning(text.into()));
                &vec![0; all]
            }
            Some(labels) if self.order != Order::Shuffled => &labels.indices,
            _ => &vec![0; all],
        };
        let held_out = match self.scheme {
            Scheme::HoldOut(0.0) => return Err(Error::value("holdout", "0", "above 0")),
            Scheme::HoldOut(share) => share,
            _ => 0.0,
        };
        let strata = pick(classes, &counted);
        let split = match &self.order {
            Order::Grouped(groups) => Split::stratified_groups(
                &pick(groups, &counted),
                &strata,
                held_out,
                self.test,
                seed,
            ),
            Order::TimeOrdered | Order::Timed(_) => {
                Split::time_ordered(counted.len(), held_out, self.test)
            }
            _ => Split::stratified(&strata, held_out, self.test, seed),
        }?;
        // The rows that the search sees, in the order in which folds are cut from them.
        let seen = pick(&counted, &sorted(&split.train, &split.validation));
        let [train, held, test] =
            [split.train, split.validation, split.test].map(|part| rising(&counted, &part));
        let (rows, strata) = (sorted(&train, &held), pick(classes, &seen));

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
                return Ok(Plan { rows, test, by_row: false, notes, dealing, division, unscored });
            }
            (Scheme::Folds(folds), Order::Grouped(groups)) => {
                Folds::stratified_groups(&pick(groups, &seen), &strata, folds, seed)
            }
            (Scheme::Folds(folds), Order::TimeOrdered | Order::Timed(_)) => {
                Folds::time_ordered(rows.len(), folds)
            }
            (Scheme::Folds(folds), _) => Folds::stratified(&strata, folds, seed),
            (Scheme::LeaveOneOut, Order::Grouped(groups)) => {
                let groups = pick(groups, &seen);
                let count = groups.iter().collect::<std::collections::HashSet<_>>().len();
                Folds::grouped(&groups, count.max(2), seed)
            }
            (Scheme::LeaveOneOut, Order::TimeOrdered | Order::Timed(_)) => {
                return Err(Error::value("folds", "loo", "a number for rows in order of time"));
            }
            (Scheme::LeaveOneOut, _) => Folds::leave_one_out(rows.len()),
        }?;
        if let Some(labels) = response.select(&seen).labels() {
            notes.extend(Note::all(&folds.check_classes(labels)?));
        }
        let by_row = self.scheme == Scheme::LeaveOneOut && folds.len() == rows.len();
        Ok(Plan {
            rows,
            test,
            by_row,
            notes,
            dealing,
            division: Division::Folds(folds, seen),
            unscored,
        })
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
            Order::Timed(times) => {
                let times = Target::Values(times.clone());
                format!("times {:016x}", fingerprint::of_response(&times.into()))
            }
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
            Order::TimeOrdered | Order::Timed(_) => " in order of time",
        })
    }
}

fn pick<T: Copy>(all: &[T], positions: &[usize]) -> Vec<T> {
    positions.iter().map(|&position| all[position]).collect()
}

fn rising(rows: &[usize], positions: &[usize]) -> Vec<usize> {
    sorted(&pick(rows, positions), &[])
}

/// The rows of both lists, rising.
pub(super) fn sorted(some: &[usize], others: &[usize]) -> Vec<usize> {
    let mut rows = [some, others].concat();
    rows.sort();
    rows
}
