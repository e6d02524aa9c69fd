//! Squares through the Gram matrix of [1 X y]. Once that is made, nothing depends on the rows.

use std::sync::Arc;

use dualfit_matrix::dense::mirror_lower;
use dualfit_matrix::{Mat, Monitor, vector};

use crate::evaluation::Evaluation;
use crate::{Error, Problem};

/// One target's view of a Gram matrix that several may share.
#[derive(Clone)]
pub(crate) struct Normal {
    /// Both triangles.
    pub gram: Arc<Mat<f64>>,
    /// The target's column, which has the baseline's intercept taken from it.
    place: usize,
    pub origin: f64,
    /// The weighted norms of the columns of [1 X].
    pub lengths: Arc<[f64]>,
    /// The error of a product with the matrix, as a share of the sum of its terms' magnitudes.
    pub accuracy: f64,
}

impl Normal {
    /// For each of some problems on one design.
    pub fn of(problems: &[&Problem<'_>], monitor: &Monitor) -> Result<Vec<Self>, Error> {
        let (design, order) = (problems[0].design, problems[0].design.variables(1));
        let targets = Vec::from_iter(
            problems.iter().map(|problem| (&*problem.y, problem.baseline().intercepts[0])),
        );
        let mut gram =
            design.select(&Vec::from_iter(0..order)).gram(0, &design.weights, &targets, monitor)?;
        if !(0..gram.nrows()).all(|j| gram[(j, j)].is_finite()) {
            return Err(Error::Overflow);
        }
        mirror_lower(gram.as_mut());
        let accuracy =
            design.gram_accuracy(gram.nrows(), monitor) + crate::design::sum_error(order);
        let (lengths, gram): (Arc<[f64]>, _) =
            ((0..order).map(|j| gram[(j, j)].sqrt()).collect(), Arc::new(gram));
        let view = |(place, (_, origin)): (usize, (_, f64))| Self {
            gram: gram.clone(),
            place,
            origin,
            lengths: lengths.clone(),
            accuracy,
        };
        Ok((order..).zip(targets).map(view).collect())
    }

    /// [1 X]ᵀy and yᵀy, with the weights.
    pub fn target(&self) -> (&[f64], f64) {
        (
            &self.gram.col_as_slice(self.place)[..self.lengths.len()],
            self.gram[(self.place, self.place)],
        )
    }

    /// The point with its intercept measured from the origin.
    pub fn relative(&self, point: &[f64], rest: &[f64]) -> Vec<f64> {
        let mut z = point.to_vec();
        z[0] = (z[0] - self.origin) + vector::sum(rest);
        z
    }

    pub fn evaluate(&self, point: Vec<f64>, rest: Vec<f64>) -> Evaluation {
        let (z, (pull, squares)) = (self.relative(&point, &rest), self.target());
        let mut gradient = Vec::from_iter(pull.iter().map(|pull| -pull));
        for j in vector::support(&z) {
            vector::axpy(z[j], &self.gram.col_as_slice(j)[..z.len()], &mut gradient);
        }
        let loss = 0.5 * (squares - vector::dot(&z, pull) + vector::dot(&z, &gradient)).max(0.0);
        Evaluation { point, rest, loss, gradient, ..Evaluation::default() }
    }
}
