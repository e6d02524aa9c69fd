//! Holding a model file's claims against its training data.

use dualfit_opt_core::{Certificate, Kkt, Status};

use super::Pipeline;
use crate::data::Wanted;
use crate::{Columns, Dataset, Error, Source, Target, Task, significant};

/// Two honest evaluations differ by rounding, which depends on the order of the sums and so on the
/// processor. This share of the objective is far above that, and a hundredth of the default gap.
const AGREEMENT: f64 = 1e-8;

/// What a model and its training data show, beside what its file claims.
#[derive(Debug, Clone, PartialEq)]
pub struct Verification {
    /// The certificate, recomputed; `None` if the model does not even apply to the data.
    pub certificate: Option<Certificate>,
    /// Each claim that is not borne out.
    pub faults: Vec<String>,
}

impl Verification {
    /// Whether every claim is borne out.
    pub fn passed(&self) -> bool {
        self.faults.is_empty()
    }
}

impl Pipeline {
    /// Reads the training file again, for [`verify`](Self::verify).
    pub fn read_training(&self, source: &Source) -> Result<Dataset, Error> {
        if self.task() != Task::Novelty {
            return self.read(source, &self.columns());
        }
        Dataset::read_like(
            &self.input,
            source,
            &Columns { target: None, ..self.columns() },
            Wanted::Values,
        )
    }

    /// Recomputes the certificate from the model and the data alone, and compares the claims.
    pub fn verify(&self, dataset: &Dataset) -> Result<Verification, Error> {
        let prepared = self.preprocessing.transform(dataset, None)?;
        let mut response = self.aligned(dataset.response());
        if self.task() == Task::Novelty {
            response.target = Target::None;
        }
        let mut faults = Vec::new();
        if dataset.rows() != self.training.rows {
            let (found, claimed) = (dataset.rows(), self.training.rows);
            faults.push(format!(
                "this is other data: it has {found} rows, and the model was fitted to {claimed}"
            ));
        } else if self.fingerprint(&prepared, &response) != self.training.fingerprint {
            faults
                .push("the fingerprint differs: this is other data, or the file was edited".into());
        }
        let weighted = response.class_weighted(&self.settings)?;
        let certificate = self.model.certify(prepared.x.view(), &weighted);
        match &certificate {
            Ok(found) => faults.extend(self.disagreements(found)),
            Err(error) => faults.push(format!("the certificate cannot be recomputed: {error}")),
        }
        Ok(Verification { certificate: certificate.ok(), faults })
    }

    fn disagreements(&self, found: &Certificate) -> Vec<String> {
        let claimed = &self.certificate;
        // A solver that rounding stopped has shown, by its gap, how much rounding there is.
        let rounding =
            found.relative_gap().zip(claimed.relative_gap()).map(|(a, b)| a.abs().min(b.abs()));
        let share =
            AGREEMENT + rounding.filter(|_| self.status == Status::PrecisionLimit).unwrap_or(0.0);
        let (slack, gap) = (share * size(found), found.relative_gap().unwrap_or(0.0).abs());

        let mut faults = Vec::new();
        let mut compare = |name: &str, claimed: Option<f64>, found: Option<f64>, slack: f64| {
            let agree =
                claimed.zip(found).map_or(claimed == found, |(a, b)| (a - b).abs() <= slack);
            let text =
                |value: Option<f64>| value.map_or("none".into(), |value| format!("{value:.11e}"));
            if !agree {
                faults.push(format!(
                    "the {name} is {}, not {} as claimed",
                    text(found),
                    text(claimed)
                ));
            }
        };
        compare("primal value", Some(claimed.primal), Some(found.primal), slack);
        compare("dual value", claimed.dual, found.dual, slack * (1.0 + gap));
        compare(
            "relative gap",
            claimed.relative_gap(),
            found.relative_gap(),
            2.0 * share * (1.0 + gap),
        );
        for ((name, claimed), (_, found)) in
            residuals(&claimed.kkt).into_iter().zip(residuals(&found.kkt))
        {
            // At an optimum a residual is itself rounding, of terms whose size is not known here.
            let slack = claimed.abs().min(found.abs()) + slack.max(AGREEMENT);
            compare(&format!("{name} residual"), Some(claimed), Some(found), slack);
        }

        let target = self.training.target_gap;
        let borne_out = match (self.status, found.relative_gap()) {
            (Status::Optimal, Some(_)) => gap <= target + 2.0 * share,
            (Status::Optimal, None) => false,
            (Status::Stationary, gap) => gap.is_none(),
            (Status::Infeasible | Status::Unbounded | Status::NotConvex, _) => false,
            _ => true,
        };
        if !borne_out {
            let gap = found.relative_gap().map_or("none".into(), significant);
            let (status, target) = (self.status, significant(target));
            faults.push(format!(
                "the status is not {status}: the gap is {gap}, for a target of {target}"
            ));
        }
        faults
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

fn residuals(kkt: &Kkt) -> [(&'static str, f64); 4] {
    [
        ("stationarity", kkt.stationarity),
        ("primal feasibility", kkt.primal_feasibility),
        ("dual feasibility", kkt.dual_feasibility),
        ("complementarity", kkt.complementarity),
    ]
}
