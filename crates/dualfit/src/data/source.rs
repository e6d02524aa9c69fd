//! Where data comes from.

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;

use dualfit_datasets::{DataFile, Header, Notation, ReadOptions, Table};

use crate::{Access, Columns, Error};

/// The two kinds of data file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Columns: delimited text, Parquet or a workbook.
    Table,
    /// Lines of `label index:value …`.
    Libsvm,
}

/// A data file, or standard input if the path is `-`. Parquet, workbooks and compressed text need
/// the cargo features `parquet`, `workbooks` and `compression`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Source {
    /// The file.
    pub path: PathBuf,
    /// By default a training file is a table if it is Parquet or a workbook, or if its name ends in
    /// `.csv`, `.tsv` or `.txt`, before any `.gz` or `.zst`. Any later file is of the same kind as
    /// the training file.
    pub format: Option<Format>,
    /// Whether a table's first row names its columns. By default the rows tell.
    pub header: Option<bool>,
    /// What a table leaves open: its encoding, separator, decimal mark, missing values or sheet.
    pub notation: Notation,
}

impl Source {
    /// A file, to be read in the default way.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), format: None, header: None, notation: Notation::default() }
    }

    /// The name that messages use.
    pub fn name(&self) -> String {
        if self.path == *"-" { "standard input".into() } else { self.path.display().to_string() }
    }

    /// Who may read it. Standard input counts if it comes from a file.
    pub fn access(&self) -> Access {
        if self.path == *"-" { Access::of("/dev/stdin") } else { Access::of(&self.path) }
    }

    fn file(&self) -> Result<DataFile, Error> {
        let name = self.name();
        if self.path == *"-" {
            return Ok(DataFile::from_stream(io::stdin(), &name)?);
        }
        let file = File::open(&self.path).map_err(|error| Error::reading(&name, error))?;
        Ok(DataFile::new(file, &name)?)
    }

    /// The text of a LIBSVM file.
    pub(crate) fn open(&self) -> Result<impl Read, Error> {
        Ok(self.file()?.text()?)
    }

    /// The format of a training file. Standard input has no name, but only a table has columns.
    pub(crate) fn format_for(&self, columns: &Columns) -> Format {
        let named = DataFile::is_table(&self.path);
        let piped = self.path == *"-" && columns.first().is_some();
        self.format.unwrap_or(if named || piped { Format::Table } else { Format::Libsvm })
    }

    /// How to read a table. `header` and `earlier` are those of a model's training file.
    pub(crate) fn options(&self, header: Option<bool>, earlier: Notation) -> ReadOptions {
        let header = match self.header.or(header) {
            None => Header::Auto,
            Some(true) => Header::Present,
            Some(false) => Header::Absent,
        };
        ReadOptions { header, notation: self.notation.clone(), earlier, keep: Vec::new() }
    }

    /// The whole table, to learn from or to score on.
    pub(crate) fn table(&self, options: ReadOptions) -> Result<Table, Error> {
        Ok(self.file()?.table(options)?)
    }

    /// The table in batches, with every row.
    pub(crate) fn batches(
        &self,
        options: ReadOptions,
    ) -> Result<impl Iterator<Item = Result<Table, dualfit_datasets::Error>>, Error> {
        Ok(self.file()?.batches(options)?)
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
