//! The model of several targets, whose Hessians are all one block. That is held once, as a matrix or
//! as columns, and each target has only a state of its own.

use dualfit_matrix::{Mat, vector, zeroed};
use dualfit_opt_core::descent::conjugate::times;
use itertools::{Itertools, izip};

use super::woodbury::Woodbury;
use super::{Border, Descent, Model, lane};
use crate::system::factor_cost;
use crate::{Face, Result};

/// A step on a face takes about so many sweeps with a matrix, beside so many factorisations, and so
/// many sweeps without.
const MATRIX_SWEEPS: usize = 3;
pub(super) const FACTORS: usize = 8;
const COLUMN_SWEEPS: usize = 4;

/// One output's Hessian on the variables of a border, which are named by their places. A state sums
/// up some steps in them.
pub(super) trait Block {
    /// Whether it has entries off its diagonal.
    const IS_MATRIX: bool;

    fn border(&self) -> &Border;

    /// The length of a state, and the time of a visit to a variable.
    fn sizes(&self) -> (usize, usize);

    fn entry(&self, a: usize, b: usize) -> f64;

    fn push(&self, a: usize, step: f64, state: &mut [f64]);

    /// What those steps have added to a slope.
    fn pull(&self, a: usize, state: &[f64]) -> f64;

    /// The product with some `steps`, which have a row for each target and a column for each place.
    fn times(&self, places: &[usize], steps: &Mat<f64>) -> Mat<f64>;

    /// What a step on a face adds to a curvature, in case columns are dependent.
    fn damping(&self, _a: usize) -> f64 {
        0.0
    }
}

pub(super) struct Several<'a, B> {
    block: &'a B,
    targets: usize,
    /// Each target's slopes at the start, and its state.
    slopes: Vec<Vec<f64>>,
    states: Vec<Vec<f64>>,
}

impl<'a, B: Block> Several<'a, B> {
    pub fn new(block: &'a B, gradient: &[f64], targets: usize) -> Self {
        let slopes = (0..targets).map(|t| block.border().slopes(lane(gradient, t, targets)));
        let states = vec![zeroed(block.sizes().0); targets];
        Self { block, targets, slopes: slopes.collect(), states }
    }

    /// Variable e's place in the block, and its target.
    #[inline(always)]
    fn place(&self, e: usize) -> (usize, usize) {
        (self.block.border().place(e / self.targets), e % self.targets)
    }

    fn grid(&self, variables: &[usize]) -> Grid {
        let mut grid = Grid { places: Vec::new(), cells: Vec::new(), targets: self.targets };
        // The variables of a column always stand together.
        for (a, t) in variables.iter().map(|&e| self.place(e)) {
            grid.places.extend((grid.places.last() != Some(&a)).then_some(a));
            grid.cells.push((t, grid.places.len() - 1));
        }
        grid
    }

    fn times(&self, grid: &Grid, direction: &[f64]) -> Vec<f64> {
        grid.gather(&self.block.times(&grid.places, &grid.spread(direction)))
    }
}

impl<B: Block> Model for Several<'_, B> {
    const IS_EXACT: bool = B::IS_MATRIX;
    /// A group's norm is not quadratic, so a closer solve is wasted.
    const MOST_STEPS: usize = super::descent::STEPS;

    fn expansion(&self, e: usize) -> (f64, f64) {
        let (a, t) = self.place(e);
        (self.slopes[t][a] + self.block.pull(a, &self.states[t]), self.block.entry(a, a))
    }

    fn advance(&mut self, e: usize, step: f64) {
        let (a, t) = self.place(e);
        if step != 0.0 {
            self.block.push(a, step, &mut self.states[t]);
        }
    }

    fn product(&self, variables: &[usize], direction: &[f64]) -> Vec<f64> {
        let Some((a, t)) = variables.first().map(|&e| self.place(e)) else { return Vec::new() };
        let column = variables[0] - t..variables[0] - t + self.targets;
        if variables.iter().all(|e| column.contains(e)) {
            return vector::scaled(self.block.entry(a, a), direction);
        }
        self.times(&self.grid(variables), direction)
    }

    fn face_step(&mut self, from: &Descent<'_>, face: &Face, g: &[f64]) -> Result<Vec<f64>> {
        let (grid, visit) = (self.grid(&face.variables), self.block.sizes().1);
        let inverse = Woodbury::new(self.block, &grid, face, from.monitor)?;
        let precondition = |r: &[f64]| grid.gather(&inverse.solve(grid.spread(r)));
        let dampings =
            grid.cells.iter().map(|&(_, j)| self.block.damping(grid.places[j])).collect_vec();
        let product = |v: &[f64]| vector::plus(self.times(&grid, v), times(&dampings, v));
        Ok(from.conjugate(product, face, g, precondition, visit))
    }

    fn costs(&self, swept: usize, face: usize) -> (usize, usize) {
        let visit = self.block.sizes().1;
        let factors = FACTORS.saturating_mul(factor_cost(face.div_ceil(self.targets)));
        let price = match B::IS_MATRIX {
            true => factors.saturating_add(MATRIX_SWEEPS * face * visit),
            false => COLUMN_SWEEPS * face * visit,
        };
        // A group of one column is read once, not twice.
        (swept.div_ceil(2) * visit, price)
    }
}

/// Some variables, as the cells of a matrix with a row for each target and a column for each place.
pub(super) struct Grid {
    pub places: Vec<usize>,
    pub cells: Vec<(usize, usize)>,
    targets: usize,
}

impl Grid {
    pub fn spread(&self, values: &[f64]) -> Mat<f64> {
        let mut all = Mat::zeros(self.targets, self.places.len());
        izip!(&self.cells, values).for_each(|(&cell, &value)| all[cell] = value);
        all
    }

    fn gather(&self, all: &Mat<f64>) -> Vec<f64> {
        self.cells.iter().map(|&cell| all[cell]).collect_vec()
    }
}
