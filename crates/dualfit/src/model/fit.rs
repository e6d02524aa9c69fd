//! Fitting whichever model the settings name.

use dualfit_matrix::MatrixView;
use dualfit_opt_core::{Control, Fit};
use dualfit_regress::Cluster;

use super::solver::PathSolver;
use super::{Model, Solver};
use crate::{Error, Response, Settings};

impl Model {
    /// Fits the model that [resolved](Settings::resolve) settings name to prepared features. An
    /// iterative solver starts from `start`, if that is a model of its own kind.
    ///
    /// Bounds, groups and unpenalised columns give the features by their numbers from 1.
    pub fn fit(
        settings: &Settings,
        x: MatrixView<'_>,
        response: &Response,
        start: Option<&Self>,
        control: &Control,
    ) -> Result<Fit<Self>, Error> {
        response.check_exposure_is_used(settings.model.ok_or(Error::NoModel)?)?;
        settings.solver()?.solve(x, response, start, control)
    }

    /// The same for rows that lie on a cluster. A classifier's targets number so many `classes`
    /// from 0. It takes least squares with any penalty, logistic regression and the log links.
    pub fn fit_on(
        settings: &Settings,
        cluster: &dyn Cluster,
        classes: usize,
        start: Option<&Self>,
        control: &Control,
    ) -> Result<Fit<Self>, Error> {
        let (what, needs) = ("a fit on a cluster", "a linear model of a loss without kinks");
        let fit = settings.solver()?.solve_on(cluster, classes, start, control)?;
        Ok(fit.ok_or(dualfit_regress::Error::WrongModel { what, needs })?)
    }

    /// A fit at each of the `weights`, each from the last. They are values of C if the model has
    /// one, and otherwise of α.
    pub fn path(
        settings: &Settings,
        x: MatrixView<'_>,
        response: &Response,
        weights: &[f64],
        control: &Control,
    ) -> Result<Vec<Fit<Self>>, Error> {
        settings.along(|solver| solver.follow(x, response, weights, control))
    }

    /// Such weights, from the strongest penalty that matters down to `min_ratio` of it.
    pub fn path_weights(
        settings: &Settings,
        x: MatrixView<'_>,
        response: &Response,
        points: usize,
        min_ratio: f64,
    ) -> Result<Vec<f64>, Error> {
        settings.along(|solver| solver.weights(x, response, points, min_ratio))
    }
}

impl Settings {
    fn along<T>(&self, work: impl FnOnce(&dyn PathSolver) -> Result<T, Error>) -> Result<T, Error> {
        work(self.solver()?.as_path().ok_or(Error::NoPath(self.model.ok_or(Error::NoModel)?))?)
    }

    pub(crate) fn solver(&self) -> Result<Box<dyn Solver>, Error> {
        let row = self.model.ok_or(Error::NoModel)?.row();
        // A linear model must not be fitted with another penalty or loss than was asked for.
        for (option, given) in [("penalty", self.penalty.is_some()), ("loss", self.loss.is_some())]
        {
            if given && !row.penalties.is_empty() {
                self.check_used(option)?;
            }
        }
        self.check_numbered()?;
        Ok((row.solver)(self))
    }
}
