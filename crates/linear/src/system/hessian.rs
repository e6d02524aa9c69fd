//! The Hessian of the losses: Σᵢ x̄ᵢx̄ᵢᵀ ⊗ Hᵢ, where x̄ = [1, x] and Hᵢ is a row's Hessian in its scores.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use dualfit_matrix::dense::mirror_lower;
use dualfit_matrix::{Mat, Monitor, vector};

use crate::design::Summed;
use crate::{Design, Error};

pub(crate) struct Hessian<'a> {
    pub design: &'a Design<'a>,
    pub outputs: usize,
    /// The diagonal of each Hᵢ, with the row's weight.
    pub curvatures: Cow<'a, [f64]>,
    /// For a softmax, whose Hᵢ is sᵢ(diag p − ppᵀ).
    pub probabilities: Vec<f64>,
    /// The lower triangle for all variables, where that is at hand.
    pub whole: Option<Arc<Mat<f64>>>,
}

impl<'a> Hessian<'a> {
    /// For one output.
    pub fn new(design: &'a Design<'a>, curvatures: impl Into<Cow<'a, [f64]>>) -> Self {
        Self {
            design,
            outputs: 1,
            curvatures: curvatures.into(),
            probabilities: Vec::new(),
            whole: None,
        }
    }

    /// Replaces the changes z in the scores of some rows by Hᵢz.
    fn curve(&self, rows: Range<usize>, z: &mut [f64]) {
        let k = self.outputs;
        if k == 1 {
            return z.iter_mut().zip(&self.curvatures[rows]).for_each(|(z, h)| *z *= h);
        }
        for (i, z) in rows.zip(z.chunks_mut(k)) {
            // Measured from the likeliest class, that class's own small change keeps its digits.
            let p = &self.probabilities[i * k..][..k];
            let origin = z[vector::argmax(p)];
            let mean: f64 = p.iter().zip(&*z).map(|(p, z)| p * (z - origin)).sum();
            z.iter_mut()
                .zip(p)
                .for_each(|(z, p)| *z = self.design.weights[i] * p * ((*z - origin) - mean));
        }
    }

    /// H·step. The change in the rows' slopes goes to `moves`, unless that is empty.
    pub fn product(&self, step: &[f64], moves: &mut [f64]) -> Vec<f64> {
        let (w, k) = self.design.coefficients(step);
        let part = |own: Range<usize>, moves: &mut [f64]| {
            self.design.pass(own.clone(), (w, k), true, |rows, z| {
                match step[..k] {
                    [b] => z.iter_mut().for_each(|z| *z += b),
                    _ => z
                        .chunks_mut(k)
                        .for_each(|z| z.iter_mut().zip(step).for_each(|(z, b)| *z += b)),
                }
                self.curve(rows.clone(), z);
                if !moves.is_empty() {
                    moves[(rows.start - own.start) * k..][..z.len()].copy_from_slice(z);
                }
            })
        };
        self.design.over_rows(k, moves, part, vector::plus)
    }

    /// The time to make the [`matrix`](Self::matrix) on so many variables.
    pub fn cost(&self, order: usize) -> usize {
        let (k, rows) = (self.outputs, self.design.weights.len());
        let coupling = if k > 1 { rows.saturating_mul(order.saturating_pow(2) / 2) } else { 0 };
        let blocks = self.design.gram_cost(rows, order.div_ceil(k)).saturating_mul(k);
        if self.whole.is_some() { 0 } else { blocks.saturating_add(coupling) }
    }

    /// The lower triangle on some variables.
    pub fn matrix(&self, variables: &[usize], monitor: &Monitor) -> Result<Mat<f64>, Error> {
        let (k, m) = (self.outputs, variables.len());
        if let Some(whole) = &self.whole {
            let mut lower = Mat::zeros(m, m);
            for (b, &f) in variables.iter().enumerate() {
                let entries = lower.col_as_slice_mut(b)[b..].iter_mut().zip(&variables[b..]);
                entries.for_each(|(entry, &e)| *entry = whole[(e.max(f), e.min(f))]);
            }
            return Ok(lower);
        } else if k == 1 || m == 0 {
            return Ok(self.design.select(variables).gram(0, &self.curvatures, &[], monitor)?);
        }
        // Each output's own block is made apart, since p − p² would cancel.
        let mut lower = self.coupling(variables, monitor)?;
        for output in 0..k {
            let places = Vec::from_iter((0..m).filter(|&a| variables[a] % k == output));
            let columns = Vec::from_iter(places.iter().map(|&a| variables[a] / k));
            let block =
                self.design.select(&columns).gram(0, &self.of_output(output), &[], monitor)?;
            for (b, &column) in places.iter().enumerate() {
                (b..places.len()).for_each(|a| lower[(places[a], column)] = block[(a, b)]);
            }
        }
        Ok(lower)
    }

    /// The rows' curvatures in one output.
    pub fn of_output(&self, output: usize) -> Vec<f64> {
        self.curvatures[output..].iter().step_by(self.outputs).copied().collect()
    }

    /// The time to make so many `fresh` [`columns`](Self::columns).
    pub fn columns_cost(&self, variables: &[usize], fresh: usize) -> usize {
        let m = variables.len();
        let usual = (self.cost(m) / m.max(1)).saturating_mul(m.min(2 * fresh));
        if self.outputs > 1 || self.whole.is_some() || !self.design.view().is_sparse() {
            return usual;
        }
        let (pairs, each) = self.design.select(variables).sparse_costs();
        usual.min(pairs.min(each * fresh).saturating_mul(self.design.weights.len()))
    }

    /// The whole columns of that matrix from `first` on.
    pub fn columns(
        &self,
        variables: &[usize],
        first: usize,
        monitor: &Monitor,
    ) -> Result<Mat<f64>, Error> {
        let fresh = &variables[first..];
        if let Some(whole) = &self.whole {
            let entry = |e: usize, f: usize| whole[(e.max(f), e.min(f))];
            return Ok(Mat::from_fn(variables.len(), fresh.len(), |a, b| {
                entry(variables[a], fresh[b])
            }));
        } else if self.outputs == 1 {
            let selection = self.design.select(variables);
            let (pairs, each) = selection.sparse_costs();
            if each.saturating_mul(fresh.len()) < pairs.min(variables.len().pow(2) / 2) {
                return Ok(selection.cross(first, &self.curvatures, monitor)?);
            } else if first > fresh.len() && !self.design.view().is_sparse() {
                return Ok(selection.gram(first, &self.curvatures, &[], monitor)?);
            }
        }
        let mut all = self.matrix(variables, monitor)?;
        mirror_lower(all.as_mut());
        Ok(if first == 0 { all } else { all.get(.., first..).to_owned() })
    }

    /// −Σ sᵢ (x̄ᵢ ⊗ pᵢ)(x̄ᵢ ⊗ pᵢ)ᵀ on some variables.
    fn coupling(&self, variables: &[usize], monitor: &Monitor) -> Result<Mat<f64>, Error> {
        let (design, k, m) = (self.design, self.outputs, variables.len());
        let mut columns = Vec::from_iter(variables.iter().map(|e| e / k));
        columns.sort_unstable();
        columns.dedup();
        let sources = Vec::from_iter(
            variables.iter().map(|e| (columns.partition_point(|&j| j < e / k), e % k)),
        );
        let selection = design.select(&columns);
        let mut sum = design.sum_outer(
            (m, 0),
            Summed { weights: &design.weights, list: None },
            monitor,
            |rows, panel| {
                let mut x = vec![0.0; rows.len() * columns.len()];
                selection.write(rows, columns.len(), &mut x);
                for ((&i, x), z) in
                    rows.iter().zip(x.chunks(columns.len())).zip(panel.chunks_mut(m))
                {
                    let (root, p) = (design.weights[i].sqrt(), &self.probabilities[i * k..][..k]);
                    z.iter_mut()
                        .zip(&sources)
                        .for_each(|(z, &(j, output))| *z = root * p[output] * x[j]);
                }
            },
        )?;
        (0..m).for_each(|b| sum.col_as_slice_mut(b).iter_mut().for_each(|entry| *entry = -*entry));
        Ok(sum)
    }
}
