//! Where a file's rows stand.

/// The lines of a file on which its rows start. Rows on consecutive lines take no memory.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Lines {
    /// The first row of each run of consecutive lines, and its line.
    runs: Vec<(usize, u64)>,
    rows: usize,
}

impl Lines {
    /// The line, from 1, of a row, from 0.
    pub fn of(&self, row: usize) -> u64 {
        let known = self.runs[..self.runs.partition_point(|&(first, _)| first <= row)].last();
        let &(first, line) = known.unwrap_or(&(0, 1));
        line + (row - first) as u64
    }

    /// A row on each line from `first` on.
    pub(crate) fn consecutive(first: u64, rows: usize) -> Self {
        Self { runs: vec![(0, first)], rows }
    }

    pub(crate) fn rows(&self) -> usize {
        self.rows
    }

    /// Adds a row on each of these lines.
    #[inline]
    pub(crate) fn extend(&mut self, lines: impl IntoIterator<Item = u64>) {
        let mut next = self.runs.last().map(|&(first, line)| line + (self.rows - first) as u64);
        for line in lines {
            if next.replace(line + 1) != Some(line) {
                self.runs.push((self.rows, line));
            }
            self.rows += 1;
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = u64> {
        let ends = self.runs.iter().skip(1).map(|&(first, _)| first).chain([self.rows]);
        self.runs.iter().zip(ends).flat_map(|(&(first, line), end)| (line..).take(end - first))
    }

    /// Keeps the rows for which `keep` is true.
    pub(crate) fn retain(&mut self, keep: &[bool]) {
        let all = std::mem::take(self);
        self.extend(all.iter().zip(keep).filter_map(|(line, &keep)| keep.then_some(line)));
    }

    pub(crate) fn truncate(&mut self, rows: usize) {
        self.runs.retain(|&(first, _)| first < rows);
        self.rows = self.rows.min(rows);
    }
}
