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
//! | [`auto`] | the default model: a blend that finds its own hyperparameters |
//! | [`svm`] | support vector machines |
//! | [`regress`] | least squares, ridge, lasso, basis pursuit; logistic, Poisson, Huber and quantile regression |
//! | [`linear`] | the solvers and the certificate of every linear model, for a loss or penalty of your own |
//! | [`bayes`], [`neural`] | Gaussian discriminants; the perceptron and small networks |
//! | [`hpo`] | hyperparameter search over any objective |
//! | [`datasets`] | readers, preprocessing, splits and metrics |
//! | [`opt_core`], [`kernels`], [`matrix`] | certificates and solvers; kernels; matrices |
//!
//! Their supervised models are each an [`Estimator`], so code over them is written once:
//!
//! ```
//! use dualfit::datasets::{Folds, iris, metrics};
//! use dualfit::{Estimator, Matrix, Predict, bayes, neural, regress, svm};
//!
//! type Error = Box<dyn std::error::Error>;
//!
//! /// Predicts each row by a model that was fitted to the other folds.
//! fn cross_predict<T: Clone>(of: &impl Estimator<T>, x: &Matrix, y: &[T]) -> Result<Vec<T>, Error> {
//!     let (folds, mut predicted) = (Folds::shuffled(y.len(), 5, 0)?, y.to_vec());
//!     for fold in (0..folds.len()).map(|k| folds.get(k)) {
//!         let known = Vec::from_iter(fold.train.iter().map(|&i| y[i].clone()));
//!         let model = of.fit(x.select_rows(&fold.train).view(), (&known).into())?.model;
//!         let answers = model.predict(x.select_rows(&fold.test).view())?;
//!         fold.test.iter().zip(answers).for_each(|(&i, answer)| predicted[i] = answer);
//!     }
//!     Ok(predicted)
//! }
//!
//! let (x, species) = iris();
//! let y = &species.indices;
//! let lda = bayes::Discriminant::new(bayes::Covariance::Shared);
//! assert!(metrics::accuracy(y, &cross_predict(&lda, &x, y)?)? > 0.95);
//! assert!(metrics::accuracy(y, &cross_predict(&regress::Logistic::new(), &x, y)?)? > 0.9);
//! assert!(metrics::accuracy(y, &cross_predict(&svm::LinearSvc::new(), &x, y)?)? > 0.9);
//! let network = neural::Mlp::new(&[4]).classifier();
//! assert!(metrics::accuracy(y, &cross_predict(&network, &x, y)?)? > 0.9);
//! # Ok::<(), Error>(())
//! ```

mod data;
mod error;
pub mod export;
mod held_out;
mod jackknife;
#[cfg(any(test, doctest))]
mod manual;
mod model;
mod output;
mod path;
mod pipeline;
mod preprocessing;
mod review;
mod settings;
mod text;
pub mod tune;

pub use data::{Columns, Dataset, Format, Response, Source, Target};
pub use dualfit_auto as auto;
pub use dualfit_bayes as bayes;
pub use dualfit_datasets as datasets;
pub use dualfit_hpo as hpo;
pub use dualfit_kernels as kernels;
pub use dualfit_linear as linear;
pub use dualfit_matrix as matrix;
pub use dualfit_matrix::{Matrix, MatrixView, Targets};
pub use dualfit_neural as neural;
pub use dualfit_opt_core as opt_core;
pub use dualfit_opt_core::{Certificate, Control, Estimator, Fit, Kkt, Predict, Progress, Status};
pub use dualfit_regress as regress;
pub use dualfit_svm as svm;
pub use error::Error;
pub use held_out::{HeldOut, HeldOutFold, HeldOutScore, Skill};
pub use model::{Model, Plane, Predicted};
pub use output::{Access, NamedWriter, replaces_file, write_atomic};
pub use path::{PathPoint, RegularisationPath};
pub use pipeline::{
    ClassScores, Cut, Evaluation, FittedTarget, LossScores, Outputs, Pipeline, Predictions, Scores,
    Statistics, TargetScores, TermInterval, Training, Verification,
};
pub use preprocessing::{Prepared, Preprocessing};
pub use review::{
    Direction, Effect, EffectPoint, Importance, Influence, Miss, Provenance, Reading, Review,
};
pub use settings::{
    Bound, ClassWeight, Costs, Family, FeatureMap, KernelKind, LossKind, OptionInfo, PenaltyKind,
    Scale, Settings, Task, Threshold,
};
pub use text::{Note, significant};
