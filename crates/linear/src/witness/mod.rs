//! Directions in the unpenalised variables along which the loss falls for ever, so that no model is
//! the best (Albert and Anderson, 1984).

mod rows;

use std::fmt;

use dualfit_matrix::vector::{self, norm_max};
use itertools::{Itertools, izip};

use rows::sign;
pub(crate) use rows::{Saturation, Ties, extremes, has_side, reach, signs};

use crate::system::{DAMPING, damped, fits};
use crate::{Error, Evaluation, Matrix, Objective, Problem, Result};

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
    let sides =
        [-1.0, 1.0].into_iter().filter(|_| problem.design.intercept && problem.outputs == 1);
    sides.filter(|&side| !has_side(problem, |other| other != side)).try_for_each(|side| {
        refuse(problem, &vector::scatter(&[side], &[0], problem.design.variables(1)), true)
    })
}

/// Whether the problem could have such a direction that uses a column.
pub(crate) fn is_at_risk(Objective { problem, penalties, .. }: &Objective<'_>) -> bool {
    problem.kinked.is_none() && penalties.has_free() && has_side(problem, |side| side != 0.0)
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
    let is_open = |way: usize| way >= 2 * k && may_recede(objective, way / 2, sign(way));
    let (open, is_used) = signs(problem, (0..2 * length).map(is_open).collect());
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
    let [lost, won, tied, worst, widest] = extremes(problem, &direction);
    let is_witness = lost == 0.0 && won > 0.0 && worst <= OVERLAP * widest;
    if is_witness { refuse(problem, &direction, tied == 0.0) } else { Ok(()) }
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
    let is_of_classes = !has_side(problem, |side| side == 0.0);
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
    let (n, k) = (design.shape().0, problem.outputs);
    if !is_at_risk(objective) {
        return Ok(());
    }
    let mut variables =
        (0..at.point.len()).filter(|&e| may_recede(objective, e, at.point[e])).collect_vec();
    let least = SATURATED * problem.baseline().loss / design.total;
    let mut ties = Ties::new(objective, at, least);
    let mut loose = ties.loose();
    for _ in 0..ROUNDS {
        if loose == 0 || variables.is_empty() || !fits(variables.len(), monitor) {
            break;
        }
        let lengths = variables.iter().map(|e| design.lengths()[e / k]).collect_vec();
        let floors = lengths.iter().map(|x| FLAT * x * x * design.total / n as f64).collect_vec();
        let mut lower = ties.hessian().matrix(&variables)?;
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
        } else if reach(problem, &direction) < 1.0 {
            // A part of the point that saturates scores has moved them much further.
            break;
        }
        check_direction(objective, &direction)?;
        ties.join(direction);
        if std::mem::replace(&mut loose, ties.loose()) == loose {
            break;
        }
    }
    Ok(())
}
