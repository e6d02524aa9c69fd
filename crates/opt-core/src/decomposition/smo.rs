//! The inner solver: sequential minimal optimisation, choosing each pair by its second-order gain
//! (Fan, Chen and Lin, 2005), on vector instructions.

use std::ops::Range;

use dualfit_matrix::simd::{self, Simd, WithSimd};
use dualfit_matrix::vector;

use super::SingleRows;
use super::level::Level;

/// The most variables that it takes.
pub(super) const CAPACITY: usize = 1 << 12;
/// A score's lowest bits are replaced by its index, so that one `max` finds both.
const TAG: u64 = CAPACITY as u64 - 1;
/// Vectors are padded to a multiple of this many values, which every register divides.
const PAD: usize = 8;
/// Added to a score to rule its variable out. Infinity would turn into NaN under an index tag.
const BARRED: f64 = 1e300;
/// A pair's curvature is taken as at least this share of the largest diagonal entry.
const FLAT: f64 = 1e-14;
/// Subtracting a number's bits from these gives its reciprocal to 5%: enough to rank pairs, at a
/// tenth of the cost of dividing.
const RECIPROCAL: u64 = 0x7FDE_6238_22FC_16E6;

/// What a run did.
pub(super) struct Run {
    pub(super) steps: usize,
    /// The total length of its steps.
    pub(super) distance: f64,
    /// The largest diagonal entry.
    pub(super) curvature: f64,
}

/// Improves `part` until no exchange is steeper than `tolerance`, in at most `limit` steps.
pub(super) fn minimise(
    part: &mut Level,
    rows: &mut dyn SingleRows,
    tolerance: f64,
    limit: usize,
) -> Run {
    let (n, stride) = (part.len(), part.len().next_multiple_of(PAD));
    let padded = |value: &dyn Fn(usize) -> f64| {
        (0..stride).map(|i| if i < n { value(i) } else { 0.0 }).collect::<Vec<_>>()
    };
    let (gradient, diagonal) = (padded(&|i| part.gradient(i)), padded(&|i| rows.diagonal(i)));
    let run = Run { steps: 0, distance: 0.0, curvature: vector::norm_max(&diagonal) };
    let is_even = diagonal[..n].iter().all(|&entry| entry == run.curvature);
    let bars = vec![BARRED; part.problem.sums.len().max(1) * stride];
    let mut smo = Smo {
        part,
        gradient,
        diagonal,
        no_rise: bars.clone(),
        no_fall: bars,
        is_even,
        flat: (FLAT * run.curvature).max(1.0 / BARRED.sqrt()),
        tolerance,
        limit,
        run,
    };
    (0..n).for_each(|i| smo.mark(i));
    simd::arch().dispatch(Dispatch(&mut smo, rows));
    let Level { problem, product, .. } = smo.part;
    (0..n).for_each(|i| product[i] = smo.gradient[i] - problem.linear[i]);
    smo.run
}

struct Smo<'a> {
    part: &'a mut Level,
    gradient: Vec<f64>,
    diagonal: Vec<f64>,
    /// For each group in turn, 0 for its members that can rise and `BARRED` for all others.
    no_rise: Vec<f64>,
    no_fall: Vec<f64>,
    /// Whether the diagonal is constant, as under a radial kernel, so that it need not be read.
    is_even: bool,
    flat: f64,
    tolerance: f64,
    limit: usize,
    run: Run,
}

struct Dispatch<'a, 'b>(&'a mut Smo<'b>, &'a mut dyn SingleRows);

impl WithSimd for Dispatch<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(smo, rows) = self;
        if smo.part.problem.sums.is_empty() {
            smo.coordinates(simd, rows)
        } else {
            smo.pairs(simd, rows)
        }
    }
}

impl Smo<'_> {
    /// The groups take turns to make an exchange, until each in a row has nothing to gain.
    #[inline(always)]
    fn pairs<S: Simd>(&mut self, simd: S, rows: &mut dyn SingleRows) {
        let (groups, mut idle, mut group) = (self.part.problem.sums.len(), 0, 0);
        let mut rising = self.keenest(simd, &self.no_rise[self.span(0)], -1.0);
        while self.run.steps < self.limit && idle < groups {
            let mut falling = None;
            if let Some(i) = rising {
                let row = rows.row(i);
                if let Some(j) = self.partner(simd, group, i, row) {
                    let step = self.exchange(i, j, row[j]);
                    self.add(simd, step, row);
                    falling = Some((j, step));
                }
            }
            group = if group + 1 == groups { 0 } else { group + 1 };
            (rising, idle) = match falling {
                Some((j, step)) => (self.subtract_and_choose(simd, step, rows.row(j), group), 0),
                None => (self.keenest(simd, &self.no_rise[self.span(group)], -1.0), idle + 1),
            };
        }
    }

    /// With no equality one variable moves at a time: the one with the steepest slope.
    #[inline(always)]
    fn coordinates<S: Simd>(&mut self, simd: S, rows: &mut dyn SingleRows) {
        while self.run.steps < self.limit {
            let rising = self.keenest(simd, &self.no_rise, -1.0).map(|i| (-self.gradient[i], i));
            let falling = self.keenest(simd, &self.no_fall, 1.0).map(|i| (self.gradient[i], i));
            let steepest = rising.into_iter().chain(falling).max_by(|a, b| a.0.total_cmp(&b.0));
            let Some((_, i)) = steepest.filter(|&(slope, _)| slope > self.tolerance) else {
                return;
            };
            let Level { problem, x, .. } = &mut *self.part;
            let wanted = x[i] - self.gradient[i] / self.diagonal[i].max(self.flat);
            let moved = wanted.clamp(problem.lower[i], problem.upper[i]);
            let step = moved - std::mem::replace(&mut x[i], moved);
            self.add(simd, step, rows.row(i));
            self.mark(i);
            (self.run.steps, self.run.distance) =
                (self.run.steps + 1, self.run.distance + step.abs());
        }
    }

    #[inline(always)]
    fn span(&self, group: usize) -> Range<usize> {
        group * self.gradient.len()..(group + 1) * self.gradient.len()
    }

    #[inline(always)]
    fn mark(&mut self, i: usize) {
        let at = self.span(self.part.problem.groups[i].into()).start + i;
        self.no_rise[at] = if self.part.can_rise(i) { 0.0 } else { BARRED };
        self.no_fall[at] = if self.part.can_fall(i) { 0.0 } else { BARRED };
    }

    /// The variable, of those not barred, with the largest `sign` · gradient.
    #[inline(always)]
    fn keenest<S: Simd>(&self, simd: S, bars: &[f64], sign: f64) -> Option<usize> {
        let (mut best, mut tags) = (simd.splat_f64s(-BARRED), Tags::new(simd));
        for (g, bar) in vectors::<S>(&self.gradient).iter().zip(vectors::<S>(bars)) {
            let score = simd.sub_f64s(simd.mul_f64s(simd.splat_f64s(sign), *g), *bar);
            best = simd.max_f64s(best, tags.put_on(score));
        }
        winner(simd.reduce_max_f64s(best))
    }

    /// The variable whose fall, as `i` rises, gains most: (gⱼ − gᵢ)²/(Hᵢᵢ + Hⱼⱼ − 2Hᵢⱼ).
    #[inline(always)]
    fn partner<S: Simd>(&self, simd: S, group: usize, i: usize, row: &[f64]) -> Option<usize> {
        let g = vectors::<S>(&self.gradient);
        let n = g.len();
        let (diagonal, mut tags) = (&vectors::<S>(&self.diagonal)[..n], Tags::new(simd));
        let bars = &vectors::<S>(&self.no_fall[self.span(group)])[..n];
        let (g_i, h_ii) = (simd.splat_f64s(self.gradient[i]), simd.splat_f64s(self.diagonal[i]));
        let (zero, flat) = (simd.splat_f64s(0.0), simd.splat_f64s(self.flat));
        let (mut best, mut steepest) = (zero, zero);
        along(
            simd,
            row,
            n,
            #[inline(always)]
            |k, h_ij| {
                let slope = simd.max_f64s(simd.sub_f64s(simd.sub_f64s(g[k], g_i), bars[k]), zero);
                let sum = simd.add_f64s(h_ii, if self.is_even { h_ii } else { diagonal[k] });
                let curvature =
                    simd.max_f64s(simd.mul_add_e_f64s(simd.splat_f64s(-2.0), h_ij, sum), flat);
                let inverse =
                    simd.sub_u64s(simd.splat_u64s(RECIPROCAL), simd.transmute_u64s_f64s(curvature));
                let gain =
                    simd.mul_f64s(simd.mul_f64s(slope, simd.transmute_f64s_u64s(inverse)), slope);
                best = simd.max_f64s(best, tags.put_on(gain));
                steepest = simd.max_f64s(steepest, slope);
            },
        );
        let best = simd.reduce_max_f64s(best);
        (best >= f64::MIN_POSITIVE && simd.reduce_max_f64s(steepest) > self.tolerance)
            .then_some(index(best))
    }

    /// Raises xᵢ and lowers xⱼ by the best step that their bounds allow.
    #[inline(always)]
    fn exchange(&mut self, i: usize, j: usize, h_ij: f64) -> f64 {
        let Level { problem, x, .. } = &mut *self.part;
        let curvature = (self.diagonal[i] + self.diagonal[j] - 2.0 * h_ij).max(self.flat);
        let (upper, lower) = (problem.upper[i], problem.lower[j]);
        let (above, below) = (upper - x[i], x[j] - lower);
        let step = ((self.gradient[j] - self.gradient[i]) / curvature).min(above).min(below);
        // Two rooms that differ by rounding are both used up, or one variable would stay free.
        let dust = 4.0 * f64::EPSILON * x[i].abs().max(x[j].abs()).max(step);
        x[i] = if above - step <= dust { upper } else { x[i] + step };
        x[j] = if below - step <= dust { lower } else { x[j] - step };
        self.mark(i);
        self.mark(j);
        (self.run.steps, self.run.distance) = (self.run.steps + 1, self.run.distance + 2.0 * step);
        step
    }

    /// g += step · row.
    #[inline(always)]
    fn add<S: Simd>(&mut self, simd: S, step: f64, row: &[f64]) {
        let g = S::as_mut_simd_f64s(&mut self.gradient).0;
        along(
            simd,
            row,
            g.len(),
            #[inline(always)]
            |k, h| {
                g[k] = simd.mul_add_e_f64s(simd.splat_f64s(step), h, g[k]);
            },
        );
    }

    /// g −= step · row, and in the same pass the member of `group` keenest to rise.
    #[inline(always)]
    fn subtract_and_choose<S: Simd>(
        &mut self,
        simd: S,
        step: f64,
        row: &[f64],
        group: usize,
    ) -> Option<usize> {
        let bars = vectors::<S>(&self.no_rise[self.span(group)]);
        let n = bars.len();
        let (g, mut tags) = (&mut S::as_mut_simd_f64s(&mut self.gradient).0[..n], Tags::new(simd));
        let mut least = simd.splat_f64s(BARRED);
        along(
            simd,
            row,
            n,
            #[inline(always)]
            |k, h| {
                g[k] = simd.mul_add_e_f64s(simd.splat_f64s(-step), h, g[k]);
                least = simd.min_f64s(least, tags.put_on(simd.add_f64s(g[k], bars[k])));
            },
        );
        winner(simd.reduce_min_f64s(least))
    }
}

/// Visits the `count` vectors of a row, as if it were padded.
#[inline(always)]
fn along<S: Simd>(simd: S, row: &[f64], count: usize, mut visit: impl FnMut(usize, S::f64s)) {
    let (body, tail) = S::as_simd_f64s(row);
    let whole = body.len().min(count);
    for (k, &values) in body[..whole].iter().enumerate() {
        visit(k, values);
    }
    let mut last = simd.splat_f64s(0.0);
    for (k, lane) in simd::lanes::<S>(&mut last).iter_mut().enumerate() {
        *lane = tail.get(k).copied().unwrap_or(0.0);
    }
    for k in whole..count {
        visit(k, last);
    }
}

#[inline(always)]
fn vectors<S: Simd>(padded: &[f64]) -> &[S::f64s] {
    S::as_simd_f64s(padded).0
}

/// The indices of one vector after another. They are counted, since memory bounds these loops.
struct Tags<S: Simd>(S, S::u64s);

impl<S: Simd> Tags<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        const FIRST: [u64; PAD] = [0, 1, 2, 3, 4, 5, 6, 7];
        Self(simd, S::as_simd_u64s(&FIRST).0[0])
    }

    #[inline(always)]
    fn put_on(&mut self, score: S::f64s) -> S::f64s {
        let Self(simd, tags) = *self;
        self.1 = simd.add_u64s(tags, simd.splat_u64s(S::F64_LANES as u64));
        let bare = simd.and_f64s(score, simd.splat_f64s(f64::from_bits(!TAG)));
        simd.or_f64s(bare, simd.transmute_f64s_u64s(tags))
    }
}

#[inline(always)]
fn index(score: f64) -> usize {
    (score.to_bits() & TAG) as usize
}

/// The index in a winning score, unless that score was barred.
#[inline(always)]
fn winner(score: f64) -> Option<usize> {
    (score.abs() < BARRED / 2.0).then_some(index(score))
}
