//! The best plane and the best multipliers so far, which bracket the optimum.

use dualfit_opt_core::audit::{Audit, FEW_ROUNDINGS};
use dualfit_opt_core::{Control, Fit, Progress, Status};

use super::Plane;
use super::rows::{Dual, Primal, Rows, balance, balance_all};
use crate::Error;

/// A plane that separates is scaled up by this share of the gap more than it needs, so that
/// rounding leaves no row inside the margin, where a huge C would make it dear.
const CLEARANCE: f64 = 1e-3;

pub(super) struct Bracket<'a> {
    pub rows: &'a Rows<'a>,
    pub control: &'a Control,
    pub primal: Primal,
    pub dual: Dual,
    pub iterations: usize,
    /// What the last [`verdict`](Self::verdict) found.
    pub audit: Audit,
}

impl<'a> Bracket<'a> {
    /// Starts from w = 0 and β = 0.
    pub fn new(rows: &'a Rows<'a>, control: &'a Control) -> Self {
        let zeros = vec![0.0; rows.y.len()];
        let primal = rows.primal(vec![0.0; rows.x.ncols()], rows.baseline, &zeros);
        let dual = rows.dual(zeros);
        let audit = rows.audit(&primal, &dual, control.gap);
        Self { rows, control, primal, dual, iterations: 0, audit }
    }

    /// Considers the coefficients w, with the best intercept that it can find or else with b.
    /// Returns Xw.
    pub fn offer_primal(&mut self, w: Vec<f64>, b: Option<f64>) -> Vec<f64> {
        let rows = self.rows;
        let xw = rows.x.view().mul_vec(&w);
        if let Some((factor, b)) = rows.separation(&xw) {
            let room = 1.0 + CLEARANCE * self.control.gap;
            let scaled = |v: &[f64]| Vec::from_iter(v.iter().map(|v| room * factor * v));
            self.keep_if_better(scaled(&w), room * b, &scaled(&xw));
            if rows.loss == super::PlaneLoss::HardMargin {
                return xw;
            }
        }
        let b = rows.intercept.then(|| rows.best_intercept(&xw).or(b)).flatten();
        self.keep_if_better(w, b.unwrap_or(0.0), &xw);
        xw
    }

    fn keep_if_better(&mut self, w: Vec<f64>, b: f64, xw: &[f64]) {
        // The intercept is judged as the model will hold it, after rounding.
        let intercept = self.rows.given_intercept(&w, b);
        let primal = self.rows.primal(w, intercept, xw);
        // Where a constant in the objective hides the difference, the later point is the better.
        if primal.value <= self.primal.value * (1.0 + FEW_ROUNDINGS) {
            self.primal = primal;
        }
    }

    /// Considers the nearest feasible multipliers to β. Returns their Σ βᵢxᵢ.
    pub fn offer_dual(&mut self, mut beta: Vec<f64>) -> Vec<f64> {
        let Rows { lower, upper, .. } = self.rows;
        beta.iter_mut().enumerate().for_each(|(i, beta)| *beta = beta.clamp(lower[i], upper[i]));
        if self.rows.intercept {
            // Multipliers on a bound stay exactly there if the others can restore the balance.
            balance(&mut beta, |i, beta| lower[i] < beta && beta < upper[i]);
            balance_all(&mut beta);
        }
        let dual = self.rows.dual(beta);
        let w = dual.w.clone();
        if dual.value >= self.dual.value * (1.0 - FEW_ROUNDINGS) {
            self.dual = dual;
        }
        w
    }

    /// The gap reached at the last verdict, and 1 before there is a bound.
    pub fn gap(&self) -> f64 {
        self.audit.certificate().reached().min(1.0)
    }

    /// What the target gap is a share of, for an objective of this size: less than that, where
    /// there was little to gain.
    pub fn scale(&self, size: f64) -> f64 {
        size.min(self.audit.allowed_by_gain(self.control.gap) / self.control.gap)
    }

    /// What a step's rounding is a share of, likewise: no constant of the objective enters a step.
    pub fn magnitude(&self, size: f64) -> f64 {
        size.min(self.audit.gain + self.audit.floor / f64::EPSILON)
    }

    /// Certifies the best points, and gives the reason to stop, if there is one.
    pub fn verdict(&mut self) -> Option<Status> {
        self.audit = self.rows.audit(&self.primal, &self.dual, self.control.gap);
        self.control.verdict(self.iterations, &self.audit.certificate())
    }

    /// Counts an iteration, and tells whether to stop short.
    pub fn tick(&mut self) -> Option<Status> {
        self.iterations += 1;
        self.control.interrupt(Progress::new(self.iterations, &self.audit.certificate()))
    }

    pub fn into_fit(self, status: Status) -> Result<Fit<Plane>, Error> {
        let Self { rows, primal, dual, audit, iterations, .. } = self;
        let certificate = audit.certificate();
        if !certificate.primal.is_finite() {
            return Err(Error::Overflow);
        }
        let mut multipliers = vec![0.0; rows.given];
        rows.present.iter().zip(dual.beta).for_each(|(&i, beta)| multipliers[i] = beta);
        Ok(Fit {
            model: Plane::new(primal.w, primal.intercept, multipliers)?,
            certificate,
            status,
            iterations,
        })
    }
}
