//! Sparse rows that are far wider than what they store.

use dualfit_matrix::{Matrix, RowMatrix, StoredColumns};
use serde::{Deserialize, Serialize};

use crate::data::Inputs;
use crate::{Dataset, Error, KernelKind, Settings};

/// The columns that the training rows use. Nothing is learnt or kept about any other.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Wide {
    pub stored: StoredColumns,
    /// Whether the model sees the other columns too, unscaled. They count in a kernel's distances,
    /// whereas a linear function would give them the coefficient 0.
    pub keep_others: bool,
}

impl Wide {
    /// Goes by all rows, so that every fold has the same features.
    pub fn of(dataset: &Dataset, settings: &Settings) -> Option<Self> {
        let Inputs::Matrix { x, .. } = &dataset.inputs else { return None };
        let curved = settings.uses("kernel") && settings.kernel_kind() != KernelKind::Linear;
        let keep_others = curved && settings.pca.is_none();
        StoredColumns::of(x.view()).map(|stored| Self { stored, keep_others })
    }

    /// `x`, with `narrow` in place of its stored columns.
    pub fn replace(&self, x: &RowMatrix<'_>, narrow: &RowMatrix<'_>) -> Result<Matrix, Error> {
        let columns = self.stored.columns();
        let (mut offsets, mut entries) = (vec![0], Vec::new());
        for (row, narrow) in x.rows().zip(narrow.rows()) {
            let (start, all) = (entries.len(), row.iter().map(|(j, value)| (j as u32, value)));
            entries.extend(all.filter(|(j, _)| columns.binary_search(j).is_err()));
            entries.extend(narrow.iter().map(|(k, value)| (columns[k], value)));
            entries[start..].sort_by_key(|&(j, _)| j);
            offsets.push(entries.len());
        }
        let (indices, values) = entries.into_iter().unzip();
        Ok(Matrix::csr(x.ncols(), offsets, indices, values)?)
    }
}
