//! The outer loop: descend, certify, and decide whether to go on.

use dualfit_matrix::{Monitor, vector};
use dualfit_opt_core::audit::Audit;
use dualfit_opt_core::{Control, Fit, Status};
use itertools::{Itertools, izip};

use crate::certificate::Values;
use crate::kinks::Rounds;
use crate::newton::{Active, Newton, Response};
use crate::{Error, Problem, Result, Solution};

/// Descents in a row that may neither halve the gap nor narrow the zones.
const PATIENCE: usize = 6;
/// Steps in a row that may fail to halve the gradient's part of it.
const STAMINA: usize = 60;
/// The share of the gap allowed that the gradient may take.
const LEVEL: f64 = 0.4;
/// A fit that has been stopped still spends this many multiply-adds on its dual value.
const GRACE: f64 = (1u64 << 35) as f64;

/// A solution, and multipliers whose own model Zᵀθ is all but the same.
#[derive(Debug, Clone)]
pub struct Near {
    /// The solution, without a margin.
    pub solution: Solution,
    /// θ, for each row of positive weight.
    pub theta: Vec<f64>,
}

/// The solver's state where the scores of all rows are known.
struct Descent<'a> {
    newton: Newton<'a>,
    rounds: Option<Rounds>,
    bare: dualfit_linear::Problem<'a>,
    /// The point that the scores belong to.
    point: Vec<f64>,
    scores: Vec<f64>,
    /// The best intercepts, where w = 0.
    baseline: Vec<f64>,
    /// The least objective so far, with its point and scores. Rounds do not lower it every time.
    lowest: (f64, Vec<f64>, Vec<f64>),
    /// The gap and the zones' width when either last fell, and the descents since.
    record: ([f64; 2], usize),
}

impl Problem<'_> {
    /// Fits, from a `start` if there is one. That may have been fitted to other rows.
    pub fn solve(&self, start: Option<&Solution>, control: &Control) -> Result<Fit<Solution>> {
        let control = control.start()?;
        rayon::scope(|_| {
            let (mut descent, mut best) = Descent::new(self, start, &control)?;
            if let Some(status) = verdict(&best, control.gap)
                && let Some((model, audit)) = best
            {
                return Ok(Fit { model, certificate: audit.certificate(), status, iterations: 0 });
            }
            let mut allowed = f64::INFINITY;
            let status = loop {
                let gap = match descent.advance(&mut best, &mut allowed) {
                    Ok(gap) => gap,
                    Err(error) => break error.into_status()?,
                };
                let has_stalled = descent.has_stalled(gap);
                if let Some(status) = verdict(&best, control.gap) {
                    break status;
                } else if let Some(status) = descent.newton.stopped {
                    break status;
                } else if has_stalled {
                    break Status::PrecisionLimit;
                }
            };
            let (model, audit) = match best {
                Some(best) if status == Status::Optimal => best,
                _ => {
                    descent.return_to_lowest();
                    closer(best, descent.certify_as_it_stands()?)
                }
            };
            let certificate = audit.certificate();
            let status = if certificate.reaches(control.gap) { Status::Optimal } else { status };
            Ok(Fit { model, certificate, status, iterations: descent.newton.iterations })
        })
    }

    /// For a loss with kinks: a pair within about the control's gap of the optimum, unless there is a
    /// reason why it stopped short. Nothing is certified.
    pub fn approach(&self, control: &Control) -> Result<(Near, Option<Status>)> {
        /// The gradient may move the scores by this share of the zones' width.
        const SHIFT: f64 = 0.05;
        let mut descent = Descent::new(self, None, control)?.0;
        let size = self.rows.iter().map(|&i| self.factor.points.diagonal(i)).fold(0.0, f64::max);
        let mut status = None;
        while status.is_none() {
            let allowed = control.gap * descent.terms()[0];
            let level =
                descent.rounds.as_ref().map_or(0.0, |rounds| (SHIFT * rounds.width).powi(2) / size);
            let stopped =
                descent.descend([allowed, level]).err().map(Error::into_status).transpose()?;
            status = stopped.or(descent.newton.stopped);
            let [_, gap] = descent.terms();
            if descent.has_stalled(gap) || (gap <= allowed && descent.newton.gap() <= level) {
                break;
            }
        }
        if status.is_some() {
            descent.return_to_lowest();
        }
        let shares = descent.rounds.as_ref().map_or(&[][..], |rounds| &rounds.shares);
        let theta = izip!(shares, self.costs()).map(|(share, cost)| share * cost).collect();
        Ok((Near { solution: descent.solution(&descent.point), theta }, status))
    }
}

/// The reason to stop at the best solution so far, if its audit gives one.
fn verdict(best: &Option<(Solution, Audit)>, target: f64) -> Option<Status> {
    /// Below this share of the gap allowed, what a solver could still remove makes no difference.
    const SPENT: f64 = 1e-3;
    let (_, audit) = best.as_ref()?;
    let is_rounding =
        audit.gap <= SPENT * audit.allowed(target) && audit.charge > target * audit.size();
    let is_optimal = audit.certificate().reaches(target);
    is_optimal.then_some(Status::Optimal).or(is_rounding.then_some(Status::PrecisionLimit))
}

impl<'a> Descent<'a> {
    /// Begins at the start, and then also gives its audit, unless it is worse than the intercepts alone.
    fn new(
        problem: &'a Problem<'a>,
        start: Option<&Solution>,
        control: &'a Control,
    ) -> Result<(Self, Option<(Solution, Audit)>)> {
        let (bare, factor, n) = (problem.bare()?, problem.factor, problem.rows.len());
        let baseline = bare.best_constants()?;
        let point = vector::scatter(
            &baseline,
            &(0..baseline.len()).map(|c| c * factor.order()).collect_vec(),
            baseline.len() * factor.order(),
        );
        let (newton, scores) = (Newton::new(problem, point.clone(), control), baseline.repeat(n));
        let (lowest, record) = ((f64::INFINITY, Vec::new(), Vec::new()), ([f64::INFINITY; 2], 0));
        let mut descent =
            Self { newton, rounds: None, bare, point, scores, baseline, lowest, record };
        let mut audited = None;
        if let Some(start) = start {
            problem.check(start)?;
            let intercepts = vector::scaled(f64::from(problem.intercept), &start.intercepts);
            let (mut start, monitor) =
                (Solution { intercepts, ..start.clone() }, control.monitor());
            start.margin.retain(|(row, _)| {
                problem.kinked.is_some() && problem.rows.binary_search(row).is_ok()
            });
            let (cold, at) = (descent.terms()[0], problem.evaluate(&start, &monitor)?);
            let (mut point, mut scores) = (problem.point(&start), at.scores(&start));
            descent.swap(&mut point, &mut scores);
            if descent.terms()[0] <= cold {
                audited =
                    Some(problem.audit(&start, &at, &monitor).map(|(audit, _)| (start, audit))?);
            } else {
                descent.swap(&mut point, &mut scores);
            }
        }
        descent.rounds = problem.kinked.map(|loss| {
            /// The start of another problem counts as being this near.
            const NEAR: f64 = 1e-2;
            let known = |(start, audit): &(Solution, Audit)| {
                (
                    problem.shares(loss, &descent.scores, &start.margin),
                    audit.certificate().reached().min(NEAR),
                )
            };
            Rounds::new(&descent.newton, loss, &descent.scores, audited.as_ref().map(known))
        });
        descent.has_stalled(f64::INFINITY);
        Ok((descent, audited))
    }

    /// Takes note of the present point and its gap, and says whether too many have brought nothing.
    fn has_stalled(&mut self, gap: f64) -> bool {
        let ([value, _], width) =
            (self.terms(), self.rounds.as_ref().map_or(0.0, |rounds| rounds.width));
        if value < self.lowest.0 {
            self.lowest = (value, self.point.clone(), self.scores.clone());
        }
        let ([least, widest], idle) = self.record;
        self.record = if gap < least / 2.0 || width < widest {
            ([gap, width], 0)
        } else {
            ([least, widest], idle + 1)
        };
        self.record.1 >= PATIENCE
    }

    /// Goes back to the best point so far, if that is better by more than the gap that is sought.
    fn return_to_lowest(&mut self) {
        let (value, mut point, mut scores) = std::mem::take(&mut self.lowest);
        if !point.is_empty() && self.terms()[0] > value * (1.0 + self.newton.control.gap) {
            self.swap(&mut point, &mut scores);
        }
    }

    fn swap(&mut self, point: &mut Vec<f64>, scores: &mut Vec<f64>) {
        std::mem::swap(&mut self.point, point);
        std::mem::swap(&mut self.scores, scores);
        self.newton.point.clone_from(&self.point);
    }

    /// The objective, and the rows' part of the gap.
    fn terms(&self) -> [f64; 2] {
        let Problem { y, at, .. } = self.newton.problem;
        let [losses, gap] = match &self.rounds {
            Some(rounds) => rounds.terms(y, &self.scores),
            None => [at.cost / at.strength * self.bare.derivatives(&self.scores).0, 0.0],
        };
        [losses + self.newton.penalty(), gap]
    }

    /// Descends, and certifies the point if it may do. Returns the gap as the solver sees it.
    fn advance(&mut self, best: &mut Option<(Solution, Audit)>, allowed: &mut f64) -> Result<f64> {
        let (problem, control) = (self.newton.problem, self.newton.control);
        let [value, of_rows] = self.terms();
        // Before the first step the gradient is not known.
        let gap = if self.newton.iterations == 0 { value } else { of_rows + self.newton.gap() };
        if self.newton.show(value, gap) {
            return Ok(f64::INFINITY);
        }
        let aim = allowed.min(control.gap * value);
        self.descend([aim, LEVEL * aim])?;
        let [value, of_rows] = self.terms();
        let gap = of_rows + self.newton.gap();
        if gap > control.gap * value || self.newton.stopped.is_some() {
            return Ok(gap);
        }
        let (solution, monitor) = (self.solution(&self.point), control.monitor());
        let at = problem.evaluate(&solution, &monitor)?;
        self.scores = at.scores(&solution);
        let mut found = self.certify(solution, &at, &monitor)?;
        let audit = found.1;
        // Where there is nothing to gain, weights that are mere rounding would be all of the gap.
        if !audit.certificate().reaches(control.gap) && audit.gain <= control.gap * audit.primal {
            let weights = vec![0.0; found.0.weights.len()];
            let flat = Solution { weights, intercepts: self.baseline.clone(), margin: Vec::new() };
            let at = problem.evaluate(&flat, &monitor)?;
            found = closer(Some(found), self.certify(flat, &at, &monitor)?);
        }
        // What rounding takes of the gap is not the solver's to use.
        let room = audit.allowed(control.gap);
        *allowed =
            (room - audit.charge).clamp(room / 16.0, room).min(4.0 * gap * problem.at.strength)
                / problem.at.strength
                / 2.0;
        *best = Some(closer(best.take(), found));
        Ok(gap)
    }

    /// A round, or for a smooth loss the steps that bring the gradient's part of the gap to `level`.
    fn descend(&mut self, [allowed, level]: [f64; 2]) -> Result<()> {
        let Self { newton, rounds, bare, scores, point, .. } = self;
        if let Some(rounds) = rounds {
            let ran = rounds.run(newton, scores, [allowed, level]);
            match &ran {
                Ok(Some(moved)) => (*point, *scores) = (newton.point.clone(), moved.clone()),
                _ => newton.point.clone_from(point),
            }
            return ran.map(drop);
        }
        let Problem { rows, at, outputs, .. } = newton.problem;
        let (c, first) = (at.cost / at.strength, newton.penalty());
        let respond = |scores: &[f64]| {
            let (_, slopes, curvatures) = bare.derivatives(scores);
            // A softmax's curvatures are spread over one direction fewer than it has classes.
            let mean = |own: &[f64]| c * own.iter().sum::<f64>() / (outputs - 1).max(1) as f64;
            Response {
                theta: vector::scaled(-c, &slopes),
                curvatures: curvatures.chunks(*outputs).map(mean).collect(),
            }
        };
        let mut active =
            Active { rows, scores: scores.clone(), response: respond(scores), respond: &respond };
        newton.pull = newton.problem.factor.pull(
            rows,
            &active.response.theta,
            *outputs,
            &newton.control.monitor(),
        )?;
        let (mut value, mut idle, mut record) =
            (first + c * bare.derivatives(scores).0, 0, f64::INFINITY);
        let opening = value;
        while newton.gap() > level * (value / opening)
            && idle < STAMINA
            && !newton.show(value, newton.gap())
        {
            let step = newton.step(&mut active)?;
            point.clone_from(&newton.point);
            scores.clone_from(&active.scores);
            value = newton.penalty() + c * bare.derivatives(scores).0;
            let gap = newton.gap();
            (idle, record) = if gap < record / 2.0 { (0, gap) } else { (idle + 1, record) };
            if step.is_none_or(|step| step.gain <= f64::EPSILON.powi(2) * value) {
                break;
            }
        }
        Ok(())
    }

    fn solution(&self, point: &[f64]) -> Solution {
        let (intercepts, weights) = self.newton.problem.factor.split(point);
        Solution { weights, intercepts, margin: Vec::new() }
    }

    /// A solution's values from the scores at hand, each step of which has added its rounding.
    fn values(&self, solution: &Solution) -> Values {
        let problem = self.newton.problem;
        let values =
            izip!(&self.scores, solution.intercepts.iter().cycle()).map(|(f, b)| f - b).collect();
        let own =
            problem.error(&problem.rows, solution) + f64::EPSILON * vector::norm_max(&self.scores);
        Values { values, error: (self.newton.iterations + 2) as f64 * own }
    }

    /// Certifies the present point, with no more work than a user who has stopped the fit will wait for.
    fn certify_as_it_stands(&self) -> Result<(Solution, Audit)> {
        let (problem, solution) = (self.newton.problem, self.solution(&self.point));
        let work = (problem.rows.len() * problem.factor.order()) as f64 * problem.factor.cost();
        let monitor =
            if 2.0 * work <= GRACE { Monitor::default() } else { self.newton.control.monitor() };
        let at = problem.evaluate(&solution, &monitor).unwrap_or_else(|_| self.values(&solution));
        self.certify(solution, &at, &monitor)
    }

    /// Gives a solution the multipliers that its values leave open, and audits it.
    fn certify(
        &self,
        mut solution: Solution,
        at: &Values,
        monitor: &Monitor,
    ) -> Result<(Solution, Audit)> {
        /// Beyond their errors, values may differ between processors by this share of a target.
        const DRIFT: f64 = 1e-9;
        let problem = self.newton.problem;
        if let Some((loss, rounds)) = problem.kinked.zip(self.rounds.as_ref()) {
            let b = solution.intercepts[0];
            let is_open = |&(_, &share, &y, &f): &(&usize, &f64, &f64, &f64)| {
                let slack = 4.0 * at.error + DRIFT * (y - b).abs() + f64::EPSILON * b.abs();
                [-slack, slack].iter().any(|by| loss.multiplier(y, y - (f + b) + by, 0.0) != share)
            };
            let open = izip!(&problem.rows, &rounds.shares, &problem.y, &at.values).filter(is_open);
            solution.margin = open.map(|(&row, &share, ..)| (row, share)).collect();
        }
        let audit = problem.audit(&solution, at, monitor)?.0;
        if audit.primal.is_finite() { Ok((solution, audit)) } else { Err(Error::Overflow) }
    }
}

/// The one with the smaller gap, and of equals the later.
fn closer(first: Option<(Solution, Audit)>, later: (Solution, Audit)) -> (Solution, Audit) {
    first
        .filter(|first| first.1.certificate().reached() < later.1.certificate().reached())
        .unwrap_or(later)
}
