//! Where a path of penalties begins.

use dualfit_matrix::vector;
use dualfit_opt_core::Control;

use crate::engines::Solver;
use crate::{Error, Problem};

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
    pub fn first_strength(&self, times: f64) -> Result<Option<f64>, Error> {
        let (design, k, control) =
            (self.design, self.outputs, Control::default().gap(100.0 * MARGIN));
        let mut solver = Solver::new(self, 1, None, &control)?;
        let (penalties, mut point) =
            (solver.unscaled.clone(), solver.objective.feasible(self.baseline_point()));
        let mut multipliers = Vec::new();
        if penalties.has_free()
            || penalties.value(&point) > 0.0
            || self.kinked.is_some_and(|loss| loss.softness == 0.0)
        {
            solver.objective.penalties = penalties.strongest();
            let found = solver.fit()?.model;
            (point, multipliers) = (found.point, found.multipliers);
        }
        let at = self.evaluate(point, Vec::new());
        let (mut gradient, mut curvatures) =
            (at.gradient, self.hessian(&at.scores).curvatures.into_owned());
        if self.kinked.is_some() && !self.is_squares() {
            // A kinked loss counts as the parabola that has its mean value and slope.
            let slopes = if multipliers.is_empty() {
                self.slopes(&at.scores)
            } else {
                multipliers.iter().map(|beta| -beta).collect()
            };
            let squares: f64 =
                slopes.iter().zip(&design.weights).map(|(slope, s)| slope * slope / s).sum();
            (gradient, curvatures) = (
                design.pull_back(&slopes),
                design.weights.iter().map(|s| s * squares / (2.0 * at.loss)).collect(),
            );
        }

        let (mut enters, mut spread, mut free) = (0.0_f64, 0.0, 0);
        let has_l2 = (k..gradient.len()).any(|e| penalties.of(e).l2 > 0.0);
        let moments = has_l2.then(|| {
            (design.pull_back(&curvatures), design.pull_back_squares(Some(&curvatures), k))
        });
        for e in (k..gradient.len()).filter(|&e| !penalties.is_grouped(e)) {
            let (term, w) = (penalties.of(e), at.point[e]);
            let pull = crate::penalty::Scalar { l1: 0.0, l2: 0.0, ..term }
                .subgradient(w, -gradient[e])
                + gradient[e];
            if term.is_unpenalised() {
                free += 1;
            } else {
                enters = enters.max(pull.abs() / (term.l1 + term.l2 * w.abs()));
            }
            if let Some((sums, squares)) = moments.as_ref().filter(|_| term.l2 > 0.0) {
                spread += (squares[e]
                    - if design.intercept { sums[e] * sums[e] / sums[e % k] } else { 0.0 })
                    / term.l2;
            }
        }
        for group in &*penalties.groups {
            let pull = penalties.group_pull(group, &at.point, &gradient);
            enters = enters.max(
                Some(penalties.block.gauge(&pull))
                    .filter(|&gauge| gauge > 0.0)
                    .unwrap_or_else(|| vector::norm(&pull)),
            );
        }
        let even = spread / (design.given_shape().1 * k - free) as f64;
        let first = if has_l2 && (enters == 0.0 || enters > RIDGE_LIKE * even) {
            times * even
        } else {
            enters * (1.0 + MARGIN)
        };
        Ok((first > 0.0 && first.is_finite()).then_some(first))
    }
}

/// `points` values from `first` down to `min_ratio` times it, evenly in the logarithm.
pub fn geometric(first: f64, points: usize, min_ratio: f64) -> Result<Vec<f64>, Error> {
    Error::check_setting(
        "the number of points",
        points as f64,
        (1..=MOST_POINTS).contains(&points),
        "from 1 to 10,000",
    )?;
    Error::check_setting(
        "the least ratio",
        min_ratio,
        min_ratio > 0.0 && min_ratio <= 1.0,
        "above 0 and at most 1",
    )?;
    let last = (points - 1).max(1) as f64;
    Ok((0..points).map(|k| first * min_ratio.powf(k as f64 / last)).collect())
}
