//! The best plane and the best multipliers so far, which bracket the optimum.

use dualfit_opt_core::{Certificate, Control, Fit, Progress, Status};

use super::Plane;
use super::rows::{Dual, Primal, Rows, balance};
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
    /// The certificate at the last [`verdict`](Self::verdict).
    certificate: Certificate,
}

impl<'a> Bracket<'a> {
    /// Starts from w = 0 and β = 0.
    pub fn new(rows: &'a Rows<'a>, control: &'a Control) -> Self {
        let zeros = vec![0.0; rows.y.len()];
        let b = rows.intercept.then(|| rows.best_intercept(&zeros)).flatten();
        let primal = rows.primal(vec![0.0; rows.x.ncols()], b.unwrap_or(0.0), &zeros);
        let dual = rows.dual(zeros);
        let certificate = rows.certificate(&primal, &dual);
        Self { rows, control, primal, dual, iterations: 0, certificate }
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
        let b = self.rows.centred_intercept(&w, self.rows.given_intercept(&w, b));
        let primal = self.rows.primal(w, b, xw);
        if primal.value <= self.primal.value {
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
            balance(&mut beta, |_, _| true);
        }
        let dual = self.rows.dual(beta);
        let w = dual.w.clone();
        if dual.value >= self.dual.value {
            self.dual = dual;
        }
        w
    }

    /// The relative gap at the last verdict, and 1 before there is a bound.
    pub fn gap(&self) -> f64 {
        self.certificate.relative_gap().map_or(1.0, f64::abs)
    }

    /// Certifies the best points, and gives the reason to stop, if there is one.
    pub fn verdict(&mut self) -> Option<Status> {
        self.certificate = self.rows.certificate(&self.primal, &self.dual);
        self.control.verdict(self.iterations, &self.certificate)
    }

    /// Counts an iteration, and tells whether to stop short.
    pub fn tick(&mut self) -> Option<Status> {
        self.iterations += 1;
        self.control.interrupt(Progress::new(self.iterations, &self.certificate))
    }

    pub fn into_fit(self, status: Status) -> Result<Fit<Plane>, Error> {
        let Self { rows, primal, dual, certificate, iterations, .. } = self;
        if !certificate.primal.is_finite() {
            return Err(Error::Overflow);
        }
        let mut multipliers = vec![0.0; rows.given];
        rows.present.iter().zip(dual.beta).for_each(|(&i, beta)| multipliers[i] = beta);
        let b = rows.given_intercept(&primal.w, primal.b);
        Ok(Fit { model: Plane::new(primal.w, b, multipliers)?, certificate, status, iterations })
    }
}
