//! From a file to a matrix that a model can learn from, and from predictions to a score.
//!
//! | To | Use |
//! |---|---|
//! | read a delimited table | [`Table`], or [`TableReader`] for batches |
//! | read Parquet, a workbook or compressed text, each with its cargo feature | [`DataFile`] |
//! | take Arrow's record batches, with the feature `arrow` | `Table::from_arrow` |
//! | turn its columns into features | [`Schema`], then [`Encoder`]; [`Labels`] for classes |
//! | read a LIBSVM file | [`libsvm`] |
//! | scale or project features | [`Scaler`], [`Pca`] |
//! | hold rows out | [`Split`], [`Folds`] |
//! | score predictions | [`metrics`] |
//! | try something out | [`iris`], [`generate`] |
//!
//! Whatever is learnt from data is fitted on the rows that you name, and can be serialised.
//! Nothing is printed: what a user should be told comes back as a [`Note`].
//!
//! ```
//! use dualfit_datasets::{Coding, Encoder, Header, Roles, Schema, Table};
//!
//! let text = "mass;island;species\n3,5;Dream;Adelie\n;Biscoe;Gentoo\n4,5;Dream;Adelie\n";
//! let table = Table::read(text.as_bytes(), "birds.csv", Header::Auto)?;
//! let target = table.column("Species")?;
//! let schema = Schema::infer(&table, &Roles { target: Some(target), ..Roles::default() })?;
//! let encoder = Encoder::fit(&schema, &table, &[0, 1, 2], None, Coding::OneHot)?;
//!
//! let x = encoder.encode(&table)?.x;
//! assert_eq!(encoder.feature_names(), ["mass", "mass:missing", "island=Biscoe", "island=Dream"]);
//! assert_eq!(x.row(1).values(), [4.0, 1.0, 1.0, 0.0]); // the missing mass is the mean
//! assert_eq!(table.labels(target)?.indices, [0, 1, 0]);
//! # Ok::<(), dualfit_datasets::Error>(())
//! ```

#![cfg_attr(not(feature = "parquet"), allow(dead_code, reason = "typed cells come from Parquet"))]

mod counts;
mod encoder;
mod error;
mod file;
mod folds;
pub mod generate;
mod iris;
mod labels;
pub mod libsvm;
pub mod limits;
mod lines;
pub mod metrics;
mod moments;
mod note;
mod pca;
mod scaler;
mod schema;
mod spelling;
mod split;
mod storage;
mod table;
mod text;

#[cfg(feature = "arrow")]
pub use {arrow_array, arrow_schema};

pub use counts::Counts;
pub use dualfit_matrix::{Matrix, MatrixView, Monitor, Targets};
pub use encoder::{Cells, Coding, Content, Dates, Encoded, Encoder, Feature, Recipe, Spellings};
pub use error::{Error, Fault, Place};
pub use file::DataFile;
pub use folds::{Fold, Folds};
pub use iris::iris;
pub use labels::{Labels, is_continuous};
pub use note::{Note, Reason};
pub use pca::Pca;
pub use scaler::{Scaler, Scaling};
pub use schema::{Roles, Schema};
pub use spelling::{closest, did_you_mean};
pub use split::Split;
pub use table::{Clock, Decimal, Header, Notation, ReadOptions, Table, TableReader};
