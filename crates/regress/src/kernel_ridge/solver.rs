//! (K + αS⁻¹)β + b = y with Σβᵢ = 0, by conjugate gradients on the plane Σβᵢ = 0.
//!
//! The preconditioner is the same matrix with a low-rank factor in place of K. Where that promises
//! too many steps and the matrix fits in memory, it is its own Cholesky factor, and one step is enough.

use std::borrow::Cow;
use std::cell::Cell;

use dualfit_compact::Woodbury;
use dualfit_kernels::Product;
use dualfit_matrix::factor::{cholesky_in_place_metered, solve_lower, solve_upper};
use dualfit_matrix::{
    self as matrix, MatMut, MatRef, Monitor, Stopped, compensated, vector, zeroed,
};
use dualfit_opt_core::audit::{Audit, FEW_ROUNDINGS};
use dualfit_opt_core::descent::conjugate::{self, times};
use dualfit_opt_core::{Control, Fit, Progress, Status};

use super::expansion::Expansion;
use super::problem::Problem;
use crate::Error;

/// A gap that is not this much smaller than the last one is made of rounding errors.
const CONTRACTION: f64 = 0.25;

/// With m centres a preconditioner takes nm²/2 multiply-adds. It may have those of this many products.
const PRODUCTS: f64 = 0.8;
/// A low-rank factor is not tried unless it would pay even with this condition number.
const FAIR: f64 = 16.0;
/// It counts as leaving at least this share of the diagonal, so a tiny α gets the exact one.
const TRUSTED: f64 = 1e-5;
/// A kernel matrix is factorised with its diagonal raised by this share of its trace, just above
/// what rounding can take from an eigenvalue.
const JITTER: f64 = 16.0 * f64::EPSILON;

/// The Cholesky factor of a symmetric matrix, in the memory that held it.
#[derive(Clone)]
pub(super) struct Factor(Vec<f64>, usize);

impl Factor {
    /// Of K + αS⁻¹.
    pub fn of(problem: &Problem<'_>) -> Result<Self, Error> {
        let Problem { points, members, weights, monitor, settings, .. } = problem;
        let mut gram = zeroed(members.len().pow(2));
        points.fill_block(members, members, &mut gram, monitor)?;
        Self::new(problem, gram, |i| settings.alpha / weights[i])
    }

    /// Of `gram` plus a diagonal.
    pub fn new(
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

    pub fn lower(&self) -> MatRef<'_, f64> {
        MatRef::from_column_major_slice(&self.0, self.1, self.1)
    }

    pub fn solve(&self, b: &mut [f64]) {
        solve_lower(self.lower(), MatMut::from_column_major_slice_mut(b, self.1, 1));
        solve_upper(self.lower().transpose(), MatMut::from_column_major_slice_mut(b, self.1, 1));
    }
}

/// An approximation M of K + αS⁻¹.
enum Preconditioner<'a> {
    Exact(Cow<'a, Factor>),
    LowRank(Box<Woodbury<'a>>),
}

impl<'a> Preconditioner<'a> {
    fn new(problem: &'a Problem<'a>, control: &Control) -> Result<Self, Error> {
        /// A factor always gets this many bytes.
        const LEAST_MEMORY: usize = 1 << 16;
        let Problem { points, members, weights, .. } = problem;
        let (n, alpha) = (members.len(), problem.settings.alpha);
        let exact = || Ok(Self::Exact(Cow::Owned(Factor::of(problem)?)));
        let fits = n.saturating_mul(n) <= control.memory / size_of::<f64>();
        // Cholesky's method takes n³/6 multiply-adds, and a step n²/2 kernel values.
        let steps = |condition: f64| 0.25 * condition.sqrt() * (4.0 / control.gap).ln();
        let is_slower = |condition: f64| fits && 3.0 * steps(condition) * points.cost() > n as f64;
        if is_slower(FAIR) || (fits && !points.kernel().is_always_positive_semidefinite()) {
            return exact();
        }
        let control = control.clone().memory(control.memory.max(LEAST_MEMORY));
        let worthwhile = (PRODUCTS * n as f64 * points.cost()).sqrt() as usize + 1;
        let most = worthwhile.min(dualfit_compact::Factor::capacity(control.memory));
        let factor = dualfit_compact::Factor::choose(points, members, most, &control)?;
        // What the factor leaves out acts as more noise on each row.
        let size = members.iter().map(|&i| points.diagonal(i)).sum::<f64>() / n as f64;
        let rest = size * factor.remainder(members).max(f64::EPSILON * n as f64);
        // The largest eigenvalue that it leaves is about the trace that it leaves, over its rank.
        let trace = rest.max(TRUSTED * size) * weights.iter().sum::<f64>();
        if is_slower(1.0 + trace / (alpha * most as f64)) {
            drop(factor);
            return exact();
        }
        let precisions = weights.iter().map(|s| 1.0 / (alpha / s + rest)).collect();
        Ok(Self::LowRank(Box::new(Woodbury::new(factor, members, precisions, &control.monitor())?)))
    }

    /// M⁻¹r.
    fn apply(&self, r: &[f64], monitor: &Monitor) -> Result<Vec<f64>, Stopped> {
        match self {
            Self::Exact(factor) => {
                let mut z = r.to_vec();
                factor.solve(&mut z);
                Ok(z)
            }
            Self::LowRank(inverse) => inverse.apply(r, monitor),
        }
    }

    /// The model on the factor's centres, which needs no product with K.
    fn stand_in(&self, problem: &Problem<'_>) -> Result<Option<Iterate>, Stopped> {
        let (Self::LowRank(inverse), Problem { points, members, y, monitor, .. }) = (self, problem)
        else {
            return Ok(None);
        };
        let mean = problem.intercept(&vec![0.0; y.len()]);
        let (weights, values) =
            inverse.smooth(&Vec::from_iter(y.iter().map(|y| y - mean)), monitor)?;
        let places = Vec::from_iter(
            inverse.centres().iter().map(|i| members.partition_point(|row| row < i)),
        );
        let beta = vector::scatter(&weights, &places, y.len());
        let errors = points.rounding(members, &beta, places.len(), 0.0);
        Ok(Some(Iterate::of(problem, beta, Product { values, errors })))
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

    /// In place of a product, takes Kβ from the `residual` y − Kβ − αS⁻¹β that conjugate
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

/// Fits, with the problem's own `factor` if the caller has it.
pub(super) fn solve(
    problem: &Problem<'_>,
    start: Option<&[f64]>,
    factor: Option<&Factor>,
    control: &Control,
) -> Result<Fit<Expansion>, Error> {
    start.map_or(Ok(()), |start| problem.check_length(start))?;
    let zeros = vec![0.0; problem.members.len()];
    let start = start.map(|start| vector::gather(start, &problem.members));
    let (mut best, mut iterations) = (Iterate::new(problem, &zeros, control.gap)?, 0);
    let status = match descend(problem, start, factor, control, &mut best, &mut iterations) {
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
    factor: Option<&Factor>,
    control: &Control,
    best: &mut Iterate,
    iterations: &mut usize,
) -> Result<Status, Error> {
    let (n, s, alpha) = (problem.members.len(), &problem.weights, problem.settings.alpha);
    let preconditioner = match factor {
        Some(factor) => Preconditioner::Exact(Cow::Borrowed(factor)),
        None => Preconditioner::new(problem, control)?,
    };
    let stand_in = preconditioner.stand_in(problem)?;
    let is_long = stand_in.is_some();
    if let Some(own) = stand_in.filter(|own| own.audit.primal < best.audit.primal) {
        *best = own;
    }
    let (ones, lifted) = (vec![1.0; n], preconditioner.apply(&vec![1.0; n], &problem.monitor)?);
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
        let or_halt = |found: Result<Vec<f64>, Stopped>| {
            found.unwrap_or_else(|reason| {
                halt.set(Some(reason));
                vec![0.0; n]
            })
        };
        let step = conjugate::solve(
            |v| {
                or_halt(
                    problem
                        .product(v)
                        .map(|product| level(with_ridge(product.values, v), &ones, s)),
                )
            },
            |r| {
                or_halt(preconditioner.apply(r, &problem.monitor).map(|z| level(z, &lifted, &ones)))
            },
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
                stopped.is_some() || gap <= allowed * if is_long { 0.9 } else { 0.5 }
            },
        );
        let lengths = beta.iter().chain(&step).map(|x| x.abs()).sum::<f64>();
        vector::axpy(1.0, &step, &mut beta);
        beta = level(beta, s, &ones);
        // No step of conjugate gradients is much longer than their sum.
        let travel = 4.0 * (*iterations - before) as f64 * lengths;
        let kept = || Iterate::of_residual(problem, beta.clone(), &residual, travel);
        // Where a product is dear, the one that was kept up serves if its rounding allows.
        let next =
            match is_long.then(kept).filter(|kept| kept.audit.certificate().reaches(control.gap)) {
                Some(kept) => Ok(kept),
                None => halt.get().map_or_else(|| Iterate::new(problem, &beta, control.gap), Err),
            };
        at = next.unwrap_or_else(|reason| {
            stopped = Some(reason.into());
            kept()
        });
    }
}
