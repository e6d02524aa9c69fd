//! The outer loop: the whole problem's gap, its best point so far, and the decision to stop.

use super::block::Block;
use super::level::{Level, Survey};
use super::moves::Plan;
use super::newton::Newton;
use super::{BoxQp, BoxQpError, BoxSolution, HessianOperator};
use crate::{Certificate, Control, Fit, Progress, Status};

/// The share of the target gap that is aimed at, which leaves room for a caller's own rounding.
const AIM: f64 = 0.95;
/// Rounding that may reach this share of the target gap calls for a fresh gradient.
const NOISE_SHARE: f64 = 0.01;

pub(super) struct Driver<'a> {
    pub(super) problem: &'a BoxQp,
    pub(super) control: Control,
    pub(super) block: Block,
    pub(super) newton: Newton,
    pub(super) rounds: usize,
    /// The work done so far, in passes over one value.
    pub(super) work: f64,
    /// Σ‖Δx‖₁ since the gradient was last computed afresh.
    pub(super) travel: f64,
    /// ‖x‖₁ of the whole problem, when it was last known.
    pub(super) length: f64,
    /// The largest diagonal entry seen.
    pub(super) curvature: f64,
    /// The whole problem's objective and gap when they were last known.
    pub(super) progress: Progress,
    pub(super) halt: Option<Status>,
}

impl<'a> Driver<'a> {
    pub(super) fn new(problem: &'a BoxQp, control: Control) -> Self {
        let progress = Progress { iteration: 0, primal: 0.0, relative_gap: None };
        let block = Block::default();
        Self {
            problem,
            control,
            block,
            newton: Newton::default(),
            rounds: 0,
            work: 0.0,
            travel: 0.0,
            length: 0.0,
            curvature: 0.0,
            progress,
            halt: None,
        }
    }

    pub(super) fn run(
        mut self,
        x: Vec<f64>,
        known: Option<&BoxSolution>,
        hessian: &mut dyn HessianOperator,
    ) -> Result<Fit<BoxSolution>, BoxQpError> {
        let mut level = self.problem.level(x, Vec::new());
        match known.filter(|known| !known.noisy && known.product.len() == level.len()) {
            Some(known) => {
                let x = std::mem::replace(&mut level.x, known.x.clone());
                level.product.clone_from(&known.product);
                self.travel = length(&known.x)
                    + level.update(&Vec::from_iter(0..x.len()), &x, None, hessian).1;
            }
            None => self.refresh(&mut level, hessian),
        }
        level.stretch();
        let (mut plan, mut best) = (Plan::default(), None::<(f64, Vec<f64>, Vec<f64>)>);
        let status = loop {
            let survey = level.survey();
            self.length = length(&level.x);
            let objective = self.problem.objective(&level.x, &level.product);
            if !(objective - survey.gap).is_finite() {
                return Err(BoxQpError::Overflow);
            }
            // Objective and bound are each other's dual, so the gap is made small against both.
            let (far, near) = (objective.abs(), (objective - survey.gap).abs());
            let floor = (Certificate::FLOOR * self.problem.scale).max(f64::MIN_POSITIVE);
            let target = AIM * self.control.gap * far.min(near).max(floor);
            let gap = survey.gap / far.max(near).max(floor);
            let stale =
                self.travel > 0.0 && self.noise(&survey, self.travel) > NOISE_SHARE * target;
            if stale && (survey.gap <= target || plan.watch.wants_rescue()) {
                self.refresh(&mut level, hessian);
                continue;
            }
            if best.as_ref().is_none_or(|best| gap < best.0) && survey.gap > target {
                best = Some((gap, level.x.clone(), level.product.clone()));
            }
            let relative_gap =
                self.problem.convex.then_some(best.as_ref().map_or(gap, |best| best.0.min(gap)));
            self.progress = Progress { iteration: self.rounds, primal: objective, relative_gap };
            self.poll();
            if survey.gap <= target {
                best = None;
                break if self.problem.convex { Status::Optimal } else { Status::Stationary };
            }
            if let Some(status) = self.halt {
                break status;
            }
            if !self.advance(&mut level, &survey, target, &mut plan, hessian) {
                break Status::PrecisionLimit;
            }
        };
        if let Some((_, x, product)) = best {
            (level.x, level.product) = (x, product);
        }
        let survey = level.survey();
        let size = self.problem.objective(&level.x, &level.product).abs();
        let travel = self.travel + length(&level.x);
        let noisy = self.noise(&survey, travel) > NOISE_SHARE * self.control.gap * size;
        let model = BoxSolution {
            x: level.x,
            product: level.product,
            multipliers: survey.multipliers,
            noisy,
        };
        let certificate = self.problem.certificate(&model, survey.gap);
        Ok(Fit { model, certificate, status, iterations: self.rounds })
    }

    pub(super) fn poll(&mut self) {
        if self.halt.is_none() {
            self.halt =
                self.control.interrupt(Progress { iteration: self.rounds, ..self.progress });
        }
    }

    /// What rounding can do to the gap, in a gradient summed over steps of total length `travel`.
    pub(super) fn noise(&self, survey: &Survey, travel: f64) -> f64 {
        f64::EPSILON * self.curvature * travel * survey.leverage
    }

    /// Computes Hx afresh.
    fn refresh(&mut self, level: &mut Level, hessian: &mut dyn HessianOperator) {
        let (support, values): (Vec<_>, Vec<_>) =
            level.x.iter().copied().enumerate().filter(|&(_, x)| x != 0.0).unzip();
        level.product = vec![0.0; level.len()];
        hessian.add_product(&support, &values, &mut level.product);
        self.travel = 0.0;
    }
}

/// ‖x‖₁.
pub(super) fn length(x: &[f64]) -> f64 {
    x.iter().map(|x| x.abs()).sum()
}
