//! A kernel machine's problem in terms of w itself.

use dualfit_linear::{Design, Kinked, Problem, Solution, Tradeoff};
use dualfit_matrix::RowMatrix;

use super::width::Widths;
use crate::{Certificate, Control, Error, Fit, Plane};

/// What a row pays for its residual.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum PlaneLoss {
    Hinge,
    /// Nothing, but it must have yf ≥ 1.
    HardMargin,
    /// The part beyond this ε.
    Tube(f64),
}

/// min ½‖w‖² + Σ Cᵢ loss. Its lengths agree, and a classifier has rows of both signs.
#[derive(Clone, Copy)]
pub(crate) struct PlaneProblem<'a> {
    pub x: &'a RowMatrix<'a>,
    /// Targets, or each class's sign times the margin.
    pub y: &'a [f64],
    /// C times each row's weight. A row that costs 0 is absent.
    pub costs: &'a [f64],
    pub loss: PlaneLoss,
    pub intercept: bool,
    /// The price of a unit of [width](super::width), if the problem chooses that too.
    pub budget: Option<f64>,
    /// The relative error in the entries of x.
    pub feature_error: f64,
}

impl PlaneProblem<'_> {
    /// Fits a plane, with its width if the problem chooses that, from these multipliers if there are any.
    pub fn solve_with_width(
        &self,
        start: Option<&[f64]>,
        control: &Control,
    ) -> Result<Fit<(Plane, Option<f64>)>, Error> {
        let start =
            start.map(|beta| Solution { multipliers: beta.to_vec(), ..Solution::default() });
        let Some(budget) = self.budget else {
            let fit = self.core([])?.solve(Tradeoff::cost(1.0), start.as_ref(), control)?;
            return Ok(fit.map(|plane| (Plane::of(plane), None)));
        };
        let fit = Widths { problem: *self, budget }.choose(start, &control.start()?)?;
        Ok(fit.map(|found| (Plane::of(found.plane), Some(found.width))))
    }

    /// The certificate of a plane, from the plane and the data alone.
    pub fn certify_with_width(
        &self,
        plane: &Plane,
        width: Option<f64>,
    ) -> Result<Certificate, Error> {
        let plane = plane.solution_for(self.x.view())?;
        match width.zip(self.budget) {
            Some((..0.0, _)) => Err(Error::Damaged("a width is negative")),
            Some((width, budget)) => {
                Ok(Widths { problem: *self, budget }.audit(&plane, width, None)?.certificate())
            }
            None => Ok(self.core(plane.used())?.certify(Tradeoff::cost(1.0), &plane)?),
        }
    }

    /// The core's problem, with the `used` columns even if they are empty.
    pub(super) fn core(&self, used: impl IntoIterator<Item = usize>) -> Result<Problem<'_>, Error> {
        let presence = || self.costs.iter().map(|&cost| f64::from(cost > 0.0)).collect();
        let (loss, weights) = match self.loss {
            PlaneLoss::Hinge => (Kinked::HINGE, self.costs.to_vec()),
            PlaneLoss::Tube(epsilon) => (Kinked::tube(epsilon)?, self.costs.to_vec()),
            PlaneLoss::HardMargin => (Kinked::HARD_MARGIN, presence()),
        };
        if !weights.iter().sum::<f64>().is_normal() {
            return Err(Error::Overflow);
        }
        let design = Design::covering(self.x.view(), Some(&weights), self.intercept, used)?;
        Ok(Problem::kinked(design.inexact(self.feature_error), loss, self.y)?)
    }
}
