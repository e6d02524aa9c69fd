//! The hot loop: kernel values against points packed in dense panels.
//!
//! A panel holds as many points as four vector registers have lanes, feature after feature. A few
//! rows meet a panel in registers, the kernel's link function is applied there, and the values go
//! straight to where they are used. Each value is summed feature by feature, so it has the same
//! bits whichever tile, thread or storage it comes from.

use dualfit_matrix::simd::{Arch, Simd, WithSimd};
use dualfit_matrix::{Row, RowMatrix, zeroed};
use rayon::prelude::*;

use crate::cache::{LINE, start};
use crate::link::Link;

/// Panels that are visited together, in bytes: they stay in the first-level cache.
const TILE_BYTES: usize = 24 << 10;
/// Rows that are visited together: they stay in the last-level cache.
const BAND: usize = 384;
/// Work below this many multiply-adds, about 40 µs, is not shared between threads.
pub(crate) const TASK: f64 = 1e6;

type Registers<S> = [<S as Simd>::f64s; 4];

/// How two rows reduce to one number t.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Pairing {
    /// Σ xₖzₖ.
    Dot,
    /// Σ (xₖ − zₖ)².
    Distance,
    /// Π (1 + xₖzₖ).
    Product,
}

/// Where kernel values go.
pub(crate) enum Sink<'a> {
    /// Each row's values into its own slice.
    Rows(Vec<&'a mut [f64]>),
    /// Each row's values, times its coefficient, onto a sum.
    Sum(&'a [f64], &'a mut [f64]),
}

impl<'a> Sink<'a> {
    pub(crate) fn width(&self) -> usize {
        match self {
            Self::Rows(rows) => rows.first().map_or(0, |row| row.len()),
            Self::Sum(_, sum) => sum.len(),
        }
    }

    fn split_at(self, column: usize) -> (Self, Self) {
        match self {
            Self::Rows(rows) => {
                let (left, right) = rows.into_iter().map(|row| row.split_at_mut(column)).unzip();
                (Self::Rows(left), Self::Rows(right))
            }
            Self::Sum(coefficients, sum) => {
                let (left, right) = sum.split_at_mut(column);
                (Self::Sum(coefficients, left), Self::Sum(coefficients, right))
            }
        }
    }

    #[inline(always)]
    fn take<S: Simd>(&mut self, simd: S, row: usize, column: usize, values: Registers<S>) {
        let (coefficient, target) = match self {
            Self::Rows(rows) => (None, &mut rows[row][column..]),
            Self::Sum(coefficients, sum) => (Some(coefficients[row]), &mut sum[column..]),
        };
        let (scale, adds) = (simd.splat_f64s(coefficient.unwrap_or(0.0)), coefficient.is_some());
        if let Some(target) = S::as_mut_simd_f64s(target).0.first_chunk_mut::<4>() {
            for k in 0..4 {
                target[k] =
                    if adds { simd.mul_add_e_f64s(scale, values[k], target[k]) } else { values[k] };
            }
            return;
        }
        for (target, value) in target.chunks_mut(S::F64_LANES).zip(values) {
            let sum = simd.mul_add_e_f64s(scale, value, simd.partial_load_f64s(target));
            simd.partial_store_f64s(target, if adds { sum } else { value });
        }
    }
}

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
            for (lane, &i) in chosen.iter().enumerate() {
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
        /// Splitting further than this costs more in set-up than it gains in balance.
        const PANELS_PER_TASK: usize = 2;
        let count = sink.width().div_ceil(self.width);
        if count > PANELS_PER_TASK && (job.rows.len() * sink.width()) as f64 * job.cost > job.task {
            let (left, right) = sink.split_at(count / 2 * self.width);
            let middle = first + count / 2;
            rayon::join(
                || self.evaluate_from(first, job, left),
                || self.evaluate_from(middle, job, right),
            );
            return;
        }
        let size = self.width * (self.features + 1);
        let panels = &self.buffer[self.start + first * size..][..count * size];
        let features = self.features;
        match job.pairing {
            Pairing::Dot => self.arch.dispatch(Sweep::<DOT> { job, panels, features, sink }),
            Pairing::Distance => {
                self.arch.dispatch(Sweep::<DISTANCE> { job, panels, features, sink })
            }
            Pairing::Product => {
                self.arch.dispatch(Sweep::<PRODUCT> { job, panels, features, sink })
            }
        }
    }
}

/// Rows to evaluate, each with its squared norm. All are dense, or all sparse.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub(crate) rows: &'a [(Row<'a>, f64)],
    pub(crate) pairing: Pairing,
    pub(crate) link: Link,
    /// The multiply-adds of one value.
    pub(crate) cost: f64,
    /// The most multiply-adds in one thread's task.
    pub(crate) task: f64,
}

const DOT: u8 = Pairing::Dot as u8;
const DISTANCE: u8 = Pairing::Distance as u8;
const PRODUCT: u8 = Pairing::Product as u8;

struct Sweep<'a, 'b, const PAIRING: u8> {
    job: Job<'a>,
    panels: &'a [f64],
    features: usize,
    sink: Sink<'b>,
}

impl<const PAIRING: u8> WithSimd for Sweep<'_, '_, PAIRING> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        if S::REGISTER_COUNT >= 32 { self.run::<S, 6>(simd) } else { self.run::<S, 3>(simd) }
    }
}

impl<const PAIRING: u8> Sweep<'_, '_, PAIRING> {
    /// Dense rows go `R` at a time, so that their 4R sums fill the registers; the others singly.
    #[inline(always)]
    fn run<S: Simd, const R: usize>(mut self, simd: S) {
        let (d, link) = (self.features, self.job.link);
        let panels = S::as_simd_f64s(self.panels).0.as_chunks::<4>().0;
        let per_tile = (TILE_BYTES / size_of::<Registers<S>>() / (d + 1)).max(1);
        let dense = matches!(self.job.rows.first(), Some((Row::Dense(_), _)));
        for (b, band) in self.job.rows.chunks(BAND).enumerate() {
            let (groups, singles) = if dense { band.as_chunks::<R>() } else { (&[][..], band) };
            for (t, tile) in panels.chunks(per_tile * (d + 1)).enumerate() {
                let column = |p: usize| (t * per_tile + p) * 4 * S::F64_LANES;
                let count = tile.len() / (d + 1);
                for (g, group) in groups.iter().enumerate() {
                    for p in 0..count {
                        let panel = &tile[p * (d + 1)..][..=d];
                        let sums = Self::group::<S, R>(simd, group, &panel[..d]);
                        for (r, &(_, norm)) in group.iter().enumerate() {
                            let values = link.apply(simd, sums[r], norm, panel[d]);
                            self.sink.take(simd, b * BAND + g * R + r, column(p), values);
                        }
                    }
                }
                for (r, &(row, norm)) in singles.iter().enumerate() {
                    let r = b * BAND + groups.len() * R + r;
                    // Two panels at once halve the cost of walking the row.
                    for p in (0..count).step_by(2) {
                        let panel = |p: usize| &tile[p.min(count - 1) * (d + 1)..][..=d];
                        let (first, second) = (panel(p), panel(p + 1));
                        if p + 1 < count {
                            let sums = Self::single(simd, row, [&first[..d], &second[..d]]);
                            self.sink.take(
                                simd,
                                r,
                                column(p),
                                link.apply(simd, sums[0], norm, first[d]),
                            );
                            self.sink.take(
                                simd,
                                r,
                                column(p + 1),
                                link.apply(simd, sums[1], norm, second[d]),
                            );
                        } else {
                            let [sums] = Self::single(simd, row, [&first[..d]]);
                            self.sink.take(
                                simd,
                                r,
                                column(p),
                                link.apply(simd, sums, norm, first[d]),
                            );
                        }
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn empty<S: Simd>(simd: S) -> Registers<S> {
        [simd.splat_f64s(if PAIRING == PRODUCT { 1.0 } else { 0.0 }); 4]
    }

    #[inline(always)]
    fn group<S: Simd, const R: usize>(
        simd: S,
        group: &[(Row<'_>, f64); R],
        panel: &[Registers<S>],
    ) -> [Registers<S>; R] {
        let (mut sums, mut rows) = ([Self::empty(simd); R], [&[][..]; R]);
        for r in 0..R {
            rows[r] = &group[r].0.values()[..panel.len()];
        }
        for k in 0..panel.len() {
            for r in 0..R {
                Self::step(simd, &mut sums[r], rows[r][k], &panel[k]);
            }
        }
        sums
    }

    #[inline(always)]
    fn single<S: Simd, const P: usize>(
        simd: S,
        row: Row<'_>,
        panels: [&[Registers<S>]; P],
    ) -> [Registers<S>; P] {
        let mut sums = [Self::empty(simd); P];
        match row {
            Row::Dense(values) => {
                for (k, &x) in values[..panels[0].len()].iter().enumerate() {
                    for p in 0..P {
                        Self::step(simd, &mut sums[p], x, &panels[p][k]);
                    }
                }
            }
            Row::Sparse(indices, values) => {
                for (&x, &k) in values.iter().zip(indices) {
                    for p in 0..P {
                        Self::step(simd, &mut sums[p], x, &panels[p][k as usize]);
                    }
                }
            }
        }
        sums
    }

    #[inline(always)]
    fn step<S: Simd>(simd: S, sums: &mut Registers<S>, x: f64, z: &Registers<S>) {
        let x = simd.splat_f64s(x);
        for k in 0..4 {
            let (a, b) = match PAIRING {
                DOT => (x, z[k]),
                DISTANCE => (simd.sub_f64s(x, z[k]), simd.sub_f64s(x, z[k])),
                _ => (simd.mul_f64s(x, z[k]), sums[k]),
            };
            sums[k] = simd.mul_add_e_f64s(a, b, sums[k]);
        }
    }
}
