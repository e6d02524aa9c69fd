//! Driving the decomposition solver until the machine's own certificate reaches the gap.

mod head_start;

use dualfit_kernels::{Gram, Points, Product};
use dualfit_matrix::{RowMatrix, vector};
use dualfit_opt_core::audit::Audit;
use dualfit_opt_core::{BoxQp, BoxSolution, Control, Fit, Status};

use crate::Error;
use crate::certificate::{Curvature, audit};
use crate::hessian::Hessian;
use crate::reduction::{Point, Reduction, Sample};

/// Solves duals on one set of rows, keeping kernel values from one to the next.
pub(crate) struct DualSolver<'a> {
    x: &'a RowMatrix<'a>,
    points: &'a Points<'a>,
    rows: &'a [usize],
    hessian: Hessian<'a>,
    curvature: Curvature,
    last: Option<BoxSolution>,
    /// Whether dear products are kept to plain precision.
    is_frugal: bool,
    control: Control,
}

impl<'a> DualSolver<'a> {
    pub(crate) fn new(
        x: &'a RowMatrix<'a>,
        points: &'a Points<'a>,
        rows: &'a [usize],
        convex: bool,
        control: &Control,
    ) -> Self {
        let hessian = Hessian::new(Gram::new(points, rows.to_vec(), control.memory / 4 * 3));
        let curvature = Curvature::of(points, rows, convex);
        Self {
            x,
            points,
            rows,
            hessian,
            curvature,
            last: None,
            is_frugal: false,
            control: control.clone(),
        }
    }

    /// Fits one machine, from the multipliers `start` if there are any.
    pub(crate) fn solve(
        &mut self,
        reduction: &dyn Reduction,
        sample: Sample<'_>,
        start: Option<&[f64]>,
    ) -> Result<Fit<Point>, Error> {
        // The last solution comes with its product, which no other start can make up for.
        let follows = start.is_some() && self.last.is_some();
        let start = start.map_or_else(|| vec![0.0; self.rows.len()], <[f64]>::to_vec);
        if !follows
            && let Some(centres) = self.centres_for(reduction, sample, &start)?
            && let Some(fit) = self.solve_long(reduction, sample, centres)?
        {
            return Ok(fit);
        }
        self.solve_from(reduction, sample, start)
    }

    /// Takes note of the product of some multipliers, for a solve that begins at them.
    fn remember(&mut self, x: Vec<f64>, product: &[f64], travel: f64) {
        let product = product.repeat(x.len() / product.len());
        self.last = Some(BoxSolution { x, product, multipliers: Vec::new(), travel });
    }

    /// A product in twice the precision can take far longer than a whole solve, so where it would,
    /// a clearance is tried first.
    fn solve_from(
        &mut self,
        reduction: &dyn Reduction,
        sample: Sample<'_>,
        start: Vec<f64>,
    ) -> Result<Fit<Point>, Error> {
        let has_kinks = reduction.plane(sample)?.has_fixed_kinks();
        self.is_frugal = has_kinks;
        let first = self.solve_clear(reduction, sample, &start);
        self.is_frugal = false;
        let first = first?;
        if !(has_kinks && first.status == Status::PrecisionLimit && self.is_dear(&first.model)) {
            return Ok(first);
        }
        let second = self.solve_clear(reduction, sample, &first.model.multipliers);
        better(first, second)
    }

    /// Whether this point's product in twice the precision takes over some 50 ms.
    fn is_dear(&self, point: &Point) -> bool {
        self.points.work(&point.multipliers) > (1 << 26) as f64
    }

    /// At a huge C, a row that rounding leaves just short of its margin costs more than the whole
    /// gap. If that happens, the margins are moved out by a small clearance and the dual is solved
    /// again.
    fn solve_clear(
        &mut self,
        reduction: &dyn Reduction,
        sample: Sample<'_>,
        start: &[f64],
    ) -> Result<Fit<Point>, Error> {
        /// The share of the gap that moving the margins may cost.
        const SHARE: f64 = 0.25;
        let first = self.refine(reduction, sample, start, 0.0)?;
        if first.status != Status::PrecisionLimit || !reduction.plane(sample)?.has_fixed_kinks() {
            return Ok(first);
        }
        let beta = first.model.multipliers.clone();
        let mass = vector::norm_one(&beta);
        let clearance = SHARE * self.control.gap * first.certificate.dual.unwrap_or(0.0) / mass;
        if !(clearance.is_normal() && clearance > 0.0) {
            return Ok(first);
        }
        let second = self.refine(reduction, sample, &beta, clearance);
        better(first, second)
    }

    /// Solves, and solves further while the certificate asks for more than the solver's own gap
    /// did, or sharper products give the solver more to go on.
    fn refine(
        &mut self,
        reduction: &dyn Reduction,
        sample: Sample<'_>,
        start: &[f64],
        clearance: f64,
    ) -> Result<Fit<Point>, Error> {
        /// Rows have to land within the clearance of their moved margins, which takes a smaller gap.
        const CLOSER: f64 = 1e-3;
        /// Each attempt aims this far below what it needs, and has to cut the gap to this share.
        const PROGRESS: f64 = 0.5;
        let (target, mut control) = (self.control.gap, self.control.clone());
        control.memory /= 4;
        control.gap *= if clearance > 0.0 { CLOSER } else { 1.0 };
        let (mut fit, mut audit) = self.attempt(reduction, sample, start, clearance, &control)?;
        let mut gap = f64::INFINITY;
        while fit.status == Status::PrecisionLimit && audit.gap < PROGRESS * gap {
            gap = audit.gap;
            let needed = audit.allowed(target) / audit.size();
            control.gap = (PROGRESS * control.gap.min(needed)).max(f64::MIN_POSITIVE);
            control.iteration_limit =
                self.control.iteration_limit.map(|limit| limit.saturating_sub(fit.iterations));
            let next = self.attempt(reduction, sample, &fit.model.multipliers, clearance, &control);
            audit = next.as_ref().map_or(audit, |next| next.1);
            fit = better(fit, next.map(|next| next.0))?;
        }
        Ok(fit)
    }

    /// One run of the solver, and the certificate of its result.
    fn attempt(
        &mut self,
        reduction: &dyn Reduction,
        sample: Sample<'_>,
        start: &[f64],
        clearance: f64,
        control: &Control,
    ) -> Result<(Fit<Point>, Audit), Error> {
        /// The error that a product takes on from the gradients that it was a part of.
        const IN_GRADIENT: f64 = 32.0 * f64::EPSILON;
        let mut linear = Vec::new();
        let mut run = |dual: BoxQp, start: &[f64]| {
            let hessian = self.hessian.with_variables(start.len());
            let mut dual = BoxQp { convex: self.curvature.convex, ..dual };
            if clearance > 0.0 {
                widen_margins(&mut dual, clearance, start);
            }
            let fit = match self.last.take().filter(|last| last.x == start) {
                Some(last) => dual.follow(&last, hessian, control)?,
                None => dual.resume(start, hessian, control)?,
            };
            (self.last, linear) = (Some(fit.model.clone()), dual.linear);
            Ok(fit)
        };
        let mut fit = reduction.solve(sample, self.curvature.diagonal, start, &mut run)?;
        let Point { multipliers: beta, errors, travel, .. } = &mut fit.model;
        let detour = (*travel - vector::norm_one(beta)).max(0.0);
        let terms = beta.iter().filter(|&&beta| beta != 0.0).count();
        *errors = self.points.rounding(self.rows, beta, terms, detour);
        errors.iter_mut().zip(linear).for_each(|(error, q)| *error += IN_GRADIENT * q.abs());

        let audit = self.sharpen(reduction, sample, &mut fit)?;
        fit.certificate = audit.certificate();
        if fit.certificate.reaches(self.control.gap) {
            fit.status = Status::Optimal;
        } else if fit.status == Status::Optimal {
            fit.status = Status::PrecisionLimit;
        }
        Ok((fit, audit))
    }

    /// Audits a fit. While the errors in its product stand in the way, that is computed afresh and
    /// then in twice the precision, and the solver will go on from the new one.
    fn sharpen(
        &mut self,
        reduction: &dyn Reduction,
        sample: Sample<'_>,
        fit: &mut Fit<Point>,
    ) -> Result<Audit, Error> {
        /// A product of this many multiply-adds takes next to no time in any precision,
        const TRIFLING: f64 = (1 << 20) as f64;
        /// so its rounding is kept below this gap even where the target does not need that.
        const TIDY: f64 = 4e-8;
        let (point, target, monitor) = (&mut fit.model, self.control.gap, self.control.monitor());
        let trifling = self.points.work(&point.multipliers) <= TRIFLING;
        let mut found = audit(reduction, sample, self.curvature, point)?;
        let may_double = !(self.is_frugal && self.is_dear(point));
        for precise in [false].into_iter().chain(may_double.then_some(true)) {
            let wanted = !found.certificate().reaches(target) && found.is_blurred(target);
            if fit.status.is_interrupted() || !(wanted || (trifling && found.is_blurred(TIDY))) {
                break;
            }
            let product = if precise {
                self.points.precise_product(self.x, self.rows, &point.multipliers, &monitor)
            } else {
                self.points.product(self.rows, &point.multipliers, &monitor)
            };
            match product {
                Ok(Product { values, errors }) => (point.product, point.errors) = (values, errors),
                Err(reason) => {
                    fit.status = reason.into();
                    break;
                }
            }
            self.remember(reduction.variables(sample, &point.multipliers), &point.product, 0.0);
            found = audit(reduction, sample, self.curvature, point)?;
        }
        Ok(found)
    }
}

/// The closer of two fits, with the status of the later attempt and the iterations of both.
fn better(first: Fit<Point>, second: Result<Fit<Point>, Error>) -> Result<Fit<Point>, Error> {
    match second {
        Ok(second) => {
            let (status, iterations) = (second.status, first.iterations + second.iterations);
            let closer = second.certificate.reached() <= first.certificate.reached();
            Ok(Fit { status, iterations, ..if closer { second } else { first } })
        }
        Err(Error::Data(dualfit_matrix::Error::Stopped(reason))) => {
            Ok(Fit { status: reason.into(), ..first })
        }
        // The first attempt has found a margin, which a later one can lose only to rounding.
        Err(Error::Inseparable { .. } | Error::NuTooSmall { .. }) => Ok(first),
        Err(error) => Err(error),
    }
}

/// Rewards each variable by `clearance` for its distance from 0, and draws in bounds that lie far
/// beyond the solution `near`, so that they no longer magnify rounding in the solver's own gap.
fn widen_margins(dual: &mut BoxQp, clearance: f64, near: &[f64]) {
    let reach = 2.0 * vector::norm_max(near);
    for ((linear, lower), upper) in dual.linear.iter_mut().zip(&mut dual.lower).zip(&mut dual.upper)
    {
        *linear += if *upper > 0.0 { -clearance } else { clearance };
        (*lower, *upper) = (lower.max(-reach), upper.min(reach));
    }
}
