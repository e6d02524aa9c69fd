//! A regulariser on the variables of a design: a scalar term for each, and a term for each group.

use std::sync::Arc;

use dualfit_matrix::{compensated, vector};

use super::block::Norm;
use super::{BlockPenalty, Penalty, Regulariser, Scalar};
use crate::Design;

/// A variable is a candidate once its pull is this share of what would move it. That is the strong
/// rule for a step of a tenth in the penalty.
const CANDIDATE: f64 = 0.9;
/// A working set takes this many candidates for each variable that moves,
const GROWTH: usize = 3;
/// and at least this many, or one in so many of all variables: a sweep over those costs far less than
/// the pass that finds more.
const LEAST_CANDIDATES: usize = 64;
const SHARE: usize = 200;

/// λ·g. Where there is no intercept, its variable is bounded to 0.
#[derive(Clone)]
pub(crate) struct Penalties {
    /// λ.
    pub strength: f64,
    pub outputs: usize,
    intercept: Scalar,
    /// The term of a feature at λ = 1, unless the `columns` have their own.
    usual: Scalar,
    /// Each feature's term, and whether it is in a group, whose members keep only their bounds.
    columns: Arc<[(Scalar, bool)]>,
    pub groups: Arc<[Group]>,
    pub block: Arc<dyn BlockPenalty>,
    pub is_bounded: bool,
}

/// Variables that pay λ · weight · φ together.
pub(crate) struct Group {
    pub variables: Vec<usize>,
    weight: f64,
}

/// The coefficients that a step may move.
#[derive(Default)]
pub(crate) struct Working {
    /// The variables that stand alone, rising.
    pub scalars: Vec<usize>,
    pub groups: Vec<usize>,
    /// Whether it leaves out some that are pulled hard enough to move.
    pub is_partial: bool,
}

impl Penalties {
    /// For a regulariser that has been checked, at λ = 1.
    pub fn new(regulariser: &Regulariser, design: &Design<'_>, k: usize) -> Self {
        let Regulariser { penalty, own, factors, structure } = regulariser;
        let ((l1, l2), d) = (penalty.weights(), design.shape().1);
        let lower = if structure.non_negative { 0.0 } else { f64::NEG_INFINITY };
        let (usual, is_grouped) =
            (Scalar { l1, l2, lower, ..Scalar::FREE }, own.is_some() || *penalty == Penalty::Group);
        let (mut columns, mut groups) = (Vec::new(), Vec::new());
        if is_grouped
            || factors.is_some()
            || !(structure.bounds.is_empty() && structure.unpenalised.is_empty())
        {
            let free = std::collections::BTreeSet::from_iter(&structure.unpenalised);
            let factor = |j: usize| {
                if free.contains(&j) { 0.0 } else { factors.as_ref().map_or(1.0, |f| f[j]) }
            };
            let scaled =
                |factor: f64| (Scalar { l1: factor * l1, l2: factor * l2, ..usual }, false);
            columns = (0..d).map(|j| scaled(factor(design.given_feature(j)))).collect();
            for (bound, j) in
                structure.bounds.iter().filter_map(|b| Some((b, design.feature(b.column)?)))
            {
                let term = &mut columns[j].0;
                term.lower = bound.lower.map_or(term.lower, |lower| lower.max(term.lower));
                term.upper = bound.upper.map_or(term.upper, |upper| upper.min(term.upper));
            }
            let alone = (0..d).map(|j| vec![design.given_feature(j)]);
            for mut members in
                structure.groups.iter().cloned().chain(alone).take_while(|_| is_grouped)
            {
                members.retain(|&j| {
                    factor(j) > 0.0 && design.feature(j).is_none_or(|j| !columns[j].1)
                });
                // The norm of one coefficient is its L1 term.
                if members.is_empty() || (members.len() * k == 1 && own.is_none()) {
                    continue;
                }
                let squares: f64 = members.iter().map(|&j| factor(j).powi(2)).sum();
                let weight =
                    (squares / if own.is_some() { members.len() as f64 } else { 1.0 }).sqrt();
                let features = members.iter().filter_map(|&j| design.feature(j));
                features
                    .clone()
                    .for_each(|j| columns[j] = (Scalar { l1: 0.0, ..columns[j].0 }, true));
                groups.push(Group {
                    variables: features.flat_map(|j| (j + 1) * k..(j + 2) * k).collect(),
                    weight,
                });
            }
        }
        Self {
            strength: 1.0,
            outputs: k,
            intercept: if design.intercept { Scalar::FREE } else { Scalar::ZERO },
            usual,
            columns: columns.into(),
            groups: groups.into(),
            block: own.clone().unwrap_or_else(|| Arc::new(Norm)),
            is_bounded: structure.is_bounded(),
        }
    }

    /// The same at another λ.
    pub fn at(&self, strength: f64) -> Self {
        let mut scaled = Self { strength, ..self.clone() };
        if strength == 0.0 {
            scaled.groups = Arc::new([]);
        }
        scaled
    }

    /// The limit as λ grows, in which each penalised coefficient is as near to 0 as it may be.
    pub fn strongest(&self) -> Self {
        let pinned = |term: Scalar, grouped: bool| match term.is_unpenalised() && !grouped {
            true => term,
            false => Scalar { lower: term.clamp(0.0), upper: term.clamp(0.0), ..Scalar::FREE },
        };
        let columns =
            self.columns.iter().map(|&(term, grouped)| (pinned(term, grouped), false)).collect();
        Self { usual: pinned(self.usual, false), columns, is_bounded: true, ..self.at(0.0) }
    }

    /// The term of variable e.
    #[inline]
    pub fn of(&self, e: usize) -> Scalar {
        if e < self.outputs {
            return self.intercept;
        }
        let term =
            if self.columns.is_empty() { self.usual } else { self.columns[self.column(e) - 1].0 };
        Scalar { l1: self.strength * term.l1, l2: self.strength * term.l2, ..term }
    }

    /// The column of [1 X] that variable e belongs to.
    #[inline]
    pub fn column(&self, e: usize) -> usize {
        if self.outputs == 1 { e } else { e / self.outputs }
    }

    #[inline]
    pub fn is_grouped(&self, e: usize) -> bool {
        !self.groups.is_empty() && e >= self.outputs && self.columns[self.column(e) - 1].1
    }

    /// Whether variable e pays nothing, so that no shrinking of a dual point makes up for its pull.
    pub fn is_free(&self, e: usize) -> bool {
        let term = self.of(e);
        term.is_unpenalised() && term.lower < term.upper && !self.is_grouped(e)
    }

    /// Whether λ·g has no kinks and no bounds.
    pub fn is_quadratic(&self) -> bool {
        let is_smooth = |column: usize| self.of(column * self.outputs).l1 == 0.0;
        !self.is_bounded && self.groups.is_empty() && (1..=self.columns.len().max(1)).all(is_smooth)
    }

    /// Whether any coefficient [is free](Self::is_free).
    pub fn has_free(&self) -> bool {
        (1..=self.columns.len().max(1)).any(|column| self.is_free(column * self.outputs))
    }

    /// c, if λ·g is c‖w‖²/2 and not 0.
    pub fn ridge(&self) -> Option<f64> {
        let c = self.strength * self.usual.l2;
        (self.columns.is_empty() && self.is_quadratic() && c > 0.0).then_some(c)
    }

    /// What a group pays for each unit of φ.
    pub fn price(&self, group: &Group) -> f64 {
        self.strength * group.weight
    }

    pub fn value(&self, point: &[f64]) -> f64 {
        let of_group = |group: &Group| {
            self.price(group) * self.block.value(&vector::gather(point, &group.variables))
        };
        let scalars =
            (0..point.len()).filter(|&e| point[e] != 0.0).map(|e| self.of(e).value(point[e]));
        compensated::sum(scalars.chain(self.groups.iter().map(of_group)))
    }

    /// λ·g(to) − λ·g(from).
    pub fn rise(&self, from: &[f64], to: &[f64]) -> f64 {
        /// Over a step below this share of a group, the trapezoid rule errs less than a difference of values.
        const SHORT: f64 = 1e-6;
        let scalars =
            (0..to.len()).filter(|&e| from[e] != to[e]).map(|e| self.of(e).rise(from[e], to[e]));
        let of_group = |group: &Group| {
            let (from, to) =
                (vector::gather(from, &group.variables), vector::gather(to, &group.variables));
            let mut step = to.clone();
            vector::axpy(-1.0, &from, &mut step);
            let slopes = |w: &[f64]| {
                self.block.gradient(w).filter(|_| vector::norm(&step) < SHORT * vector::norm(w))
            };
            self.price(group)
                * match slopes(&from).zip(slopes(&to)) {
                    Some((before, after)) => 0.5 * vector::dot(&vector::plus(before, after), &step),
                    None => self.block.value(&to) - self.block.value(&from),
                }
        };
        let moved =
            self.groups.iter().filter(|group| group.variables.iter().any(|&e| from[e] != to[e]));
        scalars.chain(moved.map(of_group)).sum()
    }

    /// The proximal step of a group within its bounds. Those at 0 commute with the shrinking, which is
    /// blind to signs. Under others the norm's step is clamp(v·r/(r + t)), where r is the norm of that.
    pub fn prox(&self, group: &Group, step: f64, w: &mut [f64]) {
        let t = step * self.price(group);
        if !self.is_bounded {
            return self.block.prox(t, w);
        }
        let given = Vec::from_iter(group.variables.iter().map(|&e| self.of(e)).zip(w.to_vec()));
        w.iter_mut()
            .zip(&given)
            .for_each(|(w, (term, v))| *w = if term.clamp(*v) == 0.0 { 0.0 } else { *v });
        self.block.prox(t, w);
        if w.iter().zip(&given).any(|(&w, (term, _))| term.clamp(w) != w) {
            let mut excess = |r: f64| {
                w.iter_mut()
                    .zip(&given)
                    .for_each(|(w, (term, v))| *w = term.clamp(v * r / (r + t)));
                r - vector::norm(w)
            };
            let (mut low, mut high) =
                (0.0_f64, given.iter().map(|(term, v)| term.clamp(*v).abs()).sum::<f64>());
            while low < low.midpoint(high) && high - low > f64::EPSILON * high {
                let r = low.midpoint(high);
                *if excess(r) > 0.0 { &mut high } else { &mut low } = r;
            }
            excess(high);
        }
    }

    /// The pull −gradient on a group over its price, without the part that its bounds take up.
    pub fn group_pull(&self, group: &Group, point: &[f64], gradient: &[f64]) -> Vec<f64> {
        let mut pull =
            Vec::from_iter(group.variables.iter().map(|&e| -gradient[e] / self.price(group)));
        if self.is_bounded {
            let slopes = self.block.gradient(&vector::gather(point, &group.variables));
            for (k, &e) in group.variables.iter().enumerate() {
                let slope = slopes.as_ref().map_or(0.0, |slopes| slopes[k]);
                pull[k] -= self.of(e).subgradient(point[e], pull[k] - slope);
            }
        }
        pull
    }

    /// The variables outside groups that are not 0, or whose pull is above a `share` of their L1 term
    /// once `error` is added. Any other has no part in a gap or in the next step.
    pub fn unsettled(
        &self,
        point: &[f64],
        gradient: &[f64],
        share: f64,
        error: impl Fn(usize) -> f64,
    ) -> Vec<usize> {
        // No branch predicts the test, so count instead.
        let (mut found, mut count) = (vec![0; point.len() + 1], 0);
        for (e, (w, g)) in point.iter().zip(gradient).enumerate() {
            found[count] = e;
            let l1 = self.of(e).l1;
            count += usize::from(
                ((*w != 0.0) | (g.abs() + error(e) >= share * l1)) & !self.is_grouped(e),
            );
        }
        found.truncate(count);
        found
    }

    /// The coefficients that move, and those that are nearest to joining them.
    pub fn working_set(&self, point: &[f64], gradient: &[f64]) -> Working {
        let (mut working, mut candidates) = (Working::default(), Vec::new());
        for e in self
            .unsettled(point, gradient, CANDIDATE, |_| 0.0)
            .into_iter()
            .filter(|&e| e >= self.outputs)
        {
            let (term, w, pull) = (self.of(e), point[e], -gradient[e]);
            let moves = |pull: f64| term.subgradient(w, pull) != pull;
            if !term.holds(w) || (moves(pull) && (w != 0.0 || term.l1 == 0.0)) {
                working.scalars.push(e);
            } else if moves(pull / CANDIDATE) {
                candidates.push((pull.abs() / term.l1, e, false));
            }
        }
        for (place, group) in self.groups.iter().enumerate() {
            if group.variables.iter().any(|&e| point[e] != 0.0) {
                working.groups.push(place);
                continue;
            }
            let mut pull = self.group_pull(group, point, gradient);
            let strength = self.block.gauge(&pull);
            self.block.prox(CANDIDATE, &mut pull);
            candidates.extend(pull.iter().any(|&w| w != 0.0).then_some((strength, place, true)));
        }
        let size = self.groups.first().map_or(1, |group| group.variables.len().max(1));
        let least = LEAST_CANDIDATES.max(point.len() / SHARE).div_ceil(size);
        let room = least.max(GROWTH * (working.scalars.len() + working.groups.len()));
        if candidates.len() > room {
            working.is_partial =
                candidates.select_nth_unstable_by(room, |a, b| b.0.total_cmp(&a.0)).1.0 > 1.0;
            candidates.truncate(room);
        }
        for (_, index, is_group) in candidates {
            if is_group { &mut working.groups } else { &mut working.scalars }.push(index);
        }
        working.scalars.sort_unstable();
        working
    }

    /// Makes each column's values sum to zero over a softmax's classes. That changes no probability,
    /// and can only lower an L2 term. Columns with kinks or bounds are left alone.
    pub fn balance(&self, point: &mut [f64]) {
        let k = self.outputs;
        for (column, values) in point.chunks_mut(k).enumerate().take_while(|_| k > 1) {
            if (Scalar { l2: 0.0, ..self.of(column * k) }) == Scalar::FREE
                && !self.is_grouped(column * k)
            {
                let mean = values.iter().sum::<f64>() / k as f64;
                values.iter_mut().for_each(|value| *value -= mean);
            }
        }
    }
}
