//! The law of a new target about a linear fit, in a form that can be saved.

use dualfit_matrix::vector;
use serde::{Deserialize, Serialize};
use statrs::distribution::StudentsT;

use super::terms::critical_value;
use crate::{Error, Matrix, MatrixView, Posterior};

/// A new target at x is Student's t about the prediction, with the squared scale σ² + ‖R(1, x − m)‖².
///
/// RᵀR is the covariance of the intercept and the coefficients. Unlike that product, R keeps its
/// digits where columns are nearly dependent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Predictive {
    noise_variance: f64,
    /// `None` if σ² is known, which makes the law normal.
    degrees_of_freedom: Option<usize>,
    /// m.
    shifts: Vec<f64>,
    /// R. Without an intercept it lacks the column for the 1.
    root: Matrix,
}

impl Posterior {
    /// All that prediction intervals need, without the training data.
    pub fn predictive(&self) -> Result<Predictive, Error> {
        let (root, shifts) = self.covariance.root();
        let entry = |e: usize| root[(e / root.ncols(), e % root.ncols())];
        let values = (0..root.nrows() * root.ncols()).map(entry).collect();
        Ok(Predictive {
            noise_variance: self.noise_variance,
            degrees_of_freedom: self.degrees_of_freedom,
            shifts: shifts.to_vec(),
            root: Matrix::dense(root.nrows(), root.ncols(), values)?,
        })
    }
}

impl Predictive {
    /// For each row, the distance from its prediction within which a new target of weight 1 lies
    /// with probability `level`.
    pub fn margins(&self, x: MatrixView<'_>, level: f64) -> Result<Vec<f64>, Error> {
        x.expect_features(self.shifts.len())?;
        let ones = usize::from(self.root.ncols() > self.shifts.len());
        self.root.view().expect_features(ones + self.shifts.len())?;
        /// From here on the t law is normal to eight digits, and its own tail begins to lose them.
        const NORMAL: usize = 1 << 28;
        let freedom = self
            .degrees_of_freedom
            .filter(|&count| count < NORMAL)
            .map_or(f64::INFINITY, |count| count as f64);
        let law = StudentsT::new(0.0, 1.0, freedom).map_err(|_| Error::Overflow)?;
        let (t, root) = (critical_value(&law, level)?, self.root.view().by_rows());
        let (x, mut form) = (x.by_rows(), vec![1.0; root.ncols()]);
        let margin = |i: usize| {
            x.row(i).write_centred(&self.shifts, 1.0, &mut form[ones..]);
            let image = Vec::from_iter(root.rows().map(|row| row.dot(&form)));
            let margin = t * (self.noise_variance + vector::dot(&image, &image)).sqrt();
            margin.is_finite().then_some(margin).ok_or(Error::Overflow)
        };
        (0..x.nrows()).map(margin).collect()
    }
}
