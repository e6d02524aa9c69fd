//! A classifier and a regressor with nothing to set.
//!
//! Each is a blend of a few convex models: linear, additive in curves, and on a kernel with a
//! learnt scale for each column. The penalties, the scales and the weights of the blend are
//! hyperparameters, found from the training rows. Given those, every member is the optimum of a
//! convex problem, and the certificate is that of them all.
//!
//! ```
//! use dualfit_auto::{AutoRegressor, Matrix};
//!
//! let rows = Vec::from_iter((0..144).map(|i| [f64::from(i / 12) / 6.0, f64::from(i % 12) / 6.0]));
//! let y = Vec::from_iter(rows.iter().map(|[a, b]| (a * b).sin()));
//! let x = Matrix::from_rows(&rows)?;
//!
//! let model = AutoRegressor::new().fit(x.view(), &y)?.model;
//! let between = model.predict(Matrix::from_rows(&[[0.9, 1.1]])?.view())?[0];
//! assert!((between - 0.99_f64.sin()).abs() < 0.02);
//! assert!(model.certify(x.view(), &y)?.reaches(1e-6));
//! # Ok::<(), dualfit_auto::Error>(())
//! ```

mod blend;
mod classifier;
mod copies;
mod member;
mod regressor;
mod search;
mod training;

pub use blend::{Blend, Reading, Summand};
pub use classifier::{AutoClassifier, AutoClassifierModel};
pub use copies::copies;
pub use dualfit_matrix::{Label, Matrix, MatrixView, Targets};
pub use dualfit_opt_core::{Certificate, Control, Estimator, Fit, Predict, Status};
pub use dualfit_regress::Error;
pub use member::{Kind, Link, Map, Shape, Term};
pub use regressor::{AutoRegressor, AutoRegressorModel};

type Result<T, E = Error> = std::result::Result<T, E>;

dualfit_opt_core::estimators! {
    [] f64: AutoRegressorModel = AutoRegressor;
    [L: Label] L: AutoClassifierModel<L> = AutoClassifier;
}
