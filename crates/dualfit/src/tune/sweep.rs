//! Trials that are evaluated together, because they differ only in the weight of the penalty.

use std::collections::HashMap;

use dualfit_hpo::{Outcome, Proposal, Score, Study};
use dualfit_opt_core::{Control, Status};
use dualfit_svm::Grid;
use rayon::prelude::*;

use super::design::{DesignKey, Designs};
use super::forecast::{Forecast, is_convex};
use super::space::Candidates;
use super::validation::Plan;
use super::{Halt, Metric, slope};
use crate::{Dataset, Error, Family, Settings};

/// A sweep's results are held at once and lost if it is stopped, so its length is bounded: by
/// more for linear models, whose fits are small and quick.
const LINEAR_SWEEP: usize = 128;
const KERNEL_SWEEP: usize = 16;

/// Trials that differ only in C or α, from the strongest penalty to the weakest.
pub(super) struct Sweep {
    pub proposals: Vec<Proposal>,
    pub settings: Vec<Settings>,
}

impl Sweep {
    /// Groups proposals into sweeps, with those that share their preprocessing side by side.
    /// `done` is the number of trials that have finished, and `timed` whether time is limited.
    pub fn gather(
        proposals: Vec<Proposal>,
        done: usize,
        timed: bool,
        candidates: &Candidates,
    ) -> Result<Vec<Self>, Error> {
        let (mut groups, mut places) = (Vec::<Vec<(Proposal, Settings)>>::new(), HashMap::new());
        for proposal in proposals {
            let settings = candidates.settings(&proposal.point)?;
            let rest = Settings { c: None, alpha: None, ..settings.clone() };
            let place = *places.entry(format!("{rest:?}")).or_insert(groups.len());
            groups.resize_with(groups.len().max(place + 1), Vec::new);
            groups[place].push((proposal, settings));
        }
        let mut runs: Vec<(DesignKey, Vec<Self>)> = Vec::new();
        let alone = groups.len() == 1;
        for mut group in groups {
            let freedom = |settings: &Settings| settings.c() / settings.alpha();
            group.sort_by(|a, b| freedom(&a.1).total_cmp(&freedom(&b.1)));
            let (first, key) = (&group[0].1, DesignKey::of(&group[0].1, false));
            let longest = if first.uses("kernel") { KERNEL_SWEEP } else { LINEAR_SWEEP };
            let longest = if is_convex(first) { longest } else { 1 };
            // A search that is a single sweep would have nothing to show if it were stopped, so it
            // goes in pieces that double. Ridge has all its fits as soon as it has one, and a lasso
            // path takes up to three times as long in pieces.
            let doubling = alone
                && match first.model {
                    Some(Family::Ridge) => false,
                    Some(Family::Lasso | Family::ElasticNet) => timed,
                    _ => true,
                };
            let (mut rest, mut sweeps) = (&group[..], Vec::new());
            while !rest.is_empty() {
                let before = done + group.len() - rest.len();
                let length = if doubling { longest.min(before + 1) } else { longest };
                let (trials, later) = rest.split_at(length.min(rest.len()));
                let (proposals, settings) = trials.iter().cloned().unzip();
                sweeps.push(Self { proposals, settings });
                rest = later;
            }
            match runs.iter_mut().find(|(other, _)| *other == key) {
                Some((_, run)) => run.extend(sweeps),
                None => runs.push((key, sweeps)),
            }
        }
        Ok(runs.into_iter().flat_map(|(_, run)| run).collect())
    }

    pub fn tell(self, outcomes: Vec<Outcome>, study: &mut Study) -> Result<(), Error> {
        let numbered = self.proposals.iter().zip(outcomes).map(|(proposal, mut outcome)| {
            slope::rescale(&mut outcome, &proposal.point, study.space());
            (proposal.number, outcome)
        });
        Ok(study.tell(numbered.collect::<Vec<_>>())?)
    }
}

/// The objective of a search.
#[derive(Clone, Copy)]
pub(super) struct Evaluator<'a> {
    pub dataset: &'a Dataset,
    pub plan: &'a Plan,
    pub metric: Metric,
    /// The metric's power, quantile or δ, for each target.
    pub parameters: &'a [f64],
    /// The class whose F1 or average precision counts, unless it is their mean.
    pub positive: Option<usize>,
    /// Whether hypergradients are wanted.
    pub slopes: bool,
    pub control: &'a Control,
}

impl Evaluator<'_> {
    /// The outcome of each trial of a sweep, or the reason why the search must stop.
    pub fn outcomes(
        &self,
        designs: &Designs<'_>,
        grids: &[Grid<'_>],
        trials: &[Settings],
    ) -> Result<Vec<Outcome>, Status> {
        match self.folds(designs, grids, trials) {
            Ok(all) => Ok(all.par_iter().map(|folds| self.score(folds).into()).collect()),
            Err(Halt::Stopped(status)) => Err(status),
            Err(Halt::Failed(why)) if trials.len() == 1 => Ok(vec![Outcome::Failure(why)]),
            // One bad value must not take the others with it.
            Err(Halt::Failed(_)) => {
                let (some, others) = trials.split_at(trials.len() / 2);
                Ok([self.outcomes(designs, grids, some)?, self.outcomes(designs, grids, others)?]
                    .concat())
            }
        }
    }

    /// For each trial, the forecast of each fold.
    fn folds(
        &self,
        designs: &Designs<'_>,
        grids: &[Grid<'_>],
        trials: &[Settings],
    ) -> Result<Vec<Vec<Forecast>>, Halt> {
        if self.is_closed_form(&trials[0]) {
            return self.closed_form(trials);
        }
        let mut all: Vec<Vec<Forecast>> = trials.iter().map(|_| Vec::new()).collect();
        for part in designs
            .map(grids, |design, grid, control| self.forecasts(design, grid, trials, control))?
        {
            all.iter_mut().zip(part).for_each(|(folds, more)| folds.extend(more));
        }
        Ok(all)
    }

    fn score(&self, folds: &[Forecast]) -> Result<Score, Error> {
        let response = self.dataset.response();
        Ok(Score {
            slope: slope::mean(folds, response),
            ..self.metric.judge(self.parameters, self.positive, response, folds)?
        })
    }
}
