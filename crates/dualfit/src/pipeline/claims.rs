//! Whether a file's certificate and status are true. Each check is one-sided: claiming less than
//! can be shown is no fault.

use dualfit_opt_core::{Certificate, Status};

use super::Pipeline;
use crate::significant;

/// Two honest evaluations differ by rounding, which depends on the order of the sums and so on the
/// processor. This share of the objective is far above that in an ordinary problem, and a
/// hundredth of the default gap.
const AGREEMENT: f64 = 1e-8;
/// The most of the objective that passes for rounding, unless rounding stopped the fit.
const ROUNDING: f64 = 1e-6;

impl Pipeline {
    /// Whether the model's own certificate leaves the claimed dual value in doubt.
    pub(super) fn claims_higher_dual(&self, found: &Certificate) -> bool {
        let both = self.certificate.dual.zip(found.dual);
        both.is_some_and(|(claimed, dual)| claimed > dual + AGREEMENT * size(found))
    }

    /// The claims that are not borne out by the model's own certificate, `found`, nor by that of
    /// another model for the same problem.
    pub(super) fn false_claims(
        &self,
        found: &Certificate,
        other: Option<&Certificate>,
    ) -> Vec<String> {
        let (claimed, target) = (&self.certificate, self.training.target_gap);
        // The optimum is above any dual value, and below any primal one.
        let best = other.filter(|other| other.primal < found.primal).unwrap_or(found);
        let found = &match other.and_then(|other| other.dual) {
            Some(dual) if Some(dual) > found.dual && dual <= found.primal => {
                Certificate::new(found.primal, dual, size(found) / Certificate::FLOOR, found.kkt)
            }
            _ => *found,
        };
        let share = AGREEMENT + self.rounding(found);
        let (slack, gap) = (share * size(found), found.relative_gap().map(f64::abs));
        let dual_slack = slack * (1.0 + gap.unwrap_or(0.0));
        let within =
            |most: f64| gap.is_some_and(|gap| gap <= most + 2.0 * share * (1.0 + gap.min(most)));
        // Beyond its rounding the gap may be next to nothing, which is known only to a factor.
        let allowed = Certificate::allowed_gap_to_gain(target);
        let gained = |most: f64| found.gap_to_gain().is_none_or(|share| share <= most + allowed);

        let mut faults = Vec::new();
        let mut check =
            |name: &str, claimed: Option<f64>, found: Option<f64>, holds: &dyn Fn(f64) -> bool| {
                if let Some(claimed) = claimed.filter(|&claimed| !holds(claimed)) {
                    let found = found.map_or("none".into(), |value| format!("{value:.11e}"));
                    faults.push(format!("the {name} is {found}, not {claimed:.11e} as claimed"));
                }
            };
        check("primal value", Some(claimed.primal), Some(found.primal), &|primal| {
            primal >= found.primal - slack
        });
        check("dual value", claimed.dual, found.dual, &|dual| {
            found.dual.is_some_and(|found| dual <= found + dual_slack)
                && dual <= best.primal + AGREEMENT * size(best)
        });
        check("relative gap", claimed.relative_gap(), found.relative_gap(), &|gap| {
            within(gap.abs())
        });
        check("gap_to_gain", claimed.gap_to_gain(), found.gap_to_gain(), &|share| {
            self.status == Status::PrecisionLimit || gained(2.0 * share)
        });

        let shortfall = match self.status {
            Status::Optimal if !within(target) => {
                let gap = found.relative_gap().map_or("none".into(), significant);
                format!("the gap is {gap}, for a target of {}", significant(target))
            }
            // In version 1, `optimal` says nothing of the gain.
            Status::Optimal if self.version > 1 && !gained(allowed) => {
                format!("the gap is above {} of what there was to gain", significant(allowed))
            }
            Status::Stationary if claimed.dual.is_some() => "the fit has a gap".into(),
            Status::Infeasible | Status::Unbounded | Status::NotConvex => "there is a model".into(),
            _ => return faults,
        };
        faults.push(format!("the status is not {}: {shortfall}", self.status));
        faults
    }

    /// The share of the objective by which an honest claim may lie inside the recomputed values.
    /// Those are moved apart by a bound on their rounding, so the gap is at least that bound.
    fn rounding(&self, found: &Certificate) -> f64 {
        let [claimed, found] =
            [&self.certificate, found].map(|of| of.relative_gap().map_or(0.0, f64::abs));
        let stalled = self.status == Status::PrecisionLimit;
        found.min(match (self.version, stalled) {
            // Version 1 charges no rounding. Its gap shows at most what there was, and a bound on
            // a sum's rounding exceeds that by up to the number of terms.
            (1, true) => ROUNDING.max(claimed * self.training.rows as f64),
            (1, false) => ROUNDING,
            (_, true) => claimed,
            (_, false) => claimed.min(ROUNDING),
        })
    }
}

/// What the gap is relative to: the primal value, or the floor if that is nearly zero.
fn size(certificate: &Certificate) -> f64 {
    let floor = certificate
        .dual
        .zip(certificate.relative_gap())
        .map(|(dual, gap)| (certificate.primal - dual) / gap);
    certificate.primal.abs().max(floor.filter(|floor| floor.is_finite()).unwrap_or(0.0))
}
