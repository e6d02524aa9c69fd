//! The model as columns of the data, for working sets too large for a matrix. Its step on a face is
//! by conjugate gradients.
//!
//! The column of feature j and output k is scaled to z = xⱼ√hₖ. For a softmax hₖ is spₖ, and the
//! classes are coupled through each row's Σₖ √pₖ uₖ, where uₖ is the sum of the steps' columns.

use std::ops::Range;

use dualfit_matrix::{Mat, Row, dense, sum_parts, vector, zeroed};
use dualfit_opt_core::descent::conjugate::times;
use itertools::{Itertools, izip};
use rayon::prelude::*;

use super::{Block, Border, Descent, Model};
use crate::{Face, Hessian, Result};

/// What a sweep pays for a value of a sparse column and of a dense one, and for a visit to a column,
/// in multiply-adds of a matrix product.
const SPARSE: usize = 90;
const DENSE: usize = 25;
const VISIT: usize = 2000;
/// Less work than this stays on one thread.
const TASK: usize = SPARSE << 16;
/// Conjugate gradients are worth starting after so many sweeps of sparse columns, and of dense ones,
/// for which a matrix soon pays.
const FACE_SWEEPS: [usize; 2] = [4, 50];

pub(super) struct Columns<'a> {
    pub border: Border,
    columns: Vec<Column<'a>>,
    /// √p, output after output; empty for one output.
    roots: Vec<f64>,
    /// What the steps so far add up to: each output's u, a softmax's coupling, and their sum in the
    /// border.
    state: Vec<f64>,
    /// The mean cost of a visit.
    cost: usize,
}

struct Column<'a> {
    given: Row<'a>,
    /// Its scaled values, unless they are the same.
    scaled: Vec<f64>,
    /// The place of its output's u.
    rows: Range<usize>,
    damping: f64,
    curvature: f64,
    /// The slope at the start, and what the damping has added.
    slope: f64,
}

impl<'a> Column<'a> {
    /// The `scales` are √h, output after output, or empty if all are 1.
    fn new(
        hessian: &Hessian<'_>,
        given: Row<'a>,
        output: usize,
        scales: &[f64],
        damping: f64,
    ) -> Self {
        let (n, k, h) = (hessian.design.weights.len(), hessian.outputs, &hessian.curvatures);
        let rows = output * n..(output + 1) * n;
        let scale = |own: &[f64]| given.iter().map(|(i, x)| x * own[i]).collect();
        let scaled = scales.get(rows.clone()).map_or(Vec::new(), scale);
        let mut column = Self { given, scaled, rows, damping, curvature: 0.0, slope: 0.0 };
        column.curvature = match k {
            1 => column.row().norm_squared(),
            _ => given.iter().map(|(i, x)| x * x * h[i * k + output]).sum(),
        };
        column
    }

    #[inline(always)]
    fn row(&self) -> Row<'_> {
        match self.given {
            given if self.scaled.is_empty() => given,
            Row::Dense(_) => Row::Dense(&self.scaled),
            Row::Sparse(indices, _) => Row::Sparse(indices, &self.scaled),
        }
    }

    #[inline(always)]
    fn push(&self, step: f64, roots: &[f64], state: &mut [f64]) {
        self.row().add_to(step, &mut state[self.rows.clone()]);
        if let Some(own) = roots.get(self.rows.clone()) {
            self.row().iter().for_each(|(i, z)| state[roots.len() + i] += step * z * own[i]);
        }
    }

    #[inline(always)]
    fn pull(&self, roots: &[f64], state: &[f64]) -> f64 {
        let (u, coupled) = (&state[self.rows.clone()], &state[roots.len()..]);
        let Some(own) = roots.get(self.rows.clone()) else { return self.row().dot(u) };
        self.row().iter().map(|(i, z)| z * (u[i] - own[i] * coupled[i])).sum()
    }
}

/// The time of a sweep over some variables.
pub(super) fn cost(Hessian { design, outputs: k, .. }: &Hessian<'_>, variables: &[usize]) -> usize {
    let values = |e: &usize| match design.view().is_sparse() {
        true => SPARSE * design.features().row(e / k - 1).values().len(),
        false => DENSE * design.weights.len(),
    };
    variables.iter().map(|e| VISIT + values(e) * if *k > 1 { 4 } else { 1 }).sum()
}

impl<'a> Columns<'a> {
    pub fn new(
        hessian: &Hessian<'a>,
        variables: &[usize],
        gradient: impl Fn(usize) -> f64,
        damping: impl Fn(usize) -> f64 + Sync,
    ) -> Result<Self> {
        let (design, k, n) = (hessian.design, hessian.outputs, hessian.design.weights.len());
        let h = &hessian.curvatures;
        let by_output = (0..k).flat_map(|output| vector::column(&hessian.probabilities, output, k));
        let roots = by_output.map(f64::sqrt).collect_vec();
        let scales: Vec<f64> = match k {
            1 => h.iter().map(|h| h.sqrt()).collect(),
            _ => izip!(&roots, design.weights.iter().cycle()).map(|(p, s)| p * s.sqrt()).collect(),
        };
        let scales = if scales.iter().all(|&scale| scale == 1.0) { &[] } else { &scales[..] };
        let ones = vec![1.0; n];

        // The intercepts' rows come from the products of their own columns.
        let outputs = (0..k).filter(|_| design.intercept);
        let intercepts = outputs
            .map(|e| Column::new(hessian, Row::Dense(&ones), e, scales, damping(e)))
            .collect_vec();
        let (length, b) = (n + roots.len(), intercepts.len());
        let mut states = vec![vec![0.0; length]; b];
        izip!(&intercepts, &mut states).for_each(|(own, state)| own.push(1.0, &roots, state));
        let corner = |a: usize, l: usize| {
            intercepts[a].pull(&roots, &states[l]) + f64::from(a == l) * damping(a)
        };
        let mut border = Border::new(hessian, &Mat::from_fn(b, b, corner))?;
        let features = design.features();
        let cost = cost(hessian, variables) / variables.len().max(1);
        let with_edge = |&e: &usize| {
            let own = Column::new(hessian, features.row(e / k - 1), e % k, scales, damping(e));
            (states.iter().map(|state| own.pull(&roots, state)).collect_vec(), own)
        };
        let each = variables.par_iter().with_min_len(TASK.div_ceil(cost.max(1)));
        let (edges, mut columns): (Vec<_>, Vec<_>) = each.map(with_edge).unzip();
        border.extend(variables, |output, a| edges[a][output]);
        for (a, own, slope) in izip!(0.., &mut columns, border.slopes(gradient)) {
            let centred = own.curvature - border.along(a, border.whitened.col_as_slice(a));
            (own.curvature, own.slope) =
                (centred.max(f64::EPSILON * own.curvature) + own.damping, slope);
        }
        Ok(Self { border, columns, roots, state: zeroed(length + b), cost })
    }

    fn is_dense(&self) -> bool {
        self.columns.first().is_some_and(|own| matches!(own.given, Row::Dense(_)))
    }
}

impl Block for Columns<'_> {
    const IS_MATRIX: bool = false;

    fn border(&self) -> &Border {
        &self.border
    }

    fn sizes(&self) -> (usize, usize) {
        (self.state.len(), self.cost)
    }

    fn entry(&self, a: usize, _: usize) -> f64 {
        self.columns[a].curvature
    }

    #[inline(always)]
    fn push(&self, a: usize, step: f64, state: &mut [f64]) {
        let (rows, edge) = state.split_at_mut(state.len() - self.border.lower.nrows());
        self.columns[a].push(step, &self.roots, rows);
        self.border.add_to(a, step, edge);
    }

    #[inline(always)]
    fn pull(&self, a: usize, state: &[f64]) -> f64 {
        let edge = &state[state.len() - self.border.lower.nrows()..];
        self.columns[a].pull(&self.roots, state) - self.border.along(a, edge)
    }

    fn times(&self, places: &[usize], steps: &Mat<f64>) -> Mat<f64> {
        /// Dense columns are copied so many at a time, which pays for so many targets.
        const PANEL: usize = 64;
        const TARGETS: usize = 4;
        let (k, mut out) = (steps.nrows(), Mat::zeros(steps.nrows(), places.len()));
        if k < TARGETS || !self.is_dense() {
            let variables = vector::gather(&self.border.variables, places);
            for (out, steps) in izip!(out.row_iter_mut(), steps.row_iter()) {
                let own = self.product(&variables, &steps.iter().copied().collect_vec());
                izip!(out.iter_mut(), own).for_each(|(out, own)| *out = own);
            }
            return out;
        }
        let panels = || {
            places.chunks(PANEL).enumerate().map(|(count, own)| {
                let mut z = Mat::zeros(self.state.len(), own.len());
                own.iter().enumerate().for_each(|(j, &a)| self.push(a, 1.0, z.col_as_slice_mut(j)));
                (count * PANEL..count * PANEL + own.len(), z)
            })
        };
        let mut states = Mat::zeros(self.state.len(), k);
        for (own, z) in panels() {
            dense::add_product(states.as_mut(), 1.0, z.as_ref(), steps.get(.., own).transpose());
        }
        let mut edge = states.get_mut(self.state.len() - self.border.lower.nrows().., ..);
        edge *= -1.0;
        for (own, z) in panels() {
            dense::add_product(out.get_mut(.., own), 1.0, states.transpose(), z.as_ref());
        }
        out
    }
}

impl Model for Columns<'_> {
    const IS_EXACT: bool = false;

    fn expansion(&self, e: usize) -> (f64, f64) {
        let a = self.border.place(e);
        (self.columns[a].slope + self.pull(a, &self.state), self.columns[a].curvature)
    }

    fn advance(&mut self, e: usize, step: f64) {
        let (a, mut state) = (self.border.place(e), std::mem::take(&mut self.state));
        self.push(a, step, &mut state);
        self.columns[a].slope += self.columns[a].damping * step;
        self.state = state;
    }

    fn product(&self, variables: &[usize], direction: &[f64]) -> Vec<f64> {
        let places = variables.iter().map(|&e| self.border.place(e)).collect_vec();
        // Each part takes every so many columns, and adds up a state of its own.
        let shares = self.cost * places.len() / TASK.max(4 * SPARSE * self.state.len());
        let parts = 1 << shares.clamp(1, 4).ilog2();
        let part = |own: Range<usize>| {
            let (mut state, steps) = (zeroed(self.state.len()), izip!(&places, direction));
            steps.skip(own.start).step_by(parts).for_each(|(&a, &x)| self.push(a, x, &mut state));
            state
        };
        let state = sum_parts(0..parts, parts, &part, &vector::plus);
        let each = places.par_iter().zip(direction).with_min_len(TASK.div_ceil(self.cost.max(1)));
        each.map(|(&a, x)| self.pull(a, &state) + self.columns[a].damping * x).collect()
    }

    fn face_step(&mut self, from: &Descent<'_>, face: &Face, g: &[f64]) -> Result<Vec<f64>> {
        let own = face.variables.iter().map(|&e| self.columns[self.border.place(e)].curvature);
        let inverse = |(h, c): (f64, f64)| if h + c > 0.0 { 1.0 / (h + c) } else { 0.0 };
        let inverses = own.zip(face.diagonal()).map(inverse).collect_vec();
        Ok(from.conjugate(
            |v| self.product(&face.variables, v),
            face,
            g,
            |r| times(&inverses, r),
            self.cost,
        ))
    }

    fn costs(&self, swept: usize, face: usize) -> (usize, usize) {
        (swept * self.cost, FACE_SWEEPS[usize::from(self.is_dense())] * face * self.cost)
    }
}
