//! How a fit went, as the dictionary that `dualfit._bridge.certificate` reads.

use dualfit::{Certificate, Fit, Kkt, Status};
use pyo3::prelude::*;

#[derive(IntoPyObject)]
pub struct Report {
    status: String,
    converged: bool,
    primal: f64,
    dual: Option<f64>,
    relative_gap: Option<f64>,
    gap_to_gain: Option<f64>,
    /// The least target that the certificate reaches.
    reached: f64,
    kkt: (f64, f64, f64, f64),
}

impl Report {
    pub fn new(status: Status, certificate: &Certificate) -> Self {
        let Kkt { stationarity, primal_feasibility, dual_feasibility, complementarity } =
            certificate.kkt;
        Self {
            status: status.to_string(),
            converged: status.converged(),
            primal: certificate.primal,
            dual: certificate.dual,
            relative_gap: certificate.relative_gap(),
            gap_to_gain: certificate.gap_to_gain(),
            reached: certificate.reached(),
            kkt: (stationarity, primal_feasibility, dual_feasibility, complementarity),
        }
    }

    /// One report on all of `fits`.
    pub fn of<'a, M: 'a>(fits: impl IntoIterator<Item = &'a Fit<M>>) -> Self {
        let (statuses, certificates): (Vec<_>, Vec<_>) =
            fits.into_iter().map(|fit| (fit.status, fit.certificate)).unzip();
        let worst = statuses.into_iter().max().unwrap_or(Status::Optimal);
        Self::new(worst, &Certificate::combine(certificates))
    }
}
