//! A regulariser on the variables of a design: a scalar term for each, and a term for each group.

use dualfit_opt_core::descent::root;
use std::collections::BTreeSet;
use std::sync::Arc;

use dualfit_matrix::{compensated, vector};
use itertools::{Itertools, izip};

use super::block::Norm;
use super::{BlockPenalty, Penalty, Regulariser, Scalar};
use crate::Problem;

/// λ·g. Where there is no intercept, its variable is bounded to 0.
#[derive(Clone)]
pub(crate) struct Penalties {
    /// λ.
    pub strength: f64,
    pub outputs: usize,
    intercept: Scalar,
    /// The term of a feature at λ = 1, unless the `columns` have their own.
    pub(super) usual: Scalar,
    /// Each feature's term, and whether it is in a group, whose members keep only their bounds.
    pub(super) columns: Arc<[(Scalar, bool)]>,
    pub groups: Arc<[Group]>,
    pub block: Arc<dyn BlockPenalty>,
    pub is_bounded: bool,
    pub(super) is_all_grouped: bool,
    is_softmax: bool,
}

/// Variables that pay λ · weight · φ together.
pub(crate) struct Group {
    pub variables: Vec<usize>,
    pub(super) weight: f64,
}

impl Group {
    /// Whether any of them is not 0 at a point.
    pub fn is_used(&self, point: &[f64]) -> bool {
        self.variables.iter().any(|&e| point[e] != 0.0)
    }
}

impl Penalties {
    /// At λ = 1.
    pub fn new(problem: &Problem<'_>) -> Self {
        let Regulariser { penalty, own, factors, structure } = &problem.regulariser;
        let ((l1, l2), given, k) = (penalty.weights(), &problem.design.given, problem.outputs);
        let lower = if structure.non_negative { 0.0 } else { f64::NEG_INFINITY };
        let usual = Scalar { l1, l2, lower, ..Scalar::FREE };
        let free = BTreeSet::from_iter(&structure.unpenalised);
        let factor =
            |j| if free.contains(&j) { 0.0 } else { factors.as_ref().map_or(1.0, |f| f[j]) };
        let is_grouped = own.is_some() || *penalty == Penalty::Group;
        let is_even =
            !is_grouped && factors.is_none() && structure.bounds.is_empty() && free.is_empty();
        let each = (0..if is_even { 0 } else { given.features() }).map(|j| given.column(j));
        let scaled = |factor: f64| (Scalar { l1: factor * l1, l2: factor * l2, ..usual }, false);
        let mut columns = each.clone().map(factor).map(scaled).collect_vec();
        let mut groups = vec![];
        for (bound, j) in
            structure.bounds.iter().filter_map(|b| Some((b, given.feature(b.column)?)))
        {
            let term = &mut columns[j].0;
            term.lower = bound.lower.map_or(term.lower, |lower| lower.max(term.lower));
            term.upper = bound.upper.map_or(term.upper, |upper| upper.min(term.upper));
        }
        let all = structure.groups.iter().cloned().chain(each.map(|j| vec![j]));
        for mut members in all.take_while(|_| is_grouped) {
            members.retain(|&j| factor(j) > 0.0 && given.feature(j).is_none_or(|j| !columns[j].1));
            // The norm of one coefficient is its L1 term.
            if members.len() * k > usize::from(own.is_none()) {
                let squares: f64 = members.iter().map(|&j| factor(j).powi(2)).sum();
                let weight =
                    (squares / if own.is_some() { members.len() as f64 } else { 1.0 }).sqrt();
                let features = members.iter().filter_map(|&j| given.feature(j));
                features.clone().for_each(|j| (columns[j].0.l1, columns[j].1) = (0.0, true));
                let variables = features.flat_map(|j| (j + 1) * k..(j + 2) * k).collect();
                groups.push(Group { variables, weight });
            }
        }
        let intercept = if problem.design.intercept { Scalar::FREE } else { Scalar::ZERO };
        let is_all_grouped = columns.iter().all(|&(_, is_grouped)| is_grouped);
        let (columns, groups, is_bounded) = (columns.into(), groups.into(), structure.is_bounded());
        let block = own.clone().unwrap_or_else(|| Arc::new(Norm));
        Self {
            strength: 1.0,
            outputs: k,
            intercept,
            usual,
            columns,
            groups,
            block,
            is_bounded,
            is_all_grouped,
            is_softmax: problem.is_softmax(),
        }
    }

    /// The same at another λ.
    pub fn at(&self, strength: f64) -> Self {
        let groups = if strength == 0.0 { Arc::default() } else { self.groups.clone() };
        Self { strength, groups, ..self.clone() }
    }

    /// The limit as λ grows, in which each penalised coefficient is as near to 0 as it may be.
    pub fn strongest(&self) -> Self {
        let pinned = |&(term, grouped): &(Scalar, bool)| match term.is_unpenalised() && !grouped {
            true => (term, false),
            false => (Scalar { lower: term.clamp(0.0), upper: term.clamp(0.0), ..term }, false),
        };
        let (usual, columns) = (pinned(&(self.usual, false)).0, self.columns.iter().map(pinned));
        Self { usual, columns: columns.collect(), is_bounded: true, ..self.at(0.0) }
    }

    /// The term of variable e.
    #[inline]
    pub fn of(&self, e: usize) -> Scalar {
        let term = match &*self.columns {
            _ if e < self.outputs => return self.intercept,
            [] => self.usual,
            columns => columns[self.column(e) - 1].0,
        };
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

    /// Whether any coefficient [is free](Self::is_free).
    pub fn has_free(&self) -> bool {
        (1..=self.columns.len().max(1)).any(|column| self.is_free(column * self.outputs))
    }

    /// Whether λ·g has no kinks and no bounds.
    pub fn is_quadratic(&self) -> bool {
        let is_smooth = |column: usize| self.of(column * self.outputs).l1 == 0.0;
        !self.is_bounded && self.groups.is_empty() && (1..=self.columns.len().max(1)).all(is_smooth)
    }

    /// c, if λ·g is c‖w‖²/2 and not 0.
    pub fn ridge(&self) -> Option<f64> {
        let c = self.strength * self.usual.l2;
        (self.columns.is_empty() && self.is_quadratic() && c > 0.0).then_some(c)
    }

    /// The L1 term, if it is above 0 and the same for all coefficients, and none has a bound.
    pub fn lasso(&self) -> Option<f64> {
        let l1 = self.strength * self.usual.l1;
        (self.columns.is_empty() && !self.is_bounded && l1 > 0.0).then_some(l1)
    }

    /// What a group pays for each unit of φ, and its coefficients at a point.
    pub fn priced(&self, group: &Group, point: &[f64]) -> (f64, Vec<f64>) {
        (self.strength * group.weight, vector::gather(point, &group.variables))
    }

    /// The objective's slope in variable e, or at a kink the least one, given that of the losses.
    pub fn slack(&self, e: usize, point: &[f64], gradient: &[f64]) -> f64 {
        gradient[e] + self.of(e).subgradient(point[e], -gradient[e])
    }

    pub fn value(&self, point: &[f64]) -> f64 {
        let used = self.groups.iter().filter(|group| group.is_used(point));
        let groups = used.map(|group| self.priced(group, point));
        let scalars = point.iter().positions(|&w| w != 0.0).map(|e| self.of(e).value(point[e]));
        compensated::sum(scalars.chain(groups.map(|(price, w)| price * self.block.value(&w))))
    }

    /// λ·g(to) − λ·g(from).
    pub fn rise(&self, from: &[f64], to: &[f64]) -> f64 {
        /// Over a step below this share of a group, the trapezoid rule errs less than a difference of values.
        const SHORT: f64 = 1e-6;
        let of_group = |group: &Group| {
            let ((price, from), (_, to)) = (self.priced(group, from), self.priced(group, to));
            let (step, block) = (vector::minus(&to, &from), &self.block);
            let slopes =
                |w| block.gradient(w).filter(|_| vector::norm(&step) < SHORT * vector::norm(w));
            match slopes(&from).zip(slopes(&to)) {
                Some((a, b)) => price * 0.5 * vector::dot(&vector::plus(a, b), &step),
                None => price * (block.value(&to) - block.value(&from)),
            }
        };
        let has_moved = |&e: &usize| from[e] != to[e];
        let scalars = (0..to.len()).filter(has_moved).map(|e| self.of(e).rise(from[e], to[e]));
        let groups = self.groups.iter().filter(|group| group.variables.iter().any(has_moved));
        scalars.chain(groups.map(of_group)).sum()
    }

    /// The proximal step of a group within its bounds. Those at 0 commute with the shrinking, which is
    /// blind to signs. Under others the norm's step is clamp(v·r/(r + t)), where r is the norm of that.
    pub fn prox(&self, group: &Group, step: f64, v: &[f64]) -> Vec<f64> {
        let t = step * self.strength * group.weight;
        let terms = || izip!(group.variables.iter().map(|&e| self.of(e)), v);
        let mut w =
            terms().map(|(term, &v)| if term.clamp(v) == 0.0 { 0.0 } else { v }).collect_vec();
        self.block.prox(t, &mut w);
        if izip!(terms(), &w).all(|((term, _), &w)| term.clamp(w) == w) {
            return w;
        }
        let at = |r: f64| terms().map(|(term, v)| term.clamp(v * r / (r + t))).collect_vec();
        let most: f64 = terms().map(|(term, &v)| term.clamp(v).abs()).sum();
        at(root(|r| (r - vector::norm(&at(r)), 0.0), (0.5 * most, most), (0.0, most)))
    }

    /// The pull −gradient on a group over its price, without the part that its bounds take up.
    pub fn group_pull(&self, group: &Group, point: &[f64], gradient: &[f64]) -> Vec<f64> {
        let (price, w) = self.priced(group, point);
        let mut pull = group.variables.iter().map(|&e| -gradient[e] / price).collect_vec();
        if self.is_bounded {
            let slopes = self.block.gradient(&w).unwrap_or_else(|| vec![0.0; w.len()]);
            for (pull, &e, slope) in izip!(&mut pull, &group.variables, slopes) {
                *pull -= self.of(e).subgradient(point[e], *pull - slope);
            }
        }
        pull
    }

    /// Makes each column's values sum to zero over a softmax's classes. That changes no probability,
    /// and can only lower an L2 term. Columns with kinks or bounds are left alone.
    pub fn balance(&self, point: &mut [f64]) {
        let k = self.outputs;
        for (e, values) in (0..).step_by(k).zip(point.chunks_mut(k)).take_while(|_| self.is_softmax)
        {
            if (Scalar { l2: 0.0, ..self.of(e) }) == Scalar::FREE && !self.is_grouped(e) {
                let mean = values.iter().sum::<f64>() / k as f64;
                values.iter_mut().for_each(|value| *value -= mean);
            }
        }
    }
}
