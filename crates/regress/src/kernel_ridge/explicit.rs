//! Kernel ridge as plain ridge on a kernel's features, where rounding would spoil its sums.

use dualfit_kernels::Kernel;
use dualfit_matrix::{MatrixView, RowMatrix, Targets};
use dualfit_opt_core::{Certificate, Control, Fit, Status};
use serde::{Deserialize, Serialize};

use super::KernelRidge;
use crate::{Error, LinearModel, Ridge};

/// Rows that are predicted together, which bounds the memory.
const BATCH: usize = 4096;

/// The function wᵀφ(x) + b.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Explicit {
    pub kernel: Kernel,
    inputs: usize,
    pub plane: LinearModel,
    /// βᵢ = sᵢrᵢ/α, for which w = Σ βᵢφ(xᵢ).
    pub multipliers: Vec<f64>,
}

impl Explicit {
    pub fn fit(
        settings: &KernelRidge,
        x: MatrixView<'_>,
        y: Targets<'_>,
        control: &Control,
    ) -> Result<Fit<Self>, Error> {
        let KernelRidge { kernel, alpha, intercept, .. } = settings.clone();
        let features = kernel.features(x)?;
        let fit = Ridge::new(alpha).intercept(intercept).fit_with(features.view(), y, control)?;
        let fitted = fit.model.predict(features.view())?.into_iter().enumerate();
        let multipliers = fitted.map(|(i, f)| y.weight(i) * (y.values[i] - f) / alpha).collect();
        let mut fit = fit.map(|plane| Self { kernel, inputs: x.ncols(), plane, multipliers });
        fit.certificate = fit.model.for_exact_features(fit.certificate, &features, y);
        if !fit.certificate.reaches(control.gap) {
            fit.status = fit.status.max(Status::PrecisionLimit);
        }
        Ok(fit)
    }

    pub fn predict(&self, x: MatrixView<'_>) -> Result<Vec<f64>, Error> {
        x.expect_features(self.inputs)?;
        let (x, w) = (x.by_rows(), self.plane.coefficients());
        if self.kernel.feature_count(self.inputs) != Some(w.len()) {
            return Err(Error::Damaged("the coefficients do not fit the kernel"));
        }
        let mut values = Vec::with_capacity(x.nrows());
        for rows in Vec::from_iter(0..x.nrows()).chunks(BATCH) {
            let sums = self.kernel.plane_values(&x, rows, &[w])?;
            values.extend(sums.into_iter().map(|sum| sum + self.plane.intercept()));
        }
        Ok(values)
    }

    pub fn certify(&self, x: MatrixView<'_>, y: Targets<'_>) -> Result<Certificate, Error> {
        x.expect_features(self.inputs)?;
        let features = self.kernel.features(x)?;
        Ok(self.for_exact_features(self.plane.certify(features.view(), y)?, &features, y))
    }

    /// The root of the objective is a norm, so the features' rounding moves it by at most the norm
    /// of what it does to the fitted values. The optimum's are taken as up to twice the model's.
    fn for_exact_features(
        &self,
        on_rounded: Certificate,
        features: &RowMatrix<'_>,
        y: Targets<'_>,
    ) -> Certificate {
        let (w, share) = (self.plane.coefficients(), self.kernel.feature_error());
        let terms = |i: usize| features.row(i).iter().map(|(j, x)| (x * w[j]).abs()).sum::<f64>();
        let squares: f64 = (0..features.nrows()).map(|i| y.weight(i) * terms(i).powi(2)).sum();
        let (root, shift) = (on_rounded.primal.sqrt(), share * squares.sqrt());
        on_rounded.widened(shift * (2.0 * root + shift), 4.0 * shift * root)
    }
}
