//! Ridge regression in a kernel's feature space.

mod expansion;
mod explicit;
mod problem;
mod solver;

use dualfit_kernels::Kernel;
use dualfit_matrix::{MatrixView, Targets};
use dualfit_opt_core::{Certificate, Control, Fit};
use serde::{Deserialize, Serialize};

use self::expansion::Expansion;
use self::explicit::Explicit;
use self::problem::Problem;
use crate::{Error, LinearModel, Ridge};

/// Rows that are predicted together, which bounds the memory.
const BATCH: usize = 4096;

/// Kernel ridge regression, with f(x) = Σ βᵢ k(xᵢ, x) + b.
///
/// Primal: min ‖y − Kβ − b‖² + α βᵀKβ. Dual, in u = αβ: max 2uᵀy − ‖u‖² − uᵀKu/α with Σuᵢ = 0.
///
/// ```
/// use dualfit_regress::{Kernel, KernelRidge, Matrix};
///
/// let x = Matrix::dense(30, 1, (0..30).map(|i| f64::from(i) / 5.0).collect())?;
/// let y: Vec<f64> = x.values().iter().map(|x| x.sin()).collect();
/// let fit = KernelRidge::new(Kernel::rbf(0.5), 1e-4).fit(x.view(), &y)?;
/// let at_one = fit.model.predict(Matrix::from_rows(&[[1.1]])?.view())?[0];
/// assert!((at_one - 1.1_f64.sin()).abs() < 1e-3);
/// # Ok::<(), dualfit_regress::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct KernelRidge {
    kernel: Kernel,
    alpha: f64,
    intercept: bool,
}

/// A fitted [`KernelRidge`]. It holds the training rows, unless it was fitted to the kernel's
/// [features](Kernel::features).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct KernelRidgeModel(Function);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Function {
    Linear(LinearModel),
    Expansion(Expansion),
    Explicit(Explicit),
}

impl KernelRidge {
    /// Kernel ridge with an intercept. The kernel must be positive semidefinite on the data.
    pub fn new(kernel: Kernel, alpha: f64) -> Self {
        Self { kernel, alpha, intercept: true }
    }

    /// Sets whether there is an intercept.
    pub fn intercept(self, intercept: bool) -> Self {
        Self { intercept, ..self }
    }

    /// Fits under the default [`Control`].
    pub fn fit<'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y>>,
    ) -> Result<Fit<KernelRidgeModel>, Error> {
        self.fit_with(x, y, &Control::default())
    }

    /// Fits.
    pub fn fit_with<'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y>>,
        control: &Control,
    ) -> Result<Fit<KernelRidgeModel>, Error> {
        self.solve(None, x, y.into(), control)
    }

    /// Fits from an earlier model of the same rows.
    pub fn resume<'y>(
        &self,
        start: &KernelRidgeModel,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y>>,
        control: &Control,
    ) -> Result<Fit<KernelRidgeModel>, Error> {
        self.solve(Some(start), x, y.into(), control)
    }

    fn solve(
        &self,
        start: Option<&KernelRidgeModel>,
        x: MatrixView<'_>,
        y: Targets<'_>,
        control: &Control,
    ) -> Result<Fit<KernelRidgeModel>, Error> {
        dualfit_linear::check_setting("alpha", self.alpha, self.alpha > 0.0, "above 0")?;
        y.check_finite(x.nrows())?;
        // Residuals of 1 make multipliers of this 1-norm.
        let mass = (0..x.nrows()).map(|i| y.weight(i)).sum::<f64>() / self.alpha;
        let function = if self.kernel == Kernel::Linear {
            let ridge = Ridge::new(self.alpha).intercept(self.intercept);
            match start.and_then(KernelRidgeModel::linear) {
                Some(start) => ridge.resume(start, x, y, control)?.map(Function::Linear),
                None => ridge.fit_with(x, y, control)?.map(Function::Linear),
            }
        } else if self.kernel.needs_features(x, mass, control.memory) {
            Explicit::fit(self, x, y, control)?.map(Function::Explicit)
        } else {
            let (control, x) = (control.start()?, x.by_rows());
            let problem = Problem::new(self, &x, y, control.monitor())?;
            let start = start.and_then(KernelRidgeModel::multipliers);
            solver::solve(&problem, start, &control)?.map(Function::Expansion)
        };
        Ok(function.map(KernelRidgeModel))
    }
}

impl KernelRidgeModel {
    /// f at each row.
    pub fn predict(&self, x: MatrixView<'_>) -> Result<Vec<f64>, Error> {
        match &self.0 {
            Function::Linear(model) => model.predict(x),
            Function::Expansion(model) => model.predict(x),
            Function::Explicit(model) => model.predict(x),
        }
    }

    /// Recomputes the certificate from the model and the training data alone.
    pub fn certify<'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y>>,
    ) -> Result<Certificate, Error> {
        match &self.0 {
            Function::Linear(model) => model.certify(x, y),
            Function::Expansion(model) => model.certify(x, y.into()),
            Function::Explicit(model) => model.certify(x, y.into()),
        }
    }

    /// b, which is 0 for a model without an intercept.
    pub fn intercept(&self) -> f64 {
        match &self.0 {
            Function::Linear(model) => model.intercept(),
            Function::Expansion(model) => model.intercept(),
            Function::Explicit(model) => model.plane.intercept(),
        }
    }

    /// β, one for each training row, unless the kernel is linear.
    pub fn multipliers(&self) -> Option<&[f64]> {
        match &self.0 {
            Function::Linear(_) => None,
            Function::Expansion(model) => Some(model.multipliers()),
            Function::Explicit(model) => Some(&model.multipliers),
        }
    }

    /// The training rows that the model holds, after their numbers.
    pub fn rows(&self) -> Option<(Vec<usize>, &dualfit_matrix::Matrix)> {
        if let Function::Expansion(model) = &self.0 { model.rows() } else { None }
    }

    /// w over the kernel's [features](Kernel::features), where the model was fitted to those. It
    /// then takes the place of the sum.
    pub fn coefficients(&self) -> Option<&[f64]> {
        match &self.0 {
            Function::Linear(model) => Some(model.coefficients()),
            Function::Expansion(_) => None,
            Function::Explicit(model) => Some(model.plane.coefficients()),
        }
    }

    /// The plain ridge model that a linear kernel gives.
    pub fn linear(&self) -> Option<&LinearModel> {
        if let Function::Linear(model) = &self.0 { Some(model) } else { None }
    }
}
