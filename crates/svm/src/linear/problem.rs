//! A kernel machine's problem in terms of w itself.

use dualfit_linear::{Design, Kinked, Problem, Solution, Tradeoff};
use dualfit_matrix::RowMatrix;
use dualfit_opt_core::{Certificate, Control, Fit};

use super::Plane;
use crate::Error;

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
        Ok(match self.budget {
            Some(budget) => self
                .choose_width(budget, start, &control.start()?)?
                .map(|(plane, width)| (plane, Some(width))),
            None => self.solve(start.as_ref(), control)?.map(|plane| (plane, None)),
        })
    }

    /// Fits a plane of fixed width.
    pub(super) fn solve(
        &self,
        start: Option<&Solution>,
        control: &Control,
    ) -> Result<Fit<Plane>, Error> {
        Ok(self
            .with_core(None, |problem| problem.solve(Tradeoff::cost(1.0), start, control))?
            .map(Plane::of))
    }

    /// The certificate of a plane, from the plane and the data alone.
    pub fn certify_with_width(
        &self,
        plane: &Plane,
        width: Option<f64>,
    ) -> Result<Certificate, Error> {
        let solution = plane.solution_for(self.x.view())?;
        match width.zip(self.budget) {
            Some((..0.0, _)) => Err(Error::Damaged("a width is negative")),
            Some((width, budget)) => Ok(self.audit(plane, width, budget, None)?.certificate()),
            None => self
                .with_core(Some(plane), |problem| problem.certify(Tradeoff::cost(1.0), &solution)),
        }
    }

    /// Calls `work` on the core's problem, with the columns that a `plane` uses even if they are empty.
    pub(super) fn with_core<T>(
        &self,
        plane: Option<&Plane>,
        work: impl FnOnce(&Problem<'_>) -> Result<T, dualfit_linear::Error>,
    ) -> Result<T, Error> {
        let (loss, presence) = match self.loss {
            PlaneLoss::Hinge => (Kinked::HINGE, None),
            PlaneLoss::Tube(epsilon) => (Kinked::tube(epsilon)?, None),
            PlaneLoss::HardMargin => (
                Kinked::HARD_MARGIN,
                Some(Vec::from_iter(self.costs.iter().map(|&cost| f64::from(cost > 0.0)))),
            ),
        };
        let (weights, used) =
            (presence.as_deref().unwrap_or(self.costs), plane.into_iter().flat_map(Plane::used));
        if !weights.iter().sum::<f64>().is_normal() {
            return Err(Error::Overflow);
        }
        let design = Design::covering(self.x.view(), Some(weights), self.intercept, used)?
            .inexact(self.feature_error);
        Ok(work(&Problem::kinked(&design, loss, self.y)?)?)
    }
}
