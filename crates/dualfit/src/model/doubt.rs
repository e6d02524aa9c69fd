//! A model that is optimal, and yet has learnt nothing.

use dualfit_kernels::Kernel;
use dualfit_matrix::MatrixView;

use super::Model;
use crate::Note;

/// So many rows, spread over the data, show how large the decision values are.
const SAMPLE: usize = 256;
/// Of the size of their terms. The default gap leaves some 1e-8 of that in a w that should be 0.
const FLAT: f64 = 1e-6;

impl Model {
    /// A warning if this is a one-class model whose decision values on its training rows, `x`, are
    /// all zero but for rounding.
    pub fn degeneracy(&self, x: MatrixView<'_>) -> Option<Note> {
        let Self::OneClass(model) = self else { return None };
        let (kernel, machine) = (model.expansion().kernel(), model.expansion().machines().first()?);
        // Its values are positive, so the rows cannot surround the origin.
        if matches!(kernel, Kernel::Rbf { .. } | Kernel::Laplace { .. }) {
            return None;
        }
        let chosen = Vec::from_iter((0..x.nrows()).step_by(x.nrows().div_ceil(SAMPLE).max(1)));
        let rows = x.by_rows().select_rows(&chosen);
        let gram = match kernel {
            Kernel::Precomputed => rows.clone(),
            _ => kernel.gram(rows.view(), rows.view()).ok()?,
        };
        let largest = |values: &[f64]| values.iter().fold(0.0, |most: f64, v| most.max(v.abs()));
        let terms = machine.multipliers.iter().sum::<f64>() * largest(gram.values());
        (largest(&model.decision(rows.view()).ok()?) <= FLAT * terms).then(|| {
            Note::warning(
                "every decision value is all but zero, so rounding tells inliers from outliers: \
                 this kernel cannot part these rows from the origin, as happens to centred data; \
                 use the rbf kernel, or leave the data uncentred"
                    .into(),
            )
        })
    }
}
