//! Functions that are sums of kernel values, over a map's features.

use dualfit_matrix::{RowMatrix, vector};
use dualfit_regress::{Centres, Kernel, KernelRidge};
use itertools::{Itertools, izip};
use serde::{Deserialize, Serialize};

use super::{Link, Map};
use crate::training::Training;
use crate::{Certificate, Result};

/// The least slope of a mean in its score. It bounds the working residual of a row that was all but
/// ruled out, which would otherwise drown the rest.
const FLOOR: f64 = 0.01;
/// Columns that were computed, as principal components are, may have other last digits on another
/// processor. A centre stands for its row if they differ by no more, beside a length scale of 1.
const ROUNDING: f64 = 1e-10;

/// The minimisers of Σ sᵢ(yᵢ − f(zᵢ) − b)² + α‖f‖².
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sums {
    pub map: Map,
    pub alpha: f64,
    /// Whether the sums are restricted to their centres. Otherwise every row is one.
    pub compact: bool,
    pub functions: Centres,
}

/// The targets and weights of a kernel's least squares.
pub(crate) struct Squares {
    pub targets: Vec<Vec<f64>>,
    pub weights: Vec<f64>,
}

impl Squares {
    /// Those of the data or, from the `scores` of a single function, those of one more step of
    /// Fisher's scoring.
    pub fn of(data: &Training<'_>, after: Option<(Link, &[f64])>) -> Self {
        let Some((link, scores)) = after else {
            return Self { targets: data.targets.clone(), weights: data.weights.clone() };
        };
        let working = izip!(&data.targets[0], scores).map(|(&y, &f)| link.working(y, f, FLOOR));
        let (residuals, weights): (_, Vec<_>) =
            izip!(working, &data.weights).map(|((r, h), s)| (r, s * h)).unzip();
        let weights = vector::scaled(data.rows() as f64 / vector::sum(&weights), &weights);
        Self { targets: vec![residuals], weights }
    }

    pub fn slices(&self) -> Vec<&[f64]> {
        self.targets.iter().map(Vec::as_slice).collect()
    }
}

impl Sums {
    pub fn settings(kernel: &Kernel, alpha: f64, centres: Option<usize>) -> KernelRidge {
        KernelRidge::new(kernel.clone(), alpha).centres(centres)
    }

    /// Each function's value at each row.
    pub fn scores(&self, x: &RowMatrix<'_>) -> Result<Vec<Vec<f64>>> {
        let values = self.functions.values(self.map.apply(x)?.view())?;
        let k = values.ncols();
        Ok((0..k).map(|c| vector::column(values.values(), c, k)).collect_vec())
    }

    pub fn certify(&self, x: &RowMatrix<'_>, squares: &Squares) -> Result<Certificate> {
        let Self { map, alpha, compact, functions } = self;
        let centres = compact.then(|| functions.support().len());
        let z = map.apply(x)?.with_near_rows(functions.support(), functions.vectors(), ROUNDING);
        let settings = Self::settings(functions.kernel(), *alpha, centres);
        settings.certify_several(functions, z.view(), &squares.slices(), &squares.weights)
    }

    pub fn suits(&self, columns: usize, functions: usize) -> bool {
        let width = self.map.suits(columns).then(|| self.map.width());
        Some(self.functions.vectors().ncols()) == width
            && self.functions.intercepts().len() == functions
    }
}
