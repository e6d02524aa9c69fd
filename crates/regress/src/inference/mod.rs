//! The statistical reading of a fit: standard errors, tests and intervals.

/// The shorter forms of a model's `summary_using`, for an `impl` block.
macro_rules! summaries {
    ($targets:ty => $summary:ty $(, $label:ident)?) => {
        /// The summary with classical errors, given the training data.
        pub fn summary<'y>(&self, x: MatrixView<'_>, y: impl Into<$targets>) -> Result<$summary, Error>
        $(where $label: 'y)? {
            self.summary_with(x, y, &Control::default())
        }

        /// The same, within the limits on time and memory of a [`Control`].
        pub fn summary_with<'y>(
            &self,
            x: MatrixView<'_>,
            y: impl Into<$targets>,
            control: &Control,
        ) -> Result<$summary, Error> $(where $label: 'y)? {
            self.summary_using(x, y, Errors::Classical, control)
        }
    };
}

mod glm;
mod logistic;
mod posterior;
mod squares;
mod table;
mod terms;

pub use glm::GlmSummary;
pub use logistic::LogisticSummary;
pub use posterior::Posterior;
pub use squares::Summary;
pub use terms::{Estimate, Interval, Method, Term};
