//! Basis pursuit.

use dualfit_linear::{Design, Pursuit};

use crate::regression::{Objective, Regression};
use crate::{Control, Error, Fit, LinearModel, MatrixView, Ols, Progress, Targets};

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
pub struct BasisPursuit(pub(crate) Regression);

impl Default for BasisPursuit {
    fn default() -> Self {
        Self::new()
    }
}

impl BasisPursuit {
    /// Basis pursuit with an intercept.
    pub fn new() -> Self {
        Self(Regression::new(Objective::BasisPursuit { multipliers: Vec::new() }))
    }

    /// The fit, and whether it meets the targets. If none does, it is the one of least L1 norm among
    /// the least-squares fits, and its certificate is for their fitted values as the targets.
    pub fn nearest<'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y>>,
        control: &Control,
    ) -> Result<(Fit<LinearModel>, bool), Error> {
        let (y, control) = (y.into(), control.start()?);
        match self.fit_with(x, y, &control) {
            Err(Error::NoExactFit { .. }) => {}
            exact => return Ok((exact?, true)),
        }
        let squares = Ols::new().intercept(self.0.intercept);
        let squares = squares.fit_with(x, y, &control.nested(Progress::SET_UP))?;
        let values = &squares.model.predict(x)?;
        let fit = self.fit_with(x, Targets { values, weights: y.weights }, &control)?;
        Ok((Fit { status: fit.status.max(squares.status), ..fit }, false))
    }
}

impl Regression {
    /// The pursuit on the rows that have any weight, with the `used` columns even if they are empty.
    pub fn pursuit<'a>(
        &self,
        x: MatrixView<'a>,
        y: Targets<'a>,
        used: Vec<usize>,
    ) -> Result<Pursuit<'a>, Error> {
        y.check(x.nrows())?;
        let presence = Vec::from_iter((0..x.nrows()).map(|i| f64::from(y.weight(i) > 0.0)));
        Ok(Pursuit::new(Design::covering(x, Some(&presence), self.intercept, used)?, y.values)?)
    }
}
