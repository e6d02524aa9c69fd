//! What the table of models says of each.

use dualfit_regress::GlmLoss;

use super::{LossKind, PenaltyKind, Settings, Task};
use crate::model::Solver;

/// From the options to the settings that a model's crate takes.
pub(crate) type MakeSolver = fn(&Settings) -> Box<dyn Solver>;

#[derive(Clone, Copy)]
pub(crate) struct Row {
    /// `None` if the target decides.
    pub task: Option<Task>,
    pub solver: MakeSolver,
    /// Its own options, and `exposure`. [`Family::uses`](super::Family::uses) adds those that follow from the rest.
    pub options: &'static [&'static str],
    /// The penalties of a linear model, the default first.
    pub penalties: &'static [PenaltyKind],
    /// The choices of `--loss`, the default first.
    pub losses: &'static [LossKind],
    /// The loss of a generalised linear model.
    pub loss: Option<fn(&Settings) -> GlmLoss>,
    /// The option that matters most, and where a search looks for it by default.
    pub search: Option<(&'static str, Span)>,
    /// The options in which the validation loss has a derivative.
    pub hypergradients: &'static [&'static str],
}

/// The values that a search tries.
#[derive(Clone, Copy)]
pub(crate) enum Span {
    /// From one power of ten to another, in this unit, with so many points a decade.
    Decades(Unit, i32, i32, usize),
    /// Down from the penalty at which every coefficient is zero. L2 has none such, and gets a range
    /// around the default.
    Path,
    /// From one value to another, in so many even points.
    Even(f64, f64, usize),
    /// The same in the logarithm.
    Log(f64, f64, usize),
}

#[derive(Clone, Copy)]
pub(crate) enum Unit {
    One,
    /// The option's default, adjusted in a linear model to the squared length of a row.
    Default,
    /// The first value of the regularisation path.
    PathStart,
}

impl Row {
    pub fn new(task: Option<Task>, solver: MakeSolver) -> Self {
        Self {
            task,
            solver,
            options: &[],
            penalties: &[],
            losses: &[],
            loss: None,
            search: None,
            hypergradients: &[],
        }
    }

    pub fn numbers(solver: MakeSolver) -> Self {
        Self::new(Some(Task::Regression), solver)
    }

    pub fn classes(solver: MakeSolver) -> Self {
        Self::new(Some(Task::Classification), solver)
    }

    /// A mean loss plus α times any penalty.
    pub fn glm(loss: fn(&Settings) -> GlmLoss) -> Self {
        let row = Self::numbers(|s| Box::new(s.glm())).linear(PenaltyKind::ALL);
        Self { loss: Some(loss), ..row.search("alpha", Span::Path) }
    }

    pub fn losses(self, losses: &'static [LossKind]) -> Self {
        Self { losses, ..self }
    }

    pub fn takes(self, options: &'static [&'static str]) -> Self {
        Self { options, ..self }
    }

    pub fn linear(self, penalties: &'static [PenaltyKind]) -> Self {
        Self { penalties, ..self }
    }

    pub fn search(self, option: &'static str, span: Span) -> Self {
        Self { search: Some((option, span)), ..self }
    }

    pub fn hypergradients(self, hypergradients: &'static [&'static str]) -> Self {
        Self { hypergradients, ..self }
    }
}
