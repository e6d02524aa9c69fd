//! Kernel values for which k(x, z) = k(z, x) saves work.

use std::sync::Mutex;

use rayon::prelude::*;

use crate::Points;

/// An even share of `count` points that is few enough for [`Points::fill_transposed`], in whole
/// panels.
pub(crate) fn batch_size(count: usize) -> usize {
    const MOST: usize = 160;
    count.div_ceil(count.div_ceil(MOST).max(1)).max(1).next_multiple_of(32)
}

impl Points<'_> {
    /// Writes the Gram matrix of `members`, a row to each slice.
    pub(crate) fn fill_square(&self, members: &[usize], mut out: Vec<&mut [f64]>) {
        /// Rows of the lower triangle that are computed together.
        const BAND: usize = 48;
        /// The time to copy a value across the diagonal, in multiply-adds.
        const MIRROR_COST: f64 = 80.0;
        let columns = self.columns(members);
        if self.cost() < MIRROR_COST {
            return columns.fill(members, out);
        }
        let bands = out.par_chunks_mut(BAND).zip(members.par_chunks(BAND)).enumerate();
        bands.with_max_len(1).for_each(|(b, (band, rows))| {
            let width = b * BAND + rows.len();
            columns.fill(rows, band.iter_mut().map(|row| &mut row[..width]).collect());
        });
        for first in (BAND..members.len()).step_by(BAND) {
            let (above, below) = out.split_at_mut(first);
            for (i, row) in above.iter_mut().enumerate() {
                row[first..].iter_mut().zip(&*below).take(BAND).for_each(|(k, low)| *k = low[i]);
            }
        }
    }

    /// `out[r][j]` = k(`few[r]`, `many[j]`), which is `known[j][r]` where there is one.
    ///
    /// The few points are the ones that are packed, so they stay in the processor's cache. The many
    /// stream past them from where they are, and those that are known are simply passed over.
    pub(crate) fn fill_transposed(
        &self,
        few: &[usize],
        many: &[usize],
        known: &[Option<&[f64]>],
        out: Vec<&mut [f64]>,
    ) {
        /// Points whose values are held at once, before they are turned into place.
        const STRETCH: usize = 192;
        let mut stretches = Vec::from_iter(many.chunks(STRETCH).map(|_| Vec::new()));
        for row in out {
            stretches.iter_mut().zip(row.chunks_mut(STRETCH)).for_each(|(to, part)| to.push(part));
        }
        let queue = Mutex::new(many.chunks(STRETCH).zip(known.chunks(STRETCH)).zip(stretches));
        // Each thread packs for itself: panels that two cores share are a third slower to read.
        (0..rayon::current_num_threads()).into_par_iter().for_each(|_| {
            let mut own = None;
            for ((many, known), out) in std::iter::from_fn(|| queue.lock().ok()?.next()) {
                let (columns, tile) =
                    own.get_or_insert_with(|| (self.columns(few), vec![0.0; STRETCH * few.len()]));
                let (mut wanted, mut slices) = (Vec::new(), Vec::new());
                for (j, values) in tile.chunks_mut(few.len()).take(many.len()).enumerate() {
                    if let Some(known) = known[j] {
                        values.copy_from_slice(known);
                    } else {
                        wanted.push(many[j]);
                        slices.push(values);
                    }
                }
                columns.fill(&wanted, slices);
                for (r, row) in out.into_iter().enumerate() {
                    let column = tile[r..].iter().step_by(few.len());
                    row.iter_mut().zip(column).for_each(|(to, &value)| *to = value);
                }
            }
        });
    }
}
