//! Ways to keep a covariance from being singular.

use dualfit_matrix::{MatRef, RowMatrix, forms, vector};

use crate::Error;

/// What replaces each covariance S. All leave [σ²I](crate::Covariance::Spherical) as it is.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Shrinkage {
    /// (1 − s) S + s D, where D is the diagonal of the pooled covariance. Units do not matter.
    Pooled(f64),
    /// (1 − s) S + s (tr S/d) I.
    Sphere(f64),
    /// (1 − s) S + s I.
    Identity(f64),
    /// S + εI, where ε is this many times the largest variance of a column over all rows.
    Floor(f64),
    /// Each class's correlations go towards a multiple of I, as far as Ledoit and Wolf's estimate
    /// says. Weights count as repeated rows. A diagonal covariance stays as it is.
    LedoitWolf,
}

forms! {
    [serde(rename_all = "kebab-case")] enum Shrinkage = "Shrinkage" {
        Sphere => f64,
        Identity => f64,
        Floor => f64,
        LedoitWolf,
        [serde(untagged)] Pooled => f64,
    }
}

impl From<f64> for Shrinkage {
    fn from(share: f64) -> Self {
        Self::Pooled(share)
    }
}

impl Shrinkage {
    /// The share s that is taken from every class's S.
    pub(crate) fn share(self) -> f64 {
        match self {
            Self::Pooled(s) | Self::Sphere(s) | Self::Identity(s) => s,
            Self::Floor(_) | Self::LedoitWolf => 0.0,
        }
    }

    pub(crate) fn is_none(self) -> bool {
        match self {
            Self::Floor(times) => times == 0.0,
            Self::LedoitWolf => false,
            _ => self.share() == 0.0,
        }
    }

    pub(crate) fn check(self) -> Result<(), Error> {
        match self {
            Self::Floor(times) if !(0.0..f64::INFINITY).contains(&times) => {
                Err(Error::Floor(times))
            }
            _ if !(0.0..=1.0).contains(&self.share()) => Err(Error::Shrinkage(self.share())),
            _ => Ok(()),
        }
    }
}

/// The s for which (1 − s) C + s μI is expected to be nearest to a class's true correlations: the
/// sampling variance of its correlations C over their squared distance from μI, and at most 1.
///
/// `scatter` is any multiple of the covariance. A constant column has correlations of 0.
pub(crate) fn ledoit_wolf(
    rows: &RowMatrix,
    members: &[(usize, f64)],
    (mean, variances): (&[f64], &[f64]),
    scatter: MatRef<f64>,
) -> f64 {
    let varying = Vec::from_iter((0..mean.len()).filter(|&j| variances[j] > 0.0));
    let mut squares = 0.0;
    for &j in &varying {
        let correlation =
            |i: usize| scatter[(i, j)] / scatter[(i, i)].sqrt() / scatter[(j, j)].sqrt();
        squares += varying.iter().map(|&i| correlation(i).powi(2)).sum::<f64>();
    }
    let (mut fourths, mut weight, mut centred) = (0.0, 0.0, vec![0.0; mean.len()]);
    for &(i, own) in members {
        rows.row(i).write_centred(mean, 1.0, &mut centred);
        let length: f64 = varying.iter().map(|&j| centred[j].powi(2) / variances[j]).sum();
        (fourths, weight) = (fourths + own * length * length, weight + own);
    }
    let noise = (fourths / weight - squares) / weight;
    let distance = squares - (varying.len() as f64).powi(2) / mean.len() as f64;
    if distance > 0.0 { (noise / distance).clamp(0.0, 1.0) } else { 0.0 }
}

/// The diagonal of that μI in the columns' own units, which are 1 for a constant.
pub(crate) fn sphere_of_correlations(variances: &[f64]) -> Vec<f64> {
    let mu = variances.iter().filter(|&&v| v > 0.0).count() as f64 / variances.len() as f64;
    vector::scaled(mu, &Vec::from_iter(variances.iter().map(|&v| if v > 0.0 { v } else { 1.0 })))
}
