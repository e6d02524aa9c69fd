//! Regressors: one machine, with an error that is free inside a tube.

mod nu;
mod tube;

use dualfit_kernels::Kernel;
use dualfit_matrix::{MatrixView, Targets, forms};
use dualfit_opt_core::{Certificate, Control, Fit};
use serde::{Deserialize, Serialize};

pub use nu::NuSvr;
pub use tube::Svr;
pub(crate) use tube::Tube;

use crate::anatomy::Anatomy;
use crate::hypergradient::{self, Hypergradient};
use crate::reduction::{Reduction, checked};
use crate::training::{Task, fit_one};
use crate::{Error, Expansion};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Objective {
    Epsilon(Tube),
    Nu(nu::NuTube),
}

forms! {
    [serde(tag = "kind", rename_all = "kebab-case")] enum Objective = "Objective" {
        #[serde(deserialize_with = "checked")] Epsilon => Tube,
        #[serde(deserialize_with = "checked")] Nu => nu::NuTube,
    }
}

impl Objective {
    fn reduction(&self) -> &dyn Reduction {
        match self {
            Self::Epsilon(reduction) => reduction,
            Self::Nu(reduction) => reduction,
        }
    }
}

/// The methods that the two regressors have in common.
macro_rules! regressor {
    ($settings:ty $(, $centres:ident)?) => {
        const _: () = {
            use dualfit_matrix::{MatrixView, Targets};
            use dualfit_opt_core::{Control, Fit};

            use $crate::regress::{SvrModel, train};

            impl $settings {
                /// Fits to a relative gap of 1e-6.
                pub fn fit<'a>(
                    &self,
                    x: MatrixView<'_>,
                    y: impl Into<Targets<'a>>,
                ) -> Result<Fit<SvrModel>, Error> {
                    self.fit_with(x, y, &Control::default())
                }

                /// Fits under `control`.
                pub fn fit_with<'a>(
                    &self,
                    x: MatrixView<'_>,
                    y: impl Into<Targets<'a>>,
                    control: &Control,
                ) -> Result<Fit<SvrModel>, Error> {
                    let kernel = (&self.kernel, None$(.or(self.$centres))?);
                    train(kernel, self.objective(), None, x, y.into(), control)
                }

                /// Fits, starting from the multipliers of an earlier model.
                pub fn resume<'a>(
                    &self,
                    start: &SvrModel,
                    x: MatrixView<'_>,
                    y: impl Into<Targets<'a>>,
                    control: &Control,
                ) -> Result<Fit<SvrModel>, Error> {
                    let kernel = (&self.kernel, None$(.or(self.$centres))?);
                    train(kernel, self.objective(), Some(&start.expansion), x, y.into(), control)
                }
            }
        };
    };
}
use regressor;

fn train(
    kernel: (&Kernel, Option<usize>),
    objective: Objective,
    start: Option<&Expansion>,
    x: MatrixView<'_>,
    y: Targets<'_>,
    control: &Control,
) -> Result<Fit<SvrModel>, Error> {
    let fit = fit_one(kernel, objective.reduction(), start, x, task(y, x.nrows())?, control)?;
    Ok(fit.map(|expansion| SvrModel { objective, expansion }))
}

pub(crate) fn task(y: Targets<'_>, rows: usize) -> Result<Task, Error> {
    y.check_finite(rows)?;
    Ok(Task::new(0..rows, y, |i| y.values[i]))
}

/// A fitted [`Svr`] or [`NuSvr`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SvrModel {
    objective: Objective,
    #[serde(deserialize_with = "Expansion::deserialize_one")]
    expansion: Expansion,
}

impl SvrModel {
    /// The kernel, the support vectors and the one machine.
    pub fn expansion(&self) -> &Expansion {
        &self.expansion
    }

    /// f(x) for each row.
    pub fn predict(&self, x: MatrixView<'_>) -> Result<Vec<f64>, Error> {
        Ok(self.expansion.values(x)?.into_values())
    }

    /// Recomputes the certificate from the model and its training data alone.
    pub fn certify<'a>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'a>>,
    ) -> Result<Certificate, Error> {
        self.expansion.certify(self.objective.reduction(), x, &[task(y.into(), x.nrows())?], None)
    }

    /// The same, but a model on [centres](Svr::centres) is held against the optimum over all
    /// functions. That takes one product with the whole kernel matrix, which the control can stop. A long one
    /// is not repeated in twice the precision if it reaches the control's gap.
    pub fn certify_unrestricted<'a>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'a>>,
        control: &Control,
    ) -> Result<Certificate, Error> {
        self.expansion.certify(
            self.objective.reduction(),
            x,
            &[task(y.into(), x.nrows())?],
            Some(control),
        )
    }

    /// The slack and role of each training row.
    pub fn anatomy<'a>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'a>>,
    ) -> Result<Anatomy, Error> {
        let tasks = [task(y.into(), x.nrows())?];
        Ok(Anatomy::of(&self.expansion, self.objective.reduction(), x, &tasks)?.remove(0))
    }

    /// The validation MSE of an RBF [`Svr`], and its derivatives in ln C and ln γ.
    pub fn hypergradient<'a>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'a>>,
        x_valid: MatrixView<'_>,
        y_valid: impl Into<Targets<'a>>,
    ) -> Result<Hypergradient, Error> {
        let Objective::Epsilon(tube) = self.objective else { return Err(Error::NoHypergradient) };
        let (training, validation) =
            ([task(y.into(), x.nrows())?], [task(y_valid.into(), x_valid.nrows())?]);
        let costs = (tube.c, tube.intercept);
        hypergradient::of(
            &self.expansion,
            costs,
            &training,
            x_valid,
            &validation,
            hypergradient::squared,
        )
    }
}
