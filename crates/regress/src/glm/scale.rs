//! Huber regression with a fitted scale σ (Owen, 2007), which is convex in (w, b, σ) together.
//!
//! At a fixed σ a row pays σ + max { βr − σβ²/4 : |β| ≤ 2ε }. So the best σ is the one at which the
//! multipliers have Σ sβ²/4 = Σ s, and in the dual that sum may be at most Σ s.

use dualfit_linear::{Design, Problem, Solution, Tradeoff};
use dualfit_matrix::{MatrixView, compensated, vector};
use dualfit_opt_core::audit::{Audit, FEW_ROUNDINGS};
use dualfit_opt_core::{Certificate, Control, Fit, Progress, Status};

use crate::regression::{Objective, Regression};
use crate::{Error, LinearModel, Observations};

/// Fits at a fixed σ are solved to this share of the gap, and to no less than rounding allows.
const INNER_GAP: f64 = 1e-2;
const LEAST_GAP: f64 = 1e-14;
/// Rounds in a row that may fail to bring the objective to a new low.
const PATIENCE: usize = 8;
/// A round takes σ no lower than this share of the last. It tends to 0 if most rows can be met exactly.
const LEAST_SHARE: f64 = 1e-3;

/// Takes turns between the best plane for σ and the best σ for that plane.
pub(super) fn fit(
    mut settings: Regression,
    epsilon: f64,
    start: Option<&LinearModel>,
    x: MatrixView<'_>,
    y: Observations<'_>,
    control: &Control,
) -> Result<Fit<LinearModel>, Error> {
    let (design, offsets) =
        (settings.design(x, y.targets.weights, std::iter::empty())?, y.offsets()?);
    settings.objective.check()?;
    let (mut solution, tradeoff) = (
        start.map(|start| start.solution_for(x)).transpose()?,
        settings.objective.tradeoff(&design),
    );
    let first = settings.problem(&design, y.targets.values, offsets.as_deref())?;
    let mean = f64::from(settings.intercept) * vector::dot(first.targets(), design.weights())
        / design.total_weight();
    let residuals = match &solution {
        Some(solution) => first.scores(solution)?.1,
        None => first.targets().iter().map(|y| y - mean).collect(),
    };
    let (mut sigma, mut last) = (best_scale(&residuals, &design, epsilon), (f64::NAN, f64::NAN));
    let (mut progress, mut lowest, mut idle) = (Progress::SET_UP, f64::INFINITY, 0);
    loop {
        if let Objective::Glm { scale, .. } = &mut settings.objective {
            *scale = Some(sigma);
        }
        let problem = settings.problem(&design, y.targets.values, None)?;
        // The gap is of the first order in the plane's error, and that of a fit at a fixed σ of the second.
        let inner = INNER_GAP * control.gap.min(progress.relative_gap.unwrap_or(1.0).powi(2));
        let fit = problem.solve(
            tradeoff,
            solution.as_ref(),
            &control.nested(progress).gap(inner.max(LEAST_GAP)),
        )?;
        // The model keeps its multipliers only if σ is too small for the residuals to give them.
        let mut model = Solution { multipliers: Vec::new(), ..fit.model.clone() };
        let judge = |model: &Solution| {
            certify(&problem, &design, tradeoff, (model, epsilon, sigma), Some(control.gap))
        };
        let mut certificate = judge(&model)?;
        if !certificate.reaches(control.gap) {
            (certificate, model) = (judge(&fit.model)?, fit.model.clone());
        }
        progress = Progress::new(progress.iteration + 1, &certificate);
        (lowest, idle) =
            if certificate.primal < lowest { (certificate.primal, 0) } else { (lowest, idle + 1) };
        if let Some(status) = control
            .verdict(progress.iteration, &certificate)
            .or((idle == PATIENCE).then_some(Status::PrecisionLimit))
        {
            return settings.model(
                settings.objective.clone(),
                Fit { model, certificate, status, iterations: progress.iteration },
            );
        }
        // The secant through this change and the last finds where the turns would end.
        let change = best_scale(&problem.scores(&model)?.1, &design, epsilon) - sigma;
        let stretch = ((last.0 - sigma) / (change - last.1)).max(1.0);
        (last, solution) = ((sigma, change), Some(fit.model));
        sigma = (sigma + stretch * change).clamp(LEAST_SHARE * sigma, 2.0 * (sigma + change.abs()));
    }
}

/// The σ at which Σ s·min(r²/σ², ε²) = Σ s. Each step takes more rows for outliers, until none joins.
fn best_scale(residuals: &[f64], design: &Design<'_>, epsilon: f64) -> f64 {
    let mut variance = f64::INFINITY;
    loop {
        let (mut inside, mut rest) = (0.0, design.total_weight());
        for (r, s) in residuals.iter().zip(design.weights()) {
            if r * r > epsilon * epsilon * variance {
                rest -= s * epsilon * epsilon
            } else {
                inside += s * r * r
            }
        }
        match inside / rest {
            next if 0.0 < next && next < variance => variance = next,
            next => return variance.min(next.max(0.0)).sqrt(),
        }
    }
}

/// The certificate of a plane and its σ, for the `problem` at that σ.
pub(super) fn certify(
    problem: &Problem<'_>,
    design: &Design<'_>,
    tradeoff: Tradeoff,
    (solution, epsilon, sigma): (&Solution, f64, f64),
    target: Option<f64>,
) -> Result<Certificate, Error> {
    let (total, weights) = (design.total_weight(), design.weights());
    let spent = |beta: &[f64]| {
        compensated::sum(beta.iter().zip(weights).map(|(beta, s)| 0.25 * beta * beta / s))
            * (1.0 + FEW_ROUNDINGS)
    };
    let slope = |(&score, s): (&f64, &f64)| {
        if score == 0.0 {
            0.0
        } else {
            -s * (2.0 * score / sigma).clamp(-2.0 * epsilon, 2.0 * epsilon)
        }
    };
    let slopes = match solution.multipliers.len() {
        0 => Vec::from_iter(problem.scores(solution)?.1.iter().zip(weights).map(slope)),
        _ => design.gather(&solution.multipliers).into(),
    };
    let mut beta = vec![0.0; slopes.len()];
    vector::axpy((total / spent(&slopes)).sqrt().min(1.0), &slopes, &mut beta);
    let (audit, beta) = problem.audit(
        tradeoff,
        &Solution { multipliers: design.scatter(beta), ..solution.clone() },
        target,
    )?;
    // Should their repair have overspent, a share of them has at least that share of their dual value.
    let spent = spent(&design.gather(&beta));
    let (share, rounding) = ((total / spent).sqrt().min(1.0), 4.0 * FEW_ROUNDINGS * sigma * total);
    let dual = audit.dual.map(|dual| (share * (dual + sigma * spent) - rounding).max(0.0));
    let (primal, gap) =
        (audit.primal + sigma * total + rounding, audit.gap + sigma * (total - spent).abs());
    let scale =
        audit.scale.max(weights.iter().zip(problem.targets()).map(|(s, y)| s * y.abs()).sum());
    Ok(Audit { primal, dual, gap, scale, floor: audit.floor + rounding, ..audit }.certificate())
}
