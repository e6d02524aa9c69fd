//! Directions in the unpenalised variables along which the loss falls for ever, so that no model is
//! the best (Albert and Anderson, 1984).

use std::fmt;

use dualfit_matrix::Matrix;
use dualfit_matrix::vector::{self, norm_max};

use crate::evaluation::Evaluation;
use crate::objective::Objective;
use crate::system::{DAMPING, Hessian, damped, fits};
use crate::{Error, Problem};

/// A margin below this share of the terms that it sums is a tie.
const TIE: f64 = 1e-9;
/// A tie may be on the wrong side by this share of the widest margin. Along the difference of two
/// close columns every margin is as small as a tie, and the classes overlap all the same.
const OVERLAP: f64 = 1e-4;
/// A slope below this share of the baseline's mean loss may be on its way to 0.
const SATURATED: f64 = 1e-6;
/// Curvature below this share of a variable's own counts as none.
const FLAT: f64 = 1e-11;
/// A variable that moves the scores by less than this share of the largest such move is rounding.
const NEGLIGIBLE: f64 = 1e-7;
/// The columns that a message lists.
const LISTED: usize = 5;

/// A linear function that raises no row's loss and lowers some, however much of it is added to a
/// model. It separates classes, or singles out rows whose count is zero.
#[derive(Debug, Clone, PartialEq)]
pub struct Separation {
    /// Its coefficients, laid out as a model's. The largest is ±1, unless it uses no column.
    pub coefficients: Matrix,
    /// Its intercepts.
    pub intercepts: Vec<f64>,
    /// The columns that it uses, counted from 0, the one that matters most first.
    pub columns: Vec<usize>,
    /// Whether it lowers every row's loss. Otherwise some are tied: quasi-separation.
    pub complete: bool,
    is_of_classes: bool,
}

impl Separation {
    /// The error's message, with each column called `name(index)`.
    pub fn describe(&self, name: impl Fn(usize) -> String) -> String {
        let term = |&j: &usize| match self.coefficients.nrows() {
            1 => format!("{} (coefficient {:.3e})", name(j), self.coefficients.values()[j]),
            _ => name(j),
        };
        let mut listed: Vec<String> = self.columns.iter().take(LISTED).map(term).collect();
        if self.columns.len() > LISTED {
            listed.push(format!("and {} more", self.columns.len() - LISTED));
        }
        let what = match (self.is_of_classes, self.complete) {
            _ if listed.is_empty() => return "the targets are all zero, or all of one class, so the intercept grows without bound".into(),
            (true, true) => "the classes are",
            (true, false) => "some rows are perfectly",
            (false, _) => "some rows whose target is zero are",
        };
        format!(
            "{what} separated along {}, so with no penalty the coefficients grow without bound; \
             add a penalty on such columns, or leave them out",
            listed.join(", ")
        )
    }
}

impl fmt::Display for Separation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.describe(|j| format!("column {j}")))
    }
}

/// Refuses targets for which the intercept alone has no optimum.
pub(crate) fn check_intercept(problem: &Problem<'_>) -> Result<(), Error> {
    let (side, mut direction) =
        (problem.recession(0, 0), vec![0.0; problem.design.variables(problem.outputs)]);
    if problem.design.intercept
        && problem.outputs == 1
        && side != 0.0
        && (0..problem.y.len()).all(|i| problem.recession(i, 0) == side)
    {
        direction[0] = side;
        return Err(refusal(problem, &direction, true)?);
    }
    Ok(())
}

/// Whether the problem could have such a direction that uses a column.
pub(crate) fn is_at_risk(objective: &Objective<'_>) -> bool {
    let problem = objective.problem;
    problem.kinked.is_none()
        && objective.penalties.has_free()
        && (0..problem.y.len()).any(|i| problem.recession(i, 0) != 0.0)
}

/// Whether variable e can go on for ever in the direction of a sign.
fn may_recede(objective: &Objective<'_>, e: usize, sign: f64) -> bool {
    let term = objective.penalties.of(e);
    objective.penalties.is_free(e) && if sign > 0.0 { term.upper } else { term.lower }.is_infinite()
}

/// Refuses a column that separates by its sign alone, as a rare category or word does.
pub(crate) fn check_columns(objective: &Objective<'_>) -> Result<(), Error> {
    let (problem, design, k) =
        (objective.problem, objective.problem.design, objective.problem.outputs);
    if !is_at_risk(objective) {
        return Ok(());
    }
    let mut open = Vec::from_iter(
        (0..design.variables(k))
            .map(|e| [-1.0, 1.0].map(|sign| e >= k && may_recede(objective, e, sign))),
    );
    let (mut left, mut is_used) =
        (open.iter().flatten().filter(|&&open| open).count(), vec![false; design.variables(1)]);
    for i in 0..problem.y.len() {
        design.for_each_in_row(i, |column, x| {
            is_used[column] = true;
            for (output, open) in open[column * k..][..k].iter_mut().enumerate() {
                let lowers = problem.recession(i, output) * x;
                for (open, sign) in open.iter_mut().zip([-1.0, 1.0]) {
                    left -= usize::from(sign * lowers <= 0.0 && std::mem::take(open));
                }
            }
        });
        if left == 0 {
            return Ok(());
        }
    }
    for (e, open) in open.iter().enumerate().filter(|(e, _)| is_used[e / k]) {
        for (_, sign) in open.iter().zip([-1.0, 1.0]).filter(|(open, _)| **open) {
            let mut direction = vec![0.0; design.variables(k)];
            direction[e] = sign;
            check_direction(objective, &direction)?;
        }
    }
    Ok(())
}

/// Refuses the problem if the part of a `direction` that may go on for ever is a witness.
pub(crate) fn check_direction(objective: &Objective<'_>, direction: &[f64]) -> Result<(), Error> {
    let problem = objective.problem;
    if !is_at_risk(objective) {
        return Ok(());
    }
    let direction = Vec::from_iter(
        direction
            .iter()
            .enumerate()
            .map(|(e, &w)| if may_recede(objective, e, w) { w } else { 0.0 }),
    );
    let (mut won, mut tied, mut least, mut widest) = (false, false, 0.0_f64, 0.0_f64);
    for (_, side, margin) in (0..problem.y.len()).flat_map(|i| sides(problem, &direction, i)) {
        (least, widest) = (least.min(margin), widest.max(margin));
        match side {
            0 => tied = true,
            1 => won = true,
            _ => return Ok(()),
        }
    }
    if won && -least <= OVERLAP * widest {
        Err(refusal(problem, &direction, !tied)?)
    } else {
        Ok(())
    }
}

fn refusal(problem: &Problem<'_>, direction: &[f64], complete: bool) -> Result<Error, Error> {
    let (design, k) = (problem.design, problem.outputs);
    let effect = |j: usize| norm_max(&direction[(j + 1) * k..][..k]) * design.lengths()[j + 1];
    let mut columns: Vec<usize> = (0..design.shape().1).filter(|&j| effect(j) > 0.0).collect();
    columns.sort_by(|&a, &b| effect(b).total_cmp(&effect(a)));
    let largest = if columns.is_empty() { 1.0 } else { norm_max(&direction[k..]) };
    let found = design.solution(&Vec::from_iter(direction.iter().map(|v| v / largest)), &[])?;
    Ok(Error::Separated(Box::new(Separation {
        coefficients: Matrix::dense(k, design.given_shape().1, found.coefficients)?,
        intercepts: found.intercepts,
        columns: columns.into_iter().map(|j| design.given_feature(j)).collect(),
        complete,
        is_of_classes: (0..problem.y.len()).all(|i| problem.recession(i, 0) != 0.0),
    })))
}

/// Looks for a witness at a point where Newton's method has slowed down.
///
/// The scores that are not saturated have to stay tied, so the candidate is the part of the point
/// that their Hessian does not see. Scores that it would send the wrong way join them, and variables
/// that it would send past a bound are left out.
pub(crate) fn check(objective: &Objective<'_>, at: &Evaluation) -> Result<(), Error> {
    /// Each round removes a dimension or more from the candidate.
    const ROUNDS: usize = 16;
    /// Each filtering shrinks what the Hessian sees by its curvature over `FLAT`.
    const FILTERINGS: usize = 4;
    let (problem, design, k) =
        (objective.problem, objective.problem.design, objective.problem.outputs);
    if !is_at_risk(objective) {
        return Ok(());
    }
    let mut variables =
        Vec::from_iter((0..at.point.len()).filter(|&e| may_recede(objective, e, at.point[e])));
    let least = SATURATED * problem.baseline().loss / design.total;
    let stays = |(e, slope): (usize, f64)| {
        let side = problem.recession(e / k, e % k);
        side == 0.0 || (k > 1 && side > 0.0) || slope.abs() > least * design.weights[e / k]
    };
    let mut tied = Vec::from_iter(problem.slopes(&at.scores).into_iter().enumerate().map(stays));
    for _ in 0..ROUNDS {
        if tied.iter().all(|&tied| tied)
            || variables.is_empty()
            || !fits(variables.len(), &objective.monitor)
        {
            break;
        }
        let lengths = Vec::from_iter(variables.iter().map(|e| design.lengths()[e / k]));

        let mut lower = of_ties(problem, &tied).matrix(&variables, &objective.monitor)?;
        let floors = Vec::from_iter(
            lengths
                .iter()
                .map(|length| FLAT * length * length * design.total / problem.y.len() as f64),
        );
        floors.iter().enumerate().for_each(|(a, floor)| lower[(a, a)] += floor);
        let (factor, mut v) = (
            damped(&lower, DAMPING * FLAT, &objective.monitor)?,
            vector::gather(&at.point, &variables),
        );
        for _ in 0..FILTERINGS {
            v.iter_mut().zip(&floors).for_each(|(v, floor)| *v *= floor);
            factor.solve(&mut v);
        }
        let (least, mut direction) = (
            NEGLIGIBLE
                * v.iter()
                    .zip(&lengths)
                    .fold(0.0, |most, (v, length)| (v * length).abs().max(most)),
            vec![0.0; at.point.len()],
        );
        for ((&e, v), _) in variables
            .iter()
            .zip(v)
            .zip(&lengths)
            .filter(|((_, v), length)| (v * **length).abs() >= least)
        {
            direction[e] = v;
        }
        let count = variables.len();
        variables.retain(|&e| direction[e] == 0.0 || may_recede(objective, e, direction[e]));
        if variables.len() < count {
            continue;
        } else if norm_max(&design.products(&direction)) < 1.0 {
            // A part of the point that saturates scores has moved them much further.
            break;
        }
        check_direction(objective, &direction)?;
        let wrong = (0..problem.y.len())
            .flat_map(|i| sides(problem, &direction, i))
            .filter(|&(_, side, _)| side < 0);
        if wrong.filter(|&(score, ..)| !std::mem::replace(&mut tied[score], true)).count() == 0 {
            break;
        }
    }
    Ok(())
}

/// A Hessian that is flat just along the directions that keep the `tied` scores tied.
fn of_ties<'a>(problem: &Problem<'a>, tied: &[bool]) -> Hessian<'a> {
    let (k, mut probabilities, mut curvatures) = (problem.outputs, Vec::new(), Vec::new());
    for (row, s) in tied.chunks(k).zip(&problem.design.weights) {
        let share = 1.0 / row.iter().filter(|&&tied| tied).count().max(1) as f64;
        let p = row.iter().map(|&tied| if tied { share } else { 0.0 });
        curvatures.extend(p.clone().map(|p| s * p * if k > 1 { 1.0 - p } else { 1.0 }));
        probabilities.extend(p.take_while(|_| k > 1));
    }
    Hessian { outputs: k, probabilities, ..Hessian::new(problem.design, curvatures) }
}

/// For each of row i's scores but its own class's: its number, whether a `direction` lowers the loss
/// through it beyond a tie or raises it, and by what margin.
fn sides(problem: &Problem<'_>, direction: &[f64], i: usize) -> Vec<(usize, i8, f64)> {
    let k = problem.outputs;
    let mut scores = Vec::from_iter(direction[..k].iter().map(|&b| (b, b.abs())));
    problem.design.for_each_in_row(i, |column, x| {
        for ((score, size), v) in scores.iter_mut().zip(&direction[column * k..]) {
            (*score, *size) = (*score + x * v, *size + (x * v).abs());
        }
    });
    let own = (k > 1).then(|| problem.y[i] as usize);
    let (origin, side) =
        (own.map_or((0.0, 0.0), |own| scores[own]), |output: usize| problem.recession(i, output));
    let judge = |output: usize| {
        let (change, tie) = (scores[output].0 - origin.0, TIE * (scores[output].1 + origin.1));
        let margin = if side(output) == 0.0 { -change.abs() } else { side(output) * change };
        (i * k + output, i8::from(margin > tie) - i8::from(margin < -tie), margin)
    };
    (0..k).filter(|&output| Some(output) != own).map(judge).collect()
}
