//! Explicit feature maps φ(x).

use dualfit_matrix::{Matrix, MatrixView, zeroed};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Error;

/// The most features that a map may produce.
pub const MAX_MAPPED_FEATURES: usize = 1_000_000;
/// The most values in a dense matrix that this crate makes: 16 GiB of them.
pub const MAX_VALUES: usize = 1 << 31;

pub(crate) fn check_size(rows: usize, columns: usize) -> Result<(), Error> {
    let fits = rows.checked_mul(columns).is_some_and(|values| values <= MAX_VALUES);
    if fits { Ok(()) } else { Err(Error::TooLarge { rows, columns }) }
}

pub(crate) fn check_features(features: f64) -> Result<usize, Error> {
    let fits = features <= MAX_MAPPED_FEATURES as f64;
    if fits { Ok(features.round() as usize) } else { Err(Error::TooManyFeatures { features }) }
}

/// All monomials of degree 1 up to `degree`, by degree and then in dictionary order:
/// x₁, x₂, x₁², x₁x₂, x₂², … The constant is left to the model's intercept.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct PolynomialFeatures {
    /// The highest total degree.
    pub degree: u32,
}

impl PolynomialFeatures {
    /// The map of this degree.
    pub fn new(degree: u32) -> Self {
        Self { degree }
    }

    /// The number of monomials in `inputs` variables, C(inputs + degree, degree) − 1.
    pub fn features(&self, inputs: usize) -> Result<usize, Error> {
        if self.degree == 0 {
            return Err(Error::Setting { name: "degree", expected: "at least 1", value: 0.0 });
        }
        let degree = self.degree as usize;
        // The binomial at least doubles with each factor, so later ones only overflow.
        let factors = 1..=inputs.min(degree).min(f64::MAX_EXP as usize);
        let larger = inputs.max(degree) as f64;
        check_features(factors.fold(1.0, |c, k| c * (larger + k as f64) / k as f64) - 1.0)
    }

    /// The mapped rows, dense.
    pub fn transform(&self, x: MatrixView<'_>) -> Result<Matrix, Error> {
        self.features(x.ncols())?;
        products(x, &monomials(x.ncols(), self.degree as usize, 0), 0)
    }

    /// The name of each monomial, such as `a^2*b`, from the names of the inputs.
    pub fn names(&self, inputs: &[impl AsRef<str>]) -> Result<Vec<String>, Error> {
        self.features(inputs.len())?;
        // Each monomial as the name of its earlier factors, its last variable and that one's power.
        let mut parts: Vec<(String, usize, u32)> = Vec::new();
        let mut names: Vec<String> = Vec::new();
        for (parent, k) in monomials(inputs.len(), self.degree as usize, 0) {
            let (head, power) = match parent {
                None => (String::new(), 1),
                Some(p) if parts[p].1 == k => (parts[p].0.clone(), parts[p].2 + 1),
                Some(p) => (format!("{}*", names[p]), 1),
            };
            let exponent = if power > 1 { format!("^{power}") } else { String::new() };
            names.push(format!("{head}{}{exponent}", inputs[k].as_ref()));
            parts.push((head, k, power));
        }
        Ok(names)
    }
}

/// The products of all 2ᵈ subsets of the features, the empty one first (Naasen 2024, Example
/// 5.3). Inner products of these are [`Kernel::Product`](crate::Kernel::Product).
pub fn subset_products(x: MatrixView<'_>) -> Result<Matrix, Error> {
    check_features((x.ncols() as f64).exp2())?;
    products(x, &monomials(x.ncols(), x.ncols(), 1), 1)
}

/// (x, ‖x‖²), under which spheres become planes (Naasen 2024, Example 5.2).
pub fn radial(x: MatrixView<'_>) -> Result<Matrix, Error> {
    let (rows, d) = (x.by_rows(), x.ncols());
    check_size(x.nrows(), d + 1)?;
    let mut values = zeroed(x.nrows() * (d + 1));
    for (mapped, row) in values.chunks_mut(d + 1).zip(rows.rows()) {
        row.add_to(1.0, &mut mapped[..d]);
        mapped[d] = row.norm_squared();
    }
    Ok(Matrix::dense(x.nrows(), d + 1, values)?)
}

/// Each monomial as an earlier one (or 1) times a variable. A variable is followed by those at
/// least `step` after it: 0 allows powers, 1 does not.
pub fn monomials(inputs: usize, degree: usize, step: usize) -> Vec<(Option<usize>, usize)> {
    let mut all: Vec<_> = (0..inputs).map(|k| (None, k)).collect();
    let mut last = 0..inputs;
    for _ in (1..degree).take_while(|_| inputs > 0) {
        for parent in last.clone() {
            all.extend((all[parent].1 + step..inputs).map(|k| (Some(parent), k)));
        }
        last = last.end..all.len();
    }
    all
}

/// A value and its rounding error, times a factor. With the error carried along, a high power is
/// rounded only once: least squares on x¹⁰ magnifies every bit that is lost here.
pub(crate) fn times((value, error): (f64, f64), factor: f64) -> (f64, f64) {
    let product = value * factor;
    let error = value.mul_add(factor, -product) + error * factor;
    let rounded = product + error;
    (rounded, error - (rounded - product))
}

/// Evaluates `monomials`, after `ones` constant columns.
pub(crate) fn products(
    x: MatrixView<'_>,
    monomials: &[(Option<usize>, usize)],
    ones: usize,
) -> Result<Matrix, Error> {
    /// Fewer values than this are made sooner than a thread wakes.
    const TASK: usize = 1 << 15;
    let (rows, d, width) = (x.by_rows(), x.ncols(), ones + monomials.len());
    check_size(x.nrows(), width)?;
    let mut values = zeroed(x.nrows() * width);
    let mapped = values.par_chunks_mut(width.max(1)).with_min_len(TASK / (width + 1) + 1);
    mapped.enumerate().for_each_init(Vec::new, |errors, (i, mapped)| {
        let (constants, mapped) = mapped.split_at_mut(ones);
        constants.fill(1.0);
        rows.row(i).add_to(1.0, &mut mapped[..d]);
        errors.resize(monomials.len(), 0.0);
        for (m, &(parent, k)) in monomials.iter().enumerate() {
            let Some(parent) = parent else { continue };
            (mapped[m], errors[m]) = times((mapped[parent], errors[parent]), mapped[k]);
        }
    });
    Ok(Matrix::dense(x.nrows(), width, values)?)
}
