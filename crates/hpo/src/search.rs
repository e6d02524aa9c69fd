use std::path::PathBuf;
use std::time::Duration;

use crate::{Error, Sampler, Space, Study};

/// The settings of a search.
#[derive(Debug, Clone)]
pub struct Search {
    pub(crate) space: Space,
    pub(crate) sampler: Sampler,
    pub(crate) seed: u64,
    pub(crate) batch: usize,
    pub(crate) trials: Option<usize>,
    pub(crate) time_limit: Option<Duration>,
    pub(crate) journal: Option<(PathBuf, String)>,
}

impl Search {
    /// A search of a space.
    pub fn new(space: Space, sampler: Sampler) -> Self {
        Self { space, sampler, seed: 0, batch: 1, trials: None, time_limit: None, journal: None }
    }

    /// Seeds every random choice. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets the most trials to make, counting those in the journal. The default is the whole of a
    /// grid, and otherwise 60.
    pub fn trials(self, trials: usize) -> Self {
        Self { trials: Some(trials), ..self }
    }

    /// Sets the time after which no trial starts.
    pub fn time_limit(self, limit: Duration) -> Self {
        Self { time_limit: Some(limit), ..self }
    }

    /// Sets how many points the Gaussian process proposes at once, to be evaluated in parallel.
    /// The default of 1 learns the most from each trial.
    pub fn batch(self, batch: usize) -> Self {
        Self { batch, ..self }
    }

    /// Records each trial in a file, and takes over those that it already holds. `objective`
    /// identifies what is minimised, such as a hash of the data: a journal with another is refused.
    pub fn journal(self, path: impl Into<PathBuf>, objective: impl Into<String>) -> Self {
        Self { journal: Some((path.into(), objective.into())), ..self }
    }

    /// Checks the settings, opens the journal and starts the clock.
    pub fn start(self) -> Result<Study, Error> {
        self.space.check()?;
        match (self.trials, self.batch) {
            (Some(0), _) => Err(Error::Zero("the number of trials")),
            (_, 0) => Err(Error::Zero("the batch size")),
            _ => Study::new(self),
        }
    }
}
