//! The solver's outcome, for programs and for people.

use dualfit::opt_core::{QpError, QpOutcome, QpSolution};
use dualfit::{Fit, Status};
use dualfit_report::describe;
use serde_json::{Map, Value, json};

use super::problem::Problem;

pub struct Answer {
    pub status: Status,
    pub object: Map<String, Value>,
    pub text: String,
}

/// What the entries of a vector belong to.
#[derive(Clone, Copy)]
enum Axis {
    Variable,
    Equality,
    Inequality,
}

/// A vector and its label.
type Vector<'a> = (&'a str, Axis, &'a [f64]);

impl Answer {
    pub fn new(problem: &Problem, outcome: Result<QpOutcome, QpError>) -> Result<Self, QpError> {
        let mut answer = match outcome {
            Ok(outcome) => Self::of(problem, outcome),
            Err(QpError::Bounds { index, lower, upper }) => {
                Self::crossed(problem, Axis::Variable, index, (lower, upper))
            }
            Err(QpError::Limits { index, lower, upper }) => {
                Self::crossed(problem, Axis::Inequality, index, (lower, upper))
            }
            Err(error) => return Err(error),
        };
        if let Some(names) = &problem.names {
            answer.object.insert("maximise".into(), problem.maximise.into());
            answer.object.extend(describe::entries(json!(names)));
        }
        Ok(answer)
    }

    fn of(problem: &Problem, outcome: QpOutcome) -> Self {
        let status = outcome.status();
        let witness = |reason: &str, vectors: &[Vector<'_>]| {
            let parts = vectors.iter().map(|&(label, _, values)| (label, values)).collect();
            let mut answer = Self::no_optimum(status, reason, parts);
            answer.text.extend(vectors.iter().map(|&vector| show(problem, vector)));
            answer
        };
        let (moves, curves) = match problem.maximise {
            true => ("rises", "upward"),
            false => ("falls", "downward"),
        };
        match outcome {
            QpOutcome::Solved(fit) => Self::solved(problem, fit),
            QpOutcome::Infeasible { multipliers } => {
                let (y, z) = multipliers.split_at(problem.equalities);
                let reason = match z {
                    [] => "yᵀ(Ax − b) > 0 for every x within the bounds",
                    _ => {
                        "yᵀ(Ax − b) + zᵀ(Gx − s) > 0 for every x within the bounds and every s \
                          between the inequalities' ends"
                    }
                };
                witness(reason, &[("y", Axis::Equality, y), ("z", Axis::Inequality, z)])
            }
            QpOutcome::Unbounded { point, direction } => witness(
                &format!(
                    "from this feasible point the objective {moves} for ever along this direction"
                ),
                &[("point", Axis::Variable, &point), ("direction", Axis::Variable, &direction)],
            ),
            QpOutcome::NotConvex { direction } => witness(
                &format!("the objective curves {curves} along this direction, which keeps Ax = b"),
                &[("direction", Axis::Variable, &direction)],
            ),
        }
    }

    fn solved(problem: &Problem, fit: Fit<QpSolution>) -> Self {
        let Fit { model, mut certificate, status, iterations } = fit;
        if problem.maximise {
            // A subtraction, since negating zero would print as -0.
            certificate.primal = 0.0 - certificate.primal;
            certificate.dual = certificate.dual.map(|dual| 0.0 - dual);
        }
        let head = json!({ "status": status, "iterations": iterations });
        let parts = [head, json!(certificate), json!(model)];
        let vectors: [Vector<'_>; 3] = [
            ("x", Axis::Variable, &model.x),
            ("y", Axis::Equality, &model.equality_multipliers),
            ("z", Axis::Inequality, &model.inequality_multipliers),
        ];
        let mut text = describe::certificate(status, &certificate);
        text.extend(vectors.map(|vector| show(problem, vector)));
        Self { status, object: parts.into_iter().flat_map(describe::entries).collect(), text }
    }

    /// A variable or an inequality whose lower end lies above its upper one.
    fn crossed(problem: &Problem, axis: Axis, index: usize, (lower, upper): (f64, f64)) -> Self {
        let (noun, names) = (axis.noun(), axis.names(problem));
        let name = names.map_or(index.to_string(), |names| format!("{:?}", names[index]));
        let reason =
            format!("{noun} {name}: no number lies between the bounds {lower} and {upper}");
        Self::no_optimum(Status::Infeasible, &reason, json!({ noun: index }))
    }

    fn no_optimum(status: Status, reason: &str, witness: Value) -> Self {
        let object = json!({ "status": status, "reason": reason, "witness": witness });
        let text = describe::line("status", status.to_string()) + &describe::line("reason", reason);
        Self { status, object: describe::entries(object), text }
    }
}

impl Axis {
    fn noun(self) -> &'static str {
        match self {
            Self::Variable => "variable",
            Self::Equality => "equality",
            Self::Inequality => "inequality",
        }
    }

    fn names(self, problem: &Problem) -> Option<&[String]> {
        let names = problem.names.as_ref()?;
        Some(match self {
            Self::Variable => &names.variable_names,
            Self::Equality => &names.equality_names,
            Self::Inequality => &names.inequality_names,
        })
    }
}

/// A table of all the values if they have names, and otherwise a line with the first few.
fn show(problem: &Problem, (label, axis, values): Vector<'_>) -> String {
    /// A longer name sticks out, rather than widening every line.
    const WIDEST: usize = 40;
    // Adding zero turns -0 into 0.
    let values = Vec::from_iter(values.iter().map(|value| json!(value + 0.0).to_string()));
    match axis.names(problem) {
        _ if values.is_empty() => String::new(),
        None => describe::line(label, describe::list(&values)),
        Some(names) => {
            let widths = names.iter().map(|name| name.chars().count());
            let width = widths.fold(Axis::Inequality.noun().len(), usize::max).min(WIDEST);
            let line = |name, value| format!("{:width$} {value}\n", describe::plain(name));
            let lines = names.iter().zip(&values).map(|(name, value)| line(name, value.as_str()));
            format!("\n{}{}", line(axis.noun(), label), lines.collect::<String>())
        }
    }
}
