//! Support vector machines with a duality gap that anyone can re-check.
//!
//! ```
//! use dualfit_svm::{Kernel, Matrix, Svc};
//!
//! let x = Matrix::from_rows(&[[0.0, 0.0], [1.0, 1.0], [0.0, 1.0], [1.0, 0.0]])?;
//! let y = ["same", "same", "different", "different"];
//!
//! let fit = Svc::new(Kernel::rbf(1.0)).c(10.0).fit(x.view(), &y)?;
//! assert!(fit.certificate.reaches(1e-6));
//! assert_eq!(fit.model.predict(x.view())?, y);
//!
//! // The same certificate, from the model and the data alone.
//! assert!(fit.model.certify(x.view(), &y)?.reaches(1e-6));
//! # Ok::<(), dualfit_svm::Error>(())
//! ```
//!
//! | Task | Settings | Model |
//! |---|---|---|
//! | Classification | [`Svc`], [`NuSvc`], [`HardMargin`] | [`SvcModel`] |
//! | Regression | [`Svr`], [`NuSvr`] | [`SvrModel`] |
//! | Linear classification, also with the squared hinge | [`LinearSvc`] | [`LinearSvcModel`] |
//! | Linear regression | [`LinearSvr`] | [`LinearSvrModel`] |
//! | Novelty detection | [`OneClass`] | [`OneClassModel`] |
//!
//! A model's [`Expansion`] holds its support vectors, multipliers and intercepts. [`Grid`]
//! validates many hyperparameters at a fraction of the cost of separate fits.

mod anatomy;
mod certificate;
mod classify;
mod compact;
mod dual_solver;
mod error;
mod estimator;
mod evaluation;
mod expansion;
mod grid;

mod hessian;
mod hypergradient;
pub mod libsvm;
mod linear;
mod one_class;
mod reduction;
mod regress;
mod solver;
mod training;

pub use anatomy::{Anatomy, Role};
pub use classify::{
    HardMargin, LEAST_PROBABILITY, NuSvc, Sigmoid, Svc, SvcModel, class_pairs, couple,
};
pub use compact::Margin;
pub use dualfit_kernels::{Kernel, KernelFunction};
pub use dualfit_linear::{Penalty, Structure, Unstructured};
pub use dualfit_matrix::{Label, Matrix, MatrixView, Targets};
pub use dualfit_opt_core::{Certificate, Control, Estimator, Fit, Kkt, Predict, Progress, Status};
pub use error::Error;
pub use expansion::{Expansion, Machine};
pub use grid::{Grid, Table, Validation};
pub use hypergradient::Hypergradient;
pub use linear::{LinearSvc, LinearSvcModel, LinearSvr, LinearSvrModel, Loss, Plane};
pub use one_class::{OneClass, OneClassModel};
pub use regress::{NuSvr, Svr, SvrModel};
pub use training::MAX_CHECKED_ROWS;
