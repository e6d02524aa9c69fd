//! What the search for a witness asks of the rows, here or on a cluster.

use dualfit_matrix::vector;
use itertools::{Itertools, izip};
use serde::{Deserialize, Serialize};

use crate::cluster::{Site, Source, Task};
use crate::{Evaluation, Hessian, Objective, Problem};

/// A margin below this share of the terms that it sums is a tie.
const TIE: f64 = 1e-9;

/// Whether the [recession](Problem::recession) of some row's first score passes a test.
pub(crate) fn has_side(problem: &Problem<'_>, test: impl Fn(f64) -> bool) -> bool {
    match &problem.design.remote {
        Some(remote) => remote.survey.sides.iter().copied().any(test),
        None => (0..problem.y.len()).any(|i| test(problem.recession(i, 0))),
    }
}

/// Each variable has two ways, for its falling and its rising.
pub(super) fn sign(way: usize) -> f64 {
    [-1.0, 1.0][way % 2]
}

/// Those of some `open` ways that lower the loss of every row that they move, and, if there are any,
/// the columns that move some row.
pub(crate) fn signs(problem: &Problem<'_>, mut open: Vec<bool>) -> (Vec<bool>, Vec<bool>) {
    let (design, k) = (&problem.design, problem.outputs);
    if let Some(remote) = &design.remote {
        let flags = remote.ask(Task::Signs(open.clone())).maxima;
        let (closed, used) = flags.split_at(open.len());
        return (
            closed.iter().map(|&is| is == 0.0).collect(),
            used.iter().map(|&is| is > 0.0).collect(),
        );
    }
    let (mut left, mut is_used) =
        (open.iter().filter(|&&open| open).count(), vec![false; design.variables(1)]);
    for i in 0..problem.y.len() {
        for (column, x) in design.entries(i) {
            is_used[column] = true;
            for (way, open) in open[2 * k * column..][..2 * k].iter_mut().enumerate() {
                let raises = sign(way) * problem.recession(i, way / 2) * x <= 0.0;
                left -= usize::from(raises && std::mem::take(open));
            }
        }
        if left == 0 {
            break;
        }
    }
    (open, is_used)
}

/// Of the margins of a direction: 1 or 0 for whether some is lost, and if none is, for whether some
/// is won and some is tied; the worst; and the widest.
pub(crate) fn extremes(problem: &Problem<'_>, direction: &[f64]) -> [f64; 5] {
    if let Some(remote) = &problem.design.remote {
        let found = remote.ask(Task::Extremes(direction.into())).maxima;
        return std::array::from_fn(|place| found[place]);
    }
    let (mut won, mut tied, mut worst, mut widest) = (false, false, 0.0_f64, 0.0_f64);
    for (_, margin, tie) in (0..problem.y.len()).flat_map(|i| margins(problem, direction, i)) {
        if margin < -tie {
            return [1.0, 0.0, 0.0, 0.0, 0.0];
        }
        (won, tied) = (won || margin > tie, tied || margin <= tie);
        (worst, widest) = (worst.max(-margin), widest.max(margin));
    }
    [0.0, won.into(), tied.into(), worst, widest]
}

/// The most that a direction's coefficients move a score.
pub(crate) fn reach(problem: &Problem<'_>, direction: &[f64]) -> f64 {
    match &problem.design.remote {
        Some(remote) => remote.ask(Task::Reach(direction.into())).maxima[0],
        None => vector::norm_max(&problem.design.products(direction)),
    }
}

/// What tells which scores are tied: those whose slope is above the `least` at a point, and those
/// that any of some directions sends the wrong way.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Saturation {
    pub at: Site,
    pub least: f64,
    pub directions: Vec<Vec<f64>>,
}

/// The scores that a witness has to leave as they are.
pub(crate) struct Ties<'o, 'a> {
    objective: &'o Objective<'a>,
    saturation: Saturation,
    tied: Vec<bool>,
}

impl<'o, 'a> Ties<'o, 'a> {
    pub fn new(objective: &'o Objective<'a>, at: &Evaluation, least: f64) -> Self {
        let (Objective { problem, design, .. }, k) = (objective, objective.problem.outputs);
        let stays = |(e, slope): (usize, f64)| {
            let side = problem.recession(e / k, e % k);
            side == 0.0 || (k > 1 && side > 0.0) || slope.abs() > least * design.weights[e / k]
        };
        let tied = problem.slopes(&at.scores).into_iter().enumerate().map(stays).collect();
        Self {
            objective,
            saturation: Saturation { at: at.into(), least, directions: Vec::new() },
            tied,
        }
    }

    /// Ties the scores that a direction sends the wrong way.
    pub fn join(&mut self, direction: Vec<f64>) {
        let problem = self.objective.problem;
        let all = (0..problem.y.len()).flat_map(|i| margins(problem, &direction, i));
        all.for_each(|(score, by, tie)| self.tied[score] |= by < -tie);
        self.saturation.directions.push(direction);
    }

    /// The number of scores that are not tied.
    pub fn loose(&self) -> usize {
        match &self.objective.design.remote {
            Some(remote) => remote.ask(Task::Loose(self.saturation.clone())).values()[0] as usize,
            None => self.tied.iter().filter(|&&tied| !tied).count(),
        }
    }

    /// A Hessian that is flat just along the directions that keep them tied.
    pub fn hessian(&self) -> Hessian<'a> {
        let (objective, k) = (self.objective, self.objective.problem.outputs);
        let (mut probabilities, mut curvatures) = (vec![], vec![]);
        for (row, s) in self.tied.chunks(k).zip(&objective.design.weights) {
            let share = 1.0 / row.iter().filter(|&&tied| tied).count().max(1) as f64;
            let p = row.iter().map(|&tied| if tied { share } else { 0.0 });
            curvatures.extend(p.clone().map(|p| s * p * if k > 1 { 1.0 - p } else { 1.0 }));
            probabilities.extend(p);
        }
        let source = Source::Ties(self.saturation.clone());
        Hessian { probabilities, source, ..objective.curved(curvatures) }
    }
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
