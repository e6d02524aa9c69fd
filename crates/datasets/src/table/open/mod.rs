//! A table from a file of any format, whole or in batches.

#[cfg(feature = "arrow")]
mod arrow;
#[cfg(feature = "parquet")]
mod parquet;
#[cfg(any(feature = "arrow", feature = "parquet", feature = "workbooks"))]
mod times;
#[cfg(any(feature = "arrow", feature = "parquet"))]
mod typed;
#[cfg(feature = "workbooks")]
mod workbook;

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use super::{Header, ReadOptions, Table, TableReader};
use crate::file::Signature;
use crate::{DataFile, Error, Fault, limits};

impl Table {
    /// Reads delimited text as a table to learn from, which must have a row. Rows of empty cells,
    /// and totals below the data, are left out. `name` stands for the file in messages.
    pub fn read(
        input: impl Read,
        name: &str,
        options: impl Into<ReadOptions>,
    ) -> Result<Self, Error> {
        Self::whole(TableReader::new(input, name, options)?.without_empty_rows())?.for_learning()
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
        Self::check_size(table.nrows(), table.columns.len())?;
        Ok(table)
    }

    fn check_size(rows: usize, columns: usize) -> Result<(), Error> {
        limits::check("rows", rows, limits::ROWS)?;
        limits::check("cells", rows.saturating_mul(columns), limits::DENSE_VALUES)
    }

    fn for_learning(mut self) -> Result<Self, Error> {
        self.drop_totals();
        if self.nrows() == 0 { Err(Fault::NoRows.in_file(self.file())) } else { Ok(self) }
    }

    /// Reads a whole file of any format, as [`DataFile::table`] does.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let name = path.as_ref().display().to_string();
        let file = File::open(path).map_err(|error| Fault::Io(error).in_file(&name))?;
        let metadata = file.metadata().ok().map(Arc::new);
        Ok(Self { metadata, ..DataFile::new(file, &name)?.table(Header::Auto)? })
    }
}

type Batches = Box<dyn Iterator<Item = Result<Table, Error>>>;

impl DataFile {
    /// The whole table, to learn from, as [`Table::read`] gives it.
    pub fn table(self, options: impl Into<ReadOptions>) -> Result<Table, Error> {
        let options = options.into();
        match self.signature {
            Signature::Text => self.delimited(options)?.for_learning(),
            #[cfg(feature = "parquet")]
            Signature::Parquet => {
                parquet::ParquetReader::new(self, &options)?.whole()?.for_learning()
            }
            #[cfg(feature = "workbooks")]
            Signature::Zip | Signature::Compound => workbook::whole(self, options)?.for_learning(),
            _ => Err(self.unsupported()),
        }
    }

    fn delimited(self, options: ReadOptions) -> Result<Table, Error> {
        /// A shorter file may be read without waking a thread.
        const LONG: u64 = 1 << 18;
        let (name, length, stored) = (self.name.clone(), self.length(), self.stored);
        let read = || {
            let reader = TableReader::new(self.text()?, &name, options)?;
            Table::whole(reader.without_empty_rows().with_length(length))
        };
        // A thread that reads beside the pool takes a core from it, so one of the pool's does. Not
        // from a stream, which may be waiting for that very thread.
        if stored > Some(LONG) { rayon::scope(|_| read()) } else { read() }
    }

    /// Every row of the table, in batches as a [`TableReader`] gives them. Only a workbook's sheet
    /// is held in memory whole.
    pub fn batches(
        self,
        options: impl Into<ReadOptions>,
    ) -> Result<impl Iterator<Item = Result<Table, Error>>, Error> {
        let (name, options) = (self.name.clone(), options.into());
        let batches: Batches = match self.signature {
            Signature::Text => Box::new(TableReader::new(self.text()?, &name, options)?),
            #[cfg(feature = "parquet")]
            Signature::Parquet => Box::new(parquet::ParquetReader::new(self, &options)?),
            #[cfg(feature = "workbooks")]
            Signature::Zip | Signature::Compound => Box::new(workbook::reader(self, options)?),
            _ => return Err(self.unsupported()),
        };
        Ok(batches)
    }
}

/// Runs a library's decoder; `None` if damage that no check foresaw makes it panic.
#[cfg(any(feature = "parquet", feature = "workbooks"))]
fn contained<T>(work: impl FnOnce() -> T) -> Option<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).ok()
}
