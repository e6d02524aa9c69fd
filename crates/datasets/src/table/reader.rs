use std::io::{BufRead, Chain, Cursor, Read};
use std::sync::Arc;

use rayon::prelude::*;

use super::column::Builder;
use super::date::Orders;
use super::dialect::Dialect;
use super::records::{EmptyRows, Record, Records, Splitter};
use super::{ReadOptions, Source, Table};
use crate::text::{Text, text};
use crate::{Error, Fault, limits};

/// The lines that showed the dialect, the rest, and a last line end.
type Input<R> = Chain<Chain<Cursor<Vec<u8>>, Text<R>>, &'static [u8]>;

/// Reads a table in batches of bounded size. It yields at least one, which may have no rows.
///
/// Results can be matched to the rows by position: a row of empty cells counts, and in a table of
/// one column so does a blank line, unless only blank lines follow it.
///
/// ```
/// use dualfit_datasets::{Header, TableReader};
///
/// let mut rows = 0;
/// for batch in TableReader::new("x,y\n1,2\n3,4\n".as_bytes(), "input", Header::Auto)? {
///     rows += batch?.nrows();
/// }
/// assert_eq!(rows, 2);
/// # Ok::<(), dualfit_datasets::Error>(())
/// ```
pub struct TableReader<R> {
    splitter: Splitter<Input<R>>,
    source: Arc<Source>,
    finished: bool,
    /// For each column, what the dates so far have shown of their order.
    orders: Vec<Option<Orders>>,
}

impl<R: Read> TableReader<R> {
    /// Reads enough to learn how the table is written. `name` stands for the file in messages.
    pub fn new(input: R, name: &str, options: impl Into<ReadOptions>) -> Result<Self, Error> {
        let options = options.into();
        /// The lines that show the dialect: this many, or fewer once they take `BYTES`.
        const LINES: std::ops::Range<usize> = 20..1000;
        const BYTES: usize = 1 << 18;
        let (mut text, mut head) = (text(input), Vec::new());
        for line in 0..LINES.end {
            let read = text.by_ref().take(limits::ROW_BYTES as u64).read_until(b'\n', &mut head);
            let ended = read.map_err(|error| Fault::Io(error).in_file(name))? == 0;
            let enough = if line < LINES.start { limits::ROW_BYTES } else { BYTES };
            if ended || head.len() >= enough {
                break;
            }
        }
        head.push(b'\n');
        let dialect = Dialect::detect(&head, options.header);
        let dialect = dialect.map_err(|(line, fault)| fault.at(name, line, None))?;
        head.pop();

        let input = Cursor::new(head).chain(text).chain(&b"\n"[..]);
        let splitter = Splitter::new(input, dialect.delimiter);
        let orders = vec![None; dialect.names.len()];
        let source = Arc::new(Source::new(name, dialect, &options)?);
        let mut reader = Self { splitter, source, finished: false, orders };
        for _ in 0..reader.source.dialect.preamble {
            reader.split(&mut Records::default(), 1)?;
        }
        let one_column = reader.source.dialect.names.len() == 1;
        reader.splitter.empty = if one_column { EmptyRows::KeepLines } else { EmptyRows::Keep };
        Ok(reader)
    }

    pub(super) fn without_empty_rows(mut self) -> Self {
        self.splitter.empty = EmptyRows::Skip;
        self
    }

    /// Splits the next block, of at most `rows` rows, into fields.
    fn split(&mut self, block: &mut Records, rows: usize) -> Result<(), Error> {
        /// Small enough to be in cache when it is parsed.
        const BYTES: usize = 1 << 20;
        let located = |(line, fault): (u64, Fault)| fault.at(&self.source.file, Some(line), None);
        block.clear();
        while !self.finished && block.iter().len() < rows && block.size() < BYTES {
            self.finished = !self.splitter.read(block).map_err(located)?;
        }
        Ok(())
    }

    /// Reads to the end, or until there are `rows` rows or about `cells` cells. Each block is
    /// parsed while the next is split.
    pub(super) fn read(&mut self, rows: usize, cells: usize) -> Result<Table, Error> {
        let source = Arc::clone(&self.source);
        let mut builders = source.builders();
        let (mut block, mut next) = (Records::default(), Records::default());
        let (mut lines, mut size) = (Vec::new(), 0);
        self.split(&mut block, rows)?;
        loop {
            lines.extend(block.iter().map(|row| row.line));
            size += block.size();
            if self.finished || lines.len() >= rows || size / size_of::<f64>() >= cells {
                break parse(&block, &mut builders, &source)?;
            }
            let mut parsed = Ok(());
            let split = rayon::in_place_scope(|scope| {
                scope.spawn(|_| parsed = parse(&block, &mut builders, &source));
                self.split(&mut next, rows - lines.len())
            });
            parsed.and(split)?;
            std::mem::swap(&mut block, &mut next);
        }
        let finish = |(builder, &earlier): (Builder, _)| builder.finish(earlier);
        let columns = Vec::from_iter(builders.into_iter().zip(&self.orders).map(finish));
        self.orders = columns.iter().map(|column| column.orders).collect();
        Ok(Table::new(source, columns, lines))
    }
}

/// Appends rows to the columns, which work side by side.
fn parse(block: &Records, builders: &mut [Builder], source: &Source) -> Result<(), Error> {
    /// Fewer cells than this are parsed sooner than a thread wakes.
    const TASK: usize = 1 << 12;
    let (Source { file, dialect, .. }, expected) = (source, builders.len());
    let rows: Vec<Record> = block.iter().collect();
    let ragged = |row: &&Record| {
        (row.width() < dialect.least_fields && row.extent() > 0) || row.extent() > expected
    };
    if let Some(row) = rows.iter().find(ragged) {
        let delimiter = dialect.delimiter.into();
        let fault = Fault::Ragged { found: row.width(), expected, delimiter };
        return Err(fault.at(file, Some(row.line), None));
    }
    let columns = builders.par_iter_mut().enumerate().with_min_len(TASK.div_ceil(rows.len() + 1));
    let undecodable = columns.filter_map(|(j, builder)| {
        let row = rows.iter().find(|row| builder.push(row.field(j), dialect.decimal).is_err())?;
        Some((row.line, j))
    });
    let error =
        |(line, j): (u64, usize)| Fault::NotUtf8.at(file, Some(line), Some(&dialect.names[j]));
    undecodable.min().map(error).map_or(Ok(()), Err)
}

impl<R: Read> Iterator for TableReader<R> {
    type Item = Result<Table, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        /// Enough rows for a model to predict at full speed, in some tens of megabytes at most.
        const ROWS: usize = 1 << 14;
        const CELLS: usize = 1 << 21;
        let batch = (!self.finished).then(|| self.read(ROWS, CELLS))?;
        self.finished |= batch.is_err();
        Some(batch)
    }
}
