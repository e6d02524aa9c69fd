//! Directions along which the unpenalised likelihood rises for ever (Albert and Anderson, 1984).

use std::fmt;

use dualfit_matrix::Matrix;
use dualfit_matrix::vector::norm_max;

use super::hessian::Factor;
use super::problem::Problem;
use crate::Error;

/// A margin below this share of the terms that it sums is a tie.
const TIE: f64 = 1e-9;
/// A tie may be on the wrong side by this share of the widest margin. Along the difference of two
/// close columns every margin is as small as a tie, and the classes overlap all the same.
const OVERLAP: f64 = 1e-4;
/// A class this improbable for a row may be on its way to probability 0.
const SATURATED: f64 = 1e-6;
/// Curvature below this share of a variable's own counts as none.
const FLAT: f64 = 1e-11;
/// A variable that moves the scores by less than this share of the largest such move is rounding.
const NEGLIGIBLE: f64 = 1e-7;
/// The columns that a message lists.
const LISTED: usize = 5;

/// A linear function under which no row's class scores below another, and some score above. Adding
/// it to any model raises the likelihood, so no model is the best.
#[derive(Debug, Clone, PartialEq)]
pub struct Separation {
    /// Its coefficients, laid out as a model's. The largest is ±1.
    pub coefficients: Matrix,
    /// Its intercepts.
    pub intercepts: Vec<f64>,
    /// The columns that it uses, counted from 0, the one that matters most first.
    pub columns: Vec<usize>,
    /// Whether it classifies every row rightly. Otherwise some are tied: quasi-separation.
    pub complete: bool,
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
        let what = if self.complete { "the classes are" } else { "some rows are perfectly" };
        format!(
            "{what} separated along {}, so with no penalty the coefficients grow without bound; \
             add a penalty, or leave such columns out",
            listed.join(", ")
        )
    }
}

impl fmt::Display for Separation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.describe(|j| format!("column {j}")))
    }
}

/// Refuses a column that separates by its sign alone, as a rare category or word does.
pub(super) fn check_columns(problem: &Problem) -> Result<(), Error> {
    let (k, classes) = (problem.outputs(), problem.classes);
    // For each column and class, the numbers of negative and of positive values.
    let mut signs = vec![[0_u32; 2]; problem.x.ncols() * classes];
    for (row, y) in problem.x.rows().zip(&problem.y) {
        let stored = row.iter().filter(|&(_, x)| x != 0.0);
        stored.for_each(|(j, x)| signs[j * classes + y][usize::from(x > 0.0)] += 1);
    }
    for (j, signs) in signs.chunks(classes).enumerate() {
        let all = [0, 1].map(|side| signs.iter().map(|count| count[side]).sum::<u32>());
        for (output, own) in signs[problem.first()..].iter().enumerate() {
            for (sign, only, none) in [(1.0, 1, 0), (-1.0, 0, 1)] {
                if all != [0, 0] && own[only] == all[only] && own[none] == 0 {
                    let mut direction = vec![0.0; problem.design().variables()];
                    direction[j * k + output] = sign;
                    check_direction(problem, &direction)?;
                }
            }
        }
    }
    Ok(())
}

/// Refuses the problem if `direction` separates.
pub(super) fn check_direction(problem: &Problem, direction: &[f64]) -> Result<(), Error> {
    let (mut won, mut tied, mut least, mut widest) = (false, false, 0.0_f64, 0.0_f64);
    for i in 0..problem.y.len() {
        for (_, side, margin) in sides(problem, direction, i) {
            (least, widest) = (least.min(margin), widest.max(margin));
            match side {
                0 => tied = true,
                1 => won = true,
                _ => return Ok(()),
            }
        }
    }
    if !won || -least > OVERLAP * widest {
        return Ok(());
    }
    let (k, m, spreads) = (problem.outputs(), problem.coefficients(), spreads(problem));
    let effect = |j: usize| norm_max(&direction[j * k..][..k]) * spreads[j * k];
    let mut columns: Vec<usize> = (0..problem.x.ncols()).filter(|&j| effect(j) > 0.0).collect();
    columns.sort_by(|&a, &b| effect(b).total_cmp(&effect(a)));
    let largest = norm_max(&direction[..m]);
    let scaled: Vec<f64> = problem.to_given(direction).iter().map(|v| v / largest).collect();
    let (coefficients, intercepts) = problem.split(&scaled)?;
    let columns = columns.into_iter().map(|j| problem.features.column(j)).collect();
    Err(Error::Separated(Box::new(Separation {
        coefficients,
        intercepts,
        columns,
        complete: !tied,
    })))
}

/// Looks for quasi-separation at a point where Newton's method has slowed down.
///
/// The classes that still compete for a row have to stay tied, so the candidate is the part of θ
/// that their Hessian does not see. Classes that it would raise above a row's own join them.
pub(super) fn check_saturated(problem: &Problem, theta: &[f64], p: &[f64]) -> Result<(), Error> {
    /// Each round removes a dimension or more from the candidate; the next iteration tries again.
    const ROUNDS: usize = 8;
    /// Each filtering shrinks what the Hessian sees by its curvature over `FLAT`.
    const FILTERINGS: usize = 4;
    let (classes, spreads) = (problem.classes, spreads(problem));
    let mut competes: Vec<bool> = p.iter().map(|&p| p > SATURATED).collect();
    problem.y.iter().enumerate().for_each(|(i, y)| competes[i * classes + y] = true);
    for _ in 0..ROUNDS {
        if competes.iter().all(|&competes| competes) {
            break;
        }
        let mut even = Vec::with_capacity(p.len());
        for row in competes.chunks(classes) {
            let share = 1.0 / row.iter().filter(|&&competes| competes).count() as f64;
            even.extend(row.iter().map(|&competes| if competes { share } else { 0.0 }));
        }
        let variables: Vec<usize> = problem.free().collect();
        let mut hessian = problem.hessian(&even, &variables, &problem.weights)?;
        let floor = |e: usize| FLAT * spreads[e] * spreads[e];
        variables.iter().enumerate().for_each(|(a, &e)| hessian[(a, a)] += floor(e));
        let factor = Factor::new(problem, &hessian, variables)?;
        let mut v = theta.to_vec();
        for _ in 0..FILTERINGS {
            v = factor.step(&(0..v.len()).map(|e| -floor(e) * v[e]).collect::<Vec<_>>());
        }
        if norm_max(&problem.design().scores(&v)) < 1.0 {
            // A separating part of θ has raised scores by −ln SATURATED, so this is none.
            break;
        }
        let least =
            NEGLIGIBLE * v.iter().zip(&spreads).fold(0.0, |most, (v, s)| (v * s).abs().max(most));
        v.iter_mut()
            .zip(&spreads)
            .filter(|(v, s)| (**v * **s).abs() < least)
            .for_each(|(v, _)| *v = 0.0);
        check_direction(problem, &v)?;
        let mut joined = false;
        for i in 0..problem.y.len() {
            for (class, ..) in sides(problem, &v, i).filter(|&(_, side, _)| side < 0) {
                joined |= !std::mem::replace(&mut competes[i * classes + class], true);
            }
        }
        if !joined {
            break;
        }
    }
    Ok(())
}

/// For each other class, the margin by which `direction` puts row i's own above it, after its sign
/// beyond a tie.
fn sides(problem: &Problem, direction: &[f64], i: usize) -> impl Iterator<Item = (usize, i8, f64)> {
    let (k, y) = (problem.outputs(), problem.y[i]);
    let mut scores = vec![(0.0, 0.0); problem.classes];
    for (j, x) in problem.x.row(i).iter().chain([(problem.x.ncols(), 1.0)]) {
        for ((score, size), v) in scores[problem.first()..].iter_mut().zip(&direction[j * k..]) {
            (*score, *size) = (*score + x * v, *size + (x * v).abs());
        }
    }
    (0..problem.classes).filter(move |&class| class != y).map(move |class| {
        let (margin, tie) = (scores[y].0 - scores[class].0, TIE * (scores[y].1 + scores[class].1));
        (class, i8::from(margin > tie) - i8::from(margin < -tie), margin)
    })
}

/// The weighted norm of each variable's column.
fn spreads(problem: &Problem) -> Vec<f64> {
    let each = |&length| std::iter::repeat_n(length, problem.outputs());
    problem.lengths().iter().flat_map(each).collect()
}
