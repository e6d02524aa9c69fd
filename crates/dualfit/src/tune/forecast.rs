//! Fitting a sweep of trials to one design, each fit helping the next, and predicting.

use dualfit_hpo::Slope;
use dualfit_matrix::{Matrix, MatrixView, Targets};
use dualfit_opt_core::{Control, Fit};
use dualfit_svm::Grid;

use super::design::Design;
use super::sweep::Evaluator;
use super::{Halt, slope};
use crate::model::widened;
use crate::{Error, Family, KernelKind, Model, Predicted, Preprocessing, Response, Settings};

/// What one fit says of its validation rows.
pub(super) struct Forecast {
    /// Their numbers in the dataset.
    pub rows: Vec<usize>,
    pub predicted: Predicted,
    /// Row after row, the probabilities or the ranking that the metric needs, if it needs any.
    pub scores: Vec<f64>,
    /// For a gradient search.
    pub slope: Option<Slope>,
}

impl Forecast {
    fn new(rows: Vec<usize>, predicted: Predicted) -> Self {
        Self { rows, predicted, scores: Vec::new(), slope: None }
    }

    /// The folds, end to end.
    pub fn join(folds: &[Self]) -> Result<Self, Error> {
        let rows: Vec<usize> = folds.iter().flat_map(|fold| &fold.rows).copied().collect();
        let predicted = Predicted::joined(folds.iter().map(|fold| &fold.predicted))?;
        let scores = folds.iter().flat_map(|fold| &fold.scores).copied().collect();
        Ok(Self { rows, predicted, scores, slope: None })
    }
}

/// For each trial and split, one forecast of all the `targets`, from those that `of` gives for each.
fn side_by_side(
    targets: usize,
    of: impl Fn(usize) -> Result<Vec<Vec<Forecast>>, Halt>,
) -> Result<Vec<Vec<Forecast>>, Halt> {
    let mut all = of(0)?;
    let others: Vec<_> = (1..targets).map(of).collect::<Result<_, _>>()?;
    for (trial, splits) in all.iter_mut().enumerate() {
        for (split, first) in splits.iter_mut().enumerate() {
            let later = others.iter().map(|other| &other[trial][split].predicted);
            let parts = Vec::from_iter([&first.predicted].into_iter().chain(later).cloned());
            first.predicted = Predicted::several(&parts)?;
        }
    }
    Ok(all)
}

/// Whether the SVM grid can fit these settings. A warm start could lead a problem that is not
/// convex to another point than a fit from nothing finds.
pub(super) fn has_grid(settings: &Settings) -> bool {
    matches!(settings.model, Some(Family::Svc | Family::Svr))
        && !settings.probability
        && is_convex(settings)
}

/// Whether these settings fit several folds on one factor of the kernel, other than by the grid.
pub(super) fn has_folds(settings: &Settings) -> bool {
    matches!(settings.model, Some(Family::KernelRidge | Family::Logistic))
        && settings.most_centres().is_some()
}

pub(super) fn is_convex(settings: &Settings) -> bool {
    settings.model != Some(Family::Mlp) && settings.kernel().is_always_positive_semidefinite()
}

impl Evaluator<'_> {
    /// For each trial, the forecast of each of the design's splits.
    pub fn forecasts(
        &self,
        design: &Design<'_>,
        grid: &Grid<'_>,
        trials: &[Settings],
        control: &Control,
    ) -> Result<Vec<Vec<Forecast>>, Halt> {
        if let Some(targets) = design.response.several() {
            let of = |k| self.forecasts(&design.part(k), grid, trials, control);
            return side_by_side(targets.len(), of);
        }
        let (x, response, weighted) = design.training(&trials[0]);
        let first = design
            .preprocessing
            .numbered(&trials[0].resolve(x.view(), &response)?, self.dataset)?;
        let along = |trial: &Settings| Settings {
            c: trial.c.or(first.c),
            alpha: trial.alpha.or(first.alpha),
            ..first.clone()
        };
        let trials: Vec<Settings> = trials.iter().map(along).collect();
        if has_grid(&first) && !self.slopes {
            drop(x);
            return self.by_grid(design, grid, &trials);
        }
        let explain = |error| design.explain(error, self.dataset, &first);
        let paths = if has_folds(&first) {
            let folds = Vec::from_iter(design.splits.iter().map(|split| &split.0[..]));
            let weights = Vec::from_iter(trials.iter().map(Settings::path_weight));
            first.solver()?.solve_folds(
                design.x.view(),
                &design.weighted,
                &folds,
                &weights,
                control,
            )
        } else {
            path(&trials, x.view(), &weighted, control).map(|fits| vec![fits])
        };
        let mut all = Vec::from_iter(trials.iter().map(|_| Vec::new()));
        for (fits, (_, held)) in paths.map_err(explain)?.into_iter().zip(&design.splits) {
            let (x_valid, truth) = (design.x.select_rows(held), design.response.select(held));
            for ((fit, settings), own) in fits.into_iter().zip(&trials).zip(&mut all) {
                let (model, valid) = (Halt::finished(fit)?, x_valid.view());
                let mut forecast = Forecast::new(
                    held.iter().map(|&i| design.rows[i]).collect(),
                    model.predict(valid)?.exposed(truth.exposure.as_deref())?,
                );
                forecast.scores = self.scores(&model, valid)?;
                if self.slopes {
                    forecast.slope = slope::of(
                        &model,
                        settings,
                        (x.view(), &weighted),
                        (valid, &truth),
                        control,
                    )?;
                }
                own.push(forecast);
            }
        }
        Ok(all)
    }

    /// The probabilities or the ranking that the metric needs, if it needs any.
    fn scores(&self, model: &Model, x: MatrixView<'_>) -> Result<Vec<f64>, Error> {
        let scores = match self.metric {
            metric if metric.needs_probabilities() => model.probabilities(x)?,
            // As in `evaluate`, probabilities rank the rows where there are several classes.
            metric if metric.ranks() && self.classes() > 2 => {
                model.probabilities(x).or_else(|_| model.decision(x))?
            }
            metric if metric.ranks() => model.decision(x)?,
            _ => return Ok(Vec::new()),
        };
        Ok(self.widened(scores, model.classes()))
    }

    fn by_grid(
        &self,
        design: &Design<'_>,
        grid: &Grid<'_>,
        trials: &[Settings],
    ) -> Result<Vec<Vec<Forecast>>, Halt> {
        let (first, y) = (&trials[0], &design.weighted);
        let cs: Vec<f64> = trials.iter().map(Settings::c).collect();
        let rows = |split: usize| design.splits[split].1.iter().map(|&i| design.rows[i]).collect();
        if first.model == Some(Family::Svr) {
            let table = grid.regress(&first.svr(), y.values()?, &cs)?;
            return each(table, |split, values| {
                Forecast::new(rows(split), Predicted::Values(values))
            });
        }
        let totals = y.class_totals();
        let present: Vec<usize> = (0..totals.len()).filter(|&class| totals[class] > 0.0).collect();
        each(grid.classify(&first.svc(), y.classes()?, &cs)?, |split, found| Forecast {
            scores: if self.metric.ranks() {
                self.widened(found.decision, &present)
            } else {
                Vec::new()
            },
            ..Forecast::new(rows(split), Predicted::Classes(found.predictions))
        })
    }

    /// Whether leave-one-out has a closed form for these settings.
    pub fn is_closed_form(&self, settings: &Settings) -> bool {
        let has_form = match settings.model {
            Some(Family::Ridge) => !settings.is_structured(),
            Some(Family::KernelRidge) => settings.kernel_kind() != KernelKind::Precomputed,
            _ => false,
        };
        self.plan.by_row && has_form && !self.slopes
    }

    /// The leave-one-out predictions of ridge or kernel ridge, all from one factorisation. They are
    /// exact for fixed features, so here alone the preprocessing is fitted once, to all rows.
    pub fn closed_form(&self, trials: &[Settings]) -> Result<Vec<Vec<Forecast>>, Halt> {
        let monitor = self.control.monitor();
        monitor.check()?;
        let (dataset, rows) = (self.dataset, &self.plan.rows);
        let chosen = (rows.len() < dataset.rows()).then_some(&rows[..]);
        let (x, response) = (
            Preprocessing::fit_with(dataset, chosen, &trials[0], &monitor)?.1.x,
            dataset.response().select(rows),
        );
        let alphas = Vec::from_iter(trials.iter().map(Settings::alpha));
        let targets = match response.several() {
            Some(targets) => targets.iter().map(|(_, values)| &values[..]).collect(),
            None => vec![response.values()?.values],
        };
        let (x, weights) = (x.view(), response.weights.as_deref());
        let found = if trials[0].model == Some(Family::Ridge) {
            trials[0].ridge().leave_one_out_several(x, &targets, weights, &alphas, self.control)?
        } else {
            let ridge = trials[0].resolve(x, &response.part(0))?.kernel_ridge();
            let of = |&values| {
                ridge.leave_one_out(x, Targets { values, weights }, &alphas, self.control)
            };
            targets.iter().map(of).collect::<Result<_, _>>()?
        };
        let of = |k: usize| {
            let forecast = |found: &dualfit_regress::LeaveOneOut| {
                let values =
                    targets[k].iter().zip(&found.residuals).map(|(y, residual)| y - residual);
                vec![Forecast::new(rows.clone(), Predicted::Values(values.collect()))]
            };
            Ok(found[k].iter().map(forecast).collect())
        };
        response.several().map_or_else(|| of(0), |targets| side_by_side(targets.len(), of))
    }

    fn classes(&self) -> usize {
        self.dataset.response().labels().map_or(0, |labels| labels.classes.len())
    }

    /// A model's scores for its own classes, with a column added for each that its fold lacks.
    fn widened(&self, scores: Matrix, own: &[usize]) -> Vec<f64> {
        let absent = if self.metric.needs_probabilities() { 0.0 } else { f64::MIN };
        widened(scores, own, &Vec::from_iter(0..self.classes()), absent)
    }
}

fn each<T>(
    table: Vec<Vec<Fit<T>>>,
    forecast: impl Fn(usize, T) -> Forecast,
) -> Result<Vec<Vec<Forecast>>, Halt> {
    let cell = |(split, fit)| Ok(forecast(split, Halt::finished(fit)?));
    table.into_iter().map(|fits| fits.into_iter().enumerate().map(cell).collect()).collect()
}

/// Fits settings that differ only in C or α, from the strongest penalty to the weakest.
fn path(
    trials: &[Settings],
    x: MatrixView<'_>,
    y: &Response,
    control: &Control,
) -> Result<Vec<Fit<Model>>, Error> {
    if let Some(solver) = trials[0].solver()?.as_path() {
        let weights = Vec::from_iter(trials.iter().map(Settings::path_weight));
        return solver.follow(x, y, &weights, control);
    }
    trials.iter().try_fold(Vec::new(), |mut fits: Vec<Fit<Model>>, trial| {
        fits.push(Model::fit(trial, x, y, fits.last().map(|fit| &fit.model), control)?);
        Ok(fits)
    })
}
