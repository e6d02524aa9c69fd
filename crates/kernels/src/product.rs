//! The product Kβ that a certificate rests on, with a bound on its rounding.

use dualfit_matrix::compensated::Sum;
use dualfit_matrix::{Meter, Monitor, Stopped, vector, vectorised};
use rayon::prelude::*;

use crate::link::Link;
use crate::points::Method;
use crate::{Kernel, Points};

/// u, the largest relative error of one rounding.
const UNIT: f64 = f64::EPSILON / 2.0;
/// Terms that are added plainly. The sums of such runs are added with compensation, so that the
/// rounding does not grow with the number of points.
const RUN: usize = 384;

/// Kβ on some points.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Product {
    /// The entries, as computed.
    pub values: Vec<f64>,
    /// How far each can be from the exact one.
    pub errors: Vec<f64>,
}

impl Points<'_> {
    /// Kβ on the points `members`, which have one multiplier each. The values between points that
    /// both have one are computed once.
    pub fn product(
        &self,
        members: &[usize],
        beta: &[f64],
        monitor: &Monitor,
    ) -> Result<Product, Stopped> {
        let (support, terms) = support(members, beta);
        let is_mirrored =
            matches!(self.method, Method::Panels(_)) && support.len() > 2 * self.batch();
        let (inner, outer): (Vec<_>, Vec<_>) =
            (0..members.len()).partition(|&i| is_mirrored && beta[i] != 0.0);
        let count = support.len() as f64 * (outer.len() as f64 + inner.len() as f64 / 2.0);
        let meter = monitor.meter_of(count * self.cost());
        let mut values = vector::scatter(
            &self.sums(&support, &terms, &vector::gather(members, &outer), &meter)?,
            &outer,
            members.len(),
        );
        if is_mirrored {
            inner
                .into_iter()
                .zip(self.mirrored_sums(&support, &terms, &meter)?)
                .for_each(|(i, sum)| values[i] = sum);
        }
        Ok(Product { values, errors: self.rounding(members, beta, RUN.min(terms.len()), 0.0) })
    }

    /// Σ terms · k(support, z) for each z of the `targets`.
    fn sums(
        &self,
        support: &[usize],
        terms: &[f64],
        targets: &[usize],
        meter: &Meter<'_>,
    ) -> Result<Vec<f64>, Stopped> {
        let (batch, mut values) = (self.batch(), vec![0.0; targets.len()]);
        let batches = targets.par_chunks(batch).zip(values.par_chunks_mut(batch)).with_max_len(1);
        batches.filter(|_| !terms.is_empty()).try_for_each(|(batch, values)| {
            let (columns, mut sums) = (self.columns(batch), vec![Sum::default(); batch.len()]);
            for (rows, terms) in support.chunks(RUN).zip(terms.chunks(RUN)) {
                meter.spend(rows.len() * batch.len() * self.cost() as usize)?;
                values.fill(0.0);
                columns.add_combination(rows, terms, values);
                add(&mut sums, values);
            }
            values.iter_mut().zip(sums).for_each(|(value, sum)| *value = sum.value());
            Ok(())
        })?;
        Ok(values)
    }

    /// The same on the support itself. Each batch meets the points before it, and a value adds to the
    /// sums of both.
    fn mirrored_sums(
        &self,
        support: &[usize],
        terms: &[f64],
        meter: &Meter<'_>,
    ) -> Result<Vec<f64>, Stopped> {
        /// The runs that one thread takes at a time.
        const TASK: usize = 2 * RUN;
        let (batch, mut sums) = (self.batch(), vec![Sum::default(); support.len()]);
        for first in (0..support.len()).step_by(batch) {
            let own = first..support.len().min(first + batch);
            let (points, weights) = (&support[own.clone()], &terms[own.clone()]);
            let (columns, (earlier, later)) = (self.columns(points), sums.split_at_mut(first));
            let tasks = earlier
                .par_chunks_mut(TASK)
                .zip(support.par_chunks(TASK).zip(terms.par_chunks(TASK)));
            let runs = tasks.with_max_len(1).map(|(sums, (rows, terms))| {
                meter.spend(sums.len() * points.len() * self.cost() as usize)?;
                let run = |(sums, (rows, terms)): (&mut [Sum], (&[usize], &[f64]))| {
                    let (down, across) =
                        columns.mirrored_combination(&rows[..sums.len()], terms, weights);
                    add(sums, &across);
                    down
                };
                Ok(Vec::from_iter(
                    sums.chunks_mut(RUN).zip(rows.chunks(RUN).zip(terms.chunks(RUN))).map(run),
                ))
            });
            let (runs, square) = rayon::join(
                || runs.collect::<Result<Vec<_>, Stopped>>(),
                || self.sums(points, weights, points, meter),
            );
            runs?.iter().flatten().chain([&square?]).for_each(|run| add(later, run));
        }
        Ok(sums.into_iter().map(Sum::value).collect())
    }

    /// The multiply-adds of that product.
    pub fn work(&self, beta: &[f64]) -> f64 {
        (beta.iter().filter(|&&beta| beta != 0.0).count() * beta.len()) as f64 * self.cost()
    }

    /// Bounds the error in each entry of Kβ, when up to `run` terms are added plainly. A product
    /// that was updated step by step also holds terms that cancelled: their ‖·‖₁ is `detour`.
    ///
    /// With |Kᵢⱼ| ≤ σᵢσⱼ, a term is off by (ρᵢ + ρⱼ + √run) u σᵢσⱼ|βⱼ|. Here and in ρ, k roundings
    /// in a row count as √k (Higham and Mary, 2019), and all else as its worst case.
    pub fn rounding(&self, members: &[usize], beta: &[f64], run: usize, detour: f64) -> Vec<f64> {
        self.rounding_on(members, members, beta, run, detour)
    }

    /// The same for the sum's values on other `targets`.
    pub fn rounding_on(
        &self,
        targets: &[usize],
        members: &[usize],
        beta: &[f64],
        run: usize,
        detour: f64,
    ) -> Vec<f64> {
        let dot = 1.0 + self.stored_per_row().sqrt();
        let bounds = |&i: &usize| self.size_and_roundings(i, dot);
        let (mut mass, mut weighted, mut largest) = (0.0, 0.0, 0.0_f64);
        for ((size, roundings), beta) in members.iter().map(bounds).zip(beta) {
            mass += size * beta.abs();
            weighted += size * beta.abs() * roundings;
            largest = largest.max(size);
        }
        let shared = 2.0 + (run as f64).sqrt() + if mass > 0.0 { weighted / mass } else { 0.0 };
        let mass = mass + largest * detour;
        targets
            .iter()
            .map(bounds)
            .map(|(size, roundings)| UNIT * (roundings + shared) * size * mass)
            .collect()
    }

    /// σᵢ and ρᵢ, where an inner product counts as `dot` roundings.
    #[inline]
    fn size_and_roundings(&self, i: usize, dot: f64) -> (f64, f64) {
        let norm = self.norms[i];
        match self.kernel {
            Kernel::Linear => (norm.sqrt(), dot / 2.0),
            Kernel::Poly { gamma, coef0, degree } => {
                let half = f64::from(degree) / 2.0;
                ((gamma * norm + coef0.abs()).sqrt().powi(degree as i32), half * (dot + 2.0))
            }
            // The error of a distance that is taken directly is relative, and t·exp(−t) < ½.
            Kernel::Rbf { .. } if self.takes_differences() => (1.0, 2.0 + dot / 2.0),
            Kernel::Laplace { .. } => (1.0, 2.0 + dot / 2.0),
            Kernel::Rbf { gamma } => (1.0, 2.0 + 2.0 * gamma * norm * (dot + 1.0)),
            Kernel::Sigmoid { gamma, coef0 } => (1.0, 1.0 + (gamma * norm + coef0.abs()) * dot),
            Kernel::Product => (self.diagonal(i).sqrt(), dot),
            Kernel::Precomputed | Kernel::Custom(_) => (self.diagonal(i).abs().sqrt(), 0.0),
        }
    }

    fn takes_differences(&self) -> bool {
        matches!(self.link, Link::Decay(_)) && self.method != Method::Table
    }
}

fn add(sums: &mut [Sum], run: &[f64]) {
    vectorised!(sums.iter_mut().zip(run).for_each(|(sum, &term)| sum.add(term)));
}

/// The points whose multiplier is not zero, and those multipliers.
pub(crate) fn support(members: &[usize], beta: &[f64]) -> (Vec<usize>, Vec<f64>) {
    members.iter().zip(beta).filter(|(_, beta)| **beta != 0.0).unzip()
}
