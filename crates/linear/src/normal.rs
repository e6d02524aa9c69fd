//! Squares through the Gram matrix of [1 X y]. Once that is made, nothing depends on the rows.

use std::sync::Arc;

use dualfit_matrix::dense::mirror_lower;
use dualfit_matrix::{Mat, Monitor, Outer, vector};
use rayon::prelude::*;

use crate::cluster::Task;
use crate::design::sum_error;
use crate::{Error, Evaluation, Point, Problem, Result};

/// One target's view of a Gram matrix that several may share.
#[derive(Clone)]
pub(crate) struct Normal {
    /// Both triangles.
    pub gram: Arc<Mat<f64>>,
    /// The target's column, and the baseline's intercept, which was taken from it.
    place: usize,
    origin: f64,
    /// The error of a product with the matrix, as a share of the sum of its terms' magnitudes.
    pub accuracy: f64,
}

impl Normal {
    /// For each of some problems on one design.
    pub fn of(problems: &[Problem<'_>], monitor: &Monitor) -> Result<Vec<Self>> {
        let (design, order) = (&problems[0].design, problems[0].design.variables(1));
        if let Some(remote) = &design.remote {
            let origin = problems[0].baseline().intercepts[0];
            let answer = remote.ask(Task::Normal(origin));
            let accuracy = answer.maxima[0] + sum_error(remote.survey.blocks);
            let gram = Arc::new(answer.into_matrix(order + 1)?);
            return Ok(vec![Self { gram, place: order, origin, accuracy }]);
        }
        let outer = Outer::new(&design.weights, monitor);
        let y: Vec<_> = problems.par_iter().map(|p| (&*p.y, p.baseline().intercepts[0])).collect();
        let mut gram = design.select(&Vec::from_iter(0..order)).gram(outer, 0, &y)?;
        if !(0..gram.nrows()).all(|j| gram[(j, j)].is_finite()) {
            return Err(Error::Overflow);
        }
        mirror_lower(gram.as_mut());
        let (gram, rows) = (Arc::new(gram), design.weights.len());
        let depth = if design.view().is_sparse() { rows } else { outer.depth(gram.nrows()) };
        let accuracy = sum_error(depth) + design.feature_error + sum_error(order);
        let view = |(place, (_, origin))| Self { gram: gram.clone(), place, origin, accuracy };
        Ok((order..).zip(y).map(view).collect())
    }

    /// A point with its intercept measured from the origin; [1 X]ᵀy; and yᵀy.
    pub fn terms(&self, point: &Point) -> (Vec<f64>, &[f64], f64) {
        let (mut z, column) = (point.to_vec(), self.gram.col_as_slice(self.place));
        z[0] = (z[0] - self.origin) + point.intercept(0).low;
        (z, &column[..point.len()], column[self.place])
    }

    pub fn evaluate(&self, point: Point) -> Evaluation {
        let (z, pull, squares) = self.terms(&point);
        let mut gradient = vector::scaled(-1.0, pull);
        for j in vector::support(&z) {
            vector::axpy(z[j], &self.gram.col_as_slice(j)[..z.len()], &mut gradient);
        }
        let loss = 0.5 * (squares - vector::dot(&z, pull) + vector::dot(&z, &gradient)).max(0.0);
        Evaluation { point, loss, gradient, ..Evaluation::default() }
    }
}
