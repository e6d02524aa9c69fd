//! Fits along a list of penalties.

use dualfit_opt_core::{Control, Fit, Status};

use crate::data::Data;
use crate::model::Objective;
use crate::penalty::Penalty;
use crate::residual::{Point, Residual};
use crate::{Error, LinearModel};

/// The longest list that is made on request; a plot resolves far fewer.
const MOST_POINTS: usize = 10_000;

/// Where the L2 term outweighs the loss's curvature this many times, it alone keeps a model near
/// zero. A path that starts beyond that would end before the model had left zero.
pub(crate) const RIDGE_LIKE: f64 = 100.0;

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

/// What a solver makes of one penalty: the fit, and the rank if it found one.
pub(crate) type Solved = (Fit<Point>, Option<usize>);

/// Fits from the largest α down, and returns the fits in the order of `alphas`. The models beyond
/// the first count as work space.
///
/// `solve` gets each penalty and the coefficients before it, which at first are the `start`. Once
/// time is up or the user has cancelled, the remaining fits all take the last point.
pub(crate) fn along_path(
    data: &Data<'_>,
    alphas: &[f64],
    objective: impl Fn(f64) -> Objective,
    (factors, start): (Option<&[f64]>, Option<&[f64]>),
    control: &Control,
    mut solve: impl FnMut(Penalty<'_>, &[f64]) -> Result<Solved, Error>,
) -> Result<Vec<Fit<LinearModel>>, Error> {
    let (monitor, features) = (control.monitor(), &data.features);
    monitor.reserve("the path", alphas.len().saturating_sub(1).saturating_mul(features.width))?;
    features.reserve(LinearModel::VECTORS * alphas.len(), &monitor)?;
    let mut order: Vec<usize> = (0..alphas.len()).collect();
    order.sort_by(|&a, &b| alphas[b].total_cmp(&alphas[a]));
    let mut w = start.map_or_else(|| vec![0.0; data.x.ncols()], |start| features.gather(start));
    let (mut fits, mut stopped, mut evidence) = (vec![None; alphas.len()], None, None);
    for k in order {
        let mut objective = objective(alphas[k]);
        let penalty = objective.penalty(data);
        let solved = match stopped {
            Some(status) => Err(status),
            None => match solve(penalty, &w) {
                Ok(solved) => Ok(solved),
                Err(error) => Err(error.into_status()?),
            },
        };
        let (fit, found) = solved.unwrap_or_else(|short| {
            let model = Point::new(data, &w);
            let evidence = evidence.get_or_insert_with(|| Residual::new(data, &model).evidence);
            let certificate = penalty.certificate(data, &w, evidence);
            let status = if certificate.reaches(control.gap) { Status::Optimal } else { short };
            stopped = Some(short);
            (Fit { model, certificate, status, iterations: 0 }, None)
        });
        if matches!(fit.status, Status::TimeLimit | Status::Cancelled) {
            stopped = Some(fit.status);
        }
        if let Objective::LeastSquares { rank } = &mut objective {
            *rank = found;
        }
        w.copy_from_slice(fit.model.coefficients());
        fits[k] = Some(LinearModel::from_fit(fit, objective, factors, data)?);
    }
    Ok(fits.into_iter().flatten().collect())
}
