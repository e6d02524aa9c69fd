//! Models as ONNX graphs, in double precision and of standard operators only.
//!
//! [`Pipeline::to_onnx`](crate::Pipeline::to_onnx) exports a model with its preprocessing, and
//! [`Predictor`] one on a matrix. `docs/export.md` describes the graphs.

mod answer;
mod blend;
mod cells;
mod dates;
mod features;
mod gaussian;
mod kernel;
mod model;
mod pairs;
mod predictor;
mod steps;

pub(crate) use answer::{Answer, OUTPUTS, Scores};
pub(crate) use cells::number;
pub use dualfit_onnx::{Kind, Onnx, Port};
pub use pairs::{Election, Voting};
pub use predictor::{Function, Predictor};

/// The input of a model that was not fitted to a table.
pub(crate) const MATRIX: &str = "X";

/// The error for a step that a graph cannot take.
fn refuse(what: impl Into<String>) -> crate::Error {
    crate::Error::Export(what.into())
}
