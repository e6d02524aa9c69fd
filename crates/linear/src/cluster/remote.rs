//! The solver's end: what it knows of the rows, and how it asks for more.

use std::fmt;
use std::panic::resume_unwind;

use itertools::{Itertools, izip};

use super::question::Frame;
use super::{Answer, Cluster, Likelihood, Question, Site, Task};
use crate::design::NEAR;
use crate::{Error, Evaluation, Point, Problem, Result, witness};

/// The values of a row's [recession](Problem::recession).
const SIDES: [f64; 3] = [-1.0, 0.0, 1.0];

/// What the first question finds out.
#[derive(Debug)]
pub(crate) struct Survey {
    /// These count what has a positive weight.
    pub blocks: usize,
    pub rows: usize,
    pub columns: usize,
    pub values: usize,
    pub is_sparse: bool,
    pub total: f64,
    /// The worst [accuracy](crate::Design::accuracy) of a block.
    pub accuracy: (f64, f64),
    /// The sides to which rows recede.
    pub sides: Vec<f64>,
    pub target_sums: Vec<f64>,
    /// Those of the columns of [1 X], as they are given.
    squares: Vec<f64>,
    /// The features that stay near one value in all blocks, with that value.
    far: Vec<(usize, f64)>,
}

impl Survey {
    /// A block's part of it. A range travels as its upper end and minus its lower one.
    pub(super) fn of(problem: &Problem<'_>) -> Answer {
        let (design, (n, d)) = (&problem.design, problem.design.shape());
        let (across, down) = design.accuracy(problem.outputs);
        let mut ranges = vec![[f64::INFINITY; 2]; d];
        design.far_columns().into_iter().for_each(|(j, c)| ranges[j] = [c, -c]);
        let counts = [1, n, design.stored()].map(|count| count as f64);
        Answer::of(
            counts
                .into_iter()
                .chain([design.total])
                .chain(design.squares())
                .chain(problem.target_sums()),
        )
        .and_maxima([d as f64, -(d as f64), design.view().is_sparse().into(), across, down])
        .and_maxima(SIDES.map(|side| witness::has_side(problem, |own| own == side)))
        .and_maxima(ranges.concat())
    }

    fn read(answer: &Answer) -> Result<Self> {
        let Some((&[most, least, sparse, across, down], rest)) = answer.maxima.split_first_chunk()
        else {
            return Err(dualfit_matrix::Error::ZeroWeights.into());
        };
        let ([blocks, rows, values, total], (sides, ranges)) =
            (answer.first(), rest.split_at(SIDES.len()));
        if most != -least {
            return Err(Error::Cluster(format!(
                "some blocks have {} columns, and others {most}",
                -least
            )));
        } else if !total.is_finite() {
            return Err(Error::Overflow);
        }
        // Each value is then within a factor of 2 of the constant, whose subtraction is exact.
        let ranges = ranges.iter().tuples().enumerate();
        let far = ranges.filter(|(_, (upper, lower))| *upper + *lower < NEAR * upper.abs());
        let mut squares = answer.values().split_off(4);
        Ok(Self {
            blocks: blocks as usize,
            rows: rows as usize,
            columns: most as usize,
            values: values as usize,
            is_sparse: sparse > 0.0,
            total,
            accuracy: (across, down + f64::EPSILON),
            sides: izip!(SIDES, sides).filter(|(_, is)| **is > 0.0).map(|(side, _)| side).collect(),
            target_sums: squares.split_off(most as usize + 1),
            squares,
            far: far.map(|(j, (&upper, _))| (j, upper)).collect(),
        })
    }
}

/// The rows of a design that lie on a cluster.
pub(crate) struct Remote<'a> {
    cluster: &'a dyn Cluster,
    frame: Frame,
    pub survey: Survey,
}

impl<'a> Remote<'a> {
    pub fn new(
        cluster: &'a dyn Cluster,
        likelihood: Likelihood,
        intercept: bool,
        memory: usize,
    ) -> Result<Self> {
        let frame =
            Frame { likelihood, intercept, memory, rows: 0, columns: 0, shifts: Vec::new() };
        let first = Question { frame: frame.clone(), task: Task::Survey };
        let survey = Survey::read(&cluster.ask(&first).map_err(Error::Cluster)?)?;
        let shifts = if intercept { survey.far.clone() } else { Vec::new() };
        Ok(Self {
            cluster,
            frame: Frame { rows: survey.rows, columns: survey.columns, shifts, ..frame },
            survey,
        })
    }

    pub fn shifts(&self) -> &[(usize, f64)] {
        &self.frame.shifts
    }

    /// Sums over rows cannot fail anywhere else, so without an answer this unwinds to
    /// [`Spread::solve`](super::Spread::solve).
    pub fn ask(&self, task: Task) -> Answer {
        let answer = self.cluster.ask(&Question { frame: self.frame.clone(), task });
        answer.unwrap_or_else(|reason| resume_unwind(Box::new(Error::Cluster(reason))))
    }

    pub fn squares(&self) -> Vec<f64> {
        if self.shifts().is_empty() {
            self.survey.squares.clone()
        } else {
            self.ask(Task::Squares).values()
        }
    }

    pub fn evaluate(&self, point: Point, is_precise: bool) -> Evaluation {
        let answer = self.ask(Task::Evaluate(Site { point: point.clone(), is_precise }));
        let ([loss], gradient) = (answer.first(), answer.values().split_off(1));
        Evaluation {
            point,
            loss,
            gradient,
            scores: Vec::new(),
            sample: Some(answer.sample),
            is_precise,
        }
    }
}

impl fmt::Debug for Remote<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.survey.fmt(f)
    }
}
