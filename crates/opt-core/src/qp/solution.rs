//! What the solver returns, and its certificate.

use dualfit_matrix::compensated::Sum;
use dualfit_matrix::vector;
use serde::{Deserialize, Serialize};

use super::hessian::{Terms, terms};
use super::{Qp, QpError, check_finite, check_length};
use crate::{Certificate, Fit, Kkt, Status};

/// A residual is relative to its own terms plus this share of the problem's largest. At
/// [`Qp::FEASIBILITY`] that forgives 1e-14 of the largest, which is rounding.
const ROUNDING_SHARE: f64 = 1e-5;

/// A point and its multipliers. At an optimum, Px + q + Aᵀy − z_lower + z_upper = 0.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct QpSolution {
    /// The variables, within their bounds.
    pub x: Vec<f64>,
    /// y, for the Lagrangian f(x) + yᵀ(Ax − b).
    pub equality_multipliers: Vec<f64>,
    /// z_lower ≥ 0.
    pub lower_multipliers: Vec<f64>,
    /// z_upper ≥ 0.
    pub upper_multipliers: Vec<f64>,
}

/// The answer to a [`Qp`]: a point, or a witness that there is no optimum.
#[derive(Debug, Clone, PartialEq)]
pub enum QpOutcome {
    /// The best point found. Its status says whether it is optimal.
    Solved(Fit<QpSolution>),
    /// No point meets the constraints.
    Infeasible {
        /// A y with yᵀ(Ax − b) > 0 for every x within the bounds (Farkas' lemma).
        multipliers: Vec<f64>,
    },
    /// The objective falls without bound along a ray.
    Unbounded {
        /// A feasible point.
        point: Vec<f64>,
        /// A d that no bound stops, with Ad = 0, Pd = 0 and qᵀd < 0.
        direction: Vec<f64>,
    },
    /// The objective curves downward.
    NotConvex {
        /// A d that moves no fixed variable, with Ad = 0 and dᵀPd < 0.
        direction: Vec<f64>,
    },
}

impl QpOutcome {
    /// Why the solver stopped.
    pub fn status(&self) -> Status {
        match self {
            Self::Solved(fit) => fit.status,
            Self::Infeasible { .. } => Status::Infeasible,
            Self::Unbounded { .. } => Status::Unbounded,
            Self::NotConvex { .. } => Status::NotConvex,
        }
    }

    /// The point, if there is one.
    pub fn solved(self) -> Option<Fit<QpSolution>> {
        if let Self::Solved(fit) = self { Some(fit) } else { None }
    }
}

/// A certified point.
#[derive(Clone)]
pub(super) struct Candidate {
    pub solution: QpSolution,
    pub certificate: Certificate,
    /// The size of the objective, or its floor.
    pub size: f64,
}

impl Candidate {
    /// The worst ratio of an error to its tolerance. The point is optimal if this is at most 1.
    pub fn shortfall(&self, gap: f64) -> f64 {
        let Kkt { stationarity, primal_feasibility, .. } = self.certificate.kkt;
        let found = self.certificate.relative_gap().map_or(f64::INFINITY, f64::abs);
        (found / gap).max(stationarity.max(primal_feasibility) / Qp::FEASIBILITY)
    }

    /// The fit, with the status `otherwise` if it falls short.
    pub fn into_fit(self, gap: f64, otherwise: Status, iterations: usize) -> Fit<QpSolution> {
        let status = if self.shortfall(gap) <= 1.0 { Status::Optimal } else { otherwise };
        Fit { model: self.solution, certificate: self.certificate, status, iterations }
    }
}

impl Qp {
    /// Certifies a point x and equality multipliers y of a convex problem.
    ///
    /// The Lagrangian lies above its tangent at x, whose slope is g = Px + q + Aᵀy, so the least
    /// value of that tangent over the box is a dual bound. The part of g that points to no bound,
    /// or is mere rounding, is reported as `stationarity` and charged as |gⱼxⱼ|. That residual and
    /// `primal_feasibility` are relative to their terms; the point is optimal if the gap is
    /// reached and both are at most [`Qp::FEASIBILITY`].
    pub fn certify(&self, x: &[f64], y: &[f64]) -> Result<Certificate, QpError> {
        self.check()?;
        check_length("values in x", self.variables(), x.len())?;
        check_length("multipliers", self.b.len(), y.len())?;
        check_finite("x", x)?;
        check_finite("the multipliers", y)?;
        Ok(self.assess(x.to_vec(), y.to_vec()).certificate)
    }

    pub(super) fn assess(&self, x: Vec<f64>, mut y: Vec<f64>) -> Candidate {
        let n = x.len();
        let px = self.p.terms(&x);
        if px.iter().zip(&self.q).all(|(px, q)| px.value() + q == 0.0) {
            // x minimises the objective outright, which no other y proves exactly.
            y.fill(0.0);
        }
        let mut value = Sum::default();
        value.add(self.r);
        for j in 0..n {
            value.add_product(x[j], self.q[j]);
            value.add_product(x[j] / 2.0, px[j].value());
        }
        let primal = value.value();

        let mut kkt = Kkt::default();
        let reach = vector::norm_max(&x);
        for (i, residual) in self.residuals(&x).iter().enumerate() {
            value.add_product(y[i], residual.value());
            let largest = vector::norm_max(self.a.row(i).values()) * reach;
            let relative = ratio(residual.value(), residual.size + ROUNDING_SHARE * largest);
            kkt.primal_feasibility = kkt.primal_feasibility.max(relative);
        }
        for (x, inside) in x.iter().zip(self.clamp(&x)) {
            let relative = ratio(x - inside, x.abs().max(inside.abs()));
            kkt.primal_feasibility = kkt.primal_feasibility.max(relative);
        }

        let pull = terms(self.a.view().transpose(), &y);
        let parts = |j: usize| px[j].value().abs() + self.q[j].abs() + pull[j].value().abs();
        let largest = (0..n).map(parts).fold(0.0, f64::max);
        let (mut lower_multipliers, mut upper_multipliers) = (vec![0.0; n], vec![0.0; n]);
        for j in 0..n {
            let slope = px[j].value() + self.q[j] + pull[j].value();
            let distance = (x[j] - self.downhill(j, slope)).abs();
            let rounding = ROUNDING_SHARE * (px[j].size + largest);
            let noise =
                slope.abs() <= Self::FEASIBILITY * (rounding + ROUNDING_SHARE * pull[j].size);
            if distance.is_infinite() || (noise && distance > reach) {
                value.add(-(slope * x[j]).abs());
                let relative = ratio(slope, parts(j) + pull[j].size + rounding);
                kkt.stationarity = kkt.stationarity.max(relative);
            } else {
                value.add_product(slope, self.downhill(j, slope) - x[j]);
                kkt.complementarity = kkt.complementarity.max(slope.abs() * distance);
                (lower_multipliers[j], upper_multipliers[j]) = (slope.max(0.0), (-slope).max(0.0));
            }
        }

        let (mut dual, mut scale) =
            (value.value(), self.r.abs() + vector::norm_max(&self.q) * reach);
        if self.q.iter().all(|&q| q == 0.0) {
            // ½xᵀPx is at least zero, and gets there only to the square of the rounding in x.
            let curvature = (0..n).map(|j| self.p.curvature(j)).fold(0.0, f64::max);
            dual = dual.max(self.r);
            scale += Certificate::FLOOR * curvature * reach * reach;
        }
        Candidate {
            certificate: Certificate::new(primal, dual, scale, kkt),
            size: primal.abs().max(Certificate::FLOOR * scale),
            solution: QpSolution {
                x,
                equality_multipliers: y,
                lower_multipliers,
                upper_multipliers,
            },
        }
    }

    /// Ax − b.
    pub(super) fn residuals(&self, x: &[f64]) -> Vec<Terms> {
        let mut residuals = terms(self.a.view(), x);
        residuals.iter_mut().zip(&self.b).for_each(|(residual, &b)| residual.add(-1.0, b));
        residuals
    }
}

fn ratio(residual: f64, size: f64) -> f64 {
    if residual == 0.0 { 0.0 } else { residual.abs() / size }
}
