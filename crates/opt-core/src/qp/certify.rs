//! The certificate of a point and its multipliers.
//!
//! The Lagrangian L(x) = f(x) + yᵀ(Ax − b) lies above its tangent at x, whose slope is
//! g = Px + q + Aᵀy, so the least value of that tangent over the box is a dual bound.
//!
//! Sizes are measured from the origin, the point of the box that is nearest to zero, so that
//! neither a constant nor a fixed variable makes an error look small.

use super::auxiliary::{self, Feasibility};
use super::candidate::Candidate;
use super::terms::{Terms, ratio, terms};
use super::units::Units;
use super::{Qp, QpError, QpSolution, check_finite, check_length};
use crate::{Certificate, Control, Kkt};

/// Terms that may be mere rounding count for this share of their size. At [`Qp::FEASIBILITY`]
/// that forgives 1e-14 of them.
const ROUNDING_SHARE: f64 = 1e-5;
/// Terms that cancel in a slope count for at most this many times the objective's gradient. Along
/// a null space of Aᵀ or P they can grow at will, and would then hide any slope.
const MOST_CANCELLED: f64 = 1e3;
/// An entry of b below this share of the problem's data may be noise that stands for zero.
pub(super) const NOISE: f64 = 1e-12;
/// Tolerances follow a point out to this many times the size of the problem's data. Along a level
/// ray a point can be as large as it likes, and would then be forgiven any gap or residual.
const FARTHEST: f64 = 1e3;
/// A point in floating point misses its conditions by about this share of their terms.
const RESOLUTION: f64 = 4.0 * f64::EPSILON;

/// Where the objective is known to be convex.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Convex {
    /// Throughout the box.
    Everywhere,
    /// Where Ax = b.
    WhereFeasible,
    /// Nowhere, so there is no dual bound.
    Unproven,
}

/// Certifies the points of one problem.
pub(super) struct Certifier<'a> {
    pub qp: &'a Qp,
    pub units: &'a Units,
    convex: Convex,
    origin: Vec<f64>,
    /// The objective's gradient at the origin, and zero for fixed variables.
    first_slopes: Vec<f64>,
    /// Whether the origin meets each equality but for noise.
    homogeneous: Vec<bool>,
    /// For each equality, the size of the largest miss at the origin.
    misses: Vec<f64>,
    /// How far the equalities and the box push x from zero, in the problem's units.
    push: f64,
    /// Whether f(x) − r is a semidefinite form, and so at least zero.
    square: bool,
}

/// A point, and what every part of its certificate reads.
struct Point<'a> {
    x: &'a [f64],
    y: &'a [f64],
    px: Vec<Terms>,
    /// x less the origin.
    moved: Vec<f64>,
    /// The size of that move, as each variable sees it.
    reach: Vec<f64>,
}

/// The two parts of the gap, and what is learnt in adding them up.
#[derive(Default)]
struct Gap {
    /// L(x) − f(x), with the bounds' multipliers in L: what x gains by being infeasible.
    violation: Terms,
    /// L(x) less the least value of its tangent over the box.
    descent: Terms,
    /// The sizes of the slopes' terms, times the moves for which the slopes count.
    work: f64,
    kkt: Kkt,
    /// The part of each slope that a bound answers for.
    held: Vec<f64>,
}

impl Qp {
    /// Certifies a point x and equality multipliers y, whoever found them.
    ///
    /// There is a dual bound if the objective is convex and `stationarity` is at most
    /// [`Qp::FEASIBILITY`], and a gap if `primal_feasibility` is too. So the certificate
    /// [`reaches`](Certificate::reaches) a gap just when the solver would call the point optimal.
    /// Convexity costs a factorisation, within the default [`Control::memory`], unless it is
    /// [assumed](Self::assume_convex). If x is so large that its rounding could hide a
    /// contradiction among the constraints, a linear program looks for one.
    pub fn certify(&self, x: &[f64], y: &[f64]) -> Result<Certificate, QpError> {
        let units = self.prepare()?;
        check_length("values in x", self.variables(), x.len())?;
        check_length("multipliers", self.b.len(), y.len())?;
        check_finite("x", x)?;
        check_finite("the multipliers", y)?;
        let monitor = Control::default().monitor();
        let convex = self.open(&units)?.convexity(&monitor)?.unwrap_or(Convex::Unproven);
        let certifier = Certifier::new(self, &units, convex);
        let certificate = certifier.assess(x.to_vec(), y.to_vec()).certificate;
        let miss = certifier.miss(x);
        if certificate.kkt.primal_feasibility <= Self::FEASIBILITY
            && miss > Self::FEASIBILITY
            && let Feasibility::Refuted(_) =
                auxiliary::feasibility(&certifier, &units, &Control::default())?
        {
            let kkt = Kkt { primal_feasibility: miss, ..certificate.kkt };
            let mut refused = Certificate::without_dual(self.objective(x)?, kkt);
            refused.dual = certificate.dual;
            return Ok(refused);
        }
        Ok(certificate)
    }

    /// f(x), given Px.
    pub(super) fn value(&self, x: &[f64], px: &[Terms]) -> Terms {
        let mut value = Terms::default();
        value.add(1.0, self.r);
        for j in 0..x.len() {
            value.add(x[j], self.q[j]);
            value.add_sum(x[j] / 2.0, &px[j]);
        }
        value
    }

    /// Ax − b.
    pub(super) fn residuals(&self, x: &[f64]) -> Vec<Terms> {
        let mut residuals = terms(self.a.view(), x);
        residuals.iter_mut().zip(&self.b).for_each(|(residual, &b)| residual.add(-1.0, b));
        residuals
    }
}

impl<'a> Certifier<'a> {
    pub fn new(qp: &'a Qp, units: &'a Units, convex: Convex) -> Self {
        let (n, origin) = (qp.variables(), qp.origin());
        let curved = qp.p.mul(&origin);
        let first_slopes =
            (0..n).map(|j| if qp.is_fixed(j) { 0.0 } else { curved[j] + qp.q[j] }).collect();
        let vanishes = |j: usize| if qp.is_fixed(j) { origin[j] == 0.0 } else { qp.q[j] == 0.0 };
        let square = convex == Convex::Everywhere && (0..n).all(vanishes);

        let misses = qp.residuals(&origin);
        let typical = units.residual_sizes(&Vec::from_iter(misses.iter().map(Terms::value)));
        let room = |j: usize| {
            let rooms = [origin[j] - qp.lower[j], qp.upper[j] - origin[j]].into_iter();
            rooms.filter(|room| room.is_finite()).fold(0.0, f64::max)
        };
        let rooms = units.primal_sizes(&Vec::from_iter((0..n).map(room)));
        let is_met = |i: usize| {
            let size = misses[i].size + typical[i] + largest_term(qp, i, &rooms);
            misses[i].value().abs() <= NOISE * size
        };
        let homogeneous = (0..misses.len()).map(is_met).collect();
        let pushes = misses.iter().zip(&units.rows).map(|(miss, unit)| miss.value().abs() * unit);
        let push = pushes.fold(units.primal(&origin), f64::max);
        Self { qp, units, convex, origin, first_slopes, homogeneous, misses: typical, push, square }
    }

    /// The largest residual of x as a share of the origin's, which no size of x makes smaller. If
    /// it is not small, x does not show that the constraints can be met.
    pub fn miss(&self, x: &[f64]) -> f64 {
        let (first, last) = (self.qp.residuals(&self.origin), self.qp.residuals(x));
        let share = |i: usize| {
            let own = first[i].value().abs();
            ratio(last[i].value(), if own > NOISE * self.misses[i] { own } else { self.misses[i] })
        };
        (0..last.len()).filter(|&i| self.misses[i] > 0.0).map(share).fold(0.0, f64::max)
    }

    /// The problem without the bounds that lie far beyond its other data, if there are any. They
    /// often stand for no bound, and draw the iterates out to where rounding hides that data.
    pub fn without_far_bounds(&self) -> Option<Qp> {
        let far = FARTHEST * if self.push > 0.0 { self.push } else { 1.0 };
        let near = |bounds: &[f64], none: f64| {
            let is_far =
                |j: usize| (bounds[j] - self.origin[j]).abs() > far * self.units.columns[j];
            Vec::from_iter((0..bounds.len()).map(|j| if is_far(j) { none } else { bounds[j] }))
        };
        let qp = self.qp;
        let (lower, upper) = (near(&qp.lower, f64::NEG_INFINITY), near(&qp.upper, f64::INFINITY));
        (lower != qp.lower || upper != qp.upper).then(|| Qp { lower, upper, ..qp.clone() })
    }

    /// The origin, with these multipliers.
    pub fn assess_origin(&self, y: Vec<f64>) -> Candidate {
        self.assess(self.origin.clone(), y)
    }

    /// A point that was found for another problem, or certified in other units.
    pub fn reassess(&self, solution: QpSolution) -> Candidate {
        self.assess(solution.x, solution.equality_multipliers)
    }

    pub fn assess(&self, x: Vec<f64>, mut y: Vec<f64>) -> Candidate {
        let (qp, px) = (self.qp, self.qp.p.terms(&x));
        if (0..x.len()).all(|j| px[j].value() + qp.q[j] == 0.0 || qp.is_fixed(j)) {
            // x minimises the objective outright, which no other y proves exactly.
            y.fill(0.0);
        }
        let moved: Vec<f64> = x.iter().zip(&self.origin).map(|(x, origin)| x - origin).collect();
        let point = Point { x: &x, y: &y, px, reach: self.units.primal_sizes(&moved), moved };
        let mut gap = Gap::default();
        self.add_equalities(&point, &mut gap);
        self.add_slopes(&point, &mut gap);
        let objective = qp.value(&x, &point.px);
        let (mut certificate, size) = self.bracket(&point, objective, &gap);
        let reached = certificate.reached();

        let feasible = gap.kkt.primal_feasibility <= Qp::FEASIBILITY;
        let convex =
            self.convex == Convex::Everywhere || (self.convex == Convex::WhereFeasible && feasible);
        let bounded = convex && gap.kkt.stationarity <= Qp::FEASIBILITY;
        if !(bounded && feasible) {
            // A dual bound needs no feasible x, but a gap does.
            let dual = certificate.dual.filter(|_| bounded);
            certificate = Certificate::without_dual(objective.above(), gap.kkt);
            certificate.dual = dual;
        }
        let solution = QpSolution {
            x,
            equality_multipliers: y,
            lower_multipliers: gap.held.iter().map(|slope| slope.max(0.0)).collect(),
            upper_multipliers: gap.held.iter().map(|slope| (-slope).max(0.0)).collect(),
        };
        Candidate { solution, certificate, reached, size }
    }

    fn add_equalities(&self, point: &Point<'_>, gap: &mut Gap) {
        for (i, residual) in self.qp.residuals(point.x).iter().enumerate() {
            gap.violation.add_sum(point.y[i], residual);
            // All the terms of a homogeneous row may be noise that stands for zero.
            let noise = match self.homogeneous[i] {
                true => self.misses[i] + largest_term(self.qp, i, &point.reach),
                false => 0.0,
            };
            // Terms far beyond the data excuse only their rounding. Where the origin is feasible,
            // the equalities have no size of their own.
            let data = if self.misses[i] > 0.0 { self.misses[i] } else { f64::INFINITY };
            let size = residual.size.min(FARTHEST * data + ROUNDING_SHARE * residual.size);
            let relative = ratio(residual.value(), size + ROUNDING_SHARE * noise);
            gap.kkt.primal_feasibility = gap.kkt.primal_feasibility.max(relative);
        }
    }

    fn add_slopes(&self, point: &Point<'_>, gap: &mut Gap) {
        let (qp, Point { x, px, moved, reach, .. }) = (self.qp, point);
        let pull = terms(qp.a.view().transpose(), point.y);
        let own = |j: usize| px[j].value().abs() + qp.q[j].abs();
        let size = |j: usize| match (qp.is_fixed(j), self.square) {
            (true, _) => 0.0,
            // At the bottom of a square the whole gradient is rounding.
            (_, true) => {
                let curved = qp.p.curvature(j) * self.within_data(j, reach[j]);
                own(j) + ROUNDING_SHARE * px[j].size.max(curved)
            }
            _ => own(j) + self.first_slopes[j].abs(),
        };
        let typical = self.units.dual_sizes(&Vec::from_iter((0..x.len()).map(size)));
        for (j, inside) in qp.clamp(x).into_iter().enumerate() {
            let mut sum = px[j];
            sum.add(1.0, qp.q[j]);
            sum.add_sum(1.0, &pull[j]);
            let (slope, outside) = (sum.value(), (x[j] - inside).abs());
            let relative = ratio(outside, x[j].abs().max(inside.abs()));
            gap.kkt.primal_feasibility = gap.kkt.primal_feasibility.max(relative);
            gap.violation.add(slope.abs(), outside);
            gap.descent.add(2.0 * slope.abs(), outside);

            let [pulls, curves] = [pull[j].size, ROUNDING_SHARE * px[j].size]
                .map(|size| size.min(MOST_CANCELLED * typical[j]));
            // The terms of a slope that starts from zero may all be noise, like a homogeneous row's.
            // It may start from noise too, if the point has a size by which to charge for that.
            let level = if reach[j] > 0.0 { RESOLUTION * typical[j] } else { 0.0 };
            let starts_level = self.first_slopes[j].abs() <= level;
            let noise = curves + if starts_level { ROUNDING_SHARE * typical[j] } else { 0.0 };
            let is_noise = slope.abs() <= Qp::FEASIBILITY * (noise + ROUNDING_SHARE * pulls);
            let size = px[j].size + qp.q[j].abs() + pulls;
            let mut distance = (inside - qp.downhill(j, slope)).abs();
            if distance.is_infinite() || (is_noise && distance > reach[j]) {
                // No bound answers for this slope. It is charged for a move of the point's own size.
                distance = reach[j];
                gap.kkt.stationarity =
                    gap.kkt.stationarity.max(ratio(slope, own(j) + pulls + noise));
                gap.held.push(0.0);
                gap.work += size * reach[j];
            } else {
                gap.kkt.complementarity = gap.kkt.complementarity.max(slope.abs() * distance);
                gap.held.push(slope);
                gap.work += size * moved[j].abs();
            }
            gap.descent.add((1.0 + RESOLUTION) * (slope.abs() + sum.error()), distance);
        }
    }

    /// A size of variable j, cut down to what the constraints can account for.
    fn within_data(&self, j: usize, size: f64) -> f64 {
        size.min(FARTHEST * self.push * self.units.columns[j])
    }

    /// The certificate that holds if the residuals are small, and the size of the objective.
    fn bracket(&self, point: &Point<'_>, objective: Terms, gap: &Gap) -> (Certificate, f64) {
        let (qp, Point { x, px, moved, reach, .. }) = (self.qp, point);
        let sum = |term: &dyn Fn(usize) -> f64| (0..x.len()).map(term).sum::<f64>();
        // To first order, x lies below the optimum by its violation. Twice that leaves room for
        // the second order.
        let charge = 2.0 * gap.violation.value().max(0.0);
        let (mut upper, mut lower) = (objective, objective);
        upper.add(1.0, charge);
        lower.add_sum(1.0, &gap.violation);
        lower.add_sum(-1.0, &gap.descent);
        let (primal, mut dual) = (upper.above(), lower.below());
        let mut open = gap.violation.value().abs() + gap.descent.value();

        // A steep slope on a variable that stays put, such as a penalty, counts only as noise.
        let steepest = self.units.dual_sizes(&self.first_slopes);
        let linear = sum(&|j| steepest[j] * moved[j].abs());
        let gradient = |j: usize| px[j].value() + qp.q[j];
        let curved = sum(&|j| moved[j] * (gradient(j) - self.first_slopes[j])).abs();
        let data = curved
            + sum(&|j| (gap.held[j] * moved[j]).abs())
            + self.units.dual(&self.first_slopes) * self.push;
        let mut scale = (gap.work + ROUNDING_SHARE * linear).min(FARTHEST * data);
        if self.square {
            // It gets to zero only to the square of the rounding in x.
            let size = |j: usize| self.within_data(j, reach[j]);
            let moving = (0..x.len()).filter(|&j| !qp.is_fixed(j));
            scale += Certificate::FLOOR
                * moving.map(|j| qp.p.curvature(j) * size(j) * size(j)).fold(0.0, f64::max);
            dual = dual.max(qp.r);
            open = open.min(sum(&|j| x[j] * px[j].value() / 2.0) + charge);
        }
        let rounding = RESOLUTION * (scale + gap.violation.size);
        let moving = scale;
        scale += qp.r.abs() + sum(&|j| (self.origin[j] * qp.q[j]).abs());
        // The trapezium rule is exact for a quadratic: these terms add up to f(x) − f(origin).
        let gain = sum(&|j| (moved[j] * self.first_slopes[j].midpoint(gradient(j))).abs());
        let certificate = Certificate::new(primal, dual, scale, gap.kkt);
        let size = primal.abs().min(gain).max(Certificate::FLOOR * linear.max(moving));
        (certificate.against_gain(open, gain, rounding), size)
    }
}

/// The largest term of equality i, if the variables that are not fixed have these `sizes`.
fn largest_term(qp: &Qp, i: usize, sizes: &[f64]) -> f64 {
    let open = qp.a.row(i).iter().filter(|&(j, _)| !qp.is_fixed(j));
    open.map(|(j, a)| a.abs() * sizes[j]).fold(0.0, f64::max)
}
