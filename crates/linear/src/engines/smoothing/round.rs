//! One smoothed problem, and Newton's method on it.

use dualfit_matrix::{simd, vector};
use dualfit_opt_core::Status;

use super::bracket::Bracket;
use super::direction::Directions;
use crate::certificate::KINK_GRAIN;
use crate::objective::Objective;
use crate::root::root;
use crate::{Error, Kinked};

/// A round that takes this many steps is going in circles.
const MOST_STEPS: usize = 200;
/// A step shorter than this met new zones on its way, and says little of the distance left.
const FULL_STEP: f64 = 0.8;
/// A round may end once a full step gains this share of the proximal term (Rockafellar's rule).
const INEXACT: f64 = 0.03;
/// A line search ends once the slope is this share of its first.
const LEVEL: f64 = 1e-2;
/// Rows whose slopes are found together, few enough to stay in the first level of cache.
const CHUNK: usize = 512;

pub(super) struct Round<'a> {
    objective: &'a Objective<'a>,
    loss: Kinked,
    y: &'a [f64],
    weights: &'a [f64],
    /// h.
    width: f64,
    /// hβ̄ᵢ/sᵢ.
    offsets: Vec<f64>,
    pub point: Vec<f64>,
    /// Residuals plus offsets. They are updated, not recomputed, so that their rounding shrinks
    /// with the steps.
    shifted: Vec<f64>,
    /// The slopes of the smoothed losses.
    pub beta: Vec<f64>,
    /// −[1 X]ᵀβ.
    gradient: Vec<f64>,
}

impl<'a> Round<'a> {
    /// The problem smoothed over `width` about some multipliers, at a point with its scores.
    pub fn new(
        objective: &'a Objective<'a>,
        loss: Kinked,
        (point, scores): (Vec<f64>, &[f64]),
        centre: &[f64],
        width: f64,
    ) -> Self {
        let (design, y, n) = (objective.problem.design, &*objective.problem.y, centre.len());
        let weights = &design.weights[..];
        let offsets = Vec::from_iter(centre.iter().zip(weights).map(|(beta, s)| width * beta / s));
        // A row on its kink pays C times the rounding that puts it on the wrong side. Where β is
        // far below C, as at a huge C, it is much cheaper to aim just past the kink.
        let reach = point[0].abs()
            + point
                .iter()
                .zip(design.lengths())
                .skip(1)
                .map(|(w, length)| w.abs() * length)
                .sum::<f64>()
                / design.lengths()[0];
        let mut given = point.clone();
        design.move_intercepts(&mut given, &[], -1.0);
        let past = |i: usize| {
            let ((lower, upper), share) = (loss.interval(y[i]), 2.0 * centre[i] / weights[i]);
            let noise = 0.5 * KINK_GRAIN * (y[i].abs() + reach) + f64::EPSILON * given[0].abs();
            if (share != 0.0) & (lower < share) & (share < upper) & (loss.softness == 0.0) {
                noise.copysign(share)
            } else {
                0.0
            }
        };
        let shifted = (0..n).map(|i| offsets[i] - scores[i] + past(i)).collect();
        let (beta, gradient) = (vec![0.0; n], vec![0.0; point.len()]);
        let mut round =
            Self { objective, loss, y, weights, width, offsets, point, shifted, beta, gradient };
        round.update();
        round
    }

    /// 1/(h + σ). Inside its zone, a row's loss has this curvature times its weight.
    fn curvature(&self) -> f64 {
        1.0 / (self.width + self.loss.softness)
    }

    /// Takes Newton steps until the point is as good as the smoothing allows. Gives the reason to
    /// stop short, if there is one.
    pub fn solve(
        &mut self,
        directions: &mut Directions<'_>,
        bracket: &mut Bracket<'_>,
    ) -> Result<Option<Status>, Error> {
        let (objective, mut last) = (self.objective, f64::INFINITY);
        let (design, penalties) = (objective.problem.design, &objective.penalties);
        for _ in 0..MOST_STEPS {
            let (step, target) = match directions.step(
                &self.zone(),
                self.curvature(),
                (&self.point, &self.gradient),
            ) {
                Ok(found) => found,
                Err(error) => return error.into_status().map(Some),
            };
            // A regulariser with kinks is taken along its chord, which lies above it.
            let (decrement, own) = match &target {
                Some(target) => {
                    (-vector::dot(&self.gradient, &step) - penalties.rise(&self.point, target), 0.0)
                }
                None => (0..step.len()).fold((0.0, 0.0), |(decrement, own), e| {
                    let c = penalties.of(e).l2;
                    (
                        decrement - (self.gradient[e] + c * self.point[e]) * step[e],
                        own + c * step[e] * step[e],
                    )
                }),
            };
            if !(decrement > 0.0 && decrement.is_finite()) {
                break;
            }
            let mut change = design.products(&step);
            change.iter_mut().for_each(|change| *change += step[0]);
            let length = self.line_search(decrement, own, &change, target.is_some());
            directions.learn(length);
            match target {
                Some(target) if length == 1.0 => self.point = target,
                _ => vector::axpy(length, &step, &mut self.point),
            }
            self.point = objective.feasible(std::mem::take(&mut self.point));
            vector::axpy(-length, &change, &mut self.shifted);
            self.update();
            if let Some(status) = bracket.tick() {
                return Ok(Some(status));
            }

            if length < FULL_STEP && decrement > f64::EPSILON * bracket.magnitude(bracket.dual()) {
                continue;
            }
            // The gap is the bias plus the gradient's share, which counts once the bias is small.
            let size = self.size();
            let allowed = objective.control.gap * bracket.scale(size) / 2.0;
            let of_free = if penalties.has_free() {
                decrement
            } else if design.intercept {
                (self.gradient[0] / self.curvature()).abs()
            } else {
                0.0
            };
            let rest = 2.0 * objective.estimate(&self.point, &self.gradient, size) + of_free;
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

    /// The rows whose smoothed loss is curved.
    fn zone(&self) -> Vec<usize> {
        let (mut zone, mut count) = (vec![0; self.beta.len() + 1], 0);
        for (i, (&y, &shifted)) in self.y.iter().zip(&self.shifted).enumerate() {
            zone[count] = i;
            count +=
                usize::from(self.loss.room(y, self.loss.multiplier(y, shifted, self.width)) > 0.0);
        }
        zone.truncate(count);
        zone
    }

    /// Σ term(yᵢ, rᵢ, βᵢ/sᵢ, hβ̄ᵢ/sᵢ) with the weights.
    #[inline(always)]
    fn sum(&self, term: impl Fn(f64, f64, f64, f64) -> f64) -> f64 {
        let (mut total, mut terms) = (0.0, [0.0; CHUNK]);
        simd::vectorised(
            #[inline(always)]
            || {
                for (first, weights) in (0..).step_by(CHUNK).zip(self.weights.chunks(CHUNK)) {
                    let rows = self.y[first..]
                        .iter()
                        .zip(&self.shifted[first..])
                        .zip(&self.offsets[first..]);
                    for (out, ((&y, &shifted), &offset)) in terms.iter_mut().zip(rows) {
                        *out = term(
                            y,
                            shifted - offset,
                            self.loss.multiplier(y, shifted, self.width),
                            offset,
                        );
                    }
                    total += vector::dot(&terms[..weights.len()], weights);
                }
            },
        );
        total
    }

    /// About the size of the objective.
    pub fn size(&self) -> f64 {
        let loss = self.loss;
        self.objective.penalties.value(&self.point)
            + self.sum(|_, r, beta, _| beta * (loss.excess(r) - 0.5 * loss.softness * beta))
    }

    /// Σ h(βᵢ − β̄ᵢ)²/sᵢ: the size of the proximal step, against which its error is measured.
    pub fn stride(&self) -> f64 {
        self.sum(|_, _, beta, offset| (self.width * beta - offset).powi(2))
            / self.width.max(f64::MIN_POSITIVE)
    }

    /// The part of the gap that is due to the smoothing.
    pub fn bias(&self) -> f64 {
        let (loss, residuals) = (
            self.loss,
            self.shifted.iter().zip(&self.offsets).map(|(shifted, offset)| shifted - offset),
        );
        let shortfall = if loss.is_hard() {
            residuals.zip(self.y).map(|(r, y)| y * r).fold(0.0, f64::max)
        } else {
            0.0
        };
        self.sum(|y, r, beta, _| loss.gap(y, r, beta))
            + 2.0 * shortfall * self.objective.penalties.value(&self.point)
    }

    /// Brings the slopes and the gradient to the residuals. Only rows whose slope changes are read.
    fn update(&mut self) {
        let (loss, width, mut falls) = (self.loss, self.width, self.beta.clone());
        let rows = self.y.iter().zip(self.weights).zip(&self.shifted);
        simd::vectorised(
            #[inline(always)]
            || {
                for ((beta, fall), ((&y, s), &shifted)) in
                    self.beta.iter_mut().zip(&mut falls).zip(rows)
                {
                    *beta = s * loss.multiplier(y, shifted, width);
                    *fall -= *beta;
                }
            },
        );
        vector::axpy(1.0, &self.objective.problem.design.pull_back(&falls), &mut self.gradient);
    }

    /// Where the slope along a step, which is rising and piecewise linear, is about zero. `own` is
    /// the regulariser's curvature along it.
    fn line_search(&self, decrement: f64, own: f64, change: &[f64], is_limited: bool) -> f64 {
        let (loss, width, curvature) = (self.loss, self.width, self.curvature());
        let slope = |length: f64| {
            let visit = |rows: std::ops::Range<usize>, (): &mut (), _: &mut [f64]| {
                let (mut gains, mut curved, change) =
                    ([0.0; CHUNK], [0.0; CHUNK], &change[rows.clone()]);
                let own = self.y[rows.clone()]
                    .iter()
                    .zip(&self.weights[rows.clone()])
                    .zip(&self.shifted[rows.clone()])
                    .zip(&self.beta[rows]);
                simd::vectorised(
                    #[inline(always)]
                    || {
                        for (((gain, curved), &change), (((&y, s), shifted), beta)) in
                            gains.iter_mut().zip(&mut curved).zip(change).zip(own)
                        {
                            let next = loss.multiplier(y, shifted - length * change, width);
                            (*gain, *curved) = (
                                s * next - beta,
                                if loss.room(y, next) > 0.0 { s * change } else { 0.0 },
                            );
                        }
                    },
                );
                [gains, curved].map(|values| vector::dot(&values[..change.len()], change))
            };
            let [gain, curved] = self
                .objective
                .problem
                .over_chunks(&mut [], visit, |a, b| [a[0] + b[0], a[1] + b[1]]);
            let slope = length * own - decrement - gain;
            (
                if is_limited && length == 1.0 { slope.max(0.0) } else { slope },
                own + curvature * curved,
            )
        };
        root(slope, (1.0, 3.0), (0.0, f64::INFINITY), |slope, _| slope.abs() <= LEVEL * decrement)
    }
}
