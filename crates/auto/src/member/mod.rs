//! One model of a blend.

mod link;
mod map;
mod planes;
mod sums;

use std::fmt;

use dualfit_matrix::{RowMatrix, vector};
use itertools::izip;
use serde::{Deserialize, Serialize};

pub use link::Link;
pub(crate) use map::LEVELS;
pub use map::{Map, Shape, Term};
pub(crate) use planes::{Plane, Planes, Prior};
pub(crate) use sums::{Squares, Sums};

use crate::training::Training;
use crate::{Certificate, Result};

/// What a member of a [`Blend`](crate::Blend) is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Kind {
    /// A plane under an L2 penalty.
    Linear,
    /// A plane under an L1 penalty.
    Sparse,
    /// A sum of curves, one for each column.
    Additive,
    /// A product of such curves, for counts and amounts.
    Multiplicative,
    /// Kernel ridge with the Laplace kernel, and a scale for each column.
    Kernel,
    /// The same with the RBF kernel.
    SmoothKernel,
    /// The best of the first four, plus such a Laplace kernel on what it leaves.
    Interactions,
    /// The same with the RBF kernel.
    SmoothInteractions,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Its score is that of its planes plus that of its sums, which were fitted to what the planes leave.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Member {
    pub kind: Kind,
    pub link: Link,
    pub planes: Option<Planes>,
    pub sums: Option<Sums>,
}

impl Member {
    /// Each function's score of each row.
    pub fn scores(&self, x: &RowMatrix<'_>) -> Result<Vec<Vec<f64>>> {
        let planes = self.planes.as_ref().map(|planes| planes.scores(x)).transpose()?;
        let sums = self.sums.as_ref().map(|sums| sums.scores(x)).transpose()?;
        let add = |a: Vec<_>, b: Vec<_>| izip!(a, b).map(|(a, b)| vector::plus(a, b)).collect();
        Ok(planes.into_iter().chain(sums).reduce(add).unwrap_or_default())
    }

    /// The certificate of its sums, given its planes.
    pub fn certify_sums(&self, data: &Training<'_>) -> Result<Option<Certificate>> {
        let Some(sums) = &self.sums else { return Ok(None) };
        let before = self.planes.as_ref().map(|planes| planes.scores(&data.x)).transpose()?;
        let squares = Squares::of(data, before.as_ref().map(|scores| (self.link, &scores[0][..])));
        sums.certify(&data.x, &squares).map(Some)
    }

    /// Whether it gives so many functions of so many columns.
    pub fn suits(&self, columns: usize, functions: usize) -> bool {
        let parts = usize::from(self.planes.is_some()) + usize::from(self.sums.is_some());
        (parts == 1 || (parts, functions) == (2, 1))
            && self.planes.iter().all(|planes| planes.suits(columns, functions))
            && self.sums.iter().all(|sums| sums.suits(columns, functions))
    }
}
