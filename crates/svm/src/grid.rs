//! Validation over many hyperparameters, at a fraction of the cost of separate fits.

use std::sync::OnceLock;

use dualfit_kernels::{Distances, Kernel};
use dualfit_matrix::vector::gather;
use dualfit_matrix::{Classes, Label, Matrix, MatrixView, RowMatrix, Targets};
use dualfit_opt_core::{Certificate, Control, Fit, Status};

use crate::classify::{Hinge, elect, pair_tasks, tally};
use crate::evaluation::{Shares, in_batches, renumber};
use crate::reduction::{Point, Reduction, Sample};
use crate::regress::Tube;
use crate::solver::Solver;
use crate::training::{Data, Space, Task};
use crate::{Error, Machine, Svc, Svr};

/// Fits one data set under many splits, kernels and values of C.
///
/// Distances are computed once for all γ and pairs of classes, where that pays and they fit in
/// half the memory. Kernel values are kept across splits and C, and each C starts from the one
/// below it. Every fit still reaches the gap, so the results are those of separate fits. Models on
/// centres all share one set of them, chosen among all training rows without a look at the targets.
///
/// ```
/// use dualfit_svm::{Control, Grid, Kernel, Matrix, Svc};
///
/// let x = Matrix::from_rows(&[[0.0], [1.0], [0.1], [0.9]])?;
/// let splits = [(vec![0, 1], vec![2, 3]), (vec![2, 3], vec![0, 1])];
/// let grid = Grid::new(x.view(), &splits, &Control::default())?;
/// let fits = grid.classify(&Svc::new(Kernel::rbf(1.0)), &["a", "b", "a", "b"], &[1.0, 10.0])?;
/// assert_eq!(fits[1][0].model.predictions, ["a", "b"]); // C = 10, the first split
/// # Ok::<(), dualfit_svm::Error>(())
/// ```
#[derive(Debug)]
pub struct Grid<'a> {
    x: RowMatrix<'a>,
    splits: &'a [(Vec<usize>, Vec<usize>)],
    control: Control,
    distances: OnceLock<Result<Distances, dualfit_kernels::Error>>,
}

/// What a classifier says of a split's validation rows.
#[derive(Debug, Clone, PartialEq)]
pub struct Validation<L> {
    /// As from [`SvcModel::vote`](crate::SvcModel::vote).
    pub predictions: Vec<L>,
    /// As from [`SvcModel::decision`](crate::SvcModel::decision).
    pub decision: Matrix,
}

/// A result for each C, and within that for each split.
pub type Table<T> = Vec<Vec<Fit<T>>>;

impl<'a> Grid<'a> {
    /// Prepares `x` and its splits into (training rows, validation rows).
    pub fn new(
        x: MatrixView<'a>,
        splits: &'a [(Vec<usize>, Vec<usize>)],
        control: &Control,
    ) -> Result<Self, Error> {
        let mut rows =
            splits.iter().flat_map(|(training, validation)| training.iter().chain(validation));
        if let Some(&row) = rows.find(|&&row| row >= x.nrows()) {
            return Err(Error::Split { row, rows: x.nrows() });
        }
        Ok(Self { x: x.by_rows(), splits, control: control.start()?, distances: OnceLock::new() })
    }

    /// Validates `svc` with each of `cs` in place of its own C.
    pub fn classify<'y, L: Label + 'y>(
        &self,
        svc: &Svc,
        y: impl Into<Targets<'y, L>>,
        cs: &[f64],
    ) -> Result<Table<Validation<L>>, Error> {
        let y = y.into();
        let classes = Classes::of(y, self.x.nrows())?;
        let hinges: Vec<_> = cs.iter().map(|&c| Hinge { c, ..svc.hinge }).collect();
        let width = classes.outputs();
        let tasks = pair_tasks(&classes, y, self.x.nrows())?;
        let table =
            self.run((&svc.kernel, svc.centres), &tasks, &path(cs, &hinges), true, width)?;
        let validation = |decision: Matrix| {
            let predictions =
                decision.rows().map(|row| classes[elect(row.values())].clone()).collect();
            Validation { predictions, decision }
        };
        Ok(map(table, validation))
    }

    /// Validates `svr` with each of `cs` in place of its own C, and gives its predictions.
    pub fn regress<'y>(
        &self,
        svr: &Svr,
        y: impl Into<Targets<'y>>,
        cs: &[f64],
    ) -> Result<Table<Vec<f64>>, Error> {
        let tubes: Vec<_> = cs.iter().map(|&c| Tube { c, ..svr.tube }).collect();
        let tasks = [crate::regress::task(y.into(), self.x.nrows())?];
        Ok(map(
            self.run((&svr.kernel, svr.centres), &tasks, &path(cs, &tubes), false, 1)?,
            Matrix::into_values,
        ))
    }

    fn run(
        &self,
        kernel: (&Kernel, Option<usize>),
        tasks: &[Task],
        path: &[(usize, &dyn Reduction)],
        classes: bool,
        width: usize,
    ) -> Result<Table<Matrix>, Error> {
        path.iter().try_for_each(|(_, reduction)| reduction.check())?;
        let Some(&(_, dearest)) = path.last() else { return Ok(Vec::new()) };
        let mut is_seen = vec![false; self.x.nrows()];
        self.splits.iter().flat_map(|split| &split.0).for_each(|&row| is_seen[row] = true);
        let tasks = &Vec::from_iter(tasks.iter().map(|task| seen_part(task, &is_seen)));
        let (mut data, control) = self.data(kernel, dearest, tasks)?;
        data.unseen.extend((0..is_seen.len()).filter(|&row| !is_seen[row]));
        let copies = self.copies(&data, tasks, &control);
        let mut fits = data.solve_copies(tasks, copies, &control, |job, solver| {
            let split = |(training, validation): &(Vec<usize>, Vec<usize>)| {
                walk(solver, &tasks[job / copies], training, validation, path, classes)
            };
            let own = self.splits.iter().skip(job % copies).step_by(copies);
            Ok(own.map(split).collect::<Result<Vec<_>, _>>()?.into_iter())
        })?;
        let mut table = vec![Vec::new(); path.len()];
        for (split, (_, validation)) in self.splits.iter().enumerate() {
            // For each step of the path, the machines of all tasks.
            let own = fits.iter_mut().skip(split % copies).step_by(copies);
            let mut walks: Vec<_> = own.flat_map(Iterator::next).map(Vec::into_iter).collect();
            let mut steps: Vec<Fit<Vec<_>>> =
                path.iter().map(|_| walks.iter_mut().flat_map(Iterator::next).collect()).collect();
            let (machines, at_hand): (Vec<_>, Vec<_>) =
                steps.iter_mut().flat_map(|fit| fit.model.drain(..)).unzip();
            let values = validate(&data, machines, &at_hand, validation, tasks.len(), width)?;
            for (step, (fit, &(place, _))) in steps.into_iter().zip(path).enumerate() {
                let own = values.rows().flat_map(|row| &row.values()[step * width..][..width]);
                let decision = Matrix::dense(validation.len(), width, own.copied().collect())?;
                table[place].push(fit.map(|_| decision));
            }
        }
        Ok(table)
    }

    /// The solvers among which a task's splits are dealt. A small problem keeps only one thread
    /// busy, so a few tasks get several each, as long as each can keep all its kernel values.
    fn copies(&self, data: &Data<'_>, tasks: &[Task], control: &Control) -> usize {
        const JOBS: usize = 6;
        const SMALL: usize = 4096;
        let n = tasks.iter().map(|task| task.rows.len()).max().unwrap_or(0);
        let room = control.memory / (2 * n * n * size_of::<f64>() + 1);
        let is_small = n <= SMALL && data.centres.is_none();
        (if is_small { JOBS.min(room) / tasks.len() } else { 1 }).min(self.splits.len()).max(1)
    }

    /// The rows under `kernel`, and a control with the memory that is left beside them.
    fn data<'s>(
        &'s self,
        (kernel, centres): (&'s Kernel, Option<usize>),
        reduction: &dyn Reduction,
        tasks: &[Task],
    ) -> Result<(Data<'s>, Control), Error> {
        /// Below so many multiply-adds, computing a kernel value is quicker than fetching its distance.
        const DEAR: f64 = 84.0;
        let (x, memory) = (&self.x, self.control.memory);
        let data = Data::new((kernel, centres), x, reduction, tasks, &self.control)?;
        let table = x.nrows().saturating_mul(x.nrows()).saturating_mul(size_of::<f64>());
        let is_dear = matches!(&data.space, Space::Kernel { points, .. } if points.cost() >= DEAR);
        let pays = is_dear && table <= memory / 2 && centres.is_none();
        let control = self.control.clone().memory(if pays { memory - table } else { memory });
        if let (&Kernel::Rbf { gamma }, true) = (kernel, pays) {
            let distances = self.distances.get_or_init(|| Distances::new(x.view(), memory));
            if let Some(points) = distances.as_ref().map_err(Clone::clone)?.rbf(gamma)? {
                let data = Data::of_points(kernel, x, points, tasks, &control.monitor())?;
                return Ok((data, control));
            }
        }
        Ok((data, control))
    }
}

/// A task without the rows that no split trains on, unless it has no others.
fn seen_part(task: &Task, is_seen: &[bool]) -> Task {
    let Task { rows, y, weights } = task;
    let places = Vec::from_iter((0..rows.len()).filter(|&i| is_seen[rows[i]]));
    if places.is_empty() {
        return task.clone();
    }
    Task { rows: gather(rows, &places), y: gather(y, &places), weights: gather(weights, &places) }
}

/// The reductions by rising C, each with its place in the caller's list.
fn path<'r>(cs: &[f64], reductions: &'r [impl Reduction]) -> Vec<(usize, &'r dyn Reduction)> {
    let mut path: Vec<_> = reductions.iter().map(|r| r as &dyn Reduction).enumerate().collect();
    path.sort_by(|a, b| cs[a.0].total_cmp(&cs[b.0]));
    path
}

fn map<T, U>(table: Table<T>, convert: impl Fn(T) -> U) -> Table<U> {
    table.into_iter().map(|fits| fits.into_iter().map(|fit| fit.map(&convert)).collect()).collect()
}

/// A machine, and Kβ on the validation rows if the solver had all of them at hand.
type Step = Fit<(Machine, Option<Vec<f64>>)>;

/// Fits one task on one split, along the path. Rows outside the split are held at weight 0.
fn walk(
    solver: &mut Solver<'_>,
    task: &Task,
    training: &[usize],
    validation: &[usize],
    path: &[(usize, &dyn Reduction)],
    classes: bool,
) -> Result<Vec<Step>, Error> {
    let (n, place) = (task.rows.len(), |row: &usize| task.rows.binary_search(row).ok());
    let mut weights = vec![0.0; n];
    training.iter().filter_map(place).for_each(|i| weights[i] += task.weights[i]);
    let places: Option<Vec<_>> = validation.iter().map(place).collect();
    let has =
        |sign: f64| f64::from((0..n).any(|i| weights[i] > 0.0 && (task.y[i] == sign || !classes)));
    if !classes && has(1.0) == 0.0 {
        return Err(dualfit_matrix::Error::NoRows.into());
    }
    let mut start: Option<Vec<f64>> = None;
    let step = |&(_, reduction): &(usize, &dyn Reduction)| {
        let fit = if has(1.0) * has(-1.0) > 0.0 {
            solver.solve(reduction, Sample { y: &task.y, weights: &weights }, start.as_deref())?
        } else {
            // A class that the split lacks loses its pairs.
            let (multipliers, product, intercept) =
                (vec![0.0; n], vec![0.0; n], has(1.0) - has(-1.0));
            let model = Point { multipliers, product, intercept, ..Point::default() };
            Fit {
                model,
                certificate: Certificate::combine([]),
                status: Status::Optimal,
                iterations: 0,
            }
        };
        start = Some(fit.model.multipliers.clone());
        let at_hand =
            places.as_ref().map(|places| places.iter().map(|&i| fit.model.product[i]).collect());
        Ok(fit.map(|point| (Machine::of(&task.rows, point).0, at_hand)))
    };
    path.iter().map(step).collect()
}

/// The decision values of each run of `tasks` machines on the validation rows, side by side.
fn validate(
    data: &Data<'_>,
    mut machines: Vec<Machine>,
    at_hand: &[Option<Vec<f64>>],
    validation: &[usize],
    tasks: usize,
    width: usize,
) -> Result<Matrix, Error> {
    let support = renumber(&mut machines, data.x.nrows());
    let at_hand: Option<Vec<_>> = at_hand.iter().map(Option::as_ref).collect();
    let shares = Shares::new(&machines, support);
    let sums = |batch: &[usize]| {
        let rows: Vec<_> = batch.iter().map(|&k| validation[k]).collect();
        Ok(match (&at_hand, &data.space) {
            (Some(all), _) => {
                all.iter().flat_map(|values| batch.iter().map(|&k| values[k])).collect()
            }
            (None, Space::Features(x)) => {
                let value =
                    |m: &Machine, i| m.coefficients.as_ref().map_or(0.0, |w| x.row(i).dot(w));
                machines.iter().flat_map(|m| rows.iter().map(|&i| value(m, i))).collect()
            }
            (None, Space::Kernel { points, .. }) => shares.sums(&points.columns(&rows), rows.len()),
        })
    };
    let finish = |values: &mut [f64], out: &mut [f64]| {
        values
            .chunks(tasks)
            .zip(out.chunks_mut(width))
            .for_each(|(values, out)| tally(values, out));
    };
    let columns = (machines.len() / tasks * width).max(1);
    in_batches(&Vec::from_iter(0..validation.len()), &machines, columns, &sums, &finish)
}
