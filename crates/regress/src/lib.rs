//! Least squares, ridge, lasso, basis pursuit, and logistic, Poisson, gamma, Tweedie, Huber and
//! quantile regression, each with a duality gap.
//!
//! Every model takes dense or sparse data and row weights, and never penalises its intercept.
//!
//! ```
//! use dualfit_regress::{Matrix, Ols, Ridge};
//!
//! let x = Matrix::from_rows(&[[0.0, 1.0], [1.0, 0.0], [2.0, 2.0], [3.0, 1.0], [4.0, 3.0]])?;
//! let y = [1.1, 2.9, 5.0, 7.2, 8.8];
//!
//! let ols = Ols::new().fit(x.view(), &y)?;
//! println!("{}", ols.model.summary(x.view(), &y)?);
//!
//! let ridge = Ridge::new(0.5).fit(x.view(), &y)?;
//! assert!(ridge.model.certify(x.view(), &y)?.reaches(1e-12));
//! # Ok::<(), dualfit_regress::Error>(())
//! ```

mod centres;
mod error;
mod estimator;
mod glm;
mod hypergradient;
mod inference;
mod kernel_logistic;
mod kernel_ridge;
mod leave_one_out;
mod logistic;
mod model;
mod multi_task;
mod pursuit;
mod regression;
mod squares;

pub use centres::Centres;
pub use dualfit_kernels::{Dictionary, Kernel};
pub use dualfit_linear::{
    Answer, Block, Cluster, Errors, Penalty, Question, Separation, Structure, Unstructured,
};
pub use dualfit_matrix::{Label, Matrix, MatrixView, Targets};
pub use dualfit_opt_core::{Certificate, Control, Estimator, Fit, Kkt, Predict, Progress, Status};
pub use error::Error;
pub use glm::{Glm, GlmLoss, GlmModel, Observations};
pub use hypergradient::Hypergradient;
pub use inference::{
    Estimate, GlmSummary, Interval, LogisticSummary, Method, Posterior, Predictive, Summary, Term,
};
pub use kernel_logistic::{KernelLogistic, KernelLogisticModel};
pub use kernel_ridge::{KernelRidge, KernelRidgeModel};
pub use leave_one_out::LeaveOneOut;
pub use logistic::{Logistic, LogisticHypergradient, LogisticModel};
pub use model::LinearModel;
pub use multi_task::{MultiTask, MultiTaskModel};
pub use pursuit::BasisPursuit;
pub use squares::{ElasticNet, Ols, Ridge};
