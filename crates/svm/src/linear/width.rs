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

use super::{Plane, PlaneLoss, PlaneProblem};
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

/// A plane of some width, with multipliers.
#[derive(Clone)]
struct Trial {
    width: f64,
    plane: Plane,
    /// The objective.
    value: f64,
    /// Its slope in the width.
    slope: f64,
}

/// The nearest trials on each side of the best width.
#[derive(Default)]
struct Ends {
    narrow: Option<Trial>,
    wide: Option<Trial>,
}

impl PlaneProblem<'_> {
    /// Fits a plane and its width, for a problem that has a `budget`.
    pub(super) fn choose_width(
        &self,
        budget: f64,
        start: Option<Solution>,
        control: &Control,
    ) -> Result<Fit<(Plane, f64)>, Error> {
        /// The vectors with a value for each column that the search holds at once.
        const VECTORS: usize = 8;
        let empty = self.x.ncols().saturating_sub(self.x.values().len());
        control
            .monitor()
            .reserve("a coefficient for every column", VECTORS.saturating_mul(empty))?;
        let fit = self.search_width(budget, start, control)?;
        if self.is_tube() || fit.status != Status::PrecisionLimit {
            return Ok(fit);
        }
        // Columns of very unequal sizes can hide that there is no margin at all. That does not
        // depend on their units, so it shows once they are equal.
        let sizes = self.sizes();
        let x = self.x.map(|j, value| if sizes[j] == 0.0 { value } else { value / sizes[j] })?;
        let alike = PlaneProblem { x: &x, ..*self }.search_width(budget, None, control)?;
        let (plane, width) = &alike.model;
        let certificate = self.certify_with_width(plane, Some(*width))?;
        Ok(if *width == 0.0 && certificate.reaches(control.gap) {
            Fit { certificate, ..alike }
        } else {
            fit
        })
    }

    fn search_width(
        &self,
        budget: f64,
        mut start: Option<Solution>,
        control: &Control,
    ) -> Result<Fit<(Plane, f64)>, Error> {
        let (first, even) = self.first_width(budget);
        if !self.is_tube()
            && let Some((flat, audit)) = self.without_margin(&even, budget, control.gap)?
        {
            let (model, certificate) = ((flat.plane, 0.0), audit.certificate());
            return Ok(Fit { model, certificate, status: Status::Optimal, iterations: 0 });
        }
        let (mut width, mut stride, mut span) = (first, 2.0_f64, f64::INFINITY);
        let (mut ends, mut best) = (Ends::default(), None::<(Trial, Certificate)>);
        let (mut gap, mut progress) = (TRIAL_GAP * control.gap, Progress::SET_UP);
        let (mut iterations, mut failures, mut loosest) = (0, 0, gap);
        loop {
            let inner = control.nested(progress).gap(gap.max(LEAST_GAP));
            let fit = self.at_width(width, |problem| problem.solve(start.as_ref(), &inner))?;
            iterations += 1;
            failures += usize::from(!fit.certificate.reaches(control.gap.sqrt()));
            start = Some(fit.model.solution_for(self.x.view())?);
            ends.insert(self.trial(width, fit, budget));

            let (found, audit) = self.conclude(&ends, budget, &even, control.gap)?;
            let (certificate, allowed) = (audit.certificate(), audit.allowed(control.gap));
            let settled = ends.agree() || (found.width == 0.0 && ends.narrow.is_none());
            let done = settled && certificate.reaches(control.gap);
            let (trial, certificate) = match best {
                Some(best) if !done && best.1.reached() < certificate.reached() => best,
                _ => (found, certificate),
            };
            progress = Progress::new(iterations, &certificate);
            // A margin's objective is what is left of two terms of the size Bt.
            gap = gap.min(allowed / (8.0 * budget * width)).max(LEAST_GAP);
            let closed = settled && ends.loss() <= TRIAL_GAP * allowed;
            // Trials that were solved far less closely than is now needed may have misled the search.
            let misled = closed && gap < TRIAL_GAP.sqrt() * loosest && width > 0.0;
            let stuck = (closed && !misled)
                || failures == MOST_FAILURES
                || (0.0 < width && width < NARROWEST * first);
            if let Some(short) =
                control.interrupt(progress).or((done || stuck).then_some(Status::PrecisionLimit))
            {
                let status = if certificate.reaches(control.gap) { Status::Optimal } else { short };
                return Ok(Fit {
                    model: (trial.plane, trial.width),
                    certificate,
                    status,
                    iterations,
                });
            }
            best = Some((trial, certificate));

            if misled {
                (ends, stride, span, loosest) = (Ends::default(), 1.0 + CLOSE, f64::INFINITY, gap);
                continue;
            }
            width = match (&ends.narrow, &ends.wide) {
                (Some(narrow), Some(wide)) => between(narrow, wide, &mut span),
                (Some(_), None) => width * stride,
                _ if self.is_tube() && stride == LONGEST_STRIDE => 0.0,
                _ => width / stride,
            };
            stride = (stride * stride).min(LONGEST_STRIDE);
        }
    }

    fn trial(&self, width: f64, fit: Fit<Plane>, budget: f64) -> Trial {
        let sign = if self.is_tube() { 1.0 } else { -1.0 };
        let spare =
            budget - compensated::sum(fit.model.multipliers().iter().map(|beta| beta.abs()));
        let slope = if spare.abs() <= WITHIN_BUDGET / 2.0 * budget { 0.0 } else { sign * spare };
        Trial {
            width,
            plane: fit.model,
            value: fit.certificate.primal + sign * budget * width,
            slope,
        }
    }

    /// The best answer that the trials give, and its audit.
    fn conclude(
        &self,
        ends: &Ends,
        budget: f64,
        even: &[f64],
        target: f64,
    ) -> Result<(Trial, Audit), Error> {
        let found = self.mix(ends, budget, even)?;
        if !self.is_tube()
            && ends.narrow.is_none()
            && let Some(flat) = self.without_margin(found.plane.multipliers(), budget, target)?
        {
            return Ok(flat);
        }
        let audit = self.audit(&found.plane, found.width, budget, Some(target))?;
        Ok((found, audit))
    }

    /// The plane w = 0 with no margin, if β proves it optimal by spending the budget with Σβᵢxᵢ = 0.
    fn without_margin(
        &self,
        beta: &[f64],
        budget: f64,
        target: f64,
    ) -> Result<Option<(Trial, Audit)>, Error> {
        let plane = Plane::new(vec![0.0; self.x.ncols()], 0.0, beta.to_vec())?;
        let flat = Trial { width: 0.0, plane, value: 0.0, slope: 0.0 };
        let audit = self.audit(&flat.plane, 0.0, budget, Some(target))?;
        Ok(audit.certificate().reaches(target).then_some((flat, audit)))
    }

    /// Calls `work` on the problem of this width.
    fn at_width<T>(&self, width: f64, work: impl FnOnce(PlaneProblem<'_>) -> T) -> T {
        if self.is_tube() {
            return work(PlaneProblem { loss: PlaneLoss::Tube(width), ..*self });
        }
        let y = Vec::from_iter(self.y.iter().map(|&sign| width.copysign(sign)));
        work(PlaneProblem { y: &y, ..*self })
    }

    fn is_tube(&self) -> bool {
        matches!(self.loss, PlaneLoss::Tube(_))
    }

    /// A width to start from and, for a margin, the multipliers that spend the budget evenly.
    fn first_width(&self, budget: f64) -> (f64, Vec<f64>) {
        let total = compensated::sum(self.costs.iter().copied());
        if self.is_tube() {
            // The tube that a constant would choose, or else the narrowest that misses no row.
            let mut rows = Vec::from_iter(self.y.iter().copied().zip(self.costs.iter().copied()));
            let mut range = |outside: f64| {
                weighted_quantile(&mut rows, total - outside)
                    - weighted_quantile(&mut rows, outside)
            };
            let width = Some(range(budget / 2.0)).filter(|&width| width > 0.0);
            return (width.unwrap_or_else(|| range(0.0)) / 2.0, Vec::new());
        }
        let rows = || self.y.iter().zip(self.costs);
        let side =
            |sign: f64| compensated::sum(rows().filter(|row| *row.0 == sign).map(|row| *row.1));
        let (each, sides) =
            (budget / if self.intercept { 2.0 } else { 1.0 }, [side(-1.0), side(1.0)]);
        let share = |y: f64| (each / sides[usize::from(y > 0.0)]).min(1.0);
        let even = Vec::from_iter(rows().map(|(&y, cost)| y * cost * share(y)));
        // At the optimum Bρ is at least ‖w‖².
        let w = self.x.view().transpose().mul_vec(&even);
        let width = vector::dot(&w, &w) / budget;
        (if width.is_normal() { width } else { 1.0 }, even)
    }

    /// The best plane that the trials give, with multipliers that keep to the budget.
    fn mix(&self, ends: &Ends, budget: f64, even: &[f64]) -> Result<Trial, Error> {
        let (only, beta) = match (&ends.narrow, &ends.wide) {
            (_, Some(wide)) if wide.slope == 0.0 => return Ok(wide.clone()),
            (Some(narrow), Some(wide)) => return narrow.mixed_with(wide),
            (None, Some(wide)) if self.is_tube() => return Ok(wide.clone()),
            (Some(narrow), None) if !self.is_tube() => (narrow, even.to_vec()),
            (Some(only), None) | (None, Some(only)) => {
                let share = budget / (budget + only.slope.abs());
                (only, only.plane.multipliers().iter().map(|beta| share * beta).collect())
            }
            (None, None) => unreachable!("a trial comes first"),
        };
        let plane = Plane::new(only.plane.coefficients().to_vec(), only.plane.intercept(), beta)?;
        Ok(Trial { plane, ..*only })
    }

    /// The audit at a fixed width, with the terms of the choice of that width.
    pub(super) fn audit(
        &self,
        plane: &Plane,
        width: f64,
        budget: f64,
        target: Option<f64>,
    ) -> Result<Audit, Error> {
        let (solution, sign) =
            (plane.solution_for(self.x.view())?, if self.is_tube() { 1.0 } else { -1.0 });
        let fixed = |problem: PlaneProblem<'_>| {
            problem
                .with_core(Some(plane), |core| core.audit(Tradeoff::cost(1.0), &solution, target))
        };
        let (mut audit, beta) = self.at_width(width, fixed)?;
        let mass = compensated::sum(beta.iter().map(|beta| beta.abs()));
        let (spare, rounding) = (sign * (budget - mass), 2.0 * WITHIN_BUDGET * budget * width);
        audit.primal += sign * budget * width + rounding;
        audit.dual = audit
            .dual
            .filter(|_| spare >= -WITHIN_BUDGET * budget)
            .map(|dual| dual + sign * mass * width - rounding);
        (audit.charge, audit.floor) = (audit.charge + 2.0 * rounding, audit.floor + rounding);
        audit.gap += spare.abs() * width;
        audit.kkt.dual_feasibility = audit.kkt.dual_feasibility.max(-spare);
        if !self.is_tube() && width == 0.0 {
            // The optimum is zero if Σβᵢxᵢ can be, next to its terms.
            audit.scale = self.sizes().iter().map(|size| (budget * size).powi(2)).sum();
        }
        if !self.intercept {
            // As for the kernel form of one class.
            let share = budget / self.costs.iter().sum::<f64>();
            let rows = beta.iter().zip(self.costs).zip(plane.decision(self.x.view())?);
            audit.gain = rows.map(|((beta, cost), f)| (beta - share * cost) * (width - f)).sum();
        }
        Ok(audit)
    }

    /// The largest magnitude in each column. With an intercept it is measured from the first row.
    fn sizes(&self) -> Vec<f64> {
        let (mut sizes, mut origin) = (vec![0.0_f64; self.x.ncols()], vec![0.0; self.x.ncols()]);
        self.x.row(0).add_to(f64::from(self.intercept && !self.x.is_sparse()), &mut origin);
        self.x.view().for_each(|_, j, x| sizes[j] = sizes[j].max((x - origin[j]).abs()));
        sizes
    }
}

impl Trial {
    /// The mixture with a wider trial whose slope is 0. Where the two agree, it has the same bits.
    fn mixed_with(&self, wide: &Self) -> Result<Self, Error> {
        let (near, far) = if -self.slope < wide.slope { (self, wide) } else { (wide, self) };
        let share = near.slope / (near.slope - far.slope);
        let one = |a: f64, b: f64| a + share * (b - a);
        let each = |part: fn(&Plane) -> &[f64]| {
            part(&near.plane).iter().zip(part(&far.plane)).map(|(&a, &b)| one(a, b)).collect()
        };
        let intercept = one(near.plane.intercept(), far.plane.intercept());
        let plane = Plane::new(each(Plane::coefficients), intercept, each(Plane::multipliers))?;
        Ok(Self { width: one(near.width, far.width), plane, slope: 0.0, ..*near })
    }
}

impl Ends {
    fn insert(&mut self, trial: Trial) {
        let end = if trial.slope < 0.0 { &mut self.narrow } else { &mut self.wide };
        *end = Some(trial);
    }

    /// Whether a mixture has the support vectors of a solution, and no dust of others.
    fn agree(&self) -> bool {
        let (narrow, wide) = match (&self.narrow, &self.wide) {
            (_, Some(wide)) if wide.slope == 0.0 => return true,
            (Some(narrow), Some(wide)) => (narrow, wide),
            _ => return false,
        };
        let mut pairs = narrow.plane.multipliers().iter().zip(wide.plane.multipliers());
        wide.width - narrow.width <= CLOSE * wide.width
            || pairs.all(|(&a, &b)| (a == 0.0) == (b == 0.0))
    }

    /// The most that a mixture can lose to the best width.
    fn loss(&self) -> f64 {
        let Self { narrow: Some(narrow), wide: Some(wide) } = self else {
            return if self.wide.as_ref().is_some_and(|wide| wide.width == 0.0) {
                0.0
            } else {
                f64::INFINITY
            };
        };
        let span = wide.width - narrow.width;
        if span <= 4.0 * f64::EPSILON * wide.width {
            0.0
        } else {
            span * wide.slope.min(-narrow.slope)
        }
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
    let (chord, tangents) =
        (-narrow.slope / turn, (wide.slope - (wide.value - narrow.value) / span) / turn);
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
