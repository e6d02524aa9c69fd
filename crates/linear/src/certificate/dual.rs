//! The dual point, and its repair.
//!
//! It starts as minus the slopes of the losses, or as a model's own multipliers. An intercept and
//! unpenalised columns ask for equalities in Xᵀθ, which it misses by the gradient. Moved to first
//! order along a Newton step in those variables, it meets them.

use dualfit_matrix::{vector, zeroed};
use dualfit_opt_core::Kkt;

use super::Aids;
use super::columns::Pull;
use crate::evaluation::Evaluation;
use crate::objective::Objective;
use crate::penalty::Face;
use crate::system::{Demand, Hessian, System};
use crate::{Error, Kinked};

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
    objective: &'a Objective<'a>,
    at: &'a Evaluation,
    /// The metric of the repair.
    hessian: Hessian<'a>,
    /// −θ, and [1 X]ᵀ of that.
    pub slopes: Vec<f64>,
    gradient: Vec<f64>,
    pub is_given: bool,
    pub norm: f64,
    /// As in a [`Pull`].
    error: f64,
    wander: f64,
    pub step: Vec<f64>,
    /// Σ |wⱼ|‖xⱼ‖, which bounds the terms of any score, and their norm over the rows.
    pub reach: f64,
    /// The error of a score: a share of itself, and a part that has this norm over the rows.
    pub own_error: f64,
    pub score_error: f64,
    /// The rounding of the model's intercept.
    pub intercept_grain: f64,
    /// The error of a plain product with a column.
    accuracy: f64,
    /// The residuals before any repair.
    pub kkt: Kkt,
}

impl<'a> Dual<'a> {
    pub fn new(
        objective: &'a Objective<'a>,
        at: &'a Evaluation,
        aids: &Aids<'_>,
    ) -> Result<Self, Error> {
        let (problem, design, k) =
            (objective.problem, objective.problem.design, objective.problem.outputs);
        let given = problem.kinked.filter(|_| !aids.multipliers.is_empty());
        let mut violation = 0.0;
        let (slopes, gradient, hessian) = match given {
            None => {
                (problem.slopes(&at.scores), at.gradient.clone(), objective.hessian(&at.scores))
            }
            Some(loss) => {
                let (slopes, rooms);
                (slopes, rooms, violation) = boxed(objective, loss, aids.multipliers);
                let gradient = if at.is_precise {
                    design.precise_pull_back(&slopes)
                } else {
                    design.pull_back(&slopes)
                };
                (slopes, gradient, Hessian::new(design, rooms))
            }
        };
        let norm = design.norm(&slopes);
        if !(at.loss + norm + vector::norm_one(&gradient) + vector::sum(design.lengths()))
            .is_finite()
        {
            return Err(Error::Overflow);
        }
        // The intercept of a residual cancels the target first, and what is left is a term like any other.
        let (lengths, plain) = (design.lengths(), design.accuracy(k));
        let terms = at.point.chunks(k).zip(lengths).skip(usize::from(problem.kinked.is_some()));
        let reach: f64 = terms
            .filter(|(w, _)| w.iter().any(|&w| w != 0.0))
            .map(|(w, length)| w.iter().map(|w| w.abs()).sum::<f64>() * length)
            .sum();
        let (across, down) = if at.is_precise { design.precise_accuracy() } else { plain };
        let (score_error, mut given_point) = (2.0 * across * reach, at.point.clone());
        design.move_intercepts(&mut given_point, &[], -1.0);
        let mut kkt = objective.stationarity(&at.point, &gradient);
        kkt.dual_feasibility = if given.is_some() && design.intercept {
            violation.max(gradient[0].abs())
        } else {
            violation
        };
        let is_fixed = given.is_some() || at.is_precise;
        let mut dual = Self {
            wander: if is_fixed {
                0.0
            } else {
                vector::norm_max(&hessian.curvatures) * score_error
            },
            own_error: across + f64::EPSILON * if problem.kinked.is_some() { 1.0 } else { 4.0 },
            intercept_grain: 2.0 * f64::EPSILON * vector::norm_max(&given_point[..k]),
            error: down * norm,
            accuracy: plain.1,
            is_given: given.is_some(),
            step: Vec::new(),
            objective,
            at,
            hessian,
            slopes,
            gradient,
            norm,
            reach,
            score_error,
            kkt,
        };
        if !aids.corrections.is_empty() {
            dual.advance(aids.corrections);
        }
        Ok(dual)
    }

    pub fn pull(&self) -> Pull<'_> {
        let Self { error, wander, norm, is_given, .. } = *self;
        Pull {
            gradient: &self.gradient,
            lengths: self.hessian.design.lengths(),
            error,
            wander,
            norm,
            step: &self.step,
            is_given,
        }
    }

    /// Moves the slopes to first order along a step. Added to the gradient on its own, the change
    /// keeps digits that the slopes have no room for.
    fn advance(&mut self, step: &[f64]) {
        let (design, mut moves) = (self.hessian.design, zeroed(self.slopes.len()));
        vector::axpy(1.0, &self.hessian.product(step, &mut moves), &mut self.gradient);
        vector::axpy(1.0, &moves, &mut self.slopes);
        self.error += self.accuracy * design.norm(&moves);
        self.norm = design.norm(&self.slopes);
        self.step.resize(step.len(), 0.0);
        vector::axpy(1.0, step, &mut self.step);
    }

    /// Repairs the equalities of the free variables, unless they hold. An engine's `system` serves
    /// if it is a factorisation, or is for just those variables.
    pub fn meet_equalities(&mut self, system: Option<&mut System>) -> Result<(), Error> {
        let (objective, point, penalties) =
            (self.objective, &self.at.point, &self.objective.penalties);
        let free = (0..if penalties.has_free() { point.len() } else { penalties.outputs })
            .filter(|&e| penalties.is_free(e) && !penalties.of(e).holds(point[e]));
        let free = Vec::from_iter(free);
        if free.iter().all(|&e| objective.excess(&self.pull(), e) <= 1.0) {
            return Ok(());
        }
        let system =
            system.filter(|system| !system.is_iterative() || system.face.variables == free);
        self.repair(penalties.face(free, [], point, point), system, f64::INFINITY)
    }

    /// In a column of large values the last bit of a coefficient leaves a large gradient, and under
    /// an L1 term the gap is of the first order in the gradient. A Newton step in all that moves takes
    /// that out of the dual point. Says whether it took one.
    pub fn refine(&mut self, mut system: Option<&mut System>) -> Result<bool, Error> {
        let (point, penalties) = (&self.at.point, &self.objective.penalties);
        let mut moving = penalties.moving(point);
        // Multipliers have no curvature of their own to weigh against that of an L2 term or a group.
        moving.retain(|&e| !self.is_given || penalties.of(e).l2 == 0.0);
        let face = penalties.face(moving, 0..penalties.groups.len(), point, point);
        let face = if self.is_given { face.flattened() } else { face };
        let is_new = face.variables.iter().any(|&e| !penalties.is_free(e)) || !self.is_given;
        let takes = is_new && (system.is_some() || face.variables.len() <= REFINE_ORDER);
        if !takes {
            return Ok(false);
        }
        // Far from the optimum the gap is the model's own, and stays what its fit reported.
        let value = self
            .objective
            .value(self.at)
            .max(dualfit_opt_core::Certificate::FLOOR * self.objective.problem.baseline().scale);
        let near = if self.is_given { f64::INFINITY } else { NEAR * value };
        self.repair(face.clone(), system.as_deref_mut(), near)?;
        // A long move leaves its plain rounding in the gradient, so that is made again for a short one.
        // The slopes of a softmax would no longer sum to exactly 0.
        let design = self.hessian.design;
        if self.hessian.outputs == 1 && self.error > f64::EPSILON.powf(1.5) * self.norm {
            self.gradient = design.precise_pull_back(&self.slopes);
            self.error = design.precise_accuracy().1 * self.norm;
            self.repair(face, system, near)?;
        }
        Ok(true)
    }

    /// Takes Newton steps on a face, or on that of a `system`, if their energy is at `most` so much. A
    /// fit that has been stopped does not wait for them.
    fn repair(&mut self, face: Face, system: Option<&mut System>, most: f64) -> Result<(), Error> {
        let (objective, at) = (self.objective, self.at);
        let demand = if at.is_precise {
            Demand::CAREFUL
        } else {
            Demand { is_careful: false, ..Demand::CAREFUL }
        };
        let repaired = match system {
            Some(system) if system.face.variables == face.variables => {
                self.take_steps(&face, system, most)
            }
            Some(system) => self.take_steps(
                &objective.penalties.face(system.face.variables.clone(), [], &at.point, &at.point),
                system,
                most,
            ),
            None => System::new(&self.hessian, face.clone(), demand, &objective.monitor)
                .and_then(|mut system| self.take_steps(&face, &mut system, most)),
        };
        repaired.or_else(|error| error.into_status().map(drop))
    }

    fn take_steps(&mut self, face: &Face, system: &mut System, mut most: f64) -> Result<(), Error> {
        let (penalties, lengths) = (&self.objective.penalties, self.hessian.design.lengths());
        for _ in 0..CORRECTIONS {
            let mut misses = face.gradient(&self.gradient);
            if !self.step.is_empty() {
                face.add_product(&vector::gather(&self.step, &face.variables), &mut misses);
            }
            let least =
                self.error.max(if system.is_iterative() { ITERATIVE * self.norm } else { 0.0 });
            let excess = |((&e, miss), slope): ((&usize, &f64), &f64)| {
                miss.abs()
                    / (least * lengths[penalties.column(e)] + 4.0 * f64::EPSILON * slope.abs())
            };
            let worst = face
                .variables
                .iter()
                .zip(&misses)
                .zip(&face.slopes)
                .map(excess)
                .fold(0.0, f64::max);
            if worst <= 1.0 {
                break;
            }
            let step = system.step(
                &self.hessian,
                &misses,
                (0.1 / worst).powi(2),
                &self.objective.monitor,
            )?;
            let energy = -vector::dot(&step, &misses);
            if !(energy > 0.0 && energy < most) {
                break;
            }
            self.advance(&face.scatter(&step, self.gradient.len()));
            most = CONTRACTION * energy;
        }
        Ok(())
    }

    /// Whether the repair has left half of each slope that the free variables could send to 0.
    /// Where there is no optimum, every Newton step takes all of some slope.
    pub fn is_interior(&self) -> bool {
        let (problem, k) = (self.objective.problem, self.objective.problem.outputs);
        if self.step.is_empty() || problem.kinked.is_some() || !self.objective.penalties.has_free()
        {
            return true;
        }
        let stays = |(e, (before, after)): (usize, (&f64, &f64))| {
            2.0 * after * before >= before * before || problem.recession(e / k, e % k) == 0.0
        };
        problem.slopes(&self.at.scores).iter().zip(&self.slopes).enumerate().all(stays)
    }
}

/// Minus some multipliers, shrunk until they are in their box; the room that each has there, which is
/// the metric of their repair; and how far outside they were.
fn boxed(
    objective: &Objective<'_>,
    loss: Kinked,
    multipliers: &[f64],
) -> (Vec<f64>, Vec<f64>, f64) {
    /// A multiplier this near to a bound, as a share of itself, is on it but for rounding.
    const ON_BOUND: f64 = 1e-12;
    let rows =
        || multipliers.iter().zip(&*objective.problem.y).zip(&objective.problem.design.weights);
    let inside = |beta: f64, y: f64, s: f64| {
        crate::loss::clip(beta, s * loss.interval(y).0, s * loss.interval(y).1)
    };
    let (mut share, mut violation) = (1.0_f64, 0.0_f64);
    for (beta, inside) in rows().map(|((&beta, &y), &s)| (beta, inside(beta, y, s))) {
        if (beta - inside).abs() > 2.0 * f64::EPSILON * inside.abs() {
            violation = violation.max((beta - inside).abs());
            share = if inside == 0.0 { share } else { share.min(inside / beta) };
        }
    }
    let row = |((&beta, &y), &s): ((&f64, &f64), &f64)| {
        let beta = inside(share * beta, y, s);
        let room = s * loss.room(y, beta / s);
        let room = if room.is_finite() { room } else { s };
        (0.0 - beta, if room > ON_BOUND * beta.abs() { room } else { 0.0 })
    };
    let (slopes, rooms) = rows().map(row).unzip();
    (slopes, rooms, violation)
}
