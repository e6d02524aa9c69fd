//! The thesis's data as its models see it.

use anyhow::Result;
use dualfit::Matrix;
use dualfit::datasets::{Pca, Scaler, Scaling};

use crate::fixtures::thesis::{Part, Set};

pub struct Rows {
    pub x: Matrix,
    pub y: Vec<f64>,
}

impl Rows {
    pub fn classes(&self) -> Vec<usize> {
        self.y.iter().map(|&y| y as usize).collect()
    }

    /// (x₁, x₂), or (x, y) where there is one feature.
    pub fn points(&self) -> Vec<[f64; 2]> {
        let point = |(x, y): (&[f64], &f64)| [x[0], *x.get(1).unwrap_or(y)];
        self.x.rows().map(|row| row.values()).zip(&self.y).map(point).collect()
    }
}

pub struct Prepared {
    pub all: Rows,
    pub train: Rows,
    pub validation: Rows,
}

/// Reduces Iris to two principal components, and standardises the features and a regression's
/// target. Each step is fitted on the training rows.
pub fn prepare(set: Set) -> Result<Prepared> {
    let samples = set.samples();
    let [train, validation] = [Part::Train, Part::Validation]
        .map(|part| (0..samples.len()).filter(|&i| samples[i].part == part).collect::<Vec<_>>());
    let standardise = |x: Matrix| {
        Scaler::fit(Scaling::Standard, x.select_rows(&train).view(), None)?.transform_owned(x)
    };

    let mut x = Matrix::from_rows(&samples.iter().map(|sample| &sample.x).collect::<Vec<_>>())?;
    if set == Set::Iris2 {
        x = Pca::fit(x.select_rows(&train).view(), 2, None)?.transform(x.view())?;
    }
    let mut y: Vec<f64> = samples.iter().map(|sample| sample.y).collect();
    if set.classes().is_none() {
        y = standardise(Matrix::dense(y.len(), 1, y)?)?.into_values();
    }
    let all = Rows { x: standardise(x)?, y };
    let [train, validation] = [&train, &validation].map(|rows| Rows {
        x: all.x.select_rows(rows),
        y: rows.iter().map(|&i| all.y[i]).collect(),
    });
    Ok(Prepared { all, train, validation })
}
