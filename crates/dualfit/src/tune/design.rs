//! The folds as matrices, each prepared by steps that were fitted to its training rows alone.

use std::borrow::Cow;
use std::ops::Range;

use dualfit_datasets::Fold;
use dualfit_matrix::{Matrix, RowMatrix};
use dualfit_opt_core::Control;
use dualfit_svm::Grid;
use rayon::prelude::*;

use super::Halt;
use super::forecast::{has_folds, has_grid};
use super::sweep::Evaluator;
use super::validation::sorted;
use crate::pipeline::Fitting;
use crate::{
    ClassWeight, Dataset, Error, Family, KernelKind, Prepared, Preprocessing, Response, Settings,
};

/// The most folds in one design, and the most designs that are kept. Leave-one-out has a fold for
/// each row, and their lists of rows alone would grow as n².
const MOST_FOLDS: usize = 32;
/// The most designs that are worked on at once. It does not depend on the thread count, because a
/// fit's share of the memory may decide how it is solved.
const MOST_AT_ONCE: usize = 8;

/// Prepared rows, and the folds that share them.
pub(super) struct Design<'a> {
    pub x: RowMatrix<'a>,
    /// The dataset's number for each row of `x`.
    pub rows: Vec<usize>,
    /// Training rows and validation rows, as positions in `x`.
    pub splits: Vec<(Vec<usize>, Vec<usize>)>,
    /// The targets of `x`.
    pub response: Response,
    /// The same with the class weights, which count in training only.
    pub weighted: Response,
    pub preprocessing: Preprocessing,
}

impl Design<'_> {
    /// The training rows of the first split. A precomputed kernel must stay square, so there the
    /// other rows are given weight 0 instead.
    pub fn training(&self, settings: &Settings) -> (Matrix, Response, Response) {
        let train = &self.splits[0].0;
        if settings.kernel != Some(KernelKind::Precomputed) {
            return (
                self.x.select_rows(train),
                self.response.select(train),
                self.weighted.select(train),
            );
        }
        let masked = |response: &Response| response.masked(train, self.rows.len());
        (self.x.clone().into_owned(), masked(&self.response), masked(&self.weighted))
    }

    /// The same rows and folds, for one of several targets.
    pub fn part(&self, k: usize) -> Design<'_> {
        Design {
            x: self.x.view().by_rows(),
            rows: self.rows.clone(),
            splits: self.splits.clone(),
            response: self.response.part(k).into_owned(),
            weighted: self.weighted.part(k).into_owned(),
            preprocessing: self.preprocessing.clone(),
        }
    }

    /// The error of a fit to the [`training`](Self::training) rows, in the user's own lines, columns
    /// and classes.
    pub fn explain(&self, mut error: Error, dataset: &Dataset, settings: &Settings) -> Error {
        let named: &mut [usize] = match &mut error {
            Error::Svm(dualfit_svm::Error::Inseparable { rows }) => rows,
            Error::Regress(
                dualfit_regress::Error::NoExactFit { row, .. }
                | dualfit_regress::Error::Domain { row, .. },
            ) => std::slice::from_mut(row),
            _ => &mut [],
        };
        if settings.kernel != Some(KernelKind::Precomputed) {
            named.iter_mut().for_each(|row| *row = self.rows[self.splits[0].0[*row]]);
        }
        let fitting = Fitting {
            dataset,
            settings: settings.clone(),
            preprocessing: self.preprocessing.clone(),
            prepared: Prepared {
                x: self.x.view().by_rows(),
                counts: Default::default(),
                fingerprint: 0,
            },
            response: Cow::Borrowed(&self.weighted),
        };
        fitting.explain(error)
    }

    fn grid(&self, control: &Control) -> Result<Grid<'_>, Error> {
        Ok(Grid::new(self.x.view(), &self.splits, control)?)
    }
}

/// The designs of all folds under one preprocessing. They are kept if they fit in half the memory,
/// and otherwise made again for each use.
pub(super) struct Designs<'a> {
    evaluator: &'a Evaluator<'a>,
    key: DesignKey,
    folds_each: usize,
    at_once: usize,
    kept: Vec<Design<'a>>,
    /// With the memory that one design's fits may take.
    control: Control,
}

/// All that designs depend on.
#[derive(PartialEq)]
pub(super) struct DesignKey {
    settings: Settings,
    /// Whether an SVM grid or a compact model can take several folds at once, if nothing is fitted to them.
    joint: bool,
}

impl DesignKey {
    pub fn of(trial: &Settings, slopes: bool) -> Self {
        let Settings { model, penalty, no_intercept, scale, pca, features, .. } = *trial;
        // Preprocessing is the same for every kernel that is computed and not linear.
        let kernel = trial.uses("kernel").then(|| match trial.kernel_kind() {
            kernel @ (KernelKind::Linear | KernelKind::Precomputed) => kernel,
            _ => KernelKind::Rbf,
        });
        let class_weight = trial.class_weight.clone();
        // These defaults come from the training rows, so they differ between folds.
        let learnt = (trial.uses("gamma") && trial.gamma.is_none())
            || (model == Some(Family::Svr) && (trial.c.is_none() || trial.epsilon.is_none()))
            || class_weight == Some(ClassWeight::Balanced);
        let steps =
            Settings { model, penalty, no_intercept, scale, pca, features, ..Settings::default() };
        Self {
            settings: Settings { kernel, class_weight, ..steps },
            joint: (has_grid(trial) || has_folds(trial)) && !slopes && !learnt,
        }
    }
}

impl<'a> Designs<'a> {
    /// Designs that cannot be made are not kept, so each trial meets the error and records it.
    pub fn new(evaluator: &'a Evaluator<'a>, trial: &Settings) -> Self {
        let (key, control) = (DesignKey::of(trial, evaluator.slopes), evaluator.control.clone());
        let mut designs =
            Self { evaluator, key, folds_each: 1, at_once: 1, kept: Vec::new(), control };
        if evaluator.is_closed_form(trial) {
            return designs;
        }
        let Ok(first) = designs.make(0..1) else { return designs };
        if designs.key.joint && !first.preprocessing.is_fitted() {
            designs.folds_each = MOST_FOLDS;
        }
        // An index takes half the room of a value, and a fit copies its training rows.
        let (n, d, count) = (first.x.nrows(), first.x.ncols(), designs.count());
        let data = first.x.values().len() * if first.x.is_sparse() { 12 } else { 8 };
        let square = |order: usize| order.saturating_mul(order).saturating_mul(size_of::<f64>());
        let distances = if has_grid(trial) && trial.centres.is_none() { square(n) } else { 0 };
        let work = if distances > 0 && designs.folds_each == 1 {
            square(first.splits[0].0.len()).saturating_mul(2)
        } else if trial.uses("kernel") || trial.model == Some(Family::Auto) {
            square(n).saturating_mul(3)
        } else {
            square(n.min(d)).saturating_mul(8)
        };

        let mut memory = designs.control.memory;
        let held = data.saturating_add(distances).saturating_mul(count);
        let keep = count == 1 || (count <= MOST_FOLDS && held <= memory / 2);
        memory -= if keep && count > 1 { held } else { 0 };
        designs.at_once =
            (memory / work.saturating_add(2 * data).max(1)).clamp(1, count.min(MOST_AT_ONCE));
        designs.control.memory = memory / designs.at_once;
        if keep {
            let all = (0..count).into_par_iter().map(|k| designs.make(designs.folds(k)));
            designs.kept = all.collect::<Result<_, Error>>().unwrap_or_default();
        }
        designs
    }

    /// Whether these are the designs that a trial needs.
    pub fn suit(&self, trial: &Settings) -> bool {
        self.key == DesignKey::of(trial, self.evaluator.slopes)
    }

    /// An SVM grid for each design that is kept. It holds its distances from one γ to the next.
    pub fn grids(&self) -> Result<Vec<Grid<'_>>, Error> {
        self.kept.iter().map(|design| design.grid(&self.control)).collect()
    }

    /// Does some work on every design, and gives the results in the order of the folds.
    pub fn map<T: Send>(
        &self,
        grids: &[Grid<'_>],
        work: impl Fn(&Design<'_>, &Grid<'_>, &Control) -> Result<T, Halt> + Sync,
    ) -> Result<Vec<T>, Halt> {
        let one = |k: usize| {
            self.control.monitor().check()?;
            if let Some((design, grid)) = self.kept.get(k).zip(grids.get(k)) {
                return work(design, grid, &self.control);
            }
            let design = self.make(self.folds(k))?;
            work(&design, &design.grid(&self.control)?, &self.control)
        };
        let mut results = Vec::new();
        for first in (0..self.count()).step_by(self.at_once) {
            let wave = (first..self.count().min(first + self.at_once)).into_par_iter();
            // Collected whole, so that the error which is reported does not depend on a race.
            for result in wave.map(one).collect::<Vec<_>>() {
                results.push(result?);
            }
        }
        Ok(results)
    }

    fn count(&self) -> usize {
        self.evaluator.plan.len().div_ceil(self.folds_each)
    }

    fn folds(&self, design: usize) -> Range<usize> {
        design * self.folds_each..self.evaluator.plan.len().min((design + 1) * self.folds_each)
    }

    /// The design of some folds, prepared for the first of them.
    fn make(&self, folds: Range<usize>) -> Result<Design<'a>, Error> {
        let (Evaluator { dataset, plan, .. }, settings) = (self.evaluator, &self.key.settings);
        let folds: Vec<Fold> = folds.map(|k| plan.fold(k)).collect();
        let rows = match &folds[..] {
            _ if settings.kernel == Some(KernelKind::Precomputed) => (0..dataset.rows()).collect(),
            [only] => sorted(&only.train, &only.test),
            _ => plan.rows.clone(),
        };
        let (train, monitor) = (Some(&folds[0].train[..]), self.evaluator.control.monitor());
        let preprocessing = Preprocessing::fit_with(dataset, train, settings, &monitor)?.0;
        let x = preprocessing.transform(dataset, (rows.len() < dataset.rows()).then_some(&rows))?.x;

        let place =
            |part: &[usize]| part.iter().map(|row| rows.partition_point(|r| r < row)).collect();
        let splits: Vec<(Vec<_>, Vec<_>)> =
            folds.iter().map(|f| (place(&f.train), place(&f.test))).collect();
        let response = dataset.response().select(&rows);
        let mut weighted = response.class_weighted(settings)?.into_owned();
        if settings.class_weight == Some(ClassWeight::Balanced) {
            let own = response.select(&splits[0].0).class_weighted(settings)?.into_owned().weights;
            for (all, own) in weighted.weights.iter_mut().zip(own) {
                splits[0].0.iter().zip(own).for_each(|(&i, weight)| all[i] = weight);
            }
        }
        Ok(Design { x, rows, splits, response, weighted, preprocessing })
    }
}
