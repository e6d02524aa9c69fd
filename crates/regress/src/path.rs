//! Fits along a list of penalties.

use dualfit_matrix::Monitor;
use dualfit_opt_core::Fit;

use crate::{Error, LinearModel};

/// The longest list that is made on request; a plot resolves far fewer.
const MOST_POINTS: usize = 10_000;

/// `points` values from `first` down to `min_ratio` times it. Where the data give no positive
/// first value, every penalty has the same fit, and the list starts at 1.
pub(crate) fn geometric(first: f64, points: usize, min_ratio: f64) -> Result<Vec<f64>, Error> {
    let valid = (1..=MOST_POINTS).contains(&points);
    Error::check_setting("the number of points", points as f64, valid, "from 1 to 10,000")?;
    let valid = min_ratio > 0.0 && min_ratio <= 1.0;
    Error::check_setting("the least ratio", min_ratio, valid, "above 0 and at most 1")?;
    let (first, last) = (if first > 0.0 { first } else { 1.0 }, (points - 1).max(1) as f64);
    Ok((0..points).map(|k| first * min_ratio.powf(k as f64 / last)).collect())
}

/// Calls `fit(alpha, the previous coefficients)` from the largest α down, and returns the fits in
/// the order of `alphas`. The models beyond the first count as work space.
pub(crate) fn along_path(
    alphas: &[f64],
    features: usize,
    monitor: &Monitor,
    mut fit: impl FnMut(f64, Option<&[f64]>) -> Result<Fit<LinearModel>, Error>,
) -> Result<Vec<Fit<LinearModel>>, Error> {
    monitor.reserve("the path", alphas.len().saturating_sub(1).saturating_mul(features))?;
    let mut order: Vec<usize> = (0..alphas.len()).collect();
    order.sort_by(|&a, &b| alphas[b].total_cmp(&alphas[a]));
    let mut fits: Vec<(usize, Fit<LinearModel>)> = Vec::new();
    for k in order {
        let next = fit(alphas[k], fits.last().map(|(_, fit)| fit.model.coefficients()))?;
        fits.push((k, next));
    }
    fits.sort_by_key(|&(k, _)| k);
    Ok(fits.into_iter().map(|(_, fit)| fit).collect())
}
