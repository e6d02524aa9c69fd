//! Running statistics of every column.

use rayon::prelude::*;

use crate::simd::prefetch;
use crate::{RowMatrix, vectorised};

/// The most columns that go down the rows together. Their states stay in the first level of cache.
const BAND: usize = 512;
/// Rows may lie far apart, so each is asked for this many values early.
const AHEAD: usize = 512;
/// A pass over fewer values than this stays on one thread.
const TASK: usize = 1 << 18;

impl RowMatrix<'_> {
    /// Calls `step(state, value, weight)` with its column's state for each stored value of `rows`,
    /// which come with their weights. Each column sees them in the order given.
    ///
    /// Dense columns go side by side in vector registers, so `step` should not branch or call.
    pub fn fold_columns<const N: usize>(
        &self,
        rows: &[(usize, f64)],
        states: &mut [[f64; N]],
        step: impl Fn(&mut [f64; N], f64, f64) + Sync,
    ) {
        let d = self.ncols();
        assert_eq!(states.len(), d);
        if self.is_sparse() || d == 0 {
            for &(i, weight) in rows {
                self.row(i).iter().for_each(|(j, value)| step(&mut states[j], value, weight));
            }
            return;
        }
        let fold = |first: usize, states: &mut [[f64; N]]| {
            let (mut lanes, width) = ([[0.0; BAND]; N], states.len().min(BAND));
            for (j, state) in states.iter().enumerate() {
                (0..N).for_each(|k| lanes[k][j] = state[k]);
            }
            let band = |i: usize| &self.values()[i * d + first..][..width];
            let ahead = AHEAD.div_ceil(width);
            vectorised!(for (place, &(i, weight)) in rows.iter().enumerate() {
                if let Some(&(later, _)) = rows.get(place + ahead) {
                    prefetch(band(later));
                }
                for (j, &value) in (0..BAND).zip(band(i)) {
                    let mut state = std::array::from_fn(|k| lanes[k][j]);
                    step(&mut state, value, weight);
                    (0..N).for_each(|k| lanes[k][j] = state[k]);
                }
            });
            for (j, state) in states.iter_mut().enumerate() {
                *state = std::array::from_fn(|k| lanes[k][j]);
            }
        };
        let width = d.div_ceil(d.div_ceil(BAND)).next_multiple_of(8);
        let bands = states.par_chunks_mut(width).with_min_len(1 + TASK / (1 + rows.len() * width));
        bands.enumerate().for_each(|(band, states)| fold(band * width, states));
    }
}
