//! Fitting the machines of one set of rows, as planes, through their duals or on centres.

use dualfit_compact::{Factor, Solution};
use dualfit_matrix::RowMatrix;
use dualfit_opt_core::{BoxSolution, Control, Fit, Status};

use crate::dual_solver::DualSolver;
use crate::linear::PlaneProblem;
use crate::reduction::{Point, Reduction, Sample};
use crate::training::{Data, Space, Task};
use crate::{Error, Expansion, compact};

/// Solves problems on one set of rows.
pub(crate) struct Solver<'a> {
    data: &'a Data<'a>,
    rows: &'a [usize],
    method: Method<'a>,
    control: Control,
}

enum Method<'a> {
    /// The features of the rows.
    Planes(RowMatrix<'a>),
    Dual(Box<DualSolver<'a>>),
    /// The factor that all machines share, and the last solution on it.
    Compact(&'a Factor<'a>, Option<Solution>),
}

impl<'a> Solver<'a> {
    /// A solver for the rows of task number `task`.
    pub(crate) fn new(
        data: &'a Data<'a>,
        factor: Option<&'a Factor<'a>>,
        task: usize,
        rows: &'a [usize],
        control: &Control,
    ) -> Self {
        let method = match &data.space {
            _ if let Some(factor) = factor => Method::Compact(factor, None),
            Space::Features(features) => Method::Planes(select(features, rows)),
            Space::Kernel { points, convex } => {
                Method::Dual(Box::new(DualSolver::new(data.x, points, rows, convex[task], control)))
            }
        };
        Self { data, rows, method, control: control.clone() }
    }

    /// The multipliers to start from, for machine `m` of an earlier model.
    pub(crate) fn start_from(&mut self, earlier: &Expansion, m: usize, task: &Task) -> Vec<f64> {
        if let Method::Compact(factor, last) = &mut self.method {
            *last = Some(earlier.on_centres(m, factor, self.data.x.nrows()));
        }
        earlier.start(m, task)
    }

    /// Fits one machine, from the multipliers `start` if there are any.
    pub(crate) fn solve(
        &mut self,
        reduction: &dyn Reduction,
        sample: Sample<'_>,
        start: Option<&[f64]>,
    ) -> Result<Fit<Point>, Error> {
        let fit = match &mut self.method {
            Method::Planes(x) => self.data.with_problem(x, reduction, sample, |problem| {
                let fit = problem.solve_with_width(start, &self.control)?;
                fit.model.1.map_or(Ok(()), |width| reduction.check_width(width))?;
                let fit = fit.map(|(plane, width)| Point::of_plane(&plane, width, problem));
                centred(fit, reduction, sample, problem, self.control.gap)
            }),
            Method::Dual(solver) => solver.solve(reduction, sample, start),
            Method::Compact(factor, last) => {
                let problem = compact::problem(factor, reduction, self.rows, sample)?;
                let fit = problem.solve(last.as_ref(), &self.control)?;
                let point = Point::on_centres(
                    factor,
                    &problem,
                    self.rows,
                    last.insert(fit.model.clone()).clone(),
                )?;
                Ok(fit.map(|_| point))
            }
        };
        fit.map_err(|error| match error {
            Error::Inseparable { rows } => {
                Error::Inseparable { rows: rows.into_iter().map(|i| self.rows[i]).collect() }
            }
            other => other,
        })
    }

    pub(crate) fn seed(&self) -> u64 {
        self.control.seed
    }
}

/// Where a whole range of widths and intercepts is best, the search for a width ends anywhere in
/// it. This moves them to the middle, where the dual solver puts them.
fn centred(
    fit: Fit<Point>,
    reduction: &dyn Reduction,
    sample: Sample<'_>,
    problem: PlaneProblem<'_>,
    target: f64,
) -> Result<Fit<Point>, Error> {
    let beta = &fit.model.multipliers;
    let free = |sign: f64| {
        beta.iter().zip(problem.costs).any(|(beta, &cost)| 0.0 < sign * beta && sign * beta < cost)
    };
    if problem.budget.is_none()
        || fit.status.is_interrupted()
        || (free(1.0) && (free(-1.0) || !problem.intercept))
    {
        return Ok(fit);
    }
    let (n, dual) = (beta.len(), reduction.dual(sample, 1.0)?);
    let x = dual.feasible(&reduction.variables(sample, beta))?;
    let product = fit.model.product.repeat(x.len() / n);
    let multipliers = dual.best_multipliers(&x, &product);
    let Point { intercept, width, .. } = Point::read(
        BoxSolution { x, product, multipliers, travel: 0.0 },
        n,
        reduction.centre(sample),
    );
    let model = Point { intercept, width, ..fit.model.clone() };
    let (plane, width) = model.clone().into_plane(problem)?;
    let valid = width.is_some_and(|width| width >= 0.0 && reduction.check_width(width).is_ok());
    let certificate = valid.then(|| problem.certify_with_width(&plane, width)).transpose()?;
    Ok(match certificate.filter(|certificate| certificate.reaches(target)) {
        Some(certificate) => Fit { model, certificate, status: Status::Optimal, ..fit },
        None => fit,
    })
}

/// Some rows, which rise, without a copy if they are all.
pub(crate) fn select<'a>(x: &'a RowMatrix<'_>, rows: &[usize]) -> RowMatrix<'a> {
    if rows.len() == x.nrows() { x.view().by_rows() } else { x.select_rows(rows) }
}
