//! The best model with no coefficients, against which a fit's gain is measured.

use std::ops::Range;

use dualfit_matrix::vector;
use dualfit_opt_core::weighted_quantile;

use crate::design::cached;
use crate::loss::Expansion;
use crate::root::{ANYWHERE, root};
use crate::{Kinked, Problem};

/// Sums of weights that agree to this share are equal but for rounding.
const TIE: f64 = 1e-13;
/// The search for an intercept ends once a step would gain less than this share of the loss.
const SETTLED: f64 = 1e-28;

#[derive(Debug, Clone)]
pub(crate) struct Baseline {
    pub intercepts: Vec<f64>,
    pub loss: f64,
    /// The size of the losses that can be brought to 0, for the floor under a relative gap. An
    /// intercept counts by its rounding, which nothing can undo.
    pub scale: f64,
}

impl Problem<'_> {
    pub(crate) fn baseline(&self) -> &Baseline {
        cached(&self.baseline, || {
            let (design, k) = (self.design, self.outputs);
            if self.is_squares() {
                return self.mean();
            }
            let mut sums = None;
            let intercepts = match (self.loss.scalar(), self.kinked) {
                _ if !design.intercept => vec![0.0; k],
                (_, Some(kinked)) if kinked.softness == 0.0 => {
                    vec![self.best_intercept(kinked, &[]).unwrap_or(0.0)]
                }
                (Some(loss), _) => {
                    let mean = |values: &[f64]| vector::dot(&design.weights, values) / design.total;
                    let start = match self.kinked {
                        Some(_) => (mean(&self.y), vector::norm_max(&self.y)),
                        None => (
                            loss.link(mean(&self.y)) - self.offsets.as_deref().map_or(0.0, mean),
                            1.0,
                        ),
                    };
                    let last = std::cell::Cell::new([0.0; 4]);
                    let slope = |b: f64| {
                        last.set(self.constant(&[b]));
                        (last.get()[1], last.get()[2])
                    };
                    let b =
                        root(slope, start, ANYWHERE, |g, h| g * g <= SETTLED * h * last.get()[0]);
                    sums = Some(last.get());
                    vec![b]
                }
                (None, _) => {
                    let mut masses = vec![0.0; k];
                    self.y.iter().zip(&design.weights).for_each(|(&y, s)| masses[y as usize] += s);
                    let scores = Vec::from_iter(
                        masses.iter().map(|&mass| dualfit_matrix::elementary::ln(mass)),
                    );
                    scores.iter().map(|score| score - vector::sum(&scores) / k as f64).collect()
                }
            };
            let [loss, _, _, scale] = sums.unwrap_or_else(|| self.constant(&intercepts));
            Baseline { intercepts, loss, scale }
        })
    }

    /// The point of the baseline.
    pub(crate) fn baseline_point(&self) -> Vec<f64> {
        let mut point = self.baseline().intercepts.clone();
        point.resize(self.design.variables(self.outputs), 0.0);
        point
    }

    /// The baseline of squares. A constant target is its own mean, to the last bit.
    fn mean(&self) -> Baseline {
        let (design, mut mean) = (self.design, 0.0);
        let about = |origin: f64| {
            let (mut sums, mut moved) = ([0.0; 2], [[0.0; 256]; 2]);
            for (y, s) in self.y.chunks(256).zip(design.weights.chunks(256)) {
                let [apart, weighted] = moved.each_mut().map(|values| &mut values[..y.len()]);
                apart.iter_mut().zip(y).for_each(|(apart, y)| *apart = y - origin);
                weighted
                    .iter_mut()
                    .zip(&*apart)
                    .zip(s)
                    .for_each(|((to, apart), s)| *to = s * apart);
                sums = [sums[0] + vector::sum(weighted), sums[1] + vector::dot(weighted, apart)];
            }
            sums
        };
        if design.intercept {
            mean = vector::dot(&design.weights, &self.y) / design.total;
        }
        let [sum, squares] = about(mean);
        let rest = if design.intercept { sum / design.total } else { 0.0 };
        let loss = 0.5 * (squares - rest * sum).max(0.0);
        let scale = loss + 0.5 * f64::EPSILON * design.total * mean * mean;
        Baseline { intercepts: vec![mean + rest], loss, scale }
    }

    /// The weighted sums of the losses, slopes, curvatures and [scales](Baseline::scale) of a
    /// constant model.
    fn constant(&self, intercepts: &[f64]) -> [f64; 4] {
        let visit = |rows: Range<usize>,
                     (at, scores): &mut (Expansion, Vec<f64>),
                     _: &mut [f64]| {
            self.expand_constant(rows.clone(), intercepts, scores, at);
            let weights = &self.design.weights[rows.clone()];
            let weighted = |values: &[f64]| vector::dot(weights, &values[..weights.len()]);
            for (place, i) in rows.enumerate() {
                let rounding = f64::EPSILON * at.curvatures[place] * intercepts[0] * intercepts[0];
                scores[place] =
                    if self.recession(i, 0) == 0.0 { at.values[place] + rounding } else { 0.0 };
            }
            [weighted(&at.values), weighted(&at.slopes), weighted(&at.curvatures), weighted(scores)]
        };
        self.over_chunks(&mut [], visit, |a, b| std::array::from_fn(|k| a[k] + b[k]))
    }

    /// The scores of a constant model on some rows, and the expansion there.
    pub(crate) fn expand_constant(
        &self,
        rows: Range<usize>,
        intercepts: &[f64],
        scores: &mut Vec<f64>,
        at: &mut Expansion,
    ) {
        scores.clear();
        scores.resize(rows.len() * self.outputs, 0.0);
        self.add_intercepts(rows.clone(), (intercepts, &[]), scores);
        self.loss.expand(&self.y[rows], scores, at);
    }

    /// The midpoint of the best intercepts for a piecewise linear loss, given the rows' `products`
    /// with the coefficients unless those are 0.
    ///
    /// Far to the left the loss falls with the sum of the rows' upper slopes, and each kink takes
    /// its share from that.
    pub(crate) fn best_intercept(&self, loss: Kinked, products: &[f64]) -> Option<f64> {
        if loss.softness > 0.0 || loss.is_hard() {
            return None;
        }
        let (mut kinks, mut slope) = (Vec::with_capacity(self.y.len()), 0.0);
        for (i, (&y, s)) in self.y.iter().zip(&self.design.weights).enumerate() {
            let (at, (lower, upper)) = (y - products.get(i).unwrap_or(&0.0), loss.interval(y));
            slope += s * upper;
            match loss.epsilon {
                0.0 => kinks.push((at, s * (upper - lower))),
                epsilon => kinks.extend([(at - epsilon, s * upper), (at + epsilon, -s * lower)]),
            }
        }
        let left = weighted_quantile(&mut kinks, slope * (1.0 - TIE));
        Some(left.midpoint(weighted_quantile(&mut kinks, slope * (1.0 + TIE))))
    }
}
