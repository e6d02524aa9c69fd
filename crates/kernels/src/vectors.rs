//! The training rows that a fitted model sums over.

use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use dualfit_matrix::Matrix;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Error, Kernel, Points};

/// Sparse rows are packed densely if that takes at most half of so many bytes.
const MEMORY: usize = 1 << 30;

type Prepared<'a> = OnceLock<Points<'a>>;

self_cell::self_cell! {
    struct Rows {
        owner: Matrix,
        #[not_covariant]
        dependent: Prepared,
    }
}

/// A matrix that keeps its rows prepared as [`Points`], since preparing them takes longer than
/// predicting a few rows. Clones share both, and it is saved as the matrix.
#[derive(Clone)]
pub struct Vectors(Arc<Rows>);

impl Vectors {
    /// Calls `work` on the rows as points of this kernel. Those of the first kernel are kept.
    pub fn with_points<T>(
        &self,
        kernel: &Kernel,
        work: impl FnOnce(&Points<'_>) -> T,
    ) -> Result<T, Error> {
        self.0.with_dependent(|rows, kept| match kept.get() {
            Some(points) if points.kernel() == kernel => Ok(work(points)),
            // Preparing is parallel work, during which no lock may be held.
            _ => {
                let points = Points::new(kernel, rows.view(), MEMORY)?;
                let result = work(&points);
                drop(kept.set(points));
                Ok(result)
            }
        })
    }
}

impl From<Matrix> for Vectors {
    fn from(rows: Matrix) -> Self {
        Self(Arc::new(Rows::new(rows, |_| OnceLock::new())))
    }
}

impl Deref for Vectors {
    type Target = Matrix;

    fn deref(&self) -> &Matrix {
        self.0.borrow_owner()
    }
}

impl PartialEq for Vectors {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl fmt::Debug for Vectors {
    fn fmt(&self, to: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(to)
    }
}

impl Serialize for Vectors {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        (**self).serialize(to)
    }
}

impl<'de> Deserialize<'de> for Vectors {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Matrix::deserialize(from).map(Self::from)
    }
}
