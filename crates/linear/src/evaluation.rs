//! The losses at a point, and their derivatives.

use std::borrow::Cow;
use std::ops::Range;

use dualfit_matrix::compensated::{self, Sum};
use dualfit_matrix::{sum_parts_into, vector, vectorised, zeroed};
use itertools::{Itertools, izip};

use crate::design::Back;
use crate::loss::Expansion;
use crate::{Point, Problem};

/// Scores that are expanded together, few enough to stay in the first level of cache.
const CHUNK: usize = 512;
/// Work on fewer scores than this stays on one thread.
const TASK: usize = 1 << 13;
const PARTS: usize = 16;

/// Σ sᵢℓᵢ at a point.
#[derive(Clone, Default)]
pub(crate) struct Evaluation {
    pub point: Point,
    pub loss: f64,
    /// Empty where the dual point is not made from the slopes.
    pub gradient: Vec<f64>,
    /// Empty if the rest came from a Gram matrix or a cluster.
    pub scores: Vec<f64>,
    /// What a cluster gives in their place: [a sample](Problem::sample_curvatures) of the curvatures.
    pub sample: Option<Vec<f64>>,
    /// Whether the products are in doubled precision.
    pub is_precise: bool,
}

impl Evaluation {
    /// Whether it was made from the rows.
    pub fn is_of_rows(&self) -> bool {
        !self.scores.is_empty() || self.sample.is_some()
    }
}

impl Problem<'_> {
    /// Turns some rows' products with the coefficients into their scores. An intercept meets the
    /// target first, since it cancels the targets' offset exactly.
    pub(crate) fn add_intercepts(&self, rows: Range<usize>, point: &Point, z: &mut [f64]) {
        let (k, Sum { high, low }) = (self.outputs, point.intercept(0));
        match self.origins.get(rows.start * k..rows.end * k) {
            Some(origins) if k == 1 => izip!(z, origins).for_each(|(z, y)| *z += (high - y) + low),
            Some(origins) => {
                let intercepts = (0..k).map(|output| point.intercept(output)).collect_vec();
                for (z, origins) in izip!(z.chunks_mut(k), origins.chunks(k)) {
                    izip!(z, origins, &intercepts).for_each(|(z, y, b)| *z += (b.high - y) + b.low);
                }
            }
            None if k == 1 => z.iter_mut().for_each(|z| *z += high),
            None => z.chunks_mut(k).for_each(|z| izip!(z, &**point).for_each(|(z, b)| *z += b)),
        }
    }

    /// Multiplies the values of some rows by their weights.
    pub(crate) fn weigh(&self, rows: Range<usize>, from: &[f64], to: &mut [f64]) {
        to.copy_from_slice(from);
        scale_rows(&self.design.weights[rows], to);
    }

    /// The weight of each score's row.
    pub(crate) fn weights_of_scores(&self) -> Cow<'_, [f64]> {
        let weights = &self.design.weights[..];
        if self.outputs == 1 {
            weights.into()
        } else {
            interleaved(&vec![weights; self.outputs]).into()
        }
    }

    /// Reads the data once.
    pub(crate) fn evaluate(&self, point: Point) -> Evaluation {
        if let Some(remote) = &self.design.remote {
            return remote.evaluate(point, false);
        }
        let (design, mut scores) = (&self.design, zeroed(self.y.len() * self.outputs));
        let w = design.coefficients(&point);
        let (loss, gradient) = design.tally(w, Back::Products, &mut scores, |rows, z, out, at| {
            self.add_intercepts(rows.clone(), &point, z);
            out.copy_from_slice(z);
            self.loss.expand(&self.y[rows.clone()], z, at);
            self.weigh(rows.clone(), &at.slopes, z);
            vector::dot(&at.values, &design.weights[rows])
        });
        Evaluation { point, loss, gradient, scores, ..Evaluation::default() }
    }

    /// The scores alone, as that finds them.
    pub(crate) fn score(&self, point: Point) -> Evaluation {
        let mut scores = self.design.products(&point);
        self.add_intercepts(0..self.y.len(), &point, &mut scores);
        Evaluation { point, scores, ..Evaluation::default() }
    }

    /// An evaluation in doubled precision.
    pub(crate) fn evaluate_precisely(&self, point: Point) -> Evaluation {
        if let Some(remote) = &self.design.remote {
            return remote.evaluate(point, true);
        }
        let at = self.score_precisely(point);
        let gradient = self.precise_gradient(&at).into_iter().map(Sum::value).collect();
        Evaluation { gradient, ..at }
    }

    /// The gradient at some precise scores, before it is rounded.
    pub(crate) fn precise_gradient(&self, at: &Evaluation) -> Vec<Sum> {
        let (design, mut slopes) = (&self.design, self.slopes(&at.scores));
        let mut gradient = design.precise_sums(&slopes);
        // Two losses need their slopes' next digits too.
        if self.is_squares() {
            let lost = self.precise_scores(&at.point, &at.scores);
            let weights = self.weights_of_scores();
            for (slope, s, score, lost) in izip!(&mut slopes, &*weights, &at.scores, lost) {
                *slope = s.mul_add(*score, -*slope) + s * lost;
            }
        } else if self.is_softmax() {
            // A dual point's probabilities sum to 1, so each row's slopes have to sum to exactly 0.
            for (row, &y) in slopes.chunks_mut(self.outputs).zip(&*self.y) {
                let excess = compensated::sum(row.iter().copied());
                row.fill(0.0);
                row[y as usize] = -excess;
            }
        } else {
            return gradient;
        }
        izip!(&mut gradient, design.pull_back(&slopes)).for_each(|(sum, rest)| sum.add(rest));
        gradient
    }

    /// The scores in doubled precision, `less` some others if there are any.
    fn precise_scores(&self, point: &Point, less: &[f64]) -> Vec<f64> {
        self.design.precise_products(point, |i, output| {
            let mut sum = point.intercept(output);
            let e = i * self.outputs + output;
            self.origins.get(e).into_iter().chain(less.get(e)).for_each(|value| sum.add(-value));
            sum
        })
    }

    /// The scores and the loss in doubled precision, without the gradient.
    pub(crate) fn score_precisely(&self, point: Point) -> Evaluation {
        let scores = self.precise_scores(&point, &[]);
        Evaluation { is_precise: true, ..self.scored(point, scores) }
    }

    /// The loss at a point whose scores are known, without the gradient.
    pub(crate) fn scored(&self, point: Point, scores: Vec<f64>) -> Evaluation {
        let loss = self.over_chunks(
            &mut [],
            |a, b| a + b,
            |rows, at, _| {
                self.expand(rows.clone(), &scores, at);
                vector::dot(&at.values, &self.design.weights[rows])
            },
        );
        Evaluation { point, loss, scores, ..Evaluation::default() }
    }

    /// Expands the losses of some rows, given the scores of all.
    pub(crate) fn expand(&self, rows: Range<usize>, scores: &[f64], at: &mut Expansion) {
        let own = &scores[rows.start * self.outputs..rows.end * self.outputs];
        self.loss.expand(&self.y[rows], own, at);
    }

    /// Sums what `visit` makes of each chunk of rows, with a work space and its share of `out`.
    pub(crate) fn over_chunks<T: Send, S: Default>(
        &self,
        out: &mut [f64],
        add: impl Fn(T, T) -> T + Sync,
        visit: impl Fn(Range<usize>, &mut S, &mut [f64]) -> T + Sync,
    ) -> T {
        let (n, height) = (self.y.len(), CHUNK.div_ceil(self.outputs));
        let part = |own: Range<usize>, out: &mut [f64]| {
            let (mut space, width) = (S::default(), out.len() / own.len());
            let mut chunk = |first: usize| {
                let rows = first..own.end.min(first + height);
                let out = &mut out[(first - own.start) * width..][..rows.len() * width];
                visit(rows, &mut space, out)
            };
            let first = chunk(own.start);
            own.clone().step_by(height).skip(1).map(chunk).fold(first, &add)
        };
        sum_parts_into(0..n, (n * self.outputs / TASK).min(PARTS), out, &part, &add)
    }

    /// The weighted sums of some `terms` of each row's entries in some `columns`.
    pub(crate) fn weighted_sums<const M: usize, const N: usize>(
        &self,
        columns: [&[f64]; M],
        terms: impl Fn([f64; M]) -> [f64; N] + Sync,
    ) -> [f64; N] {
        self.over_chunks(&mut [], add_arrays, |rows, (): &mut (), _| {
            vectorised!({
                let (mut all, count) = ([[0.0; CHUNK]; N], rows.len().min(CHUNK));
                let columns: [_; M] = std::array::from_fn(|m| &columns[m][rows.start..][..count]);
                for place in 0..count {
                    let found = terms(std::array::from_fn(|m| columns[m][place]));
                    (0..N).for_each(|n| all[n][place] = found[n]);
                }
                let weights = &self.design.weights[rows];
                all.each_ref().map(|own| vector::dot(&own[..count], weights))
            })
        })
    }

    /// A value for each score, which `write` makes of the expansion there.
    pub(crate) fn each_score(
        &self,
        scores: &[f64],
        write: impl Fn(Range<usize>, &Expansion, &mut [f64]) + Sync,
    ) -> Vec<f64> {
        if scores.is_empty() {
            return Vec::new();
        }
        let mut all = zeroed(scores.len());
        let visit = |rows: Range<usize>, at: &mut Expansion, out: &mut [f64]| {
            self.expand(rows.clone(), scores, at);
            write(rows, at, out);
        };
        self.over_chunks(&mut all, |(), ()| (), visit);
        all
    }

    /// sᵢℓ′ for each score.
    pub(crate) fn slopes(&self, scores: &[f64]) -> Vec<f64> {
        self.each_score(scores, |rows, at, out| self.weigh(rows, &at.slopes, out))
    }

    /// The curvatures of a sample of the rows, by which to tell whether a Hessian is still good.
    pub(crate) fn sample_curvatures(&self, at: &Evaluation) -> Vec<f64> {
        at.sample.clone().unwrap_or_else(|| self.share_of_sample(&at.scores, self.y.len()))
    }

    /// The part of that which these rows have, among so many in `all`.
    pub(crate) fn share_of_sample(&self, scores: &[f64], all: usize) -> Vec<f64> {
        const SAMPLE: usize = 4096;
        let (k, mut at) = (self.outputs, Expansion::default());
        let count = if self.is_squares() { 0 } else { self.y.len() };
        let rows = (0..count).step_by(all * k / SAMPLE + 1).collect_vec();
        let scores = rows.iter().flat_map(|i| &scores[i * k..][..k]).copied().collect_vec();
        self.loss.expand(&vector::gather(&self.y, &rows), &scores, &mut at);
        scale_rows(&vector::gather(&self.design.weights, &rows), &mut at.curvatures);
        at.curvatures
    }
}

/// Multiplies each row of `values` by its factor.
pub(crate) fn scale_rows(factors: &[f64], values: &mut [f64]) {
    if factors.len() == values.len() {
        return izip!(values, factors).for_each(|(value, factor)| *value *= factor);
    }
    for (row, factor) in values.chunks_mut(values.len() / factors.len()).zip(factors) {
        row.iter_mut().for_each(|value| *value *= factor);
    }
}

/// The values of some columns of one length, row after row.
pub(crate) fn interleaved(columns: &[impl AsRef<[f64]>]) -> Vec<f64> {
    let mut all = Vec::with_capacity(columns.len() * columns[0].as_ref().len());
    (0..columns[0].as_ref().len()).for_each(|i| all.extend(columns.iter().map(|x| x.as_ref()[i])));
    all
}

pub(crate) fn add_arrays<const N: usize>(a: [f64; N], b: [f64; N]) -> [f64; N] {
    std::array::from_fn(|n| a[n] + b[n])
}

/// Whether sampled curvatures have changed by more than a `share` of their sum.
pub(crate) fn has_drifted(then: &[f64], now: &[f64], share: f64) -> bool {
    vector::norm_one(&vector::minus(then, now)) > share * vector::sum(now)
}
