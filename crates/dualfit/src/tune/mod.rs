//! Choosing a model and its hyperparameters: the least validation loss, subject to each model
//! being optimal on its training rows.
//!
//! ```
//! use dualfit::tune::Tuning;
//! use dualfit::{Control, Dataset, Family, Target, datasets};
//!
//! let (x, species) = datasets::iris();
//! let iris = Dataset::from_matrix(x, Target::Classes(species))?;
//! let params = vec!["c=0.1..100:log:4".parse()?, "gamma=0.01,0.1,1".parse()?];
//! let tuning = Tuning { models: vec![Family::Svc], params, ..Tuning::default() };
//!
//! let tuned = tuning.search(&iris, &Control::default(), |_| ())?;
//! assert_eq!(tuned.study.trials().len(), 12);
//! assert!(tuned.score() > 0.95);
//! let pipeline = tuning.fit(&tuned, &iris, &Control::default())?;
//! # Ok::<(), dualfit::Error>(())
//! ```

mod chronology;
mod defaults;
mod design;
mod forecast;
mod journal;
mod metric;
mod param;
mod penalties;
mod scoring;
mod slope;
mod space;
mod sweep;
mod tuned;
mod validation;
mod winner;

use std::collections::VecDeque;
use std::path::PathBuf;

use dualfit_hpo::{Sampler, Search, Study};
use dualfit_opt_core::{Control, Status};

pub use metric::Metric;
pub use param::Param;
pub use penalties::{Penalties, TunedPenalties};
pub use tuned::Tuned;
pub(crate) use validation::{Dealing, Plan};
pub use validation::{Order, Scheme, Validation};

use crate::{Dataset, Error, Family, Settings, Task};
use design::Designs;
use sweep::{Evaluator, Sweep};

/// The settings of a search. With none given, it searches sound ranges of a few suitable models.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Tuning {
    /// The options that stay fixed. Each applies to the models that use it.
    pub settings: Settings,
    /// The models to choose between, beside any that `settings` names.
    pub models: Vec<Family>,
    /// The options to search. A model that uses none of them gets its default ranges.
    pub params: Vec<Param>,
    /// How to choose points: a grid if every param lists its values or counts its points, and
    /// otherwise, or if only `trials` is given, the Gaussian process.
    pub sampler: Option<Sampler>,
    /// The most trials: the whole grid, or 60.
    pub trials: Option<usize>,
    /// The rows to fit and to score on.
    pub validation: Validation,
    /// What to optimise: accuracy, R², or the loss that all the models share.
    pub metric: Option<Metric>,
    /// Whether the simplest model within one standard error of the best wins.
    pub one_standard_error: bool,
    /// A file that records each trial, from which a search that was killed carries on.
    pub journal: Option<PathBuf>,
}

impl Tuning {
    /// The settings to read a [`Dataset`] with, so that its target suits the models and the metric.
    pub fn reading(&self) -> Settings {
        let by_metric = self.metric.map(|metric| match metric.task() {
            Task::Regression => Family::Ridge,
            _ => Family::Logistic,
        });
        let model = self.named_models().into_iter().find(|model| model.task().is_some());
        Settings { model: model.or(by_metric), ..self.settings.clone() }
    }

    /// Runs the search, and shows `watch` the study whenever it has grown.
    ///
    /// Every fit runs under `control`. Its time limit and its observer end the whole search, and
    /// the best trial so far then wins.
    pub fn search(
        &self,
        dataset: &Dataset,
        control: &Control,
        mut watch: impl FnMut(&Study),
    ) -> Result<Tuned, Error> {
        let (control, metric) = (control.start()?, self.metric_for(dataset)?);
        let plan = self.plan(dataset, control.seed, self.dealing())?;
        metric.check_folds(&plan, dataset.response())?;
        let candidates = self.candidates(dataset, &plan, metric, &control.monitor())?;
        let sampler = self.sampler();
        if sampler == Sampler::Gradient {
            if dataset.response().several().is_some() {
                return Err(Error::OneTarget("--search gradient".into()));
            }
            slope::check(&candidates)?;
        }
        let mut search = Search::new(candidates.space.clone(), sampler).seed(control.seed);
        if let Some(trials) = self.trials {
            search = search.trials(trials);
        }
        let slopes = sampler == Sampler::Gradient;
        let parameters = &self.parameters(metric, dataset)?;
        let (plan, positive) = (&plan, self.settings.positive_for(dataset.response())?);
        let evaluator =
            Evaluator { dataset, plan, metric, parameters, positive, slopes, control: &control };
        let mut study = match &self.journal {
            Some(path) => self.start_recorded(search, path, &candidates.fixed, &evaluator)?,
            None => search.start()?,
        };
        watch(&study);

        let mut queue = VecDeque::new();
        let mut next = |study: &mut Study| {
            if queue.is_empty() {
                let (done, timed) = (study.trials().len(), control.time_limit.is_some());
                queue = Sweep::gather(study.ask(), done, timed, &candidates)?.into();
            }
            Ok::<_, Error>(queue.pop_front())
        };
        let (mut waiting, mut stopped) = (next(&mut study)?, None);
        // The folds are prepared once for each run of sweeps that can share them.
        while let (Some(first), None) = (&waiting, stopped) {
            let designs = Designs::new(&evaluator, &first.settings[0]);
            let grids = match designs.grids() {
                Ok(grids) => grids,
                Err(error) => {
                    stopped = Some(error.stopped().ok_or(error)?.into());
                    break;
                }
            };
            while let Some(sweep) = waiting.take_if(|sweep| designs.suit(&sweep.settings[0])) {
                match evaluator.outcomes(&designs, &grids, &sweep.settings) {
                    Ok(outcomes) => sweep.tell(outcomes, &mut study)?,
                    Err(status) => {
                        stopped = Some(status);
                        break;
                    }
                }
                watch(&study);
                waiting = next(&mut study)?;
            }
        }
        Tuned::new(self, study, stopped, &candidates, &evaluator)
    }

    /// How the points are chosen.
    pub fn sampler(&self) -> Sampler {
        let budget_alone = self.params.is_empty() && self.trials.is_some();
        let grid = self.params.iter().all(Param::is_listed) && !budget_alone;
        self.sampler.unwrap_or(if grid { Sampler::Grid } else { Sampler::Bayes })
    }

    /// The folds. A default search, whose winner could be whichever model memorises best, keeps
    /// copies of a row together.
    fn plan(&self, dataset: &Dataset, seed: u64, dealing: Dealing) -> Result<Plan, Error> {
        let mut validation = self.validation.clone();
        if self.named_models().is_empty() && validation.scheme != Scheme::LeaveOneOut {
            validation.order = validation.order.with_copies(dataset);
        }
        validation.plan(dataset, seed, dealing)
    }

    fn named_models(&self) -> Vec<Family> {
        let named = || self.settings.model.iter().chain(&self.models);
        let first = |&(k, model): &(usize, &Family)| !named().take(k).any(|other| other == model);
        named().enumerate().filter(first).map(|(_, &model)| model).collect()
    }
}

/// Refuses the result of work that the clock or the user cut short.
pub(crate) fn not_stopped(status: Status) -> Result<(), Error> {
    status.stopped().map_or(Ok(()), |reason| Err(reason.into()))
}

/// Why a fit gave no score.
#[derive(Debug)]
enum Halt {
    /// The trial has failed.
    Failed(String),
    /// The search is to end, and the trial does not count.
    Stopped(Status),
}

impl<E: Into<Error>> From<E> for Halt {
    fn from(error: E) -> Self {
        let error = error.into();
        error
            .stopped()
            .map_or_else(|| Self::Failed(error.to_string()), |why| Self::Stopped(why.into()))
    }
}

impl Halt {
    /// The model of a fit that went as far as it could.
    fn finished<M>(fit: dualfit_opt_core::Fit<M>) -> Result<M, Self> {
        match fit.status {
            Status::Cancelled | Status::TimeLimit => Err(Self::Stopped(fit.status)),
            Status::IterationLimit if fit.certificate.dual.is_some() => {
                Err(Self::Failed("a fit used up its iterations before it reached the gap".into()))
            }
            _ => Ok(fit.model),
        }
    }
}
