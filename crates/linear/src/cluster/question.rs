//! What a solver asks of the blocks. Each task is named for the method that answers it.

use serde::{Deserialize, Serialize};

use crate::certificate::Scoring;
use crate::design::Back;
use crate::witness::Saturation;
use crate::{Design, Error, Evaluation, Kinked, Point, Problem, Result};

/// The losses that a cluster fits. Those with kinks keep a multiplier for every row.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Likelihood {
    /// r²/2.
    Squares,
    /// The log-loss of so many [classes](Problem::classes), whose targets are their numbers from 0.
    Classes(usize),
    /// Half the deviance of the mean eᶠ, at a power from Poisson's 1 to gamma's 2.
    Deviance(f64),
}

impl Likelihood {
    pub(super) fn problem<'a>(self, design: Design<'a>, y: &'a [f64]) -> Result<Problem<'a>> {
        match self {
            Self::Squares => Problem::kinked(design, Kinked::SQUARES, y),
            Self::Deviance(power) => Problem::deviance(design, power, y),
            Self::Classes(classes) => {
                let numbers = Vec::from_iter(y.iter().map(|&y| y as usize));
                if let Some(row) = (0..y.len()).position(|i| numbers[i] as f64 != y[i]) {
                    let (value, expected) = (y[row], "one of the classes");
                    return Err(Error::Domain { row, value, what: "class", expected });
                }
                Problem::classes(design, &numbers, classes)
            }
        }
    }
}

/// A request for sums over rows, whose size does not depend on their number. It is serialised only
/// to travel between programs of the same version.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Question {
    pub(super) frame: Frame,
    pub(super) task: Task,
}

impl Question {
    /// About the number of values in an answer, by which to judge how many to hold at once.
    pub fn answer_size(&self) -> usize {
        use HessianTask::{Columns, Matrix, Sampled, Triangle};
        match &self.task {
            Task::Normal(_) => self.frame.columns.saturating_pow(2),
            Task::Hessian(
                _,
                Matrix(all) | Columns(all, _) | Triangle(all) | Sampled { variables: all, .. },
            ) => all.len().saturating_pow(2),
            _ => self.frame.columns,
        }
    }
}

/// What all the questions of a fit have in common.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Frame {
    pub likelihood: Likelihood,
    pub intercept: bool,
    /// The bytes of work space.
    pub memory: usize,
    /// What the survey has found: the rows of all blocks, their columns, and the constants to take
    /// from some of those.
    pub rows: usize,
    pub columns: usize,
    pub shifts: Vec<(usize, f64)>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Task {
    Survey,
    Squares,
    Deviations(f64),
    Constant(Vec<f64>),
    /// The Gram matrix, with this origin taken from the targets.
    Normal(f64),
    Evaluate(Site),
    Hessian(Source, HessianTask),
    /// Of the slopes at a point, once they have been moved along some steps.
    Slopes {
        at: Site,
        steps: Vec<Vec<f64>>,
        task: SlopesTask,
    },
    Signs(Vec<bool>),
    Extremes(Vec<f64>),
    Reach(Vec<f64>),
    Loose(Saturation),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum HessianTask {
    Mass,
    Sums(Back),
    Product(Vec<f64>),
    Matrix(Vec<usize>),
    Columns(Vec<usize>, usize),
    Sampled { variables: Vec<usize>, output: usize, rows: usize },
    Triangle(Vec<usize>),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum SlopesTask {
    Sizes,
    Advance(Vec<f64>),
    PullBack,
    Halved,
    Terms(Scoring),
}

/// A point, and the precision of its scores.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Site {
    pub point: Point,
    pub is_precise: bool,
}

impl From<&Evaluation> for Site {
    fn from(at: &Evaluation) -> Self {
        Self { point: at.point.clone(), is_precise: at.is_precise }
    }
}

/// What the rows' curvatures are made from.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Source {
    Weights,
    Scores(Site),
    Ties(Saturation),
}
