//! Sweeps over the working set, and Newton steps on the face between them.

use chacha20::ChaCha8Rng;
use dualfit_matrix::{Monitor, vector};
use itertools::{Itertools, izip};
use rand::SeedableRng;

use super::Model;
use crate::engines::sweeps::shuffled;
use crate::penalty::Working;
use crate::system::{TRIFLE, descend};
use crate::{Face, Penalties, Result};

/// The most sweeps of one solve; the caller then renews the model.
const MOST_SWEEPS: usize = 400;
/// Variables that a kink holds are swept only so often.
const WHOLE_EVERY: usize = 4;
/// A step that is not exact waits until at most this share of the face changed in a sweep.
const SETTLED: f64 = 0.05;
/// The lengths at which a step is tried, with each variable stopped at its kink. They are tried again
/// as shares of the way to the first kink.
const LENGTHS: [f64; 4] = [1.0, 0.4, 0.1, 0.02];
/// Conjugate gradients get so many steps whatever the budget.
pub(super) const STEPS: usize = 50;

pub(super) struct Descent<'a> {
    pub penalties: &'a Penalties,
    working: &'a Working,
    pub target: Vec<f64>,
    pub monitor: &'a Monitor,
    /// The squares of a sweep's moves, in the metric of the curvatures, that are small enough.
    pub goal: f64,
    /// The steps that conjugate gradients may take.
    steps: usize,
    /// For each working group, the largest curvature that a step in it has met.
    curvatures: Vec<f64>,
    /// A fixed order crawls along the direction that correlated columns share.
    random: ChaCha8Rng,
}

impl<'a> Descent<'a> {
    pub fn new(g: &'a Penalties, working: &'a Working, target: Vec<f64>, by: &'a Monitor) -> Self {
        let (curvatures, random) = (vec![0.0; working.groups.len()], ChaCha8Rng::seed_from_u64(0));
        Self {
            penalties: g,
            working,
            target,
            monitor: by,
            goal: 0.0,
            steps: STEPS,
            curvatures,
            random,
        }
    }

    /// Goes on until the moves of a sweep have fallen to a `share`. Says whether they did within a
    /// `budget` of work, and how much it took.
    pub fn run<M: Model>(
        &mut self,
        model: &mut M,
        share: f64,
        budget: usize,
    ) -> Result<(bool, usize)> {
        let (working, meter) = (self.working, self.monitor.meter());
        let grouped: usize =
            working.groups.iter().map(|&k| self.penalties.groups[k].variables.len()).sum();
        let (mut last, mut is_solved, mut is_whole) = (f64::INFINITY, false, true);
        let (mut spent, mut total) = (0, 0_usize);
        let mut moving = Vec::new();
        for round in 0..MOST_SWEEPS {
            let swept = if is_whole { &working.scalars } else { &moving };
            let ((moved, changes), count) = (self.sweep(model, swept), swept.len());
            if changes > 0 || is_whole {
                moving = self.moving();
            }
            let size = moving.len() + grouped;
            let (cost, price) = model.costs(count + 2 * grouped, size);
            meter.spend(cost)?;
            (spent, total) = (spent + cost, total.saturating_add(cost));
            self.goal = if round == 0 { share * moved } else { self.goal };
            // An exact step is taken in any case if it is cheap, since small moves do not show that
            // the minimum is near.
            let is_cheap =
                M::IS_EXACT && !is_solved && !working.is_partial && price <= total.max(TRIFLE / 16);
            let (is_small, is_final) = (moved <= self.goal, is_solved && changes + grouped == 0);
            if is_whole && (is_final || (is_small && !is_cheap)) {
                return Ok((true, total));
            } else if total > budget {
                break;
            }
            let remaining = if moved < last {
                (self.goal / moved).ln() / (moved / last).ln()
            } else {
                f64::INFINITY
            };
            let is_ripe = M::IS_EXACT || changes as f64 <= SETTLED * size as f64;
            let pays = 2 * spent >= price && is_ripe && remaining * cost as f64 > price as f64;
            (last, is_solved, is_whole) =
                (moved, false, is_small || (round + 1) % WHOLE_EVERY == 0);
            if pays || (is_cheap && (is_small || price <= 4 * cost)) {
                self.steps = ((budget - total) / cost.max(1)).clamp(STEPS, M::MOST_STEPS);
                // Such a step can take far longer than the sweeps that the meter counts.
                self.monitor.check()?;
                if !self.face_step(model)? && changes == 0 && M::IS_EXACT {
                    return Ok((true, total));
                }
                (spent, total) = (0, total.saturating_add(price));
                (last, is_solved, is_whole) = (f64::INFINITY, M::IS_EXACT, true);
            }
        }
        Ok((false, total))
    }

    /// The same without a budget, for a model that is still at the `start` in some `variables`.
    pub fn finish(
        &mut self,
        model: &mut impl Model,
        variables: &[usize],
        start: &[f64],
        share: f64,
    ) -> Result<()> {
        variables.iter().for_each(|&e| model.advance(e, self.target[e] - start[e]));
        self.run(model, share, usize::MAX).map(drop)
    }

    /// The working variables that stand alone, and that no kink or bound holds.
    fn moving(&self) -> Vec<usize> {
        let moves = |&e: &usize| !self.penalties.of(e).holds(self.target[e]);
        self.working.scalars.iter().copied().filter(moves).collect()
    }

    fn face(&self) -> Face {
        self.penalties.face(self.moving(), &self.working.groups, &self.target)
    }

    /// Minimises along each of some variables in turn, and takes a step in each group. Gives the
    /// squares of the moves, and how many variables came to or left a kink.
    fn sweep(&mut self, model: &mut impl Model, variables: &[usize]) -> (f64, usize) {
        let (mut moved, mut changes) = (0.0, 0);
        for e in shuffled(variables.len(), &mut self.random).map(|k| variables[k]) {
            let (term, w, (g, h)) = (self.penalties.of(e), self.target[e], model.expansion(e));
            let best = term.minimiser(h, h * w - g);
            if best != w && best.is_finite() {
                model.advance(e, best - w);
                (self.target[e], moved) = (best, moved + (h + term.l2) * (best - w).powi(2));
                let crosses = term.l1 > 0.0 && w * best < 0.0;
                changes += usize::from(crosses || term.holds(w) || term.holds(best));
            }
        }
        for place in shuffled(self.curvatures.len(), &mut self.random) {
            let (squares, has_changed) = self.group_step(model, place).unwrap_or_default();
            (moved, changes) = (moved + squares, changes + usize::from(has_changed));
        }
        (moved, changes)
    }

    /// A proximal gradient step, which descends if the curvature along it is under twice that assumed.
    fn group_step(&mut self, model: &mut impl Model, place: usize) -> Option<(f64, bool)> {
        let group = &self.penalties.groups[self.working.groups[place]];
        let (g, own): (Vec<_>, Vec<_>) =
            group.variables.iter().map(|&e| model.expansion(e)).unzip();
        let (w, h) = (vector::gather(&self.target, &group.variables), &mut self.curvatures[place]);
        *h = h.max(vector::norm_max(&own)).max(f64::MIN_POSITIVE.sqrt());
        loop {
            let next = self.penalties.prox(
                group,
                1.0 / *h,
                &vector::plus(vector::scaled(-1.0 / *h, &g), &w),
            );
            let step = vector::minus(&next, &w);
            let squares = Some(vector::dot(&step, &step)).filter(|&s| s > 0.0 && s.is_finite())?;
            let along = || vector::dot(&model.product(&group.variables, &step), &step) / squares;
            let (assumed, met) = (*h, if step.len() == 1 { *h } else { along() });
            *h = assumed.max(met);
            if met.is_nan() || met < 1.5 * assumed {
                izip!(&group.variables, step).for_each(|(&e, step)| model.advance(e, step));
                izip!(&group.variables, &next).for_each(|(&e, &next)| self.target[e] = next);
                return Some((
                    *h * squares,
                    (vector::norm_max(&w) == 0.0) != (vector::norm_max(&next) == 0.0),
                ));
            }
        }
    }

    /// A model's step on a face by conjugate gradients, given the time of a `visit` to a variable.
    pub fn conjugate(
        &self,
        product: impl Fn(&[f64]) -> Vec<f64>,
        face: &Face,
        g: &[f64],
        precondition: impl Fn(&[f64]) -> Vec<f64>,
        visit: usize,
    ) -> Vec<f64> {
        let (meter, mut steps) = (self.monitor.meter(), 0);
        descend(face, product, precondition, g, |_, [_, left], _| {
            steps += 1;
            left <= self.goal || steps == self.steps || meter.spend(visit * g.len()).is_err()
        })
    }

    /// Takes the longest trial of the model's step that descends, and says whether there was one.
    fn face_step<M: Model>(&mut self, model: &mut M) -> Result<bool> {
        let (penalties, from, face) = (self.penalties, &self.target, self.face());
        let slopes = face.variables.iter().map(|&e| model.expansion(e).0).collect_vec();
        let step = model.face_step(self, &face, &vector::plus(slopes.clone(), &face.slopes))?;
        // Without groups, an exact step that has kept to its pieces descends.
        let first = face.advance(penalties, from, &step, 0.0).1;
        let is_sure = M::KEEPS_PIECES && face.groups.is_empty();
        let lengths = LENGTHS.into_iter().filter(|&length| length > first);
        for length in lengths.chain(LENGTHS.map(|share| share * first.min(1.0))) {
            let to = face.advance(penalties, from, &step, length).0;
            let taken = vector::minus(&face.gather(&to), &face.gather(from));
            let curved = || 0.5 * vector::dot(&model.product(&face.variables, &taken), &taken);
            if is_sure || vector::dot(&slopes, &taken) + curved() + penalties.rise(from, &to) < 0.0
            {
                izip!(&face.variables, &taken).for_each(|(&e, &step)| model.advance(e, step));
                self.target = to;
                // A sweep would bring back a group that has just left, before the others have made up for it.
                if M::IS_EXACT
                    && !is_sure
                    && length == first
                    && self.face().slopes.len() < taken.len()
                {
                    self.face_step(model)?;
                }
                return Ok(vector::norm_max(&taken) > 0.0);
            }
        }
        Ok(false)
    }
}
