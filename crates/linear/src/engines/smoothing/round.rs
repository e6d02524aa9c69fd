//! One smoothed problem, and Newton's method on it.

use dualfit_matrix::{vector, vectorised};
use dualfit_opt_core::descent::root;
use itertools::izip;

use super::{Bracket, Directions};
use crate::certificate::KINK_GRAIN;
use crate::{Kinked, Objective, Point, Result};

/// A round that takes this many steps is going in circles.
const MOST_STEPS: usize = 200;
/// A step shorter than this met new zones on its way, and says little of the distance left.
const FULL_STEP: f64 = 0.8;
/// A round may end once a full step gains this share of the proximal term (Rockafellar's rule).
const INEXACT: f64 = 0.03;
/// A line search ends once the slope is this share of its first.
const LEVEL: f64 = 1e-2;

pub(super) struct Round<'a> {
    objective: &'a Objective<'a>,
    loss: Kinked,
    /// h.
    width: f64,
    /// hβ̄ᵢ/sᵢ.
    offsets: Vec<f64>,
    pub point: Vec<f64>,
    /// Residuals plus offsets. They are updated, not recomputed, so that their rounding shrinks
    /// with the steps.
    shifted: Vec<f64>,
    /// The weighted slopes of the smoothed losses, and −[1 X]ᵀ of them.
    pub beta: Vec<f64>,
    gradient: Vec<f64>,
}

impl<'a> Round<'a> {
    /// The problem smoothed over `width` about the multipliers β̄, at a point with its scores.
    pub fn new(
        bracket: &Bracket<'a, '_>,
        point: Point,
        scores: &[f64],
        centre: &[f64],
        width: f64,
    ) -> Self {
        let (objective, loss) = (bracket.objective, bracket.loss);
        let Objective { problem, design, .. } = objective;
        // A row on its kink pays C times the rounding that puts it on the wrong side. Where β is
        // far below C, as at a huge C, it is much cheaper to aim just past the kink.
        let (lengths, grain) = (design.lengths(), design.given.grain(&point));
        let reach: f64 =
            izip!(&*point, lengths).map(|(w, length)| w.abs() * length / lengths[0]).sum();
        let row = |(&y, s, beta, score): (&f64, &f64, &f64, &f64)| {
            let ((lower, upper), share) = (loss.interval(y), 2.0 * beta / s);
            let aims = (share != 0.0) & (lower < share) & (share < upper) & (loss.softness == 0.0);
            let past = (0.5 * KINK_GRAIN * (y.abs() + reach) + grain).copysign(share);
            (width * beta / s, width * beta / s - score + if aims { past } else { 0.0 })
        };
        let (offsets, shifted) =
            izip!(&*problem.y, &design.weights, centre, scores).map(row).unzip();
        let (beta, gradient) = (vec![0.0; centre.len()], vec![0.0; point.len()]);
        let point = point.values;
        let mut round = Self { objective, loss, width, offsets, point, shifted, beta, gradient };
        round.update();
        round
    }

    /// 1/(h + σ). Inside its zone, a row's loss has this curvature times its weight.
    fn curvature(&self) -> f64 {
        1.0 / (self.width + self.loss.softness)
    }

    /// Takes Newton steps until the point is as good as the smoothing allows.
    pub fn solve(
        &mut self,
        directions: &mut Directions<'_>,
        bracket: &mut Bracket<'_, '_>,
    ) -> Result<()> {
        let objective @ Objective { design, penalties, .. } = self.objective;
        let mut last = f64::INFINITY;
        for _ in 0..MOST_STEPS {
            let (point, gradient) = (&self.point, &self.gradient);
            let (step, target) =
                directions.step(&self.zone(), self.curvature(), [point, gradient])?;
            // A regulariser with kinks is taken along its chord, which lies above it.
            let (decrement, own) = if let Some(target) = &target {
                (-vector::dot(gradient, &step) - penalties.rise(point, target), None)
            } else {
                let l2 = |e: usize| penalties.of(e).l2;
                let slopes =
                    Vec::from_iter((0..step.len()).map(|e| gradient[e] + l2(e) * point[e]));
                let curved = Vec::from_iter((0..step.len()).map(|e| l2(e) * step[e]));
                (-vector::dot(&slopes, &step), Some(vector::dot(&curved, &step)))
            };
            if !(decrement > 0.0 && decrement.is_finite()) {
                break;
            }
            let change = Vec::from_iter(design.products(&step).into_iter().map(|z| z + step[0]));
            let length = self.line_search(decrement, own, &change);
            directions.learn(length);
            let moved = || vector::plus(vector::scaled(length, &step), point);
            self.point = objective.feasible(target.filter(|_| length == 1.0).unwrap_or_else(moved));
            vector::axpy(-length, &change, &mut self.shifted);
            self.update();
            if bracket.is_over(1) {
                break;
            } else if length < FULL_STEP
                && decrement > f64::EPSILON * bracket.magnitude(bracket.dual())
            {
                continue;
            }
            // The gap is the bias plus the gradient's share, which counts once the bias is small.
            let [size, stride, bias] = self.survey();
            let unbalanced =
                f64::from(design.intercept) * (self.gradient[0] / self.curvature()).abs();
            let of_free = if penalties.has_free() { decrement } else { unbalanced };
            let rest = 2.0 * objective.estimate(&self.point, &self.gradient, size) + of_free;
            let allowed = bracket.allowed(size) / 2.0;
            let is_lost =
                decrement <= f64::EPSILON * bracket.magnitude(size) && decrement > last / 4.0;
            if rest <= allowed || (decrement <= INEXACT * stride && bias > allowed) || is_lost {
                break;
            }
            last = decrement;
        }
        Ok(())
    }

    /// The rows whose smoothed loss is curved.
    fn zone(&self) -> Vec<usize> {
        let (loss, mut zone, mut count) = (self.loss, vec![0; self.beta.len() + 1], 0);
        for (i, &y, &shifted) in izip!(0.., &*self.objective.problem.y, &self.shifted) {
            zone[count] = i;
            count += usize::from(loss.room(y, loss.multiplier(y, shifted, self.width)) > 0.0);
        }
        zone.truncate(count);
        zone
    }

    /// About the size of the objective; that of the proximal step, Σ h(βᵢ − β̄ᵢ)²/sᵢ, against which its
    /// error is measured; and the bias, the part of the gap that is due to the smoothing.
    pub fn survey(&self) -> [f64; 3] {
        let Self { objective: Objective { problem, penalties, .. }, loss, width, .. } = *self;
        let rows = [&*problem.y, &self.shifted, &self.offsets];
        let [losses, stride, bias] = problem.weighted_sums(rows, |[y, shifted, offset]| {
            let (r, beta) = (shifted - offset, loss.multiplier(y, shifted, width));
            [loss.paid(r, beta), (width * beta - offset).powi(2), loss.gap(y, r, beta)]
        });
        let misses =
            izip!(rows[0], rows[1], rows[2]).map(|(y, shifted, offset)| y * (shifted - offset));
        let shortfall = if loss.is_hard() { misses.fold(0.0, f64::max) } else { 0.0 };
        let penalty = penalties.value(&self.point);
        [penalty + losses, stride / width.max(f64::MIN_POSITIVE), bias + 2.0 * shortfall * penalty]
    }

    /// Brings the slopes and the gradient to the residuals. Only rows whose slope changes are read.
    fn update(&mut self) {
        let Self { objective: Objective { problem, design, .. }, loss, width, .. } = *self;
        let rows = izip!(&*problem.y, &design.weights, &self.shifted);
        let mut falls = self.beta.clone();
        vectorised!(
            for (beta, fall, (&y, s, &shifted)) in izip!(&mut self.beta, &mut falls, rows) {
                *beta = s * loss.multiplier(y, shifted, width);
                *fall -= *beta;
            }
        );
        vector::axpy(1.0, &design.pull_back(&falls), &mut self.gradient);
    }

    /// Where the slope along a step, which is rising and piecewise linear, is about zero. `own` is the
    /// regulariser's curvature along it. Along a chord it has none, and the step ends at 1.
    fn line_search(&self, decrement: f64, own: Option<f64>, change: &[f64]) -> f64 {
        let Self { objective: Objective { problem, .. }, loss, width, .. } = *self;
        let slope = |length: f64| {
            let [gain, curved] =
                problem.weighted_sums([&problem.y, &self.shifted, change], |[y, r, z]| {
                    let was = loss.multiplier(y, r, width);
                    let is = loss.multiplier(y, r - length * z, width);
                    [(is - was) * z, if loss.room(y, is) > 0.0 { z * z } else { 0.0 }]
                });
            let slope = length * own.unwrap_or(0.0) - decrement - gain;
            let is_level =
                slope.abs() <= LEVEL * decrement || (own.is_none() && length == 1.0 && slope < 0.0);
            (if is_level { 0.0 } else { slope }, own.unwrap_or(0.0) + self.curvature() * curved)
        };
        root(slope, (1.0, 3.0), (0.0, f64::INFINITY))
    }
}
