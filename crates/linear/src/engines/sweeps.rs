//! Coordinate ascent on the dual under an L2 penalty, one row at a time in random order, with
//! shrinking (Hsieh and others, 2008; Yu, Huang and Lin, 2011).
//!
//! The intercept is the multiplier of Σβ = 0, found by the method of multipliers: a sweep sees
//! b + ηΣβ, as if the rows had one more constant feature, and that then becomes b.

use chacha20::ChaCha8Rng;
use dualfit_matrix::{Row, RowMatrix, vector};
use itertools::izip;
use rand::SeedableRng;
use rand::seq::SliceRandom;

use super::watch::{Next, ROUNDING, Watch};
use crate::design::sample;
use crate::system::factor_cost;
use crate::{Certified, Design, Evaluation, Objective, Result};

/// A row is restless if its squared move is this many times the mean.
const RESTLESS: f64 = 20.0;
/// Restless rows get sweeps of their own if they account for this share of the squared moves,
const CONCENTRATED: f64 = 0.3;
/// until they move this share of what the others did.
const CALM: f64 = 0.01;

pub(super) struct Sweeps<'a> {
    objective: &'a Objective<'a>,
    x: &'a RowMatrix<'a>,
    /// The L2 term.
    c: f64,
    /// b, and then w = Xᵀβ/c.
    pub point: Vec<f64>,
    pub beta: Vec<f64>,
    /// η.
    eta: f64,
    /// Keeps the step on an empty row finite.
    least: f64,
    /// ‖xᵢ‖²/c, once a sweep has read the row.
    norms: Vec<f64>,
    random: ChaCha8Rng,
    pub visits: usize,
}

/// What a sweep saw of its rows, each just before its step.
#[derive(Default)]
pub(super) struct Sweep {
    pub gap: f64,
    /// The objective.
    pub value: f64,
    /// The square of how far its step moved the score of each row that stays active.
    pub moves: Vec<f64>,
}

impl<'a> Sweeps<'a> {
    pub fn new(objective: &'a Objective<'a>, c: f64, beta: Vec<f64>, b: f64) -> Self {
        let (design, x, n) = (objective.design, objective.design.rows(), beta.len());
        let mean = sample(x).map(Row::norm_squared).sum::<f64>() / sample(x).len() as f64;
        let typical = if mean > 0.0 { mean / c } else { 1.0 / c };
        let mut point = vector::scaled(1.0 / c, &design.pull_back(&beta));
        point[0] = b;
        // η is large against a row's share 1/n of the intercept, and small against its own norm.
        let eta = if design.intercept { typical / (n as f64).sqrt() } else { 0.0 };
        let (least, norms) = (f64::EPSILON * typical, vec![f64::NAN; n]);
        let random = ChaCha8Rng::seed_from_u64(objective.control.seed);
        Self { objective, x, c, point, beta, eta, least, norms, random, visits: 0 }
    }

    /// A sweep, then sweeps of its restless rows, then the intercept's step.
    pub fn epoch(&mut self, active: &mut Vec<usize>, reach: f64) -> Sweep {
        self.point[0] += self.eta * vector::sum(&self.beta);
        let mut sweep = self.sweep(active, reach);
        self.settle(active, &sweep.moves, active.len());
        sweep.value += 0.5 * self.c * vector::dot(&self.point[1..], &self.point[1..]);
        sweep
    }

    /// Maximises the dual along each active multiplier in turn. A row that would stay put even if
    /// its score moved by `reach` ceases to be active.
    fn sweep(&mut self, active: &mut Vec<usize>, reach: f64) -> Sweep {
        let (problem, mut sweep) = (self.objective.problem, Sweep::default());
        self.visits += active.len();
        let (mut moves, (b, w)) = (vec![-1.0; active.len()], self.point.split_at_mut(1));
        for k in shuffled(active.len(), &mut self.random) {
            let (i, row) = (active[k], self.x.row(active[k]));
            let (old, y, s) = (self.beta[i], problem.y[i], self.objective.design.weights[i]);
            let score = row.dot(w) + b[0] - problem.origins.get(i).unwrap_or(&0.0);
            if self.norms[i].is_nan() {
                self.norms[i] = row.norm_squared() / self.c;
            }
            let own = (self.norms[i] + self.eta).max(self.least);
            let (new, softness) = if let Some(loss) = problem.kinked {
                let respond = |by: f64| s * loss.multiplier(y, by - score + own * old, own * s);
                sweep.gap += s * loss.gap(y, -score, old / s);
                sweep.value += s * loss.paid(-score, loss.multiplier(y, -score, 0.0));
                let (new, rests) = (respond(0.0), |by: f64| respond(by) == old);
                if new == old && reach.is_finite() && rests(reach) && rests(-reach) {
                    continue;
                }
                (new, loss.softness / s)
            } else {
                let (value, slope) = problem.loss.proximal(y, score - own * old, own * s, score);
                sweep.gap += own * (s * slope + old).powi(2);
                sweep.value += s * value;
                (-s * slope, 0.0)
            };
            if new != old {
                row.add_to((new - old) / self.c, w);
                (self.beta[i], b[0]) = (new, b[0] + self.eta * (new - old));
            }
            moves[k] = ((new - old) * (own + softness)).powi(2);
        }
        (*active, sweep.moves) = izip!(&*active, moves).filter(|&(_, by)| by >= 0.0).unzip();
        sweep
    }

    /// If a few restless rows did most of the moving, spends up to `budget` visits on them alone.
    ///
    /// Near-duplicate rows hand their weight to one another in thousands of small steps, long after
    /// the others are at rest.
    fn settle(&mut self, rows: &[usize], moves: &[f64], budget: usize) {
        let total: f64 = moves.iter().sum();
        let threshold = RESTLESS * total / moves.len() as f64;
        let restless = rows.iter().zip(moves).filter(|&(_, &moved)| moved > threshold);
        let share: f64 = restless.clone().map(|(_, moved)| moved).sum();
        if share <= total * CONCENTRATED {
            return;
        }
        let mut restless: Vec<usize> = restless.map(|(&i, _)| i).collect();
        let end = self.visits + budget;
        while self.visits < end && !restless.is_empty() {
            let moves = self.sweep(&mut restless, threshold.sqrt()).moves;
            if moves.iter().sum::<f64>() <= (total - share) * CALM {
                break;
            }
            self.settle(&restless, &moves, end.saturating_sub(self.visits) / 2);
        }
    }
}

/// With more rows for each feature, the losses' curvature outweighs the penalty's. Sweeps are then
/// slow, and steps on the primal, which also run on every thread, are fast.
pub(super) fn is_wide(design: &Design<'_>) -> bool {
    design.shape().0 < 2 * design.shape().1
}

/// Some indices in random order, but in runs of neighbours, which the processor reads ahead in.
pub(super) fn shuffled(count: usize, by: &mut ChaCha8Rng) -> impl Iterator<Item = usize> + use<> {
    /// Longer runs slow the convergence on data that is sorted by class.
    const RUN: usize = 16;
    /// Runs are shorter where there would be fewer than this many to shuffle.
    const FEWEST_RUNS: usize = 256;
    let run = (count / FEWEST_RUNS).clamp(1, RUN);
    let mut firsts = Vec::from_iter((0..count).step_by(run));
    firsts.shuffle(by);
    firsts.into_iter().flat_map(move |first| first..count.min(first + run))
}

/// Ends with the certificate of a smooth loss, or leaves `at` where another method should carry on.
/// On text it needs a third of the passes of L-BFGS, and a tenth at a large C.
pub(super) fn descend_smooth(
    watch: &mut Watch<'_>,
    at: &mut Evaluation,
) -> Result<Option<Certified>> {
    /// It is tried if even a sampled Hessian would cost more than this many passes,
    const PASSES: usize = 30;
    /// and gives up when this many epochs have not cut its steps' squares to this share.
    const PATIENCE: (usize, f64) = (4, 0.25);
    let objective @ Objective { problem, design, penalties, .. } = watch.objective;
    let (n, d) = design.shape();
    let hessian = design.gram_cost(n.min(2 * d), d).saturating_add(factor_cost(d));
    let suits = is_wide(design) && problem.outputs == 1 && design.remote.is_none();
    let suits = suits && hessian > PASSES * design.pass_cost(1);
    let Some(c) = penalties.ridge().filter(|_| suits) else { return Ok(None) };
    let mut value = objective.value(at);
    let mut gap = objective.estimate(&at.point, &at.gradient, at.loss);
    // A start's own dual point may be worse than 0.
    let slopes = if gap < value { problem.slopes(&at.scores) } else { vec![0.0; n] };
    let mut sweeps = Sweeps::new(objective, c, vector::scaled(-1.0, &slopes), at.point[0]);
    let (mut active, mut gaps) = (Vec::from_iter(0..n), Vec::new());
    loop {
        let estimate = watch.reached(value, gap);
        let before = gaps.iter().rev().nth(PATIENCE.0).unwrap_or(&f64::INFINITY);
        let next = if gap < PATIENCE.1 * before {
            watch.look(value, estimate, usize::MAX)?
        } else {
            Next::Refine
        };
        if next != Next::Step && !gaps.is_empty() {
            let here = objective.evaluate(sweeps.point.clone());
            if objective.value(&here) <= objective.value(at) * (1.0 + ROUNDING) {
                *at = here;
            }
        }
        match next {
            Next::Refine => break,
            Next::Certify if let Some(found) = watch.certify(at, estimate)? => {
                return Ok(Some(found));
            }
            _ => {}
        }
        Sweep { value, gap, .. } = sweeps.epoch(&mut active, f64::INFINITY);
        gaps.push(gap);
        watch.iterations += 1;
    }
    // The next method's estimates are on another scale.
    *watch = Watch::new(objective, watch.iterations);
    Ok(None)
}
