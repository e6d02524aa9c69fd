//! What blocks give back, and how that is added up.

use dualfit_matrix::compensated::Sum;
use dualfit_matrix::{Mat, MatRef, Monitor, vector};
use itertools::izip;
use serde::{Deserialize, Serialize};

use crate::system::absorb;
use crate::{Error, Result};

/// Every block has a row in the sample, so that of very many blocks is thinned to this length.
const MOST_SAMPLED: usize = 1 << 14;

/// What some blocks make of a [`Question`](super::Question). The default is that of no rows.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Answer {
    /// These are added in doubled precision, so that no number of blocks costs them a digit.
    sums: Vec<[f64; 2]>,
    pub(crate) maxima: Vec<f64>,
    /// Laid end to end.
    pub(super) sample: Vec<f64>,
    /// Column after column.
    matrix: Vec<f64>,
    /// Whether that is a factor R, so that it is RᵀR which is added.
    is_factor: bool,
}

impl Answer {
    /// The answer of both sets of blocks to the same question.
    pub fn plus(mut self, other: Self) -> Self {
        if self.sums.is_empty() && self.maxima.is_empty() && self.matrix.is_empty() {
            return other;
        }
        for (own, other) in izip!(&mut self.sums, other.sums) {
            let Sum { high, low } = joined(*own).plus(joined(other));
            *own = [high, low];
        }
        izip!(&mut self.maxima, other.maxima).for_each(|(own, other)| *own = own.max(other));
        self.sample.extend(other.sample);
        if self.sample.len() > MOST_SAMPLED {
            self.sample = self.sample.into_iter().step_by(2).collect();
        }
        if self.matrix.len() == other.matrix.len() && self.is_factor {
            let order = self.matrix.len().isqrt();
            let [a, b] = [&self.matrix, &other.matrix].map(|own| unpacked(own, order));
            let both = absorb(a, b, &Monitor::default().meter()).expect("nothing stops it");
            return Self::of_factor(both);
        }
        izip!(&mut self.matrix, other.matrix).for_each(|(own, other)| *own += other);
        self
    }

    pub(crate) fn of(sums: impl IntoIterator<Item = f64>) -> Self {
        Self { sums: sums.into_iter().map(|high| [high, 0.0]).collect(), ..Self::default() }
    }

    pub(crate) fn and_precise(mut self, sums: impl IntoIterator<Item = Sum>) -> Self {
        self.sums.extend(sums.into_iter().map(|Sum { high, low }| [high, low]));
        self
    }

    pub(super) fn and_maxima(mut self, maxima: impl IntoIterator<Item = impl Into<f64>>) -> Self {
        self.maxima.extend(maxima.into_iter().map(Into::into));
        self
    }

    pub(super) fn of_matrix(matrix: &Mat<f64>) -> Self {
        let columns = Vec::from_iter((0..matrix.ncols()).map(|j| matrix.col_as_slice(j)));
        Self { matrix: columns.concat(), ..Self::default() }
    }

    pub(super) fn of_factor(upper: Mat<f64>) -> Self {
        Self { is_factor: true, ..Self::of_matrix(&upper) }
    }

    pub(crate) fn into_sums(self) -> Vec<Sum> {
        self.sums.into_iter().map(joined).collect()
    }

    /// The sums, rounded.
    pub(crate) fn values(&self) -> Vec<f64> {
        self.sums.iter().map(|&sum| joined(sum).value()).collect()
    }

    /// The first few of those.
    pub(crate) fn first<const N: usize>(&self) -> [f64; N] {
        std::array::from_fn(|place| joined(self.sums[place]).value())
    }

    /// The matrix, which has so many rows.
    pub(crate) fn into_matrix(self, rows: usize) -> Result<Mat<f64>> {
        let is_finite = vector::norm_max(&self.matrix).is_finite();
        if is_finite { Ok(unpacked(&self.matrix, rows)) } else { Err(Error::Overflow) }
    }
}

fn joined([high, low]: [f64; 2]) -> Sum {
    Sum { high, low }
}

fn unpacked(values: &[f64], rows: usize) -> Mat<f64> {
    MatRef::from_column_major_slice(values, rows, values.len() / rows.max(1)).to_owned()
}
