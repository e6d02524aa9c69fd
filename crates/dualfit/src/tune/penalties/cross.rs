//! The cross-validated error of an elastic net, as a function of its penalties.

use dualfit_datasets::{Fold, metrics};
use dualfit_matrix::vector;
use dualfit_opt_core::{Control, Fit};
use dualfit_regress::{ElasticNet, LinearModel};
use rayon::prelude::*;

use super::division::{Data, Division};
use crate::Error;

pub(super) struct CrossValidation<'a> {
    data: Data<'a>,
    /// The folds that hold out some weight, each with its share of all that is held out.
    folds: Vec<(&'a Fold, f64)>,
    /// Their rows, or none if they do not fit in half of the memory and are made at each use.
    kept: Vec<Division>,
    /// Their last models, from which the next fits start.
    starts: Vec<LinearModel>,
    control: Control,
}

impl<'a> CrossValidation<'a> {
    pub fn new(data: Data<'a>, folds: &'a [Fold], control: Control) -> Result<Self, Error> {
        let rows = data.x.nrows();
        let mut named = folds.iter().flat_map(|fold| fold.train.iter().chain(&fold.test));
        if let Some(&row) = named.find(|&&row| row >= rows) {
            return Err(dualfit_regress::Error::Fold { row, rows }.into());
        }
        let total: f64 = folds.iter().map(|fold| data.total(&fold.test)).sum();
        let folds = folds.iter().map(|fold| (fold, data.total(&fold.test) / total));
        let folds = Vec::from_iter(folds.filter(|&(_, share)| share > 0.0));
        if folds.is_empty() || folds.iter().any(|(fold, _)| data.total(&fold.train) == 0.0) {
            let needs = "every fold must train on some weight, and one must hold out some";
            return Err(Error::Tuning(needs.into()));
        }
        let values: usize = folds.iter().map(|(fold, _)| data.size(fold)).sum();
        let held = if values <= control.memory / 2 / size_of::<f64>() { &folds[..] } else { &[] };
        let kept = held.par_iter().map(|(fold, _)| data.divide(fold, &control.monitor()));
        let kept = Vec::from_par_iter(kept).into_iter().collect::<Result<_, _>>()?;
        Ok(Self { data, folds, kept, starts: Vec::new(), control })
    }

    /// The weight of the rows that are ever held out.
    pub fn held_out(&self) -> f64 {
        let mut rows = Vec::from_iter(self.folds.iter().flat_map(|(fold, _)| &fold.test).copied());
        rows.sort_unstable();
        rows.dedup();
        self.data.total(&rows)
    }

    /// The error at each of `alphas`.
    pub fn path(&self, net: &ElasticNet, alphas: &[f64]) -> Result<Vec<f64>, Error> {
        let errors = self.each(|_, Division { train, test, intercept }| {
            let net = net.clone().intercept(*intercept);
            let fits = net.path(train.x.view(), train.targets(), alphas, &self.control)?;
            let error =
                |fit| Ok(metrics::mse(test.targets(), &finished(fit)?.predict(test.x.view())?)?);
            fits.into_iter().map(error).collect()
        })?;
        Ok(self.mean(&errors))
    }

    /// The error, and its derivative in the logarithm of each column's penalty.
    pub fn slope(&mut self, net: &ElasticNet) -> Result<(f64, Vec<f64>), Error> {
        let found = self.each(|k, Division { train, test, intercept }| {
            let (net, control) = (net.clone().intercept(*intercept), &self.control);
            let (x, y) = (train.x.view(), train.targets());
            let model = finished(match self.starts.get(k) {
                Some(start) => net.resume(start, x, y, control)?,
                None => net.fit_with(x, y, control)?,
            })?;
            let at = model.hypergradient(x, y, test.x.view(), test.targets(), control)?;
            Ok((model, (vec![at.loss], at.log_factors)))
        })?;
        let (errors, slopes): (Vec<_>, Vec<_>);
        (self.starts, (errors, slopes)) = found.into_iter().unzip();
        Ok((self.mean(&errors)[0], self.mean(&slopes)))
    }

    fn each<T: Send>(
        &self,
        job: impl Fn(usize, &Division) -> Result<T, Error> + Sync,
    ) -> Result<Vec<T>, Error> {
        let monitor = self.control.monitor();
        monitor.check().map_err(dualfit_matrix::Error::from)?;
        if self.kept.is_empty() {
            let divide = |k: usize| self.data.divide(self.folds[k].0, &monitor);
            return (0..self.folds.len()).map(|k| job(k, &divide(k)?)).collect();
        }
        let results = self.kept.par_iter().enumerate().map(|(k, division)| job(k, division));
        Vec::from_par_iter(results).into_iter().collect()
    }

    fn mean(&self, of_folds: &[Vec<f64>]) -> Vec<f64> {
        let mut mean = vec![0.0; of_folds[0].len()];
        for (values, (_, share)) in of_folds.iter().zip(&self.folds) {
            vector::axpy(*share, values, &mut mean);
        }
        mean
    }
}

/// The model of a fit that was not stopped, since the error of any other says nothing of its penalty.
fn finished(fit: Fit<LinearModel>) -> Result<LinearModel, dualfit_matrix::Error> {
    fit.status.stopped().map_or(Ok(fit.model), |reason| Err(reason.into()))
}
