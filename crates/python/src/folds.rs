//! A regression's path of penalties on each fold, and how well it predicts the rows held out.

use dualfit::datasets::metrics;
use dualfit::matrix::RowMatrix;
use dualfit::regress::LinearModel;
use dualfit::{Control, Response, Target};
use numpy::prelude::*;
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::arrays::{Array, Flat, Vector, optional};
use crate::fit::{Options, settings};
use crate::planes;
use crate::report::Report;
use crate::run::{Failure, Limits};
use crate::search::Split;
use crate::squares::Squares;

/// The vectors that a fold may hold, for each of the data's and the path's: the training rows, the
/// solver's repacking of them, and as much again for its work.
const COPIES: usize = 4;
/// Models whose predictions are one product: enough to make it fast, and few enough to hold.
const TOGETHER: usize = 32;

/// For each fold, the validation rows' mean squared error at each α of the path, or else their R².
/// The splits' rows must exist.
#[pyfunction]
pub fn path_scores(
    x: Array<'_>,
    y: Vector<'_>,
    weights: Option<Vector<'_>>,
    splits: Vec<Split<'_>>,
    path: (Options, Vec<f64>),
    r2: bool,
    limits: Limits,
) -> PyResult<Vec<(Report, Flat)>> {
    let weights = optional(&weights)?.map(Vec::from);
    let response = Response { weights, ..Target::Values(y.to_vec()?).into() };
    let rows = splits.iter().map(|split| Ok((split.0.as_slice()?, split.1.as_slice()?)));
    let splits: Vec<_> = rows.collect::<PyResult<_>>()?;
    let (settings, alphas) = (settings(&path.0)?, path.1);
    x.run(limits.control()?, |x, control| {
        response.values()?.check_finite(x.nrows())?;
        // Folds run side by side as far as the memory goes. The threads have no say in that, since
        // each fold's share of it can decide its method.
        let each = (x.stored() + alphas.len() * x.ncols()) * COPIES * size_of::<f64>();
        let at_once = (control.memory / each.max(1)).min(splits.len()).max(1);
        let control = control.clone().memory(control.memory / at_once);
        let path = Path { x: x.by_rows(), response, model: Squares::new(&settings)?, alphas, r2 };
        let mut folds = Vec::new();
        for batch in splits.chunks(at_once) {
            folds.par_extend(batch.par_iter().map(|&split| path.scores(split, &control)));
        }
        folds.into_iter().collect()
    })
}

struct Path<'a> {
    x: RowMatrix<'a>,
    response: Response,
    model: Squares,
    alphas: Vec<f64>,
    r2: bool,
}

impl Path<'_> {
    fn scores(
        &self,
        (training, validation): (&[usize], &[usize]),
        control: &Control,
    ) -> Result<(Report, Flat), Failure> {
        let fits = {
            let (x, y) = (self.x.select_rows(training), self.response.select(training));
            self.model.path(x.view(), y.values()?, &self.alphas, control)?
        };
        let (x, y) = (self.x.select_rows(validation), self.response.select(validation));
        let (y, score) = (y.values()?, if self.r2 { metrics::r2 } else { metrics::mse });
        y.check(validation.len())?;
        let mut scores = Vec::new();
        for fits in fits.chunks(TOGETHER) {
            let models = fits.iter().map(|fit| &fit.model);
            let w = Vec::from_iter(models.clone().map(LinearModel::coefficients)).concat();
            let b = Vec::from_iter(models.map(LinearModel::intercept));
            for predicted in planes::values(x.view(), &w, &b)?.chunks(validation.len()) {
                scores.push(score(y, predicted)?);
            }
        }
        Ok((Report::of(&fits), Flat(scores)))
    }
}
