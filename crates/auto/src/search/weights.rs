//! From the members' scores of rows that they did not see: how to read each, and how much it weighs.

use dualfit_linear::{Design, Logistic, Penalty, Problem, Regulariser, Structure, Tradeoff};
use dualfit_matrix::{Matrix, MatrixView, vector};
use dualfit_opt_core::{Control, Hessian, Qp};
use itertools::{Itertools, izip};

use super::{Candidate, Goal, Search};
use crate::blend::{Reading, log_odds};
use crate::member::Link;
use crate::training::mean;
use crate::{Error, Result};

/// Members that differ by a tenth of the noise weigh about alike until there are 100λ judges.
const LAMBDA: f64 = 200.0;
/// A member that would weigh less is left out.
const LEAST: f64 = 0.02;

impl Search<'_> {
    /// How to read each of a candidate's functions.
    pub(super) fn readings(&self, candidate: &Candidate) -> Result<Vec<Reading>> {
        let (data, link) = (self.data, candidate.fit.model.link);
        let reading = |(all, y, scores): (&Vec<f64>, &Vec<f64>, &Vec<f64>)| match self.goal {
            Goal::Classes => {
                calibrate(link, scores, (y, &self.judged.weights), mean(all, &data.weights))
            }
            _ => Ok(limits(link, all)),
        };
        izip!(&data.targets, &self.judged.targets, &candidate.held_out).map(reading).collect()
    }

    /// √s(y − its estimated mean), for each function and judge.
    pub(super) fn errors(&self, candidate: &Candidate, readings: &[Reading]) -> Vec<f64> {
        let (judged, link) = (&self.judged, candidate.fit.model.link);
        let each = izip!(readings, &judged.targets, &candidate.held_out).flat_map(
            |(reading, y, scores)| {
                izip!(&judged.weights, y, scores)
                    .map(|(s, y, &f)| s.sqrt() * (y - self.goal.link().mean(reading.of(link, f))))
            },
        );
        each.collect()
    }
}

/// A value at either end of the targets that many share, such as a count of 0, is a limit to the
/// estimates. An exponential is also kept from running away.
fn limits(link: Link, y: &[f64]) -> Reading {
    /// A limit is shared by more than one row in this many, and by more than a few.
    const MANY: usize = 50;
    const FEW: usize = 5;
    let (low, high) = y.iter().copied().minmax().into_option().unwrap_or_default();
    let shared = |end: f64| y.iter().filter(|&&y| y == end).count() > FEW.max(y.len() / MANY);
    let beyond = if link == Link::Log { 1.5 * high } else { f64::MAX };
    Reading::Number {
        low: if shared(low) { low } else { f64::MIN },
        high: if shared(high) { high } else { beyond },
    }
}

/// Platt's sigmoid, with a slope that is a priori N(1, 1). Leaving a row out moves a fit away from
/// that row, so a slope below 0 would find skill in a member that has none.
fn calibrate(link: Link, scores: &[f64], (y, s): (&[f64], &[f64]), share: f64) -> Result<Reading> {
    /// No member is believed beyond these log-odds.
    const SURE: f64 = 30.0;
    /// The least slope, which keeps the order of the rows.
    const SLOPE: f64 = 0.05;
    let share = share.clamp(f64::EPSILON, 1.0 - f64::EPSILON);
    if y.iter().all_equal() {
        return Ok(Reading::LogOdds { share, slope: 1.0, intercept: 0.0 });
    }
    let odds = scores.iter().map(|&f| log_odds(link, f, share).clamp(-SURE, SURE)).collect_vec();
    let (x, signs) = (MatrixView::row_major(odds.len(), 1, &odds)?, Link::Logit.coded(y));
    let bounded = Structure::new().bound(0, SLOPE - 1.0, f64::INFINITY);
    let problem = Problem::new(Design::new(x, Some(s), true)?, Logistic, &signs)?.offsets(&odds)?;
    let problem = problem.regulariser(Regulariser::new(Penalty::L2).structure(&bounded))?;
    let found = problem.solve(Tradeoff::cost(1.0), None, &Control::default())?.model;
    Ok(Reading::LogOdds {
        share,
        slope: 1.0 + found.coefficients[0],
        intercept: found.intercepts[0],
    })
}

/// The weights w ≥ 0 with Σw = 1 that minimise ‖Σ wₘeₘ‖²/σ² + λ‖w‖², for the members' `errors` e
/// and the least mean square σ² among them. The penalty draws the weights together, as far as the
/// judges cannot tell the members apart.
pub(super) fn weigh(errors: &[Vec<f64>]) -> Result<Vec<f64>> {
    let (m, squares) = (errors.len(), errors.iter().map(|e| vector::dot(e, e)).collect_vec());
    let least = squares.iter().copied().fold(f64::INFINITY, f64::min);
    // A member with ten times the best one's error would only spoil the QP's scaling.
    let fair = (0..m).filter(|&a| squares[a] <= 100.0 * least).collect_vec();
    let (count, rows) = (fair.len(), errors[0].len() as f64);
    let entry = |(&a, &b): (&usize, &usize)| {
        vector::dot(&errors[a], &errors[b]) / least.max(f64::MIN_POSITIVE)
            + f64::from(a == b) * LAMBDA / rows
    };
    let p = Matrix::dense(count, count, fair.iter().cartesian_product(&fair).map(entry).collect())?;
    let qp = Qp::new(Hessian::full(p), vec![0.0; count])
        .equalities(Matrix::dense(1, count, vec![1.0; count])?, vec![1.0])
        .bounds(vec![0.0; count], vec![1.0; count]);
    let outcome = qp.assume_convex().solve_with(&Control::default().gap(1e-10));
    let found = outcome.ok().and_then(|outcome| outcome.solved()).ok_or(Error::Overflow)?.model.x;
    let kept = found.iter().map(|&w| if w < LEAST { 0.0 } else { w }).collect_vec();
    Ok(vector::scatter(&vector::scaled(1.0 / vector::sum(&kept), &kept), &fair, m))
}
