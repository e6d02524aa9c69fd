//! Classes that share a covariance, as linear functions and as a projection.

use dualfit_matrix::factor::{Svd, solve_upper};
use dualfit_matrix::{Label, Mat, Matrix, Meter, vector};

use crate::spread::Spread;
use crate::{DiscriminantModel, Error};

/// Fisher's discriminant directions: those in which the classes' means are furthest apart, against
/// the spread within the classes.
#[derive(Debug, Clone, PartialEq)]
pub struct Projection {
    /// The mean of the classes' means, by their priors.
    pub centre: Vec<f64>,
    /// A direction in each row, fewer than there are classes. Within a class the rows' coordinates
    /// along them are uncorrelated and have variance 1. The largest entry of each is positive.
    pub directions: Matrix,
    /// The variance of the classes' means along each direction, falling.
    pub variances: Vec<f64>,
}

impl<L: Label> DiscriminantModel<L> {
    /// The coefficients Σ⁻¹(μₖ − `origin`) of each class in a row, and the intercepts that make them
    /// its discriminant, up to a term that all classes share.
    pub fn planes(&self, origin: &[f64]) -> Result<(Matrix, Vec<f64>), Error> {
        Matrix::from_rows(&[origin])?.view().expect_features(self.features())?;
        let (spread, densities) = (self.shared()?, &self.densities);
        let plane = |(k, prior): (usize, &f64)| {
            let offset = densities.mean_from(k, origin);
            let w = spread.solve(&offset);
            let at_origin = prior.ln() - vector::dot(&w, &offset) / 2.0;
            let w = densities.widen(w);
            let intercept = at_origin - vector::dot(&w, origin);
            (w, intercept)
        };
        let (w, b): (Vec<_>, _) = self.priors().iter().enumerate().map(plane).unzip();
        Ok((Matrix::from_rows(&w).map_err(|_| Error::Overflow)?, b))
    }

    /// The directions that separate the classes best.
    pub fn projection(&self) -> Result<Projection, Error> {
        let (spread, priors, m) = (self.shared()?, self.priors(), self.columns().len());
        let mut centre = vec![0.0; self.features()];
        self.means().rows().zip(priors).for_each(|(mean, &prior)| mean.add_to(prior, &mut centre));
        let mut offsets = Mat::zeros(m, priors.len());
        for (k, prior) in priors.iter().enumerate() {
            let offset = self.densities.mean_from(k, &centre);
            vector::axpy(prior.sqrt(), &offset, offsets.col_as_slice_mut(k));
        }
        spread.divide(offsets.as_mut(), &Meter::default())?;
        let Svd { mut left, values, .. } =
            Svd::new(offsets.as_ref()).map_err(|_| Error::Overflow)?;
        match spread {
            Spread::Full(factor) => solve_upper(factor.lower().transpose(), left.as_mut()),
            Spread::Diagonal(_) => spread.divide(left.as_mut(), &Meter::default())?,
        }
        let direction = |k: usize| {
            let own = left.col_as_slice(k);
            let largest = own.iter().fold(0.0_f64, |a, &b| if b.abs() > a.abs() { b } else { a });
            self.densities.widen(vector::scaled(largest.signum(), own))
        };
        let count = m.min(priors.len() - 1);
        let directions = Matrix::from_rows(&Vec::from_iter((0..count).map(direction)));
        let variances = values[..count].iter().map(|value| value * value).collect();
        Ok(Projection { centre, directions: directions.map_err(|_| Error::Overflow)?, variances })
    }

    fn shared(&self) -> Result<&Spread, Error> {
        self.kind().is_shared().then(|| self.densities.spread(0)).ok_or(Error::NotShared)
    }
}
