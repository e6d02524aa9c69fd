//! (K + αS⁻¹)β + b = y with Σβᵢ = 0, by conjugate gradients on the plane Σβᵢ = 0.
//!
//! The preconditioner is the matrix's own Cholesky factor where that fits in memory, and one step
//! is then enough. Otherwise it is a Nyström approximation from randomly drawn rows.

use dualfit_matrix::factor::{Cholesky, solve_lower};
use dualfit_matrix::{Mat, MatMut, Matrix, MatrixView, compensated, vector, zeroed};
use dualfit_opt_core::descent::conjugate::{self, times};
use dualfit_opt_core::{Control, Fit, Progress, Status};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::expansion::{Expansion, Problem};
use crate::Error;
use crate::data::gather;
use crate::squares::refine::CONTRACTION;

/// The most rows of a Nyström approximation: with more, making it costs more than it saves.
const LANDMARKS: usize = 2048;
/// A kernel matrix is factorised with its diagonal raised by this share of its trace, just above
/// what rounding can take from an eigenvalue.
const JITTER: f64 = 16.0 * f64::EPSILON;

/// An approximation M of K + αS⁻¹.
enum Preconditioner {
    Exact(Cholesky),
    /// FFᵀ + D⁻¹: the rows of F, the factor of I + FᵀDF, and D = S/α.
    Nystrom(Matrix, Cholesky, Vec<f64>),
}

impl Preconditioner {
    fn new(problem: &Problem<'_>, control: &Control) -> Result<Self, Error> {
        let (n, room) = (problem.members.len(), control.memory / size_of::<f64>());
        let alpha = problem.settings.alpha;
        if n.saturating_mul(n) <= room {
            let factor = factorise(problem, &problem.members, |i| alpha / problem.weights[i])?;
            return Ok(Self::Exact(factor));
        }
        let (mut rows, m) = (problem.members.clone(), (room / (2 * n)).clamp(1, LANDMARKS));
        let landmarks = rows.partial_shuffle(&mut ChaCha8Rng::seed_from_u64(control.seed), m).0;
        let mut features = zeroed(n * m);
        problem.fill(&problem.members, landmarks, features.chunks_mut(m).collect());
        let factor = factorise(problem, landmarks, |_| 0.0)?;
        solve_lower(factor.lower(), MatMut::from_column_major_slice_mut(&mut features, m, n));
        let precisions: Vec<f64> = problem.weights.iter().map(|s| s / alpha).collect();
        let inner = MatrixView::row_major(n, m, &features)?.gram(Some(&precisions), None);
        let features = Matrix::dense(n, m, features)?;
        Ok(Self::Nystrom(features, raised(inner, |_| 1.0)?, precisions))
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

/// The factor of the kernel matrix of `rows`, plus a diagonal.
fn factorise(
    problem: &Problem<'_>,
    rows: &[usize],
    diagonal: impl Fn(usize) -> f64,
) -> Result<Cholesky, Error> {
    let mut gram = Mat::zeros(rows.len(), rows.len());
    let columns = gram.col_iter_mut().filter_map(|column| column.try_as_col_major_mut());
    problem.fill(rows, rows, columns.map(|column| column.as_slice_mut()).collect());
    raised(gram, diagonal)
}

fn raised(mut gram: Mat<f64>, diagonal: impl Fn(usize) -> f64) -> Result<Cholesky, Error> {
    let trace: f64 = (0..gram.nrows()).map(|i| gram[(i, i)]).sum();
    let jitter = (JITTER * trace).max(f64::MIN_POSITIVE);
    (0..gram.nrows()).for_each(|i| gram[(i, i)] += diagonal(i).max(jitter));
    Cholesky::new(gram).map_err(|_| Error::IndefiniteKernel)
}

pub(super) fn solve(
    problem: &Problem<'_>,
    start: Option<&[f64]>,
    control: &Control,
) -> Result<Fit<Expansion>, Error> {
    let (n, s, alpha) = (problem.members.len(), &problem.weights, problem.settings.alpha);
    start.map_or(Ok(()), |start| problem.check_length(start))?;
    let mut beta = start.map_or_else(|| vec![0.0; n], |start| gather(start, &problem.members));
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

    let (mut iterations, mut stopped) = (0, None);
    let mut best: Option<Fit<(Vec<f64>, f64)>> = None;
    let mut last_gap = f64::INFINITY;
    let fit = loop {
        beta = level(beta, s, &ones);
        let product = problem.product(&beta);
        let b = problem.intercept(&product);
        let certificate = problem.certificate(&beta, &product, b);
        let mut residual: Vec<f64> = problem.y.iter().map(|y| y - b).collect();
        vector::axpy(-1.0, &with_ridge(product, &beta), &mut residual);
        let gap = vector::dot(&residual, &times(s, &residual));
        let stalled =
            (gap.is_nan() || gap >= CONTRACTION * last_gap).then_some(Status::PrecisionLimit);
        let verdict = control.verdict(iterations, &certificate).or(stopped).or(stalled);
        let status = verdict.unwrap_or(Status::PrecisionLimit);
        let fit = match best.take() {
            Some(best)
                if status != Status::Optimal && best.certificate.primal < certificate.primal =>
            {
                Fit { status, iterations, ..best }
            }
            _ => Fit { model: (beta.clone(), b), certificate, status, iterations },
        };
        if verdict.is_some() {
            break fit;
        }
        (best, last_gap) = (Some(fit), gap);

        let step = conjugate::solve(
            |v| level(with_ridge(problem.product(v), v), &ones, s),
            |r| level(preconditioner.apply(r), &lifted, &ones),
            &level(residual, &ones, s),
            |r, fallen| {
                iterations += 1;
                let dual = certificate.primal - gap + alpha * fallen;
                let gap = vector::dot(r, &times(s, r));
                let (primal, relative_gap) = (dual + gap, Some(gap / (dual + gap)));
                stopped =
                    control.interrupt(Progress { iteration: iterations, primal, relative_gap });
                stopped.is_some() || 2.0 * gap <= control.gap * primal
            },
        );
        vector::axpy(1.0, &step, &mut beta);
    };
    if !fit.certificate.primal.is_finite() {
        return Err(Error::Overflow);
    }
    let model = problem.model(&fit.model.0, fit.model.1)?;
    Ok(fit.map(|_| model))
}
