//! Convex optimisation with certificates. It holds no model of machine learning.
//!
//! ```
//! use dualfit_opt_core::{Hessian, Qp, Status, matrix::Matrix};
//!
//! // The portfolio of least variance that returns 6%, with no short sales.
//! let covariance = Matrix::from_rows(&[[0.04, 0.01, 0.0], [0.01, 0.09, 0.0], [0.0, 0.0, 0.01]])?;
//! let budget_and_return = Matrix::from_rows(&[[1.0, 1.0, 1.0], [0.08, 0.12, 0.02]])?;
//! let qp = Qp::new(Hessian::full(covariance), vec![0.0; 3])
//!     .equalities(budget_and_return, vec![1.0, 0.06])
//!     .bounds(vec![0.0; 3], vec![1.0; 3]);
//!
//! let fit = qp.solve()?.solved().expect("such a portfolio exists");
//! assert_eq!(fit.status, Status::Optimal);
//!
//! // Anyone can check the answer, from the point and its multipliers alone.
//! assert!(qp.certify(&fit.model.x, &fit.model.equality_multipliers)?.reaches(1e-9));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Solve a convex QP or LP, or learn why it has no optimum | [`Qp`] |
//! | Solve one again and again as its data change | [`QpSolver`] |
//! | Read one from an MPS or QPS file | [`mps`] |
//! | Solve a large box-and-sum QP whose Hessian is an operator | [`BoxQp`] |
//! | Minimise your own function, smooth or not | [`descent`] |
//! | Check convexity | [`convexity`] |
//! | Check the KKT conditions of a smooth problem | [`Program`] |
//! | Build and solve a dual | [`Qp::dual`], [`Qp::dual_function`], [`Program::lagrangian`] |
//! | Write code once for every model of the crates above | [`Estimator`], [`Predict`] |
//!
//! Every solver stops as a [`Control`] says, and returns a [`Fit`]: its best point, a [`Status`]
//! and a [`Certificate`].

pub mod audit;
mod certificate;
mod control;
pub mod convexity;
mod decomposition;
pub mod descent;
mod estimator;
mod ldl;
pub mod mps;
mod program;
mod qp;
mod quantile;
mod row_space;
mod sparse;
mod symmetry;

pub use certificate::{Certificate, Fit, Kkt, Status};
pub use control::{Control, ControlError, Progress};
pub use decomposition::{BoxQp, BoxQpError, BoxSolution, HessianOperator, SingleRows};
pub use dualfit_matrix as matrix;
pub use estimator::{Estimator, Predict};
pub use program::{KktReport, Multipliers, Program};
pub use qp::{DualQp, Hessian, Qp, QpError, QpOutcome, QpSolution, QpSolver, QpUpdate};
pub use quantile::weighted_quantile;
