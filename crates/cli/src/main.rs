//! The `dualfit` command.

mod args;
mod choice;
mod commands;
mod control;
mod deliver;
mod exit;
mod output;
mod pace;
mod source;
mod watch;

use std::process::ExitCode;

use clap::Parser;

const EXAMPLES: &str = "\
Examples:
  dualfit fit penguins.csv --target species -o penguins.json
  dualfit predict penguins.json new.csv
  dualfit verify penguins.json penguins.csv

Exit codes: 0 done, 1 bad input or a failed check, 2 a wrong call, 3 stopped short of the gap.";

/// Supervised learning as convex optimisation: every fit comes with a duality gap.
#[derive(Parser)]
#[command(name = "dualfit", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
    /// Threads to use; the result is the same at any number [default: all cores]
    #[arg(long, global = true, value_name = "N", help_heading = control::HEADING)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=MAX_THREADS))]
    threads: Option<u16>,
}

/// Beyond any machine's cores; a slip of the finger must not start a million threads.
const MAX_THREADS: i64 = 1024;

fn main() -> ExitCode {
    run(Cli::parse_from(commands::libsvm::arguments())).unwrap_or_else(exit::failure)
}

fn run(cli: Cli) -> anyhow::Result<ExitCode> {
    let threads = cli.threads.map_or(0, usize::from);
    rayon::ThreadPoolBuilder::new().num_threads(threads).build_global()?;
    cli.command.run()
}
