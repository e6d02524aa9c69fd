//! Iterative refinement: solve the normal equations roughly for the residuals that doubled
//! precision finds, until the coefficients stop changing.

use dualfit_matrix::{MatrixView, Monitor, Stopped, vector};
use dualfit_opt_core::{Certificate, Control, Fit, Progress, Status};

use super::factor::Factor;
use super::inverse::{Inverse, Normal};
use crate::Error;
use crate::data::{Data, gather};
use crate::path::Solved;
use crate::penalty::Penalty;
use crate::residual::{Point, Residual};

/// A step that is not this much smaller than the last one, in energy, is made of rounding errors.
pub(crate) const CONTRACTION: f64 = 0.25;
/// A coefficient that explains less than this share of the targets is refined only as far as one
/// that explains this much. Otherwise a true zero would never settle.
const NEGLIGIBLE: f64 = 1e-8;
/// Ridge settles at this relative change: its gradient is a difference of rounded terms, so the
/// last bit or two would never stop moving.
const RIDGE_CHANGE: f64 = 1e-14;
/// The intercept makes up for the coefficients' rounding once that costs this share of the loss.
/// Below it, the intercept is better left correctly rounded.
const ROUNDING_LOSS: f64 = 1e-12;

impl Normal<'_> {
    /// The minimiser of least norm, and the rank if a factorisation found it. Only conjugate
    /// gradients have a use for the `start`.
    pub fn fit(&self, penalty: Penalty<'_>, start: Option<&[f64]>) -> Result<Solved, Error> {
        let (data, (n, d)) = (self.data, self.data.shape());
        let c = || (0..d).map(|j| penalty.of(j).1).collect();
        let inverse = self.inverse(c(), penalty.factors.is_none())?;
        let start = start.filter(|_| matches!(inverse, Inverse::Iterative(_)));
        let start = Point::new(data, start.unwrap_or(&vec![0.0; d]));
        let fit = self.refine(&inverse, penalty, start, 0);
        Ok(match &inverse {
            Inverse::Iterative(_) => (fit, None),
            // The dual form cannot see a tiny error in the coefficient of a huge column, but the
            // certificate can.
            Inverse::Dual(.., alpha) if *alpha > 0.0 && fit.status == Status::PrecisionLimit => {
                (self.refine(&self.inverse(c(), false)?, penalty, fit.model, fit.iterations), None)
            }
            Inverse::Dual(..) => (fit, Some(n - usize::from(data.intercept))),
            Inverse::Primal(factor) if factor.dependent.is_empty() || factor.basis.is_empty() => {
                (fit, Some(factor.basis.len()))
            }
            Inverse::Primal(factor) => {
                let start = Point::new(data, &self.least_norm(factor, fit.model.coefficients())?);
                (self.refine(&inverse, penalty, start, fit.iterations), Some(factor.basis.len()))
            }
        })
    }

    /// Spreads the coefficients z of the basis over the dependent columns too. Those get v and
    /// the basis z − Tv, so the least norm is itself a ridge problem: min ‖z − Tv‖² + ‖v‖².
    fn least_norm(&self, factor: &Factor, w: &[f64]) -> Result<Vec<f64>, Error> {
        let z = gather(w, &factor.basis);
        let t = MatrixView::try_from(factor.combinations.as_ref())?;
        let v = minimiser(&Data::new(t, (&z).into(), false)?, 1.0, self.control)?;
        let mut w = w.to_vec();
        factor.dependent.iter().zip(v.coefficients()).for_each(|(&j, &v)| w[j] = v);
        factor.basis.iter().zip(t.mul_vec(v.coefficients())).for_each(|(&j, moved)| w[j] -= moved);
        Ok(w)
    }

    fn refine(
        &self,
        inverse: &Inverse<'_>,
        penalty: Penalty<'_>,
        mut point: Point,
        mut iterations: usize,
    ) -> Fit<Point> {
        let (data, control) = (self.data, self.control);
        let mut multipliers = vec![0.0; data.y.len()];
        let (mut last_energy, mut stopped) = (f64::INFINITY, None);
        let (residual, certificate) = loop {
            let residual = Residual::new(data, &point);
            let certificate = penalty.certificate(data, point.coefficients(), &residual.evidence);
            let reached = certificate.reaches(control.gap);
            stopped =
                stopped.or_else(|| control.interrupt(Progress::new(iterations, &certificate)));
            if stopped.is_some() || (reached && matches!(inverse, Inverse::Iterative(_))) {
                break (residual, certificate);
            }
            let pull = |(j, g): (usize, &f64)| {
                let c = penalty.of(j).1;
                (-c).mul_add(point.high[j], *g) - c * point.correction(j)
            };
            let g: Vec<f64> = residual.evidence.correlations.iter().enumerate().map(pull).collect();
            let (step, energy) = match inverse {
                Inverse::Primal(factor) => with_energy(factor.solve(&g), &g),
                Inverse::Dual(dual, factor, alpha) => {
                    // At the optimum √s u = αβ. Steps in β avoid a division by α.
                    let scaled = residual.values.iter().zip(&dual.columns.roots);
                    let mut excess: Vec<f64> = scaled.map(|(u, root)| u * root).collect();
                    vector::axpy(-alpha, &multipliers, &mut excess);
                    let change = factor.solve(&excess);
                    vector::axpy(1.0, &change, &mut multipliers);
                    (dual.columns.correlations(&change), vector::dot(&change, &excess))
                }
                Inverse::Iterative(operator) => {
                    let step;
                    (step, stopped) = operator.descend(
                        &g,
                        certificate.primal / penalty.unit,
                        control,
                        &mut iterations,
                    );
                    with_energy(step, &g)
                }
            };
            let stalled = energy.is_nan() || energy >= CONTRACTION * last_energy;
            let change = if penalty.l2 > 0.0 { RIDGE_CHANGE } else { f64::EPSILON };
            let settled = self.settled(&point, &step, residual.mean, change);
            if (stalled && stopped.is_none()) || (reached && settled) {
                break (residual, certificate);
            }
            point.advance(data, &step, residual.mean);
            (last_energy, iterations) = (energy, iterations + 1);
        };
        let certificate =
            round_intercept(data, penalty, &mut point, &residual).unwrap_or(certificate);
        let short = stopped.unwrap_or(Status::PrecisionLimit);
        let status = if certificate.reaches(control.gap) { Status::Optimal } else { short };
        Fit { model: point, certificate, status, iterations }
    }

    /// Whether a step changes each of the point's values by at most this `share`.
    fn settled(&self, point: &Point, step: &[f64], shift: f64, share: f64) -> bool {
        let data = self.data;
        let floor = NEGLIGIBLE * data.y_squares.sqrt();
        let small = |change: f64, value: f64, norm: f64| {
            change.abs() * norm <= share * (value.abs() * norm).max(floor)
        };
        small(shift - vector::dot(&data.centre, step), point.intercept(), data.total.sqrt())
            && (0..step.len()).all(|j| small(step[j], point.high[j], data.norms[j]))
    }
}

/// The minimiser of ridge at this α, for a larger job that has no use for a point short of it.
/// Only a problem that is long work keeps the job's limits.
pub(crate) fn minimiser(data: &Data<'_>, alpha: f64, job: &Control) -> Result<Point, Error> {
    let ((n, d), plain) = (data.shape(), Control::default().memory(job.memory));
    let long = n.saturating_mul(d).saturating_mul(n.min(d)) > Monitor::PIECE;
    let control = if long { job.nested(Progress::SET_UP).gap(plain.gap) } else { plain };
    let fit = Normal::new(data, &control).fit(Penalty::ridge(alpha, None), None)?.0;
    match fit.status {
        Status::TimeLimit => Err(Stopped::TimeLimit.into()),
        Status::Cancelled => Err(Stopped::Cancelled.into()),
        _ => Ok(fit.model),
    }
}

fn with_energy(step: Vec<f64>, g: &[f64]) -> (Vec<f64>, f64) {
    let energy = vector::dot(&step, g);
    (step, energy)
}

/// Far from the origin, rounding w shifts every prediction alike. Moves the rounded intercept to
/// make up for that where it matters, and then returns the new certificate.
pub(crate) fn round_intercept(
    data: &Data<'_>,
    penalty: Penalty<'_>,
    point: &mut Point,
    residual: &Residual,
) -> Option<Certificate> {
    let size = residual.evidence.loss.max(Certificate::FLOOR * data.scale());
    (data.total * residual.rounded_mean.powi(2) > ROUNDING_LOSS * size).then(|| {
        let (d, before) = (data.x.ncols(), point.intercept());
        point.high[d] += residual.rounded_mean;
        point.low.resize(d + 1, 0.0);
        point.low[d] -= point.high[d] - before;
        penalty.certificate(data, point.coefficients(), &Residual::new(data, point).evidence)
    })
}
