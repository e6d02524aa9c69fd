//! Runs reductions on a data set: which solver, how much memory, and how many at once.

use std::sync::atomic::{AtomicUsize, Ordering};

use dualfit_kernels::{Kernel, Points, is_positive_semidefinite};
use dualfit_matrix::{Matrix, MatrixView, RowMatrix, Targets, zeroed};
use dualfit_opt_core::{Certificate, Control, Fit};
use rayon::prelude::*;

use crate::linear::{Plane, PlaneLoss, Problem};
use crate::reduction::{Point, Reduction, Sample};
use crate::solver::Solver;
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
    kernel: &Kernel,
    reduction: &dyn Reduction,
    start: Option<&Expansion>,
    x: MatrixView<'_>,
    task: Task,
    control: &Control,
) -> Result<Fit<Expansion>, Error> {
    reduction.check()?;
    let (control, x, start) =
        (control.start()?, x.by_rows(), start.map(|start| start.start(0, &task)));
    let data = Data::new(kernel, &x, control.memory)?;
    let fits = data.solve_each(std::slice::from_ref(&task), &control, |_, solver| {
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
    pub(crate) points: Points<'a>,
}

impl<'a> Data<'a> {
    pub(crate) fn new(kernel: &Kernel, x: &'a RowMatrix<'a>, memory: usize) -> Result<Self, Error> {
        Ok(Self { x, points: Points::new(kernel, x.view(), memory)? })
    }

    /// Calls `work` with a solver for each task, several at once if memory allows. How memory is
    /// shared depends on the tasks alone, so the results do not depend on the thread count.
    pub(crate) fn solve_each<T: Send>(
        &self,
        tasks: &[Task],
        control: &Control,
        work: impl Fn(usize, &mut Solver<'_>) -> Result<T, Error> + Sync,
    ) -> Result<Vec<T>, Error> {
        /// Less than this leaves a stalled solver too little room for its second-order steps.
        const LEAST_MEMORY: usize = 128 << 20;
        /// Tasks with fewer Gram entries than this in all end before another thread would start.
        const SERIAL: usize = 50_000;
        let mut order = Vec::from_iter(0..tasks.len());
        order.sort_by_key(|&t| std::cmp::Reverse(tasks[t].rows.len()));
        // A task needs its points packed twice, and a cache that grows with the cost of a row.
        let (n, packed) = (tasks[order[0]].rows.len(), self.points.packed_bytes());
        let wanted = n * (2 * packed + (n * size_of::<f64>()).min(4 * packed));
        let lanes = (control.memory / wanted.max(LEAST_MEMORY)).clamp(1, tasks.len());
        let control = control.clone().memory(control.memory / lanes);
        let next = AtomicUsize::new(0);
        let lane = |_| {
            let queue = std::iter::from_fn(|| order.get(next.fetch_add(1, Ordering::Relaxed)));
            let run = |t: usize| work(t, &mut Solver::new(self, &tasks[t].rows, &control)?);
            queue.map(|&t| (t, run(t))).collect::<Vec<_>>()
        };
        let mut results = if n * n * tasks.len() <= SERIAL {
            lane(0)
        } else {
            // Working from inside the pool makes each of the many small forks cheap.
            let lanes = 0..lanes.min(rayon::current_num_threads());
            rayon::scope(|_| lanes.into_par_iter().flat_map_iter(lane).collect())
        };
        results.sort_by_key(|(t, _)| *t);
        results.into_iter().map(|(_, result)| result).collect()
    }

    /// The certificate of a machine, from its multipliers and the data alone.
    pub(crate) fn certify(
        &self,
        reduction: &dyn Reduction,
        task: &Task,
        mut point: Point,
    ) -> Result<Certificate, Error> {
        if let (Some(plane), Some(w)) = (reduction.plane(), point.coefficients.take()) {
            let plane_of = Plane::new(w, point.intercept, point.multipliers)?;
            let x = self.select(&task.rows);
            return with_problem(&x, plane, task.sample(), |problem| problem.certify(&plane_of));
        }
        point.product = self.product(&task.rows, &point.multipliers);
        let convex = self.is_convex(&task.rows)?;
        reduction.certify(task.sample(), self.largest_diagonal(&task.rows), convex, &point)
    }

    /// Kβ on `rows`, with no cache.
    pub(crate) fn product(&self, rows: &[usize], multipliers: &[f64]) -> Vec<f64> {
        let terms = rows.iter().zip(multipliers).filter(|(_, beta)| **beta != 0.0);
        let (support, beta): (Vec<usize>, Vec<f64>) = terms.unzip();
        self.points.combination(&support, &beta, rows)
    }

    pub(crate) fn largest_diagonal(&self, rows: &[usize]) -> f64 {
        rows.iter().map(|&i| self.points.diagonal(i).abs()).fold(0.0, f64::max)
    }

    /// Whether the Gram matrix of `rows` is known or shown to be positive semidefinite.
    pub(crate) fn is_convex(&self, rows: &[usize]) -> Result<bool, Error> {
        /// An indefinite kernel nearly always shows it on this many rows.
        const FIRST_LOOK: usize = 256;
        let check = |rows: &[usize]| -> Result<bool, Error> {
            let (n, mut gram) = (rows.len(), zeroed(rows.len().pow(2)));
            self.points.columns(rows).fill(rows, gram.chunks_mut(n).collect());
            Ok(is_positive_semidefinite(Matrix::dense(n, n, gram)?.view())?)
        };
        let n = rows.len();
        Ok(self.points.kernel().is_always_positive_semidefinite()
            || (n <= MAX_CHECKED_ROWS
                && check(&rows[..n.min(FIRST_LOOK)])?
                && (n <= FIRST_LOOK || check(rows)?)))
    }

    pub(crate) fn select(&self, rows: &[usize]) -> RowMatrix<'a> {
        if rows.len() == self.x.nrows() {
            self.x.view().by_rows()
        } else {
            self.x.select_rows(rows)
        }
    }
}

/// Calls `work` on the linear problem of a [`Reduction::plane`].
pub(crate) fn with_problem<T>(
    x: &RowMatrix<'_>,
    (loss, c, intercept): (PlaneLoss, f64, bool),
    sample: Sample<'_>,
    work: impl FnOnce(Problem<'_>) -> T,
) -> T {
    let costs: Vec<_> = sample.weights.iter().map(|weight| c * weight).collect();
    work(Problem { x, y: sample.y, costs: &costs, loss, intercept })
}
