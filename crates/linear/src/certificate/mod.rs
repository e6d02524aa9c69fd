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
mod slopes;

use dualfit_matrix::vector;
use dualfit_opt_core::Kkt;
use dualfit_opt_core::audit::Audit;
use itertools::{Itertools, izip};

use crate::normal::Normal;
use crate::{Certificate, Evaluation, Objective, Point, Result, System};
use columns::Pull;
pub(crate) use columns::STORED;
pub(crate) use dual::CONTRACTION;
use dual::Dual;
pub(crate) use rows::{KINK_GRAIN, Scoring};
pub(crate) use slopes::Slopes;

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
    /// The largest single term, and the most by which a constraint is missed.
    largest: f64,
    shortfall: f64,
}

impl Terms {
    fn plus(mut self, other: Self) -> Self {
        (self.up, self.down) = (self.up + other.up, self.down + other.down);
        (self.bound, self.gap) = (self.bound + other.bound, self.gap + other.gap);
        (self.doubt, self.floor) = (self.doubt + other.doubt, self.floor + other.floor);
        (self.value, self.gain) = (self.value + other.value, self.gain + other.gain);
        self.largest = self.largest.max(other.largest);
        Self { shortfall: self.shortfall.max(other.shortfall), ..self }
    }
}

/// A point with its certificate.
#[derive(Clone)]
pub(crate) struct Certified {
    pub point: Point,
    /// In the caller's units.
    pub audit: Audit,
    pub certificate: Certificate,
    pub dual: DualPoint,
}

/// How a certificate's dual point was made.
#[derive(Clone, Default)]
pub(crate) struct DualPoint {
    /// The multipliers if any were given or asked for, after their repair, and the share of them that is θ.
    pub multipliers: Vec<f64>,
    pub share: f64,
    /// The step along which it was moved. Empty means none.
    pub corrections: Vec<f64>,
    /// Whether it nears the edge of its domain. A small gap says that the infimum is near; a dual
    /// point well inside says that some point attains it (Stiemke's lemma).
    pub is_on_edge: bool,
    /// Whether it may be plain arithmetic alone that left an equality in doubt.
    is_blurred: bool,
}

impl Certified {
    pub fn reaches(&self, target: f64) -> bool {
        !self.dual.is_on_edge && self.certificate.reaches(target)
    }

    /// The one with the smaller gap, and of equals the later.
    pub fn or(self, later: Self) -> Self {
        if self.certificate.reached() < later.certificate.reached() { self } else { later }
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
    /// Whether to keep θ even if it is minus the slopes.
    pub asks_for_dual: bool,
}

impl Objective<'_> {
    /// Certifies the model that an engine's point becomes, by the cheapest arithmetic whose rounding
    /// does not keep it from the target.
    pub fn certify(&self, at: &Evaluation, mut aids: Aids<'_>) -> Result<Certified> {
        /// A Gram matrix is trusted while its rounding is below this share of the target.
        const TRUSTED: f64 = 1e-2;
        let (point, target) = (self.design.given.rounded(at.point.clone()), self.control.gap);
        if let Some(normal) = self.normal.as_ref().filter(|_| !at.is_of_rows()) {
            let is_known = point == at.point && !at.gradient.is_empty();
            let again = (!is_known).then(|| normal.evaluate(point.clone()));
            let found = self.by_gram(normal, again.as_ref().unwrap_or(at));
            if found.reaches(target) && found.audit.charge <= TRUSTED * target * found.audit.size()
            {
                return Ok(found);
            }
        }
        let again = (point != at.point || !at.is_of_rows()).then(|| self.problem.evaluate(point));
        let plain = self.bound(again.as_ref().unwrap_or(at), &mut aids)?;
        if plain.reaches(target) || !(plain.dual.is_blurred || plain.audit.is_held_back(target)) {
            return Ok(plain);
        }
        Ok(plain.or(self.certify_precisely(at, aids)?))
    }

    /// The same in doubled precision, which refines the dual point if it misses the target.
    pub fn certify_precisely(&self, at: &Evaluation, mut aids: Aids<'_>) -> Result<Certified> {
        match self.design.given.rounded(at.point.clone()) {
            point if at.is_precise && point == at.point => self.bound(at, &mut aids),
            point if aids.multipliers.is_empty() => {
                self.bound(&self.problem.evaluate_precisely(point), &mut aids)
            }
            point => self.bound(&self.problem.score_precisely(point), &mut aids),
        }
    }

    /// The certificate of an evaluation as it stands.
    fn bound(&self, at: &Evaluation, aids: &mut Aids<'_>) -> Result<Certified> {
        let mut dual = Dual::new(self, at, aids)?;
        dual.meet_equalities(aids.system.as_deref_mut())?;
        let first = dual.certified();
        let is_due = at.is_precise && !first.reaches(self.control.gap);
        let is_refined = is_due && dual.refine(aids.system.as_deref_mut())?;
        Ok(if is_refined { first.or(dual.certified()) } else { first })
    }

    /// The certificate of squares at the residual, from the Gram matrix alone.
    fn by_gram(&self, normal: &Normal, at: &Evaluation) -> Certified {
        let lengths =
            (0..self.design.variables(1)).map(|j| normal.gram[(j, j)].sqrt()).collect_vec();
        let (mut largest, mut error, mut along, mut squares) = (0.0_f64, 0.0, 0.0, 0.0);
        for (z, products, own) in normal.terms(&at.point) {
            let size = own.sqrt() + izip!(&z, &lengths).map(|(z, x)| z.abs() * x).sum::<f64>();
            (largest, error) = (largest.max(size), error + normal.accuracy * size * size);
            (along, squares) = (along + (own - vector::dot(&z, products)), squares + own);
        }
        let mut pull = Pull::new(self, &at.point, at.gradient[..].into(), &lengths);
        (pull.error, pull.norm) =
            (normal.accuracy * largest, (2.0 * at.loss - error).max(0.0).sqrt());
        self.audit(at, &pull, pull.stationarity(), |share| {
            let (value, gap) = (at.loss, (1.0 - share).powi(2) * (at.loss + error));
            let gain =
                (0.5 * squares - share * along + share * share * value - 2.0 * error).max(0.0);
            Terms { value, up: error, down: error, bound: gap, gap, gain, ..Terms::default() }
        })
    }

    /// Adds up the terms, at the best share of the dual point that is feasible.
    fn audit(
        &self,
        at: &Evaluation,
        pull: &Pull<'_>,
        mut kkt: Kkt,
        of_rows: impl Fn(f64) -> Terms,
    ) -> Certified {
        let Self { problem, design, penalties, unit, .. } = self;
        let (share, columns, rows) = pull.best_share(at.loss, of_rows);
        let (all, penalty) = (rows.plus(columns), penalties.value(&at.point));
        // Bounds that exclude 0 may leave nothing to gain, so what they force counts too.
        let (mut outside, mut gain) = (0.0_f64, all.gain);
        for (e, &w) in at.point.iter().enumerate().take_while(|_| penalties.is_bounded) {
            outside = outside.max((w - penalties.of(e).clamp(w)).abs());
            gain += (pull.gradient[e] * penalties.of(e).clamp(0.0)).abs();
        }
        let outputs = 0.5 * f64::EPSILON * (problem.outputs - 1) as f64;
        let value = all.value + penalty;
        let rounding = ROUNDING + outputs + 16.0 * design.feature_error;
        // A hard margin's objective is that of the plane scaled up until it is feasible.
        let is_feasible = rows.shortfall < 1.0 && outside == 0.0;
        let upper = if is_feasible { value / (1.0 - rows.shortfall).powi(2) } else { value };
        let primal = upper * (1.0 + rounding) + all.up;
        let dual = value * (1.0 - rounding) - all.bound - rounding * all.bound.abs() - all.down;
        // Beside a penalty no optimum is 0. Without one the targets' rounding may be all that is left.
        let scale = match problem.kinks() {
            Some(_) if penalty > 0.0 => 0.0,
            Some(loss) if loss.softness == 0.0 || loss.classifies => {
                problem.weighted_sums([&problem.y], |[y]| [y.abs()])[0]
            }
            _ => problem.baseline().scale,
        };
        let is_hard = problem.kinked.is_some_and(|loss| loss.is_hard());
        let [gain, most] =
            if is_hard { [f64::INFINITY; 2] } else { [gain, problem.baseline().loss] };
        (kkt.stationarity, kkt.primal_feasibility) =
            (unit * kkt.stationarity, rows.shortfall.max(outside));
        kkt.dual_feasibility = unit * kkt.dual_feasibility.max(columns.shortfall);
        kkt.complementarity = unit * kkt.complementarity.max(all.largest);
        let charge = (primal - upper + value - dual - all.gap).max(0.0);
        let [primal, dual, charge, scale, gap, doubt, floor, gain] =
            [primal, dual, charge, scale, all.gap, all.doubt, all.floor, gain]
                .map(|term| unit * term);
        let dual = is_feasible.then_some(dual);
        let audit = Audit { primal, dual, charge, scale, gap, doubt, floor, gain, kkt };
        // No loss and no penalty is below 0.
        let floored = Audit { dual: Some(0.0), gain: gain.min(unit * most), ..audit };
        let certificate = if let Some(..0.0) = dual { floored } else { audit }.certificate();
        let dual = DualPoint { share, ..DualPoint::default() };
        Certified { point: at.point.clone(), audit, certificate, dual }
    }
}
