//! The Hessian of the smooth part, on a chosen set of variables.
//!
//! Its block for the outputs k and l is Σᵢ cᵢ pᵢₖ(δₖₗ − pᵢₗ) x̄ᵢx̄ᵢᵀ, with x̄ = [x, 1], plus l2 on the
//! diagonal.

use std::ops::Range;

use dualfit_matrix::dense::{add_outer_lower_metered, add_product_metered};
use dualfit_matrix::factor::Cholesky;
use dualfit_matrix::{Mat, MatRef, Meter, Monitor, Row, Stopped, sum_parts, vector};
use dualfit_opt_core::descent::damped_cholesky;

use super::problem::{Problem, complement};
use crate::Error;

/// Enough rows for a product to run at full speed, and few enough to stay in cache.
const PANEL: usize = 256;
/// The most partial sums, each a Hessian of its own.
const PARTS: usize = 8;
/// The order above which one panel's product is itself shared among threads, so that partial sums
/// would only cost memory.
const LARGE: usize = 1536;

/// The most bytes for a Hessian that cannot be done without, whatever a fit's own budget. A saved
/// model does not know that budget.
const MOST: usize = 8usize.saturating_mul(1 << 30);

/// The values that making and factorising a Hessian of this order hold at once.
pub(super) fn work_space(order: usize) -> usize {
    order.saturating_mul(order).saturating_mul(if order > LARGE { 2 } else { PARTS })
}

/// Refuses a Hessian that cannot be done without, if it needs more than `memory` or [`MOST`] bytes.
pub(super) fn reserve_essential(
    what: &'static str,
    order: usize,
    memory: usize,
) -> Result<(), Error> {
    Ok(Monitor::new(memory.min(MOST), || None).reserve(what, work_space(order))?)
}

/// The time to make a Hessian from `rows` rows and factorise it, in flops of a matrix product.
pub(super) fn flops(rows: usize, order: usize) -> f64 {
    /// What it costs to gather one entry of a panel.
    const GATHER: f64 = 80.0;
    let order = order as f64;
    (rows as f64 * (order + GATHER) + 0.6 * order * order) * order
}

impl Problem<'_> {
    /// The lower triangle of the Hessian on `variables`, which come output after output. `weights`
    /// stand in for the rows' own, and rows of weight 0 cost nothing.
    ///
    /// Adding one amount to a feature's value for every class changes no probability. Where all of
    /// them are variables and no L1 term tells them apart, that flat direction is given curvature,
    /// so that steps keep their sum at zero.
    pub fn hessian(
        &self,
        probabilities: &[f64],
        variables: &[usize],
        weights: &[f64],
    ) -> Result<Mat<f64>, Stopped> {
        let (k, m, meter) = (self.outputs(), variables.len(), self.monitor.meter());
        let rows: Vec<usize> = (0..weights.len()).filter(|&i| weights[i] > 0.0).collect();
        let part = |range: Range<usize>| {
            self.sum_rows(probabilities, variables, weights, &rows[range], &meter)
        };
        let add = |a: Result<Mat<f64>, Stopped>, b: Result<Mat<f64>, Stopped>| {
            let (mut a, b) = (a?, b?);
            for j in 0..m {
                vector::axpy(1.0, &b.col_as_slice(j)[j..], &mut a.col_as_slice_mut(j)[j..]);
            }
            Ok(a)
        };
        let parts = if m > LARGE { 1 } else { (rows.len() / m.max(2 * PANEL)).min(PARTS) };
        let mut hessian = sum_parts(0..rows.len(), parts, &part, &add)?;
        variables.iter().enumerate().for_each(|(a, &e)| hessian[(a, a)] += self.penalty_on(e).1);

        let mut by_feature: Vec<usize> = (0..m).collect();
        by_feature.sort_by_key(|&a| variables[a]);
        for group in by_feature.chunk_by(|&a, &b| variables[a] / k == variables[b] / k) {
            if k > 1 && group.len() == k && self.penalty_on(variables[group[0]]).0 == 0.0 {
                let least = group.iter().map(|&a| hessian[(a, a)]).fold(f64::INFINITY, f64::min);
                for (position, &a) in group.iter().enumerate() {
                    group[..=position].iter().for_each(|&b| hessian[(a, b)] += least);
                }
            }
        }
        Ok(hessian)
    }

    /// H s.
    pub fn hessian_product(&self, p: &[f64], s: &[f64]) -> Vec<f64> {
        let mut product = self.design().pull_back(&self.moves(p, &self.log_changes(p, s)));
        vector::axpy(self.l2, &s[..self.coefficients()], &mut product[..self.coefficients()]);
        product
    }

    fn sum_rows(
        &self,
        p: &[f64],
        variables: &[usize],
        weights: &[f64],
        rows: &[usize],
        meter: &Meter<'_>,
    ) -> Result<Mat<f64>, Stopped> {
        let (d, k, m) = (self.x.ncols(), self.outputs(), variables.len());
        let features: Vec<usize> = variables.iter().map(|e| e / k).collect();
        let (mut blocks, mut end) = (Vec::new(), 0);
        for run in variables.chunk_by(|a, b| a % k == b % k) {
            blocks.push((self.first() + run[0] % k, end..end + run.len()));
            end += run.len();
        }
        let reads_x = features.iter().any(|&j| j < d);
        let mut extended = vec![0.0; d + 1];
        extended[d] = 1.0;

        let mut sum = Mat::zeros(m, m);
        // A block on the diagonal has its own panel, since p − p² would cancel.
        let mut own = vec![0.0; m * PANEL.min(rows.len())];
        let mut cross = if blocks.len() > 1 { own.clone() } else { Vec::new() };
        for chosen in rows.chunks(PANEL) {
            for (column, &i) in chosen.iter().enumerate() {
                let own = &mut own[column * m..][..m];
                let row = if reads_x { self.x.row(i) } else { Row::Dense(&[]) };
                row.iter().for_each(|(j, x)| extended[j] = x);
                own.iter_mut().zip(&features).for_each(|(to, &j)| *to = extended[j]);
                if let Row::Sparse(indices, _) = row {
                    indices.iter().for_each(|&j| extended[j as usize] = 0.0);
                }
                let (p, cost) = (&p[i * self.classes..][..self.classes], self.c * weights[i]);
                for (class, block) in &blocks {
                    let own = &mut own[block.clone()];
                    if blocks.len() > 1 {
                        let scale = cost.sqrt() * flush(p[*class]);
                        let cross = &mut cross[column * m..][block.clone()];
                        cross.iter_mut().zip(&*own).for_each(|(to, x)| *to = scale * x);
                    }
                    let scale = (cost * flush(p[*class] * complement(p, *class))).sqrt();
                    own.iter_mut().for_each(|x| *x *= scale);
                }
            }
            let panel = |values| MatRef::from_column_major_slice(values, m, chosen.len());
            for (_, Range { start, end }) in blocks.iter().cloned() {
                let (size, below) = (end - start, m - end);
                let diagonal = sum.as_mut().submatrix_mut(start, start, size, size);
                let own = panel(&own[..m * chosen.len()]).subrows(start, size);
                add_outer_lower_metered(diagonal, 1.0, own, meter)?;
                if below > 0 {
                    let cross = panel(&cross[..m * chosen.len()]);
                    let (left, right) = (cross.subrows(end, below), cross.subrows(start, size));
                    let under = sum.as_mut().submatrix_mut(end, start, below, size);
                    add_product_metered(under, -1.0, left, right.transpose(), meter)?;
                }
            }
        }
        Ok(sum)
    }
}

/// Drops a probability whose products would be subnormal, which processors multiply very slowly.
fn flush(p: f64) -> f64 {
    if p < 1e-120 { 0.0 } else { p }
}

/// Cholesky's factor, damped if the matrix is singular.
pub(super) fn factorise(
    hessian: &Mat<f64>,
    monitor: &Monitor,
) -> Result<Option<Cholesky>, Stopped> {
    Ok(Cholesky::new_with(hessian.clone(), monitor)?.ok().or_else(|| damped_cholesky(hessian)))
}

/// A factorised Hessian on some of the variables.
pub(super) struct Factor {
    pub variables: Vec<usize>,
    pub cholesky: Cholesky,
}

impl Factor {
    pub fn new(
        problem: &Problem,
        hessian: &Mat<f64>,
        variables: Vec<usize>,
    ) -> Result<Self, Error> {
        Ok(Self {
            cholesky: factorise(hessian, &problem.monitor)?.ok_or(Error::Overflow)?,
            variables,
        })
    }

    /// The exact Hessian, factorised.
    pub fn exact(problem: &Problem, p: &[f64], variables: Vec<usize>) -> Result<Self, Error> {
        Self::new(problem, &problem.hessian(p, &variables, &problem.weights)?, variables)
    }

    /// H⁻¹g on the variables, in their order.
    pub fn solve(&self, g: &[f64]) -> Vec<f64> {
        let mut solution: Vec<f64> = self.variables.iter().map(|&e| g[e]).collect();
        self.cholesky.solve(&mut solution);
        solution
    }

    /// Newton's step −H⁻¹g, with zeros for the other variables.
    pub fn step(&self, g: &[f64]) -> Vec<f64> {
        let mut step = vec![0.0; g.len()];
        self.variables.iter().zip(self.solve(g)).for_each(|(&e, value)| step[e] = -value);
        step
    }
}
