//! One covariance, diagonal or full, and its factor.

use dualfit_matrix::factor::{Cholesky, solve_lower_metered};
use dualfit_matrix::{Mat, MatMut, MatRef, Matrix, Meter, Stopped, vector};

/// The share of a column's variance that the columns before it must leave unexplained. Rounding
/// leaves up to about 1e-13 of a column that they determine.
const INDEPENDENT: f64 = 1e-10;

/// A positive definite covariance Σ, ready to divide by.
#[derive(Debug, Clone)]
pub enum Spread {
    Diagonal(Vec<f64>),
    Full(Cholesky),
}

/// A dense matrix, as faer sees it.
pub fn as_mat(a: &Matrix) -> MatRef<'_, f64> {
    MatRef::from_row_major_slice(a.values(), a.nrows(), a.ncols())
}

/// Entry (j, j) of a covariance that is stored whole, or as the one row of its diagonal.
pub fn variance(covariance: MatRef<f64>, j: usize) -> f64 {
    covariance[(j.min(covariance.nrows() - 1), j)]
}

impl Spread {
    /// Factorises a covariance that is stored whole or as one row, or finds the first column that
    /// makes it singular. The test does not depend on the columns' units.
    pub fn new(covariance: MatRef<f64>) -> Result<Self, usize> {
        Self::metered(covariance, &Meter::default()).expect("the default meter stops nothing")
    }

    /// The same, unless the meter stops it.
    pub fn metered(covariance: MatRef<f64>, meter: &Meter) -> Result<Result<Self, usize>, Stopped> {
        let mut columns = 0..covariance.ncols();
        if covariance.nrows() == 1 {
            let variances: Vec<f64> = covariance.row(0).iter().copied().collect();
            let singular = columns.find(|&j| variances[j] < f64::MIN_POSITIVE);
            return Ok(singular.map_or(Ok(Self::Diagonal(variances)), Err));
        }
        let factor = Cholesky::metered(covariance.to_owned(), meter)?;
        Ok(factor.map_err(|error| error.pivot).and_then(|factor| {
            let left = |j: usize| factor.lower()[(j, j)].powi(2) / covariance[(j, j)];
            columns.find(|&j| left(j) <= INDEPENDENT).map_or(Ok(Self::Full(factor)), Err)
        }))
    }

    pub fn is_diagonal(&self) -> bool {
        matches!(self, Self::Diagonal(_))
    }

    /// Lⱼⱼ², the variance of each column given those before it.
    pub fn pivots(&self) -> Box<dyn Iterator<Item = f64> + '_> {
        match self {
            Self::Diagonal(variances) => Box::new(variances.iter().copied()),
            Self::Full(factor) => {
                Box::new(factor.lower().diagonal().column_vector().iter().map(|l| l * l))
            }
        }
    }

    /// ln det Σ.
    pub fn log_determinant(&self) -> f64 {
        match self {
            Self::Diagonal(variances) => variances.iter().map(|variance| variance.ln()).sum(),
            Self::Full(factor) => factor.log_determinant(),
        }
    }

    /// Σ⁻¹ v.
    pub fn solve(&self, v: &[f64]) -> Vec<f64> {
        let mut v = v.to_vec();
        match self {
            Self::Diagonal(variances) => v.iter_mut().zip(variances).for_each(|(v, s)| *v /= s),
            Self::Full(factor) => factor.solve(&mut v),
        }
        v
    }

    /// vᵀ Σ⁻¹ v.
    pub fn distance_squared(&self, v: &[f64]) -> f64 {
        vector::dot(v, &self.solve(v))
    }

    /// B ← L⁻¹ B.
    pub fn divide(&self, b: MatMut<f64>, meter: &Meter) -> Result<(), Stopped> {
        match self {
            Self::Diagonal(variances) => {
                for column in b.col_iter_mut() {
                    column.iter_mut().zip(variances).for_each(|(b, v)| *b /= v.sqrt());
                }
                Ok(())
            }
            Self::Full(factor) => solve_lower_metered(factor.lower(), b, meter),
        }
    }

    /// Another covariance S in the coordinates that make Σ the identity, L⁻¹ S L⁻ᵀ, stored as S is.
    pub fn whiten(&self, s: MatRef<f64>, meter: &Meter) -> Result<Mat<f64>, Stopped> {
        let mut s = s.to_owned();
        if let Self::Diagonal(variances) = self {
            s.row_mut(0).iter_mut().zip(variances).for_each(|(s, variance)| *s /= variance);
        } else {
            self.divide(s.as_mut(), meter)?;
            self.divide(s.as_mut().transpose_mut(), meter)?;
        }
        Ok(s)
    }

    /// κ = Σᵢⱼ |C⁻¹ᵢⱼ| for the correlations C. It is d if they are 0, and large if some columns
    /// nearly determine another.
    pub fn sensitivity(&self, meter: &Meter) -> Result<f64, Stopped> {
        let Self::Full(factor) = self else { return Ok(self.pivots().count() as f64) };
        let (l, d) = (factor.lower(), factor.lower().nrows());
        let deviations: Vec<f64> =
            l.row_iter().map(|row| row.iter().map(|l| l * l).sum::<f64>().sqrt()).collect();
        // C⁻¹ = D L⁻ᵀ L⁻¹ D for the deviations D; reversed, Lᵀ is lower triangular too.
        let mut inverse = Mat::from_fn(d, d, |i, j| if i == j { deviations[j] } else { 0.0 });
        solve_lower_metered(l, inverse.as_mut(), meter)?;
        let reversed = l.transpose().reverse_rows_and_cols();
        solve_lower_metered(reversed, inverse.as_mut().reverse_rows_mut(), meter)?;
        let entries = (0..d).flat_map(|j| inverse.col_as_slice(j).iter().zip(&deviations));
        Ok(entries.map(|(entry, deviation)| entry.abs() * deviation).sum())
    }
}

/// The columns that the ones before them do not determine, from the lower triangle of their
/// correlations.
pub fn independent(correlations: Mat<f64>, meter: &Meter) -> Result<Vec<usize>, Stopped> {
    let columns = 0..correlations.ncols();
    let factor = Cholesky::semidefinite(correlations, INDEPENDENT, meter)?;
    Ok(columns.filter(|&j| !factor.as_ref().is_ok_and(|factor| factor.sets_aside(j))).collect())
}
