//! Dual coordinate descent in random order, with shrinking (Hsieh and others, 2008).
//!
//! The intercept is the multiplier of Σβ = 0, found by the method of multipliers: a sweep sees
//! b + ηΣβ, as if the rows had one more constant feature, and that then becomes b.

use dualfit_matrix::vector;
use dualfit_opt_core::Status;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::PlaneLoss;
use super::bracket::Bracket;
use super::rows::Rows;

/// Between two certificates the sweeps may read the data this many times over.
const BUDGET: usize = 40;
/// If that fails to cut the gap to this share, Newton's method is the faster.
const PROGRESS: f64 = 0.25;
/// The same for sweeps that ended early, since the rows that they saw were done.
const SOME_PROGRESS: f64 = 0.9;
/// A sweep visits runs of this many neighbouring rows, which the processor reads ahead in. Longer
/// runs slow the convergence on data that is sorted by class.
const RUN: usize = 16;
/// Runs are shorter where there would be fewer than this many to shuffle.
const FEWEST_RUNS: usize = 256;
/// A row is restless if its squared move is this many times the mean.
const RESTLESS: f64 = 20.0;
/// Restless rows get sweeps of their own if they account for this share of the squared moves,
const CONCENTRATED: f64 = 0.3;
/// until they move this share of what the others did.
const CALM: f64 = 0.01;

/// Runs until there is a reason to stop, or gives `None` once progress is too slow.
pub(super) fn descend(bracket: &mut Bracket<'_>) -> Option<Status> {
    let (rows, target) = (bracket.rows, bracket.control.gap);
    let n = rows.y.len();
    let mut descent = Descent::new(bracket);
    let mut reach = f64::INFINITY;
    loop {
        let (before, mut active) = (bracket.gap(), Vec::from_iter(0..n));
        let (mut closed, mut interrupted) = (false, None);
        descent.visits = 0;
        while descent.visits < BUDGET * n && !closed && interrupted.is_none() {
            descent.b += descent.eta * descent.beta.iter().sum::<f64>();
            let sweep = descent.sweep(&mut active, reach);
            descent.visits += n / BUDGET;
            descent.settle(&active, &sweep.moves, active.len());
            reach = vector::norm_max(&sweep.moves).sqrt();
            let size =
                bracket.dual.value.max(vector::dot(&descent.w, &descent.w) / 2.0 + sweep.losses);
            // The sweep's gap is that of the point before it, and so errs on the safe side.
            closed = sweep.gap <= target * bracket.scale(size)
                && (rows.loss != PlaneLoss::HardMargin || reach <= target / 2.0);
            interrupted = bracket.tick();
        }
        bracket.offer_primal(descent.w.clone(), Some(descent.b));
        bracket.offer_dual(descent.beta.clone());
        let status = bracket.verdict().or(interrupted);
        if status.is_some()
            || bracket.gap() > before * if closed { SOME_PROGRESS } else { PROGRESS }
        {
            return status;
        }
    }
}

struct Descent<'a> {
    rows: &'a Rows<'a>,
    w: Vec<f64>,
    b: f64,
    beta: Vec<f64>,
    /// η.
    eta: f64,
    /// Keeps the step on an empty row finite.
    least_norm: f64,
    /// ‖xᵢ‖², once a sweep has read the row.
    norms: Vec<Option<f64>>,
    random: ChaCha8Rng,
    visits: usize,
}

/// What a sweep saw of its rows, each just before its step.
#[derive(Default)]
struct Sweep {
    gap: f64,
    losses: f64,
    /// The square of how far its step moved the residual of each row that stays active.
    moves: Vec<f64>,
}

impl<'a> Descent<'a> {
    fn new(bracket: &Bracket<'a>) -> Self {
        /// The rows from which a typical ‖x‖² is estimated.
        const SAMPLE: usize = 64;
        let (rows, n) = (bracket.rows, bracket.rows.y.len());
        let sample = (0..n).step_by(n / SAMPLE + 1).map(|i| rows.x.row(i).norm_squared());
        let typical = sample.clone().sum::<f64>() / sample.len() as f64;
        let typical = if typical > 0.0 { typical } else { 1.0 };
        Self {
            rows,
            w: bracket.dual.w.clone(),
            b: bracket.primal.b,
            beta: bracket.dual.beta.clone(),
            // Large against a row's share 1/n of the intercept, and small against its own norm.
            eta: if rows.intercept { typical / (n as f64).sqrt() } else { 0.0 },
            least_norm: f64::EPSILON * typical,
            norms: vec![None; n],
            random: ChaCha8Rng::seed_from_u64(bracket.control.seed),
            visits: 0,
        }
    }

    /// Maximises the dual along each active multiplier in turn. A row that would stay put even if
    /// its residual moved by `reach` ceases to be active.
    fn sweep(&mut self, active: &mut Vec<usize>, reach: f64) -> Sweep {
        let (rows, mut sweep) = (self.rows, Sweep::default());
        self.visits += active.len();
        let run = (active.len() / FEWEST_RUNS).clamp(1, RUN);
        let mut firsts = Vec::from_iter((0..active.len()).step_by(run));
        firsts.shuffle(&mut self.random);
        let mut moves = vec![None; active.len()];
        for k in firsts.into_iter().flat_map(|first| first..active.len().min(first + run)) {
            let i = active[k];
            let (row, old) = (rows.x.row(i), self.beta[i]);
            let residual = rows.y[i] - self.b - row.dot(&self.w);
            sweep.gap += rows.gap_at(i, residual, old);
            sweep.losses += rows.loss_at(i, residual);
            let norm = *self.norms[i].get_or_insert_with(|| row.norm_squared());
            let own = (norm + self.eta).max(self.least_norm);
            let curvature = own + rows.softness / rows.costs[i];
            let respond = |residual: f64| {
                (rows.excess(residual + own * old) / curvature)
                    .max(rows.lower[i])
                    .min(rows.upper[i])
            };
            let change = respond(residual) - old;
            if change != 0.0 {
                self.beta[i] = respond(residual);
                row.add_to(change, &mut self.w);
                self.b += self.eta * change;
            } else if respond(residual + reach) == old && respond(residual - reach) == old {
                continue;
            }
            moves[k] = Some((change * curvature).powi(2));
        }
        (*active, sweep.moves) =
            active.iter().zip(moves).filter_map(|(&i, moved)| Some((i, moved?))).unzip();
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
