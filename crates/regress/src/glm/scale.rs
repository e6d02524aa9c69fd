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

/// Fits at a fixed σ are solved to this share of the gap.
const INNER_GAP: f64 = 1e-2;
/// Rounds in a row that may fail to bring the gap to a new low.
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
    let mut solution = start
        .map_or(Ok(Solution::of(&vec![0.0; x.ncols()], 0.0)), |start| start.solution_for(x))?;
    let mut problem = settings.problem(&design, y.targets.values, offsets.as_deref())?;
    let (tradeoff, mut progress, mut sigma) =
        (settings.objective.tradeoff(&design), Progress::SET_UP, f64::MIN_POSITIVE.sqrt());
    let (mut lowest, mut idle) = (f64::INFINITY, 0);
    loop {
        sigma =
            best_scale(&problem.scores(&solution)?.1, &design, epsilon).max(LEAST_SHARE * sigma);
        if let Objective::Glm { scale, .. } = &mut settings.objective {
            *scale = Some(sigma);
        }
        problem = settings.problem(&design, y.targets.values, None)?;
        let fit = problem.solve(
            tradeoff,
            Some(&solution),
            &control.nested(progress).gap(INNER_GAP * control.gap),
        )?;
        solution = Solution { multipliers: Vec::new(), ..fit.model };
        let certificate =
            certify(&problem, &design, tradeoff, (&solution, epsilon, sigma), Some(control.gap))?;
        progress = Progress::new(progress.iteration + 1, &certificate);
        (lowest, idle) = if certificate.reached() < lowest {
            (certificate.reached(), 0)
        } else {
            (lowest, idle + 1)
        };
        if let Some(status) = control
            .verdict(progress.iteration, &certificate)
            .or((idle == PATIENCE).then_some(Status::PrecisionLimit))
        {
            return settings.model(
                settings.objective.clone(),
                Fit { model: solution, certificate, status, iterations: progress.iteration },
            );
        }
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
    let slope =
        |(score, s): (&f64, &f64)| -s * (2.0 * score / sigma).clamp(-2.0 * epsilon, 2.0 * epsilon);
    let slopes = Vec::from_iter(problem.scores(solution)?.1.iter().zip(weights).map(slope));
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
