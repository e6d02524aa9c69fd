use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use dualfit::opt_core::{Hessian, Qp, QpError, QpOutcome};
use dualfit::{Matrix, Status};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::control::ControlArgs;
use crate::fitted::witnessed;
use crate::watch::{self, Watch};
use crate::{describe, exit, output};

const HELP: &str = r#"The problem is: minimise ½xᵀPx + qᵀx + r subject to Ax = b and lower ≤ x ≤ upper.
"p" (both triangles) and "a" are [row, column, value] triplets that count from 0, and repeated
entries add up. A null bound is infinite. Only "q" is required.

Example:
  echo '{"p": [[0, 0, 2], [1, 1, 2]], "q": [0, 0], "a": [[0, 0, 1], [0, 1, 1]], "b": [1],
         "lower": [0.7, null]}' | dualfit qp -"#;

/// Solve a convex quadratic program, or show why it has no optimum
#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Args {
    /// The problem as a JSON file, or - for standard input
    problem: PathBuf,
    /// Print one JSON object, and nothing else, on standard output
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    control: ControlArgs,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let name = || self.problem.display().to_string();
        let (control, problem) = (self.control.control().start()?, self.problem.clone());
        let qp = witnessed(watch::read(&control, move || Ok(Self::read(&problem))), self.json)?;
        let qp = qp.with_context(name)?;
        let (watch, control) = Watch::start(control);
        let outcome = qp.solve_with(&control);
        watch.finish();
        let (status, object, text) = match outcome {
            Err(error @ QpError::Bounds { index, .. }) => {
                witness(Status::Infeasible, &error.to_string(), json!({ "variable": index }))
            }
            outcome => describe_outcome(outcome.with_context(name)?),
        };
        if self.json { output::json(&object) } else { output::text(text) }?;
        Ok(exit::code(status))
    }

    fn read(problem: &Path) -> Result<Qp> {
        let stdin = problem.as_os_str() == "-";
        let text =
            if stdin { io::read_to_string(io::stdin()) } else { fs::read_to_string(problem) }?;
        serde_json::from_str::<QpFile>(text.trim_start_matches('\u{feff}'))?.into_qp()
    }
}

/// A misspelt key would silently drop a constraint, so unknown ones are refused.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct QpFile {
    n: Option<usize>,
    #[serde(default)]
    p: Vec<(usize, usize, f64)>,
    q: Vec<f64>,
    #[serde(default)]
    r: f64,
    #[serde(default)]
    a: Vec<(usize, usize, f64)>,
    #[serde(default)]
    b: Vec<f64>,
    lower: Option<Vec<Option<f64>>>,
    upper: Option<Vec<Option<f64>>>,
}

impl QpFile {
    fn into_qp(self) -> Result<Qp> {
        let (n, m) = (self.q.len(), self.b.len());
        let stated = self.n.unwrap_or(n);
        ensure!(stated == n, "\"n\" is {stated}, but \"q\" has {n} values");
        let bounds = |given: Option<Vec<Option<f64>>>, none: f64| match given {
            Some(bounds) => bounds.into_iter().map(|bound| bound.unwrap_or(none)).collect(),
            None => vec![none; n],
        };
        Ok(Qp::new(Hessian::full(matrix("p", n, n, &self.p)?), self.q)
            .constant(self.r)
            .equalities(matrix("a", m, n, &self.a)?, self.b)
            .bounds(bounds(self.lower, f64::NEG_INFINITY), bounds(self.upper, f64::INFINITY)))
    }
}

fn matrix(
    name: &str,
    rows: usize,
    columns: usize,
    triplets: &[(usize, usize, f64)],
) -> Result<Matrix> {
    let mut entries = BTreeMap::new();
    for (k, &(i, j, value)) in triplets.iter().enumerate() {
        ensure!(
            i < rows && j < columns,
            "entry {k} of \"{name}\" is at ({i}, {j}), outside its {rows} rows and {columns} \
             columns, which count from 0"
        );
        *entries.entry((i, j)).or_insert(0.0) += value;
    }
    let (places, values): (Vec<_>, Vec<_>) = entries.into_iter().unzip();
    let offsets = (0..=rows).map(|row| places.partition_point(|&(i, _)| i < row)).collect();
    let indices = places.iter().map(|&(_, j)| j as u32).collect();
    Matrix::csr(columns, offsets, indices, values).with_context(|| format!("\"{name}\""))
}

/// The status, and the result for programs and for people.
fn describe_outcome(outcome: QpOutcome) -> (Status, Value, String) {
    let status = outcome.status();
    match outcome {
        QpOutcome::Solved(fit) => {
            let head = json!({ "status": status, "iterations": fit.iterations });
            let parts = [head, json!(fit.certificate), json!(fit.model)];
            let object = parts.into_iter().flat_map(describe::entries).collect();
            let text = describe::certificate(status, &fit.certificate)
                + &numbers("x", &json!(fit.model.x));
            (status, object, text + &numbers("y", &json!(fit.model.equality_multipliers)))
        }
        QpOutcome::Infeasible { multipliers } => witness(
            status,
            "yᵀ(Ax − b) > 0 for every x within the bounds",
            json!({ "y": multipliers }),
        ),
        QpOutcome::Unbounded { point, direction } => witness(
            status,
            "from this feasible point the objective falls for ever along this direction",
            json!({ "point": point, "direction": direction }),
        ),
        QpOutcome::NotConvex { direction } => witness(
            status,
            "the objective curves downward along this direction, which keeps Ax = b",
            json!({ "direction": direction }),
        ),
    }
}

fn witness(status: Status, reason: &str, witness: Value) -> (Status, Value, String) {
    let mut text = describe::line("status", status.to_string()) + &describe::line("reason", reason);
    text.extend(
        describe::entries(witness.clone()).iter().map(|(name, values)| numbers(name, values)),
    );
    (status, json!({ "status": status, "reason": reason, "witness": witness }), text)
}

/// A line with the first few of an array's values, and none if there are none.
fn numbers(name: &str, values: &Value) -> String {
    let values: Vec<String> =
        values.as_array().into_iter().flatten().map(Value::to_string).collect();
    if values.is_empty() { String::new() } else { describe::line(name, describe::list(&values)) }
}
