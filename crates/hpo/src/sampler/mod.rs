//! The choice of the next point.

mod bayes;
mod gaussian_process;
mod gradient;
mod random;

use std::collections::HashSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Error, Point, Search, Trial};

/// How a search chooses its points. None chooses a point twice.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sampler {
    /// Every combination of the parameters' values.
    Grid,
    /// Independent draws from each parameter's distribution.
    Random,
    /// A few points spread over the space, and then those where a Gaussian process fitted to the
    /// losses expects the greatest improvement.
    Bayes,
    /// Quasi-Newton descents on the continuous parameters, for each setting of the others. The
    /// objective supplies a [`Slope`](crate::Slope). It ends early when every descent has.
    Gradient,
}

impl fmt::Display for Sampler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The points chosen so far. A sampler has no other state, so a journal restores all of it.
#[derive(Debug)]
pub(crate) struct Proposer {
    /// A grid's points, or a gradient search's branches.
    planned: Vec<Point>,
    chosen: Vec<Point>,
    keys: HashSet<String>,
}

impl Proposer {
    pub fn new(search: &Search) -> Result<Self, Error> {
        let planned = match search.sampler {
            Sampler::Grid => search.space.grid()?,
            Sampler::Gradient => gradient::branches(&search.space)?,
            Sampler::Random | Sampler::Bayes => Vec::new(),
        };
        Ok(Self { planned, chosen: Vec::new(), keys: HashSet::new() })
    }

    /// The number of points that there are to choose, if it is known.
    pub fn size(&self, search: &Search) -> Option<usize> {
        (search.sampler == Sampler::Grid).then_some(self.planned.len())
    }

    /// The number of points chosen, which is the number of the next trial.
    pub fn count(&self) -> usize {
        self.chosen.len()
    }

    /// Takes a point as chosen.
    pub fn note(&mut self, point: Point) {
        self.keys.insert(point.key());
        self.chosen.push(point);
    }

    /// The number of leading trials on whose outcomes the next point depends.
    pub fn horizon(&self, search: &Search) -> usize {
        match search.sampler {
            Sampler::Grid | Sampler::Random => 0,
            Sampler::Bayes => bayes::horizon(search, self.count()),
            Sampler::Gradient => self.count(),
        }
    }

    /// The next point, given the trials within the horizon; `None` if there is none left.
    pub fn propose(&self, search: &Search, known: &[&Trial]) -> Option<Point> {
        match search.sampler {
            Sampler::Grid => self.planned.get(self.count()).cloned(),
            Sampler::Random => random::propose(search, self),
            Sampler::Bayes => {
                bayes::propose(search, self, known).or_else(|| random::propose(search, self))
            }
            Sampler::Gradient => gradient::propose(search, &self.planned, known),
        }
    }

    fn is_new(&self, point: &Point) -> bool {
        !self.keys.contains(&point.key())
    }
}
