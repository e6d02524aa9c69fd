//! One covariance, diagonal or full, and its factor.

use dualfit_matrix::factor::{Cholesky, solve_lower};
use dualfit_matrix::{Mat, MatRef, Matrix, vector};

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
        let mut columns = 0..covariance.ncols();
        if covariance.nrows() == 1 {
            let variances: Vec<f64> = covariance.row(0).iter().copied().collect();
            let singular = columns.find(|&j| variances[j] < f64::MIN_POSITIVE);
            return singular.map_or(Ok(Self::Diagonal(variances)), Err);
        }
        let factor = Cholesky::new(covariance.to_owned()).map_err(|error| error.pivot)?;
        let left = |j: usize| factor.lower()[(j, j)].powi(2) / covariance[(j, j)];
        columns.find(|&j| left(j) <= INDEPENDENT).map_or(Ok(Self::Full(factor)), Err)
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

    /// Another covariance S in the coordinates that make Σ the identity, L⁻¹ S L⁻ᵀ, stored as S is.
    pub fn whiten(&self, s: MatRef<f64>) -> Mat<f64> {
        match self {
            Self::Diagonal(variances) => {
                Mat::from_fn(1, s.ncols(), |_, j| s[(0, j)] / variances[j])
            }
            Self::Full(factor) => {
                let mut s = s.to_owned();
                solve_lower(factor.lower(), s.as_mut());
                solve_lower(factor.lower(), s.as_mut().transpose_mut());
                s
            }
        }
    }
}

/// The candidates that the ones before them do not determine: a Cholesky factorisation that passes
/// over each column with no variance of its own.
pub fn independent(covariance: impl Fn(usize, usize) -> f64, candidates: &[usize]) -> Vec<usize> {
    let (mut kept, mut factor) = (Vec::new(), Vec::<Vec<f64>>::new());
    for &j in candidates {
        let mut row = Vec::with_capacity(kept.len() + 1);
        for (k, (&i, earlier)) in kept.iter().zip(&factor).enumerate() {
            row.push((covariance(i, j) - vector::dot(&row, &earlier[..k])) / earlier[k]);
        }
        let left = covariance(j, j) - vector::dot(&row, &row);
        if left > INDEPENDENT * covariance(j, j) {
            row.push(left.sqrt());
            factor.push(row);
            kept.push(j);
        }
    }
    kept
}
