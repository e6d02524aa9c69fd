//! The hot loop: kernel values against points packed in dense panels.
//!
//! A panel holds as many points as four vector registers have lanes, feature after feature. A few
//! rows meet a panel in registers, the kernel's link function is applied there, and the values go
//! straight to where they are used. Each value is summed feature by feature, so it has the same
//! bits whichever tile, thread or storage it comes from.

use dualfit_matrix::Row;
use dualfit_matrix::simd::{Arch, Simd, WithSimd};

use crate::link::Link;

/// Rows that are visited together: they stay in the last-level cache.
const BAND: usize = 384;
/// Dense rows that meet a panel together. Their sums take 24 of 32 registers, or 12 of 16 for
/// half a panel at a time.
const GROUP: usize = 6;

/// The lanes of the widest register.
pub(crate) const MOST_LANES: usize = 8;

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
    /// The same, and each row's values times their points' `weights` onto the row's own `lanes`. The
    /// weights go on to the end of the last panel.
    Mirrored {
        coefficients: &'a [f64],
        sum: &'a mut [f64],
        weights: &'a [f64],
        lanes: &'a mut [[f64; MOST_LANES]],
    },
}

impl<'a> Sink<'a> {
    pub(crate) fn width(&self) -> usize {
        match self {
            Self::Rows(rows) => rows.first().map_or(0, |row| row.len()),
            Self::Sum(_, sum) | Self::Mirrored { sum, .. } => sum.len(),
        }
    }

    pub(crate) fn split_at(self, column: usize) -> (Self, Self) {
        match self {
            Self::Rows(rows) => {
                let (left, right) = rows.into_iter().map(|row| row.split_at_mut(column)).unzip();
                (Self::Rows(left), Self::Rows(right))
            }
            Self::Sum(coefficients, sum) => {
                let (left, right) = sum.split_at_mut(column);
                (Self::Sum(coefficients, left), Self::Sum(coefficients, right))
            }
            Self::Mirrored { .. } => unreachable!("one thread has all of a row's lanes"),
        }
    }

    #[inline(always)]
    fn take<S: Simd>(&mut self, simd: S, row: usize, column: usize, values: Registers<S>) {
        let (coefficient, target) = match self {
            Self::Rows(rows) => (None, &mut rows[row][column..]),
            Self::Sum(coefficients, sum) => (Some(coefficients[row]), &mut sum[column..]),
            Self::Mirrored { coefficients, sum, weights, lanes } => {
                let weights = &S::as_simd_f64s(&weights[column..]).0[..4];
                let own = &mut S::as_mut_simd_f64s(&mut lanes[row]).0[0];
                let mut terms = simd.mul_f64s(weights[0], values[0]);
                for k in 1..4 {
                    terms = simd.mul_add_e_f64s(weights[k], values[k], terms);
                }
                *own = simd.add_f64s(*own, terms);
                (Some(coefficients[row]), &mut sum[column..])
            }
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

/// Rows to evaluate, each with its squared norm. All are dense, or all sparse.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub(crate) rows: &'a [(Row<'a>, f64)],
    /// The non-zeros of each row as bits, or none if zeros are not to be skipped in that way.
    pub(crate) patterns: &'a [&'a [u64]],
    pub(crate) pairing: Pairing,
    pub(crate) link: Link,
    /// The multiply-adds of one value.
    pub(crate) cost: f64,
    /// The most multiply-adds in one thread's task.
    pub(crate) task: f64,
}

/// How many panels of `width` points are visited together. They stay in the first-level cache or,
/// if even one is far too large for that, in the second.
pub(crate) fn panels_per_tile(width: usize, features: usize) -> usize {
    const FIRST_LEVEL: usize = 24 << 10;
    // Only processors with AVX-512 can be relied on for a megabyte. The narrower panels of the
    // others are better taken in pairs even when they overflow.
    let (second_level, fewest) = if width >= 32 { (1 << 20, 1) } else { (256 << 10, 2) };
    let bytes = width * (features + 1) * size_of::<f64>();
    (if bytes <= 2 * FIRST_LEVEL { FIRST_LEVEL } else { second_level } / bytes).max(fewest)
}

/// Sends `sink` the values of the job's rows against `panels` of so many features.
pub(crate) fn sweep(arch: Arch, job: Job<'_>, panels: &[f64], features: usize, sink: Sink<'_>) {
    match job.pairing {
        Pairing::Dot => arch.dispatch(Sweep::<DOT> { job, panels, features, sink }),
        Pairing::Distance => arch.dispatch(Sweep::<DISTANCE> { job, panels, features, sink }),
        Pairing::Product => arch.dispatch(Sweep::<PRODUCT> { job, panels, features, sink }),
    }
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

    /// Dense rows go a group at a time, the others singly.
    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let (d, link) = (self.features, self.job.link);
        let panels = S::as_simd_f64s(self.panels).0.as_chunks::<4>().0;
        let per_tile = panels_per_tile(4 * S::F64_LANES, d);
        let width = self.sink.width();
        let dense = matches!(self.job.rows.first(), Some((Row::Dense(_), _)));
        for (b, band) in self.job.rows.chunks(BAND).enumerate() {
            let (groups, singles) = if dense { band.as_chunks() } else { (&[][..], band) };
            for (t, tile) in panels.chunks(per_tile * (d + 1)).enumerate() {
                let column = |p: usize| (t * per_tile + p) * 4 * S::F64_LANES;
                let count = tile.len() / (d + 1);
                for (g, group) in groups.iter().enumerate() {
                    let first = b * BAND + g * GROUP;
                    let patterns = self.job.patterns.get(first..first + GROUP);
                    for p in 0..count {
                        let (z, norms) = tile[p * (d + 1)..][..=d].split_at(d);
                        let used = (width - column(p)).div_ceil(S::F64_LANES);
                        let sums = Self::group(simd, group, patterns, z, used);
                        for (r, &(_, norm)) in group.iter().enumerate() {
                            let values = link.apply(simd, sums[r], norm, norms[0]);
                            self.sink.take(simd, first + r, column(p), values);
                        }
                    }
                }
                for (r, &(row, norm)) in singles.iter().enumerate() {
                    let r = b * BAND + groups.len() * GROUP + r;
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
}

impl<const PAIRING: u8> Sweep<'_, '_, PAIRING> {
    #[inline(always)]
    fn empty<S: Simd>(simd: S) -> Registers<S> {
        [simd.splat_f64s(if PAIRING == PRODUCT { 1.0 } else { 0.0 }); 4]
    }

    /// A group of rows against a panel, which has only `used` registers if it is the last.
    #[inline(always)]
    fn group<S: Simd>(
        simd: S,
        group: &[(Row<'_>, f64); GROUP],
        patterns: Option<&[&[u64]]>,
        panel: &[Registers<S>],
        used: usize,
    ) -> [Registers<S>; GROUP] {
        let (sums, mut rows) = ([Self::empty(simd); GROUP], [&[][..]; GROUP]);
        for r in 0..GROUP {
            rows[r] = &group[r].0.values()[..panel.len()];
        }
        match used {
            1 => Self::pass::<S, 0, 1>(simd, sums, rows, patterns, panel),
            2 => Self::pass::<S, 0, 2>(simd, sums, rows, patterns, panel),
            _ if S::REGISTER_COUNT < 32 => {
                let sums = Self::pass::<S, 0, 2>(simd, sums, rows, patterns, panel);
                Self::pass::<S, 2, 4>(simd, sums, rows, patterns, panel)
            }
            3 => Self::pass::<S, 0, 3>(simd, sums, rows, patterns, panel),
            _ => Self::pass::<S, 0, 4>(simd, sums, rows, patterns, panel),
        }
    }

    /// Takes the registers `FROM..TO` of a group's sums through the features.
    #[inline(always)]
    fn pass<S: Simd, const FROM: usize, const TO: usize>(
        simd: S,
        mut sums: [Registers<S>; GROUP],
        rows: [&[f64]; GROUP],
        patterns: Option<&[&[u64]]>,
        panel: &[Registers<S>],
    ) -> [Registers<S>; GROUP] {
        let Some(patterns) = patterns else {
            for k in 0..panel.len() {
                for r in 0..GROUP {
                    Self::step::<S, FROM, TO>(simd, &mut sums[r], rows[r][k], &panel[k]);
                }
            }
            return sums;
        };
        for w in 0..patterns[0].len() {
            let mut word = patterns.iter().fold(0, |word, pattern| word | pattern[w]);
            while word != 0 {
                let k = 64 * w + word.trailing_zeros() as usize;
                word &= word - 1;
                for r in 0..GROUP {
                    Self::step::<S, FROM, TO>(simd, &mut sums[r], rows[r][k], &panel[k]);
                }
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
                        Self::step::<S, 0, 4>(simd, &mut sums[p], x, &panels[p][k]);
                    }
                }
            }
            Row::Sparse(indices, values) => {
                for (&x, &k) in values.iter().zip(indices) {
                    for p in 0..P {
                        Self::step::<S, 0, 4>(simd, &mut sums[p], x, &panels[p][k as usize]);
                    }
                }
            }
        }
        sums
    }

    #[inline(always)]
    fn step<S: Simd, const FROM: usize, const TO: usize>(
        simd: S,
        sums: &mut Registers<S>,
        x: f64,
        z: &Registers<S>,
    ) {
        let x = simd.splat_f64s(x);
        for k in FROM..TO {
            let (a, b) = match PAIRING {
                DOT => (x, z[k]),
                DISTANCE => (simd.sub_f64s(x, z[k]), simd.sub_f64s(x, z[k])),
                _ => (simd.mul_f64s(x, z[k]), sums[k]),
            };
            sums[k] = simd.mul_add_e_f64s(a, b, sums[k]);
        }
    }
}
