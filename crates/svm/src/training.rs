//! Runs reductions on a data set: which solver, how much memory, and how many at once.

use std::sync::atomic::{AtomicUsize, Ordering};

use dualfit_compact::Factor;
use dualfit_kernels::{Kernel, Points, Product};
use dualfit_matrix::{MatrixView, Monitor, RowMatrix, Targets};
use dualfit_opt_core::{Certificate, Control, Fit};
use itertools::Itertools;
use rayon::prelude::*;

use crate::certificate::{Curvature, audit};
use crate::linear::PlaneProblem;
use crate::reduction::{PlaneForm, Point, Reduction, Sample};
use crate::solver::{Solver, select};
use crate::{Error, Expansion, Machine};

/// The largest Gram matrix that is factorised to learn whether its problem is convex.
pub const MAX_CHECKED_ROWS: usize = 8192;

/// One machine's share of the data: the rows that count, and their targets.
#[derive(Debug, Clone, Default)]
pub(crate) struct Task {
    pub(crate) rows: Vec<usize>,
    pub(crate) y: Vec<f64>,
    pub(crate) weights: Vec<f64>,
}

impl Task {
    /// Those of `rows` whose weight is positive.
    pub(crate) fn new<T>(
        rows: impl IntoIterator<Item = usize>,
        targets: Targets<'_, T>,
        y: impl Fn(usize) -> f64,
    ) -> Self {
        let rows: Vec<_> = rows.into_iter().filter(|&i| targets.weight(i) > 0.0).collect();
        let weights = rows.iter().map(|&i| targets.weight(i)).collect();
        Self { y: rows.iter().map(|&i| y(i)).collect(), weights, rows }
    }

    pub(crate) fn sample(&self) -> Sample<'_> {
        Sample { y: &self.y, weights: &self.weights }
    }
}

/// Fits a model that has one machine.
pub(crate) fn fit_one(
    (kernel, centres): (&Kernel, Option<usize>),
    reduction: &dyn Reduction,
    start: Option<&Expansion>,
    x: MatrixView<'_>,
    task: Task,
    control: &Control,
) -> Result<Fit<Expansion>, Error> {
    reduction.check()?;
    let (control, x, tasks) = (control.start()?, x.by_rows(), std::slice::from_ref(&task));
    let data = Data::new((kernel, centres), &x, reduction, tasks, &control)?;
    let fits = data.solve_each(tasks, &control, |_, solver| {
        let start = start.map(|start| solver.start_from(start, 0, &task));
        let fit = solver.solve(reduction, task.sample(), start.as_deref())?;
        Ok(fit.map(|point| Machine::of(&task.rows, point)))
    })?;
    let mut fit: Fit<Vec<_>> = fits.into_iter().collect();
    let expansion = Expansion::gather(&data, std::mem::take(&mut fit.model))?;
    Ok(fit.map(|_| expansion))
}

/// The training rows, under a kernel.
pub(crate) struct Data<'a> {
    pub(crate) x: &'a RowMatrix<'a>,
    pub(crate) kernel: &'a Kernel,
    pub(crate) space: Space<'a>,
    /// The most centres, if the machines are to be sums over a few.
    pub(crate) centres: Option<usize>,
    /// The rows that no fit is given, and that may not be centres either; rising.
    pub(crate) unseen: Vec<usize>,
}

/// How the kernel's feature space is reached.
pub(crate) enum Space<'a> {
    /// φ(x) of each row. Machines are planes, and no Gram matrix is formed.
    Features(RowMatrix<'a>),
    /// Kernel values, and whether each task's Gram matrix is positive semidefinite.
    Kernel { points: Box<Points<'a>>, convex: Vec<bool> },
}

impl<'a> Data<'a> {
    /// The rows for fitting `tasks`: as features if the kernel is linear, or if rounding would spoil
    /// its sums and it has few.
    pub(crate) fn new(
        (kernel, centres): (&'a Kernel, Option<usize>),
        x: &'a RowMatrix<'a>,
        reduction: &dyn Reduction,
        tasks: &[Task],
        control: &Control,
    ) -> Result<Self, Error> {
        kernel.check()?;
        let sample = tasks[0].sample();
        let mass = reduction.plane(sample)?.c * sample.count();
        if centres.is_some() {
            kernel.check_centres()?;
        } else if *kernel == Kernel::Linear || kernel.needs_features(x.view(), mass, control.memory)
        {
            return Self::of_features(kernel, x);
        }
        let points = Points::new(kernel, x.view(), control.memory)?;
        Ok(Self { centres, ..Self::of_points(kernel, x, points, tasks, &control.monitor())? })
    }

    pub(crate) fn of_features(kernel: &'a Kernel, x: &'a RowMatrix<'a>) -> Result<Self, Error> {
        Ok(Self {
            x,
            kernel,
            space: Space::Features(kernel.features(x.view())?),
            centres: None,
            unseen: Vec::new(),
        })
    }

    pub(crate) fn of_points(
        kernel: &'a Kernel,
        x: &'a RowMatrix<'a>,
        mut points: Points<'a>,
        tasks: &[Task],
        monitor: &Monitor,
    ) -> Result<Self, Error> {
        let most = MAX_CHECKED_ROWS.min((monitor.memory() / size_of::<f64>()).isqrt());
        let known =
            |task: &Task| kernel.is_always_positive_semidefinite() || task.rows.len() <= most;
        let sets =
            Vec::from_iter(tasks.iter().filter(|task| known(task)).map(|task| &task.rows[..]));
        let mut found = points.ensure_semidefinite(&sets, monitor)?.into_iter();
        let convex = tasks.iter().map(|task| known(task) && found.next() == Some(true)).collect();
        Ok(Self {
            x,
            kernel,
            space: Space::Kernel { points: Box::new(points), convex },
            centres: None,
            unseen: Vec::new(),
        })
    }

    /// Calls `work` with a solver for each task, several at once if memory allows. How memory is
    /// shared depends on the tasks alone, so the results do not depend on the thread count.
    pub(crate) fn solve_each<T: Send>(
        &self,
        tasks: &[Task],
        control: &Control,
        work: impl Fn(usize, &mut Solver<'_>) -> Result<T, Error> + Sync,
    ) -> Result<Vec<T>, Error> {
        self.solve_copies(tasks, 1, control, work)
    }

    /// The same with so many solvers for each task. Those of a task are numbered in a row.
    pub(crate) fn solve_copies<T: Send>(
        &self,
        tasks: &[Task],
        copies: usize,
        control: &Control,
        work: impl Fn(usize, &mut Solver<'_>) -> Result<T, Error> + Sync,
    ) -> Result<Vec<T>, Error> {
        /// Less than this leaves a stalled solver too little room for its second-order steps.
        const LEAST_MEMORY: usize = 128 << 20;
        /// Tasks with fewer Gram entries than this in all end before another thread would start.
        const SERIAL: usize = 50_000;
        let mut order = Vec::from_iter(0..tasks.len() * copies);
        order.sort_by_key(|&job| std::cmp::Reverse(tasks[job / copies].rows.len()));
        // A task needs its points packed twice, and a cache that grows with the cost of a row.
        let packed = match &self.space {
            Space::Features(x) => size_of_val(x.values()) / x.nrows(),
            Space::Kernel { points, .. } => points.packed_bytes(),
        };
        let n = tasks[order[0] / copies].rows.len();
        let wanted = n * (2 * packed + (n * size_of::<f64>()).min(4 * packed));
        let factor = match (&self.space, self.centres) {
            (Space::Kernel { points, .. }, Some(most)) => {
                let rows = tasks.iter().map(|task| &task.rows).kmerge().copied().dedup();
                let rows = rows.filter(|row| self.unseen.binary_search(row).is_err()).collect_vec();
                Some(Factor::choose(points, &rows, most, control)?)
            }
            _ => None,
        };
        // The factor has taken the memory, and one problem on it keeps all threads busy.
        let lanes = if factor.is_some() {
            1
        } else {
            (control.memory / wanted.max(LEAST_MEMORY)).clamp(1, order.len())
        };
        let control = control.clone().memory(control.memory / lanes);
        let next = AtomicUsize::new(0);
        let lane = |_| {
            let queue = std::iter::from_fn(|| order.get(next.fetch_add(1, Ordering::Relaxed)));
            let run = |job: usize| {
                let t = job / copies;
                work(job, &mut Solver::new(self, factor.as_ref(), t, &tasks[t].rows, &control))
            };
            queue.map(|&job| (job, run(job))).collect::<Vec<_>>()
        };
        let mut results = if n * n * order.len() <= SERIAL {
            lane(0)
        } else {
            // Working from inside the pool makes each of the many small forks cheap.
            let lanes = 0..lanes.min(rayon::current_num_threads());
            rayon::scope(|_| lanes.into_par_iter().flat_map_iter(lane).collect())
        };
        results.sort_by_key(|(job, _)| *job);
        results.into_iter().map(|(_, result)| result).collect()
    }

    /// The certificate of the machine of task number `t`, from its numbers and the data alone.
    pub(crate) fn certify(
        &self,
        reduction: &dyn Reduction,
        (t, task): (usize, &Task),
        mut point: Point,
        control: Option<&Control>,
    ) -> Result<Certificate, Error> {
        let (rows, sample, monitor) =
            (&task.rows, task.sample(), control.map(Control::monitor).unwrap_or_default());
        let (points, curvature) = match &self.space {
            Space::Kernel { points, convex } => (points, Curvature::of(points, rows, convex[t])),
            Space::Features(x) => {
                return self.with_problem(&select(x, rows), reduction, sample, |problem| {
                    let (plane, width) = point.into_plane(problem)?;
                    problem.certify_with_width(&plane, width)
                });
            }
        };
        Product { values: point.product, errors: point.errors } =
            points.product(rows, &point.multipliers, &monitor)?;
        let plain = audit(reduction, sample, curvature, &point)?;
        if !plain.calls_for_precision(points.work(&point.multipliers), control.map(|own| own.gap)) {
            return Ok(plain.certificate());
        }
        Product { values: point.product, errors: point.errors } =
            points.precise_product(self.x, rows, &point.multipliers, &monitor)?;
        Ok(audit(reduction, sample, curvature, &point)?.certificate())
    }

    /// Calls `work` on the problem of a plane over the features `x` of a sample's rows.
    pub(crate) fn with_problem<T>(
        &self,
        x: &RowMatrix<'_>,
        reduction: &dyn Reduction,
        sample: Sample<'_>,
        work: impl FnOnce(PlaneProblem<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let PlaneForm { loss, c, intercept, budget } = reduction.plane(sample)?;
        let costs: Vec<_> = sample.weights.iter().map(|weight| c * weight).collect();
        let feature_error = self.kernel.feature_error();
        work(PlaneProblem { x, y: sample.y, costs: &costs, loss, intercept, budget, feature_error })
    }
}
