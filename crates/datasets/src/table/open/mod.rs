//! Reading a table whole.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use super::{Header, ReadOptions, Table, TableReader};
use crate::{Error, Fault, limits};

impl Table {
    /// Reads a whole table to learn from, which must have a row. Rows of empty cells, and totals
    /// below the data, are left out. `name` stands for the file in messages.
    pub fn read(
        input: impl Read,
        name: &str,
        options: impl Into<ReadOptions>,
    ) -> Result<Self, Error> {
        let mut table = Self::whole(TableReader::new(input, name, options)?.without_empty_rows())?;
        table.drop_totals();
        if table.nrows() == 0 { Err(Fault::NoRows.in_file(name)) } else { Ok(table) }
    }

    /// Reads a whole table to predict for, with every row that a [`TableReader`] gives.
    pub fn read_every_row(
        input: impl Read,
        name: &str,
        options: impl Into<ReadOptions>,
    ) -> Result<Self, Error> {
        Self::whole(TableReader::new(input, name, options)?)
    }

    fn whole(mut reader: TableReader<impl Read>) -> Result<Self, Error> {
        let table = reader.read(limits::ROWS + 1, limits::DENSE_VALUES + 1)?;
        limits::check("rows", table.nrows(), limits::ROWS)?;
        limits::check("cells", table.nrows() * table.columns.len(), limits::DENSE_VALUES)?;
        Ok(table)
    }

    /// Reads a whole file, as [`read`](Self::read) does.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let name = path.as_ref().display().to_string();
        let file = File::open(path).map_err(|error| Fault::Io(error).in_file(&name))?;
        let metadata = file.metadata().ok().map(Arc::new);
        Ok(Self { metadata, ..Self::read(file, &name, Header::Auto)? })
    }
}
