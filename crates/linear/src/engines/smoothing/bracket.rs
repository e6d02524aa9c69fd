//! The best plane so far, and the best certificate.

use dualfit_matrix::{compensated, vector};
use dualfit_opt_core::Progress;
use dualfit_opt_core::audit::{Audit, FEW_ROUNDINGS};
use itertools::izip;

use crate::certificate::STORED;
use crate::engines::Watch;
use crate::loss::clip;
use crate::{Aids, Certified, Evaluation, Kinked, Objective, Result};

/// A plane that separates is scaled up by this share of the gap more than it needs, so that
/// rounding leaves no row inside the margin, where a huge C would make it dear.
const CLEARANCE: f64 = 1e-3;

pub(super) struct Bracket<'a, 'w> {
    pub watch: &'w mut Watch<'a>,
    pub objective: &'a Objective<'a>,
    pub loss: Kinked,
    /// The point with no coefficients, or as near to that as the bounds allow.
    pub start: Evaluation,
    pub primal: Evaluation,
    /// Its objective, which under a hard margin is infinite until a plane separates.
    value: f64,
    /// The last multipliers, in their box and with a sum of 0.
    pub beta: Vec<f64>,
    pub best: Certified,
}

impl<'a, 'w> Bracket<'a, 'w> {
    /// Starts from the baseline and β = 0.
    pub fn new(watch: &'w mut Watch<'a>, loss: Kinked) -> Result<Self> {
        let (objective, beta) = (watch.objective, vec![0.0; watch.objective.problem.y.len()]);
        let origin = objective.origin();
        let products = objective.design.products(&origin);
        let start = evaluate(objective, origin, products);
        let best = objective.certify(&start, given(&beta))?;
        let value = if loss.is_hard() { f64::INFINITY } else { objective.value(&start) };
        Ok(Self { watch, objective, loss, primal: start.clone(), start, value, beta, best })
    }

    /// Takes a `point` and multipliers, either of which may be empty, if they are better.
    pub fn resume(&mut self, point: Vec<f64>, beta: Vec<f64>) -> Result<()> {
        let objective @ Objective { design, penalties, .. } = self.objective;
        if !point.is_empty() {
            self.offer_primal(objective.feasible(point));
        } else if let Some(c) = penalties.ridge().filter(|_| !beta.is_empty()) {
            let w = vector::scaled(1.0 / c, &design.pull_back(&self.balanced(beta.clone())));
            self.offer_primal([&self.start.point[..1], &w[1..]].concat());
        }
        let is_new = self.primal.point != self.best.point || !beta.is_empty();
        if is_new && (beta.is_empty() || self.offer_dual(beta)?.is_some_and(|dual| dual <= 0.0)) {
            self.offer_dual(vec![0.0; self.beta.len()])?;
        }
        Ok(())
    }

    /// Considers a point, with the best intercept that it can find. Returns its products Xw.
    pub fn offer_primal(&mut self, mut point: Vec<f64>) -> Vec<f64> {
        let Objective { problem, design, control, .. } = self.objective;
        let products = design.products(&point);
        if let Some((factor, middle)) = self.separation(&products) {
            let wider = |v: &[f64]| vector::scaled((1.0 + CLEARANCE * control.gap) * factor, v);
            self.keep_if_better(wider(&[&[-middle], &point[1..]].concat()), wider(&products), true);
        }
        if design.intercept {
            point[0] = problem.best_intercept(self.loss, &products).unwrap_or(point[0]);
        }
        self.keep_if_better(point, products.clone(), !self.loss.is_hard());
        products
    }

    /// If some products separate the classes: the factor that puts both on their margins, and the
    /// product midway between them.
    fn separation(&self, products: &[f64]) -> Option<(f64, f64)> {
        let Objective { problem, design, penalties, .. } = self.objective;
        let (mut positive, mut negative) = (f64::INFINITY, f64::NEG_INFINITY);
        if !self.loss.classifies || penalties.is_bounded {
            return None;
        }
        for (&y, &f) in izip!(&*problem.y, products) {
            if y > 0.0 { positive = positive.min(f) } else { negative = negative.max(f) }
        }
        let middle = if design.intercept { positive.midpoint(negative) } else { 0.0 };
        let margin = (positive - middle).min(middle - negative);
        let factor = problem.y[0].abs() / margin;
        (margin > 0.0 && (middle * factor).is_finite()).then_some((factor, middle))
    }

    fn keep_if_better(&mut self, point: Vec<f64>, products: Vec<f64>, is_feasible: bool) {
        let primal = evaluate(self.objective, point, products);
        let value = if is_feasible { self.objective.value(&primal) } else { f64::INFINITY };
        // Where a constant in the objective hides the difference, the later point is the better.
        if value <= self.value * (1.0 + FEW_ROUNDINGS) {
            (self.primal, self.value) = (primal, value);
        }
    }

    /// Certifies the best point with the nearest feasible multipliers to β. Returns their dual value.
    pub fn offer_dual(&mut self, beta: Vec<f64>) -> Result<Option<f64>> {
        self.beta = self.balanced(beta);
        let mut found = self.objective.certify(&self.primal, given(&self.beta))?;
        let Audit { dual, gain, primal, .. } = found.audit;
        // Where there is nothing to gain, coefficients that are mere rounding would be all of the gap.
        if gain <= STORED * primal && self.primal.point != self.start.point {
            found = found.or(self.objective.certify(&self.start, given(&self.beta))?);
        }
        self.keep(found);
        Ok(dual)
    }

    pub fn keep(&mut self, found: Certified) {
        if found.certificate.reached() <= self.best.certificate.reached() {
            self.best = found;
        }
    }

    /// Puts multipliers in their box, and brings their sum to 0 by shrinking those of the heavier
    /// sign. Those on a bound stay exactly there if the others can restore the balance.
    fn balanced(&self, mut beta: Vec<f64>) -> Vec<f64> {
        let Objective { problem, design, .. } = self.objective;
        let bounds = || izip!(&*problem.y, &design.weights).map(|(&y, &s)| self.loss.bounds(y, s));
        izip!(&mut beta, bounds()).for_each(|(beta, (low, high))| *beta = clip(*beta, low, high));
        for spares_bounds in [true, false] {
            let excess = compensated::sum(beta.iter().copied());
            if !design.intercept || excess.abs() <= 2.0 * f64::EPSILON * vector::norm_one(&beta) {
                break;
            }
            let shrinking = |beta: f64, (low, high): (f64, f64)| {
                let is_inner = !spares_bounds | ((low < beta) & (beta < high));
                if is_inner & (beta * excess.signum() > 0.0) { beta } else { 0.0 }
            };
            let mass: f64 = izip!(&beta, bounds()).map(|(&beta, ends)| shrinking(beta, ends)).sum();
            let share = (excess / mass).clamp(0.0, 1.0);
            izip!(&mut beta, bounds())
                .for_each(|(beta, ends)| *beta -= share * shrinking(*beta, ends));
        }
        beta
    }

    /// The gap reached, and 1 before there is a bound.
    pub fn gap(&self) -> f64 {
        self.best.certificate.reached().min(1.0)
    }

    /// The best certificate's dual value, or 0.
    pub fn dual(&self) -> f64 {
        self.best.audit.dual.unwrap_or(0.0) / self.objective.unit
    }

    /// The gap that the target allows an objective of this size: less, where there was little to gain.
    pub fn allowed(&self, size: f64) -> f64 {
        let target = self.objective.control.gap;
        (target * size).min(self.best.audit.allowed_by_gain(target) / self.objective.unit)
    }

    /// What a step's rounding is a share of, likewise: no constant of the objective enters a step.
    pub fn magnitude(&self, size: f64) -> f64 {
        let Audit { gain, floor, .. } = self.best.audit;
        size.min((gain + floor / f64::EPSILON) / self.objective.unit)
    }

    /// Counts some iterations, and says whether there is a reason to stop.
    pub fn is_over(&mut self, iterations: usize) -> bool {
        self.watch.iterations += iterations;
        let progress = Progress::new(self.watch.iterations, &self.best.certificate);
        self.watch.show(progress) || self.best.reaches(self.objective.control.gap)
    }
}

pub(super) fn given(multipliers: &[f64]) -> Aids<'_> {
    Aids { multipliers, ..Aids::default() }
}

/// The loss at a point with these products, whose intercept is judged as the model will hold it.
fn evaluate(objective: &Objective<'_>, point: Vec<f64>, mut products: Vec<f64>) -> Evaluation {
    let point = objective.design.given.rounded(point.into());
    objective.problem.add_intercepts(0..products.len(), &point, &mut products);
    objective.problem.scored(point, products)
}
