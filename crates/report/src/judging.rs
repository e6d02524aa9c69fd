//! Holding rows out after a fit.

use dualfit::{Status, Task};

use crate::page::reason;
use crate::{Fitted, Front, Result};

/// What rows are to be held out for. A model that was not named is scored in any case.
#[derive(Debug, Clone, Copy, Default)]
pub struct Judging {
    /// A score, and prediction intervals at any size.
    pub validate: bool,
    /// A [page](crate::page::fit), which otherwise shows training rows.
    pub report: bool,
    /// Prediction intervals, if they are quick to make.
    pub intervals: bool,
}

impl Fitted {
    /// Holds rows out, unless that has been done. A failure must not cost the user the model, so
    /// it is a warning.
    pub fn judge(&mut self, wanted: Judging, front: &impl Front) {
        let is_whole = self.search.as_ref().is_none_or(|search| search.tuned.stopped.is_none());
        if wanted.validate {
            if let Err(error) = self.validate() {
                front.warn(&match error.stopped() {
                    Some(why) => format!("--validate stopped with {}", Status::from(why)),
                    None => format!("--validate gave no score: {error}"),
                });
            }
            return;
        }
        let is_able =
            self.pipeline.task() != Task::Novelty && !self.pipeline.status().is_interrupted();
        if wanted.report
            && is_whole
            && is_able
            && let Err(error) = self.validate()
        {
            front.warn(&format!("the report shows training rows: {}", reason(&error)));
        }
        if wanted.intervals && is_whole {
            // If this fails, asking for an interval names --validate, which then says why.
            let _ = self.prepare_intervals();
        }
    }

    fn validate(&mut self) -> Result<()> {
        let Self { pipeline, dataset, control, search, .. } = self;
        match search {
            Some(own) => own.tuning.validate(&own.tuned, pipeline, dataset, control),
            None => pipeline.validate(dataset, control),
        }
    }

    fn prepare_intervals(&mut self) -> Result<()> {
        let Self { pipeline, dataset, control, search, .. } = self;
        match search {
            Some(own) => own.tuning.prepare_intervals(&own.tuned, pipeline, dataset, control),
            None => pipeline.prepare_intervals(dataset, control),
        }
    }
}
