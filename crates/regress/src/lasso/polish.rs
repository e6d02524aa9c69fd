//! The active-set method again, in doubled precision, for what plain arithmetic cannot certify:
//! timestamps, unpenalised features, columns that nearly coincide.

use dualfit_matrix::vector;
use dualfit_opt_core::{Control, Fit, Progress, Status};

use super::active_set::ActiveSet;
use super::products::support;
use crate::Error;
use crate::data::Data;
use crate::penalty::Penalty;
use crate::residual::{Point, Residual};
use crate::squares::inverse::Normal;
use crate::squares::refine::{CONTRACTION, round_intercept};

/// Each column is damped by this many times its noise, so that the factorisation keeps it.
const DAMPING: f64 = 4.0;
/// A feature enters once its excess is this many times every active feature's slack.
const CLEAR_EXCESS: f64 = 2.0;
/// Steps allowed beyond ten for each feature that can be active; only cycling would use them up.
const SPARE_STEPS: usize = 100;

/// Carries on from w, reached in `first` iterations; a fit that has `stopped` is only certified.
/// While the factor of `known` makes headway, it spares a new one.
pub(super) fn polish(
    data: &Data<'_>,
    penalty: Penalty<'_>,
    w: &[f64],
    known: &ActiveSet,
    control: &Control,
    first: usize,
    stopped: Option<Status>,
) -> Result<Fit<Point>, Error> {
    let (n, d) = data.shape();
    let mut point = Point::new(data, w);
    let mut known = Some(known).filter(|known| known.matches(penalty, w, support(w).len()));
    let (mut iterations, mut last_energy) = (first, f64::INFINITY);
    let (residual, certificate, short) = loop {
        let residual = Residual::new(data, &point);
        let (w, g) = (point.coefficients(), &residual.evidence.correlations);
        let certificate = penalty.certificate(data, w, &residual.evidence);
        let spent = iterations - first > 10 * n.min(d) + SPARE_STEPS;
        if let Some(status) = control
            .verdict(iterations, &certificate)
            .or(stopped)
            .or(spent.then_some(Status::PrecisionLimit))
        {
            break (residual, certificate, status);
        }
        iterations += 1;

        let face = Face { data, penalty, point: &point, g };
        // The last step has to have been a whole one, or the entrants' signs may all be wrong.
        let mut moving = face.moving(last_energy.is_finite());
        if moving.iter().any(|&j| face.is_held(j)) {
            last_energy = f64::INFINITY;
        }
        known = known.filter(|known| known.matches(penalty, w, moving.len()));
        let change = match known {
            Some(known) => {
                moving.clone_from(&known.features);
                known.factor.solve(&face.slacks(&moving))
            }
            None => {
                let nested = control.nested(Progress::new(iterations, &certificate));
                match face.newton(&mut moving, &nested) {
                    Ok(change) => change,
                    Err(error) => break (residual, certificate, error.into_status()?),
                }
            }
        };
        let energy = vector::dot(&change, &face.slacks(&moving));
        if energy.is_nan() || energy >= CONTRACTION * last_energy {
            if known.take().is_none() {
                break (residual, certificate, Status::PrecisionLimit);
            }
            last_energy = f64::INFINITY;
            continue;
        }

        let reaches = face.reaches(&moving, &change);
        let length = reaches.iter().copied().fold(1.0, f64::min);
        let stepped = |length: f64| {
            let (mut next, mut step) = (point.clone(), vec![0.0; d]);
            for ((&j, change), reach) in moving.iter().zip(&change).zip(&reaches) {
                step[j] = reach.min(length) * change;
            }
            next.advance(data, &step, residual.mean);
            for (&j, _) in moving.iter().zip(&reaches).filter(|&(_, &reach)| reach <= length) {
                (next.high[j], next.low[j]) = (0.0, 0.0);
            }
            next
        };
        // Stopping at the first zero always descends, but costs a factorisation for each. So first
        // try the whole step, with every coefficient that would cross zero left there.
        let descends = |next: &Point| {
            let evidence = Residual::new(data, next).evidence;
            penalty.certificate(data, next.coefficients(), &evidence).primal < certificate.primal
        };
        point = (length < 1.0)
            .then(|| stepped(1.0))
            .filter(descends)
            .unwrap_or_else(|| stepped(length));
        last_energy = if length < 1.0 { f64::INFINITY } else { energy };
    };
    let certificate = round_intercept(data, penalty, &mut point, &residual).unwrap_or(certificate);
    let status = if certificate.reaches(control.gap) {
        Status::Optimal
    } else {
        short.max(Status::PrecisionLimit)
    };
    Ok(Fit { model: point, certificate, status, iterations })
}

/// The quadratic that the objective is while no coefficient changes its sign.
struct Face<'a> {
    data: &'a Data<'a>,
    penalty: Penalty<'a>,
    point: &'a Point,
    /// The correlations at the point.
    g: &'a [f64],
}

impl Face<'_> {
    /// Whether the penalty's kink holds this coefficient at zero.
    fn is_held(&self, j: usize) -> bool {
        self.point.high[j] == 0.0 && self.penalty.of(j).0 > 0.0
    }

    fn sign(&self, j: usize) -> f64 {
        if self.point.high[j] == 0.0 { self.g[j].signum() } else { self.point.high[j].signum() }
    }

    fn slack(&self, j: usize) -> f64 {
        let slope = self.penalty.slope(j, self.point.high[j], self.sign(j));
        self.g[j] - slope - self.penalty.of(j).1 * self.point.correction(j)
    }

    fn slacks(&self, moving: &[usize]) -> Vec<f64> {
        moving.iter().map(|&j| self.slack(j)).collect()
    }

    fn reaches(&self, moving: &[usize], change: &[f64]) -> Vec<f64> {
        let reach = |(&j, &step)| self.penalty.reach(j, self.point.high[j], self.sign(j), step);
        moving.iter().zip(change).map(reach).collect()
    }

    /// The features that are not held, and if it is time to `admit` any, those that most clearly
    /// should not be. They rise.
    fn moving(&self, admit: bool) -> Vec<usize> {
        let varying = (0..self.g.len()).filter(|&j| self.data.norms[j] > 0.0);
        let (mut entering, mut moving): (Vec<usize>, Vec<usize>) =
            varying.partition(|&j| self.is_held(j));
        let share = |j: usize| self.slack(j) * self.sign(j) / self.penalty.of(j).0;
        let shares = moving.iter().map(|&j| share(j).abs()).filter(|share| share.is_finite());
        let unsettled = shares.fold(f64::EPSILON, f64::max);
        entering.retain(|&j| admit && share(j) > CLEAR_EXCESS * unsettled);
        entering.sort_by(|&j, &l| share(l).total_cmp(&share(j)));
        entering.truncate(1 + moving.len() / 2);
        moving.extend(entering);
        moving.sort_unstable();
        moving
    }

    /// The Newton step, from a factorisation that is as careful as the columns need. Entrants
    /// that it would move against their sign are taken out of `moving`.
    fn newton(&self, moving: &mut Vec<usize>, control: &Control) -> Result<Vec<f64>, Error> {
        let damped = |&j: &usize| {
            let (a, c) = self.penalty.of(j);
            if a > 0.0 { c + (DAMPING * self.data.noise[j]).powi(2) } else { c }
        };
        loop {
            let selected = self.data.select(moving)?;
            let normal = Normal::new(&selected, control);
            let inverse = normal.inverse(moving.iter().map(damped).collect(), false)?;
            let change = inverse.apply(&self.slacks(moving), &normal.monitor)?;
            let mut reaches = self.reaches(moving, &change).into_iter();
            moving.retain(|&j| reaches.next() != Some(0.0) || !self.is_held(j));
            if moving.len() == change.len() {
                return Ok(change);
            }
        }
    }
}
