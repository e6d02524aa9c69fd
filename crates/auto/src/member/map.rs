//! The features that a member makes of the columns.

use dualfit_matrix::{Matrix, RowMatrix};
use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The rows that a thread takes at a time.
const BATCH: usize = 1024;
/// Features are stored densely if more than one in this many is not zero.
const DENSE: usize = 3;
/// No model has more levels of hats.
pub(crate) const LEVELS: u32 = 8;

/// Terms, in the order of their columns.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Map(pub Vec<Term>);

/// Some features of one column.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Term {
    /// Its position.
    pub column: usize,
    /// What is made of it.
    pub shape: Shape,
    /// Multiplies the shape's features.
    pub scale: f64,
}

/// The features of a column's value x.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs, reason = "the fields are the symbols of each formula")]
pub enum Shape {
    /// x − centre, for x clipped to a range.
    Line { centre: f64, range: [f64; 2] },
    /// z/√(1 + z²/100), for z = (x − centre)/spread.
    Squashed { centre: f64, spread: f64 },
    /// For the position u ∈ [0, 1] of x among rising knots: u − ½, and then Schauder's hats on the
    /// halves, quarters and so on of that interval, of which a row touches one at each level. Under
    /// independent Gaussian coefficients, heights of width^½ would make the curve a Brownian motion
    /// (Lévy's construction). These have width^¾, and so it is a little smoother.
    Hats { knots: Vec<f64>, levels: u32 },
}

impl Shape {
    /// A squashed value is within this many spreads of its centre.
    pub const REACH: f64 = 10.0;

    /// The number of features.
    pub fn width(&self) -> usize {
        if let Self::Hats { levels, .. } = self { 1 << levels } else { 1 }
    }

    /// Gives `emit` the features that may not be zero, after their rising numbers.
    pub(crate) fn features(&self, x: f64, mut emit: impl FnMut(usize, f64)) {
        match self {
            Self::Line { centre, range: [low, high] } => emit(0, x.clamp(*low, *high) - centre),
            Self::Squashed { centre, spread } => {
                let z = ((x - centre) / spread).clamp(-1e100, 1e100);
                emit(0, z / (1.0 + (z / Self::REACH).powi(2)).sqrt());
            }
            Self::Hats { knots, levels } => {
                let last = knots.len() - 1;
                let k = knots[1..last].partition_point(|&knot| knot <= x);
                let within = ((x - knots[k]) / (knots[k + 1] - knots[k])).clamp(0.0, 1.0);
                let u = (k as f64 + within) / last as f64;
                emit(0, u - 0.5);
                for hats in (0..*levels).map(|level| 1usize << level) {
                    let position = u * hats as f64;
                    let hat = (position as usize).min(hats - 1);
                    let height = 0.5 - (position - hat as f64 - 0.5).abs();
                    emit(hats + hat, height / (hats as f64 * (hats as f64).sqrt()).sqrt());
                }
            }
        }
    }

    fn is_sound(&self) -> bool {
        match self {
            Self::Line { range: [low, high], .. } => low <= high,
            Self::Squashed { spread, .. } => *spread > 0.0,
            Self::Hats { knots, levels } => {
                knots.len() >= 2 && knots.is_sorted_by(|a, b| a < b) && *levels <= LEVELS
            }
        }
    }
}

impl Map {
    /// The number of features.
    pub fn width(&self) -> usize {
        self.0.iter().map(|term| term.shape.width()).sum()
    }

    /// Whether it can be applied to rows of so many columns.
    pub(crate) fn suits(&self, columns: usize) -> bool {
        let is_sound = |term: &Term| term.column < columns && term.shape.is_sound();
        self.0.is_sorted_by_key(|term| term.column) && self.0.iter().all(is_sound)
    }

    /// The features of each row. Their storage follows from their values, not from that of `x`.
    pub fn apply(&self, x: &RowMatrix<'_>) -> Result<Matrix> {
        let (terms, width) = (&self.0, self.width());
        let ends = terms
            .iter()
            .scan(0, |end, term| Some(std::mem::replace(end, *end + term.shape.width())));
        let starts = ends.collect_vec();
        let keeps_zero = |term: &Term| {
            let mut all = true;
            term.shape.features(0.0, |_, value| all &= value == 0.0);
            all
        };
        // A row costs its own entries, and the terms that turn a zero into something.
        let always = terms.iter().positions(|term| !keeps_zero(term)).collect_vec();
        let batch = |first: usize| {
            let (mut lengths, mut indices, mut values) = (Vec::new(), Vec::new(), Vec::new());
            for row in (first..x.nrows().min(first + BATCH)).map(|i| x.row(i)) {
                let own = row.iter().filter(|&(_, value)| value != 0.0).flat_map(|(j, value)| {
                    let from = terms.partition_point(|term| term.column < j);
                    (from..terms.len())
                        .take_while(move |&t| terms[t].column == j)
                        .map(move |t| (t, value))
                });
                let all = own.merge_by(always.iter().map(|&t| (t, 0.0)), |a, b| a.0 <= b.0);
                let before = values.len();
                for (t, value) in all.dedup_by(|a, b| a.0 == b.0) {
                    terms[t].shape.features(value, |k, feature| {
                        if feature != 0.0 {
                            indices.push((starts[t] + k) as u32);
                            values.push(terms[t].scale * feature);
                        }
                    });
                }
                lengths.push(values.len() - before);
            }
            (lengths, indices, values)
        };
        let batches: Vec<_> = (0..x.nrows()).into_par_iter().step_by(BATCH).map(batch).collect();
        let stored = batches.iter().map(|(.., values)| values.len()).sum();
        let (mut offsets, mut indices, mut values) =
            (vec![0], Vec::with_capacity(stored), Vec::with_capacity(stored));
        for (lengths, own_indices, own_values) in batches {
            lengths.iter().for_each(|length| offsets.push(offsets[offsets.len() - 1] + length));
            indices.extend(own_indices);
            values.extend(own_values);
        }
        let z = Matrix::csr(width, offsets, indices, values).map_err(|_| Error::Overflow)?;
        Ok(if DENSE * stored > x.nrows() * width { z.to_dense() } else { z })
    }
}
