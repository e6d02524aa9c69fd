//! The feature map of a kernel that has a finite one, for data on which its Gram matrix is useless.
//!
//! A sum Σ βᵢ k(xᵢ, x) rounds at the size of its terms, which is ‖φ‖² where wᵀφ(x) rounds at the
//! size of its result. On values in the thousands, a cubic kernel's sum has no correct digit.

use dualfit_matrix::{Matrix, MatrixView, RowMatrix, vector};

use crate::features::{monomials, products};
use crate::{Error, Kernel, PolynomialFeatures, subset_products};

/// Up to this many features, a linear solver is about as quick as a kernel's.
const MOST_FEATURES: usize = 1024;
/// Terms of this size round at a tenth of the default gap, next to a result of 1.
const LARGEST_TERMS: f64 = 1e9;

impl Kernel {
    /// The relative error of each value that [`features`](Self::features) gives.
    pub fn feature_error(&self) -> f64 {
        if *self == Self::Linear { 0.0 } else { 2.0 * f64::EPSILON }
    }

    /// The length of φ(x) for a row of `inputs` values, if this is the linear kernel, or a
    /// polynomial or product kernel with a short feature map.
    pub fn feature_count(&self, inputs: usize) -> Option<usize> {
        let count = match *self {
            Self::Linear => return Some(inputs),
            Self::Poly { coef0, degree, .. } if coef0 >= 0.0 => {
                PolynomialFeatures::new(degree).features(inputs).ok()? + 1
            }
            Self::Product => 1_usize.checked_shl(inputs.try_into().ok()?)?,
            _ => return None,
        };
        (count <= MOST_FEATURES).then_some(count)
    }

    /// Whether to fit `x` through its [`features`](Self::features): they exist, they take at most
    /// half of `memory` bytes, and rounding would spoil a sum whose multipliers have the 1-norm
    /// `mass` for each unit of its result.
    pub fn needs_features(&self, x: MatrixView<'_>, mass: f64, memory: usize) -> bool {
        let fits = |count: usize| count * x.nrows() <= memory / 2 / size_of::<f64>();
        self.feature_count(x.ncols()).is_some_and(fits)
            && x.by_rows().rows().any(|row| mass * self.of_rows(row, row) > LARGEST_TERMS)
    }

    /// wᵀφ(x) at some `rows` of x, for one of the `planes` w after another.
    pub fn plane_values(
        &self,
        x: &RowMatrix<'_>,
        rows: &[usize],
        planes: &[&[f64]],
    ) -> Result<Vec<f64>, Error> {
        if *self == Self::Linear {
            return Ok(planes.iter().flat_map(|w| rows.iter().map(|&i| x.row(i).dot(w))).collect());
        }
        let chosen = x.select_rows(rows);
        let features = self.features(chosen.view()).map_err(|error| match error {
            Error::Overflow { row } => Error::Overflow { row: rows[row] },
            other => other,
        })?;
        Ok(planes.iter().flat_map(|w| features.rows().map(|row| row.dot(w))).collect())
    }

    /// φ(x) for each row, with φ(x)ᵀφ(z) = k(x, z), if the kernel has a
    /// [`feature_count`](Self::feature_count).
    ///
    /// A polynomial kernel's are 1 and then the [`PolynomialFeatures`], each times the root of its
    /// coefficient in the multinomial theorem. The product kernel's are the [`subset_products`].
    pub fn features<'a>(&self, x: MatrixView<'a>) -> Result<RowMatrix<'a>, Error> {
        self.check()?;
        let count = self.feature_count(x.ncols()).ok_or(Error::NoFeatures)?;
        let (gamma, coef0, degree) = match *self {
            Self::Poly { gamma, coef0, degree } => (gamma, coef0, degree),
            Self::Product => return subset_products(x).map_err(overflow),
            _ => return Ok(x.by_rows()),
        };
        let monomials = monomials(x.ncols(), degree as usize, 0);
        // For each monomial: its degree, the power of its last variable, and its coefficient's
        // root but for the power of coef0.
        let mut terms = vec![(0, 0, 1.0)];
        for &(parent, k) in &monomials {
            let (order, power, root) = terms[parent.map_or(0, |parent| parent + 1)];
            let power = if parent.is_some_and(|p| monomials[p].1 == k) { power + 1 } else { 1 };
            let factor = gamma * f64::from(degree - order) / f64::from(power);
            terms.push((order + 1, power, root * factor.sqrt()));
        }
        let rest = |order: u32| coef0.sqrt().powi((degree - order) as i32);
        let roots = Vec::from_iter(terms.into_iter().map(|(order, _, root)| root * rest(order)));
        let mut values = products(x, &monomials, 1).map_err(overflow)?.into_values();
        for row in values.chunks_mut(count) {
            row.iter_mut().zip(&roots).for_each(|(value, root)| *value *= root);
        }
        match values.chunks(count).position(|row| !vector::dot(row, row).is_finite()) {
            Some(row) => Err(Error::Overflow { row }),
            None => Ok(Matrix::dense(x.nrows(), count, values)?),
        }
    }
}

fn overflow(error: Error) -> Error {
    match error {
        Error::Data(dualfit_matrix::Error::NotFinite { row, .. }) => Error::Overflow { row },
        other => other,
    }
}
