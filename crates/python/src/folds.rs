//! A regression's path of penalties on each fold, and how well it predicts the rows held out.

use dualfit::Control;
use dualfit::datasets::metrics;
use dualfit::matrix::RowMatrix;
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::arrays::{Array, Flat, Vector};
use crate::fit::{Given, Options};
use crate::paths::Path;
use crate::planes;
use crate::report::Report;
use crate::run::{Failure, Limits};
use crate::search::Split;

/// The vectors that a fold may hold, for each of the data's and the path's: the training rows, the
/// solver's repacking of them, and as much again for its work.
const COPIES: usize = 4;
/// Models whose predictions are one product: enough to make it fast, and few enough to hold.
const TOGETHER: usize = 32;

/// For each fold, the validation rows' mean squared error at each α of the path, or else their R²,
/// as a mean over the targets. The splits' rows must exist.
#[pyfunction]
pub fn path_scores(
    x: Array<'_>,
    y: Given<'_>,
    weights: Option<Vector<'_>>,
    splits: Vec<Split<'_>>,
    path: (Options, Vec<f64>),
    r2: bool,
    limits: Limits,
) -> PyResult<Vec<(Report, Flat)>> {
    let rows = splits.iter().map(|split| Ok((split.0.as_slice()?, split.1.as_slice()?)));
    let splits: Vec<_> = rows.collect::<PyResult<_>>()?;
    let (path, alphas) = (Path::new(&path.0, &y, &weights)?, path.1);
    x.run(limits.control()?, |x, control| {
        for response in &path.responses {
            response.values()?.check_finite(x.nrows())?;
        }
        // Folds run side by side as far as the memory goes. The threads have no say in that, since
        // each fold's share of it can decide its method.
        let values = (x.stored() + alphas.len() * x.ncols()) * path.responses.len();
        let at_once = control.memory / (values * COPIES * size_of::<f64>()).max(1);
        let at_once = at_once.min(splits.len()).max(1);
        let control = control.clone().memory(control.memory / at_once);
        let (search, mut folds) = (Search { x: x.by_rows(), path, alphas, r2 }, Vec::new());
        for batch in splits.chunks(at_once) {
            folds.par_extend(batch.par_iter().map(|&split| search.scores(split, &control)));
        }
        folds.into_iter().collect()
    })
}

struct Search<'a> {
    x: RowMatrix<'a>,
    path: Path,
    alphas: Vec<f64>,
    r2: bool,
}

impl Search<'_> {
    fn scores(
        &self,
        (training, validation): (&[usize], &[usize]),
        control: &Control,
    ) -> Result<(Report, Flat), Failure> {
        let fits = {
            let (x, path) = (self.x.select_rows(training), self.path.select(training));
            path.follow(None, x.view(), &self.alphas, control)?
        };
        let (x, truths) = (self.x.select_rows(validation), self.path.select(validation).responses);
        let score = if self.r2 { metrics::r2 } else { metrics::mse };
        truths[0].values()?.check(validation.len())?;
        let mut scores = Vec::new();
        for fits in fits.chunks(TOGETHER.div_ceil(truths.len())) {
            let w = Vec::from_iter(fits.iter().map(|fit| &fit.model.coefficients[..])).concat();
            let b = Vec::from_iter(fits.iter().map(|fit| &fit.model.intercepts[..])).concat();
            let predicted = planes::scores(x.view(), &w, &b)?;
            let by_function = predicted.view().transpose().by_rows();
            for (predicted, y) in by_function.rows().zip(truths.iter().cycle()) {
                scores.push(score(y.values()?, predicted.values())?);
            }
        }
        let mean = |each: &[f64]| each.iter().sum::<f64>() / each.len() as f64;
        Ok((Report::of(&fits), Flat(scores.chunks(truths.len()).map(mean).collect())))
    }
}
