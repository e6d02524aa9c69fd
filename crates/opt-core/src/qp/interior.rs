//! Mehrotra's predictor-corrector method on the homogeneous embedding of the problem.
//!
//! The embedding (Andersen and Ye, 1999; for QPs, Goulart and Chen, 2024) multiplies q, b and the
//! bounds by a variable τ ≥ 0, and gives the duality gap a slack κ ≥ 0. The method then needs no
//! feasible start, nor one of the right size, and τ tends to zero just when there is no optimum.
//! Here each iterate is divided by its τ, so that it is a point of the problem itself, and runs
//! off along the witness in that case.

use dualfit_matrix::{Monitor, vector};

use super::newton::Newton;
use super::units::Units;
use super::{Qp, QpError};

/// A step goes this share of the way to the boundary.
const TO_BOUNDARY: f64 = 0.995;
/// The most centrality corrections (Gondzio, 1996) in a step. Each costs a solve.
const CORRECTIONS: usize = 2;
/// Such a correction pulls the products of slacks and multipliers to within this factor of
/// their target.
const CENTRAL: f64 = 10.0;
/// A step of this length needs no correction, and one is kept if it gains a tenth of the rest.
const LONG_STEP: f64 = 0.7;
/// Variables and gradients that tend to zero keep this share of their first size as their scale.
const LEAST_SIZE: f64 = 1e-6;
/// A box this many times wider than the data suggest stands for no bound, and sets no scale.
const ABSURD: f64 = 1e12;
/// Squares of numbers above this are close to overflowing.
const RUNAWAY: f64 = 1e140;

/// A finite bound, as the constraint that `slack` = `sign` · (xⱼ − `value`) is not negative.
#[derive(Clone, Copy)]
pub(super) struct Bound {
    pub variable: usize,
    pub value: f64,
    sign: f64,
    /// Kept apart from x, which cannot resolve a small distance to a large bound.
    slack: f64,
    multiplier: f64,
    /// Whether the last step shrank the slack by more than the multiplier. This is Tapia's
    /// indicator, which, unlike a comparison of the two, does not depend on units.
    pub active: bool,
}

/// An iterate.
pub(super) struct Interior<'a> {
    qp: &'a Qp,
    units: &'a Units,
    newton: Newton<'a>,
    pub x: Vec<f64>,
    pub y: Vec<f64>,
    pub bounds: Vec<Bound>,
    /// κ.
    gap_slack: f64,
    /// The sizes of the variables and of the gradients at the start.
    first_sizes: (f64, f64),
    /// The size of the gradients over that of the variables.
    pub ratio: f64,
}

/// A direction. A step of length α adds α/(1 + αΔτ) of it to the iterate.
struct Step {
    /// (Δx, Δy).
    point: Vec<f64>,
    /// The changes in each slack and multiplier, and last those in τ (none) and κ.
    pairs: Vec<(f64, f64)>,
    /// Δτ.
    tau: f64,
}

impl<'a> Interior<'a> {
    /// Starts near the shortest solution of the equalities, well inside the box and exactly centred.
    pub fn new(qp: &'a Qp, units: &'a Units, monitor: &Monitor) -> Result<Self, QpError> {
        let n = qp.variables();
        let positive = |size: f64| Some(size).filter(|&size| size > 0.0);
        let mut newton = Newton::new(qp, units, monitor)?;
        let pull = positive(units.curvature).unwrap_or(1.0);
        let barrier = units.columns.iter().map(|unit| pull / (unit * unit)).collect();
        if !newton.factorise(barrier, pull, monitor)? {
            return Err(QpError::Overflow);
        }
        let mut x = qp.origin();
        let mut right = vec![0.0; n];
        right.extend(qp.residuals(&x).iter().map(|residual| -residual.value()));
        vector::axpy(1.0, &newton.solve(&right)[..n], &mut x);

        let unconstrained = positive(units.curvature).map_or(0.0, |p| units.dual(&qp.q) / p);
        let needed = positive(units.primal(&x)).or(positive(unconstrained)).unwrap_or(1.0);
        let widths = (0..n).map(|j| (qp.upper[j] - qp.lower[j]) / units.columns[j]);
        let mut widths: Vec<f64> =
            widths.filter(|&width| width < ABSURD * needed.max(1.0)).collect();
        widths.sort_by(f64::total_cmp);
        let typical = widths.get(widths.len() / 2).map_or(0.0, |width| width / 2.0);
        let primal = needed.max(typical);
        for (j, x) in x.iter_mut().enumerate() {
            let room = (primal * units.columns[j]).min((qp.upper[j] - qp.lower[j]) / 2.0);
            *x = x.min(qp.upper[j] - room).max(qp.lower[j] + room);
        }
        let dual =
            positive(units.dual(&qp.q).max(units.dual(&qp.p.mul(&x)))).unwrap_or(pull * primal);

        let sides = (0..n).flat_map(|j| [(j, qp.lower[j], 1.0), (j, qp.upper[j], -1.0)]);
        let bound = |(variable, value, sign): (usize, f64, f64)| {
            let room = (primal * units.columns[variable])
                .min((qp.upper[variable] - qp.lower[variable]) / 2.0);
            let slack = (sign * (x[variable] - value)).max(room);
            Bound { variable, value, sign, slack, multiplier: primal * dual / slack, active: false }
        };
        let bounds = sides.filter(|(_, value, _)| value.is_finite()).map(bound).collect();
        let (y, first_sizes) = (vec![0.0; qp.b.len()], (primal, dual));
        Ok(Self {
            qp,
            units,
            newton,
            x,
            y,
            bounds,
            gap_slack: primal * dual,
            first_sizes,
            ratio: dual / primal,
        })
    }

    /// Σ slack · multiplier, which is the gap once the residuals have vanished.
    pub fn complementarity(&self) -> f64 {
        self.bounds.iter().map(|bound| bound.slack * bound.multiplier).sum()
    }

    /// Whether x has come as near to the origin as the rounding of its start.
    pub fn has_vanished(&self) -> bool {
        let mut moved = self.qp.clamp(&self.x);
        vector::axpy(-1.0, &self.qp.origin(), &mut moved);
        self.units.primal(&moved) <= f64::EPSILON * self.first_sizes.0
    }

    /// The Hessian of the barrier.
    pub fn barrier(&self) -> Vec<f64> {
        let mut diagonal = vec![0.0; self.x.len()];
        self.bounds
            .iter()
            .for_each(|bound| diagonal[bound.variable] += bound.multiplier / bound.slack);
        diagonal
    }

    /// Takes a step and returns its length, or `None` if the numbers overflow.
    pub fn step(&mut self, monitor: &Monitor) -> Result<Option<f64>, QpError> {
        let (qp, units) = (self.qp, self.units);
        let (px, pull) = (qp.p.mul(&self.x), qp.a.view().transpose().mul_vec(&self.y));
        // Aᵀy is left out: where the feasible set has no interior, y grows without meaning.
        let dual = units.dual(&px).max(units.dual(&qp.q)).max(LEAST_SIZE * self.first_sizes.1);
        self.ratio = dual / units.primal(&self.x).max(LEAST_SIZE * self.first_sizes.0);
        if !self.newton.factorise(self.barrier(), self.ratio, monitor)? {
            return Ok(None);
        }
        let mut right: Vec<f64> = (0..px.len()).map(|j| -(px[j] + qp.q[j] + pull[j])).collect();
        right.extend(qp.residuals(&self.x).iter().map(|residual| -residual.value()));

        let (step, length) = if self.bounds.is_empty() {
            (self.direction(&right, 1.0, &[0.0]), 1.0)
        } else {
            self.predict_and_correct(&right)
        };
        let share = length / (1.0 + length * step.tau);
        if !step.point.iter().all(|change| (share * change).abs() < RUNAWAY) {
            return Ok(None);
        }
        let (dx, dy) = step.point.split_at(self.x.len());
        vector::axpy(share, dx, &mut self.x);
        vector::axpy(share, dy, &mut self.y);
        self.gap_slack += share * step.pairs[self.bounds.len()].1;
        for (bound, (ds, dz)) in self.bounds.iter_mut().zip(step.pairs) {
            bound.active = ds / bound.slack < dz / bound.multiplier;
            bound.slack += share * ds;
            bound.multiplier += share * dz;
        }
        Ok(Some(length))
    }

    /// Each slack with its multiplier, and last τ with κ.
    fn pairs(&self) -> impl Iterator<Item = (f64, f64)> {
        let bounds = self.bounds.iter().map(|bound| (bound.slack, bound.multiplier));
        bounds.chain([(1.0, self.gap_slack)])
    }

    fn predict_and_correct(&self, right: &[f64]) -> (Step, f64) {
        let products: Vec<f64> = self.pairs().map(|(s, z)| s * z).collect();
        let total: f64 = products.iter().sum();
        // Each direction is one for a fixed τ plus Δτ times this one; the gap's equation sets Δτ.
        let per_tau = self.direction(right, 1.0, &Vec::from_iter(products.iter().map(|p| -p)));
        let mut residuals = right.to_vec();
        residuals[..self.x.len()].iter_mut().for_each(|r| *r = -*r);
        self.bounds.iter().for_each(|b| residuals[b.variable] -= b.sign * b.multiplier);
        let work = |step: &Step| vector::dot(&step.point, &residuals);
        let stiffness = (total - work(&per_tau)).max(self.gap_slack);
        let towards = |centring: f64, targets: &[f64]| {
            let mut step = self.direction(right, 1.0 - centring, targets);
            step.tau = (work(&step) + targets.iter().sum::<f64>() - centring * total) / stiffness;
            vector::axpy(step.tau, &per_tau.point, &mut step.point);
            for ((ds, dz), more) in step.pairs.iter_mut().zip(&per_tau.pairs) {
                (*ds, *dz) = (*ds + step.tau * more.0, *dz + step.tau * more.1);
            }
            let length = self.length(&step);
            (step, length)
        };

        let (predictor, reach) = towards(0.0, &vec![0.0; products.len()]);
        let centring = (1.0 - reach).powi(3);
        let target = centring * total / products.len() as f64;
        // A predictor that is cut short foretells little of its second-order term.
        let trust = (reach / (1.0 - LONG_STEP)).min(1.0);
        let second_order = self.changes(&predictor).map(|(_, (ds, dz))| ds * dz);
        let mut targets: Vec<f64> = second_order.map(|error| target - trust * error).collect();
        let (mut step, mut length) = towards(centring, &targets);

        for _ in 0..CORRECTIONS {
            if length >= LONG_STEP {
                break;
            }
            let hoped = length + (1.0 - LONG_STEP);
            for (aim, ((s, z), (ds, dz))) in targets.iter_mut().zip(self.changes(&step)) {
                let product = (s + hoped * ds) * (z + hoped * dz);
                let central = product.max(target / CENTRAL).min(target * CENTRAL);
                *aim += (central - product).max(-target * CENTRAL);
            }
            let (corrected, longer) = towards(centring, &targets);
            if longer < length + 0.1 * (hoped - length) {
                break;
            }
            (step, length) = (corrected, longer);
        }
        (step, length)
    }

    /// The Newton direction, at a fixed τ, that removes this share of the residuals and takes the
    /// products of the pairs to these targets.
    fn direction(&self, right: &[f64], share: f64, targets: &[f64]) -> Step {
        let mut right: Vec<f64> = right.iter().map(|r| share * r).collect();
        for (b, target) in self.bounds.iter().zip(targets) {
            right[b.variable] += b.sign * (target / b.slack - (1.0 - share) * b.multiplier);
        }
        let point = self.newton.solve(&right);
        let slacks = self.bounds.iter().map(|b| b.sign * point[b.variable]).chain([0.0]);
        let pair =
            |(((s, z), ds), target): (((f64, f64), f64), &f64)| (ds, (target - z * ds) / s - z);
        let pairs = self.pairs().zip(slacks).zip(targets).map(pair).collect();
        Step { point, pairs, tau: 0.0 }
    }

    /// Each pair, and its change before the division by τ.
    fn changes(&self, step: &Step) -> impl Iterator<Item = ((f64, f64), (f64, f64))> {
        let pairs = self.pairs().zip(&step.pairs);
        pairs.map(|((s, z), (ds, dz))| ((s, z), (ds + step.tau * s, dz + step.tau * z)))
    }

    /// The longest step, up to 1, that keeps every pair positive.
    fn length(&self, step: &Step) -> f64 {
        let shrinkage = self.changes(step).map(|((s, z), (ds, dz))| (-ds / s).max(-dz / z));
        TO_BOUNDARY / shrinkage.fold(TO_BOUNDARY, f64::max)
    }
}
