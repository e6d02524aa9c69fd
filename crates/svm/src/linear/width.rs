//! The ν-problems, which choose the width t of their tube or margin at a price B for each unit.
//!
//! With P(t) the optimum at a fixed width, a tube minimises P(t) + Bt and a margin P(t) − Bt. The
//! slope of P is ∓‖β‖₁, so the search is for the width whose multipliers spend the budget B. Once
//! that lies between two trials, the mixture of the two that spends it exactly is a feasible dual
//! point, and comes with the same mixture of their planes.

use dualfit_linear::{Solution, Tradeoff};
use dualfit_matrix::{compensated, vector};
use dualfit_opt_core::audit::Audit;
use dualfit_opt_core::{Certificate, Control, Fit, Progress, Status, weighted_quantile};
use itertools::{Itertools, chain, izip};

use super::{PlaneLoss, PlaneProblem};
use crate::Error;

/// The share by which multipliers may miss a budget, which is what adding them up can lose.
const WITHIN_BUDGET: f64 = 32.0 * f64::EPSILON;
/// Trials are solved to this share of the gap, so that their slopes can be believed,
const TRIAL_GAP: f64 = 1e-3;
/// and to no less than rounding allows.
const LEAST_GAP: f64 = 1e-14;
/// The search ends once rounding has kept this many trials far from their optimum.
const MOST_FAILURES: usize = 4;
/// Until there is a trial on each side, the factor between widths is squared up to this.
const LONGEST_STRIDE: f64 = 1024.0;
/// A margin this much narrower than the first is lost in rounding, in any units.
const NARROWEST: f64 = 1e-40;
/// Trials this close have all but the same support vectors.
const CLOSE: f64 = 1e-4;

/// A problem that chooses its width, and the price of a unit of that.
#[derive(Clone, Copy)]
pub(super) struct Widths<'a> {
    pub problem: PlaneProblem<'a>,
    pub budget: f64,
}

/// A plane of some width, with multipliers.
#[derive(Clone, Default)]
pub(super) struct Trial {
    pub width: f64,
    pub plane: Solution,
    /// The objective, and its slope in the width.
    value: f64,
    slope: f64,
}

/// The nearest trials on the narrow and on the wide side of the best width.
type Ends = [Option<Trial>; 2];

impl Widths<'_> {
    /// Fits a plane and its width.
    pub fn choose(self, start: Option<Solution>, control: &Control) -> Result<Fit<Trial>, Error> {
        /// The vectors with a value for each column that the search holds at once.
        const VECTORS: usize = 8;
        let x = self.problem.x;
        let values = VECTORS.saturating_mul(x.ncols().saturating_sub(x.values().len()));
        control.monitor().reserve("a coefficient for every column", values)?;
        let fit = self.search(start, control)?;
        if self.is_tube() || fit.status != Status::PrecisionLimit {
            return Ok(fit);
        }
        // Columns of very unequal sizes can hide that there is no margin at all. That does not
        // depend on their units, so it shows once they are equal.
        let sizes = self.sizes();
        let x = &x.map(|j, value| if sizes[j] == 0.0 { value } else { value / sizes[j] })?;
        let alike =
            Widths { problem: PlaneProblem { x, ..self.problem }, ..self }.search(None, control)?;
        let certificate = self.audit(&alike.model.plane, alike.model.width, None)?.certificate();
        let is_flat = alike.model.width == 0.0 && certificate.reaches(control.gap);
        Ok(if is_flat { Fit { certificate, ..alike } } else { fit })
    }

    fn search(self, mut start: Option<Solution>, control: &Control) -> Result<Fit<Trial>, Error> {
        let ((first, even), target) = (self.first_width(), control.gap);
        if let Some((model, audit)) = self.without_margin(&even, target)? {
            let certificate = audit.certificate();
            return Ok(Fit { model, certificate, status: Status::Optimal, iterations: 0 });
        }
        let (mut width, mut stride, mut span) = (first, 2.0_f64, f64::INFINITY);
        let (mut ends, mut best) = (Ends::default(), None::<(Trial, Certificate)>);
        let (mut gap, mut loosest) = (TRIAL_GAP * target, TRIAL_GAP * target);
        let (mut progress, mut failures) = (Progress::SET_UP, 0);
        loop {
            let inner = control.nested(progress).gap(gap.max(LEAST_GAP));
            let solve = |own: PlaneProblem<'_>| {
                Ok(own.core([])?.solve(Tradeoff::cost(1.0), start.as_ref(), &inner)?)
            };
            let Fit { model: plane, certificate, .. } = self.at(width, solve)?;
            failures += usize::from(!certificate.reaches(target.sqrt()));
            let (price, slope) = self.terms(width, &plane.multipliers);
            let slope = if slope.abs() <= WITHIN_BUDGET / 2.0 * self.budget { 0.0 } else { slope };
            start = Some(plane.clone());
            ends[usize::from(slope >= 0.0)] =
                Some(Trial { width, plane, value: certificate.primal + price, slope });

            let mixed = self.mix(&ends, &even);
            let flat =
                ends[0].is_none().then(|| self.without_margin(&mixed.plane.multipliers, target));
            let (found, audit) = match flat.transpose()?.flatten() {
                Some(flat) => flat,
                None => (mixed.clone(), self.audit(&mixed.plane, mixed.width, Some(target))?),
            };
            let (certificate, allowed) = (audit.certificate(), audit.allowed(target));
            let settled = agree(&ends) || (found.width == 0.0 && ends[0].is_none());
            let done = settled && certificate.reaches(target);
            let earlier = best.filter(|best| !done && best.1.reached() < certificate.reached());
            let (model, certificate) = earlier.unwrap_or((found, certificate));
            progress = Progress::new(progress.iteration + 1, &certificate);
            // A margin's objective is what is left of two terms of the size Bt.
            gap = gap.min(allowed / (8.0 * self.budget * width)).max(LEAST_GAP);
            let closed = settled && most_lost(&ends) <= TRIAL_GAP * allowed;
            // Trials that were solved far less closely than is now needed may have misled the search.
            let misled = closed && gap < TRIAL_GAP.sqrt() * loosest && width > 0.0;
            let is_lost = failures == MOST_FAILURES || (0.0 < width && width < NARROWEST * first);
            let stuck = (done || is_lost || (closed && !misled)).then_some(Status::PrecisionLimit);
            if let Some(short) = control.interrupt(progress).or(stuck) {
                let status = if certificate.reaches(target) { Status::Optimal } else { short };
                return Ok(Fit { model, certificate, status, iterations: progress.iteration });
            }
            best = Some((model, certificate));
            if misled {
                (ends, stride, span, loosest) = (Ends::default(), 1.0 + CLOSE, f64::INFINITY, gap);
                continue;
            }
            width = match &ends {
                [Some(narrow), Some(wide)] => between(narrow, wide, &mut span),
                [Some(_), None] => width * stride,
                _ if self.is_tube() && stride == LONGEST_STRIDE => 0.0,
                _ => width / stride,
            };
            stride = (stride * stride).min(LONGEST_STRIDE);
        }
    }

    fn is_tube(self) -> bool {
        matches!(self.problem.loss, PlaneLoss::Tube(_))
    }

    /// What a width adds to the objective, and the objective's slope in it at some multipliers.
    fn terms(self, width: f64, beta: &[f64]) -> (f64, f64) {
        let spare = self.budget - compensated::sum(beta.iter().map(|beta| beta.abs()));
        if self.is_tube() { (self.budget * width, spare) } else { (-self.budget * width, -spare) }
    }

    /// Calls `work` on the problem of this width.
    fn at<T>(
        self,
        width: f64,
        work: impl Fn(PlaneProblem<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        if self.is_tube() {
            return work(PlaneProblem { loss: PlaneLoss::Tube(width), ..self.problem });
        }
        let y = &self.problem.y.iter().map(|&sign| width.copysign(sign)).collect_vec();
        work(PlaneProblem { y, ..self.problem })
    }

    /// The plane w = 0 with no margin, if β proves it optimal by spending the budget with Σβᵢxᵢ = 0.
    fn without_margin(self, beta: &[f64], target: f64) -> Result<Option<(Trial, Audit)>, Error> {
        if self.is_tube() {
            return Ok(None);
        }
        let zeros = vec![0.0; self.problem.x.ncols()];
        let plane = Solution { multipliers: beta.to_vec(), ..Solution::of(&zeros, 0.0) };
        let audit = self.audit(&plane, 0.0, Some(target))?;
        Ok(audit
            .certificate()
            .reaches(target)
            .then(|| (Trial { plane, ..Trial::default() }, audit)))
    }

    /// A width to start from and, for a margin, the multipliers that spend the budget evenly.
    fn first_width(self) -> (f64, Vec<f64>) {
        let Self { problem: PlaneProblem { x, y, costs, intercept, .. }, budget } = self;
        let mut rows = izip!(y, costs).map(|(&y, &cost)| (y, cost)).collect_vec();
        if self.is_tube() {
            // The tube that a constant would choose, or else the narrowest that misses no row.
            let total = compensated::sum(costs.iter().copied());
            let mut range =
                |out| weighted_quantile(&mut rows, total - out) - weighted_quantile(&mut rows, out);
            let width = Some(range(budget / 2.0)).filter(|&width| width > 0.0);
            return (width.unwrap_or_else(|| range(0.0)) / 2.0, Vec::new());
        }
        let side = |y| compensated::sum(rows.iter().filter(|row| row.0 == y).map(|row| row.1));
        let shares = [-1.0, 1.0]
            .map(|y| y * (budget / if intercept { 2.0 } else { 1.0 } / side(y)).min(1.0));
        let even = rows.iter().map(|&(y, cost)| cost * shares[usize::from(y > 0.0)]).collect_vec();
        // At the optimum Bρ is at least ‖w‖².
        let width = vector::norm(&x.view().transpose().mul_vec(&even)).powi(2) / budget;
        (if width.is_normal() { width } else { 1.0 }, even)
    }

    /// The best plane that the trials give, with multipliers that keep to the budget. That of two is
    /// their mixture whose slope is 0, and where they agree it has the same bits.
    fn mix(self, ends: &Ends, even: &[f64]) -> Trial {
        let mut nearest =
            ends.iter().rev().flatten().sorted_by(|a, b| a.slope.abs().total_cmp(&b.slope.abs()));
        let mut mixed = nearest.next().expect("a trial comes first").clone();
        let Trial {
            width,
            plane: Solution { coefficients, intercepts, multipliers, .. },
            slope,
            ..
        } = &mut mixed;
        if let Some(far) = nearest.next() {
            let share = *slope / (*slope - far.slope);
            let own = chain!([width], coefficients, intercepts, multipliers);
            let other = chain!(
                [&far.width],
                &far.plane.coefficients,
                &far.plane.intercepts,
                &far.plane.multipliers
            );
            own.zip(other).for_each(|(own, other)| *own += share * (other - *own));
        } else if !self.is_tube() && *slope < 0.0 {
            *multipliers = even.to_vec();
        } else if !self.is_tube() || *slope < 0.0 {
            *multipliers = vector::scaled(self.budget / (self.budget + slope.abs()), multipliers);
        }
        mixed
    }

    /// The audit at a fixed width, with the terms of the choice of that width.
    pub fn audit(self, plane: &Solution, width: f64, target: Option<f64>) -> Result<Audit, Error> {
        let Self { problem: PlaneProblem { x, costs, intercept, .. }, budget } = self;
        let fixed = |own: PlaneProblem<'_>| {
            Ok(own.core(plane.used())?.audit(Tradeoff::cost(1.0), plane, target)?)
        };
        let (mut audit, beta) = self.at(width, fixed)?;
        let (price, slope) = self.terms(width, &beta);
        let rounding = 2.0 * WITHIN_BUDGET * budget * width;
        let dual = audit.dual.filter(|_| slope >= -WITHIN_BUDGET * budget);
        audit.dual = dual.map(|dual| dual + (price - slope * width) - rounding);
        (audit.primal, audit.gap) =
            (audit.primal + (price + rounding), audit.gap + slope.abs() * width);
        (audit.charge, audit.floor) = (audit.charge + 2.0 * rounding, audit.floor + rounding);
        audit.kkt.dual_feasibility = audit.kkt.dual_feasibility.max(-slope);
        if !self.is_tube() && width == 0.0 {
            // The optimum is zero if Σβᵢxᵢ can be, next to its terms.
            audit.scale = self.sizes().iter().map(|size| (budget * size).powi(2)).sum();
        }
        if !intercept {
            // As for the kernel form of one class.
            let share = budget / costs.iter().sum::<f64>();
            let f = x.view().mul_vec(&plane.coefficients);
            audit.gain =
                izip!(beta, costs, f).map(|(beta, c, f)| (beta - share * c) * (width - f)).sum();
        }
        Ok(audit)
    }

    /// The largest magnitude in each column. With an intercept it is measured from the first row.
    fn sizes(self) -> Vec<f64> {
        let PlaneProblem { x, intercept, .. } = self.problem;
        let (mut sizes, mut origin) = (vec![0.0_f64; x.ncols()], vec![0.0; x.ncols()]);
        x.row(0).add_to(f64::from(intercept && !x.is_sparse()), &mut origin);
        x.view().for_each(|_, j, x| sizes[j] = sizes[j].max((x - origin[j]).abs()));
        sizes
    }
}

/// Whether a mixture has the support vectors of a solution, and no dust of others.
fn agree(ends: &Ends) -> bool {
    let support = |trial: &Trial| vector::support(&trial.plane.multipliers);
    match ends {
        [_, Some(wide)] if wide.slope == 0.0 => true,
        [Some(a), Some(b)] => b.width - a.width <= CLOSE * b.width || support(a) == support(b),
        _ => false,
    }
}

/// The most that a mixture can lose to the best width.
fn most_lost(ends: &Ends) -> f64 {
    match ends {
        [Some(narrow), Some(wide)]
            if wide.width - narrow.width > 4.0 * f64::EPSILON * wide.width =>
        {
            (wide.width - narrow.width) * wide.slope.min(-narrow.slope)
        }
        [Some(_), Some(_)] | [_, Some(Trial { width: 0.0, .. })] => 0.0,
        _ => f64::INFINITY,
    }
}

/// The next width to try between two trials. `last` is the span before; if that has not been
/// halved, this is the middle.
///
/// The tangents of a parabola meet in the middle, and its slope is zero where the slope's chord is.
/// That point is drawn towards the middle, so that both ends close in (Oliveira and Takahashi's ITP
/// method). Where the tangents meet elsewhere there is a kink, most likely at that very place.
fn between(narrow: &Trial, wide: &Trial, last: &mut f64) -> f64 {
    const FAR_APART: f64 = 4.0;
    /// As shares of the span: how far the tangents of a near-parabola can meet from the middle,
    const NEAR_MIDDLE: f64 = 0.05;
    /// and how near to an end a trial is made.
    const NEAR_END: f64 = 1e-3;
    const DRAW: f64 = 0.2;
    let (span, middle) = (wide.width - narrow.width, narrow.width.midpoint(wide.width));
    let halved = span <= std::mem::replace(last, span) / 2.0;
    if wide.width > FAR_APART * narrow.width {
        return (narrow.width.sqrt() * wide.width.sqrt()).max(wide.width / LONGEST_STRIDE);
    }
    let turn = wide.slope - narrow.slope;
    let chord = -narrow.slope / turn;
    let tangents = (wide.slope - (wide.value - narrow.value) / span) / turn;
    // A constant in the objective can leave nothing of the difference of two values.
    let resolved = f64::EPSILON * wide.value.abs() < NEAR_END * turn * span;
    let share = if resolved && (tangents - 0.5).abs() > NEAR_MIDDLE {
        tangents.clamp(NEAR_END, 1.0 - NEAR_END)
    } else {
        let draw = DRAW * span / wide.width;
        chord + (0.5 - chord).clamp(-draw, draw)
    };
    if halved { narrow.width + share * span } else { middle }
}
