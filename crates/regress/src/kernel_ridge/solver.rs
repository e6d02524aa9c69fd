//! (K + αS⁻¹)β + b = y with Σβᵢ = 0, by conjugate gradients on the plane Σβᵢ = 0.
//!
//! The preconditioner is the matrix's own Cholesky factor where that fits in memory, and one step
//! is then enough. Otherwise it is a Nyström approximation from randomly drawn rows.

use std::cell::Cell;

use dualfit_kernels::Product;
use dualfit_matrix::factor::{
    cholesky_in_place_metered, solve_lower, solve_lower_metered, solve_upper,
};
use dualfit_matrix::{
    self as matrix, MatMut, MatRef, Matrix, MatrixView, Stopped, compensated, vector, zeroed,
};
use dualfit_opt_core::audit::{Audit, FEW_ROUNDINGS};
use dualfit_opt_core::descent::conjugate::{self, times};
use dualfit_opt_core::{Control, Fit, Progress, Status};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::expansion::Expansion;
use super::problem::Problem;
use crate::Error;

/// A gap that is not this much smaller than the last one is made of rounding errors.
const CONTRACTION: f64 = 0.25;

/// The most rows of a Nyström approximation: with more, making it costs more than it saves.
const LANDMARKS: usize = 2048;
/// A kernel matrix is factorised with its diagonal raised by this share of its trace, just above
/// what rounding can take from an eigenvalue.
const JITTER: f64 = 16.0 * f64::EPSILON;

/// The Cholesky factor of a symmetric matrix, in the memory that held it.
struct Factor(Vec<f64>, usize);

impl Factor {
    /// Of `gram` plus a diagonal.
    fn new(
        problem: &Problem<'_>,
        mut gram: Vec<f64>,
        diagonal: impl Fn(usize) -> f64,
    ) -> Result<Self, Error> {
        let n = gram.len().isqrt();
        let jitter = (JITTER * gram.iter().step_by(n + 1).sum::<f64>()).max(f64::MIN_POSITIVE);
        gram.iter_mut().step_by(n + 1).enumerate().for_each(|(i, k)| *k += diagonal(i).max(jitter));
        let lower = MatMut::from_column_major_slice_mut(&mut gram, n, n);
        cholesky_in_place_metered(lower, &problem.monitor.meter())?
            .map_err(|_| Error::IndefiniteKernel)?;
        Ok(Self(gram, n))
    }

    fn lower(&self) -> MatRef<'_, f64> {
        MatRef::from_column_major_slice(&self.0, self.1, self.1)
    }

    fn solve(&self, b: &mut [f64]) {
        solve_lower(self.lower(), MatMut::from_column_major_slice_mut(b, self.1, 1));
        solve_upper(self.lower().transpose(), MatMut::from_column_major_slice_mut(b, self.1, 1));
    }
}

/// An approximation M of K + αS⁻¹.
enum Preconditioner {
    Exact(Factor),
    /// FFᵀ + D⁻¹: the rows of F, the factor of I + FᵀDF, and D = S/α.
    Nystrom(Matrix, Factor, Vec<f64>),
}

impl Preconditioner {
    fn new(problem: &Problem<'_>, control: &Control) -> Result<Self, Error> {
        let Problem { members, weights, monitor, .. } = problem;
        let (n, room) = (members.len(), control.memory / size_of::<f64>());
        let alpha = problem.settings.alpha;
        let block = |rows: &[usize], columns: &[usize]| {
            let mut values = zeroed(rows.len() * columns.len());
            problem.points.fill_block(rows, columns, &mut values, monitor).map(|()| values)
        };
        if n.saturating_mul(n) <= room {
            return Ok(Self::Exact(Factor::new(problem, block(members, members)?, |i| {
                alpha / weights[i]
            })?));
        }
        // F and the m × m matrices take half of the room each, at most.
        let (mut rows, m) =
            (members.clone(), (room / (2 * n)).min((room / 4).isqrt()).clamp(1, LANDMARKS));
        let landmarks = &*rows.partial_shuffle(&mut ChaCha8Rng::seed_from_u64(control.seed), m).0;
        let mut features = block(members, landmarks)?;
        let factor = Factor::new(problem, block(landmarks, landmarks)?, |_| 0.0)?;
        let columns = MatMut::from_column_major_slice_mut(&mut features, m, n);
        solve_lower_metered(factor.lower(), columns, &monitor.meter())?;
        let precisions: Vec<f64> = weights.iter().map(|s| s / alpha).collect();
        let room = control.clone().memory(control.memory.max(size_of::<f64>())).monitor();
        let inner =
            MatrixView::row_major(n, m, &features)?.gram_with(Some(&precisions), None, &room)?;
        let inner = (0..m).flat_map(|j| inner.col_as_slice(j)).copied().collect();
        Ok(Self::Nystrom(
            Matrix::dense(n, m, features)?,
            Factor::new(problem, inner, |_| 1.0)?,
            precisions,
        ))
    }

    /// M⁻¹r.
    fn apply(&self, r: &[f64]) -> Vec<f64> {
        let mut z = r.to_vec();
        match self {
            Self::Exact(factor) => factor.solve(&mut z),
            Self::Nystrom(features, inner, precisions) => {
                let mut along = features.view().transpose().mul_vec(&times(precisions, r));
                inner.solve(&mut along);
                vector::axpy(-1.0, &features.view().mul_vec(&along), &mut z);
                z = times(precisions, &z);
            }
        }
        z
    }
}

/// Multipliers, with their product, the intercept that suits it and their audit.
#[derive(Clone)]
struct Iterate {
    beta: Vec<f64>,
    product: Vec<f64>,
    intercept: f64,
    audit: Audit,
}

impl Iterate {
    fn of(problem: &Problem<'_>, beta: Vec<f64>, product: Product) -> Self {
        let intercept = problem.intercept(&product.values);
        let audit = problem.audit(&beta, &product, intercept);
        Self { beta, product: product.values, intercept, audit }
    }

    /// Takes the product in twice the precision, if rounding stands in the way of `target`.
    fn new(problem: &Problem<'_>, beta: &[f64], target: f64) -> Result<Self, Stopped> {
        let plain = Self::of(problem, beta.to_vec(), problem.product(beta)?);
        if !plain.audit.is_held_back(target) {
            return Ok(plain);
        }
        Ok(Self::of(problem, plain.beta, problem.precise_product(beta)?))
    }

    /// With no time for a product, takes Kβ from the `residual` y − Kβ − αS⁻¹β that conjugate
    /// gradients have kept up to a constant, over steps of the total length `travel`.
    fn of_residual(problem: &Problem<'_>, beta: Vec<f64>, residual: &[f64], travel: f64) -> Self {
        let Problem { points, members, y, weights, settings, .. } = problem;
        let value = |i: usize| y[i] - residual[i] - settings.alpha * beta[i] / weights[i];
        let constant = points.combination(members, &beta, &members[..1])[0] - value(0);
        let values = (0..y.len()).map(|i| value(i) + constant).collect();
        let errors = points.rounding(members, &beta, members.len(), travel);
        let error = |i: usize| errors[i] + FEW_ROUNDINGS * y[i].abs();
        let errors = (0..y.len()).map(|i| error(i) + error(0)).collect();
        Self::of(problem, beta, Product { values, errors })
    }
}

pub(super) fn solve(
    problem: &Problem<'_>,
    start: Option<&[f64]>,
    control: &Control,
) -> Result<Fit<Expansion>, Error> {
    start.map_or(Ok(()), |start| problem.check_length(start))?;
    let zeros = vec![0.0; problem.members.len()];
    let start = start.map(|start| vector::gather(start, &problem.members));
    let (mut best, mut iterations) = (Iterate::new(problem, &zeros, control.gap)?, 0);
    let status = match descend(problem, start, control, &mut best, &mut iterations) {
        Err(Error::Data(matrix::Error::Stopped(reason))) => reason.into(),
        other => other?,
    };
    let certificate = best.audit.certificate();
    if !certificate.primal.is_finite() {
        return Err(Error::Overflow);
    }
    let model = Expansion::of(problem, &best.beta, best.intercept)?;
    Ok(Fit { model, certificate, status, iterations })
}

/// Improves on `best`, which is β = 0, until there is a reason to stop.
fn descend(
    problem: &Problem<'_>,
    start: Option<Vec<f64>>,
    control: &Control,
    best: &mut Iterate,
    iterations: &mut usize,
) -> Result<Status, Error> {
    let (n, s, alpha) = (problem.members.len(), &problem.weights, problem.settings.alpha);
    let preconditioner = Preconditioner::new(problem, control)?;
    let (ones, lifted) = (vec![1.0; n], preconditioner.apply(&vec![1.0; n]));
    // Takes from v the multiple of `along` that leaves it orthogonal to `normal`.
    let level = |mut v: Vec<f64>, along: &[f64], normal: &[f64]| {
        if problem.settings.intercept {
            let share = compensated::dot(&v, normal) / compensated::dot(along, normal);
            vector::axpy(-share, along, &mut v);
        }
        v
    };
    let with_ridge = |mut product: Vec<f64>, v: &[f64]| {
        (0..n).for_each(|i| product[i] += alpha * v[i] / s[i]);
        product
    };

    let start = level(start.unwrap_or_else(|| vec![0.0; n]), s, &ones);
    let (mut at, mut stopped, mut last_gap) =
        (Iterate::new(problem, &start, control.gap)?, None, f64::INFINITY);
    loop {
        let (audit, gap) = (at.audit, at.audit.gap);
        let stalled =
            (gap.is_nan() || gap >= CONTRACTION * last_gap).then_some(Status::PrecisionLimit);
        let verdict = control.verdict(*iterations, &audit.certificate()).or(stopped).or(stalled);
        if verdict == Some(Status::Optimal) || audit.primal <= best.audit.primal {
            *best = at.clone();
        }
        if let Some(status) = verdict {
            return Ok(status);
        }
        last_gap = gap;

        let (mut beta, mut residual) =
            (at.beta, Vec::from_iter(problem.y.iter().map(|y| y - at.intercept)));
        vector::axpy(-1.0, &with_ridge(at.product, &beta), &mut residual);
        // A product that is stopped has no curvature, which ends the steps with those so far.
        let (before, halt) = (*iterations, Cell::new(None));
        let image = |v: &[f64]| match problem.product(v) {
            Ok(product) => level(with_ridge(product.values, v), &ones, s),
            Err(reason) => {
                halt.set(Some(reason));
                vec![0.0; n]
            }
        };
        let step = conjugate::solve(
            image,
            |r| level(preconditioner.apply(r), &lifted, &ones),
            &level(residual.clone(), &ones, s),
            |r, fallen| {
                *iterations += 1;
                residual.copy_from_slice(r);
                let dual = audit.primal - gap + alpha * fallen;
                let gap = vector::dot(r, &times(s, r));
                let (primal, relative_gap) = (dual + gap, Some(gap / (dual + gap)));
                stopped =
                    control.interrupt(Progress { iteration: *iterations, primal, relative_gap });
                let allowed = (control.gap * primal).min(audit.allowed_by_gain(control.gap));
                stopped.is_some() || 2.0 * gap <= allowed
            },
        );
        let lengths = beta.iter().chain(&step).map(|x| x.abs()).sum::<f64>();
        vector::axpy(1.0, &step, &mut beta);
        beta = level(beta, s, &ones);
        let next = halt.get().map_or_else(|| Iterate::new(problem, &beta, control.gap), Err);
        at = next.unwrap_or_else(|reason| {
            stopped = Some(reason.into());
            // No step of conjugate gradients is much longer than their sum.
            Iterate::of_residual(
                problem,
                beta,
                &residual,
                4.0 * (*iterations - before) as f64 * lengths,
            )
        });
    }
}
