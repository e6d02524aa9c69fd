//! Huber regression with a fitted scale σ (Owen, 2007), which is convex in (w, b, σ) together.
//!
//! At a fixed σ a row pays σ + max { βr − σβ²/4 : |β| ≤ 2ε }. So the best σ is the one at which the
//! multipliers have Σ sβ²/4 = Σ s, and in the dual that sum may be at most Σ s.

use dualfit_linear::{Design, Problem, Solution};
use dualfit_matrix::{compensated, vector};
use dualfit_opt_core::audit::{Audit, FEW_ROUNDINGS};
use itertools::izip;

use crate::regression::{Objective, Regression};
use crate::{
    Certificate, Control, Error, Fit, GlmLoss, LinearModel, Observations, Progress, Status, Targets,
};

/// Fits at a fixed σ are solved to this share of the gap, and to no less than rounding allows.
const INNER_GAP: f64 = 1e-2;
const LEAST_GAP: f64 = 1e-14;
/// Rounds in a row that may fail to bring the objective to a new low.
const PATIENCE: usize = 8;
/// A round takes σ no lower than this share of the last. It tends to 0 if most rows can be met exactly.
const LEAST_SHARE: f64 = 1e-3;

impl Regression {
    /// Takes turns between the best plane for σ and the best σ for that plane, on the rows of a
    /// `first` problem.
    pub fn fit_scaled(
        mut self,
        first: &Problem<'_>,
        y: Observations<'_>,
        mut start: Option<Solution>,
        control: &Control,
    ) -> Result<Fit<LinearModel>, Error> {
        let (design, tradeoff) = (first.design(), self.objective.tradeoff(first.design()));
        let (epsilon, _) = self.objective.huber();
        let mean = f64::from(self.intercept) * vector::dot(first.targets(), design.weights())
            / design.total_weight();
        let residuals = match &start {
            Some(solution) => first.scores(solution)?.1,
            None => first.targets().iter().map(|y| y - mean).collect(),
        };
        let (mut sigma, mut last) = (best_scale(&residuals, design, epsilon), (f64::NAN, f64::NAN));
        let (mut progress, mut lowest, mut idle) = (Progress::SET_UP, f64::INFINITY, 0);
        loop {
            if let Objective::Glm { scale, .. } = &mut self.objective {
                *scale = Some(sigma);
            }
            // The gap is of the first order in the plane's error, and that of a fit at a fixed σ of the second.
            let inner = INNER_GAP * control.gap.min(progress.relative_gap.unwrap_or(1.0).powi(2));
            let problem = self.on(design, y)?;
            let inner = control.nested(progress).gap(inner.max(LEAST_GAP));
            let found = problem.solve(tradeoff, start.as_ref(), &inner)?.model;
            // The model keeps its multipliers only if σ is too small for the residuals to give them.
            let judge = |model: &Solution| {
                self.objective.certify_scaled(&problem, y.targets, model, Some(control.gap))
            };
            let mut model = Solution { multipliers: Vec::new(), ..found.clone() };
            let mut certificate = judge(&model)?;
            if !certificate.reaches(control.gap) {
                (certificate, model) = (judge(&found)?, found.clone());
            }
            let iterations = progress.iteration + 1;
            (progress, idle) = (
                Progress::new(iterations, &certificate),
                if certificate.primal < lowest { 0 } else { idle + 1 },
            );
            let spent = (idle == PATIENCE).then_some(Status::PrecisionLimit);
            if let Some(status) = control.verdict(iterations, &certificate).or(spent) {
                return self
                    .model(self.objective.clone(), Fit { model, certificate, status, iterations });
            }
            // The secant through this change and the last finds where the turns would end.
            let change = best_scale(&problem.scores(&model)?.1, design, epsilon) - sigma;
            let next = sigma + change * ((last.0 - sigma) / (change - last.1)).max(1.0);
            (last, start, lowest) = ((sigma, change), Some(found), lowest.min(certificate.primal));
            sigma = next.clamp(LEAST_SHARE * sigma, 2.0 * (sigma + change.abs()));
        }
    }
}

/// The σ at which Σ s·min(r²/σ², ε²) = Σ s. Each step takes more rows for outliers, until none joins.
fn best_scale(residuals: &[f64], design: &Design<'_>, epsilon: f64) -> f64 {
    let (mut variance, most) = (f64::INFINITY, epsilon * epsilon);
    loop {
        let (mut inside, mut rest) = (0.0, design.total_weight());
        for (r, s) in izip!(residuals, design.weights()) {
            if r * r > most * variance { rest -= s * most } else { inside += s * r * r }
        }
        match inside / rest {
            next if 0.0 < next && next < variance => variance = next,
            next => return variance.min(next.max(0.0)).sqrt(),
        }
    }
}

impl Objective {
    /// ε and σ.
    fn huber(&self) -> (f64, f64) {
        let Self::Glm { loss: GlmLoss::ScaledHuber { epsilon }, scale, .. } = *self else {
            unreachable!("only this loss has a scale");
        };
        (epsilon, scale.unwrap_or(1.0))
    }

    /// The certificate of a plane and its σ, for the `problem` at that σ.
    pub(super) fn certify_scaled(
        &self,
        problem: &Problem<'_>,
        y: Targets<'_>,
        solution: &Solution,
        target: Option<f64>,
    ) -> Result<Certificate, Error> {
        let ((epsilon, sigma), design) = (self.huber(), problem.design());
        let total = problem.design().total_weight();
        let spent = |beta: &[f64]| {
            let rows = izip!(0..y.values.len(), beta).filter(|&(i, _)| y.weight(i) > 0.0);
            compensated::sum(rows.map(|(i, beta)| 0.25 * beta * beta / y.weight(i)))
                * (1.0 + FEW_ROUNDINGS)
        };
        let slope = |(f, s): (f64, &f64)| {
            if f == 0.0 { 0.0 } else { -2.0 * s * (f / sigma).clamp(-epsilon, epsilon) }
        };
        let beta = match &solution.multipliers[..] {
            [] => design
                .scatter(izip!(problem.scores(solution)?.1, design.weights()).map(slope).collect()),
            own => own.to_vec(),
        };
        let multipliers = vector::scaled((total / spent(&beta)).sqrt().min(1.0), &beta);
        let (audit, beta) = problem.audit(
            self.tradeoff(problem.design()),
            &Solution { multipliers, ..solution.clone() },
            target,
        )?;
        // Should their repair have overspent, a share of them has at least that share of their dual value.
        let (spent, rounding) = (spent(&beta), 4.0 * FEW_ROUNDINGS * sigma * total);
        let share = (total / spent).sqrt().min(1.0);
        let dual = audit.dual.map(|dual| (share * (dual + sigma * spent) - rounding).max(0.0));
        let (primal, floor) = (audit.primal + sigma * total + rounding, audit.floor + rounding);
        let size: f64 = izip!(design.weights(), problem.targets()).map(|(s, y)| s * y.abs()).sum();
        let (gap, scale) = (audit.gap + sigma * (total - spent).abs(), audit.scale.max(size));
        Ok(Audit { primal, dual, gap, scale, floor, ..audit }.certificate())
    }
}
