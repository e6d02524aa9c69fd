//! Noticing that first-order rounds have stalled, and the second-order step that takes over.

use dualfit_matrix::{Matrix, zeroed};

use super::HessianOperator;
use super::level::{Level, Survey};
use crate::{Control, Hessian, Qp};

/// A step is cheap to finish once it has come this far, and it settles which bounds hold.
pub(super) const GAP: f64 = 1e-12;

/// The variables in a second-order step: the unsettled ones and as many again, as memory allows.
pub(super) fn size(survey: &Survey, control: &Control) -> usize {
    /// Dense copies of the block that the interior-point method holds at once.
    const COPIES: usize = 4;
    /// A step on fewer variables saves no time worth having.
    const SMALLEST: usize = 256;
    let most = (control.memory / COPIES / size_of::<f64>()).isqrt();
    (survey.unsettled * 3 / 2).min(most).max(SMALLEST)
}

/// The work of a second-order step on m variables, in passes over one value: some twenty
/// factorisations of m³/3 operations, which run about eight times as fast, and what surrounds them.
pub(super) fn cost(m: usize) -> f64 {
    let m = m as f64;
    20.0 * (m.powi(3) / 3.0 / 8.0 + 20.0 * m * m + 1000.0 * m)
}

/// Minimises over `part`, the variables `subset`, by the interior-point method on their block.
pub(super) fn solve(
    part: &Level,
    subset: &[usize],
    hessian: &dyn HessianOperator,
    control: &Control,
) -> Option<Vec<f64>> {
    let m = subset.len();
    let mut block = zeroed(m * m);
    hessian.block(subset, &mut block, m);
    minimise(part, Hessian::full(Matrix::dense(m, m, block).ok()?), &control.clone().gap(GAP))
}

/// The minimum of `part` by the interior-point method, unless that fails to descend.
pub(super) fn minimise(part: &Level, hessian: Hessian, control: &Control) -> Option<Vec<f64>> {
    let Level { problem, x, .. } = part;
    let (equalities, rows) = problem.equality_rows();
    let sums = Matrix::dense(equalities, x.len(), rows).ok()?;
    // The unknown is the step from x, so that the objective is the gain and nothing cancels in it.
    let shifted =
        |bounds: &[f64]| bounds.iter().zip(x).map(|(bound, x)| bound - x).collect::<Vec<_>>();
    let (lower, upper) = (shifted(&problem.lower), shifted(&problem.upper));
    let step = Qp::new(hessian, problem.linear.clone())
        .equalities(sums, vec![0.0; equalities])
        .bounds(lower.clone(), upper.clone())
        .assume_convex()
        .solve_with(control);
    let fit = step.ok()?.solved()?;
    let moved = fit.model.x.iter().enumerate().map(|(i, &step)| match step {
        _ if step <= lower[i] => problem.lower[i],
        _ if step >= upper[i] => problem.upper[i],
        _ => x[i] + step,
    });
    problem.feasible(&moved.collect::<Vec<_>>()).ok().filter(|_| fit.certificate.primal <= 0.0)
}

/// What a round started from, and what came of it.
pub(super) struct Round {
    pub(super) gap: f64,
    /// How much the objective fell.
    pub(super) gain: f64,
    /// How much of the gap may be rounding.
    pub(super) noise: f64,
    /// All work so far.
    pub(super) work: f64,
    /// The work of a second-order step now.
    pub(super) budget: f64,
}

/// Calls for a second-order step whenever rounds have cost as much as one without cutting the gap
/// to a third, so that neither method takes much more than half the time when the other is better.
#[derive(Debug, Default)]
pub(super) struct StallDetector {
    /// The gap and the work at the start of this stretch of rounds.
    mark: Option<(f64, f64)>,
    gain: f64,
    stalled: bool,
    fruitless: usize,
}

impl StallDetector {
    pub(super) fn wants_rescue(&self) -> bool {
        self.stalled
    }

    /// Returns false once several stalls in a row have shown that only rounding is left.
    pub(super) fn record(&mut self, round: Round) -> bool {
        const PROGRESS: f64 = 3.0;
        const TRIES: usize = 4;
        /// At this share of the gap for each stall, closing the gap would never end.
        const HOPELESS: f64 = 1e-9;
        let Some((gap, work)) = self.mark else {
            self.mark = Some((round.gap, round.work));
            return true;
        };
        self.gain += round.gain;
        if std::mem::take(&mut self.stalled) {
            self.mark = Some((gap.min(round.gap), round.work));
        } else if PROGRESS * round.gap <= gap {
            (self.mark, self.fruitless) = (Some((round.gap, round.work)), 0);
        } else if round.work - work > round.budget || round.gain == 0.0 {
            let stuck = round.gap <= round.noise || self.gain <= HOPELESS * round.gap;
            self.fruitless = if stuck { self.fruitless + 1 } else { 0 };
            (self.stalled, self.gain) = (true, 0.0);
        }
        self.fruitless < TRIES
    }
}
