//! What a solver gives back, and a certificate starts from.

use dualfit_matrix::{Error, Matrix, MatrixView};

use crate::Design;

/// Linear functions, one for each output, and what makes their dual point.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Solution {
    /// The coefficients of one function after another.
    pub coefficients: Vec<f64>,
    /// Their intercepts, which are 0 where there are none.
    pub intercepts: Vec<f64>,
    /// Each given row's multiplier, for a loss whose kinks leave that open. Where this is empty, the
    /// multipliers are minus the slopes of the rows' losses.
    pub multipliers: Vec<f64>,
    /// For squares, the digits of the coefficients and then of the intercept beyond `f64`, which
    /// spare a certificate a factorisation. Empty means zeros.
    pub corrections: Vec<f64>,
    /// For least squares, the rank of the columns (centred, if there is an intercept), if a
    /// factorisation found it.
    pub rank: Option<usize>,
}

impl Solution {
    /// One function.
    pub fn of(coefficients: &[f64], intercept: f64) -> Self {
        Self { coefficients: coefficients.to_vec(), intercepts: vec![intercept], ..Self::default() }
    }

    /// The columns on which some function has a coefficient, for [`Design::covering`](crate::Design::covering).
    pub fn used(&self) -> impl Iterator<Item = usize> {
        let width = self.coefficients.len() / self.intercepts.len().max(1);
        (0..self.coefficients.len())
            .filter(|&e| self.coefficients[e] != 0.0)
            .map(move |e| e % width)
    }
}

/// The values of functions that are laid out as a [`Solution`]'s, with a column for each.
pub fn scores(
    x: MatrixView<'_>,
    coefficients: &[f64],
    intercepts: &[f64],
) -> Result<Matrix, Error> {
    let (design, k) = (Design::of(x.by_rows(), vec![1.0; x.nrows()], false), intercepts.len());
    let mut scores = if x.nrows() == 0 {
        Vec::new()
    } else {
        design.products(&design.point(coefficients, intercepts).0)
    };
    scores
        .chunks_mut(k)
        .for_each(|row| row.iter_mut().zip(intercepts).for_each(|(score, b)| *score += b));
    Matrix::dense(x.nrows(), k, scores)
}
