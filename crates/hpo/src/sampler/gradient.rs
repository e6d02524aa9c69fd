//! Quasi-Newton descent on the continuous parameters, for each setting of the others.
//!
//! The search is replayed from its start for every proposal, reading losses and gradients from the
//! trials, until it needs a point that none of them holds. That point is the proposal.

use std::collections::{HashMap, HashSet};

use dualfit_matrix::vector::norm_max;
use dualfit_opt_core::descent::{self, Curvature};

use super::random::latin_hypercube;
use crate::{Domain, Error, Point, Search, Space, Trial};

/// Validation losses have plateaus, on which a descent goes nowhere. So the centre and four
/// other points are probed first, and the descents start from them, the best first.
const PROBES: usize = 5;
/// The first step, as a fraction of each range: about a decade on a usual one.
const FIRST_STEP: f64 = 0.15;
/// A longer step leaves the region that the curvature describes.
const LONGEST_STEP: f64 = 0.3;
/// A step shorter than this fraction of each range changes a parameter by a percent or two, which
/// is not worth a trial.
const SHORTEST_STEP: f64 = 2e-3;
/// A descent pauses at steps this short, and only the lowest goes on: by then it is plain how
/// deep its hollow is, and the trials are better spent on finding another.
const ROUGH_STEP: f64 = 0.03;
/// The share of a failed step that is tried next.
const RETREAT: f64 = 0.4;
/// The steps that L-BFGS remembers. Trials cost far more than its arithmetic, so it is generous.
const MEMORY: usize = 20;

/// One point for each setting of the discrete parameters, with the continuous ones at the centre.
pub(super) fn branches(space: &Space) -> Result<Vec<Point>, Error> {
    let values = |domain: &Domain| match domain.continuous() {
        Some(_) => vec![domain.at(0.5)],
        None => domain.grid(),
    };
    space.product(values)
}

/// The next point of the branch that has had the fewest trials and is not finished.
pub(super) fn propose(search: &Search, branches: &[Point], known: &[&Trial]) -> Option<Point> {
    let trials = known.iter().map(|&trial| (trial.point.key(), trial)).collect();
    let wishes = branches.iter().filter_map(|centre| {
        let mut replay = Replay::new(&search.space, centre, &trials);
        replay.search(search.seed).err().map(|Untried(point)| (replay.visited.len(), point))
    });
    wishes.min_by_key(|(spent, _)| *spent).map(|(_, point)| point)
}

/// The point at which a replay ran out of trials.
struct Untried(Point);

/// A descent from one probe.
struct Walk {
    here: descent::Point,
    curvature: Curvature,
    /// Whether the loss curved upward along the last step, so that L-BFGS knows how far to go.
    informed: bool,
    /// The longest step to take.
    radius: f64,
}

/// The search of one branch, on the unit cube of its continuous parameters.
struct Replay<'a> {
    centre: &'a Point,
    axes: Vec<(&'a str, &'a Domain, f64)>,
    trials: &'a HashMap<String, &'a Trial>,
    visited: HashSet<usize>,
}

impl<'a> Replay<'a> {
    fn new(space: &'a Space, centre: &'a Point, trials: &'a HashMap<String, &'a Trial>) -> Self {
        let axes = space
            .active(centre)
            .filter_map(|p| Some((p.name.as_str(), &p.domain, p.domain.continuous()?.width())));
        Self { centre, axes: axes.collect(), trials, visited: HashSet::new() }
    }

    fn search(&mut self, seed: u64) -> Result<(), Untried> {
        let mut probes = vec![self.evaluate(vec![0.5; self.axes.len()])?];
        for x in latin_hypercube(seed, PROBES - 1, self.axes.len()) {
            probes.push(self.evaluate(x)?);
        }
        probes.sort_by(|a, b| a.value.total_cmp(&b.value));
        let mut walks: Vec<Walk> = Vec::new();
        for here in probes {
            let curvature = Curvature::new(MEMORY);
            let mut walk = Walk { here, curvature, informed: false, radius: FIRST_STEP };
            self.descend(&mut walk, ROUGH_STEP)?;
            walks.push(walk);
            walks.sort_by(|a, b| a.here.value.total_cmp(&b.here.value));
            if let [lowest, _, ..] = &mut walks[..] {
                self.descend(lowest, SHORTEST_STEP)?;
            }
        }
        Ok(())
    }

    /// Projected L-BFGS in a trust region. Unlike a line search, it learns from every trial.
    fn descend(&mut self, walk: &mut Walk, shortest: f64) -> Result<(), Untried> {
        let Walk { here, curvature, informed, radius } = walk;
        loop {
            let blocked = |j: usize| {
                (here.x[j] <= 0.0 && here.gradient[j] > 0.0)
                    || (here.x[j] >= 1.0 && here.gradient[j] < 0.0)
            };
            let free = |v: &[f64]| -> Vec<f64> {
                v.iter().enumerate().map(|(j, &v)| if blocked(j) { 0.0 } else { v }).collect()
            };
            let direction = free(&curvature.direction(&free(&here.gradient)));
            let length = norm_max(&direction);
            let step = if *informed { length.min(*radius) } else { *radius };
            if !(length.is_normal() && step >= shortest) {
                return Ok(());
            }
            let moved = here.x.iter().zip(&direction).map(|(x, d)| x + d * step / length);
            let next = self.evaluate(moved.map(|x| x.clamp(0.0, 1.0)).collect())?;

            let bend = |j: usize| (next.x[j] - here.x[j]) * (next.gradient[j] - here.gradient[j]);
            *informed = next.value.is_finite() && (0..next.x.len()).map(bend).sum::<f64>() > 0.0;
            if *informed {
                curvature.learn(here, &next);
            } else {
                curvature.forget();
            }
            if next.value < here.value {
                (*here, *radius) = (next, (2.0 * step).clamp(*radius, LONGEST_STEP));
            } else {
                *radius = RETREAT * step;
            }
        }
    }

    /// The smooth loss and its gradient. A trial that has none is infinitely bad and flat.
    fn evaluate(&mut self, x: Vec<f64>) -> Result<descent::Point, Untried> {
        let mut point = self.centre.clone();
        for (&(name, domain, _), &coordinate) in self.axes.iter().zip(&x) {
            point.0.insert(name.into(), domain.at(coordinate));
        }
        let trial = self.trials.get(&point.key()).ok_or(Untried(point))?;
        self.visited.insert(trial.number);
        let slope = trial.score().and_then(|score| score.slope.as_ref());
        let derivative = |&(name, _, width): &(&str, _, f64)| {
            slope.and_then(|slope| slope.gradient.get(name)).map_or(0.0, |g| g * width)
        };
        let gradient = self.axes.iter().map(derivative).collect();
        Ok(descent::Point { x, value: slope.map_or(f64::INFINITY, |slope| slope.loss), gradient })
    }
}
