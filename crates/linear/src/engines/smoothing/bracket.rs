//! The best plane so far, and the best certificate.

use dualfit_matrix::{compensated, vector};
use dualfit_opt_core::audit::{Audit, FEW_ROUNDINGS};
use dualfit_opt_core::{Progress, Status};

use crate::certificate::{Aids, Certified, STORED};
use crate::engines::watch::Watch;
use crate::evaluation::Evaluation;
use crate::objective::Objective;
use crate::{Error, Kinked};

/// A plane that separates is scaled up by this share of the gap more than it needs, so that
/// rounding leaves no row inside the margin, where a huge C would make it dear.
const CLEARANCE: f64 = 1e-3;

pub(super) struct Bracket<'a> {
    pub objective: &'a Objective<'a>,
    pub loss: Kinked,
    pub watch: Watch<'a>,
    /// The point with no coefficients, or as near to that as the bounds allow.
    pub start: Evaluation,
    pub primal: Evaluation,
    /// Its objective, which under a hard margin is infinite until a plane separates.
    value: f64,
    /// The last multipliers, in their box and with a sum of 0.
    pub beta: Vec<f64>,
    pub best: Certified,
}

impl<'a> Bracket<'a> {
    /// Starts from the baseline and β = 0, or from a `point` and multipliers if they are better.
    pub fn new(
        objective: &'a Objective<'a>,
        loss: Kinked,
        point: Vec<f64>,
        beta: Vec<f64>,
    ) -> Result<Self, Error> {
        let (problem, zeros) = (objective.problem, vec![0.0; objective.problem.y.len()]);
        let start = objective.feasible(problem.baseline_point());
        let primal = evaluate(objective, problem.design.products(&start), start);
        let best = objective.certify(&primal, Aids { multipliers: &zeros, ..Aids::default() })?;
        let value = if loss.is_hard() { f64::INFINITY } else { objective.value(&primal) };
        let mut bracket = Self {
            objective,
            loss,
            watch: Watch::new(objective),
            start: primal.clone(),
            primal,
            value,
            beta: zeros.clone(),
            best,
        };
        if let Some(c) =
            objective.penalties.ridge().filter(|_| !beta.is_empty() && point.is_empty())
        {
            let mut own = Vec::from_iter(
                problem.design.pull_back(&bracket.balanced(beta.clone())).iter().map(|v| v / c),
            );
            own[0] = bracket.primal.point[0];
            bracket.offer_primal(own);
        }
        if !point.is_empty() {
            bracket.offer_primal(objective.feasible(point));
        }
        if bracket.primal.point != bracket.best.point || !beta.is_empty() {
            let is_better =
                !beta.is_empty() && bracket.offer_dual(beta)?.is_none_or(|dual| dual > 0.0);
            if !is_better {
                bracket.offer_dual(zeros)?;
            }
        }
        Ok(bracket)
    }

    /// Considers a point, with the best intercept that it can find. Returns its products Xw.
    pub fn offer_primal(&mut self, mut point: Vec<f64>) -> Vec<f64> {
        let problem = self.objective.problem;
        let products = problem.design.products(&point);
        if let Some((factor, b)) = self.separation(&products) {
            let room = 1.0 + CLEARANCE * self.objective.control.gap;
            let scaled = |v: &[f64]| Vec::from_iter(v.iter().map(|v| room * factor * v));
            let mut wider = scaled(&point);
            wider[0] = room * b;
            self.keep_if_better(wider, scaled(&products), false);
        }
        if problem.design.intercept {
            point[0] = problem.best_intercept(self.loss, &products).unwrap_or(point[0]);
        }
        if !self.loss.is_hard() || self.value == f64::INFINITY {
            self.keep_if_better(point, products.clone(), self.loss.is_hard());
        }
        products
    }

    /// If some products separate the classes, the factor and intercept that put both on their margins.
    fn separation(&self, products: &[f64]) -> Option<(f64, f64)> {
        let (problem, mut positive, mut negative) =
            (self.objective.problem, f64::INFINITY, f64::NEG_INFINITY);
        if !self.loss.classifies || self.objective.penalties.is_bounded {
            return None;
        }
        for (&y, &value) in problem.y.iter().zip(products) {
            if y > 0.0 { positive = positive.min(value) } else { negative = negative.max(value) }
        }
        let middle = if problem.design.intercept { positive.midpoint(negative) } else { 0.0 };
        let margin = (positive - middle).min(middle - negative);
        let factor = problem.y[0].abs() / margin;
        (margin > 0.0 && (middle * factor).is_finite()).then(|| (factor, -middle * factor))
    }

    fn keep_if_better(&mut self, point: Vec<f64>, products: Vec<f64>, is_infeasible: bool) {
        let primal = evaluate(self.objective, products, point);
        let value = if is_infeasible { f64::INFINITY } else { self.objective.value(&primal) };
        // Where a constant in the objective hides the difference, the later point is the better.
        if value <= self.value * (1.0 + FEW_ROUNDINGS) {
            (self.primal, self.value) = (primal, value);
        }
    }

    /// Certifies the best point with the nearest feasible multipliers to β. Returns their dual value.
    pub fn offer_dual(&mut self, beta: Vec<f64>) -> Result<Option<f64>, Error> {
        self.beta = self.balanced(beta);
        let certify = |at: &Evaluation| {
            self.objective.certify(at, Aids { multipliers: &self.beta, ..Aids::default() })
        };
        let mut certified = certify(&self.primal)?;
        let Audit { dual, gain, primal, .. } = certified.audit;
        // Where there is nothing to gain, coefficients that are mere rounding would be all of the gap.
        if gain <= STORED * primal && self.primal.point != self.start.point {
            certified = certified.or(certify(&self.start)?);
        }
        self.keep(certified);
        Ok(dual)
    }

    /// The same again in doubled precision, which also refines the multipliers.
    pub fn certify_precisely(&mut self) -> Result<(), Error> {
        let (Evaluation { point, rest, .. }, mut aids) =
            (&self.primal, Aids { multipliers: &self.beta, ..Aids::default() });
        let certified = self.objective.certify_precisely(
            point.clone(),
            rest.clone(),
            &mut aids,
            self.objective.control.gap,
        )?;
        self.keep(certified);
        Ok(())
    }

    fn keep(&mut self, certified: Certified) {
        if certified.certificate().reached() <= self.best.certificate().reached() {
            self.best = certified;
        }
    }

    /// Puts multipliers in their box, and brings their sum to 0 by shrinking those of the heavier
    /// sign. Those on a bound stay exactly there if the others can restore the balance.
    fn balanced(&self, mut beta: Vec<f64>) -> Vec<f64> {
        let problem = self.objective.problem;
        let bounds = |i: usize| {
            let ((lower, upper), s) = (self.loss.interval(problem.y[i]), problem.design.weights[i]);
            (s * lower, s * upper)
        };
        beta.iter_mut()
            .enumerate()
            .for_each(|(i, beta)| *beta = crate::loss::clip(*beta, bounds(i).0, bounds(i).1));
        for is_inner in [true, false].into_iter().filter(|_| problem.design.intercept) {
            let excess = compensated::sum(beta.iter().copied());
            if excess.abs() <= 2.0 * f64::EPSILON * vector::norm_one(&beta) {
                break;
            }
            let shrinks = |i: usize, beta: f64| {
                (beta * excess.signum() > 0.0)
                    & (!is_inner | ((bounds(i).0 < beta) & (beta < bounds(i).1)))
            };
            let mass: f64 = beta
                .iter()
                .enumerate()
                .map(|(i, &beta)| if shrinks(i, beta) { beta } else { 0.0 })
                .sum();
            let factor = (1.0 - excess / mass).max(0.0);
            beta.iter_mut()
                .enumerate()
                .for_each(|(i, beta)| *beta *= if shrinks(i, *beta) { factor } else { 1.0 });
        }
        beta
    }

    /// The gap reached, and 1 before there is a bound.
    pub fn gap(&self) -> f64 {
        self.best.certificate().reached().min(1.0)
    }

    /// The best certificate's dual value, or 0.
    pub fn dual(&self) -> f64 {
        self.best.audit.dual.unwrap_or(0.0) / self.objective.unit
    }

    /// What the target gap is a share of, for an objective of this size: less than that, where
    /// there was little to gain.
    pub fn scale(&self, size: f64) -> f64 {
        let target = self.objective.control.gap;
        size.min(self.best.audit.allowed_by_gain(target) / self.objective.unit / target)
    }

    /// What a step's rounding is a share of, likewise: no constant of the objective enters a step.
    pub fn magnitude(&self, size: f64) -> f64 {
        size.min(
            (self.best.audit.gain + self.best.audit.floor / f64::EPSILON) / self.objective.unit,
        )
    }

    /// The reason to stop, if there is one.
    pub fn verdict(&self) -> Option<Status> {
        self.objective.control.verdict(self.watch.iterations, &self.best.certificate())
    }

    /// Counts an iteration, and tells whether to stop short.
    pub fn tick(&mut self) -> Option<Status> {
        self.watch.iterations += 1;
        self.objective
            .control
            .interrupt(Progress::new(self.watch.iterations, &self.best.certificate()))
    }
}

/// The loss at a point with these products, whose intercept is judged as the model will hold it.
fn evaluate(objective: &Objective<'_>, mut products: Vec<f64>, point: Vec<f64>) -> Evaluation {
    let (point, rest) = objective.problem.design.rounded(point, &[]);
    objective.problem.add_intercepts(0..products.len(), (&point, &rest), &mut products);
    objective.problem.scored(point, rest, products)
}
