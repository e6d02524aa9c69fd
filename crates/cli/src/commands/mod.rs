//! One module per command. Each has its `Args`, whose `run` returns the exit code.

mod completions;
mod evaluate;
mod export;
mod fit;
mod inspect;
pub mod libsvm;
mod path;
mod predict;
mod qp;
mod tune;
mod verify;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    Fit(fit::Args),
    Predict(predict::Args),
    Evaluate(evaluate::Args),
    Verify(verify::Args),
    Inspect(inspect::Args),
    Export(export::Args),
    Tune(tune::Args),
    Path(path::Args),
    Qp(qp::Args),
    Libsvm(libsvm::Args),
    Completions(completions::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Fit(args) => args.run(),
            Self::Predict(args) => args.run(),
            Self::Evaluate(args) => args.run(),
            Self::Verify(args) => args.run(),
            Self::Inspect(args) => args.run(),
            Self::Export(args) => args.run(),
            Self::Tune(args) => args.run(),
            Self::Path(args) => args.run(),
            Self::Qp(args) => args.run(),
            Self::Libsvm(args) => args.run(),
            Self::Completions(args) => args.run(),
        }
    }
}
