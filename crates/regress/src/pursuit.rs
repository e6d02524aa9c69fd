//! Basis pursuit.

use dualfit_linear::{Design, Pursuit, fitting};
use dualfit_matrix::{MatrixView, Targets};
use dualfit_opt_core::{Certificate, Control, Fit};

use crate::regression::{Objective, Regression};
use crate::{Error, LinearModel};

/// The exact representation of least L1 norm. The columns of X are the atoms of a dictionary;
/// for noisy targets use [`ElasticNet::lasso`](crate::ElasticNet::lasso) on the same columns.
/// A weight matters only in being zero or not.
///
/// Primal: min ‖w‖₁ with Xw + b = y. Dual: max νᵀy with ‖Xᵀν‖∞ ≤ 1 and Σνᵢ = 0.
///
/// ```
/// use dualfit_regress::{BasisPursuit, Dictionary, Matrix};
///
/// let t: Vec<f64> = (0..20).map(|i| f64::from(i * i) / 400.0).collect();
/// let y: Vec<f64> = t.iter().map(|t| 2.0 * (std::f64::consts::TAU * 3.0 * t).sin()).collect();
/// let dictionary = Dictionary::new().fourier(0, 1.0, 15);
/// let atoms = dictionary.transform(Matrix::dense(20, 1, t)?.view())?;
/// let fit = BasisPursuit::new().fit(atoms.view(), &y)?;
/// assert_eq!(fit.model.coefficients().iter().filter(|&&w| w != 0.0).count(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct BasisPursuit {
    intercept: bool,
}

impl Default for BasisPursuit {
    fn default() -> Self {
        Self::new()
    }
}

impl BasisPursuit {
    /// Basis pursuit with an intercept.
    pub fn new() -> Self {
        Self { intercept: true }
    }

    fitting!(Targets<'y> => LinearModel, intercept);

    fn solve(
        &self,
        start: Option<&LinearModel>,
        x: MatrixView<'_>,
        y: Targets<'_>,
        control: &Control,
    ) -> Result<Fit<LinearModel>, Error> {
        let (design, start) = (
            Design::new(x, Some(&presence(y, x)?), self.intercept)?,
            start.map(|start| start.solution_for(x)).transpose()?,
        );
        let fit = Pursuit::new(&design, y.values)?.solve(start.as_ref(), control)?;
        let objective = Objective::BasisPursuit { multipliers: Vec::new() };
        Regression { intercept: self.intercept, ..Regression::new(objective.clone()) }
            .model(objective, fit)
    }
}

/// A weight of 1 for each row that has any.
fn presence(y: Targets<'_>, x: MatrixView<'_>) -> Result<Vec<f64>, Error> {
    y.check(x.nrows())?;
    Ok((0..x.nrows()).map(|i| f64::from(y.weight(i) > 0.0)).collect())
}

pub(crate) fn certify(
    model: &LinearModel,
    x: MatrixView<'_>,
    y: Targets<'_>,
) -> Result<Certificate, Error> {
    let solution = model.solution_for(x)?;
    let design = model.settings().design(x, Some(&presence(y, x)?), solution.used())?;
    if solution.multipliers.len() != design.shape().0 {
        return Err(Error::OtherData);
    }
    Ok(Pursuit::new(&design, y.values)?.certify(&solution)?)
}
