//! The McCulloch-Pitts neuron, Rosenblatt's perceptron and a small feed-forward network.
//!
//! None of them solves a convex problem, so a fit here ends as
//! [`Stationary`](Status::Stationary) at best, and its certificate has no dual and no gap.
//!
//! ```
//! use dualfit_neural::{Matrix, Mlp, Perceptron, Status};
//!
//! let x = Matrix::from_rows(&[[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]])?;
//! let xor = [false, true, true, false];
//!
//! // No line separates XOR, so the perceptron runs out of epochs.
//! assert_eq!(Perceptron::new().fit(x.view(), &xor)?.status, Status::IterationLimit);
//!
//! let fit = Mlp::new(&[4]).alpha(1e-3).classifier().fit(x.view(), &xor)?;
//! assert_eq!(fit.status, Status::Stationary);
//! assert_eq!(fit.model.predict(x.view())?, xor);
//! # Ok::<(), dualfit_neural::Error>(())
//! ```

mod error;
mod estimator;
mod functions;
mod mlp;
mod neuron;
mod perceptron;

pub use dualfit_matrix::{Label, Matrix, MatrixView, Targets};
pub use dualfit_opt_core::{Certificate, Control, Estimator, Fit, Kkt, Predict, Progress, Status};
pub use error::Error;
pub use mlp::{
    Activation, Adam, Mlp, MlpClassifier, MlpClassifierModel, MlpRegressor, MlpRegressorModel,
    Network,
};
pub use neuron::Neuron;
pub use perceptron::{Perceptron, PerceptronModel};
