//! The general quadratic program.

use std::collections::BTreeMap;

use dualfit::opt_core::{Hessian, Qp, QpOutcome};
use numpy::prelude::*;
use pyo3::prelude::*;

use crate::arrays::{Array, Flat, Vector};
use crate::report::Report;
use crate::run::{Limits, run};

/// The status, the vectors of the solution or the witness by name, and for a solution its report.
type Answer = (String, BTreeMap<&'static str, Flat>, Option<Report>);

#[pyfunction]
pub fn solve_qp(
    py: Python<'_>,
    objective: (Array<'_>, Vector<'_>, f64),
    equalities: (Array<'_>, Vector<'_>),
    bounds: (Vector<'_>, Vector<'_>),
    limits: Limits,
) -> PyResult<Answer> {
    let ((p, q, r), (a, b)) = (objective, equalities);
    let (p, a) = (p.read(|p| Ok(p.to_matrix()))?, a.read(|a| Ok(a.to_matrix()))?);
    let (q, b, lower, upper) = (q.to_vec()?, b.to_vec()?, bounds.0.to_vec()?, bounds.1.to_vec()?);
    let outcome = run(py, limits.control()?, |control| {
        let qp = Qp::new(Hessian::full(p), q).constant(r).equalities(a, b).bounds(lower, upper);
        Ok(qp.solve_with(control)?)
    })?;
    let (status, mut report) = (outcome.status().to_string(), None);
    let vectors = match outcome {
        QpOutcome::Solved(fit) => {
            report = Some(Report::of([&fit]));
            vec![
                ("x", fit.model.x),
                ("equality_multipliers", fit.model.equality_multipliers),
                ("lower_multipliers", fit.model.lower_multipliers),
                ("upper_multipliers", fit.model.upper_multipliers),
            ]
        }
        QpOutcome::Infeasible { multipliers } => vec![("witness", multipliers)],
        QpOutcome::Unbounded { direction, .. } | QpOutcome::NotConvex { direction } => {
            vec![("witness", direction)]
        }
    };
    Ok((status, vectors.into_iter().map(|(name, values)| (name, Flat(values))).collect(), report))
}
