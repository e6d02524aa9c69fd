//! The workers' end: a block answers as a problem of its own rows would.

use dualfit_matrix::{MatrixView, Targets};

use super::question::Frame;
use super::{Answer, HessianTask, Question, Site, SlopesTask, Source, Survey, Task};
use crate::baseline::Baseline;
use crate::certificate::Slopes;
use crate::design::Given;
use crate::normal::Normal;
use crate::witness::{self, Saturation, Ties};
use crate::{Control, Design, Evaluation, Hessian, Objective, Problem, Result, Tradeoff};

/// Some of the rows. They may be none, or all of one class.
#[derive(Debug, Clone, Copy)]
pub struct Block<'a> {
    /// The features.
    pub x: MatrixView<'a>,
    /// The targets, and any weights.
    pub y: Targets<'a>,
    /// What is added to each row's score, for a [deviance](super::Likelihood::Deviance).
    pub offsets: Option<&'a [f64]>,
}

impl<'a> Block<'a> {
    /// Rows without offsets.
    pub fn new(x: MatrixView<'a>, y: impl Into<Targets<'a>>) -> Self {
        Self { x, y: y.into(), offsets: None }
    }

    /// Their part of the answer. An error counts rows from the start of the block.
    pub fn answer(&self, Question { frame, task }: &Question) -> Result<Answer> {
        use dualfit_matrix::Error::{NoRows, ZeroWeights};
        if let Err(NoRows | ZeroWeights) = self.y.check(self.x.nrows()) {
            return Ok(Answer::default());
        }
        let (given, control) = (Given::of(self.x), Control::default().memory(frame.memory));
        given.reserve_every_column(&control.monitor())?;
        let mut design = Design::unprepared(self.x, self.y.weights, frame.intercept, given)?;
        design.shift(frame.shifts.clone())?;
        let problem = frame.likelihood.problem(design, self.y.values)?;
        let problem = if let Some(own) = self.offsets { problem.offsets(own)? } else { problem };
        answer(&Objective::new(&problem, Tradeoff::cost(1.0), &control)?, frame, task)
    }
}

fn answer(objective: &Objective<'_>, frame: &Frame, task: &Task) -> Result<Answer> {
    let Objective { problem, design, monitor, .. } = objective;
    let none = Answer::default();
    Ok(match task {
        Task::Survey => Survey::of(problem),
        Task::Squares => Answer::of(design.squares()),
        Task::Deviations(centre) => Answer::of(problem.deviations(*centre)),
        Task::Constant(intercepts) => Answer::of(problem.constant_sums(intercepts)),
        Task::Normal(origin) => {
            problem
                .baseline
                .get_or_init(|| Baseline { intercepts: vec![*origin], ..Baseline::default() });
            let normal = Normal::of(std::slice::from_ref(problem), monitor)?.remove(0);
            Answer::of_matrix(&normal.gram).and_maxima([normal.accuracy])
        }
        Task::Evaluate(site) => evaluate(problem, site, frame),
        Task::Hessian(source, task) => {
            let hessian = match source {
                Source::Weights => objective.constant_hessian(),
                Source::Scores(site) => objective.hessian(&score(problem, site)),
                Source::Ties(saturation) => ties(objective, saturation).hessian(),
            };
            of_hessian(&hessian, frame, task)?
        }
        Task::Slopes { at, steps, task } => {
            let at = score(problem, at);
            let mut slopes = Slopes::new(objective, &at);
            steps.iter().for_each(|step| drop(slopes.advance(step)));
            of_slopes(slopes, task)
        }
        Task::Signs(open) => {
            let (open, is_used) = witness::signs(problem, open.clone());
            none.and_maxima(open.into_iter().map(|open| !open)).and_maxima(is_used)
        }
        Task::Extremes(direction) => none.and_maxima(witness::extremes(problem, direction)),
        Task::Reach(direction) => none.and_maxima([witness::reach(problem, direction)]),
        Task::Loose(saturation) => Answer::of([ties(objective, saturation).loose() as f64]),
    })
}

fn score(problem: &Problem<'_>, Site { point, is_precise }: &Site) -> Evaluation {
    if *is_precise { problem.score_precisely(point.clone()) } else { problem.score(point.clone()) }
}

fn evaluate(problem: &Problem<'_>, site: &Site, frame: &Frame) -> Answer {
    let at =
        if site.is_precise { score(problem, site) } else { problem.evaluate(site.point.clone()) };
    let precise = if site.is_precise { problem.precise_gradient(&at) } else { Vec::new() };
    let mut answer = Answer::of([at.loss].into_iter().chain(at.gradient)).and_precise(precise);
    answer.sample = problem.share_of_sample(&at.scores, frame.rows);
    answer
}

fn ties<'o, 'a>(objective: &'o Objective<'a>, saturation: &Saturation) -> Ties<'o, 'a> {
    let Saturation { at, least, directions } = saturation;
    let mut ties = Ties::new(objective, &score(objective.problem, at), *least);
    directions.iter().for_each(|direction| ties.join(direction.clone()));
    ties
}

fn of_hessian(hessian: &Hessian<'_>, frame: &Frame, task: &HessianTask) -> Result<Answer> {
    Ok(match task {
        HessianTask::Mass => {
            let [sum, largest] = hessian.mass();
            Answer::of([sum]).and_maxima([largest])
        }
        HessianTask::Sums(back) => Answer::of(hessian.sums(*back)),
        HessianTask::Product(step) => Answer::of(hessian.product(step, &mut [])),
        HessianTask::Matrix(variables) => Answer::of_matrix(&hessian.matrix(variables)?),
        HessianTask::Columns(variables, first) => {
            Answer::of_matrix(&hessian.columns(variables, *first)?)
        }
        HessianTask::Sampled { variables, output, rows } => {
            let own = rows.saturating_mul(hessian.design.shape().0).div_ceil(frame.rows);
            Answer::of_matrix(&hessian.sampled(variables, *output, own)?)
        }
        HessianTask::Triangle(variables) => {
            Answer::of_factor(hessian.triangle(variables, &vec![0.0; variables.len()])?)
        }
    })
}

fn of_slopes(mut slopes: Slopes<'_>, task: &SlopesTask) -> Answer {
    match task {
        SlopesTask::Sizes => {
            let [norm, steepest] = slopes.sizes();
            Answer::of([norm * norm]).and_maxima([steepest])
        }
        SlopesTask::Advance(step) => {
            let (change, norms) = slopes.advance(step);
            Answer::of(norms.map(|norm| norm * norm).into_iter().chain(change))
        }
        SlopesTask::PullBack => Answer::default().and_precise(slopes.pull_back()),
        SlopesTask::Halved => Answer::default().and_maxima([slopes.has_halved()]),
        SlopesTask::Terms(scoring) => slopes.pack(scoring),
    }
}
