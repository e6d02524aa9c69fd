//! The model as columns of the data, for working sets too large for a matrix. Its step on a face is
//! by conjugate gradients.

use std::ops::Range;

use dualfit_matrix::{Mat, Row, dense, sum_parts, vector, zeroed};
use dualfit_opt_core::descent::conjugate::times;
use itertools::{Itertools, izip};
use rayon::prelude::*;

use super::column::Column;
use super::{Block, Border, Descent, Model};
use crate::{Face, Hessian, Result};

/// What a sweep pays for a value of a sparse column and of a dense one, and for a visit to a column,
/// in multiply-adds of a matrix product.
const SPARSE: usize = 60;
const DENSE: usize = 25;
const VISIT: usize = 2000;
/// Less work than this stays on one thread.
const TASK: usize = SPARSE << 16;
/// Conjugate gradients are worth starting after so many sweeps of sparse columns, and of dense ones,
/// for which a matrix soon pays.
const FACE_SWEEPS: [usize; 2] = [2, 50];

pub(super) struct Columns<'a> {
    pub border: Border,
    columns: Vec<Column<'a>>,
    /// √h and √p, output after output. The first is empty if all are 1, and the second for one output.
    scales: Vec<f64>,
    roots: Vec<f64>,
    /// The state after a unit step in each intercept.
    intercepts: Vec<Vec<f64>>,
    /// What the steps so far add up to: each output's u, a softmax's coupling, and their sum in the
    /// border.
    state: Vec<f64>,
    /// The mean cost of a visit.
    cost: usize,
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
    /// A model with no variables but the intercepts.
    pub fn new(hessian: &Hessian<'a>, damping: impl Fn(usize) -> f64) -> Result<Self> {
        let (design, k, n) = (hessian.design, hessian.outputs, hessian.design.weights.len());
        let h = &hessian.curvatures;
        let by_output = (0..k).flat_map(|output| vector::column(&hessian.probabilities, output, k));
        let roots = by_output.map(f64::sqrt).collect_vec();
        let scales: Vec<f64> = match k {
            1 if h.iter().all(|&h| h == 1.0) => Vec::new(),
            1 => h.iter().map(|h| h.sqrt()).collect(),
            _ => izip!(&roots, design.weights.iter().cycle()).map(|(p, s)| p * s.sqrt()).collect(),
        };
        // The intercepts' rows come from the products of their own columns.
        let (ones, outputs) = (vec![1.0; n], (0..k).filter(|_| design.intercept));
        let column = |e| Column::new(hessian, Row::Dense(&ones), e, &scales, &mut Vec::new());
        let own = outputs.map(column).collect_vec();
        let (length, b) = (n + roots.len(), own.len());
        let mut intercepts = vec![vec![0.0; length]; b];
        izip!(&own, &mut intercepts).for_each(|(own, state)| own.push(1.0, &roots, state));
        let corner = |a: usize, l: usize| {
            own[a].pull(&roots, &intercepts[l]) + f64::from(a == l) * damping(a)
        };
        let (border, state) =
            (Border::new(hessian, &Mat::from_fn(b, b, corner))?, zeroed(length + b));
        Ok(Self { border, columns: Vec::new(), scales, roots, intercepts, state, cost: 0 })
    }

    /// Starts again at a point with this `gradient`, and takes in those `variables` that it lacks.
    /// A variable's `damping` may depend on the typical size of a value in its column.
    pub fn restart(
        &mut self,
        hessian: &Hessian<'a>,
        variables: &[usize],
        gradient: impl Fn(usize) -> f64,
        damping: impl Fn(usize, f64) -> f64,
    ) {
        self.cost = cost(hessian, variables) / variables.len().max(1);
        let Self { border, columns, scales, roots, intercepts, state, cost } = self;
        let (fresh, known, b) = (border.missing(variables), columns.len(), intercepts.len().max(1));
        let (features, k, mut edges) =
            (hessian.design.features(), hessian.outputs, vec![0.0; b * fresh.len()]);
        let column = |space: &mut Vec<f64>, (&e, edge): (&usize, &mut [f64])| {
            let own = Column::new(hessian, features.row(e / k - 1), e % k, scales, space);
            izip!(edge, &*intercepts).for_each(|(entry, state)| *entry = own.pull(roots, state));
            own
        };
        let each = fresh.par_iter().zip(edges.par_chunks_mut(b));
        columns.par_extend(each.with_min_len(TASK.div_ceil(1 + *cost)).map_init(Vec::new, column));
        border.extend(&fresh, |output, a| edges[a * b + output]);
        for (a, own) in izip!(known.., &mut columns[known..]) {
            let centred = own.curvature - border.along(a, border.whitened.col_as_slice(a));
            own.curvature = centred.max(f64::EPSILON * own.curvature);
        }
        for (own, &e, slope) in izip!(columns, &border.variables, border.slopes(gradient)) {
            (own.slope, own.damping) = (slope, damping(e, own.size));
        }
        state.fill(0.0);
    }

    fn is_dense(&self) -> bool {
        self.columns.first().is_some_and(Column::is_dense)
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
        self.columns[a].curvature + self.columns[a].damping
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
        // Neighbours are mostly visited in turn.
        self.columns.get(a + 2).inspect(|soon| soon.prefetch());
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
        (self.columns[a].slope + self.pull(a, &self.state), self.entry(a, a))
    }

    fn advance(&mut self, e: usize, step: f64) {
        let (a, mut state) = (self.border.place(e), std::mem::take(&mut self.state));
        self.push(a, step, &mut state);
        self.columns[a].slope += self.columns[a].damping * step;
        self.state = state;
    }

    fn product(&self, variables: &[usize], direction: &[f64]) -> Vec<f64> {
        let places = variables.iter().map(|&e| self.border.place(e)).collect_vec();
        // Each part takes a run of columns with an equal share of the values, and has its own state.
        let shares = self.cost * places.len() / TASK.max(8 * SPARSE * self.state.len());
        let (parts, mut total) = (1 << shares.clamp(1, 4).ilog2(), 0);
        let mut starts = Vec::with_capacity(places.len());
        for &a in &places {
            starts.push(total);
            total += SPARSE * self.columns[a].len() + VISIT;
        }
        let part = |own: Range<usize>| {
            let [from, to] = [own.start, own.end]
                .map(|k| starts.partition_point(|&start| start * parts < k * total));
            let mut state = zeroed(self.state.len());
            for (&a, &x) in izip!(&places[from..to], &direction[from..to]) {
                self.columns.get(a + 2).inspect(|soon| soon.prefetch());
                self.push(a, x, &mut state);
            }
            state
        };
        let state = sum_parts(0..parts, parts, &part, &vector::plus);
        let each = places.par_iter().zip(direction).with_min_len(TASK.div_ceil(self.cost.max(1)));
        each.map(|(&a, x)| self.pull(a, &state) + self.columns[a].damping * x).collect()
    }

    fn face_step(&mut self, from: &Descent<'_>, face: &Face, g: &[f64]) -> Result<Vec<f64>> {
        let own = face.variables.iter().map(|&e| self.border.place(e)).map(|a| self.entry(a, a));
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
