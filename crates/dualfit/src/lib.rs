//! Supervised learning as convex optimisation: from a data file to a certified, saved model.
//!
//! A [`Dataset`] holds rows as a file gave them, and [`Settings`] say what to fit. The result is a
//! [`Pipeline`]: the schema, the preprocessing, the model and its certificate, which is saved as
//! one file and applied to new rows.
//!
//! ```
//! use dualfit::datasets::{Header, Table};
//! use dualfit::{Columns, Control, Dataset, Family, Outputs, Pipeline, Predicted, Settings};
//!
//! let csv = "area,town,price\n50,Bergen,3.1\n80,Bergen,4.6\n60,Oslo,5.1\n90,Oslo,6.6\n";
//! let table = Table::read(csv.as_bytes(), "flats.csv", Header::Auto)?;
//! let settings = Settings::new(Family::Ols);
//! // For a file: Dataset::read(&Source::new("flats.csv"), &columns, &settings)
//! let flats = Dataset::from_table(table, &Columns::target("price"), &settings)?;
//!
//! let pipeline = Pipeline::fit(&flats, &settings, &Control::default())?;
//! assert!(pipeline.status().converged());
//! assert!(pipeline.verify(&flats)?.passed());
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("flats.json");
//! pipeline.save(&path)?;
//!
//! let new = Table::read_every_row("town,area\nOslo,70\n".as_bytes(), "new.csv", Header::Auto)?;
//! let results = Pipeline::load(&path)?.predict_table(&new, Outputs::default())?;
//! assert!(matches!(results.predicted, Predicted::Values(price) if (price[0] - 5.6).abs() < 1e-9));
//! # Ok::<(), dualfit::Error>(())
//! ```
//!
//! For a model on a matrix, with nothing around it, use the crates below this one. Each is
//! re-exported here, and can be depended on alone.
//!
//! | Crate | Holds |
//! |---|---|
//! | [`svm`] | support vector machines |
//! | [`regress`] | least squares, ridge, lasso, basis pursuit, logistic regression |
//! | [`bayes`], [`neural`] | Gaussian discriminants; the perceptron and small networks |
//! | [`hpo`] | hyperparameter search over any objective |
//! | [`datasets`] | readers, preprocessing, splits and metrics |
//! | [`opt_core`], [`kernels`], [`matrix`] | certificates and solvers; kernels; matrices |

mod data;
mod error;
mod model;
mod output;
mod path;
mod pipeline;
mod preprocessing;
mod settings;
mod text;
pub mod tune;

pub use data::{Columns, Dataset, Format, Response, Source, Target};
pub use dualfit_bayes as bayes;
pub use dualfit_datasets as datasets;
pub use dualfit_hpo as hpo;
pub use dualfit_kernels as kernels;
pub use dualfit_matrix as matrix;
pub use dualfit_matrix::{Matrix, MatrixView, Targets};
pub use dualfit_neural as neural;
pub use dualfit_opt_core as opt_core;
pub use dualfit_opt_core::{Certificate, Control, Fit, Kkt, Progress, Status};
pub use dualfit_regress as regress;
pub use dualfit_svm as svm;
pub use error::Error;
pub use model::{Model, Plane, Predicted};
pub use output::{Access, NamedWriter, replaces_file, write_atomic};
pub use path::{PathPoint, RegularisationPath};
pub use pipeline::{
    ClassScores, Evaluation, FittedTarget, Outputs, Pipeline, Predictions, Scores, Statistics,
    TargetScores, Training, Verification,
};
pub use preprocessing::{Prepared, Preprocessing};
pub use settings::{
    ClassWeight, Family, FeatureMap, KernelKind, LossKind, PenaltyKind, Scale, Settings, Task,
};
pub use text::{Note, significant};
