//! Kernel models that are sums over a few centres, fitted in time linear in the rows.
//!
//! With the centres' Gram matrix LLᵀ, row i has the features zᵢ = L⁻¹k(centres, xᵢ), and a model is
//! a plane over them. The [`Factor`] stands for the matrix Z of those features, which is never
//! held. The losses and the rows' part of the certificate are those of `dualfit-linear`.
//!
//! ```
//! use dualfit_compact::{Factor, Loss, Problem};
//! use dualfit_kernels::{Kernel, Matrix, Points};
//! use dualfit_linear::{Control, Tradeoff};
//!
//! let x = Matrix::dense(500, 1, (0..500).map(|i| f64::from(i) / 100.0).collect())?;
//! let y: Vec<f64> = x.values().iter().map(|x| x.sin()).collect();
//! let (rows, control) = (Vec::from_iter(0..500), Control::default());
//!
//! let points = Points::new(&Kernel::rbf(1.0), x.view(), control.memory)?;
//! let factor = Factor::choose(&points, &rows, 12, &control)?;
//! let problem = Problem::new(&factor, Loss::Squares, &rows, (&y).into(), Tradeoff::cost(1.0), true)?;
//! let fit = problem.solve(None, &control)?;
//! assert!(fit.certificate.reaches(1e-6));
//! // No model on all 500 rows is better by 1%.
//! assert!(problem.certify(&fit.model, Some(&control))?.reaches(1e-2));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The usual models are ready-made in `dualfit-regress` and `dualfit-svm`.

mod certificate;
mod factor;
mod hessian;
mod kinks;
mod leave_one_out;
mod newton;
mod passes;
mod pivots;
mod problem;
mod solve;
mod woodbury;

pub use factor::Factor;
pub use problem::{Loss, Problem, Solution};
pub use solve::Near;
pub use woodbury::Woodbury;

use dualfit_linear::{Error, Result};
