//! Predictions for rows that the model did not see.

mod score;

use dualfit_datasets::Fold;
use dualfit_matrix::Matrix;
use dualfit_opt_core::{Control, Progress};

pub(crate) use score::CLEAR;
pub use score::{HeldOutScore, Skill};

use crate::model::widened;
use crate::pipeline::with_model;
use crate::tune::{Dealing, Order, Plan, Scheme, Validation};
use crate::{Dataset, Error, KernelKind, Pipeline, Predicted, Response, Settings, Task};

const FOLDS: usize = 5;
/// So many rows give an accuracy to about 0.015, and no further fold is fitted.
const ENOUGH: usize = 1000;
/// Unless the second commonest class has fewer than this among them.
const ENOUGH_OF_RARER: usize = 50;
/// More rows than this tell little more, and are better used for training.
const MOST: usize = 20_000;
/// On fewer rows a score is all chance.
const FEWEST: usize = 10;

/// What models say of rows that they were not fitted to. Each fold learns everything afresh: the
/// encoding, the scaling, the defaults that follow the data, and the model.
///
/// Of five stratified folds, only as many are fitted as hold out 1,000 rows, and 50 of the rarer
/// class. At most 20,000 rows are held out. Rows of weight 0 and targets that look mistyped never are.
///
/// ```
/// use dualfit::{Control, Dataset, Family, HeldOut, Predicted, Settings, Target, datasets};
///
/// let (x, species) = datasets::iris();
/// let iris = Dataset::from_matrix(x, Target::Classes(species))?;
/// let held = HeldOut::new(&iris, &Settings::new(Family::Lda), &Control::default())?;
/// assert_eq!((held.rows.len(), held.folds.len()), (150, 5));
///
/// let Predicted::Classes(found) = &held.predicted else { unreachable!() };
/// assert!(datasets::metrics::accuracy(held.truth.classes()?, found)? > 0.95);
/// # Ok::<(), dualfit::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct HeldOut {
    /// The rows' numbers in the dataset, fold after fold. The other fields follow this order.
    pub rows: Vec<usize>,
    /// Their targets, weights and exposures.
    pub truth: Response,
    /// Their predictions, times any exposure. A threshold that has to be chosen is applied by
    /// [`Pipeline::validate`], which chooses each row's without that row.
    pub predicted: Predicted,
    /// A classifier's scores, with the columns that a fit to all rows has. A class that a fold could
    /// not learn has `f64::MIN`.
    pub decision: Option<Matrix>,
    /// The probabilities, if the model has any, in a column for each class that a fit to all rows has.
    pub probabilities: Option<Matrix>,
    /// The folds that were fitted.
    pub folds: Vec<HeldOutFold>,
}

/// One fit of a [`HeldOut`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct HeldOutFold {
    /// The preprocessing and the model.
    pub pipeline: Pipeline,
    /// The rows of the dataset that it was scored on, rising.
    pub rows: Vec<usize>,
}

impl HeldOut {
    /// Fits `settings` to each fold, within the time that is left to `control`.
    pub fn new(dataset: &Dataset, settings: &Settings, control: &Control) -> Result<Self, Error> {
        Self::in_order(dataset, settings, &Order::Stratified, control)
    }

    /// The same, with folds that keep to groups or to time.
    pub fn in_order(
        dataset: &Dataset,
        settings: &Settings,
        order: &Order,
        control: &Control,
    ) -> Result<Self, Error> {
        let settings = with_model(dataset, settings).with_positive_class(dataset.response())?;
        let fit = |part: &Dataset, _: &[usize], control: &Control| {
            Pipeline::fit_from(None, part, &settings, control)
        };
        Self::of(dataset, &plan(dataset, order, control.seed)?, &settings, control, fit)
    }

    /// Lets `fit` make a pipeline of each fold's training rows, which it also gets by number.
    pub(crate) fn of(
        dataset: &Dataset,
        plan: &Plan,
        settings: &Settings,
        control: &Control,
        fit: impl Fn(&Dataset, &[usize], &Control) -> Result<Pipeline, Error>,
    ) -> Result<Self, Error> {
        // The observer is not to take the folds' progress for that of the fit.
        let mut quiet = control.start()?.nested(Progress::SET_UP);
        quiet.iteration_limit = control.iteration_limit;
        let (response, mut rows, mut folds) = (dataset.response(), Vec::new(), Vec::new());
        // In order of time, the last fold is the most like the fit to all rows.
        for Fold { train, test } in (0..plan.len()).rev().map(|k| plan.fold(k)) {
            let test =
                Vec::from_iter(test.iter().copied().step_by(test.len().div_ceil(MOST).max(1)));
            if rows.len() + test.len() > MOST || is_enough(response, &rows) {
                break;
            }
            quiet.monitor().check()?;
            let pipeline = match settings.kernel {
                // Its matrix must stay square.
                Some(KernelKind::Precomputed) => {
                    fit(&dataset.masked(&train), &Vec::from_iter(0..dataset.rows()), &quiet)
                }
                _ => fit(&dataset.select(&train), &train, &quiet),
            }?;
            crate::tune::not_stopped(pipeline.status())?;
            rows.extend(&test);
            folds.push(HeldOutFold { pipeline, rows: test });
        }

        let totals = response.class_weighted(settings)?.class_totals();
        let classes = Vec::from_iter((0..totals.len()).filter(|&class| totals[class] > 0.0));
        Self::gather(dataset, response, folds, &classes)
    }

    /// Has each fold predict its rows, with scores in a column for each of `classes`.
    pub(crate) fn gather(
        dataset: &Dataset,
        response: &Response,
        folds: Vec<HeldOutFold>,
        classes: &[usize],
    ) -> Result<Self, Error> {
        let rows = Vec::from_iter(folds.iter().flat_map(|fold| &fold.rows).copied());
        let (mut predicted, mut decision, mut probabilities) = (Vec::new(), Vec::new(), Vec::new());
        for HeldOutFold { pipeline, rows } in &folds {
            let x = pipeline.preprocessing().transform(dataset, Some(rows))?.x;
            let (model, exposure) = (pipeline.model(), response.select(rows).exposure);
            predicted.push(pipeline.predict_prepared(x.view(), exposure.as_deref())?);
            let (own, likely) = model.rankings(x.view())?;
            decision.push(own.map(|own| widened(own, model.classes(), classes, f64::MIN)));
            probabilities.push(likely.map(|own| widened(own, model.classes(), classes, 0.0)));
        }
        let stacked = |parts: Vec<Option<Vec<f64>>>| {
            let values = parts.into_iter().collect::<Option<Vec<_>>>()?.concat();
            Some(Matrix::dense(rows.len(), values.len() / rows.len().max(1), values))
        };
        Ok(Self {
            truth: response.select(&rows),
            predicted: Predicted::joined(&predicted)?,
            decision: stacked(decision).transpose()?,
            probabilities: stacked(probabilities).transpose()?,
            rows,
            folds,
        })
    }
}

/// Five folds, or as many more as keep each to the most rows that are held out.
pub(crate) fn plan(dataset: &Dataset, order: &Order, seed: u64) -> Result<Plan, Error> {
    let (response, refuse) = (dataset.response(), |why| Err(Error::Described(why)));
    let rows = response.counted(dataset.rows());
    if response.task() == Task::Novelty {
        return refuse("one-class has no target to validate against".into());
    } else if rows.len() < FEWEST {
        return refuse(format!("holding rows out takes at least {FEWEST}, not {}", rows.len()));
    }
    let (mut folds, order) = (FOLDS.max(rows.len().div_ceil(MOST)), order.with_copies(dataset));
    if let Order::Grouped(groups) = &order {
        let counted = rows.iter().filter_map(|&row| groups.get(row));
        folds = folds.min(std::collections::HashSet::<_>::from_iter(counted).len().max(2));
    }
    Validation { scheme: Scheme::Folds(folds), order, test: 0.0 }.plan(
        dataset,
        seed,
        Dealing::ByClass,
    )
}

fn is_enough(response: &Response, rows: &[usize]) -> bool {
    let mut counts = response.select(rows).labels().map(|y| y.counts()).unwrap_or_default();
    counts.sort_unstable();
    rows.len() >= ENOUGH && counts.iter().nth_back(1).is_none_or(|&rarer| rarer >= ENOUGH_OF_RARER)
}
