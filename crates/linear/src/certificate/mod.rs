//! The duality gap of any loss with any penalty.
//!
//! For a dual point θ with v = Xᵀθ and Σθᵢ = 0, primal less dual is
//!
//! Σ sᵢ [ℓ(fᵢ) + ℓ*(uᵢ) − uᵢfᵢ] + [g(w) + g*(v) − vᵀw], where uᵢ = −θᵢ/sᵢ.
//!
//! Each of these Fenchel-Young terms is at least 0, so their sum keeps its digits however large the
//! objective is. The same terms at the baseline are what there was to gain.

mod columns;
mod dual;
mod rows;

use dualfit_matrix::vector;
use dualfit_opt_core::audit::Audit;
use dualfit_opt_core::{Certificate, Kkt};

use crate::Error;
use crate::evaluation::Evaluation;
use crate::normal::Normal;
use crate::objective::Objective;
use crate::system::System;
use columns::Pull;
pub(crate) use columns::STORED;
pub(crate) use dual::CONTRACTION;
use dual::Dual;
pub(crate) use rows::KINK_GRAIN;

/// The relative error charged to a loss, a conjugate or a penalty.
const ROUNDING: f64 = 6.0 * f64::EPSILON;

/// What the rows or the columns add to a certificate.
#[derive(Debug, Clone, Copy, Default)]
struct Terms {
    /// Their part of the objective.
    value: f64,
    /// What the errors in the scores can add to the primal, and take from the dual.
    up: f64,
    down: f64,
    /// A bound on their Fenchel-Young terms, with all rounding.
    bound: f64,
    /// As in an [`Audit`].
    gap: f64,
    doubt: f64,
    floor: f64,
    gain: f64,
    /// The largest single term, and the most by which a row misses a hard margin.
    largest: f64,
    shortfall: f64,
}

impl Terms {
    fn plus(self, other: Self) -> Self {
        Self {
            value: self.value + other.value,
            up: self.up + other.up,
            down: self.down + other.down,
            bound: self.bound + other.bound,
            gap: self.gap + other.gap,
            doubt: self.doubt + other.doubt,
            floor: self.floor + other.floor,
            gain: self.gain + other.gain,
            largest: self.largest.max(other.largest),
            shortfall: self.shortfall.max(other.shortfall),
        }
    }
}

/// A point with its certificate.
#[derive(Clone)]
pub(crate) struct Certified {
    pub point: Vec<f64>,
    pub rest: Vec<f64>,
    /// In the caller's units.
    pub audit: Audit,
    /// The multipliers if any were given, after their repair, and the share of them that is θ.
    pub multipliers: Vec<f64>,
    pub share: f64,
    /// The step along which the dual point was moved. Empty means none.
    pub corrections: Vec<f64>,
    /// Whether the dual point is well inside its domain. A small gap says that the infimum is near;
    /// this says that some point attains it (Stiemke's lemma).
    pub is_interior: bool,
    /// Whether it may be plain arithmetic alone that left an equality in doubt.
    is_blurred: bool,
    /// The baseline's objective.
    baseline: f64,
}

impl Certified {
    pub fn certificate(&self) -> Certificate {
        // No loss and no penalty is below 0.
        match self.audit.dual {
            Some(..0.0) => {
                Audit { dual: Some(0.0), gain: self.audit.gain.min(self.baseline), ..self.audit }
            }
            _ => self.audit,
        }
        .certificate()
    }

    pub fn reaches(&self, target: f64) -> bool {
        self.is_interior && self.certificate().reaches(target)
    }

    /// The one with the smaller gap, and of equals the later.
    pub fn or(self, later: Self) -> Self {
        if self.certificate().reached() < later.certificate().reached() { self } else { later }
    }
}

/// What an engine has for a certificate beside its point.
#[derive(Default)]
pub(crate) struct Aids<'a> {
    /// θ, if it is not minus the slopes.
    pub multipliers: &'a [f64],
    /// A first step for the dual point.
    pub corrections: &'a [f64],
    /// A solver for all that moves.
    pub system: Option<&'a mut System>,
}

impl Objective<'_> {
    /// Certifies the model that an engine's point becomes, by the cheapest arithmetic whose rounding
    /// does not keep it from the target.
    pub fn certify(&self, at: &Evaluation, mut aids: Aids<'_>) -> Result<Certified, Error> {
        /// A Gram matrix is trusted while its rounding is below this share of the target.
        const TRUSTED: f64 = 1e-2;
        let (problem, target) = (self.problem, self.control.gap);
        let (point, rest) = problem.design.rounded(at.point.clone(), &at.rest);
        if let Some(normal) = self.normal.as_ref().filter(|_| at.scores.is_empty()) {
            let certified = self.by_gram(normal, normal.evaluate(point.clone(), rest.clone()));
            if certified.reaches(target)
                && certified.audit.charge <= TRUSTED * target * certified.audit.size()
            {
                return Ok(certified);
            }
        }
        let plain = match point == at.point && rest == at.rest && !at.scores.is_empty() {
            true => self.bound(at, &mut aids, target)?,
            false => {
                self.bound(&problem.evaluate(point.clone(), rest.clone()), &mut aids, target)?
            }
        };
        if plain.reaches(target) || !(plain.is_blurred || plain.audit.is_held_back(target)) {
            return Ok(plain);
        }
        Ok(plain.or(self.certify_precisely(point, rest, &mut aids, target)?))
    }

    /// Certifies a model in doubled precision, and refines the dual point if it misses `target`.
    pub fn certify_precisely(
        &self,
        point: Vec<f64>,
        rest: Vec<f64>,
        aids: &mut Aids<'_>,
        target: f64,
    ) -> Result<Certified, Error> {
        let at = match aids.multipliers {
            [] => self.problem.evaluate_precisely(point, rest),
            _ => self.problem.score_precisely(point, rest),
        };
        self.bound(&at, aids, target)
    }

    /// The certificate of an evaluation as it stands.
    pub fn bound(
        &self,
        at: &Evaluation,
        aids: &mut Aids<'_>,
        target: f64,
    ) -> Result<Certified, Error> {
        let mut dual = Dual::new(self, at, aids)?;
        dual.meet_equalities(aids.system.as_deref_mut())?;
        let first = self.at_dual(at, &dual);
        if first.reaches(target) || !at.is_precise || !dual.refine(aids.system.as_deref_mut())? {
            return Ok(first);
        }
        Ok(first.or(self.at_dual(at, &dual)))
    }

    fn at_dual(&self, at: &Evaluation, dual: &Dual<'_>) -> Certified {
        let (pull, is_given) = (dual.pull(), dual.is_given);
        let mut certified =
            self.audit(at, &pull, dual.kkt, |share| self.row_terms(at, dual, share));
        if is_given {
            certified.multipliers = dual.slopes.iter().map(|slope| 0.0 - slope).collect();
        }
        let is_blurred = certified.share == 0.0 && self.is_nearly_feasible(&at.point, &pull);
        Certified {
            corrections: dual.step.clone(),
            is_interior: dual.is_interior(),
            is_blurred,
            ..certified
        }
    }

    /// The certificate of squares at the residual, from the Gram matrix alone.
    fn by_gram(&self, normal: &Normal, at: Evaluation) -> Certified {
        let (z, (products, squares)) = (normal.relative(&at.point, &at.rest), normal.target());
        let size = squares.sqrt()
            + z.iter().zip(&*normal.lengths).map(|(z, length)| z.abs() * length).sum::<f64>();
        let (error, along) = (normal.accuracy * size * size, squares - vector::dot(&z, products));
        let (lengths, norm) = (&normal.lengths, (2.0 * at.loss - error).max(0.0).sqrt());
        let pull = Pull {
            gradient: &at.gradient,
            lengths,
            error: normal.accuracy * size,
            wander: 0.0,
            norm,
            step: &[],
            is_given: false,
        };
        let rows = |share: f64| {
            let gap = (1.0 - share).powi(2) * (at.loss + error);
            let gain =
                (0.5 * squares - share * along + share * share * at.loss - 2.0 * error).max(0.0);
            Terms {
                value: at.loss,
                up: error,
                down: error,
                bound: gap,
                gap,
                gain,
                ..Terms::default()
            }
        };
        self.audit(&at, &pull, self.stationarity(&at.point, &at.gradient), rows)
    }

    /// Adds up the terms, at the best share of the dual point that is feasible.
    fn audit(
        &self,
        at: &Evaluation,
        pull: &Pull<'_>,
        kkt: Kkt,
        rows: impl Fn(f64) -> Terms,
    ) -> Certified {
        let (problem, unit, baseline) = (self.problem, self.unit, self.problem.baseline());
        let (mut share, mut columns) = self.best_share(at, pull);
        let mut own = rows(share);
        if !own.bound.is_finite() && share > 0.0 {
            (share, columns, own) = (
                0.0,
                self.column_terms(
                    &at.point,
                    pull,
                    0.0,
                    &self.penalties.unsettled(&at.point, pull.gradient, 1.0, |_| 0.0),
                ),
                rows(0.0),
            );
        }
        let (rows, penalty) = (own, self.penalties.value(&at.point));
        let rounding = ROUNDING
            + 0.5 * f64::EPSILON * (problem.outputs - 1) as f64
            + 16.0 * problem.design.feature_error;
        let value = rows.value + penalty;
        // A hard margin's objective is that of the plane scaled up until it is feasible.
        let (outside, is_hard) =
            (self.outside(&at.point), problem.kinked.is_some_and(|loss| loss.is_hard()));
        let is_feasible = rows.shortfall < 1.0 && outside == 0.0;
        let upper = if is_feasible { value / (1.0 - rows.shortfall).powi(2) } else { value };
        let primal = upper * (1.0 + rounding) + rows.up;
        let bound = rows.bound + columns.bound;
        let dual = value * (1.0 - rounding) - bound - rounding * bound.abs() - rows.down;
        // Beside a penalty no optimum is 0. Without one the targets' rounding may be all that is left.
        let targets =
            || problem.y.iter().zip(&problem.design.weights).map(|(y, s)| s * y.abs()).sum::<f64>();
        let scale = match problem.kinked.filter(|_| !problem.is_squares()) {
            Some(_) if penalty > 0.0 => 0.0,
            Some(loss) if loss.softness == 0.0 || loss.classifies => targets(),
            _ => baseline.scale,
        };
        // Bounds that exclude 0 may leave nothing to gain, so what they force counts too.
        let forced = (0..at.point.len())
            .take_while(|_| self.penalties.is_bounded)
            .map(|e| (pull.gradient[e] * self.penalties.of(e).clamp(0.0)).abs());
        let (gap, gain) = (rows.gap + columns.gap, rows.gain + columns.gain + forced.sum::<f64>());
        let audit = Audit {
            primal: unit * primal,
            dual: is_feasible.then_some(unit * dual),
            charge: unit * (primal - upper + value - dual - gap).max(0.0),
            scale: unit * scale,
            gap: unit * gap,
            doubt: unit * (rows.doubt + columns.doubt),
            floor: unit * rows.floor,
            gain: if is_hard { f64::INFINITY } else { unit * gain },
            kkt: Kkt {
                stationarity: unit * kkt.stationarity,
                primal_feasibility: rows.shortfall.max(outside),
                dual_feasibility: unit * kkt.dual_feasibility.max(columns.shortfall),
                complementarity: unit
                    * kkt.complementarity.max(if pull.is_given { rows.largest } else { 0.0 }),
            },
        };
        let (point, baseline) =
            (at.point.clone(), if is_hard { f64::INFINITY } else { unit * baseline.loss });
        let (multipliers, corrections) = (Vec::new(), Vec::new());
        Certified {
            point,
            rest: at.rest.clone(),
            audit,
            multipliers,
            share,
            corrections,
            is_interior: true,
            is_blurred: false,
            baseline,
        }
    }

    /// The most by which a point breaks a bound.
    fn outside(&self, point: &[f64]) -> f64 {
        let variables =
            point.iter().enumerate().take(if self.penalties.is_bounded { point.len() } else { 0 });
        variables.map(|(e, &w)| (w - self.penalties.of(e).clamp(w)).abs()).fold(0.0, f64::max)
    }
}
