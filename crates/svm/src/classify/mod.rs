//! Classifiers: one machine for each pair of classes, the later class of the pair positive.

mod hard_margin;
mod hulls;
mod model;
mod nu;
mod probability;
mod soft_margin;

use std::sync::atomic::{AtomicUsize, Ordering};

use dualfit_kernels::Kernel;
use dualfit_matrix::{Classes, Label, MatrixView, Targets, forms};
use dualfit_opt_core::{Control, Fit};

pub use hard_margin::HardMargin;
pub use model::{SvcModel, class_pairs};
pub(crate) use model::{elect, tally};
pub use nu::NuSvc;
pub use probability::{LEAST_PROBABILITY, Sigmoid, couple};
pub(crate) use soft_margin::Hinge;
pub use soft_margin::Svc;

use crate::reduction::Reduction;
use crate::training::{Data, Task};
use crate::{Error, Expansion, Machine};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Objective {
    SoftMargin(Hinge),
    Nu(nu::NuHinge),
    HardMargin(hard_margin::Separation),
}

forms! {
    [serde(tag = "kind", rename_all = "kebab-case")] enum Objective = "Objective" {
        SoftMargin => Hinge,
        Nu => nu::NuHinge,
        HardMargin => hard_margin::Separation,
    }
}

impl Objective {
    fn reduction(&self) -> &dyn Reduction {
        match self {
            Self::SoftMargin(reduction) => reduction,
            Self::Nu(reduction) => reduction,
            Self::HardMargin(reduction) => reduction,
        }
    }
}

/// The methods that the three classifiers have in common.
macro_rules! classifier {
    ($settings:ty $(, $centres:ident)?) => {
        const _: () = {
            use dualfit_matrix::{Label, MatrixView, Targets};
            use dualfit_opt_core::{Control, Fit};

            use $crate::classify::{SvcModel, train};

            impl $settings {
                /// Whether to calibrate probabilities, which takes five more fits of each machine.
                pub fn probability(self, probability: bool) -> Self {
                    Self { probability, ..self }
                }

                /// Fits to a relative gap of 1e-6.
                pub fn fit<'a, L: Label + 'a>(
                    &self,
                    x: MatrixView<'_>,
                    y: impl Into<Targets<'a, L>>,
                ) -> Result<Fit<SvcModel<L>>, Error> {
                    self.fit_with(x, y, &Control::default())
                }

                /// Fits under `control`.
                pub fn fit_with<'a, L: Label + 'a>(
                    &self,
                    x: MatrixView<'_>,
                    y: impl Into<Targets<'a, L>>,
                    control: &Control,
                ) -> Result<Fit<SvcModel<L>>, Error> {
                    train(self.settings(), None, x, y.into(), control)
                }

                /// Fits, starting from the multipliers of an earlier model of the same classes.
                pub fn resume<'a, L: Label + 'a>(
                    &self,
                    start: &SvcModel<L>,
                    x: MatrixView<'_>,
                    y: impl Into<Targets<'a, L>>,
                    control: &Control,
                ) -> Result<Fit<SvcModel<L>>, Error> {
                    train(self.settings(), Some(start), x, y.into(), control)
                }

                fn settings(&self) -> $crate::classify::Settings<'_> {
                    let kernel = (&self.kernel, None$(.or(self.$centres))?);
                    (kernel, self.objective(), self.probability)
                }
            }
        };
    };
}
use classifier;

/// The kernel with the most centres, the objective, and whether to calibrate.
type Settings<'a> = ((&'a Kernel, Option<usize>), Objective, bool);

fn train<L: Label>(
    settings: Settings<'_>,
    start: Option<&SvcModel<L>>,
    x: MatrixView<'_>,
    y: Targets<'_, L>,
    control: &Control,
) -> Result<Fit<SvcModel<L>>, Error> {
    let classes = Classes::of(y, x.nrows())?;
    if start.is_some_and(|start| start.classes() != &*classes) {
        return Err(Error::OtherClasses);
    }
    let tasks = pair_tasks(&classes, y, x.nrows())?;
    let fit = train_pairs(settings, start.map(SvcModel::expansion), x, &tasks, control)?;
    Ok(fit.map(|(expansion, sigmoids)| SvcModel {
        classes,
        objective: settings.1,
        expansion,
        sigmoids,
    }))
}

/// Pairs with this many Gram entries in all are given a machine even after a stop, in about a second.
const FINISHED_ANYWAY: usize = 1 << 31;

type Trained = (Expansion, Option<Vec<Sigmoid>>);

fn train_pairs(
    (kernel, objective, probability): Settings<'_>,
    start: Option<&Expansion>,
    x: MatrixView<'_>,
    tasks: &[Task],
    control: &Control,
) -> Result<Fit<Trained>, Error> {
    let (reduction, control, x) = (objective.reduction(), control.start()?, x.by_rows());
    reduction.check()?;
    let data = Data::new(kernel, &x, reduction, tasks, &control)?;
    // Every pair of a ν-classifier needs a product before it has a machine at all.
    let opens = reduction.plane(tasks[0].sample())?.budget.is_some();
    let entries = |task: &Task| if opens { task.rows.len().pow(2) } else { 0 };
    let (left, monitor) = (AtomicUsize::new(tasks.iter().map(entries).sum()), control.monitor());
    let fits = data.solve_each(tasks, &control, |m, solver| {
        if left.fetch_sub(entries(&tasks[m]), Ordering::Relaxed) > FINISHED_ANYWAY {
            monitor.check()?;
        }
        let (task, start) = (&tasks[m], start.map(|start| solver.start_from(start, m, &tasks[m])));
        let mut fit = solver.solve(reduction, task.sample(), start.as_deref())?;
        let sigmoid =
            probability.then(|| probability::calibrate(solver, reduction, task.sample(), &mut fit));
        let sigmoid = sigmoid.transpose()?;
        Ok(fit.map(|point| (Machine::of(&task.rows, point), sigmoid)))
    })?;
    let mut fit: Fit<Vec<_>> = fits.into_iter().collect();
    let (machines, sigmoids): (Vec<_>, Vec<_>) = fit.model.drain(..).unzip();
    let expansion = Expansion::gather(&data, machines)?;
    Ok(fit.map(|_| (expansion, sigmoids.into_iter().collect())))
}

/// The task of each pair of classes.
pub(crate) fn pair_tasks<L: Label>(
    classes: &Classes<L>,
    y: Targets<'_, L>,
    rows: usize,
) -> Result<Vec<Task>, Error> {
    let class_of = classes.encode(y, rows)?;
    let mut members = vec![Vec::new(); classes.len()];
    class_of.iter().enumerate().for_each(|(i, &class)| members[class].push(i));
    let task = |(first, second): (usize, usize)| {
        let mut rows = [&members[first][..], &members[second][..]].concat();
        rows.sort();
        Task::new(rows, y, |i| if class_of[i] == second { 1.0 } else { -1.0 })
    };
    Ok(class_pairs(classes.len()).map(task).collect())
}
