//! Where data comes from, and which of its columns mean what.

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;

use dualfit_datasets::{Encoder, Header, libsvm::Layout};
use serde::{Deserialize, Serialize};

use crate::{Access, Error};

/// The two kinds of data file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// Delimited columns.
    Table,
    /// Lines of `label index:value …`.
    Libsvm,
}

/// A data file, or standard input if the path is `-`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Source {
    /// The file.
    pub path: PathBuf,
    /// By default a training file is a table if its name ends in `.csv`, `.tsv` or `.txt`, and
    /// any later file is of the same kind as the training file.
    pub format: Option<Format>,
    /// Whether a table's first row names its columns. By default the rows tell.
    pub header: Option<bool>,
}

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

/// What a model has to remember of its training file, to read later ones alike.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Origin {
    Table { columns: Columns, header: Option<bool>, width: usize },
    Libsvm(Layout),
    Matrix { features: usize },
}

impl Source {
    /// A file, to be read in the default way.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), format: None, header: None }
    }

    /// The name that messages use.
    pub fn name(&self) -> String {
        if self.path == *"-" { "standard input".into() } else { self.path.display().to_string() }
    }

    /// Who may read it. Standard input counts if it comes from a file.
    pub fn access(&self) -> Access {
        if self.path == *"-" { Access::of("/dev/stdin") } else { Access::of(&self.path) }
    }

    pub(crate) fn open(&self) -> Result<Box<dyn Read>, Error> {
        if self.path == *"-" {
            return Ok(Box::new(io::stdin()));
        }
        Ok(Box::new(File::open(&self.path).map_err(|error| Error::reading(&self.name(), error))?))
    }

    /// The format of a training file. Standard input has no name, but only a table has columns.
    pub(crate) fn format_for(&self, columns: &Columns) -> Format {
        let ending = self.path.extension().unwrap_or_default();
        let named = ["csv", "tsv", "txt"].iter().any(|table| ending.eq_ignore_ascii_case(table));
        let piped = self.path == *"-" && columns.first().is_some();
        self.format.unwrap_or(if named || piped { Format::Table } else { Format::Libsvm })
    }

    pub(crate) fn header_or(&self, earlier: Option<bool>) -> Header {
        match self.header.or(earlier) {
            None => Header::Auto,
            Some(true) => Header::Present,
            Some(false) => Header::Absent,
        }
    }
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

impl Format {
    pub(crate) fn describe(format: Option<Self>) -> &'static str {
        match format {
            Some(Self::Table) => "a table",
            Some(Self::Libsvm) => "a LIBSVM file",
            None => "a matrix in memory",
        }
    }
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

    /// Opens a later file, unless it is said to be of another kind.
    pub fn open(&self, source: &Source) -> Result<Box<dyn Read>, Error> {
        match source.format {
            Some(format) if Some(format) != self.format() => Err(self.refuse(Some(format))),
            _ => source.open(),
        }
    }
}
