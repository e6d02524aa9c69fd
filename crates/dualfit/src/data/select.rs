//! A part of a dataset's rows, as a dataset.

use super::{Dataset, Inputs, Response};

impl Dataset {
    /// Only these rows, which must rise. The columns keep their types.
    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        let inputs = match &self.inputs {
            Inputs::Matrix { x, .. } => Inputs::matrix(x.select_rows(rows)),
            Inputs::Table { table, schema } => {
                let mut table = table.clone();
                table.retain(|row| rows.binary_search(&row).is_ok());
                Inputs::Table { table, schema: schema.clone() }
            }
        };
        let (origin, response) = (self.origin.clone(), self.response.select(rows));
        Self { inputs, origin, response, notes: Vec::new(), lines: None, access: self.access }
    }

    /// All the rows, with weight 0 for any but these.
    pub(crate) fn masked(&self, rows: &[usize]) -> Self {
        Self { response: self.response.masked(rows, self.rows()), ..self.clone() }
    }
}

impl Response {
    /// The same `all` rows, with weight 0 for any but the chosen ones.
    pub(crate) fn masked(&self, chosen: &[usize], all: usize) -> Self {
        let mut weights = vec![0.0; all];
        chosen.iter().for_each(|&i| weights[i] = self.weights.as_ref().map_or(1.0, |own| own[i]));
        Self { weights: Some(weights), ..self.clone() }
    }

    /// Of `all` rows, those whose weight is not 0.
    pub(crate) fn counted(&self, all: usize) -> Vec<usize> {
        (0..all).filter(|&row| self.weights.as_ref().is_none_or(|own| own[row] > 0.0)).collect()
    }
}
