//! Categories as indicators.

use std::sync::OnceLock;

use dualfit_matrix::Matrix;
use serde::{Deserialize, Serialize};

use super::{Coding, Rows};
use crate::counts::Tally;
use crate::spelling::Known;
use crate::table::{Alike, Column, NA};
use crate::{Error, Schema, limits};

/// The levels of a column, each with an indicator but the reference.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Levels {
    /// The empty name is that of blank cells.
    categories: Vec<String>,
    commonest: usize,
    /// Without one, [`Coding::Reference`] leaves out the first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    reference: Option<usize>,
    /// Categories that share one more level.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pooled: Vec<String>,
    /// The levels of a typical row, rising, and their shares in it. It stands in for an unseen
    /// category. Files before version 3 have none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    typical: Vec<(usize, f64)>,
    #[serde(skip)]
    known: OnceLock<Known>,
}

impl PartialEq for Levels {
    fn eq(&self, other: &Self) -> bool {
        (&self.categories, self.commonest, self.reference, &self.pooled, &self.typical)
            == (&other.categories, other.commonest, other.reference, &other.pooled, &other.typical)
    }
}

/// A category of the training rows.
struct Level {
    name: String,
    rows: usize,
    weight: f64,
}

impl Levels {
    pub fn of_column(
        column: &Column,
        rows: Rows,
        alike: Alike,
        reference: Option<&str>,
        coding: Coding,
    ) -> Self {
        let found = column.categories(rows.iter().map(|&(row, _)| row), alike);
        let names = [String::new()].into_iter().chain(found.names.iter().cloned());
        let places = rows.iter().map(|&(row, w)| (found.of(column, row).map_or(0, |k| k + 1), w));
        Self::new(names, places, reference, coding)
    }

    /// `rows` has each row's place among the names, and its weight.
    pub fn new(
        names: impl Iterator<Item = String>,
        rows: impl Iterator<Item = (usize, f64)>,
        reference: Option<&str>,
        coding: Coding,
    ) -> Self {
        let mut levels = Vec::from_iter(names.map(|name| Level { name, rows: 0, weight: 0.0 }));
        for (k, weight) in rows {
            levels[k].rows += 1;
            levels[k].weight += weight;
        }
        levels.retain(|level| level.rows > 0);
        let names = |levels: &[Level]| Vec::from_iter(levels.iter().map(|l| l.name.clone()));
        let find =
            |levels: &[Level]| reference.and_then(|name| Known::new(&names(levels)).find(name));
        let chosen = find(&levels);
        let (own, pooled) = pool(levels, chosen, coding);

        let mut weights = Vec::from_iter(own.iter().map(|level| level.weight));
        let commonest = (0..own.len()).rev().max_by(|&a, &b| weights[a].total_cmp(&weights[b]));
        weights.extend(pooled.iter().map(|level| level.weight).reduce(|a, b| a + b));
        let compared = reference.is_some() || coding == Coding::Reference;
        Self {
            categories: names(&own),
            commonest: commonest.unwrap_or(0),
            reference: find(&own).or(commonest).filter(|_| compared),
            pooled: names(&pooled),
            typical: typical(&weights),
            known: OnceLock::new(),
        }
    }

    pub fn is_sound(&self) -> bool {
        let (named, all) = (self.categories.len(), self.levels());
        self.commonest < named.max(1)
            && self.reference.is_none_or(|reference| reference < named)
            && self.typical.is_sorted_by(|a, b| a.0 < b.0)
            && self.typical.iter().all(|&(k, share)| k < all && (0.0..=1.0).contains(&share))
    }

    pub fn levels(&self) -> usize {
        self.categories.len() + usize::from(!self.pooled.is_empty())
    }

    pub fn has_blank(&self) -> bool {
        self.categories.first().is_some_and(String::is_empty)
    }

    /// Makes blanks typical, if they have an indicator beside a reference, and says whether they had.
    pub fn drop_blank(&mut self) -> bool {
        let Some(reference @ 1..) = self.reference.filter(|_| self.has_blank()) else {
            return false;
        };
        let others = || self.typical.iter().filter(|&&(k, _)| k > 0);
        let total: f64 = others().map(|(_, share)| share).sum();
        self.typical = others().map(|&(k, share)| (k - 1, share / total)).collect();
        self.categories.remove(0);
        (self.reference, self.commonest) = (Some(reference - 1), self.commonest.saturating_sub(1));
        self.known = OnceLock::new();
        true
    }

    pub fn impute_commonest(&mut self) {
        self.typical = vec![(self.commonest, 1.0)];
    }

    pub fn pooled(&self) -> usize {
        self.pooled.len()
    }

    fn skipped(&self, coding: Coding) -> Option<usize> {
        self.reference.or((coding == Coding::Reference).then_some(0))
    }

    pub fn width(&self, coding: Coding) -> usize {
        self.levels().saturating_sub(self.skipped(coding).iter().count())
    }

    /// The names of the levels that have an indicator.
    pub fn names(&self, coding: Coding) -> impl Iterator<Item = &str> {
        let name = |k: usize| match self.categories.get(k) {
            Some(name) if name.is_empty() => "(blank)",
            Some(name) => name,
            None => "(other)",
        };
        (0..self.levels()).filter(move |&k| Some(k) != self.skipped(coding)).map(name)
    }

    fn known(&self) -> &Known {
        self.known.get_or_init(|| Known::new(&[&self.categories[..], &self.pooled].concat()))
    }

    /// The name of each category, pooled or not.
    pub fn spellings(&self) -> impl Iterator<Item = &str> {
        self.categories.iter().chain(&self.pooled).map(String::as_str)
    }

    /// The level of the only category that differs in no more than letter case.
    pub fn in_any_case(&self, name: &str) -> Option<usize> {
        self.known().in_any_case(name).map(|k| k.min(self.categories.len()))
    }

    /// What is [written](Self::write) for each of some levels, in a row each.
    pub fn table(
        &self,
        levels: impl Iterator<Item = Option<usize>>,
        coding: Coding,
    ) -> Result<Matrix, Error> {
        let (mut offsets, mut entries) = (vec![0], Vec::new());
        for level in levels {
            self.write(level, coding, |k, value| entries.push((k as u32, value)));
            offsets.push(entries.len());
        }
        let (indices, values) = entries.into_iter().unzip();
        Ok(Matrix::csr(self.width(coding), offsets, indices, values)?)
    }

    /// The level that has this very name, among few.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.categories.iter().position(|category| category == name)
    }

    /// The level of each of the rows; `None` for those that are to be typical.
    pub fn bind(&self, column: &Column, rows: &[usize], tally: &mut Tally) -> Vec<Option<u32>> {
        // Before version 3, blanks were the commonest level, and no marker but `NA` was a blank.
        let early = self.typical.is_empty();
        let known = self.known();
        let is_word = |marker: &str| known.exact(marker).is_some() || (early && marker != NA);
        let column = column.with_markers(is_word);
        let found = column.categories(rows.iter().copied(), Alike::Exactly);
        let level = |(name, &cells): (&String, &usize)| {
            let k = known.exact(name).or_else(|| known.by_value(name)).or_else(|| {
                let spelt = |k: usize| {
                    self.categories
                        .get(k)
                        .unwrap_or_else(|| &self.pooled[k - self.categories.len()])
                };
                known.in_any_case(name).inspect(|&k| tally.add_recased(name, spelt(k)))
            });
            k.is_none().then(|| tally.add_unseen(name, cells));
            k.map(|k| k.min(self.categories.len()) as u32)
        };
        let levels = Vec::from_iter(found.names.iter().zip(&found.counts).map(level));
        let blank = self.has_blank().then_some(0).or_else(|| {
            tally.imputed = rows.len() - found.counts.iter().sum::<usize>();
            (early && !self.categories.is_empty()).then_some(self.commonest)
        });
        let blank = blank.map(|k| k as u32);
        rows.iter().map(|&row| found.of(&column, row).map_or(blank, |k| levels[k])).collect()
    }

    /// The indicators of a level, or of a typical row.
    #[inline]
    pub fn write(&self, level: Option<usize>, coding: Coding, mut put: impl FnMut(usize, f64)) {
        let skipped = self.skipped(coding).unwrap_or(usize::MAX);
        let own = level.map(|k| [(k, 1.0)]);
        for &(k, value) in own.as_ref().map_or(&self.typical[..], |own| own) {
            if k != skipped {
                put(k - usize::from(k > skipped), value);
            }
        }
    }
}

/// The levels that get an indicator of their own, and those that share one.
fn pool(levels: Vec<Level>, kept: Option<usize>, coding: Coding) -> (Vec<Level>, Vec<Level>) {
    /// Models without a penalty take time and memory by the square of their features.
    const COMPARED: usize = 4_000;
    if levels.len() <= Schema::UNPOOLED {
        return (levels, Vec::new());
    }
    let most = if coding == Coding::Reference { COMPARED } else { limits::CATEGORIES };
    let mut order = Vec::from_iter(0..levels.len());
    order.sort_by(|&a, &b| levels[b].weight.total_cmp(&levels[a].weight));
    let mut own = vec![false; levels.len()];
    // The indicator of one row says no more than that row's target.
    let repeated = order.iter().filter(|&&k| levels[k].rows > 1).take(most);
    repeated.chain(&order[..1]).chain(&kept).for_each(|&k| own[k] = true);
    if own.iter().filter(|&&own| !own).count() < 2 {
        return (levels, Vec::new());
    }
    let mut own = own.into_iter();
    levels.into_iter().partition(|_| own.next() == Some(true))
}

/// The levels' shares. Of very many levels it takes a systematic sample, so that a row stays sparse.
fn typical(weights: &[f64]) -> Vec<(usize, f64)> {
    /// The sample's mean effect is then within about a tenth of the effects' spread.
    const DRAWS: usize = 128;
    let total: f64 = weights.iter().sum();
    let shares = weights.iter().map(|weight| weight / total).enumerate();
    if weights.len() <= DRAWS {
        return shares.collect();
    }
    let drawn = |share: f64| (share * DRAWS as f64).round();
    let sample = shares.scan(0.0, |before: &mut f64, (k, share)| {
        let draws = drawn(*before + share) - drawn(*before);
        *before += share;
        Some((k, draws / DRAWS as f64))
    });
    sample.filter(|&(_, share)| share > 0.0).collect()
}
