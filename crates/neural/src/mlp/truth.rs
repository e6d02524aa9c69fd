//! The losses, on a batch of rows at once.

use std::ops::Range;

use dualfit_matrix::elementary::{exp, ln_1p};
use dualfit_matrix::{Targets, vector, vectorised};

use super::network::BATCH;

/// What the outputs should be.
#[derive(Clone, Copy)]
pub(super) enum Truth<'a> {
    /// Class indices, under the log-loss. A single output is the log-odds of the second class.
    Classes(Targets<'a, usize>),
    /// Numbers, under half the squared error.
    Numbers(Targets<'a>),
}

impl Truth<'_> {
    pub fn weights(&self) -> Option<&[f64]> {
        match self {
            Self::Classes(y) => y.weights,
            Self::Numbers(y) => y.weights,
        }
    }

    #[inline]
    pub fn weight(&self, i: usize) -> f64 {
        self.weights().map_or(1.0, |weights| weights[i])
    }

    /// The weight of all of so many rows.
    pub fn total(&self, rows: usize) -> f64 {
        self.weights().map_or(rows as f64, vector::sum)
    }

    /// Returns the weighted loss of a batch, and replaces its outputs with the derivatives in them.
    pub fn loss(&self, rows: Range<usize>, outputs: &mut [f64], spare: &mut Vec<f64>) -> f64 {
        let (mut losses, width) = ([0.0; BATCH], outputs.len() / rows.len());
        match self {
            Self::Numbers(y) => vectorised!(for ((f, y), loss) in
                outputs.iter_mut().zip(&y.values[rows.clone()]).zip(&mut losses)
            {
                *f -= y;
                *loss = 0.5 * *f * *f;
            }),
            Self::Classes(y) => {
                losses = log_loss(&y.values[rows.clone()], outputs, spare);
            }
        }
        if let Some(weights) = self.weights() {
            let rows = weights[rows].iter().zip(outputs.chunks_mut(width));
            for ((&weight, derivatives), loss) in rows.zip(&mut losses) {
                // A row of weight 0 is absent, even if its loss overflows.
                let weigh =
                    |term: &mut f64| *term = if weight > 0.0 { weight * *term } else { 0.0 };
                derivatives.iter_mut().chain([loss]).for_each(weigh);
            }
        }
        vector::sum(&losses)
    }
}

/// Turns a batch's scores, `width` in each row, into their classes' probabilities.
pub(super) fn probabilities(scores: &mut [f64], width: usize, spare: &mut Vec<f64>) {
    // They are the derivatives for a row of no class.
    log_loss(&[usize::MAX; BATCH][..scores.len() / width], scores, spare);
}

/// Each row's −ln p of its class, for p ∝ e^score. The scores become p − [class].
///
/// The rows go side by side, since there may be too few classes to fill a register.
fn log_loss(classes: &[usize], scores: &mut [f64], spare: &mut Vec<f64>) -> [f64; BATCH] {
    let (rows, width) = (classes.len(), scores.len() / classes.len());
    // Of two classes, the first has a score of 0.
    let unscored = usize::from(width == 1);
    spare.clear();
    spare.resize((unscored + width) * BATCH, 0.0);
    let by_class = spare.as_chunks_mut::<BATCH>().0;
    for (k, z) in by_class[unscored..].iter_mut().enumerate() {
        z.iter_mut().zip(scores.chunks_exact(width)).for_each(|(z, row)| *z = row[k]);
    }
    // With the highest score's 1 left out of the rest, a small loss keeps its digits.
    let (mut top, mut losses) = (by_class[0], [0.0; BATCH]);
    let (mut rest, mut ties, mut scale) = ([0.0; BATCH], [-1.0; BATCH], [0.0; BATCH]);
    vectorised!({
        for z in &by_class[1..] {
            for i in 0..BATCH {
                top[i] = if z[i] > top[i] { z[i] } else { top[i] };
            }
        }
        for (k, z) in by_class.iter_mut().enumerate() {
            for i in 0..rows.min(BATCH) {
                let behind = top[i] - z[i];
                losses[i] += if classes[i] == k { behind } else { 0.0 };
                z[i] = exp(-behind);
                rest[i] += if behind == 0.0 { 0.0 } else { z[i] };
                ties[i] += if behind == 0.0 { 1.0 } else { 0.0 };
            }
        }
        for i in 0..rows.min(BATCH) {
            losses[i] += ln_1p(rest[i] + ties[i]);
            scale[i] = (1.0 + (rest[i] + ties[i])).recip();
        }
        for (k, z) in by_class.iter_mut().enumerate() {
            for i in 0..rows.min(BATCH) {
                z[i] = z[i] * scale[i] - if classes[i] == k { 1.0 } else { 0.0 };
            }
        }
    });
    for (k, z) in by_class[unscored..].iter().enumerate() {
        z.iter().zip(scores.chunks_exact_mut(width)).for_each(|(z, row)| row[k] = *z);
    }
    losses
}
