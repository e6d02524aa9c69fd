//! Blocks of text on their way from the input to the columns.

use std::collections::VecDeque;
use std::io::Read;

use rayon::prelude::*;

use super::block::{Block, EmptyRows};
use super::cutter::Cutter;
use crate::Fault;
use crate::table::dialect::Layout;

/// It works in rounds: while the rows of one are taken, the next is parsed and a third is read.
pub struct Queue<R> {
    cutter: Cutter<R>,
    /// Parsed, in the order of the file.
    pub ready: VecDeque<Block>,
    unparsed: Vec<Block>,
    /// Blocks that are done with. Their memory is used again.
    spare: Vec<Block>,
    /// The bytes of a usual block.
    block: usize,
    /// The bytes to read in the next round. It starts small, so a short file wakes no thread.
    round: usize,
    /// The bytes of the next block.
    size: usize,
    /// Whether the last block has been read.
    ended: bool,
    /// The line on which the first block starts that is not ready.
    line: u64,
}

impl<R: Read> Queue<R> {
    pub fn new(cutter: Cutter<R>, line: u64, columns: usize) -> Self {
        /// A small block fits in a core's own cache with its cells. A wide table's needs several rows.
        const BYTES: [usize; 2] = [1 << 16, 1 << 20];
        const BYTES_A_COLUMN: usize = 64;
        let block = (BYTES_A_COLUMN * columns).clamp(BYTES[0], BYTES[1]);
        let (ready, unparsed, spare) = Default::default();
        Self {
            cutter,
            ready,
            unparsed,
            spare,
            block,
            round: block,
            size: block,
            ended: false,
            line,
        }
    }

    pub fn join_blank_lines(&mut self, join: bool) {
        self.cutter.joins_blank_lines = join;
    }

    /// Hands the ready blocks to `take`, and meanwhile makes the next ones ready.
    pub fn advance(
        &mut self,
        layout: &Layout,
        empty: EmptyRows,
        take: impl FnOnce(&VecDeque<Block>) + Send,
    ) {
        let (mut taken, mut parsed) =
            (std::mem::take(&mut self.ready), std::mem::take(&mut self.unparsed));
        let parse = |blocks: &mut [Block]| {
            blocks.par_iter_mut().with_max_len(1).for_each(|block| block.parse(layout, empty));
        };
        if taken.is_empty() && parsed.len() <= 1 {
            parse(&mut parsed);
            self.read_round();
        } else {
            rayon::in_place_scope(|scope| {
                scope.spawn(|_| _ = rayon::join(|| take(&taken), || parse(&mut parsed)));
                self.read_round();
            });
        }
        self.spare.extend(taken.drain(..));
        self.accept(parsed);
    }

    /// Drops the first ready blocks.
    pub fn release(&mut self, blocks: usize) {
        self.spare.extend(self.ready.drain(..blocks));
    }

    fn read_round(&mut self) {
        /// Blocks for each thread in a round: with fewer, threads wait for the slowest too often,
        /// and with more, the blocks leave the cache before they are taken.
        const SHARE: usize = 3;
        let mut bytes = 0;
        while bytes < self.round && !self.ended {
            let mut block = self.spare.pop().unwrap_or_default();
            self.ended = block.records.refill(|text| self.cutter.cut(text, self.size));
            block.last = self.ended && !self.cutter.failed();
            bytes += block.records.text().len().max(self.block);
            self.size = self.block;
            self.unparsed.push(block);
        }
        if !self.ended {
            self.round = (2 * self.round).min(SHARE * self.block * rayon::current_num_threads());
        }
    }

    /// Makes parsed blocks ready, up to one whose last row is unfinished. The blocks after that
    /// did not start with a row, so their text is cut again.
    fn accept(&mut self, parsed: Vec<Block>) {
        let mut parsed = parsed.into_iter();
        while let Some(mut block) = parsed.next() {
            let end = block.records.end;
            block.line = self.line;
            self.line += u64::from(end.line);
            if self.ended
                && parsed.len() + self.unparsed.len() == 0
                && let Err(error) = self.cutter.outcome()
            {
                block.fault.get_or_insert((end.line, Fault::Io(error)));
            }
            let rest = &block.records.text()[end.byte as usize..];
            if !rest.is_empty() && block.fault.is_none() {
                for later in parsed.by_ref().chain(self.unparsed.drain(..)).rev() {
                    self.cutter.put_back(later.records.text());
                    self.spare.push(later);
                }
                self.cutter.put_back(rest);
                (self.round, self.size, self.ended) =
                    (self.block, self.block + 3 * rest.len(), false);
            }
            self.ready.push_back(block);
        }
    }
}
