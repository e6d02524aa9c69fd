//! The regulariser's Fenchel-Young terms, with every pull as unfavourable as its error allows.

use std::borrow::Cow;
use std::ops::Range;

use dualfit_matrix::{sum_parts, vector};
use dualfit_opt_core::Kkt;
use dualfit_opt_core::audit::at_worst;
use itertools::{Itertools, izip};

use super::{ROUNDING, Terms};
use crate::loss::clip;
use crate::penalty::{Group, Working};
use crate::{Objective, Penalties};

/// A cosine below this is zero in doubled precision. Such a column needs no help from its penalty,
/// which may be too small beside the targets for any arithmetic to see.
const ORTHOGONAL: f64 = 1e-20;
/// Multipliers that a model holds in `f64` settle a cosine no better than this.
pub(crate) const STORED: f64 = 1e-11;

/// v = Xᵀθ, by its negative, at a point.
pub(super) struct Pull<'a> {
    pub objective: &'a Objective<'a>,
    /// The objective's regulariser.
    g: &'a Penalties,
    point: &'a [f64],
    pub gradient: Cow<'a, [f64]>,
    pub lengths: &'a [f64],
    /// The error of an entry, for a column of length 1,
    pub error: f64,
    /// and how far it may move if θ is made again from scores with other rounding.
    pub wander: f64,
    /// ‖θ‖.
    pub norm: f64,
    /// The step along which θ was moved, if any, which tells how far off the optimum is.
    pub step: Vec<f64>,
    /// Whether θ is a model's own multipliers.
    pub is_given: bool,
}

impl<'a> Pull<'a> {
    /// One that has no errors.
    pub fn new(
        objective: &'a Objective<'a>,
        point: &'a [f64],
        gradient: Cow<'a, [f64]>,
        lengths: &'a [f64],
    ) -> Self {
        let (g, step, error, wander, norm) = (&objective.penalties, Vec::new(), 0.0, 0.0, 0.0);
        Self { objective, g, point, gradient, lengths, error, wander, norm, step, is_given: false }
    }

    pub fn length(&self, e: usize) -> f64 {
        self.lengths[self.g.column(e)]
    }

    /// The error of variable e's pull.
    fn doubt(&self, e: usize) -> f64 {
        (self.error + self.wander) * self.length(e) + 2.0 * f64::EPSILON * self.gradient[e].abs()
    }

    /// Variable e's pull, as a multiple of the most that counts as none. No shrinking meets an
    /// equality: it has to hold, for a column that rounding cannot tell from the one given.
    pub fn excess(&self, e: usize) -> f64 {
        let (column, length) = (self.g.column(e), self.length(e));
        let resolution = match self.g.of(e).is_unpenalised() {
            true => self.objective.design.noise(column, length, self.lengths[0]),
            false => ORTHOGONAL * length,
        };
        let most = self.gradient[e].abs() + self.error * length;
        if most == 0.0 { 0.0 } else { most / (resolution * self.norm) }
    }

    /// Whether the pulls that leave the dual function infinite are all close to counting as none.
    pub fn is_nearly_feasible(&self) -> bool {
        const NEAR: f64 = 1e4;
        let gap = |e: usize, v: f64| self.g.of(e).gap(self.point[e], v);
        let worst = |e: usize| at_worst(|v| gap(e, v), -self.gradient[e], self.doubt(e));
        let free = (0..self.point.len()).filter(|&e| self.g.is_free(e));
        let most =
            free.filter(|&e| worst(e).is_infinite()).map(|e| self.excess(e)).fold(0.0, f64::max);
        1.0 < most && most <= NEAR
    }

    /// The variables outside groups that have terms, and the groups that do.
    fn unsettled(&self) -> Working {
        let (Self { g, point, gradient, .. }, share) = (self, 1.0 - ROUNDING);
        let margin = (self.error + self.wander) * vector::norm(self.lengths);
        let scalars = g.unsettled(point, gradient, share, margin);
        Working {
            scalars,
            groups: g.unsettled_groups(point, gradient, share, margin),
            is_partial: false,
        }
    }

    fn groups<'s>(&'s self, among: &'s Working) -> impl Iterator<Item = &'s Group> {
        among.groups.iter().map(|&place| &self.g.groups[place])
    }

    /// The best share of the pull that is feasible, which may be none of it, with the terms of the
    /// columns there and those of the `rows`.
    pub fn best_share(&self, loss: f64, rows: impl Fn(f64) -> Terms) -> (f64, Terms, Terms) {
        let variables = self.unsettled();
        let best = self.balanced(&variables, loss).map(|(share, own)| (share, own, rows(share)));
        let none = || (0.0, self.terms(0.0, &variables), rows(0.0));
        best.filter(|(.., rows)| rows.bound.is_finite()).unwrap_or_else(none)
    }

    /// The whole pull, or the largest share that the L1 terms and the groups balance, whichever
    /// promises the smaller gap.
    fn balanced(&self, variables: &Working, loss: f64) -> Option<(f64, Terms)> {
        let g = self.g;
        let alone = |&e: &usize| g.of(e).shrinkage(self.point[e], -self.gradient[e], self.doubt(e));
        let of_group = |group: &Group| g.block.gauge(&self.of_group(group, 1.0).1).recip();
        let shares =
            variables.scalars.iter().map(alone).chain(self.groups(variables).map(of_group));
        let shrunk = Some(shares.fold(1.0, f64::min)).filter(|&share| share < 1.0);
        let shares = [1.0].into_iter().chain(shrunk.map(|share| share * (1.0 - ROUNDING)));
        let promise = |(share, terms): &(f64, Terms)| terms.bound + (1.0 - share).powi(2) * loss;
        let found = shares.map(|share| (share, self.terms(share, variables)));
        found
            .filter(|found| found.1.bound.is_finite())
            .min_by(|a, b| promise(a).total_cmp(&promise(b)))
    }

    /// A share of the pull on a group, over its price, and the most that its entries' sizes can be.
    fn of_group(&self, group: &Group, share: f64) -> (Vec<f64>, Vec<f64>) {
        let z = vector::scaled(share, &self.g.group_pull(group, self.point, &self.gradient));
        let scale = share / self.g.priced(group, self.point).0;
        let outer =
            izip!(&z, &group.variables).map(|(z, &e)| z.abs() + scale * self.doubt(e)).collect();
        (z, outer)
    }

    /// The terms of some variables and groups, at a share of the pull.
    fn terms(&self, share: f64, among: &Working) -> Terms {
        /// Fewer variables than this stay on one thread.
        const TASK: usize = 1 << 11;
        let variables = &among.scalars;
        let part = |places: Range<usize>| {
            let each = variables[places].iter().map(|&e| self.scalar_terms(e, share));
            each.fold(Terms::default(), Terms::plus)
        };
        let alone =
            sum_parts(0..variables.len(), (variables.len() / TASK).min(8), &part, &Terms::plus);
        self.groups(among).map(|group| self.group_terms(group, share)).fold(alone, Terms::plus)
    }

    #[inline]
    fn scalar_terms(&self, e: usize, share: f64) -> Terms {
        let (term, w) = (self.g.of(e), self.point[e]);
        let (v, error, gap) =
            (-share * self.gradient[e], share * self.doubt(e), |v| term.gap(w, v));
        let worst = at_worst(gap, v, error);
        if self.excess(e) <= 1.0 {
            // A pull that counts as none costs as much as it could on the way to the optimum.
            let origin = self.objective.problem.baseline().intercepts.get(e).unwrap_or(&0.0);
            let way = (w - origin).abs() + self.step.get(e).map_or(0.0, |step| step.abs());
            let bound = gap(0.0) + (v.abs() + error) * way;
            if bound < worst {
                return Terms { bound, gap: gap(0.0), shortfall: v.abs(), ..Terms::default() };
            }
        }
        // The rounding of θ itself moves the pull, and no solver can undo that.
        let unresolved = self.norm * if self.is_given { STORED } else { ROUNDING };
        let noise = ROUNDING * v.abs() + unresolved * self.length(e);
        let beyond = |v: f64| gap(clip(term.subgradient(w, v), v - noise, v + noise));
        let bound = worst + ROUNDING * (v * w).abs();
        let doubt = at_worst(beyond, v, error) - beyond(v);
        Terms {
            bound,
            gap: beyond(v),
            doubt,
            gain: term.gap(term.clamp(0.0), v),
            ..Terms::default()
        }
    }

    fn group_terms(&self, group: &Group, share: f64) -> Terms {
        let ((price, w), block) = (self.g.priced(group, self.point), &self.g.block);
        let (z, outer) = self.of_group(group, share);
        let (value, conjugate) = (block.value(&w), block.conjugate(&z));
        let worst = block.conjugate(&outer);
        let slip: f64 = izip!(&w, &z, &outer).map(|(w, z, most)| w.abs() * (most - z.abs())).sum();
        let (doubt, along) = (price * (worst - conjugate + slip), vector::dot(&z, &w));
        let gap = price * (value + conjugate - along);
        let rounding = 4.0 * ROUNDING * price * (value + worst);
        // The bounds take up the rest of the pull, and gain by it as far as they let the group move.
        let taken = -share * vector::dot(&vector::gather(&self.gradient, &group.variables), &w)
            - price * along;
        let gain = price * conjugate + if self.g.is_bounded { taken.max(0.0) } else { 0.0 };
        Terms {
            bound: gap + doubt + rounding,
            gap: (gap - rounding).max(0.0),
            doubt,
            gain,
            ..Terms::default()
        }
    }

    /// How far it is from being balanced by the regulariser.
    pub fn stationarity(&self) -> Kkt {
        let (g, unsettled, mut kkt) = (self.g, self.unsettled(), Kkt::default());
        for &e in &unsettled.scalars {
            let slack = g.slack(e, self.point, &self.gradient).abs();
            let kinked = if g.of(e).l1 > 0.0 { self.point[e].abs() } else { 0.0 };
            kkt.stationarity = kkt.stationarity.max(slack);
            kkt.complementarity = kkt.complementarity.max(slack * kinked);
        }
        for group in self.groups(&unsettled) {
            let (price, w) = g.priced(group, self.point);
            let mut moved = vector::plus(g.group_pull(group, self.point, &self.gradient), &w);
            g.block.prox(1.0, &mut moved);
            kkt.stationarity =
                kkt.stationarity.max(price * vector::norm_max(&vector::minus(&moved, &w)));
        }
        kkt
    }
}

impl Objective<'_> {
    /// What an engine steers by: about the gap at the slopes themselves, for losses that add up to
    /// `loss`. It leaves out the variables that are free, and the errors of the products.
    pub fn estimate(&self, point: &[f64], gradient: &[f64], loss: f64) -> f64 {
        let (penalties, k) = (&self.penalties, self.problem.outputs);
        if let Some(c) = penalties.ridge() {
            let slopes = izip!(&gradient[k..], &point[k..]).map(|(g, w)| g + c * w).collect_vec();
            return vector::dot(&slopes, &slopes) / (2.0 * c);
        }
        // Without errors the columns' lengths play no part.
        let lengths = vec![0.0; self.design.variables(1)];
        let pull = Pull::new(self, point, gradient.into(), &lengths);
        let mut variables = pull.unsettled();
        variables.scalars.retain(|&e| !penalties.of(e).is_unpenalised());
        let gap = |(share, terms): (f64, Terms)| terms.gap + (1.0 - share).powi(2) * loss;
        pull.balanced(&variables, loss).map_or(f64::INFINITY, gap)
    }
}
