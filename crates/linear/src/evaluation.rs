//! The losses at a point, and their derivatives.

use std::ops::Range;

use dualfit_matrix::compensated::Sum;
use dualfit_matrix::{sum_parts_into, vector, zeroed};

use crate::Problem;

use crate::loss::Expansion;
use crate::system::Hessian;

/// Scores that are expanded together, few enough to stay in the first level of cache.
const CHUNK: usize = 512;
/// Work on fewer scores than this stays on one thread.
const TASK: usize = 1 << 13;
const PARTS: usize = 16;
/// A curvature or a probability below this would leave subnormal products, which processors
/// multiply very slowly.
const LEAST: f64 = 1e-120;

/// Σ sᵢℓᵢ at a point.
#[derive(Clone, Default)]
pub(crate) struct Evaluation {
    pub point: Vec<f64>,
    /// The intercepts' digits beyond `f64`.
    pub rest: Vec<f64>,
    pub loss: f64,
    /// Empty where the dual point is not made from the slopes.
    pub gradient: Vec<f64>,
    /// Empty if the rest came from a Gram matrix.
    pub scores: Vec<f64>,
    /// Whether the products are in doubled precision.
    pub is_precise: bool,
}

impl<'a> Problem<'a> {
    /// Turns some rows' products with the coefficients into their scores. An intercept meets the
    /// target first, since it cancels the targets' offset exactly.
    pub(crate) fn add_intercepts(
        &self,
        rows: Range<usize>,
        (b, rest): (&[f64], &[f64]),
        z: &mut [f64],
    ) {
        let (k, low) = (self.outputs, |output: usize| rest.get(output).copied().unwrap_or(0.0));
        let (only, least) = (b[0], low(0));
        match &self.offsets {
            _ if self.kinked.is_some() => {
                z.iter_mut().zip(&self.y[rows]).for_each(|(z, y)| *z += (only - y) + least)
            }
            Some(offsets) => {
                z.iter_mut().zip(&offsets[rows]).for_each(|(z, offset)| *z += only + offset)
            }
            None if k == 1 => z.iter_mut().for_each(|z| *z += only),
            None => z.chunks_mut(k).for_each(|z| z.iter_mut().zip(b).for_each(|(z, b)| *z += b)),
        }
    }

    /// Multiplies the values of some rows by their weights.
    fn weigh(&self, rows: Range<usize>, from: &[f64], to: &mut [f64]) {
        let (k, weights) = (self.outputs, &self.design.weights[rows]);
        if k == 1 {
            return to.iter_mut().zip(from).zip(weights).for_each(|((to, from), s)| *to = s * from);
        }
        for ((to, from), s) in to.chunks_mut(k).zip(from.chunks(k)).zip(weights) {
            to.iter_mut().zip(from).for_each(|(to, from)| *to = s * from);
        }
    }

    /// Reads the data once.
    pub(crate) fn evaluate(&self, point: Vec<f64>, rest: Vec<f64>) -> Evaluation {
        let (design, (w, k)) = (self.design, self.design.coefficients(&point));
        let part = |own: Range<usize>, scores: &mut [f64]| {
            let (mut loss, mut at) = (Sum::default(), Expansion::default());
            let gradient = design.pass(own.clone(), (w, k), true, |rows, z| {
                self.add_intercepts(rows.clone(), (&point, &rest), z);
                scores[(rows.start - own.start) * k..][..z.len()].copy_from_slice(z);
                self.loss.expand(&self.y[rows.clone()], z, &mut at);
                loss.add(vector::dot(&at.values, &design.weights[rows.clone()]));
                self.weigh(rows, &at.slopes, z);
            });
            (loss.value(), gradient)
        };
        let mut scores = zeroed(self.y.len() * k);
        let (loss, gradient) =
            design.over_rows(k, &mut scores, part, |a, b| (a.0 + b.0, vector::plus(a.1, b.1)));
        Evaluation { point, rest, loss, gradient, scores, is_precise: false }
    }

    /// The same in doubled precision.
    pub(crate) fn evaluate_precisely(&self, point: Vec<f64>, rest: Vec<f64>) -> Evaluation {
        let mut at = self.score_precisely(point, rest);
        let (mut slopes, k) = (self.slopes(&at.scores), self.outputs);
        at.gradient = self.design.precise_pull_back(&slopes);
        // Two losses need their slopes' next digits too.
        if self.is_squares() {
            let lost = self.precise_scores(&at.point, &at.rest, &at.scores);
            for (((slope, s), score), lost) in
                slopes.iter_mut().zip(&self.design.weights).zip(&at.scores).zip(lost)
            {
                *slope = s.mul_add(*score, -*slope) + s * lost;
            }
        } else if k > 1 {
            // A dual point's probabilities sum to 1, so each row's slopes have to sum to exactly 0.
            for (row, &y) in slopes.chunks_mut(k).zip(&*self.y) {
                let excess = dualfit_matrix::compensated::sum(row.iter().copied());
                row.fill(0.0);
                row[y as usize] = -excess;
            }
        } else {
            return at;
        }
        Evaluation { gradient: vector::plus(at.gradient, self.design.pull_back(&slopes)), ..at }
    }

    /// The scores in doubled precision, `less` some others if there are any.
    fn precise_scores(&self, point: &[f64], rest: &[f64], less: &[f64]) -> Vec<f64> {
        let entry = |values: &[f64], place: usize| values.get(place).copied().unwrap_or(0.0);
        self.design.precise_scores(point, |i, output| {
            let offset = if self.kinked.is_some() {
                -self.y[i]
            } else {
                self.offsets.as_ref().map_or(0.0, |o| o[i])
            };
            let mut sum = Sum { high: offset, low: entry(rest, output) };
            sum.add(-entry(less, i));
            sum
        })
    }

    /// The scores and the loss in doubled precision, without the gradient.
    pub(crate) fn score_precisely(&self, point: Vec<f64>, rest: Vec<f64>) -> Evaluation {
        let scores = self.precise_scores(&point, &rest, &[]);
        Evaluation { is_precise: true, ..self.scored(point, rest, scores) }
    }

    /// The loss at a point whose scores are known, without the gradient.
    pub(crate) fn scored(&self, point: Vec<f64>, rest: Vec<f64>, scores: Vec<f64>) -> Evaluation {
        let weighted = |rows: Range<usize>, at: &Expansion, _: &mut [f64]| {
            vector::dot(&at.values, &self.design.weights[rows])
        };
        let loss = self.expanded(&scores, &mut [], weighted, |a, b| a + b);
        Evaluation { point, rest, loss, scores, ..Evaluation::default() }
    }

    /// Sums what `visit` makes of each chunk of rows, with its share of `out` and a work space.
    pub(crate) fn over_chunks<T: Send, S: Default>(
        &self,
        out: &mut [f64],
        visit: impl Fn(Range<usize>, &mut S, &mut [f64]) -> T + Sync,
        add: impl Fn(T, T) -> T + Sync,
    ) -> T {
        let (n, height) = (self.y.len(), CHUNK.div_ceil(self.outputs));
        let part = |own: Range<usize>, out: &mut [f64]| {
            let (mut space, width) = (S::default(), out.len() / own.len());
            let mut chunk = |first: usize| {
                let rows = first..own.end.min(first + height);
                visit(
                    rows.clone(),
                    &mut space,
                    &mut out[(first - own.start) * width..][..rows.len() * width],
                )
            };
            let first = chunk(own.start);
            own.clone().step_by(height).skip(1).map(chunk).fold(first, &add)
        };
        sum_parts_into(0..n, (n * self.outputs / TASK).min(PARTS), out, &part, &add)
    }

    /// The same, with the expansion of the losses at some scores.
    fn expanded<T: Send>(
        &self,
        scores: &[f64],
        out: &mut [f64],
        visit: impl Fn(Range<usize>, &Expansion, &mut [f64]) -> T + Sync,
        add: impl Fn(T, T) -> T + Sync,
    ) -> T {
        let expand = |rows: Range<usize>, at: &mut Expansion, out: &mut [f64]| {
            self.loss.expand(
                &self.y[rows.clone()],
                &scores[rows.start * self.outputs..rows.end * self.outputs],
                at,
            );
            visit(rows, at, out)
        };
        self.over_chunks(out, expand, add)
    }

    /// A value for each score, which `write` makes of the expansion there.
    fn each_score(
        &self,
        scores: &[f64],
        write: impl Fn(Range<usize>, &Expansion, &mut [f64]) + Sync,
    ) -> Vec<f64> {
        let mut all = zeroed(scores.len());
        self.expanded(scores, &mut all, write, |(), ()| ());
        all
    }

    /// sᵢℓ′ for each score.
    pub(crate) fn slopes(&self, scores: &[f64]) -> Vec<f64> {
        self.each_score(scores, |rows, at, out| self.weigh(rows, &at.slopes, out))
    }

    pub(crate) fn hessian(&self, scores: &[f64]) -> Hessian<'a> {
        if self.is_squares() {
            return Hessian::new(self.design, &self.design.weights[..]);
        }
        let (k, flush) = (self.outputs, |value: f64| if value < LEAST { 0.0 } else { value });
        let curvatures = self.each_score(scores, |rows, at, out| {
            self.weigh(rows, &Vec::from_iter(at.curvatures.iter().map(|&h| flush(h))), out);
        });
        let probabilities = |rows: Range<usize>, at: &Expansion, out: &mut [f64]| {
            out.iter_mut().zip(&at.slopes).for_each(|(p, &slope)| *p = flush(slope));
            for (place, own) in rows.enumerate().map(|(place, i)| (place * k, self.y[i] as usize)) {
                // h = p(1 − p) keeps the digits of a small p, which 1 + slope has lost.
                let (slope, h) = (at.slopes[place + own], at.curvatures[place + own]);
                out[place + own] = if slope < -0.5 { flush(-h / slope) } else { 1.0 + slope };
            }
        };
        let probabilities = if k > 1 { self.each_score(scores, probabilities) } else { Vec::new() };
        Hessian { outputs: k, probabilities, ..Hessian::new(self.design, curvatures) }
    }

    /// The curvatures of a sample of the rows, by which to tell whether a Hessian is still good.
    pub(crate) fn sample_curvatures(&self, scores: &[f64]) -> Vec<f64> {
        const SAMPLE: usize = 4096;
        if self.is_squares() {
            return Vec::new();
        }
        let (k, mut at) = (self.outputs, Expansion::default());
        let rows = (0..self.y.len()).step_by(scores.len() / SAMPLE + 1);
        let scores = Vec::from_iter(rows.clone().flat_map(|i| &scores[i * k..][..k]).copied());
        self.loss.expand(&Vec::from_iter(rows.clone().map(|i| self.y[i])), &scores, &mut at);
        let weights = rows.flat_map(|i| std::iter::repeat_n(self.design.weights[i], k));
        weights.zip(at.curvatures).map(|(s, h)| s * h).collect()
    }
}

/// Whether sampled curvatures have changed by more than a `share` of their sum.
pub(crate) fn has_drifted(then: &[f64], now: &[f64], share: f64) -> bool {
    then.iter().zip(now).map(|(then, now)| (then - now).abs()).sum::<f64>()
        > share * vector::sum(now)
}
