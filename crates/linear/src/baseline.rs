//! The best model with no coefficients, against which a fit's gain is measured.

use dualfit_opt_core::descent::{ANYWHERE, root};
use std::ops::Range;

use dualfit_matrix::{elementary, vector};
use dualfit_opt_core::weighted_quantile;
use itertools::izip;

use crate::cluster::Task;
use crate::design::cached;
use crate::evaluation::add_arrays;
use crate::loss::Expansion;
use crate::{Kinked, Point, Problem};

/// Sums of weights that agree to this share are equal but for rounding.
const TIE: f64 = 1e-13;
/// The search for an intercept ends once a step would gain less than this share of the loss.
const SETTLED: f64 = 1e-28;

#[derive(Debug, Clone, Default)]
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
            _ if !self.tasks.is_empty() => {
                let each = || self.tasks.iter().map(Problem::baseline);
                Baseline {
                    intercepts: each().map(|own| own.intercepts[0]).collect(),
                    loss: each().map(|own| own.loss).sum(),
                    scale: each().map(|own| own.scale).sum(),
                }
            }
            _ if self.is_squares() => self.mean(),
            _ if !self.design.intercept => self.constant(vec![0.0; self.outputs]).0,
            Some(loss) if loss.softness == 0.0 => {
                self.constant(vec![self.best_intercept(loss, &[]).unwrap_or(0.0)]).0
            }
            _ if self.outputs == 1 => self.level(),
            _ => {
                let mut scores = self.target_sums();
                scores.iter_mut().for_each(|mass| *mass = elementary::ln(*mass));
                let mean = vector::sum(&scores) / self.outputs as f64;
                self.constant(scores.iter().map(|score| score - mean).collect()).0
            }
        })
    }

    /// The weighted sums of the targets and of the origins, or for a softmax each class's weight.
    pub(crate) fn target_sums(&self) -> Vec<f64> {
        let weights = &self.design.weights;
        if let Some(remote) = &self.design.remote {
            return remote.survey.target_sums.clone();
        } else if self.outputs == 1 {
            return [&self.y, &self.origins].map(|v| vector::dot(&weights[..v.len()], v)).into();
        }
        let mut masses = vec![0.0; self.outputs];
        izip!(&*self.y, weights).for_each(|(&y, s)| masses[y as usize] += s);
        masses
    }

    /// The weighted sums of the targets' distances from a `centre`, and of their squares.
    pub(crate) fn deviations(&self, centre: f64) -> [f64; 2] {
        match &self.design.remote {
            Some(remote) => remote.ask(Task::Deviations(centre)).first(),
            None => self.weighted_sums([&self.y], |[y]| [y - centre, (y - centre).powi(2)]),
        }
    }

    /// The baseline of squares. A constant target is its own mean, to the last bit.
    fn mean(&self) -> Baseline {
        let (total, has_mean) = (self.design.total, self.design.intercept);
        let mean = if has_mean { self.target_sums()[0] / total } else { 0.0 };
        let [sum, squares] = self.deviations(mean);
        let rest = if has_mean { sum / total } else { 0.0 };
        let loss = 0.5 * (squares - rest * sum).max(0.0);
        let scale = loss + 0.5 * f64::EPSILON * total * mean * mean;
        Baseline { intercepts: vec![mean + rest], loss, scale }
    }

    /// The constant at which a smooth loss is level.
    fn level(&self) -> Baseline {
        let (mut last, sums, total) = (None, self.target_sums(), self.design.total);
        let guess = self.domain.link(sums[0] / total) + sums[1] / total;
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
        let [loss, slope, curvature, scale] = self.constant_sums(&intercepts);
        (Baseline { intercepts, loss, scale }, slope, curvature)
    }

    /// Its loss, those two sums and its scale.
    pub(crate) fn constant_sums(&self, intercepts: &[f64]) -> [f64; 4] {
        if let Some(remote) = &self.design.remote {
            return remote.ask(Task::Constant(intercepts.into())).first();
        }
        let (rounding, point) =
            (f64::EPSILON * intercepts[0].powi(2), Point::from(intercepts.to_vec()));
        let visit = |rows: Range<usize>, (at, scales): &mut (Expansion, _), _: &mut [f64]| {
            self.expand_constant(rows.clone(), &point, scales, at);
            let weights = &self.design.weights[rows.clone()];
            for (i, scale, value, h) in izip!(rows, &mut *scales, &at.values, &at.curvatures) {
                *scale = if self.recession(i, 0) == 0.0 { value + rounding * h } else { 0.0 };
            }
            let sum = |values: &Vec<f64>| vector::dot(weights, &values[..weights.len()]);
            [&at.values, &at.slopes, &at.curvatures, scales].map(sum)
        };
        self.over_chunks(&mut [], add_arrays, visit)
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
