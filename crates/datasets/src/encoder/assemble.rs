//! The columns' features, side by side in a matrix.

use dualfit_matrix::Matrix;
use dualfit_matrix::simd::prefetch;
use rayon::prelude::*;

use super::encoding::Bound;
use super::{Coding, TASK};
use crate::storage::stays_sparse;
use crate::{Error, limits};

/// The columns, each with the place of its first feature.
pub struct Assembly<'a> {
    pub columns: Vec<(usize, Bound<'a>)>,
    pub features: usize,
    pub rows: &'a [usize],
    pub coding: Coding,
}

impl Assembly<'_> {
    pub fn matrix(&self) -> Result<Matrix, Error> {
        let entries = self.columns.iter().map(|(_, column)| column.entries(self.rows, self.coding));
        let each = entries.sum::<usize>().div_ceil(self.rows.len().max(1));
        if stays_sparse(each, 1, self.features) { self.sparse(each) } else { self.dense() }
    }

    fn dense(&self) -> Result<Matrix, Error> {
        /// Columns become rows in tiles of this many rows, whose cache lines all stay at hand.
        const TILE: usize = 64;
        /// The cells of a column are asked for this many columns early.
        const AHEAD: usize = 4;
        let Self { ref columns, features, rows, coding } = *self;
        let mut values = limits::dense_zeros(rows.len(), features)?;
        let size = TILE * features.max(1);
        let tiles = values.par_chunks_mut(size).enumerate().with_min_len(TASK.div_ceil(size));
        tiles.for_each(|(t, tile)| {
            let (start, end) = (t * TILE, t * TILE + tile.len() / features);
            for (c, (first, column)) in columns.iter().enumerate() {
                // A tile's piece of a column is too short for the processor to see it coming.
                if let Some(cells) = columns.get(c + AHEAD).and_then(|(_, later)| later.numbers()) {
                    let from = &cells[rows[start]..];
                    prefetch(&from[..TILE.min(from.len())]);
                }
                let numbers = column.numbers();
                for (row, i) in tile.chunks_exact_mut(features).zip(start..end) {
                    match numbers.and_then(|cells| cells[rows[i]].number()) {
                        Some(number) => row[*first] = number,
                        None => column.write(i, rows, coding, |k, value| row[first + k] = value),
                    }
                }
            }
        });
        Ok(Matrix::dense(rows.len(), features, values)?)
    }

    /// A row has about `each` entries.
    fn sparse(&self, each: usize) -> Result<Matrix, Error> {
        let Self { ref columns, features, rows, coding } = *self;
        let size = TASK.div_ceil(each.max(1));
        let part = |start: usize| {
            let (mut ends, mut indices, mut values) = (Vec::new(), Vec::new(), Vec::new());
            for i in start..rows.len().min(start + size) {
                for (first, column) in columns {
                    column.write(i, rows, coding, |k, value| {
                        if value != 0.0 {
                            indices.push((first + k) as u32);
                            values.push(value);
                        }
                    });
                }
                ends.push(values.len());
            }
            (ends, indices, values)
        };
        let parts: Vec<_> = (0..rows.len()).into_par_iter().step_by(size).map(part).collect();
        let stored = parts.iter().map(|(_, _, values)| values.len()).sum();
        let (mut offsets, mut indices) = (vec![0], Vec::with_capacity(stored));
        let mut values = Vec::with_capacity(stored);
        for (ends, more_indices, more_values) in parts {
            offsets.extend(ends.iter().map(|end| values.len() + end));
            indices.extend(more_indices);
            values.extend(more_values);
        }
        Ok(Matrix::csr(features, offsets, indices, values)?)
    }
}
