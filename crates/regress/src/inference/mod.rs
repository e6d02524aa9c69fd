//! The statistical reading of a fit: standard errors, tests and intervals.

/// For an `impl` block: the public forms of a model's `summarise`, or the methods on a summary's terms.
macro_rules! summaries {
    (terms) => {
        /// Names the features, in order.
        pub fn named(mut self, names: &[impl AsRef<str>]) -> Self {
            self.method.name(&mut self.terms, names);
            self
        }

        /// For each of the terms, the interval that covers its true value with probability `level`.
        pub fn confidence_intervals(&self, level: f64) -> Result<Vec<Option<Interval>>, Error> {
            self.method.intervals(&self.terms, level)
        }
    };
    ($targets:ty => $summary:ty $(, $label:ident)?) => {
        /// The summary with classical errors, given the training data.
        pub fn summary<'y>(&self, x: MatrixView<'_>, y: impl Into<$targets>) -> Result<$summary, Error>
        $(where $label: 'y)? {
            self.summary_with(x, y, &Control::default())
        }

        /// The same, within the limits on time and memory of a [`Control`].
        pub fn summary_with<'y>(
            &self, x: MatrixView<'_>, y: impl Into<$targets>, control: &Control,
        ) -> Result<$summary, Error> $(where $label: 'y)? {
            self.summary_using(x, y, Errors::Classical, control)
        }

        /// The summary of a model with no penalty, with any kind of errors.
        pub fn summary_using<'y>(
            &self, x: MatrixView<'_>, y: impl Into<$targets>, errors: Errors<'_>, control: &Control,
        ) -> Result<$summary, Error> $(where $label: 'y)? {
            self.summarise(x, y.into(), (errors, &control.start()?))
        }
    };
}

mod glm;
mod logistic;
mod posterior;
mod predictive;
mod squares;
mod table;
mod terms;

pub use glm::GlmSummary;
pub use logistic::LogisticSummary;
pub use posterior::Posterior;
pub use predictive::Predictive;
pub use squares::Summary;
pub use terms::{Estimate, Interval, Method, Term};
