//! From the columns that options name to the features that a model sees.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use dualfit_datasets::{Encoder, Feature};

use super::Preprocessing;
use crate::{Bound, Dataset, Error, PenaltyKind, Settings};

/// The features before scaling, by name.
struct FeatureIndex<'a> {
    dataset: &'a Dataset,
    names: Vec<String>,
    positions: HashMap<String, usize>,
    /// The features of each column of a table.
    columns: HashMap<&'a str, Range<usize>>,
    kinds: Vec<Feature>,
}

impl<'a> FeatureIndex<'a> {
    fn new(steps: &'a Preprocessing, dataset: &'a Dataset) -> Self {
        let names = steps.input_names(&dataset.origin);
        Self {
            dataset,
            positions: names.iter().cloned().zip(0..).collect(),
            names,
            columns: steps.encoder.iter().flat_map(Encoder::columns).collect(),
            kinds: steps.encoder.iter().flat_map(Encoder::kinds).collect(),
        }
    }

    /// All the features of a column, or the one feature of this name.
    fn find(&self, name: &str) -> Option<Range<usize>> {
        let column = |name: &str| self.columns.get(name).cloned();
        let feature = |name: &str| self.positions.get(name).map(|&j| j..j + 1);
        column(name).or_else(|| feature(name)).or_else(|| match self.dataset.table() {
            Some(table) => column(&table.names()[table.column(name).ok()?]),
            None => feature(&format!("x{name}")),
        })
    }

    /// The same, but without the calendar and the indicator of missing values that a quantity
    /// brings with it, which are not in its units.
    fn find_in_units(&self, name: &str) -> Option<Range<usize>> {
        let all = self.find(name)?;
        let is_quantity = !all.is_empty() && self.kinds.get(all.start) == Some(&Feature::Quantity);
        Some(if is_quantity { all.start..all.start + 1 } else { all })
    }

    fn features<'s>(&'s self, names: &'s [String]) -> impl Iterator<Item = usize> {
        names.iter().filter_map(|name| self.find(name)).flatten()
    }

    /// What all the bounds on each feature leave, in its own units.
    fn bounds(&self, settings: &Settings) -> Result<BTreeMap<usize, (f64, f64)>, Error> {
        let least = if settings.non_negative { 0.0 } else { f64::NEG_INFINITY };
        let mut all = BTreeMap::new();
        for bound in settings.bound.iter().flatten() {
            for j in self.find_in_units(&bound.column).unwrap_or_default() {
                let (lower, upper) = all.entry(j).or_insert((least, f64::INFINITY));
                (*lower, *upper) = (lower.max(bound.lower), upper.min(bound.upper));
                if lower > upper {
                    return Err(Error::EmptyBounds(self.names[j].clone()));
                }
            }
        }
        Ok(all)
    }

    /// The groups that are given, and then one of what is left of each column.
    fn groups(
        &self,
        settings: &Settings,
        free: &BTreeSet<usize>,
    ) -> Result<Vec<Vec<usize>>, Error> {
        let given = settings.penalty_group.iter().flatten();
        let mut groups = Vec::from_iter(given.map(|names| Vec::from_iter(self.features(names))));
        let mut taken = free.clone();
        if let Some(&j) = groups.iter().flatten().find(|&&j| !taken.insert(j)) {
            let (column, option) = (self.names[j].clone(), "penalty-group");
            return Err(match free.contains(&j) {
                true => Error::TwoOptions { column, options: [option, "unpenalised"] },
                false => Error::NamedTwice { column, option },
            });
        }
        let left = |all: &Range<usize>| Vec::from_iter(all.clone().filter(|j| !taken.contains(j)));
        groups.extend(self.columns.values().map(left));
        groups.retain(|group| group.len() > 1);
        groups.sort_unstable();
        Ok(groups)
    }
}

impl Preprocessing {
    /// Refuses a name in the settings that stands for no feature.
    pub(crate) fn check_names(&self, settings: &Settings, dataset: &Dataset) -> Result<(), Error> {
        if settings.named_columns().next().is_none() {
            return Ok(());
        }
        let index = FeatureIndex::new(self, dataset);
        let unknown = settings.named_columns().find(|(_, name)| index.find(name).is_none());
        let Some((option, name)) = unknown else { return Ok(()) };
        if dataset.table().is_some_and(|table| table.column(name).is_ok()) {
            return Err(Error::NoFeature { column: name.into(), option });
        }
        let categories = index.columns.keys().filter(|&&name| !index.positions.contains_key(name));
        let categories = BTreeSet::from_iter(categories.copied());
        let known =
            Vec::from_iter(categories.into_iter().chain(index.names.iter().map(String::as_str)));
        Err(Error::unknown("column or feature", name, &known))
    }

    /// The settings as [`Model::fit`](crate::Model::fit) takes them: with features by number, and
    /// bounds in the units of the scaled ones. A name without a feature is passed over, as that of
    /// a level which a fold lacks has to be.
    pub(crate) fn numbered(
        &self,
        settings: &Settings,
        dataset: &Dataset,
    ) -> Result<Settings, Error> {
        settings.check_structure()?;
        let grouped = settings.penalty == Some(PenaltyKind::Group);
        if !grouped && settings.named_columns().next().is_none() {
            return Ok(settings.clone());
        }
        let index = FeatureIndex::new(self, dataset);
        let number = |j: &usize| (j + 1).to_string();
        let free =
            BTreeSet::from_iter(settings.unpenalised.iter().flat_map(|all| index.features(all)));
        let groups = grouped.then(|| index.groups(settings, &free)).transpose()?;
        let scaled = |(j, (lower, upper)): (usize, (f64, f64))| {
            let scale = self.scaler.as_ref().map_or(1.0, |scaler| scaler.scale()[j]);
            let (lower, upper) = (-scaled_upper(-lower, scale), scaled_upper(upper, scale));
            Bound { column: number(&j), lower: lower.min(upper), upper }
        };
        let bounds = Vec::from_iter(index.bounds(settings)?.into_iter().map(scaled));
        Ok(Settings {
            bound: (!bounds.is_empty()).then_some(bounds),
            penalty_group: groups
                .map(|all| all.iter().map(|of| of.iter().map(number).collect()).collect()),
            unpenalised: (!free.is_empty()).then(|| free.iter().map(number).collect()),
            ..settings.clone()
        })
    }
}

/// An upper bound on a scaled feature's coefficient, which rounding cannot take past `upper` on
/// the way back.
fn scaled_upper(upper: f64, scale: f64) -> f64 {
    let scaled = upper * scale;
    if scaled / scale > upper { scaled.next_down() } else { scaled }
}
