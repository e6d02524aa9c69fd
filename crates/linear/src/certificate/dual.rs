//! The dual point, and its repair.
//!
//! It starts as minus the slopes of the losses, or as a model's own multipliers. An intercept and
//! unpenalised columns ask for equalities in Xᵀθ, which it misses by the gradient. Moved to first
//! order along a Newton step in those variables, it meets them.

use std::borrow::Cow;

use dualfit_matrix::compensated::Sum;
use dualfit_matrix::vector;
use dualfit_opt_core::Kkt;
use itertools::{Itertools, izip};

use super::{Pull, Slopes};
use crate::{Aids, Certificate, Certified, Demand, Error, Evaluation, Face, Result};
use crate::{Objective, System};

/// An ill-conditioned Hessian gives a step to a few digits only, so it is corrected up to this often.
const CORRECTIONS: usize = 6;
/// A step that is not this much smaller than the last one, in energy, is made of rounding errors.
pub(crate) const CONTRACTION: f64 = 0.25;
/// The most variables for which a Hessian is made only to tighten a gap.
const REFINE_ORDER: usize = 512;
/// A point is near its optimum if a Newton step gains less than this share of the objective.
const NEAR: f64 = 1e-3;
/// Conjugate gradients bring a cosine down to this. Further, a singular system leads them astray.
const ITERATIVE: f64 = 1e-14;

pub(super) struct Dual<'a> {
    pub at: &'a Evaluation,
    /// −θ, and [1 X]ᵀ of that.
    pub slopes: Slopes<'a>,
    pub pull: Pull<'a>,
    /// Σ |wⱼ|‖xⱼ‖, which bounds the terms of any score, and their norm over the rows.
    pub reach: f64,
    /// The error of a product with a row as a share of its terms, and of a plain one with a column.
    pub across: f64,
    down: f64,
    /// The residuals before any repair.
    kkt: Kkt,
    /// Whether the caller wants θ.
    is_asked: bool,
}

impl<'a> Dual<'a> {
    pub fn new(objective: &'a Objective<'a>, at: &'a Evaluation, aids: &Aids<'_>) -> Result<Self> {
        let Objective { problem, design, .. } = objective;
        let given = problem.kinked.filter(|_| !aids.multipliers.is_empty());
        let (slopes, violation) = match given {
            Some(loss) => Slopes::given(objective, at, loss, aids.multipliers),
            None => (Slopes::new(objective, at), 0.0),
        };
        let gradient = match given {
            Some(_) if at.is_precise => design.precise_pull_back(&slopes.values).into(),
            Some(_) => design.pull_back(&slopes.values).into(),
            None => Cow::from(&at.gradient),
        };
        let (k, lengths, [norm, steepest]) = (problem.outputs, design.lengths(), slopes.sizes());
        if !(at.loss + norm + vector::sum(&gradient) + vector::sum(lengths)).is_finite() {
            return Err(Error::Overflow);
        }
        // The intercept of a residual cancels the target first, and what is left is a term like any other.
        let terms = at
            .point
            .iter()
            .positions(|&w| w != 0.0)
            .filter(|&e| e >= k || problem.kinked.is_none());
        let reach = terms.map(|e| at.point[e].abs() * lengths[e / k]).sum();
        let plain = design.accuracy(k);
        let (across, down) = if at.is_precise { design.precise_accuracy() } else { plain };
        let mut pull = Pull::new(objective, &at.point, gradient, lengths);
        (pull.error, pull.norm, pull.is_given) = (down * norm, norm, given.is_some());
        if !pull.is_given && !at.is_precise {
            pull.wander = 2.0 * across * reach * steepest;
        }
        let unbalanced =
            if pull.is_given && design.intercept { pull.gradient[0].abs() } else { 0.0 };
        let kkt = Kkt { dual_feasibility: violation.max(unbalanced), ..pull.stationarity() };
        let (down, is_asked) = (plain.1, aids.asks_for_dual);
        let mut dual = Self { at, slopes, pull, reach, across, down, kkt, is_asked };
        if !aids.corrections.is_empty() {
            dual.advance(aids.corrections);
        }
        Ok(dual)
    }

    pub fn certified(&self) -> Certified {
        let Self { pull, slopes, .. } = self;
        let mut found =
            pull.objective.audit(self.at, pull, self.kkt, |share| self.row_terms(share));
        if pull.is_given || self.is_asked {
            found.dual.multipliers = slopes.values.iter().map(|slope| 0.0 - slope).collect();
        }
        (found.dual.corrections, found.dual.is_on_edge) = (pull.step.clone(), self.is_on_edge());
        found.dual.is_blurred = found.dual.share == 0.0 && pull.is_nearly_feasible();
        found
    }

    /// Moves the slopes to first order along a step. Added to the gradient on its own, the change
    /// keeps digits that the slopes have no room for.
    fn advance(&mut self, step: &[f64]) {
        let (pull, (change, [moved, norm])) = (&mut self.pull, self.slopes.advance(step));
        vector::axpy(1.0, &change, pull.gradient.to_mut());
        (pull.error, pull.norm) = (pull.error + self.down * moved, norm);
        pull.step.resize(step.len(), 0.0);
        vector::axpy(1.0, step, &mut pull.step);
    }

    /// Repairs the equalities of the free variables, unless they hold. An engine's `system` serves
    /// if it is a factorisation, or is for just those variables.
    pub fn meet_equalities(&mut self, system: Option<&mut System>) -> Result<()> {
        let (point, penalties) = (&self.at.point, &self.pull.objective.penalties);
        let all = 0..if penalties.has_free() { point.len() } else { penalties.outputs };
        let free =
            all.filter(|&e| penalties.is_free(e) && !penalties.of(e).holds(point[e])).collect_vec();
        if free.iter().all(|&e| self.pull.excess(e) <= 1.0) {
            return Ok(());
        }
        let system = system.filter(|own| !own.is_iterative() || own.face.variables == free);
        self.repair(&penalties.face(free, &[], point), system, f64::INFINITY)
    }

    /// In a column of large values the last bit of a coefficient leaves a large gradient, and under
    /// an L1 term the gap is of the first order in the gradient. A Newton step in all that moves takes
    /// that out of the dual point. Says whether it took one.
    pub fn refine(&mut self, mut system: Option<&mut System>) -> Result<bool> {
        let (objective, is_given) = (self.pull.objective, self.pull.is_given);
        let Objective { problem, design, penalties, .. } = objective;
        // Multipliers have no curvature of their own to weigh against that of an L2 term or a group.
        let mut moving = penalties.moving(&self.at.point);
        moving.retain(|&e| !is_given || penalties.of(e).l2 == 0.0);
        let mut face = penalties.with_groups(moving, &self.at.point);
        face.groups.retain(|_| !is_given);
        let is_done = is_given && face.variables.iter().all(|&e| penalties.is_free(e));
        if is_done || (system.is_none() && face.variables.len() > REFINE_ORDER) {
            return Ok(false);
        }
        // Far from the optimum the gap is the model's own, and stays what its fit reported.
        let size = objective.value(self.at).max(Certificate::FLOOR * problem.baseline().scale);
        let near = if is_given { f64::INFINITY } else { NEAR * size };
        self.repair(&face, system.as_deref_mut(), near)?;
        // A long move leaves its plain rounding in the gradient, so that is made again for a short one.
        // The slopes of a softmax would no longer sum to exactly 0.
        if !problem.is_softmax() && self.pull.error > f64::EPSILON.powf(1.5) * self.pull.norm {
            self.pull.gradient = self.slopes.pull_back().into_iter().map(Sum::value).collect();
            self.pull.error = design.precise_accuracy().1 * self.pull.norm;
            self.repair(&face, system, near)?;
        }
        Ok(true)
    }

    /// Takes Newton steps on a face, or on that of a `system`, if their energy is at `most` so much. A
    /// fit that has been stopped does not wait for them.
    fn repair(&mut self, face: &Face, system: Option<&mut System>, most: f64) -> Result<()> {
        let (penalties, point) = (&self.pull.objective.penalties, &self.at.point);
        let demand = Demand { is_careful: self.at.is_precise, ..Demand::CAREFUL };
        let repaired = match system {
            Some(own) if own.face.variables == face.variables => self.take_steps(face, own, most),
            Some(own) => {
                self.take_steps(&penalties.face(own.face.variables.clone(), &[], point), own, most)
            }
            None => System::new(&self.slopes.hessian, face.clone(), demand)
                .and_then(|mut own| self.take_steps(face, &mut own, most)),
        };
        repaired.or_else(|error| error.into_status().map(drop))
    }

    fn take_steps(&mut self, face: &Face, system: &mut System, mut most: f64) -> Result<()> {
        for _ in 0..CORRECTIONS {
            let (pull, mut misses) = (&self.pull, face.gradient(&self.pull.gradient));
            if !pull.step.is_empty() {
                misses = face.add_product(&face.gather(&pull.step), misses);
            }
            let least =
                pull.error.max(if system.is_iterative() { ITERATIVE * pull.norm } else { 0.0 });
            let allowed =
                |e: usize, slope: f64| least * pull.length(e) + 4.0 * f64::EPSILON * slope.abs();
            let each = izip!(&misses, &face.variables, &face.slopes);
            let worst =
                each.map(|(miss, &e, &slope)| miss.abs() / allowed(e, slope)).fold(0.0, f64::max);
            if worst <= 1.0 {
                break;
            }
            let step = system.step(&self.slopes.hessian, &misses, (0.1 / worst).powi(2))?;
            let energy = -vector::dot(&step, &misses);
            if !(energy > 0.0 && energy < most) {
                break;
            }
            self.advance(&face.scatter(&step));
            most = CONTRACTION * energy;
        }
        Ok(())
    }

    /// Whether the repair has taken half of some slope that the free variables could send to 0.
    /// Where there is no optimum, every Newton step takes all of some slope.
    fn is_on_edge(&self) -> bool {
        let Objective { problem, penalties, .. } = self.pull.objective;
        let is_moved = !self.pull.step.is_empty() && problem.kinked.is_none();
        is_moved && penalties.has_free() && self.slopes.has_halved()
    }
}
