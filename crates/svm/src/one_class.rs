use dualfit_kernels::Kernel;
use dualfit_matrix::{MatrixView, Targets};
use dualfit_opt_core::{BoxQp, Certificate, Control, Fit};
use serde::{Deserialize, Serialize};

use crate::anatomy::Anatomy;
use crate::error::check_nu;
use crate::linear::PlaneLoss;
use crate::reduction::{PlaneForm, Point, Reduction, Sample, checked};
use crate::training::{Task, fit_one};
use crate::{Error, Expansion};

/// Novelty detection: a region, f(x) = wᵀφ(x) − ρ ≥ 0, that leaves out at most a share ν of the rows.
///
/// Primal: min ½‖w‖² − νnρ + Σ max(0, ρ − wᵀφ(xᵢ)), also over ρ.
/// Dual: min ½ βᵀKβ with Σβᵢ = νn and 0 ≤ βᵢ ≤ 1.
#[derive(Debug, Clone, PartialEq)]
pub struct OneClass {
    kernel: Kernel,
    nu: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Region {
    nu: f64,
}

impl Reduction for Region {
    fn check(&self) -> Result<(), Error> {
        check_nu(self.nu)
    }

    fn dual(&self, sample: Sample<'_>, diagonal: f64) -> Result<BoxQp, Error> {
        let ((lower, upper), total) = (sample.signed_box(1.0), self.nu * sample.count());
        // The optimum is zero when the rows' reduced hull holds the origin.
        let scale = diagonal * total * total;
        Ok(BoxQp { scale, ..BoxQp::new(vec![0.0; lower.len()], lower, upper).sum(total) })
    }

    fn primal(&self, sample: Sample<'_>, point: &Point, errors: &[f64]) -> f64 {
        let rho = -point.intercept;
        sample.objective(point, errors, 1.0, |_, product| (rho - product).max(0.0) - self.nu * rho)
    }

    fn plane(&self, sample: Sample<'_>) -> Result<PlaneForm, Error> {
        Ok(PlaneForm {
            loss: PlaneLoss::Hinge,
            c: 1.0,
            intercept: false,
            budget: Some(self.nu * sample.count()),
        })
    }

    /// A constant in the kernel is one in the objective, which w = 0 does not take out. Learning
    /// nothing is here the even multipliers ν · weightᵢ, and by convexity the dual has gained at
    /// least this on them.
    fn gain(&self, sample: Sample<'_>, _dual: &BoxQp, x: &[f64], point: &Point) -> f64 {
        let value = |i: usize| point.product[i] + point.intercept;
        (0..x.len()).map(|i| (self.nu * sample.weights[i] - x[i]) * value(i)).sum()
    }

    fn least(&self) -> f64 {
        f64::NEG_INFINITY
    }

    fn shortfall(&self, _y: f64, value: f64, _width: Option<f64>) -> f64 {
        -value
    }
}

impl OneClass {
    /// A detector with ν = 0.5.
    pub fn new(kernel: Kernel) -> Self {
        Self { kernel, nu: 0.5 }
    }

    /// Sets ν.
    pub fn nu(self, nu: f64) -> Self {
        Self { nu, ..self }
    }

    /// Fits to a relative gap of 1e-6.
    pub fn fit(&self, x: MatrixView<'_>) -> Result<Fit<OneClassModel>, Error> {
        self.fit_with(x, None, &Control::default())
    }

    /// Fits under `control`, with a weight for each row if there are any.
    pub fn fit_with(
        &self,
        x: MatrixView<'_>,
        weights: Option<&[f64]>,
        control: &Control,
    ) -> Result<Fit<OneClassModel>, Error> {
        self.train(None, x, weights, control)
    }

    /// Fits, starting from the multipliers of an earlier model.
    pub fn resume(
        &self,
        start: &OneClassModel,
        x: MatrixView<'_>,
        weights: Option<&[f64]>,
        control: &Control,
    ) -> Result<Fit<OneClassModel>, Error> {
        self.train(Some(&start.expansion), x, weights, control)
    }

    fn train(
        &self,
        start: Option<&Expansion>,
        x: MatrixView<'_>,
        weights: Option<&[f64]>,
        control: &Control,
    ) -> Result<Fit<OneClassModel>, Error> {
        let objective = Region { nu: self.nu };
        let fit = fit_one(
            (&self.kernel, None),
            &objective,
            start,
            x,
            task(weights, x.nrows())?,
            control,
        )?;
        Ok(fit.map(|expansion| OneClassModel { objective, expansion }))
    }
}

fn task(weights: Option<&[f64]>, rows: usize) -> Result<Task, Error> {
    crate::regress::task(Targets { values: &vec![1.0; rows], weights }, rows)
}

/// A fitted [`OneClass`]. Its machine's intercept is −ρ.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct OneClassModel {
    #[serde(deserialize_with = "checked")]
    objective: Region,
    #[serde(deserialize_with = "Expansion::deserialize_one")]
    expansion: Expansion,
}

impl OneClassModel {
    /// The kernel, the support vectors and the one machine.
    pub fn expansion(&self) -> &Expansion {
        &self.expansion
    }

    /// f(x) for each row; a novelty's is negative.
    pub fn decision(&self, x: MatrixView<'_>) -> Result<Vec<f64>, Error> {
        Ok(self.expansion.values(x)?.into_values())
    }

    /// Whether each row lies inside the region.
    pub fn predict(&self, x: MatrixView<'_>) -> Result<Vec<bool>, Error> {
        Ok(self.decision(x)?.into_iter().map(|value| value >= 0.0).collect())
    }

    /// Recomputes the certificate from the model and its training data alone.
    pub fn certify(
        &self,
        x: MatrixView<'_>,
        weights: Option<&[f64]>,
    ) -> Result<Certificate, Error> {
        self.expansion.certify(&self.objective, x, &[task(weights, x.nrows())?], None)
    }

    /// The slack and role of each training row.
    pub fn anatomy(&self, x: MatrixView<'_>, weights: Option<&[f64]>) -> Result<Anatomy, Error> {
        Ok(Anatomy::of(&self.expansion, &self.objective, x, &[task(weights, x.nrows())?])?
            .remove(0))
    }
}
