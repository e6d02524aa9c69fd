//! Delimited text to tables.

mod block;
mod cutter;
mod parsed;
mod queue;

use std::collections::VecDeque;
use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use self::block::{Block, EmptyRows};
use self::cutter::Cutter;
use self::queue::Queue;
use super::column::{Builder, SHORT_COLUMN, fill_huge_pages};
use super::date::Orders;
use super::dialect::{Dialect, Layout, Mark, Tally};
use super::records::line_starts;
use super::{Decimal, ReadOptions, Source, Table};
use crate::lines::Lines;
use crate::text::{Decoded, decoded, encoding};
use crate::{Error, Fault, Note};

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
    queue: Queue<Decoded<R>>,
    /// The rows of the first ready block that are in earlier batches.
    taken: usize,
    layout: Layout,
    empty: EmptyRows,
    options: ReadOptions,
    source: Arc<Source>,
    finished: bool,
    /// The bytes of a line, to judge by the first ones.
    line_bytes: usize,
    /// Columns of up to this many rows stay on small pages of memory.
    short: usize,
    /// For each column, what the rows so far have shown of its dates' order, and of its unit.
    shown: Vec<(Option<Orders>, Option<String>)>,
}

/// What a batch still has room for.
pub(super) struct Room {
    pub rows: usize,
    cells: usize,
    pub bytes: usize,
}

/// Enough rows for a model to predict at full speed, in some tens of megabytes at most.
pub(super) const BATCH: Room = Room { rows: 1 << 14, cells: 1 << 21, bytes: 1 << 24 };

/// Rows of a ready block, and the mark to read them with.
type Piece = (Range<usize>, Decimal);

impl<R: Read> TableReader<R> {
    /// Reads enough to learn how the table is written. `name` stands for the file in messages.
    pub fn new(input: R, name: &str, options: impl Into<ReadOptions>) -> Result<Self, Error> {
        let options = options.into();
        let encoding = options.told().encoding.as_deref().map(encoding).transpose();
        let mut cutter =
            Cutter::new(decoded(input, encoding.map_err(|fault| fault.in_file(name))?));
        let (head, last) = cutter.head().map_err(|error| Fault::Io(error).in_file(name))?;
        // Every other byte of UTF-16 is zero in English, and all of them are valid UTF-8.
        if 4 * memchr::memchr_iter(0, &head).count() > head.len() {
            return Err(Fault::NotUtf8.in_file(name));
        }
        let detected = Dialect::detect(&head, last, &options);
        let (dialect, layout) = detected.map_err(|(line, fault)| fault.at(name, line, None))?;
        cutter.skip(layout.start.byte as usize);

        let mut queue = Queue::new(cutter, u64::from(layout.start.line) + 1, dialect.names.len());
        let one_column = dialect.names.len() == 1;
        queue.join_blank_lines(one_column);
        let empty = if one_column { EmptyRows::KeepLines } else { EmptyRows::Keep };
        let shown = vec![(None, None); dialect.names.len()];
        let source = Arc::new(Source::new(name, dialect, &options)?);
        let (line_bytes, short) = (head.len() / (line_starts(&head).count() + 1), BATCH.rows);
        Ok(Self {
            queue,
            taken: 0,
            layout,
            empty,
            options,
            source,
            finished: false,
            line_bytes,
            short,
            shown,
        })
    }

    /// Tells it the bytes of its input. Without them, any table beyond a batch is taken to be long.
    pub(super) fn with_length(mut self, bytes: Option<u64>) -> Self {
        if bytes.is_some_and(|bytes| bytes < self.line_bytes as u64 * SHORT_COLUMN as u64) {
            self.short = SHORT_COLUMN;
        }
        self
    }

    pub(super) fn without_empty_rows(mut self) -> Self {
        self.empty = EmptyRows::Skip;
        self.queue.join_blank_lines(false);
        self
    }

    /// Reads to the end, or until there are `rows` rows or `cells` cells.
    pub(super) fn read(&mut self, rows: usize, cells: usize) -> Result<Table, Error> {
        self.fill(Room { rows, cells, bytes: usize::MAX })
    }

    fn fill(&mut self, mut room: Room) -> Result<Table, Error> {
        let (mut builders, mut lines) = (self.source.builders(), Lines::default());
        loop {
            let (pieces, stop) = self.plan(&mut room);
            let (source, short, mut appended) = (&*self.source, self.short, Ok(()));
            let mut take = |blocks: &VecDeque<Block>| {
                appended = append(blocks, &pieces, &mut builders, &mut lines, source, short);
            };
            let Some(stop) = stop else {
                self.queue.advance(&self.layout, self.empty, take);
                appended?;
                continue;
            };
            take(&self.queue.ready);
            appended.and(stop)?;
            self.queue.release(pieces.len() - 1);
            break;
        }
        let mark = self.layout.mark;
        let finish = |(builder, (orders, unit)): (Builder, (_, _))| {
            builder.finish_as(mark.decimal(), matches!(mark, Mark::Sure(_)), orders, unit)
        };
        let columns = builders.into_par_iter().zip(std::mem::take(&mut self.shown));
        let columns: Vec<_> =
            columns.with_min_len(columns_in_task(lines.rows())).map(finish).collect();
        self.shown = columns.iter().map(|column| (column.orders, column.unit.clone())).collect();
        Ok(Table::new(Arc::clone(&self.source), columns, lines))
    }

    /// The rows of each ready block that go into the batch, and how the batch ends if it does.
    fn plan(&mut self, room: &mut Room) -> (Vec<Piece>, Option<Result<(), Error>>) {
        let mut pieces = Vec::new();
        for k in 0..self.queue.ready.len() {
            if let Err(error) = self.settle_mark(k) {
                return (pieces, Some(Err(error)));
            }
            let (block, width) = (&mut self.queue.ready[k], self.layout.outline.width);
            let (start, rows) = (std::mem::take(&mut self.taken), block.records.len());
            let count = (rows - start).min(room.rows).min(room.cells.div_ceil(width));
            pieces.push((start..start + count, self.layout.mark.decimal()));
            room.rows -= count;
            room.cells = room.cells.saturating_sub(count * width);
            room.bytes =
                room.bytes.saturating_sub(block.records.text().len() / rows.max(1) * count);
            if start + count == rows {
                if let Some((line, fault)) = block.fault.take() {
                    let line = Some(block.line + u64::from(line));
                    return (pieces, Some(Err(fault.at(&self.source.file, line, None))));
                }
                self.finished = block.last;
                if let Some(note) = block.footer.take() {
                    return (pieces, Some(self.revise(Some(note))));
                }
            }
            if self.finished || room.rows == 0 || room.cells == 0 || room.bytes == 0 {
                self.taken = start + count;
                return (pieces, Some(Ok(())));
            }
        }
        (pieces, None)
    }

    /// Lets a ready block settle the decimal mark, if no row before it has.
    fn settle_mark(&mut self, k: usize) -> Result<(), Error> {
        let (block, Layout { mark, numeric, syntax, .. }) =
            (&self.queue.ready[k], &mut self.layout);
        if !(block.parsed.shows_mark && matches!(mark, Mark::Open(_))) {
            return Ok(());
        }
        let rows = block.records.filled();
        let tally = Tally::of(&rows, (0..numeric.len()).filter(|&j| numeric[j]));
        let located = |(line, fault): (u32, Fault)| {
            fault.at(&self.source.file, Some(block.line + u64::from(line)), None)
        };
        let note;
        (*mark, note) =
            tally.settle(syntax.delimiter, self.options.earlier.decimal).map_err(located)?;
        self.revise(note)
    }

    /// Gives the batches from here on the present decimal mark, and one more note.
    fn revise(&mut self, note: Option<Note>) -> Result<(), Error> {
        let mut dialect =
            Dialect { decimal: self.layout.mark.decimal(), ..self.source.dialect.clone() };
        dialect.notes.extend(note);
        self.source = Arc::new(Source::new(&self.source.file, dialect, &self.options)?);
        Ok(())
    }
}

/// How many columns of this length are worth waking a thread for.
fn columns_in_task(rows: usize) -> usize {
    const CELLS: usize = 1 << 12;
    CELLS.div_ceil(rows + 1)
}

/// Appends rows to the columns, which work side by side.
fn append(
    blocks: &VecDeque<Block>,
    pieces: &[Piece],
    builders: &mut [Builder],
    lines: &mut Lines,
    source: &Source,
    short: usize,
) -> Result<(), Error> {
    let line = |block: &Block, row| block.line + u64::from(block.records.row(row).start.line);
    let before = lines.rows();
    for (block, (rows, _)) in blocks.iter().zip(pieces) {
        lines.extend(rows.clone().map(|row| line(block, row)));
    }
    let more = lines.rows() - before;
    let long = lines.rows() > short && fill_huge_pages(lines.rows(), builders.len());
    let task = columns_in_task(more);
    let columns = builders.par_iter_mut().enumerate().with_min_len(task).with_max_len(task);
    let undecodable = columns.filter_map(|(j, builder)| {
        if long {
            builder.reserve_huge(more);
        }
        blocks.iter().zip(pieces).find_map(|(block, (rows, decimal))| {
            let row =
                block.parsed.append(&block.records, rows.clone(), j, *decimal, builder).err()?;
            Some((line(block, row), j))
        })
    });
    let Source { file, dialect, .. } = source;
    let error =
        |(line, j): (u64, usize)| Fault::NotUtf8.at(file, Some(line), Some(&dialect.names[j]));
    undecodable.min().map(error).map_or(Ok(()), Err)
}

impl<R: Read> Iterator for TableReader<R> {
    type Item = Result<Table, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let batch = (!self.finished).then(|| self.fill(BATCH))?;
        self.finished |= batch.is_err();
        Some(batch)
    }
}
