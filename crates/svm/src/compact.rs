//! Machines that are sums over a few centres.

use dualfit_compact::{Factor, Loss, Problem, Solution};
use dualfit_linear::Tradeoff;
use dualfit_matrix::Targets;

use crate::Error;
use crate::linear::PlaneLoss;
use crate::reduction::{PlaneForm, Point, Reduction, Sample};

/// The rows at which a compact machine's loss has a kink, rising, each with its multiplier as a
/// share of its cost. Every other multiplier follows from the machine's value.
pub type Margin = Vec<(usize, f64)>;

/// What a [`Point`] has if its multipliers are weights on centres.
#[derive(Debug, Clone)]
pub(crate) struct OnCentres {
    pub(crate) centres: Vec<usize>,
    pub(crate) margin: Margin,
}

impl PlaneForm {
    /// The loss, unless the problem has constraints or chooses a width.
    pub(crate) fn compact_loss(&self) -> Option<Loss> {
        match (self.loss, self.budget) {
            (PlaneLoss::Hinge, None) => Some(Loss::Hinge),
            (PlaneLoss::Tube(epsilon), None) => Some(Loss::Tube(epsilon)),
            _ => None,
        }
    }
}

/// A machine's problem on `rows`, restricted to the factor's centres.
pub(crate) fn problem<'a>(
    factor: &'a Factor<'a>,
    reduction: &dyn Reduction,
    rows: &[usize],
    Sample { y, weights }: Sample<'_>,
) -> Result<Problem<'a>, Error> {
    let form = reduction.plane(Sample { y, weights })?;
    let loss = form.compact_loss().ok_or(Error::Damaged("this kind of machine has no centres"))?;
    Ok(Problem::new(
        factor,
        loss,
        rows,
        Targets::weighted(y, weights),
        Tradeoff::cost(form.c),
        form.intercept,
    )?)
}

impl Point {
    /// The machine of a solution, with its values on `rows`.
    pub(crate) fn on_centres(
        factor: &Factor<'_>,
        problem: &Problem<'_>,
        rows: &[usize],
        solution: Solution,
    ) -> Result<Self, Error> {
        let product = problem.values(&solution, rows)?;
        let Solution { weights: multipliers, intercepts, margin } = solution;
        let compact = Some(OnCentres { centres: factor.centres().to_vec(), margin });
        Ok(Self { multipliers, product, intercept: intercepts[0], compact, ..Self::default() })
    }
}
