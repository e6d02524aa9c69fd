//! Ridge regression in a kernel's feature space.

mod compact;
mod expansion;
mod explicit;
mod leave_one_out;
mod problem;
mod several;
mod solver;

use dualfit_kernels::Kernel;
use dualfit_matrix::{MatrixView, Targets};
use dualfit_opt_core::{Certificate, Control, Fit};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use self::compact::Compact;
use self::expansion::Expansion;
use self::explicit::Explicit;
use self::problem::Problem;
use crate::centres::fold_weights;
use crate::{Centres, Error, LinearModel, Ridge};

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
    centres: Option<usize>,
}

/// A fitted [`KernelRidge`]. It holds the training rows or its [centres](KernelRidge::centres),
/// unless it was fitted to the kernel's [features](Kernel::features).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct KernelRidgeModel(Function);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Function {
    Linear(LinearModel),
    Expansion(Expansion),
    Explicit(Explicit),
    Compact(Compact),
}

impl KernelRidge {
    /// Kernel ridge with an intercept. The kernel must be positive semidefinite on the data.
    pub fn new(kernel: Kernel, alpha: f64) -> Self {
        Self { kernel, alpha, intercept: true, centres: None }
    }

    /// Sets whether there is an intercept.
    pub fn intercept(self, intercept: bool) -> Self {
        Self { intercept, ..self }
    }

    /// Restricts the model to a sum over at most so many training rows. The fit then takes time in
    /// proportion to the rows, and its certificate is that of the restricted problem.
    pub fn centres(self, centres: impl Into<Option<usize>>) -> Self {
        Self { centres: centres.into(), ..self }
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

    /// For each of the `folds`, which list their training rows, a fit at each of `alphas` in place of
    /// this α. Each begins at the one before, and on centres all share one factor.
    pub fn fit_folds<'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y>>,
        folds: &[&[usize]],
        alphas: &[f64],
        control: &Control,
    ) -> Result<Vec<Vec<Fit<KernelRidgeModel>>>, Error> {
        let (y, control) = (y.into(), control.start()?);
        let folds: Vec<_> =
            folds.iter().map(|rows| fold_weights(y, rows).map(Some)).try_collect()?;
        if let Some(family) = self.family() {
            return Compact::fit(&family, None, (x, y), folds, alphas, &control);
        }
        let path = |weights: &Option<Vec<f64>>| {
            alphas.iter().try_fold(Vec::new(), |mut fits: Vec<Fit<_>>, &alpha| {
                let (own, y) =
                    (Self { alpha, ..self.clone() }, Targets { weights: weights.as_deref(), ..y });
                fits.push(own.solve(fits.last().map(|last| &last.model), x, y, &control)?);
                Ok(fits)
            })
        };
        folds.iter().map(path).collect()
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
        if let Some(family) = self.family() {
            let (start, all) =
                (start.and_then(KernelRidgeModel::centres), vec![y.weights.map(<[f64]>::to_vec)]);
            return Ok(Compact::fit(&family, start, (x, y), all, &[self.alpha], control)?
                .remove(0)
                .remove(0));
        }
        let function = if self.kernel == Kernel::Linear {
            let ridge = Ridge::new(self.alpha).intercept(self.intercept);
            match start.and_then(KernelRidgeModel::linear) {
                Some(start) => ridge.resume(start, x, y, control)?.map(Function::Linear),
                None => ridge.fit_with(x, y, control)?.map(Function::Linear),
            }
        } else if self.needs_features(x, y, control) {
            Explicit::fit(self, x, y, control)?.map(Function::Explicit)
        } else {
            let (control, x) = (control.start()?, x.by_rows());
            let problem = Problem::new(self, &x, y, control.monitor())?;
            let start = start.and_then(KernelRidgeModel::multipliers);
            solver::solve(&problem, start, None, &control)?.map(Function::Expansion)
        };
        Ok(function.map(KernelRidgeModel))
    }

    fn needs_features(&self, x: MatrixView<'_>, y: Targets<'_>, control: &Control) -> bool {
        // Residuals of 1 make multipliers of this 1-norm.
        let mass = (0..x.nrows()).map(|i| y.weight(i)).sum::<f64>() / self.alpha;
        self.kernel.needs_features(x, mass, control.memory)
    }
}

impl KernelRidgeModel {
    /// f at each row.
    pub fn predict(&self, x: MatrixView<'_>) -> Result<Vec<f64>, Error> {
        match &self.0 {
            Function::Linear(model) => model.predict(x),
            Function::Expansion(model) => model.predict(x),
            Function::Explicit(model) => model.predict(x),
            Function::Compact(model) => Ok(model.sum.values(x)?.into_values()),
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
            Function::Expansion(model) => model.certify(x, y.into(), None),
            Function::Explicit(model) => model.certify(x, y.into()),
            Function::Compact(model) => model.certify(x, y.into(), None),
        }
    }

    /// The same, but a model on [centres](KernelRidge::centres) is held against the optimum over all
    /// functions. That takes one product with the whole kernel matrix, which the control can stop. A long one
    /// is not repeated in twice the precision if it reaches the control's gap.
    pub fn certify_unrestricted<'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y>>,
        control: &Control,
    ) -> Result<Certificate, Error> {
        match &self.0 {
            Function::Compact(model) => model.certify(x, y.into(), Some(control)),
            Function::Expansion(model) => model.certify(x, y.into(), Some(&control.start()?)),
            _ => self.certify(x, y),
        }
    }

    /// The kernel.
    pub fn kernel(&self) -> &Kernel {
        match &self.0 {
            Function::Linear(_) => &Kernel::Linear,
            Function::Expansion(model) => model.kernel(),
            Function::Explicit(model) => &model.kernel,
            Function::Compact(model) => model.sum.kernel(),
        }
    }

    /// The sum, if the model was fitted on centres.
    pub fn centres(&self) -> Option<&Centres> {
        if let Function::Compact(model) = &self.0 { Some(&model.sum) } else { None }
    }

    /// b, which is 0 for a model without an intercept.
    pub fn intercept(&self) -> f64 {
        match &self.0 {
            Function::Linear(model) => model.intercept(),
            Function::Expansion(model) => model.intercept(),
            Function::Explicit(model) => model.plane.intercept(),
            Function::Compact(model) => model.sum.intercepts()[0],
        }
    }

    /// β, one for each training row, unless the kernel is linear or the model is on centres.
    pub fn multipliers(&self) -> Option<&[f64]> {
        match &self.0 {
            Function::Linear(_) | Function::Compact(_) => None,
            Function::Expansion(model) => Some(model.multipliers()),
            Function::Explicit(model) => Some(&model.multipliers),
        }
    }

    /// The training rows that the model holds, after their numbers.
    pub fn rows(&self) -> Option<(Vec<usize>, &dualfit_matrix::Matrix)> {
        match &self.0 {
            Function::Expansion(model) => model.rows(),
            _ => self.centres().map(|sum| (sum.support().to_vec(), sum.vectors())),
        }
    }

    /// w over the kernel's [features](Kernel::features), where the model was fitted to those. It
    /// then takes the place of the sum.
    pub fn coefficients(&self) -> Option<&[f64]> {
        match &self.0 {
            Function::Linear(model) => Some(model.coefficients()),
            Function::Expansion(_) | Function::Compact(_) => None,
            Function::Explicit(model) => Some(model.plane.coefficients()),
        }
    }

    /// The plain ridge model that a linear kernel gives.
    pub fn linear(&self) -> Option<&LinearModel> {
        if let Function::Linear(model) = &self.0 { Some(model) } else { None }
    }
}
