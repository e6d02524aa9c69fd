//! What a model says of some rows.

use dualfit_matrix::Matrix;

use crate::Error;

/// A prediction for each row.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Predicted {
    /// Numbers.
    Values(Vec<f64>),
    /// Numbers, in a column for each of several targets.
    Several(Matrix),
    /// Positions in the list of classes.
    Classes(Vec<usize>),
}

impl Predicted {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        match self {
            Self::Values(values) => values.len(),
            Self::Several(values) => values.nrows(),
            Self::Classes(classes) => classes.len(),
        }
    }

    /// The numbers for each target. Classes have none.
    pub fn columns(&self) -> Vec<Vec<f64>> {
        match self {
            Self::Values(values) => vec![values.clone()],
            Self::Several(values) => {
                let dense = values.to_dense();
                let column = |k| dense.rows().map(|row| row.values()[k]).collect();
                (0..dense.ncols()).map(column).collect()
            }
            Self::Classes(_) => Vec::new(),
        }
    }

    /// The numbers times each row's exposure, if the rows have one. They must all be finite.
    pub(crate) fn exposed(self, exposure: Option<&[f64]>) -> Result<Self, Error> {
        match (self, exposure) {
            (Self::Values(mut values), _) => {
                values.iter_mut().zip(exposure.unwrap_or_default()).for_each(|(y, by)| *y *= by);
                let finite = values.iter().all(|y| y.is_finite());
                finite
                    .then_some(Self::Values(values))
                    .ok_or(dualfit_datasets::Error::Overflow.into())
            }
            (several @ Self::Several(_), Some(_)) => {
                let each = several.columns().into_iter().map(|y| Self::Values(y).exposed(exposure));
                Self::several(&each.collect::<Result<Vec<_>, _>>()?)
            }
            (other, _) => Ok(other),
        }
    }

    /// The rows of predictions of one kind, end to end.
    pub(crate) fn joined<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Result<Self, Error> {
        let (mut values, mut classes, mut last) = (Vec::new(), Vec::new(), None);
        for part in parts {
            match *last.insert(part) {
                Self::Values(own) => values.extend(own),
                Self::Several(own) => values.extend(own.values()),
                Self::Classes(own) => classes.extend(own),
            }
        }
        Ok(match last {
            Some(Self::Several(own)) => {
                Self::Several(Matrix::dense(values.len() / own.ncols(), own.ncols(), values)?)
            }
            Some(Self::Classes(_)) => Self::Classes(classes),
            _ => Self::Values(values),
        })
    }

    /// Puts the numbers that were predicted for each target side by side.
    pub(crate) fn several(parts: &[Self]) -> Result<Self, Error> {
        let columns = Vec::from_iter(parts.iter().flat_map(Self::columns));
        let rows = columns.first().map_or(0, Vec::len);
        let values = Vec::from_iter((0..rows).flat_map(|i| columns.iter().map(move |y| y[i])));
        if !values.iter().all(|y| y.is_finite()) {
            return Err(dualfit_datasets::Error::Overflow.into());
        }
        Ok(Self::Several(Matrix::dense(rows, parts.len(), values)?))
    }
}
