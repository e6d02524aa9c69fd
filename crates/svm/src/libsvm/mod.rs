//! LIBSVM's model files, read, written and applied as LIBSVM applies them.
//!
//! Such a file holds no objective, so a [`Model`] predicts but has no certificate. Its features
//! are known by their indices in LIBSVM's data files: wherever a matrix is passed, `first_index`
//! is the index of its first column, which is 1 for most files.
//!
//! ```
//! use dualfit_svm::libsvm::{Columns, Model};
//! use dualfit_svm::{Kernel, Matrix, Svc};
//!
//! let x = Matrix::from_rows(&[[0.0], [1.0], [3.0]])?;
//! let fit = Svc::new(Kernel::rbf(1.0)).c(10.0).fit(x.view(), &[5, 5, 7])?;
//! let text = Model::from_classifier(&fit.model, |&label| label, Columns::From(1))?.to_string();
//! assert!(text.starts_with("svm_type c_svc\nkernel_type rbf\n"));
//!
//! let model: Model = text.parse()?;
//! assert_eq!(model.predict(x.view(), 1)?, [5.0, 5.0, 7.0]);
//! # Ok::<(), dualfit_svm::Error>(())
//! ```

mod convert;
mod density;
mod predict;
mod read;
mod write;

pub use convert::Columns;
use dualfit_matrix::Row;

use crate::{Error, Kernel, Matrix};

/// What a model was trained as. The order is that of `svm-train -s`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// C-classification.
    CSvc,
    /// ν-classification.
    NuSvc,
    /// Novelty detection.
    OneClass,
    /// ε-regression.
    EpsilonSvr,
    /// ν-regression.
    NuSvr,
}

impl Kind {
    /// Every kind, at its number.
    pub const ALL: [Self; 5] =
        [Self::CSvc, Self::NuSvc, Self::OneClass, Self::EpsilonSvr, Self::NuSvr];

    /// Whether it predicts classes.
    pub fn is_classifier(self) -> bool {
        matches!(self, Self::CSvc | Self::NuSvc)
    }

    /// Whether it predicts a quantity.
    pub fn is_regressor(self) -> bool {
        matches!(self, Self::EpsilonSvr | Self::NuSvr)
    }

    fn name(self) -> &'static str {
        ["c_svc", "nu_svc", "one_class", "epsilon_svr", "nu_svr"][self as usize]
    }
}

/// The contents of a LIBSVM model file. `to_string` writes it and `parse` reads it.
///
/// A machine is f(x) = Σ cᵢ k(xᵢ, x) − ρ. That of a pair of classes is positive for the earlier.
#[derive(Debug, Clone, PartialEq)]
pub struct Model {
    kind: Kind,
    kernel: Kernel,
    /// A classifier's labels, and how many support vectors each has.
    labels: Vec<i32>,
    counts: Vec<usize>,
    /// ρ of each machine.
    rho: Vec<f64>,
    /// P(earlier class) = 1/(1 + exp(A f + B)). A regressor has one A: the scale of its errors.
    prob_a: Vec<f64>,
    prob_b: Vec<f64>,
    /// The decision values at which a one-class probability steps up.
    marks: Vec<f64>,
    /// A row for each support vector, class after class: its c against each other class.
    coefficients: Matrix,
    /// The support vectors. Under a precomputed kernel, their serial numbers at index 0.
    vectors: Matrix,
    first_index: u32,
}

impl Model {
    /// What the model was trained as.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// A classifier's labels, in the model's order.
    pub fn labels(&self) -> &[i32] {
        &self.labels
    }

    /// ρ of each machine.
    pub fn rho(&self) -> &[f64] {
        &self.rho
    }

    /// Whether the model has probabilities or, as a regressor, an [`error_scale`](Self::error_scale).
    pub fn has_probabilities(&self) -> bool {
        !(self.prob_a.is_empty() && self.marks.is_empty())
    }

    /// σ of the Laplace distribution that a regressor's errors follow.
    pub fn error_scale(&self) -> Option<f64> {
        self.prob_a.first().copied().filter(|_| self.kind.is_regressor())
    }
}

/// Where a support vector of class `own` keeps its coefficient against class `other`.
fn slot(own: usize, other: usize) -> usize {
    if other > own { other - 1 } else { other }
}

/// The rows moved `by` columns to the right, among `columns` in all.
fn sparse<'a>(
    rows: impl Iterator<Item = Row<'a>>,
    by: u32,
    columns: usize,
) -> Result<Matrix, Error> {
    let (mut offsets, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
    for row in rows {
        for (j, value) in row.iter().filter(|&(_, value)| value != 0.0) {
            indices.push(j as u32 + by);
            values.push(value);
        }
        offsets.push(values.len());
    }
    Ok(Matrix::csr(columns, offsets, indices, values)?)
}
