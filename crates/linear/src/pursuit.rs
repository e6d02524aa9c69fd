//! Basis pursuit, min ‖w‖₁ with Xw + b = y, as the limit of the lasso.
//!
//! Below some penalty the lasso's support and signs no longer change. Least squares on that
//! support then meets the targets, and the lasso's residual over its penalty solves the dual:
//! max νᵀy with ‖Xᵀν‖∞ ≤ 1 and Σνᵢ = 0.

use dualfit_matrix::{Monitor, Stopped, compensated, vector};
use dualfit_opt_core::{Kkt, Progress};
use itertools::{Itertools, izip};

use crate::{
    Certificate, Control, Design, Error, Fit, Kinked, Penalty, Problem, Regulariser, Result,
};
use crate::{Solution, Solver, Status, Tradeoff};

/// The largest miss that counts as meeting the targets, as a share of their largest distance from
/// their mean.
const FEASIBLE: f64 = 1e-9;
/// The penalty falls tenfold this many times, which takes it past what `f64` targets resolve.
const STAGES: usize = 18;
/// The lasso is solved to this share of the gap, since its error passes into the dual point.
const INNER_GAP: f64 = 1e-2;
/// An atom that explains less than this share of the targets is one that the limit sends to zero.
const VANISHING: f64 = 1e-13;
/// Objectives that agree to this share differ by their charges for rounding alone, and the later
/// point is the sparser.
const TIE: f64 = 1e-13;
/// The error of a compensated sum of positive terms, each the result of up to 16 roundings.
const ROUNDING: f64 = 8.0 * f64::EPSILON;

/// The exact representation of least L1 norm, on a design whose weights are all 0 or 1. A solution
/// has a multiplier for each row of weight 1.
pub struct Pursuit<'a>(Problem<'a>);

impl<'a> Pursuit<'a> {
    /// The problem of meeting these targets.
    pub fn new(design: Design<'a>, y: &'a [f64]) -> Result<Self> {
        Problem::kinked(design, Kinked::SQUARES, y)?
            .regulariser(Regulariser::new(Penalty::L1))
            .map(Self)
    }

    /// Fits, from a `start` if there is one.
    pub fn solve(&self, start: Option<&Solution>, job: &Control) -> Result<Fit<Solution>> {
        let (control, lasso, given) = (job.start()?, &self.0, &self.0.design.given);
        given.reserve(2, &control.monitor())?;
        let mut solver = Solver::new(lasso, STAGES, &control.clone().gap(INNER_GAP * control.gap))?;
        let zero = given.solution(&solver.objective.origin().into())?;
        let mut best = self.complete(&zero, true, &control)?.0;
        let misses = lasso.scores(&best)?.1;
        if self.infeasibility(&best, &misses) > FEASIBLE {
            let worst = vector::argmax(&misses.iter().map(|r| r.abs()).collect_vec());
            return Err(Error::NoExactFit { row: given.row(worst), miss: -misses[worst] });
        }
        best.multipliers = vec![0.0; misses.len()];
        let mut certificate = self.certify(&best)?;
        let mut strength = lasso.first_strength(1.0)?.unwrap_or(1.0);
        let (mut iterations, mut stopped, mut near) = (0, None, start.cloned().unwrap_or(zero));
        let status = loop {
            let (point, removed) = match self.complete(&near, false, &control) {
                Ok(completed) => completed,
                Err(error) => break error.into_status()?,
            };
            let other =
                Solution { multipliers: vector::scaled(1.0 / strength, &removed), ..best.clone() };
            let found = self.certify(&other)?;
            if found.dual > certificate.dual {
                (best, certificate) = (other, found);
            }
            let other = Solution { multipliers: best.multipliers.clone(), ..point };
            let found = self.certify(&other)?;
            if found.dual.is_some() && found.primal <= certificate.primal * (1.0 + TIE) {
                (best, certificate) = (other, found);
            }
            let spent = (iterations == STAGES).then_some(Status::PrecisionLimit);
            if let Some(status) = control.verdict(iterations, &certificate).or(stopped).or(spent) {
                break status;
            }
            (strength, iterations) = (strength / 10.0, iterations + 1);
            let Fit { model, status, .. } = solver.solve(Tradeoff { cost: 1.0, strength })?;
            (near, stopped) = (model, status.is_interrupted().then_some(status));
        };
        Ok(Fit { model: best, certificate, status, iterations })
    }

    /// The point nearest to `near` that fits best on its own atoms or on `all`, and the part of the
    /// residual that this removes.
    fn complete(&self, near: &Solution, all: bool, job: &Control) -> Result<(Solution, Vec<f64>)> {
        let (lasso, design, given) = (&self.0, &self.0.design, &self.0.design.given);
        let (before, n) = (vector::scaled(-1.0, &lasso.scores(near)?.1), lasso.y.len());
        let atoms =
            (0..given.features()).filter(|&j| all || near.coefficients[given.column(j)] != 0.0);
        let atoms = atoms.collect_vec();
        let columns = design.features().select_rows(&atoms);
        let own = Design::new(columns.view().transpose(), None, design.intercept)?;
        let rest = Problem::kinked(own, Kinked::SQUARES, &before)?;
        // Only a problem that is long work keeps the job's limits, since a point short of it is no use.
        let is_long = (n * atoms.len()).saturating_mul(n.min(atoms.len())) > Monitor::PIECE;
        let control = if is_long {
            job.nested(Progress::SET_UP)
        } else {
            Control::default().memory(job.memory)
        };
        let change =
            match rest.solve(Tradeoff { cost: 1.0, strength: 0.0 }, None, &control.gap(TIE))? {
                Fit { status: Status::TimeLimit, .. } => return Err(Stopped::TimeLimit.into()),
                Fit { status: Status::Cancelled, .. } => return Err(Stopped::Cancelled.into()),
                fit => fit.model,
            };
        let (mut point, baseline) = (vec![0.0; design.variables(1)], lasso.baseline());
        let least = VANISHING * (2.0 * baseline.loss).sqrt();
        for (&j, change) in izip!(&atoms, &change.coefficients) {
            let low = near.corrections.get(given.column(j)).unwrap_or(&0.0);
            let w = near.coefficients[given.column(j)] + change + low;
            point[j + 1] = if w.abs() * design.lengths()[j + 1] > least { w } else { 0.0 };
        }
        if design.intercept {
            point[0] = baseline.intercepts[0];
            point[0] -=
                compensated::sum(lasso.score_precisely(point.clone().into()).scores) / design.total;
        }
        Ok((given.solution(&point.into())?, vector::plus(rest.scores(&change)?.1, &before)))
    }

    /// The largest miss, as a share of the targets' spread. The terms of a prediction count by their
    /// rounding, which no model can undo.
    fn infeasibility(&self, Solution { coefficients: w, .. }: &Solution, misses: &[f64]) -> f64 {
        let (design, given) = (&self.0.design, &self.0.design.given);
        let mean = self.0.baseline().intercepts[0];
        let spread = self.0.y.iter().map(|y| (y - mean).abs()).fold(0.0, f64::max);
        let size = |j: usize| design.lengths()[j] / design.total.sqrt() + given.shift(j).abs();
        let terms: f64 =
            (0..given.features()).map(|j| w[given.column(j)].abs() * size(j + 1)).sum();
        let resolved = spread + ROUNDING / FEASIBLE * (spread + mean.abs() + terms);
        vector::norm_max(misses) / resolved.max(f64::MIN_POSITIVE)
    }

    /// ‖w‖₁ against the dual value of the multipliers, centred and scaled to be feasible. A point that
    /// misses the targets has no gap, and one that all but meets them pays for its misses at the
    /// multipliers' price.
    pub fn certify(&self, solution: &Solution) -> Result<Certificate> {
        let design = &self.0.design;
        let Solution { coefficients: w, multipliers: nu, .. } = solution;
        if nu.len() != self.0.y.len() {
            return Err(Error::OtherRows);
        }
        let misses = self.0.score_precisely(self.0.point(solution)?).scores;
        let (mut g, lengths) = (design.precise_pull_back(nu), design.lengths());
        let mean = if design.intercept { g[0] / design.total } else { 0.0 };
        vector::axpy(-mean, &design.precise_pull_back(&design.weights), &mut g);
        let error =
            design.precise_accuracy().1 * vector::norm(nu) + ROUNDING * mean.abs() * lengths[0];
        let most =
            vector::norm_max(&g[1..]) * (1.0 + ROUNDING) + error * vector::norm_max(&lengths[1..]);
        let (shrink, primal) = (1.0 / most.max(1.0), compensated::sum(w.iter().map(|w| w.abs())));
        let mut kkt =
            Kkt { primal_feasibility: self.infeasibility(solution, &misses), ..Kkt::default() };
        for (w, g) in (1..g.len()).map(|e| (w[design.given.column(e - 1)], g[e])) {
            let slack = if w == 0.0 { 0.0 } else { (shrink * g - w.signum()).abs() };
            kkt.stationarity = kkt.stationarity.max(slack);
            kkt.complementarity = kkt.complementarity.max(slack * w.abs());
        }
        if kkt.primal_feasibility > FEASIBLE {
            return Ok(Certificate::without_dual(primal, kkt));
        }
        let nu = Vec::from_iter(nu.iter().map(|nu| nu - mean));
        let centred = Vec::from_iter(self.0.y.iter().map(|y| y - self.0.baseline().intercepts[0]));
        let price = shrink * vector::norm_one(&nu) * vector::norm_max(&misses);
        let terms = nu.iter().zip(&centred).map(|(nu, y)| (nu.abs() + mean.abs()) * y.abs());
        let value = compensated::dot(&nu, &centred) - ROUNDING * terms.sum::<f64>();
        Ok(Certificate::new(primal * (1.0 + ROUNDING) + price, (shrink * value).max(0.0), 0.0, kkt))
    }
}
