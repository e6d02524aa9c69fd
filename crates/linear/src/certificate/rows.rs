//! The rows' Fenchel-Young terms, and what the rounding of their scores can do to them.

use std::ops::Range;

use dualfit_matrix::compensated::Sum;
use itertools::izip;
use serde::{Deserialize, Serialize};

use super::{Dual, ROUNDING, STORED, Slopes, Terms};
use crate::cluster::{Answer, SlopesTask};
use crate::design::sum_error;
use crate::loss::Expansion;
use crate::{Objective, Point};

/// How near a solver can bring a score to where it should be, as a share of the terms that it sums:
/// for a smooth loss, and for a row that has to sit on a kink.
const GRAIN: f64 = 4.0 * f64::EPSILON;
pub(crate) const KINK_GRAIN: f64 = 32.0 * f64::EPSILON;

/// The terms of some rows, their losses, and the squares of their slopes.
type Sums = (Terms, Sum, f64);
type Space = ([Expansion; 2], [Vec<f64>; 3]);

/// ℓ(f) + ℓ*(u) − uᵀf for row i: an upper bound, and its value beyond rounding.
///
/// Where the three terms cancel, the value is (u − ℓ′)²/2ℓ″, which is accurate just there.
#[inline(always)]
fn fenchel_young(at: &Expansion, i: usize, k: usize, [f, u]: [&[f64]; 2], dual: f64) -> [f64; 2] {
    let (mut term, mut size, mut near) = (at.values[i] + dual, at.values[i] + dual.abs(), 0.0);
    for e in i * k..(i + 1) * k {
        let (apart, h) = (u[e] - at.slopes[e], at.curvatures[e]);
        (term, size) = (term - u[e] * f[e], size + (u[e] * f[e]).abs());
        near += if h > 0.0 { 0.5 * apart * apart / h } else { 0.0 };
    }
    let error = ROUNDING * size;
    [term + error, if term.abs() > 8.0 * error { term.abs() } else { near.min(9.0 * error) }]
}

/// What the rows' terms need to know of the whole problem.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Scoring {
    /// Of the dual point.
    share: f64,
    /// The baseline.
    intercepts: Point,
    /// How far the rounding of an intercept moves a score.
    intercept_grain: f64,
    /// As in a [`Dual`] and its pull.
    reach: f64,
    across: f64,
    is_given: bool,
}

impl Scoring {
    /// The norm, over the rows, of the errors in their products.
    fn error(&self) -> f64 {
        2.0 * self.across * self.reach
    }
}

impl Dual<'_> {
    /// The terms at a `share` of the dual point.
    pub(super) fn row_terms(&self, share: f64) -> Terms {
        let Objective { problem, design, .. } = self.pull.objective;
        let scoring = Scoring {
            share,
            intercepts: problem.baseline().intercepts.clone().into(),
            intercept_grain: 2.0 * design.given.grain(&self.at.point),
            reach: self.reach,
            across: self.across,
            is_given: self.pull.is_given,
        };
        let (terms, losses, squares) = match self.slopes.ask(|| SlopesTask::Terms(scoring.clone()))
        {
            Some(answer) => unpack(&answer),
            None => self.slopes.sums(&scoring),
        };
        // By Cauchy and Schwarz, the products' errors cost at most their norm times that of the slopes.
        let rows = design.shape().0;
        let error = scoring.error() + design.score_error * (rows as f64).sqrt();
        let [up, down] = [squares.sqrt(), share * self.pull.norm].map(|norm| norm * error);
        let bound = sum_error(rows * problem.outputs) * terms.bound.abs();
        terms.plus(Terms { value: losses.value(), up, down, bound, ..Terms::default() })
    }
}

/// The sums in a cluster's answer.
fn unpack(answer: &Answer) -> Sums {
    let [up, down, bound, gap, doubt, gain, squares, high] = answer.first();
    (
        Terms { up, down, bound, gap, doubt, gain, ..Terms::default() },
        Sum { high, low: 0.0 },
        squares,
    )
}

impl Slopes<'_> {
    /// A block's share of that answer. The other terms are those of multipliers, which it has not.
    pub fn pack(&self, scoring: &Scoring) -> Answer {
        let (Terms { up, down, bound, gap, doubt, gain, .. }, losses, squares) = self.sums(scoring);
        Answer::of([up, down, bound, gap, doubt, gain, squares]).and_precise([losses])
    }

    fn sums(&self, scoring: &Scoring) -> Sums {
        let visit =
            |rows: Range<usize>, space: &mut Space, _: &mut [f64]| match self.problem.outputs {
                1 => self.chunk_terms(rows, 1, scoring, space),
                k => self.chunk_terms(rows, k, scoring, space),
            };
        let add = |a: Sums, b: Sums| (a.0.plus(b.0), a.1.plus(b.1), a.2 + b.2);
        self.problem.over_chunks(&mut [], add, visit)
    }

    #[inline(always)]
    fn chunk_terms(
        &self,
        rows: Range<usize>,
        k: usize,
        scoring: &Scoring,
        space: &mut Space,
    ) -> Sums {
        let (problem, design) = (self.problem, &self.problem.design);
        let Scoring { share, ref intercepts, intercept_grain, reach, across, is_given } = *scoring;
        let ([model, baseline], [constant, u, conjugates]) = space;
        let (y, weights) = (&problem.y[rows.clone()], &design.weights[rows.clone()]);
        let targets = problem.origins.get(rows.start * k..rows.end * k).unwrap_or_default();
        let [f, slopes] =
            [&self.at.scores, &self.values].map(|all| &all[rows.start * k..rows.end * k]);
        // Drawn towards 0 by its rounding, a slope stays in the conjugate's domain.
        let drawn = |share: f64, e: usize| {
            share * (1.0 - 2.0 * f64::EPSILON) * (slopes[e] / weights[e / k])
        };
        u.clear();
        u.extend((0..f.len()).map(|e| drawn(share, e)));
        // An empty row pulls on nothing, so it keeps its slope when all others have to give theirs up.
        let all = (0..f.len()).take_while(|_| share == 0.0 && !is_given);
        all.filter(|e| !design.moves(rows.start + e / k)).for_each(|e| u[e] = drawn(1.0, e));
        conjugates.resize(y.len(), 0.0);
        problem.loss.conjugates(y, u, conjugates);
        problem.loss.expand(y, f, model);
        problem.expand_constant(rows, intercepts, constant, baseline);

        let (kinks, is_residual) = (problem.kinks(), problem.kinked.is_some());
        let own_error = across + f64::EPSILON * if is_residual { 1.0 } else { 4.0 };
        let (grain, stored) = if is_given { (KINK_GRAIN, STORED) } else { (GRAIN, 0.0) };
        let (mut terms, mut losses, mut squares) = Sums::default();
        let shared = scoring.error() + design.score_error;
        for (place, &y, &s, &conjugate) in izip!(0.., y, weights, &*conjugates) {
            let [bound, gap] = fenchel_young(model, place, k, [f, u], conjugate);
            let [_, gain] = fenchel_young(baseline, place, k, [constant, u], conjugate);
            let (mut reachable, mut unresolved, mut doubt) = (0.0, 0.0, 0.0);
            for e in place * k..(place + 1) * k {
                let (f, u, slope, h) = (f[e], u[e], model.slopes[e], model.curvatures[e]);
                // The most by which the slope changes within some distance of the score.
                let swing = |by: f64| match kinks {
                    Some(loss) => {
                        loss.multiplier(y, by - f, 0.0) - loss.multiplier(y, -by - f, 0.0)
                    }
                    None => 2.0 * h * by,
                };
                let (own, apart) = (own_error * f.abs(), (u - slope).abs());
                let (error, origin) = (own + shared, if is_residual { targets[e] } else { f });
                let grain =
                    grain * (origin.abs() + reach) + intercept_grain + 2.0 * design.score_error;
                terms.up += s * (slope.abs() * own + swing(error) * error);
                terms.down += s * u.abs() * own;
                doubt += (apart + swing(error)) * shared;
                reachable += (swing(grain) + if is_given { apart } else { 0.0 }) * grain;
                // Multipliers on the edge of what a penalty balances are shrunk by their rounding.
                unresolved +=
                    stored * (u * f).abs() + if h > 0.0 { (ROUNDING * u).powi(2) / h } else { 0.0 };
                squares += (s * slope).powi(2);
                if kinks.is_some_and(|loss| loss.is_hard()) {
                    terms.shortfall = terms.shortfall.max(error - y * f);
                }
            }
            losses.add(s * model.values[place]);
            terms.bound += s * bound;
            // What no solver can remove would swamp a tiny gain, and the gap beside it.
            let beyond = unresolved + if is_given { 0.0 } else { reachable };
            terms.gap += s * (gap - beyond).max(0.0);
            terms.doubt += s * (gap + doubt - beyond).max(0.0).min(doubt);
            terms.gain += s * (gain - beyond).max(0.0);
            if is_given {
                terms.floor += s * (gap + doubt).min(reachable);
                terms.largest = terms.largest.max(s * gap);
            }
        }
        (terms, losses, squares)
    }
}
