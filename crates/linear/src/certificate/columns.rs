//! The regulariser's Fenchel-Young terms, with every pull as unfavourable as its error allows.

use dualfit_matrix::vector;
use dualfit_opt_core::Kkt;
use dualfit_opt_core::audit::at_worst;

use super::{ROUNDING, Terms};
use crate::evaluation::Evaluation;
use crate::loss::clip;
use crate::objective::Objective;
use crate::penalty::Group;

/// A cosine below this is zero in doubled precision. Such a column needs no help from its penalty,
/// which may be too small beside the targets for any arithmetic to see.
const ORTHOGONAL: f64 = 1e-20;
/// Multipliers that a model holds in `f64` settle a cosine no better than this.
pub(crate) const STORED: f64 = 1e-11;

/// v = Xᵀθ, by its negative.
#[derive(Clone, Copy)]
pub(super) struct Pull<'a> {
    pub gradient: &'a [f64],
    pub lengths: &'a [f64],
    /// The error of an entry, for a column of length 1,
    pub error: f64,
    /// and how far it may move if θ is made again from scores with other rounding.
    pub wander: f64,
    /// ‖θ‖.
    pub norm: f64,
    /// The step along which θ was moved, if any, which tells how far off the optimum is.
    pub step: &'a [f64],
    /// Whether θ is a model's own multipliers.
    pub is_given: bool,
}

impl Objective<'_> {
    /// The error of variable e's pull.
    #[inline]
    fn error(&self, pull: &Pull<'_>, e: usize) -> f64 {
        (pull.error + pull.wander) * pull.lengths[self.penalties.column(e)]
            + 2.0 * f64::EPSILON * pull.gradient[e].abs()
    }

    /// Variable e's pull, as a multiple of the most that counts as none. No shrinking meets an
    /// equality: it has to hold, for a column that rounding cannot tell from the one given.
    pub(super) fn excess(&self, pull: &Pull<'_>, e: usize) -> f64 {
        let column = self.penalties.column(e);
        let resolution = match self.penalties.of(e).is_unpenalised() {
            true => self.problem.design.noise(column, pull.lengths[column], pull.lengths[0]),
            false => ORTHOGONAL * pull.lengths[column],
        };
        let most = pull.gradient[e].abs() + pull.error * pull.lengths[column];
        if most == 0.0 { 0.0 } else { most / (resolution * pull.norm) }
    }

    /// Whether the pulls that leave the dual function infinite are all close to counting as none.
    pub(super) fn is_nearly_feasible(&self, point: &[f64], pull: &Pull<'_>) -> bool {
        const NEAR: f64 = 1e4;
        let is_infinite = |&e: &usize| {
            let gap = |v: f64| self.penalties.of(e).gap(point[e], v);
            self.penalties.is_free(e)
                && at_worst(gap, -pull.gradient[e], self.error(pull, e)).is_infinite()
        };
        let worst =
            (0..point.len()).filter(is_infinite).map(|e| self.excess(pull, e)).fold(0.0, f64::max);
        1.0 < worst && worst <= NEAR
    }

    /// The whole pull, or the largest share that the L1 terms and the groups balance, whichever
    /// promises the smaller gap; or else none of it. Returns that share, and the terms there.
    pub(super) fn best_share(&self, at: &Evaluation, pull: &Pull<'_>) -> (f64, Terms) {
        let (point, most) = (&at.point, pull.error + pull.wander);
        let margin = |e: usize| most * pull.lengths[self.penalties.column(e)];
        let variables = self.penalties.unsettled(point, pull.gradient, 1.0 - ROUNDING, margin);
        let shrunk = self.shrinkage(point, pull.gradient, &variables, |e| self.error(pull, e));
        let at_share = |share: f64| (share, self.column_terms(point, pull, share, &variables));
        let promise = |(share, terms): &(f64, Terms)| terms.bound + (1.0 - share).powi(2) * at.loss;
        let shares =
            std::iter::once(1.0).chain((shrunk < 1.0).then_some(shrunk * (1.0 - ROUNDING)));
        let best = shares
            .map(at_share)
            .filter(|found| found.1.bound.is_finite())
            .min_by(|a, b| promise(a).total_cmp(&promise(b)));
        best.unwrap_or_else(|| at_share(0.0))
    }

    fn shrinkage(
        &self,
        point: &[f64],
        gradient: &[f64],
        variables: &[usize],
        error: impl Fn(usize) -> f64,
    ) -> f64 {
        let penalties = &self.penalties;
        let scalars =
            variables.iter().map(|&e| penalties.of(e).shrinkage(point[e], -gradient[e], error(e)));
        let of_group = |group: &Group| {
            let pull = penalties.group_pull(group, point, gradient);
            let outer = pull
                .iter()
                .zip(&group.variables)
                .map(|(z, &e)| z.abs() + error(e) / penalties.price(group));
            penalties.block.gauge(&Vec::from_iter(outer)).recip()
        };
        scalars.chain(penalties.groups.iter().map(of_group)).fold(1.0, f64::min)
    }

    /// The terms of some `variables` that stand alone, at a share of the pull.
    fn scalar_terms(
        &self,
        point: &[f64],
        pull: &Pull<'_>,
        share: f64,
        variables: &[usize],
    ) -> Terms {
        let (penalties, mut terms, baseline) =
            (&self.penalties, Terms::default(), &self.problem.baseline().intercepts);
        let unresolved = pull.norm * if pull.is_given { STORED } else { ROUNDING };
        for &e in variables {
            let (term, w) = (penalties.of(e), point[e]);
            let (v, error) = (-share * pull.gradient[e], share * self.error(pull, e));
            let gap = |v: f64| term.gap(w, v);
            let worst = at_worst(gap, v, error);
            if self.excess(pull, e) <= 1.0 {
                // A pull that counts as none costs as much as it could on the way to the optimum.
                let way = (w - baseline.get(e).unwrap_or(&0.0)).abs()
                    + pull.step.get(e).map_or(0.0, |step| step.abs());
                let bound = gap(0.0) + (v.abs() + error) * way;
                if bound < worst {
                    (terms.bound, terms.gap) = (terms.bound + bound, terms.gap + gap(0.0));
                    terms.shortfall = terms.shortfall.max(v.abs());
                    continue;
                }
            }
            // The rounding of θ itself moves the pull, and no solver can undo that.
            let noise = ROUNDING * v.abs() + unresolved * pull.lengths[penalties.column(e)];
            let beyond = |v: f64| gap(clip(term.subgradient(w, v), v - noise, v + noise));
            terms.bound += worst + ROUNDING * (v * w).abs();
            terms.gap += beyond(v);
            terms.doubt += at_worst(beyond, v, error) - beyond(v);
            terms.gain += term.gap(term.clamp(0.0), v);
        }
        terms
    }

    /// Those, and the terms of the groups.
    pub(super) fn column_terms(
        &self,
        point: &[f64],
        pull: &Pull<'_>,
        share: f64,
        variables: &[usize],
    ) -> Terms {
        /// Fewer variables than this stay on one thread.
        const TASK: usize = 1 << 11;
        let part = |places: std::ops::Range<usize>| {
            self.scalar_terms(point, pull, share, &variables[places])
        };
        let (penalties, count) = (&self.penalties, variables.len());
        let mut terms =
            dualfit_matrix::sum_parts(0..count, (count / TASK).min(8), &part, &Terms::plus);
        for group in &*penalties.groups {
            let (price, block, w) =
                (penalties.price(group), &penalties.block, vector::gather(point, &group.variables));
            let z = Vec::from_iter(
                penalties.group_pull(group, point, pull.gradient).iter().map(|z| share * z),
            );
            let errors = Vec::from_iter(
                group.variables.iter().map(|&e| share * self.error(pull, e) / price),
            );
            let outer = Vec::from_iter(z.iter().zip(&errors).map(|(z, error)| z.abs() + error));
            let (value, conjugate, worst) =
                (block.value(&w), block.conjugate(&z), block.conjugate(&outer));
            let doubt = worst - conjugate
                + w.iter().zip(&errors).map(|(w, error)| w.abs() * error).sum::<f64>();
            let (here, rounding) =
                (value + conjugate - vector::dot(&z, &w), 4.0 * ROUNDING * (value + worst));
            terms.bound += price * (here + doubt + rounding);
            terms.gap += price * (here - rounding).max(0.0);
            terms.doubt += price * doubt;

            // The bounds take up the rest of the pull, and gain by it as far as they let the group move.
            let taken = group
                .variables
                .iter()
                .zip(&z)
                .map(|(&e, z)| (-share * pull.gradient[e] - price * z) * point[e]);
            terms.gain += price * conjugate
                + if penalties.is_bounded { taken.sum::<f64>().max(0.0) } else { 0.0 };
        }
        terms
    }

    /// What an engine steers by: about the gap at the slopes themselves, for losses that add up to
    /// `loss`. It leaves out the variables that are free, and all rounding.
    pub fn estimate(&self, point: &[f64], gradient: &[f64], loss: f64) -> f64 {
        let penalties = &self.penalties;
        if let Some(c) = penalties.ridge() {
            let mut slopes = gradient[penalties.outputs..].to_vec();
            vector::axpy(c, &point[penalties.outputs..], &mut slopes);
            return vector::dot(&slopes, &slopes) / (2.0 * c);
        }
        let mut variables = penalties.unsettled(point, gradient, 1.0, |_| 0.0);
        variables.retain(|&e| !penalties.of(e).is_unpenalised());
        let at_share = |share: f64| {
            let scalars =
                variables.iter().map(|&e| penalties.of(e).gap(point[e], -share * gradient[e]));
            let of_group = |group: &Group| {
                let z = Vec::from_iter(
                    penalties.group_pull(group, point, gradient).iter().map(|z| share * z),
                );
                let (w, block) = (vector::gather(point, &group.variables), &penalties.block);
                penalties.price(group)
                    * (block.value(&w) + block.conjugate(&z) - vector::dot(&z, &w))
            };
            scalars.chain(penalties.groups.iter().map(of_group)).sum::<f64>()
                + (1.0 - share).powi(2) * loss
        };
        match self.shrinkage(point, gradient, &variables, |_| 0.0) {
            1.0 => at_share(1.0),
            share => at_share(share * (1.0 - ROUNDING)).min(at_share(1.0)),
        }
    }

    /// How far a gradient is from being balanced by the regulariser.
    pub(super) fn stationarity(&self, point: &[f64], gradient: &[f64]) -> Kkt {
        let (penalties, mut kkt) = (&self.penalties, Kkt::default());
        for e in penalties.unsettled(point, gradient, 1.0, |_| 0.0) {
            let slack = (gradient[e] + penalties.of(e).subgradient(point[e], -gradient[e])).abs();
            kkt.stationarity = kkt.stationarity.max(slack);
            if penalties.of(e).l1 > 0.0 {
                kkt.complementarity = kkt.complementarity.max(slack * point[e].abs());
            }
        }
        for group in &*penalties.groups {
            let w = vector::gather(point, &group.variables);
            let mut moved = vector::plus(penalties.group_pull(group, point, gradient), w.clone());
            penalties.block.prox(1.0, &mut moved);
            vector::axpy(-1.0, &w, &mut moved);
            kkt.stationarity =
                kkt.stationarity.max(penalties.price(group) * vector::norm_max(&moved));
        }
        kkt
    }
}
