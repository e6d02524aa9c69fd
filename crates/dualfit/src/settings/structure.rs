//! The options that speak of single columns: bounds, groups, and what escapes the penalty.

use std::str::FromStr;

use dualfit_regress::Structure;

use super::{PenaltyKind, Settings, Typed};
use crate::Error;

/// The range of a column's coefficient. Its text is `COLUMN=LOW..HIGH`, and an end may be left open.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Bound {
    /// A column or a feature, by its name or by its number from 1.
    pub column: String,
    /// The least value, which may be −∞.
    pub lower: f64,
    /// The greatest, which may be ∞.
    pub upper: f64,
}

impl Bound {
    fn check(&self) -> Result<(), Error> {
        let meets =
            self.lower.max(f64::MIN) <= self.upper.min(f64::MAX) && self.lower <= self.upper;
        let expected = "a range that holds a number, with the lower end first";
        if meets {
            Ok(())
        } else {
            Err(Error::value("bound", &String::from(self.clone()), expected))
        }
    }
}

impl FromStr for Bound {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let end = |text: &str, open| if text.is_empty() { Some(open) } else { text.parse().ok() };
        let parse = || {
            let (column, range) = text.rsplit_once('=')?;
            let (lower, upper) = range.split_once("..")?;
            let lower = end(lower.trim(), f64::NEG_INFINITY)?;
            Some(Self {
                column: column.trim().into(),
                lower,
                upper: end(upper.trim(), f64::INFINITY)?,
            })
        };
        let expected = "COLUMN=LOW..HIGH, as in age=0..2, age=0.. or age=..2";
        let bound = parse().ok_or_else(|| Error::value("bound", text, expected))?;
        bound.check().map(|()| bound)
    }
}

impl TryFrom<String> for Bound {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl From<Bound> for String {
    fn from(Bound { column, lower, upper }: Bound) -> Self {
        let end = |end: f64, open: f64| match end {
            _ if end == open => String::new(),
            // The fewest digits that read back to the same bits.
            _ => format!("{end:?}").trim_end_matches(".0").to_owned(),
        };
        format!("{column}={}..{}", end(lower, f64::NEG_INFINITY), end(upper, f64::INFINITY))
    }
}

impl Typed for Bound {
    const HOLDS_COMMAS: bool = true;

    fn read(_: &str, text: &str) -> Result<Self, Error> {
        text.parse()
    }
}

impl Settings {
    /// Each column that an option names, after the option's own name.
    pub(crate) fn named_columns(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let bounded = self.bound.iter().flatten().map(|bound| ("bound", &bound.column));
        let grouped = self.penalty_group.iter().flatten().flatten();
        let free = self.unpenalised.iter().flatten().map(|name| ("unpenalised", name));
        let all = bounded.chain(grouped.map(|name| ("penalty-group", name))).chain(free);
        all.map(|(option, name)| (option, name.as_str()))
    }

    /// Whether any coefficient has a bound.
    pub(crate) fn is_bounded(&self) -> bool {
        self.non_negative || self.bound.is_some()
    }

    /// Whether the penalty or the bounds treat any column apart.
    pub(crate) fn is_structured(&self) -> bool {
        self.is_bounded() || self.unpenalised.is_some() || self.penalty == Some(PenaltyKind::Group)
    }

    /// Refuses an empty bound, and what has no meaning once the columns are mixed.
    pub(crate) fn check_structure(&self) -> Result<(), Error> {
        self.bound.iter().flatten().try_for_each(Bound::check)?;
        let map = match (self.pca, self.features) {
            (Some(_), _) => "pca",
            (_, Some(_)) => "features",
            _ => return Ok(()),
        };
        let grouped = (self.penalty == Some(PenaltyKind::Group)).then_some("penalty group");
        // A component's sign is arbitrary, and a monomial's is not.
        let signed = (self.non_negative && self.pca.is_some()).then_some("non-negative");
        let option = self.named_columns().next().map(|(option, _)| option).or(grouped).or(signed);
        option.map_or(Ok(()), |option| Err(Error::Mapped { option, map }))
    }

    /// Refuses names, which the columns of a bare matrix do not have.
    pub(crate) fn check_numbered(&self) -> Result<(), Error> {
        let named = self.named_columns().find(|(_, name)| position(name).is_none());
        named.map_or(Ok(()), |(option, name)| {
            Err(Error::value(option, name, "about features that are given by their numbers from 1"))
        })
    }

    /// The structure of settings whose columns are [numbered](Self::check_numbered).
    pub(super) fn structure(&self) -> Structure {
        let mut all = Structure::new().non_negative(self.non_negative);
        for Bound { column, lower, upper } in self.bound.iter().flatten() {
            all = position(column).into_iter().fold(all, |all, j| all.bound(j, *lower, *upper));
        }
        let positions =
            |names: &Vec<String>| Vec::from_iter(names.iter().filter_map(|name| position(name)));
        all = self.penalty_group.iter().flatten().map(positions).fold(all, Structure::group);
        self.unpenalised.iter().flat_map(positions).fold(all, Structure::unpenalised)
    }
}

/// The position of the feature `3`, or `x3`.
fn position(name: &str) -> Option<usize> {
    name.strip_prefix('x').unwrap_or(name).parse::<usize>().ok()?.checked_sub(1)
}
