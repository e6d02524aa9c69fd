//! Sweeps over the working set, and Newton steps on the face between them.

use dualfit_matrix::{Monitor, vector};
use rand::SeedableRng;

use rand_chacha::ChaCha8Rng;

use super::{Model, rise};
use crate::Error;
use crate::engines::sweeps::shuffled;
use crate::penalty::{Face, Group, Penalties, Working};
use crate::system::TRIFLE;

/// The most sweeps of one solve; the caller then renews the model.
const MOST_SWEEPS: usize = 400;
/// Variables that a kink holds are swept only so often.
const WHOLE_EVERY: usize = 4;
/// A step that is not exact waits until at most this share of the face changed in a sweep.
const SETTLED: f64 = 0.05;
/// The lengths at which a step is tried, with each variable stopped at its kink. They are tried again
/// as shares of the way to the first kink.
const LENGTHS: [f64; 4] = [1.0, 0.4, 0.1, 0.02];

pub(super) struct Descent<'a> {
    penalties: &'a Penalties,
    working: &'a Working,
    pub target: Vec<f64>,
    /// For each working group, the largest curvature that a step in it has met.
    curvatures: Vec<f64>,
    monitor: &'a Monitor,
    /// The work of the last run.
    pub total: usize,
    /// A fixed order crawls along the direction that correlated columns share.
    random: ChaCha8Rng,
}

/// The squares of a sweep's moves in the metric of the curvatures, and how many variables came to or
/// left a kink.
#[derive(Default)]
struct Sweep {
    moved: f64,
    changes: usize,
}

impl<'a> Descent<'a> {
    pub fn new(
        penalties: &'a Penalties,
        working: &'a Working,
        target: Vec<f64>,
        monitor: &'a Monitor,
    ) -> Self {
        Self {
            penalties,
            working,
            target,
            curvatures: vec![0.0; working.groups.len()],
            monitor,
            total: 0,
            random: ChaCha8Rng::seed_from_u64(0),
        }
    }

    /// Goes on until the moves of a sweep have fallen by `reduction`, and says whether they did
    /// within a `budget` of work.
    pub fn run(
        &mut self,
        model: &mut impl Model,
        reduction: f64,
        budget: usize,
    ) -> Result<bool, Error> {
        let (working, meter) = (self.working, self.monitor.meter());
        let grouped: usize =
            working.groups.iter().map(|&group| self.penalties.groups[group].variables.len()).sum();
        let (mut goal, mut last, mut is_solved) = (0.0, f64::INFINITY, false);
        let (mut spent, mut is_whole) = (0, true);
        self.total = 0;
        for round in 0..MOST_SWEEPS {
            let swept = if is_whole { working.scalars.clone() } else { self.moving() };
            let count = swept.len() + 2 * grouped;
            let Sweep { moved, changes } = self.sweep(model, swept);
            let size = self.moving().len() + grouped;
            let (cost, price) = model.costs(count, size);
            meter.spend(cost)?;
            (spent, self.total) = (spent + cost, self.total.saturating_add(cost));
            goal = if round == 0 { reduction * moved } else { goal };

            // An exact step is taken in any case if it is cheap, since small moves do not show that
            // the minimum is near.
            let is_cheap = model.is_exact()
                && !is_solved
                && !working.is_partial
                && price <= self.total.max(TRIFLE / 16);
            if is_whole
                && ((is_solved && changes == 0 && grouped == 0) || (moved <= goal && !is_cheap))
            {
                return Ok(true);
            } else if self.total > budget {
                break;
            }
            let remaining = if moved < last {
                (goal / moved).ln() / (moved / last).ln()
            } else {
                f64::INFINITY
            };
            let is_ripe = model.is_exact() || changes as f64 <= SETTLED * size as f64;
            let pays = 2 * spent >= price && is_ripe && remaining * cost as f64 > price as f64;
            (last, is_solved, is_whole) =
                (moved, false, moved <= goal || round % WHOLE_EVERY == WHOLE_EVERY - 1);
            if pays || (is_cheap && (moved <= goal || price <= 4 * cost)) {
                let has_fallen = self.face_step(model, goal)?;
                if !has_fallen && changes == 0 && model.is_exact() {
                    return Ok(true);
                }
                (spent, self.total, is_whole) = (0, self.total.saturating_add(price), true);
                (last, is_solved) = (f64::INFINITY, model.is_exact());
            }
        }
        Ok(false)
    }

    /// The working variables that stand alone, and that no kink or bound holds.
    fn moving(&self) -> Vec<usize> {
        self.working
            .scalars
            .iter()
            .copied()
            .filter(|&e| !self.penalties.of(e).holds(self.target[e]))
            .collect()
    }

    fn face(&self) -> Face {
        self.penalties.face(
            self.moving(),
            self.working.groups.iter().copied(),
            &self.target,
            &self.target,
        )
    }

    /// Minimises along each of some variables in turn, and takes a step in each group.
    fn sweep(&mut self, model: &mut impl Model, variables: Vec<usize>) -> Sweep {
        let mut sweep = Sweep::default();
        for e in shuffled(variables.len(), &mut self.random).map(|k| variables[k]) {
            let (term, w, h) = (self.penalties.of(e), self.target[e], model.curvature(e));
            let best = term.minimiser(h, h * w - model.slope(e));
            if best != w && best.is_finite() {
                model.advance(e, best - w);
                self.target[e] = best;
                sweep.moved += (h + term.l2) * (best - w) * (best - w);
                sweep.changes += usize::from(
                    term.holds(w) || term.holds(best) || (term.l1 > 0.0 && w * best < 0.0),
                );
            }
        }
        for place in shuffled(self.curvatures.len(), &mut self.random) {
            self.group_step(
                model,
                &self.penalties.groups[self.working.groups[place]],
                place,
                &mut sweep,
            );
        }
        sweep
    }

    /// A proximal gradient step, which descends if the curvature along it is under twice that assumed.
    fn group_step(
        &mut self,
        model: &mut impl Model,
        group: &Group,
        place: usize,
        sweep: &mut Sweep,
    ) {
        let (variables, assumed) = (&group.variables, &mut self.curvatures[place]);
        *assumed = variables
            .iter()
            .map(|&e| model.curvature(e))
            .fold(*assumed, f64::max)
            .max(f64::MIN_POSITIVE.sqrt());
        let (w, slopes) = (
            vector::gather(&self.target, variables),
            Vec::from_iter(variables.iter().map(|&e| model.slope(e))),
        );
        loop {
            let mut next = w.clone();
            vector::axpy(-1.0 / *assumed, &slopes, &mut next);
            self.penalties.prox(group, 1.0 / *assumed, &mut next);
            let step = Vec::from_iter(next.iter().zip(&w).map(|(next, w)| next - w));
            let squares = vector::dot(&step, &step);
            if squares == 0.0 || !squares.is_finite() {
                return;
            }
            let met = if variables.len() == 1 {
                *assumed
            } else {
                vector::dot(&model.product(variables, &step), &step) / squares
            };
            let descends = met.is_nan() || met < 1.5 * *assumed;
            *assumed = assumed.max(met);
            if descends {
                for ((&e, step), &next) in variables.iter().zip(step).zip(&next) {
                    model.advance(e, step);
                    self.target[e] = next;
                }
                sweep.moved += *assumed * squares;
                sweep.changes +=
                    usize::from((vector::norm_max(&w) == 0.0) != (vector::norm_max(&next) == 0.0));
                return;
            }
        }
    }

    /// Takes the longest trial of the model's step that descends, and says whether there was one.
    fn face_step(&mut self, model: &mut impl Model, goal: f64) -> Result<bool, Error> {
        let (penalties, from) = (self.penalties, &self.target);
        let face = self.face();
        let slopes = Vec::from_iter(face.variables.iter().map(|&e| model.slope(e)));
        let step = model.face_step(
            &face,
            (penalties, from),
            vector::plus(slopes.clone(), face.slopes.clone()),
            goal,
            self.monitor,
        )?;
        let first = face.advance(penalties, &mut from.clone(), &step, 0.0);
        let lengths = LENGTHS.into_iter().filter(|&length| length > first);
        for length in lengths.chain(LENGTHS.map(|share| share * first.min(1.0))) {
            let mut to = from.clone();
            face.advance(penalties, &mut to, &step, length);
            let taken = Vec::from_iter(face.variables.iter().map(|&e| to[e] - from[e]));
            // An exact step without groups has kept to its pieces, and descends.
            let is_sure = model.is_exact() && !face.has_groups();
            if is_sure
                || rise(&slopes, &taken, &model.product(&face.variables, &taken))
                    + penalties.rise(from, &to)
                    < 0.0
            {
                face.variables.iter().zip(&taken).for_each(|(&e, &step)| model.advance(e, step));
                self.target = to;
                // A sweep would bring back a group that has just left, before the others have made up for it.
                if model.is_exact()
                    && !is_sure
                    && length == first
                    && self.face().variables.len() < taken.len()
                {
                    self.face_step(model, goal)?;
                }
                return Ok(vector::norm_max(&taken) > 0.0);
            }
        }
        Ok(false)
    }
}
