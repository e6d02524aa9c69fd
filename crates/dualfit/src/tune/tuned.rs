//! Choosing the winner, and what the user should know about it.

use dualfit_hpo::{Outcome, Parameter, Sampler, Study, Trial};
use dualfit_matrix::Stopped;
use dualfit_opt_core::{Control, Status};

use super::design::Designs;
use super::space::Candidates;
use super::sweep::Evaluator;
use super::{Dealing, Metric, Tuning};
use crate::{Dataset, Error, Family, KernelKind, Note, Settings};

/// The result of a search.
#[derive(Debug)]
pub struct Tuned {
    /// The space and every trial.
    pub study: Study,
    /// What was optimised. [`Metric::score`] turns a trial's loss into it.
    pub metric: Metric,
    /// The trial that was chosen.
    pub winner: Trial,
    /// Its settings, to fit to all rows.
    pub settings: Settings,
    /// Why the search ended early, if it did.
    pub stopped: Option<Status>,
    /// Rare classes, failed trials, a best point on the edge of the space.
    pub notes: Vec<Note>,
    /// The numbers of the trials that succeeded, the best first.
    ranking: Vec<usize>,
    pub(super) dealing: Dealing,
}

impl Tuned {
    pub(super) fn new(
        tuning: &Tuning,
        study: Study,
        stopped: Option<Status>,
        candidates: &Candidates,
        evaluator: &Evaluator<'_>,
    ) -> Result<Self, Error> {
        let mut ranked = Vec::new();
        for (trial, loss) in study.trials().filter_map(|trial| Some((trial, trial.loss()?))) {
            ranked.push((loss, complexity(&candidates.settings(&trial.point)?), trial));
        }
        let simpler = |a: &Complexity, b: &Complexity| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1));
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0).then(simpler(&a.1, &b.1)));
        let Some(&(least, _, best)) = ranked.first() else {
            return Err(match (failures(&study), stopped) {
                (Some(failures), _) => Error::Described(failures),
                (_, Some(Status::TimeLimit)) => Error::NoTrial(Stopped::TimeLimit),
                _ => Error::NoTrial(Stopped::Cancelled),
            });
        };
        let error = best.score().and_then(|score| score.standard_error);
        let bar = least + error.filter(|_| tuning.one_standard_error).unwrap_or(0.0);
        let simplest =
            ranked.iter().take_while(|(loss, ..)| *loss <= bar).min_by(|a, b| simpler(&a.1, &b.1));
        // The best of many trials owes some of its lead to luck, and `auto` had a single one.
        let is_default = tuning.named_models().is_empty() && !tuning.one_standard_error;
        let is_near = |loss: f64, trial: &Trial| {
            let own = trial.score().and_then(|score| score.standard_error);
            loss - least <= own.unwrap_or(0.0).max(error.unwrap_or(0.0))
        };
        let incumbent = ranked
            .iter()
            .find(|(loss, size, trial)| is_default && size.0[0] == BLEND && is_near(*loss, trial));
        let winner = incumbent.or(simplest).map_or(best, |found| found.2).clone();

        let mut warnings = Vec::from_iter(failures(&study));
        let (done, budget) = (study.trials().len(), study.budget());
        if let Some(status) = stopped {
            warnings
                .push(format!("the search stopped with {status} after {done} of {budget} trials"));
        } else if tuning.sampler() == Sampler::Grid && done < study.space().grid()?.len() {
            warnings.push(format!("only the first {done} points of the grid were tried"));
        } else if incumbent.is_none() {
            warnings.extend(edges(&study, best));
        }
        Ok(Self {
            metric: evaluator.metric,
            settings: candidates.settings(&winner.point)?,
            notes: evaluator
                .plan
                .notes
                .iter()
                .cloned()
                .chain(warnings.into_iter().map(Note::warning))
                .collect(),
            ranking: ranked.iter().map(|(.., trial)| trial.number).collect(),
            dealing: evaluator.plan.dealing,
            winner,
            stopped,
            study,
        })
    }

    /// The winner's validation score. It was chosen for that score, which flatters it a little.
    pub fn score(&self) -> f64 {
        self.winner.loss().map_or(f64::NAN, |loss| self.metric.score(loss))
    }

    /// The trials that succeeded, the best first. Of two that tie, the simpler comes first.
    pub fn leaderboard(&self) -> impl ExactSizeIterator<Item = &Trial> {
        let trials: Vec<&Trial> = self.study.trials().collect();
        self.ranking
            .iter()
            .map(move |&number| trials[trials.partition_point(|t| t.number < number)])
    }
}

impl Tuning {
    /// Fits the winner to all the rows that the search saw, and scores it on those that it never
    /// did. It is `None` if there is no test set, or if `control`, which must have the search's
    /// seed, stops the fit.
    pub fn test(
        &self,
        tuned: &Tuned,
        dataset: &Dataset,
        control: &Control,
    ) -> Result<Option<f64>, Error> {
        if self.validation.test == 0.0 {
            return Ok(None);
        }
        let (plan, control) =
            (&self.plan(dataset, control.seed, tuned.dealing)?.for_test(), &control.start()?);
        let parameters = &self.parameters(tuned.metric, dataset)?;
        let (metric, positive) = (tuned.metric, self.settings.positive_for(dataset.response())?);
        let evaluator =
            Evaluator { dataset, plan, metric, parameters, positive, slopes: false, control };
        let designs = Designs::new(&evaluator, &tuned.settings);
        let outcomes = evaluator.outcomes(&designs, &[], std::slice::from_ref(&tuned.settings));
        match outcomes.as_deref() {
            Ok([Outcome::Score(score)]) => Ok(Some(tuned.metric.score(score.loss))),
            Ok([Outcome::Failure(why)]) => Err(Error::Described(format!("on the test set: {why}"))),
            _ => Ok(None),
        }
    }
}

/// The kind of model and the sizes that set its freedom, and then how weakly it is penalised.
type Complexity = ([usize; 4], f64);

/// The kind of `auto`.
const BLEND: usize = usize::MAX;

/// Linear models are simpler than kernel models, those than networks, and all than a blend. Then come fewer
/// features, and last a stronger penalty or a wider kernel.
fn complexity(settings: &Settings) -> Complexity {
    let Settings { c, alpha, gamma, nu, epsilon, shrinkage, .. } = *settings;
    let curved = settings.uses("kernel") && settings.kernel_kind() != KernelKind::Linear;
    let kind = match settings.model {
        Some(Family::Auto) => BLEND,
        Some(Family::Mlp) => 2 + settings.hidden.iter().flatten().sum::<usize>(),
        model => usize::from(curved || model == Some(Family::Qda)),
    };
    let mapped = settings.features.map_or(1, |crate::FeatureMap::Poly(degree)| degree as usize);
    let sizes =
        [kind, mapped, settings.degree.unwrap_or(0) as usize, settings.pca.unwrap_or(usize::MAX)];
    let product = |options: &[Option<f64>]| options.iter().flatten().product::<f64>();
    (sizes, product(&[c, gamma]) / product(&[alpha, nu, epsilon, shrinkage]))
}

fn failures(study: &Study) -> Option<String> {
    let mut failed = study.trials().filter_map(|trial| match &trial.outcome {
        Outcome::Failure(why) => Some((&trial.point, why)),
        Outcome::Score(_) => None,
    });
    let ((point, why), all) = (failed.next()?, study.trials().len());
    let place = if point.iter().next().is_some() {
        format!(", the first at {point:.4}")
    } else {
        String::new()
    };
    Some(format!("{} of {all} trials failed{place}: {why}", 1 + failed.count()))
}

/// A warning for each edge that every best trial lies on, unless nothing can lie beyond it.
fn edges(study: &Study, best: &Trial) -> Vec<String> {
    let space = study.space();
    let ties: Vec<&Trial> = study.trials().filter(|trial| trial.loss() == best.loss()).collect();
    let warning = |edge: &Parameter| {
        let (name, (low, high)) = (edge.name.as_str(), edge.domain.bounds()?);
        let value = best.point.real(name).ok()?;
        let log = low > 0.0 && edge.domain.continuous().is_none_or(|range| range.log);
        let middle = if log { (low * high).sqrt() } else { low.midpoint(high) };
        let (side, bound) = if value < middle { ("lower", low) } else { ("upper", high) };
        let natural = match name {
            "l1-ratio" | "shrinkage" | "nu" => bound == 0.0 || bound == 1.0,
            "power" => bound == 1.0 || bound == 2.0,
            "degree" | "pca" | "hidden" => bound == 1.0,
            _ => bound == 0.0 && name != "coef0",
        };
        let agreed = ties.iter().all(|tie| space.edges(&tie.point).any(|other| other == edge));
        (agreed && !natural && best.loss() != Some(0.0)).then(|| {
            let (low, high) = (crate::significant(low), crate::significant(high));
            format!(
                "the best {name} is at the {side} edge of its range, {low} to {high}; \
                 a wider --param {name}=... may do better"
            )
        })
    };
    space.edges(&best.point).filter_map(warning).collect()
}
