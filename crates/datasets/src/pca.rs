use dualfit_matrix::factor::{Eigen, Svd};
use dualfit_matrix::{MatRef, Matrix, MatrixView, Row, vector};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::moments::{Moments, shares};
use crate::{Error, limits};

/// Principal component analysis: centres rows, and projects them on the directions in which the
/// training rows vary most.
///
/// ```
/// use dualfit_datasets::{Pca, iris};
///
/// let (x, _) = iris();
/// let pca = Pca::fit(x.view(), 2, None)?;
/// assert_eq!(pca.transform(x.view())?.ncols(), 2);
/// assert!((pca.variances()[0] - 4.2).abs() < 0.01);
/// # Ok::<(), dualfit_datasets::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Pca {
    mean: Vec<f64>,
    components: Matrix,
    variances: Vec<f64>,
}

#[derive(Deserialize)]
struct Unchecked {
    mean: Vec<f64>,
    components: Matrix,
    variances: Vec<f64>,
}

impl TryFrom<Unchecked> for Pca {
    type Error = Error;

    fn try_from(Unchecked { mean, components, variances }: Unchecked) -> Result<Self, Error> {
        let sound = (components.nrows(), components.ncols()) == (variances.len(), mean.len())
            && !(components.is_sparse() || variances.is_empty())
            && mean.iter().chain(&variances).all(|value| value.is_finite());
        if sound { Ok(Self { mean, components, variances }) } else { Err(Error::Damaged("PCA")) }
    }
}

/// The variance along a direction, and that direction.
type Axis = (f64, Vec<f64>);

impl Pca {
    /// Finds `components` directions. A row counts by its weight, and not at all if that is 0.
    pub fn fit(x: MatrixView, components: usize, weights: Option<&[f64]>) -> Result<Self, Error> {
        let shares = shares(x.nrows(), weights)?;
        let order = x.nrows().min(x.ncols());
        if !(1..=order).contains(&components) {
            let expected = format!("from 1 to {order}, the smaller of the rows and the features");
            let (name, value) = ("the number of principal components", components as f64);
            return Err(Error::Setting { name, expected, value });
        }
        limits::check("rows and features alike for PCA", order, limits::PCA_ORDER)?;
        let mean: Vec<f64> = Moments::of(x, &shares).iter().map(|column| column.mean).collect();
        let axes = if x.ncols() <= x.nrows() { tall } else { wide }(x, &shares, &mean, components)?;

        let (variances, mut directions): (Vec<_>, Vec<_>) = axes.into_iter().unzip();
        for direction in &mut directions {
            // Either sign would do; making the largest entry positive fixes one.
            let sizes: Vec<f64> = direction.iter().map(|entry| entry.abs()).collect();
            let sign = direction[vector::argmax(&sizes)].signum();
            direction.iter_mut().for_each(|entry| *entry *= sign);
        }
        let components = Matrix::from_rows(&directions).map_err(|_| Error::Overflow)?;
        Unchecked { mean, components, variances }.try_into().map_err(|_| Error::Overflow)
    }

    /// The training rows' mean.
    pub fn mean(&self) -> &[f64] {
        &self.mean
    }

    /// The directions, one of unit length in each row.
    pub fn components(&self) -> &Matrix {
        &self.components
    }

    /// The training rows' variance along each direction, dividing by n. They fall.
    pub fn variances(&self) -> &[f64] {
        &self.variances
    }

    /// Each row's coordinates along the directions.
    pub fn transform(&self, x: MatrixView) -> Result<Matrix, Error> {
        /// Fewer multiplications than this are done sooner than a thread wakes.
        const TASK: usize = 1 << 18;
        x.expect_features(self.mean.len())?;
        let (x, k) = (x.by_rows(), self.variances.len());
        let origin = self.components.view().mul_vec(&self.mean);
        let mut scores = limits::dense_zeros(x.nrows(), k)?;
        let rows = scores.par_chunks_mut(k).enumerate();
        let rows = rows.with_min_len(TASK.div_ceil(1 + k * x.ncols()));
        rows.for_each_init(Vec::new, |centred, (i, scores)| match x.row(i) {
            Row::Dense(row) => {
                centred.clear();
                centred.extend(row.iter().zip(&self.mean).map(|(x, mean)| x - mean));
                scores
                    .iter_mut()
                    .zip(self.components.rows())
                    .for_each(|(s, v)| *s = v.dot(centred));
            }
            sparse => {
                for ((score, v), origin) in
                    scores.iter_mut().zip(self.components.rows()).zip(&origin)
                {
                    *score = sparse.dot(v.values()) - origin;
                }
            }
        });
        Ok(Matrix::dense(x.nrows(), k, scores)?)
    }
}

/// The eigenvectors of the covariance.
fn tall(x: MatrixView, shares: &[f64], mean: &[f64], k: usize) -> Result<Vec<Axis>, Error> {
    let eigen =
        Eigen::new(x.gram(Some(shares), Some(mean)).as_ref()).map_err(|_| Error::Overflow)?;
    let axis = |j: usize| (eigen.values[j].max(0.0), eigen.vectors.col_as_slice(j).to_vec());
    Ok((0..x.ncols()).rev().take(k).map(axis).collect())
}

/// The singular vectors of the centred rows, where the covariance would be larger than the data.
fn wide(x: MatrixView, shares: &[f64], mean: &[f64], k: usize) -> Result<Vec<Axis>, Error> {
    /// The decomposition takes a few times the memory of these values: 2 GiB.
    const VALUES: usize = 1 << 28;
    let (n, d) = (x.nrows(), x.ncols());
    limits::check("values for PCA on more features than rows", n * d, VALUES)?;
    let mut centred = x.by_rows().to_dense().into_values();
    for (row, share) in centred.chunks_mut(d).zip(shares) {
        row.iter_mut().zip(mean).for_each(|(x, mean)| *x = share.sqrt() * (*x - mean));
    }
    let svd =
        Svd::new(MatRef::from_column_major_slice(&centred, d, n)).map_err(|_| Error::Overflow)?;
    Ok((0..k).map(|j| (svd.values[j].powi(2), svd.left.col_as_slice(j).to_vec())).collect())
}
