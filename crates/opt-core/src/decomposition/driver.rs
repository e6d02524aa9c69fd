//! The outer loop: the whole problem's gap, its best point so far, and the decision to stop.

use dualfit_matrix::{Stopped, vector};

use super::block::Block;
use super::level::{Level, Survey};
use super::low_rank::LowRank;
use super::moves::{Move, Plan};
use super::newton::Newton;
use super::{BoxQp, BoxQpError, BoxSolution, HessianOperator};
use crate::{Certificate, Control, Fit, Progress, Status};

/// The share of the target gap that is aimed at, which leaves room for a caller's own rounding.
const AIM: f64 = 0.95;
/// Rounding that may reach this share of the target gap calls for a fresh gradient.
const NOISE_SHARE: f64 = 0.01;
/// The multiply-adds in one piece of a long product, about a quarter of a second of them. Shorter
/// pieces would lose what rows gain from being computed together.
const PIECE: f64 = (1u64 << 34) as f64;

pub(super) struct Driver<'a> {
    pub(super) problem: &'a BoxQp,
    pub(super) control: Control,
    pub(super) block: Block,
    pub(super) newton: Newton,
    pub(super) low_rank: LowRank,
    pub(super) rounds: usize,
    /// The work done so far, in passes over one value.
    pub(super) work: f64,
    /// ‖x‖₁ when the gradient was last computed afresh, and Σ‖Δx‖₁ since.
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
        let block = Block::default();
        Self {
            problem,
            control,
            block,
            newton: Newton::default(),
            low_rank: LowRank::default(),
            rounds: 0,
            work: 0.0,
            travel: 0.0,
            length: 0.0,
            curvature: 0.0,
            progress: Progress::SET_UP,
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
        match known.filter(|known| known.product.len() == level.len()) {
            Some(known) => {
                let values = std::mem::replace(&mut level.x, known.x.clone());
                (level.product, self.travel) = (known.product.clone(), known.travel);
                let subset = Vec::from_iter(0..values.len());
                self.apply(&mut level, Move { subset, values, change: None }, hessian)?;
            }
            None => self.refresh(&mut level, hessian)?,
        }
        self.travel *= level.stretch();
        let (mut plan, mut best) = (Plan::default(), None::<(f64, Vec<f64>, Vec<f64>, f64)>);
        let status = loop {
            let survey = level.survey();
            self.length = vector::norm_one(&level.x);
            let objective = self.problem.objective(&level.x, &level.product);
            if !(objective - survey.gap).is_finite() {
                return Err(BoxQpError::Overflow);
            }
            // Objective and bound are each other's dual, so the gap is made small against both.
            let (far, near) = (objective.abs(), (objective - survey.gap).abs());
            let floor = (Certificate::FLOOR * self.problem.scale).max(f64::MIN_POSITIVE);
            let target = AIM * self.control.gap * far.min(near).max(floor);
            let gap = survey.gap / far.max(near).max(floor);
            let stale = self.travel > self.length
                && self.noise(&survey, self.travel) > NOISE_SHARE * target;
            let due = survey.gap <= target || plan.stalls.wants_rescue();
            if stale && due && self.halt.is_none() && self.refresh(&mut level, hessian).is_ok() {
                continue;
            }
            if best.as_ref().is_none_or(|best| gap < best.0) && survey.gap > target {
                best = Some((gap, level.x.clone(), level.product.clone(), self.travel));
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
            self.low_rank.observe(&level, &survey, target);
            if !self.advance(&mut level, &survey, target, &mut plan, hessian) {
                break Status::PrecisionLimit;
            }
        };
        if let Some((_, x, product, travel)) = best {
            (level.x, level.product, self.travel) = (x, product, travel);
        }
        let survey = level.survey();
        let model = BoxSolution {
            x: level.x,
            product: level.product,
            multipliers: survey.multipliers,
            travel: self.travel,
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
    fn refresh(
        &mut self,
        level: &mut Level,
        hessian: &mut dyn HessianOperator,
    ) -> Result<(), Stopped> {
        let (support, values): (Vec<_>, Vec<_>) =
            level.x.iter().copied().enumerate().filter(|&(_, x)| x != 0.0).unzip();
        level.product = self.product(vec![0.0; level.len()], &support, &values, None, hessian)?;
        self.travel = vector::norm_one(&level.x);
        Ok(())
    }

    /// Makes a move. If that is stopped, the level stays as it was.
    pub(super) fn apply(
        &mut self,
        level: &mut Level,
        Move { subset, values, change }: Move,
        hessian: &mut dyn HessianOperator,
    ) -> Result<(), Stopped> {
        let steps = subset.iter().zip(&values).map(|(&i, new)| (i, new - level.x[i]));
        let (changed, steps): (Vec<_>, Vec<_>) = steps.filter(|&(_, step)| step != 0.0).unzip();
        let known = change.map(|change| (&subset[..], change));
        level.product = self.product(level.product.clone(), &changed, &steps, known, hessian)?;
        subset.iter().zip(values).for_each(|(&i, new)| level.x[i] = new);
        self.travel += vector::norm_one(&steps);
        self.work += (changed.len() * level.len()) as f64;
        Ok(())
    }

    /// `sum` + H v, where some entries of H v may be `known`. It looks at the limits between pieces.
    fn product(
        &mut self,
        mut sum: Vec<f64>,
        indices: &[usize],
        values: &[f64],
        mut known: Option<(&[usize], Vec<f64>)>,
        hessian: &mut dyn HessianOperator,
    ) -> Result<Vec<f64>, Stopped> {
        let rows = (PIECE / (hessian.entry_cost() * sum.len() as f64).max(1.0)) as usize + 1;
        // What is known goes whole with the first piece. An operator may use it for some pieces only,
        // so after several it is put in place.
        let several = known.as_ref().filter(|_| indices.len() > rows);
        let totals = several.iter().flat_map(|(places, entries)| places.iter().zip(entries));
        let totals = Vec::from_iter(totals.map(|(&i, entry)| (i, sum[i] + entry)));
        for (piece, (indices, values)) in indices.chunks(rows).zip(values.chunks(rows)).enumerate()
        {
            if piece > 0 {
                self.poll();
                self.halt.and_then(Status::stopped).map_or(Ok(()), Err)?;
            }
            match &mut known {
                Some((places, entries)) => {
                    hessian.extend_product(indices, values, (places, entries), &mut sum);
                    entries.fill(0.0);
                }
                None => hessian.add_product(indices, values, &mut sum),
            }
        }
        totals.into_iter().for_each(|(i, total)| sum[i] = total);
        Ok(sum)
    }
}
