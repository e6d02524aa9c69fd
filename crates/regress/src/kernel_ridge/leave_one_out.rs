//! Kernel ridge's exact leave-one-out error.

use dualfit_kernels::Kernel;
use dualfit_linear::check_setting;
use dualfit_matrix::{MatRef, vector, zeroed};
use itertools::izip;

use super::KernelRidge;
use super::problem::Problem;
use super::solver::Factor;
use crate::{Control, Error, LeaveOneOut, Matrix, MatrixView, Ridge, Targets};

/// The matrices of the rows' order that it holds at once.
const MATRICES: usize = 8;

impl KernelRidge {
    /// The leave-one-out error at each of `alphas` in place of this α, from one eigendecomposition.
    /// On [centres](Self::centres) it takes time in proportion to the rows, and a row that is left
    /// out stays a centre if it was one.
    pub fn leave_one_out<'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y>>,
        alphas: &[f64],
        control: &Control,
    ) -> Result<Vec<LeaveOneOut>, Error> {
        let (y, control, ridge) =
            (y.into(), control.start()?, Ridge::new(self.alpha).intercept(self.intercept));
        alphas
            .iter()
            .try_for_each(|&alpha| check_setting("alpha", alpha, alpha > 0.0, "above 0"))?;
        y.check_finite(x.nrows())?;
        let present = Vec::from_iter((0..x.nrows()).filter(|&i| y.weight(i) > 0.0));
        if present.len() < 2 {
            return Err(Error::NoDegreesOfFreedom { rows: present.len(), parameters: 1 });
        } else if let Some(family) = self.family() {
            let each = |factor: &dualfit_compact::Factor<'_>| {
                Ok(factor.leave_one_out(y, self.intercept, alphas, &control)?)
            };
            let residuals = family.with_factor(x, &[y], &control, each)?;
            return Ok(izip!(alphas, residuals)
                .map(|(&alpha, own)| LeaveOneOut::new(alpha, own, y.weights))
                .collect());
        } else if self.kernel == Kernel::Linear || self.needs_features(x, y, &control) {
            return ridge.leave_one_out(self.kernel.features(x)?.view(), y, alphas, &control);
        }
        // The residuals depend on K + αS⁻¹ alone. With a part of α moved into K, that has a Cholesky
        // factor whatever its rounding, and the factor's rows are features for ridge.
        let (n, x, monitor) = (present.len(), x.by_rows(), control.monitor());
        monitor.reserve(
            "leave-one-out on all rows, in place of a few centres,",
            (MATRICES * n).saturating_mul(n),
        )?;
        let (problem, mut gram) = (Problem::new(self, &x, y, monitor)?, zeroed(n * n));
        problem.points.fill_block(&present, &present, &mut gram, &problem.monitor)?;
        let part = alphas.iter().copied().reduce(f64::min).unwrap_or(1.0) / 2.0;
        let features =
            triangle(Factor::new(&problem, gram, |i| part / problem.weights[i])?.lower())?;
        let own = Targets::weighted(&problem.y, &problem.weights);
        let found = ridge.leave_one_out(
            features.view(),
            own,
            &Vec::from_iter(alphas.iter().map(|alpha| alpha - part)),
            &control,
        )?;
        let spread = |(&alpha, own): (&f64, LeaveOneOut)| LeaveOneOut {
            alpha,
            residuals: vector::scatter(&own.residuals, &present, x.nrows()),
            ..own
        };
        Ok(izip!(alphas, found).map(spread).collect())
    }
}

/// The lower triangle, with zeros above it.
fn triangle(lower: MatRef<'_, f64>) -> Result<Matrix, Error> {
    let n = lower.nrows();
    let values = (0..n).flat_map(|i| (0..n).map(move |j| if j <= i { lower[(i, j)] } else { 0.0 }));
    Ok(Matrix::dense(n, n, values.collect())?)
}
