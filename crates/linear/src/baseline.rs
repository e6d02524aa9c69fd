//! The best model with no coefficients, against which a fit's gain is measured.

use dualfit_opt_core::descent::{ANYWHERE, root};
use std::ops::Range;

use dualfit_matrix::{elementary, vector};
use dualfit_opt_core::weighted_quantile;
use itertools::izip;

use crate::design::cached;
use crate::evaluation::add_arrays;
use crate::loss::Expansion;
use crate::{Kinked, Point, Problem};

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
        cached(&self.baseline, || match self.kinked {
            _ if self.is_squares() => self.mean(),
            _ if !self.design.intercept => self.constant(vec![0.0; self.outputs]).0,
            Some(loss) if loss.softness == 0.0 => {
                self.constant(vec![self.best_intercept(loss, &[]).unwrap_or(0.0)]).0
            }
            _ if self.outputs == 1 => self.level(),
            _ => {
                let mut scores = vec![0.0; self.outputs];
                izip!(&*self.y, &self.design.weights).for_each(|(&y, s)| scores[y as usize] += s);
                scores.iter_mut().for_each(|mass| *mass = elementary::ln(*mass));
                let mean = vector::sum(&scores) / self.outputs as f64;
                self.constant(scores.iter().map(|score| score - mean).collect()).0
            }
        })
    }

    fn average(&self, values: &[f64]) -> f64 {
        vector::dot(&self.design.weights[..values.len()], values) / self.design.total
    }

    /// The baseline of squares. A constant target is its own mean, to the last bit.
    fn mean(&self) -> Baseline {
        let (total, has_mean) = (self.design.total, self.design.intercept);
        let mean = if has_mean { self.average(&self.y) } else { 0.0 };
        let [sum, squares] = self.weighted_sums([&self.y], |[y]| [y - mean, (y - mean).powi(2)]);
        let rest = if has_mean { sum / total } else { 0.0 };
        let loss = 0.5 * (squares - rest * sum).max(0.0);
        let scale = loss + 0.5 * f64::EPSILON * total * mean * mean;
        Baseline { intercepts: vec![mean + rest], loss, scale }
    }

    /// The constant at which a smooth loss is level.
    fn level(&self) -> Baseline {
        let mut last = None;
        let guess = self.domain.link(self.average(&self.y)) + self.average(&self.origins);
        let reach = if self.kinked.is_some() { vector::norm_max(&self.y) } else { 1.0 };
        let slope = |b: f64| {
            let (at, g, h) = self.constant(vec![b]);
            (if g * g <= SETTLED * h * last.insert(at).loss { 0.0 } else { g }, h)
        };
        root(slope, (guess, reach), ANYWHERE);
        last.expect("a search has a first trial")
    }

    /// A constant model, with the sums of its slopes and curvatures.
    fn constant(&self, intercepts: Vec<f64>) -> (Baseline, f64, f64) {
        let (rounding, point) = (f64::EPSILON * intercepts[0].powi(2), Point::from(intercepts));
        let visit = |rows: Range<usize>, (at, scales): &mut (Expansion, _), _: &mut [f64]| {
            self.expand_constant(rows.clone(), &point, scales, at);
            let weights = &self.design.weights[rows.clone()];
            for (i, scale, value, h) in izip!(rows, &mut *scales, &at.values, &at.curvatures) {
                *scale = if self.recession(i, 0) == 0.0 { value + rounding * h } else { 0.0 };
            }
            let sum = |values: &Vec<f64>| vector::dot(weights, &values[..weights.len()]);
            [&at.values, &at.slopes, &at.curvatures, scales].map(sum)
        };
        let [loss, slope, curvature, scale] = self.over_chunks(&mut [], add_arrays, visit);
        (Baseline { intercepts: point.values, loss, scale }, slope, curvature)
    }

    /// The scores of a constant model on some rows, and the expansion there.
    pub(crate) fn expand_constant(
        &self,
        rows: Range<usize>,
        intercepts: &Point,
        scores: &mut Vec<f64>,
        at: &mut Expansion,
    ) {
        scores.clear();
        scores.resize(rows.len() * self.outputs, 0.0);
        self.add_intercepts(rows.clone(), intercepts, scores);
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
        for (i, &y, s) in izip!(0.., &*self.y, &self.design.weights) {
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
