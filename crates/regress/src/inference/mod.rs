//! The statistical reading of a fit: standard errors, tests and intervals.

mod logistic;
mod posterior;
mod squares;
mod table;

pub use logistic::LogisticSummary;
pub use posterior::Posterior;
pub use squares::{Estimate, Interval, Summary, Term};
