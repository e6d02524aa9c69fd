//! The data that every dualfit solver reads, and the linear algebra that they share.
//!
//! A [`Matrix`] or [`MatrixView`] is checked once, when it is made: its shape fits, its values are
//! finite and its sparse indices are sorted. Parallel work is cut by shape alone, so every result
//! has the same bits at any thread count.
//!
//! ```
//! use dualfit_matrix::{Matrix, MatrixView};
//!
//! let x = Matrix::from_rows(&[[1.0, 2.0], [3.0, 4.0]])?;
//! assert_eq!(x.view().mul_vec(&[1.0, 1.0]), [3.0, 7.0]);
//!
//! let borrowed = MatrixView::column_major(2, 2, &[1.0, 3.0, 2.0, 4.0])?;
//! assert_eq!(borrowed.to_matrix(), x);
//! # Ok::<(), dualfit_matrix::Error>(())
//! ```
//!
//! Constructors return an [`Error`] for bad data. The arithmetic in [`vector`], [`dense`] and
//! [`factor`] is for solvers, which have checked their shapes: like slice indexing, it panics on
//! a mismatch.

pub mod compensated;
pub mod dense;
pub mod elementary;
mod error;
pub mod factor;
mod fold;
mod forms;
mod gram;
mod memory;
mod monitor;
mod outer;
mod packed;
mod products;
mod row;
mod row_matrix;
pub mod simd;
mod spectral;
mod stored_columns;
mod targets;
mod tridiagonal;
pub mod vector;
mod view;

pub use error::Error;
pub use faer::{Mat, MatMut, MatRef};
pub use memory::zeroed;
pub use monitor::{Gauge, Meter, Monitor, Stopped};
pub use outer::Outer;
pub use packed::Packed;
pub use products::{sum_parts, sum_parts_into};
pub use row::Row;
pub use row_matrix::{Matrix, RowMatrix};
pub use stored_columns::StoredColumns;
pub use targets::{Classes, Label, Targets};
pub use view::{Compressed, MatrixView, Storage};
