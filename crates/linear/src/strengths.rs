//! Where a path of penalties begins.

use dualfit_matrix::vector;
use itertools::izip;

use crate::design::Back;
use crate::penalty::Scalar;
use crate::{Certified, Control, Problem, Result, Solver, check_setting};

/// The longest list that is made on request; a plot resolves far fewer.
const MOST_POINTS: usize = 10_000;
/// Where the L2 term outweighs the loss's curvature this many times, it alone keeps a model near
/// zero. A path that starts beyond that would end before the model had left zero.
const RIDGE_LIKE: f64 = 100.0;
/// The first strength is above the least by this share, so that rounding leaves no doubt of it.
const MARGIN: f64 = 2e-13;

impl Problem<'_> {
    /// The penalty's weight against the plain sum of the losses at which a path begins.
    ///
    /// It is the least that keeps every penalised coefficient at zero, or as near as its
    /// bounds allow. Where there is none, or the L2 term alone would shrink them a hundredfold there,
    /// it is where that term curves `times` as much as the losses do on average. `None` if the data
    /// give no positive first value, so that every weight has the same fit.
    pub fn first_strength(&self, times: f64) -> Result<Option<f64>> {
        // g is the regulariser at λ = 1.
        let mut solver = Solver::new(self, 1, &Control::default().gap(100.0 * MARGIN))?;
        let (design, k, g) = (&self.design, self.outputs, solver.unscaled.clone());
        let (mut point, mut beta) = (solver.objective.origin(), Vec::new());
        if g.has_free()
            || g.value(&point) > 0.0
            || self.kinked.is_some_and(|loss| loss.softness == 0.0)
        {
            solver.objective.penalties = g.strongest();
            let Certified { point: found, dual, .. } = solver.fit()?.model;
            (point, beta) = (found.values, dual.multipliers);
        }
        let mut at = self.evaluate(point.into());
        let mut h = solver.objective.hessian(&at).curvatures;
        if self.kinks().is_some() {
            // A kinked loss counts as the parabola that has its mean value and slope.
            let slopes =
                if beta.is_empty() { self.slopes(&at.scores) } else { vector::scaled(-1.0, &beta) };
            let squares: f64 =
                izip!(&slopes, &design.weights).map(|(slope, s)| slope * slope / s).sum();
            at.gradient = design.pull_back(&slopes);
            h = vector::scaled(squares / (2.0 * at.loss), &design.weights).into();
        }
        let (mut enters, mut spread, mut free) = (0.0_f64, 0.0, 0);
        let has_l2 = (k..at.point.len()).any(|e| g.of(e).l2 > 0.0);
        let moments = has_l2.then(|| (design.pull_back(&h), design.sums(Back::Squares, &h)));
        for e in (k..at.point.len()).filter(|&e| !g.is_grouped(e)) {
            let (term, w, slope) = (g.of(e), at.point[e], at.gradient[e]);
            let pull = slope + Scalar { l1: 0.0, l2: 0.0, ..term }.subgradient(w, -slope);
            match term.is_unpenalised() {
                true => free += 1,
                false => enters = enters.max(pull.abs() / (term.l1 + term.l2 * w.abs())),
            }
            if let Some((sums, squares)) = moments.as_ref().filter(|_| term.l2 > 0.0) {
                let central = if design.intercept { sums[e] * sums[e] / sums[e % k] } else { 0.0 };
                spread += (squares[e] - central) / term.l2;
            }
        }
        for pull in g.groups.iter().map(|group| g.group_pull(group, &at.point, &at.gradient)) {
            let gauge = g.block.gauge(&pull);
            enters = enters.max(if gauge > 0.0 { gauge } else { vector::norm(&pull) });
        }
        let even = spread / (design.given.columns * k - free) as f64;
        let is_ridge = has_l2 && (enters == 0.0 || enters > RIDGE_LIKE * even);
        let first = if is_ridge { times * even } else { enters * (1.0 + MARGIN) };
        Ok((first > 0.0 && first.is_finite()).then_some(first))
    }
}

/// `points` values from `first` down to `ratio` times it, evenly in the logarithm.
pub fn geometric(first: f64, points: usize, ratio: f64) -> Result<Vec<f64>> {
    let (is_listed, is_share) = ((1..=MOST_POINTS).contains(&points), ratio > 0.0 && ratio <= 1.0);
    check_setting("the number of points", points as f64, is_listed, "from 1 to 10,000")?;
    check_setting("the least ratio", ratio, is_share, "above 0 and at most 1")?;
    Ok((0..points).map(|k| first * ratio.powf(k as f64 / (points - 1).max(1) as f64)).collect())
}
