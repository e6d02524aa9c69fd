//! The slope of a validation loss in the penalty, by implicit differentiation.
//!
//! On its face a fit satisfies ∇L + λ∇g = 0. So a hyperparameter t moves it by −H⁻¹ ∂(λ∇g)/∂t, and
//! the validation loss V by −(H⁻¹∇V)ᵀ ∂(λ∇g)/∂t: one linear solve serves any number of them.

use itertools::{Itertools, izip};

use crate::{Control, Demand, Objective, Problem, Result, Solution, System, Tradeoff};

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
    ) -> Result<Sensitivity> {
        self.expect_one_target()?;
        let (objective, k) = (Objective::new(self, tradeoff, control)?, self.outputs);
        let at = self.evaluate(self.point(solution)?);
        let held_out = validation.evaluate(validation.point(solution)?);
        let (own, other) = (&self.design.given, &validation.design.given);
        let total = validation.design.total;
        let face = objective.penalties.support(&at.point);
        let hessian = objective.hessian(&at);

        // The two designs may have shifted a column differently, or left it out.
        let slope = |&e: &usize| {
            let theirs =
                if e < k { Some(0) } else { other.feature(own.column(e / k - 1)).map(|j| j + 1) };
            let (g, shift) =
                theirs.map_or((0.0, 0.0), |j| (held_out.gradient[j * k + e % k], other.shift(j)));
            (g + (shift - own.shift(e / k)) * held_out.gradient[e % k]) / total
        };
        let mut system = System::new(&hessian, face.clone(), Demand::CAREFUL)?;
        let step =
            system.step(&hessian, &face.variables.iter().map(slope).collect_vec(), f64::EPSILON)?;

        own.reserve(1, &objective.monitor)?;
        let (mut log_factors, mut l1_ratio) = (vec![0.0; own.columns], 0.0);
        for (&e, slope, step) in izip!(&face.variables, &face.slopes, step).filter(|v| *v.0 >= k) {
            let (term, w) = (objective.penalties.of(e), at.point[e]);
            log_factors[own.column(e / k - 1)] += step * slope;
            l1_ratio += step * (term.l1 + term.l2) * (if w == 0.0 { 0.0 } else { w.signum() } - w);
        }
        Ok(Sensitivity { loss: held_out.loss / total, log_factors, l1_ratio })
    }
}
