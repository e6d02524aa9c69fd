//! The model as columns of the data, for working sets too large for a matrix. Its step on a face is
//! by conjugate gradients.
//!
//! The column of feature j and output k is scaled to z = xⱼ√hₖ. For a softmax hₖ is spₖ, and the
//! classes are coupled through each row's Σₖ √pₖ uₖ, where uₖ is the sum of the steps' columns.

use dualfit_matrix::{Mat, Monitor, Row, sum_parts, vector, zeroed};
use dualfit_opt_core::descent::conjugate;
use rayon::prelude::*;

use super::{Border, Model, intercepts};
use crate::Error;
use crate::penalty::{Face, Penalties};
use crate::system::Hessian;

/// What a sweep pays for a value of a sparse column and of a dense one, and for a visit to a column,
/// in multiply-adds of a matrix product.
const SPARSE: usize = 90;
const DENSE: usize = 25;
const VISIT: usize = 2000;
/// Work on fewer values than this stays on one thread.
const TASK: usize = 1 << 16;
/// Conjugate gradients are worth starting after so many sweeps, and get at most so many steps.
const FACE_SWEEPS: usize = 4;
const MOST_STEPS: usize = 50;

pub(super) struct Columns<'a> {
    places: Vec<u32>,
    columns: Vec<Column<'a>>,
    /// √p, output after output; empty for one output.
    roots: Vec<f64>,
    pub border: Border,
    state: State,
    /// The slopes at the start, and the curvatures.
    slopes: Vec<f64>,
    curvatures: Vec<f64>,
    steps: Vec<f64>,
    /// The mean cost of a visit.
    cost: usize,
}

struct Column<'a> {
    given: Row<'a>,
    /// Its scaled values, unless they are the same.
    scaled: Vec<f64>,
    output: usize,
    damping: f64,
}

/// What the steps so far have added up to.
struct State {
    rows: usize,
    u: Vec<f64>,
    coupled: Vec<f64>,
    /// Their sum in the [`Border`].
    along: Vec<f64>,
}

impl Column<'_> {
    #[inline]
    fn row(&self) -> Row<'_> {
        match self.given {
            given if self.scaled.is_empty() => given,
            Row::Dense(_) => Row::Dense(&self.scaled),
            Row::Sparse(indices, _) => Row::Sparse(indices, &self.scaled),
        }
    }
}

impl State {
    fn new(rows: usize, outputs: usize, intercepts: usize) -> Self {
        let coupled = if outputs > 1 { vec![0.0; rows] } else { Vec::new() };
        Self { rows, u: zeroed(rows * outputs), coupled, along: vec![0.0; intercepts] }
    }

    #[inline]
    fn push(&mut self, column: &Column<'_>, roots: &[f64], step: f64) {
        let first = column.output * self.rows;
        column.row().add_to(step, &mut self.u[first..first + self.rows]);
        if !roots.is_empty() {
            column.row().iter().for_each(|(i, z)| self.coupled[i] += step * z * roots[first + i]);
        }
    }

    #[inline]
    fn pull(&self, column: &Column<'_>, roots: &[f64]) -> f64 {
        let first = column.output * self.rows;
        match roots {
            [] => column.row().dot(&self.u),
            _ => column
                .row()
                .iter()
                .map(|(i, z)| z * (self.u[first + i] - roots[first + i] * self.coupled[i]))
                .sum(),
        }
    }
}

impl<'a> Columns<'a> {
    pub fn sweep_cost(hessian: &Hessian<'_>, variables: &[usize]) -> usize {
        let (design, coupling) = (hessian.design, if hessian.outputs > 1 { 4 } else { 1 });
        let values = match design.view().is_sparse() {
            true => {
                SPARSE
                    * variables
                        .iter()
                        .map(|e| design.features().row(e / hessian.outputs - 1).values().len())
                        .sum::<usize>()
            }
            false => DENSE * design.weights.len() * variables.len(),
        };
        coupling * values + VISIT * variables.len()
    }

    pub fn new(
        hessian: &Hessian<'a>,
        variables: &[usize],
        gradient: &[f64],
        damping: impl Fn(usize) -> f64 + Sync,
        monitor: &Monitor,
    ) -> Result<Self, Error> {
        let (design, k, n) = (hessian.design, hessian.outputs, hessian.design.weights.len());
        let by_output = |values: &[f64]| {
            Vec::from_iter(
                (0..k)
                    .flat_map(|output| values.iter().skip(output).step_by(k))
                    .map(|value| value.sqrt()),
            )
        };
        let roots = by_output(&hessian.probabilities);
        let scales = match k {
            1 => by_output(&hessian.curvatures),
            _ => roots
                .iter()
                .zip(design.weights.iter().cycle())
                .map(|(root, s)| root * s.sqrt())
                .collect(),
        };
        let is_plain = scales.iter().all(|&scale| scale == 1.0);

        // The intercepts' rows come from the products of their own columns.
        let ones = |output: usize| Column {
            given: Row::Dense(&scales[output * n..][..n]),
            scaled: Vec::new(),
            output,
            damping: damping(output),
        };
        let state_of = |output: usize| {
            let mut state = State::new(n, k, 0);
            state.push(&ones(output), &roots, 1.0);
            state
        };
        let states = Vec::from_iter((0..intercepts(hessian)).map(state_of));
        let corner = Mat::from_fn(states.len(), states.len(), |a, b| {
            states[b].pull(&ones(a), &roots) + if a == b { damping(a) } else { 0.0 }
        });
        let (features, cost) =
            (design.features(), Self::sweep_cost(hessian, variables) / variables.len().max(1));
        let column = |&e: &usize| {
            let (given, output) = (features.row(e / k - 1), e % k);
            let scaled = if is_plain {
                Vec::new()
            } else {
                given.iter().map(|(i, x)| x * scales[output * n + i]).collect()
            };
            let column = Column { given, scaled, output, damping: damping(e) };
            let curvature = match k {
                1 => column.row().norm_squared(),
                _ => given.iter().map(|(i, x)| x * x * hessian.curvatures[i * k + output]).sum(),
            };
            let edge = Vec::from_iter(states.iter().map(|state| state.pull(&column, &roots)));
            (column, (curvature, edge))
        };
        let (columns, sums): (Vec<_>, Vec<_>) = variables
            .par_iter()
            .with_min_len((TASK * SPARSE).div_ceil(cost.max(1)))
            .map(column)
            .unzip();
        let mut border = Border::new(corner.as_ref(), monitor)?;
        border.extend(Mat::from_fn(states.len(), variables.len(), |output, a| sums[a].1[output]));

        let (along, mut places) = (border.slopes(gradient), vec![0; gradient.len()]);
        variables.iter().zip(0..).for_each(|(&e, place)| places[e] = place);
        let centred = |a: usize| {
            (sums[a].0 - border.along(a, border.whitened.col_as_slice(a)))
                .max(f64::EPSILON * sums[a].0)
                + columns[a].damping
        };
        Ok(Self {
            curvatures: (0..variables.len()).map(centred).collect(),
            slopes: variables
                .iter()
                .enumerate()
                .map(|(a, &e)| gradient[e] - border.along(a, &along))
                .collect(),
            steps: vec![0.0; variables.len()],
            state: State::new(n, k, states.len()),
            places,
            columns,
            roots,
            border,
            cost,
        })
    }

    #[inline]
    fn pull(&self, state: &State, place: usize, step: f64) -> f64 {
        let column = &self.columns[place];
        state.pull(column, &self.roots) - self.border.along(place, &state.along)
            + column.damping * step
    }
}

impl Model for Columns<'_> {
    fn slope(&self, e: usize) -> f64 {
        let place = self.places[e] as usize;
        self.slopes[place] + self.pull(&self.state, place, self.steps[place])
    }

    fn curvature(&self, e: usize) -> f64 {
        self.curvatures[self.places[e] as usize]
    }

    fn advance(&mut self, e: usize, step: f64) {
        let place = self.places[e] as usize;
        self.state.push(&self.columns[place], &self.roots, step);
        self.border.add_to(place, step, &mut self.state.along);
        self.steps[place] += step;
    }

    fn product(&self, variables: &[usize], direction: &[f64]) -> Vec<f64> {
        let (places, own) =
            (Vec::from_iter(variables.iter().map(|&e| self.places[e] as usize)), &self.state);
        // Parts of equally many values each add up a state of their own.
        let lengths = places.iter().map(|&place| self.columns[place].given.values().len() + 1);
        let starts = Vec::from_iter(std::iter::once(0).chain(lengths).scan(0, |total, length| {
            *total += length;
            Some(*total)
        }));
        let stored = starts[places.len()];
        let part = |values: std::ops::Range<usize>| {
            let mut state = State::new(own.rows, own.u.len() / own.rows, own.along.len());
            for a in starts.partition_point(|&start| start < values.start)
                ..starts.partition_point(|&start| start < values.end)
            {
                state.push(&self.columns[places[a]], &self.roots, direction[a]);
                self.border.add_to(places[a], direction[a], &mut state.along);
            }
            state
        };
        let add = |a: State, b: State| State {
            u: vector::plus(a.u, b.u),
            coupled: vector::plus(a.coupled, b.coupled),
            along: vector::plus(a.along, b.along),
            ..a
        };
        let state = sum_parts(0..stored, (stored / TASK.max(4 * own.u.len())).min(4), &part, &add);
        let each = places
            .par_iter()
            .zip(direction)
            .with_min_len((TASK * places.len()).div_ceil(stored.max(1)).max(1));
        each.map(|(&place, &step)| self.pull(&state, place, step)).collect()
    }

    fn face_step(
        &mut self,
        face: &Face,
        _: (&Penalties, &[f64]),
        g: Vec<f64>,
        goal: f64,
        monitor: &Monitor,
    ) -> Result<Vec<f64>, Error> {
        let diagonal =
            face.variables.iter().zip(face.diagonal()).map(|(&e, c)| self.curvature(e) + c);
        let inverses = Vec::from_iter(diagonal.map(|h| if h > 0.0 { 1.0 / h } else { 0.0 }));
        let product = |direction: &[f64]| {
            let mut image = self.product(&face.variables, direction);
            face.add_product(direction, &mut image);
            image
        };
        let (meter, mut steps) = (monitor.meter(), 0);
        let step = conjugate::solve(
            product,
            |r| conjugate::times(&inverses, r),
            &Vec::from_iter(g.iter().map(|g| -g)),
            |r, _| {
                steps += 1;
                let left = vector::dot(&conjugate::times(&inverses, r), r);
                left <= goal || steps == MOST_STEPS || meter.spend(self.cost * g.len()).is_err()
            },
        );
        Ok(step)
    }

    fn costs(&self, swept: usize, face: usize) -> (usize, usize) {
        (swept * self.cost, FACE_SWEEPS * face * self.cost)
    }

    fn is_exact(&self) -> bool {
        false
    }
}
