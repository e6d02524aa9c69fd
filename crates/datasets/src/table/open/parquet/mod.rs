//! Parquet files, whose columns keep their types. A row's number stands for its line.

mod arrow;
mod chunk;
mod decoder;
mod fields;
mod leaf;
mod pages;
mod value;

use std::io::{self, ErrorKind};
use std::sync::Arc;

use parquet::basic::CompressionCodec;
use parquet::errors::ParquetError;
use parquet::file::metadata::{
    ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader, ParquetStatisticsPolicy,
};
use rayon::prelude::*;

use self::chunk::Shared;
use self::fields::{Content, Field, fields};
use self::leaf::Fill;
use super::contained;
use super::typed::{Cells, Logical, Recent, dialect};
use crate::file::allowance;
use crate::lines::Lines;
use crate::table::date::Orders;
use crate::table::reader::BATCH;
use crate::table::{ReadOptions, Source, Table};
use crate::{DataFile, Error, Fault};

/// Reads batches of bounded size, and holds one page of each column. It yields at least one.
pub struct ParquetReader {
    source: Arc<Source>,
    columns: Vec<Stream>,
    rows: u64,
    /// The rows that have been read; `None` after the last batch.
    done: Option<u64>,
    /// The bytes of the file, and those that its footer says the pages expand to.
    length: u64,
    page_bytes: u64,
}

/// A column, between two batches.
struct Stream {
    fill: Fill,
    logical: Logical,
    orders: Option<Orders>,
}

impl ParquetReader {
    pub fn new(file: DataFile, options: &ReadOptions) -> Result<Self, Error> {
        let name = file.name.clone();
        let (file, length) = file.seekable()?;
        let unread = ParquetMetaDataOptions::new()
            .with_column_stats_policy(ParquetStatisticsPolicy::SkipAll);
        let footer = ParquetMetaDataReader::new().with_metadata_options(Some(unread));
        let metadata = guarded(|| footer.parse_and_finish(&file));
        let metadata = Arc::new(metadata.map_err(|error| fault(error, "").in_file(&name))?);
        let (fields, left_out) =
            fields(metadata.file_metadata()).map_err(|fault| fault.in_file(&name))?;
        let (rows, page_bytes) = sizes(&metadata, &fields).map_err(|fault| fault.in_file(&name))?;
        let names = Vec::from_iter(fields.iter().map(|field| field.name.as_str()));
        let dialect = dialect(&names, left_out).map_err(|fault| fault.in_file(&name))?;

        let shared = Arc::new(Shared::new(file, length));
        let stream = |field: &Field| {
            let (fill, logical) = match field.content {
                Content::Stored { leaf, ref logical } => {
                    (leaf::fill(&shared, &metadata, leaf, logical.clone()), logical.clone())
                }
                Content::Counted { start, step } => (count(start, step), Logical::Number),
            };
            Stream { fill, logical, orders: None }
        };
        let reader = Self {
            source: Arc::new(Source::new(&name, dialect, options)?),
            columns: fields.iter().map(stream).collect(),
            rows,
            done: Some(0),
            length,
            page_bytes,
        };
        // As text, a cell would take at least its separator.
        reader.check_expansion(1)?;
        Ok(reader)
    }

    /// All the rows that have a value. The footer is held to the limits before a page is read.
    pub fn whole(mut self) -> Result<Table, Error> {
        let rows = usize::try_from(self.rows).unwrap_or(usize::MAX);
        Table::check_size(rows, self.columns.len())?;
        self.check_expansion(size_of::<f64>() as u64)?;
        Ok(self.read(0, rows)?.without_empty_rows())
    }

    fn check_expansion(&self, cell_bytes: u64) -> Result<(), Error> {
        // A row has its number too.
        let cells = self.rows.saturating_mul(self.columns.len() as u64 + 1);
        allowance::check(cells.saturating_mul(cell_bytes).max(self.page_bytes), self.length)
            .map_err(|error| Fault::Io(error).in_file(&self.source.file))
    }

    /// The next `rows` rows, after the `done` ones. The columns work side by side.
    fn read(&mut self, done: u64, rows: usize) -> Result<Table, Error> {
        let (source, width) = (&self.source, self.columns.len());
        let streams = self.columns.par_iter_mut().zip(source.builders()).enumerate();
        let columns = streams.with_max_len(1).map(|(j, (stream, builder))| {
            let mut cells = Cells::new(builder, source.kept.contains(&j), rows, width);
            guarded(|| (stream.fill)(rows, &mut cells)).map_err(|error| {
                let place = format!(" at row {}", done + cells.rows() as u64 + 1);
                fault(error, &place).at(&source.file, None, Some(&source.dialect.names[j]))
            })?;
            let column = cells.finish(&stream.logical, stream.orders);
            stream.orders = column.orders;
            Ok(column)
        });
        // The error is the first column's, whichever thread is quickest.
        let columns = columns.collect::<Vec<_>>().into_iter().collect::<Result<_, Error>>()?;
        Ok(Table::new(Arc::clone(source), columns, Lines::consecutive(done + 1, rows)))
    }
}

impl Iterator for ParquetReader {
    type Item = Result<Table, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let done = self.done.take()?;
        let cell_bytes = (self.columns.len() * size_of::<f64>()) as u64;
        let row_bytes = cell_bytes.max(self.page_bytes / self.rows.max(1));
        let rows =
            (BATCH.bytes as u64).div_ceil(row_bytes).min(BATCH.rows as u64).min(self.rows - done);
        let batch = self.read(done, rows as usize);
        self.done = Some(done + rows).filter(|&done| done < self.rows && batch.is_ok());
        Some(batch)
    }
}

/// The rows, and the bytes that the fields' pages expand to, if the footer is sound.
fn sizes(metadata: &ParquetMetaData, fields: &[Field]) -> Result<(u64, u64), Fault> {
    let (mut rows, mut bytes) = (Some(0_u64), 0_u64);
    for group in metadata.row_groups() {
        rows = rows.and_then(|rows| rows.checked_add(group.num_rows().try_into().ok()?));
        for field in fields {
            let Content::Stored { leaf, .. } = field.content else { continue };
            let chunk = group.column(leaf);
            if let codec @ (CompressionCodec::BROTLI | CompressionCodec::LZO) =
                chunk.compression_codec()
            {
                return Err(Fault::Unreadable(format!(
                    "the file is compressed with {codec:?}; save it with snappy, zstd, gzip or lz4"
                )));
            }
            bytes = bytes.saturating_add(chunk.uncompressed_size().try_into().unwrap_or(0));
        }
    }
    // Some early writers left the total at 0.
    let total = u64::try_from(metadata.file_metadata().num_rows()).ok();
    match rows.filter(|&rows| total == Some(rows) || total == Some(0)) {
        Some(rows) => Ok((rows, bytes)),
        None => Err(fault(damage("its counts of rows disagree"), "")),
    }
}

/// The column `start`, `start + step` and so on.
fn count(mut start: i64, step: i64) -> Fill {
    Box::new(move |rows, cells| {
        let mut next = || {
            let value = start;
            start = start.wrapping_add(step);
            Some((value, value))
        };
        let values = (0..rows).map(|_| next());
        let pushed = cells.extend::<i64, i64>(values, &Logical::Number, &mut Recent::new(1));
        pushed.map(drop).map_err(damage)
    })
}

fn damage(what: &str) -> ParquetError {
    ParquetError::General(what.to_owned())
}

fn guarded<T>(work: impl FnOnce() -> Result<T, ParquetError>) -> Result<T, ParquetError> {
    contained(work).unwrap_or_else(|| Err(damage("it cannot be decoded")))
}

fn fault(error: ParquetError, place: &str) -> Fault {
    let cause = match error {
        ParquetError::External(error) => match error.downcast::<io::Error>() {
            Ok(error)
                if error.kind() == ErrorKind::FileTooLarge || error.raw_os_error().is_some() =>
            {
                return Fault::Io(*error);
            }
            Ok(error) => error.to_string(),
            Err(error) => error.to_string(),
        },
        ParquetError::General(cause) | ParquetError::EOF(cause) => cause,
        other => other.to_string(),
    };
    Fault::Unreadable(format!("the Parquet file is damaged or cut short{place} ({cause})"))
}
