//! The rows' Fenchel-Young terms, and what the rounding of their scores can do to them.

use std::ops::Range;

use dualfit_matrix::compensated::Sum;

use super::dual::Dual;
use super::{ROUNDING, STORED, Terms};
use crate::evaluation::Evaluation;
use crate::loss::Expansion;
use crate::objective::Objective;

/// How near a solver can bring a score to where it should be, as a share of the terms that it sums:
/// for a smooth loss, and for a row that has to sit on a kink.
const GRAIN: f64 = 4.0 * f64::EPSILON;
pub(crate) const KINK_GRAIN: f64 = 32.0 * f64::EPSILON;

#[derive(Default)]
struct Space {
    model: Expansion,
    baseline: Expansion,
    constant: Vec<f64>,
    u: Vec<f64>,
    conjugates: Vec<f64>,
}

/// ℓ(f) + ℓ*(u) − uᵀf for the row at `place`: an upper bound, and its value beyond rounding.
///
/// Where the three terms cancel, the value is (u − ℓ′)²/2ℓ″, which is accurate just there.
#[inline(always)]
fn fenchel_young(
    at: &Expansion,
    place: usize,
    k: usize,
    f: &[f64],
    u: &[f64],
    conjugate: f64,
) -> (f64, f64) {
    let (mut term, mut size, mut near) =
        (at.values[place] + conjugate, at.values[place] + conjugate.abs(), 0.0);
    for e in place * k..(place + 1) * k {
        (term, size) = (term - u[e] * f[e], size + (u[e] * f[e]).abs());
        near += if at.curvatures[e] > 0.0 {
            0.5 * (u[e] - at.slopes[e]).powi(2) / at.curvatures[e]
        } else {
            0.0
        };
    }
    let rounding = ROUNDING * size;
    (
        term + rounding,
        if term.abs() > 8.0 * rounding { term.abs() } else { near.min(9.0 * rounding) },
    )
}

impl Objective<'_> {
    /// The terms at a `share` of the dual point.
    pub(super) fn row_terms(&self, at: &Evaluation, dual: &Dual<'_>, share: f64) -> Terms {
        let visit =
            |rows: Range<usize>, space: &mut Space, _: &mut [f64]| match self.problem.outputs {
                1 => self.chunk_terms(at, dual, share, (rows, 1), space),
                k => self.chunk_terms(at, dual, share, (rows, k), space),
            };
        let add =
            |a: (Terms, Sum, f64), b: (Terms, Sum, f64)| (a.0.plus(b.0), a.1.plus(b.1), a.2 + b.2);
        let (terms, losses, squares) = self.problem.over_chunks(&mut [], visit, add);
        // By Cauchy and Schwarz, the products' errors cost at most their norm times that of the slopes.
        let (up, down) = (squares.sqrt() * dual.score_error, share * dual.norm * dual.score_error);
        let bound = terms.bound + crate::design::sum_error(at.scores.len()) * terms.bound.abs();
        Terms { value: losses.value(), up: terms.up + up, down: terms.down + down, bound, ..terms }
    }

    /// The terms of some rows, their losses, and the squares of their slopes.
    #[inline(always)]
    fn chunk_terms(
        &self,
        at: &Evaluation,
        dual: &Dual<'_>,
        share: f64,
        (rows, k): (Range<usize>, usize),
        space: &mut Space,
    ) -> (Terms, Sum, f64) {
        let (problem, Space { model, baseline, constant, u, conjugates }) = (self.problem, space);
        let (y, weights) = (&problem.y[rows.clone()], &problem.design.weights[rows.clone()]);
        let (f, slopes) =
            (&at.scores[rows.start * k..rows.end * k], &dual.slopes[rows.start * k..rows.end * k]);
        // Drawn towards 0 by its rounding, a slope stays in the conjugate's domain.
        let factor = share * (1.0 - 2.0 * f64::EPSILON);
        u.clear();
        u.extend(slopes.iter().enumerate().map(|(e, slope)| factor * (slope / weights[e / k])));
        // An empty row pulls on nothing, so it keeps its slope when all others have to give theirs up.
        for e in (0..u.len())
            .filter(|e| share == 0.0 && !dual.is_given && !problem.design.moves(rows.start + e / k))
        {
            u[e] = (1.0 - 2.0 * f64::EPSILON) * (slopes[e] / weights[e / k]);
        }
        conjugates.resize(y.len(), 0.0);
        problem.loss.conjugates(y, u, conjugates);
        problem.loss.expand(y, f, model);
        problem.expand_constant(rows, &problem.baseline().intercepts, constant, baseline);

        let kinked = problem.kinked.filter(|_| !problem.is_squares());
        let (mut terms, mut losses, mut squares) = (Terms::default(), Sum::default(), 0.0);
        for (place, (&y, &s)) in y.iter().zip(weights).enumerate() {
            let (bound, gap) = fenchel_young(model, place, k, f, u, conjugates[place]);
            let (mut reachable, mut unresolved, mut doubt) = (0.0, 0.0, 0.0);
            for e in place * k..(place + 1) * k {
                let (f, slope, h, apart) =
                    (f[e], model.slopes[e], model.curvatures[e], (u[e] - model.slopes[e]).abs());
                // The most by which the slope changes within some distance of the score.
                let swing = |distance: f64| match kinked {
                    Some(loss) => {
                        loss.multiplier(y, distance - f, 0.0)
                            - loss.multiplier(y, -distance - f, 0.0)
                    }
                    None => 2.0 * h * distance,
                };
                let own = dual.own_error * f.abs();
                let (error, origin) = (
                    own + dual.score_error,
                    if problem.kinked.is_some() { y.abs() } else { f.abs() },
                );
                let grain = if dual.is_given { KINK_GRAIN } else { GRAIN } * (origin + dual.reach)
                    + dual.intercept_grain;
                terms.up += s * (slope.abs() * own + swing(error) * error);
                terms.down += s * u[e].abs() * own;
                doubt += (apart + swing(error)) * dual.score_error;
                reachable += (swing(grain) + if dual.is_given { apart } else { 0.0 }) * grain;
                unresolved += if h > 0.0 { (ROUNDING * u[e]).powi(2) / h } else { 0.0 };
                // Multipliers on the edge of what a penalty balances are shrunk by their rounding.
                unresolved += if dual.is_given { STORED * (u[e] * f).abs() } else { 0.0 };
                squares += (s * slope).powi(2);
                if kinked.is_some_and(|loss| loss.is_hard()) {
                    terms.shortfall = terms.shortfall.max(error - y * f);
                }
            }
            losses.add(s * model.values[place]);
            terms.bound += s * bound;
            // What no solver can remove would swamp a tiny gain, and the gap beside it.
            let gain = fenchel_young(baseline, place, k, constant, u, conjugates[place]).1;
            let beyond = unresolved + if dual.is_given { 0.0 } else { reachable };
            terms.gap += s * (gap - beyond).max(0.0);
            terms.doubt += s * (gap + doubt - beyond).max(0.0).min(doubt);
            terms.gain += s * (gain - beyond).max(0.0);
            terms.floor += if dual.is_given { s * (gap + doubt).min(reachable) } else { 0.0 };
            terms.largest = terms.largest.max(s * gap);
        }
        (terms, losses, squares)
    }
}
