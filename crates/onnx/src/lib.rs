//! Writes formulas on tensors as ONNX graphs, in double precision and with standard operators only.
//!
//! A [`Value`] is a tensor of a [`Graph`], and each operation on it adds a node. Values have a row
//! for each example, and so at least two axes.
//!
//! ```
//! use dualfit_onnx::{Graph, Kind};
//!
//! let graph = Graph::new(["X", "y"]);
//! let x = graph.input("X", Kind::Double, 2);
//! let y = (x.matmul(graph.numbers([2, 1], [0.5, -1.0])) + 3.0).exp();
//! graph.output("y", y, Kind::Double, None);
//! let file = graph.finish()?;
//! assert_eq!(file.outputs()[0].to_string(), "\"y\": double [n]");
//! assert!(!file.to_bytes().is_empty());
//! # Ok::<(), dualfit_onnx::Error>(())
//! ```

mod control;
mod file;
mod graph;
mod proto;
mod text;
mod value;

pub use file::{Onnx, Port};
pub use graph::Graph;
pub use value::{Operand, Value};

/// The type of a tensor's entries.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs, reason = "they are ONNX's names and numbers")]
pub enum Kind {
    Int64 = 7,
    String = 8,
    Bool = 9,
    Double = 11,
}

impl std::fmt::Display for Kind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// Why a graph cannot be a file.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error("its numbers would take {} MiB, and an ONNX file holds less than 2048", .0 >> 20)]
    TooLarge(usize),
    #[error("{0:?} would name both an input and an output; rename that column, and fit again")]
    Name(String),
}
