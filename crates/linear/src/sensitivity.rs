//! The slope of a validation loss in the penalty, by implicit differentiation.
//!
//! On its face a fit satisfies ∇L + λ∇g = 0. So a hyperparameter t moves it by −H⁻¹ ∂(λ∇g)/∂t, and
//! the validation loss V by −(H⁻¹∇V)ᵀ ∂(λ∇g)/∂t: one linear solve serves any number of them.

use dualfit_opt_core::Control;

use crate::objective::Objective;
use crate::system::{Demand, System};
use crate::{Error, Problem, Solution, Tradeoff};

/// A validation loss and its derivatives. Under a penalty with kinks these hold while the same
/// coefficients stay at zero.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Sensitivity {
    /// The weighted mean loss on the validation rows.
    pub loss: f64,
    /// Its derivative in the logarithm of each column's penalty. Their sum is that in ln λ.
    pub log_factors: Vec<f64>,
    /// Its derivative in an elastic net's L1 ratio.
    pub l1_ratio: f64,
}

impl Problem<'_> {
    /// How the loss of a smooth problem's solution on `validation` rows changes with the penalty.
    pub fn sensitivity(
        &self,
        tradeoff: Tradeoff,
        solution: &Solution,
        validation: &Problem<'_>,
        control: &Control,
    ) -> Result<Sensitivity, Error> {
        let (control, design, other, k) =
            (control.start()?, self.design, validation.design, self.outputs);
        let objective = Objective::at(self, tradeoff, &control)?;
        let ((point, rest), (there, other_rest)) = (
            objective.point(solution)?,
            Objective::at(validation, tradeoff, &control)?.point(solution)?,
        );
        let (at, held_out) = (self.evaluate(point, rest), validation.evaluate(there, other_rest));
        let face = objective.penalties.support(&at.point);

        // The two designs may have shifted a column differently, or left it out.
        let slope = |&e: &usize| {
            let (column, output) = (e / k, e % k);
            let theirs = if column == 0 {
                Some(0)
            } else {
                other.feature(design.given_feature(column - 1)).map(|j| j + 1)
            };
            let shift = theirs.map_or(0.0, |column| other.shift(column)) - design.shift(column);
            (theirs.map_or(0.0, |column| held_out.gradient[column * k + output])
                + shift * held_out.gradient[output])
                / other.total
        };
        let (gradient, hessian) =
            (Vec::from_iter(face.variables.iter().map(slope)), self.hessian(&at.scores));
        let mut system = System::new(&hessian, face.clone(), Demand::CAREFUL, &objective.monitor)?;
        let step = system.step(&hessian, &gradient, f64::EPSILON, &objective.monitor)?;

        design.reserve(1, &objective.monitor)?;
        let (mut log_factors, mut l1_ratio) = (vec![0.0; design.given_shape().1], 0.0);
        for ((&e, slope), step) in
            face.variables.iter().zip(&face.slopes).zip(step).filter(|((e, _), _)| **e >= k)
        {
            let (term, w) = (objective.penalties.of(e), at.point[e]);
            log_factors[design.given_feature(e / k - 1)] += step * slope;
            l1_ratio += step * (term.l1 + term.l2) * (if w == 0.0 { 0.0 } else { w.signum() } - w);
        }
        Ok(Sensitivity { loss: held_out.loss / other.total, log_factors, l1_ratio })
    }
}
