//! The certificate of a plane and some multipliers, with its rounding charged.

use dualfit_matrix::compensated::{self, Sum};
use dualfit_matrix::{Row, simd};
use dualfit_opt_core::Kkt;
use dualfit_opt_core::audit::{Audit, FEW_ROUNDINGS, at_worst};

use super::PlaneLoss;
use super::hulls::TOUCHING;
use super::rows::{Dual, Primal, Rows};

/// The share by which multipliers may miss a budget, which is what adding them up can lose.
pub(super) const WITHIN_BUDGET: f64 = 32.0 * f64::EPSILON;

impl Rows<'_> {
    /// Audits the points from their own products, or from more accurate ones if it may take those
    /// to reach `target`.
    pub fn audit(&self, primal: &Primal, dual: &Dual, target: f64) -> Audit {
        // k roundings in a row count as √k (Higham and Mary, 2019).
        let plain = self.audit_at(primal, dual, |k| (2.0 + k.sqrt()) * f64::EPSILON / 2.0);
        if plain.is_held_back(target) { self.precise_audit(primal, dual) } else { plain }
    }

    /// Audits the points from products in twice the precision.
    pub fn precise_audit(&self, primal: &Primal, dual: &Dual) -> Audit {
        let (mut xw, mut sums) = (Vec::new(), vec![Sum::default(); dual.w.len()]);
        simd::arch().dispatch(
            #[inline(always)]
            || {
                for (row, &beta) in self.x.rows().zip(&dual.beta) {
                    xw.push(precise_dot(row, &primal.w));
                    if beta != 0.0 {
                        row.iter().for_each(|(j, x)| sums[j].add_product(beta, x));
                    }
                }
            },
        );
        let primal = self.primal(primal.w.clone(), primal.intercept, &xw);
        let w = sums.into_iter().map(Sum::value).collect();
        let dual = Dual { w, beta: dual.beta.clone(), ..*dual };
        self.audit_at(&primal, &dual, |k| (k * f64::EPSILON).powi(2))
    }

    /// `accuracy` bounds the error of a sum of k products, as a share of their sizes.
    fn audit_at(&self, primal: &Primal, dual: &Dual, accuracy: impl Fn(f64) -> f64) -> Audit {
        let (n, beta) = (self.y.len(), &dual.beta);
        let (reach, mass) = (self.reach(&primal.w), compensated::sum(beta.iter().map(|b| b.abs())));
        let stored = self.x.values().len() as f64 / n as f64;
        let in_product = (accuracy(stored) + self.feature_error) * reach;

        // Each row's terms, at its residual and at the worst that the residual can be.
        let (mut losses, mut gains, mut terms) = (Sum::default(), Sum::default(), 0.0);
        let (mut gap, mut doubt, mut floor, mut gain) = (0.0, 0.0, 0.0, 0.0);
        let (mut shortfall, mut complementarity, mut farthest) = (0.0_f64, 0.0_f64, 0.0_f64);
        for (i, &residual) in primal.residuals.iter().enumerate() {
            let size = (self.y[i] - primal.b).abs() + residual.abs() + self.epsilon;
            let (error, target) = (in_product + f64::EPSILON * size, self.y[i] - self.baseline);
            let noise = 2.0 * self.noise(i, primal.b, primal.intercept, reach);
            gain += self.gap_at(i, target, beta[i]);
            shortfall = shortfall.max(self.y[i] * residual + error);
            farthest = farthest.max(target.abs() + self.epsilon);
            if beta[i] == 0.0 && self.is_clear(i, residual, error + noise) {
                continue;
            }
            let term = |residual| self.gap_at(i, residual, beta[i]);
            let here = term(residual);
            losses.add(at_worst(|residual| self.loss_at(i, residual), residual, error));
            gains.add(self.gain(i, target, beta[i]));
            terms += beta[i].abs() * (target.abs() + self.epsilon);
            gap += here;
            doubt += at_worst(term, residual, error) - here;
            floor += at_worst(term, residual, noise) - here;
            complementarity = complementarity.max(here);
        }

        // Each column's terms. What rounding leaves of Σβ is taken from rows that are not known.
        let unmet = if self.intercept { compensated::sum(beta.iter().copied()).abs() } else { 0.0 };
        let in_sum = (accuracy(n as f64) + self.feature_error) * mass + unmet;
        let (mut dual_penalty, mut stationarity) = (Sum::default(), 0.0_f64);
        // At w = 0 and β = 0 there are none, and the columns need not have been measured yet.
        let sizes =
            if mass == 0.0 && primal.w.iter().all(|&w| w == 0.0) { &[] } else { self.sizes() };
        for ((w, sum), size) in primal.w.iter().zip(&dual.w).zip(sizes) {
            let (apart, error) = ((w - sum).abs(), in_sum * size);
            let term = |apart: f64| 0.5 * (apart - TOUCHING * mass * size).max(0.0).powi(2);
            dual_penalty.add(0.5 * (sum.abs() + error).powi(2));
            gap += term(apart);
            doubt += term(apart + error) - term(apart);
            gain += 0.5 * sum * sum;
            stationarity = stationarity.max(apart);
        }

        let (penalty, hard) =
            (0.5 * compensated::dot(&primal.w, &primal.w), self.loss == PlaneLoss::HardMargin);
        let relative = FEW_ROUNDINGS + 16.0 * self.feature_error;
        let separates = !hard || shortfall < 1.0;
        let upper = if hard && separates { penalty / (1.0 - shortfall).powi(2) } else { penalty };
        let upper = (upper + losses.value()) * (1.0 + relative);
        let lower = gains.value() - dual_penalty.value() * (1.0 + relative);
        let lower = lower - FEW_ROUNDINGS * (terms + gains.value().abs()) - unmet * farthest;
        // The optimum can be zero only at w = 0, where the targets' rounding is all that is left.
        let targets = self.costs.iter().zip(&self.y).map(|(cost, y)| cost * y.abs());
        let audit = Audit {
            primal: upper,
            dual: separates.then_some(lower),
            charge: (upper - primal.value) + (dual.value - lower),
            scale: if penalty == 0.0 { targets.sum() } else { 0.0 },
            gap,
            doubt,
            floor,
            gain: if hard { f64::INFINITY } else { gain },
            kkt: Kkt {
                stationarity,
                primal_feasibility: if hard { shortfall } else { 0.0 },
                dual_feasibility: dual.violation,
                complementarity,
            },
        };
        self.budget.map_or(audit, |budget| self.with_free_width(audit, budget, primal, beta))
    }

    /// Turns the audit at this width into that of the [ν-problem](super::width) that chooses it.
    fn with_free_width(
        &self,
        at_width: Audit,
        budget: f64,
        primal: &Primal,
        beta: &[f64],
    ) -> Audit {
        let tube = matches!(self.loss, PlaneLoss::Tube(_));
        let (sign, width) = if tube { (1.0, self.epsilon) } else { (-1.0, self.y[0].abs()) };
        let mass = compensated::sum(beta.iter().map(|beta| beta.abs()));
        let (spare, rounding) = (sign * (budget - mass), 2.0 * WITHIN_BUDGET * budget * width);
        let feasible = spare >= -WITHIN_BUDGET * budget;
        let mut audit = Audit {
            primal: at_width.primal + sign * budget * width + rounding,
            dual: at_width
                .dual
                .filter(|_| feasible)
                .map(|dual| dual + sign * mass * width - rounding),
            charge: at_width.charge + 2.0 * rounding,
            gap: at_width.gap + spare.abs() * width,
            floor: at_width.floor + rounding,
            ..at_width
        };
        audit.kkt.dual_feasibility = audit.kkt.dual_feasibility.max(-spare);
        if !tube && width == 0.0 {
            // The optimum is zero if Σβᵢxᵢ can be, next to its terms.
            audit.scale = self.sizes().iter().map(|size| (budget * size).powi(2)).sum();
        }
        if !self.intercept {
            // As for the kernel form of one class.
            let share = budget / self.costs.iter().sum::<f64>();
            let rows = beta.iter().zip(&self.costs).zip(&primal.residuals);
            audit.gain =
                rows.map(|((beta, cost), residual)| (beta - share * cost) * residual).sum();
        }
        audit
    }
}

#[inline(always)]
fn precise_dot(row: Row<'_>, w: &[f64]) -> f64 {
    let mut sum = Sum::default();
    row.iter().for_each(|(j, x)| sum.add_product(x, w[j]));
    sum.value()
}
