//! Points packed in dense panels, and how their kernel values are shared between threads.

use dualfit_matrix::simd::{Arch, Simd, WithSimd};
use dualfit_matrix::{RowMatrix, zeroed};
use rayon::prelude::*;

use crate::cache::{LINE, start};
use crate::sweep::{Job, Sink, panels_per_tile, sweep};

/// Work below this many multiply-adds, about 40 µs, is not shared between threads.
pub(crate) const TASK: f64 = 1e6;

/// Points packed for the hot loop. Each panel is followed by its points' squared norms.
#[derive(Debug)]
pub(crate) struct Panels {
    buffer: Vec<f64>,
    /// Where the first panel starts, so that no load straddles two cache lines.
    start: usize,
    width: usize,
    features: usize,
    arch: Arch,
}

impl Panels {
    pub(crate) fn pack(arch: Arch, x: &RowMatrix<'_>, chosen: &[usize], norms: &[f64]) -> Self {
        struct Lanes;

        impl WithSimd for Lanes {
            type Output = usize;

            fn with_simd<S: Simd>(self, _: S) -> usize {
                S::F64_LANES
            }
        }

        let (width, features) = (4 * arch.dispatch(Lanes), x.ncols());
        let size = width * (features + 1);
        let mut buffer = zeroed(chosen.len().div_ceil(width) * size + LINE);
        let start = start(&buffer);
        let panels = buffer[start..].par_chunks_mut(size).zip(chosen.par_chunks(width));
        let panels =
            panels.zip(norms.par_chunks(width)).with_min_len(TASK as usize / 16 / size + 1);
        panels.for_each(|((panel, chosen), norms)| {
            // Dense rows go eight at a time, so that a cache line is written just once.
            let lines =
                if x.is_sparse() || width < LINE { &[] } else { chosen.as_chunks::<LINE>().0 };
            for (l, line) in lines.iter().enumerate() {
                let rows = line.map(|i| &x.row(i).values()[..features]);
                for (k, lanes) in (0..features).zip(panel.chunks_exact_mut(width)) {
                    lanes[l * LINE..][..LINE].copy_from_slice(&rows.map(|row| row[k]));
                }
            }
            for (lane, &i) in chosen.iter().enumerate().skip(lines.len() * LINE) {
                x.row(i).iter().for_each(|(k, value)| panel[k * width + lane] = value);
            }
            panel[features * width..][..norms.len()].copy_from_slice(norms);
        });
        Self { buffer, start, width, features, arch }
    }

    /// Sends `sink` the values of each row against the first points, as many as it has room for.
    pub(crate) fn evaluate(&self, job: Job<'_>, sink: Sink<'_>) {
        self.evaluate_from(0, job, sink);
    }

    fn evaluate_from(&self, first: usize, job: Job<'_>, sink: Sink<'_>) {
        let (count, size) = (sink.width().div_ceil(self.width), self.width * (self.features + 1));
        // Splitting a tile, or a pair of panels, costs more in reading rows than it gains in balance.
        let splits = count > panels_per_tile(self.width, self.features).max(2);
        if splits
            && !matches!(sink, Sink::Mirrored { .. })
            && (job.rows.len() * sink.width()) as f64 * job.cost > job.task
        {
            let (left, right) = sink.split_at(count / 2 * self.width);
            let middle = first + count / 2;
            rayon::join(
                || self.evaluate_from(first, job, left),
                || self.evaluate_from(middle, job, right),
            );
            return;
        }
        let panels = &self.buffer[self.start + first * size..][..count * size];
        sweep(self.arch, job, panels, self.features, sink);
    }
}
