//! The probabilities of a one-class model, as LIBSVM has them in its later versions.
//!
//! Marks divide the training rows on either side of the boundary into groups of equal size, by
//! their decision values. A row's probability of being normal is the share of marks below its own.

use super::{Kind, Model};
use crate::{Error, Matrix, MatrixView};

/// As many as LIBSVM's files have.
pub(super) const MARKS: usize = 10;

impl Model {
    /// Gives a one-class model [`probabilities`](Self::probabilities), from its training rows.
    /// With under five rows on a side of the boundary, or for another kind, nothing changes.
    pub fn with_density(self, x: MatrixView<'_>, first_index: u32) -> Result<Self, Error> {
        const GROUPS: usize = MARKS / 2;
        if self.kind != Kind::OneClass {
            return Ok(self);
        }
        let values = self.map_values(x, first_index, 1, &|values, out| out[0] = values[0])?;
        let mut values = values.into_values();
        values.sort_unstable_by(f64::total_cmp);
        let (outside, inside) = values.split_at(values.partition_point(|&value| value < 0.0));
        if outside.len().min(inside.len()) < GROUPS {
            return Ok(self);
        }
        let below = (0..GROUPS).map(|k| outside[k * outside.len() / GROUPS]);
        let above = (1..=GROUPS).map(|k| inside[k * inside.len() / GROUPS - 1]);
        let edges = Vec::from_iter(below.chain([0.0]).chain(above));
        Ok(Self { marks: edges.windows(2).map(|ends| ends[0].midpoint(ends[1])).collect(), ..self })
    }

    /// The probabilities of being normal and of being an outlier.
    pub(super) fn normality(&self, x: MatrixView<'_>, first_index: u32) -> Result<Matrix, Error> {
        self.map_values(x, first_index, 2, &|values, out| {
            // Beyond the outer marks, LIBSVM stops just short of certainty.
            out[0] = match self.marks.iter().position(|&mark| values[0] < mark) {
                Some(0) => 0.001,
                Some(passed) => passed as f64 / MARKS as f64,
                None => 0.999,
            };
            out[1] = 1.0 - out[0];
        })
    }
}
