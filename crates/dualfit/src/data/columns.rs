//! Which columns of a table mean what.

use dualfit_datasets::{Encoder, Roles, Table};
use serde::{Deserialize, Serialize};

use crate::{Error, Preprocessing};

/// The columns of a table that are not plain features, by name or by number from 1.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Columns {
    /// The column to predict, or several columns of numbers parted by commas. By default it is the
    /// one named `target`, `label`, `class` or `y`, or else the last, with a warning.
    pub target: Option<String>,
    /// The rows' weights.
    pub weights: Option<String>,
    /// The rows' exposures, which multiply the predictions of a model with a log link.
    #[serde(default)]
    pub exposure: Option<String>,
    /// Columns to leave out.
    pub ignore: Vec<String>,
    /// Columns that hold categories, whatever they look like.
    pub categorical: Vec<String>,
    /// Columns that hold numbers, whatever they look like. A target among them is a regression's.
    #[serde(default)]
    pub numeric: Vec<String>,
    /// Columns that hold free text.
    #[serde(default)]
    pub text: Vec<String>,
    /// Columns of categories, each with the level that its others are compared with.
    #[serde(default)]
    pub reference: Vec<(String, String)>,
}

impl Columns {
    /// The given [`target`](Self#structfield.target), and every other column a feature.
    pub fn target(name: &str) -> Self {
        Self { target: Some(name.to_owned()), ..Self::default() }
    }

    pub(crate) fn first(&self) -> Option<&String> {
        let lists = [&self.ignore, &self.categorical, &self.numeric, &self.text];
        let single = [&self.target, &self.weights, &self.exposure].into_iter().flatten();
        let named = single.chain(lists.into_iter().flatten());
        named.chain(self.reference.iter().map(|(column, _)| column)).next()
    }

    /// The same roles, under the names that the table has, and with the columns `targets`.
    pub(super) fn spelt_as(&self, table: &Table, targets: &[usize]) -> Result<Self, Error> {
        let spell = |name: &String| Ok::<_, Error>(table.names()[table.column(name)?].clone());
        let all = |names: &[String]| names.iter().map(spell).collect::<Result<Vec<_>, _>>();
        let ignored =
            |name: &String| table.nested(name).map_or_else(|| spell(name), |own| Ok(own.into()));
        let level = |(column, level): &(String, String)| Ok((spell(column)?, level.clone()));
        let targets = Vec::from_iter(targets.iter().map(|&j| table.names()[j].as_str()));
        let columns = Self {
            target: (!targets.is_empty()).then(|| targets.join(",")),
            weights: all(self.weights.as_slice())?.pop(),
            exposure: all(self.exposure.as_slice())?.pop(),
            ignore: self.ignore.iter().map(ignored).collect::<Result<_, _>>()?,
            categorical: all(&self.categorical)?,
            numeric: all(&self.numeric)?,
            text: all(&self.text)?,
            reference: self.reference.iter().map(level).collect::<Result<_, Error>>()?,
        };
        columns.check(&targets)?;
        Ok(columns)
    }

    /// The columns to leave out, but for those that the reader has left out.
    pub(super) fn ignored(&self, table: &Table) -> Result<Vec<usize>, Error> {
        let present = self.ignore.iter().filter(|name| table.nested(name).is_none());
        present.map(|name| Ok(table.column(name)?)).collect()
    }

    /// What these roles say of the types of a table's columns.
    pub(super) fn types(&self, table: &Table) -> Result<Roles, Error> {
        let level = |(column, level): &(String, String)| Ok((table.column(column)?, level.clone()));
        Ok(Roles {
            categorical: find(table, &self.categorical)?,
            numeric: find(table, &self.numeric)?,
            text: find(table, &self.text)?,
            reference: self.reference.iter().map(level).collect::<Result<_, Error>>()?,
            ..Roles::default()
        })
    }

    /// Refuses roles that contradict one another.
    fn check(&self, targets: &[&str]) -> Result<(), Error> {
        let is_target = |name: &&String| targets.contains(&name.as_str());
        if let Some(twice) = self.ignore.iter().chain(&self.weights).find(is_target) {
            return Err(Error::TwoRoles(twice.clone()));
        }
        let refuse =
            |column: &String, options| Err(Error::TwoOptions { column: column.clone(), options });
        if let Some(column) = self.text.iter().find(is_target) {
            return refuse(column, ["target", "text"]);
        }
        if let Some(column) = self.exposure.iter().find(is_target) {
            return refuse(column, ["target", "exposure"]);
        }
        let referred = Vec::from_iter(self.reference.iter().map(|(column, _)| column.clone()));
        for (options, some, others) in [
            (["categorical", "numeric"], &self.categorical, &self.numeric),
            (["categorical", "text"], &self.categorical, &self.text),
            (["numeric", "text"], &self.numeric, &self.text),
            (["numeric", "reference"], &self.numeric, &referred),
            (["text", "reference"], &self.text, &referred),
        ] {
            if let Some(column) = some.iter().find(|column| others.contains(column)) {
                return refuse(column, options);
            }
        }
        let again = referred.iter().enumerate().find(|&(k, name)| referred[..k].contains(name));
        again.map_or(Ok(()), |(_, column)| {
            Err(Error::NamedTwice { column: column.clone(), option: "reference" })
        })
    }
}

impl Preprocessing {
    /// The names of a table's columns that the features are made from.
    pub fn columns(&self) -> Vec<&str> {
        self.encoder.iter().flat_map(Encoder::columns).map(|(name, _)| name).collect()
    }
}

/// The columns of some names.
pub(super) fn find(table: &Table, names: &[String]) -> Result<Vec<usize>, Error> {
    names.iter().map(|name| Ok(table.column(name)?)).collect()
}

/// The columns in a list of targets. A comma parts two names, unless it is part of a column's own.
pub(super) fn find_targets(table: &Table, list: &str) -> Result<Vec<usize>, Error> {
    let pieces_in = |name: &String| name.split(',').count();
    let longest = table.names().iter().map(pieces_in).max().unwrap_or(1);
    let pieces = Vec::from_iter(list.split(','));
    let (mut rest, mut targets) = (&pieces[..], Vec::new());
    while let [first, ..] = rest {
        // Names match whatever their punctuation, but `a,b` must not find the column `a_b`.
        let joined = |count: usize| {
            let j = table.column(&rest[..count].join(",")).ok()?;
            (pieces_in(&table.names()[j]) == count).then_some((j, count))
        };
        let (j, count) = match (2..=longest.min(rest.len())).rev().find_map(joined) {
            Some(found) => found,
            None => (table.column(first.trim())?, 1),
        };
        if targets.contains(&j) {
            return Err(Error::NamedTwice { column: table.names()[j].clone(), option: "target" });
        }
        targets.push(j);
        rest = &rest[count..];
    }
    Ok(targets)
}

/// The exposures in the column of this name. A later file must have that of its training file.
pub(crate) fn exposures(table: &Table, name: &str, width: usize) -> Result<Vec<f64>, Error> {
    // Without a header, a column that is left out would move the others.
    let is_whole = table.has_header() || table.names().len() == width;
    let Some(j) = table.column(name).ok().filter(|_| is_whole) else {
        let whole = if is_whole { "" } else { ", in a file with all the training file's columns" };
        return Err(Error::Described(format!(
            "the model needs each row's exposure in the column {name:?}{whole}; add it, with 1 in \
             every row for the rate at an exposure of 1"
        )));
    };
    let values = table.numbers(j)?;
    match values.iter().position(|&value| value < 0.0) {
        Some(row) => Err(Error::Described(format!(
            "{}: an exposure cannot be negative, as {} is",
            table.place(row, Some(&table.names()[j])),
            values[row]
        ))),
        None => Ok(values),
    }
}
