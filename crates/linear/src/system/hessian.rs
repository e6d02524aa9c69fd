//! The Hessian of the losses: Σᵢ x̄ᵢx̄ᵢᵀ ⊗ Hᵢ, where x̄ = [1, x] and Hᵢ is a row's Hessian in its scores.

use std::borrow::Cow;
use std::sync::Arc;

use dualfit_matrix::dense::{self, mirror_lower};
use dualfit_matrix::{Mat, Monitor, Outer, vector};
use itertools::{Itertools, izip};

use super::qr::{Tall, absorb};
use crate::cluster::{Answer, HessianTask, Source, Task};
use crate::design::Back;
use crate::evaluation::scale_rows;
use crate::{Design, Evaluation, Objective, Result};

/// A curvature or a probability below this would leave subnormal products, which processors
/// multiply very slowly.
const LEAST: f64 = 1e-120;

pub(crate) struct Hessian<'a> {
    pub design: &'a Design<'a>,
    pub outputs: usize,
    /// The diagonal of each Hᵢ, with the row's weight.
    pub curvatures: Cow<'a, [f64]>,
    /// Whether Hᵢ is sᵢ(diag p − ppᵀ), and not just that diagonal.
    pub is_softmax: bool,
    /// That p.
    pub probabilities: Vec<f64>,
    /// The lower triangle for all variables, where that is at hand.
    pub whole: Option<Arc<Mat<f64>>>,
    /// What the blocks of a cluster make their curvatures from.
    pub source: Source,
    /// The limits on work with it.
    pub monitor: Monitor,
}

impl<'a> Objective<'a> {
    /// The Hessian with these curvatures. A softmax's also needs its probabilities.
    pub fn curved(&self, curvatures: impl Into<Cow<'a, [f64]>>) -> Hessian<'a> {
        let (design, outputs, monitor) = (self.design, self.problem.outputs, self.monitor.clone());
        let (curvatures, probabilities, source) = (curvatures.into(), Vec::new(), Source::Weights);
        let is_softmax = self.problem.is_softmax();
        Hessian {
            design,
            outputs,
            curvatures,
            is_softmax,
            probabilities,
            whole: None,
            source,
            monitor,
        }
    }

    /// The Hessian of squares, which is the same everywhere. Of several targets it is the block that each has.
    pub fn constant_hessian(&self) -> Hessian<'a> {
        let whole = self.normal.as_ref().map(|normal| normal.gram.clone());
        Hessian { whole, outputs: 1, ..self.curved(&self.design.weights) }
    }

    pub fn hessian(&self, at: &Evaluation) -> Hessian<'a> {
        let (problem, k, scores) = (self.problem, self.problem.outputs, &at.scores);
        if problem.is_squares() && k > 1 {
            return self.curved(problem.weights_of_scores());
        } else if problem.is_squares() {
            return self.constant_hessian();
        } else if self.design.remote.is_some() {
            return Hessian { source: Source::Scores(at.into()), ..self.curved(Vec::new()) };
        }
        let flush = |value: f64| if value < LEAST { 0.0 } else { value };
        let mut hessian = self.curved(problem.each_score(scores, |rows, at, out| {
            problem.weigh(rows, &at.curvatures.iter().map(|&h| flush(h)).collect_vec(), out);
        }));
        if problem.is_softmax() {
            hessian.probabilities = problem.each_score(scores, |rows, at, out| {
                izip!(&mut *out, &at.slopes).for_each(|(p, &slope)| *p = flush(slope));
                for e in izip!(0.., &problem.y[rows]).map(|(place, &y)| place * k + y as usize) {
                    // h = p(1 − p) keeps the digits of a small p, which 1 + slope has lost.
                    let (slope, h) = (at.slopes[e], at.curvatures[e]);
                    out[e] = if slope < -0.5 { flush(-h / slope) } else { 1.0 + slope };
                }
            });
        }
        hessian
    }
}

impl Hessian<'_> {
    /// A cluster's answer, if that is where the rows are.
    fn ask(&self, task: impl FnOnce() -> HessianTask) -> Option<Answer> {
        Some(self.design.remote.as_ref()?.ask(Task::Hessian(self.source.clone(), task())))
    }

    /// The sum of the curvatures, and the largest.
    pub fn mass(&self) -> [f64; 2] {
        match self.ask(|| HessianTask::Mass) {
            Some(answer) => [answer.values()[0], answer.maxima[0]],
            None => [vector::sum(&self.curvatures), vector::norm_max(&self.curvatures)],
        }
    }

    /// The sums of the columns, or of their squares, weighted by the curvatures.
    pub fn sums(&self, back: Back) -> Vec<f64> {
        let remote = self.ask(|| HessianTask::Sums(back));
        remote.map_or_else(|| self.design.sums(back, &self.curvatures), |answer| answer.values())
    }

    /// H·step, which for one output may be several steps side by side. The change in the rows' slopes
    /// goes to `moves`, unless that is empty.
    pub fn product(&self, step: &[f64], moves: &mut [f64]) -> Vec<f64> {
        if let Some(answer) = self.ask(|| HessianTask::Product(step.into())) {
            return answer.values();
        }
        let (w, k) = self.design.coefficients(step);
        self.design.pass((w, k), Back::Products, moves, |rows, z, moves| {
            match step[..k] {
                [b] => z.iter_mut().for_each(|z| *z += b),
                _ => z.chunks_mut(k).for_each(|z| izip!(z, step).for_each(|(z, b)| *z += b)),
            }
            if !self.is_softmax {
                scale_rows(&self.curvatures[rows.start * self.outputs..rows.end * self.outputs], z);
            }
            for (i, z) in izip!(rows, z.chunks_mut(k)).take_while(|_| self.is_softmax) {
                // Measured from the likeliest class, that class's own small change keeps its digits.
                let (s, p) = (self.design.weights[i], &self.probabilities[i * k..][..k]);
                let origin = z[vector::argmax(p)];
                let mean: f64 = izip!(p, &*z).map(|(p, z)| p * (z - origin)).sum();
                izip!(z, p).for_each(|(z, p)| *z = s * p * ((*z - origin) - mean));
            }
            moves.copy_from_slice(&z[..moves.len()]);
        })
    }

    /// The time to make the [`matrix`](Self::matrix) on so many variables.
    pub fn cost(&self, order: usize) -> usize {
        let (k, rows) = (self.outputs, self.design.shape().0);
        let coupling =
            if self.is_softmax { rows.saturating_mul(order.saturating_pow(2) / 2) } else { 0 };
        let blocks = self.design.gram_cost(rows, order.div_ceil(k)).saturating_mul(k);
        if self.whole.is_some() { 0 } else { blocks.saturating_add(coupling) }
    }

    /// The lower triangle on some variables of one output, for these `curvatures` of the rows.
    fn block(&self, variables: &[usize], curvatures: &[f64]) -> Result<Mat<f64>> {
        let columns = variables.iter().map(|e| e / self.outputs).collect_vec();
        Ok(self.design.select(&columns).gram(Outer::new(curvatures, &self.monitor), 0, &[])?)
    }

    /// The same from about so many `rows`, drawn in proportion to their curvature in that output.
    pub fn sampled(&self, variables: &[usize], output: usize, rows: usize) -> Result<Mat<f64>> {
        let task = || HessianTask::Sampled { variables: variables.into(), output, rows };
        if let Some(answer) = self.ask(task) {
            return answer.into_matrix(variables.len());
        }
        self.block(variables, &sample(vector::column(&self.curvatures, output, self.outputs), rows))
    }

    /// For one output, what is made `of` the rows √hᵢ x̄ᵢ on some variables.
    pub fn with_rows<T>(&self, variables: &[usize], of: impl FnOnce(Tall<'_>) -> T) -> T {
        let (selection, h, width) =
            (self.design.select(variables), &self.curvatures, variables.len());
        let write = |i: usize, out: &mut [f64]| {
            selection.write(&[i], width, out);
            out.iter_mut().for_each(|x| *x *= h[i].sqrt());
        };
        of(Tall { count: h.len(), width, write: &write })
    }

    /// The upper triangular R of those rows, with a `diagonal` added to RᵀR.
    pub fn triangle(&self, variables: &[usize], diagonal: &[f64]) -> Result<Mat<f64>> {
        let own = self.with_rows(variables, |rows| rows.triangle(diagonal, &self.monitor))?;
        let Some(answer) = self.ask(|| HessianTask::Triangle(variables.into())) else {
            return Ok(own);
        };
        Ok(absorb(own, answer.into_matrix(variables.len())?, &self.monitor.meter())?)
    }

    /// The lower triangle on some variables.
    pub fn matrix(&self, variables: &[usize]) -> Result<Mat<f64>> {
        let (k, m) = (self.outputs, variables.len());
        if let Some(whole) = &self.whole {
            let entry = |e: usize, f: usize| whole[(e.max(f), e.min(f))];
            let below = |a, b| if a < b { 0.0 } else { entry(variables[a], variables[b]) };
            return Ok(dense::from_fn(m, m, below));
        } else if let Some(answer) = self.ask(|| HessianTask::Matrix(variables.into())) {
            return answer.into_matrix(m);
        } else if k == 1 {
            return self.block(variables, &self.curvatures);
        }
        let mut lower = if self.is_softmax { self.coupling(variables)? } else { Mat::zeros(m, m) };
        // Each output's own block is made apart, since p − p² would cancel.
        for output in 0..k {
            let places = variables.iter().positions(|e| e % k == output).collect_vec();
            let own = vector::column(&self.curvatures, output, k);
            let block = self.block(&vector::gather(variables, &places), &own)?;
            for (b, &column) in places.iter().enumerate() {
                (b..places.len()).for_each(|a| lower[(places[a], column)] = block[(a, b)]);
            }
        }
        Ok(lower)
    }

    /// What couples the classes of a softmax: −Σ sᵢ (x̄ᵢ ⊗ pᵢ)(x̄ᵢ ⊗ pᵢ)ᵀ.
    fn coupling(&self, variables: &[usize]) -> Result<Mat<f64>> {
        let (k, m) = (self.outputs, variables.len());
        let columns = variables.iter().map(|e| e / k).sorted().dedup().collect_vec();
        let source = |e: &usize| (columns.partition_point(|&j| j < e / k), e % k);
        let (sources, width) = (variables.iter().map(source).collect_vec(), columns.len());
        let selection = self.design.select(&columns);
        let outer = Outer::new(&self.design.weights, &self.monitor);
        Ok(-outer.by_panels(m, 0, |rows, panel| {
            let mut x = vec![0.0; rows.len() * width];
            selection.write(rows, width, &mut x);
            for (i, x, z) in izip!(rows, x.chunks(width), panel.chunks_mut(m)) {
                let p = &self.probabilities[i * k..][..k];
                izip!(z, &sources).for_each(|(z, &(j, output))| *z = p[output] * x[j]);
            }
        })?)
    }

    /// The time to make so many `fresh` [`columns`](Self::columns).
    pub fn columns_cost(&self, variables: &[usize], fresh: usize) -> usize {
        let m = variables.len();
        let usual = (self.cost(m) / m.max(1)).saturating_mul(m.min(2 * fresh));
        if self.outputs > 1 || usual == 0 || self.design.remote.is_some() {
            return usual;
        }
        let (pairs, each) = self.design.select(variables).sparse_costs();
        usual.min(pairs.min(each.saturating_mul(fresh)).saturating_mul(self.design.weights.len()))
    }

    /// The whole columns of that matrix from `first` on.
    pub fn columns(&self, variables: &[usize], first: usize) -> Result<Mat<f64>> {
        let (m, fresh) = (variables.len(), &variables[first..]);
        if let Some(whole) = &self.whole {
            let entry = |e: usize, f: usize| whole[(e.max(f), e.min(f))];
            return Ok(dense::from_fn(m, fresh.len(), |a, b| entry(variables[a], fresh[b])));
        } else if let Some(answer) = self.ask(|| HessianTask::Columns(variables.into(), first)) {
            return answer.into_matrix(m);
        } else if self.outputs == 1 {
            let selection = self.design.select(variables);
            let (pairs, each) = selection.sparse_costs();
            let outer = Outer::new(&self.curvatures, &self.monitor);
            if each.saturating_mul(fresh.len()) < pairs.min(m * m / 2) {
                return Ok(selection.cross(outer, first)?);
            } else if first > fresh.len() && !self.design.view().is_sparse() {
                return Ok(selection.gram(outer, first, &[])?);
            }
        }
        let mut all = self.matrix(variables)?;
        mirror_lower(all.as_mut());
        Ok(if first == 0 { all } else { dense::copy(all.get(.., first..)) })
    }
}

/// A systematic sample of at most `rows` rows, with chances in proportion to their curvatures: for
/// each row, 0 or its curvature over its chance.
fn sample(mut curvatures: Vec<f64>, rows: usize) -> Vec<f64> {
    if rows < curvatures.len() {
        let (stride, mut due) = (vector::sum(&curvatures) / rows as f64, 0.0);
        for h in curvatures.iter_mut().filter(|h| **h < stride) {
            due += *h;
            *h = if 2.0 * due < stride { 0.0 } else { stride };
            due -= *h;
        }
    }
    curvatures
}
