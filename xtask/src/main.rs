//! The project's own tasks, run as `cargo xtask TASK`.

mod bench;
mod call;
mod fixtures;
mod layers;
mod reproduce;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about)]
enum Task {
    /// Recompute and draw the results of the thesis and the lecture, and fail on a mismatch
    Reproduce {
        /// Where the figures go [default: target/reproduce]
        #[arg(long, short, value_name = "FOLDER")]
        output: Option<PathBuf>,
    },
    /// Regenerate the generated files under fixtures/
    Fixtures {
        /// Write nothing, and fail if a file differs
        #[arg(long)]
        check: bool,
    },
    /// Run the snapshot tests of primal and dual values
    Snapshots {
        /// Accept the new values
        #[arg(long)]
        update: bool,
    },
    /// Check that the crates depend downward only
    Layers,
    /// Time dualfit against its peers, and renew docs/performance.md and docs/speed.svg
    Bench(bench::Args),
    /// Time one fit by the library, for `bench`
    #[command(hide = true)]
    Call(call::Args),
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Reproduce { output } => {
            reproduce::run(&output.unwrap_or_else(|| root().join("target/reproduce")))
        }
        Task::Fixtures { check } => fixtures::run(check),
        Task::Snapshots { update } => run(cargo()
            .args(["test", "--workspace", "--tests", "--quiet", "snapshot"])
            .env("INSTA_UPDATE", if update { "always" } else { "no" })),
        Task::Layers => layers::run(),
        Task::Bench(args) => args.run(),
        Task::Call(args) => args.run(),
    }
}

/// The top of the checkout.
fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is a folder of the checkout")
}

/// The cargo that started this program.
fn cargo() -> Command {
    Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()))
}

/// Runs a command at the top of the checkout, and gives what it printed.
fn output(command: &mut Command) -> Result<String> {
    let done = command.current_dir(root()).stderr(Stdio::inherit()).output();
    let done = done.with_context(|| format!("cannot run {command:?}"))?;
    ensure!(done.status.success(), "{command:?} ended with {}", done.status);
    Ok(String::from_utf8(done.stdout)?)
}

/// Runs a command at the top of the checkout, and lets it print.
fn run(command: &mut Command) -> Result<()> {
    output(command.stdout(Stdio::inherit())).map(drop)
}
