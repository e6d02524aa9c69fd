//! A problem with a feasible point, and how far that point is from optimal.

use dualfit_matrix::{compensated, vector, vectorised};

use super::BoxQp;
use crate::weighted_quantile;

/// The whole problem, or what is left of it when some variables are held fixed.
#[derive(Debug, Clone)]
pub(super) struct Level {
    pub(super) problem: BoxQp,
    pub(super) x: Vec<f64>,
    /// The gradient less the problem's linear term. For the whole problem that is Hx.
    pub(super) product: Vec<f64>,
}

/// What one pass over a level shows.
#[derive(Debug, Clone)]
pub(super) struct Survey {
    /// The best multiplier of each group.
    pub(super) multipliers: Vec<f64>,
    /// gᵢ + λ.
    pub(super) reduced: Vec<f64>,
    /// How far the objective can be above its minimum.
    pub(super) gap: f64,
    /// The steepest slope of any feasible exchange.
    pub(super) violation: f64,
    /// The number of variables that are between their bounds, or would leave one.
    pub(super) unsettled: usize,
    /// The number that are between their bounds.
    pub(super) free: usize,
    /// Σ(uᵢ − lᵢ) over those, by which an error in the gradient is multiplied in the gap.
    pub(super) leverage: f64,
}

impl Level {
    pub(super) fn len(&self) -> usize {
        self.x.len()
    }

    #[inline]
    pub(super) fn gradient(&self, i: usize) -> f64 {
        self.product[i] + self.problem.linear[i]
    }

    #[inline]
    pub(super) fn can_rise(&self, i: usize) -> bool {
        self.x[i] < self.problem.upper[i]
    }

    #[inline]
    pub(super) fn can_fall(&self, i: usize) -> bool {
        self.x[i] > self.problem.lower[i]
    }

    #[inline]
    pub(super) fn is_free(&self, i: usize) -> bool {
        self.can_rise(i) & self.can_fall(i)
    }

    /// The problem in the variables `subset` alone. Its linear term is the gradient less λ, which
    /// the sums make harmless, so that it works with small numbers near the optimum.
    pub(super) fn restrict(&self, subset: &[usize], survey: &Survey) -> Self {
        let pick = |values: &[f64]| subset.iter().map(|&i| values[i]).collect::<Vec<_>>();
        let (whole, x) = (&self.problem, pick(&self.x));
        let groups: Vec<_> = subset.iter().map(|&i| whole.groups[i]).collect();
        let sum = |group| {
            let members = x.iter().zip(&groups).filter(|(_, g)| usize::from(**g) == group);
            compensated::sum(members.map(|(x, _)| *x))
        };
        let sums = (0..whole.sums.len()).map(sum).collect();
        let (linear, lower, upper) =
            (pick(&survey.reduced), pick(&whole.lower), pick(&whole.upper));
        let problem = BoxQp { linear, lower, upper, groups, sums, ..*whole };
        Self { problem, x, product: vec![0.0; subset.len()] }
    }

    /// How much the objective has fallen since the point `x`, where `survey` was taken.
    pub(super) fn gain_since(&self, x: &[f64], survey: &Survey) -> f64 {
        let gain = |i: usize| {
            let multiplier =
                survey.multipliers.get(usize::from(self.problem.groups[i])).unwrap_or(&0.0);
            (x[i] - self.x[i]) * (survey.reduced[i] + self.gradient(i) + multiplier) / 2.0
        };
        (0..x.len()).filter(|&i| x[i] != self.x[i]).map(gain).sum()
    }

    /// Moves a starting point along its own ray to the least objective, where the sums allow that.
    /// When the bounds have been scaled up, this carries the variables that were on them along.
    /// Returns the factor.
    pub(super) fn stretch(&mut self) -> f64 {
        /// A smaller factor gains little, and would round a product that may have been exact.
        const LEAST: f64 = 1.001;
        let Level { problem, x, product } = self;
        let room = |(i, &x): (usize, &f64)| {
            if x > 0.0 { problem.upper[i] / x } else { problem.lower[i] / x }
        };
        let most = x
            .iter()
            .enumerate()
            .filter(|(_, x)| **x != 0.0)
            .map(room)
            .fold(f64::INFINITY, f64::min);
        let t = (-vector::dot(&problem.linear, x) / vector::dot(x, product)).min(most);
        let stretches = t > LEAST && t.is_finite() && problem.sums.iter().all(|&sum| sum == 0.0);
        if stretches {
            product.iter_mut().for_each(|value| *value *= t);
            for (i, x) in x.iter_mut().enumerate().filter(|(_, x)| **x != 0.0) {
                let bound = if *x > 0.0 { problem.upper[i] } else { problem.lower[i] };
                *x = if t * *x / bound < 1.0 - 4.0 * f64::EPSILON { t * *x } else { bound };
            }
        }
        if stretches { t } else { 1.0 }
    }

    pub(super) fn survey(&self) -> Survey {
        let n = self.len();
        let BoxQp { linear, lower, upper, groups, sums, .. } = &self.problem;
        let (lower, upper, x) = (&lower[..n], &upper[..n], &self.x[..n]);
        let mut reduced: Vec<_> = self.product.iter().zip(linear).map(|(p, q)| p + q).collect();
        let found = (0..sums.len()).map(|group| self.best_multiplier(group as u8, &reduced));
        let (multipliers, slopes): (Vec<_>, Vec<_>) = found.unzip();
        if !multipliers.is_empty() {
            reduced.iter_mut().zip(groups).for_each(|(g, &k)| *g += multipliers[usize::from(k)]);
        }
        let (mut gap, mut steepest, mut leverage, mut unsettled, mut free) = (0.0, 0.0, 0.0, 0, 0);
        for (i, &r) in reduced[..n].iter().enumerate() {
            let (down, up) = (r * (x[i] - lower[i]), r * (x[i] - upper[i]));
            let term = if down > up { down } else { up };
            gap += term;
            let inside = (lower[i] < x[i]) & (x[i] < upper[i]);
            unsettled += usize::from(inside | (term > 0.0));
            free += usize::from(inside);
            leverage += f64::from(u8::from(inside)) * (upper[i] - lower[i]);
            steepest = if (term > 0.0) & (r.abs() > steepest) { r.abs() } else { steepest };
        }
        let violation = slopes.into_iter().fold(steepest, f64::max);
        Survey { multipliers, reduced, gap, violation, unsettled, free, leverage }
    }

    /// The λ that makes a group's gap least, and the group's steepest exchange.
    ///
    /// The gap's slope in −λ is Σ(uᵢ − lᵢ) over gᵢ < −λ, less Σ(xᵢ − lᵢ): so −λ is a weighted
    /// quantile of the gradient. It lies between the least gradient of a variable that can rise
    /// and the greatest of one that can fall, and the variables outside that range cancel.
    fn best_multiplier(&self, group: u8, gradient: &[f64]) -> (f64, f64) {
        let n = gradient.len();
        let BoxQp { lower, upper, groups, .. } = &self.problem;
        let (lower, upper, groups, x) = (&lower[..n], &upper[..n], &groups[..n], &self.x[..n]);
        let (mut least, mut greatest) = (f64::INFINITY, f64::NEG_INFINITY);
        vectorised!(for (i, &g) in gradient.iter().enumerate() {
            let member = groups[i] == group;
            least = least.min(if member & (x[i] < upper[i]) { g } else { f64::INFINITY });
            greatest = greatest.max(if member & (x[i] > lower[i]) { g } else { f64::NEG_INFINITY });
        });
        if greatest <= least {
            let ends: Vec<_> =
                [least, greatest].into_iter().filter(|end| end.is_finite()).collect();
            return (-ends.iter().sum::<f64>() / ends.len().max(1) as f64, 0.0);
        }
        let (mut points, mut count, mut mass) = (vec![(0.0, 0.0); n + 1], 0, 0.0);
        for (i, &g) in gradient.iter().enumerate() {
            // Written whether or not it is kept: a branch here is mispredicted half the time.
            let kept = (groups[i] == group) & (least <= g) & (g <= greatest);
            points[count] = (g, upper[i] - lower[i]);
            mass += f64::from(u8::from(kept)) * (x[i] - lower[i]);
            count += usize::from(kept);
        }
        (-weighted_quantile(&mut points[..count], mass), greatest - least)
    }
}
