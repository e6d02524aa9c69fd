//! What a model remembers of its training file.

use dualfit_datasets::libsvm::Layout;
use dualfit_datasets::{Clock, Encoder, Notation};
use serde::{Deserialize, Serialize};

use crate::{Columns, Error, Format, Source};

/// What a model has to remember of its training file, to read later ones alike.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[allow(clippy::large_enum_variant, reason = "a model has only one")]
pub(crate) enum Origin {
    Table {
        columns: Columns,
        header: Option<bool>,
        width: usize,
        #[serde(default)]
        notation: Notation,
        /// The places of the targets that are times, among the targets, and how each is written.
        #[serde(default)]
        clocks: Vec<(usize, Clock)>,
    },
    Libsvm(Layout),
    Matrix {
        features: usize,
    },
}

impl Origin {
    pub fn format(&self) -> Option<Format> {
        match self {
            Self::Table { .. } => Some(Format::Table),
            Self::Libsvm(_) => Some(Format::Libsvm),
            Self::Matrix { .. } => None,
        }
    }

    /// The number of features before scaling, which for a table is its encoder's.
    pub fn features(&self, encoder: Option<&Encoder>) -> usize {
        match self {
            Self::Table { .. } => encoder.map_or(0, Encoder::features),
            Self::Libsvm(layout) => layout.features(),
            Self::Matrix { features } => *features,
        }
    }

    /// The error for data of another kind.
    pub fn refuse(&self, found: Option<Format>) -> Error {
        Error::Input { expected: Format::describe(self.format()), found: Format::describe(found) }
    }

    /// Refuses a later file that is said to be of another kind.
    pub fn admit(&self, source: &Source) -> Result<(), Error> {
        match source.format {
            Some(format) if Some(format) != self.format() => Err(self.refuse(Some(format))),
            _ => Ok(()),
        }
    }
}
