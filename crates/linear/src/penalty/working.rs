//! The coefficients that matter at a point, which under an L1 term are few.

use dualfit_matrix::{vector, vectorised};
use itertools::{Itertools, izip};

use super::{Group, Penalties};

/// A variable is a candidate once its pull is this share of what would move it. That is the strong
/// rule for a step of a tenth in the penalty.
const CANDIDATE: f64 = 0.9;
/// A working set takes this many candidates for each variable that moves,
const GROWTH: usize = 3;
/// and at least this many, or one in so many of all variables: a sweep over those costs far less than
/// the pass that finds more. Sparse columns beyond the first few are short, so it takes more of them.
const LEAST_CANDIDATES: usize = 64;
const SHARE: [usize; 2] = [200, 30];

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
    /// The variables outside groups that are not 0, or whose pull is above a `share` of their L1 term
    /// once `error` is added. Any other has no part in a gap or in the next step.
    pub fn unsettled(&self, point: &[f64], gradient: &[f64], share: f64, error: f64) -> Vec<usize> {
        /// Variables that are passed over together, on vector instructions.
        const RUN: usize = 32;
        let stirs = |l1: f64, w: f64, g: f64| (w != 0.0) | (g.abs() + error >= share * l1);
        let least = if self.columns.is_empty() { self.strength * self.usual.l1 } else { 0.0 };
        let (k, mut found) = (self.outputs, Vec::from_iter(0..self.outputs));
        if self.is_all_grouped && !self.groups.is_empty() {
            return found;
        }
        let runs = izip!((k..).step_by(RUN), point[k..].chunks(RUN), gradient[k..].chunks(RUN));
        vectorised!(for (first, w, g) in runs {
            if izip!(w, g).fold(false, |any, (&w, &g)| any | stirs(least, w, g)) {
                // No branch predicts the test, so count instead.
                let (mut own, mut count) = ([0; RUN + 1], 0);
                for (e, &w, &g) in izip!(first.., w, g) {
                    own[count] = e;
                    count += usize::from(stirs(self.of(e).l1, w, g) & !self.is_grouped(e));
                }
                found.extend(&own[..count]);
            }
        });
        found
    }

    /// The places of the groups of which the same holds: they are not 0, or a `share` of their penalty
    /// does not balance their pull.
    pub fn unsettled_groups(
        &self,
        point: &[f64],
        gradient: &[f64],
        share: f64,
        error: f64,
    ) -> Vec<usize> {
        let mut pull = Vec::new();
        let stirs = |group: &Group| {
            let scale = 1.0 / (share * self.strength * group.weight);
            self.is_bounded || group.is_used(point) || {
                pull.clear();
                pull.extend(group.variables.iter().map(|&e| scale * (gradient[e].abs() + error)));
                self.block.conjugate(&pull) != 0.0
            }
        };
        self.groups.iter().positions(stirs).collect()
    }

    /// The coefficients that move, and those that are nearest to joining them.
    pub fn working_set(&self, point: &[f64], gradient: &[f64], is_sparse: bool) -> Working {
        let (mut working, mut candidates) = (Working::default(), Vec::new());
        for &e in &self.unsettled(point, gradient, CANDIDATE, 0.0)[self.outputs..] {
            let (term, w, pull) = (self.of(e), point[e], -gradient[e]);
            let moves = |pull: f64| term.subgradient(w, pull) != pull;
            if !term.holds(w) || (moves(pull) && (w != 0.0 || term.l1 == 0.0)) {
                working.scalars.push(e);
            } else if moves(pull / CANDIDATE) {
                candidates.push((pull.abs() / term.l1, e, false));
            }
        }
        for place in self.unsettled_groups(point, gradient, CANDIDATE, 0.0) {
            let group = &self.groups[place];
            if group.is_used(point) {
                working.groups.push(place);
                continue;
            }
            let mut pull = self.group_pull(group, point, gradient);
            let strength = self.block.gauge(&pull);
            self.block.prox(CANDIDATE, &mut pull);
            candidates.extend((vector::norm_max(&pull) > 0.0).then_some((strength, place, true)));
        }
        let size = self.groups.first().map_or(1, |group| group.variables.len().max(1));
        // A column costs little more for all outputs than for one.
        let least = LEAST_CANDIDATES.div_ceil(size.div_ceil(self.outputs));
        let least = least.max((point.len() / SHARE[usize::from(is_sparse)]).div_ceil(size));
        let room = least.max(GROWTH * (working.scalars.len() + working.groups.len()));
        if candidates.len() > room {
            let (_, next, _) = candidates.select_nth_unstable_by(room, |a, b| b.0.total_cmp(&a.0));
            working.is_partial = next.0 > 1.0;
        }
        for (_, index, is_group) in candidates.into_iter().take(room) {
            if is_group { &mut working.groups } else { &mut working.scalars }.push(index);
        }
        working.scalars.sort_unstable();
        working
    }
}
