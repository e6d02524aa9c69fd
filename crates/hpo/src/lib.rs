//! Hyperparameter search over any objective: seeded, parallel and resumable.
//!
//! A [`Space`] names the parameters, a [`Search`] says how to go through it, and a [`Study`] holds
//! the trials. The loss is minimised. An objective that fails or returns NaN is recorded and
//! never wins.
//!
//! ```
//! use dualfit_hpo::{Error, Point, Range, Sampler, Search, Space};
//!
//! fn loss(point: &Point) -> Result<f64, Error> {
//!     Ok((point.real("c")?.log10() - 1.0).powi(2) + (point.real("depth")? - 3.0).abs())
//! }
//!
//! let space = Space::new().with("c", Range::log(1e-3, 1e3)).with("depth", Range::integer(1, 5));
//! let mut study = Search::new(space, Sampler::Grid).start()?;
//! study.run(loss)?;
//! assert_eq!(study.best().unwrap().point.to_string(), "c=10 depth=3");
//! # Ok::<(), Error>(())
//! ```
//!
//! To evaluate the points yourself, or elsewhere, use [`Study::ask`] and [`Study::tell`].
//! [`Search::journal`] lets a search that was killed carry on without repeating a trial.

mod domain;
mod error;
mod forms;
mod journal;
mod point;
mod sampler;
mod search;
mod space;
mod study;
mod trial;

pub use domain::{Domain, GRID_LIMIT, Range};
pub use error::Error;
pub use journal::Record;
pub use point::{Point, Value};
pub use sampler::Sampler;
pub use search::Search;
pub use space::{Parameter, Space};
pub use study::Study;
pub use trial::{Outcome, Proposal, Score, Slope, Trial};
