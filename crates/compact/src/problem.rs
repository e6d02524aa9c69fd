//! The statement: a loss on some rows, plus the squared norm of a sum over the centres.

use dualfit_linear::{Design, Kinked, Tradeoff, check_setting};
use dualfit_matrix::{MatrixView, Monitor, Targets, vector};
use itertools::{Itertools, izip};

use crate::{Error, Factor, Result};

/// What a row pays.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Loss {
    /// (y − f)²/2.
    Squares,
    /// max(0, 1 − yf), for y = ±1.
    Hinge,
    /// max(0, |y − f| − ε).
    Tube(f64),
    /// The log-loss of so many classes, whose numbers are the targets. Two have one function.
    Classes(usize),
}

/// min `cost` · Σ sᵢℓ(yᵢ, f(xᵢ) + b) + `strength` · ‖f‖²/2 over the sums f = Σ aⱼ k(centre j, ·).
///
/// With w = Lᵀa this is a linear model with the features Z, and it has that model's dual.
#[derive(Debug)]
pub struct Problem<'a> {
    pub(crate) factor: &'a Factor<'a>,
    pub(crate) loss: Loss,
    /// The loss, if its kinks leave multipliers open.
    pub(crate) kinked: Option<Kinked>,
    pub(crate) outputs: usize,
    pub(crate) at: Tradeoff,
    pub(crate) intercept: bool,
    /// The rows of positive weight, and their targets and weights.
    pub(crate) rows: Vec<usize>,
    pub(crate) y: Vec<f64>,
    pub(crate) weights: Vec<f64>,
}

/// Sums over the centres, one for each output, and what makes their dual point.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Solution {
    /// The weights a of one function after another.
    pub weights: Vec<f64>,
    /// Their intercepts, which are 0 where there are none.
    pub intercepts: Vec<f64>,
    /// The rows at a kink of their loss, rising, with their multipliers as shares of their costs.
    /// Any other row's multiplier is minus the slope of its loss.
    pub margin: Vec<(usize, f64)>,
}

impl<'a> Problem<'a> {
    /// The problem on some rising `rows` of the factor's points, with a target for each of them.
    pub fn new(
        factor: &'a Factor<'a>,
        loss: Loss,
        rows: &[usize],
        y: Targets<'_>,
        at: Tradeoff,
        intercept: bool,
    ) -> Result<Self> {
        y.check_finite(rows.len())?;
        check_setting("the weight of the loss", at.cost, at.cost > 0.0, "above 0")?;
        check_setting("the weight of the penalty", at.strength, at.strength > 0.0, "above 0")?;
        if !rows.is_sorted_by(|a, b| a < b) || rows.last() >= Some(&factor.points.count()) {
            return Err(Error::Mismatch("its rows are not rising rows of the data"));
        }
        let (kinked, outputs) = match loss {
            Loss::Hinge => (Some(Kinked::HINGE), 1),
            Loss::Tube(epsilon) => (Some(Kinked::tube(epsilon)?), 1),
            Loss::Classes(classes @ 3..) => (None, classes),
            Loss::Squares | Loss::Classes(_) => (None, 1),
        };
        let present = (0..rows.len()).filter(|&i| y.weight(i) > 0.0);
        let (rows, y, weights) = present.map(|i| (rows[i], y.values[i], y.weight(i))).multiunzip();
        Ok(Self { factor, loss, kinked, outputs, at, intercept, rows, y, weights })
    }

    /// The values of a solution's functions on any `rows`, row after row and without the intercepts.
    pub fn values(&self, solution: &Solution, rows: &[usize]) -> Result<Vec<f64>> {
        self.check(solution)?;
        Ok(self.factor.values(rows, &solution.weights, self.outputs, &Monitor::default())?)
    }

    /// The same loss and rows on features `x`, in the linear core.
    pub(crate) fn core<'s>(
        &'s self,
        x: MatrixView<'s>,
        error: f64,
    ) -> Result<dualfit_linear::Problem<'s>> {
        use dualfit_linear::Problem as Core;
        let design = Design::new(x, Some(&self.weights), self.intercept)?.scores_within(error);
        match self.loss {
            Loss::Classes(k) => {
                Core::classes(design, &self.y.iter().map(|&y| y as usize).collect_vec(), k)
            }
            _ => Core::kinked(design, self.kinked.unwrap_or(Kinked::SQUARES), &self.y),
        }
    }

    /// The problem of the intercepts alone.
    pub(crate) fn bare(&self) -> Result<dualfit_linear::Problem<'_>> {
        self.core(MatrixView::row_major(self.rows.len(), 0, &[])?, 0.0)
    }

    /// Each row's weight in the objective whose penalty is ‖w‖²/2.
    pub(crate) fn costs(&self) -> Vec<f64> {
        vector::scaled(self.at.cost / self.at.strength, &self.weights)
    }

    /// A solution's intercepts and coefficients, function after function.
    pub(crate) fn point(&self, solution: &Solution) -> Vec<f64> {
        let function =
            |(c, &b)| [vec![b], self.factor.coefficients(self.function(solution, c))].concat();
        solution.intercepts.iter().enumerate().flat_map(function).collect()
    }

    /// The weights of function c.
    pub(crate) fn function<'s>(&self, solution: &'s Solution, c: usize) -> &'s [f64] {
        let m = self.factor.centres.len();
        &solution.weights[c * m..][..m]
    }

    /// Each row's multiplier as a share of its cost, under a loss with kinks and at these scores.
    pub(crate) fn shares(&self, loss: Kinked, scores: &[f64], margin: &[(usize, f64)]) -> Vec<f64> {
        let mut shares =
            izip!(&self.y, scores).map(|(&y, f)| loss.multiplier(y, y - f, 0.0)).collect_vec();
        for (row, share) in margin {
            self.rows.binary_search(row).into_iter().for_each(|i| shares[i] = *share);
        }
        shares
    }

    pub(crate) fn check(&self, Solution { weights, intercepts, margin }: &Solution) -> Result<()> {
        if intercepts.len() != self.outputs
            || weights.len() != self.outputs * self.factor.centres.len()
        {
            return Err(Error::Mismatch("it has other numbers of functions or centres"));
        }
        let mut numbers =
            weights.iter().chain(intercepts).chain(margin.iter().map(|(_, share)| share));
        if numbers.all(|x| x.is_finite()) { Ok(()) } else { Err(Error::Overflow) }
    }
}
