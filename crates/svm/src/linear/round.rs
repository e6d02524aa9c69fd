//! One smoothed problem, and Newton's method on it.

use dualfit_matrix::simd::{self, Simd, WithSimd};
use dualfit_matrix::{Error, vector};
use dualfit_opt_core::Status;

use super::PlaneLoss;
use super::bracket::Bracket;
use super::rows::Rows;
use super::system::System;

/// A round that takes this many steps is going in circles.
const MOST_STEPS: usize = 200;
/// A step shorter than this met new zones on its way, and says little of the distance left.
const FULL_STEP: f64 = 0.8;
/// A round may end once a full step gains this share of the proximal term (Rockafellar's rule).
const INEXACT: f64 = 0.03;
/// A line search ends once the slope is this share of its first.
const LEVEL: f64 = 1e-2;
/// It takes about five trials, and this many span the range of floating point that matters.
const MOST_TRIALS: usize = 60;

/// A point of the primal, with its residuals and the multipliers that go with it.
pub(super) struct Point {
    pub w: Vec<f64>,
    pub b: f64,
    pub residuals: Vec<f64>,
    pub beta: Vec<f64>,
}

pub(super) struct Round<'a> {
    rows: &'a Rows<'a>,
    /// h.
    width: f64,
    /// 1/(h + s). Inside its zone, a row's loss has this curvature times Cᵢ.
    curvature: f64,
    /// hβ̄ᵢ/Cᵢ.
    offsets: Vec<f64>,
    pub w: Vec<f64>,
    pub b: f64,
    /// Residuals plus offsets. They are updated, not recomputed, so that their rounding shrinks
    /// with the steps.
    shifted: Vec<f64>,
    /// The slopes of the smoothed losses.
    pub beta: Vec<f64>,
    /// w − Σ βᵢxᵢ.
    gradient: Vec<f64>,
}

impl<'a> Round<'a> {
    /// The problem smoothed over `width` about a point's multipliers.
    pub fn new(rows: &'a Rows<'a>, point: Point, width: f64) -> Self {
        let Point { w, b, residuals, beta: centre } = point;
        let n = centre.len();
        let offsets: Vec<f64> = (0..n).map(|i| width * centre[i] / rows.costs[i]).collect();
        // A row on its kink pays C times the rounding that puts it on the wrong side. Where β is
        // far below C, as at a huge C, it is much cheaper to aim just past the kink.
        let (intercept, reach) = (rows.given_intercept(&w, b), rows.reach(&w));
        let light = |i: usize| {
            centre[i] != 0.0 && rows.lower[i] < 2.0 * centre[i] && 2.0 * centre[i] < rows.upper[i]
        };
        let past = |i: usize| {
            if light(i) { rows.noise(i, b, intercept, reach).copysign(centre[i]) } else { 0.0 }
        };
        let shifted = (0..n).map(|i| residuals[i] + offsets[i] + past(i)).collect();
        let (curvature, gradient) = (1.0 / (width + rows.softness), w.clone());
        let mut round =
            Self { rows, width, curvature, offsets, w, b, shifted, beta: vec![0.0; n], gradient };
        round.advance(0.0, &vec![0.0; n]);
        round
    }

    /// Takes Newton steps until the point is as good as the smoothing allows. Gives the reason to
    /// stop short, if there is one.
    pub fn solve(
        &mut self,
        system: &mut System<'_>,
        bracket: &mut Bracket<'_>,
    ) -> Result<Option<Status>, Error> {
        let (rows, mut last) = (self.rows, f64::INFINITY);
        for _ in 0..MOST_STEPS {
            let (zone, excess) = (self.zone(), self.excess());
            let (dw, db) = match system.direction(&zone, self.curvature, &self.gradient, excess) {
                Err(Error::Stopped(reason)) => return Ok(Some(reason.into())),
                direction => direction?,
            };
            let decrement = excess * db - vector::dot(&self.gradient, &dw);
            if !(decrement > 0.0 && decrement.is_finite()) {
                break;
            }
            let mut change = rows.x.view().mul_vec(&dw);
            change.iter_mut().for_each(|change| *change += db);
            let length = self.line_search(decrement, vector::dot(&dw, &dw), &change);
            vector::axpy(length, &dw, &mut self.w);
            vector::axpy(length, &dw, &mut self.gradient);
            self.b += length * db;
            self.advance(length, &change);
            if let Some(status) = bracket.tick() {
                return Ok(Some(status));
            }

            if length < FULL_STEP
                && decrement > f64::EPSILON * bracket.magnitude(bracket.dual.value)
            {
                continue;
            }
            // The gap is the bias plus the gradient's share, which counts once the bias is small.
            let size = self.size();
            let allowed = bracket.control.gap * bracket.scale(size) / 2.0;
            let rest = vector::dot(&self.gradient, &self.gradient)
                + (self.excess() / self.curvature).abs();
            if rest <= allowed || (decrement <= INEXACT * self.stride() && self.bias() > allowed) {
                break;
            }
            if decrement <= f64::EPSILON * bracket.magnitude(size) && decrement > last / 4.0 {
                break;
            }
            last = decrement;
        }
        Ok(None)
    }

    /// Σβ, which an intercept brings to 0.
    fn excess(&self) -> f64 {
        if self.rows.intercept { self.beta.iter().sum() } else { 0.0 }
    }

    /// The rows whose smoothed loss is curved.
    pub fn zone(&self) -> Vec<usize> {
        let Rows { lower, upper, epsilon, .. } = self.rows;
        let (mut zone, mut count) = (vec![0; self.beta.len() + 1], 0);
        for (i, &beta) in self.beta.iter().enumerate() {
            zone[count] = i;
            count += usize::from(
                (lower[i] < beta) & (beta < upper[i]) & ((beta != 0.0) | (*epsilon == 0.0)),
            );
        }
        zone.truncate(count);
        zone
    }

    fn residuals(&self) -> impl Iterator<Item = (usize, f64)> {
        self.shifted.iter().zip(&self.offsets).map(|(shifted, offset)| shifted - offset).enumerate()
    }

    /// About the size of the objective: ½‖w‖² + Σ (βᵢrᵢ − ε|βᵢ|).
    fn size(&self) -> f64 {
        let losses = self.residuals().map(|(i, r)| self.beta[i] * self.rows.excess(r));
        vector::dot(&self.w, &self.w) / 2.0 + losses.sum::<f64>() * (1.0 - self.rows.softness)
    }

    /// Σ h(βᵢ − β̄ᵢ)²/Cᵢ: the size of the proximal step, against which its error is measured.
    pub fn stride(&self) -> f64 {
        let terms = self.beta.iter().zip(&self.offsets).zip(&self.rows.costs);
        let square = |((beta, offset), cost): ((&f64, &f64), &f64)| {
            (self.width * beta - offset * cost).powi(2) / cost
        };
        terms.map(square).sum::<f64>() / self.width.max(f64::MIN_POSITIVE)
    }

    /// The part of the gap that is due to the smoothing.
    pub fn bias(&self) -> f64 {
        let rows = self.rows;
        let gaps: f64 = self.residuals().map(|(i, r)| rows.gap_at(i, r, self.beta[i])).sum();
        if rows.loss != PlaneLoss::HardMargin {
            return gaps;
        }
        let shortfall = self.residuals().map(|(i, r)| rows.y[i] * r).fold(0.0, f64::max);
        gaps + shortfall * vector::dot(&self.w, &self.w)
    }

    /// Moves to where f is higher by `length` · `change`.
    fn advance(&mut self, length: f64, change: &[f64]) {
        let mut slopes = vec![0.0; change.len()];
        simd::arch().dispatch(Slopes {
            round: self,
            length,
            change,
            slopes: &mut slopes,
            less: 0.0,
        });
        vector::axpy(-length, change, &mut self.shifted);
        let mut losses = std::mem::replace(&mut self.beta, slopes);
        vector::axpy(-1.0, &self.beta, &mut losses);
        vector::axpy(1.0, &self.rows.x.view().transpose().mul_vec(&losses), &mut self.gradient);
    }

    /// Where the slope along a direction, which is rising and piecewise linear, is about zero.
    fn line_search(&self, decrement: f64, norm: f64, change: &[f64]) -> f64 {
        let mut gains = vec![0.0; change.len()];
        let (mut low, mut high, mut length) = ((0.0, -decrement), None, 1.0);
        let mut last_side = 0.0;
        for _ in 0..MOST_TRIALS {
            simd::arch().dispatch(Slopes {
                round: self,
                length,
                change,
                slopes: &mut gains,
                less: 1.0,
            });
            let slope = length * norm - decrement - vector::dot(&gains, change);
            if slope.abs() <= LEVEL * decrement {
                return length;
            }
            // An end that stays put twice counts for half (the Illinois rule), or it would stay for long.
            let weight = if slope.signum() == last_side { 0.5 } else { 1.0 };
            last_side = slope.signum();
            if slope < 0.0 {
                (low, high) =
                    ((length, slope), high.map(|(at, slope): (f64, f64)| (at, weight * slope)));
            } else {
                (low, high) = ((low.0, weight * low.1), Some((length, slope)));
            }
            length = high
                .map_or(4.0 * length, |high| low.0 + (high.0 - low.0) * low.1 / (low.1 - high.1));
        }
        low.0
    }
}

/// Writes the slopes of the smoothed losses where f is higher by `length` · `change`, less `less`
/// times the present ones.
struct Slopes<'a> {
    round: &'a Round<'a>,
    length: f64,
    change: &'a [f64],
    less: f64,
    slopes: &'a mut [f64],
}

impl WithSimd for Slopes<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self { round, length, change, less, slopes } = self;
        let (rows, curvature, n) = (round.rows, round.curvature, slopes.len());
        let (lower, upper, costs) = (&rows.lower[..n], &rows.upper[..n], &rows.costs[..n]);
        let (shifted, beta, change, epsilon) =
            (&round.shifted[..n], &round.beta[..n], &change[..n], rows.epsilon);
        for i in 0..n {
            let slope = super::rows::excess(shifted[i] - length * change[i], epsilon)
                * curvature
                * costs[i];
            slopes[i] = slope.max(lower[i]).min(upper[i]) - less * beta[i];
        }
    }
}
