use dualfit_kernels::{Gram, Kernel};
use dualfit_matrix::{RowMatrix, vector};
use dualfit_opt_core::{BoxQp, BoxSolution, Control, Fit, Status};

use crate::Error;
use crate::hessian::Hessian;
use crate::linear::Plane;
use crate::reduction::{Point, Reduction, Sample};
use crate::training::{Data, with_problem};

/// Solves problems on one set of rows, keeping kernel values from one to the next.
pub(crate) struct Solver<'a> {
    data: &'a Data<'a>,
    rows: &'a [usize],
    hessian: Hessian<'a>,
    diagonal: f64,
    convex: bool,
    last: Option<BoxSolution>,
    control: Control,
}

impl<'a> Solver<'a> {
    pub(crate) fn new(
        data: &'a Data<'a>,
        rows: &'a [usize],
        control: &Control,
    ) -> Result<Self, Error> {
        let hessian = Hessian::new(Gram::new(&data.points, rows.to_vec(), control.memory / 4 * 3));
        let (diagonal, convex) = (data.largest_diagonal(rows), data.is_convex(rows)?);
        Ok(Self { data, rows, hessian, diagonal, convex, last: None, control: control.clone() })
    }

    /// Fits one machine, from the multipliers `start` if there are any.
    pub(crate) fn solve(
        &mut self,
        reduction: &dyn Reduction,
        sample: Sample<'_>,
        start: Option<&[f64]>,
    ) -> Result<Fit<Point>, Error> {
        let linear = *self.data.points.kernel() == Kernel::Linear;
        let fit = match reduction.plane().filter(|_| linear) {
            Some(plane) => {
                let x = self.data.select(self.rows);
                let fit =
                    with_problem(&x, plane, sample, |problem| problem.solve(start, &self.control));
                fit.map(|fit| fit.map(|plane| point_of(&plane, &x)))
            }
            None => self.solve_dual(reduction, sample, start),
        };
        fit.map_err(|error| match error {
            Error::Inseparable { rows } => {
                Error::Inseparable { rows: rows.into_iter().map(|i| self.rows[i]).collect() }
            }
            other => other,
        })
    }

    /// At a huge C, a row that rounding leaves just short of its margin costs more than the whole
    /// gap. If that happens, the margins are moved out by a hair and the dual is solved again.
    fn solve_dual(
        &mut self,
        reduction: &dyn Reduction,
        sample: Sample<'_>,
        start: Option<&[f64]>,
    ) -> Result<Fit<Point>, Error> {
        /// The share of the gap that moving the margins may cost.
        const SHARE: f64 = 0.25;
        let first = self.decompose(reduction, sample, start, 0.0)?;
        let beta = &first.model.multipliers;
        let size =
            first.certificate.dual.unwrap_or(0.0) / beta.iter().map(|b| b.abs()).sum::<f64>();
        let hair = SHARE * self.control.gap * size;
        if !(first.status == Status::PrecisionLimit
            && reduction.plane().is_some()
            && hair.is_normal()
            && hair > 0.0)
        {
            return Ok(first);
        }
        let second = self.decompose(reduction, sample, Some(beta), hair)?;
        let gap = |fit: &Fit<Point>| fit.certificate.relative_gap().map_or(f64::INFINITY, f64::abs);
        let iterations = first.iterations + second.iterations;
        Ok(Fit { iterations, ..if gap(&second) < gap(&first) { second } else { first } })
    }

    fn decompose(
        &mut self,
        reduction: &dyn Reduction,
        sample: Sample<'_>,
        start: Option<&[f64]>,
        hair: f64,
    ) -> Result<Fit<Point>, Error> {
        let zeros = vec![0.0; self.rows.len()];
        // Rows have to land within the hair of their moved margins, which takes a smaller gap.
        let gap = if hair > 0.0 { self.control.gap * 1e-3 } else { self.control.gap };
        let control = self.control.clone().memory(self.control.memory / 4).gap(gap);
        let mut run = |dual: BoxQp, start: &[f64]| {
            let hessian = self.hessian.with_variables(start.len());
            let mut dual = BoxQp { convex: self.convex, ..dual };
            if hair > 0.0 {
                widen_margins(&mut dual, hair, start);
            }
            let fit = match self.last.take().filter(|last| last.x == start) {
                Some(last) => dual.follow(&last, hessian, &control)?,
                None => dual.resume(start, hessian, &control)?,
            };
            self.last = Some(fit.model.clone());
            Ok(fit)
        };
        let mut fit = reduction.solve(sample, self.diagonal, start.unwrap_or(&zeros), &mut run)?;
        if self.last.as_ref().is_some_and(|last| last.noisy) {
            // The order of summation shows in the gap, so take the order that `certify` takes.
            fit.model.product = self.data.product(self.rows, &fit.model.multipliers);
        }
        fit.certificate = reduction.certify(sample, self.diagonal, self.convex, &fit.model)?;
        if fit.certificate.reaches(self.control.gap) {
            fit.status = Status::Optimal;
        } else if fit.status == Status::Optimal {
            fit.status = Status::PrecisionLimit;
        }
        Ok(fit)
    }

    pub(crate) fn seed(&self) -> u64 {
        self.control.seed
    }
}

/// Rewards each variable by `hair` for its distance from 0, and draws in bounds that lie far
/// beyond the solution `near`, so that they no longer magnify rounding in the solver's own gap.
fn widen_margins(dual: &mut BoxQp, hair: f64, near: &[f64]) {
    let reach = 2.0 * vector::norm_max(near);
    for ((linear, lower), upper) in dual.linear.iter_mut().zip(&mut dual.lower).zip(&mut dual.upper)
    {
        *linear += if *upper > 0.0 { -hair } else { hair };
        (*lower, *upper) = (lower.max(-reach), upper.min(reach));
    }
}

fn point_of(plane: &Plane, x: &RowMatrix<'_>) -> Point {
    Point {
        multipliers: plane.multipliers().to_vec(),
        product: x.view().mul_vec(plane.coefficients()),
        intercept: plane.intercept(),
        width: None,
        coefficients: Some(plane.coefficients().to_vec()),
    }
}
