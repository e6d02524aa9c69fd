//! Kernel functions, explicit feature maps, and Gram matrices at the speed of a matrix product.
//!
//! ```
//! use dualfit_kernels::{Kernel, Matrix, PolynomialFeatures};
//!
//! let x = Matrix::from_rows(&[[0.0, 0.0], [1.0, 2.0]])?;
//! let gram = Kernel::rbf(0.1).gram(x.view(), x.view())?;
//! assert!((gram.values()[1] - (-0.5_f64).exp()).abs() < 1e-15);
//!
//! // x₁, x₂, x₁², x₁x₂, x₂²
//! let mapped = PolynomialFeatures::new(2).transform(x.view())?;
//! assert_eq!(mapped.row(1).values(), [1.0, 2.0, 1.0, 2.0, 4.0]);
//! # Ok::<(), dualfit_kernels::Error>(())
//! ```
//!
//! [`Kernel`] is enough for most uses. A solver prepares its rows once as [`Points`], and reads
//! their Gram matrix through [`Gram`], which keeps a bounded cache of rows.

mod cache;
mod columns;
mod definite;
mod dictionary;
mod distances;
mod error;
mod expand;
mod explicit;
mod features;
mod gram;
mod kernel;
mod link;
mod nonzeros;
mod origin;
mod panels;
mod points;
mod precise;
mod product;
mod stored;
mod sweep;
mod symmetric;
mod vectors;

pub use columns::Columns;
pub use definite::{feature_map_of, is_positive_semidefinite};
pub use dictionary::Dictionary;
pub use distances::Distances;
pub use dualfit_matrix::{self as matrix, Matrix, MatrixView};
pub use error::Error;
pub use features::{
    MAX_MAPPED_FEATURES, MAX_VALUES, PolynomialFeatures, monomials, radial, subset_products,
};
pub use gram::Gram;
pub use kernel::{Kernel, KernelFunction};
pub use points::Points;
pub use product::Product;
pub use vectors::Vectors;
