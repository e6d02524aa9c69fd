//! Directions in the unpenalised variables along which the loss falls for ever, so that no model is
//! the best (Albert and Anderson, 1984).

use std::fmt;

use dualfit_matrix::vector::{self, norm_max};
use itertools::{Itertools, izip};

use crate::system::{DAMPING, damped, fits};
use crate::{Error, Evaluation, Hessian, Matrix, Objective, Problem, Result};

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
pub(crate) fn check_intercept(problem: &Problem<'_>) -> Result<()> {
    let (design, side) = (&problem.design, problem.recession(0, 0));
    let is_unbounded = design.intercept && problem.outputs == 1 && side != 0.0;
    if is_unbounded && (0..problem.y.len()).all(|i| problem.recession(i, 0) == side) {
        return refuse(problem, &vector::scatter(&[side], &[0], design.variables(1)), true);
    }
    Ok(())
}

/// Whether the problem could have such a direction that uses a column.
pub(crate) fn is_at_risk(Objective { problem, penalties, .. }: &Objective<'_>) -> bool {
    let recedes = |i: usize| problem.recession(i, 0) != 0.0;
    problem.kinked.is_none() && penalties.has_free() && (0..problem.y.len()).any(recedes)
}

/// Whether variable e can go on for ever in the direction of a sign.
fn may_recede(objective: &Objective<'_>, e: usize, sign: f64) -> bool {
    let term = objective.penalties.of(e);
    objective.penalties.is_free(e) && if sign > 0.0 { term.upper } else { term.lower }.is_infinite()
}

/// Refuses a column that separates by its sign alone, as a rare category or word does.
pub(crate) fn check_columns(objective: &Objective<'_>) -> Result<()> {
    let (Objective { problem, design, .. }, k) = (objective, objective.problem.outputs);
    if !is_at_risk(objective) {
        return Ok(());
    }
    let length = design.variables(k);
    // Each variable has two places, for its falling and its rising.
    let (sign, mut is_used) = (|way: usize| [-1.0, 1.0][way % 2], vec![false; length / k]);
    let is_open = |way: usize| way >= 2 * k && may_recede(objective, way / 2, sign(way));
    let mut open = (0..2 * length).map(is_open).collect_vec();
    let mut left = open.iter().filter(|&&open| open).count();
    for i in 0..problem.y.len() {
        for (column, x) in design.entries(i) {
            is_used[column] = true;
            for (way, open) in open[2 * k * column..][..2 * k].iter_mut().enumerate() {
                let raises = sign(way) * problem.recession(i, way / 2) * x <= 0.0;
                left -= usize::from(raises && std::mem::take(open));
            }
        }
        if left == 0 {
            return Ok(());
        }
    }
    let mut ways = (0..2 * length).filter(|&way| open[way] && is_used[way / 2 / k]);
    ways.try_for_each(|way| {
        check_direction(objective, &vector::scatter(&[sign(way)], &[way / 2], length))
    })
}

/// Refuses the problem if the part of a `direction` that may go on for ever is a witness.
pub(crate) fn check_direction(objective: &Objective<'_>, direction: &[f64]) -> Result<()> {
    if !is_at_risk(objective) {
        return Ok(());
    }
    let problem = objective.problem;
    let free = |(e, &w): (usize, &f64)| if may_recede(objective, e, w) { w } else { 0.0 };
    let direction = direction.iter().enumerate().map(free).collect_vec();
    let (mut won, mut tied, mut least, mut widest) = (false, false, 0.0_f64, 0.0_f64);
    for (_, margin, tie) in (0..problem.y.len()).flat_map(|i| margins(problem, &direction, i)) {
        if margin < -tie {
            return Ok(());
        }
        (won, tied) = (won || margin > tie, tied || margin <= tie);
        (least, widest) = (least.min(margin), widest.max(margin));
    }
    if won && -least <= OVERLAP * widest { refuse(problem, &direction, !tied) } else { Ok(()) }
}

fn refuse(problem: &Problem<'_>, direction: &[f64], complete: bool) -> Result<()> {
    let (given, lengths, k) = (&problem.design.given, problem.design.lengths(), problem.outputs);
    let effect = |j: usize| norm_max(&direction[(j + 1) * k..][..k]) * lengths[j + 1];
    let used = (0..given.features()).filter(|&j| effect(j) > 0.0);
    let used = used.sorted_by(|&a, &b| effect(b).total_cmp(&effect(a)));
    let columns = used.map(|j| given.column(j)).collect_vec();
    let largest = if columns.is_empty() { 1.0 } else { norm_max(&direction[k..]) };
    let found = given.solution(&direction.iter().map(|v| v / largest).collect_vec().into())?;
    let coefficients = Matrix::dense(k, given.columns, found.coefficients)?;
    let intercepts = found.intercepts;
    let is_of_classes = (0..problem.y.len()).all(|i| problem.recession(i, 0) != 0.0);
    let witness = Separation { coefficients, intercepts, columns, complete, is_of_classes };
    Err(Error::Separated(Box::new(witness)))
}

/// Looks for a witness at a point where Newton's method has slowed down.
///
/// The scores that are not saturated have to stay tied, so the candidate is the part of the point
/// that their Hessian does not see. Scores that it would send the wrong way join them, and variables
/// that it would send past a bound are left out.
pub(crate) fn check(objective: &Objective<'_>, at: &Evaluation) -> Result<()> {
    /// Each round removes a dimension or more from the candidate.
    const ROUNDS: usize = 16;
    /// Each filtering shrinks what the Hessian sees by its curvature over `FLAT`.
    const FILTERINGS: usize = 4;
    let Objective { problem, design, monitor, .. } = objective;
    let (n, k) = (problem.y.len(), problem.outputs);
    if !is_at_risk(objective) {
        return Ok(());
    }
    let mut variables =
        (0..at.point.len()).filter(|&e| may_recede(objective, e, at.point[e])).collect_vec();
    let least = SATURATED * problem.baseline().loss / design.total;
    let stays = |(e, slope): (usize, f64)| {
        let side = problem.recession(e / k, e % k);
        side == 0.0 || (k > 1 && side > 0.0) || slope.abs() > least * design.weights[e / k]
    };
    let mut tied = problem.slopes(&at.scores).into_iter().enumerate().map(stays).collect_vec();
    for _ in 0..ROUNDS {
        if !tied.contains(&false) || variables.is_empty() || !fits(variables.len(), monitor) {
            break;
        }
        let lengths = variables.iter().map(|e| design.lengths()[e / k]).collect_vec();
        let floors = lengths.iter().map(|x| FLAT * x * x * design.total / n as f64).collect_vec();
        let mut lower = of_ties(objective, &tied).matrix(&variables)?;
        floors.iter().enumerate().for_each(|(a, floor)| lower[(a, a)] += floor);
        let factor = damped(&lower, DAMPING * FLAT, monitor)?;
        let mut v = vector::gather(&at.point, &variables);
        for _ in 0..FILTERINGS {
            izip!(&mut v, &floors).for_each(|(v, floor)| *v *= floor);
            factor.solve(&mut v);
        }
        let least =
            NEGLIGIBLE * izip!(&v, &lengths).map(|(v, x)| (v * x).abs()).fold(0.0, f64::max);
        izip!(&mut v, lengths).filter(|(v, x)| v.abs() * x < least).for_each(|(v, _)| *v = 0.0);
        let direction = vector::scatter(&v, &variables, at.point.len());
        variables.retain(|&e| direction[e] == 0.0 || may_recede(objective, e, direction[e]));
        if variables.len() < v.len() {
            continue;
        } else if norm_max(&design.products(&direction)) < 1.0 {
            // A part of the point that saturates scores has moved them much further.
            break;
        }
        check_direction(objective, &direction)?;
        let wrong =
            (0..n).flat_map(|i| margins(problem, &direction, i)).filter(|&(_, by, tie)| by < -tie);
        if wrong.filter(|&(score, ..)| !std::mem::replace(&mut tied[score], true)).count() == 0 {
            break;
        }
    }
    Ok(())
}

/// A Hessian that is flat just along the directions that keep the `tied` scores tied.
fn of_ties<'a>(objective: &Objective<'a>, tied: &[bool]) -> Hessian<'a> {
    let (k, mut probabilities, mut curvatures) = (objective.problem.outputs, vec![], vec![]);
    for (row, s) in tied.chunks(k).zip(&objective.design.weights) {
        let share = 1.0 / row.iter().filter(|&&tied| tied).count().max(1) as f64;
        let p = row.iter().map(|&tied| if tied { share } else { 0.0 });
        curvatures.extend(p.clone().map(|p| s * p * if k > 1 { 1.0 - p } else { 1.0 }));
        probabilities.extend(p);
    }
    Hessian { probabilities, ..objective.curved(curvatures) }
}

/// For each of row i's scores but its own class's: its number, the margin by which a `direction`
/// lowers the loss through it, and the largest margin that is a tie.
fn margins(problem: &Problem<'_>, direction: &[f64], i: usize) -> Vec<(usize, f64, f64)> {
    let k = problem.outputs;
    let mut scores = direction[..k].iter().map(|&b| (b, b.abs())).collect_vec();
    for (column, x) in problem.design.entries(i) {
        for ((score, size), v) in izip!(&mut scores, &direction[column * k..]) {
            (*score, *size) = (*score + x * v, *size + (x * v).abs());
        }
    }
    let own = (k > 1).then(|| problem.y[i] as usize);
    let (origin, size) = own.map_or((0.0, 0.0), |own| scores[own]);
    let judge = |output: usize| {
        let (change, side) = (scores[output].0 - origin, problem.recession(i, output));
        let margin = if side == 0.0 { -change.abs() } else { side * change };
        (i * k + output, margin, TIE * (scores[output].1 + size))
    };
    (0..k).filter(|&output| Some(output) != own).map(judge).collect()
}
