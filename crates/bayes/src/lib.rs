//! Bayes classifiers for Gaussian classes: nearest mean, linear and quadratic discriminant
//! analysis, and naive Bayes.
//!
//! A [`Discriminant`] fits a Gaussian to each class by maximum likelihood, and its model gives a
//! row the class of highest posterior probability. A model can also be built from given
//! [`Gaussian`]s, which have conditional distributions of their own.
//!
//! ```
//! use dualfit_bayes::{Covariance, Discriminant, Matrix};
//!
//! let x = Matrix::from_rows(&[[0.0], [2.0], [4.0], [6.0]])?;
//! let y = ["low", "low", "high", "high"];
//! let fit = Discriminant::new(Covariance::Shared).fit(x.view(), &y)?;
//! assert!(fit.certificate.reaches(1e-12));
//!
//! let new = Matrix::from_rows(&[[2.5], [3.5]])?;
//! assert_eq!(fit.model.predict(new.view())?, ["low", "high"]);
//! # Ok::<(), dualfit_bayes::Error>(())
//! ```

mod boundary;
mod certify;
mod columns;
mod discriminant;
mod error;
mod estimator;
mod gaussian;
mod linear;
mod model;
mod moments;
mod scatter;
mod scores;
mod shrinkage;
mod spread;
mod whitened;

pub use boundary::{Conic, Quadric};
pub use discriminant::{Covariance, Discriminant};
pub use dualfit_matrix::{Label, Matrix, MatrixView, Targets};
pub use dualfit_opt_core::{Certificate, Control, Estimator, Fit, Predict, Status};
pub use error::Error;
pub use gaussian::Gaussian;
pub use linear::Projection;
pub use model::DiscriminantModel;
pub use scores::Form;
pub use shrinkage::Shrinkage;
