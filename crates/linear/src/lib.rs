//! Linear models as any convex loss plus any penalty, each with a duality gap.
//!
//! A [`Problem`] states the model: a [`Design`] of dense or sparse rows, a smooth [`Loss`] or a
//! [`Kinked`] one, and a [`Regulariser`]. The crate chooses the solver, and certifies its answer.
//!
//! ```
//! use dualfit_linear::{Control, Design, Matrix, Penalty, Poisson, Problem, Regulariser, Tradeoff};
//!
//! let x = Matrix::from_rows(&[[0.0, 0.3], [1.0, 0.1], [2.0, 0.2], [3.0, 0.2]])?;
//! let (design, counts) = (Design::new(x.view(), None, true)?, [1.0, 2.0, 5.0, 9.0]);
//! let tradeoff = Tradeoff::mean(&design, 0.1);
//! let problem = Problem::new(design, Poisson, &counts)?.regulariser(Regulariser::new(Penalty::L1))?;
//!
//! let fit = problem.solve(tradeoff, None, &Control::default())?;
//! assert_eq!(fit.model.coefficients[1], 0.0);
//! assert!(problem.certify(tradeoff, &fit.model)?.reaches(1e-6));
//! # Ok::<(), dualfit_linear::Error>(())
//! ```
//!
//! `examples/own_model.rs` fits a loss and a [`BlockPenalty`] that the crate does not have. The
//! usual models are ready-made in `dualfit-regress` and `dualfit-svm`.

mod baseline;
mod certificate;
mod cluster;
mod covariance;
mod design;
mod engines;
mod error;
mod evaluation;
mod fitting;
mod leave_one_out;
mod loss;
mod normal;
mod objective;
mod penalty;
mod problem;
mod pursuit;
mod screening;
mod sensitivity;
mod solution;
mod solve;
mod strengths;
mod system;
mod witness;

pub use cluster::{Answer, Block, Cluster, Likelihood, Question, Spread};
pub use covariance::{Covariance, Errors};
pub use design::{Design, scores, values};
pub use dualfit_matrix::{Matrix, MatrixView, elementary};
pub use dualfit_opt_core::{Certificate, Control, Fit, Status};
pub use error::{Error, Result, check_setting};
pub use loss::{Domain, Gamma, Kinked, Logistic, Loss, Poisson, Tweedie};
pub use penalty::{BlockPenalty, Penalty, Regulariser, Structure, Unstructured};
pub use problem::{Problem, Tradeoff};
pub use pursuit::Pursuit;
pub use sensitivity::Sensitivity;
pub use solution::Solution;
pub use strengths::geometric;
pub use witness::Separation;

use certificate::{Aids, Certified};
use design::Point;
use engines::Solver;
use evaluation::Evaluation;
use objective::Objective;
use penalty::{Face, Penalties};
use system::{Demand, Hessian, System};
