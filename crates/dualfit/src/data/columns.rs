//! Which columns of a table mean what.

use serde::{Deserialize, Serialize};

/// The columns of a table that are not plain features, by name or by number from 1.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Columns {
    /// The column to predict. By default it is the one named `target`, `label`, `class` or `y`,
    /// or else the last, with a warning.
    pub target: Option<String>,
    /// The rows' weights.
    pub weights: Option<String>,
    /// Columns to leave out.
    pub ignore: Vec<String>,
    /// Columns that hold categories, whatever they look like.
    pub categorical: Vec<String>,
}

impl Columns {
    /// The given target, and every other column a feature.
    pub fn target(name: &str) -> Self {
        Self { target: Some(name.to_owned()), ..Self::default() }
    }

    pub(crate) fn first(&self) -> Option<&String> {
        self.target.iter().chain(&self.weights).chain(&self.ignore).chain(&self.categorical).next()
    }
}
