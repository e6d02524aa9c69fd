//! What a solver gives back, and a certificate starts from.

use dualfit_matrix::vector;

use crate::{Error, Point, Problem, Result};

/// Linear functions, one for each output, and what makes their dual point.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Solution {
    /// The coefficients of one function after another.
    pub coefficients: Vec<f64>,
    /// Their intercepts, which are 0 where there are none.
    pub intercepts: Vec<f64>,
    /// Each given row's multiplier, for a loss whose kinks leave that open. Where this is empty, the
    /// multipliers are minus the slopes of the rows' losses.
    pub multipliers: Vec<f64>,
    /// For the squares of one target, the digits of the coefficients and then of the intercept beyond `f64`, which
    /// spare a certificate a factorisation. Empty means zeros.
    pub corrections: Vec<f64>,
    /// For least squares, the rank of the columns (centred, if there is an intercept), if a
    /// factorisation found it.
    pub rank: Option<usize>,
}

impl Solution {
    /// One function.
    pub fn of(coefficients: &[f64], intercept: f64) -> Self {
        Self { coefficients: coefficients.to_vec(), intercepts: vec![intercept], ..Self::default() }
    }

    /// The columns on which some function has a coefficient, for [`Design::covering`](crate::Design::covering).
    pub fn used(&self) -> impl Iterator<Item = usize> {
        let width = self.coefficients.len() / self.intercepts.len().max(1);
        let used = (0..self.coefficients.len()).filter(|&e| self.coefficients[e] != 0.0);
        used.map(move |e| e % width)
    }
}

impl Problem<'_> {
    /// A solution's point, unless it has another shape.
    pub(crate) fn point(&self, solution: &Solution) -> Result<Point> {
        let (Solution { coefficients, intercepts, .. }, given) = (solution, &self.design.given);
        if intercepts.len() != self.outputs || coefficients.len() != self.outputs * given.columns {
            return Err(Error::Mismatch("it has other numbers of functions or coefficients"));
        } else if !coefficients.iter().chain(intercepts).all(|w| w.is_finite()) {
            return Err(Error::Overflow);
        }
        Ok(given.point(coefficients, intercepts))
    }

    /// Whether its solutions have corrections.
    pub(crate) fn keeps_corrections(&self) -> bool {
        self.is_squares() && self.outputs == 1
    }

    /// A solution's corrections as a step, which is empty if it has none.
    pub(crate) fn corrections(&self, solution: &Solution) -> Result<Vec<f64>> {
        let Some((&b, w)) = solution.corrections.split_last() else { return Ok(Vec::new()) };
        Ok(self.point(&Solution::of(w, b))?.values)
    }

    /// For squares, the same coefficients with the intercepts that are best for them.
    pub fn recentred(&self, mut solution: Solution) -> Result<Solution> {
        let at = self.evaluate(self.point(&solution)?);
        let slopes = at.gradient.iter().take_while(|_| self.design.intercept);
        solution.intercepts.iter_mut().zip(slopes).for_each(|(b, g)| *b -= g / self.design.total);
        Ok(solution)
    }

    /// The best intercepts where there are no coefficients.
    pub fn best_constants(&self) -> Result<Vec<f64>> {
        crate::witness::check_intercept(self)?;
        Ok(self.baseline().intercepts.clone())
    }

    /// Σ sᵢℓᵢ and its first and second derivatives in each score, for a solver that makes its own
    /// `scores`. They are those of the rows of positive weight, row after row.
    pub fn derivatives(&self, scores: &[f64]) -> (f64, Vec<f64>, Vec<f64>) {
        let scores = if self.origins.is_empty() {
            scores.to_vec()
        } else {
            vector::minus(scores, &self.origins)
        };
        let (k, mut both) = (self.outputs, vec![0.0; 2 * scores.len()]);
        let loss = self.over_chunks(
            &mut both,
            |a, b| a + b,
            |rows, at, out| {
                self.expand(rows.clone(), &scores, at);
                let weights = &self.design.weights[rows];
                for (e, out) in out.chunks_exact_mut(2).enumerate() {
                    let s = if k == 1 { weights[e] } else { weights[e / k] };
                    out.copy_from_slice(&[s * at.slopes[e], s * at.curvatures[e]]);
                }
                vector::dot(&at.values, weights)
            },
        );
        (loss, vector::column(&both, 0, 2), vector::column(&both, 1, 2))
    }

    /// Σ sᵢℓᵢ at a solution with its corrections, and the scores of the rows of positive weight there,
    /// in doubled precision. The scores of a [`Kinked`](crate::Kinked) loss have their targets taken off.
    pub fn scores(&self, solution: &Solution) -> Result<(f64, Vec<f64>)> {
        let (at, step) = (self.score_precisely(self.point(solution)?), self.corrections(solution)?);
        let Some(b) = step.first() else { return Ok((at.loss, at.scores)) };
        let moved = at.scores.iter().zip(self.design.products(&step)).map(|(f, z)| f + (z + b));
        let at = self.scored(at.point, moved.collect());
        Ok((at.loss, at.scores))
    }
}
