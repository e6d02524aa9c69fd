//! Squares through the Gram matrix of [1 X y]. Once that is made, nothing depends on the rows.

use std::sync::Arc;

use dualfit_matrix::dense::mirror_lower;
use dualfit_matrix::{Mat, Monitor, Outer, vector};
use rayon::prelude::*;

use crate::cluster::Task;
use crate::design::sum_error;
use crate::evaluation::interleaved;
use crate::{Error, Evaluation, Point, Problem, Result};

/// One problem's view of a Gram matrix that several may share.
#[derive(Clone)]
pub(crate) struct Normal {
    /// Both triangles.
    pub gram: Arc<Mat<f64>>,
    /// Each target's column, and the baseline's intercept, which was taken from it.
    targets: Vec<(usize, f64)>,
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
            return Ok(vec![Self { gram, targets: vec![(order, origin)], accuracy }]);
        }
        let outer = Outer::new(&design.weights, monitor);
        let each = problems.par_iter().flat_map(Problem::each_target);
        let y: Vec<_> = each.map(|p| (&*p.y, p.baseline().intercepts[0])).collect();
        let mut gram = design.select(&Vec::from_iter(0..order)).gram(outer, 0, &y)?;
        if !(0..gram.nrows()).all(|j| gram[(j, j)].is_finite()) {
            return Err(Error::Overflow);
        }
        mirror_lower(gram.as_mut());
        let (gram, rows) = (Arc::new(gram), design.weights.len());
        let depth = if design.view().is_sparse() { rows } else { outer.depth(gram.nrows()) };
        let accuracy = sum_error(depth) + design.feature_error + sum_error(order);
        let mut all = (order..).zip(y).map(|(place, (_, origin))| (place, origin));
        let view = |problem: &Problem<'_>| {
            let targets = all.by_ref().take(problem.outputs).collect();
            Self { gram: gram.clone(), targets, accuracy }
        };
        Ok(problems.iter().map(view).collect())
    }

    /// For each target: its part of a point, with the intercept measured from the origin; [1 X]ᵀy;
    /// and yᵀy.
    pub fn terms(&self, point: &Point) -> impl Iterator<Item = (Vec<f64>, &[f64], f64)> {
        self.targets.iter().enumerate().map(move |(output, &(place, origin))| {
            let mut z = vector::column(point, output, self.targets.len());
            z[0] = (z[0] - origin) + point.intercept(output).low;
            let (order, column) = (z.len(), self.gram.col_as_slice(place));
            (z, &column[..order], column[place])
        })
    }

    pub fn evaluate(&self, point: Point) -> Evaluation {
        let (mut loss, mut gradients) = (0.0, Vec::new());
        for (z, pull, squares) in self.terms(&point) {
            let mut gradient = vector::scaled(-1.0, pull);
            for j in vector::support(&z) {
                vector::axpy(z[j], &self.gram.col_as_slice(j)[..z.len()], &mut gradient);
            }
            loss += 0.5 * (squares - vector::dot(&z, pull) + vector::dot(&z, &gradient)).max(0.0);
            gradients.push(gradient);
        }
        Evaluation { point, loss, gradient: interleaved(&gradients), ..Evaluation::default() }
    }
}
