use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use rayon::prelude::*;

use crate::journal::Journal;
use crate::sampler::Proposer;
use crate::{Error, Outcome, Point, Proposal, Search, Space, Trial};

/// With 60 random trials, one lies in the best twentieth of the space 19 times in 20.
const DEFAULT_TRIALS: usize = 60;
/// The most proposals handed out at once, so that a budget in time alone takes little memory.
const ROUND: usize = 4096;

/// A search under way.
///
/// Trial k depends on the seed and on a fixed set of earlier trials, never on the order in which
/// they finished. So the thread count, and being killed and resumed, do not change the result.
///
/// ```
/// use dualfit_hpo::{Range, Sampler, Search, Space};
///
/// let space = Space::new().with("x", Range::integer(-3, 3));
/// let mut study = Search::new(space, Sampler::Grid).start()?;
/// while let proposals @ [_, ..] = &study.ask()[..] {
///     for proposal in proposals {
///         study.tell([(proposal.number, (proposal.point.real("x")? - 2.0).abs())])?;
///     }
/// }
/// assert_eq!(study.best().unwrap().point.integer("x")?, 2);
/// # Ok::<(), dualfit_hpo::Error>(())
/// ```
#[derive(Debug)]
pub struct Study {
    search: Search,
    proposer: Proposer,
    finished: BTreeMap<usize, Trial>,
    pending: BTreeMap<usize, Point>,
    journal: Option<Journal>,
    started: Instant,
}

impl Study {
    pub(crate) fn new(search: Search) -> Result<Self, Error> {
        let proposer = Proposer::new(&search)?;
        let opened = search.journal.as_ref().map(|(path, name)| Journal::open(path, name, &search));
        let (journal, finished) = opened.transpose()?.unzip();
        let (finished, pending) = (finished.unwrap_or_default(), BTreeMap::new());
        Ok(Self { search, proposer, finished, pending, journal, started: Instant::now() })
    }

    /// The points that can be evaluated now, in any order or all at once. It is empty when the
    /// search is over, or when the next point depends on outcomes that have not been told.
    pub fn ask(&mut self) -> Vec<Proposal> {
        let mut proposals = Vec::new();
        while self.proposer.count() < self.budget() && proposals.len() < ROUND {
            let number = self.proposer.count();
            if let Some(trial) = self.finished.get(&number) {
                self.proposer.note(trial.point.clone());
                continue;
            }
            let horizon = self.proposer.horizon(&self.search);
            if self.is_out_of_time() || self.pending.range(..horizon).next().is_some() {
                break;
            }
            let known: Vec<_> = self.finished.range(..horizon).map(|(_, trial)| trial).collect();
            let Some(point) = self.proposer.propose(&self.search, &known) else { break };
            self.proposer.note(point.clone());
            self.pending.insert(number, point.clone());
            proposals.push(Proposal { number, point });
        }
        proposals
    }

    /// Records the outcomes of proposals, given by their numbers.
    pub fn tell(
        &mut self,
        outcomes: impl IntoIterator<Item = (usize, impl Into<Outcome>)>,
    ) -> Result<(), Error> {
        let mut trials = BTreeMap::new();
        for (number, outcome) in outcomes {
            let point = self.pending.get(&number).filter(|_| !trials.contains_key(&number));
            let point = point.ok_or(Error::NotPending(number))?.clone();
            trials.insert(number, Trial { number, point, outcome: outcome.into().checked() });
        }
        if let Some(journal) = &mut self.journal {
            journal.append(trials.values())?;
        }
        for (number, trial) in trials {
            self.pending.remove(&number);
            self.finished.insert(number, trial);
        }
        Ok(())
    }

    /// Asks, evaluates and tells until a budget is spent, on the current rayon pool. It is an
    /// error if there are trials and all of them failed; they are recorded all the same.
    pub fn run<T: Into<Outcome>>(
        &mut self,
        objective: impl Fn(&Point) -> T + Sync,
    ) -> Result<(), Error> {
        while let proposals @ [_, ..] = &self.ask()[..] {
            let shared = Mutex::new(&mut *self);
            let study = || shared.lock().unwrap_or_else(PoisonError::into_inner);
            // A bridge starts the trials in order, so a time limit cuts off the last ones.
            proposals.iter().par_bridge().try_for_each(|Proposal { number, point }| {
                if study().is_out_of_time() {
                    return Ok(());
                }
                let outcome = objective(point);
                study().tell([(*number, outcome)])
            })?;
        }
        match (self.best(), self.trials().next()) {
            (None, Some(Trial { outcome: Outcome::Failure(first), .. })) => {
                Err(Error::AllFailed { trials: self.finished.len(), first: first.clone() })
            }
            _ => Ok(()),
        }
    }

    /// The finished trials, by number.
    pub fn trials(&self) -> impl ExactSizeIterator<Item = &Trial> + Clone {
        self.finished.values()
    }

    /// The first trial with the least loss; `None` until one has succeeded.
    pub fn best(&self) -> Option<&Trial> {
        let scored = self.trials().filter_map(|trial| Some((trial.loss()?, trial)));
        scored.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, trial)| trial)
    }

    /// The space that is searched.
    pub fn space(&self) -> &Space {
        &self.search.space
    }

    /// The most trials that the search will make.
    pub fn budget(&self) -> usize {
        match (self.search.trials, self.proposer.size(&self.search)) {
            (Some(trials), Some(size)) => trials.min(size),
            (trials, size) => trials.or(size).unwrap_or(DEFAULT_TRIALS),
        }
    }

    fn is_out_of_time(&self) -> bool {
        self.search.time_limit.is_some_and(|limit| self.started.elapsed() >= limit)
    }
}
