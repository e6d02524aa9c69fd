//! `dualfit qp`.

mod answer;
mod json;
mod problem;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};

use crate::control::ControlArgs;
use crate::deliver::witnessed;
use crate::watch::{self, Watch};
use crate::{exit, output};
use answer::Answer;
use problem::Problem;

const HELP: &str = r#"The problem is: minimise ½xᵀPx + qᵀx + r subject to Ax = b, h_lower ≤ Gx ≤ h and lower ≤ x ≤ upper.

A file that starts with { is JSON. "p" (both triangles), "a" and "g" are [row, column, value]
triplets that count from 0, and repeated entries add up. A null in "h_lower", "h", "lower" or
"upper" is infinite. Only "q" is required.

Any other file is MPS or QPS, free or fixed, and its solution is printed by name.

Examples:
  dualfit qp portfolio.qps
  echo '{"p": [[0, 0, 2], [1, 1, 2]], "q": [0, 0], "g": [[0, 0, 1], [0, 1, 1]], "h_lower": [1],
         "lower": [0.7, null]}' | dualfit qp -"#;

/// Solve a convex quadratic or linear program, or show why it has no optimum
#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Args {
    /// An MPS, QPS or JSON file, also as .gz or .zst; - is standard input
    problem: PathBuf,
    /// Print one JSON object, and nothing else, on standard output
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    control: ControlArgs,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let (control, path) = (self.control.control().start()?, self.problem.clone());
        let read = watch::read(&control, move || Ok(Problem::read(&path)));
        let problem = witnessed(read, self.json)??;
        let (watch, control) = Watch::start(control);
        let outcome = problem.qp.solve_with(&control);
        drop(watch);
        let answer =
            Answer::new(&problem, outcome).with_context(|| self.problem.display().to_string())?;
        if self.json { output::json(&answer.object) } else { output::text(&answer.text) }?;
        Ok(exit::code(answer.status))
    }
}
