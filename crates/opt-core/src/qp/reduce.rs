//! Smaller or better-behaved problems with the same answer.

use std::borrow::Cow;

use dualfit_matrix::{Matrix, Monitor, vector};

use super::certify::Convex;
use super::terms::Terms;
use super::units::Units;
use super::{Hessian, Qp, QpError, QpOutcome};
use crate::convexity::{self, Convexity, NullSpace};
use crate::sparse;

/// What is left of a right-hand side is rounding if it is below this share of its terms.
const CANCELLED: f64 = 4.0 * f64::EPSILON;
/// What a projection leaves of an entry is rounding if it is below this share of the largest.
const PROJECTED_AWAY: f64 = 32.0 * f64::EPSILON;

/// A problem without its fixed variables.
pub(super) struct Open<'a> {
    pub qp: Cow<'a, Qp>,
    pub units: Units,
    whole: &'a Qp,
    free: Vec<usize>,
}

impl Open<'_> {
    /// Where the objective is convex, or else a feasible direction in which it curves downward.
    pub fn convexity(&self, monitor: &Monitor) -> Result<Result<Convex, Vec<f64>>, QpError> {
        let qp = &self.qp;
        if qp.known_convex {
            return Ok(Ok(Convex::Everywhere));
        }
        let sizes = |p: &Matrix| convexity::sizes(p, &self.units.columns);
        let p = qp.p.without_factor()?;
        if convexity::is_definite(&p, &sizes(&p), convexity::TOLERANCE, monitor)? {
            return Ok(Ok(Convex::Everywhere));
        }
        let p = qp.p.whole(monitor)?;
        Ok(match convexity::on_null_space(&p, &sizes(&p), &qp.a, monitor)? {
            Convexity::Not { direction, .. } => Err(direction),
            _ if qp.b.is_empty() => Ok(Convex::Everywhere),
            _ => Ok(Convex::WhereFeasible),
        })
    }

    /// An outcome in all the variables. Its certificate and bound multipliers are left behind.
    pub fn lift(&self, mut outcome: QpOutcome) -> QpOutcome {
        let point = |x: &mut Vec<f64>| *x = scatter(self.whole.lower.clone(), &self.free, x);
        let ray = |d: &mut Vec<f64>| *d = scatter(vec![0.0; self.whole.variables()], &self.free, d);
        match &mut outcome {
            QpOutcome::Solved(fit) => point(&mut fit.model.x),
            QpOutcome::Unbounded { point: x, direction } => {
                point(x);
                ray(direction);
            }
            QpOutcome::NotConvex { direction } => ray(direction),
            QpOutcome::Infeasible { .. } => {}
        }
        outcome
    }
}

/// The problem with the objective f(x₀ + Πx), where Ax₀ = b and Π projects on the null space of A.
/// On the feasible set that is f, and it is convex if f is convex there.
pub(super) struct Projected<'a> {
    pub qp: Qp,
    original: &'a Qp,
    space: NullSpace,
}

impl<'a> Projected<'a> {
    pub fn new(open: &'a Open<'_>, monitor: &Monitor) -> Result<Self, QpError> {
        let (original, n) = (&*open.qp, open.qp.variables());
        let p = original.p.whole(monitor)?;
        let sizes = convexity::sizes(&p, &open.units.columns);
        let (space, projected) = NullSpace::new(&p, &sizes, &original.a, monitor)?;
        let (rows, scale) = (&space.rows, &space.scale);
        let start = space.scaled(&rows.point(&original.b));
        let mut slope = original.p.mul(&start);
        let r = original.r + vector::dot(&start, &original.q) + vector::dot(&start, &slope) / 2.0;
        vector::axpy(1.0, &original.q, &mut slope);

        let slope = space.scaled(&slope);
        let real = |v: f64, size: f64| if v.abs() > PROJECTED_AWAY * size { v } else { 0.0 };
        let (steepest, q) = (vector::norm_max(&slope), rows.project(&slope));
        let q = (0..n).map(|j| real(q[j], steepest) / scale[j]).collect();
        let mut largest = 0.0_f64;
        p.view().for_each(|i, j, p| largest = largest.max(p.abs() * scale[i] * scale[j]));
        let entry = |i: usize, j: usize| {
            real(projected[(i, j)].midpoint(projected[(j, i)]), largest) / (scale[i] * scale[j])
        };
        let p =
            Hessian::full(Matrix::dense(n, n, (0..n * n).map(|k| entry(k / n, k % n)).collect())?);
        Ok(Self { qp: Qp { p, q, r, known_convex: true, ..original.clone() }, original, space })
    }

    /// An outcome with the original's multipliers. Its certificate is left behind.
    pub fn lift(&self, mut outcome: QpOutcome) -> QpOutcome {
        if let QpOutcome::Solved(fit) = &mut outcome {
            // The projection dropped the part of the gradient that lies in the span of A's rows.
            let mut gradient = self.original.p.mul(&fit.model.x);
            vector::axpy(1.0, &self.original.q, &mut gradient);
            let dropped = self.space.rows.multipliers(&self.space.scaled(&gradient));
            vector::axpy(1.0, &dropped, &mut fit.model.equality_multipliers);
        }
        outcome
    }
}

impl Qp {
    /// Removes the fixed variables.
    pub(super) fn open(&self, units: &Units) -> Result<Open<'_>, QpError> {
        let free: Vec<usize> = (0..self.variables()).filter(|&j| !self.is_fixed(j)).collect();
        let qp = if free.len() == self.variables() {
            Cow::Borrowed(self)
        } else {
            Cow::Owned(self.restrict(&free, &self.lower)?)
        };
        Ok(Open { qp, units: units.select(&free), whole: self, free })
    }

    /// The problem in the variables `free`, in rising order, with the others held as in `x`.
    pub(super) fn restrict(&self, free: &[usize], x: &[f64]) -> Result<Self, QpError> {
        let held = scatter(x.to_vec(), free, &vec![0.0; free.len()]);
        let px = self.p.terms(&held);
        let rest =
            |row: &Terms| if row.value().abs() > CANCELLED * row.size { -row.value() } else { 0.0 };
        Ok(Self {
            p: Hessian {
                explicit: select_columns(&self.p.explicit.select_rows(free), free)?,
                diagonal: gather(&self.p.diagonal, free),
                factor: self.p.factor.select_rows(free),
            },
            q: free.iter().map(|&j| self.q[j] + px[j].value()).collect(),
            r: self.value(&held, &px).value(),
            a: select_columns(&self.a, free)?,
            b: self.residuals(&held).iter().map(rest).collect(),
            lower: gather(&self.lower, free),
            upper: gather(&self.upper, free),
            known_convex: self.known_convex,
            misfit: None,
        })
    }
}

/// The entries of `values` at `positions`.
pub(super) fn gather(values: &[f64], positions: &[usize]) -> Vec<f64> {
    positions.iter().map(|&j| values[j]).collect()
}

/// `whole`, with `values` written at `positions`.
pub(super) fn scatter(mut whole: Vec<f64>, positions: &[usize], values: &[f64]) -> Vec<f64> {
    positions.iter().zip(values).for_each(|(&j, &value)| whole[j] = value);
    whole
}

fn select_columns(x: &Matrix, kept: &[usize]) -> Result<Matrix, QpError> {
    if !x.is_sparse() {
        let values = x.rows().flat_map(|row| kept.iter().map(move |&j| row.values()[j])).collect();
        return Ok(Matrix::dense(x.nrows(), kept.len(), values)?);
    }
    let mut place = vec![None; x.ncols()];
    kept.iter().enumerate().for_each(|(k, &j)| place[j] = Some(k));
    let moved = |(j, value): (usize, f64)| Some((place[j]?, value));
    sparse::assemble(kept.len(), x.rows().map(|row| row.iter().filter_map(moved)))
}
